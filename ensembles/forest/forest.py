"""Many trees in a few flat arrays. Other code reads them through the methods here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, read_only
from ..base.checks import LARGEST
from ..base.moved import FIELDS

# All that a walk down a tree reads. Children are neighbours: the next node is
# `node + step + (x[feature] > threshold)`. A leaf has step 0 and an infinite threshold.
NODE = np.dtype([("threshold", "f8"), ("feature", "u4"), ("step", "u4")], align=True)

BY_NODE = ("nodes", "missing_right", "count", "weight", "impurity", "first_entry")
BY_ENTRY = ("out_columns", "values")
_SIDE_TABLES = ("set_start", "set_levels", "inner_values")
_ARRAYS = ("starts", *BY_NODE, *BY_ENTRY, *_SIDE_TABLES)


class Links(NamedTuple):
    """What a kernel reads of a `Forest` on the way down its trees."""

    nodes: Array
    missing_right: Array
    roots: Array
    n_rows: Array  # by node: its `count`
    set_start: Array
    set_levels: Array
    set_bits: Array  # uint64, by node: a bit for each level of its set; empty if one is over 63


@dataclass(frozen=True, eq=False)
class Forest:
    """Tree t has the nodes `starts[t]:starts[t + 1]`, its root first and children after parents.

    An *output column* is a class, with all outputs' classes in a row, or an output of a regression.
    Node i has the *entries* `first_entry[i]:first_entry[i + 1]`: none unless it is a leaf, or else
    the share of each class in it, or the mean of each output, by ascending column. So the size
    follows the nodes, not nodes x classes. All arrays are read-only.

    A split by a *set* of categories has the threshold NaN. It sends its `levels` left, and all
    others right: `set_levels[set_start[i]:set_start[i + 1]]`, ascending. `inner_values`, of shape
    (nodes, output columns), is for trees in which a split's answer is not the mean of its
    children's. Those three arrays are empty in a forest that does not need them.
    """

    class_counts: tuple[int, ...]  # for each output; 0 for regression
    starts: Array  # int64, one more than there are trees
    nodes: Array  # NODE
    missing_right: Array  # bool
    count: Array  # uint32: training rows, each as often as it was drawn
    weight: Array  # float64
    impurity: Array  # float64
    first_entry: Array  # uint32, one more than there are nodes
    out_columns: Array  # uint32
    values: Array  # float64
    set_start: Array = field(default_factory=partial(np.empty, 0, np.uint32))
    set_levels: Array = field(default_factory=partial(np.empty, 0, np.uint32))
    inner_values: Array = field(default_factory=partial(np.empty, 0))
    _votes: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # All at once: a kernel is compiled anew for each mixture of writable and read-only.
        for name in _ARRAYS:
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("class_counts", *_ARRAYS)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {FIELDS.get(name, name): value for name, value in state.items()}
        arrays = {name: state[name] for name in _ARRAYS if name in state}
        Forest.__init__(self, state["class_counts"], **arrays)

    @classmethod
    def of(
        cls,
        class_counts: tuple[int, ...],
        *,
        sizes: Array,
        splits: Array,
        left: Array,
        feature: Array,
        threshold: Array,
        missing_right: Array,
        count: Array,
        weight: Array,
        impurity: Array,
    ) -> Forest:
        """Build a forest from per-split and per-node arrays.

        `sizes` has each tree's number of nodes. `splits` lists the nodes that are no leaves, and
        the next four have an item for each. A right child follows the `left` one. `count`,
        `weight` and `impurity` are by node. Give the leaves their answers by `with_leaves`.
        """
        nodes, goes_right = np.zeros(len(count), NODE), np.zeros(len(count), bool)
        nodes["threshold"] = np.inf
        nodes["threshold"][splits] = threshold + 0.0  # -0.0 too, so equal trees have equal bytes
        nodes["feature"][splits] = feature
        nodes["step"][splits] = left - splits
        goes_right[splits] = missing_right
        by_node = nodes, goes_right, count.astype(np.uint32), weight, impurity
        no_entries = np.zeros(len(count) + 1, np.uint32), np.empty(0, np.uint32), np.empty(0)
        return cls(class_counts, offsets(sizes), *by_node, *no_entries)

    def with_entries(self, leaf_sizes: Array | int, out_columns: Array, values: Array) -> Forest:
        """Give the leaves other entries: how many each has, and all their columns and values."""
        sizes = np.zeros(self.n_nodes + 1, np.uint32)
        sizes[np.flatnonzero(self.is_leaf) + 1] = leaf_sizes
        first, columns = np.cumsum(sizes, dtype=np.uint32), out_columns.astype(np.uint32)
        return replace(self, first_entry=first, out_columns=columns, values=values)

    def with_sets(self, sizes: Array, levels: Array) -> Forest:
        """Add the `levels` of all splits by sets, in a row, and the `sizes` of those sets."""
        if not len(sizes):
            return self
        by_node = np.zeros(self.n_nodes, np.int64)
        by_node[np.isnan(self.threshold)] = sizes
        set_start = offsets(by_node).astype(np.uint32)
        return replace(self, set_start=set_start, set_levels=levels.astype(np.uint32))

    def with_leaves(self, values: Array) -> Forest:
        """Give the leaves other answers, from a table of (nodes, output columns)."""
        is_entry = np.broadcast_to(self.is_leaf[:, None], values.shape)
        if self.has_classes:
            is_entry = is_entry & (values > 0)
        first_entry = offsets(is_entry.sum(axis=1)).astype(np.uint32)
        out_columns = np.nonzero(is_entry)[1].astype(np.uint32)
        return replace(
            self, first_entry=first_entry, out_columns=out_columns, values=values[is_entry]
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def has_classes(self) -> bool:
        return self.class_counts[0] > 0

    @cached_property
    def n_out_columns(self) -> int:
        return sum(self.class_counts) or len(self.class_counts)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Room for what others derive from these trees. It is not stored."""
        return {}

    @cached_property
    def roots(self) -> Array:
        return read_only(self.starts[:-1].astype(np.uint32))

    @cached_property
    def links(self) -> Links:
        bits = np.zeros(0, np.uint64)
        if self.has_sets and self.set_levels.max() < 64:
            sets, bits = np.flatnonzero(self.is_set), np.zeros(self.n_nodes, np.uint64)
            by_level = np.uint64(1) << self.set_levels.astype(np.uint64)
            bits[sets] = np.bitwise_or.reduceat(by_level, self.set_start[sets].astype(np.intp))
        sets_of_nodes = self.set_start, self.set_levels, read_only(bits)
        return Links(self.nodes, self.missing_right, self.roots, self.count, *sets_of_nodes)

    @cached_property
    def is_leaf(self) -> Array:
        return read_only(self.nodes["step"] == 0)

    @property
    def splits(self) -> Array:
        """The nodes that are no leaves."""
        return np.flatnonzero(~self.is_leaf)

    @property
    def feature(self) -> Array:
        """By node; meaningless at a leaf."""
        return self.nodes["feature"]

    @property
    def threshold(self) -> Array:
        """By node. Values up to it go left; at -inf only missing values do."""
        return self.nodes["threshold"]

    @property
    def has_sets(self) -> bool:
        return len(self.set_levels) > 0

    @cached_property
    def is_set(self) -> Array:
        """By node: whether it splits by a set of categories."""
        return read_only(np.isnan(self.threshold))

    @property
    def set_sizes(self) -> Array:
        """By node; 0 where there is no set."""
        return np.diff(self.set_start) if self.has_sets else np.zeros(self.n_nodes, np.uint32)

    def levels(self, node: int) -> Array:
        """Return the codes of the categories that the node sends left; none unless it `is_set`."""
        return self.set_levels[slice(*self.set_start[node : node + 2]) if self.has_sets else ...]

    @cached_property
    def _set_members(self) -> Array:
        """Each pair of a node and one of its levels as one number, ascending."""
        return owners(self.set_sizes).astype(np.int64) << 32 | self.set_levels

    def left(self, splits: Any) -> Any:
        """Return the left child of each of these nodes."""
        return splits + self.nodes["step"][splits].astype(np.int64)

    def right(self, splits: Any) -> Any:
        return self.left(splits) + 1

    def child(self, splits: Array, values: Array) -> Array:
        """Return where each of these nodes sends a row that has this value of its feature."""
        goes_right = values > self.threshold[splits]
        if self.has_sets:
            is_code = (values >= 0) & (values < 2**32) & (values == np.floor(values))
            codes = np.where(is_code, values, 0).astype(np.int64)
            pairs = np.asarray(splits, np.int64) << 32 | codes
            found = self._set_members.take(np.searchsorted(self._set_members, pairs), mode="clip")
            goes_right |= self.is_set[splits] & ~(is_code & (found == pairs))
        goes_right = np.where(np.isnan(values), self.missing_right[splits], goes_right)
        return self.left(splits) + goes_right

    def node_at(self, tree: int, path: str) -> int | None:
        """Give the node that turns such as "LRL" lead to from the tree's root, if there is one."""
        node = int(self.starts[tree])
        for turn in path:
            if self.is_leaf[node]:
                return None
            node = int(self.left(node) if turn == "L" else self.right(node))
        return node

    def tree_of(self, nodes: Array) -> Array:
        return np.searchsorted(self.starts, nodes, "right") - 1

    def parents(self) -> Array:
        """Find each node's parent, with -1 at a root."""
        parents, splits = np.full(self.n_nodes, -1), self.splits
        parents[self.left(splits)] = parents[self.right(splits)] = splits
        return parents

    def splits_by_level(self) -> list[Array]:
        """Return the splits at depth 0, 1, 2, ..."""
        levels, nodes = [], self.starts[:-1]
        while len(splits := nodes[~self.is_leaf[nodes]]):
            levels.append(splits)
            nodes = np.concatenate([self.left(splits), self.right(splits)])
        return levels

    def depths(self) -> Array:
        """Find each node's depth, with 0 at a root."""
        depths = np.zeros(self.n_nodes, np.int64)
        for depth, splits in enumerate(self.splits_by_level(), 1):
            depths[self.left(splits)] = depths[self.right(splits)] = depth
        return depths

    def with_features(self, numbers: Array) -> Forest:
        """Return the same trees for a table in which feature j is column `numbers[j]`."""
        nodes = self.nodes.copy()
        nodes["feature"] = np.where(self.is_leaf, 0, numbers[self.feature])
        return replace(self, nodes=nodes)

    def entry_nodes(self) -> Array:
        """Return the leaf that each entry belongs to."""
        return owners(np.diff(self.first_entry))

    def entries_of(self, leaves: Array) -> tuple[Array, Array]:
        """List all entries of these leaves: each one's place in `leaves`, and its index."""
        first = self.first_entry[leaves].astype(np.int64)
        sizes = self.first_entry[leaves + 1] - first
        places = owners(sizes)
        return places, np.arange(len(places)) + (first - offsets(sizes)[:-1])[places]

    @cached_property
    def one_class_a_leaf(self) -> bool:
        """Whether each leaf gives one class a whole vote. Then the soft vote is the hard vote."""
        n_leaves = (self.n_nodes + len(self)) // 2
        has_one_each = self.has_classes and len(self.out_columns) == n_leaves
        return has_one_each and bool(self.values.min() > 0.999)

    def votes(self, output: int = 0) -> Array:
        """The likeliest class at each leaf, the first of equals; meaningless at other nodes."""
        if output not in self._votes:
            self._votes[output] = read_only(self._likeliest(output))
        return self._votes[output]

    def _likeliest(self, output: int) -> Array:
        if self.one_class_a_leaf:
            return self.out_columns.take(self.first_entry[:-1], mode="clip")
        low = sum(self.class_counts[:output])
        mine = (self.out_columns >= low) & (self.out_columns < low + self.class_counts[output])
        node, share = self.entry_nodes()[mine], self.values[mine]
        top, votes = np.zeros(self.n_nodes), np.full(self.n_nodes, LARGEST, np.uint32)
        np.maximum.at(top, node, share)
        on_top = share == top[node]
        np.minimum.at(votes, node[on_top], self.out_columns[mine][on_top] - np.uint32(low))
        return votes

    def answers(self, leaves: Array, output: int) -> Array:
        """Return the vote of each of these leaves, or its mean, for one output."""
        if self.has_classes:
            return self.votes(output).take(leaves)
        return self.values.take(self.first_entry.take(leaves) + output)

    def node_values(self) -> Array:
        """Return what each node would answer as a leaf: (nodes, output columns)."""
        if len(self.inner_values):
            return self.inner_values.copy()
        values = np.zeros((self.n_nodes, self.n_out_columns))
        values[self.entry_nodes(), self.out_columns] = self.values
        for splits in reversed(self.splits_by_level()):
            left, right = self.left(splits), self.right(splits)
            share = self.weight[right] / (self.weight[left] + self.weight[right])
            values[splits] = values[left] + share[:, None] * (values[right] - values[left])
        return values

    def contents(self) -> Iterator[bytes]:
        """What decides the predictions. Fingerprints hash it, so it only grows by new features."""
        for name in "starts", "nodes", "missing_right", "first_entry", "out_columns", "values":
            yield getattr(self, name).tobytes()
        if self.has_sets:
            yield self.set_start.tobytes() + self.set_levels.tobytes()

    def take(self, members: slice) -> Forest:
        """Return some of the trees. Neighbours share their memory with the whole."""
        chosen = range(len(self))[members]
        if chosen.step != 1:
            return Forest.join((self.take(slice(t, t + 1)) for t in chosen), len(chosen))
        starts = self.starts[chosen.start : chosen.stop + 1]
        first_entry = self.first_entry[starts[0] : starts[-1] + 1]
        parts = {name: getattr(self, name)[starts[0] : starts[-1]] for name in BY_NODE}
        parts |= {name: getattr(self, name)[first_entry[0] : first_entry[-1]] for name in BY_ENTRY}
        parts |= {"starts": starts - starts[0], "first_entry": first_entry - first_entry[0]}
        if len(self.inner_values):
            parts["inner_values"] = self.inner_values[starts[0] : starts[-1]]
        if self.has_sets:
            set_start = self.set_start[starts[0] : starts[-1] + 1]
            parts["set_levels"] = levels = self.set_levels[set_start[0] : set_start[-1]]
            parts["set_start"] = set_start - set_start[0] if len(levels) else set_start[:0]
        return replace(self, **parts)

    def __iter__(self) -> Iterator[Forest]:
        return (self.take(slice(t, t + 1)) for t in range(len(self)))

    @staticmethod
    def join(parts: Iterable[Forest], n_trees: int) -> Forest:
        """The parts in one. Each is copied as it arrives, so that memory is not needed twice."""
        arrays: dict[str, Array] = {}
        starts, n_done, n_entries = np.zeros(n_trees + 1, np.int64), 0, 0
        set_sizes, set_levels, inner_values = [], [], []
        for part in parts:
            if len(part) == n_trees:
                return part
            if part.has_sets:
                set_sizes.append(part.set_sizes[part.is_set])
                set_levels.append(part.set_levels)
            if len(part.inner_values):
                inner_values.append((starts[n_done], part.inner_values))
            n_nodes, n_done = starts[n_done], n_done + len(part)
            if max(n_nodes + len(part.nodes), n_entries + len(part.out_columns)) > LARGEST:
                raise ValueError(
                    f"the trees exceed {LARGEST} nodes: lower n_estimators or max_depth"
                )
            starts[n_done - len(part) : n_done + 1] = part.starts + n_nodes
            for name in BY_NODE + BY_ENTRY:
                values, first = getattr(part, name), n_nodes if name in BY_NODE else n_entries
                end = first + len(values)
                expected = end + int(1.1 * end / n_done * (n_trees - n_done))
                if name not in arrays:
                    arrays[name] = np.empty(expected, values.dtype)
                elif end > len(arrays[name]):
                    arrays[name].resize(expected, refcheck=False)
                if name == "first_entry":
                    values = values + n_entries
                _copy(values, arrays[name][first:end])
            n_entries += len(part.out_columns)
        for name, array in arrays.items():
            size = starts[-1] + (name == "first_entry") if name in BY_NODE else n_entries
            array.resize(size, refcheck=False)
        forest = Forest(part.class_counts, starts, **arrays)
        if inner_values:
            values = forest.node_values()
            for first, own in inner_values:
                values[first : first + len(own)] = own
            forest = replace(forest, inner_values=values)
        if set_sizes:
            forest = forest.with_sets(np.concatenate(set_sizes), np.concatenate(set_levels))
        return forest


def offsets(sizes: Array) -> Array:
    """Where each of these pieces starts when they lie in a row, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes, dtype=np.int64)])


def owners(sizes: Array) -> Array:
    """Number the pieces of these sizes, and give each of their items its piece's number."""
    # Where an index has 32 bits, as in a browser, NumPy takes no wider counts.
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.intp, copy=False))


@np.errstate(over="ignore", invalid="ignore")
def as_for_float32(thresholds: Array) -> Array:
    """Move thresholds so that each double goes where it would if it were rounded to float32."""
    nearest = thresholds.astype(np.float32)
    last_left = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    middle = (
        last_left.astype(float) / 2 + np.nextafter(last_left, np.float32(np.inf)).astype(float) / 2
    )
    return np.where(middle.astype(np.float32) == last_left, middle, np.nextafter(middle, -np.inf))


def _copy(source: Array, target: Array) -> None:
    # NumPy copies records field by field, several times slower than their bytes.
    target.view(np.uint8)[:] = source.view(np.uint8)
