"""A model's `Schema` as JSON values, and back."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...data import dates, given, times
from ...data.numerals import is_unit
from ...data.schema import Schema
from ...data.spelling import Spelling
from .arrays import count, listed, require
from .values import ValueReader, ValueWriter

_LISTS = ("set_columns", "pooled", "with_other", "zoned", "unzoned", "missing_numbers")


def describe_schema(schema: Schema, writer: ValueWriter) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "n_features": schema.n_features,
        "feature_names": None if schema.names is None else list(schema.names),
        "categories": [[j, writer.values(c, "categories")] for j, c in schema.categories.items()],
    }
    plain |= {name: list(getattr(schema, name)) for name in _LISTS}
    plain["times"] = [list(pair) for pair in schema.times.items()]
    plain["spelling"] = None if schema.spelling is None else asdict(schema.spelling)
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
    lists: dict[str, Any] = {name: tuple(listed(plain.get(name, []), name)) for name in _LISTS}
    for j in lists["set_columns"] + lists["pooled"]:
        require(type(j) is int and j in categories, "a set has no categories")
    for j in lists["with_other"]:
        require(type(j) is int and j in lists["pooled"], 'a column with "other" is not pooled')
        require(j in lists["set_columns"], 'a column with "other" is not split as sets')
    for j in lists["zoned"] + lists["unzoned"]:
        require(type(j) is int and j in kinds, "a column with a zone has no times")
    for number in lists["missing_numbers"]:
        require(type(number) is float and np.isfinite(number), "a code for missing is no number")
    ignores_case = plain.get("ignores_case", False)
    require(type(ignores_case) is bool, "ignores_case is no flag")
    schema = Schema(
        n_features, names, categories, times=kinds, form=form, ignores_case=ignores_case, **lists
    )
    if plain.get("spelling") is None:
        return schema
    spelling = _restore_spelling(plain["spelling"])
    # The shell's files of format 2 left it to `predict` to find the missing numbers.
    is_complete = schema.missing_numbers or "provenance" in plain
    return replace(schema, spelling=spelling) if is_complete else schema.spelled(spelling)


def _restore_spelling(plain: dict[str, Any]) -> Spelling:
    fault = "its record of the training table is damaged"
    lists: dict[str, Any] = {}
    for name in "file_names", "booleans", "missing", "percentages":
        if plain.get(name) is not None:
            require(isinstance(plain[name], list | tuple), fault)
            lists[name] = tuple(plain[name])
            require(all(type(word) is str for word in lists[name]), fault)
    texts: dict[str, Any] = {name: plain.get(name) for name in ("target", "delimiter", "decimal")}
    require(all(isinstance(text, str | None) for text in texts.values()), fault)
    require(texts["decimal"] in (None, ".", ",") and len(lists.get("booleans", "no")) == 2, fault)
    formats = dict(plain.get("dates", {}))
    require(all(form in ("", *dates.DAYS, *dates.YEAR_FIRST) for form in formats.values()), fault)
    units = dict(plain.get("units", {}))
    require(all(type(unit) is str and is_unit(unit) for unit in units.values()), fault)
    return Spelling(**lists, **texts, dates=formats, units=units)
