"""Contributions against Shapley's formula, against shap, and on both engines."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ensembles
from ensembles import datasets
from ensembles.model.holder import model_of


def table(n_rows=80, missing=True):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    X[:, 4] = rng.integers(6, size=n_rows)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 2 * (X[:, 4] % 2)
    if missing:
        X[rng.random(X.shape) < 0.15] = np.nan
    return X, y, np.digitize(y, [0, 1.5]), rng.uniform(0.1, 3, n_rows)


X, Y, CLASS, WEIGHTS = table()
MODELS = {
    "one tree": (ensembles.DecisionTreeRegressor(), Y),
    "a leaf": (ensembles.DecisionTreeRegressor(min_samples_split=1000), Y),
    "regression": (ensembles.RandomForestRegressor(3), Y),
    "columns": (ensembles.BaggingRegressor(n_estimators=3, max_features=3), Y),
    "pure leaves": (ensembles.ExtraTreesClassifier(3), CLASS),
    "mixed leaves": (ensembles.RandomForestClassifier(3, max_depth=4), CLASS),
    "hard votes": (ensembles.RandomForestClassifier(3, max_depth=3, voting="hard"), CLASS),
    "sets": (ensembles.RandomForestRegressor(3, categorical_features=[4]), Y),
}


def fitted(name):
    model, y = MODELS[name]
    return model.set_params(random_state=0).fit(X, y, sample_weight=WEIGHTS)


def answer(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def worth(forest, node, x, known, hard):
    """The game itself: obey the splits on known features, and average over the others."""
    if forest.is_leaf[node]:
        entries, value = slice(*forest.first_entry[node : node + 2]), np.zeros(forest.n_out_columns)
        value[forest.out_columns[entries]] = forest.values[entries]
        return np.eye(len(value))[value.argmax()] if hard else value
    feature = forest.feature[node]
    if feature in known:
        return worth(forest, forest.child(np.array([node]), x[[feature]])[0], x, known, hard)
    children = [forest.left(node), forest.right(node)]
    below = [worth(forest, child, x, known, hard) for child in children]
    return np.average(below, axis=0, weights=forest.weight[children])


def shapley(forest, x, hard):
    n = len(x)
    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
    game = {
        s: np.mean([worth(forest, r, x, s, hard) for r in forest.starts[:-1]], 0) for s in subsets
    }
    return [
        sum((game[s | {j}] - game[s]) / n / math.comb(n - 1, len(s)) for s in subsets if j not in s)
        for j in range(n)
    ]


@pytest.mark.parametrize("name", MODELS)
def test_they_are_shapley_values_that_add_up_on_both_engines(name, monkeypatch):
    model, queries = fitted(name), table(300)[0]
    queries[0] = [0.3, np.nan, -1, 0, 17]  # a code that no training row has
    found, forest = ensembles.contributions(model, queries), model_of(model).forest
    assert forest.has_sets == (name == "sets")
    np.testing.assert_array_equal(found.prediction, answer(model, queries))
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.prediction, atol=1e-12)
    for row in range(3):
        expected = shapley(forest, found.X[row], name == "hard votes")
        np.testing.assert_allclose(found.values[row].reshape(5, -1), expected, atol=1e-12)

    alone = ensembles.contributions(model, queries[299:]).values
    threaded = ensembles.contributions(fitted(name).set_params(**jobs(model)), queries).values
    monkeypatch.setenv("ENSEMBLES_ENGINE", "numpy")
    in_numpy = ensembles.contributions(model, queries).values
    assert found.values.tobytes() == in_numpy.tobytes() == threaded.tobytes()
    assert found.values[299:].tobytes() == alone.tobytes()


def jobs(model):
    return {"n_jobs": 2} if "n_jobs" in model.get_params() else {}


def test_a_deep_tree_on_many_features_loses_no_digits():
    X = np.eye(120)
    tree = ensembles.DecisionTreeRegressor().fit(X, 1.05 ** np.arange(120))
    found = ensembles.contributions(tree, X)
    assert tree.get_depth() > 100
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.prediction, rtol=1e-10)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "sets"])
def test_shap_takes_our_trees_and_agrees(name):
    shap, model = pytest.importorskip("shap"), fitted(name)
    found, theirs = (
        ensembles.contributions(model, X),
        shap.TreeExplainer(ensembles.to_shap(model))(X),
    )
    np.testing.assert_allclose(found.values, theirs.values, atol=1e-12)
    np.testing.assert_allclose(found.base, theirs.base_values[0], atol=1e-12)


def test_shap_agrees_on_a_full_forest_and_can_play_its_other_game():
    shap, (X, y) = pytest.importorskip("shap"), datasets.load_concrete()
    forest = ensembles.RandomForestRegressor(20, random_state=0).fit(X, y)
    theirs = shap.TreeExplainer(ensembles.to_shap(forest)).shap_values(X[::50])
    np.testing.assert_allclose(ensembles.contributions(forest, X[::50]).values, theirs, atol=1e-10)
    X, y = datasets.make_friedman()  # that game is played in float32, so no value on a threshold
    before = forest.fit(X, y).predict(X)
    other = shap.TreeExplainer(ensembles.to_shap(forest), X[::40])(X[:3])
    np.testing.assert_allclose(other.base_values + other.values.sum(axis=1), before[:3], atol=1e-4)
    np.testing.assert_array_equal(forest.predict(X), before)


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_one_of_several_outputs(kind):
    model = getattr(ensembles, f"RandomForest{kind}")(3, max_depth=4, random_state=0)
    model.fit(X, np.column_stack([CLASS > 0, CLASS]))
    found = ensembles.contributions(model, X, output=1)
    expected = answer(model, X)[1] if kind == "Classifier" else answer(model, X)[:, 1]
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), expected, atol=1e-12)
    with pytest.raises(ValueError, match="choose one with output="):
        ensembles.contributions(model, X)


def test_reasons_carry_the_users_names():
    frame = pd.DataFrame({"size": [1, 1, 1, 1], "colour": ["red", "blue", "blue", "blue"]})
    tree = ensembles.DecisionTreeClassifier().fit(frame, ["stop", "go", "go", "go"])
    found = ensembles.contributions(tree, frame)
    assert found.largest(0) == [("colour", pytest.approx(0.75)), ("size", 0)]
    assert found.largest(0, 1, label="go") == [("colour", pytest.approx(-0.75))]
    assert str(found).splitlines()[2] == "    0      stop 1  0.25  colour +0.75, size +0"
    assert "colour +0.75" in found._repr_html_()
    for arguments, message in ((4,), "row"), ((0, 0), "n must"), ((0, 1, "wait"), "classes"):
        with pytest.raises(ValueError, match=message):
            found.largest(*arguments)
    with pytest.raises(ValueError, match="another order"):
        ensembles.contributions(tree, frame[["colour", "size"]])


def test_what_has_no_meaning_is_refused():
    full = table(missing=False)[0]
    for model, message in [
        (ensembles.RotationForestClassifier(2).fit(full, CLASS), "rotated"),
        (ensembles.BaggingRegressor(Ridge(), 2).fit(full, Y), "our own trees"),
        (ensembles.RandomTreesEmbedding(2).fit(full), "classifier or regressor"),
        (ensembles.RandomForestRegressor(), "not fitted"),
        (Ridge().fit(full, Y), "of this library"),
    ]:
        for call in ensembles.to_shap, lambda model: ensembles.contributions(model, full):
            with pytest.raises((TypeError, ValueError), match=message):
                call(model)
    with pytest.raises(ValueError, match="sets of categories"):
        ensembles.to_shap(fitted("sets"))
    with pytest.raises(ValueError, match="infinite"):
        ensembles.contributions(fitted("one tree"), np.full((1, 5), np.inf))
    with pytest.raises(ValueError, match="rows at a time"):
        ensembles.contributions(fitted("pure leaves"), np.broadcast_to(0.0, (10**8, 5)))
