"""The default scores: accuracy for classes, and R² for numbers."""

from __future__ import annotations

import numpy as np

from ..kernels.compiling import Array
from .targets import Targets


def score(targets: Targets, truth: Array, predicted: Array, weights: Array | None = None) -> float:
    """Both tables are (rows, outputs). A row of classes counts if all its outputs are right."""
    if targets.classes:
        return float(np.average((truth == predicted).all(axis=1), weights=weights))
    size = np.abs(truth).max(axis=0)
    varies = np.ptp(truth if weights is None else truth[weights > 0], axis=0) > 0
    unit = np.exp2(np.frexp(size)[1])  # so that tiny targets do not vanish when squared
    errors, deviations = (truth - predicted) / unit, (truth - np.average(truth, 0, weights)) / unit
    error, spread = (np.average(part**2, axis=0, weights=weights) for part in (errors, deviations))
    # A constant target has no R²: like scikit-learn, say 1 if it is met and 0 if not.
    unexplained = np.divide(error, spread, 1.0 * (error > 1e-28), where=varies & (spread > 0))
    return float(1 - unexplained.mean())
