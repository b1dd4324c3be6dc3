"""From the members' mean answers to the model's: probabilities, a class, an interval or a set.

`estimators/calibrating.py` fits the parts that are learned, `io/model_file/decisions.py` stores
them, and `exports/tables.py` hands them to the exports.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data.targets import Targets
from .calibration import Calibration
from .coverage import Coverage


@dataclass(frozen=True, eq=False)
class Decision:
    hard: bool = False  # whether a member gives its whole vote to one class
    costs: Array | None = None  # of missing each class
    calibration: Calibration | None = None
    coverage: Coverage | None = None  # for intervals, or for sets of classes
    # Whether the largest share wins as it is. A compressed model has its costs in its leaves, and
    # the shell's files of format 3 took the majority whatever the probabilities were.
    leader_wins: bool = False
    offset: float = 0.0  # an isolation forest's `negative_anomaly_score` at which outliers begin

    def asked_for(self, hard: bool, costs: Array | None) -> Decision:
        """Return the decision under this voting and these costs, which may change after a fit."""
        keeps_costs = costs is self.costs or np.array_equal(costs, self.costs)  # type: ignore[arg-type]
        if hard == self.hard and keeps_costs:
            return self
        return replace(self, hard=hard, costs=costs, leader_wins=False)

    def for_other_members(self) -> Decision:
        """Drop what was measured on the present members."""
        return Decision(self.hard, self.costs, offset=self.offset)

    @property
    def shares_are_hard(self) -> bool:
        """Whether the probabilities are made from the shares of hard votes."""
        if self.calibration is None:
            return self.hard
        if self.calibration.hard != self.hard and not self.leader_wins:
            raise ValueError("voting has changed since the model was calibrated: fit it again")
        return self.calibration.hard

    @cached_property
    def chooses_by_votes(self) -> bool:
        """Whether the class is chosen from the shares of hard votes."""
        return self.hard if self.leader_wins else self.shares_are_hard

    @property
    def takes_leader(self) -> bool:
        """Whether the class with the largest share is always the answer."""
        if self.leader_wins:
            return True
        return self.costs is None and (self.calibration is None or self.calibration.keeps_order)

    @cached_property
    def stakes_are_shares(self) -> bool:
        """Whether `stakes` changes nothing, so that one row's short way may do without it."""
        return self.leader_wins or (self.costs is None and self.calibration is None)

    def probabilities(self, shares: Array) -> Array:
        """Turn mean class shares into probabilities. Numbers pass through."""
        return shares if self.calibration is None else self.calibration.apply(shares)

    def stakes(self, shares: Array) -> Array:
        """Give, on some scale, what it is expected to cost if each class is not the answer."""
        if self.stakes_are_shares:
            return shares
        stakes = shares if self.calibration is None else self.calibration.weigh(shares)
        return stakes if self.costs is None else stakes * self.costs

    def choose(self, means: Array, targets: Targets) -> Array:
        """Give (rows, outputs) of numbers, or of the class with most at stake, first of equals."""
        if not targets.has_classes:
            return means
        stakes = self.stakes(means)
        return np.stack([stakes[:, output].argmax(axis=1) for output in targets.out_columns], 1)

    def require_coverage(self, purpose: str) -> Coverage:
        if self.coverage is None:
            raise ValueError(
                f"this model keeps no held-out errors, which {purpose} need: fit an ensemble with "
                "calibrate=True, as the shell does by default. A slice does not take them along"
            )
        return self.coverage


def checked_costs(costs: Any, targets: Targets) -> Array:
    """Return the cost of missing each class. One that is not named costs 1."""
    if not isinstance(costs, Mapping):
        raise TypeError(f"costs must be a dict such as {{'bad': 10}}, not {costs!r:.80}")
    if targets.n_outputs > 1:
        raise ValueError("a model with costs takes one output: fit one for each column of y")
    by_class = dict.fromkeys(targets.classes[0].tolist(), 1.0)
    for label, cost in costs.items():
        if label not in by_class:
            raise ValueError(f"costs names {label!r}, which is not among {list(by_class)[:20]}")
        by_class[label] = checks.number(f"the cost of missing {label!r}", cost, 0, checks.LIMIT)
    if not any(by_class.values()):
        raise ValueError("all costs are 0, so any answer would do: give one class a cost")
    return np.array(list(by_class.values()))
