"""Search eight candidate features side by side, by comparing every row with every cut.

This serves random thresholds, where a feature has one cut, and small nodes, where each row's
value is a cut and trying them all is quicker than putting them in order.
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ..compiling import U, inner
from ..lanes import (
    WIDTH,
    Lanes,
    any_of,
    full,
    higher,
    load,
    lower,
    lower_half_twice,
    pick,
    store,
    where,
)
from .criteria import best_cuts, better_half
from .records import (
    CUT,
    DRAW,
    LEFT,
    RIGHT,
    SCORE,
    SIDE,
    UNSEEN,
    Controls,
    NodeSums,
    Search,
    Summary,
)

SMALL_NODE = 40  # rows; above this a histogram is quicker
PARTS = 4  # in which the sums of one cut are added up


@inner
def fill_tile(X: Array, rows: Array, features: Lanes, tile: Array) -> tuple[Lanes, Lanes]:
    """Copy the rows' values of these features. Return the lowest of each, and the highest."""
    low, high = full(np.inf), full(-np.inf)
    for i in range(len(rows)):
        values = pick(X, rows[i], features)
        store(tile, 0, i * WIDTH, values)
        low, high = lower(values, low), higher(values, high)
    return low, high


@inner
def draw_cuts(low: Lanes, high: Lanes, lanes: Array) -> None:
    """Replace the uniform numbers in `lanes[DRAW]` with cuts within each feature's range."""
    uniform = load(lanes, DRAW, 0)
    cut = low * (1.0 - uniform) + high * uniform  # high - low could overflow
    cut = where((cut >= low) & (cut < high), cut, low)
    # A constant feature can still set its missing values apart.
    store(lanes, DRAW, 0, where(low < high, cut, -np.inf))


@inner
def place_missing(tile: Array, n_rows: int, place: float) -> Lanes:
    """Move missing values to one end of the line, -inf or inf. Returns 1 where there are any."""
    found = full(0.0)
    for i in range(n_rows):
        values = load(tile, 0, i * WIDTH)
        values = where(values > -np.inf, values, place)
        store(tile, 0, i * WIDTH, values)
        found = where(values == place, 1.0, found)
    return found


