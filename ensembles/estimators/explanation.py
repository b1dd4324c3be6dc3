"""Every random choice of one tree, found again by the plain grower as it follows the fitted one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import checks
from ..kernels.compiling import Array, read_only
from ..theta import MemberTheta
from ..trees.inspection import NodeArrays
from ..trees.plain import Node, PlainGrower, Split
from .mechanism import MemberDraws
from .model import Model
from .single_trees import Tree, describe_test
from .targets import check_weights
from .training import Training, digest_of, embedding_target
from .weighting import Weighting

__all__ = ["Candidate", "ExplainedNode", "Explanation", "explain"]

_SHOWN = 12  # items of a list, or candidates of a node, in the printed form
_ROUNDING = 1e-12  # scores this close, relatively, may swap places with the order of a sum
_REASONS = {
    "gain": "winner",
    "ties": "winner: equal gains, so the ties stream chose",
    "rounding": "winner: equal gains, so their last bits chose",
    "pure": "it is pure",
    "max_depth": "max_depth is reached",
    "too_few_rows": "too few rows to split",
    "no_split": "no candidate can split it",
    "min_impurity_decrease": "the gain is below min_impurity_decrease",
    "max_leaf_nodes": "max_leaf_nodes is reached",
    "no_weight": "no drawn row has weight, so it answers for the whole training set",
}


@dataclass(frozen=True)
class Candidate:
    """A feature that a node drew, with its best or its random threshold.

    `feature` is a column of X, or of the rotated X, and `test` is the condition for going left.
    `gain` is the node's impurity less the weighted mean of its children's. It and `threshold` are
    NaN for a feature that cannot split the node.
    """

    feature: int
    threshold: float
    missing_left: bool
    gain: float
    test: str


@dataclass(frozen=True, eq=False)
class ExplainedNode:
    """Node `index` of `tree_`, at `path` from the root, such as "LR".

    `rows` are the training rows with weight that reach it, each as often as it was drawn, and
    `answer` is what it would predict. `candidates` come in the order in which they were drawn, and
    `winner` is one of them, or None at a leaf. `reason` says what chose the winner: "gain", or
    among equal gains "ties" or "rounding". At a leaf it says why growth ended: "pure",
    "max_depth", "too_few_rows", "no_split", "min_impurity_decrease", "max_leaf_nodes" or
    "no_weight".
    """

    index: int
    path: str
    rows: Array = field(repr=False)
    answer: str
    impurity: float
    candidates: tuple[Candidate, ...]
    winner: Candidate | None
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What one tree drew. Printing shortens long lists; the fields hold everything.

    `rows`, `columns`, `labels` and `rotation` are as in `draws_on`. `left_out` has the rows that
    were never drawn, and `switched` those whose label is not theirs in y. `nodes` lists each
    `ExplainedNode` before its children, left first.
    """

    theta: MemberTheta
    rows: Array
    left_out: Array
    columns: Array
    labels: Array | None
    switched: Array
    rotation: Array | None
    nodes: tuple[ExplainedNode, ...]
    _text: str

    def __repr__(self) -> str:
        return self._text


def explain(
    member: Tree,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    max_depth: int | None = 3,
) -> Explanation:
    """The draws of a fitted tree, and its nodes down to `max_depth`; the root has depth 0.

    Pass what `fit` was given; other data is refused. A member of an embedding ignores `y`.
    """
    if not isinstance(member, Tree):
        raise TypeError(f"only our trees can be explained, such as forest[0]; not {member!r}")
    if max_depth is not None:
        checks.whole("max_depth", max_depth, 0)
    model = member._model
    training, draws = _training_again(model, X, y, sample_weight, groups)
    rows, labels, truth = draws.rows, draws.labels, model.targets.decode(training.y)
    codes = training.y if labels is None else model.targets.encode(labels, model.n_rows)
    found = Explanation(
        model.roster[0],
        read_only(rows),
        read_only(np.setdiff1d(np.arange(model.n_rows), rows)),
        read_only(draws.columns),
        labels,
        read_only(np.flatnonzero((codes != training.y).any(axis=1))),
        draws.rotation,
        tuple(_Replay(model, member.tree_, training, rows, draws.columns, codes).nodes(max_depth)),
        "",
    )
    lines = [*_draw_lines(found, model, truth), ""]
    for node in found.nodes:
        lines += _node_lines(node, model.recipe.learner.criterion)
    if deeper := member.tree_.node_count - len(found.nodes):
        lines.append(f"... and {deeper} deeper nodes: raise max_depth to see them")
    return replace(found, _text="\n".join(map(_printable, lines)))


