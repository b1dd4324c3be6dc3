"""How an estimator reads X, for a fit whose table is not at hand."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .estimator import Estimator


class Reading(NamedTuple):
    """The options of `Training.of` that it would use for an array of numbers."""

    categorical_features: object
    with_other: bool
    allow_infinite: bool
    grows_trees: bool


def reading_of(estimator: Estimator) -> Reading:
    given = estimator._reading(np.zeros((1, 1)))
    return Reading(
        given.get("categorical_features"),
        given.get("with_other", True) and estimator._task.has_target,
        given.get("allow_infinite", False),
        estimator._foreign_learner is None,
    )
