"""A model's errors on rows that it did not learn from, as conformal intervals or sets.

The errors are kept as the plain values of a `stats.IntervalRule` or `stats.SetRule`, so that a
model which is only asked for predictions never imports SciPy.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..votes import Predictions

Errors = dict[str, Any]  # as the `to_dict` of a rule in `stats` gives them


class Beyond(NamedTuple):
    """Rows whose value in `column` lies above `last` are of a new kind, with errors of its own."""

    column: int
    last: float
    errors: Errors


@dataclass(frozen=True, eq=False)
class Coverage:
    usual: Errors  # on rows like the training rows
    beyond: tuple[Beyond, ...] = ()  # a row that is of several kinds goes by the first
    by_votes: bool = False  # whether sets go by hard votes, as in format 3, or by probabilities
    # The answers of the refits that measured these, for `assess`. They are not stored.
    refits: dict[Any, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def conformal_rules(self) -> list[Any]:
        """The rules of `stats`: one for each of `beyond`, and last the usual one."""
        from ..base.our_stats import stats

        kind: Any = stats.SetRule if "classes" in self.usual else stats.IntervalRule
        try:
            return [
                *(kind.from_dict(one.errors) for one in self.beyond),
                kind.from_dict(self.usual),
            ]
        except ValueError as error:
            raise ValueError(f"the model's record of its errors is damaged ({error})") from None

    def kinds_of(self, X: Array) -> Array:
        """Give each row of a coded table the place of its rule in `conformal_rules`."""
        tests = [X[:, one.column] > one.last for one in self.beyond]
        return np.argmax([*tests, np.ones(len(X), bool)], axis=0)

    def _by_kind(self, X: Array) -> Iterator[tuple[Any, Array]]:
        kinds = self.kinds_of(X)
        return ((self.conformal_rules[kind], kinds == kind) for kind in np.unique(kinds).tolist())

    def intervals(self, X: Array, answers: Array, confidence: float) -> Array:
        """Give each row's low and high end, from the members' `answers`: (members, rows)."""
        ends = np.empty((len(X), 2))
        for rule, rows in self._by_kind(X):
            found = rule.apply(Predictions(answers.compress(rows, axis=1)), confidence)
            ends[rows] = np.column_stack([found.low, found.high])
        return ends

    def sets(self, X: Array, shares: Array, confidence: float) -> Array:
        """Give (rows, classes, 2): whether the class is in the row's set, and its p-value."""
        table = np.empty((*shares.shape, 2))
        for rule, rows in self._by_kind(X):
            found = rule.apply_to_shares(shares[rows], confidence)
            table[rows] = np.stack([found.contains, found.pvalue], axis=2)
        return table


def interval_errors(scores: Array, n_members: int, floor: float | None, least: Any) -> Errors:
    """Keep the sizes of errors. With a `floor`, they are multiples of it plus the deviation."""
    from ..base.our_stats import stats

    errors = {"method": "split", "confidence": 0.9, "n_members": n_members, "bounds": [least, None]}
    errors |= {"scaled": floor is not None, "floor": floor or 0.0, "scores": _ranked(scores)}
    return stats.IntervalRule.from_dict(errors).to_dict()  # which keeps at most 1,000 of them


def set_errors(of_truth: Array, truth: Array, n_classes: int, n_members: int) -> Errors:
    """Keep, class by class, the probabilities that the true classes got."""
    from ..base.our_stats import stats

    classes = list(range(n_classes))
    errors = {"method": "split", "confidence": 0.9, "n_members": n_members, "classes": classes}
    scores = [_ranked(-of_truth[truth == code]) for code in classes]
    return stats.SetRule.from_dict(errors | {"by_class": "auto", "scores": scores}).to_dict()


def _ranked(scores: Array) -> dict[str, Any]:
    values, counts = np.unique(scores, return_counts=True)
    return {"values": values.tolist(), "ranks": counts.cumsum()}
