"""A fitted `Model` as JSON values and arrays, and back."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.parameters import Parameters
from ...data.schema import Schema
from ...data.targets import Targets
from ...forest.forest import Forest
from ...forest.rotations import Rotations
from ...model.foreign import Constant, FittedLearner, ForeignMembers
from ...model.members import Members, TreeMembers
from ...model.model import Model
from ...model.provenance import Grown, Refitted
from ...model.recipe import Recipe
from ...randomizers.drawing import check_randomizers
from ...trees.parameters import IsolationSpec, TreeSpec
from .arrays import count, is_vector, listed, require
from .decisions import describe_decision, restore_decision
from .forests import (
    check_features,
    check_shares,
    read_forest,
    read_rotations,
    write_forest,
    write_rotations,
)
from .provenances import describe_provenance, restore_provenance
from .schemas import describe_schema, restore_schema
from .values import ValueReader, ValueWriter, with_left_out_parameters


def describe_model(model: Model, writer: ValueWriter) -> dict[str, Any]:
    members, store = model.members, writer.store
    plain = {
        "n_rows": model.n_rows,
        **describe_schema(model.schema, writer),
        "n_outputs": model.targets.n_outputs,
        "classes": writer.values(model.targets.classes, "classes"),
        **describe_provenance(model.provenance, writer),
        "randomizers": writer.values(model.recipe.randomizers, "randomizers"),
        "rotations": write_rotations(members.rotations, store),
        "decision": describe_decision(model.decision),
        "notes": model.notes,
    }
    if isinstance(members, ForeignMembers):
        plain["estimator"] = writer.value(model.recipe.learner, "estimator")
        plain["learners"] = [describe_learner(member, writer) for member in members.fitted]
    elif isinstance(members, TreeMembers):
        plain["tree_parameters"] = writer.parameters(vars(model.recipe.learner))
        plain["trees"] = write_forest(members.forest, store)
    if model.recipe.isolates:
        plain["isolation_offset"] = model.decision.offset
    return plain


def restore_model(plain: dict[str, Any], reader: ValueReader) -> Model:
    """Read a model whose description is that of today's format; see `earlier.py`."""
    schema, targets = restore_schema(plain, reader), restore_targets(plain, reader)
    recipe, members = _read_members(plain, reader, schema, targets)
    n_rows = count(plain["n_rows"], "n_rows")
    provenance = restore_provenance(plain, reader, len(members), targets.n_out_columns)
    by_weight = isinstance(provenance, Grown) and "weights" in provenance.by_row
    require(by_weight or not recipe.weighs_repeats, "its rows are drawn by weights that it lacks")
    offset = plain.get("isolation_offset", 0.0)
    decision = restore_decision(plain["decision"], offset, schema, targets)
    has_weights = isinstance(provenance, Refitted) and decision.calibration is not None
    if isinstance(members, TreeMembers) and targets.has_classes and not has_weights:
        check_shares(members.forest)
    require(isinstance(plain["notes"], dict | None), "its notes are malformed")
    return Model(recipe, members, schema, targets, n_rows, provenance, decision, plain["notes"])


def _read_members(
    plain: dict[str, Any], reader: ValueReader, schema: Schema, targets: Targets
) -> tuple[Recipe, Members]:
    randomizers = tuple(reader.value(listed(plain["randomizers"], "randomizers")))
    check_randomizers(randomizers)

    def rotations(n_members: int) -> Rotations:
        return read_rotations(plain["rotations"], reader.store, n_members, schema.n_features)

    if "trees" not in plain:
        learner = reader.value(plain["estimator"])
        learners = listed(plain["learners"], "learners")
        fitted = tuple(restore_learner(one, reader, schema, targets) for one in learners)
        require(fitted and hasattr(learner, "fit"), "there are no members")
        require(len(targets.classes) <= 1, "only trees can have several outputs of classes")
        foreign = ForeignMembers(fitted, targets, rotations(len(fitted)))
        return Recipe(learner, randomizers), foreign

    forest = read_forest(plain["trees"], reader.store, targets)
    given = with_left_out_parameters(TreeSpec, reader.fields(plain["tree_parameters"]))
    require(set(given) <= {field.name for field in fields(TreeSpec)}, "unknown tree parameters")
    spec = TreeSpec(**given)
    if "isolation_offset" in plain:
        require(targets.class_counts == (0,), "isolation trees answer one number")
        spec = IsolationSpec(**given)
    spec.settings(targets.has_classes, 1, schema.n_features)  # checks it
    members = TreeMembers(forest, rotations(len(forest)))
    check_features(forest, members.rotations, schema.n_features)
    _check_category_splits(forest, members.rotations, schema)
    return Recipe(spec, randomizers), members


