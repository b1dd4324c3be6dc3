"""Arithmetic on vote counts and on members' predictions that several statistics share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from ._inputs import Floats, Ints

_TILE_CELLS = 2**16  # counts that stay in the processor's cache together
_TABLE_CELLS = 2**19


def top_two(counts: Ints) -> tuple[Ints, Ints]:
    """Return the largest and second largest count of each row; with one class the second is 0."""
    first, second = np.zeros((2, len(counts)), np.int64)
    step = max(_TILE_CELLS // counts.shape[1], 1024)
    for start in range(0, len(counts), step):
        rows = slice(start, start + step)
        best, runner_up = first[rows], second[rows]
        for column in counts[rows].T.astype(np.int64, order="C"):
            np.maximum(runner_up, np.minimum(best, column), out=runner_up)
            np.maximum(best, column, out=best)
    return first, second


def tiles(n_instances: int, cells_each: int) -> list[slice]:
    """Return slices of so few instances that a table of `cells_each` for each stays small."""
    step = max(_TABLE_CELLS // max(cells_each, 1), 16)
    return [slice(start, start + step) for start in range(0, n_instances, step)]


def distinct_pairs(a: Ints, b: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the distinct pairs of `a` and `b`, and for each position the index of its pair.

    A million instances have only a few thousand distinct pairs of counts, so special functions
    are evaluated on those and spread back: `f(a, b) == f(distinct_a, distinct_b)[index]`.
    """
    width = int(b.max(initial=0)) + 1
    keys = a.astype(np.int64, copy=False) * width + b
    span = int(keys.max(initial=0)) + 1
    if span <= 4 * keys.size:  # a look-up table saves the sort
        seen = np.zeros(span, bool)
        seen[keys] = True
        distinct, index = np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
    else:
        distinct, index = np.unique(keys, return_inverse=True)
    return distinct // width, distinct % width, index.reshape(keys.shape)


def at_least(k: Ints | int, n: Ints | int, p: Floats | float) -> Floats:
    """Return P(Binomial(n, p) >= k), accurate far into the upper tail."""
    tail = scipy.special.betainc(np.maximum(k, 1), np.maximum(n - k + 1, 1), p)
    return np.where(k <= 0, 1.0, np.where(k > n, 0.0, tail))


def ratio(numerator: Floats | Ints | int, denominator: Ints | int) -> Floats:
    """Divide, with NaN and no warning for the share of nothing."""
    with np.errstate(invalid="ignore"):
        return np.true_divide(numerator, denominator)


class Moments(NamedTuple):
    """For each instance. Without an answer, `mean` and `deviation` are NaN."""

    count: Ints  # type: ignore[assignment]
    mean: Floats
    deviation: Floats  # with ddof=0

    @property
    def standard_error(self) -> Floats:
        """Of the mean, over the members' draws; NaN with fewer than two answers."""
        return self.deviation / np.sqrt(np.where(self.count > 1, self.count - 1, np.nan))

    @property
    def variance(self) -> Floats:
        """With ddof=1; NaN with fewer than two answers."""
        return self.standard_error**2 * self.count


def moments(values: Floats) -> Moments:
    """Find the moments. Equal answers have exactly their value as mean, and no deviation."""
    count = np.empty(values.shape[1], np.int64)
    mean, deviation = np.empty((2, values.shape[1]))
    for some in tiles(values.shape[1], len(values)):
        tile = values[:, some]
        answered = ~np.isnan(tile)
        count[some] = answered.sum(axis=0)
        top = np.fmax.reduce(tile)
        below = np.fmax(top - tile, 0.0)  # which is 0 where there is no answer
        # In a unit near their range, the answers can be squared whatever their size.
        unit = power_of_two_near(below.max(axis=0))
        below /= unit
        shift = ratio(_column_sums(below), count[some])
        below -= shift
        below *= answered
        mean[some] = top - shift * unit
        deviation[some] = unit * np.sqrt(_column_sums(below * below) / count[some])
    return Moments(count, mean, deviation)


def _column_sums(tile: Floats) -> Floats:
    """Add in the members' order. NumPy adds a lone column in pairs, which rounds otherwise."""
    return tile.cumsum(axis=0)[-1] if tile.shape[1] == 1 else tile.sum(axis=0)


def power_of_two_near(sizes: Floats) -> Floats:
    """Find a power of two near each size, since dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(sizes)[1] - 1)
