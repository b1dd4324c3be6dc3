"""The search for the commonest case: Gini, one output, no weights and no missing values.

Then all sums are counts, which float32 holds exactly, so eight candidates fit in one register. A
node's rows stay grouped by class, so a class's sums can stay in a register too.

A small node compares every row with every cut. A large one fills a coarse histogram for each
candidate, and bounds the gain within each bucket as `narrowing.py` explains. That holds for any
number of classes, since the gain is a sum of one convex term for each. Only the buckets that can
beat the best of all candidates are looked into. float32 only picks those: exact scores decide.

A node's rows are *items* (`items.py`). Here `Ranked.ranks` is by row.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import (
    WIDTH,
    Singles,
    full,
    higher,
    largest,
    load,
    narrowed,
    of_rows,
    singles,
    store,
    where,
    widened,
    word_of,
)
from ..words import between, extremes, lowest_bit, rescale
from .binning import assign_bins, choose_rows, order_by_group
from .criteria import better_half, halfway, squares_score
from .items import class_of, draws_of, move_items, row_of
from .records import CUT, MAX_BUCKET, SCORE, Counting, Growth, Summary

FEW_ROWS, FEW_DRAWS = 32, 4096  # of a small node; squares of so few draws are exact in float32
VALUES, CUTS = range(2)  # the rows of `Counting.tile`
WEIGHT, GAIN, BOUND = range(3)  # the rows of `Counting.by_bucket`
CACHE_BYTES = 2**18

N_BUCKETS = 256  # a cut is passed on as N_BUCKETS * its rank + its bucket
# From so many rows on a node gets twice the buckets, and again at each four times the rows.
FEWEST_BUCKETS, ROWS_FOR_MORE_BUCKETS = 32, 160
# Together these are far more than float32 can move the root of a gain.
RELATIVE_SLACK, SLACK_A_ROW = 1e-4, 2e-6
GAPS_TO_BRIDGE = 16  # a gap between promising buckets is short if so many would span them all


@inner
def is_small(items: Array, node: Summary) -> bool:
    return len(items) <= FEW_ROWS and node.weight < FEW_DRAWS


@inner
def add_class(sums: Any, left: Singles, total: float) -> Any:
    """Add one class's draws on the left to the weight there, and to each side's squares."""
    return sums[0] + left, sums[1] + left * left, sums[2] + (total - left) * (total - left)


@inner
def keep_better(best: Any, sums: Any, cut: Singles, node: Summary) -> Any:
    """Score eight cuts exactly. Keep each lane's best score, with the lowest cut that has it."""
    weight, rank = widened(sums[0]), widened(cut)
    score = squares_score(widened(sums[1]), widened(sums[2]), weight, node.weight - weight)
    is_allowed = (weight >= node.min_weight) & (node.weight - weight >= node.min_weight)
    is_better = is_allowed & ((score > best[0]) | ((score == best[0]) & (rank < best[1])))
    return where(is_better, score, best[0]), where(is_better, rank, best[1])


