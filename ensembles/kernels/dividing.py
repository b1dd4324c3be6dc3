"""Move the rows that go left to the front of their node's slice. Both sides keep their order.

Each row is written to both sides and one of them advances, since a branch could not be predicted.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .compiling import Array, Int, U, inner
from .histogram_search import fetch_buckets
from .records import RIGHT, UNSEEN, Ranked


@inner
def append(rows: Array, n_left: int, right: Array) -> None:
    for j in range(len(rows) - n_left):
        rows[U(n_left + j)] = right[j]


@inner
def divide_by_value(X: Array, rows: Array, right: Array, node: Any) -> int:
    """Returns how many go left."""
    feature, threshold = node["feature"], node["threshold"]
    missing_right, n_right = node["missing_side"] == RIGHT, U(0)
    for i in range(len(rows)):
        row = rows[U(i) - n_right] = right[n_right] = rows[i]
        value = X[row, feature]
        n_right += U((value > threshold) | ((value != value) & missing_right))
    return len(rows) - Int(n_right)


@inner
def divide_by_rank(keys: Array, rows: Array, right: Array, node: Any) -> tuple[int, int, int]:
    """Returns how many go left, the row at the cut, and the row with the next rank."""
    # Counted from just above the cut, a rank on the left wraps around to the top of uint32.
    above, missing_right = U(node["threshold"]) + U(1), node["missing_side"] == RIGHT
    n_right, at_cut, after_cut, lowest = U(0), U(0), ~U(0), ~U(0)
    for i in range(len(rows)):
        row = rows[U(i) - n_right] = right[n_right] = rows[i]
        rank = U(keys[i])
        n_right += U((rank >= above) | ((rank == 0) & missing_right))
        place = (rank - above) << U(32) | U(row)
        at_cut, after_cut, lowest = max(at_cut, place), min(after_cut, place), min(lowest, rank)
    if lowest > 0:
        node["missing_side"] = UNSEEN
    return len(rows) - Int(n_right), Int(at_cut & U(2**32 - 1)), Int(after_cut & U(2**32 - 1))


@inner
def divide_rows(
    data: Ranked, rows: Array, keys: Array, right: Array, node: Any, by_rank: bool
) -> int:
    """Returns how many go left. A cut `by_rank` becomes a threshold halfway to the next value."""
    feature = node["feature"]
    if not by_rank:
        n_left = divide_by_value(data.X, rows, right, node)
    else:
        if data.is_narrow[feature]:
            fetch_buckets(data, feature, rows, keys)
        else:
            for i in range(len(rows)):
                keys[i] = data.ranks[feature, rows[i]]
        n_left, at_cut, after_cut = divide_by_rank(keys, rows, right, node)
        low = data.X[at_cut, feature] if node["threshold"] > 0 else -np.inf
        high = data.X[after_cut, feature]
        middle = low / 2 + high / 2  # their sum could overflow
        node["threshold"] = middle if low <= middle < high else low
    append(rows, n_left, right)
    return n_left
