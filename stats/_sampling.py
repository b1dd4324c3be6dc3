"""How much a prediction would change with another training set of the same size."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import moments, power_of_two_near, tiles
from ._inputs import FewVotesWarning, Floats, Ints, PredictionsLike
from ._records import ColumnRecord, record

_MEMBERS_A_ROW = 5  # with fewer, the noise of the members' draws swamps the estimate
_BY_CHANCE = 0.01  # the pairs of independent rows that may be expected to have equal counts


@record
class SamplingError(ColumnRecord):
    """The result of `sampling_error`, with one entry an instance.

    Attributes
    ----------
    prediction
        The members' mean.
    standard_error
        Its deviation over training sets and draws. It is made positive by a heuristic.
    variance
        The estimate for the infinite ensemble, `raw` less its bias. It can be negative.
    raw
        The estimate before the noise of finitely many members is taken off.
    """

    prediction: Floats
    standard_error: Floats
    variance: Floats
    raw: Floats


def sampling_error(
    predictions: PredictionsLike,
    bags: ArrayLike,
    *,
    method: str = "jackknife",
    replace: bool = True,
) -> SamplingError:
    """Estimate how far each prediction would move if the training rows were drawn again.

    It follows Wager, Hastie and Efron (2014), and needs independent rows or groups. It cannot see
    bias, which is often the larger part of a forest's error, so it gives no interval for the truth.
    A `FewVotesWarning` says when there are under five members for each row or group.

    Parameters
    ----------
    predictions
        Every member's predictions on new rows.
    bags : integers of shape (members, training rows)
        How often each member drew each row, from `forest.bag_counts()`. Rows that are always drawn
        together, as after a fit with `groups`, count as one.
    method : "jackknife" or "infinitesimal"
        The first compares the members that left each row out with all, and tends to be too large.
        The second uses the covariance of counts and predictions, and tends to be too small.
    replace : bool
        Whether the rows were drawn with replacement. Only "infinitesimal" depends on it.

    Returns
    -------
    SamplingError
        For each new row the members' mean, its standard error, and the variances behind that.
    """
    values, bags = check.values_of(predictions), check.whole_numbers(bags, "bags")
    check.choice(method, "method", ("jackknife", "infinitesimal"))
    _check_bags(values, bags)
    replace = check.flag(replace, "replace")
    if method == "infinitesimal":
        _check_replacement(bags, replace)
    bags = _by_group(bags)
    contrasts = _jackknife(bags) if method == "jackknife" else _infinitesimal(bags, replace)
    n_members, n_rows = bags.shape
    if n_members < _MEMBERS_A_ROW * n_rows:
        warnings.warn(
            f"{n_members} members are few for {n_rows} training rows, so the estimates are mostly "
            f"noise; use about {_MEMBERS_A_ROW * n_rows}",
            FewVotesWarning,
            stacklevel=2,
        )
    _, mean, deviation = moments(values)
    unit = power_of_two_near(deviation)
    raw, squared_length = np.empty(len(mean)), _squared_length(contrasts, len(mean))
    for some in tiles(len(mean), n_members):
        raw[some] = squared_length((values[:, some] - mean[some]) / unit[some])
    spread = (deviation / unit) ** 2 * n_members / (n_members - 1)
    bias = spread * np.sum(contrasts**2)  # what `raw` would be if the bags did not matter
    positive = _positive_part(raw - bias, bias * math.sqrt(2 / n_rows))
    standard_error = unit * np.sqrt(positive + spread / n_members)
    return SamplingError(mean, standard_error, (raw - bias) * unit**2, raw * unit**2)


def _check_bags(values: Floats, bags: Ints) -> None:
    if bags.ndim != 2 or len(bags) != len(values) or min(bags.shape) < 2:
        raise ValueError(
            f"bags must have a row for each of the {len(values)} members and a column for each "
            f"training row, at least two of each, but its shape is {bags.shape}"
        )
    if np.isnan(values).any():
        raise ValueError("some predictions are missing: use model.predictions(X_new)")
    if np.all(bags == bags[0]):
        raise ValueError(
            "all members have the same bag, so they show nothing of other training sets: sample "
            "the rows (bootstrap=True)"
        )


def _by_group(bags: Ints) -> Ints:
    """Keep one of the rows that every member drew equally often, unless chance explains those."""
    n_members, n_rows = bags.shape
    shares = np.unique(bags, return_counts=True)[1] / bags.size
    if n_rows**2 / 2 * (shares @ shares) ** n_members > _BY_CHANCE:
        return bags
    by_row = np.ascontiguousarray(bags.T, np.min_scalar_type(int(bags.max())))
    firsts = np.unique(by_row.view(f"V{by_row[0].nbytes}")[:, 0], return_index=True)[1]
    return bags if len(firsts) in (1, n_rows) else bags[:, np.sort(firsts)]


def _jackknife(bags: Ints) -> Floats:
    """Return (members, rows): weights that give a row's out-of-bag mean less the overall mean."""
    left_out, (n_members, n_rows) = bags == 0, bags.shape
    n_never = np.count_nonzero(~left_out.any(axis=0))
    if n_never:
        raise ValueError(
            f"{n_never} of the {n_rows} training rows are in every bag, and the jackknife needs "
            f"each left out: use more members, or method='infinitesimal'"
        )
    return (left_out / left_out.sum(axis=0) - 1 / n_members) * math.sqrt(1 - 1 / n_rows)


def _check_replacement(bags: Ints, replace: bool) -> None:
    n_members, n_rows = bags.shape
    n_drawn = bags.sum() / n_members
    repeats_expected = n_members * n_drawn * (n_drawn - 1) / (2 * n_rows)
    if replace and bags.max() == 1 and repeats_expected > 25:
        raise ValueError("no bag holds a row twice, so pass replace=False")
    if not replace and bags.max() > 1:
        raise ValueError("replace=False, but a bag holds a row twice")


def _infinitesimal(bags: Ints, replace: bool) -> Floats:
    """Return (members, rows): weights that give the covariance with a row's count."""
    n_members, n_rows = bags.shape
    n_drawn = bags.sum() / n_members
    factor = 1.0 if replace else math.sqrt(n_rows * (n_rows - 1)) / (n_rows - n_drawn)
    return (bags - bags.mean(axis=0)) * (factor / (n_members - 1))


def _squared_length(contrasts: Floats, n_queries: int) -> Callable[[Floats], Floats]:
    """Return the function that sums, for each query, the squares of all rows' contrasts."""
    if len(contrasts) < min(contrasts.shape[1], n_queries):
        products = contrasts @ contrasts.T  # the smaller table, of members by members
        return lambda centred: np.maximum(np.einsum("tq,tq->q", products @ centred, centred), 0.0)
    return lambda centred: np.sum((contrasts.T @ centred) ** 2, axis=0)


def _positive_part(estimate: Floats, noise: Floats) -> Floats:
    """Return the mean of a normal around the estimate, given that it is positive."""
    z = np.divide(estimate, noise * math.sqrt(2), np.zeros(len(noise)), where=noise > 0)
    return np.maximum(estimate + noise * math.sqrt(2 / math.pi) / scipy.special.erfcx(-z), 0.0)
