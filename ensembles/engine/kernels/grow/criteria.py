"""All that the kernels know of each criterion: its terms, score, impurity and leaf.

Splits are scored eight at a time. `trees/criteria.py` says the same in NumPy, and has the formulas
that both engines share. The absolute error is no function of sums, and has `medians.py`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base import arithmetic
from ....base.arrays import Array
from ....trees import criteria
from ....trees.criteria import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR
from ..compiling import inner
from ..lanes import (
    WIDTH,
    Lanes,
    added_to,
    full,
    halves_swapped,
    largest,
    load,
    n_vectors,
    repeat_last,
    running_sum,
    store,
    where,
)
from .records import Controls, Member, NodeSums, Search, Summary
from .sums import sum_classes, sum_targets, sum_weights

x_log_x = inner(arithmetic.x_log_x)
squares_score: Any = inner(criteria.squares_score)
entropy_score = inner(criteria.entropy_score)
in_target_units = inner(criteria.in_target_units)


@inner
def halfway(low: float, high: float) -> float:
    """Return the threshold between two neighbouring values, as `trees/search.py` does."""
    middle = low / 2 + high / 2  # their sum could overflow
    return middle if (low <= middle) & (middle < high) else low


@inner
def drawn_between(low: float, high: float, uniform: float) -> float:
    """Return a random threshold in a feature's range, likewise."""
    drawn = low * (1.0 - uniform) + high * uniform
    drawn = drawn if low <= drawn < high else low
    return drawn if low < high else -np.inf


@inner
def summarize(
    member: Member, rows: Array, controls: Controls, min_weight: float, sums: NodeSums
) -> Summary:
    """Fill the sums for these rows."""
    n_outputs, has_weights = len(member.classes) + len(member.targets), len(member.weights) > 0
    has_classes, count, weight_scale = len(member.classes) > 0, 0.0, 1.0
    is_lone = len(rows) == 1 and not (has_classes or has_weights)
    is_lone &= controls.criterion != ABSOLUTE_ERROR  # which reads the amounts even of a leaf
    if has_weights or not (has_classes or is_lone):
        count, weight_scale = sum_weights(member, rows, sums)
    if not has_classes:
        if is_lone:  # as half of a full tree's nodes are
            target_scale, sums.total[0] = 0.0, member.counts[rows[0]]
            for output in range(n_outputs):
                sums.centre[output] = member.targets[output, rows[0]] + 0.0
        else:
            target_scale = sum_targets(member, rows, count, controls.criterion != POISSON, sums)
        n_terms = n_present = 1 + n_outputs
        n_weight_channels, weight = 1, sums.total[0]
    else:
        n_present, weight = sum_classes(member, rows, controls, sums)
        target_scale = 1.0 if n_present > n_outputs else 0.0
        n_terms, n_weight_channels = n_outputs, controls.n_first_classes
    # Without weights, a node's weight is its count.
    count = sums.total[-1] = count if has_weights else weight
    needs_counts = has_weights and controls.min_leaf > 1
    least_weight = 2.0**-100 if has_weights else controls.min_leaf
    return Summary(
        criterion=controls.criterion,
        has_classes=has_classes,
        has_one_sum=not has_classes and n_terms + needs_counts == 2,
        n_outputs=n_outputs,
        n_terms=n_terms + needs_counts,
        n_present=n_present,
        n_channels=n_present + needs_counts,
        n_weight_channels=n_weight_channels,
        n_drawn=count,
        weight=weight,
        weight_scale=weight_scale,
        target_scale=target_scale,
        min_count=float(controls.min_leaf),
        min_weight=max(min_weight * weight_scale, least_weight),
    )


@inner
def summarize_counts(
    n_present: int, n_draws: float, controls: Controls, min_weight: float
) -> Summary:
    """Describe a node of one output's classes, without weights."""
    return Summary(
        criterion=GINI,
        has_classes=True,
        has_one_sum=False,
        n_outputs=1,
        n_terms=1,
        n_present=n_present,
        n_channels=n_present,
        n_weight_channels=controls.n_first_classes,
        n_drawn=n_draws,
        weight=n_draws,
        weight_scale=1.0,
        target_scale=1.0 if n_present > 1 else 0.0,
        min_count=float(controls.min_leaf),
        min_weight=max(min_weight, controls.min_leaf),
    )


