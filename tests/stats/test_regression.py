"""The stability of a mean, sampling error, and strength and diversity."""

import itertools

import numpy as np
import pytest
import scipy.stats

import stats
from ensembles import Predictions, Votes

pytestmark = pytest.mark.filterwarnings("error")

N = np.nan
FOUR = Predictions([[1, 5, N], [3, N, N], [4, N, N], [8, N, N]])
BAGS = np.array([(2, 1, 0), (0, 2, 1), (1, 0, 2), (3, 0, 0)])
MEANS = Predictions([[1 / 3], [7 / 3], [10 / 3], [0]])
VOTES = Votes([(1, 0, 0), (1, 1, 0), (1, 0, 0), (0, 1, 0)], [0, 1])


def test_the_worked_mean():
    interval = stats.mean_interval(FOUR)
    assert interval.standard_error[0] ** 2 == pytest.approx(13 / 6)
    expected = scipy.stats.ttest_1samp([1, 3, 4, 8], 0).confidence_interval()
    assert (interval.low[0], interval.high[0]) == pytest.approx(expected)
    np.testing.assert_equal([interval.mean, interval.low[1:]], [[4, 5, N], [N, N]])
    assert stats.regression_size(FOUR, 0.5) == 35
    assert stats.regression_size(FOUR, 100) == 1
    assert stats.regression_size(Predictions([[0], [3], [6]]), 1) == 9
    curve = stats.squared_error_curve(FOUR, [6, 0, 0], [1, 4, 100])
    np.testing.assert_allclose(curve.error, 11 / 6 + 26 / (3 * curve.n_members))
    assert curve.extrapolated.tolist() == [False, False, True]


def test_the_mean_interval_holds_the_infinite_ensemble_and_not_y():
    """Four deviations of the share: a false alarm once in 15,000 seeds."""
    rng = np.random.default_rng(0)
    interval = stats.mean_interval(Predictions(rng.normal(size=(10, 20_000))))

    def covers(truth):
        return abs(np.mean((interval.low <= truth) & (truth <= interval.high)) - 0.95) < 0.0062

    assert covers(0) and not covers(rng.normal(size=20_000))


def test_the_squared_error_is_unbiased_at_every_size():
    """Over all ensembles of three members that answer 0, 1 or 5, whose variance is 14/3."""
    every = Predictions(np.transpose(list(itertools.product([0, 1, 5], repeat=3))))
    curve = stats.squared_error_curve(every, np.full(27, 3), [1, 3, 50])
    np.testing.assert_allclose(curve.error, 1 + 14 / 3 / curve.n_members)


def test_the_worked_sampling_errors():
    with pytest.warns(stats.FewVotesWarning, match="use about 15"):
        jackknife = stats.sampling_error(MEANS, BAGS)
        infinitesimal = stats.sampling_error(MEANS, BAGS, method="infinitesimal")
    assert [*jackknife.raw, *jackknife.variance] == pytest.approx([5 / 3, -25 / 54])
    positive = jackknife.standard_error**2 - MEANS.values.var(ddof=1) / 4
    assert positive == pytest.approx(1.23196816)
    assert [*infinitesimal.raw, *infinitesimal.variance] == pytest.approx([91 / 18, 56 / 27])


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("method", ["jackknife", "infinitesimal"])
def test_the_sampling_error_of_a_bagged_mean_is_the_textbook_one(method, replace):
    """A ratio has a deviation under 0.25, and the mean of 150 under 0.02: five of those, with
    the estimators' own bias of 1/n. The uncorrected estimate is the control."""
    rng, n_rows, ratios = np.random.default_rng(1), 50, []
    for _ in range(150):
        y = rng.normal(size=n_rows)
        bags = rng.multinomial(n_rows, [1 / n_rows] * n_rows, 250)
        if not replace:
            bags = rng.permuted(np.tile(np.arange(n_rows) % 2, (250, 1)), axis=1)
        means = Predictions((bags @ y / bags.sum(axis=1))[:, None])
        found = stats.sampling_error(means, bags, method=method, replace=replace)
        ratios.append(np.r_[found.variance, found.raw] / (y.var(ddof=1) / n_rows))
    corrected, raw = np.mean(ratios, axis=0)
    assert abs(corrected - 1) < 0.1 < abs(raw - 1)


