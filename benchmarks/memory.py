"""A fit's memory beside the peers', and how our time and memory grow with the rows. Linux only.

python benchmarks/memory.py [--parts peers scale]
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from cases import FIVE, Case, synthetic
from peers import LIBRARIES, Ranger, installed
from reporting import figure, print_table
from timing import settle_heap

from ensembles import RandomForestClassifier, compile_kernels


def peak_added(work: Callable[[], Any]) -> float:
    """Megabytes by which the work raises this process's resident memory at its peak."""

    def status(name: str) -> float:
        return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    settle_heap()  # or the work would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def in_new_process(function: Callable[..., Any], *args: Any) -> Any:
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(function, args)


def _fit_memory(name: str, case: Case) -> float:
    library, (X, y, *_) = LIBRARIES[name], case.halves
    if isinstance(library, Ranger):
        # R cannot call `malloc_trim`, so its allocator is told to keep no large freed blocks.
        return library.results(case, MALLOC_MMAP_THRESHOLD_="131072")[2]
    library.fit(replace(case, n_trees=2), library.form(case, X[:200]), y[:200])
    return peak_added(lambda: library.fit(case, library.form(case, X), y))


def peers() -> None:
    names = [library.name for library in installed(list(LIBRARIES)) if library.fits]
    rows = []
    for data in "letter", "synthetic":
        case = Case(data, "forest", FIVE[data])
        rows.append([data, *(figure(in_new_process(_fit_memory, name, case)) for name in names)])
    print_table("peak memory added by a fit, from float64 arrays: MB", ["case", *names], rows)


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


def scale() -> None:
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


def main() -> None:
    parts = {"peers": peers, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("memory is measured on Linux only")
    compile_kernels()
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
