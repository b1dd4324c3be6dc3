"""What `explain` returns, and its text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..base import printing
from ..base.arrays import Array
from ..model.model import Model
from ..theta import MemberTheta
from ..theta.theta import node_edits
from ..trees.plan import Features
from .tree_text import row_count

_SHOWN = 12  # items of a list, or candidates of a node, in the printed form
_WIDEST_TEST = 60
_REASONS = {
    "gain": "winner",
    "ties": "winner: equal gains, so the ties stream chose",
    "rounding": "winner: equal gains, so their last bits chose",
    "balance": "winner: no cut gains, and this is the most even",
    "by_hand": "given by hand",
    "drawn": "drawn at random",
    "isolated": "its row is isolated",
    "ccp_alpha": "its branch was pruned by ccp_alpha",
    "empty_side": "its split left a side without leaf rows",
    "pure": "it is pure",
    "max_depth": "max_depth is reached",
    "too_few_rows": "too few rows to split",
    "no_split": "no candidate can split it",
    "min_impurity_decrease": "the gain is below min_impurity_decrease",
    "max_leaf_nodes": "max_leaf_nodes is reached",
    "no_weight": "its bag, or a half of it, has no row with weight, so it answers for more rows",
}


@dataclass(frozen=True)
class Candidate:
    """A feature that a node drew, with its best or its random threshold.

    `feature` is a column of X, or of the rotated X, and `test` is the condition for going left.
    `gain` is the node's impurity less the weighted mean of its children's. It and `threshold` are
    NaN for a feature that cannot split the node. A split by a set has the threshold NaN, and the
    codes that go left in `levels`.
    """

    feature: int
    threshold: float
    missing_left: bool
    gain: float
    test: str
    levels: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class ExplainedNode:
    """Node `index` of `tree_`, at `path` from the root, such as "LR".

    `rows` are the training rows with weight that reach it, each as often as it was drawn, and
    `answer` is what it would predict. `candidates` come in the order in which they were drawn, and
    `winner` is one of them, or None at a leaf. `reason` says what chose the winner: "gain",
    "by_hand", or among equal gains "ties" or "rounding". At a leaf it says why growth ended:
    "pure", "max_depth", "too_few_rows", "no_split", "min_impurity_decrease", "max_leaf_nodes",
    "ccp_alpha" or "no_weight". An isolation tree has no gains: its splits are "drawn", and a leaf
    with one distinct row is "isolated". In an honest tree `rows` are those that chose the splits,
    `path` also counts the pruned splits, and a leaf may be due to an "empty_side".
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

    `rows`, `columns`, `labels`, `rotation`, `dropped` and `leaf_rows` are as in `draws_on`.
    `left_out` has the rows that were never drawn, and `switched` those whose label is not theirs in
    y. `nodes` lists each `ExplainedNode` before its children, left first.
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
    dropped: Array | None = None
    leaf_rows: Array | None = None

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return printing.preformatted(f"How {self.theta!r} grew", self._text)


def explanation_text(found: Explanation, model: Model, truth: Array, n_nodes: int) -> str:
    lines = [*_draw_lines(found, model, truth), *_constraint_lines(model), ""]
    criterion = None if model.recipe.isolates else model.recipe.learner.criterion
    for node in found.nodes:
        lines += _node_lines(node, criterion)
    if deeper := n_nodes - len(found.nodes):
        lines.append(f"... and {deeper} deeper nodes: raise max_depth to see them")
    return "\n".join(map(printing.printable, lines))


