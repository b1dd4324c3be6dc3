"""How good a fitted model is, judged only by members that did not learn from the row at hand."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array, as_floats, unit_of
from ..base.our_stats import stats
from ..base.parallel import Progress, run_all
from ..data.targets import check_weights, group_codes
from ..data.training import Training
from ..estimators.calibrating import deviation_of, worst_first
from ..estimators.folds import Refits
from ..estimators.tasks import Predictor
from ..inspection.shuffling import error_rises
from ..model import scores
from ..model.draws import counts_in_blocks, known_training
from ..model.holder import model_of, threads_of
from ..model.model import Model
from ..model.new_rows import NewRows, folds_of, kinds_of_new_rows, new_categories
from ..model.out_of_bag import HeldOut, Trial, out_of_bag_trials
from ..model.provenance import Grown, Refitted
from ..theta import Theta
from .describing import about_the_fit
from .report import (
    AGREEMENT,
    CROSS_VALIDATION,
    EXCESS,
    HELD_OUT,
    OUT_OF_BAG,
    Assessment,
    Difficulty,
    NewRowScores,
    n_leading,
)
from .scoring import Scores, class_scores, number_scores, with_probabilities

_FEWEST_VOTES = 10  # a row; with fewer, close calls look unanimous and any size looks enough
# Shuffling costs a prediction for each feature, and a ranking settles long before these run out.
_SHUFFLED_TREES, _SHUFFLED_ROWS = 200, 1000


def assess(
    model: Predictor,
    X: TableLike,
    y: TargetLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    verbose: bool = False,
) -> Assessment:
    """Report how good a fitted classifier or regressor is, as `ensembles fit` does.

    No figure comes from a member's own rows. Where members leave rows out, those rows judge them.
    Otherwise the model is fitted again on five folds. A compressed model is judged by the rows that
    `compress` held out.

    Parameters
    ----------
    model
        A fitted estimator with one output. It does not change.
    X, y, sample_weight
        What it was fitted on. Other data is refused: judge a model on that with `evaluate`.
    groups
        Rows that belong together, such as a patient's. No row is judged by a member that saw its
        group. They are needed if the fit had them.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    Assessment
        It prints as a report, and `to_dict()` gives its JSON.
    """
    if not isinstance(model, Predictor):
        raise TypeError(f"assess needs a classifier or regressor of ours, not {model!r:.80}")
    fitted = model_of(model)
    if fitted.targets.n_outputs > 1:
        raise ValueError("assess takes one output: fit a model for each column of y")
    if isinstance(fitted.provenance, Refitted):
        return _of_compressed(model, X, y, sample_weight, groups)
    training, bags_hold_groups = _training_of(fitted, X, y, sample_weight, groups)
    n_jobs, is_grown = threads_of(model), isinstance(fitted.provenance, Grown)
    seed = fitted.thetas[0].whole.seed if is_grown else 0

    # In a tiny table, every one of a few members may happen to draw all the rows.
    blocks = counts_in_blocks(fitted, training.data)
    if bags_hold_groups and not all(bags.all() for _, bags in blocks):
        evaluation, n_fits = OUT_OF_BAG, 1
        with Progress(evaluation, fitted.size, verbose) as progress:
            trials = _counted(out_of_bag_trials(fitted, training.data), progress)
            found = HeldOut.of(trials, training, fitted.decision.hard, n_jobs, votes=True)
        shuffled: Iterable[tuple[int, Trial]] = (
            (0, one) for one in out_of_bag_trials(fitted, training.data)
        )
    else:
        refits, folds = Refits(model, fitted, training), folds_of(training, training.groups, seed)
        evaluation, n_fits = CROSS_VALIDATION, len(folds)
        with Progress(evaluation, n_fits, verbose) as progress:
            found = refits.on_folds(folds)
            progress.advance(n_fits)
        shuffled = enumerate(refits.trials(folds, _SHUFFLED_TREES // n_fits))
    if not len(found.rows):
        raise ValueError("no row with weight was left out by any member: use more members")

    new_rows = []
    if is_grown:
        refits = Refits(model, fitted, training)
        kinds = [*kinds_of_new_rows(training, seed), *new_categories(fitted, training, found, seed)]
        new_rows = [(kind, refits.on_new_rows(kind)) for kind in kinds]
    votes_per_row = int(np.median(found.voters))
    is_voted = fitted.targets.class_counts[0] > 1 and hasattr(model, "n_estimators")
    rises = _importances(shuffled, _SHUFFLED_TREES // n_fits, training, Theta(seed), n_jobs)
    return Assessment(
        **about_the_fit(model, training, X, y, groups),
        evaluation=evaluation,
        rows_judged=len(found.rows),
        votes_per_row=votes_per_row,
        scores=_scores(fitted, found, of_probabilities=True),
        difficulty=_difficulty(found) if is_voted else None,
        members_needed=_members_needed(fitted, found) if votes_per_row >= _FEWEST_VOTES else None,
        importances=dict(zip(fitted.schema.all_names, rises.mean(0).tolist(), strict=True)),
        top_overlap=_top_overlap(rises),
        tuning=getattr(model, "tuning_", None),
        **_on_new_rows(fitted, new_rows),
    )


def _training_of(
    model: Model, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Training, bool]:
    """Check the training set, and tell whether no bag splits a group."""
    had_groups = model.provenance.require_bags().had("groups")
    training = known_training(model, X, y, sample_weight, groups if had_groups else None)
    if len(training.y) < 2:
        raise ValueError("assess needs two rows or more, to judge one by the others")
    if had_groups and training.groups is None:
        raise ValueError("the model was fitted with groups, which it does not keep: pass them")
    if groups is None or had_groups:
        return training, True
    return replace(training, groups=group_codes(groups, model.n_rows)), False


def _of_compressed(estimator: Predictor, X: Any, y: Any, weights: Any, groups: Any) -> Assessment:
    model, search = model_of(estimator), getattr(estimator, "compression_", None)
    if search is None or search.judged is None:
        raise ValueError(
            "a compressed model that was stored no longer has its held-out rows: assess it right "
            "after compress, or judge it on new rows with evaluate"
        )
    table = as_floats(model.schema.read(X, "the model"))
    truth, n_rows, usual = model.targets.encode(y, len(table)), len(table), search.judged.usual
    is_whole = n_rows == model.n_rows  # or else compress learned from a sample
    if n_rows < model.n_rows or (is_whole and (truth[usual.rows, 0] != usual.truth).any()):
        raise ValueError("X and y are not the data that the model was fitted on: pass those")
    weights, codes = check_weights(weights, n_rows), group_codes(groups, n_rows)
    training = Training(model.schema, model.targets, table, truth, weights, codes, False, {}, {})
    return Assessment(
        **about_the_fit(estimator, training, X, y, groups),
        evaluation=HELD_OUT,
        rows_judged=len(usual.rows),
        scores=_scores(model, usual),
        compression=search,
        **_on_new_rows(model, search.judged.new_rows),
    )


def _counted(trials: Iterable[Trial], progress: Progress) -> Iterator[Trial]:
    for trial in trials:
        yield trial
        progress.advance(trial.model.size)


def _scores(model: Model, found: HeldOut, of_probabilities: bool = False) -> Scores:
    """Score held-out answers, which are decided as the model's own are."""
    predicted = model.decision.choose(found.means, model.targets)[:, 0]
    if not model.targets.has_classes:
        return number_scores(found.truth, predicted, found.weights)
    of_classes = class_scores(found.truth, predicted, model.class_names[0], found.weights)
    # A file of format 3 may decide by hard votes and calibrate soft ones.
    if not of_probabilities or model.decision.shares_are_hard != model.decision.hard:
        return of_classes
    probabilities = model.decision.probabilities(found.means)
    return with_probabilities(of_classes, found.truth, probabilities, found.weights)


