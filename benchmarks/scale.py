"""How our own time and memory grow with the rows, and with awkward columns. Linux only."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from cases import synthetic
from overheads import in_new_process, peak_added
from reporting import figure, print_table

from ensembles import RandomForestClassifier


def _cost(work: Callable[[], Any]) -> tuple[float, float]:
    """(seconds, megabytes)"""
    RandomForestClassifier(2).fit(*synthetic(200)).predict(synthetic(200)[0])
    times = []

    def timed() -> None:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)

    megabytes = peak_added(timed)
    timed()
    return min(times), megabytes


def _fit(n_rows: int, columns: str) -> tuple[float, float]:
    X, y = synthetic(n_rows)
    # The ten columns that matter stay, so that the trees stay comparable.
    if columns == "sorted":
        X[:, 10:] = np.sort(X[:, 10:], axis=0)
    elif columns == "constant":
        X[:, 10:] = 1.0
    elif columns == "heavily tied":
        X[:, 10:] = np.where(X[:, 10:] > 2, X[:, 10:], 0.0)
    elif columns == "of five values":
        X[:, 10:] = X[:, 10:].round().clip(-2, 2)
    return _cost(lambda: RandomForestClassifier(10, random_state=0).fit(X, y))


def _predict(n_rows: int) -> tuple[float, float, float, float]:
    X, y = synthetic(100_000)
    forest = RandomForestClassifier(10, random_state=0).fit(X[:, :10], y)
    rows = np.random.default_rng(1).standard_normal((n_rows, 10), np.float32)
    return *_cost(lambda: forest.predict(rows)), rows.nbytes / 2**20, n_rows * y.itemsize / 2**20


def report() -> None:
    if sys.platform != "linux":
        print("scale is measured on Linux only", file=sys.stderr)
        return
    kinds = ["sorted", "constant", "heavily tied", "of five values"]
    fits = [(100_000, "random"), (1_000_000, "random"), *((100_000, kind) for kind in kinds)]
    costs = [in_new_process(_fit, *fit) for fit in fits]
    rows = [
        [
            f"{n:,}",
            kind,
            *(f"{figure(v)} ({v / v0:.2f})" for v, v0 in zip(cost, costs[0], strict=True)),
        ]
        for (n, kind), cost in zip(fits, costs, strict=True)
    ]
    header = ["rows", "30 of the 40 columns", "seconds", "MB added"]
    print_table("10 trees on synthetic (in brackets, times the first line)", header, rows)
    header = ["seconds", "MB added", "MB of input", "MB of output"]
    cost = in_new_process(_predict, 10_000_000)
    print_table("predicting ten million rows of 10 float32", header, [list(map(figure, cost))])
