"""Whole numbers that are too long for a float, such as ids of 18 digits."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array
from .text import EXACT_INTEGERS


def long_columns(table: Array) -> list[int]:
    """List the columns of a table of numbers in which one float may stand for several integers."""
    # One pass over the whole is far quicker than one that keeps the columns apart.
    largest, smallest = np.fmax.reduce(table, None), np.fmin.reduce(table, None)
    if smallest > -EXACT_INTEGERS and largest < EXACT_INTEGERS:
        return []
    is_long = np.fmax.reduce(table) >= EXACT_INTEGERS
    is_long |= np.fmin.reduce(table) <= -EXACT_INTEGERS
    return np.flatnonzero(is_long).tolist()


def check_stay_apart(name: Any, series: Any) -> None:
    """Refuse a column, as the user gave it, in which two integers would become one float.

    Each library is asked for its own list, since an array of integers with gaps is already rounded.
    """
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(series, method):
            series = getattr(series, method)()
            break
    first_of: dict[float, int] = {}
    for cell in series:
        if not isinstance(cell, int | np.integer):
            continue
        if (first := first_of.setdefault(float(cell), int(cell))) != int(cell):
            raise ValueError(
                f"column {name!r} of X has whole numbers too long for a float, so {first} and "
                f"{cell} would be one value: drop it if it names the rows, make it text if it "
                "holds codes, or subtract its smallest value if it measures something"
            )
