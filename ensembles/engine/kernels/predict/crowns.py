"""Send 64 rows at once through a tree's *crown*: the splits near its root, which many rows meet.

To compare all 64 rows with one threshold takes as long as a few steps of one walker. So in the
crown each split is tried on every row, and a word with a bit for each row says which reach it.

Each way out of the crown, an *exit*, has a number. The way that always turns left is exit 0. The
rows that turn right at the crown's split k are bound for exit k + 1, until they turn right again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....forest.forest import Links
from ..compiling import Int, U, inner
from ..lanes import WIDTH, load, marked, store, word_of, words
from ..words import above
from .walkers import LEAF, WALKER, is_listed, walker_at

TILE_ROWS = 64
MOST_EXITS = 128
RAREST = 16  # a split that fewer than one in so many rows meet is left to the walkers

# Place k of a crown holds its split k, whose rows were bound for `exit`, and also its exit k.
CROWN_PLACE = np.dtype(
    [
        ("threshold", "f8"),
        ("set_bits", "u8"),
        ("feature", "u4"),
        ("exit", "u1"),
        ("missing_right", "?"),
        ("exit_is_split", "?"),
        ("exit_node", "u4"),
    ],
    align=True,
)


class Crowns(NamedTuple):
    """Those of a group of trees, and room to run them in."""

    places: Array  # CROWN_PLACE (trees, MOST_EXITS)
    n_splits: Array  # by tree
    is_whole: Array  # by tree: whether all its exits are leaves
    waiting: Array  # the exits that may yet become splits, while a crown is made
    tile: Array  # (1, cells): the values of 64 rows, feature after feature
    missing: Array  # by feature: a bit for each row that lacks it
    rows: Array  # by exit: a bit for each row that is bound for it
    exit_words: Array  # uint64 (1, 8)
    exits: Array  # the same as 64 bytes: each row's exit


@inner
def make_crown(links: Links, tree: int, own: int, crowns: Crowns) -> None:
    """Choose the splits level by level. Sets that exceed a word are left to the walkers."""
    nodes, root = links.nodes, links.roots[tree]
    places, waiting = crowns.places[own], crowns.waiting
    end = links.roots[tree + 1] if tree + 1 < len(links.roots) else len(nodes)
    fewest = links.n_rows[root] // RAREST if end - root > MOST_EXITS else 0
    n_waiting, n_splits = offer(links, root, 0, fewest, 0, places, crowns), 0
    while n_splits < min(n_waiting, MOST_EXITS - 1):
        exit = waiting[U(n_splits)]
        at, split = places[exit]["exit_node"], places[U(n_splits)]
        split["threshold"], split["feature"] = nodes[at]["threshold"], nodes[at]["feature"]
        split["set_bits"] = links.set_bits[at] if len(links.set_bits) else U(0)
        split["exit"], split["missing_right"] = exit, links.missing_right[at]
        left, n_splits = U(at) + U(nodes[at]["step"]), n_splits + 1
        n_waiting = offer(links, left, exit, fewest, n_waiting, places, crowns)
        n_waiting = offer(links, left + U(1), n_splits, fewest, n_waiting, places, crowns)
    crowns.n_splits[own], crowns.is_whole[own] = n_splits, end - root == 2 * n_splits + 1


@inner
def offer(
    links: Links, at: int, exit: int, fewest: int, n_waiting: int, places: Array, crowns: Crowns
) -> int:
    """Make the node an exit, which waits to become a split if it is fit to. Count those waiting."""
    node, place = links.nodes[at], places[U(exit)]
    place["exit_node"], place["exit_is_split"] = at, node["step"] != 0
    crowns.waiting[U(n_waiting)] = exit
    is_simple = (node["threshold"] == node["threshold"]) | (len(links.set_bits) > 0)
    return n_waiting + Int(is_simple & (node["step"] != 0) & (links.n_rows[at] >= fewest))


@inner
def fill_tile(cells: Array, n_rows: int, any_missing: bool, crowns: Crowns) -> None:
    """Copy at most 64 rows. The rest of the tile keeps values whose answers nobody reads."""
    tile, n_features = crowns.tile[0], len(crowns.missing)
    for feature in range(n_features):
        for row in range(n_rows):
            tile[U(feature * TILE_ROWS + row)] = cells[U(row * n_features + feature)]
        if any_missing:
            crowns.missing[feature] = ~above(tile, feature * TILE_ROWS, -np.inf)


@inner
def outside(set_bits: np.uint64, tile: Array, first: int) -> np.uint64:
    """Return a bit for each of 64 values from `first` on, set unless it is among the categories."""
    word = U(0)
    for vector in range(TILE_ROWS // WIDTH):
        values = load(tile, 0, first + vector * WIDTH)
        word |= word_of(is_listed(words(set_bits), values)) << U(vector * WIDTH)
    return ~word


@inner
def pass_crown(own: int, any_missing: bool, crowns: Crowns) -> None:
    """Find each row's exit."""
    places, rows, exits = crowns.places[own], crowns.rows, words(U(0))
    rows[0] = ~U(0)
    for k in range(crowns.n_splits[own]):
        split = places[k]
        first = Int(split["feature"]) * TILE_ROWS
        if split["set_bits"]:
            right = outside(split["set_bits"], crowns.tile, first)
        else:
            right = above(crowns.tile[0], first, split["threshold"])
        if any_missing:
            missing = crowns.missing[split["feature"]]
            right = right & ~missing | missing * U(split["missing_right"])
        right &= rows[split["exit"]]
        rows[split["exit"]] ^= right
        rows[k + 1], exits = right, marked(exits, right, k + 1)
    store(crowns.exit_words, 0, 0, exits)


@inner
def leave_crown(
    own: int, n_rows: int, first: int, n_walkers: int, crowns: Crowns, table: Array
) -> int:
    """Number the rows from `first` on, and list as walkers those not at a leaf. Count the list."""
    places, exits, leaves, walkers = crowns.places[own], crowns.exits, table[LEAF], table[WALKER]
    if crowns.is_whole[own]:
        for row in range(n_rows):
            leaves[U(first + row)] = places[exits[row]]["exit_node"]
        return n_walkers
    for row in range(n_rows):
        place = places[exits[row]]
        leaves[U(first + row)] = place["exit_node"]
        walkers[U(n_walkers)] = walker_at(place["exit_node"], row, first + row)
        n_walkers += place["exit_is_split"]
    return n_walkers
