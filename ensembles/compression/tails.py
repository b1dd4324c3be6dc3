"""Targets with a heavy tail, whose few largest values would get most of a small model's splits."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, unit_of
from ..data.training import Training
from .levels import quantiles

_HEAVY = 1.5  # the root mean square over the mean distance: 1.25 if normal, 1.41 if Laplace's
_LINEAR = 3  # typical distances, up to which `squashed` hardly changes a value
_RARE, _WILD = 0.005, 3  # a wild value is so many times as far out as the rarest share begins


def has_heavy_tail(training: Training) -> bool:
    return not training.targets.has_classes and Tail(training.y[:, 0], training.weights).is_heavy


class Tail:
    """How far the targets of the rows with weight lie from their median."""

    def __init__(self, y: Array, weights: Array | None) -> None:
        weights = np.ones(len(y)) if weights is None else weights / unit_of(weights)
        y, weights = y[weights > 0], weights[weights > 0]
        self.low, self.high = float(y.min()), float(y.max())
        self.median = float(quantiles(y, weights, np.array([0.5]))[0])
        self.is_heavy, self.typical, self.far = False, 1.0, 0.0
        if (is_off := y != self.median).any():
            distances = np.abs(y - self.median)
            shares = distances / distances.max()
            mean, mean_square = (np.average(shares**k, weights=weights) for k in (1, 2))
            self.is_heavy = bool(mean_square > (_HEAVY * mean) ** 2)
            off = distances[is_off]
            self.typical = float(quantiles(off, weights[is_off], np.array([0.5]))[0])
            self.far = float(np.sort(off)[::-1][min(len(off) - 1, 1 + int(_RARE * len(off)))])

    def capped(self, y: Array) -> Array:
        """Pull in the wild values, of which there are too few to learn where they occur."""
        reach = _WILD * self.far
        return y.clip(max(self.low, self.median - reach), min(self.high, self.median + reach))

    def squashed(self, y: Array) -> Array:
        """Give values from 0 up that follow y near its median, and its logarithm far from it."""
        values = np.arcsinh((self.capped(y) - self.median) / (_LINEAR * self.typical))
        return values - values.min()
