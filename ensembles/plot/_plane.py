"""Models of two features in the plane: decision regions, and a tree's cuts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..base import checks
from ..base.aliases import TableLike, TargetLike
from ..base.arrays import Array
from ..base.our_stats import stats
from ..data.schema import Schema
from ..data.targets import codes_in, target_table
from ..estimators.single_trees import Tree
from ..estimators.tasks import Classifier
from ..inspection.replay import split_order
from ..model.holder import model_of, on_numbers
from ..model.model import Model
from . import style
from ._trees import require_tree
from .style import Axes

INK = "#333333"
DOTS: dict[str, Any] = {"s": 24, "edgecolors": "#222222", "linewidths": 0.4, "zorder": 3}

_HATCH: dict[str, Any] = {"hatch": "////", "facecolor": "none", "edgecolor": INK}

_MOST_PANELS = 12


def partition(
    member: Tree,
    X: TableLike,
    y: TargetLike | None = None,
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

    Parameters
    ----------
    member
        A lone tree, or a member such as `forest[0]`.
    X
        The points to show, which also set the range of the picture.
    y
        Their targets, by which they are marked.
    n_splits
        How many splits to show, or None for the whole tree.
    legend
        Whether to say what the colours mean.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the cells.
    """
    model = _planar_tree(member)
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
        fills.set_facecolor(region_tint(member.tree_.value[nodes, 0].argmax(axis=1)))
        handles = draw_points(ax, points, truth, model.targets.classes[0])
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
    ax.add_collection(LineCollection(every_cut, colors=INK, linewidths=widths or 0.9))
    ax.set(xlim=(left, right), ylim=(low, high))
    label_axes(ax, model.schema)
    return ax


def growth(
    member: Tree,
    X: TableLike,
    y: TargetLike | None = None,
    n_splits: Sequence[int] | None = None,
    *,
    ax: Iterable[Axes] | None = None,
) -> list[Axes]:
    """Draw a tree of two features as it grows, with a `partition` for each step.

    Parameters
    ----------
    member, X, y
        As for `partition`.
    n_splits
        The number of splits at each step. By default there are six steps, from one split to all.
    ax
        As many axes as steps; by default those of a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        A panel for each step.
    """
    total = len(split_order(_planar_tree(member).forest))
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


def _planar_tree(member: Tree) -> Model:
    require_tree(member)
    model = model_of(member)
    if model.schema.n_features != 2 or model.targets.n_outputs != 1:
        raise ValueError(
            "the plane needs a tree of two features and one output: fit one on two columns, "
            "such as X[:, :2]"
        )
    return model


def _limits(model: Model, points: Array, feature: int) -> tuple[float, float]:
    if categories := model.schema.levels(feature):
        return -0.5, len(categories) - 0.5
    return limits(points[:, feature])


def _truth(model: Model, y: Any, n_points: int) -> Array:
    if model.targets.has_classes:
        return class_codes(y, n_points, model.targets.classes[0])
    return model.targets.encode(y, n_points)[:, 0]


def _shade_means(
    ax: Axes, fills: Any, means: Array, nodes: list[int], points: Array, truth: Array | None
) -> None:
    """Colour the cells at every step, and the points, on one scale."""
    shown = means if truth is None else np.concatenate([means, truth])
    fills.set(array=means[nodes], cmap="YlGnBu", clim=(shown.min(), shown.max()))
    colours = style.BLACK if truth is None else fills.to_rgba(truth)
    ax.scatter(points[:, 0], points[:, 1], c=colours, **DOTS)


def _divide(model: Model, node: int, pieces: list[Array]) -> tuple[list[Array], ...]:
    """The convex pieces of a node's left cell, those of its right cell, and the lines between."""
    tree, feature = model.forest, int(model.forest.feature[node])

    def values(corners: Array) -> Array:
        return next(model.members.inputs(corners))[:, feature]

    thresholds = [tree.threshold[node]]
    if feature in model.schema.categories and not model.members.rotations.any_rotated:
        # Cut midway between any two neighbouring categories that go different ways.
        codes = np.arange(model.schema.n_levels(feature), dtype=float)
        thresholds = list(
            np.flatnonzero(np.diff(tree.child(np.full(len(codes), node), codes))) + 0.5
        )
    lines = []
    for threshold in filter(np.isfinite, thresholds):  # at -inf only missing values go left
        halves = [_cut(piece, values(piece) - threshold) for piece in pieces]
        pieces = [half for *both, _ in halves for half in both if len(half) > 2]
        lines += [line for *_, line in halves if len(line) == 2]

    middles = np.array([values(piece).mean() for piece in pieces])
    if feature in model.schema.categories and not model.members.rotations.any_rotated:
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


