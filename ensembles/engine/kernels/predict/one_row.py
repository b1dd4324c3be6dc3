"""Answer one row in one call. A call of NumPy's would take as long as the walk down ten trees."""

from __future__ import annotations

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import U, entry, inner
from .walking import AT, LEAF, OFFSET, inspect, walk


@inner
def add_leaves(leaves: Array, entries: tuple[Array, Array, Array], sums: Array) -> None:
    first_entry, out_columns, values = entries
    if len(sums) == 1:
        total = sums[0]
        for leaf in leaves:
            total += values[first_entry[leaf]]
        sums[0] = total
        return
    for leaf in leaves:
        for k in range(U(first_entry[leaf]), U(first_entry[U(leaf) + U(1)])):
            sums[out_columns[k]] += values[k]


@entry
def means_of_row(
    links: Links,
    votes: Array,
    entries: tuple[Array, Array, Array],
    workspace: Array,
    counts: Array,
    row: Array,
    out: Array,
) -> bool:
    """Write into `out[0]` the shares of the leaves' `votes`, or without any their mean values.

    `counts` is room for a whole number for each class. See `walking.py` for the rest.
    """
    any_missing, any_infinite = inspect(row)
    if any_infinite:
        return False
    means, n_trees, at_once = out[0], len(links.roots), workspace.shape[1]
    for k in range(len(means)):
        means[k], counts[k] = 0.0, 0
    for group in range((n_trees + at_once - 1) // at_once):
        roots = links.roots[group * at_once : (group + 1) * at_once]
        for t in range(len(roots)):
            workspace[AT, t], workspace[OFFSET, t] = roots[t], 0
        walk(links, row, any_missing, workspace, len(roots))
        leaves = workspace[LEAF][: len(roots)]
        if len(votes):
            for leaf in leaves:  # whole numbers are quicker to add to one place
                counts[votes[leaf]] += 1
        else:
            add_leaves(leaves, entries, means)
    for k in range(len(means)):
        means[k] = (counts[k] if len(votes) else means[k]) / n_trees
    return True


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
