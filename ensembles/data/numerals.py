"""Numbers as people write them: with either decimal mark, thousands, a unit or in brackets."""

import math
import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from .text import MANY_LEVELS, MONEY_SIGN, is_code

_SWAPPED = bytes.maketrans(b".,", b",.")
TYPOGRAPHIC = "−－＋．，\xa0–—", "--+., --"  # signs, and the plain ones that they stand for
_TO_PLAIN = str.maketrans(*TYPOGRAPHIC)

# The exports read numbers by these patterns too, so they must mean the same in JavaScript.
GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}([, '’\u2009\u202f])"
    r"(?:\d{3}(?:\1\d{3})*|(?:\d\d,)+\d{3})(?:\.\d*)?"  # in threes, or in lakhs as in India
)
NEGATIVE = re.compile(r"\( *([\d.][^()]*)\)|(\d[^-]*[.,]\d+) ?-")  # (5.00) and 5.00-
NO_CENTS = re.compile(r"(?<=\d)\.--?$")  # 5.- is five
# Digits around one mark that cannot set off thousands, as it may in 1.234.
SURE_DECIMAL = re.compile(r"-?(?:0|\d{4,}|\d+(?=.(?!\d{3}$)))([.,])\d+", re.ASCII)

_WORD = r"[^\W\d_]"
_WORD_BESIDE = re.compile(
    rf"[-+(]?(?:({_WORD}{{1,4}}\.?(?= )|{_WORD}{{2,4}}\.?) ?)?"
    rf"([-(]*\d[-\d.,'’ \u2009\u202f]{{0,40}}\)?)(?: ?({_WORD}{{1,8}}\.?)[-)]?)?"
)


@lru_cache(maxsize=256)
def unit_pattern(unit: str = "") -> re.Pattern[str]:
    """Match a percent sign, or this unit before or after a number; without one, any money sign."""
    own = re.sub(r"([$.])", r"\\\1", unit) if unit else MONEY_SIGN
    return re.compile(rf"(?:^|(?<=^[-+(]))(?:{own}) *| *(?:%|{own})(?=[-)]?$)")


def is_unit(text: str) -> bool:
    """Tell whether a column can have this unit: a money sign, or a short word."""
    return re.fullmatch(rf"{MONEY_SIGN}|{_WORD}{{1,8}}\.?", text) is not None


def swap_marks(text: str) -> str:
    """Exchange points and commas; by way of bytes, which is quick for any alphabet."""
    return text.encode(errors="surrogatepass").translate(_SWAPPED).decode(errors="surrogatepass")


def to_number(cell: str, decimal: str, unit: str = "") -> tuple[float | None, str]:
    """Return the value of a clean cell (None for a word), and its thousands separator if any.

    `unit` is the column's, if that is known. A cell with another unit has no value.
    """
    if "_" in cell:  # Python's float takes 1_2 for 12
        return None, ""
    if (value := _plain(swap_marks(cell) if decimal == "," else cell)) is not None:
        return value, ""
    digits, found = split_unit(cell, unit)
    if found not in ("", "%") and digits == "-":  # as a spreadsheet's accounting format writes 0
        return 0.0, ""
    digits = NO_CENTS.sub("", swap_marks(digits) if decimal == "," else digits)
    if negative := NEGATIVE.fullmatch(digits):
        digits = "-" + (negative[1] or negative[2]).rstrip()
    separator = ""
    if grouped := GROUPED.fullmatch(digits):
        separator = grouped[1]
        digits = digits.replace(separator, "")
    return _plain(digits + "e-2" if found == "%" else digits), separator


def _plain(digits: str) -> float | None:
    try:
        return float(digits)
    except ValueError:
        return None


def split_unit(cell: str, unit: str = "") -> tuple[str, str]:
    """Return the cell without its percent sign, money sign or `unit`; and that, or else ""."""
    if not cell.isascii():
        cell = cell.translate(_TO_PLAIN)
    if len(cell) > 200 or not (match := unit_pattern(unit).search(cell)):
        return cell, ""
    return cell[: match.start()] + cell[match.end() :], match[0].strip()


def any_number(cell: str, unit: str = "") -> float:
    """Return the value of a clean cell with either decimal mark, or NaN."""
    value = to_number(cell, ".", unit)[0]
    if value is None and ("," in cell or "." in cell):
        value = to_number(cell, ",", unit)[0]
    return math.nan if value is None else value


def is_number(cell: str) -> bool:
    return not math.isnan(any_number(cell))


def unit_in(cell: str, unit: str = "") -> str:
    """Return the cell's percent sign, money sign or `unit`, or "" if it has none."""
    return split_unit(cell, unit)[1]


def common_unit(cells: Collection[str]) -> str:
    """Find the word that makes quantities of a column's distinct cells, as in CHF 5.00 or 5 kg.

    Names look much the same. So there must be many values, or else a currency's code and cents.
    Before whole numbers a word is no unit: Room 12 and INV 1001 are names.
    """
    some = list(cells)[:: len(cells) // 200 + 1]
    matches = [one for cell in some if (one := _WORD_BESIDE.fullmatch(cell.translate(_TO_PLAIN)))]
    words = Counter(one[1] or one[3] for one in matches if bool(one[1]) != bool(one[3]))
    if not words or any(is_code(one[2].strip()) for one in matches):
        return ""
    word = words.most_common(1)[0][0]
    if sum(not math.isnan(any_number(cell, word)) for cell in some) < 0.9 * len(some):
        return ""
    has_marks = any("." in one[2] or "," in one[2] for one in matches)
    follows = all(not one[1] for one in matches)
    is_money = has_marks and re.fullmatch("[A-Z]{3}", word)
    is_many = len(cells) > MANY_LEVELS and 2 * words[word] > len(some)
    return word if is_money or (is_many and (follows or has_marks)) else ""
