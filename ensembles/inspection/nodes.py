"""Trees in scikit-learn's forms: arrays by node, and sparse matrices of paths and leaves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, read_only
from ..forest.forest import Forest
from ..io.model_file import state
from ..model.model import Model
from .importances import impurity_importances


class NodeArrays:
    """One tree as read-only arrays by node, under scikit-learn's names; from `tree.tree_`.

    `children_left` and `children_right` are -1 at a leaf, and `feature` and `threshold` are -2.
    A row goes left if `x[feature] <= threshold`, or if that is missing and `missing_go_to_left`.
    At a split by a set of categories the threshold is NaN, and `left_levels(node)` lists the codes
    that go left. `n_node_samples` counts a row as often as it was drawn. There are also
    `impurity`, `weighted_n_node_samples`, `node_count`, `n_leaves` and `max_depth`.
    """

    def __init__(self, tree: Forest) -> None:
        self._tree = tree
        nodes, is_leaf = np.arange(tree.n_nodes), tree.is_leaf
        self.node_count, self.n_leaves = tree.n_nodes, (tree.n_nodes + 1) // 2
        self.n_outputs = len(tree.class_counts)
        self.n_classes = np.maximum(tree.class_counts, 1)
        self.capacity, self.max_n_classes = self.node_count, int(self.n_classes.max())
        self.children_left = read_only(np.where(is_leaf, -1, tree.left(nodes)))
        self.children_right = read_only(np.where(is_leaf, -1, tree.right(nodes)))
        self.feature = read_only(np.where(is_leaf, -2, tree.feature.astype(np.int64)))
        self.threshold = read_only(np.where(is_leaf, -2.0, tree.threshold))
        self.missing_go_to_left = read_only(~is_leaf & ~tree.missing_right)
        self.impurity = tree.impurity
        self.n_node_samples = read_only(tree.count.astype(np.int64))
        self.weighted_n_node_samples = tree.weight

    def left_levels(self, node: int) -> Array:
        return self._tree.levels(node)

    @cached_property
    def max_depth(self) -> int:
        return len(self._tree.splits_by_level())

    @cached_property
    def value(self) -> Array:
        """(nodes, outputs, classes): class shares or, with one "class", mean targets."""
        by_output = np.split(self._tree.node_values(), np.cumsum(self.n_classes)[:-1], axis=1)
        value = np.zeros((self.node_count, self.n_outputs, self.n_classes.max()))
        for output, own in enumerate(by_output):
            value[:, output, : own.shape[1]] = own
        return read_only(value)


def decision_paths(forest: Forest, leaves: Array) -> Any:
    """A sparse (rows, nodes) matrix of the nodes on the way to `leaves`, which is (trees, rows)."""
    from scipy.sparse import csr_matrix

    parents = forest.parents()
    nodes, rows = [leaves.ravel()], [np.tile(np.arange(leaves.shape[1]), len(leaves))]
    while len(nodes[-1]):
        above = parents[nodes[-1]]
        nodes.append(above[above >= 0])
        rows.append(rows[-1][above >= 0])
    cells = np.concatenate(rows), np.concatenate(nodes)
    return csr_matrix((np.ones(len(cells[0]), np.int64), cells), (leaves.shape[1], forest.n_nodes))


def leaf_code(forest: Forest, leaves: Array) -> Any:
    """A sparse matrix with a column for each leaf, and a 1 at `leaves`, which is (trees, rows)."""
    from scipy.sparse import csr_matrix

    column = np.cumsum(forest.is_leaf) - 1
    row_starts = np.arange(0, leaves.size + 1, len(forest))
    cells = np.ones(leaves.size), column[leaves.T].ravel(), row_starts
    return csr_matrix(cells, (leaves.shape[1], column[-1] + 1))


class TreeNodes(NodeArrays):
    """Its methods take X as the tree's own do: they code categories, and rotate."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.forest)
        self._model = replace(model)  # without its memo, which will hold this object
        self.n_features = model.schema.n_features

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled_nodes, (state.pickled(state.Parts("tree_", {}, self._model)),)

    def _ask(self, answer: Callable[[Array], Array], X: Any) -> Array:
        return self._model.by_rows(answer, self._model.schema.read_lazily(X, "the tree"), None)

    def apply(self, X: Any) -> Array:
        """Return the leaf that each row reaches."""
        return self._ask(lambda block: self._model.trees.leaves(block)[0], X).astype(np.int64)

    def decision_path(self, X: Any) -> Any:
        """Return a sparse matrix, rows by nodes, with 1 for each node that the row passes."""
        return decision_paths(self._model.forest, self.apply(X)[None])

    def predict(self, X: Any) -> Array:
        """Return the `value` of each row's leaf; with one output, without that axis."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_node_depths(self) -> Array:
        """Return each node's depth, with 1 at the root."""
        return self._model.forest.depths() + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Each feature's weighted fall in impurity; if normalized, as a share of their total."""
        return impurity_importances(self._model, normalize)[0]


def _unpickled_nodes(content: dict[str, Any]) -> TreeNodes:
    model = state.unpickled(content).model
    assert model is not None
    return TreeNodes(model)
