"""The NumPy engine's growing: run the plain grower for each member of a plan, and pack its tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parallel import check_stop
from ..base.sparse import dense_rows
from ..data.columns import column_number
from ..forest.forest import Forest
from ..theta.theta import hand_splits
from .nodes import Node, Split
from .plain import PlainGrower
from .plan import Plan

_NO_ROWS = np.empty(0, np.intp)


def grow_in_numpy(X: Array, plan: Plan, t: int) -> Forest:
    """Grow the tree of the plan's member t."""
    grower, divided = plain_grower(X, plan, t), []

    def note(node: Node) -> None:
        if plan.grower is not None:
            _check_own_split(grower, node)
        divided.append(node)
        node.rows, node.candidates = _NO_ROWS, []  # or memory would grow as rows x depth
        check_stop()

    nodes = [grower.grow(note)]
    for node in divided:
        nodes += node.children
    for node in nodes[:-2]:
        if node.split and not node.children:
            _round_as_the_kernels(grower, node)
    return _packed(nodes, divided, plan, _of_member(plan.columns, t))


def plain_grower(X: Array, plan: Plan, t: int) -> PlainGrower:
    """Make the grower of the plan's member t. Its features are that member's columns."""
    X = plan.as_seen(X, t)
    y, columns = _of_member(plan.y, t).T, _of_member(plan.columns, t)
    Y = y
    if plan.has_classes:
        Y = np.zeros((len(X), sum(plan.class_counts)))
        np.put_along_axis(Y, y, 1.0, axis=1)
    has_all_columns = np.array_equal(columns, np.arange(X.shape[1]))
    by_column: dict[str, Any] = {
        name: values[columns]
        for name, values in plan.features._asdict().items()
        if isinstance(values, np.ndarray)
    }
    if plan.features.level_keys is not None:
        by_column["level_keys"] = [plan.features.level_keys[j] for j in columns]
    seen = X if has_all_columns else X[:, columns]
    return (plan.grower or PlainGrower)(
        seen if plan.grower is None else dense_rows(seen),  # a user's code expects an array
        Y,
        plan.thetas[t],
        sample_weight=_of_member(plan.weights, t) if plan.weights.size else None,
        n_outputs=len(plan.class_counts),
        counts=_of_member(plan.counts, t),
        by_hand=_splits_by_hand(X, plan, t),
        **by_column,
        **plan.settings._asdict(),
    )


def _splits_by_hand(X: Array, plan: Plan, t: int) -> dict[str, tuple[int, float]]:
    """List the splits by hand, with each feature as its place among the member's columns."""
    theta, columns, splits = plan.thetas[t], _of_member(plan.columns, t).tolist(), {}
    for path, (given, threshold) in hand_splits(theta).items():
        feature = column_number("theta.replace", given, plan.features.names, X.shape[1])
        if feature not in columns:
            raise ValueError(
                f"member {theta.index} cannot split by {given!r} at {path!r}, since it did not "
                f"draw that column: choose among {columns[:20]}"
            )
        if not (X[:, feature] <= threshold).any():  # missing values alone would go left
            raise ValueError(
                f"the split given by hand at {path!r} of member {theta.index} leaves a side empty: "
                f"no value of {given!r} is {threshold:g} or less. Categories have codes from 0 up"
            )
        splits[path] = columns.index(feature), threshold
    return splits


def _of_member(array: Array, t: int) -> Array:
    return array[t % len(array)]


def _round_as_the_kernels(grower: PlainGrower, leaf: Node) -> None:
    """The kernels divide a node's rows before it waits its turn. If that never comes, they add up
    its variance in the new order."""
    assert leaf.split is not None
    goes_left = leaf.split.goes_left(grower.X, leaf.rows)
    rows = np.concatenate([leaf.rows[goes_left], leaf.rows[~goes_left]])
    leaf.impurity = grower._criterion.impurity(grower._sums(rows))


