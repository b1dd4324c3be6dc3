"""From a column of cells to numbers, dates, text or a target."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from ...base.wording import counted, listed, on_lines, quoted
from ...data import dates
from ...data.columns import declaring
from ...data.numerals import (
    SURE_DECIMAL,
    any_number,
    common_unit,
    split_unit,
    swap_marks,
    to_number,
    unit_in,
)
from ...data.text import are_spans_of_years, clean, loosely, unread_quantity
from ...data.times import LOCAL, NO_ZONE, UTC, zone_of_cell
from .cells import MissingWords
from .table import is_missing

KEPT_APART = "differ only in case, spacing or a full stop: kept apart"
AS_TEXT = "; or read the column as categories with --text, or leave it out with --drop"

# A target with more distinct numbers than this is a quantity, in which a word is a fault.
_MAX_NUMBERED_CLASSES = 20
_EXAMPLES = {"date": "2024-12-31", "time": "10:30", "duration": "26:30:00"}
_STORED_TYPES: dict[str, tuple[type, ...]] = {
    "number": (int, float, Decimal),
    "date": (datetime.date, datetime.datetime),
    "time": (datetime.time,),
    "duration": (datetime.timedelta,),
}
_DRESSED_NUMBER = re.compile(r"[-+(<>~$€£¥ ]{0,4}\d[-\d.,:/ T]{0,30}[^\d]{0,6}")


class Cells(NamedTuple):
    name: str
    cells: Sequence[str]  # as written, or as a file with types would show them
    lines: Sequence[int] | np.ndarray
    stored: Sequence[Any] = ()  # the same cells with their types, if the file has any

    def stored_as(self, kind: str) -> dict[int, Any]:
        """Return, by row, the cells that are stored as a "number", "date", "time" or "duration"."""
        types = _STORED_TYPES[kind]
        return {row: cell for row, cell in enumerate(self.stored) if type(cell) in types}

    def without(self, rows: Collection[int]) -> "Cells":
        """Return the column with these cells empty, so that only the others are read as text."""
        if not rows:
            return self
        cells = ["" if row in rows else cell for row, cell in enumerate(self.cells)]
        return Cells(self.name, cells, self.lines)

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}, column {quoted(self.name)}: {quoted(self.cells[row])}"


@dataclass
class Parser:
    """Reads the columns of one table, and remembers how it writes numbers and gaps."""

    missing: MissingWords
    decimal: str | None  # None until some cell shows it
    settled_marks: str  # those that set off decimals even in 1.234 or 1,234
    words: dict[str, float]  # those that stand for a number, in lower case
    second_header: int | None = None  # a line below the header that holds no number
    day_first: bool | None = None  # as the user says
    year_first: bool = False
    date_formats: dict[str, str] = field(default_factory=dict)  # by column; at first the fit's
    units: dict[str, str] = field(default_factory=dict)  # by column: "", "%" or another unit
    known_units: dict[str, str] = field(default_factory=dict)  # the fit's, and words such as CHF
    gaps: dict[str, str] = field(default_factory=dict)  # "nan" for each missing number as written
    gaps_in_text: set[str] = field(default_factory=set)
    grouped: tuple[str, float] | None = None  # a cell whose thousands are set off, and its value
    notes: list[str] = field(default_factory=list)

    def find_decimal(self, columns: Iterable[Cells]) -> None:
        """Take the mark that most cells show. If they could all set off thousands, ask."""
        votes: Counter[str] = Counter()
        doubts: dict[str, str] = {}
        for column in columns:
            unit = self.known_units.get(column.name, "")
            for row, cell in enumerate(map(clean, column.cells)):
                if sure := SURE_DECIMAL.fullmatch(cell):  # as most are, and far quicker to tell
                    votes[sure[1]] += 1
                elif _has_marks(cell) and _has_marks(digits := split_unit(cell, unit)[0]):
                    marks = [mark for mark in ".," if to_number(cell, mark, unit)[0] is not None]
                    if len(marks) == 1:
                        votes.update(marks)
                    elif marks:
                        doubts.setdefault("," if "," in digits else ".", column.place(row))
        for mark, place in doubts.items():
            if not votes and mark not in self.settled_marks:
                raise ValueError(
                    f"{place} has a mark that may set off decimals or thousands; "
                    "give --decimal point or --decimal comma"
                )
        if len(doubts) == 1 or votes:
            self.decimal = max(".,", key=lambda mark: (votes[mark], mark in doubts))

    def parse(self, column: Cells) -> np.ndarray:
        """The cells' values: NaN where missing, and infinite where they are no finite number."""
        stored = column.stored_as("number")
        values = self._written_numbers(column.without(stored))
        if stored:
            # A sheet shows 0.84 as 84%, but so may an 84 be meant.
            if self.units.get(column.name) == "%":
                stored = {row: one if abs(one) <= 1 else math.inf for row, one in stored.items()}
            values[list(stored)] = list(map(float, stored.values()))
        return self.without_codes(values)

    def _written_numbers(self, column: Cells) -> np.ndarray:
        cells = column.cells
        if self.decimal is None and _has_marks("".join(cells)):
            distinct = list(dict.fromkeys(cells))[:100]
            if column.name in self.known_units or self.missing.mostly_values(map(clean, distinct)):
                self.find_decimal([column])
        values = None if self.units.get(column.name) else self._plain_numbers(cells)
        if values is None:
            values = _by_cell(cells, lambda cell: self._number(cell, column.name), float)
        elif not np.isnan(values).all():
            self.units[column.name] = ""
        return values

    def _plain_numbers(self, cells: Sequence[str]) -> np.ndarray | None:
        """Read the cells quickly, if `float` reads each, but for gaps that were met before."""
        plain = list(map(self.gaps.get, cells, cells)) if self.gaps else cells
        joined = "\0".join(plain)
        if "_" in joined or (self.decimal is None and _has_marks(joined)):
            return None
        if self.decimal == ",":
            plain = swap_marks(joined).split("\0")
        try:
            return np.fromiter(map(float, plain), float, len(cells))
        except ValueError:
            return None

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        for word in self.missing.given or ():  # -999 is missing however it is spelled
            values[values == to_number(word, self.decimal or ".")[0]] = np.nan
        return values

    def _number(self, written: str, name: str) -> float:
        cell = clean(written)
        if self.missing.among_numbers(cell):
            self.gaps[written] = "nan"
            return math.nan
        known = self.known_units.get(name, "")
        value, separator = to_number(cell, self.decimal or ".", known)
        if value is None:
            return self.words.get(cell.lower(), math.inf)
        if separator and not self.grouped:
            self.grouped = cell, value
        unit = unit_in(cell, known)
        return value if self.units.setdefault(name, unit) == unit else math.inf

    def numbers(self, column: Cells, hint: str) -> np.ndarray:
        values = self.parse(column)
        if np.isinf(values).any():
            raise ValueError(self._fault(column, np.isinf(values), hint))
        return values

    def times(self, column: Cells, kind: str, hint: str) -> np.ndarray:
        """Read a column of this `kind`: "date", "time" or "duration"."""
        stored = column.stored_as(kind)
        column = column.without(stored)
        cleaned = {cell: clean(cell) for cell in dict.fromkeys(column.cells)}
        cells = [cell for cell in cleaned.values() if not self.missing.among_numbers(cell)]
        if kind == "date":
            known: dict[str, Any] = self._dates(column, cells, stored.values(), hint)
        else:
            known = {
                cell: (dates.to_time if kind == "time" else dates.to_duration)(cell)
                for cell in cells
            }
        for written, cell in cleaned.items():
            if known.get(cell) is None and not self.missing.among_numbers(cell):
                example = next(filter(known.get, known), _EXAMPLES[kind])
                raise ValueError(
                    f"{column.place(column.cells.index(written))} is not a {kind} like {example}; "
                    f"correct it, or list it after --missing{hint}"
                )
        if kind != "date":
            values = _by_cell(column.cells, lambda cell: known.get(cleaned[cell]), object)
            values[list(stored)] = list(stored.values())
            return values
        zones = {zone_of_cell(moment, kind) for moment in [*known.values(), *stored.values()]}
        in_utc = {cell: _in_utc(moment) for cell, moment in known.items()}
        values = _by_cell(column.cells, lambda cell: in_utc.get(cleaned[cell]), "datetime64[us]")
        values[list(stored)] = list(map(_in_utc, stored.values()))
        zone = LOCAL if LOCAL in zones else UTC
        return values if zones <= {NO_ZONE} else declaring(values, zone=zone)

    def _dates(
        self, column: Cells, cells: list[str], stored: Collection[Any], hint: str
    ) -> dict[str, Any]:
        """Read the cells by the one format that they, the user or the fit leave."""
        if not cells:
            return {}
        fitted = self.date_formats.get(column.name, "")
        is_said = self.year_first or self.day_first is not None
        year_first = self.year_first or (fitted in dates.YEAR_FIRST and not is_said)
        found = dates.readings(cells, self.day_first, year_first)
        form = next((one for one in found if dates.in_same_order(one, fitted)), "")
        if not form:
            form = next(iter(found), "")
            place = column.place(list(map(clean, column.cells)).index(cells[0]))
            if not is_said and dates.with_year_first(cells, found.get(form, {})):
                raise ValueError(
                    f"{place} may have the year first or last; give --year-first, --day-first or "
                    f"--month-first{hint}"
                )
            if any(other != found[form] for other in found.values()):
                raise ValueError(
                    f"{place} may have the day or the month first; give --day-first or "
                    f"--month-first{hint}"
                )
        if stored and dates.were_swapped(stored, found.get(form, {}), form):
            raise ValueError(
                f"column {quoted(column.name)} has stored dates up to a month's 12th, and text "
                f"such as {quoted(cells[0])} after it, as when a spreadsheet swaps day and month; "
                f"read the file that the sheet was made from, or store all as dates{hint}"
            )
        for cell, moment in found.get(form, {}).items():
            if dates.has_doubtful_century(moment, form):
                raise ValueError(
                    f"column {quoted(column.name)}: {quoted(cell)} may be in {moment.year} or in "
                    f"{moment.year - 100}; write its years with four digits{hint}"
                )
        self.date_formats[column.name] = form
        return found.get(form, {})

    def text(self, column: Cells) -> np.ndarray:
        """Return strings, with None where missing."""
        meaning: dict[str, Any] = {cell: clean(cell) for cell in dict.fromkeys(column.cells)}
        gaps = {cell for cell, word in meaning.items() if word in self.missing.among_words}
        self.gaps_in_text |= gaps
        words = [cell for cell in meaning if cell not in gaps]
        self._remark_on_alike(column.name, words, clean, "differ only in padding: read as one")
        self._remark_on_alike(column.name, map(clean, words), _letters, KEPT_APART)
        values = _by_cell(column.cells, (meaning | dict.fromkeys(gaps)).get, object)
        return declaring(values, categorical=True)

    def feature(self, column: Cells) -> np.ndarray:
        """Read numbers or times if all cells are, and text if most are words. Refuse the rest."""
        stored = {kind: column.stored_as(kind) for kind in _STORED_TYPES}
        written = column.without(set[int]().union(*stored.values()))
        counts: Counter[str] = Counter()
        for cell, count in Counter(written.cells).items():
            counts[clean(cell)] += count
        cells = [cell for cell in counts if not self.missing.among_numbers(cell)]
        total = sum(map(counts.__getitem__, cells)) + sum(map(len, stored.values()))
        if not any(stored.values()) and are_spans_of_years(cells):
            return self.text(column)
        if 2 * (len(stored["date"]) + _count_dates(cells, counts)) >= total > 0:
            return self.times(column, "date", AS_TEXT)
        for kind, read in ("time", dates.to_time), ("duration", dates.to_duration):
            is_written = cells and all(read(cell) is not None for cell in cells)
            if 2 * len(stored[kind]) > total or (is_written and 2 * len(stored["number"]) < total):
                return self.times(column, kind, AS_TEXT)
        unit = self._find_unit(column)
        numbers = [cell for cell in cells if not math.isnan(any_number(cell, unit))]
        n_numbers = len(stored["number"]) + sum(map(counts.__getitem__, numbers))
        if 2 * n_numbers >= total:
            return self.numbers(column, AS_TEXT)
        name, dressed = quoted(column.name), list(filter(_DRESSED_NUMBER.fullmatch, cells[:200]))
        if unread := unread_quantity(cells):
            place = column.place(list(map(clean, column.cells)).index(unread[1]))
            raise ValueError(
                f"{place} is among {unread[0]} that cannot be read; rewrite them{AS_TEXT}"
            )
        if n_numbers:
            self.notes.append(f"column {name} mixes numbers with words, and is read as text")
        elif 2 * len(dressed) > len(cells[:200]):
            self.notes.append(
                f"column {name} is read as text, since cells such as {quoted(dressed[0])} are no "
                "plain numbers; save quantities as plain numbers"
            )
        return self.text(column)

    def _find_unit(self, column: Cells) -> str:
        """Return the word, such as CHF, that stands beside the column's numbers, or else ""."""
        written = list(dict.fromkeys(column.without(column.stored_as("number")).cells))
        some = map(clean, written[:: len(written) // 200 + 1])
        cells = [cell for cell in some if not self.missing.among_numbers(cell)]
        if column.name not in self.known_units and (unit := common_unit(cells)):
            self.known_units[column.name] = unit
        return self.known_units.get(column.name, "")

    def target(self, column: Cells, is_text: bool) -> tuple[np.ndarray, np.ndarray, Any]:
        """Give which rows have a target; their labels; and their values, or why there are none."""
        if not is_text:
            self._find_unit(column)
        values = np.full(len(column.cells), np.inf) if is_text else self.parse(column)
        labels, absent = self._labels(column, values)
        if absent.all():
            name = quoted(column.name)
            raise ValueError(f"the target {name} is missing in every row; name another by --target")
        self._note_rows_without_target(column, np.flatnonzero(absent).tolist())
        kept = ~absent
        if not np.isfinite(values[kept]).all():
            return kept, labels[kept], self._why_no_values(column, labels, values, kept)
        if len(np.unique(values[kept][:5000])) <= 5 * _MAX_NUMBERED_CLASSES:
            apart = "are one number, but as classes they stay apart"
            self._remark_on_alike(column.name, labels[kept], any_number, apart)
        return kept, labels[kept], values[kept]

    def _labels(self, column: Cells, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give a target's labels as they are written, and tell which of them are missing."""
        absent = np.isnan(values)
        if np.isinf(values).any() or absent.all():
            self.units.pop(column.name, None)
            labels = self.text(column)
            return labels, is_missing(labels)
        labels = np.array(list(map(str.strip, column.cells)), object)
        if self.missing.given is not None:  # then the usual words for missing may be classes
            for row in np.flatnonzero(absent):
                is_code = not math.isnan(any_number(labels[row]))
                absent[row] = is_code or labels[row] in self.missing.among_words
        return labels, absent

    def _note_rows_without_target(self, column: Cells, rows: list[int]) -> None:
        if not rows:
            return
        note = f"left out {counted(len(rows), 'row')} without a target, on "
        note += on_lines([column.lines[row] for row in rows])
        words = sorted({clean(column.cells[row]) for row in rows} - {""})
        if words and self.missing.given is None:
            note += f"; if {listed(words)} is a class, give --missing ''"
        self.notes.append(note)

    def _why_no_values(
        self, column: Cells, labels: np.ndarray, values: np.ndarray, kept: np.ndarray
    ) -> str:
        """Say why a target with words is no quantity. Refuse one that can be nothing else."""
        name, numbers = quoted(column.name), values[np.isfinite(values)]
        unread = kept & ~np.isfinite(values)
        if len(numbers) >= unread.sum() and len(np.unique(numbers)) > _MAX_NUMBERED_CLASSES:
            raise ValueError(self._fault(column, unread, "; or read it as classes with --text"))
        if 0 < 10 * column.cells.count(column.name) < len(labels):
            line = column.lines[column.cells.index(column.name)]
            self.notes.append(f"line {line} may repeat the header: its class is the target's name")
        if len(numbers):
            self.notes.append(f"column {name} mixes numbers with words, and is read as text")
            return self._fault(column, unread, "")
        return (
            f"the target {name} holds words such as {quoted(labels[kept][0])} and no numbers; "
            "name another, or classify it (--task)"
        )

    def _fault(self, column: Cells, unread: np.ndarray, hint: str) -> str:
        row = int(unread.argmax())
        cell, place = clean(column.cells[row]), column.place(row)
        known = self.known_units.get(column.name, "")
        value, units = any_number(cell, known), (unit_in(cell, known), self.units.get(column.name))
        if known and math.isnan(value):
            return f"{place} is no number in {known}; correct it, or list it after --missing{hint}"
        if math.isfinite(value) and units[0] != (units[1] or ""):
            mixed = "percentages" if "%" in units else f"amounts in {known}" if known else "money"
            return f"{place} mixes {mixed} with other numbers; write them all one way{hint}"
        if math.isfinite(value):
            return f"{place} has another decimal mark; use one, and give it with --decimal{hint}"
        if column.lines[row] == self.second_header:
            hint += f"; if this is the real header give --skip-lines {column.lines[row] - 1}"
            hint += ", and if it holds units remove it"
        problem = "is infinite" if math.isinf(value) else "is not a number"
        return f"{place} {problem}; correct it, or list it after --missing{hint}"

    def _remark_on_alike(self, name: str, cells: Iterable[str], key: Any, verdict: str) -> None:
        groups: dict[object, list[str]] = {}
        for cell in list(dict.fromkeys(cells))[:5000]:
            if (same := key(cell)) == same:  # NaN is like nothing
                groups.setdefault(same, []).append(cell)
        if alike := [listed(group) for group in groups.values() if len(group) > 1]:
            self.notes.append(f"column {quoted(name)}: {'; '.join(alike[:3])} {verdict}")


def _count_dates(cells: list[str], counts: Counter[str]) -> float:
    """Estimate in how many rows these distinct cells are dates, in the order that reads most."""
    some = cells[:: len(cells) // 100 + 1]
    usual = next(iter(dates.readings(some).values()), {})
    dated = max(usual, dates.with_year_first(some, usual), key=len)
    if len(dated) < len(some):  # beside other words, 2011-12 may be a season
        dated = {cell: day for cell, day in dated.items() if len(cell) > 7}
    share = sum(map(counts.__getitem__, dated)) / max(1, sum(map(counts.__getitem__, some)))
    return share * sum(map(counts.__getitem__, cells))


def _in_utc(moment: Any) -> Any:
    if not isinstance(moment, datetime.datetime):
        return np.datetime64(moment, "us")
    offset = np.timedelta64(moment.utcoffset() or 0, "us")
    return np.datetime64(moment.replace(tzinfo=None), "us") - offset


def _has_marks(text: str) -> bool:
    return "." in text or "," in text


def _letters(word: str) -> str:
    return loosely(word).rstrip(".")


def _by_cell(cells: Sequence[str], meaning: Callable[[str], Any], dtype: Any) -> np.ndarray:
    """Return an array of the cells' meanings, each worked out once."""
    known = {cell: meaning(cell) for cell in dict.fromkeys(cells)}
    return np.fromiter(map(known.__getitem__, cells), dtype, len(cells))
