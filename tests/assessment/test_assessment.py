"""`assess`, `evaluate` and `describe`, against scikit-learn's scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ensembles as en

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["a", "<b>", "c"])
AMOUNTS = pd.Series(2 * X.a + RANDOM.normal(size=300), name="amount")
LABELS, WEIGHTS = np.where(AMOUNTS > 1, "high", "low"), RANDOM.integers(4, size=300)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_scores_of_classes_are_scikit_learn_s(weights):
    model = en.RandomForestClassifier(40, calibrate=True, oob_score=True, random_state=0)
    model.fit(X, LABELS, weights)
    out_of_bag = en.assess(model, X, LABELS, sample_weight=weights), model.oob_decision_function_
    noisy = X + RANDOM.normal(size=X.shape)
    on_new = en.evaluate(model, noisy, LABELS, sample_weight=weights), model.predict_proba(noisy)
    for report, shares in out_of_bag, on_new:
        said, options = model.classes_[shares.argmax(axis=1)], {"sample_weight": weights}
        expected = {
            "error": metrics.zero_one_loss(LABELS, said, **options),
            "log_loss": metrics.log_loss(LABELS, shares, **options),
            "auc": metrics.roc_auc_score(LABELS, shares[:, 1], **options),
        }
        assert {name: report.to_dict()[name] for name in expected} == pytest.approx(expected)
        recalls = metrics.recall_score(LABELS, said, average=None, **options)
        assert list(report.scores.recall.values()) == pytest.approx(recalls)


@pytest.mark.parametrize("unit", [1, 1e90, 1e-200])
def test_the_scores_of_numbers_are_scikit_learn_s_at_any_size(unit):
    model = en.RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, AMOUNTS * unit)
    report, said = en.assess(model, X, AMOUNTS * unit), model.oob_prediction_ / unit
    assert report.scores.rmse / unit == pytest.approx(
        metrics.root_mean_squared_error(AMOUNTS, said)
    )
    assert report.scores.mae / unit == pytest.approx(metrics.mean_absolute_error(AMOUNTS, said))
    assert report.scores.r2 == pytest.approx(metrics.r2_score(AMOUNTS, said))
    assert (report.target, report.top_features[0][0]) == ("amount", "a")


def test_groups_that_the_fit_lacked_are_held_out_whole():
    patients = np.repeat(np.arange(60), 5)
    visits = X.to_numpy()[patients] + RANDOM.normal(size=(300, 3)) / 1000
    coins = RANDOM.integers(2, size=60)[patients]
    model = en.RandomForestClassifier(30, random_state=0).fit(visits, coins)
    assert en.assess(model, visits, coins).scores.error < 0.05
    assert en.assess(model, visits, coins, groups=patients).scores.error > 0.3


def test_other_data_is_refused():
    model = en.RandomForestRegressor(5).fit(X, AMOUNTS)
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        en.assess(model, X[::-1], AMOUNTS)
    with pytest.raises(en.NotFittedError):
        en.assess(en.RandomForestRegressor(), X, AMOUNTS)


def test_a_name_stays_text_in_a_notebook():
    model = en.RandomForestClassifier(20, random_state=0).fit(X, np.where(X["<b>"] > 0, "<i>", "p"))
    y = model.predict(X)
    for report in en.assess(model, X, y), en.evaluate(model, X, y), en.describe(model):
        assert "<i>" in repr(report) and "&lt;i&gt;" in report._repr_html_()
        assert "<i>" not in report._repr_html_() and "<b>" not in report._repr_html_()


def test_the_targets_of_rows_without_weight_change_nothing():
    def report(y):
        model = en.RandomForestRegressor(30, calibrate=True, random_state=0).fit(X, y, WEIGHTS)
        return en.assess(model, X, y, sample_weight=WEIGHTS)

    plain, wild = report(AMOUNTS), report(AMOUNTS.where(WEIGHTS > 0, 1e4))
    assert wild.importances == pytest.approx(plain.importances)
    assert wild.scores.to_dict() == pytest.approx(plain.scores.to_dict())


def test_dates_may_be_classes():
    days = np.where(X.a > 0, "2020-01-01", "2020-01-02").astype("M8[us]")
    assert en.evaluate(en.DecisionTreeClassifier().fit(X, days), X, days).scores.error == 0
