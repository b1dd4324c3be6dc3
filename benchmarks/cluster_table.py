"""Fit from Parquet files that no worker can hold: python benchmarks/cluster_table.py

It needs 2.8 GB in the folder for temporary files, and Linux or macOS.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from reporting import figure, print_table

import ensembles
from ensembles import cluster

LIMIT = 640 * 2**20  # bytes, for each of two workers
N_FILES, ROWS_A_FILE, N_FEATURES = 170, 50_000, 40


def write(path: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (N_FEATURES, ROWS_A_FILE))
    y = X[0] * X[1] + X[2] + random.normal(0, 0.3, ROWS_A_FILE) > 0
    frame = pd.DataFrame({f"x{j}": column for j, column in enumerate(X)} | {"y": y})
    frame.to_parquet(path, compression=None, use_dictionary=False)


def peak() -> float:
    """Give the most memory that this process has had, in MiB."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def clocks(client: Client) -> np.ndarray:
    """Give the time, and the CPU time of all processes."""
    in_workers = sum(client.run(time.process_time).values())
    return np.array([time.perf_counter(), time.process_time() + in_workers])


def seconds_to_fit(client: Client, files: list[Path], options: argparse.Namespace) -> np.ndarray:
    forest = ensembles.RandomForestClassifier(
        options.trees, max_samples=options.max_samples, oob_score=options.oob, random_state=0
    )
    start = clocks(client)
    table = dd.read_parquet(files)
    cluster.fit(forest, table.drop(columns="y"), table["y"], client)
    return clocks(client) - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=32)
    parser.add_argument("--max-samples", type=float, default=0.002, help="a share of the rows")
    parser.add_argument("--oob", action="store_true", help="also judge all rows out of bag")
    options = parser.parse_args()
    # In another process, whose memory does not count.
    subprocess.run([sys.executable, "-m", "ensembles", "compile"], check=True)
    os.environ["ENSEMBLES_ENGINE"] = "numba"  # so that the first fit loads what the others use
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": LIMIT}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as two,
        Client(two) as client,
    ):
        files = [Path(folder, f"{k:03}.parquet") for k in range(N_FILES)]
        for seed, path in enumerate(files):
            write(path, seed)
        seconds_to_fit(client, files[:4], options)
        workers, rows, seconds = set(client.nthreads()), [], []
        for some in files[: N_FILES // 10], files:
            seconds.append(seconds_to_fit(client, some, options))
            size = sum(path.stat().st_size for path in some) / 2**20
            peaks = peak(), max(client.run(peak).values())
            figures = len(some) * ROWS_A_FILE, size, *seconds[-1], *peaks
            rows.append([*map(figure, figures)])
        if set(client.nthreads()) != workers:
            raise RuntimeError("a worker was restarted, so its peak is not known")
    header = ["rows", "files (MiB)", "seconds", "CPU seconds"]
    header += ["client and scheduler (MiB)", "a worker (MiB)"]
    print_table(f"Time and peak memory, on two workers of {LIMIT >> 20} MiB", header, rows)
    longer, more = map(figure, seconds[1] / seconds[0])
    print(f"\nTen times the rows take {longer} times as long, and {more} times the CPU time.")


if __name__ == "__main__":
    main()
