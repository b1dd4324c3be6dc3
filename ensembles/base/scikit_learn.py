"""What we ask of scikit-learn, which is imported only if the user has loaded it already."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """Raised when an estimator is used before `fit`.

    It is also an AttributeError, so that `hasattr(model, "classes_")` is False before a fit.
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*args)


def not_fitted_error(message: str) -> NotFittedError:
    """Make our error. If scikit-learn is loaded, its class of that name catches it too."""
    if sys.modules.get("sklearn") is None:
        return NotFittedError(message)
    return _error_of_both()(message)


@functools.cache
def _error_of_both() -> type[NotFittedError]:
    bases = NotFittedError, importlib.import_module("sklearn.exceptions").NotFittedError
    return type("NotFittedError", bases, {"__reduce__": lambda self: (not_fitted_error, self.args)})


def conversion_warning() -> type[Warning]:
    """Choose the class of a warning about the shape of y: scikit-learn's if that is loaded."""
    if sys.modules.get("sklearn") is None:
        return UserWarning
    return importlib.import_module("sklearn.exceptions").DataConversionWarning


def named_scorer(name: str) -> Any:
    if sys.modules.get("sklearn") is None:
        raise ValueError(
            f"scoring={name!r} is a name of scikit-learn's: import sklearn first, or pass a "
            "function of (estimator, X, y)"
        )
    return importlib.import_module("sklearn.metrics").get_scorer(name)


def output_container(estimator: Any) -> str:
    """Return what `set_output` chose, or else `sklearn.set_config`."""
    if chosen := getattr(estimator, "_sklearn_output_config", {}).get("transform"):
        return chosen
    sklearn = sys.modules.get("sklearn")
    return "default" if sklearn is None else sklearn.get_config()["transform_output"]


def declared_task(estimator: Any) -> str | None:
    """Return the type in an estimator's tags, such as "classifier", if it has tags."""
    with contextlib.suppress(AttributeError):  # also raised by a mixin without BaseEstimator
        return estimator.__sklearn_tags__().estimator_type
    return None