@inner
def search_small(
    items: Array, width: int, node: Summary, growth: Growth, counting: Counting
) -> None:
    """Try each row's rank as a cut, four vectors at a time. A row's cuts take `width` lanes."""
    tile, ranks, n_rows, zero = counting.tile, growth.data.ranks, len(items), singles(0.0)
    for i in range(n_rows):
        own = narrowed(of_rows(ranks[row_of(items[i])], counting.features, 0))
        store(tile, VALUES, i * WIDTH, own)
        store(tile, CUTS, i * width, own)
    best = full(-np.inf), full(np.inf)
    for step in range((n_rows * width + 4 * WIDTH - 1) >> 5):
        at, last = 4 * step * WIDTH, (n_rows - 1) * width
        cut_a, cut_b = load(tile, CUTS, at), load(tile, CUTS, min(at + WIDTH, last))
        cut_c = load(tile, CUTS, min(at + 2 * WIDTH, last))
        cut_d = load(tile, CUTS, min(at + 3 * WIDTH, last))
        sums_a = sums_b = sums_c = sums_d = zero, zero, zero
        i = 0
        for k in range(node.n_present):
            a = b = c = d = zero
            while i < counting.ends[k]:
                own, draws = load(tile, VALUES, i * WIDTH), singles(draws_of(items[U(i)]))
                a, b = a + where(own <= cut_a, draws, zero), b + where(own <= cut_b, draws, zero)
                c, d = c + where(own <= cut_c, draws, zero), d + where(own <= cut_d, draws, zero)
                i += 1
            total = counting.totals[k]
            sums_a, sums_b = add_class(sums_a, a, total), add_class(sums_b, b, total)
            sums_c, sums_d = add_class(sums_c, c, total), add_class(sums_d, d, total)
        best = keep_better(keep_better(best, sums_a, cut_a, node), sums_b, cut_b, node)
        best = keep_better(keep_better(best, sums_c, cut_c, node), sums_d, cut_d, node)
    if width < WIDTH:
        best = better_half(best[0], best[1])
    store(growth.search.lanes, SCORE, 0, best[0])
    store(growth.search.lanes, CUT, 0, best[1] * 256.0)


@inner
def fetch(items: Array, feature: int, growth: Growth, fetched: Array) -> None:
    """Fetch the items' buckets. A few rows have their features closer together by row."""
    data = growth.data
    if len(items) > len(data.X) >> 4 or data.buckets.size < CACHE_BYTES:
        by_column = data.buckets[feature]
        for i in range(len(items)):
            fetched[i] = by_column[row_of(items[i])]
    else:
        for i in range(len(items)):
            fetched[i] = data.buckets_by_row[row_of(items[i]), U(feature)]


@inner
def squeeze(buckets: Array, n_rows: int, most: int, lane: int, counting: Counting) -> int:
    """Count the buckets from the lowest, and halve them to at most `most`. Return how many."""
    low, high, first, n_words = MAX_BUCKET, 0, buckets[0], (n_rows + 63) >> 6
    for i in range(64):  # fills up the last word
        buckets[U(n_rows + i)] = first
    for word in range(n_words):
        least, greatest = extremes(buckets, 64 * word)
        low, high = min(low, least), max(high, greatest)
    shift = 0
    while (high - low) >> shift >= most:
        shift += 1
    for word in range(n_words):
        rescale(buckets, 64 * word, low, shift)
    counting.lowest[lane] = low
    return ((high - low) >> shift) + 1


@inner
def fill(items: Array, first: int, n_lanes: int, counting: Counting) -> None:
    """Add the draws to the histograms of some lanes, whose additions do not wait for each other."""
    for i in range(len(items)):
        counts, draws = counting.counts[class_of(items[i])], draws_of(items[i])
        for lane in range(first, first + n_lanes):
            counts[U(counting.fetched[U(lane), i]) * U(WIDTH) + U(lane)] += draws


@inner
def sum_on(left: Singles, k: int, own: int, at: int, counting: Counting) -> Singles:
    """Move a bucket of class `own`, the node's k-th, from the histograms into the running sums."""
    left = left + load(counting.counts, own, at)
    store(counting.counts, own, at, 0.0)
    store(counting.sums, k, at + WIDTH, left)
    return left


@inner
def note_gain(weight: Singles, squares: Singles, at: int, node: Summary, table: Array) -> Singles:
    is_allowed = (weight >= node.min_weight) & (node.weight - weight >= node.min_weight)
    gain = where(is_allowed, squares / sides(weight, node), -1.0)
    store(table, GAIN, at, gain)
    return gain


