"""Every score by which predictions are judged.

`truth` and `predicted` hold class codes or numbers, as (rows, outputs) or as one vector.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array, unit_of
from ..data.targets import Targets

_LEAST_PROBABILITY = 1e-15  # so that one certain error does not make the log loss infinite


def mean(values: Array, weights: Array | None = None) -> float:
    """Average over the rows, whatever the size of their weights."""
    return float(np.average(values, 0, None if weights is None else weights / unit_of(weights)))


def is_wrong(truth: Array, predicted: Array) -> Array:
    """Tell which rows have a wrong class in any output."""
    return (truth != predicted).reshape(len(truth), -1).any(axis=1)


def error_rate(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    return mean(is_wrong(truth, predicted), weights)


def recalls(truth: Array, predicted: Array, n_classes: int, weights: Array | None) -> Array:
    """Give the share of each class's rows that were found, and NaN for a class without rows."""
    weights = np.ones(len(truth)) if weights is None else weights / unit_of(weights)
    found = np.bincount(truth, weights * (truth == predicted), n_classes)
    with np.errstate(invalid="ignore"):
        return found / np.bincount(truth, weights, n_classes)


def class_shares(truth: Array, n_classes: int, weights: Array | None) -> Array:
    totals = np.bincount(truth, None if weights is None else weights / unit_of(weights), n_classes)
    return totals / totals.sum()


def log_loss(of_true_class: Array, weights: Array | None) -> float:
    """Compute the log loss, from the probability that each row's true class got."""
    return abs(mean(np.log(np.maximum(of_true_class, _LEAST_PROBABILITY)), weights))


def auc(is_positive: Array, risks: Array, weights: Array | None) -> float:
    """Compute the chance that a positive row has a higher risk than a negative one."""
    weights = np.ones(len(risks)) if weights is None else weights / unit_of(weights)
    ranks = np.unique(risks, return_inverse=True)[1]
    positive = np.bincount(ranks, weights * is_positive)
    negative = np.bincount(ranks, weights * ~is_positive)
    pairs = positive.sum() * negative.sum()
    return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else math.nan


def squared_error(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    return mean(((truth - predicted) ** 2).reshape(len(truth), -1).mean(axis=1), weights)


def root_squared_error(truth: Array, predicted: Array, weights: Array | None) -> float:
    unit = float(unit_of(truth - predicted))  # which keeps the squares from overflowing
    return unit * math.sqrt(squared_error(truth / unit, predicted / unit, weights))


def absolute_error(truth: Array, predicted: Array, weights: Array | None) -> float:
    return mean(np.abs(truth - predicted), weights)


@np.errstate(over="ignore")
def default_score(
    targets: Targets, truth: Array, predicted: Array, weights: Array | None = None
) -> float:
    """Compute the accuracy or R² of (rows, outputs). A row is right if all its classes are."""
    weights = None if weights is None else weights / unit_of(weights)
    if targets.classes:
        return mean(~is_wrong(truth, predicted), weights)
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
    for codes, columns in zip(truth.T, targets.out_columns, strict=True):
        own = shares[..., columns]
        gaps = own - (codes[:, None] == np.arange(own.shape[-1]))
        losses.append(((gaps * gaps).sum(axis=-1) + (codes < 0)) / 2)  # -1 is an unknown class
    return np.stack(losses, axis=-1)
