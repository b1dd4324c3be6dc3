"""Randomizers that give a member new axes: those of rotation forests, and of oblique forests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..forest.rotations import Rotation
from ..theta import Stream
from .base import Data

_MOST_CELLS = 2**29  # 4 GiB, in the terms or in the projected table


@dataclass(frozen=True)
class Rotate:
    """Principal axes within random groups of features (Rodríguez, Kuncheva and Alonso 2006).

    Each group of standardized features gets its axes from a bootstrap sample of the rows of a
    random non-empty set of classes, or of all rows if there are no classes. All axes are kept, so
    the matrix is orthogonal.

    Parameters
    ----------
    group_size
        The number of features in a group. The last may have fewer.
    sample_fraction
        The size of that sample, as a fraction in (0, 1] of the rows that it is drawn from.
    """

    group_size: int = 3
    sample_fraction: float = 0.75

    source: ClassVar[str] = "rotation"

    def draw(self, stream: Stream, data: Data) -> Array:
        return self._entries(stream, data).matrix(data.n_features)

    def _entries(self, stream: Stream, data: Data) -> Rotation:
        size = checks.integer("group_size", self.group_size, 1)
        fraction = checks.number("sample_fraction", self.sample_fraction, 0, 1)
        if fraction == 0:
            raise ValueError("sample_fraction must be above 0")
        order, sources, targets, values = stream.permutation(data.n_features), [], [], []
        for first in range(0, data.n_features, size):
            group = np.sort(order[first : first + size])
            rows = _rows_of_some_classes(stream, data)
            rows = rows[stream.integers(len(rows), size=max(1, round(fraction * len(rows))))]
            values.append(_principal_axes(data.standardized[rows[:, None], group]).ravel())
            sources.append(np.repeat(group, len(group)))
            targets.append(np.tile(group, len(group)))
        entries = np.concatenate(sources), np.concatenate(targets), np.concatenate(values)
        return Rotation.of_entries(*entries, (data.n_features, data.n_features))


@dataclass(frozen=True)
class Project:
    """Sparse random combinations of the standardized features, for an oblique forest.

    This is Breiman's Forest-RC (2001), but for one thing. He draws new combinations at each node.
    Here a member draws one pool, from which its nodes take their `max_features` candidates.

    Parameters
    ----------
    size
        The number of combinations: a count, or as a float a multiple of the number of features.
    n_terms
        How many different features each one adds, with weights that are uniform in (-1, 1).
    """

    size: int | float = 4.0
    n_terms: int = 3

    source: ClassVar[str] = "rotation"

    def draw(self, stream: Stream, data: Data) -> Array:
        return self._entries(stream, data).matrix(data.n_features)

    def _entries(self, stream: Stream, data: Data) -> Rotation:
        n_features = data.n_features
        n_axes = checks.sample_size("the size of Project", self.size, n_features, replace=True)
        n_terms = min(checks.integer("n_terms", self.n_terms, 1), n_features)
        if n_axes * max(n_terms, data.n_rows) > _MOST_CELLS or n_axes > 2**24:
            raise ValueError(
                f"{n_axes:,} combinations are too many for this table: lower Project's size"
            )
        features, weights = np.empty((n_terms, n_axes), np.int64), np.empty((n_terms, n_axes))
        # Floyd's way to draw different features: one that is taken gives way to the newest.
        for term, newest in enumerate(range(n_features - n_terms, n_features)):
            drawn = stream.integers(newest + 1, size=n_axes)
            features[term] = np.where((features[:term] == drawn).any(axis=0), newest, drawn)
            weights[term] = stream.uniform(-1, 1, n_axes)
        axes = np.tile(np.arange(n_axes), n_terms)
        return Rotation.of_entries(features.ravel(), axes, weights.ravel(), (n_features, n_axes))


def drawn_entries(randomizer: object, stream: Stream, data: Data) -> Rotation | None:
    """Draw one of our rotations without its matrix, which is mostly zeros. None for any other."""
    if type(randomizer) is Rotate or type(randomizer) is Project:
        return randomizer._entries(stream, data)
    return None


def _rows_of_some_classes(stream: Stream, data: Data) -> Array:
    if data.classes is None:
        return np.arange(data.n_rows)
    while not (kept := stream.uniform(size=len(data.classes)) < 0.5).any():
        pass
    return np.flatnonzero(kept[data.y])


def _principal_axes(sample: Array) -> Array:
    """Find the principal axes as columns, widest first. `eigh` gives all, even of a flat sample."""
    if (sample == sample[0]).all():
        return np.eye(sample.shape[1])
    centred = sample - sample.mean(axis=0)
    axes = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred))[1][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
