"""Search one feature of a large node exactly, without sorting.

Columns were ranked once for the whole ensemble. The rows add their amounts to a histogram with a
bin for each rank, and a running sum gives what lies left of every cut. A cut is named by the
highest rank on its left; rank 0 is for missing values.

A column with few distinct values is *narrow*: its ranks fit a byte, and are the bins. Any other
has its ranks renumbered in each node (`binning.py`), and its byte only says roughly where a rank
lies, which is enough to set most rows aside (`narrowing.py`).
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....trees.criteria import ENTROPY
from ..compiling import Int, U, inner
from ..lanes import WIDTH, largest, n_vectors, store, where
from .binning import assign_bins, choose_rows
from .criteria import best_cuts
from .narrowing import DEVIATIONS, SLACK, bound_buckets, coarseness, next_stretch
from .records import (
    BEST_BOUND,
    BEST_EDGE,
    LEFT,
    MAX_BUCKET,
    RIGHT,
    UNSEEN,
    NodeSums,
    Ranked,
    Search,
    Summary,
)

CACHE_BYTES = 2**19  # about what stays in the second cache
BUCKET_STEPS = (MAX_BUCKET + 1) // WIDTH


@inner
def fetch_buckets(data: Ranked, feature: int, rows: Array, shift: int, fetched: Array) -> None:
    """Fetch in a loop of its own, so that the processor waits for many cache misses at once."""
    # A few rows have their features closer together in the copy that is stored by row.
    is_dense = len(rows) > min(len(data.X) >> 3, CACHE_BYTES // 32)
    buckets = data.buckets[feature] if is_dense else data.buckets_by_row[:, feature]
    for i in range(len(rows)):
        fetched[i] = U(buckets[rows[i]]) >> U(shift)


@inner
def rank_rows(ranks: Array, rows: Array, chosen: Array, side: int, keys: Array) -> tuple[int, int]:
    """Put the ranks of `rows[chosen]` in `keys`, and return the lowest and the highest."""
    low, high, missing = len(ranks) + 1, 0, (len(ranks) + 1) * (side == RIGHT)
    for j in range(len(chosen)):
        rank = Int(ranks[rows[chosen[j]]])
        key = keys[j] = rank if rank else missing
        low, high = min(low, key), max(high, key)
    return low, high


@inner
def fill_bytes(buckets: Array, places: Array, sums: NodeSums, node: Summary, table: Array) -> None:
    if node.has_one_sum:
        for i in range(len(places)):
            bucket = buckets[places[i]]
            table[0, bucket] += sums.amount[0, i]
            table[1, bucket] += sums.amount[1, i]
        return
    for term in range(node.n_terms):
        channels, amounts = sums.channel[term], sums.amount[term]
        for i in range(len(places)):
            table[channels[i], buckets[places[i]]] += amounts[i]


@inner
def fill_with_deviations(
    buckets: Array, places: Array, shift: int, fetched: Array, sums: NodeSums, table: Array
) -> None:
    """Do the same for a regression's coarser buckets, and note those in `fetched`."""
    for i in range(len(places)):
        bucket = fetched[i] = U(buckets[places[i]]) >> U(shift)
        for term in range(DEVIATIONS + 1):
            table[term, bucket] += sums.amount[term, i]


@inner
def span(buckets: Array, places: Array) -> tuple[int, int]:
    low, high = U(MAX_BUCKET), U(0)
    for i in range(len(places)):
        low, high = min(low, U(buckets[places[i]])), max(high, U(buckets[places[i]]))
    return Int(low), Int(high)


@inner
def fill_bins(
    bins: Array, first: int, chosen: Array, sums: NodeSums, n_terms: int, table: Array
) -> None:
    """Fill the table with as many bins as it holds, from `first` on."""
    for term in range(n_terms):
        channels, amounts = sums.channel[term], sums.amount[term]
        for j in range(len(chosen)):
            at = U(bins[j]) - U(first)  # earlier bins wrap around
            if at < U(table.shape[1]):
                table[channels[chosen[j]], at] += amounts[chosen[j]]


@inner
def move_missing(place: int, sums: NodeSums, node: Summary, table: Array) -> bool:
    """Move the sums of bin 0, and tell if there are any."""
    found = False
    for k in range(node.n_channels):
        channel_sums = table[sums.present[k]]
        missing, channel_sums[0] = channel_sums[0], 0.0
        channel_sums[place], found = missing, found | (missing != 0.0)
    return found


@inner
def best_bin(
    first: int, n_bins: int, sums: NodeSums, node: Summary, search: Search
) -> tuple[float, int]:
    """The best score of a cut in `table[:, first:first + n_bins]`, and the last bin on its left."""
    n_steps = n_vectors(first % WIDTH + n_bins)
    first -= first % WIDTH  # a load within one cache line is quicker
    scores, cuts = best_cuts(search.numbers, first, n_steps, True, sums, node, search)
    score = largest(scores)
    return score, -Int(largest(where((scores == score) & (cuts < np.inf), 0.0 - cuts, -(2.0**32))))


