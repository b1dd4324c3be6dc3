"""Everything that a fit leaves, as one immutable value, and the questions that it answers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.moved import RenamedFields
from ..base.parallel import run_all, slices, thread_count
from ..data.schema import Schema
from ..data.targets import Targets
from ..forest.forest import Forest
from ..forest.program import FEW_ROWS
from ..forest.walker import Rule
from ..theta.members import MemberThetas
from ..trees.isolation import anomaly_scores, typical_length
from .calibration import Calibration
from .members import Members, TreeMembers
from .recipe import Recipe

RULES = 2  # rises when a correction makes the same parameters and θ grow other trees
# Where a model comes from. Only a fitted one has members that follow from their θ.
ORIGINS = FITTED, COMPRESSED, IMPORTED = "fitted", "compressed", "imported"
_WALKS_A_TASK = 2**17  # about a millisecond, which is worth handing to a thread


class NotKept(ValueError, AttributeError):
    """Also an AttributeError, so that tools which list a model's attributes pass it by."""


@dataclass(frozen=True, eq=False)
class Model(RenamedFields):
    """An estimator swaps in a whole new Model, so a failed fit leaves the old one."""

    recipe: Recipe
    thetas: MemberThetas
    members: Members
    schema: Schema
    targets: Targets
    n_rows: int
    digests: dict[str, str]  # it keeps no training data, but knows it again
    by_row: dict[str, Array]  # any `ids`, `weights` and `groups` that draws depend on
    oob_values: Array | None = None  # (rows, output columns)
    oob_score: float | None = None
    offset: float = 0.0  # an isolation forest's `negative_anomaly_score` at which outliers begin
    rules: int = RULES  # those by which it grew
    calibration: Calibration | None = None
    origin: str = FITTED

    def take(self, members: slice) -> Model:
        return self.with_members(self.thetas.take(members), self.members.take(members))

    def with_members(self, thetas: MemberThetas, members: Members) -> Model:
        """Swap in other members, and drop what was measured on the present ones."""
        measured: dict[str, Any] = dict.fromkeys(["oob_values", "oob_score", "calibration"])
        if self.origin == COMPRESSED:  # its leaves hold weights, which need the map
            del measured["calibration"]
        return replace(self, thetas=thetas, members=members, **measured)

    def require_independent(self, purpose: str) -> None:
        if self.origin == COMPRESSED:
            raise NotKept(
                f"a compressed model has no {purpose}: its members were chosen and refitted "
                "together on all the rows, so they are not independent. Fit a plain forest for that"
            )

    def require_theta(self, purpose: str) -> None:
        self.require_independent(purpose)
        if self.origin == IMPORTED:
            raise NotKept(
                f"a model from scikit-learn has no θ, and so no {purpose}: fit one of ours for that"
            )

    def on_numbers(self) -> Model:
        """The same model for X whose names are checked and whose categories are coded already."""
        return self if self.schema.form else replace(self, schema=Schema(self.schema.n_features))

    @property
    def is_mixed(self) -> bool:
        """Whether it joins unlike fits. Then it has no digests, and no draws can be replayed."""
        return not self.digests["X"]

    @property
    def trees(self) -> TreeMembers:
        if not isinstance(self.members, TreeMembers):
            raise ValueError("this needs members that are our trees: fit with estimator=None")
        return self.members

    @property
    def forest(self) -> Forest:
        return self.trees.forest

    @cached_property
    def rows_at_once(self) -> int:
        is_sparse = self.schema.form == "sparse"
        return self.members.rows_at_once(1 if is_sparse else self.schema.n_features)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Room for what estimators derive from this model, and that goes with it."""
        return {}

    @cached_property
    def size(self) -> int:
        return len(self.members)

    def by_rows(
        self, answer: Callable[[Array], Array], X: Array, n_jobs: Any, axis: int = 0
    ) -> Array:
        """Run `answer(X)` a block of rows at a time, which needs little memory.

        Threads share out rows, never members, so every sum keeps one order.
        """
        if len(X) > FEW_ROWS:
            self.members.expect(len(X))
        if len(X) <= self.rows_at_once and n_jobs is None:
            return answer(as_floats(X))
        rows_a_task = max(1, _WALKS_A_TASK // self.size)
        n_threads = max(1, min(thread_count(n_jobs), len(X) // rows_a_task))
        step = min(self.rows_at_once, -(-len(X) // n_threads))
        first = answer(as_floats(X[: step if n_threads == 1 or len(X) <= step else 1]))
        done = first.shape[axis]
        if done == len(X):
            return first
        out = np.empty((*first.shape[:axis], len(X), *first.shape[axis + 1 :]), first.dtype)
        before = (slice(None),) * axis
        out[*before, :done] = first

        def fill(task: slice) -> None:
            for rows in slices(task.stop, step, task.start):
                out[*before, rows] = answer(as_floats(X[rows]))

        tasks = slices(len(X), step * -(-rows_a_task // step), done)
        run_all(fill, tasks, n_threads if self.members.threads_help else 1)
        return out

    def counts(self, X: Array, output: int) -> Array:
        """Return the hard votes, as floats: (rows, classes)."""
        counts = np.zeros((len(X), self.targets.class_counts[output]))
        self.members.add_votes(X, output, counts)
        return counts

    def means(self, X: Array, hard: bool = False) -> Array:
        """Return the members' mean class shares, votes or predictions: (rows, output columns)."""
        if hard:
            sums = np.hstack([self.counts(X, output) for output in range(self.targets.n_outputs)])
        else:
            sums = np.zeros((len(X), self.targets.n_out_columns))
            self.members.add_values(X, sums)
        sums /= self.size
        return sums

    def calibrated(self, means: Array, hard: bool) -> Array:
        """Turn mean class shares into probabilities, if the model is calibrated."""
        if self.calibration is None:
            return means
        if hard != self.calibration.hard:
            raise ValueError("voting has changed since the model was calibrated: fit it again")
        return self.calibration.apply(means)

    def probabilities(self, X: Array, hard: bool) -> Array:
        return self.calibrated(self.means(X, hard), hard)

    def negative_anomaly_score(self, X: Array) -> Array:
        """Return minus an isolation forest's anomaly score."""
        if "typical_length" not in self.memo:
            self.memo["typical_length"] = typical_length(self.forest)
        return -anomaly_scores(self.means(X)[:, 0], self.memo["typical_length"])

    def decide(self, means: Array, costs: Array | None = None) -> Array:
        """Give (rows, outputs) of predictions, or of the likeliest class, the first of equals.

        With `costs`, the class to take is the one that would cost most to miss.
        """
        means = means if costs is None else means * costs
        if not self.targets.has_classes:
            return means
        return np.stack(
            [means[:, output].argmax(axis=1) for output in self.targets.out_columns], axis=1
        )

    def predict(self, X: Array, hard: bool, costs: Array | None = None) -> Array:
        classes = self.targets.classes
        if len(classes) != 1 or costs is not None or self.calibration is not None:
            return self.targets.decode(self.decide(self.probabilities(X, hard), costs))
        # The common case is spared the stacking, and whole votes the division.
        shares = self.counts(X, 0) if hard or self.members.votes_are_whole else self.means(X)
        return classes[0].take(shares.argmax(1))

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr([c.tolist() for c in self.targets.classes]).encode())
        for content in chain(self.members.contents(), self.members.rotations.contents()):
            digest.update(content)
        return digest.hexdigest()


def checked_rule(rule: Any, model: Model) -> Rule:
    """Return a rule from `stats.stopping_rule`, if it is one for this model."""
    if model.targets.n_outputs > 1:
        raise ValueError("early stopping needs a model with one output")
    if not all(
        hasattr(rule, name) for name in ("n_members", "n_classes", "confidence", "needed", "risk")
    ):
        raise TypeError(f"rule must come from stats.stopping_rule, not be a {type(rule).__name__}")
    size, n_classes = model.size, model.targets.class_counts[0]
    needed = np.ascontiguousarray(rule.needed, np.int64)
    risk = np.ascontiguousarray(rule.risk, float)
    tables_fit = needed.shape == (size + 1,) and risk.shape in ((0, 0), (size + 1, size // 2 + 1))
    if (rule.n_members, rule.n_classes) != (size, n_classes) or not tables_fit:
        raise ValueError(
            f"the rule was made for {rule.n_members} members and {rule.n_classes} classes: "
            f"this ensemble needs stats.stopping_rule({size}, {n_classes})"
        )
    return Rule(size, n_classes, needed, risk, 1.0 - float(rule.confidence))
