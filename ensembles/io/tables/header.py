"""Telling a header from a title and from a row of data."""

from itertools import pairwise

from .cells import MissingWords, is_number
from .names import Expected
from .rows import Row
from .wording import quoted

_ENOUGH_ROWS = 10


class HeaderJudge:
    """Compares a row with the columns below it, or with the kinds that a model expects."""

    def __init__(
        self, body: list[Row], width: int, missing: MissingWords, expected: Expected | None
    ) -> None:
        self._body = body
        self._width = width
        self._missing = missing
        self._predicting = expected is not None
        lower = body[len(body) // 2 :][-40:]
        known = expected.number_positions(width) if expected else []
        self._kinds_are_known = bool(known)
        self._numeric = known or [
            index
            for index in range(width)
            if missing.mostly_numbers(row.cells[index] for row in lower)
        ]

    def first_row(self, shaped: dict[int, list[str]]) -> int:
        """Which of the top rows with the table's shape starts it; those before are titles.

        Spreadsheets pad a title to the table's width, so the header is the fullest row of words
        above the data.
        """
        candidates = {}
        for index, cells in shaped.items():
            filled = 1 + sum(map(bool, cells[1:]))
            if self.is_wordy(cells) or not self._numeric:
                if filled > 1 or self._width < 3:
                    candidates[index] = filled
                if filled >= self._width and not self._numeric:
                    break
            elif 2 * filled > self._width + 1 or filled == self._width:
                break
        if candidates:
            return max(candidates, key=candidates.__getitem__)
        for index, cells in shaped.items():
            if any(cells[1:]) or not cells[0] or is_number(cells[0]) or self._width == 1:
                return index
        return next(iter(shaped), 0)

    def is_wordy(self, cells: list[str]) -> bool:
        """Whether the cells in number columns are mostly words."""
        words, numbers = self._tally(cells)
        return len(words) > len(numbers)

    def is_header(self, row: Row) -> bool:
        if self.is_wordy(row.cells):
            return True
        if len(row.cells) > 2 and row.cells == ["", *map(str, range(len(row.cells) - 1))]:
            return True  # pandas, with an index and no column names
        words, numbers = self._tally(row.cells)
        if self._kinds_are_known:
            return False
        below = [other for other in self._body if other.line > row.line]
        recurring, novel = self._recurrence(row, below)
        if words:
            if recurring:
                return False  # a stray word in the first row, which is reported as such
            if novel or not row.cells[0]:
                return True
        elif numbers:
            if recurring or not self._numbers_may_be_names(numbers, novel, below):
                return False
            if not row.cells[0]:
                return True
        elif not recurring:
            return not self._predicting or (novel > 0 and len(below) >= _ENOUGH_ROWS)
        elif recurring > novel:
            return False
        among = f", as it has {quoted(words[0])} among numbers" if words else ""
        raise ValueError(
            f"line {row.line} may hold column names or data{among}; give --header or --no-header"
        )

    def _tally(self, cells: list[str]) -> tuple[list[str], list[str]]:
        """The words and the numbers that stand in number columns."""
        present = [cells[index] for index in self._numeric if index < len(cells)]
        words: list[str] = []
        numbers: list[str] = []
        for cell in present:
            if not self._missing.among_numbers(cell):
                (numbers if is_number(cell) else words).append(cell)
        return words, numbers

    def _recurrence(self, row: Row, below: list[Row]) -> tuple[int, int]:
        """In how many text columns the row's cell comes again, and in how many only others do."""
        recurring = novel = 0
        others = [other for other in below if other.cells != row.cells]
        if len(others) > 0.9 * len(below):  # a few copies may be the headers of joined files
            below = others
        for index in set(range(min(self._width, len(row.cells)))).difference(self._numeric):
            seen = {other.cells[index] for other in below}
            if row.cells[index] in self._missing.among_words:
                continue
            if row.cells[index] in seen:
                recurring += 1
            elif 3 * len(seen) <= len(below):
                novel += 1
        return recurring, novel

    def _numbers_may_be_names(self, numbers: list[str], novel: int, below: list[Row]) -> bool:
        """Whether they run like years, wavelengths or the column numbers that pandas writes."""
        if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in numbers):
            return False
        steps = {int(after) - int(before) for before, after in pairwise(numbers)}
        if len(steps) > 1 or steps == {0} or not below:
            return False
        if novel or (steps == {1} and numbers[0] == "0" and len(numbers) > 3):
            return True
        whole_below = any(all(map(str.isdecimal, self._tally(row.cells)[1])) for row in below)
        return not whole_below and len(below) >= _ENOUGH_ROWS and (len(numbers) > 2 or steps == {1})
