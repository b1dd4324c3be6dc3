"""A fitted tree keeps only its winners. The plain grower finds the other candidates again."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, read_only
from ..data.training import Training
from ..forest.forest import Forest
from ..model.draws import MemberDraws, draws_of, known_training
from ..model.model import Model
from ..model.tree_learner import TreeLearner
from ..randomizers.drawing import as_block
from ..theta.theta import checked_path, hand_splits
from ..trees.criteria import CRITERIA
from ..trees.in_numpy import plain_grower
from ..trees.isolation import rare_category_splits
from ..trees.nodes import Node, Split
from ..trees.plain import PlainGrower
from ..trees.plan import Plan
from .explanation import Candidate, ExplainedNode, Explanation, explanation_text
from .nodes import NodeArrays
from .tree_text import describe_test, feature_name, node_answers

_ROUNDING = 1e-12  # scores this close, relatively, are equal but for their last bits


def explain(
    model: Model, X: Any, y: Any, sample_weight: Any, groups: Any, max_depth: int | None
) -> Explanation:
    """The draws of a one-tree model, and its nodes down to `max_depth`; the root has depth 0."""
    if max_depth is not None:
        checks.integer("max_depth", max_depth, 0)
    training = known_training(model, X, y, sample_weight, groups)
    drawn = MemberDraws(model, training.data)
    rows, labels = drawn.rows, drawn.labels
    codes = training.y if labels is None else model.targets.encode(labels, model.n_rows)
    found = Explanation(
        model.thetas[0],
        read_only(rows),
        read_only(np.setdiff1d(np.arange(model.n_rows), rows)),
        read_only(drawn.columns),
        labels,
        read_only(np.flatnonzero((codes != training.y).any(axis=1))),
        drawn.rotation,
        tuple(explained_nodes(model, training, max_depth)),
        "",
        drawn.dropped,
        read_only(drawn.leaf_rows),
    )
    truth = model.targets.decode(training.y)
    return replace(found, _text=explanation_text(found, model, truth, model.forest.n_nodes))


def explained_nodes(
    model: Model, training: Training, max_depth: int | None
) -> Iterator[ExplainedNode]:
    plan = _plan_of(model, training, "way to explain")
    if plan is not None:
        yield from Replay(model, training, plan).nodes(max_depth)
        return
    tree = NodeArrays(model.forest)
    answer, no_rows = "; ".join(node_answers(model, tree.value[0])), np.empty(0, np.int64)
    yield ExplainedNode(0, "", no_rows, answer, float(tree.impurity[0]), (), None, "no_weight")


def _plan_of(model: Model, training: Training, purpose: str) -> Plan | None:
    thetas = model.provenance.require_thetas(purpose)
    learner = TreeLearner(model.recipe, training)
    learner.check()
    return learner.plan(thetas, as_block(draws_of(model, 0, training.data), model.n_rows))


class Replay:
    """The plain grower on a member's view of the data, beside the fitted tree."""

    def __init__(self, model: Model, training: Training, plan: Plan) -> None:
        self.model, self.plan, self.tree = model, plan, NodeArrays(model.forest)
        self.X = training.X
        self.grower = plain_grower(next(model.members.inputs(training.X)), plan, 0)
        self.counts, self.columns = plan.counts[0], plan.columns[0]
        self.root = self.grower.node("", np.flatnonzero(self.counts * self.grower.weights))

    def nodes(self, max_depth: int | None) -> Iterator[ExplainedNode]:
        tree, waiting = self.tree, [(self._grown_root(), self.root, self._leaf_rows())]
        while waiting:
            at, node, filling = waiting.pop()
            if tree.children_left[at] < 0:
                yield self._explained(at, node, None, self._why_leaf(node, filling))
                continue
            while (side := self._only_side(node, filling)) is not None:
                node = node.children[side]
            self._follow(at, node)
            yield self._explained(at, node, node.split, self._why_winner(node))
            if max_depth is None or len(node.path) < max_depth:
                assert node.split is not None
                goes_left = node.split.goes_left(self.grower.X, filling)
                waiting.append((tree.children_right[at], node.children[1], filling[~goes_left]))
                waiting.append((tree.children_left[at], node.children[0], filling[goes_left]))

    def _leaf_rows(self) -> Array:
        return np.flatnonzero(self.plan.in_leaves()[1][0])

    def _only_side(self, node: Node, filling: Array) -> int | None:
        """Find the child of a split that an honest tree pruned, since its other side was empty."""
        if self.plan.filling is None or node.split is None:
            return None
        self.grower.divide(node)  # which also settles where missing values go
        goes_left = node.split.goes_left(self.grower.X, filling)
        return 0 if goes_left.all() else None if goes_left.any() else 1

    def _grown_root(self) -> int:
        """Find the grower's root. An isolation tree may set rare categories apart above it."""
        if not self.model.recipe.isolates:
            return 0
        n_splits = len(rare_category_splits(self.X, self.plan))
        return self.model.forest.node_at(0, "L" * n_splits) or 0

    def _follow(self, at: int, node: Node) -> None:
        """Divide the node, which must come out as in the fitted tree."""
        tree, split = self.tree, node.split
        if split is not None:
            self.grower.divide(node)
            fitted = tree.feature[at], tree.missing_go_to_left[at], tuple(tree.left_levels(at))
            is_same = (self.columns[split.feature], split.missing_left, split.levels) == fitted
            if is_same and (split.levels or split.threshold == tree.threshold[at]):
                return
        raise self._disagreement(node)

    def _disagreement(self, node: Node) -> ValueError:
        return ValueError(
            f"this tree is not the one that its θ and data give: they differ at the node "
            f"{node.path or 'root'!r:.40}. It was edited after the fit, or a randomizer has "
            "changed, or another version grew it: fit it again"
        )

    def _why_winner(self, node: Node) -> str:
        if node.path in hand_splits(self.grower.theta):
            return "by_hand"
        if self.model.recipe.isolates:
            return "drawn"
        scores = np.array([split.score for split in node.candidates])
        if np.count_nonzero(scores == scores.max()) > 1:
            return "ties"
        gains = np.array([split.gain for split in node.candidates])[scores > -np.inf]
        slack = _ROUNDING * node.weight * node.impurity
        if np.count_nonzero(gains >= gains.max() - slack) == 1:
            return "gain"
        return "balance" if self.plan.has_medians and not gains.any() else "rounding"

    def _why_leaf(self, node: Node, filling: Array) -> str:
        settings = self.plan.settings
        if not np.ptp(self.grower.Y[node.rows], axis=0).any():
            return "isolated" if self.model.recipe.isolates else "pure"
        if not node.candidates:
            return "max_depth" if len(node.path) == settings.max_depth else "too_few_rows"
        if all(split.score == -np.inf for split in node.candidates):
            return "no_split"
        if node.split is None:
            return "min_impurity_decrease"
        if self._only_side(node, filling) is not None:
            return "empty_side"
        is_full = self.tree.n_leaves == settings.max_leaf_nodes
        if is_full or (settings.max_leaf_nodes and self.plan.filling is not None):
            return "max_leaf_nodes"
        if self.model.recipe.learner.ccp_alpha:
            return "ccp_alpha"
        raise self._disagreement(node)

    def _explained(self, at: int, node: Node, winner: Split | None, reason: str) -> ExplainedNode:
        candidates = tuple(self._candidate(split, node) for split in node.candidates)
        pairs = zip(candidates, node.candidates, strict=True)
        return ExplainedNode(
            index=int(at),
            path=node.path,
            rows=read_only(np.repeat(node.rows, self.counts[node.rows].astype(np.intp))),
            answer="; ".join(node_answers(self.model, self.tree.value[at])),
            impurity=float(self.tree.impurity[at]),
            candidates=candidates,
            winner=next((candidate for candidate, split in pairs if split is winner), None),
            reason=reason,
        )

    def _candidate(self, split: Split, node: Node) -> Candidate:
        feature, threshold = int(self.columns[split.feature]), split.threshold + 0.0
        if split.score == -np.inf:
            return Candidate(feature, np.nan, True, np.nan, feature_name(self.model, feature))
        x = self.grower.X[node.rows, split.feature]
        test = describe_test(
            self.model, feature, threshold, None, _digits_for(threshold, x), split.levels
        )[0]
        if split.missing_left and threshold != -np.inf and np.isnan(x).any():
            test += " or missing"
        gain = 0.0 if self.model.recipe.isolates else split.gain / node.weight
        for _ in range(CRITERIA[self.plan.settings.criterion].power):
            gain *= self.plan.target_unit
        return Candidate(feature, threshold, split.missing_left, gain, test, split.levels)


