"""A tree's cuts in the plane, after any number of its splits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..estimators.single_trees import Tree
from ..explain.growth import split_order
from ..model.holder import model_of
from ..model.model import Model
from . import _plane, style
from ._trees import require_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 12


def partition(
    member: Tree,
    X: Any,
    y: Any = None,
    n_splits: int | None = None,
    *,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cells of a tree of two features after its first `n_splits` splits, or after all.

    Splits come in the order of `max_leaf_nodes`: the one that gains most goes first. With
    `n_splits`, the newest cut is bold. A cell has the colour of its leading class, or of its mean.
    A rotated member cuts aslant, and a set of categories takes several strips. Points with a
    missing value are not drawn.
    """
    model = _planar(member)
    order = split_order(model.forest)
    if n_splits is not None:
        order = order[: checks.integer("n_splits", n_splits, 0)]
    points = np.array(model.schema.read(X, type(member).__name__), float)
    (left, right), (low, high) = (_limits(model, points, j) for j in (0, 1))
    truth = None if y is None else _truth(model, y, len(points))

    cells = {0: [np.array([[left, low], [right, low], [right, high], [left, high]])]}
    cuts = []
    for node in order:
        children = int(model.forest.left(node)), int(model.forest.right(node))
        cells[children[0]], cells[children[1]], lines = _divide(model, node, cells.pop(node))
        cuts.append(lines)

    ax = style.axes(ax, (5.6, 4.6))
    from matplotlib.collections import LineCollection, PolyCollection

    nodes = [node for node, pieces in cells.items() for _ in pieces]
    fills = PolyCollection([piece for pieces in cells.values() for piece in pieces], lw=0)
    fills.set_antialiased(False)  # or a seam shows between two pieces of one cell
    ax.add_collection(fills)
    if model.targets.has_classes:
        fills.set_facecolor(_plane.region_tint(member.tree_.value[nodes, 0].argmax(axis=1)))
        handles = _plane.draw_points(ax, points, truth, model.targets.classes[0])
        if legend:
            style.legend_below(ax, handles)
    else:
        _shade_means(ax, fills, member.tree_.value[:, 0, 0], nodes, points, truth)
        if legend:
            ax.figure.colorbar(fills, ax=ax, label="mean target")
    widths = [0.9 for lines in cuts for _ in lines]
    if n_splits == len(cuts) > 0:
        widths[len(widths) - len(cuts[-1]) :] = [2.6] * len(cuts[-1])
    every_cut = [line for lines in cuts for line in lines]
    ax.add_collection(LineCollection(every_cut, colors=_plane.INK, linewidths=widths or 0.9))
    ax.set(xlim=(left, right), ylim=(low, high))
    _plane.label_axes(ax, model.schema)
    return ax


def growth(
    member: Tree, X: Any, y: Any = None, n_splits: Sequence[int] | None = None, *, ax: Any = None
) -> list[Axes]:
    """Draw `partition` after each of `n_splits`: by default six steps, from one split to all.

    `ax` is a list of as many axes as steps.
    """
    total = len(split_order(_planar(member).forest))
    if n_splits is None:
        n_splits = list(range(min(total, 1), min(total, 6) + 1))
        if total > 6:
            n_splits = [1, 2, 3, *np.geomspace(3, total, 4)[1:].round().astype(int).tolist()]
    if np.ndim(n_splits) != 1 or not 0 < len(n_splits) <= _MOST_PANELS:
        raise ValueError(f"n_splits must be a list of 1 to {_MOST_PANELS} numbers of splits")
    steps = [min(checks.integer("n_splits", n, 0), total) for n in n_splits]
    panels = style.panels(ax, len(steps), (3.7, 3.4), columns=2 if len(steps) == 4 else 3)
    for step, panel in zip(steps, panels, strict=True):
        is_whole = step == total
        partition(member, X, y, None if is_whole else step, legend=panel is panels[-1], ax=panel)
        title = "1 split" if step == 1 else f"{step} splits"
        panel.set_title(f"{title}: the whole tree" if is_whole else title)
    return panels


def _planar(member: Tree) -> Model:
    require_tree(member)
    model = model_of(member)
    if model.schema.n_features != 2 or model.targets.n_outputs != 1:
        raise ValueError(
            "the plane needs a tree of two features and one output: fit one on two columns, "
            "such as X[:, :2]"
        )
    return model


def _limits(model: Model, points: Array, feature: int) -> tuple[float, float]:
    if categories := model.schema.categories.get(feature):
        return -0.5, len(categories) - 0.5
    return _plane.limits(points[:, feature])


def _truth(model: Model, y: Any, n_points: int) -> Array:
    if model.targets.has_classes:
        return _plane.class_codes(y, n_points, model.targets.classes[0])
    return model.targets.encode(y, n_points)[:, 0]


def _shade_means(
    ax: Axes, fills: Any, means: Array, nodes: list[int], points: Array, truth: Array | None
) -> None:
    """One scale for the cells at every step, and for the points."""
    shown = means if truth is None else np.concatenate([means, truth])
    fills.set(array=means[nodes], cmap="YlGnBu", clim=(shown.min(), shown.max()))
    colours = style.BLACK if truth is None else fills.to_rgba(truth)
    ax.scatter(points[:, 0], points[:, 1], c=colours, **_plane.DOTS)


def _divide(model: Model, node: int, pieces: list[Array]) -> tuple[list[Array], ...]:
    """The convex pieces of a node's left cell, those of its right cell, and the lines between."""
    tree, feature = model.forest, int(model.forest.feature[node])

    def values(corners: Array) -> Array:
        return next(model.members.inputs(corners))[:, feature]

    thresholds = [tree.threshold[node]]
    if feature in model.schema.categories and not model.members.axes.any_rotated:
        # Cut midway between any two neighbouring categories that go different ways.
        codes = np.arange(len(model.schema.categories[feature]), dtype=float)
        thresholds = list(
            np.flatnonzero(np.diff(tree.child(np.full(len(codes), node), codes))) + 0.5
        )
    lines = []
    for threshold in filter(np.isfinite, thresholds):  # at -inf only missing values go left
        halves = [_cut(piece, values(piece) - threshold) for piece in pieces]
        pieces = [half for *both, _ in halves for half in both if len(half) > 2]
        lines += [line for *_, line in halves if len(line) == 2]

    middles = np.array([values(piece).mean() for piece in pieces])
    if feature in model.schema.categories and not model.members.axes.any_rotated:
        middles = middles.round()
    goes_left = tree.child(np.full(len(pieces), node), middles) == tree.left(node)
    left = [piece for piece, is_left in zip(pieces, goes_left, strict=True) if is_left]
    right = [piece for piece, is_left in zip(pieces, goes_left, strict=True) if not is_left]
    return left, right, lines


def _cut(corners: Array, heights: Array) -> tuple[Array, Array, Array]:
    """A convex polygon's parts where a linear height is up to 0 and above it, and their border."""
    below: list[Array] = []
    above: list[Array] = []
    border: list[Array] = []
    for i, j in zip(range(len(corners)), np.roll(range(len(corners)), -1), strict=True):
        (below if heights[i] <= 0 else above).append(corners[i])
        if (heights[i] <= 0) != (heights[j] <= 0):
            share = heights[i] / (heights[i] - heights[j])
            for part in below, above, border:
                part.append(corners[i] + share * (corners[j] - corners[i]))
    return np.array(below), np.array(above), np.array(border)
