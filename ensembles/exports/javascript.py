"""The tables as a JavaScript module without dependencies."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..base.arrays import Array
from .inputs import plain_label
from .source import Exported, filled, is_spelled, lines_of, parts_of, shared_values, spelling_values
from .tables import FlatForest

_LARGEST_EXACT = 2**53 - 1  # of JavaScript's integers


def javascript_module(tables: FlatForest) -> Exported:
    schema, arrays = tables.model.schema, tables.all_arrays()
    categories = (
        _list(schema.categories[j]) if j in schema.categories else "null"
        for j in range(schema.n_features)
    )
    source = filled(
        "javascript",
        [f"{part}.mjs" for part in parts_of(tables)],
        feature_names="null" if schema.names is None else _list(schema.names),
        categories=f"[\n{lines_of(categories, 2)}\n]",
        times=json.dumps(schema.times),
        classes="null" if tables.classes is None else _list(tables.classes),
        mean="predict" if tables.outliers is None else "pathLength",
        spelling=_json(spelling_values(schema)),
        renamed="renamed(row)" if is_spelled(schema) else "row",
        read_cell="read(cell, j)" if is_spelled(schema) else "cell",
        widths=_json(tables.widths),
        **shared_values(tables),
        tables="\n".join(
            f"const {name.upper()} = {_typed(part)};" for name, part in arrays.items()
        ),
    )
    return Exported(tables, source, sum(array.nbytes for array in arrays.values()))


def _typed(array: Array) -> str:
    """Write a typed array. JSON's numbers are JavaScript's, and read back with the same bits."""
    cells = json.dumps(array.tolist())[1:-1].split(", ") if array.size else []
    return f"new {array.dtype.name.capitalize()}Array([\n{lines_of(cells, 2)}\n])"


def _list(values: Iterable[Any]) -> str:
    return f"Object.freeze([\n{lines_of(map(_literal, values), 2)}\n])"


def _literal(value: Any) -> str:
    value = plain_label(value)
    if type(value) is int and abs(value) > _LARGEST_EXACT:
        return f"{value}n"
    return _json(value)


def _json(value: Any) -> str:
    return json.dumps(value).replace("<", "\\u003c")  # or it could end a page's script element
