"""Grow an ensemble until its own votes say that more members would change little."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, as_floats, unit_of
from ..base.our_stats import stats
from ..base.parallel import slices
from ..base.parameters import unfitted_copy
from ..base.progress import Progress
from ..data.training import Training
from ..estimators.ensemble import SupervisedEnsemble
from ..estimators.estimator import finished, training_for
from ..model.holder import model_of
from ..model.model import Model
from ..model.out_of_bag import bags, no_row_out_error
from ..predictions import Predictions
from ..theta import Theta
from ._results import Printout, Result
from ._subjects import require_ours, seeded

_ANSWERS_A_BLOCK = 2**22
_RESAMPLES = 39  # the least and the greatest of 39 enclose 95%


@dataclass(frozen=True, eq=False, repr=False)
class Growth(Result):
    """The result of `grow_until_stable`.

    Attributes
    ----------
    estimator : the fitted ensemble, equal to one that was fitted at its final size in one go.
    n_members : that size.
    stable : whether it is large enough; False if `max_members` ended the growth.
    sizes : the size in each round.
    needed : the size that each round's votes asked for; infinite if it is beyond all estimates.
    needed_interval : the last round's 95% interval, `(low, high)`, from resampling the rows.
    """

    estimator: Any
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
    estimator: Any,
    X: Any,
    y: Any,
    X_unlabelled: Any = None,
    *,
    confidence: float = 0.99,
    tolerance: float = 0.05,
    min_members: int = 101,
    max_members: int = 10_001,
    seed: int = 0,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = False,
) -> Growth:
    """Fit a copy of an ensemble, and add members until its predictions have settled.

    Each round estimates the size needed, and grows toward it by a factor from 1.25 to 2. No member
    is fitted twice. A warning says if `max_members` were not enough. Settled is not correct.

    Parameters
    ----------
    estimator
        One of our ensembles. Its `n_estimators` plays no part.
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
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    tally = _Tally(training, X_unlabelled)

    sizes, needed = [0], []
    with Progress("grow_until_stable", size, verbose) as progress:
        while True:
            grown.set_params(n_estimators=size, warm_start=True)
            grown.fit(X, y, sample_weight, groups, ids)
            tally.add(model_of(grown).take(slice(sizes[-1], None)))
            progress.advance(size - sizes[-1])
            n_rows, needed_by = tally.estimate(confidence, tolerance)
            sizes.append(size)
            needed.append(needed_by(np.arange(n_rows)))
            if needed[-1] <= size or size == max_members:
                break
            wanted = min(max(needed[-1], 1.25 * size), 2 * size)
            progress.total = size = min(math.ceil(wanted) | 1, max_members)

    if needed[-1] > size:
        warnings.warn(
            f"the ensemble is not stable at max_members={size}, and needs about {needed[-1]}: "
            "raise max_members, or ask for less",
            stats.FewVotesWarning,
            stacklevel=2,
        )
    stream = Theta(seed)[0].stream("resamples")
    again = [needed_by(stream.integers(n_rows, size=n_rows)) for _ in range(_RESAMPLES)]
    final = unfitted_copy(estimator, n_estimators=size, theta=grown.theta_, random_state=None)
    final = finished(final, model_of(grown), training)
    spread = min(again), max(again)
    return Growth(final, size, needed[-1] <= size, tuple(sizes[1:]), tuple(needed), spread)


class _Tally:
    """Running totals of the members' answers on each row, so that no member is asked twice."""

    def __init__(self, training: Training, unlabelled: Any) -> None:
        self.training, self.out_of_bag = training, unlabelled is None
        self.X = training.schema.as_new_rows(training.X)
        if unlabelled is not None:
            self.X = as_floats(training.schema.read(unlabelled, "the ensemble"))
        self.voters = np.zeros(len(self.X), np.int64)
        # Vote counts; or a regressor's sums and squares, about the mean so that nothing cancels.
        self.sums, self.squares = np.zeros((2, len(self.X), training.targets.n_slots))
        self.centre = np.average(training.y, axis=0, weights=training.weights)
        self.unit = unit_of(training.y - self.centre, axis=0)

    def add(self, model: Model) -> None:
        if not self.out_of_bag:
            for some in slices(model.size, max(1, _ANSWERS_A_BLOCK // len(self.X))):
                self._add(model.take(some), np.ones((some.stop - some.start, len(self.X)), bool))
            return
        for some, in_bag in _bags(model, self.training):
            self._add(model.take(some), ~in_bag)

    def _add(self, model: Model, votes: Array) -> None:
        self.voters += votes.sum(axis=0)
        for rows in slices(len(self.X), model.rows_at_once):
            cast = votes[:, rows]
            for output, slots in enumerate(model.targets.slots):
                answers = model.members.answers(self.X[rows], output)
                if model.targets.classes:
                    counts = self.sums[rows, slots]
                    cells = np.arange(len(counts)) * counts.shape[1] + answers
                    counts += np.bincount(cells[cast], minlength=counts.size).reshape(counts.shape)
                else:
                    offsets = (answers - self.centre[output]) / self.unit[output] * cast
                    self.sums[rows, output] += offsets.sum(axis=0)
                    self.squares[rows, output] += (offsets**2).sum(axis=0)

    def estimate(self, confidence: float, tolerance: float) -> tuple[int, Callable[[Array], float]]:
        """How many rows have two votes or more, and the size needed by any sample of those."""
        training, heard = self.training, self.voters > 1
        if not heard.any():
            raise ValueError("no row has two votes yet: raise min_members, or pass X_unlabelled")
        sums, voters = self.sums[heard], self.voters[heard, None]
        if training.targets.classes:
            slots = training.targets.slots
            return len(sums), lambda rows: max(_size(sums[rows, k], confidence) for k in slots)
        variances = (self.squares[heard] - sums**2 / voters) / (voters - 1)
        deviations = (training.y - self.centre) / self.unit
        scale = np.average(deviations**2, axis=0, weights=training.weights)
        relative = variances / np.where(np.ptp(deviations, axis=0) * scale > 0, scale, np.inf)
        return len(sums), lambda rows: max(_size_for(v, tolerance) for v in relative[rows].T)


def _bags(model: Model, training: Training) -> Iterator[tuple[slice, Array]]:
    try:
        yield from bags(model, training.data)
    except ValueError as error:
        if str(error) != str(no_row_out_error()):
            raise
        raise ValueError(
            "no row is out of bag, since every member learns from all rows: pass X_unlabelled, "
            "rows that are not in X"
        ) from None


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
