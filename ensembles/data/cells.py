"""From whatever holds values to a NumPy array, and from such an array to numbers."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from ..base.arrays import Array, array_of
from ..base.sparse import made_dense

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


class NoRows(ValueError):
    """X is empty. Nothing can be learned from it, and its answer is empty too."""


def values_of(values: Any) -> Array:
    """An array in which what is missing is NaN or None, and numbers beside text stay numbers."""
    if hasattr(values, "iloc") and hasattr(values, "dtype"):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
            return values.to_numpy()
        plain = getattr(values.dtype, "numpy_dtype", None)
        if plain is not None and plain.kind in "biuf":  # nullable numbers need no Python objects
            if values.hasnans:
                return values.to_numpy(float, na_value=np.nan)
            return values.to_numpy(plain)
        return objects_of(values.array)
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        return np.where(np.ma.getmask(values), np.array(None), np.ma.getdata(values))
    if is_arrow_dictionary(values):
        values = values.cast(values.type.value_type)
    return array_of(values)


def objects_of(values: Any) -> Array:
    """Copy one of pandas' own arrays into Python objects, with None for what is missing."""
    array = values.to_numpy(dtype=object, copy=True)
    array[np.asarray(values.isna())] = None
    return array


def is_arrow_dictionary(values: Any) -> bool:
    return hasattr(getattr(values, "type", None), "index_type")


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def numbers(values: Array, name: str) -> Array:
    """Return a numeric array as it is, and any other as float64."""
    kind = values.dtype.kind
    if kind in "biuf":
        return values
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if kind in "mM" or (kind == "O" and _has_times(values)):
        raise ValueError(f"{name} holds dates or durations: turn them into numbers, such as days")
    try:
        cells = [np.nan if is_missing(cell) else float(cell) for cell in values.ravel().tolist()]
    except (ValueError, OverflowError) as error:
        hint = "; for text columns pass a data frame or a dict of columns" if name == "X" else ""
        raise ValueError(f"{name} must hold numbers ({error}){hint}") from None
    except TypeError as error:
        raise TypeError(f"{name} must hold numbers ({error})") from None
    return np.array(cells, float).reshape(values.shape)


def _has_times(values: Array) -> bool:
    kinds = {type(cell) for cell in values.flat}
    return any(issubclass(kind, _TIMES) and kind.__name__ != "NaTType" for kind in kinds)


def dense(values: Any, name: str) -> Array:
    """Turn any array-like, sparse ones too, into an array."""
    if hasattr(values, "toarray"):
        return made_dense(values, name)
    try:
        return values_of(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length ({error})") from None


def matrix(X: Any) -> Array:
    """A table without names, as an array of rows by features. Its cells are left as they are."""
    table = dense(X, "X")
    if table.ndim == 0 and table.dtype.kind in "OU":
        raise ValueError(
            "X must be a table: an array, a list of rows, a data frame, a dict of columns or "
            f"records, not a {type(X).__name__}"
        )
    check_shape(table.shape)
    return table


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 and shape != (0,):
        raise ValueError(
            f"X must be a table of rows by features, but has shape {shape}. Reshape your "
            "data: X.reshape(-1, 1) for one feature, X.reshape(1, -1) for one row"
        )
    if 0 in shape:
        what = "sample(s)" if shape[0] == 0 else "feature(s)"
        error = NoRows if shape[0] == 0 else ValueError
        raise error(f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")


def has_text(values: Array) -> bool:
    kind = values.dtype.kind
    return kind in "UT" or (kind == "O" and any(isinstance(cell, str) for cell in values))


def is_blank(values: Array) -> bool:
    """A text column may be all missing in one fold, and must still take text in the next."""
    return values.dtype.kind == "O" and all(map(is_missing, values))
