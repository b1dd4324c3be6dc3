"""Under `monotonic_cst`, no prediction goes the wrong way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import tree as peer

import ensembles as en
from tests.trees.brute_force import cuts, nodes_of, split_loss

MODELS = [
    lambda **given: en.DecisionTreeRegressor(**given),
    lambda **given: en.DecisionTreeRegressor(criterion="absolute_error", **given),
    lambda **given: en.DecisionTreeClassifier(criterion="entropy", **given),
    lambda **given: en.RandomForestRegressor(3, criterion="poisson", **given),
    lambda **given: en.RandomForestClassifier(3, **given),
    lambda **given: en.RandomForestClassifier(3, voting="hard", **given),
    lambda **given: en.ExtraTreesRegressor(3, **given),
    lambda **given: en.ExtraTreesClassifier(3, **given),
    lambda **given: en.BaggingRegressor(en.DecisionTreeRegressor(**given), 3, max_features=3),
]
LIMITS = [{}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.003}, {"categorical_features": [3]}]


def worst_step(make, seed, directions, **options):
    """The largest step against the directions (1, -1) of the first two columns, on noisy data."""
    rng = np.random.default_rng(seed)
    X = rng.integers(8, size=(120, 4)).astype(float)
    y = np.exp((X[:, 0] - X[:, 1]) / 8 + np.sin(X[:, 0] * X[:, 2]) + rng.normal(size=120))
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    model = make(monotonic_cst=directions, **options).set_params(random_state=seed)
    is_classifier = hasattr(model, "predict_proba")
    model.fit(X, y > 1 if is_classifier else y, rng.choice([1, rng.uniform(0.1, 9)], 120))

    worst, grid = 0.0, np.arange(-1, 9, 0.5)
    for column, direction in enumerate([1, -1]):
        rows = np.repeat(rng.permuted(X, axis=0), len(grid), axis=0)
        rows[:, column] = np.tile(grid, len(X))
        answers = model.predict_proba(rows)[:, 1] if is_classifier else model.predict(rows)
        worst = max(worst, np.max(-direction * np.diff(answers.reshape(len(X), -1))))
    return worst


@settings(max_examples=150)
@given(st.sampled_from(MODELS), st.integers(0, 2**32), st.sampled_from(LIMITS))
def test_predictions_never_go_the_wrong_way(make, seed, options):
    assert worst_step(make, seed, [1, -1, 0, 0], **options) == 0


@pytest.mark.parametrize("make", MODELS)
def test_without_the_constraint_they_do(make):
    assert worst_step(make, 0, None) > 0.1


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([-1, 1]))
def test_the_root_takes_the_best_cut_that_goes_the_right_way(seed, direction):
    rng = np.random.default_rng(seed)
    x, y, w = rng.integers(9, size=20).astype(float), rng.normal(size=20), rng.uniform(1, 2, 20)
    x[rng.random(20) < 0.2] = np.nan
    stump = en.DecisionTreeRegressor(max_depth=1, monotonic_cst=[direction]).fit(x[:, None], y, w)
    losses = []
    for side in cuts(x):
        means = [np.average(y[part], weights=w[part]) for part in (side, ~side)]
        if direction * (means[1] - means[0]) >= 0 and not np.isnan(x[~side]).all():
            losses.append(split_loss("squared_error", y, w, side))
    goes_left = next(nodes_of(stump, x[:, None]))[2]
    if losses:
        assert split_loss("squared_error", y, w, goes_left) == pytest.approx(min(losses))
    else:
        assert goes_left is None


def test_it_costs_no_more_accuracy_than_in_scikit_learn():
    X, y = en.datasets.make_friedman(1500, n_features=5)
    options = {"monotonic_cst": [0, 0, 0, 1, 1], "min_samples_leaf": 5, "random_state": 0}
    ours, theirs = (
        library.DecisionTreeRegressor(**options).fit(X[:500], y[:500]).score(X[500:], y[500:])
        for library in (en, peer)
    )
    assert ours > theirs - 0.02 > 0.5


def test_directions_go_by_name_and_follow_a_declared_order():
    sizes = pd.Categorical(["small", "medium", "large"] * 2, ["small", "medium", "large"], True)
    frame = pd.DataFrame({"other": 0, "size": sizes})
    tree = en.DecisionTreeRegressor(monotonic_cst={"size": 1}, categorical_features="from_dtype")
    assert tree.fit(frame, [1, 5, 3] * 2).predict(frame[:3]).tolist() == [1, 4, 4]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"monotonic_cst": [1]}, [0, 1, 1], "a direction for each"),
        ({"monotonic_cst": [2, 0]}, [0, 1, 1], "-1, 0 or 1"),
        ({"monotonic_cst": {"age": 1}}, [0, 1, 1], "no column names"),
        ({"monotonic_cst": [1, 0]}, [0, 1, 2], "multiclass"),
        ({"monotonic_cst": [1, 0]}, np.eye(3, 2, dtype=int), "multiple outputs"),
        ({"monotonic_cst": [1, 0], "categorical_features": [0]}, [0, 1, 1], "have no order"),
    ],
)
def test_what_has_no_direction_is_refused(options, y, message):
    with pytest.raises(ValueError, match=message):
        en.RandomForestClassifier(2, **options).fit(np.arange(6).reshape(3, 2), y)


def test_a_split_by_hand_that_goes_the_wrong_way_is_refused_for_that():
    theta = en.Theta(0).replace(0, path="", feature=0, threshold=0.5)
    with pytest.raises(ValueError, match="goes against monotonic_cst"):
        en.DecisionTreeRegressor(monotonic_cst=[1], theta=theta).fit([[0], [1]], [1, 0])
