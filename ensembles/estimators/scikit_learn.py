"""What scikit-learn needs when it is the caller: its tags, and errors that it recognises.

No other module names it, and this one imports it only if it is loaded already.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any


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


def declared_task(estimator: Any) -> str | None:
    """The type in an estimator's tags, such as "classifier", if it has tags."""
    with contextlib.suppress(AttributeError):  # also raised by a mixin without BaseEstimator
        return estimator.__sklearn_tags__().estimator_type
    return None


def metadata_request(owner: str, reads_groups: bool) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=owner)
    request.fit.add_request(param="sample_weight", alias=True)
    request.fit.add_request(param="groups", alias=reads_groups)
    request.score.add_request(param="sample_weight", alias=True)
    return request


def tags(task: str, multi_output: bool, foreign_learner: Any) -> Any:
    from sklearn import utils

    allow_nan = True
    if hasattr(foreign_learner, "__sklearn_tags__"):
        allow_nan = utils.get_tags(foreign_learner).input_tags.allow_nan
    is_classifier, is_regressor = task == "classifier", task == "regressor"
    return utils.Tags(
        estimator_type=task if is_classifier or is_regressor else None,
        target_tags=utils.TargetTags(is_classifier or is_regressor, multi_output=multi_output),
        classifier_tags=utils.ClassifierTags(multi_label=multi_output) if is_classifier else None,
        regressor_tags=utils.RegressorTags() if is_regressor else None,
        transformer_tags=utils.TransformerTags() if task == "embedding" else None,
        input_tags=utils.InputTags(allow_nan=allow_nan, sparse=True),
    )
