"""Read scikit-learn's trees, and refuse any that hold something which we do not know."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...data.schema import Schema
from ...data.targets import Targets
from ...forest.forest import Forest, as_for_float32
from ...forest.walker import find_leaves

_PARTS = {"max_depth", "node_count", "nodes", "values"}
_FIELDS = {"left_child", "right_child", "feature", "threshold", "missing_go_to_left", "impurity"}
_FIELDS |= {"n_node_samples", "weighted_n_node_samples", "split_kind", "left_cat_bitset"}
_LEAF, _BY_THRESHOLD, _BY_BITS, _BY_HASH = -1, 0, 1, 2  # the values of `split_kind`
_MOST_CELLS = 2**28  # splits by sets times their columns' categories, in all trees
_N_PROBES = 64


def unknown_to_us(what: str) -> ValueError:
    return ValueError(
        f"from_sklearn cannot take this model exactly, since {what}: upgrade ensembles, or "
        "fit one of our forests in its place"
    )


def schema_of(fitted: Any, trees: list[Any], columns: list[Array]) -> Schema:
    """Find the columns, and the categories of those that the trees split as sets."""
    names = getattr(fitted, "feature_names_in_", None)
    schema = Schema(fitted.n_features_in_, None if names is None else tuple(map(str, names)))
    # A forest codes the categories for all its trees. In bagging each tree codes its own columns.
    coders = [(fitted, np.arange(schema.n_features))]
    if hasattr(fitted, "estimators_features_"):
        coders = list(zip(trees, columns, strict=True))
    found: dict[int, tuple[Any, ...] | None] = {}
    for coder, own in coders:
        categories = _categories_of(coder)
        for place, j in enumerate(own.tolist()):
            if found.setdefault(j, categories.get(place)) != categories.get(place):
                raise ValueError(
                    f"the bagged trees do not agree on the categories of column "
                    f"{schema.name(j)!r}: fit them on all columns, or use a random forest"
                )
    known = {j: values for j, values in sorted(found.items()) if values is not None}
    for j, values in known.items():
        for value in values:
            if not isinstance(value, str | int | float):
                raise ValueError(
                    f"column {schema.name(j)!r} has the category {value!r:.80}, which is neither "
                    "text nor a number: write it as text, or a missing value as NaN, and fit again"
                )
    return Schema(schema.n_features, schema.names, known, set_columns=tuple(known))


def _categories_of(coder: Any) -> dict[int, tuple[Any, ...]]:
    if (is_categorical := getattr(coder, "is_categorical_", None)) is None:
        return {}
    if (encoder := getattr(coder, "_categorical_encoder", None)) is None:
        raise unknown_to_us("it does not tell its categories, as a tree out of a forest does not")
    categories = {}
    for j, own in zip(np.flatnonzero(is_categorical).tolist(), encoder.categories_, strict=True):
        values = (
            value.item() if isinstance(value, np.generic) else value for value in own.tolist()
        )
        # NaN, which is the last if it occurs, has no code.
        categories[j] = tuple(v for v in values if not (isinstance(v, float) and np.isnan(v)))
    return categories


def forest_of(
    trees: list[Any], columns: list[Array], schema: Schema, targets: Targets, is_lone: bool
) -> Forest:
    """Read all the trees, each of which was given some of the `columns`."""
    n_levels = np.array([schema.n_levels(j) for j in range(schema.n_features)])
    n_cells = 0
    for one, own in zip(trees, columns, strict=True):
        _require_known(one.tree_)
        n_cells += int(n_levels[own][one.tree_.feature[one.tree_.children_left >= 0]].sum())
    if n_cells > _MOST_CELLS:
        raise ValueError(
            f"the splits by sets, times their columns' categories, are {n_cells:,}, and the limit "
            f"is {_MOST_CELLS:,}: fit fewer or smaller trees"
        )
    each = (
        _tree_of(one, n_levels[own], targets, is_lone).with_features(own)
        for one, own in zip(trees, columns, strict=True)
    )
    return Forest.join(each, len(trees))


def _require_known(tree: Any) -> None:
    state = tree.__getstate__()
    if new := (state.keys() - _PARTS) | (set(state["nodes"].dtype.names) - _FIELDS):
        raise unknown_to_us(f"its trees hold {min(new)!r}, which we do not read")
    if not np.isin(_kinds_of(tree), [_LEAF, _BY_THRESHOLD, _BY_BITS, _BY_HASH]).all():
        raise unknown_to_us("its trees have a kind of split that we do not know")


def _kinds_of(tree: Any) -> Array:
    return getattr(tree, "split_kind", np.full(tree.node_count, _BY_THRESHOLD))


def _tree_of(fitted: Any, n_levels: Array, targets: Targets, is_lone: bool) -> Forest:
    """Number a tree's nodes level by level, so that two children are neighbours, as ours are."""
    tree = fitted.tree_
    children = np.column_stack([tree.children_left, tree.children_right])
    sets, thresholds = _left_sets(tree, n_levels), as_for_float32(tree.threshold)
    # At the threshold +inf only missing values go right. We have that the other way round.
    is_mirrored = tree.threshold == np.inf
    thresholds[is_mirrored] = -np.inf
    for node, codes in sets.items():
        is_mirrored[node] = False
        thresholds[node] = np.nan if len(codes) else -np.inf
    children[is_mirrored] = children[is_mirrored, ::-1]
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    order = np.concatenate(levels)
    splits = np.flatnonzero(children[order, 0] >= 0)
    theirs = order[splits]
    forest = Forest.of(
        targets.class_counts,
        sizes=np.array([len(order)]),
        splits=splits,
        left=1 + 2 * np.arange(len(splits)),
        feature=tree.feature[theirs],
        threshold=thresholds[theirs],
        missing_right=((tree.missing_go_to_left == 0) != is_mirrored)[theirs],
        count=tree.n_node_samples[order],
        weight=tree.weighted_n_node_samples[order],
        impurity=np.maximum(tree.impurity[order], 0.0),
    )
    if in_order := [sets[node] for node in order[forest.is_set].tolist()]:
        forest = forest.with_sets(np.array(list(map(len, in_order))), np.concatenate(in_order))
    probes = _probes(tree, n_levels)
    if not np.array_equal(order[find_leaves(forest, probes.astype(float))[0]], tree.apply(probes)):
        raise unknown_to_us("its trees send rows to other leaves than their arrays say")

    values = np.zeros((len(order), targets.n_out_columns))
    for k, columns in enumerate(targets.out_columns):
        # A member's classes are positions among the ensemble's, and a bag may lack some.
        own: Any = slice(columns.stop - columns.start)
        places = own
        if targets.single_classes is not None and not is_lone:
            own, places = slice(None), fitted.classes_.astype(np.intp)
        values[:, columns][:, places] = tree.value[order, k, own]
    return forest.with_leaves(values)