@inner
def gains_at_edges(n_buckets: int, present: Array, node: Summary, counting: Counting) -> Singles:
    """Turn the histograms into running sums, and return each lane's best gain after a bucket."""
    sums, by_bucket, zero = counting.sums, counting.by_bucket, singles(0.0)
    best = zero
    if node.n_present == 2:  # both classes have the same term, and their sums stay in registers
        first, second, total = zero, zero, counting.totals[0]
        first_class, second_class = present[0], present[1]
        for b in range(n_buckets):
            at = b * WIDTH
            first = sum_on(first, 0, first_class, at, counting)
            second = sum_on(second, 1, second_class, at, counting)
            store(by_bucket, WEIGHT, at, first + second)
            gap = imbalance(first + second, first, total, node)
            best = higher(note_gain(first + second, 2.0 * gap * gap, at, node, by_bucket), best)
        return best
    for k in range(node.n_present):
        left, own = zero, present[k]
        for b in range(n_buckets):
            at = b * WIDTH
            left = sum_on(left, k, own, at, counting)
            store(by_bucket, WEIGHT, at, left + load(by_bucket, WEIGHT, at) if k else left)
    for b in range(n_buckets):
        weight, squares = load(by_bucket, WEIGHT, b * WIDTH), zero
        for k in range(node.n_present):
            gap = imbalance(weight, load(sums, k, (b + 1) * WIDTH), counting.totals[k], node)
            squares = squares + gap * gap
        best = higher(note_gain(weight, squares, b * WIDTH, node, by_bucket), best)
    return best


@inner
def imbalance(weight: Singles, left: Singles, total: float, node: Summary) -> Singles:
    """Give a class's draws on the left beyond its fair share, times the node's weight."""
    return left * (node.weight - weight) - (total - left) * weight


@inner
def sides(weight: Singles, node: Summary) -> Singles:
    """Squared imbalances over this are the gain, times the node's weight."""
    return higher(weight * (node.weight - weight), singles(1.0))


@inner
def bound_gains(n_buckets: int, node: Summary, counting: Counting) -> None:
    """Bound the gain of a cut within each bucket, by each class's four corners."""
    sums, by_bucket, zero = counting.sums, counting.by_bucket, singles(0.0)
    is_pair = node.n_present == 2  # then both classes have the same term
    for k in range(1 if is_pair else node.n_present):
        total, before, left_before, edge_before = counting.totals[k], zero, zero, zero
        for b in range(n_buckets):
            at = b * WIDTH
            weight, left = load(by_bucket, WEIGHT, at), load(sums, k, at + WIDTH)
            class_first, class_last = before + (left - left_before), weight - (left - left_before)
            gap = imbalance(weight, left, total, node)
            gap_a = imbalance(class_first, left, total, node)
            gap_b = imbalance(class_last, left_before, total, node)
            edge = gap * gap / sides(weight, node)
            corner = higher(
                gap_a * gap_a / sides(class_first, node), gap_b * gap_b / sides(class_last, node)
            )
            bound = higher(higher(edge, edge_before), corner) * (1.0 + is_pair)
            bound = bound + load(by_bucket, BOUND, at) if k else bound
            store(by_bucket, BOUND, at, where(weight > before, bound, -1.0))
            before, left_before, edge_before = weight, left, edge


@inner
def offer(
    lane: int, cut: int, weight: float, left: float, right: float, node: Summary, lanes: Array
) -> None:
    """Score a cut exactly, from each side's squares. A lane is offered its cuts in rising order."""
    if min(weight, node.weight - weight) >= node.min_weight:
        score = squares_score(left, right, weight, node.weight - weight)
        if score > lanes[SCORE, lane]:
            lanes[SCORE, lane], lanes[CUT, lane] = score, cut


@inner
def sums_before(
    bucket: int, lane: int, node: Summary, counting: Counting
) -> tuple[float, float, float]:
    """Fill `counting.left` for the cut before a bucket. Return its weight and both squares."""
    weight, left, right = 0.0, 0.0, 0.0
    for k in range(node.n_present):
        own = counting.left[k] = np.float64(counting.sums[k, U(bucket * WIDTH + lane)])
        other = counting.totals[k] - own
        weight, left, right = weight + own, left + own * own, right + other * other
    return weight, left, right


