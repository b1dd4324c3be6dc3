"""The models that are exported: those that are saved, and one for each further way to grow."""

from functools import cache

import numpy as np

import ensembles as e
from tests.io import models as saved
from tests.io.models import CLASSES, GAPS, NUMBERS, X

# Columns of 3 and of 90 categories, each of which is its own code, and one of numbers.
_rng = np.random.default_rng(0)
_few, _many, _size = _rng.integers(0, 3, 300), _rng.permutation(300) % 90, _rng.integers(0, 9, 300)
CODES = np.where(_rng.random((300, 3)) < 0.1, np.nan, np.c_[_few, _many, _size])
CODES[:180, 1] = np.arange(180) % 90
_many[:180] = np.arange(180) % 90
_SCORES = _rng.normal(size=90)[_many] + (_few == 1) + _size / 9
_GRADES = np.digitize(_SCORES, [0.3, 1.3])
_SETS = {"categorical_features": [0, 1], "min_samples_level": 0, "max_leaf_nodes": 12}
_RISING = {"monotonic_cst": [1, -1, 1, 0, 0], "max_depth": 4}


class WholeThresholds(e.PlainGrower):
    """Rounding gives -0.0 too, whose bits are not those of 0.0."""

    def best_split(self, rows, feature, uniform):
        split = super().best_split(rows, feature, uniform)
        values, whole = self.X[rows, feature], np.round(split.threshold)
        if values.min() <= whole < values.max():
            split.threshold = whole
        return split


# By name: the estimator, X and y.
GROWN = {
    "sets of classes": (e.ExtraTreesClassifier(5, **_SETS), CODES, _GRADES),
    "sets of numbers": (
        e.RandomForestRegressor(
            3, bootstrap=False, max_features=2, categorical_features=[0, 1], min_samples_level=0
        ),
        CODES,
        _SCORES,
    ),
    "sets in patches": (
        e.BaggingClassifier(e.DecisionTreeClassifier(**_SETS), 4, max_features=2),
        CODES,
        _GRADES,
    ),
    "monotonic shares": (e.RandomForestClassifier(7, **_RISING), GAPS, CLASSES > 0),
    "monotonic numbers": (e.ExtraTreesRegressor(3, **_RISING), GAPS, NUMBERS),
    "pruned": (e.RandomForestClassifier(7, ccp_alpha=0.03), GAPS, CLASSES),
    "poisson": (e.DecisionTreeRegressor(criterion="poisson", max_depth=4), GAPS, CLASSES),
    "medians": (e.RandomForestRegressor(3, criterion="absolute_error", max_depth=3), X, NUMBERS),
    # More trees than a header walks at once. Among the second's, some are only a leaf.
    "many with sets": (e.RandomForestClassifier(35, **_SETS), CODES, _GRADES),
    "many small": (e.RandomForestRegressor(35, max_samples=4), GAPS, CLASSES),
    "own grower": (e.RandomForestClassifier(4, grower=WholeThresholds, max_depth=4), X, CLASSES),
}
RECIPES = saved.RECIPES | GROWN


@cache
def fitted(name):
    """Shared between tests: do not change it."""
    if name not in GROWN:
        return saved.fitted(name)
    estimator, *data = GROWN[name]
    return estimator.set_params(random_state=0).fit(*data)
