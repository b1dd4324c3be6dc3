"""The tuned grower. `ensembles/trees/plain.py` is the same algorithm without the tuning.

For each node: sum its rows (`sums.py`), choose a split (`splitting.py`, which searches with
`tile_search.py`, `histogram_search.py` or `ordered_search.py`, and judges with `criteria.py`), and
divide the rows (`dividing.py`). For the commonest case, `counting.py` does all three more quickly.
A table whose columns mostly hold one value is searched and divided by `entry_search.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....base.arrays import Array
from ....trees.criteria import ABSOLUTE_ERROR
from ..compiling import Int, U, entry, inner
from ..lanes import WIDTH
from ..random import bits_at
from .counted_sets import divide_by_category, pack_counted_sets
from .counting import divide_items, place_thresholds
from .criteria import (
    impurity,
    in_target_units,
    summarize,
    summarize_counts,
    unsplit_score,
    write_leaf,
)
from .dividing import divide_rows
from .entry_search import divide_by_entries
from .items import gather_items, regroup, sum_runs
from .levels import divide_by_set, drop_categories, find_levels, number_levels, write_set
from .medians import node_medians
from .ordered_search import needs_order
from .records import (
    LEFT,
    RIGHT,
    UNSEEN,
    Block,
    Controls,
    Counting,
    Extras,
    Grown,
    Growth,
    Member,
    NodeSums,
    Queues,
    Ranked,
    Search,
    Sparse,
    Summary,
)
from .splitting import choose_by_counts, choose_by_entries, choose_split
from .tile_search import SMALL_NODE

# Nodes that wait to be split, when a tree grows best first, lie in a binary heap.


@inner
def comes_before(nodes: Array, a: int, b: int) -> bool:
    """Tell whether `a` goes first: by the larger fall in impurity, and of equals the older."""
    first, second = nodes[a]["decrease"], nodes[b]["decrease"]
    return first > second or (first == second and a < b)


@inner
def push(heap: Array, size: int, nodes: Array, node: int) -> None:
    at = size
    while at > 0 and comes_before(nodes, node, heap[(at - 1) >> 1]):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = node


@inner
def pop(heap: Array, size: int, nodes: Array) -> int:
    top, last, at = heap[0], heap[size - 1], 0
    while 2 * at + 1 < size - 1:
        child = 2 * at + 1
        child += comes_before(nodes, heap[child + 1], heap[child])
        if not comes_before(nodes, heap[child], last):
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return top


@inner
def gather_rows(member: Member, rows: Array, _: Extras | None) -> tuple[int, float]:
    """List the rows that were drawn and have weight; returns their number and their weight."""
    n_rows, total = 0, 0.0
    for row in range(len(member.counts)):
        weight = member.counts[row] * (member.weights[row] if len(member.weights) else 1.0)
        rows[U(n_rows)] = row
        n_rows += weight > 0.0
        total += weight
    return n_rows, total


@inner
def open_node(node: Any, start: int, stop: int, depth: int, path: np.uint64) -> None:
    node["start"], node["stop"], node["depth"], node["path"] = start, stop, depth, path
    node["step"] = node["middle"] = 0


@inner
def divide(
    node: Any, cut: float, by_rank: bool, summary: Summary, growth: Growth, extras: Extras | None
) -> int:
    """Move the node's rows to their sides, and return how many go left."""
    data, member, controls, sums, search, queues = growth
    rows, feature = queues.rows[node["start"] : node["stop"]], node["feature"]
    if extras is not None:  # noqa: SIM102 (numba drops this branch only if the test stands alone)
        if extras.categorical[feature]:
            levels, hint, is_random = extras.levels, extras.hints[WIDTH], controls.random_thresholds
            codes = extras.codes.table[extras.codes.place[feature]]
            n_levels = find_levels(codes, rows, member, sums, levels)
            number_levels(feature, hint, is_random, len(rows), n_levels, sums, summary, levels)
            right = queues.spare_rows
            return divide_by_set(rows, right, node, cut, summary.weight, n_levels, levels)
    by_rank = by_rank and not needs_order(feature, controls, extras)
    return divide_rows(data, rows, search, queues.spare_rows, node, cut, by_rank)


@inner
def is_within_limits(node: Any, controls: Controls) -> bool:
    return node["count"] >= controls.min_split and node["depth"] < controls.max_depth


