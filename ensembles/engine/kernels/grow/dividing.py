"""Move the rows that go left to the front of their node's slice. Both sides keep their order.

Each row is written to both sides and one of them advances, since a branch could not be predicted.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import WIDTH
from .criteria import halfway
from .records import MAX_BUCKET, RIGHT, Ranked, Search


@inner
def divide_by_tile(tile: Array, lane: int, rows: Array, right: Array, threshold: float) -> int:
    """Move the rows to their sides, and return how many go right. No value may be missing."""
    n_right = U(0)
    for i in range(len(rows)):
        rows[U(i) - n_right] = right[n_right] = rows[i]
        n_right += U(tile[0, U(i * WIDTH + lane)] > threshold)
    return Int(n_right)


@inner
def divide_by_value(X: Array, rows: Array, right: Array, node: Any) -> int:
    """Do the same from X, which is slower to read."""
    feature, threshold = node["feature"], node["threshold"]
    missing_right, n_right = node["missing_side"] == RIGHT, U(0)
    for i in range(len(rows)):
        row = rows[U(i) - n_right] = right[n_right] = rows[i]
        value = X[row, feature]
        n_right += U(not value <= threshold) if missing_right else U(value > threshold)
    return Int(n_right)


@inner
def divide_by_rank(keys: Array, cut: int, rows: Array, right: Array, node: Any) -> int:
    """Move the rows to their sides, and return how many go right."""
    # To send missing values right, count from rank 1: rank 0 wraps around to the very top.
    origin, n_right = U(node["missing_side"] == RIGHT), U(0)
    for i in range(len(rows)):
        rows[U(i) - n_right] = right[n_right] = rows[i]
        n_right += U(U(keys[i]) - origin > U(cut) - origin)
    return Int(n_right)


@inner
def threshold_after(cut: int, column: Array, rows: Array, keys: Array) -> float:
    """Place a threshold halfway from the value of rank `cut` to the next among these rows."""
    if cut == 0:
        return -np.inf
    below = above = ~U(0)  # the distance from the cut in the high half, the row in the low
    for i in range(len(rows)):
        distance = Int(keys[i]) - cut
        below = min(below, U(-distance) << U(32) | U(rows[i]))  # on the wrong side it wraps around
        above = min(above, U(distance - 1) << U(32) | U(rows[i]))
    return halfway(column[below & U(2**32 - 1)], column[above & U(2**32 - 1)])


@inner
def divide_rows(
    data: Ranked, rows: Array, search: Search, right: Array, node: Any, cut: float, by_rank: bool
) -> int:
    """Give the node the threshold of the cut, and return how many rows go left."""
    if by_rank:
        feature, rank, keys = node["feature"], Int(cut), search.keys
        is_narrow = data.n_ranks[feature] <= MAX_BUCKET
        for i in range(len(rows)):
            keys[i] = data.buckets[feature, rows[i]] if is_narrow else data.ranks[feature, rows[i]]
        node["threshold"] = threshold_after(rank, data.X[:, feature], rows, keys)
        n_right = divide_by_rank(keys, rank, rows, right, node)
    else:
        node["threshold"] = cut
        lane = search.lane_in_tile[0]
        if lane >= 0:
            n_right = divide_by_tile(search.tile, lane, rows, right, cut)
        else:
            n_right = divide_by_value(data.X, rows, right, node)
    return join_sides(rows, right, n_right)


@inner
def join_sides(rows: Array, right: Array, n_right: int) -> int:
    """Put the right side after the left one, and return how many rows that has."""
    n_left = len(rows) - n_right
    for j in range(n_right):
        rows[U(n_left + j)] = right[j]
    return n_left
