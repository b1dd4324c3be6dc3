"""Conformal intervals for a new row's y, from the errors on rows that members did not see."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _conformal as conformal
from . import _inputs as check
from ._conformal import FewRowsWarning, Ranking
from ._counts import moments, power_of_two_near, tiles
from ._inputs import Bools, Floats, PredictionsLike
from ._records import ColumnRecord, Record, record


@record
class Intervals(ColumnRecord):
    """The result of `IntervalRule.apply`, with one entry an instance.

    Attributes
    ----------
    low, prediction, high
        The ends of the interval for y, and the members' mean.
    """

    low: Floats
    prediction: Floats
    high: Floats


@record
class IntervalRule(Record):
    """The result of `interval_rule`. `apply` turns predictions into intervals.

    Attributes
    ----------
    method, confidence, scaled, floor, bounds
        As they were given.
    n_members, n_rows
        What the rule was made from.
    multiplier
        The half-width of an interval, or if `scaled` its ratio to the members' deviation plus
        `floor`. With jackknife+ that holds only roughly.
    """

    method: str
    confidence: float
    scaled: bool
    floor: float
    n_members: int
    _ranking: Ranking
    _scores: Floats | None = None  # of each row; only jackknife+ needs these two
    _left_out: Bools | None = None  # (members, rows)
    bounds: tuple[float | None, float | None] = (None, None)

    _DERIVED = ("n_rows", "multiplier")

    @property
    def n_rows(self) -> int:
        return len(self._ranking)

    @property
    def multiplier(self) -> float:
        return self.multiplier_at(self.confidence)

    def multiplier_at(self, confidence: float) -> float:
        """Return the `multiplier` for another confidence. Too few rows make it infinite."""
        return self._ranking.at(conformal.rank_for(confidence, self.n_rows))

    def apply(self, predictions: PredictionsLike, confidence: float | None = None) -> Intervals:
        """Return an interval for each new row, from the same members' `predictions` on them.

        A `confidence` replaces the rule's own. Where the rows cannot support it, the intervals are
        infinite, and a `FewRowsWarning` says why.
        """
        confidence = self.confidence if confidence is None else confidence
        rank, values = conformal.rank_for(confidence, self.n_rows), check.values_of(predictions)
        conformal.check_queries(~np.isnan(values), self.n_members, "predictions")
        _, mean, deviation = moments(values)
        multiplier = self._ranking.at(rank)
        if multiplier == math.inf:
            warnings.warn(self._why_infinite(confidence), FewRowsWarning, stacklevel=2)
            below, above = mean - math.inf, mean + math.inf
        elif self.method == "jackknife+":
            below, above = self._jackknife(values, mean, deviation, rank)
        else:
            above = multiplier * (deviation + self.floor if self.scaled else np.ones(len(mean)))
            below = -above
        least, most = _ends_of(self.bounds)
        return Intervals((mean + below).clip(least, most), mean, (mean + above).clip(least, most))

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON values, with at most 1,000 scores. Jackknife+ has no such form.

        `from_dict` then gives the same intervals at any confidence of three decimals, and at any
        other none that is narrower.
        """
        conformal.require_storable(self.method)
        return {
            "method": self.method,
            "confidence": float(conformal.exact_level(self.confidence)),
            "scaled": self.scaled,
            "floor": self.floor,
            "n_members": self.n_members,
            "scores": self._ranking.to_dict(),
            "bounds": list(self.bounds),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> IntervalRule:
        """Check and rebuild what `to_dict` gave."""
        with conformal.reading_rule():
            conformal.require_storable(stored["method"])
            return cls(
                stored["method"],
                check.level(stored["confidence"], "confidence"),
                check.flag(stored["scaled"], "scaled"),
                _checked_floor(stored["floor"]),
                check.integer(stored["n_members"], "n_members"),
                Ranking.from_dict(stored["scores"], 0.0, math.inf),
                bounds=_checked_bounds(stored.get("bounds", (None, None))),
            )

    def _jackknife(
        self, values: Floats, mean: Floats, deviation: Floats, rank: int
    ) -> tuple[Floats, Floats]:
        """Return both ends, as distances from the mean."""
        assert self._scores is not None and self._left_out is not None
        # A row with an infinite score ranks last at both ends, so the ranks of the others stand.
        finite = np.isfinite(self._scores)
        scores, left_out = self._scores[finite], self._left_out[:, finite]
        averaging = left_out / left_out.sum(axis=0)
        below, above = np.empty((2, len(mean)))
        for some in tiles(len(mean), len(scores)):
            unit = power_of_two_near(deviation[some, None])
            centred = (values[:, some] - mean[some]).T / unit
            if self.scaled:  # one product for both, since reading `averaging` is most of the work
                centre, reach = np.split(np.vstack([centred, centred**2]) @ averaging, 2)
                reach -= centre**2
                np.sqrt(np.maximum(reach, 0.0, out=reach), out=reach)
                reach *= unit
                reach += self.floor
                reach *= scores
            else:
                centre, reach = centred @ averaging, scores
            centre *= unit
            above[some] = _of_rank(reach + centre, rank)
            below[some] = -_of_rank(np.subtract(reach, centre, out=centre), rank)
        return below, above

    def _why_infinite(self, confidence: float) -> str:
        needed = conformal.rows_needed(confidence)
        if self.n_rows < needed:
            return (
                f"the intervals are infinite: a confidence of {confidence} needs {needed} rows, "
                f"and there are {self.n_rows}; lower it, or give more rows"
            )
        n_infinite = self._ranking.count_at_least(np.array([math.inf]))[0]
        cause, hint = "no member left them out", "use more members"
        if self.scaled and not self.floor:
            cause += ", or those that did all gave one wrong answer"
            hint += ", a floor above 0 or scaled=False"
        return (
            f"the intervals are infinite: {n_infinite} of the {self.n_rows} rows have no finite "
            f"score, since {cause}; {hint}"
        )


def interval_rule(
    oob_predictions: PredictionsLike,
    y: ArrayLike,
    confidence: float = 0.9,
    *,
    method: str = "oob",
    scaled: bool = True,
    floor: float = 0.0,
    bounds: tuple[float | None, float | None] = (None, None),
) -> IntervalRule:
    """Learn how far y falls from the prediction, so that `apply` gives intervals for new rows.

    A row's score is its error under the members that left it out. Coverage is an average over
    training sets and new rows, never a promise for one row. It needs new rows that are exchangeable
    with the old: time series, shifted data, grouped rows and tuning on these rows all void it.

    Parameters
    ----------
    oob_predictions, y
        From `forest.oob_predictions(X)`, and the training targets in the same order.
    confidence : float
        The share of new rows whose y the intervals are to hold; 1 - alpha.
    method : "oob", "jackknife+" or "split"
        "oob" puts a quantile of the scores around the whole ensemble's mean. It is a heuristic.
        "jackknife+" (Kim, Xu and Barber 2020) covers at least 1 - 2 alpha if the number of members
        comes from `conformal_size`, and costs rows x members for each new row. "split" takes
        `forest.predictions` on held-out rows instead, and covers at least 1 - alpha.
    scaled : bool
        Measure errors in units of the members' deviation, so that intervals widen where they
        disagree. Otherwise all are about equally wide.
    floor : float
        Added to each deviation, in units of y. It helps where members often agree exactly. Choose
        it before you see the errors.
    bounds : (least, most)
        What y can never pass, such as `(0, None)` for a count. The intervals keep within them.

    Returns
    -------
    IntervalRule
        Give its `apply` the same members' predictions on new rows.

    Examples
    --------
    >>> import stats
    >>> from ensembles import RandomForestRegressor, datasets
    >>> X, y = datasets.make_friedman(1000)
    >>> forest = RandomForestRegressor(50, random_state=0).fit(X[:500], y[:500])
    >>> rule = stats.interval_rule(forest.oob_predictions(X[:500]), y[:500], confidence=0.9)
    >>> found = rule.apply(forest.predictions(X[500:]))
    >>> is_held = (found.low <= y[500:]) & (y[500:] <= found.high)
    >>> round(float(is_held.mean()), 1)
    0.9
    """
    values = check.values_of(oob_predictions)
    y, answered = check.targets(y, values.shape[1]), ~np.isnan(values)
    conformal.exact_level(confidence)
    conformal.check_calibration(answered, method, "predictions")
    scaled, floor = check.flag(scaled, "scaled"), _checked_floor(floor)
    least, most = _ends_of(bounds := _checked_bounds(bounds))
    if y.min() < least or y.max() > most:
        raise ValueError(
            f"y runs from {y.min()} to {y.max()}, beyond the bounds {bounds}: widen them"
        )
    count, mean, deviation = moments(values)
    scores = np.abs(y - mean)
    if scaled:
        with np.errstate(divide="ignore", over="ignore"):
            np.divide(scores, deviation + floor, out=scores, where=scores > 0)
    scores[count == 0] = math.inf
    rows, left_out = (scores, answered) if method == "jackknife+" else (None, None)
    return IntervalRule(
        method, confidence, scaled, floor, len(values), Ranking.of(scores), rows, left_out, bounds
    )


def _of_rank(table: Floats, rank: int) -> Floats:
    """Return each row's value of this rank, from the smallest. The table is reordered."""
    table.partition(rank - 1)
    return table[:, rank - 1]


def _ends_of(bounds: tuple[float | None, float | None]) -> tuple[float, float]:
    least, most = bounds
    return -math.inf if least is None else least, math.inf if most is None else most


def _checked_bounds(bounds: Any) -> tuple[float | None, float | None]:
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise TypeError(f"bounds must be a pair such as (0, None), not {bounds!r}")
    least, most = (None if end is None else check.real(end, "a bound") for end in bounds)
    if not np.less(*_ends_of((least, most))):
        raise ValueError(f"the first of the bounds must be below the second, not {bounds}")
    return None if least == -math.inf else least, None if most == math.inf else most


def _checked_floor(floor: Any) -> float:
    if not 0 <= check.real(floor, "floor") < math.inf:
        raise ValueError(f"floor must be a finite number, 0 or more, not {floor}")
    return float(floor)
