"""The members of a fitted ensemble, set against their counterparts after a change of the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, unit_of
from ..base.parallel import slices
from ..data.targets import id_positions
from ..data.training import Training
from ..estimators.estimator import recipe_of, training_for
from ..estimators.tasks import Predictor
from ..fitting.warm_start import require_todays_rules
from ..model.draws import known_training
from ..model.holder import model_of
from ..model.members import Members, TreeMembers
from ..model.model import Model
from ..model.recipe import Recipe
from ..roster import Roster
from ._subjects import seeded

_VALUES_A_BLOCK = 2**20


def training_of(
    estimator: Predictor, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any
) -> Training:
    """The training set. For a fitted estimator it must be the one that it was fitted on."""
    if estimator.__sklearn_is_fitted__():
        model = model_of(estimator)
        require_todays_rules(model, "this experiment")
        training = known_training(model, X, y, sample_weight, groups)
        if ids is not None and not np.array_equal(
            id_positions(ids, model.n_rows), training.data.ids
        ):
            raise ValueError("ids are not those that the model was fitted with: pass the same")
    else:
        training = training_for(estimator, X, y, sample_weight, groups, ids)
    if len(training.targets.classes) > 1:
        raise ValueError("influence needs a classifier with one output: pass one column as y")
    return training


def method_of(estimator: Predictor, training: Training, seed: int) -> tuple[Recipe, Roster]:
    """What it was fitted with; or else would be, with `seed` if it has none of its own."""
    if estimator.__sklearn_is_fitted__():
        return model_of(estimator).recipe, model_of(estimator).roster
    own = seeded(estimator, seed, keep_own=True)
    size = checks.integer("n_estimators", getattr(own, "n_estimators", 1), 1, checks.LARGEST)
    return recipe_of(own, training), Roster.of(own.theta, own.random_state, size)


def member_values(model: Model, members: Members, X: Array, hard: bool) -> Array:
    """(members, rows, slots): the class shares, votes or predictions that the model averages."""
    targets = model.targets
    if not targets.has_classes:
        return np.stack([members.answers(X, k) for k in range(targets.n_outputs)], axis=2)
    if hard:
        return 1.0 * (members.answers(X, 0)[..., None] == np.arange(targets.n_slots))
    values = np.zeros((len(members), len(X), targets.n_slots))
    if isinstance(members, TreeMembers):
        forest = members.forest
        places, entries = forest.entries_of(members.leaves(X).ravel())
        values.reshape(-1, targets.n_slots)[places, forest.slots[entries]] = forest.values[entries]
    else:
        for t, own in enumerate(values):
            members.member(t).add_values(X, own)
    return values


def by_blocks(model: Model, X: Array, answer: Callable[[Array], list[Array]]) -> list[Array]:
    """`answer(X)`, for so few rows at a time that all `member_values` of them fit in memory."""
    step = max(1, min(model.rows_at_once, _VALUES_A_BLOCK // (model.size * model.targets.n_slots)))
    model.members.foresee(len(X))
    blocks = [answer(X[rows]) for rows in slices(len(X), step)]
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def members_mean(values: Array) -> Array:
    """Added in the order of `predict`, so that rounding cannot flip a tied class."""
    return values.cumsum(axis=0)[-1] / len(values)


def members_error(values: Array) -> Array:
    """The standard error of that mean; infinite for a single member."""
    if len(values) == 1:
        return np.full(values.shape[1:], np.inf)
    unit = unit_of(values, 0)
    return (values / unit).std(axis=0, ddof=1) * unit / np.sqrt(len(values))


def as_predicted(model: Model, table: Array) -> Array:
    """(rows, slots) in the shape of `predict_proba`, or of a regressor's `predict`."""
    return table if model.targets.has_classes else model.targets.decode(table)
