"""Fit an estimator again without some rows, so that those rows can judge it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..base.wording import listed
from ..data.training import Training
from ..model.calibration import Calibration, calibration_rows
from ..model.holder import threads_of, votes_hard
from ..model.learn import learn
from ..model.model import Model
from ..model.out_of_bag import (
    FOLDS,
    HeldOutSums,
    NoRowOut,
    Trial,
    deal_folds,
    new_rows_trial,
    out_of_bag_trials,
)
from ..theta import Theta
from ..theta.members import MemberThetas
from .estimator import Estimator, recipe_of, with_chances

_LEAST_OUT = 0.1  # the share of the members that must leave out each class's average row


def folds_of(training: Training, groups: Array | None, seed: int) -> list[Array]:
    strata = training.y[:, 0] if training.targets.has_classes else np.zeros(len(training.y))
    return deal_folds(strata, groups, FOLDS, Theta(seed)[0].stream("folds"))


def fold_trials(
    estimator: Estimator, thetas: MemberThetas, training: Training, folds: list[Array], seed: int
) -> Iterator[Trial]:
    """For each fold, fit as many members as there are θ to the other rows, under a new seed."""
    is_made_for_all_rows = thetas.sources_by_hand() or thetas.has_node_edits()
    theta = None if is_made_for_all_rows else thetas.theta
    for fold, rows in enumerate(folds):
        rest, left_out = training.without(rows)
        rest = with_chances(estimator, rest)
        own_seed = int(Theta(seed)[fold].stream("seeds").integers(2**53))
        own = MemberThetas.of(theta, own_seed, len(thetas))
        model = learn(recipe_of(estimator, rest), rest, own, n_threads=threads_of(estimator))
        yield new_rows_trial(model, left_out, rows)


def check_can_calibrate(training: Training) -> None:
    if training.targets.n_outputs > 1:
        raise ValueError("calibrate=True takes one output: fit a model for each column of y")
    if rare := training.targets.classes[0][np.bincount(training.y[:, 0]) < 2].tolist():
        raise ValueError(
            f"calibrate=True needs two rows or more of each class, but {listed(rare)} has one: "
            "merge it with another class, or remove it"
        )


def with_calibration(estimator: Estimator, model: Model, training: Training) -> Model:
    """Calibrate a model out of bag if it leaves rows out, and else on folds."""
    hard, truth = votes_hard(estimator), training.y[:, 0]
    rows, weights = calibration_rows(truth, training.weights)

    def summed(trials: Iterable[Trial]) -> HeldOutSums:
        sums = HeldOutSums(model.targets, model.n_rows, hard)
        for trial in trials:
            sums.add(trial, threads_of(estimator))
        return sums

    is_enough = False
    with suppress(NoRowOut):
        sums = summed(out_of_bag_trials(model, training.data, rows=rows))
        spare_voters = np.bincount(truth[rows], sums.voters[rows] - _LEAST_OUT * model.size)
        is_enough = bool(spare_voters.min() >= 0)
    if not is_enough:
        seed = model.thetas[0].whole.seed
        folds = folds_of(training, training.groups, seed)
        if len(folds) < 2:
            raise ValueError("calibrate=True needs two groups or more, to judge one by the others")
        sums = summed(fold_trials(estimator, model.thetas, training, folds, seed))
    judged = sums.voters[rows] > 0
    rows, weights = rows[judged], weights[judged]
    calibration = Calibration.fitted(sums.means()[rows], truth[rows], weights, hard)
    return replace(model, calibration=calibration)
