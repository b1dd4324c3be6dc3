"""Faults that other forests have shipped. Warm starts and thread counts are in test_members.py."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

import ensembles as en
from ensembles import Theta
from tests.estimators.kinds import (
    CLASSIFIERS,
    KINDS,
    OF_TREES,
    PREDICTORS,
    REGRESSORS,
    SAMPLING_ROWS,
    TREE_CLASSIFIERS,
    TREE_REGRESSORS,
    answers,
    col,
    data,
    each,
    make,
    members,
)


def on_everything(kind, X, y, **params):
    """Three members that each see all rows and columns, and true labels: they must be exact."""
    theta = Theta(0).replace(0, rows=range(len(X)), columns=range(np.shape(X)[1]), labels=y)
    return make(kind, 3, theta=theta.freeze("rows", "columns", "labels"), **params).fit(X, y)


SEPARABLE = {
    "precision": (col(1.7e9 + np.arange(60)), np.arange(60) >= 30),
    "tiny features": (col(np.arange(20) * 1e-9), np.arange(20) >= 10),
    "tiniest features": (col(np.arange(20) * 1e-300), np.arange(20) >= 10),
    "sum overflows": (col([1e308, 1.7e308]), [0, 1]),
    "range overflows": (col([-1e308, 1e308]), [0, 1]),
    "adjacent floats": (col([1.0, np.nextafter(1, 2)]), [0, 1]),
    "midpoint rounds up": (col([np.nextafter(1, 0), 1.0]), [0, 1]),
    "no gain at the root": ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
    "missingness is the signal": (col([5, 5, 5, np.nan, np.nan]), [0, 0, 0, 1, 1]),
}


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        (kind, case)
        for kind in [*TREE_CLASSIFIERS, *TREE_REGRESSORS]
        for case in SEPARABLE
        if (kind, case) != ("rotation", "missingness is the signal")  # it imputes the mean
    ],
)
def test_separable_rows_are_separated(kind, case):
    X, y = SEPARABLE[case]
    y = np.array(y, int)
    assert on_everything(kind, X, y).score(X, y) == 1


@pytest.mark.parametrize("case", SEPARABLE)
def test_an_embedding_separates_them_too(case):
    X, y = SEPARABLE[case]
    leaves, y = make("embedding", max_depth=None).fit(X).apply(X), np.array(y, bool)
    assert not (leaves[y][:, None] == leaves[~y]).any()


@each(TREE_REGRESSORS)
@pytest.mark.parametrize(("height", "offset"), [(1e-9, 0), (1e-150, 0), (1, 1e9), (1e150, 0)])
def test_a_step_of_any_height_and_offset_is_found(kind, height, offset):
    X, y = col(np.arange(40) >= 20), offset + height * (np.arange(40) >= 20)
    X = X if "extra" in kind else col(np.arange(40))  # a random threshold may miss the step
    model = on_everything(kind, X, y)
    assert model.score(X, y) == pytest.approx(1, abs=1e-12)
    for tree in members(model):
        assert_array_equal(tree.predict(X), y)
        assert_allclose(tree.tree_.impurity, [height**2 / 4, 0, 0], rtol=1e-9, atol=0)


@each(TREE_REGRESSORS)
def test_a_constant_target_is_one_leaf(kind):
    X, y = data(n=500)[0], np.full(500, 123.456)
    model = make(kind).fit(X, y, np.linspace(0.1, 1, 500))
    assert model.score(X, y) == 1
    for tree in members(model):
        assert tree.get_n_leaves() == 1
        assert_array_equal(tree.predict(X), y)


@each(OF_TREES, PREDICTORS)
def test_constant_candidates_do_not_end_the_search(kind):
    X, y = np.ones((20, 30)), np.arange(20) // 10
    X[:, 17] = np.arange(20)
    one = {"max_features": 1}
    if hasattr(make(kind), "estimator"):
        one = {"estimator": make("tree" if kind in CLASSIFIERS else "tree regressor", **one)}
    assert on_everything(kind, X, y, **one).score(X, y) == 1


NOTHING_TO_SPLIT = {
    "constant X": (np.ones((10, 3)), np.arange(10) % 2),
    "missing X": (np.full((10, 3), np.nan), np.arange(10) % 2),
    "one row": (np.ones((1, 3)), [1]),
    "one class": (np.arange(30.0).reshape(10, 3), np.ones(10, int)),
}


@each(OF_TREES)
@pytest.mark.parametrize("case", NOTHING_TO_SPLIT)
def test_nothing_to_split_gives_roots(kind, case):
    X, y = NOTHING_TO_SPLIT[case]
    X = np.ones_like(X) if (kind, case) == ("embedding", "one class") else X  # it has no classes
    model = make(kind).fit(X, y)
    assert {tree.tree_.node_count for tree in members(model)} == {1}
    assert model.feature_importances_.tolist() == [0, 0, 0]
    assert np.isfinite(answers(model, X)).all()
    assert "\n" not in members(model)[0].to_text()


class WeightedMean:
    def fit(self, X, y, sample_weight):
        self.mean = np.average(y, weights=sample_weight)

    def predict(self, X):
        return np.full(len(X), self.mean)


@each(OF_TREES, PREDICTORS, but=["switching"])
def test_a_bag_without_weight_gives_the_answer_of_the_whole_set(kind):
    X, y = data(kind, n=30)
    model = make(kind, 20).fit(X, y, np.arange(30) == 4)
    assert_allclose(model.predict(X), y[4], rtol=1e-14)


def test_so_does_a_foreign_learner_without_weight():
    X, y = data("tree regressor", n=30)
    model = en.BaggingRegressor(WeightedMean(), 20, random_state=0).fit(X, y, np.arange(30) == 4)
    assert any(4 not in bag for bag in model.estimators_samples_)
    assert_allclose(model.predict(X), y[4], rtol=1e-14)


@each(KINDS)
@pytest.mark.parametrize("weights", [[-1, 1, 1], [np.nan, 1, 1], [np.inf, 1, 1], [0, 0, 0], [1, 1]])
def test_bad_weights_are_refused(kind, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make(kind).fit(col([0, 1, 2]), [0, 1, 0], weights)


@each(OF_TREES)
def test_weights_over_25_orders_of_magnitude(kind):
    X, y = data(kind, n=200)
    model = make(kind).fit(X, y, 10 ** np.random.default_rng(0).uniform(-25, 0, 200))
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert (model.feature_importances_ >= 0).all()
    assert np.isfinite(answers(model, X)).all()
    for tree in members(model):
        assert ((tree.tree_.impurity >= 0) & np.isfinite(tree.tree_.impurity)).all()


@each(OF_TREES)
@pytest.mark.parametrize("weight", [1, 1 / 256, 0.1, 1e-200, 1e200])
def test_the_scale_of_weights_changes_nothing(kind, weight):
    X, y = data(kind)
    assert make(kind).fit(X, y, np.full(60, weight)).fingerprint() == (
        make(kind).fit(X, y).fingerprint()
    )


@pytest.mark.parametrize("voting", ["soft", "hard"])
@each(["bagging", "forest", "neighbours", "scikit-learn's neighbours"])
def test_columns_stay_aligned_when_a_class_is_absent_from_a_bag(kind, voting):
    X, y = col([-50, *range(20), *range(100, 120)]), np.array(["a"] + ["b"] * 20 + ["c"] * 20)
    model = make(kind if kind in KINDS else "bagging", 40, oob_score=True, voting=voting)
    if kind not in KINDS:
        model.estimator = KNeighborsClassifier(1)
    share = np.mean([0 in bag for bag in model.fit(X, y).estimators_samples_])
    assert 0 < share < 1
    assert_allclose(model.predict_proba(X[[0, 5, 30]]), [[share, 1 - share, 0], *np.eye(3)[1:]])
    assert_array_equal(model.oob_decision_function_, np.eye(3)[[1] * 21 + [2] * 20])
    assert model.oob_score_ == pytest.approx(40 / 41)


@each(SAMPLING_ROWS)
def test_rows_never_out_of_bag_are_nan_and_left_out(kind):
    X, y = col(np.arange(100)), 1000 + np.arange(100) // (1 if kind in REGRESSORS else 50)
    bags = make(kind, 3).fit(X, y).estimators_samples_
    never = np.all([np.isin(range(100), bag) for bag in bags], axis=0)
    with pytest.warns(UserWarning, match=f"^{never.sum()} of 100 rows") as caught:
        model = make(kind, 3, oob_score=True).fit(X, y)
    assert caught[0].filename == __file__
    values = model.oob_prediction_ if kind in REGRESSORS else model.oob_decision_function_[:, 0]
    assert_array_equal(np.isnan(values), never)
    assert model.oob_score_ > 0.95


@each(SAMPLING_ROWS)
def test_neighbouring_seeds_share_no_bag(kind):
    models = [make(kind, 50, random_state=seed).fit(*data(kind)) for seed in (1, 2, 3)]
    assert len({bag.tobytes() for model in models for bag in model.estimators_samples_}) == 150


@each(TREE_CLASSIFIERS)
def test_size_follows_the_nodes_and_not_the_classes(kind):
    model = make(kind, 1).fit(data(n=2000)[0], np.arange(2000) % 500)
    size = len(pickle.dumps(model))
    assert size < 100 * members(model)[0].tree_.node_count + 20_000


@each(["tree", "tree regressor", "bagging", "forest", "forest regressor", "rotation"])
def test_a_tree_of_depth_2999(kind):
    X, y = col(np.arange(3000)), np.arange(3000) % 2
    model = make(kind, 1, **{"bootstrap": False} if kind in SAMPLING_ROWS else {}).fit(X, y)
    tree = members(pickle.loads(pickle.dumps(model)))[0]
    assert tree.get_depth() == 2999
    assert_array_equal(tree.predict(X), y)
    assert len(tree.to_text().splitlines()) == 2 * 2999
    assert tree.decision_path(X[[0, -1]]).sum(axis=1).max() == 3000


@each(KINDS)
def test_a_row_alone_gets_the_bits_that_it_gets_in_a_batch(kind):
    X, y = data(kind, n=100, d=20)
    model, batch = make(kind).fit(X, y), data(n=30, d=20, seed=1)[0]
    alone = np.concatenate([answers(model, row[None]) for row in batch])
    assert alone.tobytes() == answers(model, batch).tobytes()


def test_a_rotated_row_alone_has_the_bits_that_it_has_in_a_batch():
    X, y = data(n=100, d=40)
    rotated = make("rotation", 1, group_size=40).fit(X, y)._model.members.inputs
    assert_array_equal(np.vstack([next(rotated(row[None])) for row in X]), next(rotated(X)))


@each(TREE_REGRESSORS)
@pytest.mark.parametrize("scale", [2.0**-300, 2.0**-530, 2.0**-700, 2.0**490])
def test_the_scale_of_the_targets_changes_neither_best_first_growth_nor_importances(kind, scale):
    X, y = data(kind)
    y, weights, limit = np.c_[y, X[:, 2]], np.linspace(1, 3, len(X)), {"max_leaf_nodes": 6}
    if hasattr(make(kind), "estimator"):
        limit = {"estimator": make("tree regressor", **limit)}
    plain, scaled = (make(kind, **limit).fit(X, y * s, weights) for s in (1, scale))
    assert_array_equal(scaled.predict(X), plain.predict(X) * scale)
    assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=1e-12)


def test_the_least_decrease_is_in_the_units_of_tiny_targets():
    (X, y), scale = data("tree regressor"), 2.0**-300
    plain, scaled = (
        make("tree regressor", min_impurity_decrease=0.02 * s * s).fit(X, y * s) for s in (1, scale)
    )
    assert 2 < scaled.get_n_leaves() < 30
    assert_array_equal(scaled.tree_.impurity, plain.tree_.impurity * scale * scale)


@each(["forest", "forest regressor"])
@pytest.mark.parametrize("weight", [1e308, 1e-322])
def test_the_scale_of_the_weights_does_not_change_a_score(kind, weight):
    X, y = data(kind)
    model = make(kind).fit(X[::2], y[::2])
    assert model.score(X, y, np.full(len(X), weight)) == pytest.approx(model.score(X, y))


def test_tiny_predictions_do_not_meet_a_target_of_zero():
    X, y = data("tree regressor")
    assert make("tree regressor").fit(X, y * 1e-20).score(X, 0 * y) == 0
    assert make("tree regressor").fit(X, 0 * y).score(X, 0 * y) == 1
