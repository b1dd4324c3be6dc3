"""Calibration with many classes, and with samples of nearly all the rows."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles.estimators import calibrating
from ensembles.model import shares
from ensembles.randomizers import BalancedRows, GroupRows, Rows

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


@pytest.mark.parametrize(
    "forest",
    [
        en.BaggingClassifier(bootstrap=False, max_samples=97),
        en.BaggingClassifier(bootstrap=False, max_samples=100),
        en.EnsembleClassifier(None, [Rows(97, replace=False)]),
        en.EnsembleClassifier(None, [BalancedRows(49, replace=False)]),
        en.EnsembleClassifier(None, [GroupRows(24, replace=False)]),
    ],
)
def test_folds_take_a_count_of_rows_that_the_fit_takes(forest):
    rows, y = X[:100], X[:100, 0] > np.median(X[:100, 0])
    by_group = isinstance(getattr(forest, "randomizers", [None])[0], GroupRows)
    forest.set_params(n_estimators=5, calibrate=True, random_state=0)
    forest.fit(rows, y, groups=np.arange(100) // 4 if by_group else None)
    assert 0.8 < forest.predict_proba([[3, 0]])[0, 1] < 1
