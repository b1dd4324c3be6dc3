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
_FEWEST_ROWS = 80  # that repay the making of the crowns
_FEATURES_A_TREE = 12  # a tile with more takes longer to fill than one tree's crown saves


def _table_of_walkers() -> Array:
    return aligned_zeros(LEAF + 1, WALKERS + WIDTH, np.uint64)


def room_for_a_row(forest: Forest) -> tuple[Array, Array]:
    return _table_of_walkers(), np.zeros((forest.n_out_columns, PARTS), np.int64)


def _room_for_crowns(n_features: int) -> Crowns:
    """With no features, the walks go without crowns."""
    n_trees, exits = _MOST_CROWNS if n_features else 0, aligned_zeros(1, WIDTH, np.uint64)
    return Crowns(
        places=np.empty((n_trees, MOST_EXITS), CROWN_PLACE),
        n_splits=np.empty(n_trees, np.int64),
        is_whole=np.empty(n_trees, bool),
        waiting=np.empty(2 * MOST_EXITS, np.uint8),
        tile=aligned_zeros(1, n_features * TILE_ROWS),
        missing=np.empty(n_features, np.uint64),
        rows=np.empty(MOST_EXITS, np.uint64),
        exit_words=exits,
        exits=exits[0].view(np.uint8),
    )


_NO_CROWNS = _room_for_crowns(0)


class _Room(threading.local):
    """Each thread keeps its own, since fresh memory takes longer than a small batch."""

    def __init__(self) -> None:
        self.table, self._crowns = _table_of_walkers(), _NO_CROWNS

    def crowns(self, n_features: int) -> Crowns:
        if len(self._crowns.missing) != n_features:
            self._crowns = _room_for_crowns(n_features)
        return self._crowns


ROOM = _Room()


def arrangement(
    forest: Forest, n_rows: int, n_features: int
) -> tuple[tuple[int, int, int], Crowns]:
    """Give the trees in a group, those that walk at once, the rows in a batch, and the crowns."""
    n_trees = len(forest)
    cached = _GROUP_NODES * n_trees // len(forest.nodes)
    if n_rows >= _FEWEST_ROWS:
        at_once = WALKERS // TILE_ROWS
        group = min(max(cached - cached % at_once, at_once), _MOST_CROWNS, n_trees)
        if n_features <= _FEATURES_A_TREE * group:
            return (group, at_once, TILE_ROWS), ROOM.crowns(n_features)
    batch = n_rows
    if n_rows > WALKERS or n_rows * n_features > _BATCH_CELLS:
        # Wide rows leave the first cache rather than be too few to hide its misses.
        enough = min(WALKERS // n_trees, _WIDE_BATCH_CELLS // n_features)
        batch = min(n_rows, WALKERS, max(1, _BATCH_CELLS // n_features, enough))
    return (max(cached, WALKERS // batch), WALKERS // batch, batch), _NO_CROWNS
