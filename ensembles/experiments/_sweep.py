"""A grid of settings, fitted on the same splits with the same θ, so that differences are paired."""

from __future__ import annotations

import copy
import hashlib
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.parallel import Progress, in_order, thread_count
from ..base.parameters import unfitted_copy
from ..data.cells import dense
from ..data.given import indexable, take_rows
from ..data.training import Training
from ..estimators.estimator import recipe_of, takes_groups, training_for
from ..model.holder import votes_hard
from ..model.learn import learner_for
from ..theta.members import MemberThetas
from ._grid import Arm, Grid, arms_of, checked_grid, signature
from ._metrics import Metric, measure, named_metrics
from ._store import Store
from ._subjects import fresh_theta, require_ours, seeded, seeds, with_frozen
from ._sweep_results import RESERVED, Sweep
from ._train_test import TrainTest, checked_splits, row_options

_MOST_RESULTS = 10**7  # arms x splits x replicates


def sweep(
    estimator: Any,
    grid: dict[str, Any],
    X: Any,
    y: Any,
    *,
    splits: Any = 20,
    n_replicates: int = 1,
    metrics: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    store: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = False,
) -> Sweep:
    """Test every combination of the values in `grid`, an *arm*, on the same splits and the same θ.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors. `seed` takes the place of its own seed.
    grid
        A list of values for each parameter to vary. Those of the key "freeze" are tuples of
        sources, for `Theta.freeze`. All values of "n_estimators" are slices of one fit.
    splits
        A count of random splits, each of which tests on a quarter of the rows, or of the `groups`.
        Or a splitter of scikit-learn's, or a list of pairs (train, test) of positions.
    n_replicates
        How many θ each split gets. With two or more, the variation from θ and that from the data
        can be told apart.
    metrics
        One, a list, or a dict that names them. Each is "error" (the default: the error rate, or
        the mean squared error), a function of `(y_test, predictions)`, a function of `(model,
        X_test, y_test)`, or the name of a scorer of scikit-learn's.
    n_jobs
        How many fits run at once, on threads. No result depends on it.
    store
        A file that takes each result as it comes. The same call then goes on where the last one
        stopped, after one fit of each arm has given its stored result again. A store of another
        experiment is refused and left as it is.
    sample_weight, groups, ids
        Go to each `fit` with their rows. The weights do not count in the metrics.
    """
    estimator, seed = require_ours(estimator, "sweep"), checks.integer("seed", seed, 0)
    n_replicates, n_threads = checks.integer("n_replicates", n_replicates, 1), thread_count(n_jobs)
    checked = checked_grid(grid)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    measures = named_metrics(metrics, training.targets.has_classes)
    if taken := sorted(set(measures) & {*checked, *RESERVED}):
        raise ValueError(f"a metric cannot be named {taken[0]!r}, which is another column's name")
    parts = checked_splits(splits, training, seed)
    shape = len(arms_of(checked)), len(parts), n_replicates
    if shape[0] * shape[1] * shape[2] > _MOST_RESULTS:
        raise ValueError(f"arms x splits x replicates may be {_MOST_RESULTS} at most, not {shape}")

    settings: Arm = {}
    if n_threads > 1 and hasattr(estimator, "n_jobs"):
        settings["n_jobs"] = None
    if hasattr(estimator, "oob_score") and any(m.takes_model for m in measures.values()):
        settings["oob_score"] = estimator.oob_score  # which that metric may read
    methods = _methods(seeded(estimator, 0).set_params(**settings), checked, training)
    own_seeds = seeds(seed, "replicates", len(parts) * n_replicates)
    trials = _Trials(methods, indexable(X), dense(y, "y"), training, parts, own_seeds, measures)
    kept = None if store is None else _checked_store(store, trials, checked, n_threads)
    results = [] if kept is None else list(kept.results)
    with (
        nullcontext() if kept is None else kept.appending() as keep,
        Progress("sweep", len(trials), verbose) as progress,
        closing(in_order(trials.run, range(len(results), len(trials)), n_threads)) as remaining,
    ):
        progress.advance(len(results))
        for result in remaining:
            results.append(result)
            if keep is not None:
                keep(result)
            progress.advance()

    values = np.empty((len(measures), *shape))
    for number, result in enumerate(results):
        split, replicate, method = trials.place(number)
        values[:, method.arms, split, replicate] = result.T
    return Sweep(checked, dict(zip(measures, values, strict=True)), parts)


@dataclass(frozen=True)
class _Method:
    """The arms that differ only in size, and so share a fit."""

    estimator: Any  # at the largest size
    frozen: tuple[str, ...]
    arms: list[int]
    sizes: list[int | None]  # of each arm; None for the whole fit