def _training_again(
    model: Model, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Training, MemberDraws]:
    if digest_of(noise := embedding_target(model.n_rows)) == model.digests["y"]:
        y = noise  # an embedding ignores the y that it is given
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    data, weights = model.known_data(X, y, groups), check_weights(sample_weight, model.n_rows)
    if digest_of(weights) != model.digests["sample_weight"]:
        mend = "pass the weights that fit had" if model.digests["sample_weight"] else "leave it out"
        raise ValueError(f"sample_weight is not what the model was fitted with: {mend}")
    table = data.X, data.y.reshape(model.n_rows, -1), weights, None, bool(np.isnan(data.X).any())
    return Training(model.schema, model.targets, *table, model.digests), MemberDraws(model, data)


class _Replay:
    """The plain grower on a member's view of the data, steered by the fitted tree's splits."""

    def __init__(
        self,
        model: Model,
        tree: NodeArrays,
        training: Training,
        rows: Array,
        columns: Array,
        y: Array,
    ) -> None:
        self.model, self.tree, self.rows, self.columns = model, tree, rows, columns
        spec, targets = model.recipe.learner, model.targets
        slots = y + [output.start if targets.classes else 0 for output in targets.slots]
        counts = np.bincount(rows, minlength=len(y))
        weights = Weighting(spec.class_weight, training).of(slots.T[None], counts[None])
        if targets.classes:
            self.unit, Y = 1.0, np.zeros((len(rows), targets.slots[-1].stop))
            np.put_along_axis(Y, slots[rows], 1.0, axis=1)
        else:  # a power of two changes no digit, and keeps the squares of any target in range
            self.unit = math.ldexp(1.0, math.frexp(np.ptp(y[rows], axis=0).max())[1])
            Y = y[rows] / self.unit
        limits = spec.settings(targets.class_counts, len(rows), len(columns), training.has_missing)
        self.plain = PlainGrower(
            next(model.members.inputs(training.X))[np.ix_(rows, columns)],
            Y,
            model.roster[0],
            weights[0, rows] if weights.size else None,
            criterion="entropy" if spec.criterion == "log_loss" else spec.criterion,
            splitter=spec.splitter,
            max_features=limits.max_features,
            max_depth=spec.max_depth,
            min_samples_split=limits.min_split,
            min_samples_leaf=limits.min_leaf,
            n_outputs=targets.n_outputs,
        )
        self.weights = self.plain.weights

    def nodes(self, max_depth: int | None) -> Iterator[ExplainedNode]:
        tree, waiting = self.tree, [(0, "", np.flatnonzero(self.weights))]
        while waiting:
            at, path, rows = waiting.pop()
            node = self._node(at, path, rows)
            is_leaf = tree.children_left[at] < 0
            won, reason = (None, self._why_leaf(node)) if is_leaf else self._winner(at, node)
            candidates = tuple(self._candidate(split, rows) for split in node.candidates)
            about = read_only(self.rows[rows]), self._answer(at), float(tree.impurity[at])
            winner = None if won is None else candidates[won]
            yield ExplainedNode(int(at), path, *about, candidates, winner, reason)
            if won is not None and len(path) != max_depth:
                left = node.candidates[won].goes_left(self.plain.X[rows])
                waiting.append((tree.children_right[at], path + "R", rows[~left]))
                waiting.append((tree.children_left[at], path + "L", rows[left]))

    def _node(self, at: int, path: str, rows: Array) -> Node:
        plain, spec = self.plain, self.model.recipe.learner
        if not len(rows):
            return Node(path, rows, np.empty(0))
        # In the node's own unit, the products of very light weights do not underflow.
        plain.weights = np.ldexp(self.weights, -max(math.frexp(self.weights[rows].max())[1], -900))
        # A child that weighs just the minimum passes or fails by rounding: go as the tree went.
        is_leaf, least = self.tree.children_left[at] < 0, spec.min_weight_fraction_leaf
        for nudge in (0, _ROUNDING, -_ROUNDING)[: 3 - int(is_leaf) if least else 1]:
            plain.min_weight_fraction_leaf = least * (1 + nudge)
            node = plain.node(path, rows)
            best = (node.candidates[k] for k in self._tied(node))
            if node.split is None if is_leaf else any(self._is_at(at, split) for split in best):
                break
        return node

    def _is_at(self, at: int, split: Split) -> bool:
        fitted = self.tree.feature[at], self.tree.threshold[at]
        return (self._feature(split), split.threshold) == fitted

    def _tied(self, node: Node) -> list[int]:
        """The candidates with the best score, up to rounding."""
        best = max((split.score for split in node.candidates), default=0.0)
        slack = _ROUNDING * abs(best)
        if self.plain.criterion == "entropy":  # its score is a small difference of large sums
            slack += _ROUNDING * self.plain.weights[node.rows].sum()
        return [k for k, split in enumerate(node.candidates) if split.score >= best - slack]

    def _winner(self, at: int, node: Node) -> tuple[int, str]:
        """Which candidate the fitted tree took, and why. That one gets the fitted threshold."""
        tree, splits, tied = self.tree, node.candidates, self._tied(node)
        if len(tied) > 1:
            draw = self.plain.theta.stream("ties", node.path).uniform(size=len(self.columns))
            tied.sort(key=lambda k: -draw[splits[k].feature])
        if all(self._feature(split) != tree.feature[at] for split in splits):
            splits.append(Split(int(np.argmax(self.columns == tree.feature[at]))))
        # A column that was drawn twice is a candidate twice, maybe with two thresholds.
        order = [*tied, *range(len(splits))]
        same_column = [k for k in order if self._feature(splits[k]) == tree.feature[at]]
        won = min(same_column, key=lambda k: not self._is_at(at, splits[k]))
        if not self._is_at(at, splits[won]):  # rounding led the two growers to different cuts
            sides = [tree.children_left[at], tree.children_right[at]]
            after = np.average(tree.impurity[sides], weights=tree.weighted_n_node_samples[sides])
            fall = max(tree.impurity[at] - after, 0.0) / self.unit / self.unit
            gain = fall * self.plain.weights[node.rows].sum()
            splits[won] = Split(splits[won].feature, tree.threshold[at], score=gain, gain=gain)
        splits[won].missing_left = bool(tree.missing_go_to_left[at])
        return won, "gain" if tied == [won] else "ties" if tied[:1] == [won] else "rounding"

    def _why_leaf(self, node: Node) -> str:
        if not len(node.rows):
            return "no_weight"
        if not np.ptp(self.plain.Y[node.rows], axis=0).any():
            return "pure"
        if not node.candidates:
            return "max_depth" if len(node.path) == self.plain.max_depth else "too_few_rows"
        if node.split is None:
            return "no_split"
        spec, fall = self.model.recipe.learner, node.split.gain / self.plain.weights.sum()
        is_enough = fall * self.unit * self.unit >= spec.min_impurity_decrease
        return "max_leaf_nodes" if spec.max_leaf_nodes and is_enough else "min_impurity_decrease"

    def _feature(self, split: Split) -> int:
        return int(self.columns[split.feature])

    def _candidate(self, split: Split, rows: Array) -> Candidate:
        feature, threshold = self._feature(split), float(split.threshold)
        if split.score == -np.inf:
            name = (
                f"z{feature}" if self.model.members.rotations else self.model.schema.name(feature)
            )
            return Candidate(feature, np.nan, True, np.nan, name)
        x, digits = self.plain.X[rows, split.feature], 4
        while ((x <= threshold) != (x <= float(f"{threshold:.{digits}g}"))).any():
            digits += 1
        test = short_test(self.model, feature, threshold, digits)
        test += " or missing" * bool(
            split.missing_left and threshold > -np.inf and np.isnan(x).any()
        )
        gain = float(split.gain / self.plain.weights[rows].sum()) * self.unit * self.unit
        return Candidate(feature, threshold, split.missing_left, gain, test)

    def _answer(self, at: int) -> str:
        return "; ".join(node_answers(self.model, self.tree.value[at]))


