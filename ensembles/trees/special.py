"""What the plain grower can do beyond thresholds: sets of categories, constraints, splits by hand.

To split by a set, give each level a number within the node, and cut by those. For a number or
two classes, the best of all sets is a cut in the order of the levels' means
(Fisher 1958; Breiman et al. 1984). With more classes or outputs, several orders are tried.

Many levels with few rows each can be sorted to fit any noise. So among over `MANY_LEVELS`, a level
with under `FEW_ROWS` keeps its own mean only if that is more signal than noise. The others share
one mean, and move as one. A node with too few rows for each level does not sort by means at all:
it keeps the levels in the order of their codes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..base.arithmetic import sum_in_order
from ..base.arrays import Array
from ..forest.forest import Forest
from ..theta import Stream
from .criteria import COUNT, SUMS, WEIGHT, NodeSums
from .nodes import Split
from .search import Search

MOST_ORDERS = 8
MANY_LEVELS, FEW_ROWS = 32, 30


@dataclass
class SpecialSearch(Search):
    """A search that obeys the arguments of `PlainGrower` that have these names."""

    categorical: Array | None
    monotonic_cst: Array | None
    min_samples_level: int
    level_keys: list[Array] | None

    def judge(self, features: Array, left: Array, right: Array) -> Array:
        scores = self.score(left, right)
        if self.monotonic_cst is None:
            return scores
        direction = np.asarray(self.monotonic_cst)[features]
        return np.where(direction * self.criterion.rise(left, right) >= 0, scores, -np.inf)

    def search(self, features: list[int], x: Array, uniforms: Array) -> list[Split]:
        splits = super().search(features, x, uniforms)
        for k, feature in enumerate(features):
            if self.categorical is not None and self.categorical[feature]:
                splits[k] = self._best_set(feature, x[k], uniforms[k])
        return splits

    def _best_set(self, feature: int, codes: Array, uniform: float) -> Split:
        """Send the lighter side left, so that a level that the node never saw joins the heavier."""
        if self.splitter == "random":
            keys = None if self.level_keys is None else self.level_keys[feature]
            numbers = at_random(codes, uniform, keys)
        else:
            numbers = by_means(codes, self.sums, self.criterion.for_classes, self.min_samples_level)
        features = [feature] * len(numbers)
        cuts = self.cuts(features, numbers, self.thresholds(numbers, np.array([uniform])))
        best = int(cuts.score.argmax())
        split = self.splits(features, cuts)[best]
        if split.score == -np.inf:
            return split
        is_left = numbers[best] <= split.threshold
        if 2 * cuts.left_weight[best] > self.sums.total[WEIGHT]:
            is_left, split.missing_left = numbers[best] > split.threshold, not split.missing_left
        split.levels = tuple(np.unique(codes[is_left]).astype(int).tolist())
        split.threshold = np.nan if split.levels else -np.inf
        return split

    def split_by_hand(self, path: str, member: int, feature: int, threshold: float) -> Split:
        x = self.X[self.rows, feature]
        cut = [feature], x[None], np.array([threshold])
        split = self.splits([feature], self.cuts(*cut))[0]
        if split.score > -np.inf:
            return split
        cause = (
            f"leaves a side empty or breaks a limit: the node's values run from "
            f"{np.fmin.reduce(x):g} to {np.fmax.reduce(x):g}"
        )
        if replace(self, monotonic_cst=None).cuts(*cut).score[0] > -np.inf:
            cause = "goes against monotonic_cst: choose another split, or free that feature"
        raise ValueError(f"the split given by hand at {path!r} of member {member} {cause}")


def by_means(codes: Array, sums: NodeSums, has_classes: bool, min_samples_level: int) -> Array:
    """Give each row the mean of its level, for some columns of Y: (orders, rows)."""
    level = _numbered(codes)
    if sums.total[COUNT] < min_samples_level * int(level.max()):
        return codes[None]
    counts, weights = (np.bincount(level, sums.amounts[:, part]) for part in (COUNT, WEIGHT))
    columns = np.arange(sums.Y.shape[1])
    if has_classes:  # the heaviest first; two have the same order
        sizes = sums.total[SUMS]
        n_present = np.count_nonzero(sizes)
        columns = np.argsort(-sizes, kind="stable")[: 1 if n_present == 2 else n_present]

    numbers = []
    for amounts in sums.amounts[:, SUMS].T[columns[:MOST_ORDERS]]:
        totals = np.bincount(level, amounts)
        means = np.append(np.nan, totals[1:] / weights[1:])
        if len(means) - 1 > MANY_LEVELS:
            is_rare = _are_mostly_noise(level, sums.amounts[:, WEIGHT], amounts, has_classes)
            rare = 1 + np.flatnonzero((is_rare & (counts < FEW_ROWS))[1:])
            if len(rare):
                means[rare] = totals[rare].sum() / weights[rare].sum()
        numbers.append(means[level])
    return np.array(numbers)


def _numbered(codes: Array) -> Array:
    """Number each row's level: 0 if it is missing, and else from 1 as the levels are met."""
    with_missing = np.append(-1, np.nan_to_num(codes, nan=-1))
    _, first, level = np.unique(with_missing, return_index=True, return_inverse=True)
    return first.argsort().argsort()[level[1:]]