def _methods(estimator: Any, grid: Grid, training: Training) -> list[_Method]:
    """Group the arms into methods. Refuse any that cannot be fitted, before the work."""
    sizes: list[Any] = [None]
    # A slice is not calibrated, so then each size needs a fit of its own.
    calibrates = any(grid.get("calibrate", [getattr(estimator, "calibrate", False)]))
    sliced = "n_estimators" if "n_estimators" in grid and not calibrates else None
    if sliced:
        sizes = [checks.integer("n_estimators", n, 1, checks.LARGEST) for n in grid["n_estimators"]]
        estimator = unfitted_copy(estimator, n_estimators=max(sizes))
    numbers = np.arange(len(arms_of(grid))).reshape([len(values) for values in grid.values()])
    if sliced:
        numbers = np.moveaxis(numbers, list(grid).index("n_estimators"), -1)

    methods = []
    others = arms_of({key: values for key, values in grid.items() if key != sliced})
    for arm, own_numbers in zip(others, numbers.reshape(-1, len(sizes)).tolist(), strict=True):
        frozen = arm.pop("freeze", ())
        # Copied, or a nested parameter would change a value of the grid that other arms share.
        own = unfitted_copy(estimator).set_params(**copy.deepcopy(arm))
        whole = training if takes_groups(own) else replace(training, groups=None)
        learner = learner_for(recipe_of(own, whole), whole)
        votes_hard(own)
        learner.check()
        thetas = MemberThetas.of(
            with_frozen(own.theta, frozen), None, getattr(own, "n_estimators", 1)
        )
        learner.check_sources(thetas)
        methods.append(_Method(own, frozen, own_numbers, sizes))
    return methods


@dataclass(frozen=True)
class _Trials:
    """All fits, numbered by split, then by replicate, then by method."""

    methods: list[_Method]
    X: Any
    y: Array
    training: Training
    splits: tuple[TrainTest, ...]
    seeds: list[int]  # for each replicate of each split
    metrics: dict[str, Metric]

    def __len__(self) -> int:
        return len(self.seeds) * len(self.methods)

    def place(self, number: int) -> tuple[int, int, _Method]:
        turn, method = divmod(number, len(self.methods))
        return *divmod(turn, len(self.seeds) // len(self.splits)), self.methods[method]

    def run(self, number: int) -> Array:
        """Run one fit, and give its values as (sizes, metrics)."""
        split, _, method = self.place(number)
        train, test = self.splits[split]
        theta = fresh_theta(method.estimator, self.seeds[number // len(self.methods)])
        model = copy.copy(method.estimator).set_params(theta=with_frozen(theta, method.frozen))
        options = row_options(model, self.training, train)
        model.fit(take_rows(self.X, train), self.y[train], **options)
        X_test, y_test = take_rows(self.X, test), self.y[test]
        parts = (model if size is None else model[:size] for size in method.sizes)
        return np.array([measure(self.metrics, part, X_test, y_test) for part in parts])


def _checked_store(path: Any, trials: _Trials, grid: Grid, n_threads: int) -> Store:
    training, schema = trials.training, trials.training.schema
    settings = [unfitted_copy(method.estimator) for method in trials.methods]
    for estimator in settings:
        vars(estimator).pop("n_jobs", None)
    splits = hashlib.sha256()
    for train, test in trials.splits:
        splits.update(np.concatenate([train, [-1], test, [-1]]).astype("<i4").tobytes())
    digests = training.digests
    experiment = digests | {
        "X": digests["X"] + signature([schema.names, schema.categories], True),
        "y": digests["y"] + signature(training.targets.classes, True),
        "the estimator's parameters": signature(settings, True),
        "grid": signature(list(grid.items()), True),
        "ids": signature(training.by_row.get("ids"), True),
        "splits": splits.hexdigest(),
        "n_replicates": str(len(trials.seeds) // len(trials.splits)),
        "metrics": repr(list(trials.metrics)),
        "seed": str(trials.seeds[0]),
    }
    store = Store(path, experiment, (len(trials.methods[0].sizes), len(trials.metrics)))
    if len(store.results) > len(trials):
        raise store.refusal("has more results than this sweep has fits")
    # Whether the user's code has changed shows only in the results, so some are fitted again.
    first = store.results[: len(trials.methods) * store.n_rounds_to_check]
    if not np.array_equal(list(in_order(trials.run, range(len(first)), n_threads)), first):
        raise store.refusal(
            "is of another experiment, since a fit now gives other values than it holds: a metric, "
            "other code or the library's version has changed"
        )
    return store
