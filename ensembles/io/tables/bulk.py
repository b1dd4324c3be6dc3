"""The quick way through an orderly block of lines: one call of `numpy.loadtxt`.

It gives what splitting and parsing cell by cell would give, or else None, and then that slower
way reads the block or says what is wrong with it.
"""

from collections.abc import Collection
from itertools import compress, repeat
from typing import Any

import numpy as np

from .cells import NumberFormat, swap_marks
from .options import SPACES
from .rows import separator

# loadtxt knows no missing values but reads these as NaN. One stands in for each way of writing
# a gap, so that text columns can have their own spelling back.
_STAND_INS = ("nAN", "NAn", "nAn", "naN")


def read_in_bulk(
    block: str,
    delimiter: str,
    width: int,
    numbers: Collection[int],
    texts: Collection[int],
    number_format: NumberFormat,
) -> tuple[np.ndarray, dict[int, Any]] | None:
    """The rows' line offsets, and by column index an array of values or a list of cells."""
    swapped = number_format.decimal == ","
    if not numbers or not delimiter.isascii() or (swapped and delimiter == ","):
        return None
    if '"' in block and not (block := _without_quotes(block, delimiter)):
        return None
    gaps = dict(zip(_STAND_INS, reversed(number_format.gaps_seen), strict=False))
    if any(stand_in in block for stand_in in gaps):
        return None
    plain = _with_stand_ins(block, delimiter, gaps) if gaps else block
    lines = (swap_marks(plain) if swapped else plain).split("\n")[:-1]
    offsets = np.arange(len(lines))
    if not all(map(str.strip, lines, repeat(" \t" + delimiter + "nNaA"))):  # maybe empty rows
        filled = list(map(bool, map(str.strip, block.split("\n"), repeat(" \t" + delimiter))))
        lines, offsets = list(compress(lines, filled)), np.flatnonzero(filled)

    n_cells = len(lines[0].split(separator(delimiter))) if lines else 0
    if not width <= n_cells <= 2 * width + 100:
        return None
    dtype = [
        (str(index), "f8" if index in numbers else "O" if index in texts else "U4")
        for index in range(n_cells)
    ]
    try:
        rows = np.loadtxt(lines, dtype, comments=None, delimiter=separator(delimiter), ndmin=1)
    except ValueError:
        return None
    empty = ["", *(stand_in for stand_in, gap in gaps.items() if not gap)]
    surplus = (rows[str(index)] for index in range(width, n_cells))
    if len(rows) != len(lines) or not all(np.isin(cells, empty).all() for cells in surplus):
        return None

    columns: dict[int, Any] = {}
    for index in numbers:
        columns[index] = number_format.without_codes(rows[str(index)].copy())
        if np.isinf(columns[index]).any():
            return None
    for index in texts:
        cells = rows[str(index)].tolist()
        if swapped:
            cells = swap_marks("\n".join(cells)).split("\n")
        columns[index] = list(map(gaps.get, cells, cells)) if gaps else cells
    return offsets, columns


def _cell_bounds(block: str, delimiter: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block's bytes, and where each cell starts and ends if quotes mean nothing."""
    data = np.frombuffer(bytearray(block, "utf-8", "surrogatepass"), np.uint8)
    breaks = data == ord("\t" if delimiter == SPACES else delimiter)
    if delimiter == SPACES:
        breaks |= data == ord(" ")
    ends = np.flatnonzero(breaks | (data == ord("\n")))
    return data, np.concatenate([[0], ends[:-1] + 1]), ends


def _unquoted_text(data: bytes) -> str:
    return data.replace(b'"', b"").decode(errors="surrogatepass")


def _without_quotes(block: str, delimiter: str) -> str:
    """The block without its quotes if each pair only wraps one plain cell, else nothing."""
    data, starts, ends = _cell_bounds(block, delimiter)
    quotes = data == ord('"')
    shortest = 3 if delimiter == SPACES else 2  # between spaces, an empty cell needs its quotes
    opened = np.flatnonzero(quotes[starts])
    wrapped = quotes[ends[opened] - 1] & (ends[opened] - starts[opened] >= shortest)
    return _unquoted_text(data.tobytes()) if 2 * wrapped.sum() == np.count_nonzero(quotes) else ""


def _with_stand_ins(block: str, delimiter: str, gaps: dict[str, str]) -> str:
    """A block without quotes, with each cell that is one of the gaps replaced."""
    for stand_in, gap in gaps.items():
        if gap[:1] not in block or (delimiter == SPACES and not gap):
            continue
        data, starts, ends = _cell_bounds(block, delimiter)
        spelling = gap.encode(errors="surrogatepass")
        found = starts[ends - starts == len(spelling)]
        for offset, byte in enumerate(spelling):
            found = found[data[found + offset] == byte]
        # Single bytes are replaced far quicker than patterns, so mark each gap with one that
        # UTF-8 never uses, put on the break that ends it; quotes blot out the gap itself.
        data[found[:, None] + np.arange(len(spelling))] = ord('"')
        after = found + len(spelling)
        data[after] = np.where(data[after] == ord("\n"), 0xFF, 0xFE)
        marked = data.tobytes().replace(b"\xfe", (stand_in + delimiter).encode())
        block = _unquoted_text(marked.replace(b"\xff", (stand_in + "\n").encode()))
    return block
