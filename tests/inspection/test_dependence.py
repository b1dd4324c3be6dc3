import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats.mstats import mquantiles
from sklearn import inspection
from sklearn.linear_model import LinearRegression

import ensembles as en

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.normal(size=300), "rooms": RANDOM.integers(5, size=300) * 1.0})
X["town"] = RANDOM.choice(["Oslo", "Bern", "Graz"], 300)
Y = X["size"] * X.rooms + (X.town == "Oslo")


@pytest.mark.parametrize("feature", ["size", "rooms", "town"])
@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.RandomForestClassifier])
def test_it_equals_scikit_learns(kind, feature):
    is_classifier = kind is en.RandomForestClassifier
    model = kind(10, random_state=0).fit(X, np.digitize(Y, [0, 1]) if is_classifier else Y)
    ours = en.partial_dependence(model, X, feature)
    theirs = inspection.partial_dependence(
        model, X, [feature], categorical_features=["town"], kind="both"
    )
    if feature == "size":  # from version 1.10 on they take other percentiles for its ends
        assert_allclose(ours.grid, np.linspace(*mquantiles(X[feature], [0.05, 0.95]), 100))
        ours = en.partial_dependence(model, X, feature, grid=theirs.grid_values[0])
    assert ours.grid.tolist() == pytest.approx(theirs.grid_values[0].tolist())
    curves = np.moveaxis(np.atleast_3d(ours.individual), 2, 0)
    assert_allclose(curves, theirs.individual)
    assert_allclose(curves.mean(axis=1), theirs.average)


def test_a_grid_of_ones_own_and_other_members():
    model = en.RandomForestRegressor(10, random_state=0).fit(X, Y)
    found = en.partial_dependence(model, X, "town", grid=["Oslo", "Bern"])
    assert_allclose(found.individual[:, 0], model.predict(X.assign(town="Oslo")))
    with pytest.raises(ValueError, match="the model lacks"), pytest.warns(UserWarning):
        en.partial_dependence(model, X, "town", grid=["Riga"])
    numbers = X[["size", "rooms"]]
    lines = en.BaggingRegressor(LinearRegression(), 3).fit(numbers, 2 * X.rooms)
    found = en.partial_dependence(lines, numbers, "rooms")
    assert_allclose(found.average, 2 * found.grid, atol=1e-9)


def test_close_values_print_apart():
    latitude = np.linspace(52.5, 52.54, 200)[:, None]
    model = en.DecisionTreeRegressor().fit(latitude, latitude[:, 0])
    found = en.partial_dependence(model, latitude, 0, grid=7)
    printed = np.array([line.split() for line in str(found).splitlines()[-7:]], float)
    assert_allclose(printed, np.c_[found.grid, found.average], rtol=0, atol=0.001)
