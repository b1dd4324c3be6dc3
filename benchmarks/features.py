"""What users do with a fitted forest, beside the peer that offers it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import targets as work
from cases import Case
from forests import N_ASKED, ask_each, contest_of_calls
from peers import LIBRARIES
from timing import US, Referee, Result

import ensembles

QUANTILES = [0.05, 0.5, 0.95]
OURS, SCIKIT_LEARN, YDF = (LIBRARIES[name] for name in (US, "scikit-learn", "YDF"))


def calibrated_rows(referee: Referee) -> Iterator[Result]:
    """The shell's models are calibrated. The peer predicts with a plain forest."""
    for data in "satellite", "two classes":
        case = Case(data, "forest", 100, seed=referee.seed)
        name, (X, y, X_test, _) = f"{data}, calibrated", case.halves
        kinds = {work.SAME_ROW: [0] * N_ASKED, work.NEW_ROW: range(N_ASKED)}
        if not any(referee.wants(kind, name) for kind in kinds):
            continue
        peer = LIBRARIES["ONNX Runtime"]
        ours = OURS.fitted(case, X, y, calibrate=True).predict
        theirs = peer.convert(case, SCIKIT_LEARN.fitted(case, X, y))
        for kind, rows in kinds.items():
            asked = [X_test[row : row + 1] for row in rows]
            jobs = {US: partial(ask_each, ours, asked)}
            jobs[peer.name] = partial(ask_each, theirs, [peer.form(case, row) for row in asked])
            yield contest_of_calls(referee, kind, name, jobs)


def named_rows(referee: Referee) -> Iterator[Result]:
    """Only YDF reads text as we do. It takes a dict's values as lists of one."""
    for data in "text", "two classes":
        case = Case(data, "forest", 50, seed=referee.seed)
        names = f"{data}, a frame", f"{data}, a dict"
        if not any(referee.wants(work.NAMED_ROW, name) for name in names):
            continue
        X, y, X_test, _ = case.halves
        ours, theirs = (library.fit(case, case.frame(X), y).predict for library in (OURS, YDF))
        frames = [case.frame(X_test[row : row + 1]) for row in range(N_ASKED)]
        records = [frame.to_dict("records")[0] for frame in frames]
        columns = [{key: np.array([cell]) for key, cell in one.items()} for one in records]
        for name, our_rows, their_rows in zip(
            names, [frames, records], [frames, columns], strict=True
        ):
            jobs = {US: partial(ask_each, ours, our_rows)}
            jobs["YDF"] = partial(ask_each, theirs, their_rows)
            yield contest_of_calls(referee, work.NAMED_ROW, name, jobs)


def quantiles(referee: Referee) -> Iterator[Result]:
    """After the fit. The peer keeps every row of a leaf, as we do, and has sorted them already."""
    for data, min_leaf in ("concrete", 5), ("friedman", 5), ("friedman", 1), ("friedman", 50):
        case = Case(data, "forest", 50, 3, min_leaf, seed=referee.seed)
        if not referee.wants(work.QUANTILES, case.name):
            continue
        from quantile_forest import RandomForestQuantileRegressor

        X, y, X_test, _ = case.halves
        options = {"max_features": 3, "min_samples_leaf": min_leaf, "random_state": case.seed}
        theirs = RandomForestQuantileRegressor(50, max_samples_leaf=None, **options).fit(X, y)
        ours = OURS.fitted(case, X, y)
        jobs = {US: partial(ensembles.predict_quantiles, ours, X, y, X_test, QUANTILES)}
        jobs["quantile-forest"] = partial(theirs.predict, X_test, QUANTILES)
        yield referee.contest(work.QUANTILES, case.name, jobs)


def intervals(referee: Referee) -> Iterator[Result]:
    """From the data to the intervals. A bootstrap of single trees is MAPIE's cheapest way."""
    case = Case("concrete", "forest", 100, seed=referee.seed)
    if not referee.wants(work.ANALYSES, name := "concrete, fit and intervals"):
        return
    from mapie.regression import JackknifeAfterBootstrapRegressor
    from sklearn.tree import DecisionTreeRegressor

    X, y, X_test, _ = case.halves
    peer = partial(JackknifeAfterBootstrapRegressor, DecisionTreeRegressor(), resampling=100)
    jobs = {
        US: lambda: OURS.fitted(case, X, y, calibrate=True).predict_interval(X_test),
        "MAPIE": lambda: peer().fit_conformalize(X, y).predict_interval(X_test),
    }
    yield referee.contest(work.ANALYSES, name, jobs)


def contributions(referee: Referee) -> Iterator[Result]:
    for data in "concrete", "digits":
        case = Case(data, "forest", 100, seed=referee.seed)
        if not referee.wants(work.ANALYSES, name := f"{data}, contributions of 100 rows"):
            continue
        import shap

        X, y, X_test, _ = case.halves
        theirs = shap.TreeExplainer(SCIKIT_LEARN.fitted(case, X, y))
        jobs = {US: partial(ensembles.contributions, OURS.fitted(case, X, y), X_test[:100])}
        jobs["shap"] = partial(theirs.shap_values, X_test[:100])
        yield referee.contest(work.ANALYSES, name, jobs)


def files(referee: Referee) -> Iterator[Result]:
    """Our file is always compressed, so joblib's is too, at the level that it recommends."""
    for data, n_trees in ("two classes", 50), ("satellite", 100), ("friedman", 20):
        case = Case(data, "forest", n_trees, seed=referee.seed)
        if not any(referee.wants(work.FILES, f"{data}, {step}") for step in ("save", "load")):
            continue
        import joblib

        ours, theirs = (library.fitted(case, *case.halves[:2]) for library in (OURS, SCIKIT_LEARN))
        with tempfile.TemporaryDirectory() as folder:
            our_file, their_file = Path(folder, "model.npz"), Path(folder, "model.joblib")
            jobs = {US: partial(ensembles.save, ours, our_file)}
            jobs["joblib"] = partial(joblib.dump, theirs, their_file, compress=3)
            yield referee.contest(work.FILES, f"{data}, save", jobs)
            jobs = {US: partial(ensembles.load, our_file)}
            jobs["joblib"] = partial(joblib.load, their_file)
            yield referee.contest(work.FILES, f"{data}, load", jobs)


CONTESTS = [calibrated_rows, named_rows, quantiles, intervals, contributions, files]
