"""How much each feature matters to a fitted model. These four are all the importances:

- `impurity_importances`: the fall in impurity at its splits, on the rows that chose them.
- `oob_impurity_importance`: the same, judged on rows that played no part in the choice.
- `permutation_importance`: the loss on held-out rows when the feature is shuffled.
- `oob_permutation_importance`: Breiman's, which shuffles among each member's out-of-bag rows.

`shuffling.py` does the shuffling for the last two. An estimator's `feature_importances_` is the
first, scaled to sum to 1. Two related measures are elsewhere: `contributions.py` has the Shapley
values of single predictions, and `experiments.feature_influence` fits again without a feature.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks, scikit_learn
from ..base.aliases import ColumnLike, Seed, TableLike, TargetLike
from ..base.arrays import Array, unit_of
from ..base.printing import Printout, Result
from ..data.given import form_of
from ..data.targets import check_weights
from ..data.training import Task
from ..forest.forest import Forest
from ..model import scores
from ..model.draws import known_data, weights_of_fit
from ..model.foreign import Constant, ForeignMembers
from ..model.holder import (
    SUPERVISED,
    ModelHolder,
    has_task,
    model_of,
    on_numbers,
    refuse_rotations,
    trees_of,
)
from ..model.model import Model
from ..model.out_of_bag import out_of_bag_trials
from ..theta import Theta
from ..theta.members import seed_of
from ..theta.streams import nth_permutations
from .leaves import leaf_sums, leaves_of
from .shuffling import error_rises, shuffled_as_given, shuffled_in_place

_TINY_VARIANCE = 1e-250


@dataclass(frozen=True, eq=False, repr=False)
class Importances(Result):
    """`importances` is (features, trials); `importances_mean` and `importances_std` sum it up.

    Only `permutation_importance` gives a `pvalue` for each feature. Elsewhere it is None, since
    the trials are members, which share one data set.
    """

    importances: Array
    feature_names: tuple[str, ...]
    pvalue: Array | None = None

    @property
    def importances_mean(self) -> Array:
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> Array:
        return self.importances.std(axis=1)

    def _printout(self) -> Printout:
        mean, std = self.importances_mean, self.importances_std
        rows = ([self.feature_names[j], mean[j], std[j]] for j in np.argsort(-mean, kind="stable"))
        return Printout(type(self).__name__, ["feature", "mean", "deviation"], rows, most_rows=20)


def impurity_importances(model: Model, normalize: bool = True) -> Array:
    """Find the fall in impurity, (members, features). If normalized, a row sums to 1 or to 0."""
    members, n_features = model.members, model.schema.n_features
    widths = [members.rotations.n_axes(t, n_features) for t in range(len(members))]
    if isinstance(members, ForeignMembers):
        falls = np.zeros((len(members), max(widths)))
        for row, width, (learner, columns, _) in zip(falls, widths, members.fitted, strict=True):
            if not isinstance(learner, Constant):
                own = np.arange(width) if columns is None else columns
                np.add.at(row, own, learner.feature_importances_)
    else:
        falls = _impurity_decreases(model.forest, max(widths))
    if members.rotations.by_member:
        share_out = members.rotations.share_out
        falls = np.array([share_out(t, falls[t, :n], n_features) for t, n in enumerate(widths)])
    totals = falls.sum(axis=1, keepdims=True) if normalize else np.ones(1)
    return np.divide(falls, totals, np.zeros_like(falls), where=totals > 0)


def _negative_brier_score(classifier: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    targets, shares = model_of(classifier).targets, classifier.predict_proba(X)
    shares = np.hstack(shares) if isinstance(shares, list) else shares
    losses = scores.brier_losses(targets, targets.encode(y, len(shares)), shares).mean(axis=1)
    weights = check_weights(sample_weight, len(shares))
    return -scores.mean(losses, weights)


def permutation_importance(
    estimator: ModelHolder,
    X: TableLike,
    y: TargetLike,
    *,
    scoring: Callable[..., float] | str | None = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    sample_weight: ArrayLike | None = None,
) -> Importances:
    """Return the fall in a fitted estimator's score on held-out data when each feature is shuffled.

    Features that carry the same information hide each other.

    `pvalue` counts the shuffles that did no harm. On held-out rows it is exact for a feature that
    is independent of y and of the other features. To reach 0.05 it needs 19 repeats.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors, fitted.
    X, y
        Rows that it did not learn from, and their true targets.
    scoring
        By default R², or for classes minus the Brier score, which unlike the accuracy also moves
        with a rare class. It may be "accuracy", `scoring(estimator, X, y)`, or a scorer that
        scikit-learn knows by name.
    n_repeats
        How often each feature is shuffled. Each shuffle is a trial.
    n_jobs
        The number of threads. No result depends on it.
    random_state
        Seeds the shuffles.
    sample_weight
        How much each row counts in the score.

    Returns
    -------
    Importances
        Each feature's fall in each trial, with their mean, their spread and the `pvalue`.
    """
    if not has_task(estimator, *SUPERVISED):
        raise TypeError(
            f"estimator must be one of our classifiers or regressors, not {estimator!r}"
        )
    needs_own_table = callable(scoring) or model_of(estimator).schema.form is not None
    needs_own_table |= form_of(X) == "sparse"
    if scoring is None and has_task(estimator, Task.CLASSES):
        scoring = _negative_brier_score
    elif scoring == "accuracy" and has_task(estimator, Task.CLASSES):
        scoring = None
    elif isinstance(scoring, str):
        scoring = scikit_learn.named_scorer(scoring)
    if scoring is not None and not callable(scoring):
        raise TypeError(f"scoring must be a function of (estimator, X, y), not {scoring!r}")
    model, theta = model_of(estimator), Theta(seed_of(random_state))
    checks.integer("n_repeats", n_repeats, 1)
    if needs_own_table:
        n_rows = len(model.schema.read_lazily(X, type(estimator).__name__))
        scorer: Any = copy.copy(estimator)
        tables = shuffled_as_given(X, model.schema, n_rows, theta, n_repeats)
    else:  # coded once, and not for each shuffle
        X = np.array(model.schema.read(X, type(estimator).__name__), float, order="C")
        scorer, tables = on_numbers(estimator), shuffled_in_place(X, theta, n_repeats)
    if n_jobs is not None:
        vars(scorer)["n_jobs"] = n_jobs
    measure: Callable[..., float] = scoring if callable(scoring) else type(scorer).score
    options = {} if sample_weight is None else {"sample_weight": sample_weight}
    before = measure(scorer, X, y, **options)
    after = [measure(scorer, table, y, **options) for table in tables]
    falls = before - np.reshape(after, (-1, n_repeats))
    is_harmless = ~(falls > 0)  # a score of NaN is no evidence
    pvalue = (1 + is_harmless.sum(axis=1)) / (n_repeats + 1)
    return Importances(falls, model.schema.all_names, pvalue)


def oob_permutation_importance(
    forest: ModelHolder,
    X: TableLike,
    y: TargetLike,
    *,
    groups: ColumnLike | None = None,
    random_state: Seed = 0,
    sample_weight: ArrayLike | None = None,
) -> Importances:
    """Measure Breiman's importance: the rise in each member's error on its out-of-bag rows.

    The error is the mean squared error, or the Brier score, which for pure leaves is the share of
    wrong votes. A trial is a member, so `importances_std` is the spread over members; one that left
    no row out is skipped.

    Parameters
    ----------
    forest
        A fitted ensemble that samples rows.
    X, y, groups
        The training data.
    random_state
        Seeds the shuffles.
    sample_weight
        How much each row's error counts; by default as in the fit. A row of weight 0 takes no part.

    Returns
    -------
    Importances
        For each feature and member, how far the error rose when the feature was shuffled.

    Examples
    --------
    >>> from ensembles import RandomForestRegressor, datasets, oob_permutation_importance
    >>> X, y = datasets.make_friedman(500)  # only the first five features matter
    >>> forest = RandomForestRegressor(20, random_state=0).fit(X, y)
    >>> found = oob_permutation_importance(forest, X, y)
    >>> sorted(found.importances_mean.argsort()[-5:].tolist())
    [0, 1, 2, 3, 4]
    """
    if not (has_task(forest, *SUPERVISED) and hasattr(forest, "n_estimators")):
        raise TypeError(f"forest must be one of our ensembles that sample rows, not {forest!r}")
    model, theta = model_of(forest), Theta(seed_of(random_state))
    rises = []
    for t, member, table, truth, weights in _out_of_bag_rows(model, X, y, groups, sample_weight):
        shuffles = partial(nth_permutations, theta[t].stream("shuffles"), len(table))
        rises.append(error_rises(member, table, truth, shuffles, weights=weights))
    return Importances(np.array(rises).T, model.schema.all_names)


def _out_of_bag_rows(
    model: Model, X: Any, y: Any, groups: Any, sample_weight: Any
) -> Iterator[tuple[int, Model, Array, Array, Array]]:
    """Give each member's number and model, and X, y and the weights of the rows it left out."""
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    data = known_data(model, X, y, groups)
    truth, weights = data.y.reshape(model.n_rows, -1), weights_of_fit(model, data.y, sample_weight)
    weights, any_rows = np.ones(model.n_rows) if weights is None else weights, False
    for trial in out_of_bag_trials(model, data):
        for t, drawn in enumerate(trial.in_bag):
            if len(rows := np.flatnonzero(~drawn & (weights > 0))):
                member, own = trial.model.take(slice(t, t + 1)), weights[rows]
                yield trial.first + t, member, trial.X[rows], truth[rows], own / unit_of(own)
                any_rows = True
    if not any_rows:
        raise ValueError("no row with weight is out of bag: use more members")