def _on_new_rows(model: Model, judged: list[tuple[NewRows, HeldOut]]) -> dict[str, Any]:
    """Score each kind of new row. Of several columns, the one with the worst error is reported."""
    return {
        kind.name: NewRowScores(kind.about, _scores(model, found))
        for kind, found in reversed(worst_first(model, judged))
    }


def _difficulty(found: HeldOut) -> Difficulty:
    votes: Any = SimpleNamespace(counts=found.votes, classes=range(found.means.shape[1]))
    report = stats.difficulty_report(votes, found.truth)
    return Difficulty(report.share_difficult, report.error_difficult, report.error_rest)


def _members_needed(model: Model, found: HeldOut) -> float:
    """Find the size at which the answers settle. T members of variance V add V / T to a loss."""
    if found.votes is None:
        return _members_for_numbers(found)
    with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
        size = stats.ensemble_size(counts=found.votes, confidence=AGREEMENT)
    # A tree's share varies at most as much as a vote would.
    variance = float((found.means * (1 - found.means)).sum(axis=1).mean()) / 2
    brier = float(scores.brier_losses(model.targets, found.truth[:, None], found.means).mean())
    return max(size.n_members or math.inf, math.ceil(variance / (EXCESS * max(brier, 0.01))))


def _members_for_numbers(found: HeldOut) -> float:
    heard, unit = found.voters > 1, unit_of(found.truth - found.truth[0])
    voters, residuals = found.voters[heard], (found.means[:, 0] - found.truth)[heard] / unit
    variance = (found.deviations[heard] / unit) ** 2 * voters / (voters - 1)
    if variance.mean() < 1e-14:  # the members agree, up to rounding
        return 1
    floor = float(np.mean(residuals**2 - variance / voters))
    return math.ceil(variance.mean() / (EXCESS * floor)) if floor > 0 else math.inf


