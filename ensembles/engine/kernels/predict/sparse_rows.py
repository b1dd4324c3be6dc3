"""Send sparse rows down packed trees in sets: a *batch* is 512 rows, with a bit for each.

Trees on sparse tables are deep, since a split sets only a few rows apart. All the other rows have
a zero there and go the same way, so a whole set of them passes a node in one step.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ...program import BATCH
from ..compiling import U, entry, inner
from ..lanes import WIDTH, words_in_use
from ..words import count_ones, lowest_bit
from .row_sets import get, put
from .walkers import goes_right, inspect
from .walking import COLLECTORS

QUEUE = 2 * BATCH  # no more nodes wait than there are rows


class Rows(NamedTuple):
    """A `SparseTable`."""

    starts: Array
    columns: Array
    values: Array


class Columns(NamedTuple):
    """A batch by its columns. Each that has entries gets a *slot*, and all others share slot 0."""

    slots: Array  # by feature; all 0 between batches
    rows: Array  # by slot: the set of rows that have an entry
    least: Array  # by slot: the least of their values, or -inf if one is missing
    ends: Array  # by slot: where its entries end in `values`
    values: Array


class Queue(NamedTuple):
    """A ring of the nodes that wait, each with the set of rows that have reached it."""

    nodes: Array
    rows: Array
    leaves: Array  # by row: where it has ended


@inner
def turn_to_columns(rows: Rows, start: int, size: int, columns: Columns) -> None:
    (slots, sets, least, ends, values), n_slots = columns, U(1)
    no_rows = get(sets, 0)
    for i in range(size):
        for k in range(rows.starts[start + i], rows.starts[start + i + 1]):
            put(sets, n_slots, no_rows)
            is_new = U(slots[rows.columns[k]] == 0)  # a number, as a branch could not be predicted
            slot = slots[rows.columns[k]] = slots[rows.columns[k]] + is_new * n_slots
            sets[0, slot * U(WIDTH) + U(i >> 6)] |= U(1) << U(i & 63)
            n_slots += is_new
    n_values = 0
    for slot in range(n_slots):
        least[slot], ends[slot] = np.inf, n_values
        for word in range(WIDTH):
            n_values += count_ones(sets[0, slot * U(WIDTH) + U(word)])
    for k in range(rows.starts[start], rows.starts[start + size]):
        slot, value = slots[rows.columns[k]], rows.values[k]
        least[slot] = min(least[slot], value if value == value else -np.inf)
        values[ends[slot]] = value
        ends[slot] += 1


@inner
def look_at_values(links: Links, node: int, slot: int, columns: Columns, right: Array) -> None:
    """Take out of the set `right` those rows whose entry sends them left."""
    first = U(columns.ends[U(slot) - U(1)])
    for word in range(WIDTH):
        with_entry = columns.rows[0, U(slot) * U(WIDTH) + U(word)]
        unsure = right[word] & with_entry
        while unsure:
            row = unsure & (~unsure + U(1))  # its lowest bit
            value = columns.values[first + U(count_ones(with_entry & (row - U(1))))]
            right[word] ^= row * U(not goes_right(links, node, value))
            unsure ^= row
        first += U(count_ones(with_entry))


@inner
def note_leaf(leaf: int, at: int, queue: Queue) -> None:
    words = words_in_use(get(queue.rows, at))
    while words:
        word, words = lowest_bit(words), words & (words - U(1))
        rows = queue.rows[0, U(at) * U(WIDTH) + U(word)]
        while rows:
            queue.leaves[U(64 * word + lowest_bit(rows))], rows = leaf, rows & (rows - U(1))


@inner
def descend(links: Links, root: int, size: int, columns: Columns, queue: Queue) -> None:
    """Find the batch's leaves in one tree."""
    queue.nodes[0], head, tail = root, U(0), U(1)
    for word in range(WIDTH):
        n_rows = min(size - 64 * word, 64)
        queue.rows[0, word] = ~U(0) >> U(64 - n_rows) if n_rows > 0 else U(0)
    while head != tail:
        at, head = head % U(QUEUE), head + U(1)
        node, here = queue.nodes[at], get(queue.rows, at)
        split = links.nodes[node]
        if split["step"] == 0:
            note_leaf(node, at, queue)
            continue
        # Most thresholds lie between zero and all the entries, which then need no look.
        slot = columns.slots[split["feature"]]
        right = here if goes_right(links, node, 0.0) else here & get(columns.rows, slot)
        if not split["threshold"] < columns.least[slot] and slot:
            put(queue.rows, at, right)
            look_at_values(links, node, slot, columns, queue.rows[0, at * U(WIDTH) :])
            right = get(queue.rows, at)
        for turn in range(2):  # each child is written, but waits only if it has rows
            rows = right if turn else here ^ right
            queue.nodes[tail % U(QUEUE)] = U(node) + U(split["step"]) + U(turn)
            put(queue.rows, tail % U(QUEUE), rows)
            tail += U(words_in_use(rows) != 0)


def _entry_for(collect: Callable[..., None]) -> Callable[..., bool]:
    """Return an entry point that does for sparse rows what its namesake in `walking.py` does."""

    def walk_all(
        links: Links, answers: Any, rows: Rows, columns: Columns, queue: Queue, out: Array
    ) -> bool:
        if inspect(rows.values)[1]:
            return False
        n_rows = len(rows.starts) - 1
        for b in range((n_rows + BATCH - 1) // BATCH):
            start, size = b * BATCH, min(BATCH, n_rows - b * BATCH)
            turn_to_columns(rows, start, size, columns)
            for tree in range(len(links.roots)):
                descend(links, links.roots[tree], size, columns, queue)
                collect(queue.leaves, U(0), size, tree, start, answers, out)
            for k in range(rows.starts[start], rows.starts[start + size]):
                columns.slots[rows.columns[k]] = 0
        return True

    walk_all.__name__ = f"{collect.__name__}_sparse"
    return entry(walk_all)


find_leaves = _entry_for(COLLECTORS["find_leaves"])
add_votes = _entry_for(COLLECTORS["add_votes"])
add_values = _entry_for(COLLECTORS["add_values"])
