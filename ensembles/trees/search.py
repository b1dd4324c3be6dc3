"""The search for the best cut of each of a node's candidate features.

Several features are searched at once. Each has a row of the arrays here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .criteria import WEIGHT, Criterion, NodeSums
from .nodes import Split

LEFT, RIGHT = 0, 1  # where missing values go
_SUMS_AT_ONCE = 2**18  # candidates x rows x classes, which bounds the memory of a search


class Cuts(NamedTuple):
    threshold: Array
    missing_left: Array
    score: Array  # -inf where there is no cut
    left_weight: Array


@dataclass
class Search:
    """The search at one node. `score(left, right)` judges the sums of the two sides of cuts."""

    X: Array
    rows: Array
    sums: NodeSums
    criterion: Criterion
    purity: Callable[[Array], Array]
    score: Callable[[Array, Array], Array]
    splitter: str

    def best_splits(self, features: Iterator[int], uniforms: Array) -> Iterator[Split]:
        """Give the best split of each feature. `uniforms` draw their thresholds, if random."""
        at_once = max(1, _SUMS_AT_ONCE // self.sums.amounts.size)
        while some := list(islice(features, at_once)):
            yield from self.search(some, self.X[self.rows[:, None], some].T, uniforms[some])

    def search(self, features: list[int], x: Array, uniforms: Array) -> list[Split]:
        return self.splits(features, self.cuts(features, x, self.thresholds(x, uniforms)))

    @np.errstate(all="ignore")
    def thresholds(self, x: Array, uniforms: Array) -> Array | None:
        return random_thresholds(x, uniforms) if self.splitter == "random" else None

    def judge(self, features: Array, left: Array, right: Array) -> Array:
        """Score some cuts. `features` says on which feature each lies."""
        return self.score(left, right)

    @np.errstate(all="ignore")
    def splits(self, features: list[int], cuts: Cuts) -> list[Split]:
        unsplit = self.purity(self.criterion.unsplit(self.sums))
        gains = self.criterion.gain(self.sums, cuts.score - unsplit)
        parts = (part.tolist() for part in (cuts.threshold, cuts.missing_left, cuts.score, gains))
        splits = map(Split, features, *parts)
        return [split if split.score > -np.inf else Split(split.feature) for split in splits]

    @np.errstate(all="ignore")
    def cuts(self, features: list[int], x: Array, given: Array | None) -> Cuts:
        """Try every cut of each row of x, or only its `given` threshold.

        Of equal cuts the lowest wins, and then the one that sends missing values left.
        """
        n_candidates, n_rows = x.shape
        n_missing = np.isnan(x).sum(axis=1)
        placed = np.where(np.isnan(x), -np.inf, x)  # missing values come first
        orders, values = placed.argsort(axis=1), np.sort(placed, axis=1)

        # Cut i lies between the values i and i + 1.
        below, above = values[:, :-1], values[:, 1:]
        if given is None:
            candidate, cut = np.nonzero(below < above)
        else:
            candidate, cut = np.nonzero((below <= given[:, None]) & (given[:, None] < above))
        scores = np.full((n_candidates, n_rows, 2), -np.inf)
        left_weights = np.zeros(scores.shape)

        def try_cuts(side: int, orders: Array, candidate: Array, cut: Array, n_left: Array) -> None:
            left, right = self.criterion.sides(self.sums, orders, candidate, n_left)
            scores[candidate, cut, side] = self.judge(np.array(features)[candidate], left, right)
            left_weights[candidate, cut, side] = left[:, WEIGHT]

        try_cuts(LEFT, orders, candidate, cut, cut + 1)
        if n_missing.any():  # once more, with the missing values last
            rolled = np.take_along_axis(
                orders, (np.arange(n_rows) + n_missing[:, None]) % n_rows, 1
            )
            n_left = cut + 1 - n_missing[candidate]
            kept = n_left > 0
            try_cuts(RIGHT, rolled, candidate[kept], cut[kept], n_left[kept])

        each = np.arange(n_candidates)
        cut, side = np.divmod(scores.reshape(n_candidates, -1).argmax(axis=1), 2)
        if given is None:
            given = halfway(values[each, cut], values[each, np.minimum(cut + 1, n_rows - 1)])
        left_weight = left_weights[each, cut, side]
        left_is_heavier = 2 * left_weight >= self.sums.total[WEIGHT]
        missing_left = np.where(n_missing > 0, side == LEFT, left_is_heavier)
        return Cuts(given, missing_left, scores[each, cut, side], left_weight)


def halfway(low: Array, high: Array) -> Array:
    """Return thresholds that send `low` left and `high` right."""
    middle = low / 2 + high / 2  # their sum could overflow
    return np.where((low <= middle) & (middle < high), middle, low)


def random_thresholds(x: Array, uniforms: Array) -> Array:
    """Return a threshold within the range of each row of x."""
    low, high = np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)
    drawn = low * (1 - uniforms) + high * uniforms  # high - low could overflow
    drawn = np.where((low <= drawn) & (drawn < high), drawn, low)
    return np.where(low < high, drawn, -np.inf)  # a constant can still set missing values apart
