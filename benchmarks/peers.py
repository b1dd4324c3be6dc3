"""Each library behind one interface, with equal settings and no out-of-bag work."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from cases import Case
from timing import US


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
        return True

    def form(self, case: Case, X: Any) -> Any:
        """Peers that cannot read text are given its codes, and split those in order."""
        return case.frame(X) if case.text_columns and self.name == US else X

    def fit(self, case: Case, X: Any, y: np.ndarray) -> Any:
        """Return something that has `predict`."""
        return self.fitted(case, X, y)

    def fitted(self, case: Case, X: Any, y: np.ndarray, **options: Any) -> Any:
        kind = getattr(importlib.import_module(self.module), case.class_name)
        if case.threads > 1 or self.name == "oneDAL":  # whose default is all cores
            options["n_jobs"] = case.threads
        if case.method != "isolation":
            options |= {"max_features": case.max_features, "max_depth": case.max_depth}
            options |= {"min_samples_leaf": case.min_leaf}
        options |= [case.option] if case.option else []
        model = kind(n_estimators=case.n_trees, random_state=case.seed, **options)
        if case.is_weighted:
            return model.fit(X, y, np.random.default_rng(case.seed).uniform(0.5, 2, len(y)))
        return model.fit(X, y)


class OneDAL(Library):
    def offers(self, case: Case) -> bool:
        """It would hand the rest over to scikit-learn."""
        has_criterion = case.option is not None and case.option[0] == "criterion"
        return not (
            case.has_missing or case.is_sparse or has_criterion or case.method == "isolation"
        )


class YDF(Library):
    def offers(self, case: Case) -> bool:
        return case.method == "forest" and not (case.option or case.is_weighted or case.is_sparse)

    def form(self, case: Case, X: np.ndarray) -> Any:
        codes = X[:, case.text_columns].astype(int).astype(bytes)
        texts = {f"text {j}": b"level " + column for j, column in enumerate(codes.T)}
        return {"x": np.delete(X, case.text_columns, axis=1).astype(np.float32), **texts}

    def fit(self, case: Case, X: Any, y: np.ndarray) -> Any:
        import ydf

        model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if case.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=case.n_trees,
            num_candidate_attributes=case.max_features - 1,  # it tries one more than it is told
            max_depth=-1 if case.max_depth is None else case.max_depth + 1,  # its root counts
            min_examples=case.min_leaf,
            compute_oob_performances=False,
            num_threads=case.threads,
            random_seed=case.seed,
        ).train(X | {"y": y} if isinstance(X, dict) else X.assign(y=y), verbose=0)
        classes = None if case.is_regression else np.array(model.label_classes(), int)

        def predict(rows: Any) -> np.ndarray:
            said = model.predict(rows, num_threads=case.threads)
            if classes is None:
                return said
            return classes[said.argmax(axis=1) if said.ndim == 2 else 1 * (said > 0.5)]

        return SimpleNamespace(predict=predict)


class Ranger(Library):
    """Timed inside R, by `ranger.R`."""

    def version(self) -> str | None:
        if not shutil.which("Rscript"):
            return None
        ask = ["Rscript", "-e", 'cat(format(packageVersion("ranger")))']
        return subprocess.run(ask, capture_output=True, text=True).stdout or None

    def offers(self, case: Case) -> bool:
        is_plain = case.min_leaf == 1 and not (case.max_depth or case.option or case.is_weighted)
        takes_table = not (case.is_sparse or case.has_missing)  # only its newest versions take NaN
        return is_plain and takes_table and case.method != "isolation"

    def results(self, case: Case, **variables: str) -> np.ndarray:
        """Seconds to fit, seconds to predict, megabytes added by the fit, then the predictions."""
        X, y, X_test, _ = case.halves
        with tempfile.TemporaryDirectory() as folder:
            for name, values in ("X", X), ("y", y), ("X_test", X_test):
                values.astype(float).T.tofile(Path(folder, name))
            flags = case.is_regression, case.method == "extra"
            sizes = X.shape[1], case.n_trees, case.max_features
            numbers = *sizes, case.threads, case.seed + 1, *map(int, flags)
            script = Path(__file__).with_name("ranger.R")
            command = ["Rscript", script, folder, *map(str, numbers)]
            subprocess.run(command, env=os.environ | variables, check=True)
            return np.fromfile(Path(folder, "result"))


class Predictor(Library):
    """One that only predicts. It gets a forest of scikit-learn's, and converting is not timed."""

    fits = False

    def offers(self, case: Case) -> bool:
        return not case.is_sparse and case.method != "isolation"

    def form(self, case: Case, X: np.ndarray) -> Any:
        return X.astype(np.float32)

    def convert(self, case: Case, forest: Any) -> Callable | None:
        """Return the function that predicts, or None if this forest is too much for it."""
        raise NotImplementedError


def onnx_predictor(content: bytes, threads: int = 1) -> Callable:
    """Return the function that gives the file's first output."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(content, options)
    wanted = [session.get_outputs()[0].name]
    return lambda rows: session.run(wanted, {"X": rows})[0]


class OnnxRuntime(Predictor):
    def version(self) -> str | None:
        return super().version() if importlib.util.find_spec("skl2onnx") else None

    def offers(self, case: Case) -> bool:
        return super().offers(case) and not case.has_missing  # skl2onnx loses where they go

    def convert(self, case: Case, forest: Any) -> Callable:
        from skl2onnx import to_onnx

        example = np.zeros((1, forest.n_features_in_), np.float32)
        graph = to_onnx(forest, example, options=None if case.is_regression else {"zipmap": False})
        return onnx_predictor(graph.SerializeToString(), case.threads)


class TL2cgen(Predictor):
    """It writes the forest as C. gcc needs minutes for that, so the largest are left out."""

    MOST_LINES = 400_000  # of C: a leaf has one for each class, and its split has three

    def version(self) -> str | None:
        return super().version() if shutil.which("gcc") else None

    def convert(self, case: Case, forest: Any) -> Callable | None:
        import tl2cgen
        import treelite

        n_leaves = sum(tree.get_n_leaves() for tree in forest)
        if n_leaves * (3 + getattr(forest, "n_classes_", 1)) > self.MOST_LINES:
            return None
        with tempfile.TemporaryDirectory() as folder:
            library, model = str(Path(folder, "forest.so")), treelite.sklearn.import_model(forest)
            tl2cgen.export_lib(model, "gcc", library, {"parallel_comp": 16})
            predictor = tl2cgen.Predictor(library, nthread=case.threads)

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
USUAL_PEERS = ["scikit-learn", "oneDAL", "YDF", "ONNX Runtime"]  # the others take an hour more


def installed(wanted: list[str]) -> list[Library]:
    """Ours, and those of the wanted peers that are here. The absent ones are named."""
    found = []
    for name, library in LIBRARIES.items():
        if name != US and name not in wanted:
            continue
        if version := library.version():
            found.append(library)
            print(f"{library.distribution or name} {version}", file=sys.stderr)
        else:
            how = "R's package ranger" if name == "ranger" else "the extra [benchmark]"
            print(f"{name} is not installed and is skipped: it comes with {how}", file=sys.stderr)
    return found
