"""What `fit` stores for `predict --interval`, and the columns that come of it."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ..base.our_stats import stats
from ..predictions import Predictions
from ..votes import Votes
from .assessment import HeldOut
from .spreadsheet import number_cells, text_cell

_FLOOR = 0.05  # of the target's deviation, for rows on which the members agree exactly


def stored_rule(model: Any, y: np.ndarray, held_out: HeldOut, by_class: Any) -> dict[str, Any]:
    y, answers = y[held_out.rows], held_out.answers
    with warnings.catch_warnings():  # too few rows matter only to those who ask for an interval
        warnings.simplefilter("ignore", stats.FewRowsWarning)
        if hasattr(model, "classes_"):
            votes = Votes(np.nan_to_num(answers, nan=-1).astype(np.int32), model.classes_)
            return stats.set_rule(votes, y, method="oob", by_class=by_class).to_dict()
        floor = _FLOOR * held_out.unit
        return stats.interval_rule(Predictions(answers), y, floor=floor).to_dict()


class Intervals:
    """The columns `low` and `high`, or `classes`."""

    def __init__(self, model: Any, about_table: dict[str, Any], path: str, confidence: float):
        if about_table.get("rule") is None:
            raise ValueError(
                f"{path} holds no out-of-bag errors, which --interval needs; fit it again with "
                "ensembles fit and a --method that is judged out of bag, such as random-forest"
            )
        self._model, self._confidence = model, confidence
        self._has_classes = hasattr(model, "classes_")
        kind: Any = stats.SetRule if self._has_classes else stats.IntervalRule
        try:
            self._rule = kind.from_dict(about_table["rule"])
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: its record of errors is damaged ({error})") from None
        self.header = ["classes"] if self._has_classes else ["low", "high"]
        self.n_empty = 0

    def columns(self, X: Any) -> list[list[str]]:
        answers = self._model.votes(X) if self._has_classes else self._model.predictions(X)
        with warnings.catch_warnings():
            warnings.simplefilter("error", stats.FewRowsWarning)
            try:
                result = self._rule.apply(answers, self._confidence)
            except stats.FewRowsWarning as reason:
                raise ValueError(f"--interval {self._confidence}: {reason}") from None
        if not self._has_classes:
            return [number_cells(result.low), number_cells(result.high)]
        self.n_empty += sum(not labels for labels in result.labels)
        return [[text_cell("|".join(map(str, labels))) for labels in result.labels]]
