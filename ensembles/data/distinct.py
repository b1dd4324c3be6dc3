"""A column's distinct values, where the frame's own library finds them without Python objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array
from .cells import is_arrow_dictionary, objects_of, values_of

_ARROW_TEXT = ("string", "large_string", "string_view")
_POLARS_TEXT = ("String", "Categorical", "Enum")
_FEW_ROWS = 1000  # which are read before polars has planned its query


def cells_of(series: Any) -> tuple[Array, Array | None]:
    """Return `cells` and `places`, of which `cells[places]` is `values_of(series)`.

    The cells are the distinct values, missing ones too, in the order in which they first occur.
    Without places they are simply the values.
    """
    found = None
    if hasattr(series, "iloc"):
        found = _of_pandas(series)
    elif hasattr(series, "dictionary_encode"):
        found = _of_arrow(series)
    elif hasattr(series, "replace_strict"):
        found = _of_polars(series)
    return found or (values_of(series), None)


def _of_pandas(series: Any) -> tuple[Array, Array] | None:
    kind = getattr(series, "dtype", None)
    if type(kind).__name__ == "CategoricalDtype":
        places, distinct = series.array.factorize(use_na_sentinel=False)
        return objects_of(distinct), places
    if getattr(kind, "storage", None) in ("pyarrow", "pyarrow_numpy"):
        return _of_arrow(series.array.__arrow_array__())
    return None  # pandas hashes Python's objects no faster than a dict, and ends a text at a NUL


def _of_arrow(series: Any) -> tuple[Array, Array] | None:
    kind = series.type.value_type if is_arrow_dictionary(series) else series.type
    if str(kind) not in _ARROW_TEXT or len(series) == 0:
        return None
    if str(series.type) != "large_string":  # in which the chunks' texts may pass 2 GB together
        series = series.cast("large_string")
    coded = series.dictionary_encode(null_encoding="encode")
    if hasattr(coded, "chunks"):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    return values_of(coded.dictionary), coded.indices.to_numpy()


def _of_polars(series: Any) -> tuple[Array, Array] | None:
    if type(series.dtype).__name__ not in _POLARS_TEXT or len(series) < _FEW_ROWS:
        return None
    distinct = series.unique(maintain_order=True)
    if 2 * len(distinct) > len(series):  # too few repeat to repay the search
        return None
    places = series.cast(str).replace_strict(distinct.cast(str), np.arange(len(distinct)))
    return values_of(distinct), places.to_numpy()
