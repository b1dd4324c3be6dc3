"""What regressors hand to `stats`, and the p-values of importances."""

import numpy as np
import pytest

import ensembles as en
from ensembles.randomizers import GroupRows

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
y = X[:, 0] + 0.1 * RNG.normal(size=60)


def test_predictions_are_those_of_each_member():
    forest = en.RandomForestRegressor(6, random_state=0).fit(X, np.c_[y, -y])
    expected = np.array([member.predict(X)[:, 1] for member in forest])
    np.testing.assert_array_equal(forest.predictions(X, output=1).values, expected)
    with pytest.raises(ValueError, match="choose one with output="):
        forest.predictions(X)


def test_out_of_bag_predictions_are_missing_exactly_where_a_row_was_drawn():
    forest = en.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    counts = [np.bincount(member.draws.rows, minlength=60) for member in forest]
    np.testing.assert_array_equal(forest.bag_counts(), counts)
    expected = np.where(np.array(counts) > 0, np.nan, forest.member_predictions(X))
    np.testing.assert_array_equal(forest.oob_predictions(X).values, expected)
    np.testing.assert_allclose(forest.oob_predictions(X).mean, forest.oob_prediction_)
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        forest.oob_predictions(X[::-1])


def test_without_sampling_every_row_counts_once_and_none_is_out_of_bag():
    forest = en.ExtraTreesRegressor(3, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.bag_counts(), np.ones((3, 60)))
    with pytest.raises(ValueError, match="no row is out of bag"):
        forest.oob_predictions(X)


def test_bags_of_groups_hold_them_whole():
    groups = np.arange(60) // 3
    forest = en.EnsembleRegressor(None, [GroupRows()], 4, random_state=0).fit(X, y, groups=groups)
    np.testing.assert_array_equal(forest.bag_counts(), forest.bag_counts(groups=groups))
    assert not np.ptp(forest.bag_counts(groups=groups).reshape(4, 20, 3), axis=2).any()


def test_the_pvalue_finds_the_signal_and_is_fair_to_noise():
    """If the 60 p-values of noise are exact, over 10 fall to 0.05 less than once in 1000."""
    rng = np.random.default_rng(1)
    table = rng.normal(size=(300, 61))
    target = 2 * table[:, 0] + rng.normal(size=300)
    forest = en.RandomForestRegressor(10, max_features=20, random_state=0)
    forest.fit(table[:150], target[:150])
    held_out = en.permutation_importance(forest, table[150:], target[150:], n_repeats=19)
    assert held_out.pvalue[0] == 1 / 20 and (held_out.pvalue[1:] <= 0.05).sum() <= 10
    on_training_rows = en.permutation_importance(forest, table[:150], target[:150], n_repeats=19)
    assert (on_training_rows.pvalue[1:] <= 0.05).sum() > 10
    assert en.oob_permutation_importance(forest, table[:150], target[:150]).pvalue is None
