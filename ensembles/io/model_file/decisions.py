"""A model's `Decision` as JSON values, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.checks import LIMIT
from ...data.schema import Schema
from ...data.targets import Targets
from ...model.calibration import Calibration
from ...model.coverage import Beyond, Coverage
from ...model.decision import Decision
from .arrays import count, listed, require


def describe_decision(decision: Decision) -> dict[str, Any]:
    calibration, coverage = decision.calibration, decision.coverage
    plain: dict[str, Any] = {
        "hard": decision.hard,
        "costs": None if decision.costs is None else decision.costs.tolist(),
        "calibration": None if calibration is None else calibration.to_dict(),
        "leader_wins": decision.leader_wins,
        "coverage": None,
    }
    if coverage is not None:
        beyond = [list(one) for one in coverage.beyond]
        plain["coverage"] = {
            "usual": coverage.usual,
            "beyond": beyond,
            "by_votes": coverage.by_votes,
        }
    return plain


def restore_decision(
    plain: dict[str, Any], offset: Any, schema: Schema, targets: Targets
) -> Decision:
    require(type(offset) is float and -1 <= offset <= 0, "the offset is no score")
    hard, leader_wins = plain["hard"], plain["leader_wins"]
    require(type(hard) is type(leader_wins) is bool, "its way to decide is malformed")
    require(targets.has_classes or not hard, "only classes can be voted on")
    costs = calibration = coverage = None
    if plain["costs"] is not None:
        costs = np.array(plain["costs"], float)
        is_sound = costs.shape == targets.class_counts and ((costs >= 0) & (costs <= LIMIT)).all()
        require(is_sound, "its costs do not fit its classes")
    if plain["calibration"] is not None:
        calibration = Calibration.from_dict(plain["calibration"], targets)
    if plain["coverage"] is not None:
        coverage = _restore_coverage(plain["coverage"], schema, targets)
    return Decision(hard, costs, calibration, coverage, leader_wins, offset)


def _restore_coverage(plain: dict[str, Any], schema: Schema, targets: Targets) -> Coverage:
    """Check the outline. `stats` checks the errors themselves when they are first used."""
    beyond = [Beyond(*one) for one in listed(plain["beyond"], "the kinds of new rows")]
    for one in beyond:
        count(one.column, "the column that tells a new row", 0, schema.n_features - 1)
        require(type(one.last) is float and np.isfinite(one.last), "a last value is no number")
    for errors in plain["usual"], *(one.errors for one in beyond):
        is_sound = (len(errors.get("classes", ())),) == targets.class_counts
        require(is_sound, "its record of its errors does not fit its target")
    return Coverage(plain["usual"], tuple(beyond), plain["by_votes"] is True)
