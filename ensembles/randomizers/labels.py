"""The randomizer of class switching."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..theta import Stream
from .base import Data


@dataclass(frozen=True)
class SwitchLabels:
    """Gives some rows another class (Martínez-Muñoz and Suárez 2005).

    Parameters
    ----------
    relative_switch_rate
        In [0, 1): a share of the highest rate at which the true label stays the likeliest.
    switching : "uniform" or "proportional"
        With "uniform" and K classes that limit is (K - 1)/K; exactly that share of the rows,
        rounded, is switched, each to any other class alike. "proportional" is Breiman's output
        flipping: it keeps the classes' shares, and its limit is low when they differ.
    """

    relative_switch_rate: float = 0.6
    switching: str = "uniform"

    source: ClassVar[str] = "labels"

    def draw(self, stream: Stream, data: Data) -> Array:
        n_classes, n = len(data.classes_for("class switching")), data.n_rows
        rate = checks.number("relative_switch_rate", self.relative_switch_rate, 0, 1)
        if rate == 1:
            raise ValueError("relative_switch_rate must be below 1, where labels say nothing")
        if checks.choice("switching", self.switching, ("uniform", "proportional")) != "uniform":
            # With chance w a row takes the label of a random row, which may be its own class.
            shares = np.bincount(data.y) / n
            redrawn = stream.uniform(size=n) < rate / (1 + shares.max() - shares.min())
            return np.where(redrawn, data.y[stream.integers(n, size=n)], data.y)

        order = stream.permutation(n)
        switched = order[..., : round(rate * (n_classes - 1) / n_classes * n)]
        shifts = stream.integers(1, max(n_classes, 2), size=switched.shape[-1])
        labels = np.broadcast_to(data.y, order.shape).copy()
        np.put_along_axis(labels, switched, (data.y[switched] + shifts) % n_classes, axis=-1)
        return labels
