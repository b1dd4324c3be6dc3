"""The mean and the spread of the members' predictions for each instance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._counts import ratio, tiles
from ._inputs import Floats, Ints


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
    """Equal answers have exactly their own value as the mean, and a deviation of exactly 0."""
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
        shift = ratio(below.sum(axis=0), count[some])
        below -= shift
        below *= answered
        mean[some] = top - shift * unit
        deviation[some] = unit * np.sqrt(np.einsum("ti,ti->i", below, below) / count[some])
    return Moments(count, mean, deviation)


def power_of_two_near(sizes: Floats) -> Floats:
    """Dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(sizes)[1] - 1)
