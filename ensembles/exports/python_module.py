"""The tables as a Python file that needs only NumPy."""

from __future__ import annotations

import base64
import math
import zlib
from datetime import date
from typing import Any

import numpy as np

from ..base.arrays import Array
from .source import (
    WIDTH,
    Exported,
    filled,
    is_spelled,
    lines_of,
    parts_of,
    shared_values,
    spelling_values,
)
from .tables import FlatForest


def python_module(tables: FlatForest) -> Exported:
    schema = tables.model.schema
    arrays = tables.all_arrays()
    categories = (f"{j}: {_tuple(values)}" for j, values in schema.categories.items())
    spelling = (f"{key!r}: {value!a}" for key, value in spelling_values(schema).items())
    source = filled(
        "python",
        [f"{part}.py" for part in [*parts_of(tables), "tables"]],
        feature_names="None" if schema.names is None else _tuple(schema.names),
        categories="{" + ", ".join(categories) + "}",
        times=ascii(schema.times),
        classes="None" if tables.classes is None else _classes(tables.classes),
        mean="predict" if tables.outliers is None else "path_length",
        spelling=f"{{\n{lines_of(spelling)}\n}}",
        renamed="_renamed(named)" if is_spelled(schema) else "named",
        read_columns="map(_read, range(N_FEATURES), columns)" if is_spelled(schema) else "columns",
        n_answers=tables.n_answers,
        widths=[tuple(width) for width in tables.widths],
        **shared_values(tables),
        tables="\n".join(f"_{name.upper()} = {_packed(array)}" for name, array in arrays.items()),
    )
    return Exported(tables, source, sum(array.nbytes for array in arrays.values()))


def _packed(array: Array) -> str:
    """Write an array as compressed text, since Python is slow to compile a list of millions."""
    text = base64.b64encode(zlib.compress(array.tobytes())).decode()
    lines = "".join(f"{text[at : at + WIDTH]}\n" for at in range(0, len(text), WIDTH))
    return f'_unpack("{array.dtype.str}", """\n{lines}""")'


def _classes(classes: Array) -> str:
    if classes.dtype.kind in "mM" or classes.dtype == np.longdouble:
        return _packed(classes)
    return f"np.array({_tuple(classes.tolist())}, {classes.dtype.str!r})"


def _tuple(values: Any) -> str:
    return f"(\n{lines_of(map(_literal, values))}\n)"


def _literal(value: Any) -> str:
    """Write a built-in value. Only their `repr` is known to be a literal."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return ascii(str.__str__(value))
    if type(value) is float and not math.isfinite(value):
        return f'float("{value}")'
    if type(value) in (bool, int, float, bytes, date):
        return ascii(value)
    raise TypeError(
        f"cannot export the category or class {value!r}, a {type(value).__name__}: "
        "make it text or a number, and fit again"
    )
