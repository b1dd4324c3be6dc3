"""Fit an estimator again without some rows, so that those rows can judge it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..data.training import Training, digest_of
from ..model.holder import threads_of
from ..model.learn import learn
from ..model.model import Model
from ..model.new_rows import NewRows
from ..model.out_of_bag import HeldOut, Trial, new_rows_trial
from ..theta import Theta
from ..theta.members import MemberThetas
from .estimator import Estimator, recipe_of, with_chances
from .fewer_rows import for_fewer_rows


class Refits:
    """Judges a grown model's rows by refits of its estimator. Each answer is worked out once."""

    def __init__(self, estimator: Estimator, model: Model, training: Training) -> None:
        self._estimator, self._training, self._hard = estimator, training, model.decision.hard
        self._thetas = model.provenance.require_grown("way to be fitted again").thetas
        self.seed = self._thetas[0].whole.seed
        coverage = model.decision.coverage
        self.answers = {} if coverage is None else coverage.refits

    def on_new_rows(self, kind: NewRows) -> HeldOut:
        return self.on_folds(kind.folds, kind.most_members)

    def on_folds(self, folds: list[Array], most_members: int | None = None) -> HeldOut:
        key = self._hard, most_members, *map(digest_of, folds)
        if key not in self.answers:
            trials, n_jobs = self.trials(folds, most_members), threads_of(self._estimator)
            self.answers[key] = HeldOut.of(trials, self._training, self._hard, n_jobs, votes=True)
        return self.answers[key]

    def trials(self, folds: list[Array], most_members: int | None = None) -> Iterator[Trial]:
        thetas = self._thetas.take(slice(most_members))
        return fold_trials(self._estimator, thetas, self._training, folds)


def fold_trials(
    estimator: Estimator,
    thetas: MemberThetas,
    training: Training,
    folds: list[Array],
    first: int = 0,
) -> Iterator[Trial]:
    """For each fold, fit the members from the `first` on to the other rows, under a new seed."""
    is_made_for_all_rows = thetas.sources_by_hand() or thetas.has_node_edits()
    theta = None if is_made_for_all_rows else thetas.theta
    for fold, rows in enumerate(folds):
        if training.weights is not None and not np.delete(training.weights, rows).any():
            continue
        rest, left_out = training.without(rows)
        smaller = for_fewer_rows(estimator, training, rest)
        rest = with_chances(smaller, rest if estimator._takes_groups else _ungrouped(rest))
        seed = int(Theta(thetas[0].whole.seed)[fold].stream("seeds").integers(2**53))
        own = MemberThetas.of(theta, seed, len(thetas)).take(slice(first, None))
        model = learn(recipe_of(smaller, rest), rest, own, n_threads=threads_of(estimator))
        yield new_rows_trial(model, left_out, rows)


def _ungrouped(training: Training) -> Training:
    return replace(training, groups=None)
