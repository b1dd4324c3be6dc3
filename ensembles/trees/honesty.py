"""Honest trees (Wager and Athey 2018): the rows that fill the leaves have chosen no split."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.arithmetic import sum_in_order, x_log_x
from ..base.arrays import Array
from ..forest.forest import Forest, offsets, owners
from .criteria import CRITERIA, ENTROPY, LN_TWO, POISSON


def refilled(
    grown: Forest, leaves: Array, y: Array, counts: Array, weights: Array, criterion: str
) -> Forest:
    """Make the trees describe other rows, and prune the leaves that none of those reach.

    The arrays have an item for each pair of a tree and a row; `y` is (pairs, outputs).
    """
    forest, number = _without_empty_leaves(grown, leaves, counts, weights)
    leaves, code = number[leaves], CRITERIA[criterion].code
    shape = forest.n_nodes, forest.n_out_columns
    if forest.has_classes:
        cells = (leaves[:, None] * shape[1] + y).ravel()
        sums = np.bincount(cells, weights.repeat(y.shape[1]), shape[0] * shape[1]).reshape(shape)
        forest = forest.with_leaves(sums / forest.weight[:, None])
        shares = forest.node_values()
        terms = -x_log_x(shares) if code == ENTROPY else shares * (1 - shares)
        return replace(forest, impurity=np.maximum(sum_in_order(terms), 0) / y.shape[1])

    means, shares = np.zeros(shape), weights / forest.weight[leaves]
    means[leaves] = y  # to count from one of its targets keeps a pure leaf exact
    for output, gaps in enumerate((y - means[leaves]).T):
        means[:, output] += np.bincount(leaves, shares * gaps, shape[0])
    forest = forest.with_leaves(means)
    means = forest.node_values()

    def loss(targets: Array, answers: Array) -> Array:
        if code == POISSON:
            return sum_in_order(x_log_x(targets) - x_log_x(answers)) * LN_TWO / y.shape[1]
        return sum_in_order((targets - answers) ** 2) / y.shape[1]

    # A split's impurity is that within its children, plus that between them.
    impurity = np.bincount(leaves, shares * loss(y, means[leaves]), shape[0])
    parents = forest.parents()
    parents[forest.roots] = forest.roots
    shares, between = forest.weight / forest.weight[parents], loss(means, means[parents])
    for splits in reversed(forest.splits_by_level()):
        sides = forest.left(splits) + np.array([[0], [1]])
        impurity[splits] = (shares[sides] * (impurity[sides] + between[sides])).sum(axis=0)
    return replace(forest, impurity=np.maximum(impurity, 0))


def _without_empty_leaves(
    forest: Forest, leaves: Array, counts: Array, weights: Array
) -> tuple[Forest, Array]:
    """Replace each split that has an empty side by its other side. Also give the new numbers."""
    count, weight = (np.bincount(leaves, own, forest.n_nodes) for own in (counts, weights))
    stand_in, has_place = np.arange(forest.n_nodes), np.zeros(forest.n_nodes, bool)
    has_place[forest.roots] = True
    for splits in reversed(forest.splits_by_level()):
        left = forest.left(splits)
        right, n_left, n_right = left + 1, count[left], count[left + 1]
        count[splits], weight[splits] = n_left + n_right, weight[left] + weight[right]
        stays = has_place[left] = has_place[right] = np.logical_and(n_left, n_right)
        stand_in[splits] = np.where(stays, splits, stand_in[np.where(n_left, left, right)])

    kept, number = stand_in[has_place], np.zeros(forest.n_nodes, np.int64)
    number[kept] = np.arange(len(kept))
    splits = kept[~forest.is_leaf[kept]]
    pruned = Forest.of(
        forest.class_counts,
        sizes=np.diff(offsets(has_place)[forest.starts]),
        splits=number[splits],
        left=offsets(has_place)[forest.left(splits)],
        feature=forest.feature[splits],
        threshold=forest.threshold[splits],
        missing_right=forest.missing_right[splits],
        count=count[kept],
        weight=weight[kept],
        impurity=np.zeros(len(kept)),
    )
    if len(sets := splits[forest.is_set[splits]]):
        sizes = forest.set_sizes[sets]
        shifts = (forest.set_start[sets] - offsets(sizes)[:-1])[owners(sizes)]
        pruned = pruned.with_sets(sizes, forest.set_levels[np.arange(len(shifts)) + shifts])
    return pruned, number