def _are_mostly_noise(level: Array, weights: Array, amounts: Array, has_classes: bool) -> Array:
    """Judge each level by a one-way analysis of variance. `amounts` are weight x target.

    The targets' variance is `noise` within levels, plus a signal between them. A mean of n rows
    keeps 1/n of the noise. Copies of a row are no more evidence than the row, so n is the effective
    number, (Σ weight)² / Σ weight².
    """
    sizes, totals = np.bincount(level, weights), np.bincount(level, amounts)
    squares = np.bincount(level, weights * weights)
    weight, total, is_met = weights.sum(), amounts.sum(), sizes > 0
    in_all = total if has_classes else sum_in_order(amounts * amounts / weights)
    explained = sum_in_order((totals * totals)[is_met] / sizes[is_met])
    spent = sum_in_order(squares[is_met] / sizes[is_met])  # on estimating the means
    variance = (in_all - total * total / weight) / weight
    # As if a few more rows showed nothing but noise, since levels of one row cannot show any.
    prior = FEW_ROWS * weight / len(level)
    noise = (in_all - explained + prior * variance) / (weight - spent + prior)
    return sizes * sizes * (variance - noise) <= squares * noise


def at_random(codes: Array, uniform: float, keys: Array | None) -> Array:
    """Give each row a random number for its level, from a stream that `uniform` starts.

    `keys` has each level's position in that stream, which is by default its code.
    """
    numbers, is_present = codes.copy(), ~np.isnan(codes)
    present = codes[is_present].astype(np.int64)
    numbers[is_present] = Stream(int(uniform * 2**53)).at(
        present if keys is None else keys[present]
    )
    return numbers[None]


def clip(forest: Forest, directions: Array) -> Forest:
    """Make one output monotonic: a number, or the share of the second of two classes.

    Below a split on such a feature, one side stays under the middle of the two children's values
    and the other above it. Whatever splits follow, the two sides then cannot cross.
    """
    values = forest.node_values()
    value = values[:, -1]
    low, high = np.full(forest.n_nodes, -np.inf), np.full(forest.n_nodes, np.inf)
    for splits in forest.splits_by_level():
        left, right = forest.left(splits), forest.right(splits)
        for child in left, right:
            value[child] = np.clip(value[child], low[splits], high[splits])
        middle = (value[left] + value[right]) / 2
        direction = directions[forest.feature[splits]]
        for child, is_lower in (left, direction), (right, -direction):
            high[child] = np.where(is_lower > 0, middle, high[splits])
            low[child] = np.where(is_lower < 0, middle, low[splits])
            value[child] = np.clip(value[child], low[child], high[child])
    if forest.has_classes:
        values[:, 0] = 1 - value
    return replace(forest.with_leaves(values), inner_values=values)
