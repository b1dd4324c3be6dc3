"""The criteria that judge a split, in NumPy. `kernels/grow/criteria.py` has their loops over rows.

A node's rows are first turned into *amounts*: each row's count, its weight, and its weight times
each column of Y. A *side* of a split is the sum of its rows' amounts, and a criterion scores the
two sides. A score is the fall in weighted impurity plus a constant of the node.

Amounts are scaled by powers of two and rounded to a grid, as fine as float64 allows, on which all
their sums are exact. So no sum depends on the order of the rows, a light child does not vanish in
`total - left`, and two features that divide the rows alike tie exactly.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..base.arithmetic import on_grid, scale_to_one, sum_in_order, x_log_x
from ..base.arrays import Array

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)  # by which the kernels know them
COUNT, WEIGHT, SUMS = 0, 1, slice(2, None)  # the columns of amounts, and of a side
LN_TWO = 0.6931471805599453


@dataclass
class NodeSums:
    Y: Array  # of the node's rows
    amounts: Array  # (rows, 2 + columns of Y)
    weight_scale: float  # a true weight times this is in the units of its sums
    target_scale: float = 1.0  # the same for a regression's target, once `centre` is taken off
    centre: Array | float = 0.0

    def __post_init__(self) -> None:
        self.total = self.amounts.sum(axis=0)

    @property
    def targets(self) -> Array:
        """Y in the units of its sums."""
        return (self.Y - self.centre) * self.target_scale

    def in_true_units(self) -> NodeSums:
        """Undo the scales for a user's criterion, which need not be indifferent to them."""
        amounts = self.amounts.copy()
        amounts[:, WEIGHT:] /= self.weight_scale
        amounts[:, SUMS] /= self.target_scale
        return NodeSums(self.Y, amounts, 1.0, 1.0, self.centre)


# The kernels compile the next six functions too.


def in_target_units(criterion: int, loss: Any, target_scale: float) -> Any:
    """Return a difference of scores, with the scale of the targets undone."""
    if criterion == POISSON:
        return loss * LN_TWO / target_scale
    if criterion == ABSOLUTE_ERROR:
        return loss / target_scale
    return loss / target_scale / target_scale


def rise(left_sum: Any, right_sum: Any, left_weight: Any, right_weight: Any) -> Any:
    """Give a number with the sign of the right side's mean less the left side's."""
    return right_sum * left_weight - left_sum * right_weight


def absolute_loss(weight: Any, total: Any, weight_below: Any, total_below: Any, median: Any) -> Any:
    """Compute Σ weight · |y - median| from the sums over all rows and those below the median."""
    return (total - 2.0 * total_below) - median * (weight - 2.0 * weight_below)


def balance_score(left_weight: Any, right_weight: Any, n_outputs: int) -> Any:
    """Return the score of a cut whose sides have the same medians, and which so gains nothing.

    It lies below that of any cut that gains, and is highest for sides of equal weight. Otherwise a
    target that is mostly one value would be split a row at a time.
    """
    return -2.0 * n_outputs * np.maximum(left_weight, right_weight)


def squares_score(left: Array, right: Array, left_weight: Array, right_weight: Array) -> Array:
    """Compute `left / left_weight + right / right_weight`, for sums of squared sums.

    Over one denominator, whole-number weights give one correctly rounded division of exact
    numbers, so gains that are equal in truth are equal here.
    """
    return (left * right_weight + right * left_weight) / (left_weight * right_weight)


def entropy_score(
    left: Array, right: Array, left_weight: Array, right_weight: Array, n_outputs: int
) -> Array:
    """Score a split from each side's sum of x · log x over its classes' weights."""
    return (left + right) - (x_log_x(left_weight) + x_log_x(right_weight)) * n_outputs


