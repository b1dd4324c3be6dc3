"""Tables whose columns mostly hold one value, as `kernels/grow/entry_search.py` reads them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.checks import LARGEST
from ..base.sparse import MAX_DENSE_CELLS, SparseTable

# These decide only which search runs, never a result.
_MOST_ENTRIES = 0.08  # as a share of a dense table's cells
_MOST_STORED = 0.25  # and of a sparse table's: a fuller one is hardly larger when dense
_FEWEST_COLUMNS = 50  # of a dense table
_ROWS_SAMPLED, _COLUMNS_SAMPLED = 101, 500


class Entries(NamedTuple):
    """The cells that differ from their column's usual value, once by column and once by row.

    A rank is 0 for a missing value, and counts a column's distinct values from 1.
    """

    column_starts: Array
    rows: Array
    ranks: Array
    row_starts: Array
    features: Array
    ranks_by_row: Array
    usual: Array  # by feature: the rank of its usual value
    before_values: Array  # by feature: this plus a rank is the place of its value
    values: Array


def has_few_entries(X: Array | SparseTable) -> bool:
    """Tell whether a search of the entries is quicker than one of the rows."""
    if isinstance(X, SparseTable):
        n_cells = len(X) * X.shape[1]
        return len(X.values) <= _MOST_STORED * n_cells or n_cells > MAX_DENSE_CELLS
    # The client of a fit in parts has no X, and grows nothing.
    if not isinstance(X, np.ndarray) or X.shape[1] < _FEWEST_COLUMNS or X.size > LARGEST:
        return False
    some = X[:, :: max(1, X.shape[1] // _COLUMNS_SAMPLED) | 1]
    return bool(np.mean(_sample(some) != usual_values(some)) <= _MOST_ENTRIES)


def _sample(X: Array) -> Array:
    return X[:: max(1, len(X) // _ROWS_SAMPLED)]


def usual_values(X: Array) -> Array:
    """Find each column's median in a sample. If most rows hold one value, that is it."""
    sample = _sample(X)
    return np.nan_to_num(np.sort(sample, axis=0)[len(sample) // 2])
