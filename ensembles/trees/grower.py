"""The Python side of the tuned grower: it allocates, calls the kernel, and packs the trees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..kernels.compiling import Array
from ..kernels.growing import grow_block
from ..kernels.lanes import WIDTH
from ..kernels.records import ENTRY, GROWING_NODE, NODE, Queues, Search, Settings, Tally
from ..kernels.tile_search import SMALL_NODE
from .packed import Trees
from .ranked import Ranked

NODE_SOURCES = ("features", "thresholds", "ties")
_TABLE_CELLS = 2**20
# A node's first bytes are a NODE, and bytes are copied faster than records.
_HEAD = np.dtype({"names": ["head"], "formats": ["c16"], "itemsize": GROWING_NODE.itemsize})


class Block(NamedTuple):
    """What a few members see. Each array but `keys` has a row a member, or one row for all."""

    keys: Array  # uint64 (members, NODE_SOURCES)
    y: Array  # float64 (members, outputs, rows): slots or targets
    counts: Array  # uint32 (members, rows)
    weights: Array  # float64 (members, rows), or (1, 0) without weights
    columns: Array  # uint32 (members, columns)


class Grower:
    """Grows blocks of trees in scratch space of its own, so each thread needs one."""

    def __init__(
        self, n_rows: int, class_counts: tuple[int, ...], random_thresholds: bool, cancelled: Array
    ) -> None:
        self.class_counts, self.cancelled = class_counts, cancelled
        n_outputs, is_regression = len(class_counts), not class_counts[0]
        n_terms = n_outputs + is_regression + 1
        n_channels = n_terms if is_regression else sum(class_counts) + 1

        channel = np.empty((n_terms, n_rows), np.uint32)
        channel[:] = np.arange(n_channels - n_terms, n_channels)[:, None]
        self.tally = Tally(
            channel,
            amount=np.empty((n_terms, n_rows)),
            total=np.empty(n_channels),
            present=np.arange(n_channels, dtype=np.uint32),
            centre=np.empty(n_outputs),
        )
        n_bins = min(n_rows + 2, max(_TABLE_CELLS, 4 * n_rows) // n_channels)
        # An odd number of cache lines keeps the channels out of each other's cache sets.
        width = WIDTH * (1 if random_thresholds else max(SMALL_NODE, n_bins // WIDTH + 1) | 1)
        self.search = Search(
            table=_aligned_zeros(n_channels, width),
            tile=_aligned_zeros(1, WIDTH * (n_rows if random_thresholds else SMALL_NODE)),
            lanes=_aligned_zeros(4, WIDTH),
            numbers=np.arange(float(width)).reshape(1, -1),
            carried=_aligned_zeros(n_channels, WIDTH),
            order=np.empty(0, np.uint32),
            swaps=np.empty(0, np.uint32),
            features=np.empty(WIDTH, np.uint32),
            keys=np.empty(n_rows, np.uint32),
            bins=np.empty(n_rows, np.uint32),
            words=np.zeros(n_rows // 64 + 3, np.uint64),
            ones_before=np.empty(n_rows // 64 + 3, np.uint32),
        )
        lists = (np.empty(n_rows + 2, np.uint32) for _ in range(4))
        self.queues = Queues(*lists, np.empty(n_rows * n_outputs, ENTRY))  # type: ignore[call-arg]
        self.nodes, self.entries = np.empty(0, GROWING_NODE), np.empty(0, ENTRY)

    def grow(self, data: Ranked, block: Block, settings: Settings, weight_unit: float) -> Trees:
        """A weight of 1 in the block stands for `weight_unit`."""
        most_leaves = len(block.keys) * len(data.X)
        if len(self.nodes) < 2 * most_leaves:  # only the part that is written takes up memory
            self.nodes = np.empty(2 * most_leaves, GROWING_NODE)
            self.entries = np.empty(most_leaves * len(self.class_counts), ENTRY)
        order = np.arange(block.columns.shape[1], dtype=np.uint32)
        starts = np.zeros(len(block.keys) + 1, np.int64)
        n_entries = grow_block(
            data.X,
            data.ranks,
            *block[1:],
            block.keys,
            settings,
            self.tally,
            self.search._replace(order=order, swaps=np.empty_like(order)),
            self.queues,
            self.nodes,
            self.entries,
            starts[1:],
            self.cancelled,
        )
        if self.cancelled[0]:
            raise InterruptedError("the fit was cancelled")
        nodes, entries = self.nodes[: starts[-1]], self.entries[:n_entries]
        return Trees(
            self.class_counts,
            starts,
            nodes=nodes.view(_HEAD)["head"].copy().view(NODE),
            missing_right=nodes["missing_side"].astype(bool),
            count=nodes["count"].copy(),
            weight=nodes["weight"] * weight_unit,
            impurity=nodes["impurity"].copy(),
            first_entry=np.append(nodes["first_entry"], np.uint32(n_entries)),
            slots=entries["slot"].copy(),
            values=entries["value"].copy(),
        )


def _aligned_zeros(height: int, width: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(height * width + WIDTH)
    first = -room.ctypes.data // room.itemsize % WIDTH
    return room[first : first + height * width].reshape(height, width)