@dataclass(frozen=True)
class Criterion(ABC):
    """The defaults here are for classes, where Y is 1 in the column of each row's class."""

    n_outputs: int

    code: ClassVar[int]
    for_classes: ClassVar[bool] = True
    power: ClassVar[int] = 2  # of a target's unit, in an impurity

    def node_sums(self, Y: Array, counts: Array, weights: Array | None) -> NodeSums:
        each, scale = _on_weight_grid(counts, weights)
        return NodeSums(Y, _amounts(counts, each, each[:, None] * Y), scale)

    def sides(
        self, sums: NodeSums, orders: Array, which: Array, n_left: Array
    ) -> tuple[Array, Array]:
        """Sum the sides of each cut i: the first `n_left[i]` rows of `orders[which[i]]` go left."""
        left = sums.amounts[orders].cumsum(axis=1)[which, n_left - 1]
        return left, sums.total - left

    def unsplit(self, sums: NodeSums) -> Array:
        """Return the whole node, as one side."""
        return sums.total[None]

    @abstractmethod
    def purity(self, side: Array) -> Array:
        """Return -weight × impurity, up to terms that are the same for all splits of a node."""

    def score(self, left: Array, right: Array) -> Array:
        """Return the purity of both sides together."""
        return self.purity(left) + self.purity(right)

    @abstractmethod
    def impurity(self, sums: NodeSums) -> float:
        """Compute the impurity of a node that is not pure, averaged over outputs."""

    def leaf(self, sums: NodeSums) -> Array:
        """Return what the node would answer."""
        return sums.total[SUMS] / sums.total[WEIGHT]

    def rise(self, left: Array, right: Array) -> Array:
        """Return a number that is positive where the right side predicts the higher value."""
        return rise(left[:, -1], right[:, -1], left[:, WEIGHT], right[:, WEIGHT])

    def gain(self, sums: NodeSums, above_unsplit: Array) -> Array:
        """The fall in weighted impurity, in the user's units. Rounding cannot make it negative."""
        gain = in_target_units(self.code, np.maximum(above_unsplit, 0.0), sums.target_scale)
        return gain / sums.weight_scale / self.n_outputs


class Gini(Criterion):
    code = GINI

    def purity(self, side: Array) -> Array:
        return sum_in_order(side[..., SUMS] ** 2) / side[..., WEIGHT]

    def score(self, left: Array, right: Array) -> Array:
        squares = sum_in_order(left[..., SUMS] ** 2), sum_in_order(right[..., SUMS] ** 2)
        return squares_score(*squares, left[..., WEIGHT], right[..., WEIGHT])

    def impurity(self, sums: NodeSums) -> float:
        return max(0.0, 1.0 - self.purity(sums.total) / sums.total[WEIGHT] / self.n_outputs)


class Entropy(Criterion):
    code = ENTROPY

    def purity(self, side: Array) -> Array:
        terms = x_log_x(side)
        return sum_in_order(terms[..., SUMS]) - terms[..., WEIGHT] * self.n_outputs

    def score(self, left: Array, right: Array) -> Array:
        sums = sum_in_order(x_log_x(left[..., SUMS])), sum_in_order(x_log_x(right[..., SUMS]))
        return entropy_score(*sums, left[..., WEIGHT], right[..., WEIGHT], self.n_outputs)

    def impurity(self, sums: NodeSums) -> float:
        return max(0.0, -self.purity(sums.total) / sums.total[WEIGHT] / self.n_outputs)


class ForNumbers(Criterion):
    for_classes = False

    def node_sums(self, Y: Array, counts: Array, weights: Array | None) -> NodeSums:
        each, weight_scale = _on_weight_grid(counts, weights)
        centre, widest = self.span(Y.min(axis=0), Y.max(axis=0))
        target_scale = scale_to_one(widest) / 2
        sums = on_grid(each[:, None] * ((Y - centre) * target_scale), counts.sum())
        return NodeSums(Y, _amounts(counts, each, sums), weight_scale, target_scale, centre)

    def span(self, low: Array, high: Array) -> tuple[Array, float]:
        """Give the targets' centre and range. They are centred lest an offset eat their digits."""
        return low + (high - low) / 2, (high - low).max()

    def leaf(self, sums: NodeSums) -> Array:
        return sums.centre + _mean_from_centre(sums)


