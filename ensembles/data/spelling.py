"""How the file of a fit wrote its cells, so that new rows can be written in the same way."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from . import dates
from .numerals import to_number, unit_in
from .text import MISSING_ANYWHERE, clean, means_missing, spellings

BOOLEANS = {"false": 0.0, "true": 1.0}  # among numbers, in any case
RENAMED_BY_PANDAS = re.compile(r"Unnamed: \d+|.*\.\d+")  # an empty name, or a repeated one


@dataclass(frozen=True)
class Spelling:
    """What was learned of a table's file. A model keeps it in its `Schema`."""

    file_names: tuple[str, ...] = ()  # of all the columns, also those that were set aside
    target: str | None = None
    booleans: tuple[str, ...] | None = None  # how the target wrote False and True
    missing: tuple[str, ...] | None = None  # the user's words for a missing cell
    delimiter: str | None = None
    decimal: str | None = None  # None if no cell showed the mark
    percentages: tuple[str, ...] | None = None  # the names of such columns, if they are known
    dates: dict[str, str] = field(default_factory=dict)  # by column, a format for `strptime`
    units: dict[str, str] = field(default_factory=dict)  # by column, such as "$", "CHF" or "kg"

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        """The words for a missing cell that are numbers, such as -999."""
        numbers = {to_number(word, self.decimal or ".")[0] for word in self.own_missing_words}
        return tuple(sorted(one for one in numbers if one is not None and math.isfinite(one)))

    @cached_property
    def own_missing_words(self) -> frozenset[str]:
        return frozenset(map(clean, self.missing or ()))

    @cached_property
    def missing_among_words(self) -> frozenset[str]:
        return MISSING_ANYWHERE if self.missing is None else self.own_missing_words | {""}

    def places(self, labels: Sequence[Any], features: Sequence[str]) -> list[int] | None:
        """Find the features among a table's labels, in any order, and ignore the other columns."""
        names = list(map(str, labels))
        if self._is_whole_file(labels):
            names = list(self.file_names)
        found, place = spellings(features, names), {name: j for j, name in enumerate(names)}
        if len(set(found.values())) < len(features) or len(place) < len(names):
            return None
        return [place[found[name]] for name in features]

    def _is_whole_file(self, labels: Sequence[Any]) -> bool:
        """Tell whether these are the file's columns in order, as pandas would name them."""
        if len(labels) != len(self.file_names):
            return False
        if list(labels) == list(range(len(labels))):
            return True
        pairs = zip(map(str, labels), self.file_names, strict=True)
        renamed = [label for label, name in pairs if label != name]
        is_reordered = set(renamed) <= set(self.file_names)
        return not is_reordered and all(map(RENAMED_BY_PANDAS.fullmatch, renamed))

    def read(self, values: Array, name: str, kind: str) -> Array:
        """Replace the texts in a column of this kind, "number" or a time's, by their values."""
        cells = values.tolist()
        texts = {cell for cell in cells if isinstance(cell, str)}
        meanings = {text: self._meaning(clean(text), name, kind) for text in texts}
        read = (meanings[cell] if isinstance(cell, str) else cell for cell in cells)
        return np.fromiter(read, object, len(cells))

    def _meaning(self, cell: str, name: str, kind: str) -> Any:
        """Return a cell's value, None for a missing one, or the cell itself if it has no value."""
        if cell in self.own_missing_words or means_missing(cell):
            return None
        value: Any
        if kind == "number":
            value = self._number(cell, name)
        elif kind == "date":
            value = dates.to_moment(cell, self.dates.get(name) or dates.ISO)
        else:
            value = dates.to_time(cell) if kind == "time" else dates.to_duration(cell)
        return cell if value is None else value

    def _number(self, cell: str, name: str) -> float | None:
        unit = self.units.get(name, "")
        value = to_number(cell, self.decimal or ".", unit)[0]
        if value is None:
            if to_number(cell, ".", unit)[0] is not None:
                raise ValueError(f"column {name!r} of X has {cell!r:.80}, but had decimal commas")
            if unit and cell.lower() not in BOOLEANS:
                raise ValueError(
                    f"column {name!r} of X has {cell!r:.80}, but had numbers in {unit}"
                )
            return BOOLEANS.get(cell.lower())
        if value not in self.missing_numbers:
            self.check_percentages(name, unit_in(cell) == "%")
        return value

    def check_percentages(self, name: str, has_percentages: bool) -> None:
        """Refuse a column that has gained or lost its percent signs: 84 may mean 84% or 8400%."""
        if self.percentages is not None and has_percentages != (name in self.percentages):
            now, then = "percentages", "plain numbers"
            if not has_percentages:
                now, then = then, now
            raise ValueError(
                f"column {name!r} has {now}, but had {then} at the fit; write them the same way"
            )


class SpelledColumns(dict[str, Array]):
    """A file's columns by name. A model that is fitted on them also learns their `spelling`."""

    def __init__(self, columns: Mapping[str, Array], spelling: Spelling | None = None) -> None:
        super().__init__(columns)
        self.spelling = spelling


def boolean_words(labels: Iterable[str]) -> tuple[str, ...] | None:
    """Return the two labels in the order of False and True, if that is what they say."""
    distinct = set(labels)
    words = sorted(distinct, key=str.lower) if len(distinct) == 2 else []
    return tuple(words) if [word.lower() for word in words] == list(BOOLEANS) else None