def _packed(nodes: list[Node], divided: list[Node], plan: Plan, columns: Array) -> Forest:
    """Turn the `nodes`, in the order of their birth, into a forest of one tree."""
    first_child = {id(node): 1 + 2 * turn for turn, node in enumerate(divided)}
    parents = [node for node in nodes if node.children]
    splits = [node.split for node in parents if node.split]
    values = np.array([node.value for node in nodes if not node.children], float)
    _check_own_tree(nodes, splits, values, plan, len(columns))
    is_entry = values > 0 if plan.has_classes else np.ones(values.shape, bool)
    forest = Forest.of(
        plan.class_counts,
        sizes=np.array([len(nodes)]),
        splits=np.flatnonzero([len(node.children) for node in nodes]),
        left=np.array([first_child[id(node)] for node in parents], np.int64),
        feature=columns[np.array([split.feature for split in splits], np.int64)],
        threshold=np.array(
            [np.nan if split.levels else split.threshold for split in splits], float
        ),
        missing_right=np.array([not split.missing_left for split in splits], bool),
        count=np.array([node.count for node in nodes]),
        weight=np.array([node.weight for node in nodes]),
        impurity=np.array([node.impurity for node in nodes]),
    ).with_entries(is_entry.sum(axis=1), np.nonzero(is_entry)[1], values[is_entry])
    if plan.has_medians:
        forest = replace(forest, inner_values=np.array([node.value for node in nodes]))
    sets = [sorted(set(split.levels)) for split in splits if split.levels]
    levels = [level for own in sets for level in own]
    return forest.with_sets(np.array(list(map(len, sets))), np.array(levels))


def _check_own_split(grower: PlainGrower, node: Node) -> None:
    """A fitted tree keeps only a split's fields, so those alone must decide where a row goes."""
    split = node.split
    if split is None or not 0 <= split.feature < grower.X.shape[1]:
        return  # refused with the rest of the tree
    left, right = (Split.goes_left(split, grower.X, child.rows) for child in node.children)
    if right.any() or not left.all():
        raise ValueError(
            f"{type(grower).__name__} divided the node {node.path or 'root'!r:.40} by its own "
            "rule, but a fitted tree can only compare one feature with a threshold or a set: do "
            "not override goes_left or divide. For oblique splits, draw a rotation"
        )


def _check_own_tree(
    nodes: list[Node], splits: list[Split], values: Array, plan: Plan, n_columns: int
) -> None:
    """A user's grower may have made anything, and the kernels will walk it."""
    if plan.grower is None:
        return
    for node in nodes:
        if not (
            0 < node.count < 2**32 and 0 < node.weight < np.inf and 0 <= node.impurity < np.inf
        ):
            raise ValueError(
                f"each node of {plan.grower.__name__} needs a positive `count` and `weight`, and a "
                f"finite `impurity` of 0 or more, but the node {node.path or 'root'!r:.40} has "
                f"{node.count}, {node.weight} and {node.impurity}"
            )
    for split in splits:
        has_test = min(split.levels) >= 0 if split.levels else split.threshold < np.inf
        if not (has_test and 0 <= split.feature < n_columns):
            raise ValueError(f"{plan.grower.__name__} made a split that cannot be stored: {split}")
    n_out_columns = sum(plan.class_counts) or len(plan.class_counts)
    is_sound = values.shape[1:] == (n_out_columns,) and bool(np.isfinite(values).all())
    if is_sound and plan.has_classes:
        shares = np.add.reduceat(values, np.cumsum([0, *plan.class_counts[:-1]]), axis=1)
        is_sound = values.min() >= 0 and np.allclose(shares, 1, 0, 1e-7)
    if not is_sound:
        raise ValueError(
            f"each leaf of {plan.grower.__name__} needs a `value` of {n_out_columns} finite "
            "numbers: the shares of the classes, or the answers for the outputs"
        )
