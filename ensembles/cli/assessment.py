"""How good a fitted model is, judged only by trees that did not learn from the row in question.

Out-of-bag votes and cross-validation are one mechanism here: a series of trials, each a tree and
some rows that it never saw.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..base.our_stats import stats
from ..base.parallel import in_order, thread_count
from ..base.parameters import unfitted_copy
from ..base.progress import Progress
from ..model.draws import MemberDraws, known_data
from ..model.holder import model_of, on_numbers
from ..model.importances import error_rises
from ..theta import Stream, Theta
from .scores import class_scores, number_scores

OUT_OF_BAG, CROSS_VALIDATION = "out-of-bag", "cross-validation"
FOLDS = 5
AGREEMENT = 0.99  # with the infinite ensemble's vote, at which a classifier has enough members
EXCESS = 0.01  # over the infinite ensemble's squared error, at which a regressor has

_FEWEST_VOTES = 10  # a row; with fewer, close calls look unanimous and any size looks enough
# Shuffling costs a prediction for each feature, and a ranking settles long before these run out.
_SHUFFLED_TREES, _SHUFFLED_ROWS = 200, 1000
_HELD_OUT_ANSWERS = 5_000_000  # trees times rows; enough to place any usual quantile


class HeldOut(NamedTuple):
    """The out-of-bag answers on a sample of the rows."""

    rows: np.ndarray
    answers: np.ndarray  # (trees, rows): class codes or numbers, NaN where the tree drew the row
    unit: float  # the deviation of a target of numbers


@dataclass(frozen=True)
class Assessment:
    source: str  # OUT_OF_BAG or CROSS_VALIDATION
    rows_judged: int
    votes_per_row: int  # the median
    scores: dict[str, Any]  # shares and classification errors are fractions
    members_needed: float | None  # infinite if no size will do, None if the votes are too few
    importances: np.ndarray  # the rise in a tree's error when the feature is shuffled
    held_out: HeldOut | None


class _Trial(NamedTuple):
    rows: np.ndarray
    answers: np.ndarray
    rises: np.ndarray | None


def assess(
    model: Any,
    X: dict[str, np.ndarray],
    y: np.ndarray,
    groups: np.ndarray | None,
    out_of_bag: bool,
    seed: int,
    n_jobs: int,
) -> Assessment:
    """Assess `model`, which was fitted on the two or more rows of `X` and `y`.

    `groups` are codes from 0. With them, `out_of_bag` says that bags hold whole groups.
    """
    tally = _Votes(model.classes_, y) if hasattr(model, "classes_") else _Numbers(y)
    theta, size = Theta(seed), len(_trees(model))
    bags_hold_groups = out_of_bag and groups is not None
    data = known_data(model_of(model), y=y, groups=groups if bags_hold_groups else None)

    def unseen(member: int) -> np.ndarray:
        drawn = MemberDraws(model_of(model), data, member).rows
        return np.flatnonzero(np.bincount(drawn, minlength=len(y)) == 0)

    # In a tiny table, every one of a few members may happen to draw all the rows.
    out_of_bag = out_of_bag and any(len(unseen(member)) for member in range(size))
    folds = [] if out_of_bag else _folds(tally.strata, groups, theta[0].stream("folds"))
    n_shuffled = _SHUFFLED_TREES // max(1, len(folds))

    def try_tree(task: tuple[Any, np.ndarray, np.ndarray | None, int, int]) -> _Trial:
        tree, table, rows, fold, number = task
        rows = unseen(number) if rows is None else rows
        if len(rows) == 0:
            return _Trial(rows, rows, None)
        rises = None
        if number < n_shuffled:
            stream = theta[number].stream(f"shuffles {fold}")
            some = rows[stream.permutation(len(rows))[:_SHUFFLED_ROWS]]
            rises = _rises(tally, tree, table[some], y[some], stream)
        return _Trial(rows, tally.answers(tree, table[rows]), rises)

    def ensembles() -> Iterator[tuple[Any, np.ndarray | None]]:
        if out_of_bag:
            yield model, None
        for fold, rows in enumerate(folds):
            rest = np.delete(np.arange(len(y)), rows)
            twin = unfitted_copy(
                model, random_state=int(theta[fold].stream("seeds").integers(2**53))
            )
            own_groups = groups[rest] if groups is not None and bags_hold_groups else None
            own_X = {name: column[rest] for name, column in X.items()}
            yield twin.fit(own_X, y[rest], groups=own_groups), rows

    held_out = None
    if out_of_bag:
        sample = (
            theta[0].stream("held out").permutation(len(y))[: max(2000, _HELD_OUT_ANSWERS // size)]
        )
        held_out = HeldOut(np.sort(sample), np.empty((size, len(sample))), tally.unit)

    source = OUT_OF_BAG if out_of_bag else CROSS_VALIDATION
    # On a small table the work is mostly Python's, which threads only slow down.
    n_threads = thread_count(n_jobs) if len(y) > _SHUFFLED_ROWS else 1
    rises = []
    with Progress(source, size * max(1, len(folds))) as progress:
        for fold, (ensemble, rows) in enumerate(ensembles()):
            # Categories are coded once, so that the many small predictions take plain numbers.
            table, trees = ensemble.encode(X), _trees(on_numbers(ensemble))
            if out_of_bag:
                table = model_of(model).schema.as_new_rows(table)
            tasks = [(tree, table, rows, fold, number) for number, tree in enumerate(trees)]
            for number, trial in enumerate(in_order(try_tree, tasks, n_threads)):
                tally.add(trial.rows, trial.answers)
                if trial.rises is not None:
                    rises.append(trial.rises)
                if held_out is not None:
                    answers = np.full(len(y), np.nan)
                    answers[trial.rows] = trial.answers
                    held_out.answers[number] = answers[held_out.rows]
                progress.advance()

    voters = tally.voters[tally.voters > 0]
    votes_per_row = int(np.median(voters))
    needed = tally.members_needed() if votes_per_row >= _FEWEST_VOTES else None
    scores = tally.scores(with_difficulty=hasattr(model, "n_estimators"))
    importances = np.mean(rises, axis=0)
    return Assessment(source, len(voters), votes_per_row, scores, needed, importances, held_out)


def _trees(model: Any) -> list[Any]:
    return list(model) if hasattr(model, "n_estimators") else [model]


def _folds(strata: np.ndarray, groups: np.ndarray | None, stream: Stream) -> list[np.ndarray]:
    """Shuffled rows or groups, dealt out class by class so that each fold gets its share."""
    if groups is not None:
        firsts = np.unique(groups, return_index=True)[1]
        dealt = _folds(strata[firsts], None, stream)
        return [np.flatnonzero(np.isin(groups, fold)) for fold in dealt]
    order = stream.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    return [order[fold::FOLDS] for fold in range(min(FOLDS, len(order)))]


def _rises(
    tally: _Votes | _Numbers, tree: Any, X: np.ndarray, y: np.ndarray, stream: Stream
) -> np.ndarray:
    """What shuffling each feature adds to one tree's error on `X`. One order serves them all."""
    member, order = model_of(tree), stream.permutation(len(X))
    truth = member.targets.encode(y, len(y), "y")  # -1 for a class that the tree's fold lacks

    def shuffles(features: np.ndarray) -> np.ndarray:
        return np.tile(order, (len(features), 1))

    return error_rises(member, X, truth, shuffles, tally.unit)


