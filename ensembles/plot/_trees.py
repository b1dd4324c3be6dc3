"""A tree as boxes and branches, and how one of its nodes chose its split."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..estimators.single_trees import Tree, require_tree
from ..inspection.explanation import Candidate
from ..inspection.nodes import NodeArrays
from ..inspection.replay import gains_at
from ..inspection.tree_text import (
    checked_names,
    class_names_for,
    describe_split,
    feature_name,
    node_answers,
    row_count,
)
from ..model.draws import known_training
from ..model.holder import model_of
from ..model.model import Model
from . import style
from .style import Axes

Places = dict[int, tuple[float, float]]  # by node: its column, and minus its depth

if TYPE_CHECKING:
    from matplotlib.text import Annotation

_MOST_BOXES = 255
_MOST_SMALL_BOXES = 2047  # for `plot_tree`, whose users zoom in
_MOST_LEVELS = 6  # of a set of categories, by name
_WIDTH = 28  # characters
_FONT_SIZE = 10
_ROOM = (1.3, 2.0)  # that a box takes, in its own width and height

_MOST_PANELS = 12
_MOST_TICKS = 8


def tree(
    member: Tree,
    *,
    max_depth: int | None = 3,
    feature_names: Sequence[str] | None = None,
    digits: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Draw a lone tree, or a member such as `forest[0]`, down to `max_depth`.

    A box holds the node's test, with its threshold rounded to `digits`, its number of rows and its
    answer. Its colour is that of the leading class, paler where the node is mixed; in a regression
    it deepens with the mean. Where missing values go is not shown: see `member.to_text()`.

    Parameters
    ----------
    member
        A fitted tree of ours.
    max_depth
        Where deeper branches are cut off, or None to show all.
    feature_names
        Names to show in place of the model's own.
    digits
        How many digits of a threshold to show.
    ax
        Where to draw; the text then shrinks until the boxes fit. By default a new figure is made to
        fit them.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the diagram.
    """
    require_tree(member)
    if max_depth is not None:
        checks.integer("max_depth", max_depth, 0)
    checks.integer("digits", digits, 1, 17)
    names = checked_names("feature_names", feature_names, member.n_features_in_)
    model, nodes = model_of(member), member.tree_

    def lines(node: int) -> list[str]:
        facts = row_count(nodes.n_node_samples[node]), *node_answers(model, nodes.value[node])
        return [*_test(model, node, names, digits), *facts]

    places = _places(nodes, max_depth, _MOST_BOXES)
    is_own, ax = ax is None, style.axes(ax)
    boxes = _draw(ax, nodes, places, lines, _fills(nodes, model.targets.has_classes), "round")
    _legend(ax, model.targets.classes, nodes.value[list(places), 0].argmax(axis=1))
    _fit(ax, boxes, places, is_own)
    return ax


def plot_tree(
    decision_tree: Tree,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Axes | None = None,
    fontsize: float | None = None,
) -> list[Annotation]:
    """Draw a tree with the arguments and the facts of scikit-learn's function.

    `plot.tree` draws plainer boxes, on a figure of the size that they need. Both need matplotlib.

    Parameters
    ----------
    decision_tree
        A fitted tree, or a member such as `forest[0]`.
    max_depth
        Where deeper branches are cut off, or None to show all.
    feature_names, class_names
        Names to show for the columns, and for the classes in the order of `classes_`.
    label : "all", "root" or "none"
        Which boxes say what their numbers are.
    filled
        Whether a box has the colour of its answer.
    impurity, node_ids
        Whether a box shows its impurity, and its number in `tree_`.
    proportion
        Whether to show shares in place of counts.
    rounded
        Whether the boxes have round corners.
    precision
        How many digits a number has after the point.
    ax
        Where to draw; by default on the current axes. It is cleared first.
    fontsize
        The size of the text; by default it is fitted to the axes.

    Returns
    -------
    list of matplotlib.text.Annotation
        The boxes.
    """
    require_tree(decision_tree, "decision_tree")
    model, nodes = model_of(decision_tree), decision_tree.tree_
    if max_depth is not None:
        checks.integer("max_depth", max_depth, 0)
    checks.choice("label", label, ("all", "root", "none"))
    checks.integer("precision", precision, 0, 17)
    names = checked_names("feature_names", feature_names, nodes.n_features)
    classes = None
    if class_names is not None and class_names is not False:
        classes = class_names_for(model, None if class_names is True else class_names)

    def lines(node: int) -> list[str]:
        facts = {"node": f"#{node}"} if node_ids else {}
        if impurity:
            facts[model.recipe.learner.criterion] = _rounded(nodes.impurity[node], precision)
        facts |= _amounts(model, nodes, node, proportion, precision)
        if classes:
            facts["class"] = classes[nodes.value[node, 0].argmax()]
        is_labelled = label == "all" or (label == "root" and node == 0)
        texts = [f"{key} = {fact}" if is_labelled else fact for key, fact in facts.items()]
        whole_digits = len(f"{abs(nodes.threshold[node]):.0f}")
        return [*_test(model, node, names, whole_digits + precision), *texts]

    places = _places(nodes, max_depth, _MOST_SMALL_BOXES)
    ax = style.axes(style.pyplot().gca() if ax is None else ax)
    ax.clear()
    fills = _fills(nodes, model.targets.has_classes) if filled else np.ones((nodes.node_count, 3))
    boxes = _draw(ax, nodes, places, lines, fills, "round" if rounded else "square")
    coloured = [classes or model.targets.classes[0]] if filled and model.targets.classes else []
    _legend(ax, coloured, nodes.value[list(places), 0].argmax(axis=1))
    if fontsize is None:
        _fit(ax, boxes, places, False, largest_scale=2.0)
    else:
        style.pyplot().setp(boxes, fontsize=fontsize)
    return boxes


