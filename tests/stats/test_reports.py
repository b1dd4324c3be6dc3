import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

from ensembles.votes import Votes
from stats import binomial_test, coverage_curve, difficulty_report, error_by_margin
from tests.stats.support import exactly, votes_with

pytestmark = pytest.mark.filterwarnings("error")

# The classes are out of order on purpose. The majority errs on instances 1, 3 and 4.
VOTES = votes_with([(10, 0), (0, 10), (1, 9), (7, 3), (5, 5), (4, 6), (0, 0)], ["b", "a"])
Y = ["b", "b", "a", "a", "a", "a", "a"]


def test_difficulty_report():
    report = difficulty_report(VOTES, Y)
    assert (report.share_difficult, report.error_total) == (1 / 2, 1 / 2)
    assert (report.error_difficult, report.error_rest) == (2 / 3, 1 / 3)
    assert (report.n_instances, report.n_difficult, report.n_without_votes) == (6, 3, 1)
    assert difficulty_report(VOTES, Y, alpha=0.01).n_difficult == 4


def test_the_error_of_an_empty_group_is_nan():
    report = difficulty_report(votes_with([(10, 0)]), [0])
    assert np.isnan(report.error_difficult)
    assert (report.n_difficult, report.error_rest) == (0, 0)


def test_error_by_margin():
    table = error_by_margin(VOTES, Y, bins=5)
    assert table.low == exactly([0, 0.1, 0.2, 0.3, 0.4])
    assert table.high == exactly([0.1, 0.2, 0.3, 0.4, 0.5])
    assert table.minority_share == exactly([0.05, 0.15, 0.25, 0.35, 0.45])
    assert table.n_instances.tolist() == [2, 1, 0, 1, 2]
    np.testing.assert_array_equal(table.error, [0.5, 0, np.nan, 1, 0.5])


def test_the_minority_share_ignores_third_classes():
    assert error_by_margin(votes_with([(5, 3, 2)]), [0], bins=8).n_instances.argmax() == 6


def test_coverage_curve():
    curve = coverage_curve(VOTES, Y, [0.001, 1 / 512, 0.05, 1])
    assert curve.n_answered.tolist() == [0, 2, 3, 6]
    assert curve.coverage.tolist() == [0, 1 / 3, 1 / 2, 1]
    np.testing.assert_array_equal(curve.error, [np.nan, 1 / 2, 1 / 3, 1 / 2])


def test_the_reports_agree_with_each_other_on_a_real_forest():
    X, y = load_breast_cancer(return_X_y=True)
    forest = RandomForestClassifier(31, random_state=0).fit(X[::2], y[::2])
    votes, y = Votes.from_estimator(forest, X[1::2]), y[1::2]
    report, curve = difficulty_report(votes, y), coverage_curve(votes, y)
    assert report.error_total == exactly(1 - forest.score(X[1::2], y))
    assert report.share_difficult == binomial_test(votes).difficult.mean()
    assert report.error_difficult > report.error_rest == curve.error[curve.alpha == 0.05].item()
    assert error_by_margin(votes, y).n_errors.sum() == np.sum(votes.majority != y)


def test_a_class_unseen_in_training_is_an_error_with_a_warning():
    with pytest.warns(UserWarning, match=r"\['c'\].*count as errors"):
        assert difficulty_report(VOTES, ["c", *Y[1:]]).error_total == 4 / 6
