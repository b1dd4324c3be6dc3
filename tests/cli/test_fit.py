"""`ensembles fit`, checked against the library's own out-of-bag results and against chance."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import ensembles
from ensembles.cli.methods import METHODS, method_named

FIT = "fit classes.csv --out m.npz --json"
OUT_OF_BAG = {"random-forest", "bagging", "pasting", "random-patches"}


def sized(method, trees):
    return f"--method {method}" + f" --trees {trees}" * (not method.endswith("tree"))


def test_the_report_on_classes_is_that_of_the_out_of_bag_votes(run, data):
    X, y, _ = data
    report = run(f"{FIT} --trees 60 --seed 3").json
    forest = ensembles.RandomForestClassifier(60, random_state=3, calibrate=True, oob_score=True)
    forest.fit(X, y)
    saved = ensembles.load("m.npz")
    assert saved.fingerprint() == forest.fingerprint()
    votes = forest.oob_votes(X)
    difficult = [binomtest(int(a), int(a + b)).pvalue > 0.05 for a, b in votes.counts]
    assert report["error"] == pytest.approx(1 - forest.oob_score_)
    plain = run(f"{FIT} --trees 60 --seed 3 --no-calibration").json
    assert plain["error"] == pytest.approx(np.mean(votes.majority != y))
    assert 0 < report["share_difficult"] == pytest.approx(np.mean(difficult))
    assert report["class_counts"] == {label: np.sum(y == label) for label in ("no", "yes")}
    about_table = [report[key] for key in ("rows", "features", "missing_cells", "target")]
    assert about_table == [80, 3, 0, "label"]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-140, 0), (1e140, 0), (1, 1e9)])
def test_the_report_on_numbers_is_that_of_the_out_of_bag_predictions(
    run, write, data, scale, offset
):
    X, y = data[0], data[2] * scale + offset
    write("t.csv", **X, amount=y)
    report = run("fit t.csv --out m.npz --json --trees 40").json
    forest = ensembles.RandomForestRegressor(40, random_state=0, oob_score=True).fit(X, y)
    residuals = (forest.oob_prediction_ - y) / scale
    assert report["rmse"] / scale == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-5)
    assert report["mae"] / scale == pytest.approx(np.mean(np.abs(residuals)), rel=1e-5)
    assert report["r2"] == pytest.approx(forest.oob_score_, rel=1e-5)


def test_the_members_needed_for_numbers_add_a_hundredth_to_the_error(run, data):
    X, _, y = data
    needed = run("fit numbers.csv --out m.npz --json --trees 300").json["members_needed"]
    forest = ensembles.load("m.npz")
    predictions = forest.member_predictions(X)
    for row, drawn in zip(predictions, forest.estimators_samples_, strict=True):
        row[drawn] = np.nan
    variance = np.nanvar(predictions, axis=0).mean()
    error = np.mean((np.nanmean(predictions, axis=0) - y) ** 2)
    assert variance / needed / error == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_signal_and_says_how_it_was_judged(run, data, method):
    report = run(f"{FIT} {sized(method, 20)}").json
    assert report["evaluation"] == ("out-of-bag" if method in OUT_OF_BAG else "cross-validation")
    assert report["top_features"][0]["name"] == "signal"
    assert report["error"] < report["baseline_error"]
    on_numbers = run(f"fit numbers.csv --out m.npz {sized(method, 8)}")
    if method in ("class-switching", "rotation-forest"):
        assert "needs classes" in on_numbers.refusal
    else:
        assert report["evaluation"] in on_numbers.out and "signal" in on_numbers.out


@pytest.mark.parametrize("method", METHODS)
def test_no_figure_comes_from_a_members_own_rows(run, write, method):
    """Random labels can be memorized but not predicted. Hoeffding's bound puts a false alarm on
    the error under 1e-7 for independent rows; the training error is the negative control."""
    random = np.random.RandomState(1)
    X, y = {"a": random.normal(size=400), "b": random.normal(size=400)}, np.arange(400) % 2
    write("t.csv", **X, y=y)
    report = run(f"fit t.csv --out m.npz --json {sized(method, 15)}").json
    assert abs(report["error"] - 0.5) < 0.15
    assert all(abs(feature["importance"]) < 0.1 for feature in report["top_features"])
    assert ensembles.load("m.npz").score(X, y) > 0.65


def test_enough_members(run, write, data):
    write("easy.csv", x=np.arange(40) % 2, y=np.arange(40) % 2)
    assert run("fit easy.csv --out m.npz --json --trees 60").json["enough_members"] is True
    write("hard.csv", x=np.ones(40), z=np.ones(40), y=np.arange(40) % 2)
    assert run("fit hard.csv --out m.npz --json --trees 40").json["enough_members"] is False
    few = run(f"{FIT} --trees 3")
    assert few.json["enough_members"] is None and few.json["rows_judged"] < 80
    assert "warning: " in few.err and "Warning" not in few.err and ".py" not in few.err


@pytest.mark.parametrize("method", ["random-forest", "extra-trees"])
def test_results_follow_the_seed_and_not_the_threads(run, write, method):
    x = np.random.RandomState(2).normal(size=(3, 1100))
    write("t.csv", a=x[0], b=x[1], y=x[0] + x[2])
    results = [
        (run(f"fit t.csv --out m --json {sized(method, 6)} {flags}").json, Path("m").read_bytes())
        for flags in ("--jobs 1", "--jobs 2", "--seed 1")
    ]
    assert results[0] == results[1] and results[0][0]["rmse"] != results[2][0]["rmse"]


@pytest.mark.parametrize("method", ["bagging", "extra-trees", "decision-tree"])
def test_limits_reach_the_trees(run, data, method):
    assert run(f"{FIT} {sized(method, 2)} --max-depth 2 --min-samples-leaf 9").status == 0
    model = ensembles.load("m.npz")
    tree = model if method == "decision-tree" else model[0]
    assert (tree.max_depth, tree.min_samples_leaf) == (2, 9)


@pytest.mark.parametrize("name", ["extra-trees", "extra_trees", "ExtraTrees", "extra trees"])
def test_spellings_of_a_method(name):
    assert method_named(name).family == "ExtraTrees"


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) % 2, "classification"),
        (np.arange(60) % 2 + 0.5, "classification"),
        (np.arange(60) % 10, "classification"),
        (np.arange(60) % 5 / 2, "regression"),
        (np.arange(60) * 7, "regression"),
        (np.append(np.arange(59) % 24, 40), "regression"),
        (np.arange(60) % 15, None),
        (np.arange(78) % 26, None),
        ([10, 25, 31, 47], None),
    ],
)
def test_a_target_of_numbers_is_announced_or_asked_about(run, write, y, task):
    write("t.csv", x=np.linspace(0, 1, len(y)), y=y)
    outcome = run("fit t.csv --out m.npz --json --trees 2")
    if task is None:
        assert "--task" in outcome.refusal
    else:
        assert outcome.json["task"] == task and f"{task}, since" in outcome.err
    for forced in "classification", "regression":
        assert run("fit t.csv --out m.npz --json --trees 2 --task", forced).json["task"] == forced


@pytest.mark.parametrize(
    ("labels", "classes"), [(["10", "2", "-1"], [-1, 2, 10]), (["01", "1", "+"], ["+", "01", "1"])]
)
def test_labels_become_integers_only_if_that_loses_nothing(run, write, labels, classes):
    write("t.csv", x=np.linspace(0, 1, 30), y=labels * 10)
    assert run("fit t.csv --out m.npz --trees 2").status == 0
    assert ensembles.load("m.npz").classes_.tolist() == classes


@pytest.mark.parametrize("method", ["random-forest", "rotation-forest", "decision-tree"])
@pytest.mark.parametrize("y", [["a", "b"], ["a", "a", "a"], ["a", "a", "b", "b", "b", "rare"]])
def test_tiny_tables_get_a_report(run, write, method, y):
    write("t.csv", x=np.linspace(0.5, 1, len(y)), y=y)
    for seed in range(3):
        command = f"fit t.csv --out m.npz {sized(method, 1)} --seed {seed}"
        assert 0 <= run(f"{command} --json").json["error"] <= 1
        assert "nan" not in run(command).out


def test_a_constant_quantity_has_no_r2(run, write):
    write("t.csv", x=np.linspace(0, 1, 20), y=[123.456] * 20)
    outcome = run("fit t.csv --out m.npz --json --trees 40 --task regression")
    assert outcome.json["r2"] is None and outcome.json["rmse"] == pytest.approx(0, abs=1e-12)
    assert "the same in every row" in outcome.err


def test_table_flags_and_standard_input(run, monkeypatch):
    text = "junk\nNA;7;1,5;01\nEU;8;-999;02\nNA;9;2,5;01\nEU;10;3,5;02\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    flags = "--skip-lines 1 --no-header --delimiter ; --decimal comma --encoding ascii"
    columns = "--target 1 --drop 2 --text 4 --missing -999"
    report = run(f"fit - --out m.npz --json --trees 9 {flags} {columns}").json
    assert report["class_counts"] == {"EU": 2, "NA": 2} and report["missing_cells"] == 1
    assert (report["feature_names"], report["text_features"]) == (["3", "4"], ["4"])


def test_targets_that_cannot_be_meant(run, write, data):
    assert "holds words" in run(f"{FIT} --task regression").refusal
    write("t.csv", x=np.linspace(0, 1, 30), name=[f"n{k}x" for k in range(30)])
    assert "--target" in run("fit t.csv --out m.npz").refusal
    write("t.csv", x=[1.5], y=["a"])
    assert "one row" in run("fit t.csv --out m.npz").refusal


def noisy_table(n_features, signal):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, n_features)).round(3)
    y = X @ signal + random.normal(size=300)
    names = ",".join([*(f"x{j}" for j in range(n_features)), "y"])
    np.savetxt("t.csv", np.c_[X, y], delimiter=",", header=names, comments="")
    return X, y


def test_tune_gives_the_model_and_the_table_that_python_does(run):
    X, y = noisy_table(3, [0.3, 0, 0])
    best = ensembles.tune(ensembles.RandomForestRegressor(40, random_state=0), X, y)
    report = run("fit t.csv --out m.npz --trees 40 --tune --json").json
    assert best.tuning_.best and report["tuning"]["best"] == best.tuning_.best
    assert report["tuning"]["loss"] == best.tuning_.loss
    assert (ensembles.load("m.npz").predict(X) == best.predict(X)).all()
    assert "allows for the choosing" in run("fit t.csv --out m.npz --trees 40 --tune").out
    assert "leave out --tune" in run("fit t.csv --out m.npz --tune --max-bytes 900").refusal


@pytest.mark.parametrize(("signal", "is_luck"), [([0] * 40, True), ([3, 3, 0, 0], False)])
def test_top_features_say_when_their_order_is_luck(run, signal, is_luck):
    noisy_table(len(signal), signal)
    assert ("mostly luck" in run("fit t.csv --out m.npz --trees 20").out) == is_luck
