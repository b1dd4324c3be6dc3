"""A row's influence equals that of a whole new fit in which the row has no weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import ensembles
from ensembles import Theta, datasets
from ensembles.experiments import row_influence
from ensembles.randomizers import GroupRows, KeyedRows

X, y = datasets.make_moons(40)
X_test = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (200, 2))
GROUPS = np.arange(40) // 2


def answers(model):
    return getattr(model, "predict_proba", model.predict)(X_test)


@pytest.mark.parametrize("rows", [7, [7, 30, 31]])
@pytest.mark.parametrize("weights", [None, np.arange(40) % 3])
@pytest.mark.parametrize(
    "estimator",
    [
        ensembles.RandomForestClassifier(20, min_samples_leaf=2),
        ensembles.RandomForestClassifier(20, max_depth=2, voting="hard", n_jobs=2),
        ensembles.RandomForestClassifier(9, max_depth=3, class_weight="balanced_subsample"),
        ensembles.ExtraTreesRegressor(8),
        ensembles.ClassSwitchingClassifier(8),
        ensembles.EnsembleClassifier(None, [GroupRows()], 12),
        ensembles.BaggingRegressor(n_estimators=60, max_samples=1),
        ensembles.BaggingRegressor(Ridge(), 6, max_features=1),
        ensembles.DecisionTreeRegressor(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_it_equals_a_full_fit_without_the_rows(estimator, weights, rows):
    if hasattr(estimator, "weighted_draws"):  # or the full fit would draw other rows
        estimator.set_params(weighted_draws=False)
    before = answers(estimator.set_params(random_state=0).fit(X, y, weights, GROUPS))
    fingerprint = estimator.fingerprint()
    result = row_influence(estimator, X, y, X_test, rows, sample_weight=weights, groups=GROUPS)
    assert estimator.fingerprint() == fingerprint

    lighter = np.ones(40) if weights is None else weights.copy()
    lighter[rows] = 0
    after = answers(estimator.fit(X, y, lighter, GROUPS))
    assert_array_equal(result.with_rows, before)
    assert_allclose(result.without_rows, after, atol=1e-12)
    assert_allclose(result.influence, before - after, atol=1e-12)
    if hasattr(estimator, "classes_"):
        assert_array_equal(result.flipped, before.argmax(axis=1) != after.argmax(axis=1))
    assert f"{len(result.refitted)} of {result.n_members} members refitted" in repr(result)


def test_only_members_that_drew_the_row_are_fitted_even_by_a_learner_without_weights():
    fits = []

    class Counted(KNeighborsRegressor):
        def fit(self, X, y):
            fits.append(len(X))
            return super().fit(X, y)

    bagging = ensembles.BaggingRegressor(Counted(3), 12, random_state=0).fit(X, X[:, 0])
    bags, fits[:] = bagging.estimators_samples_, []
    result = row_influence(bagging, X, X[:, 0], X_test, 7)
    assert result.refitted.tolist() == [t for t, bag in enumerate(bags) if 7 in bag]
    assert fits == [np.sum(bags[t] != 7) for t in result.refitted]
    assert 0 < len(fits) < 12

    kept = [bag[bag != 7] for bag in bags]
    without = [KNeighborsRegressor(3).fit(X[bag], X[bag, 0]).predict(X_test) for bag in kept]
    changes = bagging.member_predictions(X_test) - without
    assert changes.any()
    assert_allclose(result.influence, changes.mean(axis=0), atol=1e-12)
    assert_allclose(result.standard_error, changes.std(axis=0, ddof=1) / np.sqrt(12), atol=1e-9)


def test_an_unfitted_estimator_is_copied_and_keeps_a_seed_of_its_own():
    for own, used in (None, 3), (8, 8):
        forest = ensembles.RandomForestClassifier(5, random_state=own)
        result = row_influence(forest, X, y, X_test, 0, seed=3)
        assert not hasattr(forest, "classes_")
        assert_array_equal(
            result.with_rows, answers(forest.set_params(random_state=used).fit(X, y))
        )


def test_rotations_are_refused():
    by_hand = ensembles.BaggingClassifier(theta=Theta(0).replace(1, rotation=np.eye(2)))
    rotated = ensembles.RotationForestClassifier
    for estimator in rotated(2), rotated(2).fit(X, y), by_hand:
        with pytest.raises(ValueError, match="rotation forest"):
            row_influence(estimator, X, y, X_test, 0)


def test_bad_input():
    forest = ensembles.RandomForestClassifier(3).fit(X, y)
    for rows in -1, 40, 1.0, [], [[1]], y > 0, "7", None:
        with pytest.raises(ValueError, match="rows must be a position from 0 to 39"):
            row_influence(forest, X, y, X_test, rows)
    with pytest.raises(ValueError, match="nothing to learn from"):
        row_influence(forest, X, y, X_test, range(40))
    with pytest.raises(ValueError, match="X is not the data"):
        row_influence(forest, X + 1, y, X_test, 0)
    with pytest.raises(ValueError, match="sample_weight is not what"):
        row_influence(forest, X, y, X_test, 0, sample_weight=GROUPS)


def test_the_standard_error_follows_the_scale_of_tiny_targets():
    forest, scale = ensembles.RandomForestRegressor(10), 2.0**-700
    plain, scaled = (row_influence(forest, X, X[:, 0] * s, X_test, 3) for s in (1, scale))
    assert scaled.standard_error.any()
    assert_array_equal(scaled.standard_error, plain.standard_error * scale)


def test_with_keyed_rows_it_is_the_effect_of_deleting_the_row():
    ids, kept = np.arange(40) * 7 + 3, np.arange(40) != 7
    model = ensembles.EnsembleRegressor(None, [KeyedRows()], 15, random_state=0)
    result = row_influence(model, X, X[:, 0], X_test, 7, ids=ids)
    fitted = row_influence(model.fit(X, X[:, 0], ids=ids), X, X[:, 0], X_test, 7)
    assert_array_equal(fitted.influence, result.influence)
    with pytest.raises(ValueError, match="ids are not those"):
        row_influence(model, X, X[:, 0], X_test, 7, ids=ids + 1)
    assert result.influence.any()
    assert_allclose(result.without_rows, answers(model.fit(X[kept], X[kept, 0], ids=ids[kept])))


def test_without_a_refit_it_is_unbiased_and_its_standard_error_is_true():
    """Against a large refit. Each bound has a false-alarm rate below 1e-3."""
    target, query = X[:, 0] + 5 * (np.arange(40) == 7), X[[7]]

    def effect(n_members, seed, refit):
        model = ensembles.EnsembleRegressor(None, [KeyedRows()], n_members)
        return row_influence(model, X, target, query, 7, refit=refit, seed=seed)

    truth, results = effect(4000, 999, True), [effect(60, seed, False) for seed in range(100)]
    found = np.array([result.influence[0] for result in results])
    error = np.hypot(found.std() / 10, truth.standard_error[0])
    assert abs(found.mean() - truth.influence[0]) < 4 * error < truth.influence[0] / 10
    assert np.mean([r.standard_error for r in results]) == pytest.approx(found.std(), rel=0.3)
    assert all(len(result.refitted) == 0 for result in results)


def test_without_a_refit_some_member_must_have_left_the_row_out():
    with pytest.raises(ValueError, match="needs refit=True"):
        row_influence(ensembles.ExtraTreesClassifier(3), X, y, X_test, 0, refit=False)
