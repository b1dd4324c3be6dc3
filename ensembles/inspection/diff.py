"""Where the members of two models first differ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parameters import described
from ..base.printing import Printout, Result
from ..forest.forest import Forest
from ..model.holder import ModelHolder, model_of
from ..model.model import Model


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """`same` has a flag for each member, and `paths` where each first differs, or None."""

    paths: tuple[str | None, ...]

    @property
    def same(self) -> Array:
        return np.array([path is None for path in self.paths])

    def _printout(self) -> Printout:
        rows = [(t, path or "the root") for t, path in enumerate(self.paths) if path is not None]
        title = f"{len(rows)} of {len(self.paths)} members differ"
        return Printout(title, ["member", "first at"] if rows else [""], rows, most_rows=10)


def first_differences(a: Model, b: Model) -> list[str | None]:
    """Find the path of each member's shallowest, leftmost node that differs; or None."""
    if a.size != b.size:
        raise ValueError(
            f"members are compared in pairs, but the models have {a.size} and {b.size}: "
            f"take [:{min(a.size, b.size)}] of the larger"
        )
    if a.targets.n_outputs != b.targets.n_outputs or _classes(a) != _classes(b):
        raise ValueError("the models have unlike classes or outputs, so no leaves can be compared")
    if not (a.recipe.grows_trees and b.recipe.grows_trees):
        return [None if _content(a, t) == _content(b, t) else "" for t in range(a.size)]

    paths: list[str | None] = [
        None if _rotation(a, t) == _rotation(b, t) else "" for t in range(a.size)
    ]
    is_open = np.array([path is None for path in paths])
    parents, features = a.forest.parents(), _features_in(b, a)
    # Pairs of nodes at the same path, a level at a time, by tree and from left to right.
    in_a, in_b = a.forest.starts[:-1][is_open], b.forest.starts[:-1][is_open]
    while len(in_a):
        differing = in_a[~_are_alike(a, b, in_a, in_b, features)]
        trees, first = np.unique(a.forest.tree_of(differing), return_index=True)
        for t, node in zip(trees, differing[first], strict=True):
            paths[t] = _path_to(a.forest, parents, node)
        is_open[trees] = False
        goes_on = is_open[a.forest.tree_of(in_a)] & ~a.forest.is_leaf[in_a]
        in_a, in_b = _children(a.forest, in_a[goes_on]), _children(b.forest, in_b[goes_on])
    return paths


def _classes(model: Model) -> Any:
    return described(model.targets.classes)


def _content(model: Model, t: int) -> str:
    return model.take(slice(t, t + 1)).fingerprint()


def _rotation(model: Model, t: int) -> list[bytes]:
    return list(model.members.rotations.take(slice(t, t + 1)).contents())


def _features_in(b: Model, a: Model) -> Array:
    """Find each feature of `a` in `b`, by name if both have names. Give -1 if it is absent."""
    if a.schema.names is None or b.schema.names is None:
        return np.arange(a.schema.n_features)
    number = {name: j for j, name in enumerate(b.schema.names)}
    return np.array([number.get(name, -1) for name in a.schema.names])


def _children(forest: Forest, splits: Array) -> Array:
    return np.stack([forest.left(splits), forest.right(splits)], axis=1).ravel()


def _path_to(forest: Forest, parents: Array, node: int) -> str:
    turns = []
    while (parent := parents[node]) >= 0:
        turns.append("L" if forest.left(parent) == node else "R")
        node = parent
    return "".join(reversed(turns))


def _are_alike(a: Model, b: Model, in_a: Array, in_b: Array, features: Array) -> Array:
    is_alike = np.zeros(len(in_a), bool)
    leaves = a.forest.is_leaf[in_a] & b.forest.is_leaf[in_b]
    is_alike[leaves] = _leaves_alike(a.forest, b.forest, in_a[leaves], in_b[leaves])
    splits = ~a.forest.is_leaf[in_a] & ~b.forest.is_leaf[in_b]
    is_alike[splits] = _splits_alike(a, b, in_a[splits], in_b[splits], features)
    return is_alike


def _leaves_alike(a: Forest, b: Forest, in_a: Array, in_b: Array) -> Array:
    sizes_a = a.first_entry[in_a + 1] - a.first_entry[in_a]
    is_alike = sizes_a == b.first_entry[in_b + 1] - b.first_entry[in_b]
    pairs = np.flatnonzero(is_alike)
    (places, of_a), (_, of_b) = a.entries_of(in_a[pairs]), b.entries_of(in_b[pairs])
    differs = (a.out_columns[of_a] != b.out_columns[of_b]) | (a.values[of_a] != b.values[of_b])
    is_alike[pairs[places[differs]]] = False
    return is_alike


def _splits_alike(a: Model, b: Model, in_a: Array, in_b: Array, features: Array) -> Array:
    feature = a.forest.feature[in_a]
    if a.members.rotations.by_member:  # equal rotations have their axes in one order
        is_axis = np.array([one is not None for one in a.members.rotations.by_member])
        same = np.where(
            is_axis[a.forest.tree_of(in_a)], feature, features.take(feature, mode="clip")
        )
    else:
        same = features[feature]
    is_alike = same == b.forest.feature[in_b]
    is_alike &= a.forest.missing_right[in_a] == b.forest.missing_right[in_b]
    same_cut = a.forest.threshold[in_a] == b.forest.threshold[in_b]
    # Codes mean nothing across two fits: compare the categories that they stand for.
    is_coded = np.isin(feature, list(a.schema.categories))
    is_coded |= np.isin(b.forest.feature[in_b], list(b.schema.categories))
    for pair in np.flatnonzero(is_alike & is_coded):
        same_cut[pair] = _sent_left(a, in_a[pair]) == _sent_left(b, in_b[pair])
    return is_alike & same_cut


def _sent_left(model: Model, node: int) -> set[Any] | float:
    """Return the categories; or the threshold, if the node splits numbers or a rotated axis."""
    forest = model.forest
    categories = model.schema.levels(int(forest.feature[node]))
    if not categories or model.members.rotations.of(int(forest.tree_of(np.array(node)))):
        return float(forest.threshold[node])
    if forest.is_set[node]:
        return {categories[code] for code in forest.levels(node)}
    return set(categories[: int(np.clip(forest.threshold[node] + 1, 0, len(categories)))])


def diff(a: ModelHolder, b: ModelHolder) -> Diff:
    """Return which members differ between two fitted models of one size, and where each first does.

    A path such as "LR" leads to the shallowest node whose split or answer differs; "" is the root,
    or a member that is no tree of ours. Features are matched by name if both models have names.

    Parameters
    ----------
    a, b
        Two of our fitted estimators, such as one before and one after an edit of θ.

    Returns
    -------
    Diff
        Its `paths` have an entry for each member, which is None where the two are the same.
    """
    if not (isinstance(a, ModelHolder) and isinstance(b, ModelHolder)):
        raise TypeError("diff compares two of our fitted estimators")
    return Diff(tuple(first_differences(model_of(a), model_of(b))))
