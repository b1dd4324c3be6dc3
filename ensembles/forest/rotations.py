"""Rotated features: the standardizing that members share, and each member's matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, read_only
from ..base.checks import LIMIT, infinite_value_error
from ..base.moved import RenamedFields
from ..base.parallel import slices


@dataclass(frozen=True, eq=False)
class Scaling:
    """z = (x/2 - centre) / spread, cut to ±LIMIT, and 0 where x is missing.

    `centre` and `spread` are half the training mean and standard deviation: halves cannot
    overflow when they are subtracted.
    """

    centre: Array
    spread: Array

    @classmethod
    def of(cls, X: Array) -> Scaling:
        present = ~np.isnan(X)
        count, halves = np.maximum(present.sum(axis=0), 1), np.where(present, X / 2, 0.0)
        centre = (halves / count).sum(axis=0)
        deviations = np.where(present, halves - centre, 0.0)
        widest = np.abs(deviations).max(axis=0)
        widest[widest == 0] = 1.0
        spread = widest * np.sqrt(((deviations / widest) ** 2).sum(axis=0) / count)
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        return cls(centre, np.where(varies & (spread > 0), spread, 0.5))

    @np.errstate(over="ignore")
    def apply(self, X: Array) -> Array:
        if np.isinf(X).any():
            raise infinite_value_error()
        Z = np.clip((X / 2 - self.centre) / self.spread, -LIMIT, LIMIT)
        Z[np.isnan(Z)] = 0.0
        return Z


@dataclass(frozen=True, eq=False)
class Rotation:
    """A matrix by its nonzero entries, row after row: the order in which they are added.

    It has a row for each feature, and a column for each of the member's *axes*.
    """

    sources: Array  # uint32: the row of each entry
    targets: Array  # uint32: its column
    values: Array
    width: int | None = None  # the number of axes, unless the matrix is square

    def __post_init__(self) -> None:
        for name in "sources", "targets", "values":
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Rotation, (self.sources, self.targets, self.values, self.width)

    @classmethod
    def of(cls, matrix: Array) -> Rotation:
        sources, targets = np.nonzero(matrix)
        width = None if len(matrix) == len(matrix.T) else len(matrix.T)
        values = matrix[sources, targets]
        return cls(sources.astype(np.uint32), targets.astype(np.uint32), values, width)

    def matrix(self, n_features: int) -> Array:
        matrix = np.zeros((n_features, self.width or n_features))
        matrix[self.sources, self.targets] = self.values
        return matrix


def rotate(Z: Array, rotation: Rotation) -> Array:
    """Compute `Z @ matrix`, term by term. BLAS would round by the size of the batch."""
    rotated = np.zeros((len(Z), rotation.width or Z.shape[1]))
    for terms in slices(len(rotation.values), Z.shape[1]):
        products = Z[:, rotation.sources[terms]] * rotation.values[terms]
        np.add.at(rotated.T, rotation.targets[terms], products.T)
    return rotated


@dataclass(frozen=True, eq=False)
class Rotations(RenamedFields):
    """The features that each member splits on: those of X, or a rotation of them, standardized."""

    by_member: tuple[Rotation | None, ...] = ()  # empty if none is rotated
    scaling: Scaling | None = None

    @property
    def any_rotated(self) -> bool:
        return any(self.by_member)

    def of(self, member: int) -> Rotation | None:
        return self.by_member[member] if self.by_member else None

    def n_axes(self, member: int, n_features: int) -> int:
        """Return how many features the member splits on."""
        rotation = self.of(member)
        return (rotation and rotation.width) or n_features

    def take(self, members: slice) -> Rotations:
        return Rotations(self.by_member[members], self.scaling)

    @staticmethod
    def join(parts: list[tuple[int, Rotations]]) -> Rotations:
        """Join parts, each of which is given with its number of members."""
        scaling = next((rotations.scaling for _, rotations in parts if rotations.scaling), None)
        if scaling is None:
            return Rotations()
        return Rotations(
            tuple(rotations.of(t) for size, rotations in parts for t in range(size)), scaling
        )

    def share_out(self, member: int, importances: Array, n_features: int) -> Array:
        """Share each axis's importance among the features, by its squared loadings."""
        if (rotation := self.of(member)) is None:
            return importances
        squares = rotation.matrix(n_features) ** 2
        return squares @ (importances / np.maximum(squares.sum(axis=0), 1e-300))

    def contents(self) -> Iterator[bytes]:
        """Yield what a fingerprint hashes."""
        for t, rotation in enumerate(self.by_member):
            if rotation is not None and self.scaling is not None:
                yield np.int64(t).tobytes()
                for array in rotation.sources, rotation.targets, rotation.values:
                    yield array.tobytes()
                yield self.scaling.centre.tobytes() + self.scaling.spread.tobytes()
