"""The fits of a sweep or a study: numbered, run on threads, and kept so that they can resume."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.parallel import Progress, in_order
from ..base.parameters import unfitted_copy
from ..data.given import take_rows
from ..data.training import Training
from ..estimators.estimator import finished, recipe_of, takes_groups, training_for
from ..estimators.tasks import Predictor
from ..model.holder import decision_of, model_of
from ..model.learn import learner_for
from ..theta.members import MemberThetas
from ._grid import Arm, Grid, arms_of, signature
from ._metrics import Metric, measure
from ._store import Store
from ._subjects import fresh_theta, seeded, with_frozen
from ._train_test import TrainTest, overlap_of, row_options

MOST_RESULTS = 10**7


@dataclass(frozen=True)
class Method:
    """The arms that differ only in size, and so share a fit."""

    estimator: Any  # at the largest size
    frozen: tuple[str, ...]
    arms: list[int]
    sizes: list[int | None]  # of each arm; None for the whole fit


def methods_of(estimator: Any, grid: Grid, training: Training) -> list[Method]:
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
        decision_of(own, whole.targets)
        learner.check()
        thetas = MemberThetas.of(
            with_frozen(own.theta, frozen), None, getattr(own, "n_estimators", 1)
        )
        learner.check_sources(thetas)
        methods.append(Method(own, frozen, own_numbers, sizes))
    return methods


@dataclass(frozen=True)
class Trials:
    """All fits, numbered by split, then by replicate, then by method."""

    methods: list[Method]
    X: Any
    y: Array
    training: Training
    splits: tuple[TrainTest, ...]
    seeds: list[int]  # for each replicate of each split
    metrics: dict[str, Metric]

    def __post_init__(self) -> None:
        if (weights := self.test_weights) is not None:
            for number, (_, test) in enumerate(self.splits):
                if not weights[test].any():
                    raise ValueError(
                        f"split {number} tests only on rows whose sample_weight is 0: leave such "
                        "rows out, or pass other splits"
                    )

    @cached_property
    def test_weights(self) -> Array | None:
        """The weights of all rows, if they make a difference to a metric."""
        weights = self.training.weights
        if weights is None or not np.ptp(weights):
            return None
        return weights if any(one.takes_weights for one in self.metrics.values()) else None

    def __len__(self) -> int:
        return len(self.seeds) * len(self.methods)

    def place(self, number: int) -> tuple[int, int, Method]:
        turn, method = divmod(number, len(self.methods))
        return *divmod(turn, len(self.seeds) // len(self.splits)), self.methods[method]

    def run(self, number: int) -> Array:
        """Run one fit, and give its values as (sizes, metrics)."""
        split, _, method = self.place(number)
        train, test = self.splits[split]
        seed = self.seeds[number // len(self.methods)]
        if isinstance(method.estimator, Predictor):
            theta = with_frozen(fresh_theta(method.estimator, seed), method.frozen)
            model: Any = copy.copy(method.estimator).set_params(theta=theta)
        else:
            model = seeded(method.estimator, seed)
        options = row_options(model, self.training, train)
        X_train, y_train = take_rows(self.X, train), self.y[train]
        model.fit(X_train, y_train, **options)

        def of_size(size: int | None) -> Any:
            if size is None or size == len(model):
                return model
            part = model[:size]
            if not getattr(part, "oob_score", False):
                return part
            # A slice has no out-of-bag results, and a metric may read them.
            by_row = (options.get(name) for name in ("sample_weight", "groups", "ids"))
            return finished(part, model_of(part), training_for(part, X_train, y_train, *by_row))

        weights = None if self.test_weights is None else self.test_weights[test]
        tested = take_rows(self.X, test), self.y[test], weights
        return np.array([measure(self.metrics, of_size(size), *tested) for size in method.sizes])

    def experiment(self) -> dict[str, str]:
        """Give a text for each thing that decides the results, by the user's name for it."""
        training, schema = self.training, self.training.schema
        settings = [unfitted_copy(method.estimator) for method in self.methods]
        for estimator in settings:
            if isinstance(estimator, Predictor):
                vars(estimator).pop("n_jobs", None)
        splits = hashlib.sha256()
        for train, test in self.splits:
            splits.update(np.concatenate([train, [-1], test, [-1]]).astype("<i4").tobytes())
        columns = [schema.names, schema.categories, *schema.with_other]
        return training.digests | {
            "X": training.digests["X"] + signature(columns, True),
            "y": training.digests["y"] + signature(training.targets.classes, True),
            "the estimator's parameters": signature(settings, True),
            "ids": signature(training.by_row.get("ids"), True),
            "splits": splits.hexdigest(),
            "n_replicates": str(len(self.seeds) // len(self.splits)),
            "metrics": repr(list(self.metrics))
            + ("" if self.test_weights is None else " weighted"),
            "seed": str(self.seeds[0]),
        }

    def about_table(self) -> dict[str, Any]:
        """Say what a reader of the store should know of the table."""
        n_rows, n_features = self.training.X.shape
        digests = {name: digest for name, digest in self.training.digests.items() if digest}
        return {
            "rows": n_rows,
            "features": n_features,
            "digests": digests,
            "overlap": repr(overlap_of(self.splits)),
        }


def subject(estimator: Any, metrics: dict[str, Metric], n_threads: int) -> Any:
    """Return a quiet copy of one of our estimators, to be fitted beside others."""
    settings: Arm = {}
    if n_threads > 1 and hasattr(estimator, "n_jobs"):
        settings["n_jobs"] = None
    if hasattr(estimator, "oob_score") and any(one.takes_model for one in metrics.values()):
        settings["oob_score"] = estimator.oob_score  # which that metric may read
    return seeded(estimator, 0).set_params(**settings)


def run_trials(
    run: Callable[[int], Array],
    n_fits: int,
    n_methods: int,
    store: Store | None,
    n_threads: int,
    progress: Progress,
) -> list[Array]:
    """Give the values of each fit, from the store as far as it has them."""
    results = [] if store is None else list(store.results)
    if store is not None:
        if len(results) > n_fits:
            raise store.refusal("has more results than there are fits")
        # Whether the user's code has changed shows only in the results, so some are fitted again.
        first = results[: n_methods * store.n_rounds_to_check]
        if not np.array_equal(list(in_order(run, range(len(first)), n_threads)), first):
            raise store.refusal(
                "is of another experiment, since a fit now gives other values than it holds: a "
                "metric, other code or the library's version has changed"
            )
    with (
        nullcontext() if store is None else store.appending() as keep,
        progress,
        closing(in_order(run, range(len(results), n_fits), n_threads)) as remaining,
    ):
        progress.advance(len(results))
        for result in remaining:
            results.append(result)
            if keep is not None:
                keep(result)
            progress.advance()
    return results
