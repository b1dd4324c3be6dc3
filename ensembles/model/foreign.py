"""Members that are not our trees: how anything with `fit` and `predict` learns and answers."""

from __future__ import annotations

import inspect
import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .. import engine
from ..base.arrays import Array
from ..base.checks import infinite_value_error, is_integer
from ..base.parameters import Parameters, unfitted_copy
from ..base.sparse import dense_rows
from ..data.columns import columns_of
from ..data.given import FRAMES, GivenTable, form_of, holds_only_numbers
from ..data.targets import Targets, codes_in
from ..data.training import Training
from ..forest.rotations import Rotation, Rotations
from ..randomizers import Draws
from ..theta import MemberTheta
from ..theta.members import MemberThetas
from .members import Members
from .recipe import Learner


class FittedLearner(NamedTuple):
    learner: Any
    columns: Array | None
    codes: Array  # of the classes that it saw


def columns_for(X: Array | GivenTable, columns: Array | None) -> Any:
    """Return what a learner is handed: always a copy, since it may write to its input."""
    if isinstance(X, GivenTable):
        return X.for_member(columns)
    return X.copy() if columns is None else X[:, columns]


class Constant:
    """Stands in for a learner whose bag has one class, which many refuse, or no weight."""

    def __init__(self, value: Array, classes: Array | None) -> None:
        self.value, self.classes_ = value, classes

    def predict_proba(self, X: Array) -> Array:
        return np.tile(self.value, (X.shape[0], 1))

    def predict(self, X: Array) -> Array:
        values = self.predict_proba(X)
        if self.classes_ is not None:
            return self.classes_[values.argmax(axis=1)]
        return values[:, 0] if len(self.value) == 1 else values


