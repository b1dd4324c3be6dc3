"""The protocol of *On the Independence of the Individual Predictions in Parallel Randomized
Ensembles* (Hernández-Lobato, Martínez-Muñoz and Suárez), and the table that it published."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..base.our_stats import stats
from ..base.parallel import Progress
from ..base.parameters import unfitted_copy
from ..base.printing import Printout, Result
from ..data.given import indexable, take_rows
from ..engine.growing import GROWING
from ..estimators.ensemble import ClassifierEnsemble
from ..estimators.estimator import training_for
from ..theta import Stream, Theta
from ..votes import Votes
from ._train_test import row_options

__all__ = ["HalfSplits", "half_splits"]

_SECONDS_A_TREE = 0.004  # in NumPy, on the smallest of the paper's data sets

MEASURES = ("share_difficult", "error_difficult", "error_rest", "error_total")


class Spread(NamedTuple):
    """A mean and a standard deviation over splits, in percent; NaN where there are too few."""

    mean: float
    std: float


def _row(*cells: tuple[float, float]) -> dict[str, Spread]:
    return {measure: Spread(*cell) for measure, cell in zip(MEASURES, cells, strict=True)}


# For a random forest of 1000 trees. Our copy of the paper gives Pima 25.9% difficult, which the
# errors in the same row contradict: they imply 5.9%.
PUBLISHED = {
    "breast_cancer": _row((0.6, 0.4), (46.6, 37.4), (2.7, 0.7), (3.0, 0.7)),
    "ionosphere": _row((1.5, 1.0), (43.4, 36.1), (6.2, 1.5), (6.8, 1.6)),
    "sonar": _row((9.5, 3.0), (47.5, 16.6), (16.9, 4.7), (19.9, 4.5)),
    "pima": _row((5.9, 1.2), (49.8, 9.9), (22.5, 1.7), (24.1, 1.6)),
}


@dataclass(frozen=True, eq=False, repr=False)
class HalfSplits(Result):
    """The result of `half_splits`. Everything is measured on the test halves.

    Attributes
    ----------
    classes
        The sorted labels.
    reports
        Each split's `stats.difficulty_report`.
    error_by_margin
        `stats.error_by_margin` of all splits together, for Figure 3.
    factorization
        With `pairs=True`, `stats.factorization` of the first split, for Figure 1.
    error_factorizations
        With `pairs=True`, each split's `stats.error_factorization`, for Figure 2.
    """

    classes: np.ndarray
    reports: tuple[stats.DifficultyReport, ...]
    error_by_margin: stats.ErrorByMargin
    factorization: stats.Factorization | None
    error_factorizations: tuple[stats.ErrorFactorization, ...]

    @property
    def summary(self) -> dict[str, Spread]:
        """A row of the paper's table. A split without a difficult instance has no error on them,
        and is left out of that one mean; so is a split with nothing else for `error_rest`."""
        return {
            measure: _spread(getattr(report, measure) for report in self.reports)
            for measure in MEASURES
        }

    def _printout(self) -> Printout:
        rows = ([name, *spread] for name, spread in self.summary.items())
        return Printout(f"HalfSplits ({len(self.reports)} splits)", ["%", "mean", "sd"], rows)


def half_splits(
    estimator: ClassifierEnsemble,
    X: TableLike,
    y: TargetLike,
    *,
    n_splits: int = 100,
    seed: int = 0,
    pairs: bool = False,
    progress: str | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
) -> HalfSplits:
    """Run the paper's protocol: fit on a random half of the rows, and test the votes on the rest.

    Splits are not stratified, and an odd row goes to the test half. The votes are hard votes.

    Parameters
    ----------
    estimator
        One of our classifier ensembles, of which copies are fitted. The paper uses a forest of 1000
        trees.
    X, y, sample_weight, groups, ids
        As for `fit`. A group stays whole in one half.
    n_splits
        How often to split, fit and test.
    seed
        Each split's rows and its ensemble's seed depend only on this and the split's number.
    pairs
        Whether to estimate the joint probabilities of Figures 1 and 2 as well.
    progress
        The label of a counter on standard error, or None for no counter.

    Returns
    -------
    HalfSplits
        Each split's `stats.difficulty_report`, and what the figures need.
    """
    if not isinstance(estimator, ClassifierEnsemble):
        raise TypeError(f"estimator must be one of our classifier ensembles, not {estimator!r}")
    n_splits = checks.integer("n_splits", n_splits, 1)
    theta = Theta(checks.integer("seed", seed, 0))
    training, table = training_for(estimator, X, y, sample_weight, groups, ids), indexable(X)
    targets, labels = training.targets, training.targets.decode(training.y)
    units = np.arange(len(labels)) if training.groups is None else training.groups
    if units.max() == 0:
        raise ValueError("one row, or one group, cannot be split into halves")
    if targets.n_outputs > 1 or targets.class_counts[0] < 2:
        raise ValueError("the protocol needs one column of labels, with two classes or more")
    classes, truth = targets.classes[0], training.y[:, 0]

    GROWING.expect(n_splits * getattr(estimator, "n_estimators", 1) * _SECONDS_A_TREE)
    reports, margins, errors, joint = [], [], [], None
    with Progress(progress or "", n_splits, progress is not None) as counter:
        for split in range(n_splits):
            train, test = _halves(units, theta[split].stream("halves"))
            own_seed = int(theta[split].stream("seeds").integers(2**53))
            model = unfitted_copy(estimator, random_state=own_seed)
            model.fit(take_rows(table, train), labels[train], **row_options(model, training, train))
            votes = model.votes(take_rows(table, test))
            if len(votes.classes) < len(classes):
                checks.warn("some training halves lack a rare class altogether")
            codes = np.searchsorted(classes, votes.classes)[votes.codes]
            votes = Votes(codes, np.arange(len(classes)))
            reports.append(stats.difficulty_report(votes, truth[test]))
            margins.append(stats.error_by_margin(votes, truth[test]))
            if pairs:
                joint = joint or stats.factorization(votes)
                errors.append(stats.error_factorization(votes, truth[test]))
            counter.advance()
    return HalfSplits(classes, tuple(reports), _pooled(margins), joint, tuple(errors))


def _halves(units: Array, stream: Stream) -> tuple[Array, Array]:
    """Shuffle the units, which are rows or groups, and give the rows of each half of them."""
    n_units = int(units.max()) + 1
    place = np.argsort(stream.permutation(n_units))[units]
    order = np.argsort(place, kind="stable")
    n_train = np.count_nonzero(place < n_units // 2)
    return order[:n_train], order[n_train:]


def _spread(fractions: Iterable[float]) -> Spread:
    percents = [100 * fraction for fraction in fractions if not math.isnan(fraction)]
    return Spread(
        float(np.mean(percents)) if percents else math.nan,
        float(np.std(percents, ddof=1)) if len(percents) > 1 else math.nan,
    )


def _pooled(margins: list[stats.ErrorByMargin]) -> stats.ErrorByMargin:
    n_instances = np.sum([margin.n_instances for margin in margins], axis=0)
    n_errors = np.sum([margin.n_errors for margin in margins], axis=0)
    error = n_errors / np.where(n_instances > 0, n_instances, np.nan)
    return replace(margins[0], error=error, n_instances=n_instances, n_errors=n_errors)
