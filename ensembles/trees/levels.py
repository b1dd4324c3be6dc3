"""Splits by a set of categories: give each level a number within the node, and cut by those.

For a number or two classes, the best of all sets is a cut in the order of the levels' means
(Fisher 1958; Breiman et al. 1984). With more classes or outputs, several orders are tried.

Many levels with few rows each can be sorted to fit any noise. So among over `MANY_LEVELS`, a level
with under `FEW_ROWS` keeps its own mean only if that is more signal than noise. The others share
one mean, and move as one. A node with too few rows for each level does not sort by means at all:
it keeps the levels in the order of their codes.
"""

from __future__ import annotations

import numpy as np

from ..base.arithmetic import sum_in_order
from ..base.arrays import Array
from ..criteria import COUNT, SUMS, WEIGHT, Tally
from ..theta import Stream

MOST_ORDERS = 8
MANY_LEVELS, FEW_ROWS = 32, 30


def by_means(codes: Array, tally: Tally, has_classes: bool, min_samples_level: int) -> Array:
    """(orders, rows): the mean of each row's level, for some columns of Y; NaN where missing."""
    level = _numbered(codes)
    if tally.total[COUNT] < min_samples_level * level.max():
        return codes[None]
    counts, weights = (np.bincount(level, tally.amounts[:, part]) for part in (COUNT, WEIGHT))
    columns = np.arange(tally.Y.shape[1])
    if has_classes:  # the heaviest first; two have the same order
        sizes = tally.total[SUMS]
        n_present = np.count_nonzero(sizes)
        columns = np.argsort(-sizes, kind="stable")[: 1 if n_present == 2 else n_present]

    numbers = []
    for amounts in tally.amounts[:, SUMS].T[columns[:MOST_ORDERS]]:
        totals = np.bincount(level, amounts)
        means = np.append(np.nan, totals[1:] / weights[1:])
        if len(means) - 1 > MANY_LEVELS:
            is_rare = _are_mostly_noise(level, tally.amounts[:, WEIGHT], amounts, has_classes)
            rare = 1 + np.flatnonzero((is_rare & (counts < FEW_ROWS))[1:])
            if len(rare):
                means[rare] = totals[rare].sum() / weights[rare].sum()
        numbers.append(means[level])
    return np.array(numbers)


def _numbered(codes: Array) -> Array:
    """Each row's level: 0 if it is missing, and else from 1 as the levels are met."""
    with_missing = np.append(-1, np.nan_to_num(codes, nan=-1))
    _, first, level = np.unique(with_missing, return_index=True, return_inverse=True)
    return first.argsort().argsort()[level[1:]]


def _are_mostly_noise(level: Array, weights: Array, amounts: Array, has_classes: bool) -> Array:
    """By level, from a one-way analysis of variance. `amounts` are weight x target, by row.

    The targets' variance is `noise` within levels, plus a signal between them. A mean of n rows
    keeps 1/n of the noise. Copies of a row are no more evidence than the row, so n is the effective
    number, (Σ weight)² / Σ weight².
    """
    sizes, totals = np.bincount(level, weights), np.bincount(level, amounts)
    squares = np.bincount(level, weights * weights)
    weight, total, is_met = weights.sum(), amounts.sum(), sizes > 0
    in_all = total if has_classes else sum_in_order(amounts * amounts / weights)
    explained = sum_in_order((totals * totals)[is_met] / sizes[is_met])
    spent = sum_in_order(squares[is_met] / sizes[is_met])  # on estimating the means
    variance = (in_all - total * total / weight) / weight
    # As if a few more rows showed nothing but noise, since levels of one row cannot show any.
    prior = FEW_ROWS * weight / len(level)
    noise = (in_all - explained + prior * variance) / (weight - spent + prior)
    return sizes * sizes * (variance - noise) <= squares * noise


def at_random(codes: Array, uniform: float, keys: Array | None) -> Array:
    """(1, rows): a random number for each row's level, from a stream that `uniform` starts.

    `keys` has each level's position in that stream, which is by default its code.
    """
    numbers, is_present = codes.copy(), ~np.isnan(codes)
    present = codes[is_present].astype(np.int64)
    numbers[is_present] = Stream(int(uniform * 2**53)).at(
        present if keys is None else keys[present]
    )
    return numbers[None]
