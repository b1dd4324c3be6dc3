"""Parameters as scikit-learn handles them: `get_params`, `set_params`, a short repr, copies."""

from __future__ import annotations

import copy
import inspect
import reprlib
from functools import cache
from typing import Any, Self

import numpy as np


def _defaults(estimator: object) -> dict[str, Any]:
    cls: type = type(estimator)
    return _class_defaults(cls)


@cache
def _class_defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


def _has_parameters(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


class Parameters:
    """The constructor's arguments are kept as given, and checked by `fit`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; with `deep`, a base estimator's too, as `estimator__name`."""
        params = {name: getattr(self, name) for name in _defaults(self)}
        for name, value in list(params.items()):
            if deep and _has_parameters(value):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, a base estimator's as `estimator__name`, for the next `fit`."""
        own = {key: value for key, value in params.items() if "__" not in key}
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, rest = key.partition("__")
            if name not in _defaults(self):
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}: it takes "
                    + ", ".join(_defaults(self))
                )
            if rest and not hasattr(own.get(name, getattr(self, name)), "set_params"):
                raise ValueError(f"cannot set {key}: first set {name} to an estimator")
            if rest:
                nested.setdefault(name, {})[rest] = value
        for name, inner in nested.items():
            own.get(name, getattr(self, name)).set_params(**inner)
        for name, value in own.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        short = reprlib.Repr()
        short.maxother = short.maxstring = 120
        short.maxlist = short.maxtuple = 3
        changed = (
            f"{name}={short.repr(value)}" for name, value in changed_parameters(self).items()
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def changed_parameters(estimator: Parameters) -> dict[str, Any]:
    """Return the parameters that do not have their default values."""
    changed = {}
    for name, default in _defaults(estimator).items():
        value = getattr(estimator, name)
        if type(value) is not type(default) or value != default:
            changed[name] = value
    return changed


def unfitted_copy(estimator: Any, **changes: Any) -> Any:
    """Return a new estimator with the same parameters, but for `changes`."""
    if hasattr(estimator, "__sklearn_clone__"):
        fresh = estimator.__sklearn_clone__()
    elif isinstance(estimator, Parameters):
        fresh = type(estimator)(**copy.deepcopy(estimator.get_params(deep=False)))
    else:
        fresh = copy.deepcopy(estimator)
    if changes:
        fresh.set_params(**changes)
    return fresh


def described(value: Any) -> Any:
    """Describe an object by plain values that are equal for its copy, even if it has no `==`."""
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return type(value)
    if isinstance(value, np.ndarray):
        return described(value.tolist())
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if _has_parameters(value):
        return type(value), described(value.get_params(deep=False))
    if hasattr(value, "__dict__") and not callable(value):
        return type(value), described(vars(value))
    if hasattr(value, "__slots__") and type(value).__eq__ is object.__eq__:
        return type(value), described(value.__getstate__())
    return "nan" if isinstance(value, float) and value != value else value
