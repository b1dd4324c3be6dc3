"""`evaluate`, `info`, and the flags that say how sure a model is and why."""

from pathlib import Path

import numpy as np
import pytest

import ensembles


def test_evaluate_classes(run, write):
    write("t.csv", y=[1, 2, 3] * 10, x=[1, 2, 3] * 10)
    run("fit t.csv --out m.npz --trees 9 --target y")
    truth = ["1", "1.0", "1", "2", "4", ""]
    write("new.csv", x=[1, 1, 2, 2, 2, 1], note=["?"] * 6, y=truth)
    write("bare.csv", header=False, y=truth, x=[1, 1, 2, 2, 2, 1])
    outcome = run("evaluate m.npz new.csv --json")
    report = outcome.json
    assert (report["rows"], report["error"]) == (5, 0.4) and "no class '4'" in outcome.err
    assert report["recall"] == {"1": 2 / 3, "2": 1, "3": None, "4": 0}
    assert report["confusion"]["1"] == {"1": 2, "2": 1, "3": 0}
    assert run("evaluate m.npz bare.csv --json").json == report | {"target": "1"}
    assert "'1' 66.7%" in run("evaluate m.npz new.csv").out


def test_evaluate_numbers_also_with_a_model_from_python(run, write, data):
    metrics = pytest.importorskip("sklearn.metrics")
    X, _, y = data
    model = ensembles.RandomForestRegressor(5, max_depth=2, random_state=0).fit(X, y)
    ensembles.save(model, "m.npz")
    report, predicted = run("evaluate m.npz numbers.csv --json").json, model.predict(X)
    assert report["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert report["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted))
    assert report["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    write("new.csv", **X, id=np.arange(80), truth=y)
    assert "--target" in run("evaluate m.npz new.csv").refusal
    assert run("evaluate m.npz new.csv --json --target truth").json["r2"] == report["r2"]


def test_evaluate_takes_no_other_column_for_the_target(run, write, data):
    run("fit numbers.csv --out m.npz --trees 5")
    write("new.csv", **data[0], id=np.arange(80))
    assert "lacks the target 'amount'" in run("evaluate m.npz new.csv").refusal


def test_info(run, data):
    run("fit classes.csv --out m.npz --trees 7 --seed 3 --max-leaf-nodes 2 --max-features 0.5")
    report = run("info m.npz --json").json
    assert (report["trees"], report["nodes"], report["depth"], report["rows"]) == (7, 21, 1, 80)
    assert (report["target"], report["classes"]) == ("label", ["no", "yes"])
    assert report["features"][1:] == [
        {"name": "signal", "kind": "number"},
        {"name": "colour", "kind": "text", "categories": ["blue", "green", "red"]},
    ]
    assert report["fit"]["seed"] == 3 and report["parameters"]["max_features"] == 0.5
    assert "'blue', 'green', 'red'" in run("info m.npz").out
    ensembles.save(ensembles.RandomTreesEmbedding(2).fit(np.eye(3)), "m.npz")
    assert "embedding" in run("info m.npz").out


def test_an_isolation_forest_predicts_but_has_no_error(run, data):
    model = ensembles.IsolationForest(5, random_state=0).fit(data[0])
    ensembles.save(model, "m.npz")
    assert run("info m.npz --json").json["task"] == "outlier detection"
    rows = run("predict m.npz numbers.csv").rows
    assert [int(row["prediction"]) for row in rows] == model.predict(data[0]).tolist()
    assert "outliers" in run("evaluate m.npz numbers.csv").refusal
    reasons = ensembles.contributions(model, data[0])
    rows = run("predict m.npz numbers.csv --explain 1").rows
    assert [row["reason_1"] for row in rows] == [reasons.largest(k)[0][0] for k in range(80)]


def test_a_class_that_is_never_found_and_the_flag_that_helps(run, write):
    random = np.random.RandomState(0)
    for name in "t.csv", "new.csv":
        is_bad = np.arange(1000) < 40
        write(name, x=random.normal(size=1000) + is_bad, y=np.where(is_bad, "bad", "good"))
    flags = "--out m.npz --trees 40 --min-samples-leaf 15 --json"
    plain = run(f"fit t.csv {flags}")
    assert plain.json["recall"]["bad"] == 0 and "never finds the class 'bad'; --cost" in plain.err
    balanced = run(f"fit t.csv {flags} --balance")
    fresh = run("evaluate m.npz new.csv --json").json
    assert min(balanced.json["recall"]["bad"], fresh["recall"]["bad"]) > 0.5
    assert balanced.json["error"] == pytest.approx(fresh["error"], abs=0.06)
    assert "finds the class" not in balanced.err


@pytest.mark.parametrize(
    "flags", ["", "--balance", "--method random-patches", "--method extra-trees", "--method tree"]
)
def test_with_groups_no_tree_judges_a_group_that_it_saw(run, write, flags):
    """Each patient has a random label and five equal rows. Under 25% wrong has p < 1e-4."""
    random = np.random.RandomState(1)
    x, y = random.normal(size=60).repeat(5), random.choice(["a", "b"], 60).repeat(5)
    write("t.csv", x=x, z=-x, y=y, patient=np.arange(60).repeat(5))
    command = f"fit t.csv --out m.npz --json {flags}" + " --trees 25" * ("method tree" not in flags)
    assert run(f"{command} --drop patient --no-calibration").json["error"] < 0.1
    report = run(f"{command} --groups patient").json
    assert report["error"] > 0.25 and report["feature_names"] == ["x", "z"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("numbers.csv --balance", "needs classes"),
        ("classes.csv --balance --method tree", "--balance"),
        ("classes.csv --groups label --target label", "--target and --groups"),
        ("classes.csv --groups nobody", "--groups 'nobody' is no column"),
        ("classes.csv --groups colour --missing red", "has no group"),
        ("classes.csv --categories sets --method rotation", "leave out --categories sets"),
        ("classes.csv --max-features 4", "3 features"),
        ("classes.csv --max-features 1.5", "a fraction"),
    ],
)
def test_flags_that_cannot_work(run, data, flags, message):
    assert message in run(f"fit {flags} --out m.npz").refusal


