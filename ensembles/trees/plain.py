"""The plain grower: the whole algorithm in NumPy, written to be read.

Given the same θ it builds the same tree as the kernels, bit for bit, so it is also the engine that
runs without them. `search.py` tries a node's cuts, and `ensembles/criteria.py` scores them.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.arithmetic import sum_in_order
from ..base.arrays import Array
from ..criteria import COUNT, CRITERIA, WEIGHT, Criterion, Gini, Tally
from ..theta import MemberTheta, hand_splits
from . import levels
from .search import Cuts, best_cuts, random_thresholds

__all__ = ["Node", "PlainGrower", "Split"]

_SUMS_AT_ONCE = 2**18  # candidates x rows x classes, which bounds the memory of a search


@dataclass
class Split:
    """The best split of a node on one feature. `score` is -inf if the feature cannot split."""

    feature: int
    threshold: float = np.nan
    missing_left: bool = True
    score: float = -np.inf  # ranks the candidates of one node
    gain: float = 0.0  # the fall in weighted impurity
    levels: tuple[int, ...] = ()  # the categories that go left, in place of a threshold

    def goes_left(self, X: Array, rows: Array | slice = slice(None)) -> Array:
        x = X[rows, self.feature]
        is_left = np.isin(x, self.levels) if self.levels else x <= self.threshold
        return np.where(np.isnan(x), self.missing_left, is_left)


@dataclass
class Node:
    """A node of a plain tree. A leaf has no `children`."""

    path: str  # the turns from the root, such as "LRL"
    rows: Array
    value: Array  # the share of each class, or the mean of each output
    candidates: list[Split] = field(default_factory=list)
    split: Split | None = None
    children: tuple[Node, ...] = ()
    count: int = 0  # its rows, each as often as it was drawn
    weight: float = 0.0
    impurity: float = 0.0

    def predict(self, X: ArrayLike) -> Array:
        """The `value` of the leaf that each row reaches."""
        answers = []
        for row in np.asarray(X, float):
            node = self
            while node.split and node.children:
                node = node.children[0 if node.split.goes_left(row[None])[0] else 1]
            answers.append(node.value)
        return np.array(answers)


@dataclass
class PlainGrower:
    """`PlainGrower(X, Y, theta[t]).grow()` is the root of member t's tree on these rows.

    `Y` has a column for each class, 1 where the row has it, or for each output of a regression.
    For a forest's member, pass its resample, or in `counts` how often it drew each row. The limits
    are those of `DecisionTreeClassifier`, as whole numbers; `n_outputs` is how many outputs share
    the columns of `Y`.

    Three arguments have an entry for each feature: whether it holds `categorical` codes, its
    direction in `monotonic_cst` (which steers the splits; the estimators also clip the leaves), and
    the whole numbers that `keys` its draws. `by_hand` maps a path to the (feature, threshold) that
    the node must take, and by default comes from θ. `level_keys` has for each feature the whole
    numbers that key the draws of its categories.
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
            node.split.missing_left = left.weight >= right.weight  # by the weights that they keep

    def node(self, path: str, rows: Array) -> Node:
        """A leaf for these rows, with the split that it would take."""
        tally = self._tally(rows)
        node = Node(path, rows, self._criterion.leaf(tally))
        node.count = int(tally.total[COUNT])
        node.weight = float(tally.total[WEIGHT]) / tally.weight_scale
        if (tally.Y[0] == tally.Y).all():
            return node
        node.impurity = self._criterion.impurity(tally)
        if len(path) == self.max_depth or node.count < self.min_samples_split:
            return node

        node.candidates = self._candidates(path, rows, tally)
        best = self._winner(path, node.candidates)
        if best and best.gain / self._tree_weight >= self.min_impurity_decrease:
            node.split = best
        if path in self._by_hand:
            node.split = self._split_by_hand(path, rows, tally)
            node.candidates.append(node.split)
        return node

    # Three sources of θ meet in a node, and its numbers depend on its path alone.

    def _draw(self, source: str, path: str) -> Array:
        """A uniform number for each feature."""
        stream = self.theta.stream(source, path)
        return stream.uniform(size=self.X.shape[1]) if self.keys is None else stream.at(self.keys)

    def _candidates(self, path: str, rows: Array, tally: Tally) -> list[Split]:
        """The best splits of `max_features` random features, and of more while none can split."""
        n_features, picks = self.X.shape[1], self._draw("features", path)
        features = shuffled(picks) if self.keys is None else iter(picks.argsort().tolist())
        cuts = self._draw("thresholds", path) if self.splitter == "random" else np.zeros(n_features)
        at_once = max(1, _SUMS_AT_ONCE // tally.amounts.size)

        def splits(how_many: int) -> Iterator[Split]:
            wanted = islice(features, how_many)
            while some := list(islice(wanted, at_once)):
                if self._overrides("best_split"):
                    yield from (self.best_split(rows, feature, cuts[feature]) for feature in some)
                else:
                    yield from self._search(rows, tally, some, cuts[some])

        candidates = list(splits(self.max_features or n_features))
        if all(split.score == -np.inf for split in candidates):
            for split in splits(n_features):
                candidates.append(split)
                if split.score > -np.inf:
                    break
        return candidates

    def _winner(self, path: str, candidates: list[Split]) -> Split | None:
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
        return self._search(rows, self._tally(rows), [feature], np.array([uniform]))[0]

    def _search(self, rows: Array, tally: Tally, features: list[int], draws: Array) -> list[Split]:
        """`best_split` of several features at once."""
        x = self.X[rows[:, None], features].T
        splits = self._splits(tally, features, self._cuts(tally, features, x, draws))
        for k, feature in enumerate(features):
            if self.categorical is not None and self.categorical[feature]:
                splits[k] = self._best_set(tally, feature, x[k], draws[k])
        return splits

    def _best_set(self, tally: Tally, feature: int, codes: Array, draw: float) -> Split:
        """The lighter side goes left, so a level that the node never saw joins the heavier."""
        if self.splitter == "random":
            keys = None if self.level_keys is None else self.level_keys[feature]
            numbers = levels.at_random(codes, draw, keys)
        else:
            numbers = levels.by_means(
                codes, tally, self._criterion.for_classes, self.min_samples_level
            )
        features = [feature] * len(numbers)
        cuts = self._cuts(tally, features, numbers, np.array([draw]))
        best = int(cuts.score.argmax())
        split = self._splits(tally, features, cuts)[best]
        if split.score == -np.inf:
            return split
        is_left = numbers[best] <= split.threshold
        if 2 * cuts.left_weight[best] > tally.total[WEIGHT]:
            is_left, split.missing_left = numbers[best] > split.threshold, not split.missing_left
        split.levels = tuple(np.unique(codes[is_left]).astype(int).tolist())
        split.threshold = np.nan if split.levels else -np.inf
        return split

    def _split_by_hand(self, path: str, rows: Array, tally: Tally) -> Split:
        feature, threshold = self._by_hand[path]
        x = self.X[rows, feature][None]
        cuts = self._cuts(tally, [feature], x, None, np.array([threshold]))
        if cuts.score[0] == -np.inf:
            score = partial(self._score_in, tally)
            free = best_cuts(
                x, np.array([threshold]), tally, self._criterion, lambda a, b, _: score(a, b)
            )
            cause = (
                f"leaves a side empty or breaks a limit: the node's values run from "
                f"{np.fmin.reduce(x[0]):g} to {np.fmax.reduce(x[0]):g}"
            )
            if free.score[0] > -np.inf:
                cause = "goes against monotonic_cst: choose another split, or free that feature"
            raise ValueError(
                f"the split given by hand at {path!r} of member {self.theta.index} {cause}"
            )
        return self._splits(tally, [feature], cuts)[0]

    @np.errstate(all="ignore")
    def _cuts(
        self,
        tally: Tally,
        features: list[int],
        x: Array,
        draws: Array | None,
        thresholds: Array | None = None,
    ) -> Cuts:
        def score(left: Array, right: Array, candidate: Array) -> Array:
            scores = self._score_in(tally, left, right)
            if self.monotonic_cst is None:
                return scores
            direction = np.asarray(self.monotonic_cst)[features][candidate]
            return np.where(direction * self._criterion.rise(left, right) >= 0, scores, -np.inf)

        if self.splitter == "random" and draws is not None:
            thresholds = random_thresholds(x, draws)
        return best_cuts(x, thresholds, tally, self._criterion, score)

    @np.errstate(all="ignore")
    def _splits(self, tally: Tally, features: list[int], cuts: Cuts) -> list[Split]:
        unsplit = self.purity(self._criterion.unsplit(tally))
        gains = self._criterion.gain(tally, cuts.score - unsplit)
        parts = (part.tolist() for part in (cuts.threshold, cuts.missing_left, cuts.score, gains))
        splits = map(Split, features, *parts)
        return [split if split.score > -np.inf else Split(split.feature) for split in splits]

    def purity(self, side: Array) -> Array:
        """Minus weight x impurity, but for a constant. A side is (count, weight, sums of Y...)."""
        return self._criterion.purity(side)

    @np.errstate(divide="ignore", invalid="ignore")
    def score(self, left: Array, right: Array) -> Array:
        """The purity of both sides together, or -inf where one of them is too small."""
        if self._overrides("purity"):
            scores = self.purity(left) + self.purity(right)
        else:
            scores = self._criterion.score(left, right)
        return np.where(self._are_large_enough(left, right, 1.0), scores, -np.inf)

    def _score_in(self, tally: Tally, left: Array, right: Array) -> Array:
        """`score`, for sides in the units of this tally."""
        if tally.weight_scale == 1:
            return self.score(left, right)
        allowed = self._are_large_enough(left, right, tally.weight_scale)
        return np.where(allowed, self._criterion.score(left, right), -np.inf)

    def _are_large_enough(self, left: Array, right: Array, weight_scale: float) -> Array:
        count = np.minimum(left[:, COUNT], right[:, COUNT])
        weight = np.minimum(left[:, WEIGHT], right[:, WEIGHT])
        min_weight = self.min_weight_fraction_leaf * self._tree_weight * weight_scale
        return (count >= self.min_samples_leaf) & (weight >= min_weight)

    def _tally(self, rows: Array) -> Tally:
        weights = None if self.sample_weight is None else self.weights[rows]
        tally = self._criterion.tally(self.Y[rows], self._counts[rows], weights)
        return tally.in_true_units() if self._has_own_criterion else tally

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(PlainGrower, method)

    @cached_property
    def _has_own_criterion(self) -> bool:
        return self._overrides("purity") or self._overrides("score")

    @cached_property
    def _criterion(self) -> Criterion:
        if self._has_own_criterion and self.criterion not in CRITERIA:
            return Gini(self.n_outputs)  # for its tally, which is the plain sums of Y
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


def shuffled(uniforms: Array) -> Iterator[int]:
    """0, 1, 2, ... in random order: a Fisher-Yates shuffle that goes only as far as it is read."""
    order = list(range(len(uniforms)))
    for i, uniform in enumerate(uniforms):
        j = i + int(uniform * (len(order) - i))
        order[i], order[j] = order[j], order[i]
        yield order[i]
