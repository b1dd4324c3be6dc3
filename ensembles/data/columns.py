"""The columns of a table that names them: a data frame, a dict of columns, or records.

Frames are read through their own methods, so none of their libraries is imported.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from .cells import check_shape, is_arrow_dictionary, values_of
from .distinct import cells_of

_PERIOD = re.compile(r"period\[\d*([A-Za-z]+)(?:-([A-Z]{3}))?\]")  # as pandas names the type
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


class Column(NamedTuple):
    """A column, whose `cells` are its values, or with `places` only the distinct ones.

    Whatever reads each value by itself can read the cells, and `spread` its results.
    """

    name: Any
    cells: Array
    places: Array | None = None  # of each row's value among the cells
    is_categorical: bool = False  # by its declared type
    order: tuple[Any, ...] | None = None  # the declared one, of an ordered category
    zone: str | None = None  # of times that `values` holds in UTC, without their zone

    @property
    def values(self) -> Array:
        return self.spread(self.cells)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.cells if self.places is None else self.places).shape

    def spread(self, by_cell: Array) -> Array:
        """Turn an entry for each cell into one for each row."""
        return by_cell if self.places is None else by_cell.take(self.places)

    def with_values(self, values: Array) -> Column:
        return self._replace(cells=values, places=None)


def declaring(values: Array, **facts: Any) -> Array:
    """Give an array a type that says `categorical=True`, its `order` or its `zone`."""
    return values.astype(np.dtype(values.dtype.str, metadata=facts))


def is_declared(values: Array) -> bool:
    return "categorical" in (values.dtype.metadata or ())


def pandas_index(table: Any) -> list[Any]:
    """Name the columns in which an Arrow table keeps pandas' index."""
    return (table.schema.pandas_metadata or {}).get("index_columns", [])


def arrow_values(table: Any, j: int) -> Array:
    """Return a column of an Arrow table as an array that declares what the column did.

    Parquet keeps categories only of text, so pandas' record of the frame has a say too.
    """
    series, name = table.column(j), table.field(j).name
    records = (table.schema.pandas_metadata or {}).get("columns", ())
    saved: dict[str, Any] = next((one for one in records if one.get("field_name") == name), {})
    if "binary" in str(series.type):  # some programs store text so
        series = series.cast("string")
    is_categorical, order = _declared(series)
    if saved.get("pandas_type") == "categorical" and not is_categorical:
        is_categorical = True
        if saved["metadata"]["ordered"]:
            order = tuple(sorted(series.drop_null().unique().to_pylist()))
    if is_categorical:
        return declaring(np.array(series.to_pylist(), object), categorical=True, order=order)
    values = np.array(values_of(series))
    if period := _PERIOD.fullmatch(saved.get("numpy_type", "")):
        return _starts_of_periods(values, *period.groups())
    return declaring(values, zone=zone) if (zone := _zone(series)) else values


