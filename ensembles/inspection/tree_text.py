"""One tree in words: its tests and answers, in our layout and in that of `export_text`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data import times
from ..forest.forest import Forest
from ..model.model import Model
from .nodes import NodeArrays

_DEEPEST_INDENT = 21  # then the depth is a number, or a deep tree's text would be quadratic


def checked_names(argument: str, names: Any, count: int) -> list[str] | None:
    """Return a user's names for so many features or classes, as text."""
    if names is None:
        return None
    if np.ndim(names) != 1 or len(names) != count:
        raise ValueError(f"{argument} must be a list of {count} names")
    return [str(name) for name in names]


def feature_name(model: Model, feature: int, names: Sequence[str] | None = None) -> str:
    if model.members.rotations.any_rotated:
        return f"z{feature}"
    return model.schema.name(feature) if names is None else list(names)[feature]


def is_plain_cut(model: Model, feature: int, threshold: float) -> bool:
    """Tell whether a split compares numbers, and is not on categories, times or missingness."""
    is_coded = model.schema.n_levels(feature) > 0 or feature in model.schema.times
    return threshold > -np.inf and (model.members.rotations.any_rotated or not is_coded)


def describe_test(
    model: Model,
    feature: int,
    threshold: float,
    names: Sequence[str] | None = None,
    digits: int = 12,
    levels: Sequence[int] | Array = (),
    most_levels: int | None = None,
) -> tuple[str, str]:
    """Return the conditions for going left and right in a one-tree model; `levels` are a set's."""
    name = feature_name(model, feature, names)
    if len(levels):
        categories = model.schema.levels(feature)
        listed = ", ".join(repr(categories[level]) for level in levels[:most_levels])
        if most_levels is not None and len(levels) > most_levels:
            listed += f" and {len(levels) - most_levels} more"
        return f"{name} in {{{listed}}}", f"{name} not in {{{listed}}}"
    if threshold == -np.inf:
        return f"{name} is missing", f"{name} is not missing"
    if is_plain_cut(model, feature, threshold):
        last = f"{float(f'{threshold:.{digits}g}'):.12g}"
    elif feature in model.schema.times:
        last = times.text_of(float(threshold), model.schema.times[feature])
    else:
        categories = model.schema.levels(feature)
        last = repr(categories[min(int(threshold), len(categories) - 1)])
    return f"{name} <= {last}", f"{name} > {last}"


def describe_split(
    model: Model, node: int, names: Sequence[str] | None, digits: int = 12, most: int | None = None
) -> tuple[str, str]:
    tree = model.forest
    feature, threshold = int(tree.feature[node]), float(tree.threshold[node])
    return describe_test(model, feature, threshold, names, digits, tree.levels(node), most)


def node_answers(model: Model, value: Array) -> list[str]:
    """Describe each output of a node's `value`: its likeliest class and share, or its mean."""
    if not model.targets.has_classes:
        centre = "median" if model.recipe.learner.criterion == "absolute_error" else "mean"
        centre = "mean path length" if model.recipe.isolates else centre
        return [f"{centre} {one:.4g}" for one in value[:, 0]]
    answers = []
    for classes, shares in zip(model.targets.classes, value, strict=True):
        label, share = classes[shares.argmax()], shares.max()
        share = share if share == 1 else min(share, 0.99)  # only a pure node may read 100%
        name = label if isinstance(label, str) else f"class {label}"
        answers.append(f"{share:.0%} {name}")
    return answers


