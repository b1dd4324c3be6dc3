from itertools import combinations, product

import numpy as np
import pytest

from ensembles.votes import Votes
from stats import error_curve
from tests.stats.support import exactly, iid_votes, out_of_bag, random_pi, votes_with

pytestmark = pytest.mark.filterwarnings("error")


def brute_force(votes, y, size):
    """Average over subsets of an instance's votes, or over sequences where it has too few."""
    errors = []
    for column, label in zip(votes.codes.T, y, strict=True):
        if cast := column[column >= 0].tolist():
            draws = combinations(cast, size) if size <= len(cast) else product(cast, repeat=size)
            errors.append(np.mean([np.bincount(draw).argmax() != label for draw in draws]))
    return np.mean(errors)


def test_the_unbiased_error():
    assert error_curve(votes_with([(3, 2)]), [0], [3]).error == exactly([3 / 10])
    assert error_curve(votes_with([(4, 6)]), [1], 5).error == exactly([11 / 42])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("thin", [lambda votes: votes, out_of_bag])
def test_the_curve_equals_brute_force(n_classes, thin):
    votes, y = thin(iid_votes(random_pi(12, n_classes), 8)), np.arange(12) % n_classes
    sizes = [1, 2, 3, 4, 5]
    # By Hoeffding's bound, the simulation misses by 0.012 with a probability below 1e-12.
    tolerance = 1e-12 if n_classes == 2 else 0.012
    expected = [brute_force(votes, y, size) for size in sizes]
    assert error_curve(votes, y, sizes).error == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_the_curve_passes_through_the_error_of_the_whole_ensemble(n_classes):
    votes, y = iid_votes(random_pi(50, n_classes), 10), np.arange(50) % n_classes
    assert error_curve(votes, y, [10], n_draws=1).error == exactly([np.mean(votes.majority != y)])


def test_sizes_beyond_the_votes_are_marked_and_not_the_default():
    votes = votes_with([(60, 40), (10, 20), (0, 0)])
    curve = error_curve(votes, [0, 0, 0])
    assert curve.n_members[[0, -1]].tolist() == [1, 29]
    assert np.all(curve.n_members % 2 == 1)
    assert not curve.extrapolated.any()
    curve = error_curve(votes, [0, 0, 0], [30, 31, 100_001])
    assert curve.extrapolated.tolist() == [False, True, True]
    assert curve.error[-1] == exactly(0.5)


def test_the_seed_fixes_the_simulation():
    votes = votes_with([(5, 4, 3)])
    first, again, other = (error_curve(votes, [0], [3], seed=s).error[0] for s in (1, 1, 2))
    assert first == again != other


def test_an_unseen_class_is_always_an_error():
    with pytest.warns(UserWarning, match="count as errors"):
        assert error_curve(Votes([[0, 0]], ["a", "b"]), ["a", "c"]).error.tolist() == [0.5]
