"""Sets of categories: number a node's levels, divide its rows by them, and list the sets.

`trees/special.py` says the same in NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....base.arrays import Array
from ..compiling import Int, U, inner
from ..random import uniform_at
from ..words import count_ones, lowest_bit
from .binning import order_by_group
from .records import RIGHT, UNSEEN, Codes, Extras, Levels, Member, NodeSums, Summary

COUNT, WEIGHT, SQUARES, TOTAL, VALUE = range(5)
MOST_ORDERS, MANY_LEVELS, FEW_ROWS, MIN_SAMPLES_LEVEL = range(4)  # in `levels.limits`


@inner
def drop_categories(t: int, X: Array, codes: Codes, is_undone: bool) -> None:
    """Write "other" into the cells that member t drops, or put back what X has there."""
    for cell in range(codes.first_dropped[t], codes.first_dropped[t + 1]):
        row, feature = codes.dropped[cell, 0], codes.dropped[cell, 1]
        column = codes.table[codes.place[feature]]
        if column[row] >= 0:
            column[row] = Int(X[row, feature]) if is_undone else codes.other[feature]


@inner
def find_levels(codes: Array, rows: Array, member: Member, sums: NodeSums, levels: Levels) -> int:
    """Number them, and add up their rows. Returns how many there are."""
    n_levels, of_row, amounts = 0, levels.of_row, sums.amount[0]
    counts, weights, squares = levels.sums[COUNT], levels.sums[WEIGHT], levels.sums[SQUARES]
    weights[0] = 0.0
    for i in range(len(rows)):
        code, level = codes[rows[i]], 0
        if code >= 0:
            level = Int(levels.number[U(Int(code))])
            if level == 0:
                n_levels = level = levels.number[U(Int(code))] = n_levels + 1
                levels.code[level], weights[level] = Int(code), 0.0
        of_row[i] = level
    for i in range(len(rows)):  # apart, so that no sum waits for a code from memory
        weights[of_row[i]] += amounts[i]
    for level in range(1, n_levels + 1):
        levels.number[levels.code[level]] = 0

    has_weights = len(member.weights) > 0
    for level in range(n_levels + 1):
        counts[level], squares[level] = 0.0 if has_weights else weights[level], 0.0
    if has_weights:
        for i in range(len(rows)):
            counts[of_row[i]] += member.counts[rows[i]]
    if n_levels > levels.limits[MANY_LEVELS]:
        for i in range(len(rows)):
            squares[of_row[i]] += amounts[i] * amounts[i]
    return n_levels


@inner
def keeps_code_order(n_levels: int, node: Summary, levels: Levels) -> bool:
    return node.n_drawn < levels.limits[MIN_SAMPLES_LEVEL] * n_levels


@inner
def n_orders(n_levels: int, node: Summary, levels: Levels) -> int:
    if keeps_code_order(n_levels, node, levels):
        return 1
    if node.has_classes:
        return 1 if node.n_present == 2 else min(node.n_present, levels.limits[MOST_ORDERS])
    return min(node.n_outputs, levels.limits[MOST_ORDERS])


@inner
def next_channel(last: int, sums: NodeSums, node: Summary) -> int:
    """Find the output, or the heaviest class, that follows `last`. Start with -1."""
    if not node.has_classes:
        return max(last, 0) + 1
    found, total = -1, sums.total
    for k in range(node.n_present):
        channel = Int(sums.present[k])
        is_later = last < 0 or (total[channel], -channel) < (total[last], -last)
        if is_later and (found < 0 or total[channel] > total[found]):
            found = channel
    return found


@inner
def fill_table(n_rows: int, n_levels: int, sums: NodeSums, node: Summary, levels: Levels) -> None:
    """Add up each level's rows, for each class or output."""
    table = levels.table
    for level in range(n_levels + 1):
        for k in range(node.n_present):
            table[level, sums.present[k]] = 0.0
    first = 0 if node.has_classes else 1  # a regression's first term is the weight
    for term in range(first, first + node.n_outputs):
        channels, amounts = sums.channel[term], sums.amount[term]
        for i in range(n_rows):
            table[levels.of_row[i], channels[i]] += amounts[i]


@inner
def add_channel(
    channel: int, n_rows: int, n_levels: int, sums: NodeSums, node: Summary, levels: Levels
) -> None:
    """Add up one channel in the same way, into `sums[TOTAL]`."""
    totals = levels.sums[TOTAL]
    for level in range(n_levels + 1):
        totals[level] = 0.0
    first, stop = (0, node.n_outputs) if node.has_classes else (channel, channel + 1)
    for term in range(first, stop):
        for i in range(n_rows):
            totals[levels.of_row[i]] += sums.amount[term, i] * (sums.channel[term, i] == channel)


@inner
def signal_and_noise(
    channel: int, n_rows: int, n_levels: int, sums: NodeSums, node: Summary, levels: Levels
) -> tuple[float, float]:
    """Return the variance between the levels, and within them."""
    level_sums, total = levels.sums, sums.total[channel]
    in_all, explained, spent = total if node.has_classes else 0.0, 0.0, 0.0
    if not node.has_classes:
        for i in range(n_rows):
            in_all += sums.amount[channel, i] * sums.amount[channel, i] / sums.amount[0, i]
    for level in range(0 if level_sums[COUNT, 0] else 1, n_levels + 1):
        explained += level_sums[TOTAL, level] * level_sums[TOTAL, level] / level_sums[WEIGHT, level]
        spent += level_sums[SQUARES, level] / level_sums[WEIGHT, level]
    variance = (in_all - total * total / node.weight) / node.weight
    prior = levels.limits[FEW_ROWS] * node.weight / n_rows
    noise = (in_all - explained + prior * variance) / (node.weight - spent + prior)
    return variance - noise, noise


