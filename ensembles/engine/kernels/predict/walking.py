"""Send a table's rows down packed trees, and collect what their leaves say.

Rows go in batches, first through the trees' crowns (`crowns.py`) and then on as walkers
(`walkers.py`). Each entry point returns False, with its output unfinished, if it meets an infinite
value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import U, entry, inner
from .crowns import TILE_ROWS, Crowns, fill_tile, leave_crown, make_crown, pass_crown
from .walkers import LEAF, WALKER, inspect, walk, walker_at

NODES_A_ROW = 8  # in a tree with fewer, a table's rows meet most cache lines
SURE_ENTRIES = 4  # of a leaf: so many are added in any case, as zeros if it has fewer
COLLECTORS: dict[str, Callable[..., None]] = {}  # what each entry point does with the leaves


@inner
def add_entries(
    leaf: int, first_entry: Array, out_columns: Array, values: Array, sums: Array
) -> None:
    """Add a leaf's values. The first few take no branch, since their number is hard to predict."""
    first, end = U(first_entry[leaf]), U(first_entry[U(leaf) + U(1)])
    if first == end:
        return
    for j in range(SURE_ENTRIES):
        if j < len(sums):
            k = min(first + U(j), end - U(1))
            sums[out_columns[k]] += values[k] * (first + U(j) < end)
    for k in range(first + U(SURE_ENTRIES), end):
        sums[out_columns[k]] += values[k]


@inner
def warm(nodes: Array) -> int:
    """Read every cache line in turn, which is much quicker than to meet them at random."""
    total = U(0)
    for line in range(len(nodes) >> 2):
        total += U(nodes[U(4 * line)]["step"])
    return total


@inner
def find_ends(
    links: Links,
    trees: tuple[int, int, int],
    values: Array,
    size: int,
    any_missing: bool,
    crowns: Crowns,
    table: Array,
) -> None:
    """Fill `table[LEAF]`, tree after tree. `trees` are the group's first, the first and the end."""
    (group, first, end), n_walkers = trees, 0
    strides = len(values) // size, 1
    if crowns.tile.size:
        values, strides = crowns.tile[0], (1, TILE_ROWS)
    for tree in range(first, end):
        if crowns.tile.size:
            pass_crown(tree - group, any_missing, crowns)
            numbers_from = (tree - first) * size
            n_walkers = leave_crown(tree - group, size, numbers_from, n_walkers, crowns, table)
        else:
            for row in range(size):
                table[WALKER, U(n_walkers)] = walker_at(links.roots[U(tree)], row, n_walkers)
                n_walkers += 1
    walk(links, values, strides, any_missing, table, n_walkers)


def _entry_for(collect: Callable[..., None]) -> Callable[..., bool]:
    """Return an entry point that hands the leaf of each tree for each row to `collect`.

    A group of trees stays in the cache while all batches pass through it. Every row meets the
    trees in their order, so no sum depends on the `sizes` of a group, of the trees that walk at
    once, and of a batch. `cells` is X, flattened. `collect` gets `answers`, and in
    `leaves[at:at + size]` the leaves of one tree for the rows from `start` on.
    """
    COLLECTORS[collect.__name__] = inner(collect)

    def walk_all(
        links: Links,
        answers: Any,
        cells: Array,
        n_rows: int,
        sizes: tuple[int, int, int],
        crowns: Crowns,
        table: Array,
        out: Array,
    ) -> bool:
        (group_size, at_once, batch), n_trees = sizes, len(links.roots)
        n_features, any_missing = len(cells) // n_rows, False
        for g in range((n_trees + group_size - 1) // group_size):
            group, group_end = g * group_size, min(n_trees, (g + 1) * group_size)
            end = links.roots[group_end] if group_end < n_trees else len(links.nodes)
            if n_rows * NODES_A_ROW * n_trees > len(links.nodes):
                # The sum is stored, or the compiler would drop the reading.
                table[LEAF, 0] = warm(links.nodes[links.roots[group] : end])
            for tree in range(group, group_end if crowns.tile.size else group):
                make_crown(links, tree, tree - group, crowns)
            for b in range((n_rows + batch - 1) // batch):
                start, size = b * batch, min(batch, n_rows - b * batch)
                values = cells[start * n_features : (start + size) * n_features]
                if g == 0:  # later groups meet the same rows
                    is_missing, is_infinite = inspect(values)
                    any_missing |= is_missing
                    if is_infinite:
                        return False
                if crowns.tile.size:
                    fill_tile(values, size, any_missing, crowns)
                first = group
                while first < group_end:
                    end = min(first + at_once, group_end)
                    find_ends(links, (group, first, end), values, size, any_missing, crowns, table)
                    for tree in range(first, end):
                        at = U((tree - first) * size)
                        collect(table[LEAF], at, size, tree, start, answers, out)
                    first = end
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
    leaves: Array, at: int, size: int, _: int, start: int, answers: tuple[Array, Array], out: Array
) -> None:
    first_entry, votes = answers  # by entry; or by node, if there is no `first_entry`
    for i in range(size):
        leaf = U(leaves[at + U(i)])
        out[U(start + i), votes[U(first_entry[leaf]) if len(first_entry) else leaf]] += 1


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
            add_entries(leaf, first_entry, out_columns, values, out[row])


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
    table: Array,
    counts: Array,
) -> bool:
    """Add to `counts[row, class]` the votes that each row needs."""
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
                    number = i * n_trees + tree
                    table[WALKER, number] = walker_at(roots[first + tree], rows[i], number)
            walk(links, values, (n_features, 1), any_missing, table, n_open * n_trees)
            still_open = 0
            for i in range(n_open):
                own, settled = counts[start + rows[i]], False
                for tree in range(n_trees):
                    own[votes[table[LEAF, i * n_trees + tree]]] += 1
                    settled = is_settled(own, len(roots) - first - tree - 1, needed, risk, limit)
                    if settled:
                        break
                rows[still_open] = rows[i]
                still_open += not settled
            n_open, first = still_open, first + n_trees
    return True