def _importances(
    trials: Iterable[tuple[int, Trial]], most: int, training: Training, theta: Theta, n_jobs: int
) -> Array:
    """Find what shuffling adds to the errors of the first `most` members: (members, features)."""
    y = training.targets.decode(training.y)
    weights = np.ones(len(y)) if training.weights is None else training.weights
    unit = 1.0 if training.targets.has_classes else deviation_of(y[weights > 0])
    # On a small table the work is mostly Python's, which threads only slow down.
    n_threads, rises = n_jobs if len(y) > _SHUFFLED_ROWS else 1, []
    for fold, trial in trials:
        if trial.first >= most:
            break
        own = y[trial.rows], weights[trial.rows]
        shuffle = partial(_rises, trial, *own, unit, theta, f"shuffles {fold}")
        members = range(min(trial.model.size, most - trial.first))
        rises += [one for one in run_all(shuffle, members, n_threads) if one is not None]
    return np.array(rises) if rises else np.zeros((1, training.schema.n_features))


def _top_overlap(rises: Array) -> float | None:
    """Foretell the share of the leading features that another seed would put there too."""
    n_members, top = len(rises), n_leading(rises.shape[1])
    if n_members < _FEWEST_VOTES or not top:
        return None
    return float(stats.ranking_stability(rises.T, top, [n_members]).overlap[0])


def _rises(
    trial: Trial, y: Array, weights: Array, unit: float, theta: Theta, source: str, t: int
) -> Array | None:
    """Find what shuffling each feature adds to one tree's error. One order serves them all."""
    rows = np.flatnonzero(~trial.in_bag[t] & (weights > 0))
    if not len(rows):
        return None
    stream = theta[trial.first + t].stream(source)
    rows = rows[stream.permutation(len(rows))[:_SHUFFLED_ROWS]]
    member, order = trial.model.take(slice(t, t + 1)), stream.permutation(len(rows))
    truth = member.targets.encode(y[rows], len(rows))  # -1 for a class that the tree's fold lacks

    def shuffles(features: Array) -> Array:
        return np.tile(order, (len(features), 1))

    return error_rises(member, trial.X[rows], truth, shuffles, unit, weights[rows])
