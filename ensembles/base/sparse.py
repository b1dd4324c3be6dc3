"""A sparse table that can stand where an array of rows by features would."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, Opaque, read_only
from .checks import LARGEST

MAX_DENSE_CELLS = 2**28  # 2 GiB


def require_dense_size(shape: tuple[int, ...], name: str, purpose: str = "this") -> None:
    if math.prod(shape) > MAX_DENSE_CELLS:
        raise ValueError(
            f"{name} is sparse with shape {shape}, but {purpose} needs it dense, and we make at "
            f"most {MAX_DENSE_CELLS} cells dense: use fewer at a time, or call .toarray() yourself"
        )


def made_dense(matrix: Any, name: str) -> Array:
    """Turn one of SciPy's sparse matrices into an array, unless that would be too large."""
    require_dense_size(matrix.shape, name)
    return matrix.toarray()


@dataclass(frozen=True, eq=False)
class SparseTable(Opaque):
    """It has a `shape`, and is indexed as an array is.

    `X[rows]` and `X[:, columns]` are sparse tables again. Any other pair of indices gives an array
    of those cells. `np.asarray(X)` is the whole table, up to `MAX_DENSE_CELLS`.

    The cells that are not zero are its *entries*. They lie row after row, by ascending column.
    """

    matrix: Any  # SciPy's CSR, of float64, without duplicates or stored zeros

    @classmethod
    def of(cls, X: Any) -> SparseTable:
        """Copy a two-dimensional sparse matrix of any format. Duplicates add up, as in SciPy."""
        from scipy.sparse import csr_array

        if X.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers")
        if max(*X.shape, X.nnz) > LARGEST:
            raise ValueError(
                f"X has shape {X.shape} and {X.nnz} stored values, and the limit for each is "
                f"{LARGEST}: use fewer rows or columns"
            )
        matrix = X.copy()
        try:
            if hasattr(matrix, "check_format"):  # SciPy itself trusts the indices, as kernels do
                matrix.check_format(full_check=True)
            matrix = csr_array(matrix)
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"X is a damaged sparse matrix ({error}): build it again") from None
        matrix.sum_duplicates()  # in their own type, as `toarray` adds them
        matrix.data = matrix.data.astype(np.float64, copy=False)
        matrix.eliminate_zeros()
        return cls(matrix)

    @classmethod
    def of_array(cls, X: Array) -> SparseTable:
        from scipy.sparse import csr_array

        return cls.of(csr_array(X))

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @property
    def values(self) -> Array:
        """By entry."""
        return read_only(self.matrix.data)

    @property
    def columns(self) -> Array:
        """By entry."""
        return self.matrix.indices

    @property
    def row_starts(self) -> Array:
        """Each row's first entry, and the end of the last row."""
        return self.matrix.indptr

    def cell_numbers(self) -> Array:
        """Give each entry's place in the flattened table. They ascend."""
        firsts = np.arange(len(self), dtype=np.int64) * self.shape[1]
        return np.repeat(firsts, np.diff(self.row_starts)) + self.columns

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, tuple):
            is_all = isinstance(index, slice) and range(len(self))[index] == range(len(self))
            return self if is_all else SparseTable(self.matrix[index])
        rows, columns = index
        if isinstance(rows, slice):
            if np.ndim(columns):
                return self[rows].take(columns, axis=1)
            rows = np.arange(len(self))[rows]
        numbers, values = self._lookup
        wanted = np.asarray(rows, np.int64) * self.shape[1] + np.asarray(columns, np.int64)
        found = np.searchsorted(numbers, wanted)
        return np.where(numbers[found] == wanted, values[found], 0.0)

    @cached_property
    def _lookup(self) -> tuple[Array, Array]:
        """The entries' cells and values, and one more beyond the end, where any search can stop."""
        return np.append(self.cell_numbers(), math.prod(self.shape)), np.append(self.values, 0.0)

    def take(self, indices: Any, axis: int) -> SparseTable:
        if axis == 0:
            return self[indices]
        return SparseTable(self.matrix[:, indices].sorted_indices())

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(made_dense(self.matrix, "X"), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseTable, (self.matrix,)


def stored_values(X: Array | SparseTable) -> Array:
    """Return an array that has every value of the table but, perhaps, the zeros."""
    return X.values if isinstance(X, SparseTable) else X


def dense_rows(X: Any) -> Any:
    """Make a sparse table an array, for what cannot read one. Any other table stays as it is."""
    return np.asarray(X) if isinstance(X, SparseTable) else X


def missing_by_column(X: Array | SparseTable) -> Array:
    """Count each column's missing values."""
    if isinstance(X, SparseTable):
        return np.bincount(X.columns[np.isnan(X.values)], minlength=X.shape[1])
    return np.isnan(X).sum(axis=0)


def row_codes(X: Array | SparseTable) -> Array:
    """Give equal rows one code. The codes count from 0, in the order of the rows' bytes."""
    values = stored_values(X)
    values = np.where(np.isnan(values), np.nan, values + 0.0)  # equal values, equal bytes
    if not isinstance(X, SparseTable):
        return np.unique(values.view(f"V{values[0].nbytes}")[:, 0], return_inverse=True)[1]
    # Of two rows, the one with an entry in an earlier column has the higher bytes.
    entries = np.rec.fromarrays([(X.shape[1] - X.columns).astype(">u4"), values])
    rows = [row.tobytes() for row in np.split(entries.view(np.ndarray), X.row_starts[1:-1])]
    code_of = {row: code for code, row in enumerate(sorted(set(rows)))}
    return np.array([code_of[row] for row in rows])
