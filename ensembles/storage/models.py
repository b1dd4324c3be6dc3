"""A fitted `Model` as JSON values and arrays, and back."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.checks import LARGEST
from ..data.schema import Schema
from ..data.targets import Targets
from ..forest.axes import Axes
from ..forest.forest import Forest
from ..model.foreign import ForeignMembers
from ..model.members import Members, TreeMembers
from ..model.model import RULES, Model
from ..model.recipe import Recipe
from ..randomizers.drawing import check_randomizers
from ..roster import Roster
from ..theta import MemberTheta, Theta
from ..trees.parameters import IsolationSpec, TreeSpec
from .arrays import count, listed, require
from .forests import read_axes, read_forest, write_axes, write_forest
from .learners import describe_learner, restore_learner
from .schema import describe_schema, describe_targets, restore_schema, restore_targets
from .values import ValueReader, ValueWriter
from .versions import with_left_out_parameters

_DIGESTS = ("X", "y", "sample_weight", "groups")


def describe_model(model: Model, writer: ValueWriter) -> dict[str, Any]:
    schema, members = model.schema, model.members
    numbers, store = model.roster.numbers, writer.store
    plain = {
        "n_rows": model.n_rows,
        "rules": model.rules,
        "digests": dict(model.digests),
        **describe_schema(schema, writer),
        **describe_targets(model.targets, writer),
        "theta": writer.value(model.roster.source, "theta"),
        "first_member": numbers[0],
        "member_step": numbers.step if len(numbers) > 1 else 1,
        "randomizers": writer.values(model.recipe.randomizers, "randomizers"),
        "rotations": write_axes(members.axes, store),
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
        oob_values = reader.store.floats(oob["oob_value"], n_rows * targets.n_slots)
        oob_values, oob_score = oob_values.reshape(n_rows, -1), reader.value(oob["score"])
        require(type(oob_score) is float, "the out-of-bag score is no number")
    roster, digests = _read_roster(plain, reader, len(members)), {k: digests[k] for k in _DIGESTS}
    about_data = schema, targets, n_rows, digests, _read_by_row(plain, reader, n_rows)
    offset = plain.get("isolation_offset", 0.0)
    require(type(offset) is float and -1 <= offset <= 0, "the offset is no score")
    rules = count(plain.get("rules", 1), "rules", 1, RULES)
    by_weight = "weights" in about_data[-1]
    require(by_weight or not recipe.weighs_repeats, "its rows are drawn by weights that it lacks")
    return Model(recipe, roster, members, *about_data, oob_values, oob_score, offset, rules)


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


def _read_roster(plain: dict[str, Any], reader: ValueReader, size: int) -> Roster:
    source, last = reader.value(plain["theta"]), LARGEST
    if not isinstance(source, Theta):
        is_listed = type(source) is tuple and all(type(one) is MemberTheta for one in source)
        require(is_listed, "the members have no θ")
        last = len(source) - 1
    first = count(plain["first_member"], "first_member", 0, last)
    step = count(plain["member_step"], "member_step", -LARGEST)
    require(step and 0 <= first + (size - 1) * step <= last, "a member has no θ")
    return Roster(source, range(first, first + size * step, step))


def _read_members(
    plain: dict[str, Any], reader: ValueReader, schema: Schema, targets: Targets
) -> tuple[Recipe, Members]:
    randomizers = tuple(reader.value(listed(plain["randomizers"], "randomizers")))
    check_randomizers(randomizers)

    def axes(n_members: int) -> Axes:
        return read_axes(plain["rotations"], reader.store, n_members, schema.n_features)

    if "trees" not in plain:
        learner = reader.value(plain["estimator"])
        learners = listed(plain["learners"], "learners")
        fitted = tuple(restore_learner(one, reader, schema, targets) for one in learners)
        require(fitted and hasattr(learner, "fit"), "there are no members")
        require(len(targets.classes) <= 1, "only trees can have several outputs of classes")
        foreign = ForeignMembers(fitted, targets, axes(len(fitted)))
        return Recipe(learner, randomizers), foreign

    forest = read_forest(plain["trees"], reader.store, targets, schema.n_features)
    given = with_left_out_parameters(TreeSpec, reader.fields(plain["tree_parameters"]))
    require(set(given) <= {field.name for field in fields(TreeSpec)}, "unknown tree parameters")
    spec = TreeSpec(**given)
    if "isolation_offset" in plain:
        require(targets.class_counts == (0,), "isolation trees answer one number")
        spec = IsolationSpec(**given)
    spec.settings(targets.has_classes, 1, schema.n_features)  # checks it
    members = TreeMembers(forest, axes(len(forest)))
    _check_category_splits(forest, members.axes, schema)
    return Recipe(spec, randomizers), members


def _check_category_splits(forest: Forest, axes: Axes, schema: Schema) -> None:
    """Their thresholds and levels are used as indices into the categories."""
    if forest.has_sets:
        sets = np.flatnonzero(forest.is_set)
        n_levels = [len(schema.categories.get(j, ())) for j in forest.feature[sets].tolist()]
        highest = forest.set_levels[forest.set_start[sets + 1] - 1]
        require((highest < n_levels).all(), "a set has a level that is no category")
        trees = np.unique(forest.tree_of(sets)).tolist()
        require(not any(map(axes.rotation, trees)), "a rotated member has a set")
    if schema.categories:
        thresholds = forest.threshold
        negative = np.flatnonzero((thresholds < 0) & (thresholds > -np.inf))
        if axes.rotations:
            is_rotated = np.array([rotation is not None for rotation in axes.rotations])
            negative = negative[~is_rotated[forest.tree_of(negative)]]
        is_category = np.isin(forest.feature[negative], list(schema.categories))
        require(not is_category.any(), "a split of categories has a negative threshold")