@pytest.mark.parametrize("method", ["random-forest", "bagging", "decision-tree"])
def test_categories_as_sets(run, write, method):
    levels = np.arange(240) % 12
    write("t.csv", town=[f"t{level:02}" for level in levels], y=np.where(levels % 2, "a", "b"))
    command = f"fit t.csv --out m.npz --max-depth 1 --method {method}"
    command += " --trees 9" * (method != "decision-tree")
    assert run(f"{command} --json --categories order").json["error"] > 0.2
    for flag in "", "--categories sets":
        assert run(f"{command} --json {flag}").json["error"] == 0


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_intervals_cover_new_rows(run, write, task):
    """The coverage has a deviation of about 0.016, so the bounds are three of them away."""
    random = np.random.RandomState(2)
    for name in "t.csv", "new.csv":
        x, z, noise = random.normal(size=(3, 1200))
        y = x + noise if task == "regression" else np.where(x + noise > 0, "a", "b")
        write(name, x=x, z=z, y=y)
    run("fit t.csv --out m.npz --trees 100 --min-samples-leaf 5")
    for level in 0.6, 0.8:
        rows = run(f"predict m.npz new.csv --keep y --interval {level}").rows
        if task == "regression":
            hits = [float(row["low"]) <= float(row["y"]) <= float(row["high"]) for row in rows]
        else:
            hits = [row["y"] in row["classes"].split("|") for row in rows]
        assert np.mean(hits) == pytest.approx(level, abs=0.05)


def test_an_interval_that_cannot_be_had(run, data):
    run("fit numbers.csv --out m.npz --trees 30")
    outcome = run("predict m.npz numbers.csv --interval 0.999 --out p.csv")
    assert outcome.status == 2 and "rows" in outcome.err.splitlines()[-1]
    assert not Path("p.csv").exists()
    assert "between 0 and 1" in run("predict m.npz numbers.csv --interval 90").refusal
    run("fit numbers.csv --out m.npz --trees 3 --no-calibration")
    assert "calibrate=True" in run("predict m.npz numbers.csv --interval 0.9").refusal


@pytest.mark.parametrize("table", ["classes.csv", "numbers.csv"])
def test_reasons_are_the_largest_contributions(run, data, table):
    run(f"fit {table} --out m.npz --trees 5")
    found = ensembles.contributions(ensembles.load("m.npz"), data[0])
    for i, row in enumerate(run(f"predict m.npz {table} --explain 2").rows):
        reasons = [(row[f"reason_{k}"], float(row[f"effect_{k}"])) for k in (1, 2)]
        assert reasons == found.largest(i, 2) and "reason_3" not in row
