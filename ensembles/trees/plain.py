"""The plain grower: the whole algorithm in NumPy, written to be read.

Given the same θ it builds the same tree as the kernels, bit for bit, so it is also the engine that
runs without them. `search.py` tries a node's cuts, and `criteria.py` scores them.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from ..base import checks
from ..base.arithmetic import sum_in_order
from ..base.arrays import Array
from ..base.sparse import SparseTable
from ..theta import MemberTheta
from ..theta.streams import shuffled
from ..theta.theta import hand_splits
from .criteria import COUNT, CRITERIA, WEIGHT, Criterion, Gini, NodeSums
from .nodes import Node, Split
from .search import Search
from .special import SpecialSearch


@dataclass
class PlainGrower:
    """`PlainGrower(X, Y, theta[t]).grow()` is the root of member t's tree on these rows.

    The parameters from `categorical` on are for special cases, and a first reading can skip them.

    Parameters
    ----------
    X
        The rows, as numbers. For a forest's member, pass its resample, or all rows with `counts`.
    Y
        A column for each class, 1 where the row has it, or for each output of a regression.
    theta
        The member's randomness, `theta[t]`.
    sample_weight
        How much each row counts in impurities and leaves.
    criterion, splitter, max_features
        How a split is chosen, as in `DecisionTreeClassifier`. `max_features` is a count.
    max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
        That tree's limits, as whole numbers.
    min_weight_fraction_leaf, min_impurity_decrease, min_samples_level
        Its other limits.
    n_outputs
        How many outputs share the columns of `Y`.
    counts
        How often the member drew each row.
    categorical
        For each feature, whether it holds codes of categories.
    monotonic_cst
        Each feature's direction. It steers the splits; the estimators also clip the leaves.
    keys, level_keys
        With these, the random numbers of a feature, and of its categories, follow their keys and
        not their places.
    by_hand
        Maps a path to the (feature, threshold) that the node must take.
    """

    X: Array
    Y: Array
    theta: MemberTheta
    sample_weight: Array | None = None
    criterion: str = "gini"
    splitter: str = "best"
    max_features: int | None = None
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    n_outputs: int = 1
    counts: Array | None = None
    categorical: Array | None = None
    monotonic_cst: Array | None = None
    keys: Array | None = None
    by_hand: dict[str, tuple[int, float]] | None = None
    min_samples_level: int = 0
    level_keys: list[Array] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.X, SparseTable):  # which is indexed in the same way
            self.X = np.asarray(self.X, float)
        self.Y = np.asarray(self.Y, float).reshape(len(self.X), -1)
        given = self.sample_weight
        self.weights = np.ones(len(self.X)) if given is None else np.asarray(given, float)

    def grow(self, after_split: Callable[[Node], None] | None = None) -> Node:
        """Split leaves until none can be split or there are leaves enough.

        With `max_leaf_nodes` the leaf that gains most goes first, and otherwise the leftmost.
        `after_split` is called with each node that has just got its children.
        """
        root = self.node("", np.flatnonzero(self._counts * self.weights))
        waiting: list[tuple[float | str, int, Node]] = [(0.0, 0, root)] if root.split else []
        n_leaves = 1
        while waiting and n_leaves != self.max_leaf_nodes:
            node = heapq.heappop(waiting)[2]
            self.divide(node)
            n_leaves += 1
            for age, child in enumerate(node.children, 2 * n_leaves):
                if child.split:
                    gain = np.inf if child.path in self._by_hand else child.split.gain
                    turn = -gain if self.max_leaf_nodes else child.path
                    heapq.heappush(waiting, (turn, age, child))
            if after_split:
                after_split(node)
        return root

    def divide(self, node: Node) -> None:
        """Give a node the two children of its split."""
        assert node.split is not None
        goes_left = node.split.goes_left(self.X, node.rows)
        if goes_left.all() or not goes_left.any():
            raise ValueError(f"a split must send rows both ways, but {node.split} does not")
        left = self.node(node.path + "L", node.rows[goes_left])
        right = self.node(node.path + "R", node.rows[~goes_left])
        node.children = left, right
        if not np.isnan(self.X[node.rows, node.split.feature]).any():
            # No value was missing here, so later ones will follow the heavier child.
            node.split.missing_left = left.weight >= right.weight

    def node(self, path: str, rows: Array) -> Node:
        """Make a leaf for these rows, and note the split that it would take."""
        sums = self._sums(rows)
        node = Node(path, rows, self._criterion.leaf(sums))
        node.count = int(sums.total[COUNT])
        node.weight = float(sums.total[WEIGHT]) / sums.weight_scale
        if (sums.Y[0] == sums.Y).all():  # it is pure
            return node
        node.impurity = self._criterion.impurity(sums)
        if len(path) == self.max_depth or node.count < self.min_samples_split:
            return node

        search = self._search(rows, sums)
        node.candidates = self._candidates(path, search)
        best = self._winner(path, node.candidates)
        if best and best.gain / self._tree_weight >= self.min_impurity_decrease:
            node.split = best
        if path in self._by_hand:
            node.split = search.split_by_hand(path, self.theta.index, *self._by_hand[path])
            node.candidates.append(node.split)
        return node

    # Three sources of θ meet in a node, and its numbers depend on its path alone.

    def _draw(self, source: str, path: str) -> Array:
        """Draw a uniform number for each feature."""
        stream = self.theta.stream(source, path)
        return stream.uniform(size=self.X.shape[1]) if self.keys is None else stream.at(self.keys)

    def _candidates(self, path: str, search: Search) -> list[Split]:
        """Search `max_features` random features, and more while none of them can split."""
        n_features, picks = self.X.shape[1], self._draw("features", path)
        features = shuffled(picks) if self.keys is None else iter(picks.argsort().tolist())
        cuts = self._draw("thresholds", path) if self.splitter == "random" else np.zeros(n_features)

        def splits(how_many: int) -> Iterator[Split]:
            wanted = islice(features, how_many)
            if self._overrides("best_split"):
                return (self.best_split(search.rows, one, cuts[one]) for one in wanted)
            return search.best_splits(wanted, cuts)

        candidates = list(splits(self.max_features or n_features))
        if all(split.score == -np.inf for split in candidates):
            for split in splits(n_features):
                candidates.append(split)
                if split.score > -np.inf:
                    break
        return candidates

    def _winner(self, path: str, candidates: list[Split]) -> Split | None:
        """Choose the candidate with the highest score. Among equals, θ decides."""
        top = max(split.score for split in candidates)
        if top == -np.inf:
            return None
        tied = [split for split in candidates if split.score == top]
        if len(tied) == 1:
            return tied[0]
        priority = self._draw("ties", path)
        return max(tied, key=lambda split: priority[split.feature])

    def best_split(self, rows: Array, feature: int, uniform: float) -> Split:
        """Try the feature's cuts, with missing values first on the left, then on the right."""
        search = self._search(rows, self._sums(rows))
        return next(search.best_splits(iter([feature]), np.full(feature + 1, uniform)))

    def purity(self, side: Array) -> Array:
        """Score one side of a split, given as (count, weight, sums of Y...). Higher is better.

        The score is -weight × impurity, up to terms that are the same for all splits of the node.
        """
        return self._criterion.purity(side)

    @np.errstate(divide="ignore", invalid="ignore")
    def score(self, left: Array, right: Array) -> Array:
        """Give the purity of both sides together, or -inf where one of them is too small."""
        return self._score(1.0, left, right)

    def _score(self, weight_scale: float, left: Array, right: Array) -> Array:
        if self._overrides("purity"):
            scores = self.purity(left) + self.purity(right)
        else:
            scores = self._criterion.score(left, right)
        count = np.minimum(left[:, COUNT], right[:, COUNT])
        weight = np.minimum(left[:, WEIGHT], right[:, WEIGHT])
        min_weight = self.min_weight_fraction_leaf * self._tree_weight * weight_scale
        return np.where((count >= self.min_samples_leaf) & (weight >= min_weight), scores, -np.inf)

    def _search(self, rows: Array, sums: NodeSums) -> SpecialSearch:
        """Prepare a node's search: that of `search.py`, with the cases that `special.py` adds.

        Those are sets of categories, monotonic constraints and splits by hand.
        """
        score = self.score if sums.weight_scale == 1 else partial(self._score, sums.weight_scale)
        special = self.categorical, self.monotonic_cst, self.min_samples_level, self.level_keys
        return SpecialSearch(
            self.X, rows, sums, self._criterion, self.purity, score, self.splitter, *special
        )

    def _sums(self, rows: Array) -> NodeSums:
        weights = None if self.sample_weight is None else self.weights[rows]
        sums = self._criterion.node_sums(self.Y[rows], self._counts[rows], weights)
        return sums.in_true_units() if self._has_own_criterion else sums

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(PlainGrower, method)

    @cached_property
    def _has_own_criterion(self) -> bool:
        return self._overrides("purity") or self._overrides("score")

    @cached_property
    def _criterion(self) -> Criterion:
        if self._has_own_criterion and self.criterion not in CRITERIA:
            return Gini(self.n_outputs)  # the subclass scores the sums that Gini makes
        return CRITERIA[checks.choice("criterion", self.criterion, CRITERIA)](self.n_outputs)

    @cached_property
    def _by_hand(self) -> dict[str, Any]:
        return hand_splits(self.theta) if self.by_hand is None else self.by_hand

    @cached_property
    def _counts(self) -> Array:
        return np.ones(len(self.X)) if self.counts is None else np.asarray(self.counts, float)

    @cached_property
    def _tree_weight(self) -> float:
        return float(sum_in_order(self._counts * self.weights))
