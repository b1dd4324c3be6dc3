"""The learner for anything with `fit` and `predict`."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import numpy as np

from .. import engine
from ..base.arrays import Array
from ..base.checks import is_integer
from ..base.parameters import Parameters, unfitted_copy
from ..data.columns import columns_of
from ..data.given import FRAMES, GivenTable, form_of, holds_only_numbers
from ..data.training import Training
from ..forest.axes import Axes, Rotation
from ..model.foreign import Constant, Fitted, ForeignMembers
from ..randomizers import Draws
from ..roster import Roster
from ..theta import MemberTheta
from .learner import Learner


class ForeignLearner(Learner):
    def check(self) -> None:
        _check(self.recipe.learner, self.training)

    def fit(self, roster: Roster) -> ForeignMembers:
        learner, training = self.recipe.learner, self.training
        members = (fit_foreign(learner, theta, self.draw(theta), training) for theta in roster)
        return ForeignMembers.join(members, len(roster))


def _check(learner: Any, training: Training) -> None:
    if isinstance(learner, type) or not (hasattr(learner, "fit") and hasattr(learner, "predict")):
        hint = ""
        if is_integer(learner):
            hint = f": write n_estimators={learner}"
        elif isinstance(learner, list):
            hint = ": a list of randomizers goes in randomizers="
        raise TypeError(f"estimator must be an object with fit and predict, not {learner!r}{hint}")
    if len(training.targets.classes) > 1:
        raise ValueError(
            "several outputs of classes need our trees as the estimator: pass one column as y"
        )
    if training.learning_weights is not None:
        _check_takes_weights(learner)


def takes_weights(learner: Any) -> bool:
    parameters = inspect.signature(learner.fit).parameters.values()
    if any(p.name == "sample_weight" for p in parameters):
        return True
    if hasattr(learner, "steps"):  # a pipeline takes keywords, but this one only if it is routed
        sklearn = sys.modules.get("sklearn")
        return sklearn is not None and sklearn.get_config()["enable_metadata_routing"]
    return any(p.kind == p.VAR_KEYWORD for p in parameters)


def form_for(learner: Any, X: Any) -> str | None:
    """The form of X if the learner is to get it so, and None if it is to get numbers."""
    form = form_of(X)
    if isinstance(learner, Parameters):  # one of ours: all members can share one coding
        if (inner := getattr(learner, "estimator", None)) is not None:
            return form_for(inner, X)
        as_sets = getattr(learner, "categorical_features", None)
        if as_sets is None or form not in FRAMES:
            return None
        return None if isinstance(as_sets, str) and _holds_plain_numbers(X) else form
    if form in (None, "array") or not hasattr(learner, "__sklearn_tags__"):
        # Only scikit-learn's protocol promises that an estimator knows more than arrays.
        return None if form is None or holds_only_numbers(X) else form
    is_refused = type(learner).__module__.startswith("sklearn.") and _would_refuse(learner, X)
    return None if is_refused else form


def _holds_plain_numbers(X: Any) -> bool:
    return holds_only_numbers(X) and not any(c.is_categorical for c in columns_of(X) or ())


def _would_refuse(learner: Any, X: Any) -> bool:
    """Whether one of scikit-learn's own estimators can take this table only as numbers."""
    if form_of(X) == "sparse":
        return not learner.__sklearn_tags__().input_tags.sparse
    params = learner.get_params()
    has_parts = any(hasattr(value, "fit") for value in params.values())
    return not (has_parts or "categorical_features" in params or holds_only_numbers(X))


def _check_takes_weights(learner: Any) -> None:
    if not takes_weights(learner):
        raise ValueError(
            f"{type(learner).__name__}.fit takes no sample_weight: leave it out, or draw the rows "
            "by their weights, as bagging with bootstrap=True does"
        )


def fit_foreign(
    learner: Any, theta: MemberTheta, draws: Draws, training: Training
) -> ForeignMembers:
    """One member: a copy of the learner, seeded from θ and fitted on the member's resample."""
    data, classes, X = training.data, training.targets.single_classes, training.X
    rotation = None if draws.rotation is None else Rotation.of(draws.rotation)
    if rotation is not None and isinstance(X, GivenTable):
        raise ValueError("only numbers can be rotated: pass X as an array of numbers")
    X = X if rotation is None else engine.rotate(data.standardized, rotation)
    rows = np.arange(len(X)) if draws.rows is None else draws.rows
    weights = training.learning_weights
    if draws.weights is not None:
        _check_takes_weights(learner)
        weights = draws.weights if weights is None else weights * draws.weights
    rows = rows if weights is None else rows[weights[rows] > 0]
    y = (data.y if draws.labels is None else draws.labels)[rows]
    codes = np.empty(0, int) if classes is None else np.unique(y)

    member: Any
    if len(rows) == 0:
        value = np.average(training.y, axis=0, weights=training.weights)
        if classes is not None:
            totals = np.bincount(data.y, training.weights)
            value, codes = totals / totals.sum(), np.arange(len(classes))
        member = Constant(value, classes)
    elif classes is not None and len(codes) == 1:
        member = Constant(np.ones(1), classes[codes])
    else:
        member = seeded_copy(learner, theta)
        options = {} if weights is None else {"sample_weight": weights[rows]}
        member.fit(_sample(X, rows, draws.columns), y if classes is None else classes[y], **options)
    axes = Axes((rotation,), data.scaling) if rotation else Axes()
    return ForeignMembers((Fitted(member, draws.columns, codes),), training.targets, axes)


def _sample(X: Array | GivenTable, rows: Array, columns: Array | None) -> Any:
    if isinstance(X, GivenTable):
        return X[rows].for_member(columns)
    return X[rows] if columns is None else X[np.ix_(rows, columns)]


def seeded_copy(learner: Any, theta: MemberTheta) -> Any:
    member, stream = unfitted_copy(learner), theta.stream("learner")
    has_params = hasattr(member, "get_params") and hasattr(member, "set_params")
    names = sorted(member.get_params()) if has_params else []
    for name in names:
        if name.rpartition("__")[2] == "random_state":
            member.set_params(**{name: int(stream.integers(2**31 - 1))})
    if "random_state" not in names and hasattr(member, "random_state"):
        member.random_state = int(stream.integers(2**31 - 1))
    return member
