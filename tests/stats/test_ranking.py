"""The overlap that is foretold from one table of importances, against tables drawn anew."""

import numpy as np
import pytest

import stats


def importances(truth, n_members, random):
    """As in a forest, a feature that matters more also varies more."""
    deviations = 1 + 2 * truth[:, None]
    return truth[:, None] + deviations * random.standard_normal((len(truth), n_members))


def overlap_of_refits(truth, size, random):
    noise = (1 + 2 * truth) / np.sqrt(size) * random.standard_normal((2, 2000, len(truth)))
    first, second = np.argsort(-(truth + noise))[..., :10]
    return (first[:, :, None] == second[:, None, :]).any(axis=2).mean()


def largest_miss(n_features, scale, sizes):
    """The mean of six forecasts has a standard error of about 0.02, so 0.1 is a test of bias."""
    random = np.random.default_rng(0)
    truth = random.exponential(scale, n_features)
    tables = [importances(truth, 200, random) for _ in range(6)]
    foretold = [stats.ranking_stability(table, sizes=sizes).overlap for table in tables]
    expected = [overlap_of_refits(truth, size, random) for size in sizes]
    return np.abs(np.mean(foretold, axis=0) - expected).max()


@pytest.mark.parametrize(("n_features", "scale"), [(30, 0.2), (100, 0.05), (300, 0.05)])
def test_the_overlap_is_that_of_refits(n_features, scale):
    assert largest_miss(n_features, scale, [50, 200, 800]) < 0.1


def test_noise_is_not_taken_for_a_ranking(monkeypatch):
    assert largest_miss(100, 0, [50, 200]) < 0.1
    monkeypatch.setattr("stats._ranking._true_means", lambda means, *_: means)  # the control
    assert largest_miss(100, 0, [50, 200]) > 0.1


def test_what_cannot_change_has_an_overlap_of_one():
    table = np.random.default_rng(0).normal(size=(4, 30))
    found = stats.ranking_stability(table)
    assert found.sizes.tolist() == [30, 60, 150, 300, 600] and (found.overlap == 1).all()
    assert (stats.ranking_stability(np.zeros((20, 5))).overlap == 1).all()
    huge = stats.ranking_stability(table * 2.0**900, top=2).overlap
    assert huge.tolist() == stats.ranking_stability(table, top=2).overlap.tolist()


@pytest.mark.parametrize(
    "bad",
    [{"importances": [1.0, 2.0]}, {"importances": [[1.0], [np.nan]]}, {"top": 0}, {"sizes": [0]}],
)
def test_bad_arguments(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        stats.ranking_stability(**{"importances": np.eye(3)} | bad)
