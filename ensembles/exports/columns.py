"""What the exports say of a model's columns and classes."""

from __future__ import annotations

import math
import warnings
from datetime import date
from typing import Any

import numpy as np

from ..data.schema import Schema

TIME_UNITS = {
    "date": "seconds since 1970-01-01T00:00:00Z",
    "time": "seconds since midnight",
    "duration": "seconds",
}


def warn_of_coded_numbers(schema: Schema) -> None:
    """A target that takes only numbers cannot tell the category 2 from the code 2."""
    if (j := schema.column_of_coded_numbers()) is not None:
        code, category = next((k, one) for k, one in enumerate(schema.categories[j]) if one != k)
        warnings.warn(
            f"the categories of the column {schema.name(j)!r} are numbers, but this export takes "
            f"their codes, such as {code} for {category}: pass each one's place in categories_, or "
            "fit on the numbers 0, 1, 2 and so on",
            stacklevel=4,
        )


def plain_label(value: Any) -> str | bool | int | float:
    """A category or class for JSON or JavaScript. A date becomes its ISO text."""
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