def regions(
    model: Classifier,
    X: TableLike,
    y: TargetLike | None = None,
    *,
    alpha: float | None = 0.05,
    resolution: int = 300,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the decision regions of a classifier of two numeric features, around the points `X`.

    A region has the colour of what `predict` says. The hatched band holds the difficult points,
    whose hard votes `stats.binomial_test` cannot tell from coin flips at level `alpha`.

    Parameters
    ----------
    model
        One of our classifiers, fitted.
    X
        The points to show, which also set the range of the picture.
    y
        With it, the points show their classes.
    alpha
        The level of that test, or None for no band. A lone tree never has one.
    resolution
        The plane is sampled on a grid of this many cells each way.
    legend
        Whether to say what the colours and the band mean.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the map.
    """
    fitted = _planar_classifier(model)
    checks.integer("resolution", resolution, 2, 2000)
    points = np.array(fitted.schema.read(X, type(model).__name__), float)
    classes = fitted.targets.classes[0]
    truth = None if y is None else class_codes(y, len(points), classes)

    xs, ys = (np.linspace(*limits(column), resolution + 1) for column in points.T)
    across, up = np.meshgrid((xs[:-1] + xs[1:]) / 2, (ys[:-1] + ys[1:]) / 2)
    grid = np.column_stack([across.ravel(), up.ravel()])
    model = on_numbers(model)  # the grid has dates as seconds
    cells = codes_in(model.predict(grid), classes, "the prediction").reshape(across.shape)
    difficult = None
    has_votes = fitted.size > 1 and fitted.provenance.are_independent
    if alpha is not None and has_votes and len(classes) > 1:
        difficult = stats.binomial_test(counts=model.vote_counts(grid), alpha=alpha).difficult

    ax = style.axes(ax, (5.6, 4.6))
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Patch, PathPatch

    picture: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "origin": "lower"}
    extent = xs[0], xs[-1], ys[0], ys[-1]
    ax.imshow(region_tint(cells), extent=extent, **picture)
    handles = draw_points(ax, points, truth, classes)
    ax.add_collection(LineCollection(_borders(cells, xs, ys), colors=INK, linewidths=0.9))
    if difficult is not None:
        band = _outline(difficult.reshape(cells.shape), xs, ys)
        ax.add_artist(PathPatch(band, linewidth=0, **_HATCH))
        handles.append(Patch(label=f"difficult (p > {alpha:g})", **_HATCH))
    ax.set(xlim=extent[:2], ylim=extent[2:])
    label_axes(ax, fitted.schema)
    if legend:
        style.legend_below(ax, handles)
    return ax


def _planar_classifier(model: Any) -> Model:
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be one of our classifiers, not {model!r}")
    fitted = model_of(model)
    if fitted.schema.n_features != 2 or fitted.schema.categories or fitted.targets.n_outputs != 1:
        raise ValueError(
            "regions need a model of two numeric features and one output: fit one on two columns, "
            "such as X[:, :2]"
        )
    return fitted


def _borders(cells: Array, xs: Array, ys: Array) -> list[Any]:
    """Find the lines between cells of different classes, whose tints may print alike."""
    upright = np.argwhere(cells[:, 1:] != cells[:, :-1])
    level = np.argwhere(cells[1:] != cells[:-1])
    lines = [[(xs[j + 1], ys[i]), (xs[j + 1], ys[i + 1])] for i, j in upright]
    return lines + [[(xs[j], ys[i + 1]), (xs[j + 1], ys[i + 1])] for i, j in level]


def _outline(chosen: Array, xs: Array, ys: Array) -> Any:
    """Return the chosen cells as one path, with a rectangle for each run of them."""
    from matplotlib.path import Path

    rows, changes = np.nonzero(np.diff(chosen, axis=1, prepend=False, append=False))
    left, right, low, high = xs[changes[::2]], xs[changes[1::2]], ys[rows[::2]], ys[rows[::2] + 1]
    corners = np.array([[left, low], [right, low], [right, high], [left, high]])
    return Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))


def region_tint(codes: Any) -> Any:
    """Tint deep and pale in turn, so that two classes differ in grey print too."""
    return style.tint(codes, np.where(np.asarray(codes) % 2, 0.2, 0.36))


def limits(values: Array) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if not len(known) or np.abs(known).max() > 1e300:
        raise ValueError("each column of X must have a value to draw, and none beyond ±1e300")
    margin = 0.06 * (np.ptp(known) or abs(known[0]) or 1.0)
    return known.min() - margin, known.max() + margin


def class_codes(y: Any, n_points: int, classes: Array) -> Array:
    table = target_table(y, n_points, True)
    codes = codes_in(table[:, 0], classes, "y")
    if table.shape[1] != 1 or (codes < 0).any():
        raise ValueError(f"y must be one column of the model's classes, {classes[:10].tolist()}")
    return codes


def draw_points(ax: Axes, points: Array, codes: Array | None, classes: Array) -> list[Any]:
    """Return the legend's entries: each class's marker, or without `codes` its tint."""
    from matplotlib.patches import Patch

    labels = list(map(style.class_name, classes))
    if codes is None:
        ax.scatter(points[:, 0], points[:, 1], c=style.BLACK, **DOTS)
        return [Patch(color=region_tint(k), label=label) for k, label in enumerate(labels)]
    handles = []
    for k, label in enumerate(labels):
        across, up = points[codes == k].T
        look: dict[str, Any] = {"c": style.colour(k), "marker": style.marker(k), "label": label}
        handles.append(ax.scatter(across, up, **look, **DOTS))
    return handles


def label_axes(ax: Axes, schema: Schema) -> None:
    for j, axis in enumerate((ax.xaxis, ax.yaxis)):
        axis.set_label_text(style.literal(schema.name(j)))
        if categories := schema.levels(j):
            axis.set_ticks(range(len(categories)), list(map(style.literal, categories)))
        else:
            style.few_ticks(axis)
