"""Telling a table's rows of data from empty rows, ruled lines, comments, headers and notes."""

import operator
import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, takewhile

from ...data.text import clean, loosely
from .cells import MissingWords, is_value
from .layout import LABELLED, Layout, misfit
from .options import SPACES
from .rows import LINE_SIGNS, Row, extent, fits, is_blank, is_comment

_MAX_FOOTER_ROWS = 20
_FEW_GAPS = 3
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|average|mean)\b:?( ?\(.*\))?")


class Body:
    """Takes the rows in blocks, and gives back those of data. `skipped` has the other lines."""

    def __init__(self, layout: Layout, missing: MissingWords, categories: Iterable[str]) -> None:
        self._layout, self._width, self._missing = layout, len(layout.names), missing
        self.skipped: dict[str, list[int]] = defaultdict(list)
        self.run_on: list[int] = []  # rows that take up several lines
        self._lines: list[int] = []
        self._waiting: list[Row] = []  # what may be a footer waits to see whether data follows
        self._header = _names_in(layout.header or [])
        first_part = takewhile(lambda row: not _spells(self._header, row), layout.sample.values())
        sample = list(first_part) or list(layout.sample.values())[1:]
        self._telling = _telling_column(self._header, layout.sample.values())
        upper = sample[: len(sample) // 2 + 1]
        columns = list(zip(*upper[:100], strict=True))
        self._value_columns = [j for j, cells in enumerate(columns) if missing.mostly_values(cells)]
        self._has_phrases = any(_is_phrase(row[0]) for row in upper)
        self._words = {cell for row in upper for cell in row}.union(categories)
        self._counts = Counter(cell for row in sample for cell in set(row))
        self._words_repeat = 4 * len(self._counts) <= len(sample) * self._width

    def add(self, starts: list[int], rows: list[Row]) -> tuple[list[int], list[Row]]:
        """Take rows with the lines on which they and the next start. Return lines and rows."""
        is_orderly = starts[-1] - starts[0] == len(rows) and set(map(len, rows)) == {self._width}
        is_orderly = is_orderly and all(
            row[0].strip(LINE_SIGNS) or not is_blank(row) for row in rows
        )
        if is_orderly and self._telling is not None:
            is_orderly = set(self._header).isdisjoint(
                map(loosely, {row[self._telling] for row in rows})
            )
        if is_orderly and self.may_end_with(starts[0], rows[-1]):
            return starts[:-1], rows
        lines, waiting = self._lines, self._waiting
        for (line, following), row in zip(pairwise(starts), rows, strict=True):
            if self._layout.header and line == self._layout.first_line:
                continue
            if is_blank(row) and not (extent(row) and self._words.issuperset(map(clean, row))):
                self.skipped["ruled lines" if extent(row) else "empty rows"].append(line)
            elif is_comment(row) and not fits(row, self._width):
                self.skipped["comments"].append(line)
            elif self._repeats_header(line, row):
                self.skipped["a repeated header"].append(line)
                self._skip_titles(lines, waiting)
            else:
                self.run_on += [line] if following > line + 1 else []
                lines.append(line)
                waiting.append(row)
        end = len(waiting)
        while end > max(0, len(waiting) - _MAX_FOOTER_ROWS):
            if not self._may_be_footer(lines[end - 1], waiting[end - 1], waiting[: end - 1]):
                break
            end -= 1
        gaps = set(self.skipped["empty rows"][-len(rows) - 1 :])
        for line, row in zip(lines[:end], waiting, strict=False):
            if gaps.intersection((line - 1, line - 2)) and self._is_another_header(line, row):
                raise _second_table(line)
            if len(row) != self._width and not fits(row, self._width):
                others = "the header has" if self._layout.header else "others have"
                raise misfit(line, row, others, self._width)
        self._lines, self._waiting = lines[end:], waiting[end:]
        self.skipped["totals or a footer"] = self._lines
        return lines[:end], waiting[:end]

    def _repeats_header(self, line: int, row: Row) -> bool:
        """Tell whether it is the header again, as in files that were joined."""
        if self._telling is None or loosely("".join(row[self._telling :][:1])) not in self._header:
            return False
        names = _names_in(row)
        if names != self._header and sorted(names) == sorted(self._header):
            raise _second_table(line)
        return names in (self._header, self._header[1:] if not self._header[0] else None)

    def _skip_titles(self, lines: list[int], waiting: list[Row]) -> None:
        """Take back the titles and totals that stand between two parts of a table."""
        for _ in range(min(len(waiting), _MAX_FOOTER_ROWS)):
            filled = [cell for cell in map(clean, waiting[-1]) if cell]
            is_title = self._width > 1 and len(filled) == 1 and not is_value(filled[0])
            if not (is_title or self._may_be_footer(lines[-1], waiting[-1], waiting[:-1])):
                break
            waiting.pop()
            insort(self.skipped["titles or totals above a repeated header"], lines.pop())

    def _is_another_header(self, line: int, row: Row) -> bool:
        """Tell whether a row has only words, and new ones, where the table has numbers or few."""
        cells = list(map(clean, row[: extent(row)]))
        if len(cells) < 2 or any(map(is_value, cells)):
            return False
        own = line in self._layout.sample
        if any(self._counts[cell] > own or self._missing.among_numbers(cell) for cell in cells):
            return False
        # Among words alone that may be chance, unless gaps are as rare as new words.
        is_odd = self._words_repeat and len(self.skipped["empty rows"]) <= _FEW_GAPS
        return is_odd or any(j < len(cells) for j in self._value_columns)

    def may_end_with(self, first_line: int, last_row: Row) -> bool:
        """Tell whether a block of whole rows, from this line to this row, holds only data."""
        if self._waiting or first_line <= self._layout.first_line or is_blank(last_row):
            return False
        return not self._may_be_footer(first_line, last_row, [])

    def _may_be_footer(self, line: int, row: Row, above: list[Row]) -> bool:
        cells = list(map(clean, row[: extent(row)]))
        j, label = next((j, cell) for j, cell in enumerate([*cells, "-"]) if cell)
        if _TOTAL.fullmatch(loosely(label)) and label not in self._words:
            return not any(other[j : j + 1] == [row[j]] for other in above)
        if not fits(row, self._width):
            return (len(cells) == 1 and not is_value(label)) or bool(LABELLED.match(row[0]))
        # Padded by a spreadsheet, a note differs from a row with gaps only by what it says.
        said = [row[j] for j in self._value_columns if not self._missing.among_numbers(row[j])]
        is_whole = len(cells) == self._width and all(cells)
        if self._value_columns and not any(map(is_value, map(clean, said))):
            follows_gap = any(
                line - gap < _MAX_FOOTER_ROWS for gap in self.skipped["empty rows"][-1:]
            )
            if len(said) > is_whole or (follows_gap and not is_whole and label not in self._words):
                return True
        is_alone = sum(map(bool, cells)) == 1 or self._layout.delimiter == SPACES
        return is_alone and _is_phrase(label) and not (self._has_phrases or label in self._words)


def _names_in(row: Row) -> Row:
    return list(map(loosely, row[: extent(row)]))


def _spells(header: Row, row: Row) -> bool:
    return bool(header) and all(map(operator.eq, header, map(loosely, row)))


def _telling_column(header: Row, rows: Iterable[Row]) -> int | None:
    """Find a column whose name is a word that its cells never are, and so marks the header."""
    rows = [row for row in rows if not _spells(header, row)]
    for j, name in enumerate(header):
        if name and not is_value(name) and all(loosely(row[j]) != name for row in rows):
            return j
    return None


def _second_table(line: int) -> ValueError:
    return ValueError(
        f"line {line} looks like the header of a second table; give each table its own file, or "
        "give both the same header"
    )


def _is_phrase(cell: str) -> bool:
    return bool(LABELLED.match(cell)) or (len(cell.split()) > 2 and not is_value(cell))
