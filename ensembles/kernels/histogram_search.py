"""Search one feature of a large node exactly, without sorting.

Columns were ranked once for the whole ensemble. Each distinct rank in the node gets a bin, the
rows add their amounts to their bins, and a running sum gives what lies left of every cut.
"""

from __future__ import annotations

import numpy as np

from .compiling import Array, inner
from .lanes import WIDTH, count_ones, full, largest, load, repeat_last, running_sum, store, where
from .records import LEFT, RIGHT, Member, Search, Summary, Tally
from .scores import best_cuts

U = np.uint64


@inner
def close_gaps(bins: Array, n_bins: int, words: Array, ones_before: Array) -> int:
    """Renumber the bins in use 0, 1, 2, ..., as `np.unique(bins, return_inverse=True)` would.

    Each bin in use sets a bit, and its new number is the count of set bits below that one.
    """
    for i in range(len(bins)):
        words[U(bins[i]) >> U(6)] |= U(1) << (U(bins[i]) & U(63))
    n_words, n_used = (n_bins + 63) >> 6, 0
    for word in range(n_words):
        ones_before[word] = n_used
        n_used += count_ones(words[word])
    for i in range(len(bins)):
        at, below = U(bins[i]) >> U(6), (U(1) << (U(bins[i]) & U(63))) - U(1)
        bins[i] = ones_before[at] + count_ones(words[at] & below)
    for word in range(n_words):
        words[word] = 0
    return n_used


@inner
def assign_bins(keys: Array, low: int, high: int, bins: Array, search: Search) -> int:
    """Give the keys bins in the same order, few of them empty. Returns how many there are."""
    # Where the keys are too sparse even for a bit each, take their leading bits first, and six
    # more bits in each round. The cost then follows the node's rows, not the column's.
    shift = 0
    while (high - low) >> shift > 128 * len(keys):
        shift += 6
    for i in range(len(keys)):
        bins[i] = (np.int64(keys[i]) - low) >> shift
    n_bins = ((high - low) >> shift) + 1
    if shift == 0 and n_bins <= 3 * len(keys):
        return n_bins
    while True:
        n_bins = close_gaps(bins, n_bins, search.words, search.ones_before)
        if shift == 0:
            return n_bins
        shift, n_bins = shift - 6, n_bins << 6
        for i in range(len(keys)):
            bins[i] = (np.int64(bins[i]) << 6) | ((np.int64(keys[i]) - low) >> shift) & 63


@inner
def best_bin(
    bins: Array, n_bins: int, tally: Tally, node: Summary, search: Search
) -> tuple[float, int]:
    """The best score of a cut between bins, and the last bin on its left."""
    table, width = search.table, search.numbers.shape[1]
    n_channels = node.n_present + (node.min_count > 1.0)
    best, winner, first = -np.inf, 0, 0
    while first < n_bins:  # one round, unless classes x bins outgrow the table
        for term in range(node.n_terms):
            for i in range(len(bins)):
                at = U(np.int64(bins[i]) - first) if bins[i] >= first else U(width)
                if at < U(width):
                    table[tally.channel[term, i], at] += tally.amount[term, i]
        n_steps = (min(n_bins - first, width) + WIDTH - 1) // WIDTH
        for k in range(n_channels):
            channel = np.int64(tally.present[k]) if k < node.n_present else len(table) - 1
            carried = load(search.carried, k, 0) if first else full(0.0)
            for step in range(n_steps):
                sums = running_sum(load(table, channel, step * WIDTH))
                store(table, channel, step * WIDTH, sums + carried)
                carried = carried + repeat_last(sums)
            store(search.carried, k, 0, carried)
        scores, cuts = best_cuts(table, search.numbers, n_steps, tally, node)
        score = largest(scores)
        if score > best:
            best, winner = score, first - int(largest(where(scores == score, 0.0 - cuts, -np.inf)))
        first += width
    return best, winner


@inner
def search_histogram(
    member: Member,
    feature: int,
    rows: Array,
    to_beat: float,
    tally: Tally,
    node: Summary,
    search: Search,
) -> tuple[float, float, int]:
    """The feature's best (score, cut, side for missing values), if it scores `to_beat` or more."""
    keys, bins = search.keys[: len(rows)], search.bins[: len(rows)]
    lowest = highest = member.ranks[feature, rows[0]]
    for i in range(len(rows)):
        key = keys[i] = member.ranks[feature, rows[i]]
        lowest, highest = min(lowest, key), max(highest, key)
    low, high = np.int64(lowest), np.int64(highest)

    best, best_cut, best_side = -np.inf, np.inf, LEFT
    for side in range(0 if low == high else 2 if low == 0 else 1):
        if side == RIGHT:  # missing values rank lowest; now try them as the highest
            high += 1
            for i in range(len(keys)):
                keys[i] = keys[i] if keys[i] else high
        score, winner = best_bin(
            bins, assign_bins(keys, low, high, bins, search), tally, node, search
        )
        if score > -np.inf and score >= max(best, to_beat):
            i = 0
            while bins[i] != winner:  # the lowest of equal cuts never follows an empty bin
                i += 1
            cut = member.X[rows[i], feature] if keys[i] else -np.inf
            if score > best or cut < best_cut:
                best, best_cut, best_side = score, cut, side
    return best, best_cut, best_side