@inner
def look_into(
    items: Array, lane: int, low: int, high: int, node: Summary, growth: Growth, counting: Counting
) -> None:
    """Offer every cut among the rows of one lane's buckets from `low` to `high`."""
    data, search, feature = growth.data, growth.search, counting.features[lane]
    n_chosen = choose_rows(counting.fetched[lane], len(items), low, high, search.chosen)
    chosen = search.chosen[:n_chosen]
    keys, bins, least, most = search.keys[: len(chosen)], search.bins[: len(chosen)], 2**32, 0
    for j in range(len(chosen)):
        rank = keys[j] = data.ranks[row_of(items[chosen[j]]), feature]
        least, most = min(least, Int(rank)), max(most, Int(rank))
    n_bins = assign_bins(keys, least, most, bins, search.words, search.ones_before)
    order_by_group(bins, n_bins, counting.starts, counting.ordered)

    run_of = counting.starts  # by class
    for k in range(node.n_present):
        run_of[growth.sums.present[k]] = k
    weight, left, right = sums_before(low, lane, node, counting)
    for j in range(len(chosen)):
        at = counting.ordered[j]
        item = items[chosen[at]]
        k, draws = run_of[class_of(item)], draws_of(item)
        own, other = counting.left[k], counting.totals[k] - counting.left[k]
        weight, counting.left[k] = weight + draws, own + draws
        left, right = left + draws * (2 * own + draws), right - draws * (2 * other - draws)
        if j + 1 == len(chosen) or keys[counting.ordered[j + 1]] != keys[at]:
            cut = N_BUCKETS * Int(keys[at]) + Int(data.buckets_by_row[row_of(item), feature])
            offer(lane, cut, weight, left, right, node, search.lanes)


@inner
def search_large(
    items: Array, n_lanes: int, to_beat: float, node: Summary, growth: Growth, counting: Counting
) -> None:
    """Find the best cut of each lane that can have the best of all, and beat the gain `to_beat`."""
    n_rows = len(items)
    lanes = growth.search.lanes
    by_bucket = counting.by_bucket
    n_buckets = 0
    wide = U(0)
    most, enough_rows = FEWEST_BUCKETS, ROWS_FOR_MORE_BUCKETS
    while most < N_BUCKETS and n_rows >= enough_rows:
        most, enough_rows = 2 * most, 4 * enough_rows
    for lane in range(n_lanes):
        fetch(items, counting.features[lane], growth, counting.fetched[lane])
    for lane in range(n_lanes):
        is_wide = growth.data.n_ranks[counting.features[lane]] > MAX_BUCKET
        allowed = most if is_wide else N_BUCKETS
        n_used = squeeze(counting.fetched[lane], n_rows, allowed, lane, counting)
        n_buckets = max(n_buckets, n_used)
        wide |= U(is_wide) << U(lane)
    # With a constant number of lanes, the loop over them is unrolled.
    first = 0
    while first < n_lanes:
        size = 3 if n_lanes - first in (5, 6) else min(4, n_lanes - first)
        if size == 4:
            fill(items, first, 4, counting)
        elif size == 3:
            fill(items, first, 3, counting)
        elif size == 2:
            fill(items, first, 2, counting)
        else:
            fill(items, first, 1, counting)
        first += size

    best_edge = largest(gains_at_edges(n_buckets, growth.sums.present, node, counting))
    top = max(best_edge, to_beat * node.weight)
    bar = singles(max(0.0, np.sqrt(top) * (1 - RELATIVE_SLACK) - SLACK_A_ROW * node.weight) ** 2)
    store(lanes, SCORE, 0, -np.inf)
    narrow = ~wide & U(2**n_lanes - 1)
    if narrow:  # their buckets are their ranks, so all their cuts are edges
        for b in range(n_buckets):
            bits = word_of(load(by_bucket, GAIN, b * WIDTH) >= bar) & narrow
            while bits:
                lane, bits = lowest_bit(bits), bits & (bits - U(1))
                weight, left, right = sums_before(b + 1, lane, node, counting)
                rank = b + counting.lowest[lane]  # which is also its bucket
                offer(lane, N_BUCKETS * rank + rank, weight, left, right, node, lanes)
    if wide:
        bound_gains(n_buckets, node, counting)
        alive, any_alive = growth.search.fetched[0], U(0)  # by bucket, a bit for each lane
        for b in range(n_buckets):
            alive[b] = word_of(load(by_bucket, BOUND, b * WIDTH) >= bar) & wide
            any_alive |= U(alive[b])
        while any_alive:
            lane, any_alive, b = lowest_bit(any_alive), any_alive & (any_alive - U(1)), 0
            while b < n_buckets:
                if alive[b] >> lane & 1:
                    low = high = b
                    longest_gap = 1 + n_buckets // GAPS_TO_BRIDGE  # one look is quicker than two
                    while b < min(n_buckets, high + 1 + longest_gap):
                        high, b = b if alive[b] >> lane & 1 else high, b + 1
                    look_into(items, lane, low, high, node, growth, counting)
                else:
                    b += 1


