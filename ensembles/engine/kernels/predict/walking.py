"""Send rows down packed trees.

One walk is a chain of loads that each wait for the last, and its turns cannot be predicted. So
many (tree, row) pairs, the *walkers*, go side by side, a step each in turn and without a
branch. A walker that has reached its leaf steps on the spot until it is dropped from the list.

`workspace` is (4, walkers) of uint32. Each entry point returns False, with its output
unfinished, if it meets an infinite value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import Int, U, entry, inner

AT, OFFSET, WALKER, LEAF = range(4)  # a walker's node, its row's place in X, its number, its end
STEPS = 4  # between two clear-outs of the list
BATCH_CELLS, GROUP_NODES = 2**12, 2**14  # 32 KB for the first cache, and 256 KB for the second

COLLECTORS: dict[str, Callable[..., None]] = {}  # what each entry point does with the leaves


@inner
def inspect(values: Array) -> tuple[bool, bool]:
    """Tell whether any value is missing, and whether any is infinite."""
    any_missing, any_infinite = False, False
    for i in range(len(values)):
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
def step_with_sets(links: Links, values: Array, at: Array, offset: Array, n: int) -> None:
    for i in range(n):
        node = links.nodes[at[i]]
        value = values[U(offset[i]) + U(node["feature"])]
        turn = value > node["threshold"]
        if value != value:
            turn = links.missing_right[at[i]]
        elif node["threshold"] != node["threshold"]:
            turn = not is_in_set(links, at[i], value)
        at[i] = U(at[i]) + U(node["step"]) + U(turn)


@inner
def step_with_bits(links: Links, values: Array, at: Array, offset: Array, n: int) -> None:
    """Do the same without a branch, for sets that fit into 64 bits."""
    for i in range(n):
        node = links.nodes[at[i]]
        value = values[U(offset[i]) + U(node["feature"])]
        code = Int(min(63.0, max(0.0, value)))  # 0 for NaN
        is_listed = U(code == value) & links.set_bits[at[i]] >> U(code)
        turn = U(not node["threshold"] >= value) ^ is_listed  # a set's threshold sends all right
        turn &= U(value == value) | U(links.missing_right[at[i]])
        at[i] = U(at[i]) + U(node["step"]) + turn


@inner
def walk(links: Links, values: Array, any_missing: bool, workspace: Array, n: int) -> None:
    """Take the first `n` walkers from `workspace[AT]` to their `workspace[LEAF]`."""
    at, offset, walker, leaf = workspace[AT], workspace[OFFSET], workspace[WALKER], workspace[LEAF]
    nodes, missing_right, has_sets = links.nodes, links.missing_right, len(links.set_levels) > 0
    for i in range(n):
        walker[i] = i
    n_walking = U(n)
    while n_walking:
        for _ in range(STEPS):
            if len(links.set_bits):
                step_with_bits(links, values, at, offset, n_walking)
                continue
            if has_sets:
                step_with_sets(links, values, at, offset, n_walking)
                continue
            for i in range(n_walking):
                node = nodes[at[i]]
                value = values[U(offset[i]) + U(node["feature"])]
                turn = U(not node["threshold"] >= value)  # a carry, which needs no register
                if any_missing:
                    turn &= U(value == value) | U(missing_right[at[i]])
                at[i] = U(at[i]) + U(node["step"]) + turn
        n_kept = U(0)
        for i in range(n_walking):
            here, who = at[i], walker[i]
            leaf[who], at[n_kept], walker[n_kept], offset[n_kept] = here, here, who, offset[i]
            n_kept += U(nodes[here]["step"] != 0)
        n_walking = n_kept


def _entry_for(collect: Callable[..., None]) -> Callable[..., bool]:
    """Return an entry point that hands the leaf of each tree for each row to `collect`.

    A group of trees stays in the cache while all batches pass through it. Every row meets the
    trees in their order, so no sum depends on the sizes of groups and batches. `cells` is X,
    flattened. `collect` gets `answers`, and in `leaves[at:at + size]` the leaves of one tree for
    the rows from `start` on.
    """
    COLLECTORS[collect.__name__] = inner(collect)

    @inner
    def walk_some(
        links: Links,
        trees: tuple[int, int],
        start: int,
        size: int,
        values: Array,
        any_missing: bool,
        workspace: Array,
        answers: Any,
        out: Array,
    ) -> None:
        (first, n_trees), n_features = trees, len(values) // size
        if size == 1:  # spared the setting up of a loop for each tree
            for t in range(n_trees):
                workspace[AT, t], workspace[OFFSET, t] = links.roots[U(first + t)], 0
        else:
            for t in range(n_trees):
                for row in range(size):
                    workspace[AT, U(t * size + row)] = links.roots[U(first + t)]
                    workspace[OFFSET, U(t * size + row)] = row * n_features
        walk(links, values, any_missing, workspace, n_trees * size)
        if size == 1:
            for t in range(n_trees):
                collect(workspace[LEAF], U(t), 1, first + t, start, answers, out)
        else:
            for t in range(n_trees):
                collect(workspace[LEAF], U(t * size), size, first + t, start, answers, out)

    def walk_all(
        links: Links, answers: Any, cells: Array, n_rows: int, workspace: Array, out: Array
    ) -> bool:
        nodes, roots, n_features = links.nodes, links.roots, len(cells) // n_rows
        batch = max(1, min(n_rows, workspace.shape[1], BATCH_CELLS // n_features))
        at_once = workspace.shape[1] // batch
        group = max(at_once, GROUP_NODES * len(roots) // len(nodes))
        for g in range((len(roots) + group - 1) // group):
            for b in range((n_rows + batch - 1) // batch):
                start, size = b * batch, min(batch, n_rows - b * batch)
                values = cells[start * n_features : (start + size) * n_features]
                any_missing, any_infinite = inspect(values)  # which also brings them into the cache
                if any_infinite:
                    return False
                first, end = g * group, min(len(roots), (g + 1) * group)
                while first < end:
                    trees = first, min(at_once, end - first)
                    walk_some(
                        links, trees, start, size, values, any_missing, workspace, answers, out
                    )
                    first += at_once
        return True

    walk_all.__name__ = collect.__name__
    return entry(walk_all)


@_entry_for
def find_leaves(
    leaves: Array, at: int, size: int, tree: int, start: int, _: None, out: Array
) -> None:
    for i in range(size):
        out[U(tree), U(start + i)] = leaves[at + U(i)]


@_entry_for
def add_votes(
    leaves: Array, at: int, size: int, _: int, start: int, votes: Array, out: Array
) -> None:
    for i in range(size):
        out[U(start + i), votes[leaves[at + U(i)]]] += 1


@_entry_for
def add_values(
    leaves: Array, at: int, size: int, tree: int, start: int, answers: tuple[Array, ...], out: Array
) -> None:
    first_entry, out_columns, values, skip = answers
    for i in range(size):
        leaf, row = U(leaves[at + U(i)]), U(start + i)
        if len(skip) and skip[U(tree), row]:
            continue
        if out.shape[1] == 1:
            out[row, 0] += values[first_entry[leaf]]
        else:
            for k in range(U(first_entry[leaf]), U(first_entry[leaf + U(1)])):
                out[row, out_columns[k]] += values[k]


@inner
def is_settled(counts: Array, remaining: int, needed: Array, risk: Array, limit: float) -> bool:
    leader, runner_up = 0, 0
    for k in range(1, len(counts)):
        runner_up = max(runner_up, min(counts[k], counts[leader]))
        leader = k if counts[k] > counts[leader] else leader
    if remaining == 0 or counts[leader] - runner_up > remaining:
        return True
    if counts[leader] < needed[runner_up]:
        return False
    total = 0.0
    if len(risk):
        for k in range(len(counts)):
            if k != leader:
                total += risk[counts[leader], counts[k]]
    return total <= limit


@entry
def vote_early(
    links: Links,
    answers: tuple[Array, Array, Array, float, Array],
    cells: Array,
    n_rows: int,
    workspace: Array,
    counts: Array,
) -> bool:
    """Add to `counts[row, class]` the votes that each row needs. See `walking.py`."""
    votes, needed, risk, limit, rows = answers
    roots, n_features, batch = links.roots, len(cells) // n_rows, len(rows)
    for b in range((n_rows + batch - 1) // batch):
        start, n_open, first = b * batch, min(batch, n_rows - b * batch), 0
        values = cells[start * n_features : (start + n_open) * n_features]
        any_missing, any_infinite = inspect(values)
        if any_infinite:
            return False
        for i in range(n_open):
            rows[i] = i
        while n_open:
            # When few rows are left, several trees walk together, at the risk of a wasted walk.
            n_trees = min(len(roots) - first, max(1, 64 // n_open))
            for i in range(n_open):
                for tree in range(n_trees):
                    workspace[AT, i * n_trees + tree] = roots[first + tree]
                    workspace[OFFSET, i * n_trees + tree] = rows[i] * n_features
            walk(links, values, any_missing, workspace, n_open * n_trees)
            still_open = 0
            for i in range(n_open):
                own, settled = counts[start + rows[i]], False
                for tree in range(n_trees):
                    own[votes[workspace[LEAF, i * n_trees + tree]]] += 1
                    settled = is_settled(own, len(roots) - first - tree - 1, needed, risk, limit)
                    if settled:
                        break
                rows[still_open] = rows[i]
                still_open += not settled
            n_open, first = still_open, first + n_trees
    return True
