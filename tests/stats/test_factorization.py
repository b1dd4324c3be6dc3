from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ensembles.votes import Votes
from stats import error_factorization, factorization
from tests.stats.support import exactly, iid_votes, out_of_bag, random_pi

pytestmark = pytest.mark.filterwarnings("error")


def has_a_pair(codes):
    return any(np.any((a >= 0) & (b >= 0)) for a, b in zip(codes[::2], codes[1::2], strict=False))


code_tables = arrays(
    np.int8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-1, 2)
).filter(has_a_pair)


@given(code_tables)
def test_both_tables_equal_their_definitions(codes):
    votes, y = Votes(codes, range(3)), np.arange(codes.shape[1]) % 3
    labels, errors = factorization(votes), error_factorization(votes, y)
    for i, column in enumerate(codes.T):
        pairs = column[: len(column) // 2 * 2].reshape(-1, 2)
        pairs = pairs[pairs.min(axis=1) >= 0]
        assert labels.n_pairs[i] == errors.n_pairs[i] == len(pairs)
        if not len(pairs):
            assert np.isnan([labels.joint[i], labels.factorized[i]]).all()
            assert np.isnan([errors.joint[i], errors.factorized[i]]).all()
            continue
        for a, b in product(range(3), repeat=2):
            assert labels.joint[i, a, b] == exactly((pairs == (a, b)).all(axis=1).mean())
            assert labels.factorized[i, a, b] == exactly((pairs == (a, b)).mean(axis=0).prod())
        assert errors.joint[i] == exactly((pairs != y[i]).all(axis=1).mean())
        assert errors.factorized[i] == exactly((pairs != y[i]).mean(axis=0).prod())
    assert np.isfinite([errors.averaged_joint, errors.averaged_factorized]).all()
    assert (errors.variance is None) == (codes.min() < 0)


def test_reordering_instances_and_renaming_classes_changes_nothing_else():
    votes = iid_votes(random_pi(700, 30), 20)  # several tiles, and codes whose products pass 127
    turned = factorization(Votes(29 - votes.codes[:, ::-1], votes.classes))
    assert np.array_equal(turned.joint[::-1, ::-1, ::-1], factorization(votes).joint)
    np.testing.assert_allclose(turned.joint.sum(axis=(1, 2)), 1)


def test_error_factorization():
    result = error_factorization(
        Votes([[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 0]], [0, 1]), [0] * 3
    )
    assert result.joint.tolist() == result.factorized.tolist() == [0.5, 0, 0]
    assert [result.averaged_joint, result.averaged_factorized] == exactly([1 / 6, 1 / 6])
    assert result.variance == exactly(1 / 18)


def test_the_averaged_gap_is_unbiased_for_the_variance_of_the_error_probabilities():
    # A member errs on instances in a correlated way, as real members do.
    members, chances = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), np.array([0.5, 0.3, 0.2])
    means = np.zeros(2)
    for drawn in map(list, product(range(3), repeat=4)):
        result = error_factorization(Votes(members[drawn], [0, 1]), [0] * 3)
        gap = result.averaged_joint - result.averaged_factorized
        means += chances[drawn].prod() * np.array([gap, result.variance])
    assert means == exactly([np.var(chances @ members)] * 2)


@pytest.mark.parametrize("thin", [lambda votes: votes, out_of_bag])
def test_independent_members_factorize_and_twins_do_not(thin):
    pi = [(0.5, 0.5), (0.9, 0.1), (0.3, 0.7)]
    votes = thin(iid_votes(pi, 40_000))
    result = factorization(votes)
    # Hoeffding's bound, for a false-alarm rate of 1e-9 over up to 10,000 comparisons.
    bound = np.sqrt(np.log(2e4 / 1e-9) / (2 * result.n_pairs.min()))
    assert np.abs(result.joint - np.einsum("ia,ib->iab", pi, pi)).max() < bound
    assert np.abs(result.joint - result.factorized).max() < bound
    twins = factorization(votes[np.arange(40_000) // 2])
    assert np.abs(twins.joint - twins.factorized).max() > bound


def test_tables_too_large_for_memory_are_refused():
    with pytest.raises(ValueError, match="at most 268 instances"):
        factorization(Votes(np.zeros((2, 300), int), range(1000)))
