"""Whole processes, from their start: our commands, beside scripts with pandas and scikit-learn."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import targets as work
from cases import Case
from timing import US, Referee, Result

N_TREES = 100
# Our `fit` also reports the error out of bag, calibrates, and ranks the features by shuffling them.
THEIR_FIT = """
import joblib, pandas
from sklearn.ensemble import {kind}
X = pandas.read_csv("train.csv")
y = X.pop("y")
model = {kind}({n_trees}, oob_score=True, random_state=0).fit(X, y)
print(model.oob_score_, model.feature_importances_)
joblib.dump(model, "model.joblib")
"""
THEIR_PREDICT = """
import joblib, pandas
model, X = joblib.load("model.joblib"), pandas.read_csv("new.csv")
answers = pandas.DataFrame(model.predict_proba(X) if hasattr(model, "classes_") else None)
answers.assign(prediction=model.predict(X)).to_csv("theirs.csv", index=False)
"""
SCRIPT = """
import numpy as np
from {module} import RandomForestClassifier
table = np.loadtxt("train.csv", delimiter=",", skiprows=1)
RandomForestClassifier(100, random_state=0).fit(table[:, :-1], table[:, -1]).predict(table[:, :-1])
"""


def _run(arguments: list[str], folder: str, **variables: str) -> None:
    # Bytecode is kept, as it is in an installation.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder, "pyc"))}
    environment = os.environ | bytecode | variables
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def _write_tables(case: Case, folder: str) -> None:
    X, y, X_test, _ = case.halves
    case.frame(X.round(4)).assign(y=y).to_csv(Path(folder, "train.csv"), index=False)
    case.frame(X_test.round(4)).to_csv(Path(folder, "new.csv"), index=False)


def commands(referee: Referee) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        is_first = True
        for data in "ionosphere", "concrete", "two classes":
            case = Case(data, "forest", N_TREES, seed=referee.seed)
            if not any(referee.wants(work.SHELL, f"{data}, {step}") for step in ("fit", "predict")):
                continue
            _write_tables(case, folder)
            our_fit = f"fit train.csv --target y --trees {N_TREES} --jobs 1 --out model.npz"
            steps = {
                "fit": (our_fit, THEIR_FIT.format(kind=case.class_name, n_trees=N_TREES)),
                "predict": ("predict model.npz new.csv --jobs 1 --out ours.csv", THEIR_PREDICT),
            }
            for step, (ours, theirs) in steps.items():
                jobs = {US: partial(_run, ["-m", "ensembles", *ours.split()], folder)}
                jobs["scikit-learn"] = partial(_run, ["-c", theirs], folder)
                for job in jobs.values() if is_first else ():  # which writes the bytecode
                    job()
                yield referee.contest(work.SHELL, f"{data}, {step}", jobs)
            is_first = False


def scripts(referee: Referee) -> Iterator[Result]:
    """Import, fit and predict. A small job must not wait for the compiler."""
    with tempfile.TemporaryDirectory() as folder:
        empty = {"NUMBA_CACHE_DIR": str(Path(folder, "empty"))}
        for name, variables in {"sonar, kernels on disk": {}, "sonar, none on disk": empty}.items():
            if not referee.wants(work.SCRIPT, name):
                continue
            _write_tables(Case("sonar", "forest", N_TREES, seed=referee.seed), folder)
            jobs = {
                library: partial(_run, ["-c", SCRIPT.format(module=module)], folder, **variables)
                for library, module in {US: "ensembles", "scikit-learn": "sklearn.ensemble"}.items()
            }
            for job in jobs.values():
                job()
            yield referee.contest(work.SCRIPT, name, jobs)


CONTESTS = [commands, scripts]
