"""Categories as sets: test error and fitting time, beside codes in order and beside YDF.

Each table is a CSV file with a header. Its target is the column `y`: text for classes, or numbers.
All three get the same splits, trees, candidates, depth, leaves of one row and soft voting. YDF
keeps its own treatment of categories. It has only the entropy for classes, so we use that too.
"""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import ydf
from reporting import figure, print_table
from scipy.stats import gmean
from timing import settle_heap

import ensembles


class Settings(NamedTuple):
    n_trees: int
    n_candidates: int
    depth: int | None
    seed: int


def ours(
    X: pd.DataFrame, y: np.ndarray, settings: Settings, criterion="entropy", **options
) -> Callable:
    """Fit, and return what predicts: numbers, or the shares of the sorted classes."""
    options |= {"max_features": settings.n_candidates, "max_depth": settings.depth}
    options |= {"n_estimators": settings.n_trees, "random_state": settings.seed}
    if y.dtype.kind == "f":
        return ensembles.RandomForestRegressor(**options).fit(X, y).predict
    return ensembles.RandomForestClassifier(criterion=criterion, **options).fit(X, y).predict_proba


def theirs(X: pd.DataFrame, y: np.ndarray, settings: Settings) -> Callable:
    model = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.REGRESSION if y.dtype.kind == "f" else ydf.Task.CLASSIFICATION,
        num_trees=settings.n_trees,
        num_candidate_attributes=settings.n_candidates - 1,  # it tries one more than it is told
        max_depth=-1 if settings.depth is None else settings.depth + 1,  # its root has depth 1
        min_examples=1,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=1,
        random_seed=settings.seed,
    ).train(X.assign(y=y), verbose=0)

    def predict(rows: pd.DataFrame) -> np.ndarray:
        answers = model.predict(rows, num_threads=1)
        if y.dtype.kind == "f":
            return answers
        shares = answers if answers.ndim == 2 else np.column_stack([1 - answers, answers])
        return shares[:, np.argsort(model.label_classes())]

    return predict


def in_sets(X: pd.DataFrame, y: np.ndarray, settings: Settings) -> Callable:
    return ours(X, y, settings, categorical_features=list(X.select_dtypes(exclude="number")))


METHODS = {"sets": in_sets, "in order": partial(ours, categorical_features=None), "YDF": theirs}


def losses(answers: np.ndarray, y: np.ndarray, y_train: np.ndarray) -> tuple[float, float]:
    """The error (RMSE, or the share of wrong classes), and the root of the Brier score."""
    if y.dtype.kind == "f":
        return (math.sqrt(np.mean((answers - y) ** 2)),) * 2
    classes = np.unique(y_train)
    squares = (answers - (y[:, None] == classes)) ** 2
    return np.mean(classes[answers.argmax(axis=1)] != y), math.sqrt(squares.sum(axis=1).mean())


def measure(path: Path, method: Callable, depth: int | None, options) -> np.ndarray:
    """The two losses and the seconds of CPU to fit, as means over splits of three to one."""
    X = pd.read_csv(path)
    y = X.pop("y")
    y = y.to_numpy(float if pd.api.types.is_numeric_dtype(y) else str)
    usual = X.shape[1] if y.dtype.kind == "f" else math.isqrt(X.shape[1])
    n_candidates = min(max(2, options.candidates or usual), X.shape[1])
    found = []
    for seed in range(options.splits):
        test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
        settings = Settings(options.trees, n_candidates, depth, seed)
        fit = partial(method, X.iloc[train], y[train])
        fit(settings._replace(n_trees=1))  # imports and loading stay out of the time
        settle_heap()
        start = time.process_time()
        predict = fit(settings)
        seconds = time.process_time() - start
        found.append([*losses(predict(X.iloc[test]), y[test], y[train]), seconds])
    return np.mean(found, axis=0)


def compare(depth: int | None, options) -> None:
    rows, all_ratios = [], []
    for path in options.tables:
        sets, in_order, peer = (measure(path, one, depth, options) for one in METHODS.values())
        ratios = [*(sets / peer)[:2], *(sets / in_order)[:2], peer[2] / sets[2]]
        all_ratios.append(ratios)
        rows.append([path.name.split(".")[0], f"{sets[0]:.4g}", *cells(*ratios)])
    rows.append(["geometric mean", "", *cells(*gmean(all_ratios))])
    title = f"{options.trees} trees, {'full depth' if depth is None else f'depth {depth}'}"
    header = ["table", "error with sets", "over YDF's", "over ours in order", "fit: times as fast"]
    print_table(f"{title}; in brackets the root of the Brier score, or the RMSE", header, rows)


def cells(peer: float, peer_brier: float, order: float, order_brier: float, speed: float) -> list:
    return [f"{peer:.3f} ({peer_brier:.3f})", f"{order:.3f} ({order_brier:.3f})", figure(speed)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--splits", type=int, default=3)
    default = "2 or more; by default as in our forests: all columns, or for classes their root"
    parser.add_argument("--candidates", type=int, help=default)
    options = parser.parse_args()
    ensembles.compile_kernels()
    for depth in None, 6:
        compare(depth, options)


if __name__ == "__main__":
    main()