def short_test(
    model: Model, feature: int, threshold: float, digits: int, names: Sequence[str] | None = None
) -> str:
    """The condition for going left, with a numeric threshold rounded to so many digits."""
    if model.members.rotations or feature not in model.schema.categories:
        threshold = float(f"{threshold:.{digits}g}")
    return describe_test(model, feature, threshold, names)[0]


def node_answers(model: Model, value: Array) -> list[str]:
    """For each output of a node's `value`: its likeliest class and that share, or its mean."""
    if not model.targets.classes:
        return [f"mean {mean:.4g}" for mean in value[:, 0]]
    answers = []
    for classes, shares in zip(model.targets.classes, value, strict=True):
        label, share = classes[shares.argmax()], shares.max()
        share = share if share == 1 else min(share, 0.99)  # only a pure node may read 100%
        answers.append(f"{share:.0%} {'class ' * (not isinstance(label, str))}{label}")
    return answers


def _draw_lines(found: Explanation, model: Model, truth: Array) -> Iterator[str]:
    drawn, counts = np.unique(found.rows, return_counts=True)
    is_rotated, name = found.rotation is not None, model.schema.name
    yield f"theta     {found.theta!r}"
    if len(found.left_out) or counts.max() > 1:
        rows = (f"{row}" + f" ({n}x)" * int(n > 1) for row, n in zip(drawn, counts, strict=True))
        yield f"rows      {len(found.rows)} drawn, {len(drawn)} distinct: {_some(rows)}"
        yield f"left out  {len(found.left_out)} of {model.n_rows}: {_some(found.left_out)}"
    else:
        yield f"rows      all {model.n_rows}, once each"
    if np.array_equal(found.columns, np.arange(model.schema.n_features)):
        yield f"columns   all {len(found.columns)}"
    else:
        names = (f"z{j}" if is_rotated else name(j) for j in found.columns)
        yield f"columns   {len(found.columns)} of {model.schema.n_features}: {_some(names)}"
    if found.labels is None:
        yield "labels    as given"
    else:
        changes = (f"row {row} {truth[row]} -> {found.labels[row]}" for row in found.switched)
        yield f"labels    {len(found.switched)} switched: {_some(changes, 3)}"
    if found.rotation is None:
        yield "rotation  none"
        return
    yield "rotation  of the standardized features"
    for j, axis in enumerate(found.rotation.T[:_SHOWN]):
        terms = (f"{axis[i]:+.3f} {name(i)}" for i in np.flatnonzero(axis).tolist())
        yield f"          z{j} = {_some(terms, 5, ' ')}"
    if len(found.rotation) > _SHOWN:
        yield f"          and {len(found.rotation) - _SHOWN} more axes"


