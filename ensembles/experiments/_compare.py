"""Two estimators under the same θ, so that luck common to both cancels."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, Learner, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parallel import Progress
from ..base.printing import Printout, Result
from ._metrics import (
    Interval,
    gaps_between,
    interval,
    measure,
    named_metrics,
    standard_error,
    two_sided_pvalue,
)
from ._subjects import fit_options, require_learner, seeded, seeds


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`.

    Attributes
    ----------
    difference
        The mean of the first estimator's metric minus the second's.
    interval
        Its 95% interval over θ, `(low, high)`.
    pvalue
        Of the two-sided paired t-test that the expected difference is 0.
    standard_error
        Of `difference`.
    unpaired_standard_error
        What it would be if the two estimators had independent θ.
    first, second
        The metric of each estimator in each replicate.
    metric
        The metric's name.
    """

    difference: float
    interval: Interval
    pvalue: float
    standard_error: float
    unpaired_standard_error: float
    first: Array
    second: Array
    metric: str

    def _printout(self) -> Printout:
        n = len(self.first)
        sides = {"first": self.first, "second": self.second}
        rows = [
            [name, values.mean(), interval(values.mean(), standard_error(values), n)]
            for name, values in sides.items()
        ]
        return Printout(
            f"Comparison under the same theta ({n} replicates)",
            ["", self.metric, "95% interval"],
            [*rows, ["first - second", self.difference, self.interval]],
            [
                f"p = {self.pvalue:.3g}; standard error {self.standard_error:.2g}, "
                f"or {self.unpaired_standard_error:.2g} without pairing"
            ],
        )


def compare(
    first: Learner,
    second: Learner,
    X: TableLike,
    y: TargetLike,
    X_test: TableLike,
    y_test: TargetLike,
    *,
    metric: Callable[..., float] | str | None = None,
    n_replicates: int = 30,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> Comparison:
    """Fit two estimators with the same θ, `n_replicates` times, and compare their test errors.

    In a replicate, member t of both gets the same rows, candidates and so on, wherever both use
    that source. So a small effect shows in fewer replicates than with unrelated seeds. The interval
    covers θ alone: it says nothing of another training set or other test rows.

    Parameters
    ----------
    first, second
        Two classifiers or two regressors. Those of another library get the same `random_state`.
    X, y, sample_weight, groups, ids
        What each `fit` gets.
    X_test, y_test
        The rows on which both are judged.
    metric
        Any one that `sweep` takes: by default the error rate, or the mean squared error.
    n_replicates
        How many θ are tried, at least 2.
    seed
        Takes the place of the estimators' own, while frozen sources, edits by hand and lists of
        members' θ are kept.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    Comparison
        The metric of both in each replicate, and their mean difference with its interval.
    """
    require_learner(first, "first")
    require_learner(second, "second")
    n_replicates = checks.integer("n_replicates", n_replicates, 2)
    if len(named_metrics(metric, True)) > 1:
        raise TypeError("compare takes one metric: for several, use sweep")
    options, values = fit_options(sample_weight, groups, ids), np.empty((2, n_replicates))
    with Progress("compare", n_replicates, verbose) as progress:
        for replicate, shared_seed in enumerate(seeds(seed, "replicates", n_replicates)):
            models = [seeded(estimator, shared_seed) for estimator in (first, second)]
            for model in models:
                model.fit(X, y, **options)
            if hasattr(models[0], "classes_") != hasattr(models[1], "classes_"):
                raise TypeError("compare two classifiers or two regressors, not one of each")
            has_classes = hasattr(models[0], "classes_")
            measures = named_metrics(metric, has_classes)
            values[:, replicate] = [measure(measures, one, X_test, y_test)[0] for one in models]
            progress.advance()

    name = next(iter(measures))
    if name == "error":
        name = "error rate" if has_classes else "squared error"
    gaps = gaps_between(values[0], values[1])
    difference, error = float(gaps.mean()), standard_error(gaps)
    return Comparison(
        difference=difference,
        interval=interval(difference, error, n_replicates),
        pvalue=two_sided_pvalue(difference, error, n_replicates),
        standard_error=error,
        unpaired_standard_error=math.hypot(*map(standard_error, values)),
        first=values[0],
        second=values[1],
        metric=name.replace("_", " "),
    )
