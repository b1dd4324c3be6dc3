"""An explanation in words."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..model.model import Model
from ..theta import node_edits
from ..trees.features import Features
from .records import Candidate, ExplainedNode, Explanation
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
    "pure": "it is pure",
    "max_depth": "max_depth is reached",
    "too_few_rows": "too few rows to split",
    "no_split": "no candidate can split it",
    "min_impurity_decrease": "the gain is below min_impurity_decrease",
    "max_leaf_nodes": "max_leaf_nodes is reached",
    "no_weight": "no drawn row has weight, so it answers for the whole training set",
}


def explanation_text(found: Explanation, model: Model, truth: Array, n_nodes: int) -> str:
    lines = [*_draw_lines(found, model, truth), *_constraint_lines(model), ""]
    criterion = None if model.recipe.isolates else model.recipe.learner.criterion
    for node in found.nodes:
        lines += _node_lines(node, criterion)
    if deeper := n_nodes - len(found.nodes):
        lines.append(f"... and {deeper} deeper nodes: raise max_depth to see them")
    return "\n".join(map(_printable, lines))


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
    if found.rotation is None:
        yield "rotation  none"
        return
    yield "rotation  of the standardized features"
    for j, axis in enumerate(found.rotation.T[:_SHOWN]):
        terms = (f"{axis[i]:+.3f} {name(i)}" for i in np.flatnonzero(axis).tolist())
        yield f"          z{j} = {_some(terms, 5, ' ')}"
    if len(found.rotation) > _SHOWN:
        yield f"          and {len(found.rotation) - _SHOWN} more axes"


def _constraint_lines(model: Model) -> Iterator[str]:
    """Without them, a constrained node would seem to pass over its best split for no reason."""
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


def _printable(line: str) -> str:
    """A name may hold line breaks, or codes that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
