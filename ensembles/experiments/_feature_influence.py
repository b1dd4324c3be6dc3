"""What a column does to the predictions, with every other draw held fixed."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, as_floats
from ..base.progress import Progress
from ..data.schema import Schema
from ..fitting.learn import learn
from ..model.holder import model_of, threads_of, votes_hard
from ..model.model import Model
from ..model.recipe import Recipe
from ..randomizers.samples import AllColumnsBut
from ..roster import Roster
from ._members import (
    as_predicted,
    by_blocks,
    member_values,
    members_error,
    members_mean,
    method_of,
    training_of,
)
from ._results import Printout, Result
from ._subjects import require_ours

_FEATURES_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class FeatureInfluence(Result):
    """The result of `feature_influence`. Its arrays begin with the axes (features, test rows).

    Attributes
    ----------
    with_features : a regressor's `predict`, or a classifier's `predict_proba`, by test row alone.
    without_feature : the same, of the ensemble that was fitted without each feature.
    influence : `with_features` minus `without_feature`.
    standard_error : of `influence`, as an estimate of the infinite ensemble's.
    flipped : whether the predicted class depends on the feature; None for a regressor.
    features, names : the positions and the names of the features that were left out in turn.
    classes : a classifier's labels, in the order of the last axis; else None.
    """

    with_features: Array
    without_feature: Array
    influence: Array
    standard_error: Array
    flipped: Array | None
    features: Array
    names: tuple[str, ...]
    classes: Array | None

    def _printout(self) -> Printout:
        header = ["feature", "influence", "standard error"]
        sizes, errors = map(_root_mean_squares, (self.influence, self.standard_error))
        columns: list[Any] = [self.names, sizes, errors]
        if self.flipped is not None:
            header.append("change class")
            columns.append(self.flipped.sum(axis=1))
        shown = np.argsort(-sizes, kind="stable")[:_FEATURES_SHOWN]
        return Printout(
            f"Influence of features (the largest {len(shown)} of {len(sizes)})",
            header,
            ([column[j] for column in columns] for j in shown),
            [
                f"root mean squares over {len(self.with_features)} test rows; an influence near "
                "its standard error is the luck of theta"
            ],
        )


def feature_influence(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    features: Any = None,
    *,
    seed: int = 0,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = False,
) -> FeatureInfluence:
    """How the predictions on `X_test` depend on each of `features`, names or positions; or on all.

    Each is left out of one more fit, with the same θ and the same number of candidates at a node.
    With `candidates="keyed"` a tree then changes only from the nodes that drew the feature. Other
    features may stand in for it, so each of two copies has little influence.

    A fitted estimator must be given the data that it was fitted on, and is examined as it is if
    its candidates are keyed. Otherwise a copy with keyed candidates is fitted, with `seed` if it
    has no θ of its own. Members must be our trees, neither rotated nor on drawn columns.
    """
    estimator, seed = require_ours(estimator, "feature_influence"), checks.integer("seed", seed, 0)
    training = training_of(estimator, X, y, sample_weight, groups, ids)
    schema, hard, n_threads = training.schema, votes_hard(estimator), threads_of(estimator)
    chosen = _positions(features, schema)
    test = as_floats(schema.read(X_test, type(estimator).__name__))
    recipe, roster = method_of(estimator, training, seed)
    _require_all_columns(recipe, roster)

    keyed = replace(recipe.learner, candidates="keyed")
    is_fitted = estimator.__sklearn_is_fitted__()
    if is_fitted and recipe.learner.candidates == "keyed":
        model = model_of(estimator)
    else:
        if is_fitted:
            message = "a copy with candidates='keyed' is examined, whose trees are not this model's"
            warnings.warn(f"{message}: fit with that to examine the model itself", stacklevel=2)
        model = learn(replace(recipe, learner=keyed), training, roster, n_threads=n_threads)

    spec = replace(keyed, max_features=keyed.n_candidates(schema.n_features))
    results = []
    with Progress("feature_influence", len(chosen), verbose) as progress:
        for feature in chosen:
            lacking = Recipe(spec, (*recipe.randomizers, AllColumnsBut(feature)))
            other = learn(lacking, training, roster, n_threads=n_threads)
            results.append(_paired(model, other, test, hard))
            progress.advance()

    before = as_predicted(model, model.by_rows(lambda block: model.means(block, hard), test, None))
    after, error = map(np.stack, zip(*results, strict=True))
    classes = model.targets.single_classes
    return FeatureInfluence(
        with_features=before,
        without_feature=after,
        influence=before - after,
        standard_error=error,
        flipped=None if classes is None else before.argmax(axis=1) != after.argmax(axis=2),
        features=np.array(chosen),
        names=tuple(map(schema.name, chosen)),
        classes=None if classes is None else classes.copy(),
    )


def _paired(model: Model, other: Model, test: Array, hard: bool) -> list[Array]:
    """The other's predictions, and the standard error of their difference from the model's."""

    def answer(X: Array) -> list[Array]:
        before, after = (member_values(model, m.members, X, hard) for m in (model, other))
        return [members_mean(after), members_error(before - after)]

    return [as_predicted(model, table) for table in by_blocks(model, test, answer)]


def _require_all_columns(recipe: Recipe, roster: Roster) -> None:
    if not recipe.grows_trees:
        raise ValueError(
            "feature_influence needs members that are our trees, whose draws can be keyed: for "
            "another learner use permutation_importance"
        )
    if {"columns", "rotation"} & {*recipe.sources, *roster.sources_by_hand()}:
        raise ValueError(
            "a feature's influence cannot be isolated where members draw columns or rotations, "
            "since all those draws would change: use a method without them, or "
            "permutation_importance"
        )


def _positions(features: Any, schema: Schema) -> list[int]:
    n = schema.n_features
    if n == 1:
        raise ValueError("X has one feature, and without it there is nothing to learn from")
    if features is None:
        return list(range(n))
    by_name = {schema.name(j): j for j in range(n)}
    listed = np.atleast_1d(np.array(features, object)).tolist()
    positions = [by_name.get(one, -1) if isinstance(one, str) else one for one in listed]
    if not positions or not all(checks.is_integer(j) and 0 <= j < n for j in positions):
        raise ValueError(
            f"features must be names of columns or positions from 0 to {n - 1}, not {features!r}"
        )
    return positions


def _root_mean_squares(values: Array) -> Array:
    """By feature. `hypot` neither overflows nor underflows."""
    by_feature = values.reshape(len(values), -1)
    return np.hypot.reduce(by_feature, axis=1, initial=0.0) / math.sqrt(by_feature.shape[1])
