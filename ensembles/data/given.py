"""X in the form in which the user gave it, for base estimators that read it themselves."""

from __future__ import annotations

import hashlib
import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array, Opaque
from .cells import dense, matrix, numbers, values_of
from .columns import columns_of, named_series, records_of

FRAMES = ("pandas", "polars", "pyarrow")
FORMS = (*FRAMES, "sparse", "array")

CONTAINERS = ("default", "pandas", "polars")


def form_of(X: Any) -> str | None:
    """Tell which of `FORMS` X has. Dicts and records have none, as few estimators read them."""
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return "pandas"
    if hasattr(X, "get_columns"):
        return "polars"
    if hasattr(X, "column_names"):
        return "pyarrow"
    if hasattr(X, "tocsr"):
        return "sparse"
    return "array" if named_series(X) is None else None


def holds_only_numbers(X: Any) -> bool:
    if form_of(X) == "sparse":
        return True
    columns = columns_of(X)
    arrays = [matrix(X)] if columns is None else [column.values for column in columns]
    try:
        for values in arrays:
            numbers(values, "X")
    except (TypeError, ValueError):
        return False
    return True


def frame_of(form: str, columns: dict[Any, Any]) -> Any:
    library = importlib.import_module(form)
    return library.table(columns) if form == "pyarrow" else library.DataFrame(columns)


def converted(columns: dict[Any, Array], form: str) -> Any:
    """Return a table of this form, from columns that came in another."""
    if form in FRAMES:
        # From lists, a library finds the numbers among objects.
        cells = {k: v.tolist() if v.dtype == object else v for k, v in columns.items()}
        return frame_of(form, cells)
    if form == "array":
        return np.stack([values.astype(object) for values in columns.values()], axis=1)
    from scipy import sparse

    return sparse.csr_matrix(np.stack([numbers(v, "X") for v in columns.values()], axis=1))


@dataclass(frozen=True, eq=False)
class GivenTable(Opaque):
    """Stands where a table of numbers would: it has a `shape`, and is indexed by rows."""

    X: Any
    form: str

    @classmethod
    def of(cls, X: Any, form: str) -> GivenTable:
        """Wrap an X that has this form."""
        if form == "sparse":
            return cls(X if X.format == "csc" else X.tocsr(), form)
        return cls(matrix(X) if form == "array" else X, form)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.X.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> GivenTable:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        elif rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return GivenTable(take_rows(self.X, rows), self.form)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(matrix(self.X), dtype)

    def for_member(self, columns: Array | None) -> Any:
        """Return a copy of these columns, or of all, since an estimator may write to its input."""
        if columns is None:
            return self[:].X
        if self.form not in FRAMES:
            return self.X[:, columns]
        named, chosen = named_series(self.X) or [], {}
        for place, column in enumerate(columns.tolist()):
            name, series = named[column]
            chosen[f"{name}.{place}" if name in chosen else name] = series  # drawn once more
        return frame_of(self.form, chosen)

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.shape).encode())
        if self.form == "sparse":
            X = self.X.tocsr(copy=True)
            X.sum_duplicates()
            X.eliminate_zeros()
            parts = [X.indptr, X.indices, X.data]
        elif self.form == "array":
            parts = list(self.X.T)
        else:
            parts = [values_of(series) for _, series in named_series(self.X) or []]
        for values in parts:
            if values.dtype.kind in "biuf":
                digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
            else:
                digest.update(ascii(values.tolist()).encode())
        return digest.hexdigest()[:16]


def shuffled(X: Any, column: int, order: Array) -> Any:
    """Return a table like X, in which row i has the value of row `order[i]` in this column."""
    form = form_of(X)
    if form == "sparse":
        cells = X.tocoo()
        rows = np.where(cells.col == column, np.argsort(order)[cells.row], cells.row)
        return type(cells)((cells.data, (rows, cells.col)), X.shape).asformat(X.format)
    if form == "array":
        table = matrix(X).copy()
        table[:, column] = table[order, column]
        return table
    name, series = (named_series(X) or [])[column]
    if form == "pandas":
        frame = X.copy()
        frame.isetitem(column, series.take(order).set_axis(X.index))
        return frame
    if form == "polars":
        return X.with_columns(series.gather(order))
    if form == "pyarrow":
        return X.set_column(column, name, series.take(order))
    if isinstance(X, np.ndarray) and X.dtype.names:
        table = X.copy()
        table[name] = series[order]
        return table
    if (records := records_of(X)) is not None:
        return [{**record, name: series[row]} for record, row in zip(records, order, strict=True)]
    return dict(named_series(X) or []) | {name: values_of(series)[order]}


def as_frame(table: Array, container: str, names: Array, X: Any) -> Any:
    """Make a frame of `table`, which has a row for each of X. A pandas frame keeps X's index."""
    library = importlib.import_module(container)
    if container == "polars":
        return library.DataFrame(table, schema=names.tolist(), orient="row")
    return library.DataFrame(table, X.index if hasattr(X, "iloc") else None, names)


def indexable(X: Any) -> Any:
    """Put X in a form that `take_rows` can index, with its names and its kinds of column."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "columns") or (named := named_series(X)) is None:
        return X if hasattr(X, "columns") else dense(X, "X")
    keeps_type = ("iloc", "gather", "type")  # a column of pandas, polars or Arrow
    return {
        name: column if any(hasattr(column, one) for one in keeps_type) else values_of(column)
        for name, column in named
    }


def take_rows(X: Any, rows: Array) -> Any:
    if isinstance(X, dict) and not hasattr(X, "toarray"):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if type(X).__module__.startswith("pyarrow"):
        return X.take(rows)
    return getattr(X, "iloc", X)[rows]
