"""A sweep with splits="oob" against the out-of-bag results of plain fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import ensembles as en
from ensembles import Theta, datasets
from ensembles.experiments import read_store, study, sweep
from ensembles.randomizers import Rows

X, y = datasets.load_sonar()
X, y = X[::2, :12], y[::2]
FOREST = en.RandomForestClassifier(20)
GRID = {"max_features": [1, 6], "n_estimators": [3, 20]}


def seed(model, X, y):
    return model.theta_.seed


@pytest.mark.filterwarnings("ignore:.*never out of bag")
@pytest.mark.parametrize("kind", [en.RandomForestClassifier, en.RandomForestRegressor])
def test_each_arm_has_the_error_of_its_own_fit(kind):
    is_regressor = kind is en.RandomForestRegressor
    target = X[:, 0] + X[:, 5] if is_regressor else y
    given = {"sample_weight": 1 + np.arange(len(X)) % 3, "groups": np.arange(len(X)) // 2}
    metrics = ["error", seed] if is_regressor else ["error", seed, "roc_auc"]
    result = sweep(kind(), GRID, X, target, splits="oob", n_replicates=2, metrics=metrics, **given)
    assert result.values["error"].shape == (4, 1, 2) and result.splits == ()
    for (arm, _, replicate), error in np.ndenumerate(result.values["error"]):
        theta = Theta(int(result.values["seed"][arm, 0, replicate]))
        model = kind(**result.arms[arm], theta=theta, oob_score=True).fit(X, target, **given)
        said = model.oob_prediction_ if is_regressor else model.oob_decision_function_[:, 1]
        out, weights = ~np.isnan(said), given["sample_weight"]
        if is_regressor:
            assert_allclose(error, np.average((said - target)[out] ** 2, weights=weights[out]))
        else:
            assert_allclose(error, 1 - model.oob_score_)
            auc = roc_auc_score(y[out], said[out], sample_weight=weights[out])
            assert_allclose(result.values["roc_auc"][arm, 0, replicate], auc)


def test_an_arm_costs_one_fit(monkeypatch):
    rows, fit = [], en.RandomForestClassifier.fit
    monkeypatch.setattr(
        type(FOREST), "fit", lambda self, X, y: rows.append(len(X)) or fit(self, X, y)
    )
    sweep(FOREST, {"max_features": [1, 2, 3]}, X, y, splits="oob")
    assert rows == [len(X)] * 3


@pytest.mark.parametrize("n_replicates", [1, 6])
def test_the_summary_claims_no_difference(n_replicates, tmp_path):
    """However many θ agree, they have all seen the same table."""
    call = {"splits": "oob", "n_replicates": n_replicates, "store": tmp_path / "s"}
    result = sweep(FOREST, {"max_depth": [1, None]}, X, (X[:, 0] > 0.02) ^ (X[:, 9] > 0.2), **call)
    summary = result.summary()
    assert summary.difference[1] < -0.1 and not summary.differs.any()
    assert np.isinf(summary.interval[1]).all() and np.isinf(summary.mean_interval).all()
    assert np.isnan(summary.data_sd).all() and (summary.theta_sd > 0).all() == (n_replicates > 1)
    for shown in repr(result), repr(summary):
        assert "no difference can be told" in shown and "95%" not in shown and "nan" not in shown
    assert repr(read_store(tmp_path / "s").summary()) == repr(summary)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"grid": {"bootstrap": [True, False]}}, "sample the rows in every arm"),
        ({"estimator": en.DecisionTreeClassifier()}, "no row is out of bag"),
        ({"estimator": en.EnsembleClassifier(None, [Rows()]), "groups": y}, "whole groups"),
        ({"metrics": lambda model, X, y: model.score(X, y)}, "but no score"),
        ({"metrics": lambda model, X, y: model.predict(X[:5]).size}, "X_test as it is given"),
        ({"splits": "OOB"}, "in a sweep 'oob'"),
    ],
)
def test_what_would_judge_rows_in_the_bag_is_refused(change, words):
    with pytest.raises((AttributeError, TypeError, ValueError), match=words):
        sweep(**{"estimator": FOREST, "grid": {}, "X": X, "y": y, "splits": "oob"} | change)


def test_a_study_needs_splits():
    with pytest.raises(TypeError, match="in a sweep 'oob'"):
        study({"forest": FOREST}, {"sonar": (X, y)}, splits="oob")