def _examining(choose: Callable[..., Any], divide: Callable[..., int]) -> Callable[..., int]:
    """Return the step that deals with one node, for a kind of table that has these two steps."""

    @inner
    def examine(
        at: int, may_split: bool, tree_weight: float, n_entries: int, growth: Growth, extras: Any
    ) -> int:
        """Give node `at` a split and divide its rows, or else make it a leaf.

        Return how many entries the leaf wrote, so 0 for a split.
        """
        _, member, controls, sums, search, queues = growth
        node = queues.nodes[at]
        rows = queues.rows[node["start"] : node["stop"]]
        min_weight = controls.min_weight_fraction * tree_weight
        summary = summarize(member, rows, controls, min_weight, sums)
        node["count"], node["weight"] = summary.n_drawn, summary.weight / summary.weight_scale
        node["impurity"], unsplit = 0.0, 0.0
        if extras is not None:  # noqa: SIM102
            if controls.criterion == ABSOLUTE_ERROR:
                unsplit = -node_medians(member.targets, rows, at, sums, summary, search, extras)
        if summary.target_scale > 0.0:  # not pure
            if controls.criterion != ABSOLUTE_ERROR:
                unsplit = unsplit_score(sums, summary)
            node["impurity"] = impurity(len(rows), sums, summary, unsplit)
            if may_split and is_within_limits(node, controls):
                by_rank = len(rows) > SMALL_NODE and not controls.random_thresholds
                score, cut = choose(rows, node, by_rank, summary, unsplit, growth, extras)
                gain = in_target_units(
                    controls.criterion, max(score - unsplit, 0.0), summary.target_scale
                )
                node["decrease"] = gain / summary.weight_scale / summary.n_outputs
                if score > -np.inf and node["decrease"] / tree_weight >= controls.min_decrease:
                    n_left = divide(node, cut, by_rank, summary, growth, extras)
                    node["middle"] = Int(node["start"]) + n_left
                    return 0
        # A leaf has no more use for its slice of the rows, and notes that of its entries there.
        n_written = write_leaf(sums, summary, queues.entries, n_entries)
        node["start"], node["stop"] = n_entries, n_entries + n_written
        return n_written

    return examine


examine_rows = _examining(choose_split, divide)
examine_entries = _examining(choose_by_entries, divide_by_entries)


@inner
def divide_by_counts(
    at: int, cut: float, summary: Summary, growth: Growth, counting: Counting, extras: Extras | None
) -> int:
    node = growth.queues.nodes[at]
    items = growth.queues.rows[node["start"] : node["stop"]]
    if extras is not None:  # noqa: SIM102 (as in `divide`)
        if extras.categorical[node["feature"]]:
            return divide_by_category(items, at, growth, counting, extras)
    return divide_items(items, node, Int(cut), summary, growth, counting)


@inner
def examine_by_counts(
    at: int, may_split: bool, tree_weight: float, n_entries: int, growth: Growth, counting: Counting
) -> int:
    """Do the same with the search of `counting.py`."""
    _, _, controls, sums, _, queues = growth
    node = queues.nodes[at]
    items = queues.rows[node["start"] : node["stop"]]
    if not may_split and node["middle"]:  # best first, its turn never came
        regroup(items, Int(node["middle"]) - Int(node["start"]), queues.spare_rows)
    n_present, n_draws = sum_runs(items, sums, counting)
    summary = summarize_counts(
        n_present, n_draws, controls, controls.min_weight_fraction * tree_weight
    )
    node["count"], node["weight"], node["impurity"] = n_draws, n_draws, 0.0
    if n_present > 1:
        unsplit = unsplit_score(sums, summary)
        node["impurity"] = impurity(len(items), sums, summary, unsplit)
        if may_split and is_within_limits(node, controls):
            score, cut = choose_by_counts(
                items, node, summary, unsplit, growth, counting, counting.extras
            )
            node["decrease"] = max(score - unsplit, 0.0)
            if score > -np.inf and node["decrease"] / tree_weight >= controls.min_decrease:
                n_left = divide_by_counts(at, cut, summary, growth, counting, counting.extras)
                node["middle"] = Int(node["start"]) + n_left
                return 0
    n_written = write_leaf(sums, summary, queues.entries, n_entries)
    node["start"], node["stop"] = n_entries, n_entries + n_written
    return n_written


@inner
def pack_tree(nodes: Array, entries: Array, out: Grown, first: int) -> None:
    """Copy a tree to `out`, from node `first` on."""
    n_entries = U(out.first_entry[first])
    for i in range(len(nodes)):
        node, at = nodes[i], U(first + i)
        if node["step"] == 0:
            node["feature"], node["threshold"], node["missing_side"] = 0, np.inf, LEFT
            for k in range(node["start"], node["stop"]):
                out.out_columns[n_entries] = entries[k]["out_column"]
                out.values[n_entries] = entries[k]["value"]
                n_entries += U(1)
        elif node["missing_side"] == UNSEEN:  # then they follow the heavier child
            left = i + Int(node["step"])
            node["missing_side"] = nodes[left + 1]["weight"] > nodes[left]["weight"]
        packed = out.nodes[at]
        packed["feature"], packed["step"] = node["feature"], node["step"]
        packed["threshold"] = node["threshold"] + 0.0  # -0.0 too, so equal trees have equal bytes
        out.missing_right[at], out.counts[at] = node["missing_side"], node["count"]
        out.weights[at], out.impurities[at] = node["weight"], node["impurity"]
        out.first_entry[at + U(1)] = n_entries


