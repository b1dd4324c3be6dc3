"""What early stopping saves, and what the statistics of votes cost at scale.

    python benchmarks/votes.py [--parts early binomial memory] [--splits N] [--repeats R]

Times are the least of the repeats, on one thread, and are compared within one run. Each memory
figure is the peak resident size of a fresh process, votes and libraries included; it needs Linux.
"""

import argparse
import multiprocessing
import re
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import ensembles
import stats
from ensembles import Votes, datasets

SETS = {
    "Breast Cancer": datasets.load_breast_cancer,
    "Ionosphere": datasets.load_ionosphere,
    "Sonar": datasets.load_sonar,
}
METHODS = ("anytime", "bound", "polya", "certain")
N_MEMBERS = 1001
TILED_ROWS = 10_000


def seconds(call, repeats):
    call()  # the first call may compile
    return min(timeit.repeat(call, number=1, repeat=repeats))


def split(X, y, seed):
    """Two thirds to train on, and a third to test."""
    order = np.random.default_rng(seed).permutation(len(X))
    train, test = np.split(order, [2 * len(X) // 3])
    return X[train], y[train], X[test]


def early(options):
    print(f"predict_early at 99%, random forests of {N_MEMBERS}, {options.splits} splits\n")
    print(
        "| Data | Rule | Differs from the full vote | Members asked | Speed-up, test set "
        f"| Speed-up, test set repeated to {TILED_ROWS} rows |\n|---|---|---|---|---|---|"
    )
    rules = {method: stats.stopping_rule(N_MEMBERS, 2, 0.99, method) for method in METHODS}
    for name, load in SETS.items():
        differs, asked, speed_ups = ({method: [] for method in METHODS} for _ in range(3))
        for seed in range(options.splits):
            X, y, test = split(*load(), seed)
            forest = ensembles.RandomForestClassifier(N_MEMBERS, voting="hard", random_state=seed)
            full = forest.fit(X, y).predict(test)
            for method, rule in rules.items():
                labels, members_asked = forest.predict_early(test, rule)
                differs[method].extend(labels != full)
                asked[method].extend(members_asked)
            if seed < options.timed_splits:
                batches = test, np.resize(test, (TILED_ROWS, test.shape[1]))
                whole = [seconds(partial(forest.predict, b), options.repeats) for b in batches]
                for method, rule in rules.items():
                    calls = [partial(forest.predict_early, batch, rule) for batch in batches]
                    speed_ups[method].append(
                        np.divide(whole, [seconds(call, options.repeats) for call in calls])
                    )
        for method in METHODS:
            wrong, (small, large) = differs[method], np.median(speed_ups[method], axis=0)
            print(
                f"| {name} | {method} | {np.mean(wrong):.2%} ({sum(wrong)} of {len(wrong)}) "
                f"| {np.mean(asked[method]):.1f} | {small:.1f}× | {large:.1f}× |",
                flush=True,
            )


def binomial(options):
    X, y, test = split(*datasets.load_breast_cancer(), 0)
    rng = np.random.default_rng(0)
    rows = test[rng.integers(len(test), size=options.instances)]
    rows += rng.normal(0, 0.5, rows.shape)  # so that the votes are not those of a few rows
    forest = ensembles.RandomForestClassifier(100, random_state=0).fit(X, y)
    votes = forest.votes(rows)
    counts = votes.counts
    calls = {
        "predict with 100 trees": lambda: forest.predict(rows),
        # A new Votes each time, since one keeps its counts.
        "binomial_test from codes": lambda: stats.binomial_test(Votes(votes.codes, votes.classes)),
        "binomial_test from counts": lambda: stats.binomial_test(counts=counts),
    }
    times = {name: seconds(call, options.repeats) for name, call in calls.items()}
    print(f"{len(rows)} instances like Breast Cancer's\n")
    print("| Call | Seconds | Against predict |\n|---|---|---|")
    for name, time in times.items():
        print(f"| {name} | {time:.3f} | {time / times['predict with 100 trees']:.2f} |")


def _peak_and_time(function, n_classes):
    rng = np.random.default_rng(0)
    edges = rng.dirichlet(np.ones(n_classes), 100_000).cumsum(axis=1).T[:-1].copy()
    codes = np.empty((1000, 100_000), np.int8)
    for member in codes:
        member[:] = (rng.random(len(member)) > edges).sum(axis=0)
    call = partial(getattr(stats, function), Votes(codes, np.arange(n_classes)))
    time = timeit.timeit(call, number=1)
    # ru_maxrss would start from the parent's size.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024, time


def memory(options):
    print("1000 members by 100,000 instances; the votes take 100 MB\n")
    print("| Function | Classes | Peak MB | Seconds |\n|---|---|---|---|")
    for function in "factorization", "independence_test":
        for n_classes in 2, 10:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                peak, time = fresh.submit(_peak_and_time, function, n_classes).result()
            print(f"| {function} | {n_classes} | {peak / 1e6:.0f} | {time:.1f} |", flush=True)


def main():
    parts = {"early": early, "binomial": binomial, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--splits", type=int, default=50)
    parser.add_argument("--timed-splits", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--instances", type=int, default=1_000_000)
    options = parser.parse_args()
    if min(options.splits, options.timed_splits, options.repeats, options.instances) < 1:
        parser.error("counts must be 1 or more")
    for name in options.parts:
        parts[name](options)
        print()


if __name__ == "__main__":
    main()
