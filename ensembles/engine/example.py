"""The smallest arguments on which a kernel can run, so that it is compiled or loaded."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..forest.forest import Forest
from ..forest.quantiles import NO_RANK, LeafRows, Queries


def example() -> tuple[Forest, Array]:
    """Make a tree of one leaf, and a row."""
    none, one = np.empty(0, int), np.ones(1, int)
    by_split = dict.fromkeys(["splits", "left", "feature", "threshold", "missing_right"], none)
    leaf = Forest.of((1,), sizes=one, count=one, weight=one * 1.0, impurity=one * 0.0, **by_split)
    return leaf.with_leaves(np.ones((1, 1))), np.zeros((1, 1))


def quantile_example() -> tuple[LeafRows, Queries, Array]:
    rows = LeafRows(np.array([0, 1], np.int64), np.zeros(1, np.uint32), np.ones(1), 1)
    queries = Queries(np.zeros((1, 1), np.uint32), np.ones((1, 1)), np.full(1, NO_RANK, np.int64))
    return rows, queries, np.zeros(1)
