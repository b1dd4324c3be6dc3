"""How good a fitted model is, judged only by trees that did not learn from the row in question."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.our_stats import stats
from ..base.parallel import Progress, run_all, thread_count
from ..base.parameters import unfitted_copy
from ..data.given import take_rows
from ..inspection.shuffling import error_rises
from ..model.draws import counts_in_blocks, known_data
from ..model.holder import model_of
from ..model.out_of_bag import (
    HeldOutSums,
    Trial,
    deal_folds,
    new_rows_trial,
    oob_answers,
    out_of_bag_trials,
)
from ..theta import Theta
from ..votes import Predictions, Votes
from .scores import class_scores, number_scores

OUT_OF_BAG, CROSS_VALIDATION = "out-of-bag", "cross-validation"
FOLDS = 5
AGREEMENT = 0.99  # with the infinite ensemble's vote, at which a classifier has enough members
EXCESS = 0.01  # over the infinite ensemble's squared error, at which a regressor has

_FEWEST_VOTES = 10  # a row; with fewer, close calls look unanimous and any size looks enough
# Shuffling costs a prediction for each feature, and a ranking settles long before these run out.
_SHUFFLED_TREES, _SHUFFLED_ROWS = 200, 1000
_HELD_OUT_ANSWERS = 5_000_000  # trees times rows; enough to place any usual quantile


Scores = dict[str, Any]

_FLOOR = 0.05  # of the target's deviation, for rows on which the members agree exactly


class HeldOut(NamedTuple):
    """The out-of-bag answers on a sample of the rows."""

    rows: Array
    answers: Array  # (trees, rows): as `oob_answers` gives them
    unit: float  # the deviation of a target of numbers


@dataclass(frozen=True)
class Assessment:
    source: str  # OUT_OF_BAG or CROSS_VALIDATION
    rows_judged: int
    votes_per_row: int  # the median
    scores: Scores  # shares and classification errors are fractions
    members_needed: float | None  # infinite if no size will do, None if the votes are too few
    importances: Array  # the rise in a tree's error when the feature is shuffled
    held_out: HeldOut | None


def assess(
    estimator: Any,
    X: dict[str, Array],
    y: Array,
    groups: Array | None,
    out_of_bag: bool,
    seed: int,
    n_jobs: int,
) -> Assessment:
    """Assess an estimator that was fitted on the two or more rows of `X` and `y`.

    `groups` are codes from 0. With them, `out_of_bag` says that bags hold whole groups.
    """
    model, theta, bag_groups = model_of(estimator), Theta(seed), groups if out_of_bag else None
    data = known_data(model, X, y, bag_groups)
    # In a tiny table, every one of a few members may happen to draw all the rows.
    out_of_bag = out_of_bag and not all(bags.all() for _, bags in counts_in_blocks(model, data))
    strata = data.y if model.targets.has_classes else np.zeros(len(y))
    folds = [] if out_of_bag else deal_folds(strata, groups, FOLDS, theta[0].stream("folds"))

    def trials() -> Iterator[tuple[int, Trial]]:
        if out_of_bag:
            yield from ((0, trial) for trial in out_of_bag_trials(model, data))
        for fold, rows in enumerate(folds):
            rest = np.delete(np.arange(len(y)), rows)
            own_seed = int(theta[fold].stream("seeds").integers(2**53))
            twin = unfitted_copy(estimator, random_state=own_seed)
            own_groups = None if bag_groups is None else bag_groups[rest]
            twin.fit(take_rows(X, rest), y[rest], groups=own_groups)
            yield fold, new_rows_trial(model_of(twin), twin.encode(take_rows(X, rows)), rows)

    source, rises = OUT_OF_BAG if out_of_bag else CROSS_VALIDATION, []
    sums = HeldOutSums(model.targets, len(y), hard=True, y=data.y[:, None])
    unit = 1.0 if model.targets.has_classes else _deviation(y)
    n_shuffled = min(model.size, _SHUFFLED_TREES // max(1, len(folds)))
    # On a small table the work is mostly Python's, which threads only slow down.
    n_threads = thread_count(n_jobs) if len(y) > _SHUFFLED_ROWS else 1
    with Progress(source, model.size * max(1, len(folds))) as progress:
        for fold, trial in trials():
            sums.add(trial, n_threads)
            shuffle = partial(_rises, trial, y[trial.rows], unit, theta, f"shuffles {fold}")
            members = range(min(trial.model.size, n_shuffled - trial.first))
            rises += [one for one in run_all(shuffle, members, n_threads) if one is not None]
            progress.advance(trial.model.size)

    held_out = None
    if out_of_bag:
        n_sampled = max(2000, _HELD_OUT_ANSWERS // model.size)
        rows = np.sort(theta[0].stream("held out").permutation(len(y))[:n_sampled])
        held_out = HeldOut(rows, oob_answers(model, data, 0, n_jobs, rows), unit)
    if model.targets.has_classes:
        scores, needed = _judge_votes(sums, data.y, hasattr(estimator, "n_estimators"))
    else:
        scores, needed = _judge_numbers(sums, y)
    voters = sums.voters[sums.voters > 0]
    votes_per_row = int(np.median(voters))
    known = needed if votes_per_row >= _FEWEST_VOTES else None
    return Assessment(
        source, len(voters), votes_per_row, scores, known, np.mean(rises, axis=0), held_out
    )


def _deviation(y: Array) -> float:
    span = float(np.ptp(y))
    return span * float(np.std((y - y[0]) / span)) if span > 0 else 1.0


def _rises(trial: Trial, y: Array, unit: float, theta: Theta, source: str, t: int) -> Array | None:
    """Find what shuffling each feature adds to one tree's error. One order serves them all."""
    rows, stream = np.flatnonzero(~trial.in_bag[t]), theta[trial.first + t].stream(source)
    if not len(rows):
        return None
    rows = rows[stream.permutation(len(rows))[:_SHUFFLED_ROWS]]
    member, order = trial.model.take(slice(t, t + 1)), stream.permutation(len(rows))
    truth = member.targets.encode(y[rows], len(rows))  # -1 for a class that the tree's fold lacks

    def shuffles(features: Array) -> Array:
        return np.tile(order, (len(features), 1))

    return error_rises(member, trial.X[rows], truth, shuffles, unit)


