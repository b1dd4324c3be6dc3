"""scikit-learn's fitted forests, taken over, answer as they did."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import base, ensemble, tree
from sklearn.linear_model import Ridge

import ensembles as en
import stats

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 4)) * [1, 1e-3, 1e5, 1]
Y = X[:, 0] + 1000 * X[:, 1] + 2 * (is_gap := RANDOM.random(150) < 0.2)
X[is_gap, 3] = np.nan
LABELS = np.array(["low", "mid", "top", "rare"])[np.append(np.digitize(Y[:-1], [0, 2]), 3)]
BAGGED = {"n_estimators": 40, "oob_score": True, "random_state": 0}
MODELS = [
    tree.DecisionTreeClassifier(max_leaf_nodes=20),
    tree.ExtraTreeRegressor(random_state=0),
    ensemble.RandomForestClassifier(min_samples_leaf=3, class_weight="balanced", **BAGGED),
    ensemble.RandomForestRegressor(max_samples=0.5, **BAGGED),
    ensemble.ExtraTreesClassifier(bootstrap=True, **BAGGED),
    ensemble.BaggingClassifier(max_features=3, bootstrap_features=True, **BAGGED),
    ensemble.BaggingRegressor(max_samples=0.6, max_features=2, **BAGGED),
]


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("theirs", MODELS, ids=lambda model: type(model).__name__)
def test_it_answers_alike_also_next_to_each_threshold(theirs, tmp_path):
    y = LABELS if base.is_classifier(theirs) else Y
    en.save(en.from_sklearn(theirs.fit(X, y)), tmp_path / "m.npz")
    ours, probes = en.load(tmp_path / "m.npz"), [X]
    nodes = (ours[0] if hasattr(ours, "n_estimators") else ours).tree_
    for node in np.flatnonzero((nodes.feature >= 0) & np.isfinite(nodes.threshold)):
        cut, single = nodes.threshold[node], np.float32(nodes.threshold[node])
        ends = np.float32([-np.inf, np.inf])
        for value in cut, single, *np.nextafter(cut, ends), *np.nextafter(single, ends):
            probes.append(np.where(np.arange(4) == nodes.feature[node], float(value), X[::3]))
    rows = np.concatenate(probes)
    assert_allclose(answers(ours, rows), answers(theirs, rows), rtol=0, atol=1e-12)
    reasons = en.contributions(ours, X[:5])
    assert_allclose(reasons.values.sum(axis=1) + reasons.base, answers(theirs, X[:5]), atol=1e-9)
    if hasattr(theirs, "oob_score_"):
        is_out = ours.bag_counts() == 0
        if base.is_classifier(theirs):
            shares = (ours.member_probabilities(X) * is_out[..., None]).sum(axis=0)
            score = np.mean(ours.classes_[shares.argmax(axis=1)] == y)
            assert_array_equal(ours.oob_votes(X).codes >= 0, is_out)
        else:
            held_out = ours.oob_predictions(X)
            score = 1 - np.mean((np.nanmean(held_out.values, axis=0) - y) ** 2) / y.var()
            assert np.isfinite(stats.interval_rule(held_out, y).multiplier)
        assert ours.oob_score_ == theirs.oob_score_ == pytest.approx(score)


def test_names_and_several_outputs():
    frame, y = pd.DataFrame(X, columns=list("abcd")), np.c_[Y > 0, np.digitize(Y, [0, 2])]
    theirs = ensemble.RandomForestClassifier(9, random_state=0).fit(frame, y)
    ours = en.from_sklearn(theirs)
    assert ours.feature_names_in_.tolist() == list("abcd")
    assert_allclose(np.hstack(ours.predict_proba(frame)), np.hstack(theirs.predict_proba(frame)))
    assert_array_equal(ours.predict(frame), theirs.predict(frame))


def test_what_needs_a_theta_or_other_rows_is_refused():
    ours = en.from_sklearn(ensemble.RandomForestRegressor(5, random_state=0).fit(X, Y))
    warm = ours[:].set_params(warm_start=True, n_estimators=9)
    for ask in lambda: ours.theta_, lambda: ours[0].explain(X, Y), lambda: warm.fit(X, Y):
        with pytest.raises(ValueError, match="has no θ"):
            ask()
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        ours.oob_predictions(X[::-1])
    with pytest.raises(ValueError, match="not fitted"):
        en.from_sklearn(tree.DecisionTreeRegressor())
    for other in Ridge(), ensemble.BaggingRegressor(Ridge()).fit(X[:, :3], Y), ours:
        with pytest.raises(TypeError, match="from_sklearn takes"):
            en.from_sklearn(other)
