"""Choose the size of the resample by out-of-bag error (Martínez-Muñoz and Suárez 2010)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parameters import unfitted_copy
from ..base.printing import Printout, Result
from ..theta.members import MemberThetas
from .candidates import Candidate
from .ensemble import SupervisedEnsemble

RATIOS = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2)


@dataclass(frozen=True, eq=False, repr=False)
class SampleSizeChoice(Result):
    """The fitted `best_estimator`, its `best_ratio`, and the `oob_scores` of all `ratios`."""

    best_estimator: SupervisedEnsemble
    best_ratio: float
    ratios: Array
    oob_scores: Array

    def _printout(self) -> Printout:
        marks = np.where(self.ratios == self.best_ratio, "best", "")
        rows = zip(self.ratios, map("{:.4f}".format, self.oob_scores), marks, strict=True)
        return Printout("Sample sizes", ["ratio", "out-of-bag score", ""], rows)


def choose_sample_size(
    estimator: SupervisedEnsemble,
    X: TableLike,
    y: TargetLike,
    ratios: Sequence[float] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
) -> SampleSizeChoice:
    """Fit a copy of a forest or of bagging for each `max_samples` in `ratios`, and keep the best.

    All copies share one θ, and a tie goes to the smaller ratio. Large ratios leave few voters, so
    use many members. The winner's score is optimistic, since it was chosen for it. This is `tune`
    for one parameter, without its race: each copy gets all members, and is judged by its own
    `oob_score`.

    Parameters
    ----------
    estimator
        One of our ensembles that has `max_samples`. It does not change.
    X, y, sample_weight, groups, ids
        As for `fit`.
    ratios
        The sizes to try, as fractions of the rows. By default they run from 0.05 to 1.2; without
        replacement, to 0.8.

    Returns
    -------
    SampleSizeChoice
        The fitted `best_estimator` and its `best_ratio`, and the `oob_scores` of all `ratios`.
    """
    if not isinstance(estimator, SupervisedEnsemble) or "max_samples" not in estimator.get_params(
        deep=False
    ):
        raise TypeError(
            f"estimator must be one of our ensembles with max_samples, not {estimator!r}"
        )
    params = estimator.get_params(deep=False)
    if ratios is None:
        ratios = [ratio for ratio in RATIOS if params["bootstrap"] or ratio < 1]
    if not isinstance(ratios, Iterable):
        raise TypeError(f"ratios must be a list, such as [0.2, 0.5], not {ratios!r}")
    tried = np.unique([checks.number("each of ratios", ratio, 0) for ratio in ratios])
    if len(tried) == 0 or tried[0] == 0 or (tried[-1] >= 1 and not params["bootstrap"]):
        raise ValueError("ratios must list numbers above 0, and without replacement below 1")
    size = checks.integer("n_estimators", params["n_estimators"], 1)
    theta = MemberThetas.of(estimator.theta, estimator.random_state, size).theta
    shared = {"theta": theta, "random_state": None, "oob_score": estimator.oob_score or True}

    smallest = unfitted_copy(estimator, max_samples=tried[0].item(), **shared)
    first = Candidate.of(smallest, X, (y, sample_weight, groups, ids))

    best, scores = None, list[float]()
    for ratio in tried.tolist():
        fitted = first.with_setting({"max_samples": ratio}).fitted()
        if best is None or fitted.oob_score_ > max(scores):
            best = fitted
        scores.append(fitted.oob_score_)
    assert best is not None
    return SampleSizeChoice(best, float(tried[np.argmax(scores)]), tried, np.array(scores))
