import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier

import ensembles as en
from ensembles import experiments, plot

RANDOM = np.random.default_rng(0)
TABLES = {f"t{k}": (X := RANDOM.normal(size=(80, 3)), X[:, 0] + X[:, 1] / 3 > 0) for k in range(8)}
METHODS = {
    "ours": en.RandomForestClassifier(5),
    "theirs": RandomForestClassifier(2),
    "guess": DummyClassifier(strategy="uniform"),
}


@pytest.fixture(scope="module")
def result():
    return experiments.study(METHODS, TABLES, splits=4)


def test_each_cell_is_that_of_a_sweep(result):
    frame = pd.DataFrame(result.to_dict()).query("method == 'ours' and table == 't5'")
    swept = experiments.sweep(METHODS["ours"], {}, *TABLES["t5"], splits=4)
    assert frame.error.tolist() == swept.values["error"].ravel().tolist()
    assert frame.split.tolist() == [0, 1, 2, 3]


def test_the_summary_and_the_diagram_tell_a_guess_from_a_forest(result):
    summary = result.summary()
    assert summary.ranks.mean_ranks[2] == 3 and summary.ranks.differs[0, 2]
    assert summary.losses[2] >= 4 and summary.wins[2] == 0 and summary.ties[0] == 8
    turned = result.summary(higher_is_better=True)
    assert turned.wins[2] == summary.losses[2] and turned.ranks.mean_ranks[2] == 1
    ax = plot.critical_difference(result, ax=Figure().subplots())
    assert all(max(line.get_xdata()) < 3 for line in ax.lines if line.get_linewidth() > 2)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_resumed_study_equals_an_unbroken_one(result, n_jobs, tmp_path):
    path, calls = tmp_path / "s.jsonl", iter(range(10**6))

    def error(y, predicted):
        if next(calls) == 40:
            raise KeyboardInterrupt
        return np.mean(y != predicted)

    with pytest.raises(KeyboardInterrupt):
        experiments.study(METHODS, TABLES, splits=4, metrics=error, store=path, n_jobs=3 - n_jobs)
    with pytest.raises(ValueError, match="of 96 results"):
        experiments.read_store(path)
    again = experiments.study(METHODS, TABLES, splits=4, metrics=error, store=path, n_jobs=n_jobs)
    assert again.to_dict() == result.to_dict() == experiments.read_store(path).to_dict()
    assert next(calls) < 110
    with pytest.raises(ValueError, match="pass higher_is_better"):
        again.summary()
    with pytest.raises(ValueError, match="differs in the names"):
        experiments.study({f"{k}!": m for k, m in METHODS.items()}, TABLES, splits=4, store=path)
    about = json.loads(path.read_text().splitlines()[0])["about"]
    assert about["methods"]["theirs"]["parameters"]["n_estimators"] == "2"
    assert about["versions"]["ensembles"] == en.__version__ and about["tables"]["t0"]["rows"] == 80


def test_a_sweep_is_read_back_with_its_summary(tmp_path):
    grid = {"n_estimators": [2, 4], "max_features": [1, "sqrt"], "freeze": [(), ("rows",)]}
    path = tmp_path / "s.jsonl"
    swept = experiments.sweep(METHODS["ours"], grid, *TABLES["t0"], splits=3, store=path)
    read = experiments.read_store(path)
    assert read.to_dict() == swept.to_dict() and repr(read.summary()) == repr(swept.summary())
    path.write_text(path.read_text().replace('"arms"', '"legs"'))
    with pytest.raises(ValueError, match="damaged in line 1"):
        experiments.read_store(path)


def test_names_stay_text():
    name = "a|b\n<i>$x_1$ & \\input{f} 5%"
    summary = experiments.study({name: METHODS["ours"]}, {name: TABLES["t0"]}, splits=2).summary()
    for line in summary.to_markdown().splitlines():
        assert re.findall(r"[|<>$&]", re.sub(r"\\.", "", line)) == ["|"] * 3
    header = summary.to_latex().splitlines()[1]
    assert "\\input" not in header and re.findall(r"(?<!\\)[&%$_]", header) == ["&"]


def test_bad_input():
    with pytest.raises(TypeError, match="all classifiers, or all regressors"):
        experiments.study(METHODS | {"r": en.RandomForestRegressor()}, TABLES)
    with pytest.raises(ValueError, match="the table 'short': y must have"):
        experiments.study(METHODS, {"short": (X, [0, 1])})


def test_a_failure_names_the_method_and_the_table():
    methods = {"ours": en.DecisionTreeClassifier(), "theirs": RandomForestClassifier()}
    words = np.array([["a"], ["b"]] * 10, object), np.arange(20) % 2
    with pytest.raises(ValueError, match="in the method 'theirs', on the table 'words'"):
        experiments.study(methods, {"words": words}, splits=2)


def test_no_targets_unit_changes_a_verdict_also_from_the_store(tmp_path):
    methods = {"deep": en.DecisionTreeRegressor(), "stump": en.DecisionTreeRegressor(max_depth=1)}

    def ranks(unit):
        tables = {name: (X, X[:, 0]) for name, (X, _) in TABLES.items()}
        noise = np.random.default_rng(1).normal(size=80)  # on which the stump wins
        tables["noise"] = TABLES["t0"][0], noise * unit
        experiments.study(methods, tables, splits=2, store=tmp_path / str(unit))
        return experiments.read_store(tmp_path / str(unit)).summary().ranks

    small, large = ranks(2.0**-10), ranks(2.0**10)
    assert small.pairwise_pvalues[0, 1] == large.pairwise_pvalues[0, 1] < 0.05


def test_rounding_wins_nothing():
    values = np.full((1, 2, 5), 0.3)
    values[0, 1] = 0.1 + 0.2
    summary = experiments.Study(("a", "b"), ("t",), {"e": values}, (0.3,), {"e": False}).summary()
    assert summary.ties.tolist() == [1, 1] and summary.ranks.mean_ranks.tolist() == [1.5, 1.5]
