"""One row gets the bits that it gets in a batch, and quantiles are the same in both engines."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ensembles as en
from ensembles.engine import calls, short_way
from ensembles.forest import quantiles
from tests.engines import bits

MODELS = {
    "whole votes": en.RandomForestClassifier(9),
    "more trees than walkers": en.ExtraTreesClassifier(600, max_depth=3),
    "shares": en.RandomForestClassifier(9, min_samples_leaf=7),
    "hard": en.RandomForestClassifier(8, min_samples_leaf=7, voting="hard"),
    "calibrated": en.RandomForestClassifier(30, min_samples_leaf=3, calibrate=True),
    "costs": en.RandomForestClassifier(30, calibrate=True, costs={1: 3}),
    "sets": en.RandomForestClassifier(9, categorical_features=[0]),
    "ties": en.RandomForestClassifier(2),
    "numbers": en.RandomForestRegressor(600, max_depth=3),
    "two outputs": en.RandomForestClassifier(9),
    "two outputs, hard": en.RandomForestClassifier(9, voting="hard"),
    "two outputs of numbers": en.ExtraTreesRegressor(9),
}


def fitted(name):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(6, size=200), rng.normal(size=(200, 3))])
    y = np.digitize(X[:, 1:3] + rng.normal(size=(200, 2)) + X[:, :1] % 2, [0, 1])
    y = y + rng.random(y.shape) if "numbers" in name else y
    X[rng.random(X.shape) < 0.1] = np.nan
    model = copy.copy(MODELS[name]).set_params(random_state=0)
    return model.fit(X[:150], y[:150] if "outputs" in name else y[:150, 0]), X[150:]


def answers(model, X):
    shares = model.predict_proba(X) if hasattr(model, "classes_") else []
    return [model.predict(X), *(shares if isinstance(shares, list) else [shares])]


@pytest.mark.parametrize("name", MODELS)
def test_a_row_alone_gets_the_bits_that_it_gets_in_a_batch(name):
    model, X = fitted(name)
    X = np.asfortranarray(X)  # so that no row is contiguous
    alone = zip(*(answers(model, X[i : i + 1]) for i in range(len(X))), strict=True)
    assert bits(*map(np.concatenate, alone)) == bits(*answers(model, X))


def test_it_takes_the_short_way_and_stores_nothing_of_it(monkeypatch):
    model, X = fitted("calibrated")
    short_way.ONE_ROW.load()
    stored, expected = pickle.dumps(model), model.predict_proba(X)
    monkeypatch.setenv("ENSEMBLES_ENGINE", "numba")
    monkeypatch.setattr(calls, "_walk", None)
    monkeypatch.delattr(np, "searchsorted")
    assert (model.predict_proba(X[:1]) == expected[0]).all()
    monkeypatch.undo()
    assert pickle.dumps(model) == stored


def test_it_refuses_what_a_batch_refuses_and_follows_a_change_of_costs():
    model, X = fitted("whole votes")
    model.predict(X[:1])
    with pytest.raises(ValueError, match="infinite"):
        model.predict(np.array([[0, np.inf, 0, 0]]))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(X[:1, :3])
    before = model.predict(X)
    model.costs = {0: 50}
    after = [model.predict(row[None])[0] for row in X]
    model.costs = None
    assert after != before.tolist() == [model.predict(row[None])[0] for row in X]


def test_threads_share_a_model():
    model, X = fitted("more trees than walkers")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_proba, np.tile(X, (10, 1))[:, None]))
    assert (np.concatenate(found) == np.tile(model.predict_proba(X), (10, 1))).all()


@pytest.mark.parametrize("n_rows", [1, 2, 16, 300])
def test_both_engines_find_the_same_quantiles(n_rows):
    rng = np.random.default_rng(n_rows)
    starts = np.append(0, np.cumsum(rng.integers(5, size=40)))
    ranks = rng.integers(n_rows, size=starts[-1]).astype(np.uint32)
    rows = quantiles.LeafRows(starts, ranks, rng.choice([1e-200, 0.25, 1 / 3], len(ranks)), n_rows)
    leaves = rng.integers(40, size=(200, 3)).astype(np.uint32)
    own = rng.integers(-1, n_rows, size=200)
    queries = quantiles.Queries(leaves, rng.choice([0, 0.1, 1 / 3], leaves.shape), own)
    levels = np.array([-1e-12, 0.1, 0.25, 0.5, 1 - 1e-12])
    found = quantiles.quantile_ranks(rows, queries, levels)
    assert (calls.quantile_ranks(rows, queries, levels) == found).all()
    assert (found == quantiles.NO_RANK).any() and (found >= 0).any()
