"""Sets of categories for `counting.py`, from a histogram by category.

A column has at most 64 categories here, so a set of them is one word. The histogram becomes the
table of `levels.py`, and `ordered_search.py` finds the best cut in that.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import WIDTH
from ..words import lowest_bit
from .items import class_of, draws_of, move_items, row_of
from .levels import (
    COUNT,
    MANY_LEVELS,
    SQUARES,
    VALUE,
    WEIGHT,
    append_codes,
    n_orders,
    next_channel,
    sort_levels,
)
from .ordered_search import best_by_level
from .records import Counting, Extras, Growth, Levels, NodeSums, Summary


@inner
def count_categories(codes: Array, items: Array, counts: Array) -> np.uint64:
    """Add up the draws of each class and category. Return the set of those that are present."""
    present = U(0)
    for i in range(len(items)):
        code = U(codes[row_of(items[i])])
        counts[class_of(items[i]), code] += draws_of(items[i])
        present |= U(1) << code
    return present


@inner
def list_levels(present: np.uint64, levels: Levels) -> int:
    n_levels = 0
    while present:
        n_levels += 1
        levels.code[U(n_levels)], present = lowest_bit(present), present & (present - U(1))
    return n_levels


@inner
def prepare_many_levels(codes: Array, items: Array, n_levels: int, levels: Levels) -> None:
    """Sum their squares, and number them as rising rows meet them, on which rounding depends."""
    first_rows, squares = levels.sums[VALUE], levels.sums[COUNT]
    for level in range(n_levels + 1):
        first_rows[level], squares[level] = np.inf if level else -np.inf, 0.0
        levels.group[level] = levels.code[level]
    for level in range(1, n_levels + 1):
        levels.number[levels.code[level]] = level
    for i in range(len(items)):
        row, draws = row_of(items[i]), draws_of(items[i])
        own = levels.number[U(codes[row])]
        first_rows[own] = min(first_rows[own], float(Int(row)))
        squares[own] += draws * draws
    sort_levels(n_levels, levels)
    for level in range(1, n_levels + 1):
        levels.code[level] = levels.group[levels.order[level]]
        levels.sums[SQUARES, level] = squares[levels.order[level]]
        levels.number[levels.code[level]] = 0


@inner
def tabulate(n_levels: int, sums: NodeSums, node: Summary, levels: Levels, counts: Array) -> None:
    """Move the histogram into the levels' table. Level 0, of missing values, stays empty."""
    levels.sums[COUNT, 0] = levels.sums[WEIGHT, 0] = 0.0
    for level in range(1, n_levels + 1):
        code, weight = levels.code[U(level)], 0.0
        for k in range(node.n_present):
            own = sums.present[k]
            levels.table[U(level), own] = counts[own, code]
            weight, counts[own, code] = weight + counts[own, code], 0
        levels.sums[COUNT, U(level)] = levels.sums[WEIGHT, U(level)] = weight


@inner
def lighter_side(cut: float, n_levels: int, node: Summary, levels: Levels) -> np.uint64:
    """Return the set that goes left, given a cut among the levels' numbers."""
    below, above, weight = U(0), U(0), 0.0
    for level in range(1, n_levels + 1):
        is_below, code = levels.sums[VALUE, U(level)] <= cut, U(levels.code[U(level)])
        below, above = below | U(is_below) << code, above | U(not is_below) << code
        weight += levels.sums[WEIGHT, U(level)] * is_below
    return above if 2.0 * weight > node.weight else below


@inner
def search_sets(
    feature: int,
    items: Array,
    lane: int,
    node: Summary,
    growth: Growth,
    counting: Counting,
    extras: Extras,
) -> float:
    """Return the feature's best score, and leave that set in `counting.lane_sets[lane]`."""
    sums, levels = growth.sums, extras.levels
    codes = extras.codes.table[extras.codes.place[feature]]
    n_levels = list_levels(count_categories(codes, items, counting.counts), levels)
    if n_levels > levels.limits[MANY_LEVELS]:
        prepare_many_levels(codes, items, n_levels, levels)
    tabulate(n_levels, sums, node, levels, counting.counts)
    best, channel = -np.inf, -1
    for _ in range(n_orders(n_levels, node, levels) if n_levels > 1 else 0):
        channel = next_channel(channel, sums, node)
        score, cut, _side = best_by_level(channel, len(items), n_levels, sums, node, extras)
        if score > best:
            best, counting.lane_sets[lane] = score, lighter_side(cut, n_levels, node, levels)
    return best


@inner
def divide_by_category(
    items: Array, at: int, growth: Growth, counting: Counting, extras: Extras
) -> int:
    """Move the items of node `at` by the winning set, and return how many go left."""
    node, turns, left = growth.queues.nodes[at], counting.fetched[0], counting.lane_sets[WIDTH]
    codes = extras.codes.table[extras.codes.place[node["feature"]]]
    for i in range(len(items)):
        turns[i] = ~left >> U(codes[row_of(items[i])]) & U(1)
    counting.node_sets[at], node["below"], node["above"] = left, 0, 0
    return move_items(items, turns, 0, growth.queues.spare_rows)


@inner
def pack_counted_sets(nodes: Array, first: int, counting: Any, extras: Extras) -> None:
    """Mark the tree's splits by sets, and copy out those sets."""
    for i in range(len(nodes)):
        size = 0
        if nodes[i]["step"] and extras.categorical[nodes[i]["feature"]]:
            nodes[i]["threshold"] = np.nan
            size = append_codes(counting.node_sets[i], 0, extras.levels)
        extras.levels.out_sizes[first + i] = size
