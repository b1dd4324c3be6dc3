"""A training set whose X lies elsewhere in parts, and what those must tell of themselves.

A schema depends only on which values each column has, and on which of them are rare. So each part
gives an `Outline` of its columns, and the outlines together give the schema of the whole.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..base.arrays import Array
from . import times
from .categories import count_levels
from .cells import has_text, is_missing, matrix
from .columns import Column, columns_of, named_columns, names_of
from .schema import Schema
from .targets import Targets, codes_in
from .training import NeedsData

_MOST_LEVELS = 2**20  # of one column: the client and every worker hold them all
_COMMON = 3  # a category that occurs so often is not rare


@dataclass(frozen=True)
class AbsentTable:
    """Stands for X in a `Training`, and has only its shape."""

    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NeedsData("X")

    __getitem__ = __array__ = view = _refuse


@dataclass
class Outline:
    """What a schema needs to know of one column."""

    column: Column  # without its values
    levels: Counter[Any] = field(default_factory=Counter)  # how often each text or category occurs
    examples: dict[Any, Any] = field(default_factory=dict)  # a number, or a time for each zone

    @classmethod
    def of(cls, column: Column, is_declared: bool) -> Outline:
        values = column.values
        outline = cls(column.with_values(values[:0].copy()))
        kind = None if column.is_categorical else times.kind_of(values)
        if kind and values.dtype.kind == "O":
            outline.examples = {times.zone_of_cell(cell, kind): cell for cell in values.tolist()}
        elif is_declared or column.is_categorical or has_text(values):
            outline.levels = count_levels(column)
        else:
            known = values[values == values] if values.dtype.kind != "O" else values
            outline.examples[kind] = next((cell for cell in known if not is_missing(cell)), None)
        return outline

    def add(self, other: Outline) -> None:
        """Take in the same column of another part."""
        if (other.column.name, *other.column[3:]) != (self.column.name, *self.column[3:]):
            raise ValueError(
                f"column {self.column.name!r} of X has another name, zone or kind of category in "
                "some parts: give it one type in all, as X.astype or X.categorize does"
            )
        if other.column.values.dtype.kind != self.column.values.dtype.kind:
            self.column = self.column.with_values(np.empty(0, object))
        self.levels.update(other.levels)
        self.examples |= {key: one for key, one in other.examples.items() if one is not None}
        if len(self.levels) > _MOST_LEVELS:
            raise ValueError(
                f"column {self.column.name!r} of X has more than {_MOST_LEVELS:,} different texts "
                "or categories: drop it if it names the rows, or convert it to numbers or dates"
            )

    def stand_in(self) -> Column:
        """Make a short column that a schema reads as it would the whole one."""
        cells = [level for level, n in self.levels.items() for _ in range(min(n, _COMMON))]
        cells += [cell for cell in self.examples.values() if cell is not None]
        kind = self.column.values.dtype
        return self.column.with_values(
            np.fromiter(cells, kind if kind.kind in "biufmM" else object, len(cells))
        )


def outlines_of(part: Any, categorical_features: Any) -> list[Outline]:
    columns = columns_of(part) or [Column(j, values) for j, values in enumerate(matrix(part).T)]
    names = names_of([column.name for column in columns])
    declared = named_columns(categorical_features, names, len(columns), [])
    return [Outline.of(column, j in declared) for j, column in enumerate(columns)]


def schema_of(outlines: Sequence[Outline], categorical_features: Any, with_other: bool) -> Schema:
    columns = [outline.stand_in() for outline in outlines]
    names = names_of([column.name for column in columns])
    return Schema.of(columns, names, categorical_features, with_other)


class Cells(NamedTuple):
    """Some cells of one column of categories."""

    codes: Array
    groups: Array  # a row without a group is its own
    rows: Array

    def take(self, chosen: Array) -> Cells:
        return Cells(*(values[chosen] for values in self))

    def followed_by(self, other: Cells) -> Cells:
        return Cells(*map(np.concatenate, zip(self, other, strict=True)))

    def few(self) -> Cells:
        """Keep enough to tell whether a category is left twice when any one group is taken away.

        That is two rows of each of three groups, and it is all that `Schema.as_new_rows` asks.
        """
        cells = self.take(~np.isnan(self.codes))
        cells = cells.take(np.lexsort((cells.groups, cells.codes)))
        is_new_code = np.diff(cells.codes, prepend=-1) != 0
        is_new_group = is_new_code | (np.diff(cells.groups, prepend=-1) != 0)
        in_group = _since(is_new_group, np.arange(len(cells.codes)))
        return cells.take((in_group < 2) & (_since(is_new_code, is_new_group.cumsum()) < 3))


def _since(is_start: Array, counter: Array) -> Array:
    """Tell how far a counter has risen since the last start."""
    return counter - np.maximum.accumulate(np.where(is_start, counter, 0))


def joined_targets(parts: Iterable[tuple[Targets, Array]]) -> tuple[Targets, Array]:
    """Join what `Targets.learn` gave for each part of y. A part may lack some classes."""
    own_targets, tables = zip(*parts, strict=True)
    if not own_targets[0].has_classes:
        return own_targets[0], np.concatenate(tables)
    y, n_outputs = np.concatenate(tables, dtype=np.intp), own_targets[0].n_outputs
    classes = []
    for output in range(n_outputs):
        own_classes = [targets.classes[output] for targets in own_targets]
        labels = np.concatenate(own_classes)
        classes.append(Targets.learn(labels, len(labels), True)[0].classes[0])
        first = 0
        for own, table in zip(own_classes, tables, strict=True):
            codes = codes_in(own, classes[-1], "y")
            y[first : first + len(table), output] = codes[table[:, output]]
            first += len(table)
    return Targets(n_outputs, tuple(classes)), y
