"""Judge each training row by members that never saw it.

Out-of-bag votes and cross-validation are one mechanism here: a series of trials, whose answers
`HeldOutSums` adds up.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array, unit_of
from ..base.parallel import run_all, slices, thread_count
from ..data.targets import Targets
from ..data.training import Data, Training, table_of
from ..votes import NO_VOTE, code_dtype
from .draws import as_held_out, counts_in_blocks
from .model import Model
from .scores import default_score


class NoRowOut(ValueError):
    def __init__(self, step: str = "") -> None:
        step = (
            step
            or "sample the rows (bootstrap=True, or max_samples below 1), or use cross-validation"
        )
        super().__init__(f"no row is out of bag, since every member learns from all rows: {step}")

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, self.args


class Trial(NamedTuple):
    """Some members, and rows that they are to judge."""

    model: Model
    X: Array  # coded as that model takes it
    in_bag: Array  # (members, rows of X): whether the member learned from the row
    rows: slice | Array = slice(None)  # which of all the rows these are
    first: int = 0  # the number of the first member in its ensemble


def out_of_bag_trials(
    model: Model, data: Data, step: str = "", rows: slice | Array = slice(None)
) -> Iterator[Trial]:
    """Give blocks of members with the training rows. `step` is the advice if no row is left out."""
    any_out, X = False, as_held_out(model, table_of(data))[rows]
    model.members.expect(len(X), type(X))
    for some, counts in counts_in_blocks(model, data):
        any_out = any_out or not counts.all()
        yield Trial(model.take(some), X, counts[:, rows] > 0, rows, some.start)
    if not any_out:
        raise NoRowOut(step)


def new_rows_trial(model: Model, X: Array, rows: slice | Array = slice(None)) -> Trial:
    return Trial(model, X, np.broadcast_to(False, (model.size, len(X))), rows)


class HeldOutSums:
    """For each row, the running sums of its voters' class shares, `hard` votes or predictions.

    Given a regression's `y`, it also sums their squares. Predictions are then shifted by y's centre
    and divided by a `unit` near its range, so that nothing cancels or overflows.
    """

    def __init__(self, targets: Targets, n_rows: int, hard: bool, y: Array | None = None) -> None:
        self.targets, self.voters = targets, np.zeros(n_rows, np.int64)
        self.sums = np.zeros((n_rows, targets.n_out_columns))
        self.squares = np.zeros((n_rows, 0 if targets.has_classes else targets.n_out_columns))
        self.centre, self.unit = np.zeros(1), np.ones(1)
        self._asks_each = hard if targets.has_classes else y is not None
        if y is not None and not targets.has_classes:
            self.centre = y.min(axis=0) / 2 + y.max(axis=0) / 2
            self.unit = unit_of(y - self.centre, axis=0)

    def add(self, trial: Trial, n_jobs: Any = None) -> None:
        model, members = trial.model, trial.model.members
        places = np.arange(len(self.voters))[trial.rows]
        columns = np.arange(self.sums.shape[1])
        if model.targets.n_out_columns < len(columns):  # a fold may lack a rare class
            columns = np.searchsorted(self.targets.classes[0], model.targets.classes[0])

        def add_rows(rows: slice) -> None:
            X, in_bag, cells = trial.X[rows], trial.in_bag[:, rows], np.ix_(places[rows], columns)
            sums = self.sums[cells]
            if not self._asks_each:
                members.add_values(X, sums, in_bag)
            else:
                self._add_answers(model, X, ~in_bag, sums, places[rows])
            self.sums[cells] = sums

        blocks = slices(len(places), model.block_rows(trial.X))
        if not members.threads_help:
            add_rows(blocks.pop())  # which may load the kernels
        run_all(add_rows, blocks, thread_count(n_jobs) if members.threads_help else 1)
        self.voters[places] += model.size - trial.in_bag.sum(axis=0)

    def _add_answers(self, model: Model, X: Array, votes: Array, sums: Array, rows: Array) -> None:
        for output, columns in enumerate(model.targets.out_columns):
            answers = model.members.answers(X, output)
            if self.targets.has_classes:
                cells = np.arange(len(X)) * sums.shape[1] + columns.start + answers
                sums += np.bincount(cells[votes], minlength=sums.size).reshape(sums.shape)
            else:
                offsets = (answers - self.centre[output]) / self.unit[output] * votes
                sums[:, output] += offsets.sum(axis=0)
                self.squares[rows, output] += (offsets**2).sum(axis=0)

    def means(self, rows: slice | Array = slice(None)) -> Array:
        """Give what `Model.means` would from each row's voters, and NaN for a row without any."""
        voters = np.where(self.voters > 0, self.voters, np.nan)[rows, None]
        means = self.sums.take(np.arange(len(self.sums))[rows], axis=0)  # the only copy
        means /= voters
        means *= self.unit
        means += self.centre
        return means

    def variances(self) -> Array:
        """Give the variance of a member's prediction in `unit`², for rows with several voters."""
        heard = self.voters > 1
        return self._squared_distances()[heard] / (self.voters[heard, None] - 1)

    def deviations(self) -> Array:
        """Give the standard deviation of the voters' predictions, which is 0 without voters."""
        return np.sqrt(self._squared_distances() / np.maximum(self.voters, 1)[:, None]) * self.unit

    def _squared_distances(self) -> Array:
        return np.maximum(self.squares - self.sums**2 / np.maximum(self.voters, 1)[:, None], 0)


