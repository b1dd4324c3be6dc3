"""With two classes, rule out most cuts of a feature from a coarse histogram.

Draw the weights left of a cut as a point (a, b), an axis for each class. As the cut moves through
a bucket, the point climbs from one corner of a rectangle to the opposite one, on a staircase that
the histogram does not show. The Gini gain is convex, so no point of the rectangle beats all its
corners. A bucket whose corners all lose to a known split needs no closer look. The tree is the
same as without this step.
"""

from __future__ import annotations

import numpy as np

from .compiling import Int, inner
from .lanes import WIDTH, Lanes, full, largest, load, repeat_last, running_sum, store, where
from .records import Search, Summary, Tally

SLACK = 1e-12  # of the node's weight: far more than rounding can move a score
BEFORE_A, BEFORE_B, BOUND = range(3)  # the rows of `search.corners`


@inner
def gain(a: Lanes, b: Lanes, total_a: float, total_b: float) -> Lanes:
    """The Gini gain of having (a, b) on the left, times half the node's weight."""
    imbalance, sides = a * total_b - b * total_a, (a + b) * ((total_a + total_b) - (a + b))
    return where(sides > 0.0, imbalance * imbalance / sides, 0.0)


@inner
def higher(first: Lanes, second: Lanes) -> Lanes:
    return where(first > second, first, second)


@inner
def buckets_that_can_win(
    high: int, lone: int, to_beat: float, tally: Tally, node: Summary, search: Search
) -> tuple[int, int]:
    """The first and the last bucket that may hold the best cut; first > last if none can.

    Bucket `lone` has one value, and so no cut inside it.
    It clears the table, and leaves the sums before the first bucket in `search.carried`.
    """
    table, corners = search.table, search.corners
    class_a, class_b = tally.present[0], tally.present[1]
    total_a, total_b = tally.total[class_a], tally.total[class_b]
    n_steps = high // WIDTH + 1
    a, b, best_edge, best_bound = full(0.0), full(0.0), full(0.0), full(0.0)
    for step in range(n_steps):
        at = step * WIDTH
        own_a, own_b = load(table, class_a, at), load(table, class_b, at)
        store(table, class_a, at, 0.0)
        store(table, class_b, at, 0.0)
        a, b = running_sum(own_a) + repeat_last(a), running_sum(own_b) + repeat_last(b)
        edge = gain(a, b, total_a, total_b)
        off_edge = higher(
            gain(a - own_a, b, total_a, total_b), gain(a, b - own_b, total_a, total_b)
        )
        off_edge = where(load(search.numbers, 0, at) == lone, 0.0, off_edge)
        allowed = (a + b >= node.min_weight) & (node.weight - (a + b) >= node.min_weight)
        best_edge = higher(where(allowed, edge, 0.0), best_edge)
        best_bound = higher(higher(edge, off_edge), best_bound)
        store(corners, BEFORE_A, at, a - own_a)
        store(corners, BEFORE_B, at, b - own_b)
        store(corners, BOUND, at, higher(edge, off_edge))

    known = (to_beat * node.weight - (total_a * total_a + total_b * total_b)) / 2
    bar = max(largest(best_edge), known) - SLACK * node.weight * node.weight
    if largest(best_bound) < bar:
        return 1, 0
    minus_first, last = full(-np.inf), full(-np.inf)
    for step in range(n_steps):
        can_win = load(corners, BOUND, step * WIDTH) >= bar
        bucket = load(search.numbers, 0, step * WIDTH)
        minus_first = where(can_win, higher(0.0 - bucket, minus_first), minus_first)
        last = where(can_win, bucket, last)
    # A bucket's fourth corner is the edge of the one before, so it stays whenever that one does.
    first = -Int(largest(minus_first))
    store(search.carried, 0, 0, corners[BEFORE_A, first])
    store(search.carried, 1, 0, corners[BEFORE_B, first])
    return first, Int(largest(last)) + 1
