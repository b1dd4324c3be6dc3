"""With two classes or one target, rule out most cuts of a feature from a coarse histogram.

Draw what lies left of a cut as a point (weight, sum), where the sum is of weight x target and a
class counts as a target of 0 or 1. Each row moves the point by a step whose slope is its target. So
within a bucket the point stays in a parallelogram, whose sides have the lowest and the highest
slope. The fall in squared error, in Gini's index or in entropy is convex, so no point in there
beats all four corners. A bucket whose corners all lose to a known split, of any candidate, needs no
closer look. The tree is the same as without this step.

Few of a regression's targets are near the extremes, so it has a second bound: within a bucket, the
sum strays from its fair share by no more than the bucket's rows deviate from the node's mean.
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....trees.criteria import ENTROPY
from ..compiling import Int, inner
from ..lanes import (
    WIDTH,
    Lanes,
    any_of,
    full,
    higher,
    largest,
    load,
    lower,
    n_vectors,
    repeat_last,
    running_sum,
    smallest,
    store,
    where,
)
from .criteria import split_score, sums_squares, x_log_x
from .records import NodeSums, Search, Summary

SLACK = 1e-12  # of the node's weight: far more than rounding can move a score
ROUNDING = 1e-6  # likewise for a sum of deviations, which is not exact
DEVIATIONS = 2  # the term and channel of the counts, which a node that is narrowed does not use
ROWS_FOR_ENTROPY = 128  # with fewer, the corners take more logarithms than they spare
BEFORE_A, BEFORE_B, BOUND = range(3)  # the rows of a lane's `search.corners`


@inner
def slopes_in(n_rows: int, sums: NodeSums, node: Summary) -> tuple[float, float]:
    """Return the lowest and the highest slope. They are equal where this step cannot serve.

    For a regression, also note how far each row deviates from the mean.
    """
    has_rows_enough = node.criterion == ENTROPY and n_rows >= ROWS_FOR_ENTROPY
    if not ((sums_squares(node.criterion) or has_rows_enough) and node.n_channels == 2):
        return 0.0, 0.0
    if node.has_classes:
        return 0.0, 1.0
    amount, mean = sums.amount, sums.total[1] / node.weight
    low, high = full(0.0), full(0.0)  # the targets are centred
    for vector in range(n_vectors(n_rows)):
        at = vector * WIDTH
        weights, amounts = load(amount, 0, at), load(amount, 1, at)
        deviations = amounts - mean * weights
        store(amount, DEVIATIONS, at, higher(deviations, 0.0 - deviations))
        slopes = amounts / weights  # NaN beyond the last row, which is neither lower nor higher
        low, high = lower(slopes, low), higher(slopes, high)
    return smallest(low), largest(high)


@inner
def coarseness(n_rows: int, node: Summary) -> int:
    """Tell how often the buckets are halved: the fewer rows, the fewer buckets."""
    n_rows >>= 3 * (node.criterion == ENTROPY)  # whose corners take longer
    return Int(n_rows < 1024) + Int(n_rows < 256) + Int(n_rows < 80)


@inner
def gain(
    weight: Lanes, total: Lanes, node_total: float, unsplit: float, is_entropy: bool, node: Summary
) -> Lanes:
    """Return the fall in impurity with this point on the left, times the node's weight."""
    if is_entropy:
        right_weight, right_total = node.weight - weight, node_total - total
        left = x_log_x(total) + x_log_x(weight - total)
        right = x_log_x(right_total) + x_log_x(right_weight - right_total)
        return (split_score(ENTROPY, left, right, weight, node) - unsplit) * node.weight
    imbalance, sides = total * node.weight - weight * node_total, weight * (node.weight - weight)
    n_terms = 1.0 + node.has_classes  # Gini's index counts each class's squared error
    return where(sides > 0.0, imbalance * imbalance / sides, 0.0) * n_terms


