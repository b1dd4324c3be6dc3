"""Honest forests: how often their intervals hold the mean of y, and their fitting time beside YDF.

The intervals are those of `stats.sampling_error` at a nominal 95%, on 1,000 rows of four uniform
features with a noise of 1. Each member draws half of the rows, and its leaves take five or more.
The plain forest has the default settings. For the times, both libraries grow honest trees on the
same bootstrap size, candidates and leaves, on one thread.
"""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
from reporting import figure, print_table

import ensembles
import stats

HONEST = {"honest": True, "bootstrap": False, "max_samples": 0.5, "min_samples_leaf": 5}


def step(x: np.ndarray) -> np.ndarray:
    return 1 + 1 / (1 + np.exp(-12 * (x - 0.5)))


TRUTHS = {"flat": lambda X: 0 * X[:, 0], "steep": lambda X: step(X[:, 0]) * step(X[:, 1])}


def coverage(truth: Callable, is_honest: bool, options: argparse.Namespace) -> list[str]:
    found, settings = [], HONEST if is_honest else {}
    how = {"method": "infinitesimal", "replace": False} if is_honest else {}
    for seed in range(options.tables):
        random = np.random.default_rng(seed)
        X, queries = random.random((1000, 4)), random.random((100, 4))
        forest = ensembles.RandomForestRegressor(options.trees, random_state=seed, **settings)
        forest.fit(X, truth(X) + random.normal(size=len(X)))
        with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
            errors = stats.sampling_error(forest.predictions(queries), forest.bag_counts(), **how)
        gaps, reach = errors.prediction - truth(queries), 1.96 * errors.standard_error
        found.append([np.mean(abs(gaps) <= reach), np.mean(2 * reach), np.mean(gaps**2)])
    return [f"{mean:.3f}" for mean in np.mean(found, axis=0)]


def least_seconds(fit: Callable[[], object]) -> float:
    """The CPU time of the quickest of three fits."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        fit()
        seconds.append(time.process_time() - start)
    return min(seconds)


def times_as_fast(X: np.ndarray, y: np.ndarray) -> float:
    import ydf

    is_number = y.dtype.kind == "f"
    kind = ensembles.RandomForestRegressor if is_number else ensembles.RandomForestClassifier
    n_trees, n_candidates = 30, max(2, X.shape[1] // 3 if is_number else int(X.shape[1] ** 0.5))
    ours = kind(n_trees, honest=True, max_features=n_candidates, min_samples_leaf=5)
    theirs = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.REGRESSION if is_number else ydf.Task.CLASSIFICATION,
        honest=True,
        num_trees=n_trees,
        num_candidate_attributes=n_candidates - 1,  # it tries one more than it is told
        max_depth=-1,
        min_examples=5,
        compute_oob_performances=False,
        num_threads=1,
    )
    table = {"x": X.astype(np.float32), "y": y}
    peer = least_seconds(lambda: theirs.train(table, verbose=0))
    return peer / least_seconds(lambda: ours.fit(X, y))


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(0)
    X = random.random((20_000, 20))
    y = TRUTHS["steep"](X) + random.normal(size=len(X))
    return {
        "concrete": ensembles.datasets.load_concrete(),
        "digits": ensembles.datasets.load_digits(),
        "20,000 x 20, numbers": (X, y),
        "20,000 x 20, two classes": (X, (y > np.median(y)).astype(int)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = ["coverage", "speed"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trees", type=int, default=2000)
    parser.add_argument("--tables", type=int, default=10)
    options = parser.parse_args()
    if "coverage" in options.parts:
        rows = [
            [name, "honest" if is_honest else "plain", *coverage(truth, is_honest, options)]
            for name, truth in TRUTHS.items()
            for is_honest in (True, False)
        ]
        header = ["truth", "forest", "coverage", "width", "squared error"]
        print_table(f"95% intervals for the mean of y, {options.trees:,} trees", header, rows)
    if "speed" in options.parts:
        ensembles.compile_kernels()
        rows = [[name, figure(times_as_fast(*table))] for name, table in tables().items()]
        print_table("Fitting an honest forest", ["table", "times as fast as YDF"], rows)


if __name__ == "__main__":
    main()
