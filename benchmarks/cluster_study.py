"""A study of small tables on two workers: python benchmarks/cluster_study.py"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from reporting import figure, print_table

import ensembles
from ensembles import datasets, experiments

METHODS = {
    "forest": ensembles.RandomForestClassifier(),
    "extra": ensembles.ExtraTreesClassifier(),
    "bagging": ensembles.BaggingClassifier(n_estimators=100),
}
TABLES = "sonar", "ionosphere", "breast_cancer"


def clocks(client: Client | None) -> np.ndarray:
    in_workers = 0.0 if client is None else sum(client.run(time.process_time).values())
    return np.array([time.perf_counter(), time.process_time(), in_workers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=250)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ensembles.compile_kernels()
    os.environ["ENSEMBLES_ENGINE"] = "numba"  # so that the first study loads what the others use
    tables = {name: getattr(datasets, f"load_{name}")() for name in TABLES}

    def timed(on: Client | None, n_splits: int) -> tuple[np.ndarray, object]:
        with tempfile.TemporaryDirectory() as folder:
            start, store = clocks(on), Path(folder, "study.jsonl")
            study = experiments.study(METHODS, tables, splits=n_splits, client=on, store=store)
            return clocks(on) - start, study.to_dict()

    settings = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as two, Client(two) as client:
        for on in None, client:
            timed(on, 4)
        seconds = []
        for _ in range(options.repeats):
            alone, expected = timed(None, options.splits)
            together, found = timed(client, options.splits)
            if found != expected:
                raise RuntimeError("the cluster's results differ")
            seconds.append([alone, together])
    alone, together = np.min(seconds, axis=0)
    n_fits = len(METHODS) * len(TABLES) * options.splits
    print_table(
        f"A study of {n_fits} fits with a store, the best of {options.repeats} runs",
        ["on", "seconds", "CPU seconds of client and scheduler", "of the workers"],
        [["one thread", *map(figure, alone)], ["two workers", *map(figure, together)]],
    )
    print(f"\nTwo workers take {figure(together[0] / alone[0])} of the time on one thread.")


if __name__ == "__main__":
    main()
