"""Every kind of estimator, small and seeded, and the data that the tests share."""

from functools import partial

import numpy as np
import pytest

import ensembles as en
from ensembles.randomizers import Columns, Rows


class NearestNeighbour:
    """A user's own ten lines: no base class, no parameters, no `classes_`."""

    def fit(self, X, y):
        self.X, self.y = X, y

    def predict(self, X):
        return self.y[((X[:, None] - self.X) ** 2).sum(axis=2).argmin(axis=1)]


PATCHES = [Rows(0.8, replace=False), Columns(0.7)]

TREE_CLASSIFIERS = {
    "tree": en.DecisionTreeClassifier,
    "extra tree": en.ExtraTreeClassifier,
    "bagging": en.BaggingClassifier,
    "forest": en.RandomForestClassifier,
    "extra trees": en.ExtraTreesClassifier,
    "switching": en.ClassSwitchingClassifier,
    "rotation": en.RotationForestClassifier,
    "patches": partial(en.EnsembleClassifier, randomizers=PATCHES),
}
TREE_REGRESSORS = {
    "tree regressor": en.DecisionTreeRegressor,
    "extra tree regressor": en.ExtraTreeRegressor,
    "bagging regressor": en.BaggingRegressor,
    "forest regressor": en.RandomForestRegressor,
    "extra trees regressor": en.ExtraTreesRegressor,
    "patches regressor": partial(en.EnsembleRegressor, randomizers=PATCHES),
}
KINDS = {
    **TREE_CLASSIFIERS,
    **TREE_REGRESSORS,
    "neighbours": partial(en.BaggingClassifier, NearestNeighbour()),
    "neighbours regressor": partial(en.BaggingRegressor, NearestNeighbour()),
    "embedding": en.RandomTreesEmbedding,
}
LONE = ["tree", "extra tree", "tree regressor", "extra tree regressor"]
ENSEMBLES = [kind for kind in KINDS if kind not in LONE]
CLASSIFIERS = [*TREE_CLASSIFIERS, "neighbours"]
REGRESSORS = [*TREE_REGRESSORS, "neighbours regressor"]
PREDICTORS = CLASSIFIERS + REGRESSORS
OF_TREES = [kind for kind in KINDS if "neighbours" not in kind]
SAMPLING_ROWS = [
    kind for kind in KINDS if kind.split()[0] in ("bagging", "forest", "patches", "neighbours")
]


def each(kinds, *filters, but=()):
    """Runs a test for each kind that is in all the lists."""
    chosen = [k for k in kinds if all(k in other for other in filters) and k not in but]
    return pytest.mark.parametrize("kind", chosen)


def make(kind, size=7, **params):
    sized = {} if kind in LONE else {"n_estimators": size}
    seeded = {} if "theta" in params else {"random_state": 0}
    return KINDS[kind](**sized | seeded | params)


def data(kind="", n=60, d=4, n_classes=3, seed=0):
    """Noisy classes that the first two features explain; for a regressor, numbers."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    signal = X[:, :2].sum(axis=1) + rng.normal(size=n) / 2
    return X, signal if kind in REGRESSORS else signal.argsort().argsort() * n_classes // n


def answers(model, X):
    """The finest answer that a model gives."""
    if hasattr(model, "transform"):
        return model.transform(X).toarray()
    return getattr(model, "predict_proba", model.predict)(X)


def members(model):
    return list(model) if hasattr(model, "n_estimators") else [model]


def col(values):
    return np.asarray(values, float)[:, None]
