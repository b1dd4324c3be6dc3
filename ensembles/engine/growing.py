"""From a plan to a forest, on whichever engine is due."""

from __future__ import annotations

import math
import threading
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Array
from ..base.parallel import in_order
from ..data.training import Training
from ..forest.forest import Forest
from ..theta import Theta
from ..theta.members import MemberThetas
from ..trees.in_numpy import grow_in_numpy
from ..trees.parameters import Settings, TreeSpec
from ..trees.plan import Features, Plan
from .choice import Job
from .entries import Entries, has_few_entries

if TYPE_CHECKING:
    from .ranking import Ranked
    from .tuned import TunedGrower

_WORK_UNINTERRUPTED = 2**27  # members x rows x candidates x levels: about a second
_MOST_COUNTED = 2**24  # float32 is exact below that
_MOST_COUNTED_LEVELS = 64  # a set of them is one word
_SHORT_WAIT = 0.1  # seconds for which Ctrl-C may go unnoticed

# Seconds, on a laptop. They decide only when the engine changes, never a result.
_A_SUM = 2e-8  # in NumPy, for one row, candidate and class of a node
_A_SPLIT = 2.5e-4  # in NumPy, for a node of any size


def _grow_an_example(features: Features, by_counts: bool = False, by_entries: bool = False) -> None:
    from .ranking import entries_of, ranked
    from .tuned import TunedGrower

    settings, ones = TreeSpec(criterion="gini").settings(True, 1, 1), np.ones((1, 1), np.uint32)
    y, weights, columns = np.zeros((1, 1, 1), np.uint32), np.empty((1, 0)), np.zeros((1, 1), int)
    thetas = MemberThetas(Theta(0), range(1))
    plan = Plan(thetas, settings, (1,), y, ones, weights, columns, 1.0, 1.0, features)
    X = np.zeros((1, 1))
    if not by_entries:
        ranked(X + 0.5, False, True)  # which takes the other kernel
    table = entries_of(X) if by_entries else ranked(X, False, True)
    TunedGrower(plan, by_counts).grow(table, False, plan)


_RANKING = "rank_columns", "rank_bytes"
GROWING = Job([*_RANKING, "grow_block"], 10.0, partial(_grow_an_example, Features()))
GROWING_BY_COUNTS = Job(
    [*_RANKING, "grow_block_by_counts"], 10.0, partial(_grow_an_example, Features(), True)
)
GROWING_BY_COUNTS_WITH_SETS = Job(
    [*_RANKING, "grow_block_by_counts_with_sets"],
    12.0,
    partial(_grow_an_example, Features(np.ones(1, bool), most_levels=1, other_codes=(0,)), True),
)
_KEYED = Features(keys=np.zeros(1, np.int64))
GROWING_WITH_EXTRAS = Job(
    [*_RANKING, "grow_block_with_extras"], 20.0, partial(_grow_an_example, _KEYED)
)
GROWING_SPARSE = Job(
    ["rank_entries", "grow_sparse_block"],
    10.0,
    partial(_grow_an_example, Features(), by_entries=True),
)
GROWING_SPARSE_WITH_EXTRAS = Job(
    ["rank_entries", "grow_sparse_block_with_extras"],
    15.0,
    partial(_grow_an_example, _KEYED, by_entries=True),
)
GROWING_JOBS = (
    GROWING,
    GROWING_BY_COUNTS,
    GROWING_BY_COUNTS_WITH_SETS,
    GROWING_WITH_EXTRAS,
    GROWING_SPARSE,
    GROWING_SPARSE_WITH_EXTRAS,
)


