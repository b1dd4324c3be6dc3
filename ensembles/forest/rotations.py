"""Rotated features: the standardizing that members share, and each member's matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array, read_only
from ..base.checks import LIMIT, infinite_value_error
from ..base.moved import RenamedFields
from ..base.parallel import slices

_RARE, _WILD = 0.01, 4  # a wild cell is so many times as far out as that share of the cells begins
_INFLATED = 1.25  # by how much wild cells must raise a deviation, to be left out of it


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
        """Find the scaling of a table. A column's few wild cells do not set its scale."""
        usual = cls._of_all(X)
        is_wild = _are_wild(X)
        if not len(columns := np.flatnonzero(is_wild.any(axis=0))):
            return usual
        tame = cls._of_all(np.where(is_wild, np.nan, X)[:, columns])
        matters = tame.spread < usual.spread[columns] / _INFLATED
        usual.centre[columns[matters]] = tame.centre[matters]
        usual.spread[columns[matters]] = tame.spread[matters]
        return usual

    @classmethod
    def _of_all(cls, X: Array) -> Scaling:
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


def _are_wild(X: Array) -> Array:
    """Tell which cells lie far beyond nearly all of their column that are off its median."""
    columns, n_present = np.arange(X.shape[1]), np.count_nonzero(~np.isnan(X), axis=0)
    medians = np.sort(X, axis=0)[n_present // 2, columns]  # NaN comes last
    distances = np.nan_to_num(np.abs(X / 2 - medians / 2))
    n_off = np.count_nonzero(distances, axis=0)
    n_rare = np.minimum(2 + (_RARE * n_off).astype(np.intp), np.maximum(n_off - 1, 0) // 2)
    return distances / _WILD > np.sort(distances, axis=0)[len(X) - 1 - n_rare, columns]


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
    def of(cls, matrix: Array | Rotation) -> Rotation:
        if isinstance(matrix, Rotation):
            return matrix
        sources, targets = np.nonzero(matrix)
        return cls.of_entries(sources, targets, matrix[sources, targets], matrix.shape)

    @classmethod
    def of_entries(
        cls, sources: Array, targets: Array, values: Array, shape: tuple[int, ...]
    ) -> Rotation:
        """Take the entries of a matrix of this shape, in any order."""
        kept = np.lexsort([targets, sources])
        kept = kept[values[kept] != 0]
        width = None if shape[0] == shape[1] else shape[1]
        return cls(
            sources[kept].astype(np.uint32), targets[kept].astype(np.uint32), values[kept], width
        )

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

    @cached_property
    def most_axes(self) -> int:
        """The width of the widest rotation that is not square, or 0."""
        return max((one.width or 0 for one in self.by_member if one), default=0)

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
        squares, axes = rotation.values**2, rotation.targets.astype(np.intp)
        by_square = importances / np.maximum(np.bincount(axes, squares, len(importances)), 1e-300)
        return np.bincount(rotation.sources.astype(np.intp), squares * by_square[axes], n_features)

    def contents(self) -> Iterator[bytes]:
        """Yield what a fingerprint hashes."""
        for t, rotation in enumerate(self.by_member):
            if rotation is not None and self.scaling is not None:
                yield np.int64(t).tobytes()
                for array in rotation.sources, rotation.targets, rotation.values:
                    yield array.tobytes()
                yield self.scaling.centre.tobytes() + self.scaling.spread.tobytes()
