"""Numbers as people write them: with either decimal mark, thousands, percent or a currency."""

import math
import re

_SWAPPED = bytes.maketrans(b".,", b",.")
TYPOGRAPHIC = "−－＋．，\xa0", "--+., "  # signs, and the plain ones that they stand for
_TO_PLAIN = str.maketrans(*TYPOGRAPHIC)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’\u2009\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?")
UNITS = re.compile(r"%$|(?<![\d.,])[$€£¥] ?| ?[$€£¥]$")


def swap_marks(text: str) -> str:
    """Exchange points and commas; by way of bytes, which is quick for any alphabet."""
    return text.encode(errors="surrogatepass").translate(_SWAPPED).decode(errors="surrogatepass")


def to_number(cell: str, decimal: str) -> tuple[float | None, str]:
    """Return the value of a clean cell (None for a word), and its thousands separator if any."""
    if "_" in cell:  # Python's float takes 1_2 for 12
        return None, ""
    if not cell.isascii():
        cell = cell.translate(_TO_PLAIN)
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
        grouped = GROUPED.fullmatch(cell)
        return (float(cell.replace(grouped[1], "")), grouped[1]) if grouped else (None, "")


def any_number(cell: str) -> float:
    """Return the value of a clean cell with either decimal mark, or NaN."""
    value = to_number(cell, ".")[0]
    if value is None and ("," in cell or "." in cell):
        value = to_number(cell, ",")[0]
    return math.nan if value is None else value


def is_number(cell: str) -> bool:
    return not math.isnan(any_number(cell))


def unit_in(cell: str) -> str:
    """Return the cell's percent sign or currency, or "" if it has none."""
    return match[0].strip() if (match := UNITS.search(cell)) else ""
