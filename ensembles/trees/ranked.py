"""The training table in the form that the grower reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..kernels.columns import rank_columns
from ..kernels.compiling import Array, read_only
from ..parallel import in_order, slices

_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Ranked:
    """X with each column's ranks. Sorting happens here, once for all members and all nodes."""

    X: Array
    ranks: Array  # (features, rows); empty for random thresholds, which need no order
    has_missing: bool

    @classmethod
    def of(cls, X: Array, has_missing: bool, with_ranks: bool, n_threads: int = 1) -> Ranked:
        ranks = np.empty(X.shape[::-1] if with_ranks else (0, 0), np.uint32)

        def rank(some: slice) -> None:
            columns = X[:, some].T.copy()
            if has_missing:
                columns[np.isnan(columns)] = -np.inf
            rank_columns(columns, np.argsort(columns), ranks[some])

        groups = slices(len(ranks), max(1, _CELLS_AT_ONCE // len(X)))
        for _ in in_order(rank, groups, n_threads):
            pass
        return cls(read_only(X), ranks, has_missing)