@inner
def add_row(
    tile: Array, i: int, cut: Lanes, amount: Array, sums: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Add a row's weight and target in the lanes where it goes left."""
    goes_left = load(tile, 0, i * WIDTH) <= cut
    weight, total = sums[0] + amount[0, U(i)], sums[1] + amount[1, U(i)]
    return where(goes_left, weight, sums[0]), where(goes_left, total, sums[1])


@inner
def sum_in_parts(
    tile: Array, n_rows: int, cut: Lanes, sums: NodeSums, node: Summary, table: Array
) -> None:
    """An addition must wait for the last one to the same place, so the rows take turns."""
    for term in range(node.n_terms):
        channels, amounts = sums.channel[term], sums.amount[term]
        for i in range(n_rows):
            at, goes_left = (i & (PARTS - 1)) * WIDTH, load(tile, 0, i * WIDTH) <= cut
            left = load(table, channels[i], at)
            store(table, channels[i], at, left + where(goes_left, amounts[i], 0.0))
    for k in range(node.n_channels):
        channel, left = sums.present[k], full(0.0)
        for part in range(PARTS):
            left = left + load(table, channel, part * WIDTH)
            store(table, channel, part * WIDTH, 0.0)
        store(table, channel, 0, left)


@inner
def sum_left_of_cuts(
    tile: Array, n_rows: int, cuts: Array, n_cuts: int, sums: NodeSums, node: Summary, table: Array
) -> None:
    if node.has_one_sum:  # every row adds to the same two sums, which can stay in registers
        for j in range(n_cuts):
            cut = load(cuts, 0, j * WIDTH)
            even = odd = full(0.0), full(0.0)  # apart, so that their additions overlap
            for pair in range(n_rows >> 1):
                even = add_row(tile, 2 * pair, cut, sums.amount, even)
                odd = add_row(tile, 2 * pair + 1, cut, sums.amount, odd)
            if n_rows & 1:
                even = add_row(tile, n_rows - 1, cut, sums.amount, even)
            store(table, 0, j * WIDTH, even[0] + odd[0])
            store(table, 1, j * WIDTH, even[1] + odd[1])
        return
    if n_cuts == 1 and n_rows > WIDTH + 2 * node.n_channels:
        sum_in_parts(tile, n_rows, load(cuts, 0, 0), sums, node, table)
        return
    for term in range(node.n_terms):
        for i in range(n_rows):
            values = load(tile, 0, i * WIDTH)
            channel, amount = sums.channel[term, i], sums.amount[term, i]
            for j in range(n_cuts):
                left = load(table, channel, j * WIDTH)
                goes_left = values <= load(cuts, 0, j * WIDTH)
                # Adding 0 is quicker than the masked store that a choice of sums would become.
                store(table, channel, j * WIDTH, left + where(goes_left, amount, 0.0))


@inner
def halfway(tile: Array, n_rows: int, cut: Lanes) -> Lanes:
    """Return the thresholds between these values and the next higher ones."""
    above = full(np.inf)
    for i in range(n_rows):
        values = load(tile, 0, i * WIDTH)
        above = lower(where(values > cut, values, np.inf), above)
    middle = cut * 0.5 + above * 0.5  # their sum could overflow
    return where((middle >= cut) & (middle < above), middle, cut)


@inner
def search_tile(
    X: Array,
    rows: Array,
    features: Lanes,
    width: int,
    controls: Controls,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> None:
    """Put the best split of each candidate in `search.lanes` beside it.

    The candidates take `width` lanes. If that is half a vector, the other half will repeat them.
    """
    tile, lanes, n_rows = search.tile, search.lanes, len(rows)
    if width < WIDTH:  # apart, so that the compiler sees four values of a row to read
        low, high = fill_tile(X, rows, lower_half_twice(features), tile)
    else:
        low, high = fill_tile(X, rows, features, tile)
    cuts, n_cuts = tile, n_rows
    if controls.random_thresholds:
        draw_cuts(low, high, lanes)
        cuts, n_cuts = lanes[DRAW:], 1
    has_pairs = width < WIDTH and not (controls.random_thresholds or controls.has_missing)
    if has_pairs:  # a vector then tries the values of two rows
        cuts, n_cuts = tile[1:], (n_rows + 1) >> 1
        is_lower_half = load(sums.lane_numbers, 0, 0) < width
        for j in range(n_cuts):
            first = load(tile, 0, 2 * j * WIDTH)
            second = load(tile, 0, min(2 * j + 1, n_rows - 1) * WIDTH)
            store(cuts, 0, j * WIDTH, where(is_lower_half, first, second))

    best, best_cut, best_side = full(-np.inf), full(np.inf), full(LEFT)
    for side in range(RIGHT + 1):
        place = -np.inf if side == LEFT else np.inf
        missing = place_missing(tile, n_rows, place) if controls.has_missing else full(0.0)
        sum_left_of_cuts(tile, n_rows, cuts, n_cuts, sums, node, search.table)
        score, cut = best_cuts(cuts, 0, n_cuts, False, sums, node, search)
        better = (score > best) | ((score == best) & (cut < best_cut))
        best, best_cut = where(better, score, best), where(better, cut, best_cut)
        best_side = where(better, side, best_side)
        if not any_of(missing > 0.0):
            break
    if has_pairs:
        best, best_cut = better_half(best, best_cut)
    if not controls.random_thresholds:
        best_cut = halfway(tile, n_rows, best_cut)
    store(lanes, SCORE, 0, best)
    store(lanes, CUT, 0, best_cut)
    store(lanes, SIDE, 0, where(missing > 0.0, best_side, UNSEEN))
