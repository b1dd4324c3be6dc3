"""How many rows the workers have memory for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..base import checks
from ..data.training import Training
from ..model.recipe import Recipe
from ..randomizers import Rows, StratifiedRows, WeightedRows
from ..randomizers.samples import WeightedBootstrap

_USABLE = 0.7  # of a worker's limit: Dask spills from there, and pauses the worker at 0.8
_LIBRARIES = 300 * 2**20  # bytes that a worker takes before it has any data
_FOR_FITS = 0.75  # of the rest. The remainder is for gathered rows that wait their turn.
# Passes that served only what fits in memory would grow in number with the table, and the time
# with its square. So a pass may gather this share of the table's rows, which Dask spills to disk.
_LEAST_A_PASS = 0.25
_WITHOUT_LIMIT = 2**33  # bytes, assumed only to size the tasks of a worker that has no limit

# What a fit takes for each row of its sample: the gathered pieces, their table, its ranks, the
# grower's scratch space, and the tree with its pickle.
_BYTES_A_CELL = 24
_BYTES_A_ROW = 600
_BYTES_AN_OUTPUT = 100


@dataclass(frozen=True)
class Room:
    """It goes by the smallest worker, since any task may land there."""

    rows_a_task: int
    rows_a_pass: int  # that all workers together can gather at once
    n_threads: int
    limit: int | None  # of the smallest worker, in bytes for each thread

    @classmethod
    def of(cls, client: Any, training: Training) -> Room:
        while not (known := client.run_on_scheduler(_limits_and_threads)):
            client.wait_for_workers(1)
        free = min(_free_bytes(limit or _WITHOUT_LIMIT) / threads for limit, threads in known)
        n_threads, n_features = sum(threads for _, threads in known), training.schema.n_features
        fitted = _BYTES_A_CELL * n_features + _BYTES_A_ROW
        fitted += _BYTES_AN_OUTPUT * training.targets.n_outputs
        waiting = 8 * n_features + 64  # with y, and the numbers of the rows
        rows_a_task = max(1, int(free * _FOR_FITS / fitted))
        rows_a_pass = n_threads * (rows_a_task + int(free * (1 - _FOR_FITS) / waiting))
        rows_a_pass = max(rows_a_pass, int(_LEAST_A_PASS * len(training.X)))
        limit = min((limit // threads for limit, threads in known if limit), default=None)
        return cls(rows_a_task, rows_a_pass, n_threads, limit)

    def check(self, n_rows: int) -> None:
        """Refuse a sample of so many rows, if it is too large."""
        if self.limit is not None and n_rows > self.rows_a_task:
            fitting = self.rows_a_task * 9 // 10  # samples of groups vary in size
            fitting = max(1, fitting - fitting % 10 ** max(0, len(str(fitting)) - 2))
            raise ValueError(
                f"a member's sample of {n_rows:,} rows is too large for a worker with "
                f"{self.limit / 2**20:,.0f} MiB a thread: draw samples with max_samples={fitting} "
                "or less, or give the workers more memory or fewer threads"
            )


def _limits_and_threads(dask_scheduler: Any) -> list[tuple[int | None, int]]:
    return [(one.memory_limit, one.nthreads) for one in dask_scheduler.workers.values()]


def _free_bytes(limit: int) -> float:
    return max(_USABLE * limit - _LIBRARIES, limit / 16)


def known_size(recipe: Recipe, n_rows: int) -> int:
    """Tell how many rows each member learns from, or 0 if only its draw can tell."""
    for one in recipe.randomizers:
        if isinstance(one, Rows | StratifiedRows | WeightedBootstrap | WeightedRows):
            return checks.sample_size("max_samples", one.size, n_rows, one.replace)
    return 0
