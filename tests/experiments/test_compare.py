"""The paired comparison, against SciPy's t-test and pairs whose difference is known."""

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_squared_error, zero_one_loss

import ensembles
from ensembles import datasets
from ensembles.experiments import compare

X, y = datasets.load_sonar()
LABELS = X[::2], y[::2], X[1::2], y[1::2]
NUMBERS = X[::2, 1:], X[::2, 0], X[1::2, 1:], X[1::2, 0]


def test_one_method_under_two_names_differs_by_exactly_nothing():
    forest = ensembles.RandomForestClassifier(5, max_features=None, random_state=1)
    bagging = ensembles.BaggingClassifier(n_estimators=5, random_state=2)
    result = compare(forest, bagging, *LABELS, n_replicates=5)
    assert (result.difference, result.interval, result.pvalue) == (0, (0, 0), 1)
    assert result.unpaired_standard_error > 0
    assert (forest.random_state, forest.theta, hasattr(forest, "classes_")) == (1, None, False)


@pytest.mark.parametrize(
    ("kind", "data", "metric"),
    [
        (ensembles.RandomForestClassifier, LABELS, zero_one_loss),
        (ensembles.RandomForestRegressor, NUMBERS, mean_squared_error),
        (RandomForestRegressor, NUMBERS, mean_squared_error),
    ],
)
def test_the_statistics_are_those_of_a_paired_t_test(kind, data, metric):
    pair = kind(3, max_depth=3), kind(3, max_depth=4)
    result = compare(*pair, *data, n_replicates=8)
    peer = ttest_rel(result.first, result.second)
    assert result.pvalue == pytest.approx(peer.pvalue)
    assert result.interval == pytest.approx(tuple(peer.confidence_interval()))
    assert result.standard_error < result.unpaired_standard_error
    assert compare(*pair, *data, n_replicates=8, metric=metric).first == pytest.approx(result.first)
    assert not np.array_equal(compare(*pair, *data, n_replicates=8, seed=1).first, result.first)
    assert "first - second" in repr(result)


def test_bad_input():
    tree = ensembles.DecisionTreeClassifier()
    with pytest.raises(TypeError, match="not one of each"):
        compare(tree, ensembles.DecisionTreeRegressor(), *[X, np.arange(len(X)) % 2] * 2)
    with pytest.raises(TypeError, match="second must be"):
        compare(tree, None, *LABELS)
    with pytest.raises(ValueError, match="acuracy"):
        compare(tree, tree, *LABELS, metric="acuracy")
    with pytest.raises(ValueError, match="one finite number"):
        compare(tree, tree, *LABELS, metric=lambda *_: np.nan)
    with pytest.raises(ValueError, match="y_test must have a value"):
        compare(tree, tree, X, y, X, y[1:])


@pytest.mark.parametrize("scale", [2.0**-400, 2.0**400])
def test_the_scale_of_the_targets_does_not_change_the_p_value(scale):
    pair = ensembles.RandomForestRegressor(3), ensembles.RandomForestRegressor(4)
    X, y, X_test, y_test = NUMBERS
    plain, scaled = (
        compare(*pair, X, y * s, X_test, y_test * s, n_replicates=3) for s in (1, scale)
    )
    assert 0 < scaled.pvalue == plain.pvalue < 1


def test_a_scorer_of_sweep_can_be_named():
    pair = ensembles.RandomForestClassifier(3), ensembles.RandomForestClassifier(9)
    by_name = compare(*pair, *LABELS, metric="accuracy", n_replicates=4)
    errors = compare(*pair, *LABELS, n_replicates=4)
    assert by_name.difference == pytest.approx(-errors.difference) != 0