def _check_category_splits(forest: Forest, rotations: Rotations, schema: Schema) -> None:
    """Check thresholds and levels that will be used as indices into the categories."""
    if forest.has_sets:
        sets = np.flatnonzero(forest.is_set)
        n_levels = [schema.n_levels(j) for j in forest.feature[sets].tolist()]
        highest = forest.set_levels[forest.set_start[sets + 1] - 1]
        require((highest < n_levels).all(), "a set has a level that is no category")
        trees = np.unique(forest.tree_of(sets)).tolist()
        require(not any(map(rotations.of, trees)), "a rotated member has a set")
    if schema.categories:
        thresholds = forest.threshold
        negative = np.flatnonzero((thresholds < 0) & (thresholds > -np.inf))
        if rotations.by_member:
            is_rotated = np.array([rotation is not None for rotation in rotations.by_member])
            negative = negative[~is_rotated[forest.tree_of(negative)]]
        is_category = np.isin(forest.feature[negative], list(schema.categories))
        require(not is_category.any(), "a split of categories has a negative threshold")


def restore_targets(plain: dict[str, Any], reader: ValueReader) -> Targets:
    n_outputs = count(plain["n_outputs"], "n_outputs")
    classes = tuple(reader.value(listed(plain["classes"], "classes")))
    require(len(classes) in (0, n_outputs), "the classes do not match the outputs")
    for labels in classes:
        require(is_vector(labels) and len(labels), "an output has no list of classes")
        if labels.dtype == object:
            is_text = all(isinstance(label, str) for label in labels)
            is_fit = is_text or all(isinstance(label, int | float | np.generic) for label in labels)
            require(is_fit, "a class is neither text nor a number")
        require((labels[1:] > labels[:-1]).all(), "the classes are not sorted")
    return Targets(n_outputs, classes)


def describe_learner(member: FittedLearner, writer: ValueWriter) -> dict[str, Any]:
    learner, plain = member.learner, {"columns": member.columns, "codes": member.codes}
    if type(learner) is Constant:
        return writer.fields(plain | {"constant": learner.value, "labels": learner.classes_})
    return writer.fields(plain | {"estimator": learner})


def restore_learner(
    plain: dict[str, Any], reader: ValueReader, schema: Schema, targets: Targets
) -> FittedLearner:
    parts = reader.fields(plain)
    columns, codes = parts["columns"], parts["codes"]
    require(columns is None or _are_indices(columns, schema.n_features), "a column is out of range")
    require(_are_indices(codes, sum(map(len, targets.classes))), "a class is out of range")
    if "constant" not in parts:
        learner = parts["estimator"]
        require(hasattr(learner, "predict"), "a member cannot predict")
        if isinstance(learner, Parameters):
            is_alike = getattr(learner, "n_outputs_", None) == targets.n_outputs
            require(is_alike, "a member has other outputs than its ensemble")
        return FittedLearner(learner, columns, codes)
    value, labels = parts["constant"], parts["labels"]
    size = len(codes) if targets.classes else targets.n_outputs
    is_fit = is_vector(value) and value.dtype == float and 0 < len(value) == size
    own_labels: Any = targets.classes[0][codes] if targets.classes else None
    is_fit &= np.array_equal(labels, own_labels)
    require(is_fit, "a member's constant answer does not fit the target")
    return FittedLearner(Constant(value, labels), columns, codes)


def _are_indices(value: Array, limit: int) -> bool:
    is_whole = is_vector(value) and value.dtype.kind in "iu"
    return is_whole and bool(((value >= 0) & (value < limit)).all())
