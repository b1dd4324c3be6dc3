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

from .binning import assign_bins
from .compiling import Array, Int, U, inner
from .lanes import WIDTH, full, largest, load, repeat_last, running_sum, store, where
from .narrowing import buckets_that_can_win
from .records import GINI, LEFT, RIGHT, Ranked, Search, Summary, Tally
from .scores import best_cuts


@inner
def fetch_buckets(data: Ranked, feature: int, rows: Array, keys: Array) -> tuple[int, int]:
    """Put the rows' bytes in `keys`; returns the lowest and the highest.

    A loop that only fetches lets the processor wait for many cache misses at once. A few rows
    have their features closer together in the copy that is stored by row.
    """
    is_dense = 32 * len(rows) > len(data.X)
    buckets = data.buckets[feature] if is_dense else data.buckets_by_row[:, feature]
    low, high = U(255), U(0)
    for i in range(len(rows)):
        bucket = keys[i] = U(buckets[rows[i]])
        low, high = min(low, bucket), max(high, bucket)
    return Int(low), Int(high)


@inner
def fill_buckets(keys: Array, shift: int, tally: Tally, n_terms: int, table: Array) -> None:
    for term in range(n_terms):
        channels, amounts = tally.channel[term], tally.amount[term]
        for i in range(len(keys)):
            table[channels[i], U(keys[i]) >> U(shift)] += amounts[i]


@inner
def best_bin(
    first: int, n_bins: int, carry: bool, tally: Tally, node: Summary, search: Search
) -> tuple[float, int]:
    """The best score of a cut in `table[:, first:first + n_bins]`, and the last bin on its left.

    With `carry`, the running sums start from `search.carried`. They always end there.
    """
    table, n_steps = search.table, (n_bins + WIDTH - 1) // WIDTH
    for k in range(node.n_channels):
        channel, carried = tally.present[k], load(search.carried, k, 0) if carry else full(0.0)
        for step in range(n_steps):
            sums = running_sum(load(table, channel, first + step * WIDTH))
            store(table, channel, first + step * WIDTH, sums + carried)
            carried = carried + repeat_last(sums)
        store(search.carried, k, 0, carried)
    scores, cuts = best_cuts(table, search.numbers, first, n_steps, tally, node)
    score = largest(scores)
    return score, -Int(largest(where(scores == score, 0.0 - cuts, -np.inf)))


@inner
def search_wide(
    ranks: Array, rows: Array, chosen: Array, side: int, tally: Tally, node: Summary, search: Search
) -> tuple[float, int, bool]:
    """(score, cut, any missing) of the best cut after one of `rows[chosen]`."""
    keys, bins = search.keys[: len(chosen)], search.bins[: len(chosen)]
    low, high, missing = len(ranks) + 1, 0, (len(ranks) + 1) * (side == RIGHT)
    for j in range(len(chosen)):
        rank = Int(ranks[rows[chosen[j]]])
        key = keys[j] = rank if rank else missing
        low, high = min(low, key), max(high, key)
    n_bins = assign_bins(keys, low, high, bins, search.words, search.ones_before)

    best, winner, first, width = -np.inf, 0, 0, search.table.shape[1]
    while first < n_bins:  # one round, unless classes x bins outgrow the table
        for term in range(node.n_terms):
            channels, amounts = tally.channel[term], tally.amount[term]
            for j in range(len(chosen)):
                at = U(bins[j]) - U(first)  # earlier bins wrap around to huge numbers
                if at < U(width):
                    search.table[channels[chosen[j]], at] += amounts[chosen[j]]
        carry = first > 0 or len(chosen) < len(rows)
        score, last_left = best_bin(0, min(n_bins - first, width), carry, tally, node, search)
        if score > best:
            best, winner = score, first + last_left
        first += width
    j = 0
    while bins[j] != winner:  # the lowest of equal cuts never follows an empty bin
        j += 1
    return best, Int(keys[j]), low == 0


@inner
def search_histogram(
    data: Ranked,
    feature: int,
    rows: Array,
    to_beat: float,
    tally: Tally,
    node: Summary,
    search: Search,
) -> tuple[float, int, int]:
    """The feature's best (score, cut, side for missing values), unless it loses to `to_beat`."""
    keys, table, is_narrow = search.keys[: len(rows)], search.table, data.is_narrow[feature]
    is_two_class = node.criterion == GINI and node.n_channels == 2
    shift = 0 if is_narrow else Int(len(rows) < 256) + Int(len(rows) < 96)
    chosen = search.all_rows[: len(rows)]
    best, best_cut, best_side = -np.inf, 0, LEFT

    for side in range(RIGHT + 1):
        if is_narrow or (is_two_class and not data.has_missing[feature]):
            low, high = fetch_buckets(data, feature, rows, keys)
            fill_buckets(keys, shift, tally, node.n_terms, table)
            if not is_narrow:
                low, high = buckets_that_can_win(
                    low >> shift, high >> shift, to_beat, tally, node, search
                )
                n_chosen = 0
                for i in range(len(rows) if low <= high else 0):
                    search.chosen[U(n_chosen)] = i
                    n_chosen += U((Int(keys[i]) >> shift) - low) <= U(high - low)
                if n_chosen == 0:
                    break
                chosen = search.chosen[:n_chosen]
        if is_narrow:
            any_missing = low == 0
            if side == RIGHT:  # missing values rank lowest; now try them as the highest
                high += 1
                for k in range(node.n_channels):
                    sums = table[tally.present[k]]
                    sums[high], sums[0] = sums[0], 0.0
            score, cut = best_bin(low, high - low + 1, False, tally, node, search)
        else:
            ranks = data.ranks[feature]
            score, cut, any_missing = search_wide(ranks, rows, chosen, side, tally, node, search)
        if score > best or (score == best and cut < best_cut):
            best, best_cut, best_side = score, cut, side
        if not any_missing:
            break
    return best, best_cut, best_side
