"""Out-of-bag results, importances and the choice of the sample size."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, r2_score
from sklearn.neighbors import KNeighborsRegressor

import ensembles as en
from ensembles import Theta
from ensembles.inspection import shuffling
from ensembles.randomizers import BalancedRows, Rotate, Rows, StratifiedRows
from tests.estimators.kinds import (
    ENSEMBLES,
    OF_TREES,
    PREDICTORS,
    REGRESSORS,
    SAMPLING_ROWS,
    answers,
    data,
    each,
    make,
)


def left_out(model, n_rows):
    return np.array([~np.isin(range(n_rows), bag) for bag in model.estimators_samples_])


@each(SAMPLING_ROWS)
@pytest.mark.parametrize("cells", [2**22, 500])
def test_each_row_is_judged_by_the_members_that_did_not_draw_it(kind, cells, monkeypatch):
    monkeypatch.setattr("ensembles.model.draws._CELLS_A_BLOCK", cells)
    X, y = data(kind)
    model = make(kind, 50, oob_score=True, n_jobs=2).fit(X, y)
    out, by_member = left_out(model, 60), np.array([answers(member, X) for member in model])
    expected = np.array([by_member[out[:, i], i].mean(axis=0) for i in range(60)])
    if kind in REGRESSORS:
        assert_allclose(model.oob_prediction_, expected)
        assert model.oob_score_ == pytest.approx(r2_score(y, expected))
    else:
        assert_allclose(model.oob_decision_function_, expected)
        assert model.oob_score_ == np.mean(expected.argmax(axis=1) == y)
        assert_array_equal(model.oob_votes(X).codes, np.where(out, model.votes(X).codes, -1))
    assert not hasattr(model[:5], "oob_score_")
    assert not hasattr(model.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_hard_voting_several_outputs_and_a_score_of_ones_own():
    X, y = data(n=1100)
    outputs = np.column_stack([y, y > 0])
    model = make("forest", 30, oob_score=True, voting="hard", max_depth=2).fit(X, outputs)
    for k, n_classes in enumerate([3, 2]):
        counts = model.oob_votes(X, output=k).counts
        expected = counts / counts.sum(axis=1, keepdims=True)
        assert_allclose(model.oob_decision_function_[:, :n_classes, k], expected)

    model = make("forest", 30, oob_score=lambda a, b: f1_score(a, b, pos_label=5)).fit(
        X, 5 * (y > 0)
    )
    assert model.oob_score_ == f1_score(y > 0, model.oob_decision_function_.argmax(axis=1))


def test_oob_votes_refuses_other_data():
    X, y = data()
    model, changed = make("forest").fit(X, y), X.copy()
    changed[7, 2] = np.nextafter(X[7, 2], 9)
    for other in X[::-1], X[:-1], X[:, ::-1], changed, -X:
        with pytest.raises(ValueError, match="not the data"):
            model.oob_votes(other)


NOISE_TESTED = {
    **{kind: make(kind) for kind in SAMPLING_ROWS},
    "extra trees": make("extra trees", bootstrap=True),
    "extra trees regressor": make("extra trees regressor", bootstrap=True),
    "pasting": make("bagging", bootstrap=False, max_samples=0.5),
    "stratified": make("patches", randomizers=[StratifiedRows()]),
    "balanced": make("patches", randomizers=[BalancedRows()]),
}


@each(NOISE_TESTED)
def test_on_noise_the_score_is_at_chance(kind):
    """0.12 is 4.8 deviations of 400 coins, or 1e-5 a kind. The control is the training score."""
    X, y = data(n=400)[0], np.random.default_rng(1).integers(2, size=400)
    model = NOISE_TESTED[kind].set_params(n_estimators=50, oob_score=True).fit(X, y)
    if kind in REGRESSORS:
        assert model.oob_score_ < 0.05 < 0.5 < model.score(X, y)
    else:
        assert abs(model.oob_score_ - 0.5) < 0.12 < model.score(X, y) - 0.5


@pytest.mark.parametrize(
    "model",
    [
        *(make(kind) for kind in ("extra trees", "extra trees regressor", "switching", "rotation")),
        make("forest", bootstrap=False),
        make("bagging", bootstrap=False, max_features=2),
        make("patches", randomizers=[en.randomizers.Rows(replace=False)]),
    ],
)
def test_a_kind_that_leaves_no_row_out_says_so(model):
    X, y = data()
    calls = [lambda: en.oob_permutation_importance(model.fit(X, y), X, y)]
    calls += [lambda: model.oob_votes(X)] * hasattr(model, "votes")
    for call in *calls, lambda: model.set_params(oob_score=True).fit(X, y):
        with pytest.raises(ValueError, match="no row is out of bag"):
            call()


def test_the_sample_size_with_the_best_score_is_chosen():
    X, y = data(n=200)
    forest = make("bagging", 60, random_state=None)
    choice = en.choose_sample_size(forest, X, y)
    assert choice.ratios.tolist() == [0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.2]
    theta = choice.best_estimator.theta_
    scores = [
        make("bagging", 60, theta=theta, max_samples=ratio, oob_score=True).fit(X, y).oob_score_
        for ratio in choice.ratios
    ]
    assert choice.oob_scores.tolist() == scores
    assert (
        choice.best_ratio == choice.best_estimator.max_samples == choice.ratios[np.argmax(scores)]
    )
    assert not hasattr(forest, "classes_")

    pasting = make("bagging", 60, bootstrap=False)
    tied = en.choose_sample_size(pasting, X, np.ones(200))
    assert (tied.best_ratio, tied.ratios[-1]) == (0.05, 0.8)
    with pytest.raises(ValueError, match="below 1"):
        en.choose_sample_size(pasting, X, y, [0.5, 1])
    with pytest.raises(TypeError, match="max_samples"):
        en.choose_sample_size(make("switching"), X, y)


@each(ENSEMBLES, OF_TREES, PREDICTORS)
def test_impurity_importances_are_the_mean_of_the_members(kind):
    model = make(kind, 150).fit(*data(kind, n=200))
    assert_allclose(model.feature_importances_, np.mean([m.feature_importances_ for m in model], 0))
    assert set(np.argsort(model.feature_importances_)[-2:]) == {0, 1}


@each(PREDICTORS)
def test_shuffling_finds_the_features_that_matter(kind):
    model, held_out = make(kind, 20).fit(*data(kind, n=200)), data(kind, n=200, seed=1)
    results = [en.permutation_importance(model, *held_out, n_repeats=3)]
    if kind in SAMPLING_ROWS:
        results += [en.oob_permutation_importance(model, *data(kind, n=200))]
    for found in results:
        assert set(np.argsort(found.importances_mean)[-2:]) == {0, 1}
        assert found.importances_std[0] > 0


def test_permutation_importance_by_hand():
    X, y = data(n_classes=2)
    frame = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 0, "up", "down"), "one": 1})
    model, before = make("forest").fit(frame, y), frame.copy()
    found = en.permutation_importance(model, frame, y, n_repeats=2, random_state=4)
    by_name = en.permutation_importance(model, frame, y, scoring="accuracy", random_state=4)
    for j, name in enumerate(frame):
        stream = Theta(4)[j].stream("shuffles")
        shuffled = [
            frame.assign(**{name: frame[name].values[stream.permutation(60)]}) for _ in "ab"
        ]
        brier = [np.mean((model.predict_proba(t)[:, 1] - y) ** 2) for t in [frame, *shuffled]]
        assert_allclose(found.importances[j], np.subtract(brier[1:], brier[0]), atol=1e-15)
        falls = [model.score(frame, y) - model.score(table, y) for table in shuffled]
        assert_allclose(by_name.importances[j, :2], falls)
    assert frame.equals(before)
    assert repr(found).splitlines()[-1].split() == ["one", "0", "0"]


@each(["forest", "forest regressor"])
def test_oob_permutation_importance_by_hand(kind):
    X, y = data(kind, n_classes=2)
    model = make(kind, 3).fit(X, y)
    found = en.oob_permutation_importance(model, X, y, random_state=4).importances
    for t, out in enumerate(left_out(model, 60)):
        stream = Theta(4)[t].stream("shuffles")
        for j in range(4):
            shuffled = X[out]
            shuffled[:, j] = shuffled[stream.permutation(out.sum()), j]
            old, new = (np.mean((model[t].predict(T) - y[out]) ** 2) for T in (X[out], shuffled))
            assert found[j, t] == pytest.approx(new - old)
    with pytest.raises(ValueError, match="y is not the data"):
        en.oob_permutation_importance(model, X, y[::-1])


def wide(n_features):
    X = np.random.default_rng(0).normal(size=(120, n_features))
    return X, (X[:, 0] + X[:, 1] > 0).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        en.RandomForestRegressor(2, random_state=0),
        en.RandomForestClassifier(2, random_state=0),
        en.EnsembleRegressor(None, [Rows(), Rotate(3)], 2, random_state=0),
        en.BaggingRegressor(KNeighborsRegressor(), 2, max_features=0.3, random_state=0),
    ],
)
def test_skipping_features_and_rows_changes_no_importance(model):
    X, y = wide(60)
    found = en.oob_permutation_importance(model.fit(X, y), X, y).importances
    for t, out in enumerate(left_out(model, len(X))):
        stream, member = Theta(0)[t].stream("shuffles"), model[t : t + 1]
        for j in range(X.shape[1]):
            shuffled = X[out]
            shuffled[:, j] = shuffled[stream.permutation(out.sum()), j]
            old, new = (np.mean((member.predict(T) - y[out]) ** 2) for T in (X[out], shuffled))
            assert found[j, t] == new - old


def test_oob_importance_reads_fewer_cells_than_the_table_has_for_each_tree(monkeypatch):
    X, y = wide(1000)
    model, cells, answers = en.RandomForestClassifier(5, random_state=0), [], shuffling._answers

    def counted(member, table):
        cells.append(table.size)
        return answers(member, table)

    monkeypatch.setattr(shuffling, "_answers", counted)
    en.oob_permutation_importance(model.fit(X, y), X, y)
    assert 0 < sum(cells) < 5 * X.size
