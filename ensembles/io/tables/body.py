"""Telling a table's rows of data from empty rows, ruled lines, comments, totals and notes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ...data.text import clean, loosely
from .cells import MissingWords, is_value
from .layout import LABELLED, Layout, misfit
from .options import SPACES
from .rows import LINE_SIGNS, Row, extent, fits, is_blank, is_comment

_MAX_FOOTER_ROWS = 20
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|average|mean)\b:?( ?\(.*\))?")


class Body:
    """Takes the rows in blocks, and gives back those of data. `skipped` has the other lines."""

    def __init__(self, layout: Layout, missing: MissingWords, categories: Iterable[str]) -> None:
        self._layout, self._width, self._missing = layout, len(layout.names), missing
        self.skipped: dict[str, list[int]] = defaultdict(list)
        self.run_on: list[int] = []  # rows that take up several lines
        self._lines: list[int] = []
        self._waiting: list[Row] = []  # what may be a footer waits to see whether data follows
        sample = list(layout.sample.values())
        upper = sample[: len(sample) // 2 + 1]
        columns = list(zip(*upper[:100], strict=True))
        self._value_columns = [j for j, cells in enumerate(columns) if missing.mostly_values(cells)]
        self._has_phrases = any(_is_phrase(row[0]) for row in upper)
        self._words = {cell for row in upper for cell in row}.union(categories)

    def add(self, starts: list[int], rows: list[Row]) -> tuple[list[int], list[Row]]:
        """Take rows with the lines on which they and the next start. Return lines and rows."""
        is_orderly = starts[-1] - starts[0] == len(rows) and set(map(len, rows)) == {self._width}
        is_orderly = is_orderly and all(
            row[0].strip(LINE_SIGNS) or not is_blank(row) for row in rows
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
            else:
                self.run_on += [line] if following > line + 1 else []
                lines.append(line)
                waiting.append(row)
        end = len(waiting)
        while end > max(0, len(waiting) - _MAX_FOOTER_ROWS):
            if not self._may_be_footer(lines[end - 1], waiting[end - 1], waiting[: end - 1]):
                break
            end -= 1
        for line, row in zip(lines[:end], waiting, strict=False):
            if len(row) != self._width and not fits(row, self._width):
                others = "the header has" if self._layout.header else "others have"
                raise misfit(line, row, others, self._width)
        self._lines, self._waiting = lines[end:], waiting[end:]
        self.skipped["totals or a footer"] = self._lines
        return lines[:end], waiting[:end]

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


def _is_phrase(cell: str) -> bool:
    return bool(LABELLED.match(cell)) or (len(cell.split()) > 2 and not is_value(cell))
