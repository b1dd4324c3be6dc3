"""One axis of the map: its cells, its ticks, and where the rows lie along it.

The arithmetic is decimal, so that neither a huge offset nor a range beyond the largest float
can spoil a position or a label.
"""

from __future__ import annotations

import math
import sys
from decimal import ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any

import numpy as np

from ...base.arrays import Array

MAGNIFICATIONS = (1, 2, 4)  # each divides the number of cells

_EXACT = Context(prec=40)
_LARGEST = Decimal.from_float(sys.float_info.max)
_MARGIN = Decimal("0.06")  # of the data's range, on each side
_MOST_TICKS = 5
_LONGEST_TICK = 6  # characters
_FENCE = 3  # interquartile ranges beyond the quartiles: Tukey's "far out"
_CROWDED = Decimal("0.6")  # the share of an axis below which the bulk gets a grid of its own


class Axis:
    """A little more than the range of some values. Places run from 0 to 1 along it."""

    def __init__(self, values: Array) -> None:
        with localcontext(_EXACT):
            self._low, self._high = _limits(Decimal(values.min()), Decimal(values.max()))
            self.length = self._high - self._low

    def place(self, value: float | Decimal) -> float:
        """Find a value's place on the axis. One that lies far off it is put just off it."""
        with localcontext(_EXACT):
            share = float((Decimal(value) - self._low) / self.length)
        return round(max(-1.0, min(share, 2.0)), 5)

    def describe(self, rows: Array, n_cells: int) -> dict[str, Any]:
        """Describe the axis: the `cells` at which members vote, and a ruler for each zoom."""
        with localcontext(_EXACT):
            return {
                "cells": _cell_centres(self._low, self._high, n_cells),
                "rulers": [self._ruler(_MOST_TICKS * times) for times in MAGNIFICATIONS],
                "rows": list(map(self.place, rows.tolist())),
            }

    def _ruler(self, most_ticks: int) -> dict[str, Any]:
        ticks = _ticks(self._low, self._high, most_ticks)
        scale, labels = _tick_labels(ticks)
        return {"scale": scale, "ticks": list(zip(map(self.place, ticks), labels, strict=True))}


def planes(X: Array) -> list[list[Axis]]:
    """Return the axes around all rows and, if outliers crowd the others, a pair around those."""
    whole = [Axis(values) for values in X.T]
    bulk = [Axis(_without_outliers(values)) for values in X.T]
    if any(near.length < _CROWDED * far.length for near, far in zip(bulk, whole, strict=True)):
        return [whole, bulk]
    return [whole]


def stretch(plane: list[Axis], deviations: Array) -> list[float]:
    """Return how long each feature's standard deviation is on the map, if the longer is 1."""
    pairs = zip(deviations.tolist(), plane, strict=True)
    lengths = [Decimal(deviation) / axis.length for deviation, axis in pairs]
    return [float(length / max(lengths)) for length in lengths]


def cut_text(threshold: float, values: Array) -> str:
    """Write a threshold in few digits, but so that the text divides these values as it does."""
    texts = [f"{threshold:.4g}"]
    for digits in range(5, 19):
        for text in texts:
            if ((values <= float(text)) == (values <= threshold)).all():
                return text
        # Just below a value, as 206.49999999999997 is, only rounding down stays short.
        below = Context(digits, ROUND_FLOOR).create_decimal_from_float(threshold)
        texts = [f"{number:.{digits}g}" for number in (threshold, float(below))]
    raise AssertionError("17 digits give any float exactly")


def _without_outliers(values: Array) -> Array:
    for sample in values, np.unique(values):  # most rows may share one value
        low = float(np.quantile(sample, 0.25, method="lower"))
        high = float(np.quantile(sample, 0.75, method="lower"))
        if low < high:
            reach = _FENCE * (high - low)
            return values[(low - reach <= values) & (values <= high + reach)]
    return values


def _limits(least: Decimal, most: Decimal) -> tuple[Decimal, Decimal]:
    margin = (most - least) * _MARGIN or abs(most) / 10 or Decimal(1)
    return least - margin, most + margin


def _cell_centres(low: Decimal, high: Decimal, n_cells: int) -> list[float]:
    """Round the centres by a twentieth of a cell at most, so the page can show them in full."""
    width = (high - low) / n_cells
    centres = (round(low + width * i + width / 2, 1 - width.adjusted()) for i in range(n_cells))
    return [float(max(-_LARGEST, min(centre, _LARGEST))) for centre in centres]


def _ticks(low: Decimal, high: Decimal, most_ticks: int) -> list[Decimal]:
    least_step = (high - low) / most_ticks
    steps = (Decimal(digit).scaleb(least_step.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least_step)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _tick_labels(ticks: list[Decimal]) -> tuple[str, list[str]]:
    """What follows the axis's name (an offset, a power of ten) to keep labels short, and those."""

    def fit(values: list[Decimal]) -> bool:
        return all(len(_plain(value)) <= _LONGEST_TICK for value in values)

    step, offset, scale = ticks[1] - ticks[0], ticks[0], []
    if not fit(ticks) and abs(offset) > 100 * step:
        scale.append(f"{'−' if offset > 0 else '+'} {_brief(abs(offset))}")
        ticks = [tick - offset for tick in ticks]
    if not fit(ticks):
        scale.append(f"in units of 1e{step.adjusted()}")
        ticks = [tick.scaleb(-step.adjusted()) for tick in ticks]
    return ", ".join(scale), [_plain(tick) for tick in ticks]


def _plain(value: Decimal) -> str:
    return f"{value.normalize():f}".replace("-", "−")


def _brief(value: Decimal) -> str:
    plain = _plain(value)
    return plain if len(plain) <= 20 else f"{value.normalize():e}"