def _impurity_decreases(forest: Forest, n_features: int) -> Array:
    """Sum the falls in impurity at each feature's splits, to (trees, features).

    A tree whose impurities are too small for float64 gets a unit of its own.
    """
    splits = forest.splits
    tree = forest.tree_of(splits)
    roots = forest.roots[tree]

    def weighted_impurity(nodes: Array) -> Array:
        return forest.weight[nodes] / forest.weight[roots] * forest.impurity[nodes]

    before = weighted_impurity(splits)
    after = weighted_impurity(forest.left(splits)) + weighted_impurity(forest.right(splits))
    fall = before - after
    fall[fall < 1e-14 * before] = 0.0  # rounding is no importance
    if not forest.has_classes:
        for t in np.unique(tree[forest.impurity[roots] < _TINY_VARIANCE]):
            own = slice(*np.searchsorted(tree, [t, t + 1]))
            fall[own] = _falls_from_means(forest.take(slice(t, t + 1)))
    cells = tree * n_features + forest.feature[splits]
    totals = np.bincount(cells, fall, len(forest) * n_features)
    return totals.reshape(len(forest), -1).astype(float)


def _falls_from_means(tree: Forest) -> Array:
    """The variance between the children of each split, weighted by its rows, up to one factor."""
    left, right = tree.left(tree.splits), tree.right(tree.splits)
    means, shares = tree.node_values(), tree.weight / tree.weight[0]
    gaps = means[left] - means[right]
    gaps /= np.abs(gaps).max() or 1.0
    return shares[left] / (shares[left] + shares[right]) * shares[right] * (gaps**2).sum(axis=1)


