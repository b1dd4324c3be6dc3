"""Fitting and batch predicting: each library's best time, with its mean test error."""

from __future__ import annotations

import time
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from cases import GROUPS, SIXTH, Case, halves
from peers import LIBRARIES, US, Library, Ranger, Run
from reporting import figure, print_table

Results = dict[Case, dict[str, Run]]
WORKS = {"fit": "fit", "first_predict": "first batch", "second_predict": "second batch"}


def measure(cases: list[Case], libraries: list[Library], threads: int, repeats: int) -> Results:
    results = {}
    for case in cases:
        able = [library for library in libraries if library.offers(case)]
        for library in able:  # imports and compilation stay out of the figures
            if not isinstance(library, Ranger):  # which warms up by itself
                X, y, *_ = halves(case.data)
                X = library.form(case, X[:200])
                library.fit(replace(case, n_trees=2), X, y[:200], threads, 0)(X)
        # The libraries take turns, so that a slow minute of the machine falls on all of them.
        rounds = [[library.run(case, threads, seed) for library in able] for seed in range(repeats)]
        results[case] = {
            library.name: Run(
                min(run.fit for run in runs) if library.fits else None,
                min(run.predict for run in runs),
                *_first_two_batches(runs),
                mean(run.error for run in runs),
            )
            for library, runs in zip(able, zip(*rounds, strict=True), strict=True)
        }
    return results


def _first_two_batches(runs: tuple[Run, ...]) -> tuple[float, float]:
    """Take both from one model, since what its first batch prepares, its second enjoys."""
    return min(((run.first_predict, run.second_predict) for run in runs), key=sum)


def ratio(runs: dict[str, Run], work: str) -> float | None:
    """The fastest peer's time over ours. Each of our batches stands against its quickest call."""
    theirs = [run.fit if work == "fit" else run.predict for name, run in runs.items() if name != US]
    peers = [seconds for seconds in theirs if seconds]
    return min(peers) / getattr(runs[US], work) if peers else None


def _cell(run: Run) -> str:
    fit = "" if run.fit is None else f"{figure(1e3 * run.fit)} / "
    return f"{fit}{figure(1e3 * run.predict)} ({run.error:.2f})"


def report(title: str, results: Results) -> None:
    names = list(dict.fromkeys(name for runs in results.values() for name in runs))
    rows, ratios = [], {work: [] for work in WORKS}
    for case, runs in results.items():
        row = [case.name, str(case.n_trees)]
        for run in map(runs.get, names):
            row.append("–" if run is None else _cell(run))
        ours = runs[US]
        row.append(f"{figure(1e3 * ours.first_predict)} / {figure(1e3 * ours.second_predict)}")
        for work, found in ratios.items():
            gain = ratio(runs, work)
            found += [gain] if gain and case.data != SIXTH else []
            row.append(f"{gain:.1f}" if gain else "–")
        rows.append(row)
    if ratios["fit"]:
        means = (f"**{geometric_mean(found):.1f}**" for found in ratios.values())
        rows.append(["geometric mean", *[""] * (len(names) + 2), *means])
    header = ["case", "trees", *names, "our first / second", *WORKS.values()]
    print_table(f"{title}: ms to fit / to predict (test error), and ratios", header, rows)


def _our_fit(case: Case, threads: int = 1) -> float:
    X, y, *_ = halves(case.data)
    start = time.perf_counter()
    LIBRARIES[US].fitted(case, X, y, threads, 0)
    return time.perf_counter() - start


def threads(libraries: list[Library], repeats: int) -> None:
    """Two processes that each fit a whole forest show what the machine's second core can give."""
    fitting = [library for library in libraries if library.fits]
    report("forest, two threads", measure(GROUPS["forest"], fitting, 2, repeats))
    rows, shares = [], []
    with get_context("spawn").Pool(2) as pool:
        for case in GROUPS["forest"] + GROUPS["regression"]:
            rounds = [
                (_our_fit(case), _our_fit(case, 2), mean(pool.map(_our_fit, [case] * 2, 1)) / 2)
                for _ in range(3 * repeats)
            ]
            times = np.median(rounds, axis=0)  # the least would be when the two did not overlap
            shares.append(times[2] / times[1])
            rows.append([case.name, *map(figure, 1e3 * times), f"{shares[-1]:.2f}"])
    rows.append(["geometric mean", "", "", "", f"**{geometric_mean(shares):.2f}**"])
    header = ["case", "one thread", "two threads", "two processes", "threads' share"]
    print_table("our fits: ms for each forest", header, rows)


def chart(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    picture = Figure(figsize=(9, 2.8), layout="constrained")
    axes, colours = picture.subplots(1, 3, sharey=True), ("#0072B2", "#009E73", "#009E73")
    for ax, work, colour in zip(axes, WORKS, colours, strict=True):
        gains = [ratio(runs, work) or 0 for runs in results.values()]
        ax.bar_label(ax.barh([case.name for case in results], gains, color=colour), fmt=" %.1f×")
        ax.axvline(1, color="black", linestyle="--", linewidth=1, label="fastest peer")
        ax.set(title=WORKS[work], xlim=(0, 1.3 * max(gains)))
        ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    picture.supxlabel("times as fast as the fastest peer", fontsize="medium")
    picture.legend(*ax.get_legend_handles_labels(), loc="outside upper right", frameon=False)
    picture.savefig(path, dpi=100)
