"""The twin of `forest/quantiles.py`. It adds a query's weights up by rank, and so sorts nothing."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....forest.quantiles import NO_RANK, UNITS, LeafRows, Queries
from ..compiling import Int, U, entry


@entry
def quantile_ranks(
    rows: LeafRows,
    queries: Queries,
    levels: Array,
    shift: int,
    by_rank: Array,
    by_run: Array,
    out: Array,
) -> None:
    """`by_rank` and `by_run` are zeros, before and after. A *run* is 2**shift ranks in a row.

    A search passes whole runs first, and then the ranks of one.
    """
    starts, ranks, weights = rows.starts, rows.ranks, rows.weights
    for query in range(len(out)):
        leaves, own_rank, total = queries.leaves[query], queries.own_ranks[query], 0
        for t in range(len(leaves)):
            share = queries.shares[query, t]
            for k in range(U(starts[leaves[t]]), U(starts[U(leaves[t]) + U(1)])):
                if Int(ranks[k]) != own_rank:
                    weight = Int(np.ceil(weights[k] * share * UNITS))
                    by_rank[ranks[k]] += weight
                    by_run[U(ranks[k]) >> U(shift)] += weight
                    total += weight
        for level in range(len(levels)):
            if total == 0:
                out[query, level] = NO_RANK
                continue
            needed, run = min(max(Int(levels[level] * total), 1), total), 0
            while by_run[run] < needed:
                needed, run = needed - by_run[run], run + 1
            rank = run << shift
            while by_rank[rank] < needed:
                needed, rank = needed - by_rank[rank], rank + 1
            out[query, level] = rank
        for run in range(len(by_run)):
            by_run[run] = 0
        for leaf in leaves:
            for k in range(U(starts[leaf]), U(starts[U(leaf) + U(1)])):
                by_rank[ranks[k]] = 0
