"""The weight of each row in each tree, from `sample_weight` and `class_weight`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data.targets import Targets
from ..data.training import Training

_NO_WEIGHTS = np.empty((1, 0))
_HEAVIEST = 1e290  # sums over a billion rows stay finite


class Weighting:
    """Weights in a `unit` of their own, so that their scale does not change the model."""

    def __init__(self, class_weight: Any, training: Training) -> None:
        self.targets = training.targets
        self.balance_each_bag = (
            isinstance(class_weight, str) and class_weight == "balanced_subsample"
        )
        self.by_out_column = _class_weights(class_weight, training.targets, training.y)
        self.by_row, self.unit = _normalized(training.learning_weights)

    def of(self, y: Array, counts: Array, drawn: Array | None = None) -> Array:
        """Find the weights, (members or 1, rows), of classes `y` in bags with any `drawn` weights.

        It is empty if all are 1.
        """
        weights = self._given(y, counts)
        if drawn is not None:
            weights = weights * drawn if weights.size else drawn
            if not weights.max() * self.unit <= _HEAVIEST:
                raise ValueError("the drawn weights make the weights overflow: draw smaller ones")
        return weights

    def _given(self, y: Array, counts: Array) -> Array:
        if self.by_out_column is None:
            return self.by_row
        out_columns = y.astype(np.intp)
        if self.balance_each_bag:
            n_members = max(len(y), len(counts))
            pairs = [(out_columns[t % len(y)], counts[t % len(counts)]) for t in range(n_members)]
            factors = np.stack(
                [_balanced(own, bag, self.targets.out_columns)[own] for own, bag in pairs]
            )
        else:
            factors = self.by_out_column[out_columns]
        weights = factors.prod(axis=1) * (self.by_row if self.by_row.size else 1.0)
        if not weights.any(axis=1).all() or not weights.max() * self.unit <= _HEAVIEST:
            raise ValueError(
                "class_weight leaves no row with weight, or makes the weights overflow"
            )
        return weights


def _normalized(weights: Array | None) -> tuple[Array, float]:
    if weights is None:
        return _NO_WEIGHTS, 1.0
    lightest, heaviest = float(weights[weights > 0].min()), float(weights.max())
    if heaviest > _HEAVIEST:
        raise ValueError(f"sample_weight exceeds {_HEAVIEST:g}: divide it by its largest value")
    # Multiples of one weight become whole numbers, whose sums and squares are exact.
    if heaviest <= 2**20 * lightest and not (weights / lightest % 1).any():
        return _NO_WEIGHTS if (weights == lightest).all() else (weights / lightest)[None], lightest
    unit = math.ldexp(1.0, math.frexp(heaviest)[1] - 1)
    return (weights / unit)[None], unit


def _balanced(out_columns: Array, counts: Array, outputs: list[slice]) -> Array:
    """Weigh the classes so that each in the bag has the same total. Any other gets 1."""
    sizes = sum(np.bincount(own, counts, outputs[-1].stop) for own in out_columns)
    weights = np.ones(outputs[-1].stop)
    for output in outputs:
        size = sizes[output]  # type: ignore[index]
        np.divide(
            size.sum() / max(np.count_nonzero(size), 1), size, weights[output], where=size > 0
        )
    return weights


def _class_weights(class_weight: Any, targets: Targets, y: Array) -> Array | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        checks.choice("class_weight", class_weight, ("balanced", "balanced_subsample"))
        out_columns = y.T + np.array([[output.start] for output in targets.out_columns])
        return _balanced(out_columns, np.ones(len(y)), targets.out_columns)
    by_output = class_weight if isinstance(class_weight, list | tuple) else [class_weight]
    if len(by_output) != targets.n_outputs or not all(isinstance(w, Mapping) for w in by_output):
        raise ValueError(
            "class_weight must be 'balanced', a dict from class to weight, or a list with such a "
            f"dict for each of the {targets.n_outputs} outputs; not {class_weight!r}"
        )
    weights = []
    for given, classes in zip(by_output, targets.classes, strict=True):
        labels = classes.tolist()
        # A fold may lack a class, so an unknown one is a fault only beside an unweighted one.
        if (unknown := [k for k in given if k not in labels]) and any(
            k not in given for k in labels
        ):
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels[:20]}")
        weights += [checks.number(f"class_weight[{k!r}]", given.get(k, 1.0), 0) for k in labels]
    return np.array(weights)


def class_factors(class_weight: Any, targets: Targets, y: Array) -> Array | None:
    """Return what `class_weight` multiplies each training row's weight by."""
    by_out_column = _class_weights(class_weight, targets, y)
    if by_out_column is None:
        return None
    return by_out_column[y + [output.start for output in targets.out_columns]].prod(axis=1)
