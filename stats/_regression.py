"""How near the mean of some members is to that of infinitely many."""

from __future__ import annotations

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import Moments, moments
from ._error_curve import ErrorCurve, sizes_to_try
from ._inputs import Bools, Floats, PredictionsLike
from ._records import ColumnRecord, record


@record
class MeanInterval(ColumnRecord):
    """The result of `mean_interval`, with one entry an instance.

    Attributes
    ----------
    low, mean, high
        The members' mean, and the interval around it.
    standard_error
        The mean's deviation over the members' draws.
    """

    low: Floats
    mean: Floats
    high: Floats
    standard_error: Floats


def mean_interval(predictions: PredictionsLike, confidence: float = 0.95) -> MeanInterval:
    """Bound what infinitely many members would predict, by Student's t interval.

    It says how stable the mean is, and shrinks to nothing as members are added. It is no interval
    for y: `interval_rule` gives that. It is approximate, and holds for a number of members that was
    fixed beforehand. An instance with fewer than two answers gets NaN.

    Parameters
    ----------
    predictions
        Each member's prediction for each instance.
    confidence
        The chance that an interval holds the infinite ensemble's prediction.

    Returns
    -------
    MeanInterval
        For each instance the two ends, the members' mean, and its standard error.
    """
    found = moments(check.values_of(predictions))
    tail = (1 - check.level(confidence, "confidence")) / 2
    counts, which = np.unique(found.count, return_inverse=True)
    reach = -scipy.special.stdtrit(np.maximum(counts - 1, 1), tail)[which] * found.standard_error
    return MeanInterval(found.mean - reach, found.mean, found.mean + reach, found.standard_error)


def regression_size(predictions: PredictionsLike, tolerance: float) -> int:
    """Estimate how many members bring the mean within `tolerance` of the infinite ensemble's.

    This is the size at which predictions settle. It says nothing of how accurate they are.

    Parameters
    ----------
    predictions
        On unseen or out-of-bag instances. Those with fewer than two answers are left out.
    tolerance
        A root mean square over instances and draws, in units of y.

    Returns
    -------
    int
        The number of members, at least 1.
    """
    if not 0 < check.real(tolerance, "tolerance") < math.inf:
        raise ValueError(f"tolerance must be a finite number above 0, not {tolerance}")
    found = moments(check.values_of(predictions))
    with np.errstate(over="ignore"):
        size = np.mean(((found.standard_error / tolerance) ** 2 * found.count)[_has_spread(found)])
    if size == math.inf:
        raise ValueError(f"no number of members reaches a tolerance of {tolerance}: raise it")
    return max(1, math.ceil(size * (1 - 1e-14)))  # rounding is not to cost a member


def squared_error_curve(
    predictions: PredictionsLike, y: ArrayLike, n_members: ArrayLike | None = None
) -> ErrorCurve:
    """Estimate the mean squared error of ensembles of each size in `n_members`.

    The error is that of the infinite ensemble, plus the members' variance over their number. So the
    estimate is unbiased at every size, also where `extrapolated` says that it exceeds the answers
    at hand.

    Parameters
    ----------
    predictions
        Held-out or out-of-bag predictions. Instances with fewer than two answers are left out.
    y
        The true targets.
    n_members
        The sizes; by default those of `error_curve`.

    Returns
    -------
    ErrorCurve
        The `error` at each size, in units of y squared.
    """
    values = check.values_of(predictions)
    found, y = moments(values), check.targets(y, values.shape[1])
    kept = _has_spread(found)
    at_infinity = np.mean(((y - found.mean) ** 2 - found.standard_error**2)[kept])
    fewest = int(found.count[kept].min())
    sizes = sizes_to_try(n_members, fewest)
    error = at_infinity + np.mean(found.variance[kept]) / sizes
    return ErrorCurve(sizes, error, sizes > fewest)


def _has_spread(found: Moments) -> Bools:
    if not np.any(found.count > 1):
        raise ValueError("no instance has two answers; give more members or instances")
    return found.count > 1
