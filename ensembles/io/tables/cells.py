"""What one cell means: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from .wording import quoted

MISSING_ANYWHERE = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"}
)
# Among numbers these can mean nothing else, in any case; among words they may be categories.
_MISSING_AMONG_NUMBERS = frozenset(
    {word.lower() for word in MISSING_ANYWHERE}
    | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", "."}
)

_SWAPPED = bytes.maketrans(b".,", b",.")
_TYPOGRAPHIC = str.maketrans("−－＋．，", "--+.,")
_BEYOND_ASCII = re.compile(r".?[^\x00-\x7f]{1,200}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’\u2009\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?")


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Unicode's normal form, in short pieces: a long run of accents takes quadratic time."""
    if unicodedata.is_normalized(form, text):
        return text
    return _BEYOND_ASCII.sub(lambda piece: unicodedata.normalize(form, piece[0]), text)


def swap_marks(text: str) -> str:
    """Exchange points and commas; by way of bytes, which is quick for any alphabet."""
    return text.encode(errors="surrogatepass").translate(_SWAPPED).decode(errors="surrogatepass")


def to_number(cell: str, decimal: str) -> tuple[float | None, str]:
    """The value of a stripped cell (None for a word), and its thousands separator if any."""
    if "_" in cell:  # Python's float takes 1_2 for 12
        return None, ""
    if not cell.isascii():
        cell = cell.translate(_TYPOGRAPHIC)
    if decimal == ",":
        cell = swap_marks(cell)
    try:
        return float(cell), ""
    except ValueError:
        grouped = _GROUPED.fullmatch(cell)
        return (float(cell.replace(grouped[1], "")), grouped[1]) if grouped else (None, "")


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number with either decimal mark."""
    value = to_number(cell, ".")[0]
    if value is None and ("," in cell or "." in cell):
        value = to_number(cell, ",")[0]
    return value is not None and not math.isnan(value)


class MissingWords:
    """Which stripped cells are missing, given the user's list if there is one."""

    def __init__(self, given: Sequence[str] | None) -> None:
        self.given = None if given is None else frozenset(word.strip() for word in given)
        self.among_words = MISSING_ANYWHERE if self.given is None else self.given | {""}

    def among_numbers(self, cell: str) -> bool:
        return cell in self.among_words or cell.lower() in _MISSING_AMONG_NUMBERS

    def mostly_numbers(self, cells: Iterable[str]) -> bool:
        """Whether some of the stripped cells are numbers, and no more are words."""
        votes = [is_number(cell) for cell in cells if not self.among_numbers(cell)]
        return any(votes) and 2 * sum(votes) >= len(votes)


class NumberFormat:
    """Reads the numbers of one table. Without a known decimal mark, no comma is accepted."""

    def __init__(
        self, decimal: str | None, missing: MissingWords, second_header: int | None
    ) -> None:
        self.decimal = decimal or "."
        self.missing = missing
        self.words: dict[str, float] = {}  # those that stand for a number, in lower case
        self.gaps_seen: dict[str, None] = {}  # missing cells as written, in order of appearance
        self.gaps_in_text: dict[str, None] = {}
        self.grouped_example: tuple[str, float] | None = None
        self._second_header = second_header
        self._mark_is_known = decimal is not None
        codes = (to_number(word, self.decimal)[0] for word in missing.given or ())
        self._missing_values = [code for code in codes if code is not None]

    def parse(self, cells: Sequence[str]) -> np.ndarray:
        """The cells' values: NaN where missing, and infinite where they are no finite number."""
        joined = "\0".join(cells)
        if "_" not in joined:
            plain = swap_marks(joined).split("\0") if self.decimal == "," else cells
            try:
                return self.without_codes(np.fromiter(map(float, plain), float, len(cells)))
            except ValueError:
                pass
        values: dict[str, float] = {}
        gaps, grouped = [], None
        for written in dict.fromkeys(cells):
            cell = written.strip()
            value, separator = to_number(cell, self.decimal)
            value = self.words.get(cell.lower()) if value is None else value
            if self.missing.among_numbers(cell):
                value = math.nan
                gaps.append(written)
            elif value is None or (separator == "," and not self._mark_is_known):
                value = math.inf
            elif separator:
                grouped = grouped or (cell, value)
            values[written] = value
        # A column with words in it says nothing about how the table writes numbers.
        if not any(map(math.isinf, values.values())):
            self.gaps_seen.update(dict.fromkeys(gaps))
            self.grouped_example = self.grouped_example or grouped
        return self.without_codes(np.fromiter(map(values.__getitem__, cells), float, len(cells)))

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """Blank out numbers such as -999 that the user calls missing, however they are spelled."""
        for code in self._missing_values:
            values[values == code] = np.nan
        return values

    def fault(self, line: int, name: str, cell: str, mend: str) -> str:
        """The message for a cell that `parse` could not read."""
        cell = cell.strip()
        place = f"line {line}, column {quoted(name)}: {quoted(cell)}"
        if is_number(cell) and ("," in cell or "." in cell) and not self._is_infinite(cell):
            mark = "comma" if self.decimal == "," else "point"
            return (
                f"{place} is not a number with a decimal {mark}; "
                f"use one decimal mark throughout and give it with --decimal{mend}"
            )
        if line == self._second_header:
            mend += (
                f"; if this line is the real header give --skip-lines {line - 1}, "
                "and if it holds units remove it"
            )
        problem = "is infinite" if self._is_infinite(cell) else "is not a number"
        return f"{place} {problem}; correct it, or list it after --missing{mend}"

    def _is_infinite(self, cell: str) -> bool:
        return math.isinf(to_number(cell, self.decimal)[0] or 0)


def find_decimal(cells: Iterable[tuple[int, str, str]], points_may_group: bool) -> str | None:
    """The decimal mark that most (line, column name, cell) show, or None if they show none.

    `1,234` shows none and raises a doubt; so does `1.234` if `points_may_group` thousands.
    """
    votes: Counter[str] = Counter()
    doubt = None
    for line, name, cell in cells:
        if "," not in cell and "." not in cell:
            continue
        marks = [mark for mark in ".," if to_number(cell, mark)[0] is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and doubt is None and ("," in cell or points_may_group):
            doubt = line, name, cell
    if votes:
        return max(".,", key=votes.__getitem__)
    if doubt:
        line, name, cell = doubt
        raise ValueError(
            f"line {line}, column {quoted(name)}: the mark in {quoted(cell)} may set off "
            "decimals or thousands; give --decimal point or --decimal comma"
        )
    return None
