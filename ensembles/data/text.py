"""Text that stands for something else: a number, a date, a missing value or another spelling."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from ..base.arrays import Array

_FAILED_FORMULAS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC!"
MISSING_ANYWHERE = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"}
).union(_FAILED_FORMULAS.split())
# Among numbers these can mean nothing else, in any case; among words they may be categories.
MISSING_AMONG_NUMBERS = frozenset(
    {word.lower() for word in MISSING_ANYWHERE}
    | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", ".", "nat"}
)

MANY_LEVELS = 10  # a column with more may name its rows, or hold quantities
_MOST_LOOKED_AT = 200

_BEYOND_ASCII = re.compile(r".?[^\x00-\x7f]{1,200}")
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+|\d{16,}")  # a float would lose the zeros, or the last digits
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.{0,22})?)?")
_ISO_TIME = re.compile(r"\d\d:\d\d.{0,22}")
_YEAR_AND_TWO_DIGITS = re.compile(r"\d{4}-\d\d", re.ASCII)
_LONGEST_SPAN = 20  # years
EXACT_INTEGERS = 2**53  # from here on, a float stands for several

# Unicode's currency symbols, which a country's letters may precede, as in R$.
_SYMBOLS = r"$\u00a2-\u00a5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0\ufdfc\uffe5\uffe6"
MONEY_SIGN = rf"[A-Z]{{0,3}}[{_SYMBOLS}]"

# What people mean as a quantity or a date, but which can be read in more than one way.
_DRESSED_NUMBER = re.compile(
    rf"[-+(]?({MONEY_SIGN})? ?[-(]?(\d{{1,3}}([.,' ]\d{{3}}|,\d\d(?=,))+|\d+)([.,]\d+-?)?"
    rf"([eE][-+]?\d+)? ?(%|{MONEY_SIGN})?\)?"
    r"|[A-Z]{3} -?[\d.,']+[.,]\d\d|-?[\d.,']+[.,]\d\d [A-Z]{3}"  # a currency's code, and cents
)
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm]|Z|[-+]\d\d:?\d\d)?"
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d(\d\d)?"
_DRESSED_DATE = re.compile(rf"({_DAY})([T ]{_CLOCK})?|{_CLOCK}")


def clean(cell: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Strip and normalize text, in short pieces, as a run of accents takes quadratic time."""
    if not cell.isascii():
        cell = _BEYOND_ASCII.sub(lambda piece: unicodedata.normalize(form, piece[0]), cell)
    return cell.replace("\xa0", " ").strip()


def loosely(name: str) -> str:
    """Return what is left of a name or label when case and spacing do not count."""
    return " ".join(clean(name, "NFKC").upper().lower().split())  # JavaScript has no casefold


def likeness(word: str) -> float | str:
    """Give one key to words that differ only in case, in spacing, or as 7 and 007 do."""
    word = loosely(word)
    return float(word) if len(word) < 16 and NUMBER.fullmatch(word) else word


def by_likeness(words: Iterable[str]) -> dict[float | str, list[str]]:
    groups: dict[float | str, list[str]] = {}
    for word in words:
        groups.setdefault(likeness(word), []).append(word)
    return groups


def spellings(words: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Match each word to the one of `known` that it equals, or that alone has its `likeness`."""
    found, exact, groups = {}, set(known), None
    for word in words:
        if word in exact:
            found[word] = word
            continue
        groups = groups or by_likeness(known)
        if len(matches := groups.get(likeness(word), [])) == 1:
            found[word] = matches[0]
    return found


def as_text(cell: Any) -> str:
    """Write a typed cell as a file would have it."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    text = str(cell)
    return text.removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else text


def means_missing(cell: Any) -> bool:
    """Tell whether a cell among numbers or dates is a word for a missing one."""
    return isinstance(cell, str) and cell.strip().lower() in MISSING_AMONG_NUMBERS


def is_code(text: str) -> bool:
    """Tell whether digits name something, as 007 does."""
    return _CODE.fullmatch(text) is not None


def merge_as_floats(cells: Sequence[Any]) -> bool:
    """Tell whether these are long whole numbers that name things, and that floats would confuse.

    Nanoseconds since 1970 are as long, but nearly all of those stay apart.
    """
    digits = filter(str.isdecimal, map(str.strip, map(str, set(cells))))
    whole = {int(text) for text in digits if len(text) < 300}
    if (n_floats := len(set(map(float, whole)))) == len(whole):
        return False
    return n_floats < 0.9 * sum(cell is not None and not means_missing(cell) for cell in cells)


def are_spans_of_years(texts: Collection[str]) -> bool:
    """Tell whether distinct texts are such as 1960-64 and 2011-12, and not months."""
    if not texts or not all(map(_YEAR_AND_TWO_DIGITS.fullmatch, texts)):
        return False
    pairs = sorted((int(text[:4]), int(text[5:])) for text in texts)
    if 2 * sum(not 1 <= end <= 12 for _, end in pairs) > len(pairs):
        return True
    spans = [(start, (end - start) % 100) for start, end in pairs]
    lengths = {length for _, length in spans}
    are_apart = all(start + length <= later for (start, length), (later, _) in pairwise(spans))
    return 0 < min(lengths) <= max(lengths) <= _LONGEST_SPAN and (are_apart or len(lengths) == 1)


def kind_of_text(name: Any, distinct: Collection[Any]) -> str | None:
    """Tell from its distinct values whether a column of text holds a "number", "date" or "time".

    Return None for categories. Refuse numbers and dates that cannot be read for certain, since
    they would be useless as categories.
    """
    texts = [cell.strip() for cell in distinct if isinstance(cell, str) and not means_missing(cell)]
    if not texts:  # perhaps numbers, with a word for the missing ones
        return "number" if any(isinstance(cell, int | float) for cell in distinct) else None
    if any(map(is_code, texts)) or are_spans_of_years(set(texts)):
        return None
    for kind, pattern in ("number", NUMBER), ("date", _ISO_DATE), ("time", _ISO_TIME):
        if all(map(pattern.fullmatch, texts)):
            return kind
    if unread := unread_quantity(sorted(texts)):
        what, example = unread
        function = "to_datetime" if what == "dates" else "to_numeric"
        raise ValueError(
            f"column {name!r} of X holds {what} as text, but {example!r:.80} cannot be read for "
            f"certain: convert the column, as pandas.{function} does, or if categories are "
            "meant give it a categorical type or name it in categorical_features"
        )
    return None


def unread_quantity(texts: list[str]) -> tuple[str, str] | None:
    """If many texts look like "dates" or "numbers", say which, with one that is not plain."""
    if len(texts) <= MANY_LEVELS or any(map(is_code, texts)):
        return None
    some = texts[:: max(1, len(texts) // _MOST_LOOKED_AT)]
    for what, dressed, plain in [
        ("dates", _DRESSED_DATE, _ISO_DATE),
        ("numbers", _DRESSED_NUMBER, NUMBER),
    ]:
        if sum(dressed.fullmatch(text) is not None for text in some) >= 0.9 * len(some):
            return next(((what, text) for text in texts if not plain.fullmatch(text)), None)
    return None


def numbers_from_text(values: Array, name: str) -> Array:
    """Replace each text among these values by its number, or by None if it means none."""

    def read(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if NUMBER.fullmatch(cell.strip()):
            return float(cell)
        if not means_missing(cell):
            raise ValueError(
                f"{name} holds text, such as {cell!r:.80}, but held numbers at fit time"
            )
        return None

    return np.fromiter(map(read, values.tolist()), object, len(values))
