"""A tree as boxes and branches."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..estimators.single_trees import Tree, require_tree
from ..explain.outline import class_names_for
from ..explain.tree_text import checked_names, describe_test, node_answers, row_count
from ..forest.inspection import NodeArrays
from ..model.holder import model_of
from ..model.model import Model
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Places = dict[int, tuple[float, float]]  # by node: its column, and minus its depth

_MOST_BOXES = 255
_MOST_SMALL_BOXES = 2047  # for `plot_tree`, whose users zoom in
_MOST_LEVELS = 6  # of a set of categories, by name
_WIDTH = 28  # characters
_FONT_SIZE = 10
_ROOM = (1.3, 2.0)  # that a box takes, in its own width and height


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
    it deepens with the mean. In a given `ax` the text shrinks until the boxes fit. Where missing
    values go is not shown: see `member.to_text()`.
    """
    require_tree(member)
    if max_depth is not None:
        checks.integer("max_depth", max_depth, 0)
    checks.integer("digits", digits, 1, 17)
    names = None if feature_names is None else style.names(feature_names, member.n_features_in_)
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
) -> list[Any]:
    """Draw a tree with the arguments and the facts of scikit-learn's function; returns the boxes.

    It clears `ax`, by default the current axes, and fits the text to it. `plot.tree` draws plainer
    boxes, on a figure of the size that they need. Both need matplotlib.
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
    """A node's rows, and its classes' weights or its prediction, a line for each output."""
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
    """The lines of the condition for going left; none at a leaf."""
    tree = model.forest
    if tree.is_leaf[node]:
        return []
    feature, threshold, levels = int(tree.feature[node]), tree.threshold[node], tree.levels(node)
    test = describe_test(model, feature, threshold, names, digits, levels, _MOST_LEVELS)[0]
    return textwrap.wrap(test, _WIDTH) if len(levels) else [test.replace(" <= ", " ≤ ")]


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
    """The numbers of columns and of levels."""
    return np.abs(list(places.values())).max(axis=0) + 1


def _children(nodes: NodeArrays, node: int) -> tuple[int, ...]:
    left = nodes.children_left[node]
    return (left, nodes.children_right[node]) if left >= 0 else ()


def _places(nodes: NodeArrays, max_depth: int | None, most: int) -> Places:
    """Each last box gets a column of its own, and a parent stands midway above its children."""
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
    """(nodes, RGB), by the first output."""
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
