"""The absolute error of both sides of every cut, in time that is linear in the rows.

The node's rows stand in a linked list, in the order of their targets. Taking them out one by one,
in the order of a feature, moves the median by a step or two each time.
"""

from __future__ import annotations

from ....base.arrays import Array
from ....trees import criteria
from ..compiling import Int, inner
from .binning import order_by_rank
from .records import LEFT, RIGHT, Extras, Medians, NodeSums, Search, Summary

WEIGHT, TOTAL, TARGET = range(3)
LOWER, HIGHER = range(2)

absolute_loss = inner(criteria.absolute_loss)


@inner
def node_medians(
    y: Array, rows: Array, at: int, sums: NodeSums, node: Summary, search: Search, extras: Extras
) -> float:
    """Order the node's targets, note its medians, and return its loss."""
    medians, loss = extras.medians, 0.0
    for output in range(len(y)):
        for i in range(len(rows)):
            search.keys[i] = medians.target_ranks[output, rows[i]]
        order_by_rank(len(rows), search, extras)
        amounts, weight_below, total_below, low, high = medians.amounts[output], 0.0, 0.0, -1, -1
        for place in range(1, len(rows) + 1):
            i = extras.ordered[place - 1]
            medians.place[output, i] = place
            weight, total = sums.amount[0, i], sums.amount[1 + output, i]
            target = (y[output, rows[i]] - sums.centre[output]) * node.target_scale
            amounts[place, WEIGHT] = weight
            amounts[place, TOTAL] = total
            amounts[place, TARGET] = target
            if low < 0 and 2.0 * (weight_below + weight) >= node.weight:
                low, whole = Int(i), sums.total[1 + output]
                loss += absolute_loss(node.weight, whole, weight_below, total_below, target)
            if high < 0 and 2.0 * (weight_below + weight) > node.weight:
                high = Int(i)
            weight_below, total_below = weight_below + weight, total_below + total
        lower, upper = y[output, rows[low]], y[output, rows[high]]
        medians.by_node[at, output] = lower + (upper - lower) / 2
    return loss


@inner
def add_losses(
    side: int, ordered: Array, first: int, output: int, sums: NodeSums, medians: Medians
) -> None:
    """Find the loss on one side of each cut of `ordered`, which starts at `first` and wraps."""
    n, amounts, neighbours = len(ordered), medians.amounts[output], medians.neighbours
    for place in range(n + 2):
        neighbours[place, LOWER], neighbours[place, HIGHER] = place - 1, place + 1
    weight, total = sums.total[0], sums.total[1 + output]
    median, weight_below, total_below = 1, 0.0, 0.0
    for step in range(n - 1):
        n_left = n - 1 - step if side == LEFT else step + 1
        at = first + (n_left if side == LEFT else step)
        gone = Int(medians.place[output, ordered[at - n if at >= n else at]])
        lower, higher = neighbours[gone, LOWER], neighbours[gone, HIGHER]
        neighbours[lower, HIGHER], neighbours[higher, LOWER] = higher, lower
        weight, total = weight - amounts[gone, WEIGHT], total - amounts[gone, TOTAL]
        weight_below -= amounts[gone, WEIGHT] * (gone < median)
        total_below -= amounts[gone, TOTAL] * (gone < median)
        median = higher if gone == median else median

        while 2.0 * weight_below >= weight:
            median = neighbours[median, LOWER]
            weight_below -= amounts[median, WEIGHT]
            total_below -= amounts[median, TOTAL]
        while 2.0 * (weight_below + amounts[median, WEIGHT]) < weight:
            weight_below += amounts[median, WEIGHT]
            total_below += amounts[median, TOTAL]
            median = neighbours[median, HIGHER]
        middle = medians.middles[side, n_left] = amounts[median, TARGET]
        loss = absolute_loss(weight, total, weight_below, total_below, middle)
        medians.losses[side, n_left] = loss + (medians.losses[side, n_left] if output else 0.0)


@inner
def find_losses(ordered: Array, first: int, sums: NodeSums, medians: Medians) -> None:
    for output in range(len(medians.place)):
        for side in range(RIGHT + 1):
            add_losses(side, ordered, first, output, sums, medians)
        for n_left in range(1, len(ordered)):
            differs = medians.middles[LEFT, n_left] != medians.middles[RIGHT, n_left]
            medians.differ[n_left] = differs or (output > 0 and medians.differ[n_left])
