"""Path-dependent Shapley values of trees, in NumPy. The kernel gives the same bits.

In the game, a row obeys the splits on the features that are known. At any other split it goes
both ways, in proportion to the training weight. A Shapley value is the integral over t, from 0
to 1, of what knowing one feature adds when each other one is known with probability t.

Take a leaf, and for a feature on its path let z be the product of the training shares at that
feature's splits. The feature lets through `z * (1 - t) + t` of the row if the row obeys all those
splits, and else `z * (1 - t)`. The product over the features is the *mass* that reaches the leaf.
Knowing the feature adds the leaf's value, times the mass, times `(1 - z) / (z * (1 - t) + t)` or
else `-1 / (1 - t)`. Each edge is credited with its change to that last factor, for all leaves
below it at once. The integrand is a polynomial, so Gauss's rule is exact.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.parallel import check_stop, slices
from .forest import Forest

# How a row stands to the splits on an edge's feature, from the root down to that edge.
LEFT_EARLIER, LEAVES_HERE, OBEYS = range(3)

_CELLS = 2**20


class Quadrature(NamedTuple):
    """Points t and their weights, enough for trees of this depth."""

    points: Array
    weights: Array
    depth: int

    @classmethod
    def of(cls, forest: Forest) -> Quadrature:
        depth = len(forest.splits_by_level())
        n_features = int(np.count_nonzero(np.bincount(forest.feature[forest.splits])))
        most_on_a_path = min(depth, n_features)
        points, weights = np.polynomial.legendre.leggauss(max(1, (most_on_a_path + 1) // 2))
        return cls((points + 1) / 2, weights / 2, depth)


def sum_contributions(forest: Forest, X: Array, quadrature: Quadrature) -> Array:
    """Sum over the trees, to (rows, features, output columns). X is C-contiguous float64."""
    sums = np.zeros((X.shape[1], forest.n_out_columns, len(X)))
    cells_a_node = forest.n_out_columns * len(quadrature.points)
    cells_a_tree = cells_a_node * forest.n_nodes // len(forest)
    for some in slices(len(forest), max(1, _CELLS // (cells_a_tree * len(X)))):
        edges = _Edges(forest.take(some), quadrature)
        for rows in slices(len(X), max(1, _CELLS // (cells_a_node * edges.forest.n_nodes))):
            check_stop()
            # `add.at` goes through its list in order, which is the order of the kernel.
            np.add.at(sums[:, :, rows], edges.feature[edges.order], edges.credits(X[rows]))
    return sums.transpose(2, 0, 1)


class _Edges:
    """What is the same for all rows. An edge has the number of the node that it leads to."""

    def __init__(self, forest: Forest, quadrature: Quadrature) -> None:
        self.forest, self.parent = forest, forest.parents()
        self.levels = [(s, forest.left(s), forest.right(s)) for s in forest.splits_by_level()]
        self.feature = np.where(self.parent < 0, -1, forest.feature[self.parent].astype(np.int64))
        self.earlier, self.order = self._earlier_edges(), self._children_first()

        share, cover = np.ones((2, forest.n_nodes))
        for _, left, right in self.levels:
            for edges in left, right:
                share[edges] = forest.weight[edges] / (forest.weight[left] + forest.weight[right])
                cover[edges] = cover[self.earlier[edges]] * share[edges]
        t, after, before = quadrature.points, cover[:, None], cover[self.earlier, None]
        through, through_before = after * (1 - t) + t, before * (1 - t) + t
        added_before = (1 - before) / through_before
        # Both are (edges, points, how the row stands).
        self.factor, self.gain = np.zeros((2, forest.n_nodes, len(t), 3))
        self.factor[..., LEFT_EARLIER] = share[:, None]
        self.factor[..., LEAVES_HERE] = after * (1 - t) / through_before
        self.factor[..., OBEYS] = through / through_before
        self.gain[..., LEAVES_HERE] = quadrature.weights * (-1 / (1 - t) - added_before)
        self.gain[..., OBEYS] = quadrature.weights * ((1 - after) / through - added_before)

    def _earlier_edges(self) -> Array:
        """Return the nearest edge above on the same feature, or else the root."""
        earlier = np.maximum(self.parent, 0)
        climbing = np.flatnonzero(self.parent >= 0)
        while len(climbing):
            found = self.feature[earlier[climbing]]
            climbing = climbing[(found >= 0) & (found != self.feature[climbing])]
            earlier[climbing] = self.parent[earlier[climbing]]
        return earlier

    def _children_first(self) -> Array:
        """The edges as a walk finishes them: the left subtree, the right one, then their parent."""
        size, place = np.ones((2, self.forest.n_nodes), np.int64)
        for splits, left, right in reversed(self.levels):
            size[splits] += size[left] + size[right]
        place[self.forest.roots] = self.forest.starts[1:] - 1
        for splits, left, right in self.levels:
            place[right] = place[splits] - 1
            place[left] = place[right] - size[right]
        order = np.argsort(place)
        return order[self.parent[order] >= 0]

    def credits(self, X: Array) -> Array:
        """Find the edges' credits, as (edges in `order`, output columns, rows)."""
        forest, n_points = self.forest, self.factor.shape[1]
        standing = np.full((forest.n_nodes, 1, len(X)), OBEYS)
        mass = np.ones((forest.n_nodes, n_points, len(X)))
        for splits, left, right in self.levels:
            values = X.T[forest.feature[splits]]
            chosen = forest.child(np.repeat(splits, len(X)), values.ravel()).reshape(values.shape)
            for edges in left, right:
                here = np.where(chosen == edges[:, None], OBEYS, LEAVES_HERE)[:, None]
                obeyed = standing[self.earlier[edges]] == OBEYS
                standing[edges] = np.where(obeyed, here, LEFT_EARLIER)
                factor = np.take_along_axis(self.factor[edges], standing[edges], 2)
                mass[edges] = mass[splits] * factor

        below = np.zeros((forest.n_nodes, forest.n_out_columns, n_points, len(X)))
        leaves = forest.entry_nodes()
        below[leaves, forest.out_columns] = forest.values[:, None, None] * mass[leaves]
        for splits, left, right in reversed(self.levels):
            below[splits] = below[left] + below[right]
        gain = np.take_along_axis(self.gain, standing, 2)
        credits = np.zeros((forest.n_nodes, forest.n_out_columns, len(X)))
        for point in range(n_points):
            credits += gain[:, None, point] * below[:, :, point]
        return credits[self.order]