@inner
def bound_by_deviations(
    weights: tuple[Lanes, Lanes], middle: Lanes, deviations: Lanes, total: float, node: Summary
) -> Lanes:
    """Bound the gain within buckets, from the `weights` at their edges and the sum midway."""
    imbalance = middle * node.weight - (weights[0] + weights[1]) * (0.5 * total)
    margin = (deviations * (0.5 + ROUNDING) + ROUNDING * node.weight) * node.weight
    reach = higher(imbalance, 0.0 - imbalance) + margin
    lightest = higher(lower(weights[0], node.weight - weights[1]), full(node.min_weight))
    return reach * reach / (lightest * (node.weight - lightest))


@inner
def bound_buckets(
    n_steps: int,
    lone: int,
    slopes: tuple[float, float],
    unsplit: float,
    is_entropy: bool,
    corners: Array,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> tuple[float, float]:
    """Fill the `corners` and clear the table. Return the best gain at an edge, and the best bound.

    Bucket `lone` has one value, and so no cut inside it.
    """
    table, (low, high) = search.table, slopes
    channel_a, channel_b = sums.present[0], sums.present[1]
    total_b, per_slope = sums.total[channel_b], 1 / (high - low)
    a, b, best_edge, best_bound = full(0.0), full(0.0), full(0.0), full(0.0)
    for step in range(n_steps):
        at = step * WIDTH
        own_a, own_b = load(table, channel_a, at), load(table, channel_b, at)
        store(table, channel_a, at, 0.0)
        store(table, channel_b, at, 0.0)
        a, b = running_sum(own_a) + repeat_last(a), running_sum(own_b) + repeat_last(b)
        weight, own_weight = (a + b, own_a + own_b) if node.has_classes else (a, own_a)

        steep = (own_b - low * own_weight) * per_slope  # the weight on the side of highest slope
        flat = own_weight - steep
        edge = gain(weight, b, total_b, unsplit, is_entropy, node)
        off_edge = higher(
            gain(weight - steep, b - steep * high, total_b, unsplit, is_entropy, node),
            gain(weight - flat, b - flat * low, total_b, unsplit, is_entropy, node),
        )
        if not node.has_classes:
            edges, deviations = (a - own_a, a), load(table, DEVIATIONS, at)
            store(table, DEVIATIONS, at, 0.0)
            second = bound_by_deviations(edges, b - own_b * 0.5, deviations, total_b, node)
            off_edge = lower(second, off_edge)
        bound = where(load(search.numbers, 0, at) == lone, edge, higher(edge, off_edge))
        allowed = (weight >= node.min_weight) & (node.weight - weight >= node.min_weight)
        best_edge = higher(where(allowed, edge, 0.0), best_edge)
        best_bound = higher(bound, best_bound)
        store(corners, BEFORE_A, at, a - own_a)
        store(corners, BEFORE_B, at, b - own_b)
        store(corners, BOUND, at, bound)

    return largest(best_edge), largest(best_bound)


@inner
def next_stretch(
    step: int, n_steps: int, bar: float, corners: Array, search: Search
) -> tuple[int, int, int]:
    """Find the first and the last bucket of the next stretch that can win, from this step on.

    Also returns the step to go on from, and leaves the sums before the stretch in `search.carried`.
    If there is none, first > last.
    """
    while step < n_steps and not any_of(load(corners, BOUND, step * WIDTH) >= bar):
        step += 1
    if step >= n_steps:
        return 1, 0, step
    minus_first, last = full(-np.inf), full(-np.inf)
    while step < n_steps and any_of(load(corners, BOUND, step * WIDTH) >= bar):
        can_win = load(corners, BOUND, step * WIDTH) >= bar
        bucket = load(search.numbers, 0, step * WIDTH)
        minus_first = where(can_win, higher(0.0 - bucket, minus_first), minus_first)
        last = where(can_win, bucket, last)
        step += 1
    first = -Int(largest(minus_first))
    store(search.carried, 0, 0, corners[BEFORE_A, first])
    store(search.carried, 1, 0, corners[BEFORE_B, first])
    # A bucket's fourth corner is the edge of the one before, so it stays whenever that one does.
    return first, Int(largest(last)) + 1, step
