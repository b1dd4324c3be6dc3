"""Models with sets, dates, ids and edits, in files and in pickles."""

import pickle

import numpy as np
import pytest

import ensembles as e
from ensembles import randomizers as r
from ensembles.estimators import saving
from ensembles.io.model_file import state
from tests.exports.models import GROWN, fitted
from tests.io.models import CLASSES, FRAME, WEIGHTS, X, assert_alike

DAYS = {"day": np.datetime64("2020-01-01") + np.arange(90), "age": X[:, 2]}
EDITED = e.Theta(0).replace(1, path="L", feature=2, threshold=0.0)

# By name: the estimator, X, and the other arguments of its fit.
LATER = {
    "named sets": (e.RandomForestClassifier(3, categorical_features=["colour"]), FRAME, {}),
    "friedman": (e.DecisionTreeRegressor(criterion="friedman_mse"), X, {}),
    "weighted": (e.RandomForestClassifier(3, weighted_draws=True), X, {"sample_weight": WEIGHTS}),
    "ids": (e.EnsembleClassifier(None, [r.KeyedRows()], 3), X, {"ids": 7 * np.arange(90)}),
    "keyed": (e.RandomForestClassifier(3, candidates="keyed"), X, {}),
    "dates": (e.RandomForestRegressor(3), DAYS, {}),
    "split by hand": (e.RandomForestClassifier(3, theta=EDITED), X, {}),
    "redrawn": (e.RandomForestClassifier(3, theta=e.Theta(0).redraw("rows", members=[1])), X, {}),
    "isolation": (e.IsolationForest(n_estimators=3), X, {}),
}
NAMES = [*LATER, *(name for name in GROWN if name != "own grower")]


def later(name):
    """The fitted model, and its X."""
    if name in GROWN:
        return fitted(name), GROWN[name][1]
    estimator, table, options = LATER[name]
    return estimator.set_params(random_state=0).fit(table, CLASSES, **options), table


@pytest.mark.parametrize("name", NAMES)
def test_it_comes_back_alike(name, tmp_path):
    (model, table), path = later(name), tmp_path / "model"
    e.save(model, path)
    for copy in e.load(path), pickle.loads(pickle.dumps(model)):
        assert_alike(copy, model, table)


@pytest.mark.parametrize(
    ("name", "array", "change", "message"),
    [
        ("sets of numbers", "set_level", lambda a: a.astype(int) + 1, "no category"),
        ("sets of numbers", "set_level", np.zeros_like, "out of order"),
        ("sets of numbers", "set_size", lambda a: a + 1, "set_level"),
        ("sets of numbers", "split_threshold", np.zeros_like, "set_size"),
        ("monotonic shares", "split_value", lambda a: a + 1, "split_value"),
    ],
)
def test_damaged_sets_and_values_are_refused(name, array, change, message):
    description, arrays = state.stored(fitted(name), saving.CATALOGUE)
    key = description["model"]["trees"][array]
    with pytest.raises(ValueError, match=message):
        state.restored(
            state.State(description, arrays | {key: change(arrays[key])}), saving.CATALOGUE
        )
