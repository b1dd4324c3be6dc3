"""Settings of one estimator that share a θ, and each one's loss on rows that it did not see."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array, unit_of
from ..base.parallel import slices
from ..base.parameters import described, unfitted_copy
from ..data.training import Training
from ..model.holder import threads_of
from ..model.learn import learn
from ..model.members import Members
from ..model.model import Model
from ..model.out_of_bag import HeldOutSums, NoRowOut, Trial, out_of_bag_trials
from ..theta.members import MemberThetas
from .estimator import Estimator, finished, training_for, with_chances
from .folds import fold_trials
from .single_trees import tree_for

_BLOCKS = 4  # at least, into which the members are divided
_LEAST_OUT = 0.1  # the share of the members that must leave out each class's average row


class Candidate:
    """An estimator with some `setting`. The members that judge it are kept for its fit."""

    def __init__(self, estimator: Estimator, setting: dict[str, Any], read: _Reader) -> None:
        self.estimator, self.setting, self._read = estimator, setting, read
        self.training = with_chances(estimator, read(estimator))
        self.recipe = estimator._recipe(self.training)
        estimator._decision(self.training.targets)  # what is wrong is refused before the work
        self.thetas = estimator._thetas(self.recipe, self.training)[0]
        self.kept: Members | None = None

    @classmethod
    def of(cls, estimator: Estimator, X: Any, arguments: tuple[Any, ...]) -> Candidate:
        """Take the estimator as it is. The other `arguments` are those of `fit`."""
        return cls(unfitted_copy(estimator), {}, _Reader(X, arguments))

    def with_setting(self, setting: dict[str, Any]) -> Candidate:
        """Make another candidate with the same data and θ."""
        estimator: Any = unfitted_copy(self.estimator)
        names_its_tree = any(name.startswith("estimator__") for name in setting)
        if names_its_tree and getattr(estimator, "estimator", "") is None:
            estimator.estimator = tree_for(self.recipe.learner, estimator._task, None)
        other = Candidate(estimator.set_params(**copy.deepcopy(setting)), setting, self._read)
        other.thetas = self.thetas  # which an estimator without a seed would draw anew
        return other

    def judge(self, losses: Losses, size: int, folds: list[Array] | None) -> None:
        """Add members to `losses` until there are `size`: on each fold, or else out of bag."""
        thetas, first = self.thetas.take(slice(size)), losses.n_members
        if folds is not None:
            trials = fold_trials(self.estimator, thetas, self.training, folds, first)
        elif "rows" in {*self.recipe.sources, *thetas.sources_by_hand()}:
            model = self._grown(MemberThetas.of(thetas.theta, None, size))
            self.kept, new = model.members, model.take(slice(first, size))
            trials = out_of_bag_trials(new, self.training.data, rows=losses.rows)
        else:
            raise NoRowOut()
        losses.add(trials, size, threads_of(self.estimator))
        if folds is None and losses.lack_voters():
            raise NoRowOut()

    def fitted(self) -> Any:
        """Return what the estimator's own `fit` would."""
        is_shown = getattr(self.estimator, "verbose", 0) and len(self.kept or ()) < len(self.thetas)
        label = type(self.estimator).__name__ if is_shown else None
        return finished(self.estimator, self._grown(self.thetas, label), self.training)

    def _grown(self, thetas: MemberThetas, label: str | None = None) -> Model:
        n_threads = threads_of(self.estimator)
        return learn(
            self.recipe, self.training, thetas, kept=self.kept, n_threads=n_threads, label=label
        )


class _Reader:
    """Checks the arguments of `fit` once for all estimators that read X in the same way."""

    def __init__(self, X: Any, arguments: tuple[Any, ...]) -> None:
        self._X, self._arguments = X, arguments
        self._known: dict[str, Training] = {}

    def __call__(self, estimator: Estimator) -> Training:
        key = repr(described(estimator._reading(self._X)))
        if key not in self._known:
            training = training_for(estimator, self._X, *self._arguments)
            by_row = {name: one for name, one in training.by_row.items() if name != "weights"}
            self._known[key] = replace(training, by_row=by_row)  # each has its own chances
        return self._known[key]


class Losses:
    """Each row's squared error, or Brier score, as an ensemble of any size would have it.

    The error of a few members is too high by their variance, which would count against deep trees.
    But blocks of members are independent, so the product of two blocks' residuals estimates the
    loss of an endless ensemble without bias. A block's own square adds the variance to that.
    """

    def __init__(self, training: Training, rows: Array) -> None:
        self._targets, self.rows, y = training.targets, rows, training.y[rows]
        self.unit, self._truth, self._factor = 1.0, y, 1 / y.shape[1]
        if self._targets.has_classes:
            counts = self._targets.class_counts
            self._truth = np.hstack([y[:, [k]] == np.arange(n) for k, n in enumerate(counts)])
            self._factor /= 2
        else:
            self.unit = float(unit_of(y - y[0]))  # which keeps the squares from overflowing
        self._strata = y[:, 0] if self._targets.has_classes else np.zeros(len(y), int)
        self._residuals = np.zeros(self._truth.shape)
        self._squares, self.voters, self._squared_voters = np.zeros((3, len(rows)))
        self.n_members = 0

    def add(self, trials: Iterable[Trial], n_members: int, n_threads: int) -> None:
        """Take the answers of new members, after which there are `n_members`."""
        for trial in trials:
            rows = np.asarray(trial.rows)
            judged = np.flatnonzero(np.isin(rows, self.rows))
            places = np.searchsorted(self.rows, rows[judged])
            X, in_bag = trial.X[judged], trial.in_bag[:, judged]
            block_size = max(1, n_members // _BLOCKS)
            for some in slices(trial.model.size, block_size) if len(judged) else ():
                block = HeldOutSums(self._targets, len(judged), hard=False)
                block.add(Trial(trial.model.take(some), X, in_bag[some]), n_threads)
                residuals = (block.sums - block.voters[:, None] * self._truth[places]) / self.unit
                self._residuals[places] += residuals
                self._squares[places] += (residuals**2).sum(axis=1)
                self.voters[places] += block.voters
                self._squared_voters[places] += block.voters**2
        self.n_members = n_members

    @np.errstate(divide="ignore", invalid="ignore")
    def at_size(self, size: int) -> Array:
        """Give the losses in `unit`². They are NaN for a row that too few members have judged."""
        if size == 1:
            return self._factor * self._squares / self.voters
        n_pairs = self.voters**2 - self._squared_voters
        products = (self._residuals**2).sum(axis=1) - self._squares
        endless = products / np.where(n_pairs > 0, n_pairs, np.nan)
        variance = (self._squares - endless * self._squared_voters) / self.voters
        return self._factor * (endless + variance / size)

    def lack_voters(self) -> bool:
        """Tell whether bags leave out too few rows of some class, as balanced ones may."""
        counts, voters = np.bincount(self._strata), np.bincount(self._strata, self.voters)
        is_large = counts >= min(10, counts.max())  # a few rows may be in most bags by chance
        return bool((voters < _LEAST_OUT * self.n_members * counts)[is_large].any())
