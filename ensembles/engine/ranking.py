"""Rank a table's columns for the tuned grower: all their cells, or only their entries."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, read_only, sort_with_places
from ..base.parallel import run_all, slices
from ..base.sparse import SparseTable
from ..forest.forest import offsets
from .entries import Entries, usual_values
from .kernels.columns import rank_bytes, rank_columns, rank_entries
from .kernels.grow.records import MAX_BUCKET, Ranked

_CELLS_AT_ONCE = 2**16


def ranked(
    X: Array, any_missing: bool, with_ranks: bool, n_threads: int = 1, by_row: bool = False
) -> Ranked:
    """Rank each column, once for all members and nodes. Random thresholds need no ranks."""
    shape = X.shape[::-1] if with_ranks else (0, 0)
    out = Ranked(
        read_only(X),
        ranks=np.empty(shape[::-1] if by_row else shape, np.uint32),
        buckets=np.empty(shape, np.uint8),
        buckets_by_row=np.empty(shape[::-1], np.uint8),
        n_ranks=np.zeros(shape[0], np.uint32),
        lone_bucket=np.zeros(shape[0], np.uint8),
        has_missing=np.zeros(shape[0], bool),
    )

    def rank(some: slice) -> None:
        columns = X[:, some].T.copy()
        if any_missing:
            missing = np.isnan(columns)
            columns[missing], out.has_missing[some] = -np.inf, missing.any(axis=1)
        own = Ranked(*(part[some] for part in out))._replace(X=out.X)
        if by_row:
            own = own._replace(ranks=np.empty(columns.shape, np.uint32))
        rank_columns(*sort_with_places(columns), own)
        if by_row:
            is_narrow = own.n_ranks[:, None] <= MAX_BUCKET
            out.ranks[:, some] = np.where(is_narrow, own.buckets, own.ranks).T

    blocks = slices(shape[0], max(1, _CELLS_AT_ONCE // len(X)))
    if with_ranks and _holds_bytes(X[:8]).mean() > 0.5:
        is_ranked = np.ones(X.shape[1], bool)
        rank_bytes(
            out.X, np.zeros((X.shape[1], 256), np.uint8), out.buckets_by_row, out.n_ranks, is_ranked
        )
        out.buckets[:] = out.buckets_by_row.T
        if by_row:
            out.ranks[:] = out.buckets_by_row
        blocks = [some for some in blocks if not is_ranked[some].all()]
    run_all(rank, blocks, n_threads)
    if blocks:
        out.buckets_by_row[:] = out.buckets.T
    return out


@np.errstate(invalid="ignore")
def _holds_bytes(X: Array) -> Array:
    """Tell for each column whether it has only small whole numbers, from 0 up."""
    return (X.astype(np.uint8) == X).all(axis=0)


def entries_of(X: Array | SparseTable) -> Entries:
    n_features = X.shape[1]
    usual, row_starts, features, values = _by_row(X)
    n_entries, sizes = len(values), np.bincount(features, minlength=n_features)

    # Each usual value is ranked among its column's entries, as if it were one of them.
    used = np.flatnonzero(sizes).astype(np.uint32)
    owners, values = np.append(features, used), np.append(values, usual[used])
    by_value = sort_with_places(np.where(np.isnan(values), np.inf, values)[None])[1][0]
    column_starts, by_column = offsets(sizes).astype(np.uint32), np.empty(n_entries, np.intp)
    ranks, n_ranks = np.empty(len(values), np.uint32), np.zeros(n_features, np.uint32)
    room = column_starts.copy(), np.full(n_features, -np.inf)
    rank_entries(by_value, owners, values, room, (ranks, n_ranks, by_column))

    usual_ranks, before_values = np.zeros(n_features, np.uint32), offsets(n_ranks) - 1
    usual_ranks[used] = ranks[n_entries:]
    distinct, is_known = np.empty(before_values[-1] + 1), ranks > 0
    distinct[(before_values.take(owners) + ranks)[is_known]] = values[is_known]
    rows = np.repeat(np.arange(len(X), dtype=np.uint32), np.diff(row_starts))
    return Entries(
        column_starts=column_starts,
        rows=rows.take(by_column),
        ranks=ranks.take(by_column),
        row_starts=row_starts.astype(np.uint32),
        features=features,
        ranks_by_row=ranks[:n_entries],
        usual=usual_ranks,
        before_values=before_values,
        values=distinct,
    )


def _by_row(X: Array | SparseTable) -> tuple[Array, Array, Array, Array]:
    """Give the usual values, where each row's entries start, and their features and values."""
    n_rows, n_features = X.shape
    if isinstance(X, SparseTable):
        return np.zeros(n_features), X.row_starts, X.columns.astype(np.uint32), X.values
    usual, cells, values = usual_values(X), [], []
    for some in slices(n_rows, max(1, _CELLS_AT_ONCE // n_features)):
        found = np.flatnonzero(X[some] != usual)
        values.append(X[some].take(found))
        cells.append((found + some.start * n_features).astype(np.uint32))
    places = np.concatenate(cells)
    row_starts = np.searchsorted(places, np.arange(n_rows + 1) * n_features)
    return usual, row_starts, places % np.uint32(n_features), np.concatenate(values)
