"""What a model knows of its columns and its target, as JSON values and arrays, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..data import given, times
from ..data.schema import Schema
from ..data.targets import Targets
from .arrays import count, is_vector, listed, require
from .values import ValueReader, ValueWriter

_LISTS = ("set_columns", "pooled", "zoned", "unzoned", "missing_numbers")


def describe_schema(schema: Schema, writer: ValueWriter) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "n_features": schema.n_features,
        "feature_names": None if schema.names is None else list(schema.names),
        "categories": [[j, writer.values(c, "categories")] for j, c in schema.categories.items()],
    }
    plain |= {name: list(getattr(schema, name)) for name in _LISTS}
    plain["times"] = [list(pair) for pair in schema.times.items()]
    return plain | {"form": schema.form, "ignores_case": schema.ignores_case}


def describe_targets(targets: Targets, writer: ValueWriter) -> dict[str, Any]:
    return {"n_outputs": targets.n_outputs, "classes": writer.values(targets.classes, "classes")}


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
