"""Search one feature by going through the node's rows in its order, a cut at a time.

This is slower than the other two searches, and serves what they cannot: sets of categories,
monotonic constraints and the absolute error. Where it can, it takes a category's rows at once.
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....trees import criteria
from ....trees.criteria import ABSOLUTE_ERROR
from ..compiling import U, inner
from ..lanes import full, largest
from .binning import order_by_group, order_by_rank
from .criteria import channel_score, drawn_between, halfway, split_score
from .levels import (
    COUNT,
    TOTAL,
    VALUE,
    WEIGHT,
    fill_table,
    find_levels,
    n_orders,
    next_channel,
    number_by_means,
    number_levels,
    order_by_level,
    sort_levels,
)
from .medians import find_losses
from .records import LEFT, MAX_BUCKET, RIGHT, UNSEEN, Controls, Extras, Growth, NodeSums, Summary

rise = inner(criteria.rise)
balance_score = inner(criteria.balance_score)


@inner
def needs_order(feature: int, controls: Controls, extras: Extras | None) -> bool:
    if extras is None:
        return False
    is_special = extras.categorical[feature] or extras.directions[feature] != 0
    return is_special or controls.criterion == ABSOLUTE_ERROR


@inner
def score_of(left: Array, weight: float, sums: NodeSums, node: Summary) -> float:
    """Score the cut that has these sums on its left."""
    left_sum, right_sum = full(0.0), full(0.0)
    for k in range(0 if node.has_classes else 1, node.n_present):
        own, total = left[sums.present[k]], sums.total[sums.present[k]]
        left_sum = left_sum + channel_score(node.criterion, full(own), full(weight))
        other, other_weight = full(total - own), full(node.weight - weight)
        right_sum = right_sum + channel_score(node.criterion, other, other_weight)
    return largest(split_score(node.criterion, left_sum, right_sum, full(weight), node))


@inner
def are_large_enough(count: float, weight: float, node: Summary) -> bool:
    """Tell whether both sides are large enough, given the left one."""
    has_rows = min(count, node.n_drawn - count) >= node.min_count
    return has_rows and min(weight, node.weight - weight) >= node.min_weight


@inner
def best_in_order(
    rows: Array, drawn: float, direction: int, node: Summary, growth: Growth, extras: Extras
) -> tuple[float, float, int]:
    """The best (score, threshold, side for missing values); only at `drawn` unless that is NaN."""
    member, sums = growth.member, growth.sums
    n, values, left, medians = len(rows), extras.values, extras.left, extras.medians
    ordered, n_missing = extras.ordered[:n], 0
    while n_missing < n and values[ordered[n_missing]] == -np.inf:
        n_missing += 1

    best, best_at, best_side = -np.inf, n, UNSEEN
    for side in range(RIGHT + 1 if n_missing else LEFT + 1):
        first = n_missing * side  # to send the missing values right, start after them
        if node.criterion == ABSOLUTE_ERROR:
            find_losses(ordered, first, sums, medians)
        left[1], count, weight = 0.0, 0.0, 0.0
        for k in range(node.n_channels):
            left[sums.present[k]] = 0.0
        for at in range(first, n - 1):
            i = ordered[U(at)]
            count, weight = count + member.counts[rows[i]], weight + sums.amount[0, i]
            for term in range(node.n_terms):
                left[sums.channel[term, i]] += sums.amount[term, i]
            below, above = values[i], values[ordered[U(at + 1)]]
            if not (below < above if drawn != drawn else below <= drawn < above):
                continue
            if not are_large_enough(count, weight, node):
                continue
            if node.criterion == ABSOLUTE_ERROR:
                n_left = at + 1 - first
                score = -medians.losses[LEFT, n_left] - medians.losses[RIGHT, n_left]
                if not medians.differ[n_left]:
                    score = balance_score(weight, node.weight - weight, node.n_outputs)
                slope = medians.middles[RIGHT, n_left] - medians.middles[LEFT, n_left]
            else:
                score = score_of(left, weight, sums, node)
                slope = rise(left[1], sums.total[1] - left[1], weight, node.weight - weight)
            if direction * slope >= 0 and (score > best or (score == best and at < best_at)):
                best, best_at, best_side = score, at, side if n_missing else UNSEEN

    if drawn == drawn or best == -np.inf:
        return best, drawn, best_side
    return best, halfway(values[ordered[best_at]], values[ordered[best_at + 1]]), best_side


@inner
def best_by_level(
    channel: int, n_rows: int, n_levels: int, sums: NodeSums, node: Summary, extras: Extras
) -> tuple[float, float, int]:
    """Give the same for a category in the order of one channel's means, from the levels' table."""
    levels, left = extras.levels, extras.left
    level_sums, order, numbers = levels.sums, levels.order, levels.sums[VALUE]
    for level in range(n_levels + 1):
        level_sums[TOTAL, level] = levels.table[level, channel]
    number_by_means(channel, n_rows, n_levels, sums, node, levels)
    sort_levels(n_levels, levels)

    best, best_at, best_side, has_missing = -np.inf, 0, UNSEEN, level_sums[COUNT, 0] > 0
    for side in range(RIGHT + 1 if has_missing else LEFT + 1):
        count, weight = 0.0, 0.0
        for k in range(node.n_present):
            left[sums.present[k]] = 0.0
        for at in range(side if has_missing else 1, n_levels):  # the missing values are at 0
            level = order[U(at)]
            count, weight = count + level_sums[COUNT, level], weight + level_sums[WEIGHT, level]
            for k in range(node.n_present):
                left[sums.present[k]] += levels.table[level, sums.present[k]]
            if numbers[level] < numbers[order[U(at + 1)]] and are_large_enough(count, weight, node):
                score = score_of(left, weight, sums, node)
                if score > best or (score == best and at < best_at):
                    best, best_at, best_side = score, at, side if has_missing else UNSEEN
    if best == -np.inf:
        return best, np.nan, best_side
    return best, halfway(numbers[order[best_at]], numbers[order[best_at + 1]]), best_side


@inner
def order_around_draw(n_rows: int, uniform: float, extras: Extras) -> float:
    """Draw a threshold, and put the missing values first, then those up to it, then the rest."""
    values, low, high = extras.values, np.inf, -np.inf
    for i in range(n_rows):
        if values[i] > -np.inf:
            low, high = min(low, values[i]), max(high, values[i])
    drawn = drawn_between(low, high, uniform)
    for i in range(n_rows):
        extras.groups[i] = U(values[i] > -np.inf) + U(values[i] > drawn)
    order_by_group(extras.groups[:n_rows], 3, extras.group_starts, extras.ordered)
    return drawn


@inner
def search_in_order(
    feature: int, rows: Array, uniform: float, node: Summary, growth: Growth, extras: Extras
) -> tuple[float, float, int, float]:
    """Give the feature's best (score, threshold, side for missing values, hint for its levels)."""
    data, member, controls, sums, search, _ = growth
    n, column, is_random = len(rows), data.X[:, feature], controls.random_thresholds
    is_categorical, direction = extras.categorical[feature], extras.directions[feature]
    n_levels = 0
    if is_categorical:
        codes = extras.codes.table[extras.codes.place[feature]]
        n_levels = find_levels(codes, rows, member, sums, extras.levels)
    n_tries = n_orders(n_levels, node, extras.levels) if is_categorical and not is_random else 1

    best, channel = (-np.inf, 0.0, UNSEEN, 0.0), -1
    has_sums = is_categorical and not is_random and node.criterion != ABSOLUTE_ERROR
    if has_sums and n_levels < len(extras.levels.table):
        fill_table(n, n_levels, sums, node, extras.levels)
        for _ in range(n_tries):
            channel = next_channel(channel, sums, node)
            score, threshold, side = best_by_level(channel, n, n_levels, sums, node, extras)
            if score > best[0]:
                best = score, threshold, side, float(channel)
        return best

    for _ in range(n_tries):
        channel = next_channel(channel, sums, node)
        hint, drawn = uniform if is_random else float(channel), np.nan
        if is_categorical:
            number_levels(feature, hint, is_random, n, n_levels, sums, node, extras.levels)
            for i in range(n):
                extras.values[i] = extras.levels.sums[VALUE, extras.levels.of_row[i]]
        else:
            for i in range(n):
                value = column[rows[i]]
                extras.values[i] = value if value == value else -np.inf

        if is_random:
            drawn = order_around_draw(n, uniform, extras)
        elif is_categorical:
            order_by_level(n, n_levels, extras)
        else:
            is_narrow = data.n_ranks[feature] <= MAX_BUCKET
            for i in range(n):
                row = rows[i]
                search.keys[i] = (
                    data.buckets[feature, row] if is_narrow else data.ranks[feature, row]
                )
            order_by_rank(n, search, extras)
        score, threshold, side = best_in_order(rows, drawn, direction, node, growth, extras)
        if score > best[0]:
            best = score, threshold, side, hint
    return best
