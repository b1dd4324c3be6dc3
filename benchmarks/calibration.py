"""Log loss of calibrated forests, beside plain shares, scikit-learn's calibrator and YDF.

    python benchmarks/calibration.py [TABLE[:TARGET] ...] [--splits S]

The bundled tables are always used. Others are files that `ensembles fit` reads, with their target
if it is not the last column. Each split tests on a third of the rows. Forests have 100 trees, but
for YDF's, which has all its defaults. Probabilities count as at least 0.001 / classes.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import ydf
from cases import whole_set
from reporting import print_table
from scipy.stats import gmean
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import ensembles
from ensembles.io.tables import TableOptions, read_table


def tables(arguments):
    for name in "ionosphere", "sonar", "letter", "satellite":
        X, y = whole_set(name)
        yield name, pd.DataFrame(X).add_prefix("x"), y
    for argument in arguments:
        path, _, target = argument.partition(":")
        table = read_table(path, TableOptions(target=target or None))
        yield Path(path).name.split(".")[0], pd.DataFrame(table.columns), table.labels.astype(str)


def log_loss(probabilities, y):
    floored = np.maximum(probabilities, 0.001 / probabilities.shape[1])
    return -np.log(floored[np.arange(len(y)), y] / floored.sum(axis=1)).mean()


def seconds_to_fit(estimator, X, y):
    times = []
    for _ in range(5):
        start = time.process_time()
        estimator.fit(X, y)
        times.append(time.process_time() - start)
    return min(times)


def one_split(X, y, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
    plain = ensembles.RandomForestClassifier(random_state=seed)
    ours = ensembles.RandomForestClassifier(random_state=seed, calibrate=True)
    time_ratio = seconds_to_fit(ours, X, y) / seconds_to_fit(plain, X, y)
    peer = CalibratedClassifierCV(RandomForestClassifier(random_state=seed))
    peer.fit(plain.encode(X), y)
    learner = ydf.RandomForestLearner(label="y", random_seed=seed)
    model = learner.train(X.assign(y=y), verbose=0)
    said = model.predict(X_test).reshape(len(y_test), -1)
    said = np.column_stack([1 - said, said]) if said.shape[1] == 1 else said
    answers = [
        plain.predict_proba(X_test),
        ours.predict_proba(X_test),
        peer.predict_proba(plain.encode(X_test)),
        said[:, np.argsort(list(map(int, model.label_classes())))],
    ]
    return [*(log_loss(answer, y_test) for answer in answers), time_ratio]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    ensembles.compile_kernels()
    rows, ratios = [], []
    for name, X, labels in tables(arguments.tables):
        is_common = pd.Series(labels).groupby(labels).transform("size").to_numpy() >= 10
        X, y = X[is_common], np.unique(labels[is_common], return_inverse=True)[1]
        *losses, time_ratio = np.mean([one_split(X, y, s) for s in range(arguments.splits)], 0)
        ratios.append([loss / losses[0] for loss in losses[1:]] + [time_ratio])
        rows.append([name, f"{losses[0]:.3f}", *(f"{ratio:.2f}" for ratio in ratios[-1])])
    rows.append(["geometric mean", "", *(f"{ratio:.2f}" for ratio in gmean(ratios))])
    header = ["table", "plain log loss", "calibrated", "scikit-learn", "YDF", "time of our fit"]
    print_table("Log loss, as a ratio to that of plain shares", header, rows)


if __name__ == "__main__":
    main()