@inner
def sums_squares(criterion: int) -> bool:
    """Tell whether it scores as Gini does, for which the search has shorter loops."""
    return criterion in (GINI, SQUARED_ERROR)


@inner
def channel_score(criterion: int, sums: Lanes, weight: Lanes) -> Lanes:
    """Return what one class or output adds to the score of a side.

    `weight` is the side's only in a regression. For classes, `split_score` is the first to know it.
    """
    if sums_squares(criterion):
        return sums * sums
    term = x_log_x(sums / weight if criterion == POISSON else sums)
    return where(sums > 0.0, term * weight, -np.inf) if criterion == POISSON else term


@inner
def split_score(
    criterion: int, left: Lanes, right: Lanes, left_weight: Lanes, node: Summary
) -> Lanes:
    """Score splits from each side's sum of `channel_score`."""
    if criterion == ENTROPY:
        return entropy_score(left, right, left_weight, node.weight - left_weight, node.n_outputs)
    if criterion == POISSON:
        return left + right
    return squares_score(left, right, left_weight, node.weight - left_weight)


@inner
def one_x_log_x(x: float) -> float:
    return largest(x_log_x(full(x)))


@inner
def unsplit_score(sums: NodeSums, node: Summary) -> float:
    """Return the score of a split that gains nothing."""
    score, is_entropy = 0.0, node.criterion == ENTROPY
    for k in range(0 if node.has_classes else 1, node.n_present):
        total = sums.total[sums.present[k]]
        if sums_squares(node.criterion):
            score += total * total
        else:
            score += largest(channel_score(node.criterion, full(total), full(node.weight)))
    if is_entropy:
        return score - one_x_log_x(node.weight) * node.n_outputs
    return score if node.criterion == POISSON else score / node.weight


@inner
def impurity(n_rows: int, sums: NodeSums, node: Summary, unsplit: float) -> float:
    """Compute the impurity of a node that is not pure, averaged over outputs."""
    if node.criterion == ENTROPY:
        return max(0.0, -unsplit / node.weight / node.n_outputs)
    if node.criterion == GINI:
        return max(0.0, 1.0 - unsplit / node.weight / node.n_outputs)
    if node.criterion == ABSOLUTE_ERROR:
        return max(0.0, -unsplit) / node.weight / node.target_scale / node.n_outputs
    if node.criterion == POISSON:
        return deviance(n_rows, sums, node) / node.n_outputs
    squares = 0.0
    for output in range(node.n_outputs):
        centre = sums.centre[output]
        shift = sums.total[1 + output] / node.weight / node.target_scale
        for vector in range(n_vectors(n_rows)):
            shares = load(sums.amount, 0, vector * WIDTH) / node.weight
            deviations = (load(sums.targets, output, vector * WIDTH) - centre) - shift
            squares = added_to(squares, shares * deviations * deviations)
    return squares / node.n_outputs


@inner
def deviance(n_rows: int, sums: NodeSums, node: Summary) -> float:
    total = 0.0
    for output in range(node.n_outputs):
        own = 0.0
        for vector in range(n_vectors(n_rows)):
            shares = load(sums.amount, 0, vector * WIDTH) / node.weight
            targets = load(sums.targets, output, vector * WIDTH) * node.target_scale
            own = added_to(own, shares * x_log_x(targets))
        total += own - one_x_log_x(sums.total[1 + output] / node.weight)
    return in_target_units(POISSON, max(0.0, total), node.target_scale)


@inner
def write_leaf(sums: NodeSums, node: Summary, entries: Array, first: int) -> int:
    """Write the node's class shares or mean targets from `entries[first]` on; returns how many."""
    if node.has_classes:
        for k in range(node.n_present):
            entries[first + k]["out_column"] = sums.present[k]
            entries[first + k]["value"] = sums.total[sums.present[k]] / node.weight
        return node.n_present
    for output in range(node.n_outputs):
        mean = sums.centre[output]
        if node.target_scale > 0.0:
            mean += sums.total[1 + output] / node.weight / node.target_scale
        entries[first + output]["out_column"], entries[first + output]["value"] = output, mean
    return node.n_outputs


