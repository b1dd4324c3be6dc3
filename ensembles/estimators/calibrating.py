"""What `calibrate=True` adds to a fit: a classifier's `Calibration`, and any model's `Coverage`.

Both are learned from answers on rows that the members did not see.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..base.parallel import slices
from ..data.training import Training
from ..model import scores
from ..model.calibration import Calibration, calibration_rows
from ..model.coverage import Beyond, Coverage, Errors, interval_errors, set_errors
from ..model.holder import threads_of
from ..model.model import Model
from ..model.new_rows import (
    DISTINCT,
    NewRows,
    copied_rows,
    folds_of,
    kinds_of_new_rows,
    new_categories,
)
from ..model.out_of_bag import HeldOut, NoRowOut, out_of_bag_trials
from ..model.shares import in_blocks
from .estimator import Estimator
from .folds import Refits

_CELLS_AT_ONCE, _CELLS_KEPT = 2**19, 2**22  # of rows times classes
_LEAST_OUT = 0.1  # the share of the members that must leave out each class's average row
_ENOUGH_ERRORS = 10_000  # of a regression, to place any usual quantile
_ENOUGH_VOTERS = 10  # the deviation of fewer is mostly noise, and would make intervals too wide
_FLOOR = 0.05  # of the target's deviation, for rows on which the members agree exactly


def check_can_calibrate(training: Training) -> None:
    if training.targets.n_outputs > 1:
        raise ValueError("calibrate=True takes one output: fit a model for each column of y")
    if (len(training.y) if training.weights is None else np.count_nonzero(training.weights)) < 2:
        raise ValueError("calibrate=True needs two rows or more, to judge one by the others")


def calibrated(estimator: Estimator, model: Model, training: Training) -> Model:
    """Calibrate a model out of bag where that is honest, and else on folds."""
    refits = Refits(estimator, model, training)
    kinds = list(kinds_of_new_rows(training, refits.seed))
    usual = None
    if kinds and kinds[0].name == DISTINCT and copied_rows(training) is not None:
        usual = refits.on_new_rows(kinds[0])  # out of bag, a row is judged by its own copies
    usual = usual or _out_of_bag(model, training, threads_of(estimator))
    usual = usual or refits.on_folds(folds_of(training, training.groups, refits.seed))
    if not len(usual.rows):
        raise ValueError("calibrate=True found no row with weight to judge by: give more rows")
    if training.targets.has_classes:
        rows, weights = calibration_rows(usual.truth, usual.weights)
        hard = model.decision.hard
        calibration = Calibration.fitted(usual.means[rows], usual.truth[rows], weights, hard)
        model = model.deciding(calibration=calibration)
    kinds += new_categories(model, training, usual, refits.seed)
    new = [(kind, refits.on_new_rows(kind)) for kind in kinds if kind.column is not None]
    coverage = coverage_of(model, training, usual, new)
    # `assess` would otherwise fit these again, which it must where they are too large to hold.
    kept = {key: one for key, one in refits.answers.items() if one.means.size <= _CELLS_KEPT}
    return model.deciding(coverage=replace(coverage, refits=kept))


def _out_of_bag(model: Model, training: Training, n_jobs: int) -> HeldOut | None:
    """Judge a sample of the rows out of bag. Give None if too few members leave them out."""
    truth, weights = training.y[:, 0], np.zeros(model.n_rows)
    if training.targets.has_classes:
        rows, own_weights = calibration_rows(truth, training.weights)
        weights[rows], strata = own_weights, truth
    else:
        rows = np.flatnonzero(np.ones(len(truth)) if training.weights is None else training.weights)
        order = model.thetas[0].whole[0].stream("held out").permutation(len(rows))
        rows = np.sort(rows[order[:_ENOUGH_ERRORS]])
        weights[rows], strata = 1.0, np.zeros(len(truth), int)
    with suppress(NoRowOut):
        found = _judged(model, training, np.sort(rows), weights, n_jobs)
        needed = _LEAST_OUT * model.size * np.bincount(strata[rows])
        if (np.bincount(strata[found.rows], found.voters, len(needed)) >= needed).all():
            return found
    return None


def _judged(model: Model, training: Training, rows: Array, weights: Array, n_jobs: int) -> HeldOut:
    """Judge these rows out of bag. The shares of many classes come as a sparse matrix."""
    blocks = slices(len(rows), max(1, _CELLS_AT_ONCE // training.targets.n_out_columns))

    def judge(some: Array) -> HeldOut:
        trials = out_of_bag_trials(model, training.data, rows=some)
        own = (trial._replace(rows=slice(None)) for trial in trials)
        sample = replace(training, y=training.y[some], weights=weights[some])
        found = HeldOut.of(own, sample, model.decision.hard, n_jobs, votes=False)
        return found._replace(rows=some[found.rows])

    if len(blocks) == 1:
        return judge(rows)
    from scipy import sparse

    parts = [
        part._replace(means=sparse.csr_array(part.means))
        for part in (judge(rows[block]) for block in blocks)
    ]
    names = "rows", "truth", "weights", "voters", "deviations"
    by_row = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return HeldOut(**by_row, means=sparse.vstack([part.means for part in parts], "csr"), votes=None)


def coverage_of(
    model: Model, training: Training, usual: HeldOut, new: Sequence[tuple[NewRows, HeldOut]]
) -> Coverage:
    """Keep the errors on rows like the training rows, and on each kind that can be told."""
    beyond = [
        # Far from the rows that they know, members agree no less than elsewhere.
        Beyond(kind.column, kind.last, _errors(model, training, found, is_scaled=False))
        for kind, found in worst_first(model, new)
        if kind.column is not None
    ]
    is_scaled = model.provenance.are_independent and bool(np.median(usual.voters) >= _ENOUGH_VOTERS)
    return Coverage(_errors(model, training, usual, is_scaled), tuple(beyond))


def worst_first(
    model: Model, new: Sequence[tuple[NewRows, HeldOut]]
) -> list[tuple[NewRows, HeldOut]]:
    """Order kinds of new rows by the model's error on them, and leave out those not judged."""

    def error(pair: tuple[NewRows, HeldOut]) -> float:
        found = pair[1]
        chosen = [model.decision.choose(own, model.targets) for _, own in in_blocks(found.means)]
        predicted = np.concatenate(chosen)[:, 0]
        score = scores.error_rate if model.targets.has_classes else scores.root_squared_error
        return score(found.truth, predicted, found.weights)

    return sorted((pair for pair in new if len(pair[1].rows)), key=error, reverse=True)


def _errors(model: Model, training: Training, found: HeldOut, is_scaled: bool) -> Errors:
    if training.targets.has_classes:
        of_truth = [
            model.decision.probabilities(shares)[np.arange(len(shares)), found.truth[rows]]
            for rows, shares in in_blocks(found.means)
        ]
        return set_errors(np.concatenate(of_truth), found.truth, found.means.shape[1], model.size)
    y = training.y[:, 0] if training.weights is None else training.y[training.weights > 0, 0]
    sizes, least = np.abs(found.truth - found.means[:, 0]), 0.0 if y.min() >= 0 else None
    if not is_scaled:
        return interval_errors(sizes, model.size, None, least)
    floor = _FLOOR * deviation_of(y)
    return interval_errors(sizes / (found.deviations + floor), model.size, floor, least)


def deviation_of(y: Array) -> float:
    """Compute a target's standard deviation at any magnitude. It is 1 for a constant target."""
    span = float(np.ptp(y))
    return span * float(np.std((y - y[0]) / span)) if span > 0 else 1.0
