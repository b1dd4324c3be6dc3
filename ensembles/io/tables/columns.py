"""From a column of cells to numbers, dates, text or a target."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...base.wording import counted, listed, on_lines, quoted
from ...data import dates
from ...data.columns import declaring
from ...data.numerals import any_number, swap_marks, to_number, unit_in
from ...data.text import clean, loosely, unread_quantity
from ...data.times import LOCAL, NO_ZONE, UTC, zone_of_cell
from .cells import MissingWords
from .table import is_missing

AS_TEXT = "; or read the column as categories with --text, or leave it out with --drop"

# A target with more distinct numbers than this is a quantity, in which a word is a fault.
_MAX_NUMBERED_CLASSES = 20
_EXAMPLES = {"date": "2024-12-31", "time": "10:30", "duration": "26:30:00"}
_DRESSED_NUMBER = re.compile(r"[-+(<>~$€£¥ ]{0,4}\d[-\d.,:/ T]{0,30}[^\d]{0,6}")


class Cells(NamedTuple):
    name: str
    cells: Sequence[str]  # as written
    lines: Sequence[int] | np.ndarray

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
    date_formats: dict[str, str] = field(default_factory=dict)  # by column; at first the fit's
    units: dict[str, str] = field(default_factory=dict)  # by column: "", "%" or a currency's sign
    gaps: dict[str, str] = field(default_factory=dict)  # "nan" for each missing number as written
    gaps_in_text: set[str] = field(default_factory=set)
    grouped: str | None = None  # a number whose thousands are set off
    notes: list[str] = field(default_factory=list)

    def find_decimal(self, columns: Iterable[Cells]) -> None:
        """Take the mark that most cells show. If they could all set off thousands, ask."""
        votes: Counter[str] = Counter()
        doubts: dict[str, str] = {}
        for column in columns:
            for row, cell in enumerate(map(clean, column.cells)):
                if _has_marks(cell):
                    marks = [mark for mark in ".," if to_number(cell, mark)[0] is not None]
                    if len(marks) == 1:
                        votes.update(marks)
                    elif marks:
                        doubts.setdefault("," if "," in cell else ".", column.place(row))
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
        cells = column.cells
        if self.decimal is None and _has_marks("".join(cells)):
            distinct = list(dict.fromkeys(cells))[:100]
            if self.missing.mostly_values(map(clean, distinct)):
                self.find_decimal([column])
        values = None if self.units.get(column.name) else self._plain_numbers(cells)
        if values is None:
            values = _by_cell(cells, lambda cell: self._number(cell, column.name), float)
        elif not np.isnan(values).all():
            self.units[column.name] = ""
        return self.without_codes(values)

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
        value, separator = to_number(cell, self.decimal or ".")
        if value is None:
            return self.words.get(cell.lower(), math.inf)
        if separator:
            self.grouped = self.grouped or cell
        return value if self.units.setdefault(name, unit_in(cell)) == unit_in(cell) else math.inf

    def numbers(self, column: Cells, hint: str) -> np.ndarray:
        values = self.parse(column)
        if np.isinf(values).any():
            raise ValueError(self._fault(column, np.isinf(values), hint))
        return values

    def times(self, column: Cells, kind: str, hint: str) -> np.ndarray:
        """Read a column of this `kind`: "date", "time" or "duration"."""
        cleaned = {cell: clean(cell) for cell in dict.fromkeys(column.cells)}
        cells = [cell for cell in cleaned.values() if not self.missing.among_numbers(cell)]
        if kind == "date":
            known: dict[str, Any] = self._dates(column, cells, hint)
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
            return _by_cell(column.cells, lambda cell: known.get(cleaned[cell]), object)
        zones = {zone_of_cell(moment, kind) for moment in known.values()}
        in_utc = {cell: _in_utc(moment) for cell, moment in known.items()}
        values = _by_cell(column.cells, lambda cell: in_utc.get(cleaned[cell]), "datetime64[us]")
        zone = LOCAL if LOCAL in zones else UTC
        return values if zones <= {NO_ZONE} else declaring(values, zone=zone)

    def _dates(self, column: Cells, cells: list[str], hint: str) -> dict[str, Any]:
        """Read the cells by the one format that they, the user or the fit leave."""
        found = dates.readings(cells, self.day_first)
        form = self.date_formats.get(column.name, "")
        if form not in found:
            form = next(iter(found), "")
            if any(other != found[form] for other in found.values()):
                raise ValueError(
                    f"{column.place(list(map(clean, column.cells)).index(cells[0]))} may have the "
                    f"day or the month first; give --day-first or --month-first{hint}"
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
        apart = "differ only in case, spacing or a full stop: kept apart"
        self._remark_on_alike(column.name, map(clean, words), _letters, apart)
        values = _by_cell(column.cells, (meaning | dict.fromkeys(gaps)).get, object)
        return declaring(values, categorical=True)

    def feature(self, column: Cells) -> np.ndarray:
        """Read numbers or times if all cells are, and text if most are words. Refuse the rest."""
        counts = Counter(map(clean, column.cells))
        cells = [cell for cell in counts if not self.missing.among_numbers(cell)]
        total = sum(map(counts.__getitem__, cells))
        some = cells[:: len(cells) // 100 + 1]
        dated = next(iter(dates.readings(some).values()), {})
        days = sum(counts[cell] for cell in dated if len(cell) > 7)  # 2011-12 may be a season
        if dated and (len(dated) == len(some) or 2 * days >= sum(map(counts.__getitem__, some))):
            return self.times(column, "date", AS_TEXT)
        for kind, read in ("time", dates.to_time), ("duration", dates.to_duration):
            if cells and all(read(cell) is not None for cell in cells):
                return self.times(column, kind, AS_TEXT)
        numbers = [cell for cell in cells if not math.isnan(any_number(cell))]
        if 2 * sum(map(counts.__getitem__, numbers)) >= total:
            return self.numbers(column, AS_TEXT)
        name, dressed = quoted(column.name), list(filter(_DRESSED_NUMBER.fullmatch, cells[:200]))
        if unread := unread_quantity(cells):
            place = column.place(list(map(clean, column.cells)).index(unread[1]))
            raise ValueError(
                f"{place} is among {unread[0]} that cannot be read; rewrite them{AS_TEXT}"
            )
        if numbers:
            self.notes.append(f"column {name} mixes numbers with words, and is read as text")
        elif 2 * len(dressed) > len(cells[:200]):
            self.notes.append(
                f"column {name} is read as text, since cells such as {quoted(dressed[0])} are no "
                "plain numbers; save quantities as plain numbers"
            )
        return self.text(column)

    def target(self, column: Cells, is_text: bool) -> tuple[np.ndarray, np.ndarray, Any]:
        """Give which rows have a target; their labels; and their values, or why there are none."""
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
        value = any_number(cell)
        if math.isfinite(value) and unit_in(cell) != self.units.get(column.name, ""):
            mixed = (
                "percentages" if "%" in (unit_in(cell), self.units.get(column.name)) else "money"
            )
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


def _in_utc(moment: Any) -> Any:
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
