"""Calibrated probabilities and costs, against a problem whose true probabilities are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax

import ensembles as en
from ensembles import experiments
from ensembles.exports import write_export
from ensembles.model import calibration
from tests.exports.programs import answers_of, needs


def risks(n_rows, seed):
    """About one row in nine is bad."""
    random = np.random.default_rng(seed)
    X = random.integers(100, size=(n_rows, 4)).astype(float)
    risk = 1 / (1 + np.exp(4 - X[:, 0] / 30))
    return X, np.where(random.random(n_rows) < risk, "bad", "good"), risk


X, Y, _ = risks(2000, 0)
NEW, NEW_Y, NEW_RISK = risks(2000, 1)


@pytest.mark.parametrize(
    "model",
    [
        en.RandomForestClassifier(50),
        en.RandomForestClassifier(50, class_weight={"bad": 9}, min_samples_leaf=5),
        en.ExtraTreesClassifier(30),
        en.ClassSwitchingClassifier(30),
        en.EnsembleClassifier(None, [en.randomizers.BalancedRows()], n_estimators=50),
    ],
    ids=repr,
)
def test_probabilities_come_closer_to_the_true_risk(model):
    plain = model.set_params(random_state=0, calibrate=False).fit(X, Y).predict_proba(NEW)
    votes = model.vote_counts(NEW)
    said = model.set_params(calibrate=True).fit(X, Y).predict_proba(NEW)
    assert np.mean((said[:, 0] - NEW_RISK) ** 2) < 0.8 * np.mean((plain[:, 0] - NEW_RISK) ** 2)
    assert abs(said[:, 0].mean() - NEW_RISK.mean()) < 0.02 and said.min() > 0
    assert_allclose(said.sum(axis=1), 1)
    assert_array_equal(model.vote_counts(NEW), votes)


def test_the_three_numbers_are_those_of_a_general_optimizer():
    random = np.random.default_rng(0)
    ratios, log_prior = 3 * random.dirichlet(np.ones(3), 300), np.log([0.2, 0.3, 0.5])
    truth = (2 * np.log(ratios) + random.gumbel(size=(300, 3))).argmax(axis=1)

    def loss(numbers):
        scores = np.exp(numbers[0]) * np.log(ratios + np.exp(numbers[2])) + numbers[1] * log_prior
        penalty = calibration._STIFFNESS @ (numbers - calibration._START) ** 2 / 2
        return penalty - log_softmax(scores, axis=1)[np.arange(300), truth].sum()

    found = calibration._least_log_loss(ratios, np.ones(3), log_prior, truth, np.ones(300))
    assert (
        loss(found) < minimize(loss, calibration._START).fun + 0.05 < loss(calibration._START) - 5
    )


def test_weights_set_the_base_rate():
    weights = np.where(Y == "bad", 3.0, 1.0)
    model = en.RandomForestClassifier(50, calibrate=True, random_state=0).fit(X, Y, weights)
    said = np.average(model.predict_proba(NEW)[:, 0], weights=np.where(NEW_Y == "bad", 3, 1))
    assert said == pytest.approx(np.average(Y == "bad", weights=weights), abs=0.04)


def test_costs_choose_the_least_expected_cost():
    model = en.RandomForestClassifier(50, calibrate=True, oob_score=True, random_state=0)
    plain = model.fit(X, Y).predict(NEW)
    decided = model.set_params(costs={"bad": 10}).predict(NEW)
    p_bad, p_good = model.predict_proba(NEW).T
    assert_array_equal(decided == "bad", 10 * p_bad >= p_good)

    def cost(labels):
        return np.where(NEW_Y == "bad", 10, 1)[labels != NEW_Y].sum()

    assert cost(decided) < 0.7 * cost(plain)
    p_bad, p_good = model.fit(X, Y).oob_decision_function_.T
    assert model.oob_score_ == np.mean((10 * p_bad >= p_good) == (Y == "bad"))


def test_a_slice_is_plain_and_a_warm_start_calibrates_again():
    whole = en.RandomForestClassifier(20, calibrate=True, random_state=0).fit(X, Y)
    part = en.RandomForestClassifier(10, random_state=0, warm_start=True).fit(X, Y)
    assert not whole[:10].calibrate
    assert_array_equal(whole[:10].predict_proba(NEW), part.predict_proba(NEW))
    part.set_params(n_estimators=20, calibrate=True).fit(X, Y)
    assert_array_equal(part.predict_proba(NEW), whole.predict_proba(NEW))
    with pytest.raises(ValueError, match="voting has changed"):
        whole.set_params(voting="hard").predict(NEW)


def test_a_sweep_over_sizes_calibrates_each():
    forest, seen = en.RandomForestClassifier(calibrate=True), []
    least = {"least": lambda fit, X, y: seen.append(len(fit)) or fit.predict_proba(X).min()}
    result = experiments.sweep(forest, {"n_estimators": [3, 9]}, X, Y, splits=1, metrics=least)
    assert seen == [3, 9] and result.values["least"].min() > 0


@pytest.mark.parametrize("kind", [en.RandomForestClassifier, en.ExtraTreesClassifier])
def test_a_class_of_one_row_gets_a_small_probability(kind):
    model = kind(20, calibrate=True, random_state=0).fit(X, np.append(Y[1:], "odd"))
    assert 0 < model.predict_proba(NEW)[:, list(model.classes_).index("odd")].mean() < 0.01


@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 9}, {"calibrate": False}])
@pytest.mark.parametrize(
    ("ending", "input"),
    [
        (".py", "float64"),
        (".onnx", "float64"),
        pytest.param(".mjs", "float64", marks=needs("node")),
        pytest.param(".h", "float64", marks=needs("gcc")),
        pytest.param(".h", "int16", marks=needs("gcc")),
    ],
)
def test_every_export_decides_alike(ending, input, options, tmp_path):
    model = en.RandomForestClassifier(20, calibrate=True, costs={"bad": 10}, random_state=0)
    model.set_params(**options).fit(X[:500], Y[:500])
    en.save(model, tmp_path / "m.npz")
    path = tmp_path / f"m{ending}"
    exported = write_export(en.load(tmp_path / "m.npz"), path, input=input)
    answers = answers_of(exported, NEW)
    assert_allclose(answers[:, 1:], model.predict_proba(NEW), rtol=0, atol=exported.max_error)
    assert_array_equal(model.classes_[answers[:, 0].astype(int)], model.predict(NEW))
    assert exported.max_error < 0.01