def _node_lines(node: ExplainedNode, criterion: str) -> Iterator[str]:
    # Indents and paths are cut short, or a deep tree's text would be quadratic.
    depth, size = len(node.path), len(node.rows)
    indent = "  " * min(depth, 12)
    place = f"...{node.path[-8:]} (depth {depth})" if depth > 12 else node.path or "root"
    impurity = f", {criterion} {node.impurity:.4g}" * (node.reason != "pure")
    leaf = f"; a leaf: {_REASONS[node.reason]}" * (node.winner is None)
    yield f"{indent}{place}: {size} row{'s' * (size != 1)}, {node.answer}{impurity}{leaf}"
    shown = [one for k, one in enumerate(node.candidates) if k < _SHOWN or one is node.winner]
    width = max((len(one.test) for one in shown), default=0)
    for one in shown:
        gain = "cannot split" if math.isnan(one.gain) else f"gain {one.gain:<9.4g}"
        verdict = f" <- {_REASONS[node.reason]}" * (one is node.winner)
        yield f"{indent}  | {one.test:<{width}}  {gain}{verdict}".rstrip()
    if len(shown) < len(node.candidates):
        yield f"{indent}  | and {len(node.candidates) - len(shown)} more candidates"


def _some(items: Iterable[Any], most: int = _SHOWN - 2, separator: str = ", ") -> str:
    texts = list(map(str, items))
    return separator.join(texts[:most] + ["..."] * (len(texts) > most)) or "none"


def _printable(line: str) -> str:
    """A name may hold line breaks, or codes that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
