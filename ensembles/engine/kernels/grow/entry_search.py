"""Search a feature at the cost of its *entries*: the rows that do not have its usual value.

In a sparse table the usual value is 0. The node's entries fill a histogram as its rows do in
`histogram_search.py`, and the bin of the usual value gets whatever they leave of the node's sums.
Sums are exact, so the tree is the one that the dense table gives.

A node finds a candidate's entries in one of two ways. A large node reads the whole column, and
keeps those in its own rows. A small one first reads its rows, and chains each candidate's entries.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ...entries import Entries
from ..compiling import Int, U, inner
from ..lanes import WIDTH, load, repeat_last, running_sum, store, where
from .binning import assign_bins, order_by_rank
from .criteria import drawn_between, halfway
from .dividing import divide_by_rank, join_sides
from .histogram_search import best_bin, fill_bins
from .ordered_search import best_in_order, order_around_draw
from .records import (
    EARLIER,
    LEFT,
    PLACE,
    RANK,
    RIGHT,
    UNSEEN,
    Extras,
    Growth,
    NodeSums,
    Search,
    Sparse,
    Summary,
)

END = 1  # of a chain


@inner
def is_quicker_by_row(rows: Array, n_candidates: int, data: Sparse) -> bool:
    """Compare the entries in the rows with those that so many columns have on average."""
    table = data.entries
    by_column, by_row = n_candidates * len(table.rows) // len(table.usual), n_candidates
    for i in range(len(rows)):
        by_row += Int(table.row_starts[rows[i] + U(1)] - table.row_starts[rows[i]])
        if by_row >= by_column:
            return False
    return True


@inner
def open_rows(rows: Array, chained: Array, columns: Array, data: Sparse) -> None:
    """Prepare `find_entries` for a node's rows, with chains for these of a member's `columns`."""
    for i in range(len(rows)):
        data.place[rows[i]] = i + 1
    for column in chained:
        data.latest[columns[column]] = END
    table, chain, end = data.entries, data.chain, U(END + 1)
    for i in range(len(rows) if len(chained) else 0):
        for entry in range(table.row_starts[rows[i]], table.row_starts[rows[i] + U(1)]):
            # Each is written, but only a candidate's kept: a branch could not be predicted.
            chain[end, PLACE], chain[end, RANK] = i, entry
            end += U(data.latest[table.features[entry]] > 0)
    for link in range(U(END + 1), end):
        entry = chain[link, RANK]
        feature, chain[link, RANK] = table.features[entry], table.ranks_by_row[entry]
        chain[link, EARLIER], data.latest[feature] = data.latest[feature], link


@inner
def close_rows(rows: Array, chained: Array, columns: Array, data: Sparse) -> None:
    for row in rows:
        data.place[row] = 0
    for column in chained:
        data.latest[columns[column]] = 0


@inner
def find_entries(feature: int, data: Sparse) -> int:
    """List the node's entries of a feature in `data.places` and `data.ranks`. Return how many."""
    table, n_found, link = data.entries, U(0), data.latest[feature]
    if link:
        while link != END:
            data.places[n_found] = data.chain[link, PLACE]
            data.ranks[n_found] = data.chain[link, RANK]
            link, n_found = data.chain[link, EARLIER], n_found + U(1)
    else:  # all are written and only the node's own kept, since a branch could not be predicted
        for entry in range(table.column_starts[feature], table.column_starts[feature + U(1)]):
            place = data.place[table.rows[entry]]
            data.places[n_found], data.ranks[n_found] = Int(place) - 1, table.ranks[entry]
            n_found += U(place > 0)
    return Int(n_found)


@inner
def value_of(feature: int, rank: int, data: Sparse) -> float:
    """Return the value that has this rank, or -inf for the missing ones."""
    table = data.entries
    return table.values[U(table.before_values[feature] + Int(rank))] if rank else -np.inf


@inner
def fill_rest(at: int, places: Array, sums: NodeSums, node: Summary, table: Array) -> None:
    """Add the sums of the rows without an entry to one bin."""
    for k in range(node.n_channels):
        table[sums.present[k], U(at)] += sums.total[sums.present[k]]
    for term in range(node.n_terms):
        channels, amounts = sums.channel[term], sums.amount[term]
        for j in range(len(places)):
            table[channels[places[j]], U(at)] -= amounts[places[j]]


@inner
def best_key(
    keys: Array, low: int, high: int, places: Array, sums: NodeSums, node: Summary, search: Search
) -> tuple[float, int]:
    """Find the best cut in the order of the keys: its score, and the highest key on its left.

    A key beyond those of the `places` stands for all the other rows.
    """
    bins, width = search.bins[: len(keys)], search.table.shape[1]
    n_bins = assign_bins(keys, low, high, bins, search.words, search.ones_before)
    rest = Int(bins[U(len(places))]) if len(keys) > len(places) else -1
    for k in range(node.n_channels):
        store(search.carried, k, 0, 0.0)
    best, winner, first = -np.inf, 0, 0
    while first < n_bins and not search.stop[0]:  # one round, unless the bins outgrow the table
        fill_bins(bins, first, places, sums, node.n_terms, search.table)
        if first <= rest < first + width:
            fill_rest(rest - first, places, sums, node, search.table)
        score, last_left = best_bin(0, min(n_bins - first, width), sums, node, search)
        if score > best:
            best, winner = score, first + last_left
        first += width
    j = U(0)
    while best > -np.inf and bins[j] != winner:  # the lowest of equal cuts follows no empty bin
        j += U(1)
    return best, Int(keys[j])