@inner
def pack_sets(queues: Queues, n_nodes: int, first: int, extras: Extras) -> None:
    """Copy out the tree's sets."""
    for i in range(n_nodes):
        node, size = queues.nodes[i], 0
        if node["step"] and node["threshold"] != node["threshold"]:
            left_rows = queues.rows[node["start"] : node["middle"]]
            codes = extras.codes.table[extras.codes.place[node["feature"]]]
            size = write_set(codes, left_rows, extras.levels)
        extras.levels.out_sizes[first + i] = size


@inner
def pack_medians(n_nodes: int, first: int, extras: Extras) -> None:
    for i in range(n_nodes):
        for output in range(len(extras.medians.place)):
            extras.medians.out[first + i, output] = extras.medians.by_node[i, output]


def _entry_for(name: str, gather: Callable[..., Any], examine: Callable[..., int]) -> Any:
    """Return an entry point that grows trees with these two steps, which are given `more`."""
    by_counts, may_have_sets = examine is examine_by_counts, examine is not examine_entries

    @inner
    def grow_tree(growth: Growth, more: Any) -> int:
        """Grow one tree into `queues.nodes`, and return how many it has."""
        _, member, controls, _, search, queues = growth
        nodes, stack = queues.nodes, queues.stack
        n_rows, tree_weight = gather(member, queues.rows, more)
        open_node(nodes[0], 0, n_rows, 0, U(0))
        stack[0] = 0
        n_nodes, n_stacked, n_waiting, n_entries = 1, 1, 0, 0

        while (n_stacked or n_waiting) and not search.stop[0]:
            has_room = controls.max_leaves == 0 or n_nodes + 1 < 2 * controls.max_leaves
            has_waited = n_stacked == 0
            if has_waited:
                at = pop(queues.heap, n_waiting, nodes)
                n_waiting -= 1
            else:
                n_stacked -= 1
                at = stack[n_stacked]
            node = nodes[at]

            if not (has_waited and has_room):
                n_written = examine(Int(at), has_room, tree_weight, n_entries, growth, more)
                n_entries += n_written
                if n_written:
                    continue
                if controls.max_leaves:  # best first: its split waits until none is better
                    push(queues.heap, n_waiting, nodes, at)
                    n_waiting += 1
                    continue

            start, middle, end = Int(node["start"]), Int(node["middle"]), Int(node["stop"])
            node["step"], depth = n_nodes - Int(at), Int(node["depth"]) + 1
            open_node(nodes[n_nodes], start, middle, depth, bits_at(node["path"], LEFT))
            open_node(nodes[n_nodes + 1], middle, end, depth, bits_at(node["path"], RIGHT))
            stack[n_stacked], stack[n_stacked + 1] = n_nodes + 1, n_nodes
            n_nodes, n_stacked = n_nodes + 2, n_stacked + 2
        return n_nodes

    def grow_trees(
        data: Ranked | Sparse,
        block: Block,
        controls: Controls,
        sums: NodeSums,
        search: Search,
        queues: Queues,
        out: Grown,
        extras: Extras | None,
        more: Any,
    ) -> None:
        """Grow the block's trees one after another. Each must have drawn a row with weight."""
        out.starts[0] = out.first_entry[0] = 0
        for t in range(len(block.keys)):
            member = Member(
                block.classes[t % len(block.classes)],
                block.targets[t % len(block.targets)],
                block.counts[t % len(block.counts)],
                block.weights[t % len(block.weights)],
                block.columns[t % len(block.columns)],
                block.by_class[t % len(block.by_class)],
                block.keys[t],
            )
            growth = Growth(data, member, controls, sums, search, queues)
            if extras is not None:  # noqa: SIM102 (as in `divide`)
                if may_have_sets:
                    drop_categories(t, growth.data.X, extras.codes, False)
            n_nodes = grow_tree(growth, more)
            if search.stop[0]:
                break
            if by_counts:
                place_thresholds(queues.nodes[:n_nodes], growth.data.X)
            if extras is not None:
                pack_medians(n_nodes, out.starts[t], extras)
                if by_counts:
                    pack_counted_sets(queues.nodes[:n_nodes], out.starts[t], more, extras)
                elif may_have_sets:
                    pack_sets(queues, n_nodes, out.starts[t], extras)
                if may_have_sets:
                    drop_categories(t, growth.data.X, extras.codes, True)
            pack_tree(queues.nodes[:n_nodes], queues.entries, out, out.starts[t])
            out.starts[t + 1] = out.starts[t] + n_nodes

    return entry(grow_trees, name)


# Compiled apart, so that a fit waits for none of the code that it does not need.
grow_block = _entry_for("grow_block", gather_rows, examine_rows)
grow_block_with_extras = _entry_for("grow_block_with_extras", gather_rows, examine_rows)
grow_block_by_counts = _entry_for("grow_block_by_counts", gather_items, examine_by_counts)
grow_block_by_counts_with_sets = _entry_for(
    "grow_block_by_counts_with_sets", gather_items, examine_by_counts
)
grow_sparse_block = _entry_for("grow_sparse_block", gather_rows, examine_entries)
grow_sparse_block_with_extras = _entry_for(
    "grow_sparse_block_with_extras", gather_rows, examine_entries
)
