"""The search of a table's entries grows the trees that the search of its rows does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensembles as en
from ensembles.engine import entries, growing, tuned
from ensembles.randomizers import Columns, Rows
from tests.engine.test_equal_bits import parameters, weights
from tests.engines import bits_of

samplers = st.lists(
    st.sampled_from([Rows(), Rows(0.5, False), Columns(0.7), Columns(1.0, True)]),
    unique_by=lambda randomizer: randomizer.source,
)
criteria = st.sampled_from(["gini", "entropy", "squared_error", "poisson", "absolute_error"])


def mostly_zeros(rng):
    """With empty and full columns, ties, missing cells, and values of either sign and any size."""
    n, d = rng.choice([1, 2, 9, 40, 150]), rng.choice([1, 3, 12, 70])
    X = rng.integers(rng.choice([1, 2, 5, 10**6], d), size=(n, d)) / 3 - rng.choice([-1, 0, 1], d)
    X *= rng.choice([1, 1, 1, -1e-310, 1e300], d)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.1, 0.9])] = np.nan
    X[rng.random(X.shape) > rng.choice([0, 0.03, 0.1, 0.3, 1], d)] = 0
    return X


def problem(rng, X, criterion, parameters, randomizers):
    """An ensemble that is not fitted yet, with y and the weights."""
    n_outputs, seed = rng.choice([1, 1, 2]), int(rng.integers(99))
    y = rng.integers(rng.choice([2, 2, 3, 20]), size=(len(X), n_outputs))
    if n_outputs == 1 and y.max() < 2 and rng.random() < 0.3:
        parameters = parameters | {"monotonic_cst": rng.integers(-1, 2, X.shape[1])}
    if criterion in ("gini", "entropy"):
        kind, tree = en.EnsembleClassifier, en.DecisionTreeClassifier
    else:
        kind, tree = en.EnsembleRegressor, en.DecisionTreeRegressor
        y = y + rng.random(y.shape) * rng.integers(2) + 0.1
    model = kind(tree(criterion=criterion, **parameters), randomizers, 2, random_state=seed)
    return model, y[:, 0] if n_outputs == 1 else y, weights(rng, len(X))


def trees_by_either_search(fit):
    found = []
    for by_entries in False, True:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ENSEMBLES_ENGINE", "numba")
            patch.setattr(growing, "has_few_entries", lambda _, answer=by_entries: answer)
            found.append(bits_of(fit()))
    return found


@settings(max_examples=150)
@given(st.integers(0, 2**32), criteria, parameters, samplers)
@pytest.mark.slow
def test_dense_columns_that_mostly_hold_one_value(seed, criterion, parameters, randomizers):
    rng = np.random.default_rng(seed)
    X = mostly_zeros(rng)
    X = np.where(X == 0, rng.choice([0, -0.0, 1, -0.5, np.nan], X.shape[1]), X)
    model, y, w = problem(rng, X, criterion, parameters, randomizers)
    by_rows, by_entries = trees_by_either_search(lambda: model.fit(X, y, w))
    assert by_rows == by_entries


def test_more_values_and_classes_than_the_table_holds_at_once(monkeypatch):
    monkeypatch.setattr(tuned, "_TABLE_CELLS", 1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3)) * (rng.random((3000, 3)) < 0.45)
    tree, y = en.DecisionTreeClassifier(max_depth=6, random_state=0), rng.integers(40, size=3000)
    by_rows, by_entries = trees_by_either_search(lambda: tree.fit(X, y))
    assert by_rows == by_entries


def test_only_a_wide_table_with_few_entries_takes_this_search():
    rng = np.random.default_rng(0)
    one_hot = np.eye(200)[rng.integers(200, size=1000)]
    assert entries.has_few_entries(one_hot) and entries.has_few_entries(5 - one_hot)
    assert not entries.has_few_entries(one_hot[:, :10])
    assert not entries.has_few_entries(rng.integers(2, size=(1000, 200)) * 1.0)
