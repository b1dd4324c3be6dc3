"""What scikit-learn needs when it is the caller: its tags, and errors that it recognises.

No other module names it, and this one imports it only if it is loaded already.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any, ClassVar

from ..data.training import Task


class NotFittedError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "classes_")` is False before a fit."""


class DataConversionWarning(UserWarning):
    pass


def recognised(ours: type[Any]) -> Any:
    """scikit-learn's exception of the same name if it is loaded, or else ours."""
    if sys.modules.get("sklearn") is None:
        return ours
    return getattr(importlib.import_module("sklearn.exceptions"), ours.__name__)


def named_scorer(name: str) -> Any:
    if sys.modules.get("sklearn") is None:
        raise ValueError(
            f"scoring={name!r} is a name of scikit-learn's: import sklearn first, or pass a "
            "function of (estimator, X, y)"
        )
    return importlib.import_module("sklearn.metrics").get_scorer(name)


def output_container(estimator: Any) -> str:
    """What `set_output` chose, or else `sklearn.set_config`."""
    if chosen := getattr(estimator, "_sklearn_output_config", {}).get("transform"):
        return chosen
    sklearn = sys.modules.get("sklearn")
    return "default" if sklearn is None else sklearn.get_config()["transform_output"]


def declared_task(estimator: Any) -> str | None:
    """The type in an estimator's tags, such as "classifier", if it has tags."""
    with contextlib.suppress(AttributeError):  # also raised by a mixin without BaseEstimator
        return estimator.__sklearn_tags__().estimator_type
    return None


class Hooks:
    """What scikit-learn asks of an estimator."""

    _task: ClassVar[Task]
    _multi_output: ClassVar[bool]

    @property
    def _foreign_learner(self) -> Any:
        """The base estimator, if it is not one of our trees."""
        return None

    @property
    def _takes_groups(self) -> bool:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _estimator_type(self) -> str:
        """What libraries read that predate scikit-learn's tags."""
        return "transformer" if self._task is Task.NONE else self._task.value

    def get_metadata_routing(self) -> Any:
        """For scikit-learn: asks for `sample_weight`, and for `groups` if they may be used."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sample_weight", alias=True)
        request.fit.add_request(param="groups", alias=self._takes_groups)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        foreign, has_target, allow_nan = self._foreign_learner, self._task.has_target, True
        if hasattr(foreign, "__sklearn_tags__"):
            allow_nan = utils.get_tags(foreign).input_tags.allow_nan
        multi_output = self._multi_output and has_target and foreign is None
        tags = utils.Tags(
            estimator_type=None if self._task is Task.NONE else self._task.value,
            target_tags=utils.TargetTags(has_target, multi_output=multi_output),
            input_tags=utils.InputTags(allow_nan=allow_nan, sparse=True),
        )
        if self._task is Task.CLASSES:
            tags.classifier_tags = utils.ClassifierTags(multi_label=multi_output)
        elif self._task is Task.NUMBERS:
            tags.regressor_tags = utils.RegressorTags()
        elif self._task is Task.NONE:
            tags.transformer_tags = utils.TransformerTags()
        return tags