class SquaredError(ForNumbers, Gini):
    """The Gini index is the variance of the one-hot class, so the two share their score."""

    code = SQUARED_ERROR

    def impurity(self, sums: NodeSums) -> float:
        deviations = ((sums.Y - sums.centre) - _mean_from_centre(sums)).T
        shares = sums.amounts[:, WEIGHT] / sums.total[WEIGHT]
        return float(sum_in_order((shares * deviations * deviations).ravel())) / self.n_outputs


class Poisson(ForNumbers):
    """Half the Poisson deviance: the mean of y · ln(y / mean). No side may have the mean 0."""

    code, power = POISSON, 1

    def span(self, low: Array, high: Array) -> tuple[Array, float]:
        is_pure = (low == high).all()
        return super().span(low, high) if is_pure else (np.zeros(len(low)), high.max())

    def purity(self, side: Array) -> Array:
        sums, weight = side[:, SUMS], side[:, WEIGHT, None]
        return sum_in_order(np.where(sums > 0, x_log_x(sums / weight) * weight, -np.inf))

    def impurity(self, sums: NodeSums) -> float:
        shares = sums.amounts[:, WEIGHT] / sums.total[WEIGHT]
        own = sum_in_order(shares * x_log_x(sums.targets).T)
        deviance = sum_in_order(own - x_log_x(sums.total[SUMS] / sums.total[WEIGHT]))
        return in_target_units(POISSON, max(0.0, deviance), sums.target_scale) / self.n_outputs


class AbsoluteError(ForNumbers):
    """A leaf answers its median. A side is (count, weight, Σ weight · |y - median|, medians)."""

    code, power = ABSOLUTE_ERROR, 1

    def sides(
        self, sums: NodeSums, orders: Array, which: Array, n_left: Array
    ) -> tuple[Array, Array]:
        left = self._ranges(sums, orders, which, np.zeros_like(n_left), n_left)
        return left, self._ranges(sums, orders, which, n_left, np.full_like(n_left, len(sums.Y)))

    def unsplit(self, sums: NodeSums) -> Array:
        rows, zero = np.arange(len(sums.Y)), np.zeros(1, int)
        return self._ranges(sums, rows[None], zero, zero, zero + len(rows))

    def _ranges(
        self, sums: NodeSums, orders: Array, which: Array, start: Array, stop: Array
    ) -> Array:
        """Return the sides that hold the rows `orders[which, start:stop]`."""
        totals = range_sums(sums.amounts[orders], which, start, stop)
        loss, medians = np.zeros(len(which)), []
        for output, y in enumerate(sums.Y.T):
            by_y = np.argsort(y, kind="stable")
            amounts = sums.amounts[:, [WEIGHT, 2 + output]]
            rank, below = weighted_medians(
                by_y.argsort()[orders], amounts[orders], which, start, stop
            )
            median = sums.targets[by_y[rank], output]
            whole = totals[:, WEIGHT], totals[:, 2 + output]
            loss += absolute_loss(*whole, below[:, 0], below[:, 1], median)
            medians.append(median)
        return np.column_stack([totals[:, COUNT], totals[:, WEIGHT], loss, *medians])

    def purity(self, side: Array) -> Array:
        return -side[:, 2]

    def score(self, left: Array, right: Array) -> Array:
        differ = (left[:, 3:] != right[:, 3:]).any(axis=1)
        balance = balance_score(left[:, WEIGHT], right[:, WEIGHT], self.n_outputs)
        return np.where(differ, super().score(left, right), balance)

    def rise(self, left: Array, right: Array) -> Array:
        return right[:, -1] - left[:, -1]

    def impurity(self, sums: NodeSums) -> float:
        loss = max(0.0, self.unsplit(sums)[0, 2]) / sums.total[WEIGHT]
        return in_target_units(ABSOLUTE_ERROR, loss, sums.target_scale) / self.n_outputs

    def leaf(self, sums: NodeSums) -> Array:
        """Return the weighted median. If it falls between two targets, take their midpoint."""
        by_y = np.argsort(sums.Y, axis=0, kind="stable")
        doubled, outputs = 2 * sums.amounts[by_y, WEIGHT].cumsum(axis=0), range(self.n_outputs)
        low = sums.Y[by_y[(doubled >= sums.total[WEIGHT]).argmax(axis=0), outputs], outputs]
        high = sums.Y[by_y[(doubled > sums.total[WEIGHT]).argmax(axis=0), outputs], outputs]
        return low + (high - low) / 2


