"""Run the same work on both engines, and compare the bits."""

import os
from unittest import mock

import numpy as np

from ensembles.model.holder import model_of


def on_both_engines(work):
    """`[work() in NumPy, work() on the kernels]`"""
    results = []
    for engine in "numpy", "numba":
        with mock.patch.dict(os.environ, ENSEMBLES_ENGINE=engine):
            results.append(work())
    return results


def bits_of(estimator):
    """All that its trees hold."""
    forest = model_of(estimator).forest
    arrays = forest.count, forest.weight, forest.impurity, forest.inner_values
    return [estimator.fingerprint(), *(array.tobytes() for array in arrays)]


def bits(*arrays):
    return [np.asarray(array).tobytes() for array in arrays]
