"""Peak memory of three jobs at two sizes, the second ten times the first.

    python benchmarks/tenfold.py

It counts what Python and NumPy allocate, after the inputs are made and the kernels are loaded.
"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from reporting import print_table
from sklearn.ensemble import RandomForestRegressor

import ensembles
from ensembles.randomizers import Project, Rows

RANDOM = np.random.default_rng(0)


def importing(n_rows):
    X = RANDOM.integers(10, size=(n_rows, 1))
    theirs = RandomForestRegressor(100, max_depth=1, random_state=0).fit(X, X[:, 0])

    def work():
        with tempfile.TemporaryDirectory() as folder:
            ensembles.save(ensembles.from_sklearn(theirs), Path(folder) / "model.npz")

    return work


def projecting(n_columns):
    X, y = RANDOM.normal(size=(200, n_columns)), np.arange(200) % 2
    tree = ensembles.DecisionTreeClassifier(max_depth=2, max_features="sqrt")
    model = ensembles.EnsembleClassifier(tree, [Rows(), Project()], 3, random_state=0)
    return lambda: model.fit(X, y).predict(X)


def calibrating(n_classes):
    X = RANDOM.normal(size=(20_000, 2))
    y = X[:, 0].argsort().argsort() * n_classes // len(X)
    return lambda: ensembles.RandomForestClassifier(10, calibrate=True, random_state=0).fit(X, y)


def peak(work):
    tracemalloc.start()
    work()
    found = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found / 2**20


def main():
    ensembles.compile_kernels()
    jobs = {
        "import and save 100 stumps, by rows": (importing, 20_000),
        "fit and predict with Project, by columns": (projecting, 500),
        "calibrate on 20,000 rows, by classes": (calibrating, 50),
    }
    rows = []
    for name, (job, size) in jobs.items():
        job(size)()  # which loads the modules
        small, large = peak(job(size)), peak(job(10 * size))
        rows.append([name, f"{size:,}", f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}"])
    print_table("Peak memory in MB", ["job", "size", "at that size", "at ten times", "ratio"], rows)


if __name__ == "__main__":
    main()