CRITERIA: dict[str, type[Criterion]] = {
    "gini": Gini,
    "entropy": Entropy,
    "log_loss": Entropy,
    "squared_error": SquaredError,
    "friedman_mse": SquaredError,  # Friedman's improvement is the fall in squared error
    "poisson": Poisson,
    "absolute_error": AbsoluteError,
}


def _mean_from_centre(sums: NodeSums) -> Array:
    return sums.total[SUMS] / sums.total[WEIGHT] / sums.target_scale


def _on_weight_grid(counts: Array, weights: Array | None) -> tuple[Array, float]:
    """Return the weight of one draw of each row, and the scale of those weights."""
    if weights is None:
        return np.ones(len(counts)), 1.0
    count, scale = counts.sum(), scale_to_one(weights.max())
    # However light a row is, it keeps a step of the grid.
    return on_grid(np.maximum(weights * scale, count * 2.0**-48), count), scale


def _amounts(counts: Array, weights: Array, sums: Array) -> Array:
    """Multiply what one draw of each row adds by its count."""
    amounts = np.empty((len(counts), 2 + sums.shape[1]))
    amounts[:, COUNT], amounts[:, WEIGHT], amounts[:, SUMS] = 1.0, weights, sums
    amounts *= counts[:, None]
    return amounts


def _running(values: Array) -> Array:
    """Return the sums of the first 0, 1, 2, ... values of each row."""
    sums = values.cumsum(axis=1)
    return np.concatenate([np.zeros_like(sums[:, :1]), sums], axis=1)


def range_sums(values: Array, which: Array, start: Array, stop: Array) -> Array:
    sums = _running(values)
    return sums[which, stop] - sums[which, start]


def weighted_medians(
    ranks: Array, amounts: Array, which: Array, start: Array, stop: Array
) -> tuple[Array, Array]:
    """The lowest rank in each range that reaches half its weight, and the sums of those below it.

    Each row of `ranks` is a permutation, and `amounts[..., 0]` has the weights. The median's bits
    are found from the highest down. After each, the items that have a 0 there move to the front
    in their order, and a range follows its median to that side (a wavelet matrix).
    """
    weight = range_sums(amounts[..., 0], which, start, stop)
    median, below = np.zeros(len(which), int), np.zeros((len(which), amounts.shape[2]))
    for bit in reversed(range((ranks.shape[1] - 1).bit_length())):
        is_low = (ranks >> bit) & 1 == 0
        low = range_sums(amounts * is_low[..., None], which, start, stop)
        is_higher = 2 * (below[:, 0] + low[:, 0]) < weight
        median[is_higher] += 1 << bit
        below[is_higher] += low[is_higher]

        n_low = _running(is_low)
        start, stop = (
            np.where(is_higher, n_low[which, -1] + end - n_low[which, end], n_low[which, end])
            for end in (start, stop)
        )
        moved = np.arange(len(ranks))[:, None], np.argsort(~is_low, axis=1, kind="stable")
        ranks, amounts = ranks[moved], amounts[moved]
    return median, below
