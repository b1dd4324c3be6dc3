"""Answer one row in one call. A call of NumPy's would take as long as the walk down ten trees."""

from __future__ import annotations

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import entry, inner
from ..lanes import WIDTH
from .walkers import LEAF, WALKER, inspect, walk, walker_at
from .walking import add_entries

PARTS = 4


@inner
def add_leaves(leaves: Array, entries: tuple[Array, Array, Array], sums: Array) -> None:
    first_entry, out_columns, values = entries
    if len(sums) == 1:
        total = sums[0]
        for i in range(len(leaves)):
            total += values[first_entry[leaves[i]]]
        sums[0] = total
        return
    for i in range(len(leaves)):
        add_entries(leaves[i], first_entry, out_columns, values, sums)


@inner
def count_votes(leaves: Array, votes: Array, counts: Array) -> None:
    """An addition must wait for the last one to the same place, so votes are counted in parts."""
    for i in range(len(leaves)):
        counts[votes[leaves[i]], i & (PARTS - 1)] += 1


@entry
def means_of_row(
    links: Links,
    votes: Array,
    entries: tuple[Array, Array, Array],
    table: Array,
    counts: Array,
    row: Array,
    out: Array,
) -> int:
    """Write into `out[0]` the shares of the leaves' `votes`, or without any their mean values.

    Return the place of the first that is largest, or -1 if the row has an infinite value. `counts`
    is (classes, PARTS) of zeros, and is left so. `walkers.py` explains the `table`.
    """
    any_missing, any_infinite = inspect(row)
    if any_infinite:
        return -1
    means, n_trees, at_once = out[0], len(links.roots), table.shape[1] - WIDTH
    for k in range(len(means)):
        means[k] = 0.0
    for group in range((n_trees + at_once - 1) // at_once):
        roots = links.roots[group * at_once : (group + 1) * at_once]
        for t in range(len(roots)):
            table[WALKER, t] = walker_at(roots[t], 0, t)
        walk(links, row, (0, 1), any_missing, table, len(roots))
        leaves = table[LEAF][: len(roots)]
        if len(votes):
            count_votes(leaves, votes, counts)
        else:
            add_leaves(leaves, entries, means)
    leader = 0
    for k in range(len(means)):
        for part in range(PARTS if len(votes) else 0):
            means[k], counts[k, part] = means[k] + counts[k, part], 0
        means[k] /= n_trees
        leader = k if means[k] > means[leader] else leader
    return leader


@entry
def weigh_row(table: Array, shares: Array, out: Array) -> None:
    """Do for one row what `Calibration.weigh` does."""
    n_steps = table.shape[1] - 1
    for k in range(len(table)):
        x, step = shares[k] * (n_steps * n_steps), 0
        while step + 1 < n_steps and (step + 1) * (step + 1) <= x:
            step += 1
        low, high = table[k, step], table[k, step + 1]
        out[0, k] = low + (high - low) * ((x - step * step) / (2 * step + 1))
