"""The Python side of the tuned grower: it allocates, calls the kernel, and packs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.arrays import Array, aligned_zeros
from ..base.checks import LARGEST
from ..base.parallel import check_stop, stop_flag
from ..forest.forest import NODE, Forest, offsets
from ..theta.theta import NODE_SOURCES
from ..trees import special
from ..trees.criteria import CRITERIA
from ..trees.plan import Plan
from .entries import Entries
from .kernels.grow.counting import FEW_ROWS
from .kernels.grow.growing import (
    grow_block,
    grow_block_by_counts,
    grow_block_by_counts_with_sets,
    grow_block_with_extras,
    grow_sparse_block,
    grow_sparse_block_with_extras,
)
from .kernels.grow.records import (
    BEST_BOUND,
    ENTRY,
    GROWING_NODE,
    MAX_BUCKET,
    Block,
    Codes,
    Controls,
    Counting,
    Extras,
    Grown,
    Levels,
    Medians,
    NodeSums,
    Queues,
    Ranked,
    Search,
    Sparse,
)
from .kernels.grow.tile_search import PARTS, SMALL_NODE
from .kernels.lanes import WIDTH, n_vectors

_LEVELS_A_ROW = 8  # room for the sets, at first
_TABLE_CELLS = 2**20
_BUCKETS = 256 + 2 * WIDTH  # a byte's worth, and room to run over


class TunedGrower:
    """Grows blocks of trees in scratch space of its own, so each thread needs one.

    It serves any plan with the same rows, classes and splitter as the one that it was made for,
    that goes `by_counts` if that one does, and whose `Entries`, if any, are the same.
    """

    def __init__(self, plan: Plan, by_counts: bool = False) -> None:
        self.class_counts = plan.class_counts
        n_rows, n_outputs = plan.counts.shape[1], len(plan.class_counts)
        self.counting = _counting(n_rows, plan.class_counts[0]) if by_counts else None
        random_thresholds = plan.settings.splitter == "random"
        if plan.has_classes:  # see `kernels/grow/sums.py`
            n_terms, n_channels = n_outputs + 1, sum(plan.class_counts) + 1
        else:
            n_terms = n_channels = n_outputs + 2

        n_summed = 0 if by_counts else n_rows
        channel = np.empty((n_terms, n_summed), np.uint32)
        channel[:] = np.arange(n_channels - n_terms, n_channels)[:, None]
        padded_total = aligned_zeros(1, _in_vectors(n_channels))
        self.sums = NodeSums(
            channel,
            amount=aligned_zeros(n_terms, _in_vectors(n_summed)),
            targets=aligned_zeros(0 if plan.has_classes else n_outputs, _in_vectors(n_summed)),
            total=padded_total[0, :n_channels],
            padded_total=padded_total,
            parts=aligned_zeros(4, _in_vectors(n_channels)),
            present=np.arange(n_channels, dtype=np.uint32),
            centre=np.empty(n_outputs),
            lane_numbers=np.arange(float(WIDTH))[None],
        )
        n_bins = min(n_summed + 2, max(_TABLE_CELLS, 4 * n_rows) // n_channels)
        # An odd number of cache lines keeps the channels out of each other's cache sets.
        width = WIDTH * (
            PARTS + 1
            if random_thresholds
            else max(SMALL_NODE, n_bins // WIDTH + 1, _BUCKETS // WIDTH) | 1
        )
        tile_shape = (1, WIDTH * n_rows) if random_thresholds else (2, WIDTH * SMALL_NODE)
        self.search = Search(
            table=aligned_zeros(n_channels, width),
            tile=aligned_zeros(*tile_shape),
            lane_in_tile=np.empty(1, np.int64),
            lanes=aligned_zeros(BEST_BOUND + 1, WIDTH),
            numbers=np.arange(float(width)).reshape(1, -1),
            carried=aligned_zeros(n_channels, WIDTH),
            order=np.empty(0, np.uint32),
            swaps=np.empty(0, np.uint32),
            corners=aligned_zeros(3 * WIDTH, _BUCKETS).reshape(WIDTH, 3, -1),
            fetched=np.empty((WIDTH, max(n_summed + 64, _BUCKETS)), np.uint8),
            all_rows=np.arange(n_rows, dtype=np.uint32),
            chosen=np.empty(n_rows + 1, np.uint32),
            keys=np.empty(n_rows, np.uint32),
            bins=np.empty(n_rows, np.uint32),
            words=np.zeros(n_rows // 64 + 3, np.uint64),
            ones_before=np.empty(n_rows // 64 + 3, np.uint32),
            stop=stop_flag(),
        )
        self.queues = Queues(
            nodes=np.empty(2 * n_rows, GROWING_NODE),
            rows=np.empty(n_rows + 1, np.uint64 if by_counts else np.uint32),
            spare_rows=np.empty(n_rows, np.uint64 if by_counts else np.uint32),
            stack=np.empty(n_rows + 1, np.uint32),
            heap=np.empty(n_rows, np.uint32),
            entries=np.empty(n_rows * n_outputs, ENTRY),
        )
        self.out = _room_for(0, 0, 0)
        self.classes: Array | None = None
        self.by_class = np.empty((1, 0), np.uint64)
        self.sparse: Sparse | None = None
        self.code_table = np.empty((0, n_rows), np.int32)

    def grow(self, table: Ranked | Entries, has_missing: bool, plan: Plan) -> Forest:
        n_trees, n_rows = len(plan.thetas), plan.counts.shape[1]
        data: Ranked | Sparse
        if isinstance(table, Entries):
            data = self.sparse = self.sparse or _sparse(table, n_rows)
            n_features = len(table.usual)
            plain, with_extras = grow_sparse_block, grow_sparse_block_with_extras
        else:
            data, n_features = table, table.X.shape[1]
            plain, with_extras = grow_block, grow_block_with_extras
        if len(self.out.starts) <= n_trees:
            self.out = _room_for(n_trees, n_rows, len(self.class_counts))
        order, out = np.arange(plan.columns.shape[1], dtype=np.uint32), self.out
        search = self.search._replace(order=order, swaps=np.empty_like(order), stop=stop_flag())
        controls = _controls(plan, has_missing)
        if self.counting is not None and plan.y is not self.classes:  # which blocks mostly share
            self.classes, self.by_class = plan.y, _by_class(plan.y[:, 0])
        block = _block(plan, self.by_class)
        arguments = data, block, controls, self.sums, search, self.queues, out
        if self.counting is not None:
            plain, with_extras = grow_block_by_counts, grow_block_by_counts_with_sets
        if not plan.needs_extras:
            plain(*arguments, None, self.counting)
            return self._packed(n_trees)

        n_levels, codes = _LEVELS_A_ROW * n_trees * n_rows, self._codes(table, n_features, plan)
        while True:  # a second time only if the sets did not fit
            extras = _extras(codes, plan, len(out.nodes), len(self.sums.total), n_levels)
            more = extras if self.counting is None else self.counting._replace(extras=extras)
            with_extras(*arguments, extras, more)
            forest, sets = self._packed(n_trees), extras.levels
            if (n_levels := int(sets.n_out[0])) <= len(sets.out_codes):
                break
        if n_levels:
            set_start = np.zeros(forest.n_nodes + 1, np.uint32)
            np.cumsum(sets.out_sizes[: forest.n_nodes], out=set_start[1:], dtype=np.uint32)
            levels = sets.out_codes[:n_levels].copy()
            forest = replace(forest, set_start=set_start, set_levels=levels)
        if not extras.medians.out.size:
            return forest
        medians = extras.medians.out[: forest.n_nodes].copy()
        return replace(forest.with_leaves(medians), inner_values=medians)

    def _codes(self, table: Ranked | Entries, n_features: int, plan: Plan) -> Codes:
        """Copy the columns that are split as sets, once, for members to drop categories in."""
        place, is_set = np.zeros(n_features, np.int64), plan.features.categorical
        if is_set is not None and isinstance(table, Ranked):
            place[is_set] = np.arange(np.count_nonzero(is_set))
            if not len(self.code_table):
                columns = (np.nan_to_num(table.X[:, j], nan=-1) for j in np.flatnonzero(is_set))
                self.code_table = np.array([column.astype(np.int32) for column in columns])
        dropped = plan.dropped
        if dropped is None:
            dropped = [np.empty((0, 2), np.int64)] * len(plan.thetas)
        other = np.array(plan.features.other_codes, np.int64)
        cells, sizes = (
            np.ascontiguousarray(np.concatenate(dropped), np.int64),
            list(map(len, dropped)),
        )
        return Codes(self.code_table, place, other, cells, offsets(np.array(sizes)))

    def _packed(self, n_trees: int) -> Forest:
        check_stop()
        out = self.out
        n_nodes = out.starts[n_trees]
        n_entries = out.first_entry[n_nodes]
        return Forest(
            self.class_counts,
            starts=out.starts[: n_trees + 1].copy(),
            nodes=out.nodes[:n_nodes].view(np.uint64).copy().view(NODE),  # records copy slowly
            missing_right=out.missing_right[:n_nodes].copy(),
            count=out.counts[:n_nodes].copy(),
            weight=out.weights[:n_nodes].copy(),
            impurity=out.impurities[:n_nodes].copy(),
            first_entry=out.first_entry[: n_nodes + 1].copy(),
            out_columns=out.out_columns[:n_entries].copy(),
            values=out.values[:n_entries].copy(),
        )


def _in_vectors(n_cells: int) -> int:
    return WIDTH * n_vectors(n_cells)


def _sparse(entries: Entries, n_rows: int) -> Sparse:
    return Sparse(
        entries,
        place=np.zeros(n_rows, np.uint32),
        latest=np.zeros(len(entries.usual), np.uint32),
        chain=np.empty((len(entries.rows) + 3, 3), np.uint32),
        places=np.empty(n_rows + 1, np.uint32),
        ranks=np.empty(n_rows + 1, np.uint32),
    )


def _counting(n_rows: int, n_classes: int) -> Counting:
    width = WIDTH * (MAX_BUCKET + 3)  # not a power of two, which would crowd a few cache sets
    return Counting(
        ends=np.empty(n_classes, np.int64),
        totals=np.empty(n_classes, np.float32),
        left=np.empty(n_classes),
        features=np.empty(WIDTH, np.uint32),
        lowest=np.empty(WIDTH, np.int64),
        fetched=np.zeros((WIDTH, n_rows + 64), np.uint8),
        counts=aligned_zeros(n_classes, width, np.int32),
        sums=aligned_zeros(n_classes, width, np.float32),
        by_bucket=aligned_zeros(3, width, np.float32),
        tile=aligned_zeros(2, WIDTH * FEW_ROWS, np.float32),
        starts=np.empty(3 * n_rows + n_classes + 2, np.uint32),
        ordered=np.empty(n_rows, np.uint32),
        set_scores=np.empty(WIDTH),
        lane_sets=np.zeros(WIDTH + 1, np.uint64),
        node_sets=np.empty(2 * n_rows, np.uint64),
        extras=None,
    )


def _by_class(classes: Array) -> Array:
    """Order the rows by their class, which goes into the highest byte."""
    rows = np.argsort(classes.astype(np.uint8), axis=1, kind="stable")
    return np.take_along_axis(classes, rows, 1).astype(np.uint64) << 56 | rows.astype(np.uint64)


def _block(plan: Plan, by_class: Array) -> Block:
    keys = np.stack([plan.thetas.keys(source) for source in NODE_SOURCES], axis=1)
    no_outputs = 1, 0, plan.counts.shape[1]
    return Block(
        keys,
        classes=plan.y if plan.has_classes else np.empty(no_outputs, np.uint32),
        targets=np.empty(no_outputs) if plan.has_classes else plan.y,
        counts=plan.counts,
        weights=np.ascontiguousarray(plan.weights),
        columns=plan.columns.astype(np.uint32, "C"),
        by_class=by_class,
    )


def _controls(plan: Plan, has_missing: bool) -> Controls:
    settings = plan.settings
    return Controls(
        criterion=CRITERIA[settings.criterion].code,
        n_out_columns=sum(plan.class_counts) or len(plan.class_counts),
        n_first_classes=plan.class_counts[0],
        random_thresholds=settings.splitter == "random",
        has_missing=has_missing,
        max_features=settings.max_features,
        max_depth=LARGEST if settings.max_depth is None else settings.max_depth,
        max_leaves=settings.max_leaf_nodes or 0,
        min_split=settings.min_samples_split,
        min_leaf=settings.min_samples_leaf,
        min_weight_fraction=settings.min_weight_fraction_leaf,
        min_decrease=settings.min_impurity_decrease,
    )


def _extras(codes: Codes, plan: Plan, n_nodes: int, n_channels: int, n_levels: int) -> Extras:
    """Allocate the extras, with room for so many nodes, and levels of sets, in the output."""
    n_rows, n_features, features = plan.counts.shape[1], len(codes.place), plan.features
    most_levels = min(features.most_levels, n_rows)

    def given(values: Array | None, kind: type, size: int = n_features) -> Array:
        return np.zeros(size, kind) if values is None else values.astype(kind)

    def by_row(kind: type = np.uint32) -> Array:
        return np.zeros(n_rows + 4, kind)

    targets = plan.y[0] if plan.has_medians else np.empty((0, n_rows))
    ranks = [np.unique(y, return_inverse=True)[1] for y in targets]
    limits = special.MOST_ORDERS, special.MANY_LEVELS, special.FEW_ROWS
    level_keys = features.level_keys or [np.empty(0, np.int64)] * n_features
    return Extras(
        categorical=given(features.categorical, bool),
        directions=given(features.monotonic_cst, np.int64),
        keys=given(features.keys, np.int64, 0),
        priorities=np.empty(plan.columns.shape[1], np.uint64),
        hints=np.zeros(WIDTH + 1),
        values=by_row(float),
        groups=by_row(),
        ordered=by_row(),
        group_starts=by_row(),
        left=np.zeros(n_channels),
        codes=codes,
        levels=Levels(
            number=np.zeros(features.most_levels, np.uint32),
            of_row=by_row(),
            code=by_row(),
            sums=np.zeros((5, most_levels + 1)),
            table=np.zeros((min(most_levels + 1, _TABLE_CELLS // n_channels), n_channels)),
            order=by_row(),
            group=by_row(),
            words=np.zeros(features.most_levels // 64 + 1, np.uint64),
            limits=np.array([*limits, plan.settings.min_samples_level], np.int64),
            keys=np.concatenate(level_keys),
            first_key=offsets(np.array([len(keys) for keys in level_keys])),
            out_sizes=np.empty(n_nodes, np.uint32),
            out_codes=np.empty(n_levels, np.uint32),
            n_out=np.zeros(1, np.int64),
        ),
        medians=Medians(
            target_ranks=np.array(ranks, np.uint32).reshape(targets.shape),
            place=np.empty(targets.shape, np.uint32),
            amounts=np.zeros((len(targets), n_rows + 2, 3)),
            neighbours=np.empty((n_rows + 2, 2), np.int64),
            losses=np.empty((2, n_rows + 1)),
            middles=np.empty((2, n_rows + 1)),
            differ=np.empty(n_rows + 1, bool),
            by_node=np.empty((2 * n_rows, len(targets))),
            out=np.empty((n_nodes, len(targets))),
        ),
    )


def _room_for(n_trees: int, n_rows: int, n_outputs: int) -> Grown:
    """Allocate for the largest trees that could grow. Only what is written takes up memory."""
    n_nodes, n_entries = 2 * n_trees * n_rows, n_trees * n_rows * n_outputs
    return Grown(
        starts=np.empty(n_trees + 1, np.int64),
        nodes=np.empty(n_nodes, NODE),
        missing_right=np.empty(n_nodes, bool),
        counts=np.empty(n_nodes, np.uint32),
        weights=np.empty(n_nodes),
        impurities=np.empty(n_nodes),
        first_entry=np.empty(n_nodes + 1, np.uint32),
        out_columns=np.empty(n_entries, np.uint32),
        values=np.empty(n_entries),
    )
