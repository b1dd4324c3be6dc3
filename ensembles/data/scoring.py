"""The default scores: accuracy for classes, and R² for numbers."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, unit_of
from .targets import Targets


@np.errstate(over="ignore")
def score(targets: Targets, truth: Array, predicted: Array, weights: Array | None = None) -> float:
    """Both tables are (rows, outputs). A row of classes counts if all its outputs are right."""
    weights = None if weights is None else weights / unit_of(weights)
    if targets.classes:
        return float(np.average((truth == predicted).all(axis=1), weights=weights))
    varies = np.ptp(truth if weights is None else truth[weights > 0], axis=0) > 0
    unit = np.where(truth.any(axis=0), unit_of(truth, 0), unit_of(predicted, 0))
    errors, deviations = (truth - predicted) / unit, (truth - np.average(truth, 0, weights)) / unit
    error, spread = (np.average(part**2, axis=0, weights=weights) for part in (errors, deviations))
    # A constant target has no R²: like scikit-learn, say 1 if it is met and 0 if not.
    unexplained = np.divide(error, spread, 1.0 * (error > 1e-28), where=varies & (spread > 0))
    return float(1 - unexplained.mean())


def brier_losses(targets: Targets, truth: Array, shares: Array) -> Array:
    """Compute half the squared distance of the class shares from the truth, by row and output.

    For two classes that is the Brier score. It is 1 for a certain error, and 0 for a certain hit.
    """
    losses = []
    for codes, columns in zip(truth.T, targets.slots, strict=True):
        own = shares[..., columns]
        gaps = own - (codes[:, None] == np.arange(own.shape[-1]))
        losses.append(((gaps * gaps).sum(axis=-1) + (codes < 0)) / 2)  # -1 is an unknown class
    return np.stack(losses, axis=-1)
