"""What a user pays beside throughput: one row's latency, and a fit's memory."""

from __future__ import annotations

import importlib
import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from cases import FIVE, GROUPS, SIXTH, Case, halves, synthetic
from peers import LIBRARIES, US, Library, Ranger, settle_heap
from reporting import figure, print_table


def _compared(title: str, measured: dict[str, dict[str, float]]) -> None:
    """A table with the ratio of the lowest peer's figure to ours."""
    names = list(dict.fromkeys(name for values in measured.values() for name in values))
    rows, gains = [], []
    for case, values in measured.items():
        cells = [figure(values[name]) if name in values else "–" for name in names]
        if peers := [value for name, value in values.items() if name != US]:
            gain = min(peers) / values[US]
            gains += [] if case == SIXTH else [gain]
        rows.append([case, *cells, f"{gain:.1f}" if peers else "–"])
    if gains:
        rows.append(["geometric mean", *[""] * len(names), f"**{geometric_mean(gains):.1f}**"])
    print_table(title, ["case", *names, "ratio"], rows)


def one_row(libraries: list[Library], repeats: int) -> None:
    """Through the public `predict`, with another row each time, so that no path is learnt."""
    measured = {}
    for case in GROUPS["forest"]:
        name, (X, y, X_test, _) = case.name, halves(case.data)
        asks = [
            (
                library.name,
                library.fit(case, library.form(case, X), y, 1, 0),
                [library.form(case, X_test[i : i + 1]) for i in range(100)],
            )
            # Python cannot call ranger a row at a time.
            for library in libraries
            if library.offers(case) and not isinstance(library, Ranger)
        ]
        best = measured[name] = {}
        for _ in range(3 * repeats):
            for library, predict, rows in asks:
                start = time.perf_counter()
                for row in rows:
                    predict(row)
                each = (time.perf_counter() - start) / len(rows) * 1e6
                best[library] = min(each, best.get(library, each))
    _compared("one row: µs", measured)


def isolation(libraries: list[Library], repeats: int) -> None:
    """Fit default isolation forests, which only we and scikit-learn offer."""
    able = [library for library in libraries if library.name in (US, "scikit-learn")]
    measured = {}
    for n_rows in 1000, 20_000, 200_000:
        X, best = synthetic(n_rows)[0], {}
        for library in able * repeats:
            forest = importlib.import_module(library.module).IsolationForest(random_state=0)
            start = time.perf_counter()
            forest.fit(X)
            best[library.name] = min(
                1e3 * (time.perf_counter() - start), best.get(library.name, 1e9)
            )
        measured[f"{n_rows:,} rows"] = best
    _compared("an isolation forest's fit: ms", measured)


def peak_added(work: Callable[[], Any]) -> float:
    """Megabytes by which the work raises this process's resident memory at its peak. Linux only."""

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
    library, (X, y, *_) = LIBRARIES[name], halves(case.data)
    if isinstance(library, Ranger):
        # R cannot call `malloc_trim`, so its allocator is told to keep no large freed blocks.
        return library.results(case, 1, 0, MALLOC_MMAP_THRESHOLD_="131072")[2]
    library.fit(replace(case, n_trees=2), library.form(case, X[:200]), y[:200], 1, 0)
    return peak_added(lambda: library.fit(case, library.form(case, X), y, 1, 0))


def memory(libraries: list[Library], repeats: int) -> None:
    if sys.platform != "linux":
        print("memory is measured on Linux only", file=sys.stderr)
        return
    measured = {
        name: {
            library.name: in_new_process(
                _fit_memory, library.name, Case(name, "forest", FIVE[name])
            )
            for library in libraries
            if library.fits
        }
        for name in ("letter", "synthetic")
    }
    _compared("peak memory added by a fit, from float64 arrays: MB", measured)
