"""Intervals and sets hold new rows, also where the training rows mislead.

A share of n rows has a standard error of sqrt(0.09 / n) at 90%. Each bound lies over three of
those from 0.9, for the training rows and the new ones together: a false alarm in under 1 of 300.
"""

import numpy as np
import pandas as pd
import pytest

import ensembles as en
import stats


def rows(n, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, X[:, 0] + random.normal(size=n)


def covered(intervals, y):
    return np.mean((intervals.low <= y) & (y <= intervals.high))


def regressor(kind=en.RandomForestRegressor):
    return kind(60, calibrate=True, random_state=0)


@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.ExtraTreesRegressor, "compressed"])
def test_intervals_hold_the_share_that_is_asked(kind):
    (X, y), (new, truth) = rows(1000, 0), rows(3000, 1)
    if kind == "compressed":
        model = en.compress(regressor(), X, y, 2500, "float32", verbose=False)
    else:
        model = regressor(kind).fit(X, y)
    assert 0.86 < covered(model.predict_interval(new), truth) < 0.95
    assert covered(model.predict_interval(new, 0.7), truth) < 0.8


def test_out_of_bag_they_are_those_of_the_statistics():
    (X, y), (new, _) = rows(200, 0), rows(50, 1)
    model = regressor().fit(X, y)
    rule = stats.interval_rule(model.oob_predictions(X), y, floor=0.05 * y.std())
    assert model.predict_interval(new).low == pytest.approx(rule.apply(model.predictions(new)).low)


def test_sets_hold_a_rare_class_too():
    (X, y), (new, truth) = rows(4000, 0), rows(8000, 1)
    model = en.RandomForestClassifier(40, min_samples_leaf=20, calibrate=True, random_state=0)
    contains = model.fit(X, y > 2).predict_sets(new).contains
    for label in 0, 1:
        assert 0.83 < contains[(truth > 2) == label, label].mean() < 0.97
    assert model.predict(new)[truth > 2].mean() < 0.5  # which the likeliest class does not


def test_copied_rows_are_held_out_with_their_copies():
    (X, y), (new, truth) = rows(300, 0), rows(2000, 1)
    X, y = np.repeat(X, 5, axis=0), np.repeat(y, 5)
    model = regressor().fit(X, y)
    assert covered(model.predict_interval(new), truth) > 0.83
    leaky = stats.interval_rule(model.oob_predictions(X), y, floor=0.05)
    assert covered(leaky.apply(model.predictions(new)), truth) < 0.5
    coin = en.RandomForestClassifier(40, calibrate=True, random_state=0).fit(X, y - X[:, 0] > 0)
    assert coin.predict_proba(new).max(axis=1).mean() < 0.62


@pytest.mark.parametrize("noise", [0, 0.1])
def test_rows_that_repeat_by_nature_keep_narrow_intervals(noise):
    random = np.random.default_rng(0)
    X, effects = random.integers(3, size=(900, 3)), random.normal(size=(3, 3, 3))
    y = effects[*X.T] + noise * random.normal(size=900)
    found = regressor().fit(X, y).predict_interval(X)
    assert np.mean(found.high - found.low) <= 4 * noise + 1e-6


def test_later_rows_go_by_the_worst_date_in_any_order_of_columns():
    random = np.random.default_rng(0)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(15000, size=660), "D")
    X = pd.DataFrame({"born": born, "visit": pd.date_range("2020-01-01", periods=660)})
    y = np.arange(660) / 20 + random.normal(size=660)
    for table in X, X.iloc[:, ::-1]:
        model = regressor().fit(table[:600], y[:600])
        assert en.assess(model, table[:600], y[:600]).later_rows.about["column"] == "visit"
        assert covered(model.predict_interval(table[600:]), y[600:]) > 0.8
        usual = model.predict_interval(table[:600])
        assert np.mean(usual.high - usual.low) < 6


def test_too_few_rows_give_no_false_promise(tmp_path):
    model = regressor().fit(*rows(12, 0))
    with pytest.warns(stats.FewRowsWarning):
        assert np.isinf(model.predict_interval(np.zeros((1, 3)), 0.99).high).all()
    with pytest.raises(ValueError, match="too few for a confidence"):
        en.export(model, tmp_path / "m.h", confidence=0.99)


def test_few_members_do_not_make_the_intervals_wide():
    (X, y), (new, truth) = rows(1000, 0), rows(3000, 1)
    found = regressor().set_params(n_estimators=5).fit(X, y).predict_interval(new)
    assert covered(found, truth) > 0.86
    assert np.median(found.high - found.low) < 1.5 * 2 * 1.645  # the noise alone needs 2 * 1.645
