"""Calibration with many classes."""

import tracemalloc

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles.estimators import calibrating
from ensembles.model import shares

X = np.random.default_rng(0).normal(size=(4000, 2))
RANKS = X[:, 0].argsort().argsort()


def test_blocks_of_rows_give_what_all_rows_at_once_do(monkeypatch):
    rows, y = X[:600], RANKS[:600] // 400
    forest = en.RandomForestClassifier(5, calibrate=True, random_state=0)
    whole = forest.fit(rows, y).predict_proba(X), forest.predict_sets(X).contains
    monkeypatch.setattr(calibrating, "_CELLS_AT_ONCE", 1700)
    monkeypatch.setattr(shares, "_CELLS_A_BLOCK", 900)
    assert_allclose(forest.fit(rows, y).predict_proba(X), whole[0], rtol=1e-4)
    assert_array_equal(forest.predict_sets(X).contains, whole[1])


def test_the_shares_of_many_classes_are_never_held_at_once():
    forest = en.RandomForestClassifier(10, calibrate=True, random_state=0)
    forest.fit(X[:100], RANKS[:100] % 2)  # loads the kernels
    tracemalloc.start()
    forest.fit(X, RANKS // 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 1000 * 8
