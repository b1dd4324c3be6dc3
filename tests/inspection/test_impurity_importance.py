"""The out-of-bag fall in impurity: a worked example, and its fairness to noise."""

import numpy as np
import pytest

import ensembles
from ensembles import Theta, datasets


def test_the_worked_split():
    X, theta = [[0], [1], [0], [0], [1]], Theta(0).replace(0, rows=[0, 1])
    for kind, y, expected in [
        (ensembles.RandomForestRegressor, [1, 4, 0, 2, 3], 4 / 3),
        (ensembles.RandomForestClassifier, list("ababb"), 2 / 9),  # 2/3 * (1/2 + 1/2) / 3
    ]:
        found = ensembles.oob_impurity_importance(kind(1, theta=theta).fit(X, y), X, y)
        assert found.importances.tolist() == [[pytest.approx(expected)]]


@pytest.mark.parametrize(
    "kind", [ensembles.RandomForestRegressor, ensembles.RandomForestClassifier]
)
def test_noise_gets_nothing_on_average(kind):
    """A t test over 60 data sets, with a false alarm once in 1,000. The usual importance fails."""
    rng, ours, usual = np.random.default_rng(0), [], []
    for seed in range(60):
        X = np.c_[rng.integers(2, size=100), rng.normal(size=100)]
        y = (X[:, 0] + rng.normal(size=100) > 0.5).astype(int)
        forest = kind(5, random_state=seed).fit(X, y)
        ours.append(ensembles.oob_impurity_importance(forest, X, y).importances_mean)
        usual.append(forest.feature_importances_)
    (signal, noise), (_, usual_noise) = (
        np.mean(found, axis=0) / np.std(found, axis=0, ddof=1) * np.sqrt(60)
        for found in (ours, usual)
    )
    assert abs(noise) < 3.46 < min(signal, usual_noise)


def test_an_offset_of_y_changes_nothing():
    X, y = datasets.make_friedman(100)
    found = [
        ensembles.oob_impurity_importance(
            ensembles.RandomForestRegressor(5, max_depth=3, random_state=0).fit(X, y), X, y
        ).importances
        for y in (y.round(), y.round() + 1e6)
    ]
    np.testing.assert_allclose(*found, atol=1e-6)


def test_bad_input_is_named():
    X, y = datasets.make_moons(30)
    for forest, rows, message in [
        (ensembles.RandomForestClassifier(2), X[::-1], "not the data"),
        (ensembles.RandomForestClassifier(2), None, "training data"),
        (ensembles.ExtraTreesClassifier(2), X, "no row is out of bag"),
        (ensembles.RotationForestClassifier(2), X, "rotated"),
    ]:
        with pytest.raises(ValueError, match=message):
            ensembles.oob_impurity_importance(forest.fit(X, y), rows, y)


def test_the_pvalue_of_a_shuffle_keeps_its_level_on_held_out_rows_only():
    """Over 12 of 100 at a level of 0.05 is a false alarm once in 700."""
    rng, n_rejected = np.random.default_rng(0), np.zeros(2)
    for seed in range(100):
        X = rng.normal(size=(80, 2))
        y = X[:, 0] + rng.normal(size=80)
        forest = ensembles.RandomForestRegressor(5, random_state=seed).fit(X[:40], y[:40])
        for k, rows in enumerate([slice(40, 80), slice(0, 40)]):
            found = ensembles.permutation_importance(
                forest, X[rows], y[rows], n_repeats=19, random_state=seed
            )
            n_rejected[k] += found.pvalue[1] <= 0.05
    assert n_rejected[0] <= 12 < n_rejected[1]
