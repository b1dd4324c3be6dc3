"""Take many pairs of a tree and a row, the *walkers*, down to their leaves.

One walk is a chain of loads that each wait for the last, and its turns cannot be predicted. So the
walkers go side by side, eight to a vector, a step each in turn and without a branch. One that has
reached its leaf steps on the spot until it is dropped from the list.

A walker is one word: its node, the place of its row, and its own number.
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import Int, U, inner
from ..lanes import (
    WIDTH,
    Bits,
    Lanes,
    Mask,
    as_bits,
    as_floats,
    full,
    listed,
    listed_pairs,
    load,
    n_vectors,
    store,
    where,
)

# The rows of the table that `walk` works in. LEAF is by a walker's number, the others by its place.
WALKER, THRESHOLD, STEP, CELL, LEAF = range(5)
STEPS = 3  # between two clear-outs of the list
FEW_WALKERS = 24  # so few wait for their loads, and vectors would only lengthen the wait
LOW_HALF, ROW_SHIFT, NUMBER_SHIFT = U(2**32 - 1), U(32), U(48)
ROW_BITS = U(2**16 - 1)


@inner
def walker_at(node: int, row: int, number: int) -> np.uint64:
    return U(node) | U(row) << ROW_SHIFT | U(number) << NUMBER_SHIFT


@inner
def inspect(values: Array) -> tuple[bool, bool]:
    """Tell whether any value is missing, and whether any is infinite."""
    is_odd = False
    for i in range(len(values)):
        is_odd |= not abs(values[i]) < np.inf
    any_missing, any_infinite = False, False
    for i in range(len(values) if is_odd else 0):
        any_missing |= values[i] != values[i]
        any_infinite |= abs(values[i]) == np.inf
    return any_missing, any_infinite


@inner
def is_in_set(links: Links, node: int, value: float) -> bool:
    """Tell whether the node's set holds the value, by a binary search of a fixed length."""
    at = U(links.set_start[node])
    size = U(links.set_start[U(node) + U(1)]) - at
    while size > 1:
        half = size >> U(1)
        at += half * U(links.set_levels[at + half] <= value)
        size -= half
    return links.set_levels[at] == value


@inner
def goes_right(links: Links, node: int, value: float) -> bool:
    threshold = links.nodes[node]["threshold"]
    if (value != value) | (threshold != threshold):  # one comparison
        return links.missing_right[node] if value != value else not is_in_set(links, node, value)
    return value > threshold


@inner
def read_nodes(nodes: Array, strides: tuple[int, int], table: Array, n: int) -> None:
    """Note what each walker's node asks. A loop of its own lets many loads wait at once."""
    row_stride, feature_stride = U(strides[0]) & LOW_HALF, U(strides[1]) & LOW_HALF
    for vector in range(n_vectors(Int(n))):
        at = vector * WIDTH
        threshold, feature_and_step = listed_pairs(nodes, table, WALKER, at)
        row = load(table, WALKER, at) >> ROW_SHIFT & ROW_BITS
        store(table, THRESHOLD, at, threshold)
        store(table, STEP, at, feature_and_step >> U(32))
        store(table, CELL, at, row * row_stride + (feature_and_step & LOW_HALF) * feature_stride)


@inner
def is_listed(sets: Bits, values: Lanes) -> Mask:
    """Tell for eight sets, of a bit for each category, which of them hold their value."""
    shifted = values + 2.0**52  # which brings a whole number into the last bits
    code = as_bits(shifted) ^ as_bits(full(2.0**52))
    is_code = (code < U(64)) & (shifted - 2.0**52 == values)
    return is_code & (sets >> (code & U(63)) & U(1) != U(0))


@inner
def take_turns(
    links: Links, cells: Array, any_missing: bool, has_sets: bool, table: Array, n: int
) -> None:
    for vector in range(n_vectors(Int(n))):
        at = vector * WIDTH
        value, threshold = listed(cells, table, CELL, at), as_floats(load(table, THRESHOLD, at))
        turns = value > threshold
        if has_sets:
            # A set's threshold sends all right, and a threshold's set is empty.
            sets = listed(links.set_bits, table, WALKER, at)
            turns = (turns | (threshold != threshold)) ^ is_listed(sets, value)
        if any_missing:
            missing_right = listed(links.missing_right, table, WALKER, at) != U(0)
            turns = turns & (value == value) | missing_right & (value != value)
        left = load(table, WALKER, at) + load(table, STEP, at)
        store(table, WALKER, at, where(turns, left + U(1), left))


@inner
def step_singly(links: Links, cells: Array, strides: tuple[int, int], table: Array, n: int) -> None:
    """Take a step without vectors: for a few walkers, or for sets that do not fit into a word."""
    for i in range(n):
        walker = table[WALKER, i]
        at, row = walker & LOW_HALF, walker >> ROW_SHIFT & ROW_BITS
        node = links.nodes[at]
        value = cells[row * U(strides[0]) + U(node["feature"]) * U(strides[1])]
        table[WALKER, i] = walker + U(node["step"]) + U(goes_right(links, at, value))
        table[STEP, i] = node["step"]


@inner
def walk(
    links: Links, cells: Array, strides: tuple[int, int], any_missing: bool, table: Array, n: int
) -> None:
    """Take the first `n` of `table[WALKER]` to their `table[LEAF]`.

    `strides` are the distances in `cells` between two rows, and between two features.
    """
    walkers, steps, leaves, n_walking = table[WALKER], table[STEP], table[LEAF], U(n)
    has_sets = len(links.set_levels) > 0
    has_long_sets = has_sets and len(links.set_bits) == 0
    while n_walking:
        store(table, WALKER, n_walking, walkers[0])  # fills up the last vector
        for _ in range(STEPS):
            if n_walking <= FEW_WALKERS or has_long_sets:
                step_singly(links, cells, strides, table, n_walking)
                continue
            read_nodes(links.nodes, strides, table, n_walking)
            if has_sets or any_missing:
                take_turns(links, cells, any_missing, has_sets, table, n_walking)
            else:  # constants make the loop shorter
                take_turns(links, cells, False, False, table, n_walking)
        n_kept = U(0)
        for i in range(n_walking):
            walker = walkers[n_kept] = walkers[i]
            leaves[walker >> NUMBER_SHIFT] = walker & LOW_HALF
            n_kept += U(steps[i] != 0)
        n_walking = n_kept
