"""Take over scikit-learn's fitted trees and forests, by their public attributes."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..data.schema import Schema
from ..data.targets import Targets
from ..forest.forest import Forest, as_for_float32
from ..model.members import TreeMembers
from ..model.model import Model
from ..model.provenance import Imported
from ..model.recipe import Recipe
from .saving import CLASSES

_FAMILIES = "DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "Bagging"
_NAMES = [family + task for family in _FAMILIES for task in ("Classifier", "Regressor")]
_NOT_TAKEN = "random_state", "estimator", "warm_start", "verbose"


def from_sklearn(fitted: Any) -> Any:
    """Return a fitted tree or forest of scikit-learn's as our estimator of the same name.

    It takes trees, random forests, extra trees and bagged trees, and predicts as they do. The
    result saves, exports, votes and has contributions. It keeps the members' bags, so that
    `oob_votes` and `oob_predictions` work too. It has no θ, so it cannot `explain` or grow on.
    """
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
    names = getattr(fitted, "feature_names_in_", None)
    schema = Schema(fitted.n_features_in_, None if names is None else tuple(map(str, names)))
    columns = getattr(fitted, "estimators_features_", [np.arange(schema.n_features)] * len(trees))
    own = (
        _forest_of(tree, targets, tree is fitted).with_features(some)
        for tree, some in zip(trees, columns, strict=True)
    )
    forest = Forest.join(own, len(trees))

    provenance = _provenance_of(fitted, forest, columns if hasattr(ours, "estimator") else None)
    n_rows = _training_size(fitted, provenance.bags)
    if (oob := _out_of_bag_values(fitted, targets)) is not None:
        n_rows = len(oob)
        provenance = replace(provenance, oob_values=oob, oob_score=float(fitted.oob_score_))
    recipe, members = Recipe(tree_twin._spec()), TreeMembers(forest)
    return ours._holding(Model(recipe, members, schema, targets, n_rows, provenance))


def _provenance_of(fitted: Any, forest: Forest, columns: list[Array] | None) -> Imported:
    if hasattr(fitted, "estimators_"):
        bags = tuple(np.asarray(bag, np.int64) for bag in fitted.estimators_samples_)
    else:  # a lone tree learned from every row
        bags = (np.arange(fitted.tree_.n_node_samples[0]),)
    # Without weights, the weight at a tree's root is the number of its draws.
    is_weighted = forest.weight[forest.roots].tolist() != list(map(len, bags))
    fit_id = hashlib.sha256(b"".join(forest.contents())).hexdigest()[:12]
    drawn = None if columns is None else tuple(np.array(own, np.int64) for own in columns)
    return Imported(fit_id, bags, drawn, is_weighted)


def _training_size(fitted: Any, bags: tuple[Array, ...]) -> int:
    """Find the least number of rows that the bags allow, since scikit-learn tells no other."""
    highest = max(int(bag.max()) + 1 for bag in bags)
    return highest if getattr(fitted, "max_samples", None) else max(highest, len(bags[0]))


def _out_of_bag_values(fitted: Any, targets: Targets) -> Array | None:
    """Give the out-of-bag answers as (rows, output columns), if the fit made any."""
    oob = getattr(fitted, "oob_decision_function_", getattr(fitted, "oob_prediction_", None))
    if oob is None:
        return None
    if oob.ndim == 3:
        oob = np.hstack([oob[:, :size, k] for k, size in enumerate(targets.class_counts)])
    return np.array(oob, float).reshape(len(oob), -1)


def _unfitted_twin(theirs: Any) -> Any:
    name = type(theirs).__name__
    if name not in _NAMES or not type(theirs).__module__.startswith("sklearn."):
        raise TypeError(f"from_sklearn takes scikit-learn's {', '.join(_NAMES)}; not a {name}")
    ours = CLASSES[name]()
    shared = ours.get_params().keys() & theirs.get_params(deep=False).keys() - set(_NOT_TAKEN)
    return ours.set_params(**{key: getattr(theirs, key) for key in shared})


def _forest_of(fitted: Any, targets: Targets, is_lone: bool) -> Forest:
    """Number a tree's nodes level by level, so that two children are neighbours, as ours are."""
    tree = fitted.tree_
    children = np.column_stack([tree.children_left, tree.children_right])
    # At the threshold +inf only missing values go right. We have that the other way round.
    is_mirrored = tree.threshold == np.inf
    children[is_mirrored] = children[is_mirrored, ::-1]
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    order = np.concatenate(levels)
    splits = np.flatnonzero(children[order, 0] >= 0)
    theirs = order[splits]
    forest = Forest.of(
        targets.class_counts,
        sizes=np.array([len(order)]),
        splits=splits,
        left=1 + 2 * np.arange(len(splits)),
        feature=tree.feature[theirs],
        threshold=np.where(is_mirrored, -np.inf, as_for_float32(tree.threshold))[theirs],
        missing_right=((tree.missing_go_to_left == 0) != is_mirrored)[theirs],
        count=tree.n_node_samples[order],
        weight=tree.weighted_n_node_samples[order],
        impurity=np.maximum(tree.impurity[order], 0.0),
    )
    values = np.zeros((len(order), targets.n_out_columns))
    for k, columns in enumerate(targets.out_columns):
        # A member's classes are positions among the ensemble's, and a bag may lack some.
        own: Any = slice(columns.stop - columns.start)
        places = own
        if targets.single_classes is not None and not is_lone:
            own, places = slice(None), fitted.classes_.astype(np.intp)
        values[:, columns][:, places] = tree.value[order, k, own]
    return forest.with_leaves(values)
