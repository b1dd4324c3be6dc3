"""What the experiments cost beside the fits that they need: python benchmarks/sweep.py"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from reporting import figure, print_table

import ensembles
from ensembles import RandomForestClassifier, Theta, datasets, experiments

GRID = {"max_features": [1, 7], "freeze": [(), ("rows",)]}


def bare_fits(n_members: int, X: Any, y: Any, result: experiments.Sweep) -> None:
    """The same fits and nothing else: no predictions, no metric and no store."""
    for seed, (train, _) in enumerate(result.splits):
        X_train, y_train = X[train], y[train]
        for arm in result.arms:
            theta = Theta(seed).freeze(*arm["freeze"])
            forest = RandomForestClassifier(
                n_members, max_features=arm["max_features"], theta=theta
            )
            forest.fit(X_train, y_train)


def bare_study(methods: dict[str, Any], tables: dict[str, Any], n_splits: int) -> None:
    """Likewise for a study."""
    for X, y in tables.values():
        for seed in range(n_splits):
            train = np.random.default_rng(seed).permutation(len(y))[len(y) // 4 :]
            for method in methods.values():
                type(method)(random_state=seed).fit(X[train], y[train])


def with_store(sweep: Callable[..., object]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sweep(store=Path(folder, "sweep.jsonl"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter

    def compared(case: str, bare: Callable[[], object], *others: Callable[[], object]) -> list[str]:
        """The best of several runs, which take turns."""
        seconds = np.empty((options.repeats, 1 + len(others)))
        for repeat in seconds:
            for k, work in enumerate([bare, *others]):
                start = clock()
                work()
                repeat[k] = clock() - start
        first, *rest = seconds.min(axis=0)
        return [case, figure(1000 * first), *(figure(other / first) for other in rest)]

    ensembles.compile_kernels()
    sweeps, influences = [], []
    for name, n_members, n_splits in ("sonar", 10, 20), ("sonar", 100, 20), ("digits", 100, 2):
        X, y = getattr(datasets, f"load_{name}")()
        case = f"{name}, {n_members} trees"
        forest = RandomForestClassifier(n_members, random_state=0)
        sweep = partial(experiments.sweep, forest, GRID, X, y, splits=n_splits)
        bare = partial(bare_fits, n_members, X, y, sweep())
        sweeps.append(compared(case, bare, sweep, partial(with_store, sweep)))

        influence = partial(experiments.row_influence, forest.fit(X, y), X, y, X[:100], 0)
        unfitted = RandomForestClassifier(n_members, random_state=0)
        fit, no_refit = partial(unfitted.fit, X, y), partial(influence, refit=False)
        influences.append(compared(case, fit, influence, no_refit))
    print_table(
        "A sweep, in bare fits", ["case", "bare fits (ms)", "sweep", "with a store"], sweeps
    )
    methods = {"forest": RandomForestClassifier(), "extra": ensembles.ExtraTreesClassifier()}
    tables = {
        name: getattr(datasets, f"load_{name}")() for name in ("sonar", "ionosphere", "digits")
    }
    study, bare = (
        partial(experiments.study, methods, tables, splits=4),
        partial(bare_study, methods, tables, 4),
    )
    row = compared("2 methods on 3 tables", bare, study, partial(with_store, study))
    print_table("A study, in bare fits", ["case", "bare fits (ms)", "study", "with a store"], [row])
    header = ["case", "one fit (ms)", "row_influence", "without a refit"]
    print_table("A row's influence on 100 rows, in fits", header, influences)


if __name__ == "__main__":
    main()
