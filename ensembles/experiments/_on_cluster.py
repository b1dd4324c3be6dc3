"""Run an experiment's fits on the workers of a Dask cluster."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..cluster import workers
from ._experiment import Experiment, Fit, Keep, Runner

_SECONDS_A_TASK = 0.2  # a task costs Dask a few milliseconds, as much as a small fit
_SECONDS_A_THREAD = 0.01  # on a large cluster tasks are longer, lest one client fall behind


@contextmanager
def runner_on(client: Any, experiment: Experiment) -> Iterator[Runner]:
    """Send the tables to each worker once, and keep them there while the block lasts."""
    with workers.on_every_worker(client, _Trying(experiment)) as run:
        yield partial(_on_workers, client, run)


class _Trying(workers.Job):
    def __init__(self, experiment: Experiment) -> None:
        tables = {name: trials.for_running() for name, trials in experiment.tables.items()}
        self.experiment = replace(experiment, tables=tables)

    def run(self, fits: list[Fit]) -> list[tuple[Fit, Array, float]]:
        """Give each fit with its values, and with the seconds that it took."""
        results = []
        for fit in fits:
            start = time.perf_counter()
            found = self.experiment.run(fit)
            results.append((fit, found, time.perf_counter() - start))
        return results


def _on_workers(client: Any, run: Callable[..., Any], fits: list[Fit], keep: Keep) -> None:
    """A method's first fit on a table has a task to itself. If it is quick, later ones share."""
    seconds: dict[tuple[int, int], float] = {}
    longest = max(_SECONDS_A_TASK, _SECONDS_A_THREAD * workers.n_threads(client))

    def tasks() -> Iterator[list[Fit]]:
        task: list[Fit] = []
        total = 0.0
        for fit in fits:
            own = seconds.get((fit.table, fit.method), np.inf)
            if task and total + own > longest:
                yield task
                task, total = [], 0.0
            task.append(fit)
            total += own
        if task:
            yield task

    def keep_all(results: list[tuple[Fit, Array, float]]) -> None:
        for fit, found, own in results:
            seconds[fit.table, fit.method] = own
            keep(fit, found)

    workers.as_finished(client, run, tasks(), keep_all)
