"""Grow an ensemble until its own votes say that more members would change little."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array, as_floats
from ..base.our_stats import stats
from ..base.parallel import Progress
from ..base.parameters import unfitted_copy
from ..base.printing import Printout, Result
from ..data.training import Training
from ..estimators.ensemble import SupervisedEnsemble
from ..estimators.estimator import finished, training_for
from ..model.holder import model_of
from ..model.out_of_bag import HeldOutSums, new_rows_trial, out_of_bag_trials
from ..theta import Theta
from ..votes import Predictions
from ._subjects import require_ours, seeded

_RESAMPLES = 39  # the least and the greatest of 39 enclose 95%


@dataclass(frozen=True, eq=False, repr=False)
class Growth(Result):
    """The result of `grow_until_stable`.

    Attributes
    ----------
    estimator
        The fitted ensemble, equal to one that was fitted at its final size in one go.
    n_members
        That size.
    stable
        Whether it is large enough; False if `max_members` ended the growth.
    sizes
        The size in each round.
    needed
        The size that each round's votes asked for; infinite if it is beyond all estimates.
    needed_interval
        The last round's 95% interval, `(low, high)`, from resampling the rows.
    """

    estimator: SupervisedEnsemble
    n_members: int
    stable: bool
    sizes: tuple[int, ...]
    needed: tuple[float, ...]
    needed_interval: tuple[float, float]

    def _printout(self) -> Printout:
        low, high = self.needed_interval
        return Printout(
            f"{'Stable' if self.stable else 'Not yet stable'} at {self.n_members} members",
            ["round", "members", "needed"],
            zip(range(1, len(self.sizes) + 1), self.sizes, self.needed, strict=True),
            [f"95% interval of the last estimate: {low} to {high}"],
        )


def grow_until_stable(
    estimator: SupervisedEnsemble,
    X: TableLike,
    y: TargetLike,
    X_unlabelled: TableLike | None = None,
    *,
    confidence: float = 0.99,
    tolerance: float = 0.05,
    min_members: int = 101,
    max_members: int = 10_001,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> Growth:
    """Fit a copy of an ensemble, and add members until its predictions have settled.

    Each round estimates the size needed, and grows toward it by a factor from 1.25 to 2. No member
    is fitted twice. A warning says if `max_members` were not enough. Settled is not correct.

    Parameters
    ----------
    estimator
        One of our ensembles. Its `n_estimators` plays no part.
    X, y, sample_weight, groups, ids
        As for `fit`.
    X_unlabelled
        Rows like those to be predicted, and not in `X`. Without them the out-of-bag votes are
        used, which needs a method that samples rows.
    confidence
        A classifier is stable when its hard vote is expected to agree with the infinite ensemble's
        on this share of the rows, by `stats.ensemble_size`; with several outputs, in each.
    tolerance
        A regressor is stable when the root mean square distance of its predictions from the
        infinite ensemble's is at most this fraction of the standard deviation of `y`, by
        `stats.regression_size`.
    min_members, max_members
        The first size and the cap. A few votes overstate their margins, so a start much below the
        default can stop too soon.
    seed
        Seeds the interval, and the ensemble if it has no `theta` or `random_state` of its own.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    Growth
        The fitted ensemble and its size, whether it settled, and the sizes on the way.
    """
    if not isinstance(require_ours(estimator, "grow_until_stable"), SupervisedEnsemble):
        raise TypeError(f"a {type(estimator).__name__} cannot grow: pass an ensemble")
    if estimator.theta is not None and not isinstance(estimator.theta, Theta):
        raise ValueError("a list of members' thetas cannot grow: give theta a whole Theta, or None")
    if not 0 < checks.number("confidence", confidence, 0, 1) < 1:
        raise ValueError(f"confidence must lie strictly between 0 and 1, not {confidence}")
    if checks.number("tolerance", tolerance, 0) == 0:
        raise ValueError("tolerance must be above 0, which no finite ensemble reaches")
    max_members = checks.integer("max_members", max_members, 3, checks.LARGEST)
    size = min(checks.integer("min_members", min_members, 3), max_members)
    grown = seeded(estimator, checks.integer("seed", seed, 0), keep_own=True)
    if getattr(grown, "calibrate", False):  # only at the end
        grown.set_params(calibrate=False)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    if X_unlabelled is not None:
        X_unlabelled = as_floats(training.schema.read(X_unlabelled, "the ensemble"))
    n_rows = len(training.X if X_unlabelled is None else X_unlabelled)
    sums = HeldOutSums(training.targets, n_rows, hard=True, y=training.y)

    sizes, needed = [0], []
    with Progress("grow_until_stable", size, verbose) as progress:
        while True:
            grown.set_params(n_estimators=size, warm_start=True)
            grown.fit(X, y, sample_weight, groups, ids)
            new = model_of(grown).take(slice(sizes[-1], None))
            if X_unlabelled is not None:
                sums.add(new_rows_trial(new, X_unlabelled))
            else:
                for trial in out_of_bag_trials(
                    new, training.data, "pass X_unlabelled, rows not in X"
                ):
                    sums.add(trial)
            progress.advance(size - sizes[-1])
            n_rows, needed_by = _estimator_of_size(sums, training, confidence, tolerance)
            sizes.append(size)
            needed.append(needed_by(np.arange(n_rows)))
            if needed[-1] <= size or size == max_members:
                break
            wanted = min(max(needed[-1], 1.25 * size), 2 * size)
            progress.total = size = min(math.ceil(wanted) | 1, max_members)

    if needed[-1] > size:
        checks.warn(
            f"the ensemble is not stable at max_members={size}, and needs about {needed[-1]}: "
            "raise max_members, or ask for less",
            stats.FewVotesWarning,
        )
    stream = Theta(seed)[0].stream("resamples")
    again = [needed_by(stream.integers(n_rows, size=n_rows)) for _ in range(_RESAMPLES)]
    final = unfitted_copy(estimator, n_estimators=size, theta=grown.theta_, random_state=None)
    final = finished(final, model_of(grown), training)
    spread = min(again), max(again)
    return Growth(final, size, needed[-1] <= size, tuple(sizes[1:]), tuple(needed), spread)


def _estimator_of_size(
    sums: HeldOutSums, training: Training, confidence: float, tolerance: float
) -> tuple[int, Callable[[Array], float]]:
    """Count the rows with several votes, and make a function from a sample of those to a size."""
    heard, outputs = sums.voters > 1, training.targets.out_columns
    if not heard.any():
        raise ValueError("no row has two votes yet: raise min_members, or pass X_unlabelled")
    if training.targets.classes:
        counts = sums.sums[heard]
        return len(counts), lambda rows: max(_size(counts[rows, k], confidence) for k in outputs)
    deviations = (training.y - np.average(training.y, 0, training.weights)) / sums.unit
    scale = np.average(deviations**2, axis=0, weights=training.weights)
    relative = sums.variances() / np.where(np.ptp(deviations, axis=0) * scale > 0, scale, np.inf)
    return len(relative), lambda rows: max(_size_for(v, tolerance) for v in relative[rows].T)


def _size_for(variances: Array, tolerance: float) -> float:
    """The size depends on each row's variance alone, so two answers that have it stand for all."""
    gap = np.sqrt(np.maximum(variances, 0) / 2)
    try:
        return stats.regression_size(Predictions(np.array([-gap, gap])), tolerance)
    except ValueError:  # no size reaches so small a tolerance
        return math.inf


def _size(counts: Array, confidence: float) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", stats.FewVotesWarning)  # its advice is what we are doing
        return stats.ensemble_size(counts=counts, confidence=confidence).n_members or math.inf
