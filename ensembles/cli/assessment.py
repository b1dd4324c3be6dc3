"""How good a fitted model is, judged only by trees that did not learn from the row in question."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.our_stats import stats
from ..base.parallel import Progress, run_all
from ..data import times
from ..data.targets import Targets, brier_losses
from ..data.training import Training
from ..estimators.folds import fold_trials, folds_of
from ..inspection.shuffling import error_rises
from ..model.calibration import Calibration, calibration_rows
from ..model.draws import counts_in_blocks
from ..model.holder import model_of, threads_of
from ..model.out_of_bag import HeldOutSums, Trial, oob_answers, out_of_bag_trials
from ..theta import Theta
from ..votes import Predictions, Votes
from .scores import class_scores, number_scores, probability_scores, scores_of_numbers

OUT_OF_BAG, CROSS_VALIDATION = "out-of-bag", "cross-validation"
AGREEMENT = 0.99  # with the infinite ensemble's vote, at which a classifier has enough members
EXCESS = 0.01  # over the infinite ensemble's squared error, at which a regressor has

_FEWEST_VOTES = 10  # a row; with fewer, close calls look unanimous and any size looks enough
# Shuffling costs a prediction for each feature, and a ranking settles long before these run out.
_SHUFFLED_TREES, _SHUFFLED_ROWS = 200, 1000
_HELD_OUT_ANSWERS = 5_000_000  # trees times rows; enough to place any usual quantile
_MANY_REPEATS, _REFITTED_TREES, _FEWEST_LATER_ROWS = 0.05, 100, 10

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
    calibration: Calibration | None  # of the leaves' shares


def assess(
    estimator: Any, training: Training, groups: Array | None, out_of_bag: bool, costs: Array | None
) -> Assessment:
    """Assess an estimator that was fitted on these two or more rows.

    `groups` are codes from 0. With them, `out_of_bag` says that bags hold whole groups.
    """
    model, seed, n_jobs = model_of(estimator), estimator.random_state, threads_of(estimator)
    data, theta, y = training.data, Theta(seed), training.targets.decode(training.y)
    # In a tiny table, every one of a few members may happen to draw all the rows.
    out_of_bag = out_of_bag and not all(bags.all() for _, bags in counts_in_blocks(model, data))
    folds = [] if out_of_bag else folds_of(training, groups, seed)
    trials: Iterable[tuple[int, Trial]] = ((0, one) for one in out_of_bag_trials(model, data))
    if folds:
        trials = enumerate(fold_trials(estimator, model.thetas, training, folds, seed))

    source, rises = OUT_OF_BAG if out_of_bag else CROSS_VALIDATION, []
    sums = HeldOutSums(model.targets, len(y), hard=True, y=data.y[:, None])
    shares = HeldOutSums(model.targets, len(y), hard=False)
    unit = 1.0 if model.targets.has_classes else _deviation(y)
    n_shuffled = min(model.size, _SHUFFLED_TREES // max(1, len(folds)))
    # On a small table the work is mostly Python's, which threads only slow down.
    n_threads = n_jobs if len(y) > _SHUFFLED_ROWS else 1
    with Progress(source, model.size * max(1, len(folds))) as progress:
        for fold, trial in trials:
            sums.add(trial, n_threads)
            if model.targets.has_classes:
                shares.add(trial, n_threads)
            shuffle = partial(_rises, trial, y[trial.rows], unit, theta, f"shuffles {fold}")
            members = range(min(trial.model.size, n_shuffled - trial.first))
            rises += [one for one in run_all(shuffle, members, n_threads) if one is not None]
            progress.advance(trial.model.size)

    held_out = calibration = None
    if out_of_bag:
        n_sampled = max(2000, _HELD_OUT_ANSWERS // model.size)
        rows = np.sort(theta[0].stream("held out").permutation(len(y))[:n_sampled])
        held_out = HeldOut(rows, oob_answers(model, data, 0, n_jobs, rows), unit)
    if model.targets.has_classes:
        scores, needed = _judge_votes(sums, data.y, hasattr(estimator, "n_estimators"))
        calibration, more, settled = _judge_shares(shares, data.y, costs)
        scores, needed = scores | more, max(needed, settled)
    else:
        scores, needed = _judge_numbers(sums, y)
    voters = sums.voters[sums.voters > 0]
    votes_per_row = int(np.median(voters))
    known = needed if votes_per_row >= _FEWEST_VOTES else None
    return Assessment(
        source,
        len(voters),
        votes_per_row,
        scores,
        known,
        np.mean(rises, axis=0),
        held_out,
        calibration,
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
    labels = _labels(sums.targets)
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


def _judge_shares(
    sums: HeldOutSums, truth: Array, costs: Array | None
) -> tuple[Calibration, Scores, int]:
    """Calibrate and score the held-out shares, and find how many members would settle them."""
    judged = sums.voters > 0
    shares, truth = sums.means()[judged], truth[judged]
    rows, weights = calibration_rows(truth, None)
    calibration = Calibration.fitted(shares[rows], truth[rows], weights, hard=False)
    scores = probability_scores(truth, probabilities := calibration.apply(shares))
    if costs is not None:
        scores |= class_scores(truth, (probabilities * costs).argmax(axis=1), _labels(sums.targets))
    # A tree's share varies at most as much as a vote would. T trees add that over T to the loss.
    variance = float((shares * (1 - shares)).sum(axis=1).mean()) / 2
    brier = float(brier_losses(sums.targets, truth[:, None], shares).mean())
    return calibration, scores, math.ceil(variance / (EXCESS * max(brier, 0.01)))


def _labels(targets: Targets) -> list[str]:
    return list(map(str, targets.classes[0].tolist()))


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


def stored_rule(
    training: Training, held_out: HeldOut, by_class: Any, method: str = "oob"
) -> dict[str, Any]:
    """Return what `predict --interval` needs, as JSON values."""
    y, answers = training.targets.decode(training.y[held_out.rows]), held_out.answers
    with warnings.catch_warnings():  # too few rows matter only to those who ask for an interval
        warnings.simplefilter("ignore", stats.FewRowsWarning)
        if training.targets.has_classes:
            votes = Votes(answers, training.targets.classes[0])
            return stats.set_rule(votes, y, method=method, by_class=by_class).to_dict()
        bounds = 0 if training.y.min() >= 0 else None, None
        # Far from the rows that they know, trees agree no less than elsewhere.
        options: Any = {
            "scaled": method == "oob",
            "floor": _FLOOR * held_out.unit,
            "bounds": bounds,
        }
        return stats.interval_rule(Predictions(answers), y, method=method, **options).to_dict()


# The figures above hold for rows like the training rows. These two are for rows that are not.


def copies_of(training: Training) -> Array | None:
    """If many rows repeat the features of another, give each row a code that its copies share."""
    X = np.where(np.isnan(training.X), np.nan, training.X + 0.0)  # equal values, equal bytes
    copies = np.unique(X.view(f"V{X[0].nbytes}")[:, 0], return_inverse=True)[1]
    return copies if 1 < copies.max() + 1 <= (1 - _MANY_REPEATS) * len(X) else None


def latest_rows(training: Training) -> tuple[Array, Scores] | None:
    """If the table has a date, give the rows of its latest fifth, and say which those are."""
    dated = [j for j, kind in training.schema.times.items() if kind == "date"]
    for j in dated:
        days = training.X[:, j]
        known = np.sort(days[~np.isnan(days)])
        if not len(known):
            continue
        rows = np.flatnonzero(days >= known[len(known) * 4 // 5])
        if len(rows) > len(known) / 2:  # most rows are of that day
            rows = np.flatnonzero(days > known[len(known) * 4 // 5])
        if len(rows) >= _FEWEST_LATER_ROWS:
            first = times.text_of(days[rows].min(), "date")
            return rows, {"column": training.schema.name(j), "from": first, "rows": len(rows)}
    return None


def on_distinct_rows(
    estimator: Any, training: Training, found: Assessment, costs: Array | None
) -> Scores | None:
    """Score folds that keep the copies of a row together."""
    if (copies := copies_of(training)) is None:
        return None
    thetas, seed = model_of(estimator).thetas.take(slice(_REFITTED_TREES)), estimator.random_state
    trials = fold_trials(estimator, thetas, training, folds_of(training, copies, seed), seed)
    return {"rows": int(copies.max()) + 1, **_scores_of(trials, training, found, costs)}


def on_later_rows(
    estimator: Any, training: Training, found: Assessment, costs: Array | None
) -> tuple[Scores, HeldOut] | None:
    """Score the latest rows by a fit on the rest."""
    if (latest := latest_rows(training)) is None:
        return None
    (rows, about), thetas = latest, model_of(estimator).thetas
    (trial,) = fold_trials(estimator, thetas, training, [rows], estimator.random_state)
    some = slice(None, None, 1 + len(rows) * len(thetas) // _HELD_OUT_ANSWERS)
    answers = trial.model.members.answers(np.ascontiguousarray(trial.X[some]), 0)
    if training.targets.has_classes:
        known_classes = trial.model.targets.classes[0]  # the earlier rows may lack some
        answers = np.searchsorted(training.targets.classes[0], known_classes)[answers]
    return about | _scores_of([trial], training, found, costs), HeldOut(rows[some], answers, 0.0)


def scores_of_predictions(targets: Targets, y: Array, predicted: Array) -> Scores:
    """Score labels or numbers as `predict` gives them."""
    if not targets.has_classes:
        return scores_of_numbers(y, predicted)
    truth, answers = (targets.encode(one, len(y))[:, 0] for one in (y, predicted))
    return class_scores(truth, answers, _labels(targets))


def _scores_of(
    trials: Iterable[Trial], training: Training, found: Assessment, costs: Array | None
) -> Scores:
    """Score the trials' answers, which are decided as the model's are."""
    sums = HeldOutSums(training.targets, len(training.y), costs is None, training.y)
    for trial in trials:
        sums.add(trial)
    if found.calibration is None:
        return _judge_numbers(sums, training.y[:, 0])[0]
    judged = sums.voters > 0
    shares = sums.means()[judged]
    if costs is not None:
        shares = found.calibration.apply(shares) * costs
    return class_scores(training.y[judged, 0], shares.argmax(axis=1), _labels(training.targets))