@dataclass(frozen=True, eq=False)
class ForeignMembers(Members):
    fitted: tuple[FittedLearner, ...]
    targets: Targets
    rotations: Rotations = field(default_factory=Rotations)

    def __len__(self) -> int:
        return len(self.fitted)

    def take(self, members: slice) -> ForeignMembers:
        return replace(self, fitted=self.fitted[members], rotations=self.rotations.take(members))

    @classmethod
    def join(cls, parts: Iterable[ForeignMembers], n_members: int) -> ForeignMembers:
        parts = list(parts)
        rotations = Rotations.join([(len(part), part.rotations) for part in parts])
        return cls(tuple(one for part in parts for one in part.fitted), parts[0].targets, rotations)

    def rows_at_once(self, n_features: int) -> int:
        return max(1, min(2**14, 2**24 // n_features))

    def _with_inputs(self, X: Array) -> Iterator[tuple[FittedLearner, Array]]:
        if self.rotations.any_rotated and np.isinf(X).any():  # else the learner is the judge
            raise infinite_value_error()
        return zip(self.fitted, self.inputs(X), strict=True)

    def _predictions(self, member: FittedLearner, X: Array) -> Array:
        """Ask a member for (rows, outputs) of codes or floats."""
        name = f"the prediction of {type(member.learner).__name__}"
        table = self.targets.encode(
            member.learner.predict(columns_for(X, member.columns)), len(X), name
        )
        if self.targets.classes and (table < 0).any():
            raise ValueError(
                f"{name} has a label that is not in y: the estimator must be a classifier"
            )
        return table

    def _values(self, member: FittedLearner, X: Array) -> Array:
        classes = self.targets.single_classes
        if classes is None:
            return self._predictions(member, X)
        values = np.zeros((len(X), len(classes)))
        if not hasattr(member.learner, "predict_proba"):
            values[np.arange(len(X)), self._predictions(member, X)[:, 0]] = 1.0
            return values
        own = getattr(member.learner, "classes_", None)
        codes = member.codes if own is None else codes_in(np.asarray(own), classes, "classes_")
        shares = np.asarray(member.learner.predict_proba(columns_for(X, member.columns)))
        if shares.shape != (len(X), len(codes)) or (codes < 0).any():
            raise ValueError(
                f"{type(member.learner).__name__}.predict_proba must give a column for each class "
                "that it was fitted on, in the order of its classes_ or else sorted"
            )
        values[:, codes] = shares
        return values

    def add_values(self, X: Array, out: Array, skip: Array | None = None) -> None:
        for t, (member, seen) in enumerate(self._with_inputs(X)):
            if skip is None:
                out += self._values(member, seen)
            elif not skip[t].all():
                out[~skip[t]] += self._values(member, seen[~skip[t]])

    def answers(self, X: Array, output: int) -> Array:
        return np.stack([self._predictions(*pair)[:, output] for pair in self._with_inputs(X)])

    def mean_decisions(self, X: Array) -> Array:
        total = sum(
            np.asarray(member.learner.decision_function(columns_for(seen, member.columns)), float)
            for member, seen in self._with_inputs(X)
        )
        return np.asarray(total) / len(self)

    def contents(self) -> Iterator[bytes]:
        for learner, columns, _ in self.fitted:
            yield b"" if columns is None else columns.tobytes()
            is_ours = isinstance(learner, Parameters) and hasattr(learner, "fingerprint")
            yield learner.fingerprint().encode() if is_ours else _content_of(learner)


def require_decisions(learner: Any, members: Members | None) -> None:
    """An AttributeError unless the members, or before a fit the learner, have decision values."""
    if isinstance(members, ForeignMembers):
        if any(len(member.codes) < members.targets.n_out_columns for member in members.fitted):
            raise AttributeError(
                "there is no decision_function, since a member's sample lacks a class: use "
                "predict_proba, or raise max_samples"
            )
        have_them = all(hasattr(one.learner, "decision_function") for one in members.fitted)
    else:
        have_them = members is None and hasattr(learner, "decision_function")
    if not have_them:
        raise AttributeError("the base estimator has no decision_function: use predict_proba")


class _ByValue(pickle.Pickler):
    """Writes equal objects alike, whatever their memory layout and whichever parts they share."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.names:  # the padding between fields holds anything
                return list, ([value[name] for name in value.dtype.names],)
            cells = value.tolist() if value.dtype.hasobject else value.tobytes()
            return list, ([value.dtype.str, value.shape, cells],)
        if "<" in getattr(value, "__qualname__", ""):  # a local class or a lambda has no import
            return str, (value.__qualname__,)
        return NotImplemented


def _content_of(learner: Any) -> bytes:
    pickler = _ByValue(content := io.BytesIO(), 5)
    pickler.fast = True  # keeps no record of what it has seen, so a cycle stops it
    try:
        pickler.dump(learner)
    except (ValueError, RecursionError):
        return pickle.dumps(learner, 5)
    return content.getvalue()


class ForeignLearner(Learner):
    def check(self) -> None:
        _check(self.recipe.learner, self.training)

    def fit(self, thetas: MemberThetas) -> ForeignMembers:
        learner, training = self.recipe.learner, self.training
        members = (fit_foreign(learner, theta, self.draw(theta), training) for theta in thetas)
        return ForeignMembers.join(members, len(thetas))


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
    """Return the form of X if the learner is to get it so, and None if it is to get numbers."""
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
    """Tell whether one of scikit-learn's own estimators can take this table only as numbers."""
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
    """Fit one member: a copy of the learner, seeded from θ, on the member's resample."""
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
    rotations = Rotations((rotation,), data.scaling) if rotation else Rotations()
    return ForeignMembers(
        (FittedLearner(member, draws.columns, codes),), training.targets, rotations
    )


def _sample(X: Array | GivenTable, rows: Array, columns: Array | None) -> Any:
    if isinstance(X, GivenTable):
        return X[rows].for_member(columns)
    return dense_rows(X[rows]) if columns is None else X[np.ix_(rows, columns)]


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
