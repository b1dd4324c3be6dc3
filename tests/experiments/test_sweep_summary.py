"""A sweep's statistics, against their formulas and in simulations whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom, t, ttest_rel

import ensembles as en
from ensembles.experiments import Sweep, sweep


def made_up(values):
    """Its splits test on 25 rows of 100."""
    orders = map(np.random.default_rng(0).permutation, [100] * values.shape[1])
    splits = tuple((order[:75], order[75:]) for order in orders)
    return Sweep({"a": tuple(range(len(values)))}, {"error": values}, splits)


def test_it_is_the_paired_t_test_with_nadeau_and_bengios_factor_and_bonferronis():
    values = np.random.default_rng(0).normal(size=(4, 9, 2)) + np.array([0, 0, 1, 5])[:, None, None]
    summary, means = made_up(values).summary({"a": 1}), values.mean(axis=2)
    for arm in 0, 2, 3:
        statistic = ttest_rel(means[arm], means[1]).statistic / 2  # the root of 1 + 9 * 25 / 75
        gap = (means[arm] - means[1]).mean()
        reach = t.ppf(1 - 0.025 / 3, 8) * gap / statistic
        assert_allclose(summary.interval[arm], [gap - reach, gap + reach])
        assert_allclose(summary.pvalue[arm], min(1, 3 * 2 * t.sf(abs(statistic), 8)))
    assert summary.differs.tolist() == [False, False, False, True]
    assert repr(summary).count("  *") == 2 and "baseline" in summary._repr_html_()


def test_splits_that_share_no_row_need_no_correction():
    values = np.random.default_rng(0).normal(size=(2, 9, 1))
    apart = tuple(np.split(rows, [3]) for rows in np.arange(36).reshape(9, 4))
    summary = replace(made_up(values), splits=apart).summary()
    assert_allclose(summary.interval[1], ttest_rel(*values[::-1, :, 0]).confidence_interval())


def test_variation_is_booked_to_its_source():
    """Each bound is over four standard errors: a false-alarm rate below 1e-3."""
    normal = np.random.default_rng(0).normal
    shared = 4 * normal(size=(1, 4000, 1))
    values = shared + np.stack(
        [np.zeros((4000, 3)), 3 * normal(size=(4000, 1)) + normal(size=(4000, 3))]
    )
    summary = made_up(values).summary()
    assert_allclose([summary.data_sd, summary.theta_sd], [[4, 5], [0, 1]], rtol=0.05, atol=1e-9)
    assert_allclose([summary.difference_data_sd[1], summary.difference_theta_sd[1]], [3, 1], 0.05)
    once = made_up(values[:, :, :1]).summary()
    assert np.isnan([once.data_sd, once.theta_sd]).all() and "n_replicates=2" in repr(once)


def test_a_method_that_draws_nothing_has_no_variation_from_theta():
    X = np.random.default_rng(0).normal(size=(60, 1))
    grid, forest = {"bootstrap": [False, True]}, en.RandomForestRegressor(2, max_depth=1)
    summary = sweep(forest, grid, X, X[:, 0], splits=4, n_replicates=2).summary()
    assert summary.theta_sd[0] == 0 < min(summary.theta_sd[1], summary.data_sd[0])


class OnlyColumn:
    source = "columns"

    def __init__(self, column):
        self.column = column

    def draw(self, stream, data):
        return [self.column]


@pytest.mark.slow
def test_arms_that_do_not_differ_raise_few_alarms_and_a_planted_difference_is_found():
    """Four arms each see one of four columns that are equally good, but not in any one data set.
    A fifth sees a better one. At a true rate of 5%, this fails once in a thousand seeds."""
    generator, n_sets = np.random.default_rng(0), 60
    stump = en.EnsembleRegressor(en.DecisionTreeRegressor(max_depth=1), n_estimators=1)
    grid = {"randomizers": [[OnlyColumn(j)] for j in range(5)]}
    alarms = uncorrected = found = 0
    for seed in range(n_sets):
        y = generator.normal(size=120)
        X = y[:, None] + generator.normal(size=(120, 5)) * [2, 2, 2, 2, 0.1]
        result = sweep(stump, grid, X, y, splits=10, seed=seed)
        errors = result.values["error"][:4]
        equals = replace(result, grid={"column": (0, 1, 2, 3)}, values={"error": errors})
        alarms += equals.summary().differs.any()
        uncorrected += (ttest_rel(errors[1:], errors[:1], axis=1).pvalue < 0.05).any()
        found += result.summary().interval[4, 1] < 0
    assert alarms <= binom.isf(1e-3, n_sets, 0.05) < uncorrected
    assert found > 0.6 * n_sets


def test_one_split_gives_no_interval():
    summary = made_up(np.array([[[1.0, 2]], [[5, 7]]])).summary()
    assert_array_equal(summary.interval, [[0, 0], [-np.inf, np.inf]])
    assert not summary.differs.any() and "one set of test rows" in repr(summary)


def test_the_baseline_is_one_arm_of_the_grid():
    grid = {"max_features": (1, 1.0), "freeze": ((), ("rows",)), "max_depth": (3,)}
    result = replace(made_up(np.arange(8.0).reshape(4, 2, 1)), grid=grid)
    for baseline, arm in [
        (None, 0),
        ({"max_features": np.int64(1), "freeze": ["rows"]}, 1),
        ({"max_features": 1.0, "freeze": (), "max_depth": 3}, 2),
    ]:
        assert_array_equal(result.summary(baseline).difference, 2 * (np.arange(4) - arm))
    with pytest.raises(ValueError, match=r"keys \['max_features', 'freeze'\]"):
        result.summary({"max_features": 1})
    with pytest.raises(ValueError, match="no max_features of 7"):
        result.summary({"max_features": 7, "freeze": ()})
    with pytest.raises(ValueError, match="metric must be one of 'error'"):
        result.summary(metric="auc")


@pytest.mark.parametrize("n_candidates", [25, 30, 50])
@pytest.mark.slow
def test_splits_that_share_their_test_rows_raise_few_false_alarms(n_candidates):
    """Two arms are equally good, and differ by luck on each row. Each split tests on 25 of the last
    `n_candidates` rows. At 5%, over 34 alarms in 400 have a chance below 0.2%."""
    random, alarms, unaware = np.random.default_rng(0), 0, 0
    for _ in range(400):
        luck = random.normal(size=200)
        tests = [199 - random.permutation(n_candidates)[:25] for _ in range(20)]
        splits = tuple((random.permutation(150)[:100], test) for test in tests)
        gaps = np.array([luck[test].mean() for test in tests]) + random.normal(0, 0.03, 20)
        values = {"error": np.stack([np.zeros(20), gaps])[..., None]}
        alarms += Sweep({"a": (0, 1)}, values, splits).summary().differs[1]
        unaware += made_up(values["error"]).summary().differs[1]
    assert alarms <= 34 < unaware
