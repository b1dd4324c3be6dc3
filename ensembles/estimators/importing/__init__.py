"""Take over scikit-learn's fitted trees and forests, exactly or not at all."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base import checks
from ...data.targets import Targets
from ...model.members import TreeMembers
from ...model.model import Model
from ...model.recipe import Recipe
from ..saving import CLASSES, AnyPredictor
from .bags import provenance_of, training_size
from .trees import forest_of, schema_of

_FAMILIES = "DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "Bagging"
_NAMES = [family + task for family in _FAMILIES for task in ("Classifier", "Regressor")]
_NOT_TAKEN = "random_state", "estimator", "warm_start", "verbose", "categorical_features"


def from_sklearn(fitted: Any, *, bags: bool = True) -> AnyPredictor:
    """Return a fitted tree or forest of scikit-learn's as our estimator of the same name.

    It takes trees, random forests, extra trees and bagged trees, and predicts as they do. The
    result saves, exports, votes and has contributions. It has no θ, so it cannot `explain` or
    grow on. A model whose trees hold something that we cannot read is refused.

    Parameters
    ----------
    fitted
        The model. Its categorical features become columns that are split as sets.
    bags
        Whether to keep the seeds of the members' bags, with any weights that set their chances,
        so that `oob_votes` and `oob_predictions` work. Bags that a warm start has lost are absent.

    Returns
    -------
    estimator
        Ours, fitted, with the same limits on growth and sampling.
    """
    keeps_bags = checks.flag("bags", bags)
    ours = _unfitted_twin(fitted)
    if not hasattr(fitted, "n_features_in_"):
        raise ValueError(f"this {type(fitted).__name__} is not fitted yet: call fit first")
    trees = getattr(fitted, "estimators_", [fitted])
    tree_twin = _unfitted_twin(trees[0])
    if not hasattr(trees[0], "tree_"):
        raise TypeError(f"from_sklearn takes bagged trees, not a bagged {type(trees[0]).__name__}")
    if hasattr(ours, "estimator"):
        ours.estimator = tree_twin

    n_outputs, classes = trees[0].n_outputs_, getattr(fitted, "classes_", [])
    classes = classes if isinstance(classes, list) else [classes]
    targets = Targets(n_outputs, tuple(map(np.array, classes)))
    all_columns = [np.arange(fitted.n_features_in_)] * len(trees)
    columns = getattr(fitted, "estimators_features_", all_columns)
    schema = schema_of(fitted, trees, columns)
    for twin in ours, tree_twin:
        if schema.set_columns and hasattr(twin, "categorical_features"):
            twin.categorical_features = list(schema.set_columns)
    forest = forest_of(trees, columns, schema, targets, trees[0] is fitted)
    provenance = provenance_of(fitted, forest, targets, columns, keeps_bags)
    recipe, n_rows = Recipe(tree_twin._spec()), training_size(fitted, forest)
    return ours._holding(Model(recipe, TreeMembers(forest), schema, targets, n_rows, provenance))


def _unfitted_twin(theirs: Any) -> Any:
    name = type(theirs).__name__
    if name not in _NAMES or not type(theirs).__module__.startswith("sklearn."):
        raise TypeError(f"from_sklearn takes scikit-learn's {', '.join(_NAMES)}; not a {name}")
    ours = CLASSES[name]()
    shared = ours.get_params().keys() & theirs.get_params(deep=False).keys() - set(_NOT_TAKEN)
    return ours.set_params(**{key: getattr(theirs, key) for key in shared})
