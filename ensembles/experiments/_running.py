"""Run those fits of an experiment that its store lacks, on threads or on a cluster."""

from __future__ import annotations

from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parallel import Progress, in_order, thread_count
from ._experiment import Experiment, Fit, Keep, Runner
from ._store import Store


def fits_side_by_side(n_jobs: Any, client: Any) -> bool:
    """Check `n_jobs` and `client`, and tell whether several fits will run at once."""
    if client is not None:
        from ..cluster.workers import check_client  # Dask is slow to import

        check_client(client)
    return thread_count(n_jobs) > 1 or client is not None


def results_of(
    experiment: Experiment, store: Store | None, n_jobs: Any, client: Any, verbose: bool
) -> Array:
    """Give the values, as (tables, arms, splits, replicates, metrics)."""
    values = np.full(experiment.layout.shape, np.nan) if store is None else store.values.copy()
    fits = experiment.fits(np.isnan(values[..., 0]))
    progress = Progress(experiment.about["kind"], len(fits), verbose)

    def compare(fit: Fit, found: Array) -> None:
        assert store is not None
        if not np.array_equal(found, values[fit.table, fit.arms, fit.split, fit.replicate]):
            raise store.refusal(
                "is of another experiment, since a fit now gives other values than it holds: a "
                "metric, other code or the library's version has changed"
            )

    def keep(fit: Fit, found: Array) -> None:
        if write is not None:
            write(fit, found)
        values[fit.table, fit.arms, fit.split, fit.replicate] = found
        progress.advance()

    with _runner(experiment, n_jobs, client) as run:
        if store is not None:
            # Whether the user's code has changed shows only in the results.
            run(experiment.fits(store.to_check()), compare)
        with nullcontext() if store is None else store.appending() as write, progress:
            run(fits, keep)
    return values


def _runner(experiment: Experiment, n_jobs: Any, client: Any) -> AbstractContextManager[Runner]:
    if client is None:
        return nullcontext(partial(_on_threads, experiment, thread_count(n_jobs)))
    from ._on_cluster import runner_on

    return runner_on(client, experiment)


def _on_threads(experiment: Experiment, n_threads: int, fits: list[Fit], keep: Keep) -> None:
    with closing(in_order(experiment.run, fits, n_threads)) as results:
        for fit, found in zip(fits, results, strict=True):
            keep(fit, found)
