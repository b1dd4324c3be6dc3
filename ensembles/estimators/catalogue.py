"""Our classes of estimators. A model file may name these, and nothing else."""

from __future__ import annotations

from typing import Any

from ..storage.state import Parts
from ..storage.versions import with_left_out_parameters
from . import forests, isolation, single_trees, wrappers
from .estimator import Estimator

CLASSES: dict[str, type[Estimator]] = {
    kind.__name__: kind
    for kind in (
        *single_trees.TREES,
        forests.RandomForestClassifier,
        forests.RandomForestRegressor,
        forests.ExtraTreesClassifier,
        forests.ExtraTreesRegressor,
        forests.RotationForestClassifier,
        forests.RandomTreesEmbedding,
        isolation.IsolationForest,
        wrappers.BaggingClassifier,
        wrappers.BaggingRegressor,
        wrappers.ClassSwitchingClassifier,
        wrappers.EnsembleClassifier,
        wrappers.EnsembleRegressor,
    )
}


def class_name(estimator: Estimator) -> str:
    """Our own name for it, since a subclass's may be any text."""
    return next(kind for kind in type(estimator).__mro__ if kind in CLASSES.values()).__name__


def take_apart(value: Any) -> Parts | None:
    return value._parts() if type(value) in CLASSES.values() else None


def assemble(parts: Parts) -> Estimator:
    if parts.name not in CLASSES:
        raise ValueError(f"it holds an unknown class, {parts.name!r:.60}")
    kind = CLASSES[parts.name]
    estimator = kind(**with_left_out_parameters(kind, parts.parameters))
    if parts.model is None:
        return estimator
    estimator._check_can_hold(parts.model)
    return estimator._holding(parts.model)