def test_an_instances_sampling_error_does_not_depend_on_the_others():
    rng = np.random.default_rng(0)
    bags, values = rng.poisson(1, (40, 60)), rng.normal(size=(40, 100))
    values[:, 1] = 0.1
    with pytest.warns(stats.FewVotesWarning):
        together = stats.sampling_error(Predictions(values), bags).standard_error
        alone = stats.sampling_error(Predictions(values[:, :2]), bags).standard_error
    np.testing.assert_allclose(together[:2], alone)
    assert alone[1] == 0


def test_the_worked_strength_and_diversity():
    found = stats.strength(VOTES, [0, 0, 0])
    assert list(vars(found).values()) == pytest.approx([1 / 6, 2 / 9, 1 / 4, 35 / 4])
    assert found.variance == pytest.approx(4 * stats.error_factorization(VOTES, [0] * 3).variance)
    assert np.isnan(stats.strength(VOTES, [1, 1, 1]).bound)
    found = stats.diversity(VOTES, [0, 0, 0])
    assert list(vars(found).values()) == pytest.approx([7 / 18, 2 / 9, 9 / 23, 1 / 5])


def test_strength_and_diversity_with_missing_votes_and_three_classes():
    votes = Votes([(0, 1, 2), (0, -1, -1), (1, 1, -1), (2, 0, -1), (-1, 2, -1)], range(3))
    y = [0, 1, 0]
    margins = [[1, 1, -1, 0], [1, 1, -1, 0]]  # the last instance has one vote, and is left out
    pairs = [a * b for row in margins for a, b in itertools.permutations(row, 2)]
    found = stats.strength(votes, y)
    assert (found.strength, found.variance) == pytest.approx((1 / 4, np.mean(pairs) - 1 / 16))
    found = stats.diversity(votes, y)
    assert (found.disagreement, found.double_fault) == pytest.approx((5 / 6, 1 / 6))
    unanimous = Votes(np.zeros((3, 2), int), [0])
    assert np.isnan(
        [stats.diversity(unanimous, [0, 0]).q, stats.strength(unanimous, [0, 0]).bound]
    ).all()


def test_bad_input_is_named():
    halves = Predictions(np.ones((200, 1))), np.tile([[0, 1] * 5, [1, 0] * 5], (100, 1))
    for call, message in [
        (lambda: stats.mean_interval(FOUR.values), "Predictions object"),
        (lambda: stats.mean_interval(FOUR, 95), "confidence"),
        (lambda: stats.regression_size(FOUR, 0), "tolerance"),
        (lambda: stats.regression_size(FOUR, 1e-300), "tolerance"),
        (lambda: stats.regression_size(FOUR[0], 1), "two answers"),
        (lambda: stats.squared_error_curve(FOUR, [1]), "each of the 3"),
        (lambda: stats.sampling_error(MEANS, BAGS.T), "a row for each of the 4"),
        (lambda: stats.sampling_error(FOUR, BAGS), "missing"),
        (lambda: stats.sampling_error(MEANS, np.add(BAGS, [1, 0, 0])), "1 of the 3 .* every bag"),
        (lambda: stats.sampling_error(MEANS, BAGS * 0 + 1), "same bag"),
        (lambda: stats.sampling_error(MEANS, BAGS, method="infinitesimal", replace=False), "twice"),
        (lambda: stats.sampling_error(*halves, method="infinitesimal"), "pass replace=False"),
        (lambda: stats.strength(Votes([[0, -1], [-1, 0]], [0]), [0, 0]), "two votes"),
        (lambda: stats.diversity(VOTES, [0]), "each of the 3"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


@pytest.mark.parametrize("method", ["jackknife", "infinitesimal"])
def test_rows_that_are_drawn_together_count_as_one(method):
    random = np.random.default_rng(0)
    bags = random.multinomial(20, np.full(20, 0.05), size=300)
    means = Predictions(bags @ random.normal(size=(20, 2)) / 20)
    groups = np.repeat(np.arange(20), random.integers(1, 7, 20))
    found = stats.sampling_error(means, bags[:, groups], method=method).standard_error
    assert np.array_equal(found, stats.sampling_error(means, bags, method=method).standard_error)
