"""Probabilities, costs, budgets, and the errors on rows that are unlike the table's."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import ensembles
from tests.exports.programs import needs


@pytest.fixture
def loans(write):
    random = np.random.default_rng(0)
    for name in "old.csv", "new.csv":
        x = random.integers(100, size=(2, 1500))
        is_bad = random.random(1500) < 1 / (1 + np.exp(4.5 - x[0] / 30))
        write(name, a=x[0], b=x[1], y=np.where(is_bad, "bad", "good"))
    return {"a": x[0], "b": x[1]}, is_bad


def test_probabilities_rank_rows_where_all_votes_are_alike(run, loans):
    report = run("fit old.csv --out m.npz --trees 50 --min-samples-leaf 50 --json").json
    assert report["log_loss"] < report["baseline_log_loss"] and report["auc"] > 0.65
    assert report["members_needed"] > 20 and report["distinct_rows"]["rows"] < 1500
    rows, is_bad = run("predict m.npz new.csv").rows, loans[1]
    risk = np.array([float(row["probability_bad"]) for row in rows])
    assert {row["votes_bad"] for row in rows} == {"0"} and abs(risk.mean() - is_bad.mean()) < 0.02
    judged = run("evaluate m.npz new.csv --json").json
    assert judged["auc"] == pytest.approx(roc_auc_score(is_bad, risk))
    assert judged["log_loss"] == pytest.approx(log_loss(is_bad, risk))
    assert judged["baseline_log_loss"] == pytest.approx(log_loss(is_bad, 0 * risk + is_bad.mean()))
    assert run("export m.npz m.h").status == 0 and "calibrat" in Path("m.h").read_text()


def test_a_cost_finds_the_rare_class(run, loans):
    X, is_bad = loans
    report = run("fit old.csv --out m.npz --trees 50 --cost BAD=20 --json").json
    said = np.array([row["prediction"] for row in run("predict m.npz new.csv").rows])
    assert (said == ensembles.load("m.npz").predict(X)).all()
    assert report["recall"]["bad"] == pytest.approx(np.mean(said[is_bad] == "bad"), abs=0.15)
    assert report["recall"]["bad"] > 0.5
    assert "agrees" in run("export m.npz m.py --check new.csv").out
    assert "'ugly' is no class" in run("fit old.csv --out m.npz --cost ugly=2").err
    assert "0 or more" in run("fit old.csv --out m.npz --cost bad=-2").refusal


def test_copies_are_kept_together(run, write):
    random = np.random.default_rng(0)
    x, coin = random.random(150), random.choice(["heads", "tails"], 150)
    write("once.csv", x=x, coin=coin)
    write("thrice.csv", x=np.tile(x, 3), coin=np.tile(coin, 3))
    assert run("fit once.csv --out m.npz --trees 30 --json").json["distinct_rows"] is None
    report = run("fit thrice.csv --out m.npz --trees 30 --json").json
    assert report["error"] < 0.1 and report["distinct_rows"]["error"] > 0.35
    assert "only 150 rows differ" in run("fit thrice.csv --out m.npz --trees 30").out


def test_later_rows_have_their_own_error_and_intervals(run, write):
    days = np.datetime64("2021-01-01") + np.arange(360)
    level = np.arange(360) / 10 + np.random.default_rng(0).random(360)
    write("old.csv", day=days[:300], level=level[:300])
    write("all.csv", day=days, level=level)
    report = run("fit old.csv --out m.npz --trees 30 --json").json
    later = report["later_rows"]
    assert (later["rows"], later["from"]) == (60, str(days[240]))
    assert report["rmse"] < 0.5 and later["rmse"] == pytest.approx(6 / 3**0.5, rel=0.2)
    rows = run("predict m.npz all.csv --interval 0.9").rows
    low, high = (np.array([float(row[end]) for row in rows]) for end in ("low", "high"))
    assert np.mean((high >= level)[300:]) > 0.75 and np.median((high - low)[:300]) < 3
    assert low.min() == 0


@needs("gcc")
@pytest.mark.slow
def test_a_budget_from_the_table_to_the_header(run, loans):
    report = run("fit old.csv --out m.npz --max-bytes 600 --cost bad=10 --json").json
    assert report["input"] == "int16" and len(report["tried"]) > 5
    assert ensembles.export_size(ensembles.load("m.npz")) == report["bytes"] <= 600
    rows = run("predict m.npz new.csv").rows
    assert list(rows[0]) == ["prediction", "probability_bad", "probability_good"]
    assert np.mean([row["prediction"] == "bad" for row in rows], where=loans[1]) > 0.3
    wrong = np.mean([row["prediction"] == "bad" for row in rows] != loans[1])
    assert report["error"] == pytest.approx(wrong, abs=0.05)  # the plain rate, in spite of costs
    risk = np.mean([float(row["probability_bad"]) for row in rows])
    assert risk == pytest.approx(loans[1].mean(), abs=0.03)
    assert "agrees" in run("export m.npz m.h --check new.csv").out
    assert "const int16_t *x" in Path("m.h").read_text()
    assert "classes" in run("predict m.npz new.csv --interval 0.9").rows[0]


@pytest.mark.slow
def test_a_budget_reports_the_errors_on_unseen_and_on_later_rows(run, write):
    random = np.random.default_rng(0)
    x, coin = random.integers(1000, size=60), random.choice(["u", "v"], 60)
    write("copies.csv", a=np.tile(x, 6), y=np.tile(coin, 6))
    report = run("fit copies.csv --out m.npz --max-bytes 1000 --json").json
    assert report["error"] < 0.1 and report["distinct_rows"]["error"] > 0.3
    days = np.arange(100)
    write("trend.csv", day=(np.datetime64("2023-01-01") + days).astype(str), y=days + 0.5)
    report = run("fit trend.csv --out m.npz --max-bytes 2000 --json").json
    least = np.sqrt(np.mean(np.arange(1, 21) ** 2))  # no tree predicts beyond the last known day
    assert report["rmse"] < 3 and report["later_rows"]["rmse"] == pytest.approx(least, rel=0.2)


def test_true_and_false_are_not_called_one_number(run, write):
    write("t.csv", a=np.arange(40) % 7, y=["True", "False"] * 20)
    run("fit t.csv --out m.npz --trees 5")
    assert "one number" not in run("evaluate m.npz t.csv").err
