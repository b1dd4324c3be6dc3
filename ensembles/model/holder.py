"""From an estimator to its `Model`. Functions that take a fitted estimator begin here."""

from __future__ import annotations

import copy
from collections.abc import Collection
from typing import Any, ClassVar, Self, TypeVar

from ..base.parallel import thread_count
from ..base.scikit_learn import not_fitted_error
from ..data.targets import Targets
from ..data.training import Task
from .decision import Decision
from .model import Model

SUPERVISED = (Task.CLASSES, Task.NUMBERS)


class ModelHolder:
    """The base of every estimator. It holds the model of the last fit."""

    _task: ClassVar[Task]

    @property
    def _model(self) -> Model:
        try:
            return self._fitted
        except AttributeError:
            message = f"this {type(self).__name__} is not fitted yet: call fit first"
            raise not_fitted_error(message) from None

    # The model under the present parameters. A classifier has some that may be set after a fit.
    _deciding_model = _model

    def _holding(self, model: Model) -> Self:
        self._fitted = model
        return self

    def _decision(self, targets: Targets) -> Decision:
        """Return how the parameters say that a model for these targets is to decide."""
        return Decision()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")


Holder = TypeVar("Holder", bound=ModelHolder)


def model_of(estimator: ModelHolder) -> Model:
    """Return the estimator's model, or raise NotFittedError."""
    return estimator._deciding_model


def trees_of(estimator: Any, function: str, tasks: Collection[Task] = tuple(Task)) -> Model:
    """Return the model of an estimator for one of these tasks, whose members are our trees."""
    if not has_task(estimator, *tasks):
        kind = " or ".join(task.value for task in tasks if task in SUPERVISED)
        kind = "tree or forest" if Task.NONE in tasks else kind
        raise TypeError(
            f"{function} needs a {kind} of this library, not {type(estimator).__name__}"
        )
    if not model_of(estimator).recipe.grows_trees:
        raise ValueError(
            f"{function} reads the nodes of our own trees, and these members are other "
            "estimators: fit with estimator=None"
        )
    return model_of(estimator)


def refuse_rotations(model: Model, function: str) -> None:
    if model.members.rotations.by_member:
        raise ValueError(
            f"{function} has no meaning for rotated members, whose splits are on mixtures of the "
            "features: use permutation_importance, or fit without a rotation"
        )


def has_task(estimator: Any, *tasks: Task) -> bool:
    return isinstance(estimator, ModelHolder) and estimator._task in tasks


def with_model(estimator: Holder, model: Model) -> Holder:
    """Make a copy of the estimator that holds this model."""
    return copy.copy(estimator)._holding(model)


def hold(estimator: Holder, model: Model) -> Holder:
    """Make this the estimator's model."""
    return estimator._holding(model)


def task_of(estimator: ModelHolder) -> Task:
    return estimator._task


def on_numbers(estimator: Holder) -> Holder:
    """Make a copy that takes X whose names are checked and whose categories are coded already."""
    return with_model(estimator, estimator._model.on_numbers())


def decision_of(estimator: ModelHolder, targets: Targets) -> Decision:
    return estimator._decision(targets)


def threads_of(estimator: ModelHolder) -> int:
    return thread_count(getattr(estimator, "n_jobs", None))
