"""Send rows down the trees, in NumPy. The kernel in `walking.py` gives the same bits.

X is C-contiguous float64 or a `SparseTable`, with as many columns as the trees were grown on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..base.arithmetic import sum_in_order
from ..base.arrays import Array
from ..base.checks import infinite_value_error
from ..base.parallel import slices
from ..base.sparse import stored_values
from .forest import Forest

_WALKERS = 2**14  # pairs of a tree and a row that walk together; so many stay in the cache


class StoppingTables(NamedTuple):
    """The checked tables of a `stats.StoppingRule`."""

    n_members: int
    n_classes: int
    needed: Array  # the leader's votes, by the runner-up's
    risk: Array  # that a rival overtakes, by the leader's votes and its own; may be empty
    limit: float  # on the sum of the rivals' risks


def is_settled(counts: Array, remaining: int, rule: StoppingTables) -> Array:
    """Tell for each row whether its vote may end, though `remaining` members are left."""
    leads = np.arange(rule.n_classes) == counts.argmax(axis=1)[:, None]
    leader, rivals = counts.max(axis=1), np.where(leads, 0, counts)
    runner_up = rivals.max(axis=1)
    is_clear = leader >= rule.needed[runner_up]
    if rule.risk.size:
        risks = np.where(leads, 0.0, rule.risk[leader[:, None], rivals])
        is_clear &= sum_in_order(risks) <= rule.limit
    return is_clear | (leader - runner_up > remaining)


def vote_until_settled(ask: Callable[[int, Array], Array], X: Array, rule: StoppingTables) -> Array:
    """Give the counts, (rows, classes), at which each row's vote ends. `ask(t, X)` is t's votes."""
    counts, rows = np.zeros((len(X), rule.n_classes), np.int64), np.arange(len(X))
    for t in range(rule.n_members):
        counts[rows, ask(t, X[rows])] += 1
        rows = rows[~is_settled(counts[rows], rule.n_members - t - 1, rule)]
        if len(rows) == 0:
            break
    return counts


def descend(forest: Forest, X: Array, nodes: Array, rows: Array) -> Array:
    """The leaf that `X[rows[i]]` reaches from `nodes[i]`. All walkers take a step at a time."""
    nodes = nodes.astype(np.int64)
    walking = np.flatnonzero(~forest.is_leaf[nodes])
    while len(walking):
        here = nodes[walking]
        nodes[walking] = below = forest.child(here, X[rows[walking], forest.feature[here]])
        walking = walking[~forest.is_leaf[below]]
    return nodes


def _walks(forest: Forest, X: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Walk a few trees at a time. Give their numbers, and each walker's row and leaf."""
    if np.isinf(stored_values(X)).any():
        raise infinite_value_error()
    for trees in slices(len(forest), max(1, _WALKERS // len(X))):
        roots = forest.roots[trees]
        rows = np.tile(np.arange(len(X)), len(roots))
        yield trees, rows, descend(forest, X, np.repeat(roots, len(X)), rows)


def find_leaves(forest: Forest, X: Array) -> Array:
    """Return the node at which each row ends: (trees, rows)."""
    found = np.empty((len(forest), len(X)), np.uint32)
    for trees, _, leaves in _walks(forest, X):
        found[trees] = leaves.reshape(-1, len(X))
    return found


def add_votes(forest: Forest, X: Array, output: int, out: Array) -> None:
    """Add the hard votes to `out`, (rows, classes) of float64."""
    for _, rows, leaves in _walks(forest, X):
        np.add.at(out, (rows, forest.votes(output)[leaves]), 1.0)


def add_values(forest: Forest, X: Array, out: Array, skip: Array | None) -> None:
    """Add the leaves' values to `out`, (rows, output columns), except where `skip[tree, row]`."""
    for trees, rows, leaves in _walks(forest, X):
        if skip is not None:
            kept = ~skip[trees].ravel()
            rows, leaves = rows[kept], leaves[kept]
        places, entries = forest.entries_of(leaves)
        # `add.at` goes through its list in order, so each sum meets the trees in their order.
        np.add.at(out, (rows[places], forest.out_columns[entries]), forest.values[entries])


def vote_early(forest: Forest, X: Array, rule: StoppingTables) -> Array:
    """Return the counts, (rows, classes), at which the rule ends each row's vote."""

    def ask(tree: int, X: Array) -> Array:
        leaves = descend(forest, X, np.full(len(X), forest.roots[tree]), np.arange(len(X)))
        return forest.votes()[leaves]

    if np.isinf(X).any():
        raise infinite_value_error()
    return vote_until_settled(ask, X, rule)