def _rounded(value: float, decimals: int) -> str:
    return f"{round(value, decimals):.15g}"


def _amounts(
    model: Model, nodes: NodeArrays, node: int, as_shares: bool, decimals: int
) -> dict[str, str]:
    """Return a node's rows, and its classes' weights or its prediction, a line for each output."""
    count, value = nodes.n_node_samples[node], nodes.value[node]
    if model.targets.has_classes and not as_shares:
        value = value * nodes.weighted_n_node_samples[node]
    outputs = []
    for own, n_classes in zip(value, nodes.n_classes, strict=True):
        listed = ", ".join(_rounded(one, decimals) for one in own[:n_classes])
        outputs.append(textwrap.fill(f"[{listed}]", _WIDTH) if model.targets.classes else listed)
    samples = f"{count / nodes.n_node_samples[0]:.1%}" if as_shares else str(count)
    return {"samples": samples, "value": "\n".join(outputs)}


def _test(model: Model, node: int, names: Sequence[str] | None, digits: int) -> list[str]:
    """Return the lines of the condition for going left; none at a leaf."""
    tree = model.forest
    if tree.is_leaf[node]:
        return []
    test = describe_split(model, node, names, digits, _MOST_LEVELS)[0]
    return textwrap.wrap(test, _WIDTH) if tree.is_set[node] else [test.replace(" <= ", " ≤ ")]


def _draw(
    ax: Axes,
    nodes: NodeArrays,
    places: Places,
    lines_of: Callable[[int], list[str]],
    fills: Any,
    shape: str,
) -> list[Any]:
    boxes = []
    for node, place in places.items():
        lines, children = lines_of(node), _children(nodes, node)
        if children and children[0] not in places:
            lines.append("⋯")
        frame = {"boxstyle": f"{shape},pad=0.35", "facecolor": fills[node], "edgecolor": style.GREY}
        text = style.literal("\n".join(lines))
        boxes.append(ax.text(*place, text, ha="center", va="center", size=_FONT_SIZE, bbox=frame))
        for child, dashes in zip(children, ("-", "--"), strict=False):
            if child in places:
                ax.plot(*zip(place, places[child], strict=True), dashes, color=style.GREY, lw=1.2)
    columns, levels = _extent(places)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(0.5 - levels, 0.5))
    ax.set_axis_off()
    return boxes


def _extent(places: Places) -> Any:
    """Return the numbers of columns and of levels."""
    return np.abs(list(places.values())).max(axis=0) + 1


def _children(nodes: NodeArrays, node: int) -> tuple[int, ...]:
    left = nodes.children_left[node]
    return (left, nodes.children_right[node]) if left >= 0 else ()


def _places(nodes: NodeArrays, max_depth: int | None, most: int) -> Places:
    """Give each last box a column of its own, and put a parent midway above its children."""
    depth, across, waiting = {}, dict[int, float](), [(0, 0)]
    while waiting:
        node, depth[node] = waiting.pop()
        if len(depth) > most:
            raise ValueError(f"over {most} nodes cannot be read: lower max_depth")
        if depth[node] == max_depth or not _children(nodes, node):
            across[node] = len(across)
        else:
            waiting += [(child, depth[node] + 1) for child in reversed(_children(nodes, node))]
    for node in reversed(depth):
        if node not in across:
            across[node] = sum(across[child] for child in _children(nodes, node)) / 2
    return {node: (across[node], -depth[node]) for node in depth}


def _fills(nodes: NodeArrays, has_classes: bool) -> Any:
    """Colour each node by its first output."""
    value = nodes.value[:, 0, : nodes.n_classes[0]]
    if has_classes:
        low, strength = 1 / max(value.shape[1], 2), value.max(axis=1)
        strength = (strength - low) / (1 - low)
    else:
        strength = (value[:, 0] - value.min()) / (np.ptp(value) or 1.0)
    return style.tint(value.argmax(axis=1), 0.55 * strength)