@inner
def number_by_means(
    channel: int, n_rows: int, n_levels: int, sums: NodeSums, node: Summary, levels: Levels
) -> None:
    """Number the levels by their means, from `sums[TOTAL]` to `sums[VALUE]`."""
    level_sums, few, signal, noise = levels.sums, 0, 0.0, 0.0
    level_sums[VALUE, 0], rare_total, rare_weight = -np.inf, 0.0, 0.0
    if keeps_code_order(n_levels, node, levels):
        for level in range(1, n_levels + 1):
            level_sums[VALUE, level] = levels.code[level]
        return
    if n_levels > levels.limits[MANY_LEVELS]:
        few = levels.limits[FEW_ROWS]
        signal, noise = signal_and_noise(channel, n_rows, n_levels, sums, node, levels)
    for level in range(1, n_levels + 1):
        total, weight = level_sums[TOTAL, level], level_sums[WEIGHT, level]
        is_noise = weight * weight * signal <= level_sums[SQUARES, level] * noise
        is_rare = is_noise & (level_sums[COUNT, level] < few)
        level_sums[VALUE, level] = np.nan if is_rare else total / weight
        rare_total, rare_weight = rare_total + is_rare * total, rare_weight + is_rare * weight
    if rare_weight:
        for level in range(1, n_levels + 1):
            if np.isnan(level_sums[VALUE, level]):
                level_sums[VALUE, level] = rare_total / rare_weight


@inner
def number_levels(
    feature: int,
    hint: float,
    is_random: bool,
    n_rows: int,
    n_levels: int,
    sums: NodeSums,
    node: Summary,
    levels: Levels,
) -> None:
    """Fill `sums[VALUE]`. `hint` is a uniform number, or else a channel."""
    if is_random:
        numbers, keys = levels.sums[VALUE], levels.keys[levels.first_key[feature] :]
        numbers[0] = -np.inf
        for level in range(1, n_levels + 1):
            numbers[level] = uniform_at(U(Int(hint * 2.0**53)), keys[levels.code[level]])
    else:
        add_channel(Int(hint), n_rows, n_levels, sums, node, levels)
        number_by_means(Int(hint), n_rows, n_levels, sums, node, levels)


@inner
def sort_levels(n_levels: int, levels: Levels) -> None:
    """Sort the levels by their numbers into `levels.order`, by Shell's method."""
    numbers, order = levels.sums[VALUE], levels.order
    for level in range(n_levels + 1):
        order[level] = level
    gap = 1
    while 9 * gap < n_levels:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n_levels + 1):
            level, at = order[U(i)], i
            while at >= gap and numbers[order[U(at - gap)]] > numbers[level]:
                order[U(at)], at = order[U(at - gap)], at - gap
            order[U(at)] = level
        gap //= 3


@inner
def order_by_level(n_rows: int, n_levels: int, extras: Extras) -> None:
    """Order the rows by their levels' numbers."""
    levels = extras.levels
    sort_levels(n_levels, levels)
    for place in range(n_levels + 1):
        levels.group[levels.order[place]] = place
    for i in range(n_rows):
        extras.groups[i] = levels.group[levels.of_row[i]]
    order_by_group(extras.groups[:n_rows], n_levels + 1, extras.group_starts, extras.ordered)


@inner
def divide_by_set(
    rows: Array, right: Array, node: Any, cut: float, weight: float, n_levels: int, levels: Levels
) -> int:
    """Move the lighter side to the front, by the levels' numbers. Returns how many rows it has."""
    goes_right, left_weight = levels.group, 0.0
    for level in range(n_levels + 1):
        is_above = levels.sums[VALUE, level] > cut
        goes_right[level] = is_above if level else node["missing_side"] == RIGHT
        left_weight += levels.sums[WEIGHT, level] * (1 - Int(goes_right[level]))
    is_swapped, n_left_levels = 2.0 * left_weight > weight, 0
    for level in range(n_levels + 1):
        goes_right[level] = goes_right[level] != is_swapped
        n_left_levels += (level > 0) & (goes_right[level] == 0)
    if node["missing_side"] != UNSEEN:
        node["missing_side"] = goes_right[0]
    node["threshold"] = np.nan if n_left_levels else -np.inf

    n_right = 0
    for i in range(len(rows)):
        rows[U(i - n_right)] = right[U(n_right)] = rows[i]
        n_right += Int(goes_right[levels.of_row[i]])
    n_left = len(rows) - n_right
    for j in range(n_right):
        rows[U(n_left + j)] = right[j]
    return n_left


@inner
def write_set(codes: Array, rows: Array, levels: Levels) -> int:
    """Append the levels of these rows to the output, ascending, and return how many they are."""
    words, low, high = levels.words, len(levels.words), -1
    for i in range(len(rows)):
        if codes[rows[i]] >= 0:
            code = Int(codes[rows[i]])
            words[U(code >> 6)] |= U(1) << U(code & 63)
            low, high = min(low, code >> 6), max(high, code >> 6)
    size = 0
    for at in range(low, high + 1):
        size += append_codes(words[at], 64 * at, levels)
        words[at] = 0
    return size


@inner
def append_codes(word: np.uint64, first_code: int, levels: Levels) -> int:
    """Append the codes of a word's bits, as far as there is room. Return how many they are."""
    size = count_ones(word)
    for at in range(levels.n_out[0], min(levels.n_out[0] + size, len(levels.out_codes))):
        levels.out_codes[at], word = first_code + lowest_bit(word), word & (word - U(1))
    levels.n_out[0] += size
    return size
