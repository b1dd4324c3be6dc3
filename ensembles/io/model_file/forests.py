"""Trees and rotations as stored arrays, and back, with every check that the kernels leave out."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.checks import LARGEST, LIMIT
from ...data.targets import Targets
from ...forest.forest import Forest, offsets, owners
from ...forest.rotations import Rotation, Rotations, Scaling
from .arrays import ArrayStore, require

_MOST_AXES = 2**24
_FINITE = sys.float_info.max


def write_forest(forest: Forest, store: ArrayStore) -> dict[str, str]:
    splits, steps = forest.splits, np.zeros(forest.n_nodes, np.int64)
    steps[splits] = forest.left(splits) - splits
    arrays = {
        "tree_size": np.diff(forest.starts),
        "node_step": steps,
        "node_count": forest.count,
        "node_impurity": forest.impurity,
        "split_feature": forest.feature[splits],
        "split_threshold": forest.threshold[splits],
        "split_missing_right": forest.missing_right[splits],
        "entry_value": forest.values,
    }
    if not np.array_equal(forest.weight, forest.count):
        arrays["node_weight"] = forest.weight
    if forest.has_classes:
        arrays["leaf_size"] = np.diff(forest.first_entry)[forest.is_leaf]
        arrays["entry_class"] = forest.out_columns
    if forest.has_sets:
        arrays["set_size"] = forest.set_sizes[forest.is_set]
        arrays["set_level"] = forest.set_levels
    if len(forest.inner_values):
        arrays["split_value"] = forest.inner_values[splits].ravel()
    return store.put_numbers(**arrays)


def read_forest(names: dict[str, Any], store: ArrayStore, targets: Targets) -> Forest:
    """Read the trees. Their features are safe only after `check_features`."""
    steps = store.integers(names["node_step"], None, LARGEST)
    n_nodes, splits = len(steps), np.flatnonzero(steps)
    require(0 < n_nodes <= LARGEST, "there are no nodes, or too many")
    sizes = store.integers(names["tree_size"], None, n_nodes, least=1)
    require(len(sizes) <= n_nodes == sizes.sum(), "the trees' sizes do not add up to their nodes")
    left = splits + steps[splits]
    _check_links(offsets(sizes), splits, left)

    counts = store.integers(names["node_count"], n_nodes, 2**32 - 1, least=1)
    weight = counts.astype(np.float64)
    if "node_weight" in names:
        weight = store.within(names["node_weight"], n_nodes, 0, _FINITE)

    read_leaves = _class_leaves if targets.has_classes else _regression_leaves
    leaf_sizes, out_columns, values = read_leaves(names, store, targets, n_nodes - len(splits))
    require(len(values) <= LARGEST, "the leaves have too many entries")
    threshold = store.floats(names["split_threshold"], len(splits))
    is_set = np.isnan(threshold)
    require(not (threshold == np.inf).any(), "a threshold is infinite")
    require("set_size" in names or not is_set.any(), "a threshold is not a number")
    threshold[is_set] = np.nan  # of all NaNs, the one that fingerprints hash
    forest = Forest.of(
        targets.class_counts,
        sizes=sizes,
        splits=splits,
        left=left,
        feature=store.integers(names["split_feature"], len(splits), LARGEST),
        threshold=threshold,
        missing_right=store.integers(names["split_missing_right"], len(splits), 1),
        count=counts,
        weight=weight,
        impurity=store.within(names["node_impurity"], n_nodes, 0, _FINITE),
    ).with_entries(leaf_sizes, out_columns, values)
    if "set_size" in names:
        forest = _with_sets(forest, names, store)
    if "split_value" in names:
        least, most = (0, 1) if forest.has_classes else (-2 * LIMIT, 2 * LIMIT)
        inner = store.within(names["split_value"], len(splits) * forest.n_out_columns, least, most)
        values = forest.node_values()
        values[splits] = inner.reshape(len(splits), forest.n_out_columns)
        forest = replace(forest, inner_values=values)
    return forest


def _with_sets(forest: Forest, names: dict[str, Any], store: ArrayStore) -> Forest:
    sizes = store.integers(names["set_size"], int(forest.is_set.sum()), LARGEST, least=1)
    require(sizes.sum() <= LARGEST, "the sets have too many levels")
    levels = store.integers(names["set_level"], int(sizes.sum()), LARGEST)
    in_a_row = owners(sizes).astype(np.int64) << 32 | levels
    require((np.diff(in_a_row) > 0).all(), "a set's levels are out of order")
    return forest.with_sets(sizes, levels)


def _check_links(starts: Array, splits: Array, lefts: Array) -> None:
    """Refuse links that make no set of trees. Steps are positive, so there is no cycle."""
    ends = np.repeat(starts[1:], np.diff(np.searchsorted(splits, starts)))
    require((lefts + 1 < ends).all(), "a node has a child outside its tree")
    is_reached = np.zeros(starts[-1], bool)
    is_reached[starts[:-1]] = is_reached[lefts] = is_reached[lefts + 1] = True
    n_links = len(starts) - 1 + 2 * len(splits)
    require(n_links == starts[-1] and is_reached.all(), "a node has no parent, or several")


def _regression_leaves(
    names: dict[str, Any], store: ArrayStore, targets: Targets, n_leaves: int
) -> tuple[Any, Array, Array]:
    values = store.within(names["entry_value"], n_leaves * targets.n_outputs, -2 * LIMIT, 2 * LIMIT)
    return targets.n_outputs, np.tile(np.arange(targets.n_outputs), n_leaves), values


def _class_leaves(
    names: dict[str, Any], store: ArrayStore, targets: Targets, n_leaves: int
) -> tuple[Any, Array, Array]:
    n_outputs, n_out_columns = targets.n_outputs, sum(targets.class_counts)
    sizes = store.integers(names["leaf_size"], n_leaves, n_out_columns, least=n_outputs)
    out_columns = store.integers(names["entry_class"], int(sizes.sum()), n_out_columns - 1)
    shares = store.within(names["entry_value"], len(out_columns), 0, 1)
    leaf = owners(sizes).astype(np.int64)
    require(
        (np.diff(leaf * n_out_columns + out_columns) > 0).all(), "a leaf's classes are out of order"
    )
    return sizes, out_columns, shares


def check_features(forest: Forest, rotations: Rotations, n_features: int) -> None:
    widths = [rotations.n_axes(t, n_features) for t in range(len(forest))]
    highest = np.maximum.reduceat(forest.feature, forest.starts[:-1].astype(np.intp))
    require((highest < widths).all(), "split_feature names a feature that its tree lacks")


def check_shares(forest: Forest) -> None:
    n_outputs = len(forest.class_counts)
    output = np.repeat(np.arange(n_outputs), forest.class_counts)[forest.out_columns]
    cells = forest.entry_nodes() * n_outputs + output
    totals = np.bincount(cells, forest.values, forest.n_nodes * n_outputs).reshape(-1, n_outputs)
    is_whole = np.abs(totals[forest.is_leaf] - 1) < 1e-6
    require(is_whole.all(), "a leaf's class shares do not add up to 1")


def write_rotations(rotations: Rotations, store: ArrayStore) -> dict[str, str] | None:
    if rotations.scaling is None:
        return None
    present = [rotation for rotation in rotations.by_member if rotation is not None]

    def joined(part: str, kind: type) -> Array:
        return np.concatenate([np.empty(0, kind), *(getattr(one, part) for one in present)])

    widths = [rotation.width or 0 for rotation in present]
    return store.put_numbers(
        **({"rotation_width": np.array(widths)} if any(widths) else {}),
        scaling_centre=rotations.scaling.centre,
        scaling_spread=rotations.scaling.spread,
        member_rotated=np.array([rotation is not None for rotation in rotations.by_member]),
        rotation_size=np.array([len(rotation.values) for rotation in present], np.int64),
        rotation_row=joined("sources", np.uint32),
        rotation_column=joined("targets", np.uint32),
        rotation_value=joined("values", np.float64),
    )


def read_rotations(
    names: dict[str, Any] | None, store: ArrayStore, n_members: int, n_features: int
) -> Rotations:
    if names is None:
        return Rotations()
    scaling = Scaling(
        store.within(names["scaling_centre"], n_features, -_FINITE, _FINITE),
        store.within(names["scaling_spread"], n_features, 5e-324, _FINITE),
    )
    rotated = np.flatnonzero(store.integers(names["member_rotated"], n_members, 1))
    widths = np.full(len(rotated), n_features)
    if "rotation_width" in names:
        stored = store.integers(names["rotation_width"], len(rotated), _MOST_AXES)
        widths = np.where(stored > 0, stored, n_features)
    widest = int(widths.max(initial=1))
    sizes = store.integers(names["rotation_size"], len(rotated), min(n_features * widest, LARGEST))
    ends = offsets(sizes).tolist()
    rows = store.integers(names["rotation_row"], ends[-1], n_features - 1)
    columns = store.integers(names["rotation_column"], ends[-1], widest - 1)
    require((columns < widths[owners(sizes)]).all(), "a rotation has an entry outside it")
    values = store.within(names["rotation_value"], ends[-1], -LIMIT, LIMIT)
    is_next_matrix = np.diff(rotated[owners(sizes)]) > 0
    is_in_order = np.diff(rows * widest + columns) > 0
    require((is_in_order | is_next_matrix).all(), "a rotation's entries are out of order")

    rows, columns = rows.astype(np.uint32), columns.astype(np.uint32)
    by_member: list[Rotation | None] = [None] * n_members
    for k, member in enumerate(rotated.tolist()):
        own = slice(ends[k], ends[k + 1])
        width = None if widths[k] == n_features else int(widths[k])
        by_member[member] = Rotation(rows[own], columns[own], values[own], width)
    return Rotations(tuple(by_member), scaling)