@inner
def has_few_values(feature: int, table: Entries) -> bool:
    """Tell whether its ranks fit one vector, and none is missing. Those would be its last."""
    n_ranks = table.before_values[feature + U(1)] - table.before_values[feature]
    return n_ranks < WIDTH and table.ranks[table.column_starts[feature + U(1)] - U(1)] > 0


@inner
def best_rank(feature: int, n_found: int, node: Summary, growth: Growth) -> tuple[float, int]:
    """Do what `best_key` does for such a feature, whose ranks can be the bins."""
    data, _, _, sums, search, _ = growth
    table, usual = search.table, data.entries.usual[feature]
    fill_bins(data.ranks, 0, data.places[:n_found], sums, node.n_terms, table)
    for k in range(node.n_channels):
        channel = sums.present[k]
        rest = sums.total[channel] - repeat_last(running_sum(load(table, channel, 0)))
        is_usual = load(search.numbers, 0, 0) == usual
        store(table, channel, 0, where(is_usual, rest, load(table, channel, 0)))
        store(search.carried, k, 0, 0.0)
    return best_bin(0, WIDTH, sums, node, search)


@inner
def threshold_above(feature: int, cut: int, ranks: Array, data: Sparse) -> float:
    """Place a threshold halfway from the value of rank `cut` to the next among these ranks."""
    gap = ~U(0)
    for j in range(len(ranks)):
        gap = min(gap, U(ranks[j]) - U(cut + 1))  # lower ones wrap around
    return halfway(value_of(feature, cut, data), value_of(feature, cut + 1 + Int(gap), data))


@inner
def search_entries(
    feature: int,
    n_found: int,
    n_rows: int,
    uniform: float,
    to_beat: float,
    node: Summary,
    growth: Growth,
) -> tuple[float, float, int]:
    """Give the best (score, threshold, side for missing values), from what `find_entries` found.

    A score below `to_beat` may come without its threshold.
    """
    data, _, controls, sums, search, _ = growth
    data.ranks[U(n_found)] = data.entries.usual[feature]
    ranks, places = data.ranks[: min(n_found + 1, n_rows)], data.places[:n_found]
    if not controls.random_thresholds and has_few_values(feature, data.entries):
        best, cut = best_rank(feature, n_found, node, growth)
        is_wanted = best >= to_beat and best > -np.inf
        return best, threshold_above(feature, cut, ranks, data) if is_wanted else 0.0, UNSEEN

    keys, low, high, any_missing = search.keys[: len(ranks)], 2**32, 0, False
    for j in range(len(ranks)):
        rank = Int(ranks[j])
        low, high = min(low, rank if rank else low), max(high, rank)
        any_missing |= rank == 0
    if low - any_missing >= high:  # all rows are alike
        return -np.inf, 0.0, UNSEEN

    drawn = np.nan
    if controls.random_thresholds:
        drawn = drawn_between(value_of(feature, low, data), value_of(feature, high, data), uniform)
    best, best_cut, best_side = -np.inf, 0, UNSEEN
    for side in range(RIGHT + 1 if any_missing else LEFT + 1):
        if controls.random_thresholds:  # a row's key is its side
            least, most = LEFT, RIGHT
            for j in range(len(ranks)):
                keys[j] = Int(value_of(feature, ranks[j], data) > drawn) if ranks[j] else side
        else:
            least, most = low - (any_missing and side == LEFT), high + side
            for j in range(len(ranks)):
                keys[j] = Int(ranks[j]) if ranks[j] else most if side == RIGHT else least
        score, cut = best_key(keys, least, most, places, sums, node, search)
        if score > best or (score == best and cut < best_cut):
            best, best_cut, best_side = score, cut, side if any_missing else UNSEEN
    if controls.random_thresholds or best == -np.inf:
        return best, drawn, best_side
    return (
        best,
        threshold_above(feature, best_cut if best_cut >= low else 0, ranks, data),
        best_side,
    )


@inner
def spread_ranks(feature: int, n_found: int, data: Sparse, keys: Array) -> None:
    """Give each of the node's rows its rank."""
    usual = data.entries.usual[feature]
    for i in range(len(keys)):
        keys[i] = usual
    for j in range(n_found):
        keys[data.places[j]] = data.ranks[j]


@inner
def search_entries_in_order(
    feature: int,
    n_found: int,
    rows: Array,
    uniform: float,
    node: Summary,
    growth: Growth,
    extras: Extras,
) -> tuple[float, float, int]:
    """Do the same for what `ordered_search.py` serves, which costs the node's rows."""
    keys, drawn = growth.search.keys[: len(rows)], np.nan
    spread_ranks(feature, n_found, growth.data, keys)
    for i in range(len(rows)):
        extras.values[i] = value_of(feature, keys[i], growth.data)
    if growth.controls.random_thresholds:
        drawn = order_around_draw(len(rows), uniform, extras)
    else:
        order_by_rank(len(rows), growth.search, extras)
    return best_in_order(rows, drawn, extras.directions[feature], node, growth, extras)


@inner
def divide_by_entries(
    node: Any, threshold: float, _: bool, summary: Summary, growth: Growth, extras: Extras | None
) -> int:
    """Move the rows to their sides, and return how many go left. `search.keys` has their ranks."""
    data, queues, feature = growth.data, growth.queues, node["feature"]
    rows = queues.rows[node["start"] : node["stop"]]
    # Bisect for the highest rank that goes left.
    cut, end = 0, data.entries.before_values[feature + U(1)] - data.entries.before_values[feature]
    while cut < end:
        middle = (cut + end + 1) >> 1
        if value_of(feature, middle, data) <= threshold:
            cut = middle
        else:
            end = middle - 1
    node["threshold"] = threshold
    n_right = divide_by_rank(growth.search.keys, cut, rows, queues.spare_rows, node)
    return join_sides(rows, queues.spare_rows, n_right)
