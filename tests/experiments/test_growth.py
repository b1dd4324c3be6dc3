"""Growing in rounds, against one fit at the final size and against a far larger ensemble."""

import math

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

import ensembles
import stats
from ensembles import Theta, datasets
from ensembles.experiments import grow_until_stable

X, y = datasets.load_sonar()
X_new = (X[::2] + X[1::2]) / 2

pytestmark = pytest.mark.filterwarnings("ignore:the estimate of")


def test_each_round_follows_the_out_of_bag_votes_and_the_result_is_one_fit():
    forest = ensembles.RandomForestClassifier(7, oob_score=True)
    result = grow_until_stable(forest, X, y, seed=4)
    assert (forest.n_estimators, hasattr(forest, "classes_")) == (7, False)

    whole = forest.set_params(n_estimators=result.n_members, random_state=4).fit(X, y)
    assert result.estimator.fingerprint() == whole.fingerprint()
    assert result.estimator.oob_score_ == whole.oob_score_
    assert result.estimator.fit(X, y).fingerprint() == whole.fingerprint()
    votes = whole.oob_votes(X)
    assert result.needed == tuple(stats.ensemble_size(votes[:n]).n_members for n in result.sizes)
    enough = np.less_equal(result.needed, result.sizes).tolist()
    assert len(enough) > 1
    assert enough == [False] * (len(enough) - 1) + [result.stable]
    assert result.needed_interval[0] < result.needed[-1] < result.needed_interval[1]
    assert repr(result).startswith(f"Stable at {len(whole)} members")


def test_a_regressor_ends_within_its_tolerance_of_a_far_larger_ensemble():
    """The error of 104 rows varies by about a tenth, so a false alarm is rarer than 1e-3."""
    train, target, new = X[:, 1:9], X[:, 0] + 1e6, X_new[:, 1:9]
    limit = ensembles.ExtraTreesRegressor(4000, random_state=1).fit(train, target).predict(new)
    result = grow_until_stable(ensembles.ExtraTreesRegressor(), train, target, new, tolerance=0.025)

    def distance(forest):
        return np.sqrt(np.mean((forest.predict(new) - limit) ** 2)) / target.std()

    assert 0.5 * 0.025 < distance(result.estimator) < 1.4 * 0.025 < distance(result.estimator[:30])
    variance = result.estimator.member_predictions(new).var(axis=0, ddof=1).mean()
    assert result.needed[-1] == math.ceil(variance / target.var() / 0.025**2)


def test_a_regressor_out_of_bag_counts_only_members_that_did_not_see_the_row():
    result = grow_until_stable(ensembles.BaggingRegressor(), X[:, 1:5], X[:, 0], tolerance=0.1)
    answers = result.estimator.member_predictions(X[:, 1:5])
    for own, bag in zip(answers, result.estimator.estimators_samples_, strict=True):
        own[bag] = np.nan
    variance = np.nanvar(answers, axis=0, ddof=1).mean()
    assert result.needed[-1] == math.ceil(variance / X[:, 0].var() / 0.1**2)


def test_the_cap_warns_and_an_own_seed_is_kept(capsys):
    bagging = ensembles.BaggingClassifier(RidgeClassifier(), theta=Theta(9))
    with pytest.warns(stats.FewVotesWarning, match="not stable at max_members=12"):
        result = grow_until_stable(
            bagging, X, y, X_new, confidence=0.999, min_members=5, max_members=12, verbose=True
        )
    assert (result.stable, result.sizes[0], len(result.estimator)) == (False, 5, 12)
    assert result.estimator.theta_ == Theta(9)
    assert "12/12" in capsys.readouterr().err


def test_a_constant_target_is_stable_at_once():
    result = grow_until_stable(ensembles.BaggingRegressor(), X, np.full(len(X), 0.1))
    assert (result.sizes, result.needed) == ((101,), (1,))


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (ensembles.ExtraTreesClassifier(), {}, "pass X_unlabelled"),
        (ensembles.DecisionTreeClassifier(), {}, "pass an ensemble"),
        (ensembles.BaggingClassifier(theta=Theta(0)[:10]), {}, "whole Theta"),
        (ensembles.BaggingClassifier(), {"confidence": 1}, "confidence"),
        (ensembles.BaggingClassifier(), {"tolerance": 0}, "tolerance"),
        (ensembles.BaggingClassifier(), {"max_members": 1}, "max_members"),
        (ensembles.BaggingClassifier(), {"X_unlabelled": X[:, :2]}, "X has 2 features"),
    ],
)
def test_bad_input(estimator, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        grow_until_stable(estimator, X, y, **options)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**490])
def test_the_scale_of_the_targets_does_not_change_the_size(scale):
    forest = ensembles.RandomForestRegressor(max_features=1)
    plain, scaled = (grow_until_stable(forest, X[:, 1:], X[:, 0] * s) for s in (1, scale))
    assert scaled.needed == plain.needed
    assert scaled.n_members > 101