def _digits_for(threshold: float, x: Array) -> int:
    """Find how many digits, from four up, make the threshold divide these values as it does."""
    digits = 4
    while ((x <= threshold) != (x <= float(f"{threshold:.{digits}g}"))).any():
        digits += 1
    return digits


def split_order(tree: Forest) -> list[int]:
    """The splits of one tree as `max_leaf_nodes` would make them: the one that gains most first."""
    mass, order = tree.weight * tree.impurity, []
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting:
        order.append(heapq.heappop(waiting)[1])
        for child in int(tree.left(order[-1])), int(tree.right(order[-1])):
            if not tree.is_leaf[child]:
                gain = mass[child] - mass[tree.left(child)] - mass[tree.right(child)]
                heapq.heappush(waiting, (-gain, child))
    return order


def gains_at(
    model: Model, training: Training, path: str
) -> tuple[ExplainedNode, list[tuple[Array, Array]]]:
    """The node at `path`, and for each candidate its distinct values and the gains between them."""
    checked_path(path)
    if model.recipe.isolates:
        raise ValueError("an isolation tree cuts at random, so it has no gains to show")
    plan = _plan_of(model, training, "gains to show")
    if plan is None:
        raise ValueError("this tree has no split, since no row that it drew has weight")
    replay = Replay(model, training, plan)
    for node in replay.nodes(len(path)):
        if path.startswith(node.path) and (node.path == path or node.winner is None):
            break
    if node.path != path or not node.candidates:
        raise ValueError(
            f"the tree tried no split at the path {path!r:.40}: "
            f"the node {node.path or 'root'!r:.40} is a leaf ({node.reason})"
        )
    X = plan.as_seen(next(model.members.inputs(training.X)), 0)
    rows, counts = np.unique(node.rows, return_counts=True)
    columns = plan.columns[0].tolist()  # the grower numbers only the member's own
    curves = [
        _curve(replay.grower, columns.index(one.feature), X[rows, one.feature], rows, counts)
        for one in node.candidates
    ]
    for _ in range(CRITERIA[replay.grower.criterion].power):  # its square alone may overflow
        curves = [(values, gains * plan.target_unit) for values, gains in curves]
    return node, curves


