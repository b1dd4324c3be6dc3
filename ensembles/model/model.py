"""Everything that a fit leaves, as one immutable value, and the questions that it answers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.moved import RenamedFields
from ..base.parallel import run_all, slices, thread_count
from ..base.sparse import SparseTable
from ..data.schema import Schema
from ..data.targets import Targets
from ..engine.costs import FEW_ROWS
from ..engine.short_way import ShortWay
from ..forest.forest import Forest
from ..forest.walker import StoppingTables
from ..theta.members import MemberThetas
from ..trees.isolation import anomaly_scores, typical_length
from .decision import Decision
from .members import Members, TreeMembers
from .provenance import Grown, Provenance, from_earlier_format
from .recipe import Recipe

_WALKS_A_TASK = 2**16  # about half a millisecond, which is worth handing to a thread


@dataclass(frozen=True, eq=False)
class Model(RenamedFields):
    """An estimator swaps in a whole new Model, so a failed fit leaves the old one."""

    recipe: Recipe
    members: Members
    schema: Schema
    targets: Targets
    n_rows: int
    provenance: Provenance
    decision: Decision = field(default_factory=Decision)
    notes: dict[str, Any] | None = None  # JSON values that were saved with it

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "provenance" not in state:  # a pickle from before format 4 had its parts side by side
            old = vars(self)
            results = {name: old.pop(name, None) for name in ("oob_values", "oob_score")}
            thetas, by_row = old.pop("thetas"), old.pop("by_row", {})
            grown = Grown(thetas, old.pop("digests"), by_row=by_row, **results)
            old["provenance"] = from_earlier_format(old.pop("origin", "fitted"), grown)
            calibration, offset = old.pop("calibration", None), old.pop("offset", 0.0)
            old["decision"] = Decision(calibration=calibration, offset=offset)

    def take(self, members: slice) -> Model:
        return self.with_members(self.members.take(members), self.provenance.take(members))

    def with_members(self, members: Members, provenance: Provenance) -> Model:
        """Swap in other members, and drop what was measured on the present ones."""
        decision = self.decision.for_other_members()
        if not provenance.are_independent:  # such leaves hold weights, which need the calibration
            decision = replace(self.decision, coverage=None)
        return replace(self, members=members, provenance=provenance, decision=decision, notes=None)

    def deciding(self, **changes: Any) -> Model:
        """Make a copy with these changes to its `Decision`."""
        return replace(self, decision=replace(self.decision, **changes))

    @property
    def thetas(self) -> MemberThetas:
        return self.provenance.require_thetas("members to grow again")

    def on_numbers(self) -> Model:
        """The same model for X whose names are checked and whose categories are coded already."""
        return self if self.schema.form else replace(self, schema=Schema(self.schema.n_features))

    @property
    def class_names(self) -> list[list[str]]:
        """Each output's classes as text, written as the file of the fit had them."""
        booleans = self.schema.spelling and self.schema.spelling.booleans
        return [
            [booleans[label] if booleans and type(label) is bool else str(label) for label in own]
            for own in (classes.tolist() for classes in self.targets.classes)
        ]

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

    def block_rows(self, X: Array) -> int:
        """Return how many rows of this table to answer at once."""
        if type(X) is SparseTable and self.members.reads_sparse:
            return self.members.rows_at_once(1)
        return self.rows_at_once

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
            self.members.expect(len(X), type(X))
        if len(X) <= self.rows_at_once and n_jobs is None:
            return answer(as_floats(X))
        rows_a_task = max(1, _WALKS_A_TASK // self.size)
        n_threads = max(1, min(thread_count(n_jobs), len(X) // rows_a_task))
        step = min(self.block_rows(X), -(-len(X) // n_threads))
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
        if len(X) == 1 and type(X) is np.ndarray and (short_way := self.members.short_way):
            means = np.empty(short_way.shape)
            if short_way.leader(X, hard, means) is not None:
                return means
        if hard:
            counts = [self.counts(X, output) for output in range(self.targets.n_outputs)]
            sums = counts[0] if len(counts) == 1 else np.hstack(counts)
        else:
            sums = np.zeros((len(X), self.targets.n_out_columns))
            self.members.add_values(X, sums)
        sums /= self.size
        return sums

    def probabilities(self, X: Array) -> Array:
        """Return the classes' probabilities, or the predicted numbers: (rows, output columns)."""
        return self.decision.probabilities(self.means(X, self.decision.shares_are_hard))

    def negative_anomaly_score(self, X: Array) -> Array:
        """Return minus an isolation forest's anomaly score."""
        if "typical_length" not in self.memo:
            self.memo["typical_length"] = typical_length(self.forest)
        return -anomaly_scores(self.means(X)[:, 0], self.memo["typical_length"])

    def choices(self, X: Array) -> Array:
        """Return the predicted numbers, or the codes of the predicted classes: (rows, outputs)."""
        decision = self.decision
        return decision.choose(self.means(X, decision.chooses_by_votes), self.targets)

    @cached_property
    def _short_way_to_answer(self) -> ShortWay | None:
        """The members' short way, if the leader or the mean that it finds is the answer."""
        is_plain = self.targets.n_outputs == 1 and self.decision.stakes_are_shares
        return self.members.short_way if is_plain else None

    def predict(self, X: Array) -> Array:
        """Return the predicted numbers or labels. One output is spared a table of outputs."""
        classes, decision = self.targets.classes, self.decision
        if len(X) == 1 and type(X) is np.ndarray and (short_way := self._short_way_to_answer):
            mean = None if classes else np.empty(short_way.shape)
            leader = short_way.leader(X, decision.chooses_by_votes, mean)
            if leader is not None:
                return classes[0][leader : leader + 1].copy() if mean is None else mean.ravel()
        if self.targets.n_outputs > 1:
            return self.targets.decode(self.choices(X))
        means = self.means(X, decision.chooses_by_votes)
        return classes[0][decision.stakes(means).argmax(1)] if classes else means.ravel()

    def intervals(self, X: Array, confidence: float) -> Array:
        """Give each row's low end, high end and prediction."""
        coverage = self.decision.require_coverage("intervals")
        ends = coverage.intervals(X, self.members.answers(X, 0), confidence)
        return np.column_stack([ends, self.means(X)])

    def sets(self, X: Array, confidence: float) -> Array:
        """Give (rows, classes, 2): whether the class is in the row's set, and its p-value."""
        coverage = self.decision.require_coverage("sets")
        shares = self.means(X, hard=True) if coverage.by_votes else self.probabilities(X)
        return coverage.sets(X, shares, confidence)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr([c.tolist() for c in self.targets.classes]).encode())
        for content in chain(self.members.contents(), self.members.rotations.contents()):
            digest.update(content)
        return digest.hexdigest()


def stopping_tables(rule: Any, model: Model) -> StoppingTables:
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
    return StoppingTables(size, n_classes, needed, risk, 1.0 - float(rule.confidence))
