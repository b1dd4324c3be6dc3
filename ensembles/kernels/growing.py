"""The tuned grower. `ensembles/trees/plain.py` is the same algorithm without the tuning.

For each node: tally its rows (`tally.py`), choose a split (`splitting.py`, which searches with
`tile_search.py` or `histogram_search.py` and judges with `scores.py`), and divide the rows.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import heap
from .compiling import Array, entry, inner
from .random import bits_at
from .records import LEFT, RIGHT, UNSEEN, Member, Queues, Search, Settings, Tally
from .splitting import choose_split, divide_rows
from .tally import impurity, summarize, unsplit_score, write_leaf


@inner
def gather_rows(member: Member, rows: Array) -> tuple[int, float]:
    """List the rows that were drawn and have weight; returns their number and their weight."""
    n_rows, total = 0, 0.0
    for row in range(len(member.counts)):
        weight = member.counts[row] * (member.weights[row] if len(member.weights) else 1.0)
        rows[np.uint64(n_rows)] = row
        n_rows += weight > 0.0
        total += weight
    return n_rows, total


@inner
def open_node(node: Any, start: int, stop: int, depth: int, path: np.uint64) -> None:
    node["start"], node["stop"], node["depth"], node["path"] = start, stop, depth, path
    node["step"] = 0


@inner
def grow_tree(
    member: Member,
    settings: Settings,
    tally: Tally,
    search: Search,
    queues: Queues,
    nodes: Array,
    cancelled: Array,
) -> int:
    """Grow one tree into `nodes`, and return how many it has."""
    n_rows, tree_weight = gather_rows(member, queues.rows)
    open_node(nodes[0], 0, n_rows, 0, np.uint64(0))
    queues.stack[0] = 0
    n_nodes, n_stacked, n_waiting, n_entries = 1, 1, 0, 0
    min_weight = settings.min_weight_fraction * tree_weight

    while (n_stacked or n_waiting) and not cancelled[0]:
        is_full = settings.max_leaves > 0 and n_nodes + 1 >= 2 * settings.max_leaves
        has_split = n_stacked == 0 and not is_full
        if n_stacked:
            n_stacked -= 1
            at = queues.stack[n_stacked]
        else:
            at = heap.pop(queues.heap, n_waiting, nodes)
            n_waiting -= 1
        node = nodes[at]
        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        rows = queues.rows[start:stop]

        if not has_split:
            summary = summarize(member, rows, settings, min_weight, tally)
            node["count"], node["weight"] = summary.count, summary.weight / summary.weight_scale
            node["impurity"] = 0.0
            if summary.target_scale > 0.0:  # not pure
                unsplit = unsplit_score(tally, summary)
                node["impurity"] = impurity(member.y, rows, tally, summary, unsplit)
                may_split = summary.count >= settings.min_split and not is_full
                if may_split and node["depth"] < settings.max_depth:
                    score = choose_split(member, rows, node, settings, tally, summary, search)
                    gain = max(score - unsplit, 0.0) / summary.target_scale / summary.target_scale
                    node["decrease"] = gain / summary.weight_scale / summary.n_outputs
                    is_enough = node["decrease"] / tree_weight >= settings.min_decrease
                    has_split = score > -np.inf and is_enough
            if not has_split:
                # A leaf has no more use for its slice of rows, and notes its entries there.
                node["start"] = n_entries
                n_entries += write_leaf(tally, summary, queues.entries, n_entries)
                node["stop"] = n_entries
                continue
            if settings.max_leaves:
                heap.push(queues.heap, n_waiting, nodes, at)
                n_waiting += 1
                continue

        centre_cut = not settings.random_thresholds
        middle = start + divide_rows(member.X, rows, queues.spare_rows, node, centre_cut)
        node["step"], depth = n_nodes - at, np.int64(node["depth"]) + 1
        open_node(nodes[n_nodes], start, middle, depth, bits_at(node["path"], np.int64(LEFT)))
        open_node(nodes[n_nodes + 1], middle, stop, depth, bits_at(node["path"], np.int64(RIGHT)))
        queues.stack[n_stacked], queues.stack[n_stacked + 1] = n_nodes + 1, n_nodes
        n_nodes, n_stacked = n_nodes + 2, n_stacked + 2
    return n_nodes


@inner
def finish_tree(nodes: Array, found: Array, entries: Array, n_entries: int) -> int:
    """Copy the leaves' entries in node order, and settle the sides that no row decided."""
    for at in range(len(nodes)):
        node = nodes[at]
        node["first_entry"] = n_entries
        if node["step"] == 0:
            node["feature"], node["threshold"], node["missing_side"] = 0, np.inf, LEFT
            for k in range(node["start"], node["stop"]):
                entries[n_entries] = found[k]
                n_entries += 1
        elif node["missing_side"] == UNSEEN:
            left = at + np.int64(node["step"])
            node["missing_side"] = nodes[left + 1]["weight"] > nodes[left]["weight"]
    return n_entries


@entry
def grow_block(
    X: Array,
    ranks: Array,
    y: Array,
    counts: Array,
    weights: Array,
    columns: Array,
    keys: Array,
    settings: Settings,
    tally: Tally,
    search: Search,
    queues: Queues,
    nodes: Array,
    entries: Array,
    tree_ends: Array,
    cancelled: Array,
) -> int:
    """Grow a tree for each row of `keys`, one after another; returns the number of entries.

    `y`, `counts`, `weights` and `columns` have a row for each member, or one row for all.
    Every member must have drawn a row with weight.
    """
    n_nodes, n_entries = 0, 0
    for t in range(len(keys)):
        member = Member(
            X,
            ranks,
            y[t % len(y)],
            counts[t % len(counts)],
            weights[t % len(weights)],
            columns[t % len(columns)],
            keys[t, 0],
            keys[t, 1],
            keys[t, 2],
        )
        size = grow_tree(member, settings, tally, search, queues, nodes[n_nodes:], cancelled)
        if cancelled[0]:
            break
        n_entries = finish_tree(nodes[n_nodes : n_nodes + size], queues.entries, entries, n_entries)
        n_nodes += size
        tree_ends[t] = n_nodes
    return n_entries
