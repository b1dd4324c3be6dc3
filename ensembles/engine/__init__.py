"""The two engines, NumPy and compiled kernels, which give the same bits.

`choice.py` decides which one runs, and `cache.py` keeps compiled kernels on disk. `growing.py`
hands a plan to either grower. `ranking.py`, `tuned.py`, `walks.py` and `calls.py` allocate for the
code in `kernels/`. `short_way.py` answers a single row, and `costs.py` tells when a forest's
`program.py` pays. Each routine below is a function in NumPy that has a compiled twin.
"""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.sparse import SparseTable
from ..data import training
from ..forest import quantiles, rotations, shapley, walker
from ..forest.forest import Forest
from ..theta import streams
from . import cache
from .choice import ROUTINES, Job, Routine, chosen
from .costs import Costs, worth_of_program
from .example import example, quantile_example
from .growing import GROWING_JOBS
from .short_way import ONE_ROW

# Seconds, on a laptop. They decide only when the engine changes, never a result.
_A_LOAD = 0.03  # of compiled kernels, from disk
_A_WALK = 4e-7  # of one row down one tree, in NumPy


_RULE = walker.StoppingTables(1, 1, np.zeros(2, np.int64), np.zeros((0, 0)), 0.0)

_digest_table = Routine(training.digest_table, lambda: (np.zeros((1, 1)),))
_digest_zeros = Routine(training.digest_zeros, lambda: (1,))
count_bootstraps = Routine(streams.count_bootstraps, lambda: (np.zeros(1, np.uint64), 1, 1))
count_subsamples = Routine(streams.count_subsamples, lambda: (np.zeros(1, np.uint64), 1, 1))
mark_below = Routine(streams.mark_below, lambda: (np.uint64(0), *np.zeros((2, 1), np.uint64), 0.5))
rotate = Routine(rotations.rotate, lambda: (np.zeros((1, 1)), rotations.Rotation.of(np.eye(1))))
find_leaves = Routine(walker.find_leaves, example).also_sparse()
add_votes = Routine(walker.add_votes, lambda: (*example(), 0, np.zeros((1, 1)))).also_sparse()
add_values = Routine(walker.add_values, lambda: (*example(), np.zeros((1, 1)), None)).also_sparse()
vote_early = Routine(walker.vote_early, lambda: (*example(), _RULE))
sum_contributions = Routine(
    shapley.sum_contributions, lambda: (*example(), shapley.Quadrature.of(example()[0]))
)
quantile_ranks = Routine(quantiles.quantile_ranks, quantile_example)

_WALKING = [find_leaves, add_votes, add_values, vote_early]
_WALKING += [routine.if_sparse for routine in _WALKING if routine.if_sparse]


def digest_table(X: Array | SparseTable) -> tuple[int, bool, bool]:
    if isinstance(X, SparseTable):
        return training.digest_sparse(X, _digest_zeros)
    return _digest_table(X)


class _Programs(Job):
    """The kernels of `program.py`. Walks can do without, so these earn their own wait."""

    seconds_to_save = 0.0

    def expect(self, seconds: float) -> None:
        self.seconds_to_save += seconds

    def _is_due(self) -> bool:
        return self.seconds_to_save > self.compile_seconds


def _run_a_program() -> None:
    from .calls import run_example

    run_example(*example())


_BY_SETS = [f"{job.kernels[0]}_by_sets" for job in _WALKING[:3]]
PROGRAMS = _Programs(["lay_out", "renumber", "find_flips", *_BY_SETS], 6.0, _run_a_program)


def expect_walks(forest: Forest, n_rows: int, may_use_program: bool) -> None:
    """Note that so many rows are to go down these trees, and prepare whatever that repays."""
    find_leaves.expect(len(forest) * n_rows * _A_WALK)
    if may_use_program and (saving := worth_of_program(forest, n_rows)):
        if PROGRAMS.is_loaded or PROGRAMS.seconds_to_save + saving > _A_LOAD:
            if PROGRAMS.uses_kernels(saving):
                from .calls import program_of

                Costs.of(forest).keep(program_of(forest, Costs.of(forest).most_cuts()))
        else:
            PROGRAMS.expect(saving)


def walks_on_kernels() -> bool:
    return chosen() != "numpy" and any(routine.is_loaded for routine in _WALKING)


def compile_kernels() -> bool:
    """Compile all kernels for this machine now, or load them if they are on disk.

    Later processes then start on them, as is wanted for a container image or a classroom. It
    raises ImportError if numba is absent, or is one that the kernels do not work with.

    Returns
    -------
    bool
        Whether the kernels are on disk now, which they are not if no folder could be written.
    """
    for job in *GROWING_JOBS, *ROUTINES, ONE_ROW, PROGRAMS:
        job.load()
    return cache.exists("grow_block")