def _seconds_in_numpy(training: Training, settings: Settings) -> float:
    """Estimate how long the plain grower needs for one tree."""
    n_rows = len(training.X)
    rows_a_leaf = max(settings.min_samples_leaf, 8 if training.targets.has_classes else 2)
    most_leaves = min(2 ** min(settings.max_depth or 40, 40), settings.max_leaf_nodes or n_rows)
    n_leaves = max(2, min(n_rows // rows_a_leaf, most_leaves))
    n_sums = n_rows * settings.max_features * training.targets.n_out_columns * math.log2(n_leaves)
    return n_leaves * _A_SPLIT + n_sums * _A_SUM


def _can_count(training: Training, settings: Settings, features: Features) -> bool:
    """Tell whether `kernels/grow/counting.py` serves this table and these settings."""
    class_counts = training.targets.class_counts
    return (
        (settings.criterion, settings.splitter) == ("gini", "best")
        and features.monotonic_cst is None
        and features.keys is None
        and (features.categorical is None or features.most_levels <= _MOST_COUNTED_LEVELS)
        and not training.has_missing
        and len(class_counts) == 1
        and class_counts[0] < 256
        and len(training.X) < _MOST_COUNTED / 4
    )


class Growing:
    """Grows the plans of one fit. Threads may share it."""

    def __init__(
        self,
        training: Training,
        settings: Settings,
        features: Features,
        may_weigh: bool,
        rotates: bool,
    ) -> None:
        self._training, self._with_ranks = training, settings.splitter == "best"
        self._work = len(training.X) * settings.max_features
        self._seconds_a_tree = _seconds_in_numpy(training, settings)
        has_sets = features.categorical is not None
        with_extras = settings.criterion == "absolute_error" or not features.are_plain
        self._by_entries = not (rotates or has_sets) and has_few_entries(training.X)
        self._by_counts = not (self._by_entries or may_weigh)
        self._by_counts &= _can_count(training, settings, features)
        if self._by_entries:
            self._job = GROWING_SPARSE_WITH_EXTRAS if with_extras else GROWING_SPARSE
        elif self._by_counts:
            self._job = GROWING_BY_COUNTS_WITH_SETS if has_sets else GROWING_BY_COUNTS
        else:
            self._job = GROWING_WITH_EXTRAS if with_extras else GROWING
        self._lock = threading.Lock()
        self._ranked: Ranked | Entries | None = None
        self._idle_growers: dict[tuple[int, bool], list[TunedGrower]] = {}  # by what they serve
        self._pace = np.inf  # seconds for a tree, on the kernels

    def uses_kernels(self, n_members: int) -> bool:
        """Tell whether the kernels are to grow the trees, given how many are still to come."""
        return self._job.uses_kernels(n_members * self._seconds_a_tree)

    def grow(self, X: Array, plan: Plan) -> Forest:
        """Grow the plan's trees on X, which is the training set's table or a rotation of it."""
        n_trees = len(plan.thetas)
        plain_trees = (grow_in_numpy(X, plan, t) for t in range(n_trees))
        if plan.grower is not None or plan.thetas.has_node_edits():  # only the plain grower can
            return Forest.join(plain_trees, n_trees)
        if self.uses_kernels(n_trees):
            return self._on_kernels(X, plan)
        with self._job.in_numpy():
            return Forest.join(plain_trees, n_trees)

    def shared_ranks(self, n_threads: int = 1) -> Ranked | Entries:
        from .ranking import entries_of, ranked

        with self._lock:
            if self._ranked is None and self._by_entries:
                self._ranked = entries_of(self._training.X)
            elif self._ranked is None:
                X, has_missing = np.asarray(self._training.X), self._training.has_missing
                self._ranked = ranked(X, has_missing, self._with_ranks, n_threads, self._by_counts)
            return self._ranked

    def _on_kernels(self, X: Array, plan: Plan) -> Forest:
        from .ranking import ranked
        from .tuned import TunedGrower

        training = self._training
        by_counts = self._by_counts
        # Only draws of the user's own can be so many, or have weights that were not foreseen.
        is_odd = by_counts and (
            plan.weights.size > 0 or plan.counts.sum(axis=1).max() >= _MOST_COUNTED
        )
        by_counts = by_counts and not is_odd
        if X is training.X and not is_odd:
            table = self.shared_ranks()
        else:
            table = ranked(np.asarray(X), False, self._with_ranks, by_row=by_counts)
        with self._lock:
            idle = self._idle_growers.setdefault((X.shape[1], by_counts), [])
            grower = idle.pop() if idle else TunedGrower(plan, by_counts)
        # At worst a tree has a level for each row, and each level sums every class and output.
        worst = len(plan.thetas) * self._work * len(X) * training.targets.n_out_columns // 2
        # Members are alike, so once some have grown their pace tells more than that.
        is_long = worst > _WORK_UNINTERRUPTED and self._pace * len(plan.thetas) > _SHORT_WAIT
        start, grow = perf_counter(), partial(grower.grow, table, training.has_missing)
        (forest,) = in_order(grow, [plan], 1, is_long)
        self._pace = (perf_counter() - start) / len(plan.thetas)
        idle.append(grower)
        return forest
