"""Fitted models of every kind that is saved or exported, and what it means for two to be alike."""

import warnings
from functools import cache

import numpy as np

import ensembles as e
from ensembles import randomizers as r

_rng = np.random.default_rng(0)
X = _rng.normal(size=(90, 5)).round(2)
NUMBERS = X[:, 0] * X[:, 1] + X[:, 2] + _rng.normal(size=90) / 3
CLASSES = np.digitize(NUMBERS, [-0.5, 0.5])
WORDS = np.array(["low", "middle", "high"])[CLASSES]
WEIGHTS = _rng.uniform(0.1, 3, 90)
GAPS = np.where(_rng.random(X.shape) < 0.15, np.nan, X)
GAPS[:, 4] = np.where(CLASSES == 1, np.nan, 1.0)  # only being missing tells anything
FRAME = {
    "size": GAPS[:, 0],
    "colour": np.array(["red", "green", "blue", None], object)[(CLASSES + (X[:, 3] > 0.5)) % 4],
    "age": X[:, 2],
}
BY_HAND = (
    e.Theta(3)
    .redraw("features", seed=8)
    .freeze("ties")
    .replace(0, rows=[0, 0, 5, 9, 11, 40, 41], columns=[4, 1, 1])
    .replace(1, labels=CLASSES[::-1])
    .replace(2, rotation=np.eye(5)[::-1] + np.eye(5) / 3)
)
DEEP = np.arange(3000.0)[:, None], np.arange(3000) % 2
TWO_LABELS, TWO_NUMBERS = np.c_[CLASSES, X[:, 3] > 0], np.c_[NUMBERS, X[:, 3]]

# By name: the estimator, and the arguments of its fit.
RECIPES = {
    "forest": (e.RandomForestClassifier(30, oob_score=True), X, WORDS),
    "mixed leaves": (e.RandomForestClassifier(24, max_depth=3), GAPS, CLASSES, WEIGHTS),
    "hard votes": (e.ExtraTreesClassifier(12, max_depth=2, voting="hard"), GAPS, CLASSES),
    "categories": (e.RandomForestClassifier(10), FRAME, WORDS.astype(object)),
    "regression": (e.RandomForestRegressor(11, oob_score=True), GAPS, NUMBERS, WEIGHTS),
    "best first": (
        e.ExtraTreesRegressor(5, max_leaf_nodes=9, categorical_features=None),
        FRAME,
        NUMBERS * 1e-9,
    ),
    "rotation": (e.RotationForestClassifier(8, min_samples_leaf=2), GAPS, CLASSES),
    "rotated regression": (e.EnsembleRegressor(None, [r.Rotate(5), r.Rows()], 3), X, NUMBERS),
    "by hand": (e.RandomForestClassifier(7, theta=BY_HAND), X, CLASSES),
    "listed theta": (e.RandomForestClassifier(3, theta=[*BY_HAND[1:3], e.Theta(9)[4]]), X, CLASSES),
    "switching": (e.ClassSwitchingClassifier(9), X, CLASSES > 0),
    "patches": (e.BaggingClassifier(e.ExtraTreeClassifier(), 6, max_features=0.6), X, CLASSES),
    "strata": (e.EnsembleClassifier(None, [r.StratifiedRows(), r.Columns(3)], 4), X, CLASSES),
    "tree": (e.DecisionTreeClassifier(class_weight={0: 2, 2: 0.3}, max_depth=4), GAPS, CLASSES),
    "regression tree": (e.DecisionTreeRegressor(), X, NUMBERS),
    "two labels": (e.RandomForestClassifier(8, max_depth=4, oob_score=True), X, TWO_LABELS),
    "two numbers": (e.ExtraTreesRegressor(4), X, TWO_NUMBERS),
    "one class": (e.RandomForestClassifier(7), X, np.zeros(90, int)),
    "one row": (e.RotationForestClassifier(2), X[:1], CLASSES[:1]),
    "nothing to split": (e.RandomForestRegressor(3), np.ones((90, 2)), NUMBERS),
    "extremes": (e.DecisionTreeClassifier(), [[-1.7e308], [0], [5e-324], [1e308]], [0, 1, 2, 3]),
    "deep": (e.DecisionTreeClassifier(), *DEEP),
    "embedding": (e.RandomTreesEmbedding(4), X, None),
    "bagged forests": (
        e.BaggingClassifier(
            e.RandomForestClassifier(2), 3, max_features=3, theta=e.Theta(0).replace(1, rows=[4])
        ),
        X,
        WORDS,
    ),
}


@cache
def fitted(name):
    """Shared between tests: do not change it."""
    estimator, *data = RECIPES[name]
    with warnings.catch_warnings(action="ignore"):  # a few rows are never out of bag
        return estimator.set_params(random_state=None if estimator.theta else 1).fit(*data)


def contents(value):
    """Nested plain values that are equal only if every type, layout and bit is."""
    if isinstance(value, np.ndarray):
        items = value.tolist() if value.dtype == object else value.tobytes()
        return value.dtype, value.shape, items
    if isinstance(value, np.random.RandomState):
        return contents(value.get_state(legacy=False))
    if isinstance(value, np.random.Generator):
        return contents(value.bit_generator.state)
    if isinstance(value, list | tuple):
        return type(value), [contents(item) for item in value]
    if isinstance(value, dict):
        return {repr(key): contents(item) for key, item in value.items()}
    if hasattr(value, "get_params") or type(value).__name__ == "Constant":
        return type(value), contents(vars(value))
    if hasattr(value, "__dataclass_fields__"):
        names = [name for name, field in value.__dataclass_fields__.items() if field.init]
        return type(value), [contents(getattr(value, name)) for name in names]
    return type(value), repr(value) if isinstance(value, float | np.floating) else value


def assert_alike(copy, original, X):
    assert contents(copy) == contents(original)
    answer = "transform" if hasattr(copy, "transform") else "predict"
    mine, theirs = getattr(copy, answer)(X), getattr(original, answer)(X)
    if answer == "transform":
        mine, theirs = mine.toarray(), theirs.toarray()
    assert contents(mine) == contents(theirs)
