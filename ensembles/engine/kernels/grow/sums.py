"""Turn a node's rows into sums, in one form for every criterion.

Each row adds a few *terms* to *channels*, and a split is judged by the channels' sums on its
two sides:

    classification   its weight, to the channel of its class, once for each output
    regression       its weight to channel 0, and weight x target to channel 1 + output
    both             its count to the last channel, if `min_samples_leaf` and weights need it

All sums are exact, for the reasons that `trees/criteria.py` gives. Rows go eight at a time, and
those that fill up the last vector count as never drawn.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base import arithmetic
from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..lanes import (
    WIDTH,
    full,
    higher,
    largest,
    load,
    lower,
    n_vectors,
    of_rows,
    smallest,
    store,
    total_of,
    where,
    word_of,
)
from ..words import lowest_bit
from .records import Controls, Member, NodeSums

scale_to_one = inner(arithmetic.scale_to_one)
on_grid: Any = inner(arithmetic.on_grid)


@inner
def sum_weights(member: Member, rows: Array, sums: NodeSums) -> tuple[float, float]:
    """Put each row's weight in `amount[0]`, and its count in `amount[-1]`.

    Returns the node's count, and the scale of its weights.
    """
    amount, last, has_weights = sums.amount, len(sums.amount) - 1, len(member.weights) > 0
    counts, heaviest, lanes = full(0.0), full(0.0), load(sums.lane_numbers, 0, 0)
    for vector in range(n_vectors(len(rows))):
        at = vector * WIDTH
        drawn = where(lanes < len(rows) - at, of_rows(member.counts, rows, at), 0.0)
        weights = of_rows(member.weights, rows, at) if has_weights else drawn
        store(amount, last, at, drawn)
        store(amount, 0, at, weights)
        counts, heaviest = counts + drawn, higher(weights, heaviest)
    count = total_of(counts)
    if not has_weights:
        return count, 1.0
    scale = scale_to_one(largest(heaviest))
    for vector in range(n_vectors(len(rows))):
        at = vector * WIDTH
        # However light a row is, it keeps a step of the grid.
        each = on_grid(higher(load(amount, 0, at) * scale, full(count * 2.0**-48)), count)
        store(amount, 0, at, load(amount, last, at) * each)
    return count, scale


@inner
def sum_classes(
    member: Member, rows: Array, controls: Controls, sums: NodeSums
) -> tuple[int, float]:
    """Return how many classes are present, and their weight."""
    total, present, has_weights = sums.total, sums.present, len(member.weights) > 0
    # An addition must wait for the last one to the same place, so a large node adds in four.
    parts, last_part = sums.parts, 3 if len(rows) > WIDTH + controls.n_out_columns // 2 else 0
    for output in range(len(member.classes)):
        classes = member.classes[output]
        channels, amounts = sums.channel[output], sums.amount[output]
        for i in range(len(rows)):
            amount = sums.amount[0, i] if has_weights else float(member.counts[rows[i]])
            channel = classes[rows[i]]
            channels[i], amounts[i] = channel, amount
            parts[U(i & last_part), channel] += amount
    n_present, weight, word = U(0), 0.0, U(0)  # the word has a bit for each class that is present
    for vector in range(n_vectors(controls.n_out_columns)):
        at, own = vector * WIDTH, full(0.0)
        for part in range(last_part + 1):
            own = own + load(parts, part, at)
            store(parts, part, at, 0.0)
        store(sums.padded_total, 0, at, own)
        word |= word_of(own > 0.0) << U(at & 63)
        is_word_full = at & 63 == 64 - WIDTH or at + WIDTH >= controls.n_out_columns
        while word and is_word_full:
            present[n_present] = (at & ~63) + lowest_bit(word)
            n_present, word = n_present + U(1), word & (word - U(1))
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
        lows, highs = full(np.inf), full(-np.inf)
        for vector in range(n_vectors(len(rows))):
            targets = of_rows(y[output], rows, vector * WIDTH)
            store(sums.targets, output, vector * WIDTH, targets)
            lows, highs = lower(targets, lows), higher(targets, highs)
        low, high = smallest(lows), largest(highs)
        sums.centre[output] = low + (high - low) / 2
        widest, highest = max(widest, high - low), max(highest, high)
    if widest > 0.0 and not is_centred:
        widest = highest
        for output in range(len(y)):
            sums.centre[output] = 0.0
    amount, scale = sums.amount, scale_to_one(widest) / 2 if widest > 0.0 else 0.0
    for output in range(len(y)):
        weights, totals, centre = full(0.0), full(0.0), sums.centre[output]
        for vector in range(n_vectors(len(rows))):
            at = vector * WIDTH
            drawn, weight = load(amount, len(amount) - 1, at), load(amount, 0, at)
            target = (load(sums.targets, output, at) - centre) * scale
            if has_weights:
                target = weight / higher(drawn, full(1.0)) * target
            own = drawn * on_grid(target, count)
            store(amount, 1 + output, at, own)
            weights, totals = weights + weight, totals + own
        sums.total[0], sums.total[1 + output] = total_of(weights), total_of(totals)
    return scale
