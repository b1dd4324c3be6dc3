"""The criteria that judge a split, in NumPy. `kernels/criteria.py` has their loops over rows.

A node's rows are first turned into a *tally*: each row's count, its weight, and its weight times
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

from .base.arithmetic import on_grid, scale_to_one, sum_in_order, x_log_x
from .base.arrays import Array
from .base.ranges import range_sums, weighted_medians

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)  # by which the kernels know them
COUNT, WEIGHT, SUMS = 0, 1, slice(2, None)  # the columns of amounts, and of a side
LN_TWO = 0.6931471805599453


@dataclass
class Tally:
    Y: Array  # of the node's rows
    amounts: Array  # (rows, 2 + columns of Y)
    weight_scale: float  # a true weight times this is in the tally's units
    target_scale: float = 1.0  # the same for a regression's target, once `centre` is taken off
    centre: Array | float = 0.0

    def __post_init__(self) -> None:
        self.total = self.amounts.sum(axis=0)

    @property
    def targets(self) -> Array:
        """Y in the tally's units."""
        return (self.Y - self.centre) * self.target_scale

    def in_true_units(self) -> Tally:
        """For a user's criterion, which need not be indifferent to scale."""
        amounts = self.amounts.copy()
        amounts[:, WEIGHT:] /= self.weight_scale
        amounts[:, SUMS] /= self.target_scale
        return Tally(self.Y, amounts, 1.0, 1.0, self.centre)


# The kernels compile the next six functions too.


def in_target_units(criterion: int, loss: Any, target_scale: float) -> Any:
    """A difference of scores, with the scale of the targets undone."""
    if criterion == POISSON:
        return loss * LN_TWO / target_scale
    if criterion == ABSOLUTE_ERROR:
        return loss / target_scale
    return loss / target_scale / target_scale


def rise(left_sum: Any, right_sum: Any, left_weight: Any, right_weight: Any) -> Any:
    """Has the sign of the right side's mean less the left side's."""
    return right_sum * left_weight - left_sum * right_weight


def absolute_loss(weight: Any, total: Any, weight_below: Any, total_below: Any, median: Any) -> Any:
    """Σ weight · |y - median|, from the sums over all rows and over those below the median."""
    return (total - 2.0 * total_below) - median * (weight - 2.0 * weight_below)


def balance_score(left_weight: Any, right_weight: Any, n_outputs: int) -> Any:
    """The score of a cut whose sides have the same medians, and which so gains nothing.

    It lies below that of any cut that gains, and is highest for sides of equal weight. Otherwise a
    target that is mostly one value would be split a row at a time.
    """
    return -2.0 * n_outputs * np.maximum(left_weight, right_weight)


def squares_score(left: Array, right: Array, left_weight: Array, right_weight: Array) -> Array:
    """`left / left_weight + right / right_weight`, for each side's sum of squared sums.

    Over one denominator, whole-number weights give one correctly rounded division of exact
    numbers, so gains that are equal in truth are equal here.
    """
    return (left * right_weight + right * left_weight) / (left_weight * right_weight)


def entropy_score(
    left: Array, right: Array, left_weight: Array, right_weight: Array, n_outputs: int
) -> Array:
    """From each side's sum of x · log x over its classes' weights."""
    return (left + right) - (x_log_x(left_weight) + x_log_x(right_weight)) * n_outputs


@dataclass(frozen=True)
class Criterion(ABC):
    """The defaults here are for classes, where Y is 1 in the column of each row's class."""

    n_outputs: int

    code: ClassVar[int]
    for_classes: ClassVar[bool] = True
    power: ClassVar[int] = 2  # of a target's unit, in an impurity

    def tally(self, Y: Array, counts: Array, weights: Array | None) -> Tally:
        each, scale = _on_weight_grid(counts, weights)
        return Tally(Y, _amounts(counts, each, each[:, None] * Y), scale)

    def sides(
        self, tally: Tally, orders: Array, which: Array, n_left: Array
    ) -> tuple[Array, Array]:
        """Of each cut i, which sends the first `n_left[i]` rows of `orders[which[i]]` left."""
        left = tally.amounts[orders].cumsum(axis=1)[which, n_left - 1]
        return left, tally.total - left

    def unsplit(self, tally: Tally) -> Array:
        """The whole node, as one side."""
        return tally.total[None]

    @abstractmethod
    def purity(self, side: Array) -> Array:
        """Minus weight x impurity, but for a constant: the score of not splitting."""

    def score(self, left: Array, right: Array) -> Array:
        """The purity of both sides together."""
        return self.purity(left) + self.purity(right)

    @abstractmethod
    def impurity(self, tally: Tally) -> float:
        """Of a node that is not pure, averaged over outputs."""

    def leaf(self, tally: Tally) -> Array:
        """What the node would answer."""
        return tally.total[SUMS] / tally.total[WEIGHT]

    def rise(self, left: Array, right: Array) -> Array:
        """Positive where the right side answers more, or favours the last class more."""
        return rise(left[:, -1], right[:, -1], left[:, WEIGHT], right[:, WEIGHT])

    def gain(self, tally: Tally, above_unsplit: Array) -> Array:
        """The fall in weighted impurity, in the user's units. Rounding cannot make it negative."""
        gain = in_target_units(self.code, np.maximum(above_unsplit, 0.0), tally.target_scale)
        return gain / tally.weight_scale / self.n_outputs


class Gini(Criterion):
    code = GINI

    def purity(self, side: Array) -> Array:
        return sum_in_order(side[..., SUMS] ** 2) / side[..., WEIGHT]

    def score(self, left: Array, right: Array) -> Array:
        squares = sum_in_order(left[..., SUMS] ** 2), sum_in_order(right[..., SUMS] ** 2)
        return squares_score(*squares, left[..., WEIGHT], right[..., WEIGHT])

    def impurity(self, tally: Tally) -> float:
        return max(0.0, 1.0 - self.purity(tally.total) / tally.total[WEIGHT] / self.n_outputs)


