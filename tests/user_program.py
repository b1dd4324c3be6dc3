"""A user's program. `mypy` checks the type of each result, and `test_types.py` runs it.

A line with `type: ignore` is a mistake that mypy must catch, or the comment is itself an error.
"""

from pathlib import Path
from typing import TYPE_CHECKING, assert_type

import numpy as np
from numpy.typing import NDArray

import ensembles
import stats
from ensembles import (
    BaggingClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    EnsembleClassifier,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
    datasets,
)
from ensembles.assessment import Assessment
from ensembles.estimators.saving import AnyEstimator, AnyPredictor
from ensembles.randomizers import Columns, Rows

Floats = NDArray[np.float64]


def classify(path: Path) -> None:
    X, y = datasets.make_moons(60)
    forest = RandomForestClassifier(15, theta=ensembles.Theta(0)).fit(X, y)
    assert_type(forest, RandomForestClassifier)
    assert_type(forest.predict([[0.5, 1.0]]), NDArray[np.generic])
    assert_type(forest.predict_proba(X), Floats)
    assert_type(forest.score(X, y), float)
    assert_type(stats.binomial_test(forest.votes(X)).difficult, NDArray[np.bool_])
    assert_type(ensembles.assess(forest, X, y), Assessment)

    assert_type(forest[0], DecisionTreeClassifier)
    assert_type(list(forest), list[DecisionTreeClassifier])
    assert_type(ensembles.concatenate([forest[:5], forest[[7, 9]]]), RandomForestClassifier)
    assert_type(ensembles.tune(forest, X, y, {"max_depth": [2]}), RandomForestClassifier)

    ensembles.save(forest, path)
    loaded = assert_type(ensembles.load(path), AnyEstimator)
    assert isinstance(loaded, RandomForestClassifier)
    assert_type(loaded.predict_proba(X), Floats)

    assert_type(
        BaggingClassifier(DecisionTreeClassifier(max_depth=3), 5).fit(X, y).score(X, y), float
    )
    assert_type(EnsembleClassifier(None, [Rows(), Columns(1)]).fit(X, y), EnsembleClassifier)
    assert_type(IsolationForest(5).fit(X).score_samples(X), Floats)


def regress() -> None:
    X = {"age": list(range(40)), "town": ["Ayr", "Ely"] * 20}
    y = [2.0 * age for age in range(40)]
    forest = RandomForestRegressor(20, calibrate=True, random_state=np.random.default_rng(0))
    assert_type(forest.fit(X, y).predict(X), Floats)
    assert_type(forest.predict_interval(X, 0.8).low, Floats)
    assert_type(forest[0], DecisionTreeRegressor)
    assert_type(forest[0].predict(X), Floats)


if TYPE_CHECKING:  # these are slow, need another library, or fail

    def only_checked(X: Floats, y: Floats, theirs: object) -> None:
        assert_type(ensembles.compress(BaggingClassifier(), X, y), BaggingClassifier)
        assert_type(ensembles.compress(DecisionTreeRegressor(), X, y), RandomForestRegressor)
        assert_type(ensembles.from_sklearn(theirs), AnyPredictor)

        BaggingClassifier(10)  # type: ignore[arg-type]
        RandomForestClassifier(random_state="0")  # type: ignore[arg-type]
        RandomForestClassifier().fit(Path("table.csv"), y)  # type: ignore[arg-type]
        RandomForestRegressor().predict_proba(X)  # type: ignore[attr-defined]
        ensembles.save("model.npz", RandomForestClassifier())  # type: ignore[arg-type]
