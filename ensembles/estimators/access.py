"""What the later layers may know of an estimator beyond its public face. Tools take a `Model`."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from ..base.parallel import thread_count
from ..data.training import Training
from ..fitting.learn import Schedule
from ..model.model import Model
from ..model.recipe import Recipe
from .mechanism import Estimator
from .tasks import Predictor

Ours = TypeVar("Ours", bound=Estimator)


def model_of(estimator: Estimator) -> Model:
    """Raises NotFittedError if it has none."""
    return estimator._model


def with_model(estimator: Ours, model: Model, training: Training | None = None) -> Ours:
    """A copy that holds this model; given its `training` set, with any out-of-bag results."""
    twin = copy.copy(estimator)
    return twin._holding(model if training is None else twin._finished(model, training))


def on_numbers(estimator: Ours) -> Ours:
    """A copy for X whose names are checked and whose categories are coded already."""
    return with_model(estimator, estimator._model.on_numbers())


def training_for(
    estimator: Estimator, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any = None
) -> Training:
    """The arguments of its `fit`, checked."""
    return estimator._training(X, y, sample_weight, groups, ids)


def recipe_of(estimator: Estimator, training: Training) -> Recipe:
    return estimator._recipe(training)


def fit_by(schedule: Schedule, estimator: Ours, training: Training) -> Ours:
    return estimator._fit(training, schedule)


def takes_groups(estimator: Estimator) -> bool:
    return estimator._takes_groups


def votes_hard(estimator: Estimator) -> bool:
    return isinstance(estimator, Predictor) and estimator._votes_hard()


def threads_of(estimator: Estimator) -> int:
    return thread_count(estimator._n_jobs)