def _draw_lines(found: Explanation, model: Model, truth: Array) -> Iterator[str]:
    drawn, counts = np.unique(found.rows, return_counts=True)
    is_rotated, name = found.rotation is not None, model.schema.name
    yield f"theta     {found.theta!r}"
    for edit in node_edits(found.theta):
        yield f"edit      {edit}"
    if len(found.left_out) or counts.max() > 1:
        rows = (f"{row} ({n}x)" if n > 1 else row for row, n in zip(drawn, counts, strict=True))
        yield f"rows      {len(found.rows)} drawn, {len(drawn)} distinct: {_some(rows)}"
        yield f"left out  {len(found.left_out)} of {model.n_rows}: {_some(found.left_out)}"
    else:
        yield f"rows      all {model.n_rows}, once each"
    if found.leaf_rows is not None and "halves" in model.recipe.sources:
        yield f"halves    {len(found.leaf_rows)} fill the leaves: {_some(found.leaf_rows)}"
        yield "          they give each node its answer and impurity; the others chose the splits"
    if np.array_equal(found.columns, np.arange(model.schema.n_features)):
        yield f"columns   all {len(found.columns)}"
    else:
        names = (f"z{j}" if is_rotated else name(j) for j in found.columns)
        yield f"columns   {len(found.columns)} of {model.schema.n_features}: {_some(names)}"
    if model.recipe.isolates:
        yield "labels    none"
    elif found.labels is None:
        yield "labels    as given"
    else:
        changes = (f"row {row} {truth[row]} -> {found.labels[row]}" for row in found.switched)
        yield f"labels    {len(found.switched)} switched: {_some(changes, 3)}"
    if found.dropped is not None and not is_rotated:
        cells = found.dropped[np.isin(found.dropped[:, 0], drawn)]
        where = _some((f"row {row} {name(j)}" for row, j in cells.tolist()), 3)
        yield f"dropout   <other> in {len(cells)} cells of the drawn rows: {where}"
    if found.rotation is None:
        yield "rotation  none"
        return
    yield "rotation  of the standardized features"
    for j, axis in enumerate(found.rotation.T[:_SHOWN]):
        terms = (f"{axis[i]:+.3f} {name(i)}" for i in np.flatnonzero(axis).tolist())
        yield f"          z{j} = {_some(terms, 5, ' ')}"
    if len(found.rotation.T) > _SHOWN:
        yield f"          and {len(found.rotation.T) - _SHOWN} more axes"


def _constraint_lines(model: Model) -> Iterator[str]:
    """Name the constraints, or a node would seem to pass over its best split for no reason."""
    features = Features.of(model.recipe.learner, model.schema, model.targets)
    if features.monotonic_cst is None:
        return
    for direction, verb in (1, "rises"), (-1, "falls"):
        columns = np.flatnonzero(features.monotonic_cst == direction).tolist()
        if columns:
            yield f"{verb}     with {_some(map(model.schema.name, columns))}"
    yield "          by monotonic_cst, which bars cuts the other way and clips the answers"


def _node_lines(node: ExplainedNode, criterion: str | None) -> Iterator[str]:
    # Indents and paths are cut short, or a deep tree's text would be quadratic.
    depth, size = len(node.path), len(node.rows)
    indent = "  " * min(depth, 12)
    place = f"...{node.path[-8:]} (depth {depth})" if depth > 12 else node.path or "root"
    heading = f"{indent}{place}: {row_count(size)}, {node.answer}"
    if criterion and node.reason != "pure":
        heading += f", {criterion} {node.impurity:.4g}"
    if node.winner is None:
        heading += f"; a leaf: {_REASONS[node.reason]}"
    yield heading
    shown = [one for k, one in enumerate(node.candidates) if k < _SHOWN or one is node.winner]
    width = min(max((len(one.test) for one in shown), default=0), _WIDEST_TEST)
    for one in shown:
        gain = f"gain {one.gain:<9.4g}" if criterion else ""
        gain = "cannot split" if math.isnan(one.gain) else gain
        verdict = f" <- {_REASONS[node.reason]}" if one is node.winner else ""
        yield f"{indent}  | {_shortened(one):<{width}}  {gain}{verdict}".rstrip()
    if len(shown) < len(node.candidates):
        yield f"{indent}  | and {len(node.candidates) - len(shown)} more candidates"


def _shortened(candidate: Candidate) -> str:
    """A set may have thousands of levels."""
    if len(candidate.levels) <= _SHOWN or len(candidate.test) <= _WIDEST_TEST:
        return candidate.test
    ending = f"... ({len(candidate.levels)} levels)"
    return candidate.test[: _WIDEST_TEST - len(ending)] + ending


def _some(items: Iterable[Any], most: int = _SHOWN - 2, separator: str = ", ") -> str:
    texts = list(map(str, items))
    if len(texts) > most:
        texts[most:] = ["..."]
    return separator.join(texts) or "none"