@inner
def take(table: Array, channel: int, at: int, before: Lanes, is_histogram: bool) -> Lanes:
    """A channel's sums left of eight cuts, given those of the eight `before`. Clears the table."""
    sums = load(table, channel, at)
    store(table, channel, at, 0.0)
    return running_sum(sums) + repeat_last(before) if is_histogram else sums


@inner
def better_half(score: Lanes, cut: Lanes) -> tuple[Lanes, Lanes]:
    """Where both halves of a vector had the same four candidates, give each the better result."""
    other_score, other_cut = halves_swapped(score), halves_swapped(cut)
    is_better = (other_score > score) | ((other_score == score) & (other_cut < cut))
    return where(is_better, other_score, score), where(is_better, other_cut, cut)


@inner
def best_cuts(
    cuts: Array,
    first: int,
    n_steps: int,
    is_histogram: bool,
    sums: NodeSums,
    node: Summary,
    search: Search,
) -> tuple[Lanes, Lanes]:
    """Find each lane's best score over `n_steps` steps of eight cuts, and its lowest such cut.

    From column `first` on, the table holds the sums left of each cut; or, if it `is_histogram`,
    the sums since the last cut, to be added to `search.carried`.
    """
    # With its last arguments constant, each call becomes a short loop that keeps to the registers.
    if not sums_squares(node.criterion):
        return scan(cuts, first, n_steps, is_histogram, sums, node, search, node.criterion, False)
    if node.n_channels == 2:  # two classes, or one target with its weight
        return scan(cuts, first, n_steps, is_histogram, sums, node, search, GINI, True)
    return scan(cuts, first, n_steps, is_histogram, sums, node, search, GINI, False)


@inner
def scan(
    cuts: Array,
    first: int,
    n_steps: int,
    is_histogram: bool,
    sums: NodeSums,
    node: Summary,
    search: Search,
    criterion: int,
    is_pair: bool,
) -> tuple[Lanes, Lanes]:
    table, carried, present = search.table, search.carried, sums.present
    best, best_cut = full(-np.inf), full(np.inf)
    channel_a, channel_b = present[0], present[1]
    a, total_a = load(carried, 0, 0), sums.total[channel_a]
    b, total_b = load(carried, 1, 0), sums.total[channel_b]

    for step in range(n_steps):
        at = first + step * WIDTH
        if is_pair:
            a = take(table, channel_a, at, a, is_histogram)
            b = take(table, channel_b, at, b, is_histogram)
            weight, left_sum, right_sum = a, b * b, (total_b - b) * (total_b - b)
            if node.has_classes:
                weight, left_sum = a + b, a * a + left_sum
                right_sum = (total_a - a) * (total_a - a) + right_sum
        else:
            weight, left_sum, right_sum = full(0.0), full(0.0), full(0.0)
            for k in range(node.n_channels):
                channel = present[k]
                a = take(table, channel, at, load(carried, k, 0), is_histogram)
                store(carried, k, 0, a)
                b = sums.total[channel] - a
                if channel < node.n_weight_channels:
                    weight = weight + a
                if k >= node.n_present:  # the counts: too few rows are as bad as no weight
                    weight = where((a >= node.min_count) & (b >= node.min_count), weight, 0.0)
                elif k > 0 or node.has_classes:  # a regression's first channel is its weight
                    left_sum = left_sum + channel_score(criterion, a, weight)
                    right_sum = right_sum + channel_score(criterion, b, node.weight - weight)
        allowed = (weight >= node.min_weight) & (node.weight - weight >= node.min_weight)
        score = where(allowed, split_score(criterion, left_sum, right_sum, weight, node), -np.inf)
        cut = load(cuts, 0, at)
        better = score > best
        if not is_histogram:  # whose cuts ascend
            better = better | ((score == best) & (cut < best_cut))
        best, best_cut = where(better, score, best), where(better, cut, best_cut)
    if is_pair:
        store(carried, 0, 0, a)
        store(carried, 1, 0, b)
    return best, best_cut
