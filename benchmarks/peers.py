"""Each library behind one interface, with equal settings: fully grown trees, no out-of-bag work."""

from __future__ import annotations

import ctypes
import gc
import importlib
import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import Case, halves

US = "ours"


class Run(NamedTuple):
    fit: float  # seconds
    predict: float
    error: float


def settle_heap() -> None:
    """Finish freeing, and give the freed memory back to the system.

    glibc merges small freed blocks only when a later call needs room. After YDF, that can take
    as long as half of one of our fits, and falls on whichever library next starts a thread.
    """
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Library:
    """One with scikit-learn's classes. Putting data into a library's own form is not timed."""

    def __init__(self, name: str, module: str, distribution: str) -> None:
        self.name, self.module, self.distribution = name, module, distribution

    def version(self) -> str | None:
        try:
            return importlib.metadata.version(self.distribution)
        except importlib.metadata.PackageNotFoundError:
            return None

    def offers(self, case: Case) -> bool:
        return True

    def form(self, X: np.ndarray) -> Any:
        return X

    def fit(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Callable:
        """Returns the model's function for predicting."""
        method = "RandomForest" if case.method == "forest" else "ExtraTrees"
        task = "Regressor" if case.is_regression else "Classifier"
        kind = getattr(importlib.import_module(self.module), method + task)
        jobs = None if threads == 1 and self.name != "oneDAL" else threads  # whose default is all
        model = kind(case.n_trees, max_features=case.max_features, n_jobs=jobs, random_state=seed)
        return model.fit(X, y).predict

    def run(self, case: Case, threads: int, seed: int) -> Run:
        X, y, X_test, _ = halves(case.data)
        X, X_test = self.form(X), self.form(X_test)
        settle_heap()
        start = time.perf_counter()
        predict = self.fit(case, X, y, threads, seed)
        fit_time, times = time.perf_counter() - start, []
        for _ in range(2):  # some libraries build their engine at the first call
            start = time.perf_counter()
            predicted = predict(X_test)
            times.append(time.perf_counter() - start)
        return Run(fit_time, min(times), case.error(predicted))


class OneDAL(Library):
    def offers(self, case: Case) -> bool:
        return not np.isnan(halves(case.data)[0]).any()  # it would hand over to scikit-learn


class YDF(Library):
    def offers(self, case: Case) -> bool:
        return case.method == "forest"

    def form(self, X: np.ndarray) -> Any:
        return {"x": X.astype(np.float32)}

    def fit(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Callable:
        import ydf

        model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if case.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=case.n_trees,
            num_candidate_attributes=case.max_features,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            num_threads=threads,
            random_seed=seed,
        ).train(X | {"y": y}, verbose=0)
        if case.is_regression:
            return lambda rows: model.predict(rows, num_threads=threads)
        classes = np.array(model.label_classes(), int)

        def predict(rows: Any) -> np.ndarray:
            shares = model.predict(rows, num_threads=threads)
            return classes[shares.argmax(axis=1) if shares.ndim == 2 else 1 * (shares > 0.5)]

        return predict


class Ranger(Library):
    """Timed inside R, by `ranger.R`."""

    def version(self) -> str | None:
        if not shutil.which("Rscript"):
            return None
        ask = ["Rscript", "-e", 'cat(format(packageVersion("ranger")))']
        return subprocess.run(ask, capture_output=True, text=True).stdout or None

    def offers(self, case: Case) -> bool:
        return not np.isnan(halves(case.data)[0]).any()  # only its newest versions take NaN

    def run(self, case: Case, threads: int, seed: int) -> Run:
        result = self.results(case, threads, seed)
        return Run(result[0], result[1], case.error(result[3:]))

    def results(self, case: Case, threads: int, seed: int, **variables: str) -> np.ndarray:
        """Seconds to fit, seconds to predict, megabytes added by the fit, then the predictions."""
        X, y, X_test, _ = halves(case.data)
        with tempfile.TemporaryDirectory() as folder:
            for name, values in ("X", X), ("y", y), ("X_test", X_test):
                values.astype(float).T.tofile(Path(folder, name))
            flags = case.is_regression, case.method == "extra"
            sizes = X.shape[1], case.n_trees, case.max_features
            numbers = *sizes, threads, seed + 1, *map(int, flags)
            script = Path(__file__).with_name("ranger.R")
            command = ["Rscript", script, folder, *map(str, numbers)]
            subprocess.run(command, env=os.environ | variables, check=True)
            return np.fromfile(Path(folder, "result"))


LIBRARIES = {
    library.name: library
    for library in (
        Library(US, "ensembles", "numba"),
        Library("scikit-learn", "sklearn.ensemble", "scikit-learn"),
        OneDAL("oneDAL", "sklearnex.ensemble", "scikit-learn-intelex"),
        YDF("YDF", "ydf", "ydf"),
        Ranger("ranger", "", ""),
    )
}


def installed(wanted: list[str] | None = None) -> list[Library]:
    """Ours, and the peers that are here. The absent ones are named."""
    found = []
    for name, library in LIBRARIES.items():
        if name != US and wanted and name not in wanted:
            continue
        if version := library.version():
            found.append(library)
            print(f"{'numba' if name == US else name} {version}", file=sys.stderr)
        else:
            how = "R's package ranger" if name == "ranger" else "the extra [benchmark]"
            print(f"{name} is not installed and is skipped: it comes with {how}", file=sys.stderr)
    return found
