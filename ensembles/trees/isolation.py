"""Isolation trees: path lengths and the anomaly score (Liu, Ting and Zhou 2008).

A random split has no side for a category that its sample lacks, so such a row would follow the
common rows. Therefore a tree first sets rare categories apart, in a leaf of their own.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arithmetic import sum_in_order, x_log_x
from ..base.arrays import Array
from ..forest.forest import Forest
from .plan import Plan

_LN_TWO = math.log(2)

_RARE = 0.01  # the largest share of the sample that a rare category has, unless it occurs once
_MOST_RARE_ROWS = 0.1  # where rare categories have a larger share together, they are not odd


def expected_depth(counts: Array) -> Array:
    """Return the paper's c(n): about the mean depth of a leaf in a full random tree on n rows."""
    n = np.maximum(counts, 2).astype(float)
    harmonic = _LN_TWO * x_log_x(n - 1) / (n - 1) + np.euler_gamma
    return np.where(counts > 2, 2 * harmonic - 2 * (n - 1) / n, counts - 1.0)


def with_path_lengths(forest: Forest) -> Forest:
    """Let each leaf answer its depth, plus the further splits that its rows would need."""
    lengths = forest.depths() + expected_depth(forest.count)
    return replace(forest.with_leaves(lengths[:, None]), impurity=np.zeros(forest.n_nodes))


def typical_length(forest: Forest) -> float:
    """Compute c of the samples' size, summed as predictions are, so that no split gives 0.5."""
    return float(sum_in_order(expected_depth(forest.count[forest.roots]))) / len(forest)


def anomaly_scores(mean_lengths: Array, typical: float) -> Array:
    """Score from 0 to 1, high for a row that few splits set apart. Trees on one row give 0.5."""
    return np.exp2(-mean_lengths / typical) if typical else np.full(len(mean_lengths), 0.5)


class RareSplit(NamedTuple):
    feature: int
    common_levels: Array  # these go left, and on to the grown tree
    missing_is_rare: bool  # a new category counts as missing
    n_rare_rows: int


def rare_category_splits(X: Array, plan: Plan, t: int = 0) -> list[RareSplit]:
    """Find a split for each column of categories in which member t's sample makes rarity odd."""
    if plan.features.categorical is None:
        return []
    counts, columns = plan.counts[t % len(plan.counts)], plan.columns[t % len(plan.columns)]
    sample = np.repeat(np.arange(len(X)), counts.astype(np.intp))
    splits = []
    for feature in np.unique(columns[plan.features.categorical[columns]]).tolist():
        codes = np.nan_to_num(X[sample, feature], nan=-1).astype(np.int64)
        levels, sizes = np.unique(codes, return_counts=True)
        is_common = sizes > max(1, _RARE * len(sample))
        common, n_rare_rows = levels[is_common], int(sizes[~is_common].sum())
        if (common >= 0).any() and n_rare_rows <= _MOST_RARE_ROWS * len(sample):
            splits.append(RareSplit(feature, common[common >= 0], -1 not in common, n_rare_rows))
    return splits


def with_rare_splits(tree: Forest, splits: list[RareSplit]) -> Forest:
    """Put these splits above the root of one tree. Its other rows keep their path lengths."""
    if not splits:
        return tree
    # The new splits are the nodes 0, 1, 3, 5, ..., and their leaves 2, 4, 6, ...
    n_new = 2 * len(splits)
    lefts = np.arange(1, n_new, 2)
    place = np.append(lefts[-1], n_new + np.arange(1, tree.n_nodes))  # of each grown node
    count, value = np.full(n_new + tree.n_nodes, tree.count[0]), np.zeros(n_new + tree.n_nodes)
    count[place], value[place[tree.is_leaf]] = tree.count, tree.values
    count[lefts + 1] = [max(1, split.n_rare_rows) for split in splits]
    value[lefts + 1] = 1 + expected_depth(count[lefts + 1])
    grown = tree.splits
    joined = Forest.of(
        tree.class_counts,
        sizes=np.array([len(count)]),
        splits=np.concatenate([[0], lefts[:-1], place[grown]]),
        left=np.append(lefts, place[tree.left(grown)]),
        feature=np.append([split.feature for split in splits], tree.feature[grown]),
        threshold=np.append(np.full(len(splits), np.nan), tree.threshold[grown]),
        missing_right=np.append([s.missing_is_rare for s in splits], tree.missing_right[grown]),
        count=count,
        weight=count.astype(float),
        impurity=np.zeros(len(count)),
    ).with_leaves(value[:, None])
    sets = [split.common_levels for split in splits]
    sizes = np.append([len(levels) for levels in sets], tree.set_sizes[tree.is_set])
    return joined.with_sets(sizes, np.concatenate([*sets, tree.set_levels]))