def _starts_of_periods(ordinals: Array, unit: str, end: str | None) -> Array:
    """Date pandas' periods, which it counts from 1970. `end` is a year's last month, or a day."""
    if unit in ("Y", "A", "Q"):
        months = ordinals * (3 if unit == "Q" else 12) + _MONTHS.index(end or "DEC") - 11
        return months.astype("datetime64[M]")
    if unit == "W":  # week 0 of those that end on a Sunday began on 22 December 1969
        return (7 * ordinals + _WEEKDAYS.index(end or "SUN") - 10).astype("datetime64[D]")
    if unit == "B":  # five to a week, and day 0 was a Thursday
        return (ordinals + 2 * ((ordinals + 3) // 5)).astype("datetime64[D]")
    older_names = {"H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
    if (unit := older_names.get(unit, unit)) not in ("M", "D", *older_names.values()):
        raise ValueError(f"periods of the unit {unit!r} cannot be read; save them as dates")
    return ordinals.astype(f"datetime64[{unit}]")


def without_index(X: Any, features: Collection[str] | None = None) -> Any:
    """Drop the columns in which an Arrow table keeps pandas' index, unless they are `features`."""
    if not hasattr(X, "column_names"):
        return X
    index = pandas_index(X)
    kept = [name for name in X.column_names if name not in index or name in (features or ())]
    return X if len(kept) == len(X.column_names) else X.select(kept)


def named_series(X: Any) -> list[tuple[Any, Any]] | None:
    """List each column's name and its values as X keeps them. Give None if X has no names."""
    if isinstance(X, np.ndarray) and X.dtype.names:
        return [(name, X[name]) for name in X.dtype.names]
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return list(X.items())
    if hasattr(X, "column_names"):  # Arrow, whose `columns` are the values
        return list(zip(X.column_names, X.columns, strict=True))
    if hasattr(X, "__len__") and hasattr(X, "columns"):
        return [(name, X[name]) for name in X.columns]
    if (records := records_of(X)) is not None:
        return _transposed(records)
    return list(X.items()) if _is_mapping(X) else None


def columns_of(X: Any) -> list[Column] | None:
    named = named_series(X)
    if named is None:
        return None
    columns = [_column(name, series) for name, series in named]
    shapes = {column.shape for column in columns}
    if len(shapes) != 1 or len(columns[0].shape) != 1:
        raise ValueError(
            "X must have one column or more, each a vector of the same length; "
            "or be one record, such as {'a': 1, 'b': 'x'}"
        )
    check_shape((*columns[0].shape, len(columns)))
    return columns


def _column(name: Any, series: Any) -> Column:
    kind = getattr(series, "dtype", None)
    if isinstance(kind, np.dtype) and kind.metadata is None:  # it declares nothing
        return Column(name, values_of(series))
    return Column(name, *cells_of(series), *_declared(series), _zone(series))


def only_record(X: Any, names: tuple[str, ...]) -> dict[str, Any] | None:
    """Give a frame as one record, if it has one row and just these columns, in this order."""
    if getattr(X, "shape", None) != (1, len(names)) or not hasattr(X, "columns"):
        return None
    if hasattr(X, "iloc"):
        record = dict(zip(X.columns.tolist(), X.to_numpy(object)[0].tolist(), strict=True))
    elif hasattr(X, "column_names"):
        record = X.to_pylist()[0]
    else:
        record = X.row(0, named=True) if hasattr(X, "get_columns") else {}
    return record if tuple(record) == names else None


def _is_mapping(X: Any) -> bool:
    return isinstance(X, Mapping) and not hasattr(X, "toarray")


def _is_record(X: Any) -> bool:
    """Tell one record from a dict of columns."""
    if not _is_mapping(X) or not X:
        return False
    return all(isinstance(cell, str | bytes) or not hasattr(cell, "__len__") for cell in X.values())


def _first_row(X: Any) -> Any:
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return X[0] if is_list and len(X) else None


def records_of(X: Any) -> list[Mapping[Any, Any]] | None:
    """The rows, if X is one dict of single values, or a list of rows that name their values."""
    if _is_record(X):
        return [X]
    if _as_record(_first_row(X)) is None:
        return None
    records = []
    for number, row in enumerate(X):
        if (record := _as_record(row)) is None:
            raise ValueError(f"row {number} of X is a {type(row).__name__}, but row 0 is a record")
        records.append(record)
    return records


def _as_record(row: Any) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):  # a named tuple, or a row from a database
        return row._asdict()
    if hasattr(row, "iloc") and row.ndim == 1:
        return row.to_dict()
    return None


def _transposed(records: list[Mapping[Any, Any]]) -> list[tuple[Any, Any]]:
    names = records[0].keys()
    for number, record in enumerate(records):
        if record.keys() != names:
            odd = sorted({*record} ^ {*names}, key=str)
            raise ValueError(
                f"records 0 and {number} of X differ in the keys {odd[:10]}: give each record "
                "every key, with None for a missing value"
            )
    return [(name, [record[name] for record in records]) for name in names]


def has_no_order(X: Any) -> bool:
    """Tell whether only the names say which column is which."""
    return _is_mapping(X) or _as_record(_first_row(X)) is not None


def is_dicts(X: Any) -> bool:
    """Tell whether X is a record or a list of records, each a dict."""
    return _is_record(X) or _is_mapping(_first_row(X))


def _declared(series: Any) -> tuple[bool, tuple[Any, ...] | None]:
    """Tell whether the column's type is categorical, and its categories if they have an order."""
    kind: Any = getattr(series, "dtype", None)
    if hasattr(kind, "pyarrow_dtype"):
        series = series.array.__arrow_array__()
    if is_arrow_dictionary(series):
        whole = series.combine_chunks() if hasattr(series, "chunks") else series
        return True, tuple(whole.dictionary.to_pylist()) if series.type.ordered else None
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        return True, tuple(kind.categories.to_list())
    if isinstance(kind, np.dtype):
        facts = dict(kind.metadata or {})
        return "categorical" in facts, facts.get("order")
    return type(kind).__name__ in ("CategoricalDtype", "Categorical"), None


def _zone(series: Any) -> str | None:
    kind = getattr(series, "type", getattr(series, "dtype", None))
    if isinstance(kind, np.dtype):
        return dict(kind.metadata or {}).get("zone")
    zone = getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
    return zone if isinstance(zone, str) else None  # pandas gives each value its zone


def names_of(labels: Sequence[Any]) -> tuple[str, ...] | None:
    """Return the labels as text. None for 0, 1, 2, ..., which a frame has when nobody named it."""
    names = tuple(map(str, labels))
    if names == _numbered(len(names)) and not any(isinstance(label, str) for label in labels):
        return None
    twice, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"X has two columns named {twice!r}: rename one")
    return names


def _numbered(n_columns: int) -> tuple[str, ...]:
    return tuple(map(str, range(n_columns)))


def matched(labels: Sequence[Any], fitted: tuple[str, ...] | None, any_order: bool) -> list[int]:
    """Find each fitted column's place among the labels. If one side has no names, order decides."""
    names, numbered = names_of(labels), _numbered(len(labels))
    if names is None or fitted is None:
        # The numbers that stand for no names are names after all, once they are shuffled.
        is_shuffled = set(names or fitted or ()) == set(numbered)
        if not is_shuffled:
            return list(range(len(labels)))
    names, fitted = names or numbered, fitted or numbered
    unseen, absent = sorted({*names} - {*fitted}), sorted({*fitted} - {*names})
    faults = []
    if unseen:
        faults.append(f"unseen at fit time: {unseen[:10]}")
    if absent:
        faults.append(f"missing: {absent[:10]}")
    if not (faults or any_order or names == fitted):
        faults.append("they are in another order")
    if faults:
        wanted = ", ".join(map(repr, fitted[:10])) + (", ..." if len(fitted) > 10 else "")
        raise ValueError(
            "The feature names should match those that were passed during fit "
            f"({'; '.join(faults)}): select the columns [{wanted}]"
        )
    place = {name: j for j, name in enumerate(names)}
    return [place[name] for name in fitted]


def named_columns(
    given: Any, names: tuple[str, ...] | None, n_features: int, by_type: list[int]
) -> list[int]:
    """List the columns that `given` names. `by_type` are those of text or a categorical type."""
    if given is None:
        return []
    if isinstance(given, str) and given == "from_dtype":
        return by_type
    if isinstance(given, str | bytes | dict) or not isinstance(given, Collection):
        raise ValueError(
            "categorical_features must be 'from_dtype', a list of names or of indices, or a mask; "
            f"not {given!r}"
        )
    items = list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(
                f"as a mask, categorical_features needs {n_features} flags, not {len(items)}"
            )
        return np.flatnonzero(items).tolist()
    return sorted({column_number("categorical_features", i, names, n_features) for i in items})


def column_number(owner: str, column: Any, names: tuple[str, ...] | None, n_features: int) -> int:
    """Find the column that the argument `owner` gives by its name or by its index."""
    if not isinstance(column, str):
        return checks.integer(f"a column's index in {owner}", column, 0, n_features - 1)
    if names is None:
        raise ValueError(f"{owner} names {column!r}, but X has no column names: give its index")
    if column not in names:
        raise ValueError(f"{owner} names {column!r}, which is not among {list(names)[:20]}")
    return names.index(column)
