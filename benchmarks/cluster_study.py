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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ensembles.compile_kernels()
    os.environ["ENSEMBLES_ENGINE"] = "numba"  # so that the first study loads what the others use
    tables = {name: getattr(datasets, f"load_{name}")() for name in TABLES}

    def timed(client: Client | None, n_splits: int) -> tuple[float, float, object]:
        with tempfile.TemporaryDirectory() as folder:
            start, own_start, store = time.perf_counter(), time.process_time(), Path(folder, "s")
            study = experiments.study(METHODS, tables, splits=n_splits, client=client, store=store)
            return time.perf_counter() - start, time.process_time() - own_start, study.to_dict()

    settings = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as two, Client(two) as client:
        timed(None, 1), timed(client, 4)
        seconds = []
        for _ in range(options.repeats):
            alone, _, expected = timed(None, options.splits)
            together, in_client, found = timed(client, options.splits)
            if found != expected:
                raise RuntimeError("the cluster's results differ")
            seconds.append([alone, together, in_client])
    alone, together, in_client = np.min(seconds, axis=0)
    n_fits = len(METHODS) * len(TABLES) * options.splits
    header = [
        "fits",
        "one thread (s)",
        "two workers (s)",
        "ratio",
        "CPU of client and scheduler (s)",
    ]
    row = [*map(figure, (n_fits, alone, together, together / alone, in_client))]
    print_table(f"A study with a store, the best of {options.repeats} runs", header, [row])


if __name__ == "__main__":
    main()
