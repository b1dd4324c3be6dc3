"""Trees with sets of categories, as the nodes of ONNX's `TreeEnsembleRegressor`.

A set becomes a *chain* of tests for equality, one for each of its codes. A test that holds leads to
the split's left child, and one that fails to the next test, or from the last to the right child.

ONNX Runtime turns a chain into one look-up if it tests one column for numbers from 1 to 64. So each
*block* of 64 codes gets a column of its own, shifted into that range. The runtime would also merge
a chain with that of its right child, if their left children seemed alike. So there are two copies
of each column: one for the splits at even depths, and one for the others.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..forest.forest import offsets, owners
from .tables import FlatForest

_BLOCK = 64


class Chains(NamedTuple):
    """The columns to append to the features, and the nodes: tree by tree, each root first."""

    sources: Array  # by new column: the feature that it copies
    shifts: Array  # and what is added to it
    tree: Array  # from here on by node
    mode: Array
    feature: Array
    value: Array
    missing_is_true: Array
    if_true: Array  # a node, by its place in its tree
    if_false: Array
    place: Array
    answer: Array  # of a leaf; -1 elsewhere

    @classmethod
    def of(cls, tables: FlatForest) -> Chains:
        arrays, n_splits = tables.arrays, tables.n_splits
        roots, left, right, feature, set_start, set_code = (
            arrays[name].astype(np.int64)
            for name in ("root", "left", "right", "feature", "set_start", "set_code")
        )
        tree_of_split, depth = _trees_and_depths(roots, left, right)

        # Each split has one test, or one for each code of its set.
        is_set = feature >= tables.first_set
        own_set = np.where(is_set, feature - tables.first_set, 0)
        sizes = np.where(is_set, np.diff(set_start)[own_set], 1)
        first_test, split = offsets(sizes), owners(sizes)
        n_tests, in_chain = len(split), is_set[split]
        code = set_code[set_start[own_set[split]] + np.arange(n_tests) - first_test[split]]
        column_of = arrays["set_feature"][own_set[split]], code // _BLOCK, depth[split] % 2
        columns, column = np.unique(np.stack(column_of, 1)[in_chain], axis=0, return_inverse=True)
        tested = feature[split]
        tested[in_chain] = tables.first_set + column.ravel()

        # A leaf follows the tests for each root or child that is an answer.
        links = np.concatenate([roots, left, right])
        is_leaf = links >= n_splits
        nodes = first_test[np.minimum(links, n_splits)] + is_leaf * (np.cumsum(is_leaf) - 1)
        to_left, to_right = nodes[len(roots) :].reshape(2, -1)
        if_false = np.arange(1, n_tests + 1)
        if_false[first_test[1:] - 1] = to_right
        tree_of_link = np.concatenate([np.arange(len(roots)), tree_of_split, tree_of_split])
        tree = np.append(tree_of_split[split], tree_of_link[is_leaf])

        order, place = np.argsort(tree, kind="stable"), np.empty(len(tree), np.int64)
        place[order] = np.arange(len(tree)) - offsets(np.bincount(tree))[tree[order]]

        def by_node(of_tests: Array, of_leaves: Array | str | int = 0) -> Array:
            return np.append(of_tests, np.broadcast_to(of_leaves, len(tree) - n_tests))[order]

        return cls(
            sources=columns[:, 0],
            shifts=1.0 - _BLOCK * columns[:, 1],
            tree=tree[order],
            mode=by_node(np.where(in_chain, "BRANCH_EQ", "BRANCH_LEQ"), "LEAF"),
            feature=by_node(tested),
            value=by_node(np.where(in_chain, code % _BLOCK + 1.0, arrays["threshold"][split])),
            missing_is_true=by_node(arrays["missing_right"][split] == 0),
            if_true=by_node(place[to_left[split]]),
            if_false=by_node(place[if_false]),
            place=place[order],
            answer=by_node(np.full(n_tests, -1), links[is_leaf] - n_splits),
        )


def n_tests_of_sets(tables: FlatForest) -> int:
    """Count the tests in all chains."""
    if not tables.n_sets:
        return 0
    sets = tables.arrays["feature"].astype(np.int64) - tables.first_set
    return int(np.diff(tables.arrays["set_start"].astype(np.int64))[sets[sets >= 0]].sum())


def _trees_and_depths(roots: Array, left: Array, right: Array) -> tuple[Array, Array]:
    """Find each split's tree, and its depth."""
    tree_of_split, depth = np.zeros((2, len(left)), np.int64)
    nodes, trees, level = roots, np.arange(len(roots)), 0
    while (is_split := nodes < len(left)).any():
        splits, trees = nodes[is_split], trees[is_split]
        tree_of_split[splits], depth[splits] = trees, level
        nodes, trees, level = np.append(left[splits], right[splits]), np.tile(trees, 2), level + 1
    return tree_of_split, depth
