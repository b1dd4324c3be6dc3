"""Turn a node's rows into sums, in one form for every criterion.

Each row adds a few *terms* to *channels*, and a split is judged by the channels' sums on its
two sides:

    classification   its weight, to the channel of its class, once for each output
    regression       its weight to channel 0, and weight x target to channel 1 + output
    both             its count to the last channel, if `min_samples_leaf` and weights need it

All sums are exact, for the reasons that `trees/criteria.py` gives.
"""

from __future__ import annotations

from typing import Any

from ....base import arithmetic
from ....base.arrays import Array
from ..compiling import Int, U, inner
from .records import Controls, Member, NodeSums

scale_to_one = inner(arithmetic.scale_to_one)
on_grid: Any = inner(arithmetic.on_grid)


@inner
def sum_weights(member: Member, rows: Array, amount: Array) -> tuple[float, float]:
    """Put each row's weight in `amount[0]`, and its count in `amount[-1]`.

    Returns the node's count, and the scale of its weights.
    """
    whole_count, heaviest, has_weights = U(0), 0.0, len(member.weights) > 0
    for i in range(len(rows)):
        amount[0, i] = amount[-1, i] = member.counts[rows[i]]
        whole_count += U(member.counts[rows[i]])
        if has_weights:
            heaviest = max(heaviest, member.weights[rows[i]])
    count = float(Int(whole_count))
    if not has_weights:
        return count, 1.0
    scale = scale_to_one(heaviest)
    for i in range(len(rows)):
        # However light a row is, it keeps a step of the grid.
        amount[0, i] *= on_grid(max(member.weights[rows[i]] * scale, count * 2.0**-48), count)
    return count, scale


@inner
def sum_classes(
    member: Member, rows: Array, controls: Controls, sums: NodeSums
) -> tuple[int, float]:
    """Return how many classes are present, and their weight."""
    total, present, has_weights = sums.total, sums.present, len(member.weights) > 0
    # An addition must wait for the last one to the same place, so a large node adds in four.
    parts, last_part = sums.parts, 3 if len(rows) > 4 * controls.n_out_columns else 0
    for output in range(len(member.classes)):
        classes = member.classes[output]
        channels, amounts = sums.channel[output], sums.amount[output]
        for i in range(len(rows)):
            amount = sums.amount[0, i] if has_weights else float(member.counts[rows[i]])
            channel = classes[rows[i]]
            channels[i], amounts[i] = channel, amount
            parts[U(i & last_part), channel] += amount
    for part in range(1, last_part + 1):
        for out_column in range(controls.n_out_columns):
            parts[0, out_column] = parts[0, out_column] + parts[part, out_column]
            parts[part, out_column] = 0.0
    n_present, weight = U(0), 0.0
    for out_column in range(controls.n_out_columns):
        present[n_present] = out_column
        total[out_column] = parts[0, out_column]
        parts[0, out_column] = 0.0
        n_present += U(total[out_column] > 0.0)
    present[n_present] = controls.n_out_columns  # the channel of the counts
    for k in range(n_present):
        if present[k] < controls.n_first_classes:
            weight += total[present[k]]
    return Int(n_present), weight


@inner
def sum_targets(
    member: Member, rows: Array, count: float, is_centred: bool, sums: NodeSums
) -> float:
    """Centre and scale the targets, lest an offset eat their digits. Returns the scale."""
    y, has_weights, widest, highest = member.targets, len(member.weights) > 0, 0.0, 0.0
    for output in range(len(y)):
        low = high = y[output, rows[0]]
        for i in range(len(rows)):
            low, high = min(low, y[output, rows[i]]), max(high, y[output, rows[i]])
        sums.centre[output] = low + (high - low) / 2
        widest, highest = max(widest, high - low), max(highest, high)
    if widest > 0.0 and not is_centred:
        widest = highest
        for output in range(len(y)):
            sums.centre[output] = 0.0
    scale = scale_to_one(widest) / 2 if widest > 0.0 else 0.0
    for output in range(len(y)):
        weight, total, centre = 0.0, 0.0, sums.centre[output]
        for i in range(len(rows)):
            drawn, target = sums.amount[-1, i], (y[output, rows[i]] - centre) * scale
            if has_weights:
                target = sums.amount[0, i] / drawn * target
            amount = drawn * on_grid(target, count)
            sums.amount[1 + output, i] = amount
            weight, total = weight + sums.amount[0, i], total + amount
        sums.total[0], sums.total[1 + output] = weight, total
    return scale
