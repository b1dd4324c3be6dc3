"""Oblique forests, and the streams' normal numbers and choices."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, kstest

import ensembles as en
from ensembles.forest.rotations import Scaling
from ensembles.randomizers import Project, Rotate, Rows

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(900, 5)) * [1, 10, 100, 1, 1]
Y = X[:, 0] + X[:, 1] / 10 + X[:, 2] / 100 > 0


@pytest.mark.parametrize("size", [2, 4.0])
def test_a_member_is_a_tree_on_its_combinations(size):
    member = en.EnsembleClassifier(None, [Project(size)], n_estimators=1, random_state=0).fit(X, Y)[
        0
    ]
    matrix = member.draws.rotation
    assert matrix.shape == (5, 2 if size == 2 else 20) and ((matrix != 0).sum(axis=0) == 3).all()
    projected = (X - X.mean(axis=0)) / X.std(axis=0) @ matrix
    plain = en.DecisionTreeClassifier(theta=member.theta_).fit(projected, Y)
    assert_array_equal(member.tree_.feature, plain.tree_.feature)
    assert_allclose(member.tree_.threshold, plain.tree_.threshold, atol=1e-9)


def test_it_follows_a_slanted_border_and_credits_its_features():
    tree = en.DecisionTreeClassifier(max_features=8)
    oblique = en.EnsembleClassifier(tree, [Rows(), Project()], random_state=0).fit(X[:300], Y[:300])
    upright = en.RandomForestClassifier(random_state=0).fit(X[:300], Y[:300])
    assert 1 - oblique.score(X[300:], Y[300:]) < 0.7 * (1 - upright.score(X[300:], Y[300:]))
    assert oblique.feature_importances_[:3].min() > 2 * oblique.feature_importances_[3:].max()


def stream():
    return en.Theta(0)[0].stream("noise")


def test_normal_numbers():
    """The test of the distribution has a false alarm once in 1,000 seeds."""
    first, second = stream().uniform(size=(20_000, 2)).T
    drawn = stream().normal(size=20_000)
    expected = np.sqrt(-2 * np.log1p(-first)) * np.sin(math.pi * (second - 0.5))
    assert_allclose(drawn, expected, rtol=1e-13, atol=1e-15)
    assert kstest(drawn, "norm").pvalue > 1e-3 > kstest(1.1 * drawn, "norm").pvalue
    assert stream().normal(3, 2) == 3 + 2 * drawn[0] and drawn[0].hex() == "-0x1.48594f4eae3fdp-2"


def test_choices():
    """Each test of the counts has a false alarm once in 1,000 seeds."""
    p, own = np.array([1, 0, 2, 5]), stream()
    counts = np.bincount(own.choice(4, 4000, p=p))
    assert counts[1] == 0 and chisquare(counts[p > 0], 500 * p[p > 0]).pvalue > 1e-3
    assert chisquare(counts[p > 0]).pvalue < 1e-3
    pairs = np.array([own.choice(4, 2, replace=False, p=p) for _ in range(800)])
    assert (pairs[:, 0] != pairs[:, 1]).all()
    assert chisquare(np.bincount(pairs[:, 0])[p > 0], 100 * p[p > 0]).pvalue > 1e-3
    assert own.choice(["a", "b"]) in "ab"
    with pytest.raises(ValueError, match="only 3 items"):
        own.choice(4, 4, replace=False, p=p)


@pytest.mark.parametrize("randomizer", [Project(), Project(7, 9), Rotate()])
def test_a_member_learns_from_the_matrix_that_the_randomizer_draws(randomizer):
    class Dense(type(randomizer)):
        pass

    rows = np.random.default_rng(0).normal(size=(40, 10))
    sparse, dense = (
        en.EnsembleClassifier(None, [one], 3, random_state=0).fit(rows, rows[:, 0] > 0)
        for one in (randomizer, Dense(**vars(randomizer)))
    )
    assert sparse.fingerprint() == dense.fingerprint()


@pytest.mark.parametrize("randomizer", [Project(), Rotate()])
def test_memory_follows_the_columns(randomizer):
    def peak(n_columns):
        rows, y = np.random.default_rng(0).normal(size=(20, n_columns)), np.arange(20) % 2
        stump = en.DecisionTreeClassifier(max_depth=1, max_features="sqrt")
        model = en.EnsembleClassifier(stump, [Rows(), randomizer], 1, random_state=0)
        tracemalloc.start()
        assert model.fit(rows, y).feature_importances_.any() and len(model[0].draws.rows)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(10)  # loads the kernels
    assert peak(2000) < 12 * peak(200)


def test_wild_cells_do_not_set_a_scale_but_rare_values_do():
    clean = np.random.default_rng(0).normal(size=(500, 4))
    clean[:, 2], clean[:, 3], clean[7, 1] = np.arange(500) < 2, np.arange(500) == 9, np.nan
    dirty = clean.copy()
    dirty[0, 0], dirty[[3, 4], 1] = 999, -1e300
    clean[0, 0] = clean[[3, 4], 1] = np.nan
    scaling = Scaling.of(dirty)
    assert np.allclose(2 * scaling.centre, np.nanmean(clean, axis=0))
    assert np.allclose(2 * scaling.spread, np.nanstd(clean, axis=0))
