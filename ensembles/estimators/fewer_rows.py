"""An estimator for a fold, which may have fewer rows than the estimator's samples ask for."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..base import checks
from ..data.training import Training
from ..randomizers import BalancedRows, GroupRows, Rows, StratifiedRows, WeightedRows


def for_fewer_rows(estimator: Any, whole: Training, part: Training) -> Any:
    """Give a copy whose counts of rows without replacement shrink as the training set does."""

    def shrunk(count: int, kind: type) -> int:
        return max(1, count * _on_offer(kind, part) // _on_offer(kind, whole))

    twin = copy.copy(estimator)
    if checks.is_integer(getattr(twin, "max_samples", None)) and not twin.bootstrap:
        twin.max_samples = shrunk(twin.max_samples, Rows)
    if getattr(twin, "randomizers", None):
        samples = Rows, WeightedRows, StratifiedRows, BalancedRows, GroupRows
        twin.randomizers = [
            replace(one, size=shrunk(one.size, type(one)))
            if type(one) in samples and checks.is_integer(one.size) and not one.replace
            else one
            for one in twin.randomizers
        ]
    return twin


def _on_offer(kind: type, training: Training) -> int:
    """Count what a sample of this kind is drawn from."""
    if kind is GroupRows and training.groups is not None:
        return int(training.groups.max()) + 1
    if kind is BalancedRows and training.targets.has_classes:
        return int(np.bincount(training.y[:, 0]).min())
    if kind is WeightedRows and training.weights is not None:
        return int(np.count_nonzero(training.weights))
    return len(training.y)
