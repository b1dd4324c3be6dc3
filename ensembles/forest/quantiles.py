"""Quantiles of the training rows that share a query's leaves, in NumPy.

A row is known by the *rank* of its target. Weights are rounded up to whole numbers of a tiny unit,
so that their sums are exact, and the kernel may add them in another order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .forest import offsets

UNITS = 2.0**60  # in a weight of 1
NO_RANK = -1


class LeafRows(NamedTuple):
    """Node i holds the training rows `ranks[starts[i]:starts[i + 1]]`, with these weights."""

    starts: Array  # int64
    ranks: Array  # uint32
    weights: Array  # float64
    n_rows: int


class Queries(NamedTuple):
    leaves: Array  # uint32 (queries, members)
    shares: Array  # float64 (queries, members): what scales the weights in that leaf
    own_ranks: Array  # int64, by query: a row that does not count, or NO_RANK


def quantile_ranks(rows: LeafRows, queries: Queries, levels: Array) -> Array:
    """Find the least rank at which each query's weights reach each level: (queries, levels).

    A query without weights gets NO_RANK.
    """
    found = np.full((len(queries.leaves), len(levels)), NO_RANK, np.int64)
    for query, (leaves, shares, own_rank) in enumerate(zip(*queries, strict=True)):
        firsts = rows.starts[leaves]
        sizes = (rows.starts[leaves + 1] - firsts).astype(np.intp)
        places = np.arange(sizes.sum()) + np.repeat(firsts - offsets(sizes)[:-1], sizes)
        ranks = rows.ranks[places]
        weights = np.where(ranks == own_rank, 0.0, rows.weights[places]) * np.repeat(shares, sizes)
        order = np.argsort(ranks)
        reached = np.cumsum(np.ceil(weights[order] * UNITS).astype(np.int64))
        if len(reached) and (total := reached[-1]):
            needed = np.clip((levels * total).astype(np.int64), 1, total)
            found[query] = ranks[order[reached.searchsorted(needed)]]
    return found