def row_count(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


def _in_order(tree: Forest, max_depth: int | None) -> Iterator[tuple[int, int, int, int]]:
    """Give each node before its children, with its depth, its parent and its side of that."""
    waiting = [(0, 0, -1, 0)]
    while waiting:
        yield (entry := waiting.pop())
        node, depth, *_ = entry
        if not tree.is_leaf[node] and depth != max_depth:
            waiting += [(tree.left(node) + side, depth + 1, node, side) for side in (1, 0)]


def tree_text(model: Model, names: Sequence[str] | None, max_depth: int | None) -> str:
    """Return a line for each branch and leaf of a one-tree model."""
    tree, lines = model.forest, []
    labels = [str(label) for classes in model.targets.classes for label in classes.tolist()]

    def answer(entry: int) -> str:
        value = tree.values[entry]
        if not labels:
            return f"path length {value:.6g}" if model.recipe.isolates else f"{value:.6g}"
        label = labels[tree.out_columns[entry]]
        return f"{label} {value:.0%}" if value < 1 else label

    for node, depth, parent, side in _in_order(tree, max_depth):
        line = "|   " * (min(depth, _DEEPEST_INDENT) - 1)
        if depth > _DEEPEST_INDENT:
            line += f"[depth {depth}] "
        if depth:
            line += describe_split(model, parent, names)[side]
            if tree.threshold[parent] != -np.inf and tree.missing_right[parent] == side:
                line += " or missing"
        if tree.is_leaf[node] or depth == max_depth:
            answers = ", ".join(map(answer, range(*tree.first_entry[node : node + 2]))) or "..."
            line += f"{': ' if depth else ''}{answers} ({row_count(tree.count[node])})"
        lines.append(line)
    return "\n".join(filter(None, lines))


def class_names_for(model: Model, given: Any) -> list[str] | None:
    """The user's names, or the classes themselves. None unless there is one output of classes."""
    classes = model.targets.single_classes
    if classes is None:
        return None
    names = checked_names("class_names", given, len(classes))
    return [str(label) for label in classes] if names is None else names


def listed(values: Array, decimals: int) -> str:
    return "[" + ", ".join(f"{value:.{decimals}f}" for value in values) + "]"


def outline(
    model: Model,
    feature_names: Any,
    class_names: Any,
    max_depth: int | None,
    spacing: int,
    decimals: int,
    show_weights: bool,
) -> str:
    """Give a line for each branch and leaf of a one-tree model, with splits down to `max_depth`."""
    n_features, nodes = model.schema.n_features, NodeArrays(model.forest)
    names = checked_names("feature_names", feature_names, n_features) or model.schema.names
    names = names or [f"feature_{j}" for j in range(n_features)]
    classes = class_names_for(model, class_names)
    deepest = nodes.max_depth if max_depth is None else checks.integer("max_depth", max_depth, 0)
    checks.integer("spacing", spacing, 1, 100)
    checks.integer("decimals", decimals, 0, 400)
    checks.flag("show_weights", show_weights)

    heights, lines = _heights(model), []
    indent, branch = "|" + " " * spacing, "|" + "-" * spacing
    for node, depth, parent, side in _in_order(model.forest, deepest + 1):
        if depth:
            test = _tests(model, parent, names, decimals)[side]
            lines.append(f"{indent * (depth - 1)}{branch} {test}\n")
        if model.forest.is_leaf[node]:
            answer = _leaf(model, nodes, node, classes, decimals, show_weights)
            lines.append(f"{indent * depth}{branch} {answer}\n")
        elif depth > deepest:
            lines.append(f"{indent * depth}{branch} truncated branch of depth {heights[node]}\n")
    return "".join(lines)


def _heights(model: Model) -> Array:
    """Count the nodes on the longest way from each node to a leaf."""
    tree = model.forest
    heights = np.ones(tree.n_nodes, np.int64)
    for splits in reversed(tree.splits_by_level()):
        heights[splits] = 1 + np.maximum(heights[tree.left(splits)], heights[tree.right(splits)])
    return heights


def _tests(model: Model, node: int, names: Sequence[str], decimals: int) -> tuple[str, str]:
    feature, threshold = int(model.forest.feature[node]), float(model.forest.threshold[node])
    if not is_plain_cut(model, feature, threshold):
        return describe_split(model, node, names)
    name = feature_name(model, feature, names)
    return f"{name} <= {threshold:.{decimals}f}", f"{name} >  {threshold:.{decimals}f}"


def _leaf(
    model: Model,
    nodes: NodeArrays,
    node: int,
    classes: list[str] | None,
    decimals: int,
    show_weights: bool,
) -> str:
    value = nodes.value[node]
    if not model.targets.has_classes:
        return f"value: {listed(value[:, 0], decimals)}"
    by_output: Sequence[Any] = [classes] if classes else model.targets.classes
    labels = ", ".join(str(own[k]) for own, k in zip(by_output, value.argmax(axis=1), strict=True))
    if not show_weights:
        return f"class: {labels}"
    weights = value * nodes.weighted_n_node_samples[node]
    lists = (listed(own[:n], decimals) for own, n in zip(weights, nodes.n_classes, strict=True))
    return f"weights: {', '.join(lists)} class: {labels}"
