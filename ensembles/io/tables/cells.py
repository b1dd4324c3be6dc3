"""What one cell means: a number, a date, a missing value or a word."""

import math
import re
from collections.abc import Iterable, Sequence

from ...data.text import MISSING_AMONG_NUMBERS, MISSING_ANYWHERE, clean
from .dates import looks_like_date

_SWAPPED = bytes.maketrans(b".,", b",.")
_TYPOGRAPHIC = str.maketrans("−－＋．，\xa0", "--+., ")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’\u2009\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?")
UNITS = re.compile(r"%$|(?<![\d.,])[$€£¥] ?| ?[$€£¥]$")


def swap_marks(text: str) -> str:
    """Exchange points and commas; by way of bytes, which is quick for any alphabet."""
    return text.encode(errors="surrogatepass").translate(_SWAPPED).decode(errors="surrogatepass")


def to_number(cell: str, decimal: str) -> tuple[float | None, str]:
    """Return the value of a clean cell (None for a word), and its thousands separator if any."""
    if "_" in cell:  # Python's float takes 1_2 for 12
        return None, ""
    if not cell.isascii():
        cell = cell.translate(_TYPOGRAPHIC)
    if decimal == ",":
        cell = swap_marks(cell)
    if cell.endswith("%"):
        cell = cell[:-1].rstrip() + "e-2"
    try:
        return float(cell), ""
    except ValueError:
        cell, n_units = UNITS.subn("", cell, 1)
        if n_units and not UNITS.search(cell):
            return to_number(cell, ".")
        grouped = _GROUPED.fullmatch(cell)
        return (float(cell.replace(grouped[1], "")), grouped[1]) if grouped else (None, "")


def any_number(cell: str) -> float:
    """Return the value of a clean cell with either decimal mark, or NaN."""
    value = to_number(cell, ".")[0]
    if value is None and ("," in cell or "." in cell):
        value = to_number(cell, ",")[0]
    return math.nan if value is None else value


def is_number(cell: str) -> bool:
    return not math.isnan(any_number(cell))


def is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


class MissingWords:
    """Which clean cells are missing. A file with types needs no word for that among words."""

    def __init__(self, given: Sequence[str] | None, has_types: bool = False) -> None:
        self.given = None if given is None else frozenset(map(clean, given))
        usual = frozenset({""}) if has_types else MISSING_ANYWHERE
        self.among_words = usual if self.given is None else self.given | {""}

    def among_numbers(self, cell: str) -> bool:
        return cell in self.among_words or cell.lower() in MISSING_AMONG_NUMBERS

    def mostly_values(self, cells: Iterable[str]) -> bool:
        """Tell whether some of the clean cells are numbers or dates, and no more are words."""
        votes = [is_value(cell) for cell in cells if not self.among_numbers(cell)]
        return any(votes) and 2 * sum(votes) >= len(votes)
