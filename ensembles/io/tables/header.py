"""Telling a header from a title and from a row of data."""

from itertools import pairwise

from ...base.wording import quoted
from ...data.numerals import any_number, is_number
from .cells import MissingWords, is_value
from .names import Expected
from .rows import Row

_ENOUGH_ROWS = 10
_SAY_WHICH = "give --header or --no-header"


class HeaderJudge:
    """Compares a row with the columns below it, or with what a model expects."""

    def __init__(
        self, body: list[Row], width: int, missing: MissingWords, expected: Expected | None
    ) -> None:
        self._width, self._missing, self._expected = width, missing, expected
        lower = body[len(body) // 2 :][-40:]
        self._places = expected.positions(width) if expected else {}
        kinds = expected.kinds if expected else {}
        self._known = [j for name, j in self._places.items() if kinds[name] != "text"]
        self._numeric = self._known or [
            j for j in range(width) if missing.mostly_values(row[j] for row in lower)
        ]

    def first_row(self, shaped: dict[int, Row]) -> int:
        """Which top row starts the table. Titles may be padded, so it is the fullest of words."""
        candidates = {}
        for index, row in shaped.items():
            filled = 1 + sum(map(bool, row[1:]))
            if self.is_wordy(row) or not self._numeric:
                if filled > 1 or self._width < 3:
                    candidates[index] = filled
                if filled >= self._width and not self._numeric:
                    break
            elif 2 * filled > self._width + 1 or filled == self._width:
                break
        if candidates:
            return max(candidates, key=candidates.__getitem__)
        for index, row in shaped.items():
            if any(row[1:]) or not row[0] or is_value(row[0]) or self._width == 1:
                return index
        return next(iter(shaped), 0)

    def is_wordy(self, row: Row) -> bool:
        words, values = self._words_and_values(row)
        return len(words) > len(values)

    def is_header(self, row: Row, line: int, below: list[Row]) -> bool:
        """Tell whether the row holds names, and ask where it could hold either names or data."""
        is_from_pandas = len(row) > 2 and row == ["", *map(str, range(len(row) - 1))]
        if is_from_pandas or self.is_wordy(row):
            return True
        # A frame without names is saved under 0, 1, 2, ..., which is data only in such columns.
        is_numbered = len(row) > 2 and row == list(map(str, range(len(row))))
        if is_numbered and (not self._expected or self._expected.is_numbered):
            if all(any(other[j] == cell for other in below) for j, cell in enumerate(row)):
                raise ValueError(f"line {line} may hold column names or data; {_SAY_WHICH}")
            return True
        words, values = self._words_and_values(row)
        recurring, novel = self._recurrence(row, below)
        if self._expected and not values and self._expected.is_strange(row, self._places):
            pass
        elif self._known and not (self._expected and self._expected.has_numbers_as_names):
            return False
        elif words:
            if recurring:
                return False  # a stray word in the first row, which is reported as such
            if novel or not row[0]:
                return True
        elif values:
            if recurring or not _may_be_names(values, novel > 0, below):
                return False
            if not row[0]:
                return True
        elif not recurring:
            return not self._expected or (novel > 0 and len(below) >= _ENOUGH_ROWS)
        elif recurring > novel:
            return False
        among = f", as it has {quoted(words[0])} among numbers" if words else ""
        raise ValueError(f"line {line} may hold column names or data{among}; {_SAY_WHICH}")

    def _words_and_values(self, row: Row) -> tuple[list[str], dict[int, str]]:
        """Return the words, and by column the values, that stand in columns of numbers or dates."""
        cells = {j: row[j] for j in self._numeric if j < len(row)}
        cells = {j: cell for j, cell in cells.items() if not self._missing.among_numbers(cell)}
        values = {j: cell for j, cell in cells.items() if is_value(cell)}
        return [cell for j, cell in cells.items() if j not in values], values

    def _recurrence(self, row: Row, below: list[Row]) -> tuple[int, int]:
        """In how many text columns the row's cell comes again, and in how many only others do."""
        recurring = novel = 0
        others = [other for other in below if other != row]
        if len(others) > 0.9 * len(below):  # a few copies may be the headers of joined files
            below = others
        for j in set(range(min(self._width, len(row)))).difference(self._numeric):
            if row[j] not in self._missing.among_words:
                seen = {other[j] for other in below}
                recurring += row[j] in seen
                novel += row[j] not in seen and 3 * len(seen) <= len(below)
        return recurring, novel


def _may_be_names(values: dict[int, str], novel: bool, below: list[Row]) -> bool:
    """Tell if they run like years, dates or wavelengths."""
    cells = list(values.values())
    if not below or len(set(cells)) < len(cells):
        return False
    numbers = list(map(any_number, cells))
    in_order = len({before < after for before, after in pairwise(numbers)}) <= 1
    is_run = len(cells) > 2 or numbers[-1] - numbers[0] == 1
    odd = [_stands_out(cell, [row[j] for row in below], is_run) for j, cell in values.items()]
    return (in_order and all(odd)) or (novel and (any(odd) or (in_order and len(cells) > 1)))


def _stands_out(cell: str, column: list[str], is_run: bool) -> bool:
    """Tell if it is a date, a year, huge, or one of a run of whole numbers, and none below is."""
    sizes = [abs(any_number(other)) for other in column if is_number(other)]
    if not sizes or not is_number(cell):
        return bool(sizes)
    if cell.isdecimal() and 1900 <= any_number(cell) <= 2100:
        return sum(1800 <= size <= 2200 for size in sizes) <= len(sizes) // 2
    fractions = sum(size % 1 > 0 for size in sizes)
    if is_run and cell.isdecimal() and fractions >= max(_ENOUGH_ROWS, 0.8 * len(sizes)):
        return True
    return abs(any_number(cell)) > 10 * max(sizes)
