"""How much further a header can err where a `double` has only 32 bits, as on an AVR.

Each bound counts the roundings in its template.
"""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from .intervals import Width

ROUNDING = 2.0**-24  # of one operation, relative to its result


def fit_floats(*numbers: float) -> bool:
    """Tell whether floats hold these numbers, with room for a sum over trees or for a weight."""
    return all(number == 0 or 2.0**-120 < abs(number) < 2.0**90 for number in numbers)


def mean_error(largest: float) -> float:
    """Bound the error of a mean in fixed point, whose terms reach the size `largest`."""
    return 8 * ROUNDING * largest


def calibration_error(weights: Array, slopes: Array) -> float:
    """Bound the error of a probability. `slopes` are those between the classes' `weights`."""
    low, high = weights[:, :-1], weights[:, 1:]
    shares = np.linspace(0, 1, weights.shape[1])[1:] ** 2
    # A share is rounded in proportion to its size, and the steep slopes are at small shares.
    from_share = 4 * (slopes * shares / np.minimum(low, high)).max()
    from_line = 8 * max(1.0, (low / high).max())
    return ROUNDING * float(from_share + from_line + len(weights) + 1)


def interval_error(widths: tuple[Width, ...], largest: float, n_trees: int) -> float:
    """Bound the error of an interval's end, beside that of the mean."""
    slope, constant = max(one.slope for one in widths), max(one.constant for one in widths)
    deviation = (n_trees + 24) * largest
    return ROUNDING * (slope * deviation + 4 * (largest + constant + slope * largest))
