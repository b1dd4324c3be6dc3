"""Sparse tables beside scikit-learn, on one thread: `python benchmarks/sparse_tables.py`.

It fits bags of words, and dense tables of binary columns. Times are processor seconds, the best of
a few runs. Last, a process of its own fits the widest table, and tells its peak memory.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from reporting import figure, print_table
from scipy import sparse

import ensembles as en

N_TREES, N_ROWS, N_NEW_ROWS, WORDS_A_ROW = 20, 10_000, 5_000, 80


def bag_of_words(n_rows: int, n_words: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Count the words of texts on three topics. Each topic bends Zipf's law in its own way."""
    topics = random.integers(3, size=n_rows)
    words = np.empty((n_rows, WORDS_A_ROW), np.int32)
    for topic in range(3):
        chances = random.gamma(2.0, size=n_words) / (np.arange(n_words) + 5)
        shape = np.count_nonzero(topics == topic), WORDS_A_ROW
        words[topics == topic] = random.choice(n_words, shape, p=chances / chances.sum())
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), WORDS_A_ROW)
    return sparse.csr_array((np.ones(words.size), (rows, words.ravel())), (n_rows, n_words)), topics


def binary_columns(n_rows: int, share: float, random: np.random.Generator) -> tuple[Any, Any]:
    X = (random.random((n_rows, 1000)) < share).astype(float)
    signal = X[:, :50] @ random.normal(size=50)
    return X, signal > np.median(signal)


def tables(seed: int) -> Iterator[tuple[str, Any, Any]]:
    random, n_rows = np.random.default_rng(seed), N_ROWS + N_NEW_ROWS
    for n_words in 1_000, 10_000, 100_000:
        yield f"{n_words:,} words", *bag_of_words(n_rows, n_words, random)
    for share in 0.02, 0.1, 0.5:
        yield (
            f"1,000 dense binary columns, {share:.0%} ones",
            *binary_columns(n_rows, share, random),
        )


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def measure(kind: Any, X: Any, y: Any, n_runs: int) -> tuple[float, float, float]:
    """Give the seconds to fit and to predict a first batch, and the mean test error."""
    runs, old, new = [], X[:N_ROWS], X[N_ROWS:]
    for seed in range(n_runs):
        fitting, model = timed(kind(N_TREES, random_state=seed).fit, old, y[:N_ROWS])
        predicting, answers = timed(model.predict, new)
        runs.append((fitting, predicting, np.mean(answers != y[N_ROWS:])))
    fits, predictions, errors = zip(*runs, strict=True)
    return min(fits), min(predictions), float(np.mean(errors))


def peak_megabytes(seed: int) -> float:
    X, y = bag_of_words(N_ROWS, 100_000, np.random.default_rng(seed))
    en.RandomForestClassifier(N_TREES, oob_score=True, random_state=0).fit(X, y)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the tables")
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    # These start while this process is small, since a child inherits its peak.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.apply(en.compile_kernels)
        peak = pool.apply(peak_megabytes, [arguments.seed])

    from sklearn.ensemble import RandomForestClassifier

    en.compile_kernels()
    rows = []
    for name, X, y in tables(arguments.seed):
        ours = measure(en.RandomForestClassifier, X, y, arguments.runs)
        theirs = measure(RandomForestClassifier, X, y, arguments.runs)
        ratios = figure(theirs[0] / ours[0]), figure(theirs[1] / ours[1])
        rows.append([name, figure(ours[0]), *ratios, f"{ours[2]:.1%}", f"{theirs[2]:.1%}"])
    header = ["Table", "Our fit (s)", "Fit", "Predict", "Our error", "Its error"]
    print_table(f"Times as fast as scikit-learn: {N_TREES} trees, {N_ROWS:,} rows", header, rows)
    print(f"\nThe process that fits 100,000 words, with out-of-bag results, takes {peak:.0f} MB.")


if __name__ == "__main__":
    main()
