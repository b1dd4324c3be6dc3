"""Turn a node's rows into sums, in one form for every criterion.

Each row adds a few *terms* to *channels*, and a split is judged by the channels' sums on its
two sides:

    classification   its weight, to the channel of its class, once for each output
    regression       its weight to channel 0, and weight x target to channel 1 + output
    both             its count to the last channel, if `min_samples_leaf` and weights need it

Amounts are scaled by powers of two and rounded to a grid, as fine as float64 allows, on which
all their sums are exact. So no sum depends on the order of the rows, a light child does not
vanish in `total - left`, and two features that divide the rows alike tie exactly.
"""

from __future__ import annotations

import math

from .compiling import Array, Int, U, inner
from .lanes import full, largest
from .records import ENTROPY, SQUARED_ERROR, Member, Settings, Summary, Tally
from .scores import x_log_x


@inner
def scale_to_one(value: float) -> float:
    """The power of two that brings a positive value into [1, 2)."""
    return math.ldexp(1.0, min(1 - math.frexp(value)[1], 1000))


@inner
def on_grid(value: float, count: float) -> float:
    """Round a value within ±2 so that sums of `count` such values are exact."""
    return (value + 8.0 * count) - 8.0 * count


@inner
def tally_weights(member: Member, rows: Array, amount: Array) -> tuple[float, float, float]:
    """Put each row's weight in `amount[0]` and its count in `amount[-1]`.

    Returns the node's count, its weight, and the scale of that weight.
    """
    last, whole_count = len(amount) - 1, 0
    for i in range(len(rows)):
        drawn = Int(member.counts[rows[i]])
        amount[0, i] = amount[last, i] = drawn
        whole_count += drawn
    count = float(whole_count)
    if len(member.weights) == 0:
        return count, count, 1.0
    heaviest = 0.0
    for i in range(len(rows)):
        heaviest = max(heaviest, member.weights[rows[i]])
    scale, weight = scale_to_one(heaviest), 0.0
    for i in range(len(rows)):
        # However light a row is, it keeps a step of the grid.
        amount[0, i] *= on_grid(max(member.weights[rows[i]] * scale, count * 2.0**-48), count)
        weight += amount[0, i]
    return count, weight, scale


@inner
def tally_classes(y: Array, rows: Array, n_slots: int, tally: Tally) -> int:
    """Returns how many classes are present."""
    for slot in range(n_slots):
        tally.total[slot] = 0.0
    for output in range(len(y)):
        for i in range(len(rows)):
            channel, weight = U(Int(y[output, rows[i]])), tally.amount[0, i]
            tally.channel[output, i], tally.amount[output, i] = channel, weight
            tally.total[channel] += weight
    n_present = 0
    for slot in range(n_slots):
        tally.present[U(n_present)] = slot
        n_present += tally.total[slot] > 0.0
    tally.present[U(n_present)] = n_slots  # the channel of the counts
    return n_present


@inner
def tally_targets(y: Array, rows: Array, count: float, tally: Tally) -> float:
    """Centre and scale the targets, lest an offset eat their digits. Returns the scale."""
    widest = 0.0
    for output in range(len(y)):
        low = high = y[output, rows[0]]
        for i in range(len(rows)):
            low, high = min(low, y[output, rows[i]]), max(high, y[output, rows[i]])
        tally.centre[output] = low + (high - low) / 2
        widest = max(widest, high - low)
    scale = scale_to_one(widest) / 2 if widest > 0.0 else 0.0
    for output in range(len(y)):
        total, centre = 0.0, tally.centre[output]
        for i in range(len(rows)):
            drawn, target = tally.amount[-1, i], (y[output, rows[i]] - centre) * scale
            amount = drawn * on_grid(tally.amount[0, i] / drawn * target, count)
            tally.amount[1 + output, i] = amount
            total += amount
        tally.total[1 + output] = total
    return scale


@inner
def summarize(
    member: Member, rows: Array, settings: Settings, min_weight: float, tally: Tally
) -> Summary:
    """Fill the tally for these rows."""
    n_outputs = len(member.y)
    count, weight, weight_scale = tally_weights(member, rows, tally.amount)
    if settings.criterion == SQUARED_ERROR:
        tally.total[0] = weight
        target_scale = tally_targets(member.y, rows, count, tally)
        n_terms = n_present = 1 + n_outputs
        n_weight_channels = 1
    else:
        n_present = tally_classes(member.y, rows, settings.n_slots, tally)
        target_scale = 1.0 if n_present > n_outputs else 0.0
        n_terms, n_weight_channels = n_outputs, settings.n_first_classes
    # Without weights, a child's weight is its count.
    has_weights = len(member.weights) > 0
    needs_counts = has_weights and settings.min_leaf > 1
    least_weight = 2.0**-100 if has_weights else settings.min_leaf
    return Summary(
        settings.criterion,
        n_outputs,
        n_terms + needs_counts,
        n_present,
        n_present + needs_counts,
        n_weight_channels,
        count,
        weight,
        weight_scale,
        target_scale,
        float(settings.min_leaf),
        max(min_weight * weight_scale, least_weight),
    )


@inner
def unsplit_score(tally: Tally, node: Summary) -> float:
    """The score of a split that gains nothing."""
    score = 0.0
    if node.criterion == ENTROPY:
        for k in range(node.n_present + 1):
            total = tally.total[tally.present[k]] if k < node.n_present else node.weight
            score += largest(x_log_x(full(total))) * (1 if k < node.n_present else -node.n_outputs)
        return score
    for k in range(node.criterion == SQUARED_ERROR, node.n_present):
        score += tally.total[tally.present[k]] * tally.total[tally.present[k]]
    return score / node.weight


@inner
def impurity(y: Array, rows: Array, tally: Tally, node: Summary, unsplit: float) -> float:
    """The Gini index, entropy in bits or variance of an impure node, averaged over outputs."""
    if node.criterion == ENTROPY:
        return max(0.0, -unsplit / node.weight / node.n_outputs)
    if node.criterion != SQUARED_ERROR:
        return max(0.0, 1.0 - unsplit / node.weight / node.n_outputs)
    squares = 0.0
    for output in range(len(y)):
        shift = tally.total[1 + output] / node.weight / node.target_scale
        for i in range(len(rows)):
            deviation = (y[output, rows[i]] - tally.centre[output]) - shift
            squares += tally.amount[0, i] / node.weight * deviation * deviation
    return squares / node.n_outputs


@inner
def write_leaf(tally: Tally, node: Summary, entries: Array, first: int) -> int:
    """Write the node's class shares or mean targets from `entries[first]` on; returns how many."""
    if node.criterion != SQUARED_ERROR:
        for k in range(node.n_present):
            entries[first + k]["slot"] = tally.present[k]
            entries[first + k]["value"] = tally.total[tally.present[k]] / node.weight
        return node.n_present
    for output in range(node.n_outputs):
        mean = tally.centre[output]
        if node.target_scale > 0.0:
            mean += tally.total[1 + output] / node.weight / node.target_scale
        entries[first + output]["slot"], entries[first + output]["value"] = output, mean
    return node.n_outputs
