"""The lessons as notebooks, and what each tells its students that they will see."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from pytest import approx

EXAMPLES = Path(__file__).parents[2] / "examples"
build = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "lessons" / "build.py")))


def claims_of_1(lesson):
    assert lesson.best_threshold(lesson.X[:, 1], lesson.y) == lesson.tree.tree_.threshold[0]
    assert lesson.tree.score(lesson.X, lesson.y) == 1 and lesson.tree.get_n_leaves() - 1 > 2 * 3
    for nudge in 0.005 * np.ptp(lesson.X, axis=0) * [[1, 0], [-1, 0], [0, 1], [0, -1]]:
        assert lesson.tree.score(lesson.X + nudge, lesson.y) == 1  # so the picture shows it
    root = lesson.greedy.explain(lesson.board, lesson.colour).nodes[0]
    assert root.winner.gain < 0.02 and lesson.greedy.get_n_leaves() - 1 > 3
    assert (np.diff(lesson.training_error) <= 0).all()
    assert lesson.new_error.min() + 2 < min(lesson.new_error[0], lesson.new_error[-1])


def claims_of_2(lesson):
    assert np.mean(lesson.times_drawn == 0) == approx(0.37, abs=0.01)
    assert lesson.bag_error < lesson.tree_error - 0.02
    trees, forests = np.transpose(list(lesson.digit_errors.values()))
    assert trees.argmin() == forests.argmax() == 2
    training, out_of_bag, new = np.mean(lesson.three_errors, axis=0)
    assert training < 1 and out_of_bag == approx(new, abs=2.5)

    # (error, bias², variance), as published from one seed with scikit-learn's example "Single
    # estimator versus bagging". Between seeds they have standard deviations
    # of up to 0.0006, 0.00014 and 0.0006. Each bound is three of those: a false-alarm rate of 0.4%.
    published, variances = [(0.0255, 0.0003, 0.0152), (0.0196, 0.0004, 0.0092)], []
    for model, (error, bias2, variance) in zip(lesson.models.values(), published, strict=True):
        runs = [lesson.decompose(model, seed).average for seed in range(10)]
        mean = {part: np.mean([one[part] for one in runs]) for part in runs[0]}
        variances.append([one["data_variance"] + one["theta_variance"] for one in runs])
        assert mean["error"] == approx(error, abs=0.0018)
        assert mean["bias2"] == approx(bias2, abs=0.0004)
        assert np.mean(variances[-1]) == approx(variance, abs=0.0018)
    assert np.mean(variances[0]) != approx(variance, abs=0.0018)  # no tree passes for a bag
    assert (np.divide(variances[1], variances[0]) < 0.75).all()


def claims_of_3(lesson):
    assert lesson.tree_error == approx(0.2, abs=0.02) and lesson.forest_error > 0.1
    few, more, many = lesson.reports.values()
    assert few.share_difficult > more.share_difficult > many.share_difficult
    assert 0.35 < many.error_difficult < 0.65
    assert many.share_difficult * many.error_difficult < lesson.forest_error / 2
    plain, calibrated = (np.abs(one.observed - one.predicted) for one in lesson.curves.values())
    assert calibrated.mean() < plain.mean() / 2
    surest = lesson.curves["share of the votes"]
    assert surest.predicted[-1] > 0.94 and surest.high[-1] < 0.92
    assert lesson.needed["Breast Cancer"] <= 101
    forest, boosted = lesson.pairs.values()
    assert np.abs(forest.joint - forest.factorized).max() < 0.05
    assert forest.averaged_joint - forest.averaged_factorized > 0.03
    assert np.median(boosted.factorized - boosted.joint) > 0.1
    assert lesson.pvalues["Boosted stumps"] < 0.01
    assert lesson.trees_needed(0.55, 0.99) / lesson.trees_needed(0.6, 0.99) == approx(4, abs=0.2)
    assert lesson.needed["Sonar"] > 5 * max(lesson.needed["Breast Cancer"], 100)


def claims_of_4(lesson):
    assert lesson.forest[3].fingerprint() == lesson.larger[3].fingerprint()
    free, rows, features, _, everything = lesson.differ.values()
    assert free == approx(40, abs=3) and min(rows, features) > 0.75 * free and everything == 0
    diamond, turned_diamond, square, turned_square = lesson.shape_errors.values()
    assert turned_diamond < 0.8 * diamond and square < 0.8 * turned_square
    assert lesson.differ["rows, features"] > 5
    tree, _, yours = lesson.study.values["error"].mean(axis=2).T
    assert (yours < tree).all()
    for baseline, outcome in ("one tree", (2, 1, 0)), ("random forest", (0, 3, 0)):
        summary = lesson.study.summary(baseline)
        assert (summary.wins[2], summary.ties[2], summary.losses[2]) == outcome
        assert "a tie: " in repr(summary) and "takes 7 tables" in repr(summary)


def claims_of_5(lesson):
    assert len(lesson.y_new) == 119 and lesson.X.iloc[5:9].isna().any(axis=None)
    report, own = lesson.report.to_dict(), lesson.on_its_own_rows.to_dict()
    assert 2 * own["rmse"] < report["rmse"] < lesson.y.std() / 2 and report["enough_members"]
    leading = {one["name"] for one in report["top_features"][:3]}
    assert len(report["text_features"]) == 3 and len(leading & {*report["text_features"]}) == 2
    _, first, tuned = lesson.errors.values()
    assert lesson.tuned.tuning_.best and tuned == approx(first, rel=0.1)
    assert tuned == approx(report["rmse"], rel=0.15)
    covered = lesson.coverage(lesson.intervals.low, lesson.intervals.high, lesson.y_new)
    assert 119 * (1 - covered) == approx(12, abs=5)
    wanted = lesson.tuned.predict_interval({name: [cell] for name, cell in lesson.penguin.items()})
    assert lesson.estimate == wanted.prediction[0]
    assert [lesson.low, lesson.high] == approx([wanted.low[0], wanted.high[0]])
