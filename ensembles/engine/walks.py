"""How a batch's walks are arranged, and the room that they need."""

from __future__ import annotations

import threading

import numpy as np

from ..base.arrays import Array, aligned_zeros
from ..forest.forest import Forest
from .kernels.lanes import WIDTH
from .kernels.predict.crowns import CROWN_PLACE, MOST_EXITS, TILE_ROWS, Crowns
from .kernels.predict.one_row import PARTS
from .kernels.predict.walkers import LEAF

WALKERS = 512  # enough to hide the waits for memory, few enough for the first cache
_BATCH_CELLS, _GROUP_NODES = 2**12, 2**15  # 32 KB for the first cache, and 512 KB for the second
_WIDE_BATCH_CELLS = 2**15
_MOST_CROWNS = 256  # in a group
_FEWEST_ROWS = 56  # that repay the making of the crowns
_FEATURES_A_TREE = 12  # a tile with more takes longer to fill than one tree's crown saves


def _table_of_walkers() -> Array:
    return aligned_zeros(LEAF + 1, WALKERS + WIDTH, np.uint64)


def room_for_a_row(forest: Forest) -> tuple[Array, Array]:
    return _table_of_walkers(), np.zeros((forest.n_out_columns, PARTS), np.int64)


class _Room(threading.local):
    """Each thread keeps its own, since fresh memory takes longer than a small batch."""

    def __init__(self) -> None:
        self.table = _table_of_walkers()
        self.places = np.empty((_MOST_CROWNS, MOST_EXITS), CROWN_PLACE)
        self.by_tree = np.empty(_MOST_CROWNS, np.int64), np.empty(_MOST_CROWNS, bool)
        self.waiting = np.empty(2 * MOST_EXITS, np.uint8)
        self.rows = np.empty(MOST_EXITS, np.uint64)
        self.exits = aligned_zeros(1, WIDTH, np.uint64)
        self.tile = np.empty(0)

    def crowns(self, forest: Forest, n_features: int) -> Crowns:
        """Give room for crowns. With no features, the walks go without."""
        if len(self.tile) < n_features * TILE_ROWS:
            self.tile = aligned_zeros(1, n_features * TILE_ROWS)[0]
        tile, missing = self.tile[None, : n_features * TILE_ROWS], np.empty(n_features, np.uint64)
        exits = self.exits, self.exits[0].view(np.uint8)
        return Crowns(
            forest.count, self.places, *self.by_tree, self.waiting, tile, missing, self.rows, *exits
        )


ROOM = _Room()


def arrangement(
    forest: Forest, n_rows: int, n_features: int
) -> tuple[tuple[int, int, int], Crowns]:
    """Give the trees in a group, those that walk at once, the rows in a batch, and the crowns."""
    n_trees = len(forest)
    cached = _GROUP_NODES * n_trees // forest.n_nodes
    at_once = WALKERS // TILE_ROWS
    group = min(max(cached - cached % at_once, at_once), _MOST_CROWNS, n_trees)
    if n_rows >= _FEWEST_ROWS and n_features <= _FEATURES_A_TREE * group:
        batch = min(n_rows, TILE_ROWS)
        return (group, WALKERS // batch, batch), ROOM.crowns(forest, n_features)
    # Wide rows leave the first cache rather than be too few to hide its misses.
    enough = min(WALKERS // n_trees, _WIDE_BATCH_CELLS // n_features)
    batch = max(1, min(n_rows, WALKERS, max(_BATCH_CELLS // n_features, enough)))
    return (max(cached, WALKERS // batch), WALKERS // batch, batch), ROOM.crowns(forest, 0)
