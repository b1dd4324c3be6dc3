"""How intervals, quantiles and contributions scale, and how intervals cover beside MAPIE's.

scale     our time and memory at one size and at ten times that (the default)
coverage  how often 90% intervals hold y, and how wide they are; it takes minutes
"""

from __future__ import annotations

import argparse
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mapie.regression import CrossConformalRegressor, JackknifeAfterBootstrapRegressor
from reporting import figure, print_table
from sklearn import ensemble, tree
from sklearn.datasets import load_diabetes
from threadpoolctl import threadpool_limits

import ensembles
import stats
from ensembles import datasets

TREES = 100
QUANTILES = [0.05, 0.5, 0.95]
LEVELS = [0.84, 0.87, 0.9, 0.93, 0.96]


def split(X, y, seed):
    """Three quarters to train on, and the rest."""
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    return X[train], y[train], X[test], y[test]


def grown(X, y, seed=0, **options):
    is_regression = y.dtype.kind == "f"
    kind = ensembles.RandomForestRegressor if is_regression else ensembles.RandomForestClassifier
    return kind(TREES, random_state=seed, **options).fit(X, y)


# Each of these four gives (rows, low and high, levels).
def our_intervals(X, y, X_new, levels=(0.9,), seed=0, method="oob"):
    forest = grown(X, y, seed)
    rule = stats.interval_rule(forest.oob_predictions(X), y, method=method)
    predictions = forest.predictions(X_new)
    found = [rule.apply(predictions, level) for level in levels]
    return np.transpose([[each.low, each.high] for each in found])


def our_jackknife(*arguments):
    return our_intervals(*arguments, method="jackknife+")


def mapie_bootstrap(X, y, X_new, levels=(0.9,), seed=0):
    """Single trees as its members: the same work as our jackknife+, and MAPIE's cheapest way."""
    member = tree.DecisionTreeRegressor(random_state=seed)
    model = JackknifeAfterBootstrapRegressor(member, levels, resampling=TREES, random_state=seed)
    return model.fit_conformalize(X, y).predict_interval(X_new)[1]


def mapie_folds(X, y, X_new, levels=(0.9,), seed=0):
    forest = ensemble.RandomForestRegressor(TREES, random_state=seed)
    model = CrossConformalRegressor(forest, levels, cv=5, random_state=seed)
    return model.fit_conformalize(X, y).predict_interval(X_new)[1]


def seconds(work: Callable, *arguments) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def analyses(n_rows: int) -> dict[str, Callable]:
    X, y = datasets.make_friedman(n_rows)
    new, high = datasets.make_friedman(n_rows // 4, seed=1)[0], y > np.median(y)
    forest, voters = grown(X, y, min_samples_leaf=5), grown(X, high)

    def intervals(method):
        rule = stats.interval_rule(forest.oob_predictions(X), y, method=method)
        return rule.apply(forest.predictions(new))

    def sets(method):
        return stats.set_rule(voters.oob_votes(X), high, method=method).apply(voters.votes(new))

    return {
        "intervals": lambda: intervals("oob"),
        "intervals, jackknife+": lambda: intervals("jackknife+"),
        "sets, oob": lambda: sets("oob"),
        "sets, jackknife+": lambda: sets("jackknife+"),
        "quantiles": lambda: ensembles.predict_quantiles(forest, X, y, new, QUANTILES),
        "weights": lambda: ensembles.forest_weights(forest, X, y, new),
        "proximities of the training rows": lambda: ensembles.proximities(forest, X),
        "importance": lambda: ensembles.oob_impurity_importance(forest, X, y),
        "contributions of 100 rows": lambda: ensembles.contributions(forest, new[:100]),
    }


def scale() -> None:
    cells: dict[str, list[str]] = {}
    for n_rows in 4000, 40_000:
        for name, work in analyses(n_rows).items():
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            cell = f"{figure(1e3 * seconds(work))} ms; {figure(peak / 1e6)} MB"
            cells.setdefault(name, [name]).append(cell)
    title = f"CPU time and peak memory after the fit, {TREES} trees, a quarter as many new rows"
    print_table(title, ["answer", "4,000 rows", "40,000 rows"], list(cells.values()))


def coverage(files: list[Path], n_splits: int) -> None:
    tables = {"concrete": datasets.load_concrete(), "diabetes": load_diabetes(return_X_y=True)}
    for path in files:
        numbers = np.loadtxt(path, delimiter=",", skiprows=1)
        tables[path.stem] = numbers[:, :-1], numbers[:, -1]
    methods = {
        "ours": our_intervals,
        "ours, jackknife+": our_jackknife,
        "MAPIE, bootstrap of trees": mapie_bootstrap,
        "MAPIE, 5 folds": mapie_folds,
    }
    rows = []
    for name, table in tables.items():
        rows.append([name])
        for method in methods.values():
            found = []
            for seed in range(n_splits):
                X, y, X_new, y_new = split(*table, seed)
                low, high = method(X, y, X_new, LEVELS, seed).transpose(1, 0, 2)
                is_held = (low <= y_new[:, None]) & (y_new[:, None] <= high)
                found.append([is_held.mean(axis=0), (high - low).mean(axis=0)])
            held, width = np.mean(found, axis=0)
            at, matched = LEVELS.index(0.9), np.interp(0.9, held, width, np.nan, np.nan)
            rows[-1].append(f"{held[at]:.1%}; {figure(width[at])} ({figure(matched)})")
    title = "At 90% confidence: coverage; mean width (the width where coverage is exactly 90%)"
    print_table(title, ["table", *methods], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=["scale", "coverage"])
    parser.add_argument("--splits", type=int, default=20)
    more = "more tables for coverage: CSV files of numbers, with a header, and y last"
    parser.add_argument("--tables", nargs="+", type=Path, default=[], help=more)
    options = parser.parse_args()
    ensembles.compile_kernels()
    parts = {
        "scale": scale,
        "coverage": lambda: coverage(options.tables, options.splits),
    }
    with threadpool_limits(1):
        for part in options.parts or ["scale"]:
            parts[part]()


if __name__ == "__main__":
    main()
