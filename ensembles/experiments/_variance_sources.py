"""Which part of θ makes members differ: Sobol indices, by pick and freeze."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array, as_floats, unit_of
from ..base.parallel import run_all, slices
from ..base.printing import Printout, Result
from ..estimators.estimator import recipe_of, training_for
from ..estimators.tasks import Predictor
from ..model.holder import threads_of
from ..model.learn import learner_for
from ..model.recipe import Learner, Recipe
from ..theta import SOURCES
from ..theta.members import MemberThetas
from ..theta.theta import frozen_sources
from ._metrics import Interval, interval, standard_error
from ._subjects import generic_theta, require_ours

_ANSWERS_A_BLOCK = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class VarianceSources(Result):
    """The result of `variance_sources`. The dicts have every source's name as a key.

    Attributes
    ----------
    first_order
        The share of the variance that would go if this source alone were held fixed.
    total
        The share that would stay if all other sources were held fixed.
    first_order_interval, total_interval
        95% intervals, each `(low, high)`.
    variance
        Of one member's prediction, averaged over the test rows. For a classifier it is the chance
        that two members disagree.
    variance_interval
        Its 95% interval.
    used
        The sources that can differ between members. The others have indices of exactly 0.
    n_replicates
        The number of independent pairs of members behind the estimates.
    """

    first_order: dict[str, float]
    total: dict[str, float]
    first_order_interval: dict[str, Interval]
    total_interval: dict[str, Interval]
    variance: float
    variance_interval: Interval
    used: tuple[str, ...]
    n_replicates: int

    def _printout(self) -> Printout:
        columns = self.first_order, self.first_order_interval, self.total, self.total_interval
        notes = ["unused, so 0: " + ", ".join(name for name in self.total if name not in self.used)]
        if any(np.isnan(self.total[name]) for name in self.used):
            notes.append("nan: the members never differed, so there is no variance to share out")
        return Printout(
            f"Variance of a member: {self.variance:.3g} ({self.n_replicates} replicates)",
            ["source", "first order", "95% interval", "total", "95% interval"],
            ([name, *(column[name] for column in columns)] for name in self.used),
            notes,
        )


def variance_sources(
    estimator: Predictor,
    X: TableLike,
    y: TargetLike,
    X_test: TableLike,
    *,
    n_replicates: int = 100,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> VarianceSources:
    """Share out the variance of a member's predictions on `X_test` among the sources of θ.

    The training set stays fixed, and `n_estimators` plays no part. With J sources in use it fits
    at most `n_replicates * (2 * J + 2)` members, on the estimator's `n_jobs` threads.

    First-order indices sum to 1 at most and totals to 1 at least; the gap is interaction. The
    estimates are not clipped, so noise can take them outside [0, 1]. If members never differ,
    the indices of the used sources are NaN, with a warning.

    A source that its `theta` freezes stays frozen, and so counts as unused. Draws given by hand to
    single members play no part, and a list of members' θ is refused unless they are distinct
    members of one θ. A base learner of another library has the one source `learner`.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors. It does not change.
    X, y, sample_weight, groups, ids
        As for `fit`.
    X_test
        The rows on which the members' predictions are compared.
    n_replicates
        How many members are drawn for each comparison. More of them narrow the intervals.
    seed
        Takes the place of the estimator's own.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    VarianceSources
        Each source's `first_order` and `total` share of the `variance`, with intervals.
    """
    estimator = require_ours(estimator, "variance_sources")
    n_replicates = checks.integer("n_replicates", n_replicates, 2, checks.LARGEST)
    theta = generic_theta(estimator, checks.integer("seed", seed, 0))
    n_threads = threads_of(estimator)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    recipe = recipe_of(estimator, training)
    learner = learner_for(recipe, training)
    learner.check()
    replicates = MemberThetas(theta, range(n_replicates))
    own_sources = learner.grower_sources(replicates)
    names = list(dict.fromkeys([*SOURCES, *recipe.sources, *sorted(own_sources)]))
    replicates.check_sources(names)
    varying = (_read_by(recipe, training.schema.n_features) | own_sources) - frozen_sources(theta)
    used = tuple(name for name in names if name in varying)
    test = as_floats(training.schema.read(X_test, type(estimator).__name__))

    # Each variant names the sources that it takes from a second, independent θ.
    everything = frozenset(used)
    variants = {everything, *(frozenset([name]) for name in used)}
    variants |= {everything - {name} for name in used}
    if not learner.prepare(n_replicates * (1 + len(variants)), n_threads):
        n_threads = 1
    unit = 1.0 if training.targets.classes else float(unit_of(training.y))
    distance = _distances(learner, test, unit)

    def measure(some: slice) -> dict[frozenset[str], Array]:
        numbers = replicates.numbers[some]
        others = {
            v: MemberThetas(theta.redraw(*v, seed=1) if v else theta, numbers) for v in variants
        }
        return distance(MemberThetas(theta, numbers), others)

    _require_repeatable(distance, replicates.take(slice(2)))
    size = max(1, min(learner.block_size, _ANSWERS_A_BLOCK // len(test), n_replicates // n_threads))
    label = "variance_sources" if verbose else None
    blocks = run_all(measure, slices(n_replicates, size), n_threads, label)
    apart = {v: np.concatenate([block[v] for block in blocks]) for v in variants}
    return _indices(apart, names, used, unit)


def _read_by(recipe: Recipe, n_features: int) -> set[str]:
    sources = set(recipe.sources)
    if not recipe.grows_trees:
        return sources | {"learner"}
    # A node that tries all of its columns tries them in any order to the same end.
    may_draw_columns = sources - {"rows", "labels", "rotation", "dropout", "halves"}
    n_columns = checks.LARGEST if may_draw_columns else n_features
    if recipe.learner.n_candidates(n_columns) < n_columns:
        sources.add("features")
    if recipe.learner.splitter == "random":
        sources.add("thresholds")
    return sources | {"ties"}


def _distances(learner: Learner, test: Array, unit: float) -> Callable[[MemberThetas, dict], dict]:
    """How far each member is from its counterpart in other lists of θ, as a variance in `unit`²."""
    targets = learner.training.targets

    def answers(thetas: MemberThetas) -> Array:
        members = learner.fit(thetas)
        blocks = slices(len(test), members.rows_at_once(test.shape[1]))
        outputs = range(targets.n_outputs)
        return np.hstack([members.answers(test[rows], k) for k in outputs for rows in blocks])

    def distance(thetas: MemberThetas, others: dict) -> dict:
        own = answers(thetas)
        gaps = ((key, answers(other) - own) for key, other in others.items())
        return {
            key: (gap != 0 if targets.classes else (gap / unit) ** 2 / 2).mean(axis=1)
            for key, gap in gaps
        }

    return distance


def _require_repeatable(distance: Callable, thetas: MemberThetas) -> None:
    """Refuse randomness from outside θ, which would be booked to every source."""
    first = thetas.take(slice(1))
    apart = distance(first, {"same": first, "other": thetas.take(slice(1, 2))})
    if apart["same"][0] > 1e-9 * apart["other"][0] + 1e-24:  # threads may round differently
        raise ValueError(
            "two fits with the same theta differ, so some randomness is not from theta: a base "
            "learner must draw from its random_state, and a randomizer from its stream"
        )


def _indices(
    apart: dict[frozenset[str], Array], names: list[str], used: tuple[str, ...], unit: float
) -> VarianceSources:
    whole = apart[frozenset(used)]
    variance, n = float(whole.mean()), len(whole)
    if variance == 0:
        message = "the members never differed on X_test, so there is no variance to share out"
        checks.warn(message)

    def share(part: Array) -> tuple[float, Interval]:
        if variance == 0:
            return np.nan, (np.nan, np.nan)
        ratio = float(part.mean()) / variance
        return ratio, interval(ratio, standard_error(part - ratio * whole) / variance, n)

    first, total = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    first_interval, total_interval = (dict.fromkeys(names, (0.0, 0.0)) for _ in range(2))
    for name in used:
        first[name], first_interval[name] = share(whole - apart[frozenset(used) - {name}])
        total[name], total_interval[name] = share(apart[frozenset([name])])
    size = variance * unit * unit
    spread = interval(size, standard_error(whole) * unit * unit, n)
    return VarianceSources(first, total, first_interval, total_interval, size, spread, used, n)
