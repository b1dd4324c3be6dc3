"""Each library behind one interface, with equal settings and no out-of-bag work."""

from __future__ import annotations

import ctypes
import gc
import importlib
import importlib.metadata
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import Case, halves

US = "ours"
CALLS = 12  # of `predict` on each model, unless they take over a second in all


class Run(NamedTuple):
    fit: float | None  # seconds; None for a library that only predicts
    predict: float  # the quickest call
    first_predict: float
    second_predict: float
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

    fits = True

    def __init__(self, name: str, module: str, distribution: str) -> None:
        self.name, self.module, self.distribution = name, module, distribution

    def version(self) -> str | None:
        try:
            return importlib.metadata.version(self.distribution)
        except importlib.metadata.PackageNotFoundError:
            return None

    def offers(self, case: Case) -> bool:
        return self.name == US or not case.set_columns

    def form(self, case: Case, X: np.ndarray) -> Any:
        return X

    def fit(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Callable:
        """Returns the model's function for predicting."""
        return self.fitted(case, X, y, threads, seed).predict

    def fitted(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Any:
        method = "RandomForest" if case.method == "forest" else "ExtraTrees"
        task = "Regressor" if case.is_regression else "Classifier"
        kind = getattr(importlib.import_module(self.module), method + task)
        jobs = None if threads == 1 and self.name != "oneDAL" else threads  # whose default is all
        model = kind(case.n_trees, max_features=case.max_features, n_jobs=jobs, random_state=seed)
        model.set_params(min_samples_leaf=case.min_leaf, max_depth=case.max_depth)
        if case.set_columns:
            model.set_params(categorical_features=case.set_columns)
        return model.fit(X, y)

    def run(self, case: Case, threads: int, seed: int) -> Run:
        X, y, X_test, _ = halves(case.data)
        X, X_test = self.form(case, X), self.form(case, X_test)
        settle_heap()
        start = time.perf_counter()
        predict = self.fit(case, X, y, threads, seed)
        fit_time, times = time.perf_counter() - start, []
        while len(times) < 2 or (len(times) < CALLS and sum(times) < 1):  # some prepare as they go
            start = time.perf_counter()
            predicted = predict(X_test)
            times.append(time.perf_counter() - start)
        return Run(fit_time if self.fits else None, min(times), *times[:2], case.error(predicted))


class OneDAL(Library):
    def offers(self, case: Case) -> bool:
        return super().offers(case) and not case.has_missing  # it would hand over to scikit-learn


class YDF(Library):
    def offers(self, case: Case) -> bool:
        return case.method == "forest"

    def form(self, case: Case, X: np.ndarray) -> Any:
        sets = {f"set {j}": X[:, j].astype(int).astype(bytes) for j in case.set_columns}
        return {"x": np.delete(X, case.set_columns, axis=1).astype(np.float32), **sets}

    def fit(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Callable:
        import ydf

        model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if case.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=case.n_trees,
            num_candidate_attributes=case.max_features - 1,  # it tries one more than it is told
            max_depth=-1 if case.max_depth is None else case.max_depth + 1,  # its root counts
            min_examples=case.min_leaf,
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
        is_plain = case.min_leaf == 1 and case.max_depth is None and not case.set_columns
        return is_plain and not case.has_missing  # only its newest versions take NaN

    def run(self, case: Case, threads: int, seed: int) -> Run:
        result = self.results(case, threads, seed)
        return Run(result[0], result[1], result[1], result[1], case.error(result[3:]))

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


class Predictor(Library):
    """One that only predicts. It gets one forest of scikit-learn's, and converting is not timed."""

    fits = False

    def form(self, case: Case, X: np.ndarray) -> Any:
        return X.astype(np.float32)

    @cache  # noqa: B019 (the libraries live as long as the process)
    def converted(self, case: Case, n_rows: int, threads: int) -> Callable:
        X, y, *_ = halves(case.data)
        return self.convert(case, self.fitted(case, X[:n_rows], y[:n_rows], 2, 0), threads)

    def fit(self, case: Case, X: Any, y: np.ndarray, threads: int, seed: int) -> Callable:
        return self.converted(case, len(X), threads)

    def convert(self, case: Case, forest: Any, threads: int) -> Callable:
        raise NotImplementedError


class OnnxRuntime(Predictor):
    def version(self) -> str | None:
        return super().version() if importlib.util.find_spec("skl2onnx") else None

    def offers(self, case: Case) -> bool:
        return super().offers(case) and not case.has_missing  # skl2onnx loses where they go

    def convert(self, case: Case, forest: Any, threads: int) -> Callable:
        import onnxruntime
        from skl2onnx import to_onnx

        example = np.zeros((1, forest.n_features_in_), np.float32)
        graph = to_onnx(forest, example, options=None if case.is_regression else {"zipmap": False})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        wanted = [session.get_outputs()[0].name]
        return lambda rows: session.run(wanted, {"X": rows})[0].ravel()


class TL2cgen(Predictor):
    """It writes the forest as C. gcc needs minutes for that, so the largest are left out."""

    MOST_LINES = 400_000  # of C: a leaf has one for each class, and its split has three

    def offers(self, case: Case) -> bool:
        if not (super().offers(case) and shutil.which("gcc")):
            return False
        forest = LIBRARIES[US].fitted(case, *halves(case.data)[:2], 1, 0)
        n_leaves = sum(tree.get_n_leaves() for tree in forest)
        return n_leaves * (3 + getattr(forest, "n_classes_", 1)) <= self.MOST_LINES

    def convert(self, case: Case, forest: Any, threads: int) -> Callable:
        import tl2cgen
        import treelite

        with tempfile.TemporaryDirectory() as folder:
            library, model = str(Path(folder, "forest.so")), treelite.sklearn.import_model(forest)
            tl2cgen.export_lib(model, "gcc", library, {"parallel_comp": 16})
            predictor = tl2cgen.Predictor(library, nthread=threads)

        def predict(rows: np.ndarray) -> np.ndarray:
            values = predictor.predict(tl2cgen.DMatrix(rows)).reshape(len(rows), -1)
            return values[:, 0] if case.is_regression else forest.classes_[values.argmax(axis=1)]

        return predict


LIBRARIES = {
    library.name: library
    for library in (
        Library(US, "ensembles", "numba"),
        Library("scikit-learn", "sklearn.ensemble", "scikit-learn"),
        OneDAL("oneDAL", "sklearnex.ensemble", "scikit-learn-intelex"),
        YDF("YDF", "ydf", "ydf"),
        Ranger("ranger", "", ""),
        OnnxRuntime("ONNX Runtime", "sklearn.ensemble", "onnxruntime"),
        TL2cgen("TL2cgen", "sklearn.ensemble", "tl2cgen"),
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
            print(f"{library.distribution or name} {version}", file=sys.stderr)
        else:
            how = "R's package ranger" if name == "ranger" else "the extra [benchmark]"
            print(f"{name} is not installed and is skipped: it comes with {how}", file=sys.stderr)
    return found
