"""Fitted members, and what a model asks of them. Our own trees answer all at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from .. import engine
from ..base.arrays import Array
from ..base.moved import RenamedFields
from ..base.sparse import SparseTable, dense_rows
from ..engine.program import BATCH
from ..engine.short_way import ShortWay
from ..forest.forest import Forest
from ..forest.rotations import Rotations
from ..forest.walker import StoppingTables, vote_until_settled


class Members(RenamedFields, ABC):
    """X has all of the model's columns: C-contiguous float64, a `SparseTable` or a `GivenTable`."""

    rotations: Rotations

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, members: slice) -> Self: ...

    @classmethod
    @abstractmethod
    def join(cls, parts: Iterable[Any], n_members: int) -> Self: ...

    @abstractmethod
    def rows_at_once(self, n_features: int) -> int:
        """Return how many rows the methods below are best given, and may be given at most."""

    @abstractmethod
    def add_values(self, X: Array, out: Array, skip: Array | None = None) -> None:
        """Add each member's class shares or predictions to `out`, but where `skip[member, row]`."""

    @abstractmethod
    def answers(self, X: Array, output: int) -> Array:
        """Return each member's class code, or its prediction, for one output: (members, rows)."""

    @abstractmethod
    def contents(self) -> Iterator[bytes]:
        """Give everything that decides the predictions, but for the rotations."""

    def member(self, t: int) -> Self:
        return self.take(slice(t, t + 1))

    def expect(self, n_rows: int, kind: type = np.ndarray) -> None:
        """Take note that so many rows, of this kind of table, are about to be answered."""
        return

    @property
    def reads_sparse(self) -> bool:
        """Whether a sparse table is read as it is, and not made dense."""
        return False

    @property
    def threads_help(self) -> bool:
        return True

    @cached_property
    def short_way(self) -> ShortWay | None:
        """A quicker way to the mean answer for one row, if they have one."""
        return None

    @cached_property
    def votes_are_whole(self) -> bool:
        """Whether each member gives all of a row's probability to one class."""
        return False

    def add_votes(self, X: Array, output: int, out: Array) -> None:
        """Add each member's hard vote to `out`, (rows, classes)."""
        for t in range(len(self)):
            out[np.arange(len(X)), self.member(t).answers(X, output)[0]] += 1

    def each_values(self, X: Array, n_out_columns: int) -> Array:
        """Return what `add_values` adds up: (members, rows, output columns)."""
        values = np.zeros((len(self), len(X), n_out_columns))
        for t, own in enumerate(values):
            self.member(t).add_values(X, own)
        return values

    def vote_early(self, X: Array, rule: StoppingTables) -> Array:
        """Return the counts, (rows, classes), at which a stopping rule ends each row's vote."""
        return vote_until_settled(lambda t, X: self.member(t).answers(X, 0)[0], X, rule)

    def inputs(self, X: Array) -> Iterator[Array]:
        """Yield X as each member sees it."""
        X = X if self.reads_sparse else dense_rows(X)
        standardized = self.rotations.scaling.apply(X) if self.rotations.scaling else X
        for t in range(len(self)):
            rotation = self.rotations.of(t)
            yield X if rotation is None else engine.rotate(standardized, rotation)


def join(parts: Iterable[Members], n_members: int) -> Members:
    """Join parts of one kind."""
    parts = iter(parts)
    first = next(parts)
    return first.join(chain([first], parts), n_members)


@dataclass(frozen=True, eq=False)
class TreeMembers(Members):
    """A tree's features are numbered as in X, also where it was given only some columns."""

    forest: Forest
    rotations: Rotations = field(default_factory=Rotations)

    def __len__(self) -> int:
        return len(self.forest)

    def take(self, members: slice) -> TreeMembers:
        return TreeMembers(self.forest.take(members), self.rotations.take(members))

    @classmethod
    def join(cls, parts: Iterable[TreeMembers], n_members: int) -> TreeMembers:
        rotations = []

        def forests() -> Iterator[Forest]:
            for part in parts:
                rotations.append((len(part), part.rotations))
                yield part.forest

        forest = Forest.join(forests(), n_members)
        return cls(forest, Rotations.join(rotations))

    def rows_at_once(self, n_features: int) -> int:
        widest = max(n_features, self.forest.n_out_columns, len(self) // 4)
        n_rows = max(1, min(2**13, 2**19 // max(widest, self.rotations.most_axes)))
        return n_rows - n_rows % BATCH or n_rows

    def expect(self, n_rows: int, kind: type = np.ndarray) -> None:
        may_use_program = not (self.rotations.by_member or kind is SparseTable)
        engine.expect_walks(self.forest, n_rows, may_use_program)

    @property
    def reads_sparse(self) -> bool:
        return not self.rotations.by_member

    @property
    def threads_help(self) -> bool:
        return engine.walks_on_kernels()

    @cached_property
    def short_way(self) -> ShortWay | None:
        return None if self.rotations.by_member else ShortWay(self.forest)

    @cached_property
    def votes_are_whole(self) -> bool:
        return self.forest.one_class_a_leaf

    def _with_inputs(self, X: Array) -> Iterable[tuple[slice, Forest, Array]]:
        """Give runs of trees that see the same X."""
        if not self.rotations.by_member:
            return [(slice(None), self.forest, X)]
        pairs = enumerate(zip(self.forest, self.inputs(X), strict=True))
        return ((slice(t, t + 1), tree, seen) for t, (tree, seen) in pairs)

    def add_values(self, X: Array, out: Array, skip: Array | None = None) -> None:
        for members, forest, seen in self._with_inputs(X):
            if skip is None and forest.one_class_a_leaf:
                engine.add_votes(forest, seen, 0, out)
            else:
                engine.add_values(forest, seen, out, None if skip is None else skip[members])

    def add_votes(self, X: Array, output: int, out: Array) -> None:
        for _, forest, seen in self._with_inputs(X):
            engine.add_votes(forest, seen, output, out)

    def leaves(self, X: Array) -> Array:
        """Return the nodes of `forest` at which the rows end: (members, rows)."""
        parts = [
            engine.find_leaves(forest, seen) + self.forest.roots[members][0]
            for members, forest, seen in self._with_inputs(X)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def answers(self, X: Array, output: int) -> Array:
        return self.forest.answers(self.leaves(X), output)

    def each_values(self, X: Array, n_out_columns: int) -> Array:
        places, entries = self.forest.entries_of(self.leaves(X).ravel())
        values = np.zeros((len(self) * len(X), n_out_columns))
        values[places, self.forest.out_columns[entries]] = self.forest.values[entries]
        return values.reshape(len(self), len(X), n_out_columns)

    def vote_early(self, X: Array, rule: StoppingTables) -> Array:
        if self.rotations.by_member or isinstance(X, SparseTable):
            return super().vote_early(X, rule)
        return engine.vote_early(self.forest, X, rule)

    def contents(self) -> Iterator[bytes]:
        return self.forest.contents()
