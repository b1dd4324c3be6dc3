"""Oblique forests: test error and fitting time, beside YDF's sparse oblique forest.

    python benchmarks/oblique.py [TABLE[:TARGET] ...] [--splits S]

The tables are as in calibration.py, with at most 4,000 rows. All forests have 100 full trees, one
thread and soft votes. YDF keeps its defaults for the projections, and standardizes the features.
"""

import argparse
import time

import numpy as np
import ydf
from calibration import tables
from reporting import print_table
from scipy.stats import gmean

import ensembles
from ensembles.randomizers import Project, Rows


def ours(X, y, seed, randomizers):
    tree = ensembles.DecisionTreeClassifier(max_features="sqrt")
    return ensembles.EnsembleClassifier(tree, randomizers, random_state=seed).fit(X, y).predict


def theirs(X, y, seed):
    model = ydf.RandomForestLearner(
        label="y",
        num_trees=100,
        max_depth=-1,
        min_examples=1,
        winner_take_all=False,
        split_axis="SPARSE_OBLIQUE",
        sparse_oblique_normalization="STANDARD_DEVIATION",
        compute_oob_performances=False,
        num_threads=1,
        random_seed=seed,
    ).train(X.assign(y=y), verbose=0)
    return lambda rows: model.predict_class(rows).astype(int)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    ensembles.compile_kernels()
    fits = [
        lambda *data: ours(*data, [Rows()]),
        lambda *data: ours(*data, [Rows(), Project()]),
        theirs,
    ]
    rows, ratios = [], []
    for name, X, labels in tables(arguments.tables):
        y, (errors, seconds) = np.unique(labels, return_inverse=True)[1], np.zeros((2, 3))
        for seed in range(arguments.splits):
            train, test = np.array_split(np.random.default_rng(seed).permutation(len(y))[:4000], 2)
            for k, fit in enumerate(fits):
                start = time.process_time()
                predict = fit(X.iloc[train], y[train], seed)
                seconds[k] += time.process_time() - start
                errors[k] += np.mean(predict(X.iloc[test]) != y[test]) / arguments.splits
        ratios.append([errors[1] / errors[0], errors[1] / errors[2], seconds[2] / seconds[1]])
        rows.append([name, *(f"{one:.1%}" for one in errors), *(f"{r:.2f}" for r in ratios[-1])])
    rows.append(["geometric mean", "", "", "", *(f"{ratio:.2f}" for ratio in gmean(ratios))])
    header = ["table", "random forest", "oblique", "YDF", "÷ forest", "÷ YDF", "times as fast"]
    print_table("Test error", header, rows)


if __name__ == "__main__":
    main()
