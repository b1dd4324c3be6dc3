"""A regressor's intervals at one confidence, as the few numbers that an export needs."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..base import checks
from ..model.model import Model


class Width(NamedTuple):
    """An interval reaches `constant + slope * deviation` to each side of the prediction.

    The deviation is that of the trees' answers. A row goes by the first width whose `column` holds
    a value above `last`, or else by the final one, which has no column.
    """

    column: int | None
    last: float | None
    slope: float
    constant: float
    least: float | None  # below which no interval reaches


def widths_of(model: Model, confidence: Any) -> tuple[Width, ...]:
    if model.targets.has_classes or model.recipe.isolates:
        raise ValueError("only a regressor has an interval to export: ask for none")
    checks.number("confidence", confidence, 0, 1)
    coverage = model.decision.require_coverage("intervals")
    tests = [*((one.column, one.last) for one in coverage.beyond), (None, None)]
    widths = []
    for (column, last), rule in zip(tests, coverage.conformal_rules, strict=True):
        multiplier = rule.multiplier_at(confidence)
        if multiplier == math.inf:
            raise ValueError(
                f"the model's {rule.n_rows} held-out errors are too few for a confidence of "
                f"{confidence}: lower it, or fit on more rows"
            )
        slope, constant = (
            (multiplier, multiplier * rule.floor) if rule.scaled else (0.0, multiplier)
        )
        widths.append(Width(column, last, slope, constant, rule.bounds[0]))
    return tuple(widths)