def _judge_votes(sums: HeldOutSums, truth: Array, is_ensemble: bool) -> tuple[Scores, float]:
    """Score the held-out votes, and find how many members would be enough."""
    judged, counts = sums.voters > 0, sums.sums.astype(np.int64)
    labels = list(map(str, sums.targets.classes[0].tolist()))
    scores = class_scores(truth[judged], counts[judged].argmax(axis=1), labels)
    if is_ensemble:
        votes: Any = SimpleNamespace(counts=counts, classes=range(len(labels)))
        report = stats.difficulty_report(votes, truth)
        for name in "share_difficult", "error_difficult", "error_rest":
            scores[name] = getattr(report, name)
    # The report says this in its own words.
    with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
        size = stats.ensemble_size(counts=counts, confidence=AGREEMENT)
    return scores, size.n_members or math.inf


def _judge_numbers(sums: HeldOutSums, y: Array) -> tuple[Scores, float]:
    """Do the same for numbers. T members of variance V add V / T to the squared error."""
    unit, judged, heard = float(sums.unit[0]), sums.voters > 0, sums.voters > 1
    truth = (y - sums.centre[0]) / unit
    residuals = sums.sums[:, 0] / np.maximum(sums.voters, 1) - truth
    scores, variance = number_scores(truth[judged], residuals[judged], unit), sums.variances()[:, 0]
    if not heard.any() or variance.mean() < 1e-14:  # the members agree, up to rounding
        return scores, 1
    floor = float(np.mean(residuals[heard] ** 2 - variance / sums.voters[heard]))
    return scores, math.ceil(variance.mean() / (EXCESS * floor)) if floor > 0 else math.inf


def stored_rule(model: Any, y: np.ndarray, held_out: HeldOut, by_class: Any) -> dict[str, Any]:
    y, answers = y[held_out.rows], held_out.answers
    with warnings.catch_warnings():  # too few rows matter only to those who ask for an interval
        warnings.simplefilter("ignore", stats.FewRowsWarning)
        if hasattr(model, "classes_"):
            votes = Votes(answers, model.classes_)
            return stats.set_rule(votes, y, method="oob", by_class=by_class).to_dict()
        floor = _FLOOR * held_out.unit
        return stats.interval_rule(Predictions(answers), y, floor=floor).to_dict()
