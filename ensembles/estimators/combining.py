"""Members as data: join those of several models, or compare those of two."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..model.comparing import Diff, first_differences
from ..model.holder import ModelHolder, model_of
from ..model.joining import joined
from .ensemble import Ensemble
from .estimator import Estimator


def concatenate(ensembles: Iterable[Any]) -> Any:
    """One fitted ensemble with the members of all, and the class and parameters of the first.

    Their columns and classes must agree, and members that share a θ are warned of. If they differ
    in their parameters or training data, the result predicts, slices and saves, but it refuses
    what needs its members' draws, such as out-of-bag votes and `explain`.
    """
    parts = [] if isinstance(ensembles, Estimator) else list(ensembles)
    if not parts or not all(isinstance(part, Ensemble) for part in parts):
        raise TypeError(
            "concatenate takes a list of our fitted ensembles: for one member, write forest[[3]]"
        )
    if len({part._task for part in parts}) > 1:
        raise ValueError("classifiers, regressors and the rest join only with their own kind")
    if len({getattr(part, "voting", None) for part in parts}) > 1:
        raise ValueError("the ensembles vote differently: give them one set_params(voting=...)")
    return parts[0]._part(joined([part._model for part in parts]))


def diff(a: Any, b: Any) -> Diff:
    """Which members differ between two fitted models of one size, and where each first does.

    A path such as "LR" leads to the shallowest node whose split or answer differs; "" is the root,
    or a member that is no tree of ours. Features are matched by name if both models have names.
    """
    if not (isinstance(a, ModelHolder) and isinstance(b, ModelHolder)):
        raise TypeError("diff compares two of our fitted estimators")
    return Diff(tuple(first_differences(model_of(a), model_of(b))))