def _left_sets(tree: Any, n_levels: Array) -> dict[int, Array]:
    """Give the codes that each split by a set sends left."""
    kinds, sets = _kinds_of(tree), {}
    nodes = np.flatnonzero((kinds == _BY_BITS) | (kinds == _BY_HASH))
    stored, features = tree.__getstate__()["nodes"], tree.feature
    for node in nodes.tolist():
        words = stored["left_cat_bitset"][node]
        codes = np.arange(n_levels[features[node]], dtype=np.uint32)
        bits = (
            words[codes // 32] >> codes % 32 if kinds[node] == _BY_BITS else _hash(codes ^ words[0])
        )
        sets[node] = codes[bits & 1 == 1]
    return sets


def _hash(words: Array) -> Array:
    """Mix bits by Chris Wellons's "lowbias32", as scikit-learn's random sets do."""
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return words ^ (words >> 16)


def _probes(tree: Any, n_levels: Array) -> Array:
    """Make rows of codes, of missing values, and of numbers on both sides of the thresholds."""
    random = np.random.default_rng(0)
    rows = np.zeros((_N_PROBES, len(n_levels)), np.float32)
    if len(splits := np.flatnonzero(tree.children_left >= 0)):
        some = random.choice(splits, (_N_PROBES, min(len(splits), 64)))
        features, cuts = tree.feature[some], tree.threshold[some].astype(np.float32)
        cuts[~np.isfinite(cuts)] = 0
        near = np.where(random.random(some.shape) < 0.5, cuts, cuts + np.abs(cuts) / 1024)
        codes = random.integers(np.maximum(n_levels[features], 1))
        values = np.where(n_levels[features] > 0, codes, near)
        values[random.random(some.shape) < 0.1] = np.nan
        np.put_along_axis(rows, features, values, axis=1)
    return rows
