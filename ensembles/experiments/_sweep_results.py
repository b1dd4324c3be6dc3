"""What a sweep found, and which of its differences are more than luck."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, unit_of
from ..base.printing import Printout, Result
from ._grid import Arm, Grid, arm_labels, arms_of, columns_of, labels_of, position_of
from ._metrics import Interval, corrected_test, gaps_between
from ._train_test import TrainTest, overlap_of

RESERVED = ("split", "replicate")
_NO_TEST = "out of bag, no difference can be told from luck in the data: for that, use splits=20"


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """The result of `sweep`.

    Attributes
    ----------
    grid
        The values of each key.
    values
        For each metric by name, an array (arms, splits, replicates).
    splits
        The positions `(train, test)` of each split; none in a result of `read_store`.
    out_of_bag
        Whether the arms were judged so. The values then have one split, and `splits` none.
    """

    grid: Grid
    values: dict[str, Array]
    splits: tuple[TrainTest, ...]
    out_of_bag: bool = False

    @property
    def arms(self) -> tuple[Arm, ...]:
        """Each arm's settings as a dict. The grid's last key changes fastest."""
        return arms_of(self.grid)

    @property
    def labels(self) -> dict[str, list[str]]:
        """The grid with a short text for each value, as tables and plots show it."""
        return {key: labels_of(self.grid, key) for key in self.grid}

    def to_dict(self) -> dict[str, list[Any]]:
        """Give columns for a data frame: the grid's keys, "split", "replicate" and each metric.

        A key whose values are not of one plain type, such as `[1, "sqrt"]`, has them as text.
        """
        arm, split, replicate = np.indices(self._shape).reshape(3, -1).tolist()
        columns = {key: [own[k] for k in arm] for key, own in columns_of(self.grid).items()}
        columns |= {"split": split, "replicate": replicate}
        return columns | {name: values.ravel().tolist() for name, values in self.values.items()}

    def summary(self, baseline: Arm | None = None, metric: str | None = None) -> SweepSummary:
        """Compare each arm with the `baseline`, by default the first arm, in one `metric`.

        The intervals allow for splits that share rows (Nadeau and Bengio's corrected t-test), and
        all hold at once at 95% (Bonferroni). The correction is approximate, and tends to be
        cautious. Splits that share no row, as with simulated data, need none and get none.
        Splits that share their test rows more than random ones do get a larger one, which is
        infinite if all test on the same rows. So it is out of bag: one fit on one table cannot
        show how a difference varies with the data.
        """
        metric = next(iter(self.values)) if metric is None else metric
        values = self.values[checks.choice("metric", metric, self.values)]
        first = 0 if baseline is None else position_of(baseline, self.grid)
        gaps, n_comparisons = gaps_between(values, values[first]), max(1, len(values) - 1)
        tests = [self._test(gap, n_comparisons) for gap in gaps]
        tests[first] = (0.0, 0.0), 1.0
        intervals, pvalues = map(np.array, zip(*tests, strict=True))
        return SweepSummary(
            self.grid,
            metric,
            self.arms[first],
            values.mean(axis=(1, 2)),
            np.array([self._test(own, 1)[0] for own in values]),
            *_deviations(values),
            gaps.mean(axis=(1, 2)),
            intervals,
            pvalues,
            *_deviations(gaps),
            self.out_of_bag,
        )

    def _test(self, values: Array, n_tests: int) -> tuple[Interval, float]:
        return corrected_test(values.mean(axis=1), self._overlap, n_tests)

    @cached_property
    def _overlap(self) -> float:
        return overlap_of(self.splits)

    @property
    def _shape(self) -> tuple[int, ...]:
        return next(iter(self.values.values())).shape

    def _printout(self) -> Printout:
        means = zip(*(values.mean(axis=(1, 2)) for values in self.values.values()), strict=True)
        title = "Sweep (arms: {}, splits: {}, replicates: {})"
        note = "these are means: summary() says which differences are more than luck"
        if self.out_of_bag:
            title, note = "Sweep out of bag (arms: {0}, replicates: {2})", _NO_TEST
        return Printout(
            title.format(*self._shape),
            [*self.grid, *self.values],
            ([*arm, *own] for arm, own in zip(arm_labels(self.grid), means, strict=True)),
            [note],
        )


@dataclass(frozen=True, eq=False, repr=False)
class SweepSummary(Result):
    """The result of `Sweep.summary`. Its arrays have an entry for each arm.

    Attributes
    ----------
    grid, metric, baseline
        What was varied, what was measured, and the arm compared with.
    mean
        The metric's mean.
    mean_interval
        Its own 95% interval, (arms, 2). These may overlap though the arms differ.
    data_sd, theta_sd
        The metric's standard deviation over splits, were θ averaged out, and over θ within a split.
        With one replicate they cannot be told apart, and are NaN.
    difference
        `mean` minus the baseline's.
    interval
        Of the difference, (arms, 2); all hold at once at 95%. Infinite with one test set.
    pvalue
        That the expected difference is 0, multiplied by the number of comparisons.
    difference_data_sd, difference_theta_sd
        As above, of the paired difference. Where θ has the larger part, more replicates or more
        members narrow the interval.
    out_of_bag
        Whether the arms were judged so. Then no interval is finite, and no arm `differs`.
    """

    grid: Grid
    metric: str
    baseline: Arm
    mean: Array
    mean_interval: Array
    data_sd: Array
    theta_sd: Array
    difference: Array
    interval: Array
    pvalue: Array
    difference_data_sd: Array
    difference_theta_sd: Array
    out_of_bag: bool = False

    @property
    def differs(self) -> Array:
        """Whether each arm's interval excludes 0."""
        return (self.interval[:, 0] > 0) | (self.interval[:, 1] < 0)

    def to_dict(self) -> dict[str, list[Any]]:
        """Give columns for a data frame, a row for each arm. `interval` is "low" and "high"."""
        columns = {name: getattr(self, name) for name in ("mean", "data_sd", "theta_sd")}
        columns["difference"] = self.difference
        columns["low"], columns["high"] = self.interval.T
        for name in "pvalue", "differs", "difference_data_sd", "difference_theta_sd":
            columns[name] = getattr(self, name)
        return columns_of(self.grid) | {name: own.tolist() for name, own in columns.items()}

    def _printout(self) -> Printout:
        if self.out_of_bag:
            return self._printout_without_tests()
        header = [*self.grid, self.metric, "difference", "95% interval", "p", ""]
        columns = [self.mean, self.difference, list(map(tuple, self.interval)), self.pvalue]
        columns.append(np.where(self.differs, "*", ""))
        rows = [[*row[0], *row[1:]] for row in zip(arm_labels(self.grid), *columns, strict=True)]
        first = position_of(self.baseline, self.grid)
        rows[first][-4:] = "baseline", "", "", ""
        notes = ["*: differs from the baseline, allowing for all arms and any overlap of splits"]
        if np.isinf(self.interval).any():
            notes = ["one set of test rows gives no interval: use splits that test on other rows"]
        if np.isnan(self.theta_sd).all():
            notes.append("to tell variation from the data and from theta apart, set n_replicates=2")
        else:
            notes.append(_spread(self.metric, self.data_sd, self.theta_sd))
            if len(rows) > 1:
                parts = self.difference_data_sd, self.difference_theta_sd
                notes.append(_spread("a difference", *(np.delete(p, first) for p in parts)))
        return Printout(
            "Arms against the baseline, on the same splits and theta", header, rows, notes
        )

    def _printout_without_tests(self) -> Printout:
        header, columns = [*self.grid, self.metric, "difference"], [self.mean, self.difference]
        if not np.isnan(self.theta_sd).all():
            header.append("its deviation over theta")
            columns.append(self.difference_theta_sd)
        rows = [[*row[0], *row[1:]] for row in zip(arm_labels(self.grid), *columns, strict=True)]
        blanks = [""] * (len(columns) - 2)
        rows[position_of(self.baseline, self.grid)][len(self.grid) + 1 :] = "baseline", *blanks
        notes = [_NO_TEST, "only some members judge each row, so small ensembles look too poor"]
        return Printout("Arms against the baseline, out of bag", header, rows, notes)


def _spread(name: str, from_data: Array, from_theta: Array) -> str:
    data, theta = (math.hypot(*part) / math.sqrt(len(part)) for part in (from_data, from_theta))
    return f"typical standard deviation of {name}: {data:.2g} from the data, {theta:.2g} from theta"


def _deviations(values: Array) -> tuple[Array, Array]:
    """Split each arm's deviation into the data's and θ's: a nested analysis of variance."""
    n_arms, n_splits, n_replicates = values.shape
    unit, unknown = unit_of(values), np.full(n_arms, np.nan)
    if n_replicates == 1:
        return unknown, unknown
    within = (values / unit).var(axis=2, ddof=1).mean(axis=1)
    between = (values / unit).mean(axis=2).var(axis=1, ddof=1) if n_splits > 1 else unknown
    return np.sqrt(np.maximum(between - within / n_replicates, 0)) * unit, np.sqrt(within) * unit