class Entropy(Criterion):
    code = ENTROPY

    def purity(self, side: Array) -> Array:
        terms = x_log_x(side)
        return sum_in_order(terms[..., SUMS]) - terms[..., WEIGHT] * self.n_outputs

    def score(self, left: Array, right: Array) -> Array:
        sums = sum_in_order(x_log_x(left[..., SUMS])), sum_in_order(x_log_x(right[..., SUMS]))
        return entropy_score(*sums, left[..., WEIGHT], right[..., WEIGHT], self.n_outputs)

    def impurity(self, tally: Tally) -> float:
        return max(0.0, -self.purity(tally.total) / tally.total[WEIGHT] / self.n_outputs)


class ForNumbers(Criterion):
    for_classes = False

    def tally(self, Y: Array, counts: Array, weights: Array | None) -> Tally:
        each, weight_scale = _on_weight_grid(counts, weights)
        centre, widest = self.span(Y.min(axis=0), Y.max(axis=0))
        target_scale = scale_to_one(widest) / 2
        sums = on_grid(each[:, None] * ((Y - centre) * target_scale), counts.sum())
        return Tally(Y, _amounts(counts, each, sums), weight_scale, target_scale, centre)

    def span(self, low: Array, high: Array) -> tuple[Array, float]:
        """The targets' centre and range. They are centred lest an offset eat their digits."""
        return low + (high - low) / 2, (high - low).max()

    def leaf(self, tally: Tally) -> Array:
        return tally.centre + _mean_from_centre(tally)


class SquaredError(ForNumbers, Gini):
    """The Gini index is the variance of the one-hot class, so the two share their score."""

    code = SQUARED_ERROR

    def impurity(self, tally: Tally) -> float:
        deviations = ((tally.Y - tally.centre) - _mean_from_centre(tally)).T
        shares = tally.amounts[:, WEIGHT] / tally.total[WEIGHT]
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

    def impurity(self, tally: Tally) -> float:
        shares = tally.amounts[:, WEIGHT] / tally.total[WEIGHT]
        own = sum_in_order(shares * x_log_x(tally.targets).T)
        deviance = sum_in_order(own - x_log_x(tally.total[SUMS] / tally.total[WEIGHT]))
        return in_target_units(POISSON, max(0.0, deviance), tally.target_scale) / self.n_outputs


class AbsoluteError(ForNumbers):
    """A leaf answers its median. A side is (count, weight, Σ weight · |y - median|, medians)."""

    code, power = ABSOLUTE_ERROR, 1

    def sides(
        self, tally: Tally, orders: Array, which: Array, n_left: Array
    ) -> tuple[Array, Array]:
        left = self._ranges(tally, orders, which, np.zeros_like(n_left), n_left)
        return left, self._ranges(tally, orders, which, n_left, np.full_like(n_left, len(tally.Y)))

    def unsplit(self, tally: Tally) -> Array:
        rows, zero = np.arange(len(tally.Y)), np.zeros(1, int)
        return self._ranges(tally, rows[None], zero, zero, zero + len(rows))

    def _ranges(
        self, tally: Tally, orders: Array, which: Array, start: Array, stop: Array
    ) -> Array:
        """The sides that hold the rows `orders[which, start:stop]`."""
        totals = range_sums(tally.amounts[orders], which, start, stop)
        loss, medians = np.zeros(len(which)), []
        for output, y in enumerate(tally.Y.T):
            by_y = np.argsort(y, kind="stable")
            amounts = tally.amounts[:, [WEIGHT, 2 + output]]
            rank, below = weighted_medians(
                by_y.argsort()[orders], amounts[orders], which, start, stop
            )
            median = tally.targets[by_y[rank], output]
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

    def impurity(self, tally: Tally) -> float:
        loss = max(0.0, self.unsplit(tally)[0, 2]) / tally.total[WEIGHT]
        return in_target_units(ABSOLUTE_ERROR, loss, tally.target_scale) / self.n_outputs

    def leaf(self, tally: Tally) -> Array:
        """Where two targets share the middle, halfway between them."""
        by_y = np.argsort(tally.Y, axis=0, kind="stable")
        doubled, outputs = 2 * tally.amounts[by_y, WEIGHT].cumsum(axis=0), range(self.n_outputs)
        low = tally.Y[by_y[(doubled >= tally.total[WEIGHT]).argmax(axis=0), outputs], outputs]
        high = tally.Y[by_y[(doubled > tally.total[WEIGHT]).argmax(axis=0), outputs], outputs]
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


def _mean_from_centre(tally: Tally) -> Array:
    return tally.total[SUMS] / tally.total[WEIGHT] / tally.target_scale


def _on_weight_grid(counts: Array, weights: Array | None) -> tuple[Array, float]:
    """The weight of one draw of each row, and the scale of those weights."""
    if weights is None:
        return np.ones(len(counts)), 1.0
    count, scale = counts.sum(), scale_to_one(weights.max())
    # However light a row is, it keeps a step of the grid.
    return on_grid(np.maximum(weights * scale, count * 2.0**-48), count), scale


def _amounts(counts: Array, weights: Array, sums: Array) -> Array:
    """From what one draw of each row adds."""
    amounts = np.empty((len(counts), 2 + sums.shape[1]))
    amounts[:, COUNT], amounts[:, WEIGHT], amounts[:, SUMS] = 1.0, weights, sums
    amounts *= counts[:, None]
    return amounts
