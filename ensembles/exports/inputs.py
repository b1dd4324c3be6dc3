"""What an export takes: its columns, its classes, and the exact thresholds for each type."""

from __future__ import annotations

import math
from datetime import date
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data.schema import Schema
from ..model.model import Model

INPUTS = ("float64", "float32", "int32", "int16", "uint8")

TIME_UNITS = {
    "date": "seconds since 1970-01-01T00:00:00Z",
    "time": "seconds since midnight",
    "duration": "seconds",
}


def compared_type(model: Model, input: np.dtype) -> np.dtype:
    """Return the type in which a split compares: rotated axes are doubles, whatever goes in."""
    if not model.trees.rotations.any_rotated:
        return input
    if input.kind != "f":
        raise ValueError(
            f"rotated trees cannot be exact on {input}, as their axes are fractions: "
            "export for float32 or float64, or fit without rotations"
        )
    return np.dtype(np.float64)


def rounded_thresholds(model: Model, input: np.dtype) -> Array:
    """Find, for each node, the largest value of the compared type that goes left.

    It is -inf if no value goes left, inf if all do, and 0 at a set.
    """
    forest, kind = model.forest, compared_type(model, input)
    thresholds = np.where(forest.is_set, 0.0, forest.threshold)
    if kind == np.float64:
        return thresholds
    if kind.kind == "f":
        lowest, highest = float(np.finfo(kind).min), float(np.finfo(kind).max)
        nearest = thresholds.clip(lowest, highest).astype(kind)
        is_above = (nearest > thresholds) & (nearest > lowest)
        nearest[is_above] = np.nextafter(nearest[is_above], kind.type(-np.inf))
        rounded = nearest.astype(np.float64) + 0.0  # never -0.0
    else:
        lowest, highest = np.iinfo(kind).min, np.iinfo(kind).max
        _check_categories(model, kind)
        rounded = np.floor(thresholds)
    is_low, is_high = thresholds < lowest, thresholds >= highest
    _warn_of_range(model, kind, (is_low | is_high) & np.isfinite(thresholds))
    return np.select([is_low, is_high], [-np.inf, np.inf], rounded)


def check_can_pass(X: Array, schema: Schema, input: np.dtype, missing: bool) -> None:
    """Refuse rows that a header for this input could not be given."""
    X = as_passed(X, schema)
    if schema.form is None and (problem := unfit_cell(X, input, missing)):
        name, value = schema.name(problem[1]), X[problem]
        if np.isnan(value):
            raise ValueError(
                f"column {name!r} has missing values, or rare categories: pass missing=True"
            )
        raise ValueError(
            f"column {name!r} holds {value}, which is no {input}: scale it to the whole numbers "
            'that the device will pass, or choose a wider input, such as "float32"'
        )


def unfit_cell(X: Array, input: np.dtype, missing: bool) -> tuple[int, int] | None:
    """Find the first row and column with a value that is not of this type. Only float32 rounds."""
    with np.errstate(over="ignore", invalid="ignore"):
        converted = X.astype(input)
    is_unfit = np.isinf(converted) if input.kind == "f" else converted != X
    found = np.argwhere(np.where(np.isnan(X), not missing, is_unfit))
    return (int(found[0, 0]), int(found[0, 1])) if len(found) else None


def _check_categories(model: Model, kind: np.dtype) -> None:
    for j, categories in model.schema.categories.items():
        if model.schema.n_levels(j) - 1 > np.iinfo(kind).max:
            raise ValueError(
                f"{kind} cannot number the {len(categories)} categories of the column "
                f"{model.schema.name(j)!r}: export for a wider input"
            )


def _warn_of_range(model: Model, kind: np.dtype, is_outside: Array) -> None:
    if is_outside.any():
        names = [model.schema.name(j) for j in np.unique(model.forest.feature[is_outside]).tolist()]
        checks.warn(
            f"the model splits the columns {names[:10]} at values that {kind} cannot hold: "
            "export for a wider input, or fit on the numbers that the device will pass"
        )


def numeric_categories(schema: Schema) -> dict[int, Array]:
    """Find the columns whose categories are numbers. C and ONNX take those numbers themselves.

    Any number that is no category is "other", so one of those stands for it here.
    """
    found = {}
    for j, categories in schema.categories.items():
        if categories and all(isinstance(one, int | float) for one in categories):
            spare = [min({*range(len(categories) + 1)} - {*categories})] * (j in schema.with_other)
            found[j] = np.array([*categories, *spare], float) + 0.0  # never -0.0
    return found


def passed_numbers(schema: Schema, input: np.dtype) -> dict[int, Array]:
    """Give the `numeric_categories` as values of this type, which must tell them apart."""
    found = {}
    for j, numbers in numeric_categories(schema).items():
        if unfit_cell(numbers[None], input, False) or len(set(numbers.astype(input))) < len(
            numbers
        ):
            raise ValueError(
                f"{input} cannot tell apart the categories of the column {schema.name(j)!r}, which "
                "are numbers: export for a wider input, or fit on that column as text"
            )
        found[j] = numbers.astype(input)
    return found


def as_passed(coded: Array, schema: Schema) -> Array:
    """Turn a coded table into the one that C and ONNX take."""
    by_column = numeric_categories(schema)
    passed = coded.copy() if by_column else coded
    for j, numbers in by_column.items():
        is_known = coded[:, j] < len(numbers)
        passed[:, j] = np.nan
        passed[is_known, j] = numbers[coded[is_known, j].astype(np.intp)]
    return passed


def narrowest_input(X: Array, schema: Schema) -> str:
    """Choose the first of int16, int32 and float32 that holds a coded table."""
    passed = as_passed(X, schema)
    fitting = (one for one in ("int16", "int32") if not unfit_cell(passed, np.dtype(one), True))
    return next(fitting, "float32")


def plain_label(value: Any) -> str | bool | int | float:
    """Return a category or class for JSON or JavaScript. A date becomes its ISO text."""
    if isinstance(value, np.datetime64):
        return str(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        return str.__str__(value)
    if type(value) in (bool, int) or (type(value) is float and math.isfinite(value)):
        return value
    raise TypeError(
        f"cannot export the category or class {value!r}, a {type(value).__name__}: "
        "make it text or a finite number, and fit again"
    )
