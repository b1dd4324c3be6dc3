"""The few values, or *levels*, to which a compressed regressor's leaves are rounded.

An integer header counts in steps that are a power of two, so levels are multiples of such a step.
Even levels take a byte each. Skewed answers need uneven ones, which are close where most rows are.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array

_STEPS_IN_THE_MIDDLE = 12  # at least so many, between the quartiles of the answers
_LEAVES_A_LEVEL, _FEWEST_UNEVEN = 8, 16
_TWO_BYTES, _FOUR_BYTES = 2**16 - 2, 2**31  # the steps that a level of that size can count
_FINEST = 2.0**-40  # of a step, so that the sum of all trees' answers is exact


def levels_for(answers: Array, weights: Array, most: int, low: float, high: float) -> Array:
    """Choose about `most` levels or fewer, from `low` to `high`, for answers of a size up to 1.

    `weights` says how much of the training set each answer is given to.
    """
    span = float(np.ptp(answers))
    if span < 2 * _FINEST:
        return np.clip(answers[:1], low, high)
    middle = float(np.ptp(quantiles(answers, weights, np.array([0.25, 0.75]))))
    step = _power_of_two(span / most)
    if step * _STEPS_IN_THE_MIDDLE <= middle:
        levels = np.arange(math.floor(answers.min() / step), answers.max() / step + 1) * step
    else:
        n_levels = min(most, max(_FEWEST_UNEVEN, len(answers) // _LEAVES_A_LEVEL))
        levels, step = _uneven(answers, weights, n_levels), _power_of_two(span / _TWO_BYTES)
        if 0 < middle < step * _STEPS_IN_THE_MIDDLE:
            step = _power_of_two(span / _FOUR_BYTES)
    counts = np.rint(levels / step).clip(np.ceil(low / step), np.floor(high / step))
    return np.unique(counts) * step


def nearest(values: Array, levels: Array) -> Array:
    """Round each value to one of the ascending `levels`."""
    return levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]


def quantiles(values: Array, weights: Array, shares: Array) -> Array:
    """Find the least values up to which lie these shares of the weight."""
    order = np.argsort(values, kind="stable")
    below = weights[order].cumsum()
    return values[order[np.searchsorted(below, shares * below[-1])]]


def _uneven(answers: Array, weights: Array, n_levels: int) -> Array:
    """Put a third of the levels at quantiles, and each other one where rounding is worst so far."""
    n_quantiles = n_levels // 3
    shares = (np.arange(n_quantiles) + 0.5) / n_quantiles
    levels = np.unique(quantiles(answers, weights, shares)).tolist()
    misses = np.abs(answers - nearest(answers, np.array(levels)))
    while len(levels) < n_levels and misses.any():
        levels.append(answers[misses.argmax()])
        misses = np.minimum(misses, np.abs(answers - levels[-1]))
    return np.array(levels)


def _power_of_two(least: float) -> float:
    return 2.0 ** math.ceil(math.log2(max(least, _FINEST)))
