"""scikit-learn's fitted forests, taken over, answer as they did."""

import warnings
from types import SimpleNamespace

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


DRAWS = [
    ensemble.RandomForestRegressor(max_samples=0.1),
    ensemble.ExtraTreesRegressor(),
    ensemble.BaggingRegressor(max_features=2, bootstrap_features=True),
    *(ensemble.BaggingRegressor(max_samples=n, bootstrap=False) for n in (3, 100, 299, 300)),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("theirs", DRAWS)
def test_bags_are_drawn_again_from_their_seeds(theirs, weighted, tmp_path):
    rows, y = np.vstack([X, X + 1]), np.r_[Y, Y]
    weights = 1 + np.arange(300) % 3 if weighted else None
    if weighted and theirs.bootstrap:
        weights[:9] = 0
    with warnings.catch_warnings(action="ignore"):  # of weights without a bootstrap
        theirs.set_params(n_estimators=4, random_state=1).fit(rows, y, weights)
    en.save(en.from_sklearn(theirs), tmp_path / "m.npz")
    ours, bags = en.load(tmp_path / "m.npz"), theirs.estimators_samples_
    for t, bag in enumerate(bags):
        assert_array_equal(ours[t].draws.rows, bag)
    expected = [np.bincount(bags[t], minlength=300) for t in (3, 1)]
    assert_array_equal(ours[[3, 1]].bag_counts(rows), expected)


def test_bags_take_no_room_and_can_be_left_out(tmp_path):
    rows = RANDOM.normal(size=(20_000, 1))
    theirs = ensemble.RandomForestRegressor(5, max_depth=1).fit(rows, rows[:, 0])
    en.save(en.from_sklearn(theirs), tmp_path / "m.npz")
    assert (tmp_path / "m.npz").stat().st_size < 10_000
    en.save(en.from_sklearn(theirs, bags=False), tmp_path / "m.npz")
    ours = en.load(tmp_path / "m.npz")[[0, 1, 2, 3, 4]]
    assert_allclose(ours.predict(rows), theirs.predict(rows))
    with pytest.raises(ValueError, match="import it with bags=True"):
        ours.oob_predictions(rows)


def test_after_a_warm_start_bags_are_true_or_absent():
    def grown_on(kind, rows):
        theirs = kind(n_estimators=3, warm_start=True, random_state=0).fit(X, Y)
        ours = en.from_sklearn(theirs.set_params(n_estimators=6).fit(X[rows], Y[rows]))
        assert_allclose(ours.predict(X), theirs.predict(X))
        assert_allclose(ours[5].predict(X), ours.predictions(X).values[5])
        return ours

    forest = ensemble.RandomForestRegressor
    at_once = en.from_sklearn(forest(6, random_state=0).fit(X, Y))
    assert_array_equal(grown_on(forest, slice(None)).bag_counts(X), at_once.bag_counts())
    for ours in grown_on(forest, slice(100)), grown_on(ensemble.BaggingRegressor, slice(None)):
        with pytest.raises(ValueError, match="warm start"):
            ours.bag_counts()
    for rows in X, X[::-1]:
        with pytest.raises(ValueError, match="not the data that the model was fitted on"):
            grown_on(forest, slice(None, None, -1)).oob_predictions(rows)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_a_row_that_was_never_out_of_bag_has_no_answer():
    theirs = ensemble.RandomForestRegressor(3, oob_score=True, random_state=0).fit(X, Y)
    is_unheard = np.all([np.isin(range(150), bag) for bag in theirs.estimators_samples_], axis=0)
    assert is_unheard.any()
    expected = np.where(is_unheard, np.nan, theirs.oob_prediction_)
    assert_array_equal(en.from_sklearn(theirs).oob_prediction_, expected)


class OtherTree(SimpleNamespace):
    """A tree of a later version, which is today's but for some attributes."""

    def __getattr__(self, name):
        return getattr(self.tree, name)

    def __getstate__(self):
        return self.tree.__getstate__() | self.state


def test_trees_that_hold_what_we_do_not_read_are_refused():
    theirs = tree.DecisionTreeRegressor(max_depth=3).fit(X, Y)
    nodes = theirs.tree_
    changes = {
        "'slopes'": {"state": {"slopes": 1}},
        "'axis'": {"state": {"nodes": np.zeros(1, [("axis", float)])}},
        "kind of split": {"split_kind": np.full(nodes.node_count, 3)},
        "other leaves": {"apply": lambda rows: nodes.apply(-rows)},
    }
    for cause, change in changes.items():
        theirs.tree_ = OtherTree(tree=nodes, **{"state": {}} | change)
        with pytest.raises(ValueError, match=cause):
            en.from_sklearn(theirs)


needs_categories = pytest.mark.skipif(
    not hasattr(tree.DecisionTreeRegressor(), "categorical_features"),
    reason="needs scikit-learn 1.10",
)
TOWNS = np.array([*(f"town {k}" for k in range(70)), np.nan], object)
FRAME = pd.DataFrame({"x": X[:, 0], "town": TOWNS[np.arange(150) * 7 % 71], "size": X[:, 3] // 1})
SETS = {"categorical_features": [1, 2], "random_state": 0}


@needs_categories
@pytest.mark.parametrize(
    "make",
    [
        lambda: tree.DecisionTreeRegressor(**SETS),
        lambda: tree.ExtraTreeClassifier(**SETS),
        lambda: ensemble.RandomForestClassifier(9, **SETS),
        lambda: ensemble.ExtraTreesRegressor(9, **SETS),
    ],
)
def test_categorical_splits_become_sets(make, tmp_path):
    theirs = make()
    theirs.fit(FRAME, Y > 0.5 if base.is_classifier(theirs) else Y)
    en.save(en.from_sklearn(theirs), tmp_path / "m.npz")
    ours, random = en.load(tmp_path / "m.npz"), np.random.default_rng(1)
    new = pd.DataFrame({name: random.choice(FRAME[name].to_numpy(), 2000) for name in FRAME})
    new.loc[:20, "town"], new.loc[15:40, "size"] = "Town 1", 77  # which the fit never saw
    assert ours.categories_[1] == sorted(TOWNS[:-1])
    assert_allclose(answers(ours, new), answers(theirs, new), rtol=0, atol=1e-12)
    if isinstance(theirs, ensemble.ExtraTreesRegressor):
        assert_allclose(
            en.Predictions.from_estimator(theirs, new).values, ours.predictions(new).values
        )
    if isinstance(theirs, ensemble.RandomForestClassifier):
        assert en.Votes.from_estimator(theirs, new) == ours.votes(new)
        assert_array_equal(ours.oob_votes(FRAME).codes >= 0, ours.bag_counts() == 0)


@needs_categories
def test_bagged_trees_with_categories_are_exact_or_refused():
    rows, one = (
        FRAME[["size", "x"]].to_numpy(),
        tree.DecisionTreeRegressor(categorical_features=[0]),
    )
    theirs = ensemble.BaggingRegressor(one, 6, random_state=0).fit(rows, Y)
    assert_allclose(en.from_sklearn(theirs).predict(rows), theirs.predict(rows))
    theirs.set_params(bootstrap_features=True).fit(rows.round(), Y)
    with pytest.raises(ValueError, match="do not agree on the categories"):
        en.from_sklearn(theirs)
    with pytest.raises(ValueError, match="the category None"):
        en.from_sklearn(one.fit(np.array([["a"], [None], ["b"]], object), [0, 1, 2]))
