"""The quick way through a large file: `numpy.loadtxt`, for a block that can mean only one thing."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...data.numerals import swap_marks
from .columns import Parser
from .options import SPACES
from .rows import has_plain_cells

_MAX_GAP_SPELLINGS = 8


class ParsedRows(NamedTuple):
    """Some rows of a table, by the index of the column."""

    numbers: dict[int, np.ndarray]
    texts: dict[int, Sequence[str]]


def read_in_bulk(
    text: str,
    delimiter: str,
    names: list[str],
    numbers: list[int],
    texts: list[int],
    parser: Parser,
) -> ParsedRows | None:
    """What the careful way would give, or None unless each line is a row with plain numbers."""
    text = text.removesuffix("\n")
    lines = text.split("\n")
    if not numbers or any(parser.units.get(names[j], True) for j in numbers):
        return None
    if delimiter == SPACES or (parser.decimal is None and "." in text):
        return None
    if {line.count(delimiter) for line in lines} != {len(names) - 1}:
        return None
    if not has_plain_cells(text, delimiter):
        return None
    try:
        values = parser.without_codes(_numbers(text, delimiter, numbers, parser))
    except ValueError:
        return None
    # A line without any number may be empty, ruled or a footer.
    if np.isinf(values).any() or np.isnan(values).all(axis=0).any():
        return None
    cells = _load(lines, delimiter, texts, object).tolist() if texts else []
    return ParsedRows(dict(zip(numbers, values, strict=True)), dict(zip(texts, cells, strict=True)))


def _numbers(text: str, delimiter: str, columns: list[int], parser: Parser) -> np.ndarray:
    # With a delimiter at both ends of each line, every cell stands between two.
    text = delimiter + text.replace("\n", f"{delimiter}\n{delimiter}") + delimiter
    for gap in islice(parser.gaps, _MAX_GAP_SPELLINGS):
        if not {delimiter, "\n", '"'}.intersection(gap):
            for _ in range(2):  # neighbouring gaps share a delimiter
                text = text.replace(f"{delimiter}{gap}{delimiter}", f"{delimiter}nan{delimiter}")
    if parser.decimal == ",":
        text, delimiter = swap_marks(text), swap_marks(delimiter)
    return _load(text.split("\n"), delimiter, [j + 1 for j in columns], float)


def _load(lines: list[str], delimiter: str, columns: list[int], dtype: type) -> np.ndarray:
    return np.loadtxt(lines, dtype, None, delimiter, usecols=columns, ndmin=2, quotechar='"').T
