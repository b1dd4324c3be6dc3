"""Arithmetic that gives the same bits on every machine, and in both engines.

The NumPy engine calls these functions on arrays, and the kernels compile the very same ones.
"""

from __future__ import annotations

import math

import numpy as np

from .arrays import Array

ROOT_TWO, TWO_BY_LN_TWO = math.sqrt(2.0), 2.8853900817779268


def where(mask: Array, if_true: Array | float, if_false: Array | float) -> Array:
    return np.where(mask, if_true, if_false)


def exponent(x: Array) -> Array:
    """Return the e of m · 2**e, with 1 <= m < 2, for positive x."""
    return (x.view(np.int64) >> 52) - 1023.0


def mantissa(x: Array) -> Array:
    """Return the m of m · 2**e, with 1 <= m < 2, for positive x."""
    return (x.view(np.int64) & (2**52 - 1) | 1023 << 52).view(np.float64)


def x_log_x(x: Array) -> Array:
    """Compute x · log₂ x, 0 at 0, by our own series: libraries' last bits vary by machine."""
    high = mantissa(x) > ROOT_TWO
    near_one = where(high, mantissa(x) * 0.5, mantissa(x))
    s = (near_one - 1.0) / (near_one + 1.0)
    series = (s * s) * (1.0 / 21) + 1.0 / 19
    for k in range(9):  # ln m = 2 (s + s³/3 + s⁵/5 + ...), and |s| < 0.172
        series = series * (s * s) + 1.0 / (17 - 2 * k)
    return x * (where(high, exponent(x) + 1.0, exponent(x)) + TWO_BY_LN_TWO * s * series)


def scale_to_one(value: float) -> float:
    """Return the power of two that brings a positive value into [1, 2), but at most 2**1000."""
    bits = np.float64(max(value, 2.0**-1000)).view(np.int64)
    return 1.0 / float(np.int64(bits >> 52 << 52).view(np.float64))


def on_grid(value: Array, count: float) -> Array:
    """Round values within ±2 so that sums of `count` such values are exact."""
    return (value + 8.0 * count) - 8.0 * count


def sum_in_order(values: Array) -> Array:
    """Add along the last axis as a loop does. `sum` adds in pairs, which rounds otherwise."""
    if values.shape[-1] > 16:
        return values.cumsum(axis=-1)[..., -1]
    total = values[..., 0]
    for k in range(1, values.shape[-1]):
        total = total + values[..., k]
    return total