class ImpurityImportances(Importances):
    """Falls in impurity, where other `Importances` are losses from shuffling."""


def oob_impurity_importance(
    forest: ModelHolder,
    X: TableLike,
    y: TargetLike,
    *,
    groups: ColumnLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Importances:
    """An importance that does not favour features with many values, as `feature_importances_` does.

    Each split scores the gap between its children's stored means, times that gap among the member's
    out-of-bag rows. It is MDI-oob (Li et al. 2019), centred in each node, and in units of y squared
    or of Gini impurity. With independent rows and bags that ignore the data, its expectation is
    exactly 0 for a feature that is independent of y and of the other features. So it can be
    negative. Noise that is correlated with a signal still gets credit.

    A trial is a member, and one that left no row out is skipped. Members share one data set, so
    their spread is no ground for a test.

    Parameters
    ----------
    forest
        A fitted ensemble of our trees that samples rows, without rotations.
    X, y, groups
        The training data.
    sample_weight
        How much each row counts; by default as in the fit.

    Returns
    -------
    Importances
        Each feature's score in each member, with their mean and spread.
    """
    model = trees_of(forest, "oob_impurity_importance", SUPERVISED)
    refuse_rotations(model, "oob_impurity_importance")
    members = _out_of_bag_rows(model, X, y, groups, sample_weight)
    falls = [_falls(member, table, truth, weights) for _, member, table, truth, weights in members]
    return ImpurityImportances(np.array(falls).T, model.schema.all_names)


def _falls(member: Model, X: Array, truth: Array, weights: Array) -> Array:
    """Sum each feature's falls, for a model of one tree and its out-of-bag rows."""
    tree, leaves = member.forest, leaves_of(member, X, 1)[0]
    if not tree.has_classes:  # so that a large offset costs the sums no digits
        truth = truth - np.average(truth, 0, weights)
    counts, sums = leaf_sums(member.targets, tree.n_nodes, leaves, truth, weights)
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
