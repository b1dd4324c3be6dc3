"""A column's categories, and the codes of its values."""

from __future__ import annotations

import sys
import warnings
from collections import Counter
from enum import Enum
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.wording import listed, quoted
from .cells import is_missing
from .columns import Column
from .spelling import Spelling
from .text import MANY_LEVELS, as_text, by_likeness, clean, likeness, loosely


class ColumnWarning(UserWarning):
    """Most of a column's values are new to the model."""


class Other(Enum):
    """Stands for the rare and the new categories of a column, where those share a code."""

    OTHER = "<other>"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


def with_dropped(X: Array, cells: Array, other_codes: tuple[float, ...]) -> Array:
    """Copy X with each column's code for "other" in these cells, but for the empty ones."""
    X, (rows, columns) = np.array(X), cells.T
    X[rows, columns] = np.where(np.isnan(X[rows, columns]), np.nan, np.array(other_codes)[columns])
    return X


def count_levels(column: Column) -> Counter[Any]:
    """Count how often each value occurs, but for the missing ones."""
    cells = _cells(column.cells)
    try:
        counts = Counter(cells)
    except TypeError:
        raise _mixed_error(column) from None
    if column.places is not None:  # each cell has been counted once so far
        for cell, n_rows in zip(cells, np.bincount(column.places).tolist(), strict=True):
            counts[cell] += n_rows - 1
    return Counter({cell: n for cell, n in counts.items() if not is_missing(cell)})


def is_pooled(counts: Counter[Any]) -> bool:
    """Tell whether a column has so many levels that those which occur once are not kept.

    Such a level teaches nothing about other rows, and may be a person's name. New rows will bring
    many levels like it, and those get the same code.
    """
    return len(counts) > MANY_LEVELS


def sorted_categories(column: Column, counts: Counter[Any]) -> tuple[Any, ...]:
    try:
        seen = sorted(counts)
    except TypeError:
        raise _mixed_error(column) from None
    if is_pooled(counts):
        seen = [cell for cell in seen if counts[cell] > 1]
    return tuple(cell.item() if isinstance(cell, np.generic) else cell for cell in seen)


def _mixed_error(column: Column) -> ValueError:
    return ValueError(
        f"column {column.name!r} of X mixes text with other values: make it one or the other"
    )


class Coder:
    """Gives the values of one column their codes: their places among its `categories`.

    Any other value gets the code `other`, which is NaN where such values are taken as missing.
    """

    def __init__(
        self,
        categories: tuple[Any, ...],
        ignores_case: bool,
        expects_new: bool,
        spelling: Spelling | None = None,
        other: float = np.nan,
    ) -> None:
        self.other = other
        self.lookup = {category: float(code) for code, category in enumerate(categories)}
        self._ignores_case, self.expects_new = ignores_case, expects_new
        self.is_text = all(isinstance(category, str) for category in categories)
        self._spelling = spelling if self.is_text else None

    def codes(self, column: Column) -> Array:
        """Code the values, with NaN for what is missing."""
        cells = _cells(column.cells)
        coded = np.fromiter(map(self.lookup.get, cells, repeat(np.nan)), float, len(cells))
        if not self.lookup:
            coded[[not self._is_missing(cell) for cell in cells]] = self.other
            return column.spread(coded)
        uncoded = np.isnan(coded).nonzero()[0].tolist()
        if unknown := [k for k in uncoded if not self._is_missing(cells[k])]:
            self._code_unknown(column, cells, unknown, coded)
        return column.spread(coded)

    def _code_unknown(
        self, column: Column, cells: list[Any], unknown: list[int], coded: Array
    ) -> None:
        """Fill in the codes of the `unknown` cells: other spellings, and new values."""
        respelled = {cell: self._respelled(cell, column) for cell in {cells[k] for k in unknown}}
        coded[unknown] = [respelled[cells[k]] for k in unknown]
        is_new = np.zeros(len(cells), bool)
        is_new[unknown] = np.isnan(coded[unknown])
        n_new = int(np.count_nonzero(column.spread(is_new)))
        n_known = int(np.count_nonzero(column.spread(~np.isnan(coded))))
        if self._are_too_many(n_new, n_known):
            _warn_of_new(column.name, cells[is_new.argmax()], n_new, n_known, self.new_is_taken_as)
        coded[is_new] = self.other

    def _are_too_many(self, n_new: int, n_known: int) -> bool:
        """A few new values are to be expected. Half of a column is not, or among many, all."""
        if self.expects_new:
            return n_new > MANY_LEVELS and not n_known
        return n_new >= max(n_known, 1)

    @property
    def new_is_taken_as(self) -> str:
        return "missing" if np.isnan(self.other) else '"other"'

    def _is_missing(self, cell: Any) -> bool:
        if cell is None or is_missing(cell):
            return True
        if self._spelling is None:
            return False
        word = clean(as_text(cell))
        return word in self._spelling.missing_among_words and word not in self.lookup

    def _respelled(self, cell: Any, column: Column) -> float:
        """Find the code of the one category that this value is another spelling of."""
        if self._spelling is not None:  # a file has only text, which pandas may have typed
            return self.lookup.get(self.category_for(clean(as_text(cell)), column.name), np.nan)
        if isinstance(cell, str) != self.is_text:
            held = "text" if self.is_text else "no text"
            raise ValueError(
                f"column {column.name!r} of X holds {cell!r}, but held {held} at fit time"
            )
        if not (self.is_text and self._ignores_case):
            return np.nan
        matches = self._by_likeness.get(likeness(cell), [])
        matches = [match for match in matches if loosely(match) == loosely(cell)]
        return self.lookup[matches[0]] if len(matches) == 1 else np.nan

    def category_for(self, word: str, name: Any) -> str | None:
        """Return the category that a file's word stands for, or None if the word is new."""
        matches = [word] if word in self.lookup else self._by_likeness.get(likeness(word), [])
        if len(matches) > 1:
            raise ValueError(
                f"column {name!r} has {quoted(word)}, which may be the model's "
                f"{listed(matches)}; write it as one of those"
            )
        return matches[0] if matches else None

    @cached_property
    def _by_likeness(self) -> dict[float | str, list[str]]:
        return by_likeness(self.lookup)


def _warn_of_new(name: Any, example: Any, n_new: int, n_known: int, taken_as: str) -> None:
    frame, level = sys._getframe(), 1  # point at the first caller outside this package
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("ensembles."):
        frame, level = frame.f_back, level + 1
    warnings.warn(
        f"column {name!r} of X: {n_new} of {n_new + n_known} values, such as {example!r:.80}, "
        f"were not seen at fit time and are taken as {taken_as}: compare them with categories_",
        ColumnWarning,
        level,
    )


def _cells(values: Array) -> list[Any]:
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "ns":
        values = values.astype(f"{values.dtype.kind}8[us]")  # or they would become integers
    return values.tolist()
