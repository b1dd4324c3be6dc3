"""Send rows down packed trees.

One walk is a chain of loads that each wait for the last, and its turns cannot be predicted. So
many (tree, row) pairs, the *walkers*, go side by side, a step each in turn and without a
branch. A walker that has reached its leaf steps on the spot until it is dropped from the list.

`room` is scratch space, (4, walkers) of uint32. Each entry point returns False, with its output
unfinished, if it meets an infinite value.
"""

from __future__ import annotations

import numpy as np

from .compiling import Array, U, entry, inner

AT, OFFSET, WALKER, LEAF = range(4)  # a walker's node, its row's place in X, its number, its end
STEPS = 4  # between two clear-outs of the list


@inner
def inspect(values: Array) -> tuple[bool, bool]:
    """(any missing, any infinite)"""
    any_missing, any_infinite = False, False
    for i in range(len(values)):
        any_missing |= values[i] != values[i]
        any_infinite |= abs(values[i]) == np.inf
    return any_missing, any_infinite


@inner
def walk(
    nodes: Array, missing_right: Array, values: Array, any_missing: bool, room: Array, n: int
) -> None:
    """Take the first `n` walkers from `room[AT]` to their leaves, and list those in `room[LEAF]`."""
    at, offset, walker, leaf = room[AT], room[OFFSET], room[WALKER], room[LEAF]
    for i in range(n):
        walker[i] = i
    n_walking = U(n)
    while n_walking:
        for _ in range(STEPS):
            for i in range(n_walking):
                node = nodes[at[i]]
                value = values[U(offset[i]) + U(node["feature"])]
                turn = U(value > node["threshold"])
                if any_missing:
                    turn |= U(value != value) & U(missing_right[at[i]])
                at[i] = U(at[i]) + U(node["step"]) + turn
        n_kept = U(0)
        for i in range(n_walking):
            here, who = at[i], walker[i]
            leaf[who], at[n_kept], walker[n_kept], offset[n_kept] = here, here, who, offset[i]
            n_kept += U(nodes[here]["step"] != 0)
        n_walking = n_kept


@inner
def walk_tile(
    nodes: Array,
    missing_right: Array,
    roots: Array,
    values: Array,
    n_rows: int,
    any_missing: bool,
    room: Array,
) -> None:
    """Leave in `room[LEAF, tree * n_rows + row]` the leaf of each tree for each row."""
    n_features = len(values) // n_rows
    for tree in range(len(roots)):
        for row in range(n_rows):
            room[AT, U(tree * n_rows + row)] = roots[tree]
            room[OFFSET, U(tree * n_rows + row)] = row * n_features
    walk(nodes, missing_right, values, any_missing, room, len(roots) * n_rows)


@entry
def find_leaves(
    nodes: Array, missing_right: Array, roots: Array, values: Array, room: Array, out: Array
) -> bool:
    """Set `out[tree, row]` to the leaf's index in `nodes`. `values` is X, flattened."""
    any_missing, any_infinite = inspect(values)
    n_rows = out.shape[1]
    stride = room.shape[1] // n_rows
    for first in range(0, 0 if any_infinite else len(roots), stride):
        some = roots[first : first + stride]
        walk_tile(nodes, missing_right, some, values, n_rows, any_missing, room)
        for tree in range(len(some)):
            for row in range(n_rows):
                out[first + tree, row] = room[LEAF, U(tree * n_rows + row)]
    return not any_infinite


@entry
def add_votes(
    nodes: Array,
    missing_right: Array,
    roots: Array,
    votes: Array,
    values: Array,
    room: Array,
    out: Array,
) -> bool:
    """Add to `out[row, class]` the trees that vote for it; `votes` has each leaf's class."""
    any_missing, any_infinite = inspect(values)
    n_rows = len(out)
    stride = room.shape[1] // n_rows
    for first in range(0, 0 if any_infinite else len(roots), stride):
        some = roots[first : first + stride]
        walk_tile(nodes, missing_right, some, values, n_rows, any_missing, room)
        for tree in range(len(some)):
            for row in range(n_rows):
                out[row, votes[room[LEAF, U(tree * n_rows + row)]]] += 1
    return not any_infinite


@entry
def add_entries(
    nodes: Array,
    missing_right: Array,
    roots: Array,
    first_entry: Array,
    slots: Array,
    entry_values: Array,
    skip: Array,
    values: Array,
    room: Array,
    out: Array,
) -> bool:
    """Add the leaves' entries to `out[row, slot]`, tree by tree, except where `skip[tree, row]`."""
    any_missing, any_infinite = inspect(values)
    n_rows = len(out)
    stride = room.shape[1] // n_rows
    for first in range(0, 0 if any_infinite else len(roots), stride):
        some = roots[first : first + stride]
        walk_tile(nodes, missing_right, some, values, n_rows, any_missing, room)
        for tree in range(len(some)):
            for row in range(n_rows):
                if len(skip) == 0 or not skip[first + tree, row]:
                    leaf = U(room[LEAF, U(tree * n_rows + row)])
                    for k in range(U(first_entry[leaf]), U(first_entry[leaf + U(1)])):
                        out[row, slots[k]] += entry_values[k]
    return not any_infinite
