"""Save and load estimators. A model file may name these classes, and nothing else."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any, TypeAlias

from ..base.aliases import FilePath
from ..base.atomic import check_writable
from ..io.model_file import archive, state
from ..io.model_file.state import Parts
from ..io.model_file.values import with_left_out_parameters
from ..model.holder import model_of, with_model
from . import forests, isolation, single_trees, wrappers
from .ensemble import ClassifierEnsemble, RegressorEnsemble
from .estimator import Estimator

AnyPredictor: TypeAlias = (
    ClassifierEnsemble
    | RegressorEnsemble
    | single_trees.DecisionTreeClassifier
    | single_trees.DecisionTreeRegressor
)
AnyEstimator: TypeAlias = AnyPredictor | isolation.IsolationForest | forests.RandomTreesEmbedding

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
    """Return our own name for it, since a subclass's may be any text."""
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


CATALOGUE = state.Catalogue(take_apart, assemble)


def save(estimator: Estimator, path: FilePath, *, notes: dict[str, Any] | None = None) -> None:
    """Write a fitted estimator to `path`: plain arrays and JSON in one `.npz`, with no pickle.

    The file is replaced all at once or not at all, and its name is used as given. Foreign base
    estimators, users' randomizers and subclasses raise TypeError, since they are code: pickle
    those. Of a function given as `oob_score`, the name and the result are kept.

    Parameters
    ----------
    estimator
        One of ours, fitted.
    path
        The file to write.
    notes
        A dict of JSON values, which the loaded model keeps and `describe` shows.
    """
    if isinstance(estimator, str | os.PathLike):
        raise TypeError("the estimator comes first: call save(estimator, path)")
    check_writable(path)
    if (parts := take_apart(estimator)) is not None:  # anything else is refused below
        model = parts.model or model_of(estimator)  # which refuses an unfitted one
        if notes is not None:
            estimator = with_model(estimator, replace(model, notes=_as_json(notes)))
    archive.write(path, state.stored(estimator, CATALOGUE), CATALOGUE)


def _as_json(notes: Any) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(dict(notes), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TypeError(f"notes must be a dict of JSON values ({error})") from None


def load(path: FilePath) -> AnyEstimator:
    """Read the estimator that `save` wrote. It predicts, slices and grows on as the saved one.

    No code from the file is run, and every index is checked. A file that is truncated, altered,
    oversized or of a newer format raises ValueError.

    Parameters
    ----------
    path
        A model file, of this release or an earlier one.

    Returns
    -------
    estimator
        Of the class that was saved. Only the file knows which, so tell a type checker with
        `isinstance`.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, datasets, load, save
    >>> forest = RandomForestClassifier(5).fit(*datasets.make_moons())
    >>> save(forest, "moons.npz")
    >>> load("moons.npz").fingerprint() == forest.fingerprint()
    True
    """
    return archive.read(path, CATALOGUE)
