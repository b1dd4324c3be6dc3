"""Weights, quantiles and proximities against worked examples and their definitions."""

import numpy as np
import pytest

import ensembles
from ensembles import Theta, datasets, randomizers
from ensembles.inspection import leaves

X, Y = datasets.make_friedman(60, n_features=5)
NEW = datasets.make_friedman(25, seed=1, n_features=5)[0]
WEIGHTS = np.random.default_rng(0).uniform(0, 2, 60).round(1)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that small tables cross the borders of blocks, as large ones do."""
    monkeypatch.setattr(leaves, "_PAIRS_A_BLOCK", 100)
    monkeypatch.setattr(leaves, "_WALKS_A_BLOCK", 300)


def bags_of(forest):
    return np.array([np.bincount(rows, minlength=60) for rows in forest.estimators_samples_])


def test_the_worked_weights_and_quantiles():
    X, y, theta = [[0], [0], [0]], [0, 1, 5], Theta(0).replace(0, rows=[0, 0, 1])
    forest = ensembles.RandomForestRegressor(2, theta=theta.replace(1, rows=[1, 2])).fit(X, y)
    weights = ensembles.forest_weights(forest, X, y, [[0]])
    np.testing.assert_allclose(weights.toarray(), [[1 / 3, 5 / 12, 1 / 4]])
    assert weights @ y == pytest.approx(5 / 3)
    found = ensembles.predict_quantiles(forest, X, y, [[0]], [0, 0.75, 0.8, 1], rows="bag")
    assert found.tolist() == [[0, 1, 5, 5]]
    assert ensembles.predict_quantiles(forest, X, y, [[0]], 0.7).tolist() == [5]
    with pytest.warns(UserWarning, match="1 of 3 rows were never out of bag"):
        np.testing.assert_equal(ensembles.predict_quantiles(forest, X, y, None, 0), [1, np.nan, 0])


@pytest.mark.parametrize("sample_weight", [None, WEIGHTS, np.eye(60)[0]])
@pytest.mark.parametrize(
    "forest",
    [
        ensembles.RandomForestRegressor(9, min_samples_leaf=3),
        ensembles.ExtraTreesRegressor(9, max_depth=3),
        ensembles.DecisionTreeRegressor(max_depth=3),
        ensembles.RandomForestRegressor(9, max_depth=2, weighted_draws=True),
        ensembles.EnsembleRegressor(randomizers=[randomizers.KeyedRows(0.03)], n_estimators=20),
        ensembles.BaggingRegressor(n_estimators=9, max_features=2, bootstrap=False, max_samples=20),
    ],
)
def test_the_weights_of_the_bags_give_the_prediction(forest, sample_weight):
    forest.set_params(random_state=0).fit(X, Y, sample_weight=sample_weight)
    weights = ensembles.forest_weights(forest, X, Y, NEW, sample_weight=sample_weight)
    np.testing.assert_allclose(weights @ Y, forest.predict(NEW))


@pytest.mark.parametrize(
    "forest",
    [
        ensembles.RandomForestClassifier(9, max_depth=2, class_weight="balanced_subsample"),
        ensembles.RotationForestClassifier(3, max_depth=2),
    ],
)
def test_the_weights_of_a_classifier_give_its_probabilities(forest):
    forest.set_params(random_state=0).fit(X, Y > 18)
    weights = ensembles.forest_weights(forest, X, Y > 18, NEW)
    np.testing.assert_allclose(weights @ np.c_[Y <= 18, Y > 18], forest.predict_proba(NEW))


@pytest.mark.parametrize("X_new", [None, NEW])
@pytest.mark.parametrize("rows", ["bag", "all"])
def test_weights_and_quantiles_follow_their_definition(rows, X_new, engine):
    forest = ensembles.RandomForestRegressor(
        25, max_depth=3, weighted_draws=False, random_state=0
    ).fit(X, Y, WEIGHTS)
    known, bags = forest.apply(X), bags_of(forest)
    asked = known if X_new is None else forest.apply(X_new)
    expected = np.zeros((len(asked), 60))
    for x, t in np.ndindex(asked.shape):
        in_leaf = (known[:, t] == asked[x, t]) * WEIGHTS * (bags[t] if rows == "bag" else 1)
        if X_new is None:
            in_leaf[x] = 0
        if X_new is not None or bags[t, x] == 0:
            expected[x] += in_leaf / in_leaf.sum()
    expected /= expected.sum(axis=1, keepdims=True)
    options = {"rows": rows, "sample_weight": WEIGHTS}
    found = ensembles.forest_weights(forest, X, Y, X_new, **options)
    np.testing.assert_allclose(found.toarray(), expected)
    assert found.nnz == np.count_nonzero(expected)
    levels = [0, 0.13, 0.57, 0.91]
    quantiles = [np.quantile(Y, levels, weights=w, method="inverted_cdf") for w in expected]
    found = ensembles.predict_quantiles(forest, X, Y, X_new, levels, **options)
    np.testing.assert_array_equal(found, quantiles)


def test_quantiles_of_several_outputs():
    y = np.c_[Y, -Y]
    forest = ensembles.RandomForestRegressor(5, max_depth=2, random_state=0).fit(X, y)
    found = ensembles.predict_quantiles(forest, X, y, NEW, [0, 1])
    np.testing.assert_array_equal(found[:, :, 0], -found[:, ::-1, 1])


def test_proximities_follow_their_definition():
    forest = ensembles.RandomForestClassifier(20, random_state=0).fit(X, Y > 14)
    known, is_out = forest.apply(X), bags_of(forest).T == 0
    same, both_out = known[:, None] == known, is_out[:, None] & is_out
    np.testing.assert_allclose(ensembles.proximities(forest, X).toarray(), same.mean(axis=2))
    expected = (forest.apply(NEW)[:, None] == known).mean(axis=2)
    np.testing.assert_allclose(ensembles.proximities(forest, NEW, X).toarray(), expected)
    expected = (same & both_out).sum(axis=2) / np.maximum(both_out.sum(axis=2), 1)
    np.testing.assert_allclose(ensembles.proximities(forest, X, oob=True).toarray(), expected)
    embedding = ensembles.RandomTreesEmbedding(4, random_state=0).fit(X)
    code = embedding.transform(X).toarray()
    np.testing.assert_allclose(ensembles.proximities(embedding, X).toarray(), code @ code.T / 4)


def test_too_many_pairs_are_refused_but_quantiles_need_none_kept(monkeypatch):
    monkeypatch.setattr(leaves, "MOST_PAIRS", 1000)
    stumps = ensembles.RandomForestRegressor(5, max_depth=1, random_state=0).fit(X, Y)
    with pytest.raises(ValueError, match="smaller leaves"):
        ensembles.proximities(stumps, X)
    with pytest.raises(ValueError, match="fewer rows"):
        ensembles.forest_weights(stumps, X, Y, X)
    assert np.isin(ensembles.predict_quantiles(stumps, X, Y, X, 0.5), Y).all()


def test_bad_input_is_named():
    forest = ensembles.RandomForestRegressor(3).fit(X, Y)
    unbagged = ensembles.ExtraTreesRegressor(3).fit(X, Y)
    grouped = ensembles.EnsembleRegressor(randomizers=[randomizers.GroupRows()], n_estimators=3)
    grouped.fit(X, Y, groups=np.arange(60) // 5)
    classifier = ensembles.RandomForestClassifier(3).fit(X, Y > 14)
    for call, message in [
        (lambda: ensembles.forest_weights(forest, X[::-1], Y[::-1]), "X is not the data"),
        (lambda: ensembles.forest_weights(forest, X, -Y), "y is not the data"),
        (lambda: ensembles.forest_weights(forest, X, Y, sample_weight=WEIGHTS), "leave it out"),
        (lambda: ensembles.forest_weights(forest, X, Y, rows="some"), "rows must"),
        (lambda: ensembles.forest_weights(forest, X, Y, NEW[:, :2]), "expecting 5"),
        (lambda: ensembles.forest_weights(unbagged, X, Y), "no row is out of bag"),
        (lambda: ensembles.forest_weights(grouped, X, Y, NEW, groups=Y), "groups is not the data"),
        (lambda: ensembles.predict_quantiles(forest, X, Y, NEW, [5, 95]), "from 0 to 1"),
        (lambda: ensembles.predict_quantiles(forest, X, Y, NEW, np.nan), "from 0 to 1"),
        (lambda: ensembles.predict_quantiles(forest, X, Y, NEW, -1e-20), "from 0 to 1"),
        (lambda: ensembles.predict_quantiles(classifier, X, Y > 14, NEW, 0.5), "regressor"),
        (lambda: ensembles.proximities(forest, NEW, oob=True), "X is not the data"),
        (lambda: ensembles.proximities(forest, X, NEW, oob=True), "leave out X_other"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
