"""Send sparse rows down packed trees, 64 at a time: a *batch* is a word, with a bit for each row.

Trees on sparse tables are deep, since a split sets only a few rows apart. All the other rows have
a zero there and go the same way, so a whole set of them passes a node in one step.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import Int, U, entry, inner
from ..lanes import count_ones, lowest_bit
from .walking import COLLECTORS, inspect, is_in_set

BATCH = 64
TREES = 12  # go side by side, so that a level has nodes enough to hide the waits for memory

# A feature in the present batch: the rows that have an entry, the least of those values (-inf if
# one is missing), and where they start in `Batch.values`.
COLUMN = np.dtype([("rows", "u8"), ("least", "f8"), ("first", "u4")], align=True)
# A node, with the set of rows that have reached it.
VISIT = np.dtype([("rows", "u8"), ("node", "u4"), ("tree", "u4")], align=True)
# Those of its rows that go right, those of which that is not yet known, and the node's step.
DIVISION = np.dtype([("right", "u8"), ("unsure", "u8"), ("step", "u4")], align=True)


class Rows(NamedTuple):
    """A `SparseTable`."""

    starts: Array
    columns: Array
    values: Array


class Batch(NamedTuple):
    """Scratch space."""

    slots: Array  # by feature: its place in `columns`; all 0 between batches
    columns: Array  # COLUMN; the first has no rows, and stands for all features without an entry
    values: Array  # the entries, column after column
    levels: Array  # VISIT (2, nodes): those of the present level that have rows, and of the next
    divisions: Array  # DIVISION, for each node of the present level
    ends: Array  # VISIT: the leaves of all levels
    leaves: Array  # by tree and row


@inner
def turn_to_columns(rows: Rows, start: int, size: int, batch: Batch) -> None:
    n_columns = U(0)
    for i in range(size):
        for k in range(rows.starts[start + i], rows.starts[start + i + 1]):
            batch.columns[n_columns + U(1)]["rows"] = 0
            slot = U(batch.slots[rows.columns[k]])
            is_new = U(slot == 0)  # as a number, since a branch could not be predicted
            n_columns += is_new
            slot = batch.slots[rows.columns[k]] = slot + is_new * n_columns
            batch.columns[slot]["rows"] |= U(1) << U(i)
    n_values = 0
    for slot in range(n_columns + U(1)):
        column = batch.columns[U(slot)]
        column["first"], column["least"] = n_values, np.inf
        n_values += count_ones(column["rows"])
    for i in range(size):
        for k in range(rows.starts[start + i], rows.starts[start + i + 1]):
            column, value = batch.columns[batch.slots[rows.columns[k]]], rows.values[k]
            column["least"] = min(column["least"], value if value == value else -np.inf)
            batch.values[U(column["first"] + place_of(i, column["rows"]))] = value


@inner
def place_of(row: int, rows: np.uint64) -> int:
    """Count the rows of a set that come before this one."""
    return count_ones(rows & ((U(1) << U(row)) - U(1)))


@inner
def goes_right(links: Links, node: int, value: float) -> bool:
    threshold = links.nodes[node]["threshold"]
    if value != value:
        return links.missing_right[node]
    if threshold != threshold:
        return not is_in_set(links, node, value)
    return value > threshold


@inner
def divide_roughly(links: Links, visit: Any, batch: Batch, division: Any) -> None:
    """Send all rows with an entry right. Most thresholds lie below all entries, so that is it."""
    node, here = links.nodes[visit["node"]], visit["rows"]
    column = batch.columns[batch.slots[node["feature"]]]
    with_entry = here & column["rows"] & U(-Int(node["step"] != 0))  # none at a leaf
    division["step"] = node["step"]
    division["right"] = here if goes_right(links, visit["node"], 0.0) else with_entry
    division["unsure"] = with_entry & U(-Int(not node["threshold"] < column["least"]))


@inner
def sent_left(links: Links, node: int, rows: np.uint64, batch: Batch) -> np.uint64:
    """Look at the entries of these rows, and return those that go left."""
    column, left = batch.columns[batch.slots[links.nodes[node]["feature"]]], U(0)
    while rows:
        row, rows = lowest_bit(rows), rows & (rows - U(1))
        value = batch.values[U(column["first"] + place_of(row, column["rows"]))]
        left |= U(not goes_right(links, node, value)) << U(row)
    return left


@inner
def note(visit: Any, tree: int, node: int, rows: np.uint64) -> None:
    visit["tree"], visit["node"], visit["rows"] = tree, node, rows


@inner
def descend(links: Links, roots: Array, size: int, batch: Batch) -> None:
    """Find the batch's leaves in these trees, level by level.

    Each node is written to the lists of the leaves and its children to that of the next level. A
    list advances only where it should, since a branch could not be predicted.
    """
    level, below, ends = batch.levels[0], batch.levels[1], batch.ends
    for tree in range(len(roots)):
        note(level[tree], tree, roots[tree], ~U(0) >> U(BATCH - size))
    n_nodes, n_ends = U(len(roots)), U(0)
    while n_nodes:
        for i in range(n_nodes):
            divide_roughly(links, level[i], batch, batch.divisions[i])
        n_below = U(0)
        for i in range(n_nodes):
            tree, node, here = level[i]["tree"], level[i]["node"], level[i]["rows"]
            right, step = batch.divisions[i]["right"], batch.divisions[i]["step"]
            if batch.divisions[i]["unsure"]:
                right ^= sent_left(links, node, batch.divisions[i]["unsure"], batch)
            note(ends[n_ends], tree, node, here)
            n_ends += U(step == 0)
            note(below[n_below], tree, node + step, here ^ right)
            n_below += U(here != right) & U(step != 0)
            note(below[n_below], tree, node + step + 1, right)
            n_below += U(right != 0)
        level, below, n_nodes = below, level, n_below

    while n_ends:  # each round takes one row of every leaf that still has any
        n_kept = U(0)
        for i in range(n_ends):
            tree, node, here = ends[i]["tree"], ends[i]["node"], ends[i]["rows"]
            batch.leaves[U(tree * BATCH + lowest_bit(here))] = node
            note(ends[n_kept], tree, node, here & (here - U(1)))
            n_kept += U(here & (here - U(1)) != 0)
        n_ends = n_kept


def _entry_for(collect: Callable[..., None]) -> Callable[..., bool]:
    """Return an entry point that does for sparse rows what its namesake in `walking.py` does."""

    def walk_all(links: Links, answers: Any, rows: Rows, batch: Batch, out: Array) -> bool:
        if inspect(rows.values)[1]:
            return False
        n_rows = len(rows.starts) - 1
        for b in range((n_rows + BATCH - 1) // BATCH):
            start, size = b * BATCH, min(BATCH, n_rows - b * BATCH)
            turn_to_columns(rows, start, size, batch)
            for g in range((len(links.roots) + TREES - 1) // TREES):
                roots = links.roots[g * TREES : (g + 1) * TREES]
                descend(links, roots, size, batch)
                for t in range(len(roots)):
                    collect(batch.leaves, U(t * BATCH), size, g * TREES + t, start, answers, out)
            for k in range(rows.starts[start], rows.starts[start + size]):
                batch.slots[rows.columns[k]] = 0
        return True

    walk_all.__name__ = f"{collect.__name__}_sparse"
    return entry(walk_all)


find_leaves = _entry_for(COLLECTORS["find_leaves"])
add_votes = _entry_for(COLLECTORS["add_votes"])
add_values = _entry_for(COLLECTORS["add_values"])
