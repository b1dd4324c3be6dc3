"""Minimal cost-complexity pruning (Breiman et al. 1984), from a forest to a forest.

A tree's cost is its leaves' impurity, weighted by their shares of its weight, plus alpha for each
leaf. So a branch stays only if its splits lower the impurity by more than alpha on average.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from .forest import Forest, owners

_ROUNDING = 1e-12  # so that an alpha from the path cuts its branch, in whatever order sums ran


@dataclass(frozen=True, eq=False)
class PruningPath:
    """The rising `ccp_alphas` at which branches go, and the leaves' `impurities` after each."""

    ccp_alphas: Array
    impurities: Array

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]


def _risks_and_gains(forest: Forest) -> tuple[Array, Array]:
    """Find each node's weighted impurity, and by how much its split lowers that."""
    tree_weights = forest.weight[forest.roots][owners(np.diff(forest.starts))]
    risks, splits = forest.weight / tree_weights * forest.impurity, forest.splits
    gains = np.zeros(forest.n_nodes)
    gains[splits] = risks[splits] - (risks[forest.left(splits)] + risks[forest.right(splits)])
    return risks, np.maximum(gains, 0.0)


def prune(forest: Forest, alpha: float) -> Forest:
    """Return the smallest subtrees of least cost."""
    gains, n_splits = _risks_and_gains(forest)[1], np.zeros(forest.n_nodes)
    levels = forest.splits_by_level()
    for splits in reversed(levels):  # both become totals over the part of a branch that stays
        left, right = forest.left(splits), forest.right(splits)
        gain = gains[splits] + (gains[left] + gains[right])
        size = 1 + n_splits[left] + n_splits[right]
        stays = gain > alpha * size * (1 + _ROUNDING)
        gains[splits], n_splits[splits] = gain * stays, size * stays

    is_kept = np.zeros(forest.n_nodes, bool)
    is_kept[forest.roots] = True
    for splits in levels:
        splits = splits[is_kept[splits] & (n_splits[splits] > 0)]
        is_kept[forest.left(splits)] = is_kept[forest.right(splits)] = True
    return _subtrees(forest, is_kept, is_kept & (n_splits > 0))


def _subtrees(forest: Forest, is_kept: Array, is_split: Array) -> Forest:
    number, values = np.cumsum(is_kept) - 1, forest.node_values()[is_kept]
    splits = np.flatnonzero(is_split)
    pruned = Forest.of(
        forest.class_counts,
        sizes=np.add.reduceat(is_kept, forest.starts[:-1].astype(np.intp), dtype=np.int64),
        splits=number[splits],
        left=number[forest.left(splits)],
        feature=forest.feature[splits],
        threshold=forest.threshold[splits],
        missing_right=forest.missing_right[splits],
        count=forest.count[is_kept],
        weight=forest.weight[is_kept],
        impurity=forest.impurity[is_kept],
    ).with_leaves(values)
    if len(forest.inner_values):
        pruned = replace(pruned, inner_values=values)
    levels = forest.set_levels[is_split[owners(forest.set_sizes)]]
    return pruned.with_sets(forest.set_sizes[is_split & forest.is_set], levels)


def pruning_path(tree: Forest) -> PruningPath:
    """Find one tree's path. A *branch* is a split with those below that go at the same alpha."""
    risks, gains = _risks_and_gains(tree)
    # For each node, a heap of the branches below it: (minus their alpha, their gain, their size).
    below: list[list[tuple[float, float, int]]] = [[] for _ in range(tree.n_nodes)]
    splits = tree.splits[::-1]
    for node, left in zip(splits.tolist(), tree.left(splits).tolist(), strict=True):
        fewer, branches = sorted(below[left : left + 2], key=len)
        for branch in fewer:
            heapq.heappush(branches, branch)
        gain, size = float(gains[node]), 1
        while branches and -branches[0][0] >= gain / size:  # it would outlast its own root
            _, more_gain, more_size = heapq.heappop(branches)
            gain, size = gain + more_gain, size + more_size
        heapq.heappush(branches, (-gain / size, gain, size))
        below[node], below[left], below[left + 1] = branches, [], []
    weakest_first = sorted(below[0], reverse=True)
    alphas = np.array([0.0, *(-alpha for alpha, *_ in weakest_first)])
    return PruningPath(
        alphas, np.cumsum([risks[tree.is_leaf].sum(), *(g for _, g, _ in weakest_first)])
    )
