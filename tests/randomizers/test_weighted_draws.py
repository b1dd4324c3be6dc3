"""`weighted_draws`: weights set the chance that a row is drawn."""

import warnings

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.neighbors import KNeighborsRegressor

import ensembles as en

X, Y = np.arange(12.0)[:, None], np.arange(12) % 3 // 2
WEIGHTS = np.array([0, 1, 2, 3, 0.5, 1, 1, 4, 2, 1, 0.25, 1])


@pytest.mark.parametrize(
    ("kind", "options", "factors"),
    [
        (en.RandomForestRegressor, {}, 1),
        (en.BaggingClassifier, {}, 1),
        (en.ExtraTreesClassifier, {"bootstrap": True, "class_weight": {0: 1, 1: 3}}, 1 + 2 * Y),
        (en.RandomForestClassifier, {"class_weight": "balanced"}, 1 + Y),
    ],
)
@pytest.mark.filterwarnings("ignore:class_weight does little")
def test_rows_are_drawn_as_often_as_they_weigh(kind, options, factors):
    """A right sampler fails once in 1,000 seeds. The default, which ignores weights, must fail."""
    chances = (WEIGHTS * factors)[1:]
    for by_weight in True, False:
        model = kind(n_estimators=300, weighted_draws=by_weight, random_state=0, **options)
        counts = model.fit(X, Y, WEIGHTS).bag_counts().sum(axis=0)
        pvalue = chisquare(counts[1:], chances / chances.sum() * counts[1:].sum()).pvalue
        assert (pvalue > 0.001) == (counts[0] == 0) == by_weight


def test_a_drawn_row_is_not_weighed_again(engine):
    y = np.arange(12.0) ** 2
    forest = en.RandomForestRegressor(5, weighted_draws=True, max_depth=1, random_state=0)
    for member in forest.fit(X, y, WEIGHTS):
        assert member.tree_.value[0, 0, 0] == pytest.approx(y[member.draws.rows].mean())
    weights = en.forest_weights(forest, X, y, X, sample_weight=WEIGHTS)
    np.testing.assert_allclose(weights @ y, forest.predict(X))


@pytest.mark.parametrize("weights", [None, np.full(12, 0.3)])
def test_equal_weights_give_the_default_trees(weights):
    on, off = (
        en.RandomForestClassifier(5, weighted_draws=flag, random_state=0).fit(X, Y, weights)
        for flag in (True, False)
    )
    assert on.fingerprint() == off.fingerprint()


def test_for_a_learner_without_weights_a_fraction_is_of_their_total():
    forest = en.BaggingRegressor(KNeighborsRegressor(1), 2, weighted_draws=False, max_samples=0.5)
    assert len(forest.fit(X, Y, 4 * WEIGHTS)[0].draws.rows) == 33
    with pytest.warns(UserWarning, match="fraction of the weights' total"):
        forest.fit(X, Y, WEIGHTS / WEIGHTS.sum())


def test_it_raises_a_rare_classs_recall_where_weighing_does_not():
    rng = np.random.default_rng(0)
    y = rng.random(12_000) < 0.1
    X = rng.normal(size=(12_000, 4)) + 0.7 * y[:, None]

    def recall(**options):
        forest = en.RandomForestClassifier(40, random_state=0, **options).fit(X[:2000], y[:2000])
        return forest.predict(X[2000:][y[2000:]]).mean()

    with pytest.warns(UserWarning, match="does little") as caught:
        weighed = recall(class_weight="balanced", weighted_draws=False)
    assert caught[0].filename == __file__
    # With 1,000 rare rows, a difference of recalls has a standard error under 0.02.
    for class_weight, draws in (
        ("balanced", True),
        ("balanced", "auto"),
        ("balanced_subsample", "auto"),
    ):
        assert (
            recall(class_weight=class_weight, weighted_draws=draws) > max(recall(), weighed) + 0.08
        )


@pytest.mark.parametrize(
    ("options", "warns"),
    [
        ({"class_weight": {0: 1, 1: 5}}, False),
        ({"class_weight": {0: 1, 1: 5}, "weighted_draws": False}, True),
        ({"class_weight": "balanced_subsample", "weighted_draws": True}, False),
        ({"class_weight": "balanced", "weighted_draws": True, "bootstrap": False}, True),
        ({"class_weight": "balanced", "weighted_draws": True}, False),
        ({"class_weight": "balanced", "min_samples_leaf": 3, "bootstrap": False}, False),
        ({"class_weight": "balanced", "ccp_alpha": 0.01, "bootstrap": False}, False),
        ({"class_weight": {0: 1, 1: 1.1}, "bootstrap": False}, False),
    ],
)
def test_the_warning_comes_only_where_weights_cannot_work(options, warns):
    with warnings.catch_warnings(record=True, action="always") as caught:
        en.RandomForestClassifier(2, **options).fit(X, Y)
    assert ["does little" in str(one.message) for one in caught] == [True] * warns
