"""From the members' mean class shares to probabilities.

A forest's shares rank the rows well, but are often too timid, and a share of 0 is never a true
probability. Three numbers correct most of that. Class k gets the weight

    (share / its usual share + floor) ** power * prior ** prior_power

and the probabilities are the weights, scaled to sum to 1. The three are fitted by log loss, to
shares from members that never saw the row. The weights are then kept as a short table for each
class, so that every export can look them up with the same bits.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arithmetic import sum_in_order
from ..base.arrays import Array, unit_of
from ..data.targets import Targets
from ..engine.short_way import weigh_row
from .shares import Shares, in_blocks

STEPS = 32  # the table has the shares (i / STEPS)², which lie closer where the curve bends most
LARGEST_WEIGHT = 2**31 - 1

# Few rows should not move the map far from the plain shares: log power, prior_power, log floor.
_START, _STIFFNESS = np.array([0.0, 1.0, np.log(0.05)]), np.array([2.0, 2.0, 0.5])
_ROWS_A_CLASS, _ENOUGH_ROWS = 100, 3000


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: Array  # (classes, STEPS + 1): whole numbers from 1 to LARGEST_WEIGHT
    hard: bool  # whether the shares are those of hard votes

    def apply(self, shares: Array) -> Array:
        """Turn (rows, classes) of shares into probabilities. A row of NaN stays so."""
        weights = self.weigh(shares)
        weights /= sum_in_order(weights)[:, None]
        return weights

    def weigh(self, shares: Array) -> Array:
        """Look up the classes' weights, to which the probabilities are proportional."""
        if (of_one_row := weigh_row(self._table, shares)) is not None:
            return of_one_row
        weights = np.empty(shares.shape)
        for rows, own in in_blocks(shares):
            weights[rows] = self._looked_up(own)
        return weights

    def _looked_up(self, shares: Array) -> Array:
        x = shares * STEPS**2
        step = np.searchsorted(np.arange(1, STEPS) ** 2, x, "right")
        classes, table = np.arange(len(self.weights)), self._table
        low, high = table[classes, step], table[classes, step + 1]
        return low + (high - low) * ((x - step * step) / (2 * step + 1))

    @classmethod
    def fitted(
        cls, shares: Shares, truth: Array, row_weights: Array, hard: bool, alike: bool = False
    ) -> Calibration:
        """Fit the map to held-out shares and the rows' class codes.

        With `alike`, all classes get one rising map, so that the largest share still wins.
        """
        row_weights = row_weights / unit_of(row_weights)
        row_weights = row_weights / row_weights.mean()
        n_classes, half_a_row = shares.shape[1], 0.5 / len(truth)
        prior = np.bincount(truth, row_weights, n_classes) / len(truth)
        prior = np.where(prior > 0, prior, half_a_row)
        totals = sum((own * row_weights[rows, None]).sum(axis=0) for rows, own in in_blocks(shares))
        usual = np.maximum(totals / len(truth), half_a_row)
        if alike:
            prior[:], usual[:] = prior.mean(), usual.mean()
        numbers = _least_log_loss(shares, usual, np.log(prior), truth, row_weights)
        knots = (np.arange(STEPS + 1)[:, None] / STEPS) ** 2
        scores = _scores(numbers, knots / usual, np.log(prior)).T
        weights = np.rint(np.exp(scores - scores.max()) * (LARGEST_WEIGHT - STEPS - 1))
        return cls(weights.astype(np.int64) + np.arange(1, STEPS + 2), hard)

    @cached_property
    def _table(self) -> Array:
        return np.ascontiguousarray(self.weights, float)

    @cached_property
    def keeps_order(self) -> bool:
        """Whether the class with the largest share always gets the largest probability."""
        return bool(
            (self.weights == self.weights[0]).all() and (np.diff(self.weights[0]) > 0).all()
        )

    def without(self, costs: Array) -> Calibration:
        """Give the map for the real classes, from one for rows that were weighed by their costs."""
        weights = np.ceil(self.weights * (costs.min() / costs)[:, None])
        return Calibration(np.maximum(weights, 1).astype(np.int64), self.hard)

    def to_dict(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "hard": self.hard}

    @classmethod
    def from_dict(cls, stored: Any, targets: Targets) -> Calibration:
        """Check and rebuild what `to_dict` gave."""
        weights = np.array(stored.get("weights") if isinstance(stored, dict) else ())
        is_sound = weights.shape == (*targets.class_counts, STEPS + 1) and weights.dtype.kind == "i"
        if not (is_sound and weights.min() >= 1 and weights.max() <= LARGEST_WEIGHT):
            raise ValueError("its calibration is damaged")
        return cls(weights, stored.get("hard") is True)


