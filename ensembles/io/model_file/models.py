"""A fitted `Model` as JSON values and arrays, and back."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.checks import LARGEST
from ...base.parameters import Parameters
from ...data import given, times
from ...data.schema import Schema
from ...data.targets import Targets
from ...forest.forest import Forest
from ...forest.rotations import Rotations
from ...model.calibration import Calibration
from ...model.foreign import Constant, FittedLearner, ForeignMembers
from ...model.members import Members, TreeMembers
from ...model.model import COMPRESSED, FITTED, ORIGINS, RULES, Model
from ...model.recipe import Recipe
from ...randomizers.drawing import check_randomizers
from ...theta import MemberTheta, Theta
from ...theta.members import MemberThetas
from ...trees.parameters import IsolationSpec, TreeSpec
from .arrays import count, is_vector, listed, require
from .forests import (
    check_features,
    check_shares,
    read_forest,
    read_rotations,
    write_forest,
    write_rotations,
)
from .values import ValueReader, ValueWriter, with_left_out_parameters

_DIGESTS = ("X", "y", "sample_weight", "groups")

_LISTS = ("set_columns", "pooled", "zoned", "unzoned", "missing_numbers")


def describe_model(model: Model, writer: ValueWriter) -> dict[str, Any]:
    schema, members = model.schema, model.members
    numbers, store = model.thetas.numbers, writer.store
    plain = {
        "n_rows": model.n_rows,
        "rules": model.rules,
        "digests": dict(model.digests),
        **describe_schema(schema, writer),
        "n_outputs": model.targets.n_outputs,
        "classes": writer.values(model.targets.classes, "classes"),
        "theta": writer.value(model.thetas.source, "theta"),
        "first_member": numbers[0],
        "member_step": numbers.step if len(numbers) > 1 else 1,
        "randomizers": writer.values(model.recipe.randomizers, "randomizers"),
        "rotations": write_rotations(members.rotations, store),
        "out_of_bag": None,
    }
    if isinstance(members, ForeignMembers):
        plain["estimator"] = writer.value(model.recipe.learner, "estimator")
        plain["learners"] = [describe_learner(member, writer) for member in members.fitted]
    elif isinstance(members, TreeMembers):
        plain["tree_parameters"] = writer.parameters(vars(model.recipe.learner))
        plain["trees"] = write_forest(members.forest, store)
    if model.recipe.isolates:
        plain["isolation_offset"] = model.offset
    if model.calibration is not None:
        plain["calibration"] = model.calibration.to_dict()
    if model.origin != FITTED:
        plain["origin"] = model.origin
    if model.by_row:
        plain["by_row"] = store.put_numbers(**model.by_row)
    if model.oob_values is not None:
        score = writer.value(model.oob_score, "oob_score")
        values = store.put_numbers(oob_value=model.oob_values.ravel())
        plain["out_of_bag"] = {"score": score, **values}
    return plain


def restore_model(plain: dict[str, Any], reader: ValueReader) -> Model:
    schema, targets = restore_schema(plain, reader), restore_targets(plain, reader)
    recipe, members = _read_members(plain, reader, schema, targets)
    n_rows, digests = count(plain["n_rows"], "n_rows"), plain["digests"]
    require(all(type(digests[name]) is str for name in _DIGESTS), "a digest is not text")
    oob_values = oob_score = None
    if (oob := plain["out_of_bag"]) is not None:
        oob_values = reader.store.floats(oob["oob_value"], n_rows * targets.n_out_columns)
        oob_values, oob_score = oob_values.reshape(n_rows, -1), reader.value(oob["score"])
        require(type(oob_score) is float, "the out-of-bag score is no number")
    thetas, digests = _read_thetas(plain, reader, len(members)), {k: digests[k] for k in _DIGESTS}
    about_data = schema, targets, n_rows, digests, _read_by_row(plain, reader, n_rows)
    offset = plain.get("isolation_offset", 0.0)
    require(type(offset) is float and -1 <= offset <= 0, "the offset is no score")
    rules = count(plain.get("rules", 1), "rules", 1, RULES)
    by_weight = "weights" in about_data[-1]
    require(by_weight or not recipe.weighs_repeats, "its rows are drawn by weights that it lacks")
    stored = plain.get("calibration")
    calibration = None if stored is None else Calibration.from_dict(stored, targets)
    origin = plain.get("origin", FITTED)
    require(origin in ORIGINS, "its origin is unknown")
    measured: Any = oob_values, oob_score, offset, rules, calibration, origin
    return Model(recipe, thetas, members, *about_data, *measured)


def _read_by_row(plain: dict[str, Any], reader: ValueReader, n_rows: int) -> dict[str, Array]:
    names, by_row = plain.get("by_row", {}), {}
    if "ids" in names:
        by_row["ids"] = reader.store.integers(names["ids"], n_rows, 2**63 - 1).astype(np.uint64)
    if "weights" in names:
        by_row["weights"] = reader.store.within(names["weights"], n_rows, 0, np.finfo(float).max)
        require(by_row["weights"].any(), "no row can be drawn")
    if "groups" in names:
        by_row["groups"] = reader.store.integers(names["groups"], n_rows, n_rows - 1)
    return by_row


def _read_thetas(plain: dict[str, Any], reader: ValueReader, size: int) -> MemberThetas:
    source, last = reader.value(plain["theta"]), LARGEST
    if not isinstance(source, Theta):
        is_listed = type(source) is tuple and all(type(one) is MemberTheta for one in source)
        require(is_listed, "the members have no θ")
        last = len(source) - 1
    first = count(plain["first_member"], "first_member", 0, last)
    step = count(plain["member_step"], "member_step", -LARGEST)
    require(step and 0 <= first + (size - 1) * step <= last, "a member has no θ")
    return MemberThetas(source, range(first, first + size * step, step))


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
    if targets.has_classes and not (plain.get("origin") == COMPRESSED and "calibration" in plain):
        check_shares(forest)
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
        n_levels = [len(schema.categories.get(j, ())) for j in forest.feature[sets].tolist()]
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


def describe_schema(schema: Schema, writer: ValueWriter) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "n_features": schema.n_features,
        "feature_names": None if schema.names is None else list(schema.names),
        "categories": [[j, writer.values(c, "categories")] for j, c in schema.categories.items()],
    }
    plain |= {name: list(getattr(schema, name)) for name in _LISTS}
    plain["times"] = [list(pair) for pair in schema.times.items()]
    return plain | {"form": schema.form, "ignores_case": schema.ignores_case}


def restore_schema(plain: dict[str, Any], reader: ValueReader) -> Schema:
    n_features, names = count(plain["n_features"], "n_features"), plain["feature_names"]
    if names is not None:
        names = tuple(listed(names, "feature_names"))
        is_text = all(type(name) is str for name in names)
        require(
            is_text and len(set(names)) == len(names) == n_features,
            "the features and their names differ",
        )
    categories = {}
    for column, values in listed(plain["categories"], "categories"):
        values = tuple(reader.value(listed(values, "a column's categories")))
        require(len(set(values)) == len(values), "a column has a category twice")
        categories[count(column, "a column with categories", 0, n_features - 1)] = values
    kinds = {}
    for column, kind in listed(plain.get("times", []), "times"):
        require(kind in times.KINDS and column not in categories, "a column of times is malformed")
        kinds[count(column, "a column of times", 0, n_features - 1)] = kind
    form = plain.get("form")
    is_foreign = "trees" not in plain and plain["rotations"] is None
    require(form is None or (form in given.FORMS and is_foreign), "its members cannot read X")
    lists = {name: tuple(listed(plain.get(name, []), name)) for name in _LISTS}
    for j in lists["set_columns"] + lists["pooled"]:
        require(type(j) is int and j in categories, "a set has no categories")
    for j in lists["zoned"] + lists["unzoned"]:
        require(type(j) is int and j in kinds, "a column with a zone has no times")
    for number in lists["missing_numbers"]:
        require(type(number) is float and np.isfinite(number), "a code for missing is no number")
    ignores_case = plain.get("ignores_case", False)
    require(type(ignores_case) is bool, "ignores_case is no flag")
    return Schema(
        n_features, names, categories, times=kinds, form=form, ignores_case=ignores_case, **lists
    )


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
