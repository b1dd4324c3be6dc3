"""The methods of a sweep or a study, and their fits on one table."""

from __future__ import annotations

import copy
import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.parameters import unfitted_copy
from ..data.given import take_rows
from ..data.training import Training
from ..estimators.estimator import finished, recipe_of, takes_groups, training_for
from ..estimators.tasks import Predictor
from ..model.holder import decision_of, model_of
from ..model.learn import learner_for
from ..model.out_of_bag import NoRowOut
from ..theta import Theta
from ..theta.members import MemberThetas
from ._grid import Arm, Grid, arms_of, signature
from ._metrics import Metric, measure
from ._out_of_bag import NO_BAGS, OutOfBagAnswers
from ._subjects import fresh_theta, seeded, with_frozen
from ._train_test import TrainTest, bytes_of, overlap_of, row_options


@dataclass(frozen=True)
class Method:
    """The arms that differ only in size, and so share a fit."""

    estimator: Any  # at the largest size
    frozen: tuple[str, ...]
    arms: list[int]
    sizes: list[int | None]  # of each arm; None for the whole fit


def methods_of(
    estimator: Any, grid: Grid, training: Training, out_of_bag: bool = False
) -> list[Method]:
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
        if out_of_bag and whole.groups is not training.groups:
            raise ValueError(
                "splits='oob' needs arms that draw whole groups, or a group would be both in and "
                "out of the bag: use GroupRows(), or give splits a count"
            )
        if out_of_bag and learner.draw(thetas[0]).rows is None:
            raise NoRowOut(NO_BAGS)
        methods.append(Method(own, frozen, own_numbers, sizes))
    return methods


@dataclass(frozen=True)
class Trials:
    """The fits on one table. Without splits, each learns from all rows and is judged out of bag."""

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

    @property
    def n_splits(self) -> int:
        return max(1, len(self.splits))

    @property
    def n_replicates(self) -> int:
        return len(self.seeds) // self.n_splits

    def first(self, n_splits: int) -> Trials:
        seeds = self.seeds[: n_splits * self.n_replicates]
        return replace(self, splits=self.splits[:n_splits], seeds=seeds)

    def for_running(self) -> Trials:
        """Leave out the coded copy of X, which only describes the table."""
        return replace(self, training=replace(self.training, X=np.empty((0, 0))))

    def run(self, split: int, replicate: int, number: int, arms: list[int]) -> Array:
        """Fit the method of this number, and give the values of these of its arms."""
        method, seed = self.methods[number], self.seeds[split * self.n_replicates + replicate]
        sizes: list[Any] = [method.sizes[method.arms.index(arm)] for arm in arms]
        train, test = self.splits[split] if self.splits else [np.arange(len(self.y))] * 2
        if isinstance(method.estimator, Predictor):
            theta = with_frozen(fresh_theta(method.estimator, seed), method.frozen)
            model: Any = copy.copy(method.estimator).set_params(theta=theta)
            if sizes[0] is not None and method.estimator.theta == Theta(0):  # it names no member
                model.n_estimators = max(sizes)
        else:
            model = seeded(method.estimator, seed)
        options = row_options(model, self.training, train)
        X_train, y_train = take_rows(self.X, train), self.y[train]
        model.fit(X_train, y_train, **options)

        def training() -> Training:
            by_row = (options.get(name) for name in ("sample_weight", "groups", "ids"))
            return training_for(model, X_train, y_train, *by_row)

        def of_size(size: int | None) -> Any:
            if size is None or size == len(model):
                return model
            part = model[:size]
            if not getattr(part, "oob_score", False):
                return part
            # A slice has no out-of-bag results, and a metric may read them.
            return finished(part, model_of(part), training())

        def values(judged: Any, X_test: Any, rows: Array) -> list[float]:
            weights = None if self.test_weights is None else self.test_weights[rows]
            return measure(self.metrics, judged, X_test, self.y[rows], weights)

        if self.splits:
            X_test = take_rows(self.X, test)
            return np.array([values(of_size(size), X_test, test) for size in sizes])
        whole = training()
        answers = (OutOfBagAnswers(of_size(size), X_train, whole) for size in sizes)
        return np.array([values(one, one.X, one.rows) for one in answers])

    @cached_property
    def digests_of_splits(self) -> list[str]:
        digests = [hashlib.sha256(bytes_of(split)).hexdigest()[:16] for split in self.splits]
        return digests or ["out of bag"]

    def facts(self) -> dict[str, str]:
        """Give a text for each part of the table, by the user's name for it."""
        training, schema = self.training, self.training.schema
        columns = [schema.names, schema.categories, *schema.with_other]
        return training.digests | {
            "X": training.digests["X"] + signature(columns, True),
            "y": training.digests["y"] + signature(training.targets.classes, True),
            "ids": signature(training.by_row.get("ids"), True),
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


def subject(estimator: Any, metrics: dict[str, Metric], side_by_side: bool) -> Any:
    """Return a quiet copy of one of our estimators, to be fitted beside others."""
    settings: Arm = {}
    if side_by_side and hasattr(estimator, "n_jobs"):
        settings["n_jobs"] = None
    if hasattr(estimator, "oob_score") and any(one.takes_model for one in metrics.values()):
        settings["oob_score"] = estimator.oob_score  # which that metric may read
    return seeded(estimator, 0).set_params(**settings)


def without_threads(estimator: Any) -> Any:
    """Return a copy whose `signature` does not depend on our `n_jobs`, as no result does."""
    has_threads = isinstance(estimator, Predictor) and hasattr(estimator, "n_jobs")
    return unfitted_copy(estimator, **({"n_jobs": None} if has_threads else {}))