@inner
def search_wide(
    ranks: Array,
    rows: Array,
    chosen: Array,
    side: int,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> tuple[float, int, bool]:
    """Find the best cut after one of `rows[chosen]`, as (score, cut, any missing)."""
    keys, bins = search.keys[: len(chosen)], search.bins[: len(chosen)]
    low, high = rank_rows(ranks, rows, chosen, side, keys)
    n_bins = assign_bins(keys, low, high, bins, search.words, search.ones_before)
    best, winner, first, width = -np.inf, 0, 0, search.table.shape[1]
    while first < n_bins:  # one round, unless classes x bins outgrow the table
        if search.stop[0]:
            return -np.inf, 0, False
        fill_bins(bins, first, chosen, sums, node.n_terms, search.table)
        score, last_left = best_bin(0, min(n_bins - first, width), sums, node, search)
        if score > best:
            best, winner = score, first + last_left
        first += width
    j = U(0)
    while bins[j] != winner:  # the lowest of equal cuts never follows an empty bin
        j += U(1)
    return best, Int(keys[j]), low == 0 or high > len(ranks)


@inner
def is_narrowed(feature: int, slopes: tuple[float, float], data: Ranked) -> bool:
    is_plain = data.n_ranks[feature] > MAX_BUCKET and not data.has_missing[feature]
    return is_plain and slopes[0] < slopes[1]


@inner
def bound_candidate(
    data: Ranked,
    feature: int,
    lane: int,
    rows: Array,
    slopes: tuple[float, float],
    unsplit: float,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> None:
    """Fill a coarse histogram, and leave its bounds in the lane. See `narrowing.py`."""
    shift, buckets = coarseness(len(rows), node), search.fetched[lane, : len(rows)]
    if node.has_one_sum and data.buckets.size <= CACHE_BYTES:  # no misses, so one loop will do
        fill_with_deviations(data.buckets[feature], rows, shift, buckets, sums, search.table)
    else:
        fetch_buckets(data, feature, rows, shift, buckets)
        places = search.all_rows[: len(rows)]
        if node.has_one_sum:
            fill_with_deviations(buckets, places, 0, buckets, sums, search.table)
        else:
            fill_bytes(buckets, places, sums, node, search.table)
    n_steps, lone = BUCKET_STEPS >> shift, Int(data.lone_bucket[feature]) >> shift
    corners = search.corners[lane]
    if node.criterion == ENTROPY:  # a constant, so that each loop has only its own formula
        found = bound_buckets(n_steps, lone, slopes, unsplit, True, corners, sums, node, search)
    else:
        found = bound_buckets(n_steps, lone, slopes, unsplit, False, corners, sums, node, search)
    search.lanes[BEST_EDGE, lane], search.lanes[BEST_BOUND, lane] = found


@inner
def search_histogram(
    data: Ranked,
    feature: int,
    lane: int,
    rows: Array,
    can_narrow: bool,
    to_beat: float,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> tuple[float, int, int]:
    """The feature's best (score, cut, side for missing values), unless it loses.

    If it `can_narrow`, its lane has its bounds, and `to_beat` is a gain in their units.
    """
    bar = max(to_beat, search.lanes[BEST_EDGE, lane]) - SLACK * node.weight * node.weight
    if can_narrow and search.lanes[BEST_BOUND, lane] < bar:
        return -np.inf, 0, UNSEEN
    table, n_ranks = search.table, Int(data.n_ranks[feature])
    has_missing = data.has_missing[feature]
    chosen, is_narrow = search.all_rows[: len(rows)], n_ranks <= MAX_BUCKET
    buckets, places = data.buckets[feature], rows
    if is_narrow and data.buckets.size > CACHE_BYTES:
        buckets, places = search.fetched[lane, : len(rows)], chosen
        fetch_buckets(data, feature, rows, 0, buckets)

    # A round is for one side of the missing values, or for one stretch of buckets that can win.
    best, best_cut, best_side = -np.inf, 0, UNSEEN
    side, step, n_steps = LEFT, 0, BUCKET_STEPS >> coarseness(len(rows), node)
    while side <= RIGHT and n_ranks + has_missing > 1:
        for k in range(node.n_channels):
            store(search.carried, k, 0, 0.0)
        if can_narrow:
            low, high, step = next_stretch(step, n_steps, bar, search.corners[lane], search)
            if low > high:
                break
            n_chosen = choose_rows(
                search.fetched[lane], len(rows), low, min(high, MAX_BUCKET), search.chosen
            )
            chosen = search.chosen[:n_chosen]
            if len(chosen) == 0:
                continue
        if is_narrow:
            fill_bytes(buckets, places, sums, node, table)
            any_missing = has_missing and move_missing(side * (n_ranks + 1), sums, node, table)
            low, high = 1 - any_missing + side, n_ranks + side
            if not any_missing and 2 * len(rows) < n_ranks * (node.n_channels - 1):
                low, high = span(buckets, places)  # cheaper than scoring many empty bins
            score, cut = best_bin(low, high - low + 1, sums, node, search)
        else:
            ranks = data.ranks[feature]
            score, cut, any_missing = search_wide(ranks, rows, chosen, side, sums, node, search)
        if score > best or (score == best and cut < best_cut):
            best, best_cut, best_side = score, cut, side if any_missing else UNSEEN
        if not (any_missing or can_narrow):
            break
        side += any_missing
    return best, best_cut, best_side