@np.errstate(all="ignore")
def _curve(
    grower: PlainGrower, feature: int, x: Array, rows: Array, counts: Array
) -> tuple[Array, Array]:
    """Give a feature's thresholds and their gains, with NaN where a cut is not allowed.

    Missing values go to their better side.
    """
    weights = None if grower.sample_weight is None else grower.weights[rows]
    criterion = CRITERIA[grower.criterion](grower.n_outputs)
    sums = criterion.node_sums(grower.Y[rows], counts.astype(float), weights).in_true_units()
    values, sizes = np.unique(x[~np.isnan(x)], return_counts=True)
    if len(values) < 2:
        return values, np.empty(0)
    n_below, n_missing = sizes.cumsum()[:-1], int(np.isnan(x).sum())
    order = x.argsort()  # with the missing values last
    direction = 0 if grower.monotonic_cst is None else grower.monotonic_cst[feature]

    def scores(n_first: int) -> Array:
        orders = np.roll(order, n_first)[None]
        left, right = criterion.sides(sums, orders, np.zeros_like(n_below), n_below + n_first)
        is_allowed = direction * criterion.rise(left, right) >= 0
        return np.where(is_allowed, grower.score(left, right), -np.inf)

    best = np.maximum(scores(0), scores(n_missing))
    gains = criterion.gain(sums, best - grower.purity(criterion.unsplit(sums)))
    return values, np.where(best > -np.inf, gains / (counts @ grower.weights[rows]), np.nan)