class _Votes:
    """The votes that each row has got from trees that never saw it."""

    unit = 1.0

    def __init__(self, classes: np.ndarray, y: np.ndarray) -> None:
        self._classes = classes
        self.truth = self.strata = np.searchsorted(classes, y)
        self._counts = np.zeros((len(y), len(classes)), np.int64)

    @property
    def voters(self) -> np.ndarray:
        return self._counts.sum(axis=1)

    def answers(self, tree: Any, X: np.ndarray) -> np.ndarray:
        # A fold may lack a rare class, and then its trees number the others differently.
        return np.searchsorted(self._classes, tree.classes_)[tree.votes(X).codes[0]]

    def add(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self._counts[rows, answers] += 1

    def scores(self, with_difficulty: bool) -> dict[str, Any]:
        judged = self.voters > 0
        labels = list(map(str, self._classes.tolist()))
        scores = class_scores(self.truth[judged], self._counts[judged].argmax(axis=1), labels)
        if with_difficulty:
            votes: Any = SimpleNamespace(counts=self._counts, classes=range(len(self._classes)))
            report = stats.difficulty_report(votes, self.truth)
            for name in "share_difficult", "error_difficult", "error_rest":
                scores[name] = getattr(report, name)
        return scores

    def members_needed(self) -> float:
        with warnings.catch_warnings():  # the report says this in its own words
            warnings.simplefilter("ignore", stats.FewVotesWarning)
            size = stats.ensemble_size(counts=self._counts, confidence=AGREEMENT)
        return size.n_members or math.inf


class _Numbers:
    """The predictions that each row has got from trees that never saw it.

    They are kept in standard deviations of the target, so that no square overflows or vanishes.
    """

    def __init__(self, y: np.ndarray) -> None:
        span = float(np.ptp(y))
        self._origin = y[0]
        self.unit = span * float(np.std((y - y[0]) / span)) if span > 0 else 1.0
        self.truth, self.strata = (y - self._origin) / self.unit, np.zeros(len(y))
        self.voters, self._residuals, self._squares = np.zeros((3, len(y)))

    def answers(self, tree: Any, X: np.ndarray) -> np.ndarray:
        return tree.predict(X)

    def add(self, rows: np.ndarray, answers: np.ndarray) -> None:
        residuals = (answers - self._origin) / self.unit - self.truth[rows]
        self.voters[rows] += 1
        self._residuals[rows] += residuals
        self._squares[rows] += residuals**2

    def scores(self, with_difficulty: bool) -> dict[str, Any]:
        judged = self.voters > 0
        residuals = self._residuals[judged] / self.voters[judged]
        return number_scores(self.truth[judged], residuals, self.unit)

    def members_needed(self) -> float:
        """T members of variance V add V / T to the infinite ensemble's squared error."""
        judged = self.voters > 1
        n, mean = self.voters[judged], self._residuals[judged] / self.voters[judged]
        variance = np.maximum(self._squares[judged] - n * mean**2, 0) / (n - 1)
        floor = float(np.mean(mean**2 - variance / n))
        if variance.mean() < 1e-20:  # the members agree, up to rounding
            return 1
        return math.ceil(variance.mean() / (EXCESS * floor)) if floor > 0 else math.inf