@inner
def rows_beside(
    items: Array, chosen: Array, feature: int, rank: int, ranks: Array, turns: Array
) -> tuple[int, int]:
    """Give the chosen items their turns by rank. Return the rows just below and above the cut."""
    below = above = ~U(0)  # the distance from the cut in the high half, the row in the low
    for j in range(len(chosen)):
        row = row_of(items[chosen[j]])
        distance = Int(ranks[row, U(feature)]) - rank
        turns[chosen[j]] = MAX_BUCKET * (distance > 0)
        below = min(below, U(-distance) << U(32) | row)  # on the wrong side it wraps around
        above = min(above, U(distance - 1) << U(32) | row)
    return Int(row_of(below)), Int(row_of(above))


@inner
def first_in(buckets: Array, bucket: int) -> int:
    """Return the first place of a bucket that is known to be there."""
    at = 0
    while not between(buckets, at, bucket, bucket):
        at += 64
    return at + lowest_bit(between(buckets, at, bucket, bucket))


@inner
def divide_items(
    items: Array, node: Any, cut: int, summary: Summary, growth: Growth, counting: Counting
) -> int:
    """Note the rows beside the cut, move the items to their sides, and return how many go left.

    A `cut` is 256 times the highest rank that goes left, plus that rank's bucket.
    """
    data, feature, n_rows = growth.data, node["feature"], len(items)
    rank, bucket, turns, chosen = cut >> 8, cut & 255, counting.fetched[0], growth.search.chosen
    if is_small(items, summary):
        chosen, bucket = growth.search.all_rows[:n_rows], 0
    else:  # only rows from the cut's bucket to the next one need their ranks
        fetch(items, feature, growth, turns)
        gap = np.uint8(MAX_BUCKET)
        for i in range(n_rows):
            gap = min(gap, np.uint8(turns[i] - bucket - 1))  # lower ones wrap around
        end = min(MAX_BUCKET, bucket + 1 + Int(gap))
        if data.n_ranks[feature] > MAX_BUCKET:
            chosen = chosen[: choose_rows(turns, n_rows, bucket, end, chosen)]
        else:  # the buckets are the ranks, so one row of each will do
            chosen = chosen[:2]
            chosen[0], chosen[1] = first_in(turns, bucket), first_in(turns, end)
    node["below"], node["above"] = rows_beside(items, chosen, feature, rank, data.ranks, turns)
    return move_items(items, turns, min(bucket, MAX_BUCKET - 1), growth.queues.spare_rows)


@inner
def place_thresholds(nodes: Array, X: Array) -> None:
    """Put each threshold between its two rows. Done last, the waits for X's memory overlap."""
    for i in range(len(nodes)):
        node = nodes[i]
        is_split = U(node["step"] > 0)  # a leaf reads row 0, which spares a branch
        feature = node["feature"] * is_split
        low, high = X[node["below"] * is_split, feature], X[node["above"] * is_split, feature]
        node["threshold"] = halfway(low, high)
