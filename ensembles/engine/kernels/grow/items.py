"""A node's rows as `counting.py` keeps them: class by class, and each as one word.

Such an *item* holds a row's number, how often it was drawn, and its class.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import WIDTH
from .records import Counting, Member, NodeSums

LONG_RUN = 24  # rows of one class, from which on they are best added up eight at a time


@inner
def row_of(item: np.uint64) -> np.uint64:
    return item & U(2**32 - 1)


@inner
def draws_of(item: np.uint64) -> int:
    return Int(item >> U(32)) & (2**24 - 1)


@inner
def class_of(item: np.uint64) -> Any:
    return item >> U(56)


@inner
def gather_items(member: Member, items: Array, _: Counting) -> tuple[int, float]:
    """List the drawn rows class by class. Return their number, and that of their draws."""
    n_items, n_draws = U(0), U(0)
    for i in range(len(member.by_class)):
        count = U(member.counts[row_of(member.by_class[i])])
        items[n_items] = member.by_class[i] | count << U(32)
        n_items, n_draws = n_items + U(count > 0), n_draws + count
    return Int(n_items), float(Int(n_draws))


@inner
def regroup(items: Array, n_left: int, spare: Array) -> None:
    """Merge the two sides of a division, so that the items are class by class again."""
    for i in range(n_left):
        spare[i] = items[i]
    i, j = 0, n_left
    while i < n_left:
        takes_right = j < len(items) and class_of(items[j]) < class_of(spare[i])
        items[i + j - n_left] = items[j] if takes_right else spare[i]
        i, j = i + (not takes_right), j + takes_right


@inner
def sum_runs(items: Array, sums: NodeSums, counting: Counting) -> tuple[int, float]:
    """Find each class's run of items. Return how many classes there are, and their draws."""
    ends, left, k, total, previous = counting.ends, counting.left, U(0), 0, class_of(items[0])
    has_long_runs = len(items) > LONG_RUN * (1 + Int(class_of(items[-1]) - previous))
    i, last_eight = U(0), U(max(0, len(items) - WIDTH))
    while i < len(items):
        k += U(class_of(items[i]) != previous)
        previous = class_of(items[i])
        while has_long_runs and i < last_eight and class_of(items[i + U(WIDTH)]) == previous:
            some = U(0)
            for j in range(WIDTH):  # so few rows' numbers cannot add up to a draw
                some += items[i + U(j)]
            total, i = total + draws_of(some), i + U(WIDTH)
        total, i = total + draws_of(items[i]), i + U(1)
        ends[k], left[k] = i, total
    before = 0.0
    for run in range(Int(k) + 1):
        sums.present[run] = own = class_of(items[U(ends[run] - 1)])
        sums.total[own] = counting.totals[run] = left[run] - before
        before = left[run]
    return Int(k) + 1, float(total)


@inner
def move_items(items: Array, turns: Array, last_left: int, right: Array) -> int:
    """Put those whose turn is above `last_left` last, and return how many the others are."""
    n_rows, n_right = len(items), U(0)
    for i in range(n_rows):
        items[U(i) - n_right] = right[n_right] = items[i]
        n_right += U(turns[i] > last_left)
    for j in range(n_right):
        items[U(n_rows) - n_right + U(j)] = right[j]
    return n_rows - Int(n_right)