def _scores(numbers: Array, ratios: Array, log_prior: Array) -> Array:
    """Compute the logarithms of the classes' weights."""
    power, prior_power, floor = np.exp(numbers[0]), numbers[1], np.exp(numbers[2])
    return power * np.log(ratios + floor) + prior_power * log_prior


def _log_loss(
    numbers: Array, ratios: Array, log_prior: Array, truth: Array, weights: Array
) -> tuple[float, Array, Array]:
    """Give the log loss of some rows, with its gradient and expected curvature in the numbers."""
    ratios, rows = np.ascontiguousarray(ratios.T), np.arange(len(truth))  # by class: quicker sums
    power, floor = np.exp(numbers[0]), np.exp(numbers[2])
    scores = _scores(numbers, ratios, log_prior[:, None])
    p = np.exp(scores - scores.max(axis=0))
    p /= p.sum(axis=0)
    slopes = np.empty((3, *p.shape))
    slopes[0], slopes[1] = scores - numbers[1] * log_prior[:, None], log_prior[:, None]
    slopes[2] = power * floor / (ratios + floor)
    slopes -= (slopes * p).sum(axis=1, keepdims=True)
    flat = slopes.reshape(3, -1)
    loss = -(weights @ np.log(p[truth, rows] + 1e-300))
    return loss, -(slopes[:, truth, rows] @ weights), (flat * (p * weights).ravel()) @ flat.T


def _least_log_loss(
    shares: Shares, usual: Array, log_prior: Array, truth: Array, weights: Array
) -> Array:
    """Find the three numbers by Fisher scoring. A step that does not help is halved."""
    numbers, best, step, least = _START, _START, np.zeros(3), np.inf
    for _ in range(30):
        gradient, curvature = _STIFFNESS * (numbers - _START), np.diag(_STIFFNESS)
        loss = gradient @ (numbers - _START) / 2
        for rows, own in in_blocks(shares):
            more = _log_loss(numbers, own / usual, log_prior, truth[rows], weights[rows])
            loss, gradient, curvature = loss + more[0], gradient + more[1], curvature + more[2]
        if loss < least:
            best, least, step = numbers, loss, np.linalg.solve(curvature, gradient)
            if step @ gradient < 1e-3 * loss:
                return best - step / max(1.0, np.abs(step).max())
            step /= max(1.0, np.abs(step).max())
        else:
            step /= 2
        numbers = best - step
    return best


def calibration_rows(truth: Array, weights: Array | None) -> tuple[Array, Array]:
    """Choose rows enough for three numbers, evenly from each class. Give what each stands for."""
    weights = np.ones(len(truth)) if weights is None else weights
    rows = np.flatnonzero(weights > 0)
    rows = rows[np.argsort(truth[rows], kind="stable")]
    sizes = np.bincount(truth[rows])
    kept = np.minimum(sizes, max(_ROWS_A_CLASS, _ENOUGH_ROWS // len(sizes)))
    ranks = [
        np.arange(k, dtype=np.int64) * size // max(k, 1)
        for k, size in zip(kept, sizes, strict=True)
    ]
    rows = rows[np.concatenate(ranks) + np.repeat(sizes.cumsum() - sizes, kept)]
    return rows, weights[rows] * np.repeat(sizes / np.maximum(kept, 1), kept)