def _legend(ax: Axes, classes: Sequence[Any], leaders: Any) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    handles: list[Any] = [
        Line2D([], [], color=style.GREY, ls=dashes, label=answer)
        for dashes, answer in (("-", "yes"), ("--", "no"))
    ]
    for k in np.unique(leaders) if classes else ():
        handles.append(Patch(color=style.tint(k, 0.55), label=style.class_name(classes[0][k])))
    style.legend_below(ax, handles, gap=0)


def _fit(
    ax: Axes, boxes: list[Any], places: Places, is_own: bool, largest_scale: float = 1.0
) -> None:
    """Make our own figure as large as the boxes need, or shrink them to fit the caller's."""
    figure: Any = ax.figure
    for box in boxes:
        box.set_in_layout(False)
    largest = np.max([box.get_window_extent().size for box in boxes], axis=0)
    needed = largest * _ROOM * _extent(places)
    if is_own:
        figure.set_size_inches(np.maximum(needed / figure.dpi + (0.2, 0.6), (4.5, 2)))
        return
    for box in boxes:
        box.set_fontsize(_FONT_SIZE * min(largest_scale, *(ax.get_window_extent().size / needed)))


def split_gains(
    member: Tree,
    X: TableLike,
    y: TargetLike,
    path: str = "",
    *,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ax: Iterable[Axes] | None = None,
) -> list[Axes]:
    """Draw the gain at every threshold of each candidate of the node at `path`, such as "LR".

    Each candidate has a panel, in the order drawn; of over 12, the best 12. A dot marks the
    threshold that it offered, which in extra trees is random, and a star the winner. A set of
    categories has no threshold, so its gain is a level line.

    Parameters
    ----------
    member
        A lone tree, or a member such as `forest[0]`.
    X, y, sample_weight, groups
        What `fit` had.
    path
        The turns from the root to the node, "L" for left and "R" for right. "" is the root.
    ax
        As many axes as panels; by default those of a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        A panel for each candidate that is shown.
    """
    require_tree(member)
    model = model_of(member)
    node, curves = gains_at(model, known_training(model, X, y, sample_weight, groups), path)
    offered = np.nan_to_num([candidate.gain for candidate in node.candidates], nan=-1.0)
    offered[[candidate is node.winner for candidate in node.candidates]] = np.inf
    shown = np.sort(np.argsort(-offered, kind="stable")[:_MOST_PANELS])
    gains = [node.candidates[k].gain for k in shown]
    top = np.nanmax(np.concatenate([[0.0], gains, *(curves[k][1] for k in shown)])) or 1.0

    panels = style.panels(ax, len(shown), (3.7, 3.1), columns=2 if len(shown) == 4 else 3)
    for k, panel in zip(shown, panels, strict=True):
        candidate = node.candidates[k]
        values, curve = curves[k]
        _draw_gains(panel, candidate, values, curve, is_winner=candidate is node.winner)
        name = style.literal(feature_name(model, candidate.feature))
        panel.set(xlabel=f"threshold on {name}", ylabel="gain", ylim=(0, 1.12 * top))
        style.few_ticks(panel.xaxis, panel.yaxis)
        categories = model.schema.levels(candidate.feature)
        if categories and not model.members.rotations.any_rotated:
            every = -(-len(categories) // _MOST_TICKS)
            names = list(map(style.literal, categories[::every]))
            panel.set_xticks(range(0, len(categories), every), names, rotation=45, ha="right")
            panel.set_xlabel(name)
    return panels


def _draw_gains(
    ax: Axes, candidate: Candidate, values: Array, gains: Array, is_winner: bool
) -> None:
    if np.isnan(candidate.gain):
        verdict = "cannot split"
    else:
        verdict = f"gain {candidate.gain:.3g}" + (", the winner" if is_winner else "")
    test = textwrap.fill(candidate.test.replace(" <= ", " ≤ "), 34, max_lines=3)
    ax.set_title(f"{style.literal(test)}\n{verdict}", size=11, weight="bold" if is_winner else None)

    if np.isnan(candidate.threshold) and not np.isnan(candidate.gain):
        ax.axhline(candidate.gain, color=style.BLUE, lw=2.5 if is_winner else 1.2)
        return
    if len(gains):
        # The gain is the same for all thresholds between two neighbouring values.
        ax.stairs(gains, values, baseline=None, color=style.BLUE, lw=1.2)
    if np.isfinite(candidate.threshold):
        ax.vlines(candidate.threshold, 0, candidate.gain, color=style.GREY, lw=0.8, ls=":")
        mark, size, fill = ("*", 16, style.VERMILION) if is_winner else ("o", 6, "white")
        ax.plot(candidate.threshold, candidate.gain, mark, ms=size, mfc=fill, mec=style.BLACK)
    elif candidate.threshold == -np.inf:  # it sets the missing values apart
        ax.axhline(candidate.gain, color=style.GREY, ls="--")
