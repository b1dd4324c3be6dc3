"""Importance by the fall in impurity, judged on rows that played no part in choosing the split."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..estimators.importances import Importances
from ..model.draws import known_data, weights_of_fit
from ..model.holder import (
    SUPERVISED,
    refuse_rotations,
    trees_of,
)
from ..model.model import Model
from ..model.out_of_bag import bags, held_out_table
from .leaves import leaves_of


class ImpurityImportances(Importances):
    """Falls in impurity, where other `Importances` are losses from shuffling."""


def oob_impurity_importance(
    forest: Any, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None
) -> Importances:
    """An importance that does not favour features with many values, as `feature_importances_` does.

    Each split scores the gap between its children's stored means, times that gap among the member's
    out-of-bag rows. It is MDI-oob (Li et al. 2019), centred in each node, and in units of y squared
    or of Gini impurity. With independent rows and bags that ignore the data, its expectation is
    exactly 0 for a feature that is independent of y and of the other features. So it can be
    negative. Noise that is correlated with a signal still gets credit.

    `X` and `y` are the training data. A trial is a member, and one that left no row out is skipped.
    Members share one data set, so their spread is no ground for a test. Rows count by
    `sample_weight`, or else by the weights of the fit.
    """
    model = trees_of(forest, "oob_impurity_importance", SUPERVISED)
    refuse_rotations(model, "oob_impurity_importance")
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    data = known_data(model, X, y, groups)
    truth, trials = data.y.reshape(model.n_rows, -1), []
    table, weights = held_out_table(model, data), weights_of_fit(model, data.y, sample_weight)
    weights = np.ones(model.n_rows) if weights is None else weights / weights.max()
    if not model.targets.has_classes:
        truth = truth - np.average(
            truth, 0, weights
        )  # so that a large offset costs the sums no digits
    model.members.foresee(model.n_rows)
    for some, in_bag in bags(model, data):
        for t, drawn in enumerate(in_bag, some.start):
            rows = np.flatnonzero(~drawn & (weights > 0))
            if len(rows):
                member = model.take(slice(t, t + 1))
                trials.append(_falls(member, table[rows], truth[rows], weights[rows]))
    if not trials:
        raise ValueError("no row with weight is out of bag: use more members")
    names = tuple(map(model.schema.name, range(model.schema.n_features)))
    return ImpurityImportances(np.array(trials).T, names)


def _falls(member: Model, X: Array, truth: Array, weights: Array) -> Array:
    """By feature, for a model of one tree and its out-of-bag rows."""
    tree, leaves = member.forest, leaves_of(member, X, 1)[0]
    counts = np.bincount(leaves, weights, tree.n_nodes)
    sums = np.zeros((tree.n_nodes, tree.n_slots))
    for slots, column in zip(member.targets.slots, truth.T, strict=True):
        if tree.has_classes:
            np.add.at(sums, (leaves, slots.start + column), weights)
        else:
            sums[:, slots.start] = np.bincount(leaves, weights * column, tree.n_nodes)
    for splits in reversed(tree.splits_by_level()):
        left, right = tree.left(splits), tree.right(splits)
        counts[splits], sums[splits] = counts[left] + counts[right], sums[left] + sums[right]

    splits, stored = tree.splits, tree.node_values()
    left, right = tree.left(splits), tree.right(splits)
    # l * r * (mean on the left - mean on the right), which is 0 if a side has no rows.
    gaps = counts[right, None] * sums[left] - counts[left, None] * sums[right]
    falls = np.sum((stored[left] - stored[right]) * gaps, axis=1)
    falls /= np.where(counts[splits] > 0, counts[splits], 1.0)
    return np.bincount(tree.feature[splits], falls, X.shape[1]) / weights.sum()
