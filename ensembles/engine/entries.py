"""Tables whose columns mostly hold one value, as `kernels/grow/entry_search.py` reads them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, sort_with_places
from ..base.checks import LARGEST
from ..base.parallel import slices
from ..base.sparse import MAX_DENSE_CELLS, SparseTable
from ..forest.forest import offsets

# These decide only which search runs, never a result.
_MOST_ENTRIES = 0.08  # as a share of a dense table's cells
_MOST_STORED = 0.25  # and of a sparse table's: a fuller one is hardly larger when dense
_FEWEST_COLUMNS = 50  # of a dense table
_ROWS_SAMPLED, _COLUMNS_SAMPLED = 101, 500
_CELLS_AT_ONCE = 2**20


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
    return bool(np.mean(_sample(some) != _usual_values(some)) <= _MOST_ENTRIES)


def _sample(X: Array) -> Array:
    return X[:: max(1, len(X) // _ROWS_SAMPLED)]


def _usual_values(X: Array) -> Array:
    """Find each column's median in a sample. If most rows hold one value, that is it."""
    sample = _sample(X)
    return np.nan_to_num(np.sort(sample, axis=0)[len(sample) // 2])


def entries_of(X: Array | SparseTable) -> Entries:
    n_rows, n_features = X.shape
    if isinstance(X, SparseTable):
        usual, cells, values = np.zeros(n_features), X.cell_numbers(), X.values
    else:
        usual, blocks = _usual_values(X), slices(n_rows, max(1, _CELLS_AT_ONCE // n_features))
        found = [np.flatnonzero(X[some] != usual) + some.start * n_features for some in blocks]
        cells = np.concatenate(found)
        values = X.reshape(-1)[cells]
    rows, features = (part.astype(np.uint32) for part in np.divmod(cells, n_features))

    # Each usual value is ranked among its column's entries, as if it were one of them.
    column_starts = _starts(features, n_features)
    used = np.flatnonzero(column_starts[1:] > column_starts[:-1]).astype(np.uint32)
    order, ranks, distinct, n_distinct = _ranks(
        np.append(features, used), np.append(values, usual[used]), n_features
    )
    usual_ranks = np.zeros(n_features, np.uint32)
    usual_ranks[used] = ranks[len(cells) :]
    by_column = order[order < len(cells)]
    return Entries(
        column_starts=column_starts,
        rows=rows[by_column],
        ranks=ranks[by_column],
        row_starts=_starts(rows, n_rows),
        features=features,
        ranks_by_row=ranks[: len(cells)],
        usual=usual_ranks,
        before_values=offsets(n_distinct) - 1,
        values=distinct,
    )


def _starts(owners: Array, n_owners: int) -> Array:
    return offsets(np.bincount(owners, minlength=n_owners)).astype(np.uint32)


def _ranks(features: Array, values: Array, n_features: int) -> tuple[Array, Array, Array, Array]:
    """Rank the values within each feature.

    Return their order by feature and value, their ranks, the distinct values in that order, and
    how many of those each feature has.
    """
    by_value = sort_with_places(np.where(np.isnan(values), np.inf, values)[None])[1][0]
    # Sorting whole numbers is much quicker than `lexsort`.
    keys = features[by_value].astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    order = by_value[keys & 2**32 - 1]
    features, values = features[order], values[order]
    is_known = ~np.isnan(values)
    is_new = is_known.copy()
    is_new[1:] &= (values[1:] != values[:-1]) | (features[1:] != features[:-1])
    n_distinct = np.bincount(features[is_new], minlength=n_features)
    ranks = np.empty(len(values), np.uint32)
    ranks[order] = (np.cumsum(is_new) - offsets(n_distinct)[features]) * is_known
    return order, ranks, values[is_new], n_distinct