class HeldOut(NamedTuple):
    """What members said of rows that they never saw. Only rows with voters and weight are here."""

    rows: Array
    truth: Array  # class codes or numbers
    weights: Array
    voters: Array
    means: Array  # (rows, output columns), under the model's voting
    deviations: Array  # of the voters' predictions; for classes, 0
    votes: Array | None  # (rows, classes) of hard votes, if they were asked for

    @classmethod
    def of(
        cls, trials: Iterable[Trial], training: Training, hard: bool, n_jobs: Any, votes: bool
    ) -> HeldOut:
        """Sum the answers of trials on a training set with one output."""
        targets, n_rows = training.targets, len(training.y)
        sums = counts = HeldOutSums(targets, n_rows, hard, training.y)
        if votes and targets.has_classes and not hard:
            counts = HeldOutSums(targets, n_rows, hard=True)
        for trial in trials:
            sums.add(trial, n_jobs)
            if counts is not sums:
                counts.add(trial, n_jobs)
        weights = np.ones(n_rows) if training.weights is None else training.weights
        rows = np.flatnonzero((sums.voters > 0) & (weights > 0))
        hard_votes = counts.sums.astype(np.int32)[rows] if votes and targets.has_classes else None
        del counts  # with many classes, it is large
        return cls(
            rows,
            training.y[rows, 0],
            weights[rows],
            sums.voters[rows],
            sums.means(rows),
            np.zeros(len(rows)) if targets.has_classes else sums.deviations()[rows, 0],
            hard_votes,
        )

    @classmethod
    def from_means(cls, training: Training, rows: Array, means: Array) -> HeldOut:
        """Take the answers of a model whose members do not count one by one."""
        weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
        kept = weights > 0
        rows, weights, means = rows[kept], weights[kept], means[kept]
        voters, deviations = np.ones(len(rows), np.int64), np.zeros(len(rows))
        return cls(rows, training.y[rows, 0], weights, voters, means, deviations, None)


def oob_answers(
    model: Model, data: Data, output: int, n_jobs: Any, rows: slice | Array = slice(None)
) -> Array:
    """Give each member's vote or prediction on training rows: -1 or NaN where it drew the row."""
    n_classes = model.targets.class_counts[output]
    kind, nothing = (code_dtype(n_classes), NO_VOTE) if n_classes else (np.dtype(float), np.nan)
    X = as_held_out(model, table_of(data))[rows]
    answers = model.by_rows(lambda X: model.members.answers(X, output).astype(kind), X, n_jobs, 1)
    for trial in out_of_bag_trials(model, data):
        answers[trial.first :][: trial.model.size][trial.in_bag[:, rows]] = nothing
    return answers


def with_oob_results(
    model: Model, training: Training, metric: Callable[..., float] | None, n_jobs: Any
) -> Model:
    """The model with its out-of-bag means and their score, by `metric(y_true, y_predicted)`."""
    sums = HeldOutSums(model.targets, model.n_rows, model.decision.hard)
    for trial in out_of_bag_trials(model, training.data):
        sums.add(trial, n_jobs)
    return with_oob_means(model, training, sums.means(), metric)


def with_oob_means(
    model: Model, training: Training, means: Array, metric: Callable[..., float] | None
) -> Model:
    """Add each training row's mean answer out of bag to the model, and their score."""
    targets, has_voters = model.targets, ~np.isnan(means[:, 0])
    if not has_voters.all():
        checks.warn(
            f"{(~has_voters).sum()} of {model.n_rows} rows were never out of bag: they are NaN and "
            "left out of oob_score_. Some inputs do not have OOB scores until you use more members"
        )
    weights = training.weights
    counts = has_voters if weights is None else has_voters & (weights > 0)
    truth, predicted = training.y[counts], model.decision.choose(means[counts], targets)
    weights = None if weights is None else weights[counts]
    if not counts.any():
        checks.warn("no row with weight was out of bag, so oob_score_ is NaN")
        score = np.nan
    elif metric is None:
        score = default_score(targets, truth, predicted, weights)
    else:
        options = {"sample_weight": weights} if weights is not None and _weighs(metric) else {}
        score = metric(targets.decode(truth), targets.decode(predicted), **options)
    results: Any = {"oob_values": model.decision.probabilities(means), "oob_score": float(score)}
    return replace(model, provenance=replace(model.provenance.require_bags(), **results))


def _weighs(metric: Callable[..., float]) -> bool:
    try:
        return "sample_weight" in inspect.signature(metric).parameters
    except ValueError:  # compiled, and without a signature
        return False


def require_out_of_bag(model: Model) -> tuple[Array, float]:
    """Return the stored means and their score."""
    fit = model.provenance.require_bags()
    if fit.oob_values is None or fit.oob_score is None:
        raise AttributeError(
            "there are no out-of-bag results: fit with oob_score=True. A slice does not take "
            "them along, so fit it too"
        )
    return fit.oob_values, fit.oob_score
