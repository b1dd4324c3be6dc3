import itertools

import numpy as np
import pytest
import scipy.stats

import stats

pytestmark = pytest.mark.filterwarnings("ignore::stats.FewRowsWarning")


def test_it_agrees_with_scipy_also_with_ties():
    errors = np.random.default_rng(0).integers(4, size=(12, 8)) + np.arange(8) // 3
    found, theirs = stats.rank_test(errors), scipy.stats.friedmanchisquare(*errors.T).statistic
    assert found.statistic == pytest.approx(theirs)
    assert found.f_statistic == pytest.approx(11 * theirs / (12 * 7 - theirs))
    assert found.pvalue == pytest.approx(scipy.stats.f.sf(found.f_statistic, 7, 77))
    assert not found.is_exact
    with_ties = stats.rank_test(np.vstack([errors, np.ones((30, 8))]))
    assert with_ties.pvalue == found.pvalue


@pytest.mark.parametrize(("n", "k"), [(11, 2), (5, 3), (3, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_friedmans_test_follows_the_enumeration_of_all_orders(n, k, seed):
    errors = np.random.default_rng(seed).integers(3, size=(n, k)) + np.arange(k) % 2
    ranks = scipy.stats.rankdata(errors, axis=1)
    tables = np.array(list(itertools.product(*map(itertools.permutations, ranks))))
    exact = np.mean((tables.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    found = stats.rank_test(errors)
    assert found.is_exact and found.pvalue == pytest.approx(exact)


@pytest.mark.parametrize("seed", range(10))
def test_wilcoxons_test_with_ties_follows_the_enumeration_in_any_unit(seed):
    percent = np.random.default_rng(seed).integers(10, 16, size=(13, 2))
    gaps = np.diff(percent)[np.diff(percent) != 0]
    ranks = scipy.stats.rankdata(abs(gaps))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(gaps)))) @ ranks
    exact = np.mean(abs(sums) >= abs(np.sign(gaps) @ ranks))
    for errors in percent, percent / 100, 1 - (1 - percent / 100), np.float32(percent / 100):
        assert stats.rank_test(errors).pairwise_pvalues[0, 1] == pytest.approx(exact)


@pytest.mark.parametrize(("wins", "losses", "within"), [(5, 0, 1e-9), (330, 280, 0.01)])
def test_equal_gaps_give_the_sign_test_however_many_tables_tie(wins, losses, within):
    found = stats.rank_test([[0.1, 0.2]] * wins + [[0.3, 0.2]] * losses + [[0.3, 0.1 + 0.2]] * 15)
    exact = scipy.stats.binomtest(wins, wins + losses).pvalue
    assert found.pvalue == pytest.approx(exact)
    assert found.pairwise_pvalues[0, 1] == pytest.approx(exact, rel=within)


def test_relative_gaps_are_those_of_the_logarithms_in_any_unit():
    random = np.random.default_rng(3)
    errors, units = random.uniform(1, 2, (10, 3)), 10.0 ** random.integers(-9, 9, (10, 1))
    found = stats.rank_test(errors * [1, 1.3, 2] * units, relative=True).pairwise_pvalues
    assert np.array_equal(found, stats.rank_test(np.log(errors * [1, 1.3, 2])).pairwise_pvalues)


def test_pairs_follow_the_enumeration_of_all_signs_and_holms_rule():
    errors = np.random.default_rng(1).normal(size=(9, 3)) + np.array([0, 1, 3])
    exact = {}
    for a, b in itertools.combinations(range(3), 2):
        gaps = errors[:, a] - errors[:, b]
        ranks = np.abs(gaps).argsort().argsort() + 1
        sums = np.array(list(itertools.product([-1, 1], repeat=9))) @ ranks
        exact[a, b] = np.mean(np.abs(sums) >= abs(np.sign(gaps) @ ranks))
    found, so_far = stats.rank_test(errors), 0
    for factor, (a, b) in zip((3, 2, 1), sorted(exact, key=exact.get), strict=True):
        so_far = min(1, max(so_far, factor * exact[a, b]))
        assert found.pairwise_pvalues[a, b] == found.pairwise_pvalues[b, a] == pytest.approx(so_far)
    assert found.differs[0, 2]


def test_full_agreement_has_its_exact_chance_and_few_tables_are_told():
    orders = list(itertools.permutations(range(3)))
    share = np.mean([len(set(rows)) == 1 for rows in itertools.product(orders, repeat=3)])
    with pytest.warns(stats.FewRowsWarning, match="that takes 7"):
        found = stats.rank_test([[1, 2, 3]] * 3)
    assert found.pvalue == pytest.approx(share) and not found.differs.any()
    rising = np.arange(1, 8)[:, None] ** 1.5 * [1, 2, 4]
    assert (
        stats.rank_test(rising).differs.sum() == 6 and not stats.rank_test(rising[1:]).differs.any()
    )
    assert stats.rank_test(np.ones((9, 3))).pvalue == 1


@pytest.mark.slow
def test_about_one_in_twenty_alarms_is_false():
    """At a true rate of 5%, 600 studies leave these bounds about once in 2,000 seeds."""
    random = np.random.default_rng(2)
    alike = [stats.rank_test(random.normal(size=(12, 3))) for _ in range(600)]
    assert 13 <= sum(found.pvalue <= 0.05 for found in alike) <= 50
    assert sum(found.differs.any() for found in alike) <= 50
    shifted = [
        stats.rank_test(random.normal(size=(12, 3)) + np.array([0, 0, 2])) for _ in range(30)
    ]
    assert sum(found.differs[0, 2] for found in shifted) > 22
