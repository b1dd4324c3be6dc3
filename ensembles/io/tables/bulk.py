"""The quick way through an orderly block of lines: one call of `numpy.loadtxt`.

It gives what splitting and parsing cell by cell would give, or else None, and then that slower
way reads the block or says what is wrong with it.
"""

from collections.abc import Collection
from itertools import compress, repeat
from typing import Any

import numpy as np

from ensembles.io.tables.cells import NumberFormat, swap_marks
from ensembles.io.tables.options import SPACES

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
    if not numbers or (swapped and delimiter == ","):
        return None
    if '"' in block and not (block := _without_quotes(block, delimiter)):
        return None
    lines = block.split("\n")
    filled = list(map(bool, map(str.strip, lines, repeat(" \t" + delimiter))))
    lines = list(compress(lines, filled))
    if not lines:
        return None

    separator = None if delimiter == SPACES else delimiter
    n_cells = len(lines[0].split(separator))
    if not width <= n_cells <= 2 * width + 100:
        return None
    gaps = dict(zip(_STAND_INS, number_format.gaps_seen, strict=False))
    if gaps and any(stand_in in block for stand_in in gaps):
        return None
    if gaps or swapped:
        lines = _rewritten(lines, delimiter, gaps, swapped)
    margin = [("before", "U1")] if gaps and separator else []
    fields = [
        (str(index), "f8" if index in numbers else "O" if index in texts else "U3")
        for index in range(n_cells)
    ]
    dtype = margin + fields + [("after", "U1")] * len(margin)
    try:
        rows = np.loadtxt(lines, dtype, comments=None, delimiter=separator, ndmin=1)
    except ValueError:
        return None
    empty = ["", *(stand_in for stand_in, gap in gaps.items() if not gap)]
    if len(rows) != len(lines) or not all(
        np.isin(rows[str(index)], empty).all() for index in range(width, n_cells)
    ):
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
    return np.flatnonzero(filled), columns


def _without_quotes(block: str, delimiter: str) -> str:
    """The block without its quotes if each pair only wraps one plain cell, else nothing."""
    pieces = ("\n" + block).split('"')
    inside, outside = pieces[1::2], pieces[0::2]
    wrapped = "".join(inside)
    if len(inside) == len(outside) or not all(outside) or "\n" in wrapped or delimiter in wrapped:
        return ""
    if delimiter == SPACES and (not all(inside) or wrapped.split() != [wrapped]):
        return ""
    neighbours = {piece[-1] for piece in outside} | {piece[0] for piece in outside}
    return "".join(pieces)[1:] if neighbours <= {delimiter, "\n"} else ""


def _rewritten(lines: list[str], mark: str, gaps: dict[str, str], swapped: bool) -> list[str]:
    """The lines with stand-ins for gaps, and with decimal points."""
    if not gaps:
        return swap_marks("\n".join(lines)).split("\n")
    # With a delimiter at both ends of each line, every cell stands between two.
    block = mark + f"{mark}\n{mark}".join(lines) + mark
    for stand_in, gap in gaps.items():
        if mark in gap or (mark == SPACES and not gap):
            continue  # that one was quoted
        old, new = f"{mark}{gap}{mark}", f"{mark}{stand_in}{mark}"
        block = block.replace(old, new).replace(old, new)  # neighbours share a delimiter
    return (swap_marks(block) if swapped else block).split("\n")
