from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

from ensembles.votes import Votes
from stats import independence_test
from tests.stats.support import exactly, iid_votes, out_of_bag, random_pi

pytestmark = pytest.mark.filterwarnings("error")

SORTED = Votes([[0, 0, 1], [0, 0, 1], [0, 1, 1], [0, 1, 1], [1, 1, 0], [1, 1, 0]], [0, 1])


def neighbour_agreements(codes):
    return np.sum((codes[:-1] == codes[1:]) & (codes[1:] >= 0))


def drift(codes):
    half = len(codes) // 2
    first, second = Votes(codes[:half], range(200)), Votes(codes[-half:], range(200))
    return np.sum((first.counts - second.counts) ** 2)


def test_few_members_are_compared_with_every_order():
    result = independence_test(SORTED)
    assert (result.statistic, result.expected, result.n_permutations) == (12, 7, 719)
    assert result.pvalue == result.neighbour_pvalue == exactly(2 / 45)
    drifts = [drift(SORTED.codes[list(order)]) for order in permutations(range(6))]
    assert result.drift_pvalue == exactly(np.mean(drifts >= drifts[0]))
    assert independence_test(SORTED, drift=True).pvalue == exactly(4 / 45)


@given(
    n_members=st.integers(2, 12),
    n_instances=st.sampled_from([7, 63, 64, 65, 300]),
    n_classes=st.sampled_from([1, 2, 3, 5, 128, 200]),
    lowest=st.sampled_from([-1, 0]),
    order=st.sampled_from("CF"),
)
def test_the_statistics_equal_brute_force(n_members, n_instances, n_classes, lowest, order):
    codes = np.random.default_rng(0).integers(lowest, n_classes, (n_members, n_instances))
    votes = Votes(np.asarray(codes, order=order), range(n_classes))
    result = independence_test(votes, n_permutations=9)
    assert result.statistic == neighbour_agreements(codes)
    assert result.drift_statistic == drift(codes)


def test_tiles_add_up():
    votes = out_of_bag(iid_votes(random_pi(8000, 3), 301))
    result = independence_test(votes, n_permutations=9)
    assert result.statistic == neighbour_agreements(votes.codes)
    assert result.drift_statistic == drift(votes.codes)
    last = independence_test(Votes(votes.codes[:, -9:], votes.classes), n_permutations=9)
    assert np.array_equal(result.instance_pvalue[-9:], last.instance_pvalue)


def test_identical_members_and_a_single_pair_give_one():
    for votes in (SORTED[[0] * 20], SORTED[[0, 5]]):
        result = independence_test(votes, drift=True)
        assert [result.pvalue, result.drift_pvalue, *result.instance_pvalue] == [1] * 5


def test_the_seed_fixes_the_shuffles():
    votes = iid_votes(random_pi(20, 2), 30)
    first, again, other = (independence_test(votes, seed).pvalue for seed in (1, 1, 2))
    assert first == again != other


def test_instance_pvalues():
    alike, split = [0] * 10 + [1] * 10, [0, 1] * 10
    votes = Votes(np.transpose([alike, split]), [0, 1])
    assert independence_test(votes).instance_pvalue == exactly([126 / 46189, 512 / 46189])


def test_instance_pvalues_over_every_arrangement_of_four_votes_in_eight():
    codes = np.transpose([np.isin(range(8), ones) for ones in combinations(range(8), 4)]) * 1
    n_split = (codes[::2] != codes[1::2]).sum(axis=0)
    assert np.bincount(n_split)[::2] / 70 == exactly([3 / 35, 24 / 35, 8 / 35])
    expected = exactly(np.array([6 / 35, 1, 16 / 35])[n_split // 2])
    assert independence_test(Votes(codes, [0, 1])).instance_pvalue == expected
    # Rival classes are merged, and a pair that lacks a vote and an odd last member are skipped.
    codes = np.vstack([codes * (1 + np.arange(8)[:, None] % 2), [[-1] * 70, [2] * 70, [1] * 70]])
    assert independence_test(Votes(codes, range(3))).instance_pvalue == expected


@pytest.mark.parametrize("thin", [lambda votes, seed: votes, out_of_bag])
def test_the_level_holds_for_correlated_instances_and_twins_are_caught(thin):
    def rejections(members, runs):
        count = 0
        for seed in range(runs):
            votes = iid_votes(random_pi(4, 2), 30, seed)
            votes = thin(Votes(np.repeat(votes.codes, 10, axis=1), [0, 1]), seed)
            count += independence_test(votes[members], seed, n_permutations=99).pvalue <= 0.05
        return count

    # A test of level 0.05 rejects over 23 of 200 with a probability below 1e-4.
    assert rejections(np.arange(30), 200) <= 23
    assert rejections(np.arange(30) // 2, 20) >= 18


def test_drift_is_caught_and_shuffling_hides_it():
    pi = random_pi(50, 2)
    halves = [iid_votes(pi, 50).codes, iid_votes(0.8 * pi + 0.2 * pi[::-1], 50, seed=1).codes]
    votes = Votes(np.vstack(halves), [0, 1])
    result = independence_test(votes, drift=True)
    assert (result.drift_pvalue, result.pvalue) == (0.001, 0.002)
    shuffled = votes[np.random.default_rng(0).permutation(100)]
    assert independence_test(shuffled, drift=True).pvalue > 0.004  # false-alarm rate 0.004


def test_boosted_neighbours_disagree_and_a_forests_do_not():
    X, y = load_breast_cancer(return_X_y=True)
    boosted, forest = (
        independence_test(Votes.from_estimator(model.fit(X[::2], y[::2]), X[1::2]))
        for model in (
            AdaBoostClassifier(n_estimators=100, random_state=0),
            RandomForestClassifier(50, random_state=0),
        )
    )
    assert boosted.statistic < boosted.expected
    assert boosted.pvalue <= 0.004 < forest.pvalue  # false-alarm rate 0.004


def test_too_many_members_are_refused():
    with pytest.raises(ValueError, match=r"votes\[:16384\]"):
        independence_test(Votes(np.zeros((16385, 1), int), [0]))
