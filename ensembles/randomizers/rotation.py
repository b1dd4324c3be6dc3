"""The randomizer of rotation forests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..theta import Stream
from .base import Data


@dataclass(frozen=True)
class Rotate:
    """Principal axes within random groups of features (Rodríguez, Kuncheva and Alonso 2006).

    Each group of `group_size` standardized features, the last maybe fewer, gets its axes from a
    bootstrap sample: `sample_fraction` of the rows of a random non-empty set of classes, or of
    all rows if there are no classes. All axes are kept, so the matrix is orthogonal.
    """

    group_size: int = 3
    sample_fraction: float = 0.75

    source: ClassVar[str] = "rotation"

    def draw(self, stream: Stream, data: Data) -> Array:
        size = checks.integer("group_size", self.group_size, 1)
        fraction = checks.number("sample_fraction", self.sample_fraction, 0, 1)
        if fraction == 0:
            raise ValueError("sample_fraction must be above 0")
        order, matrix = stream.permutation(data.n_features), np.zeros((data.n_features,) * 2)
        for first in range(0, data.n_features, size):
            group = np.sort(order[first : first + size])
            rows = _rows_of_some_classes(stream, data)
            rows = rows[stream.integers(len(rows), size=max(1, round(fraction * len(rows))))]
            matrix[group[:, None], group] = _principal_axes(data.standardized[rows[:, None], group])
        return matrix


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
