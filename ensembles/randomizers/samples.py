"""Randomizers that sample rows or columns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..base import checks
from ..base.arithmetic import sum_in_order, x_log_x
from ..base.arrays import Array, read_only
from ..theta import Stream
from ..theta.streams import first_of_permutation
from .base import Data, Draws

_SET_ASIDE = 0.1

_LARGEST_MEAN = 100


@dataclass(frozen=True)
class _Sample:
    """A count or a fraction of something, drawn with or without replacement."""

    size: int | float = 1.0
    replace: bool = True

    source: ClassVar[str] = "rows"

    def _count(self, n: int) -> int:
        replace = checks.flag("replace", self.replace)
        return checks.sample_size(f"the size of {type(self).__name__}", self.size, n, replace)

    def _pick(self, stream: Stream, n: int, count: int) -> Array:
        if self.replace:
            return np.sort(stream.integers(n, size=count))
        return np.sort(first_of_permutation(stream, n, count))

    def _pick_by_class(self, stream: Stream, data: Data, counts: list[int]) -> Array:
        strata = zip(data.rows_by_class, counts, strict=True)
        return np.sort(
            np.concatenate([rows[self._pick(stream, len(rows), n)] for rows, n in strata])
        )


class Rows(_Sample):
    """A sample of the rows: the bootstrap, or with `replace=False` pasting.

    Parameters
    ----------
    size
        A count, or a fraction of the rows, which with replacement may exceed 1.
    replace
        Whether a row can be drawn more than once.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        return self._pick(stream, data.n_rows, self._count(data.n_rows))


class WeightedRows(_Sample):
    """A sample of the rows in which each draw's chances follow `sample_weight`.

    A row of weight 0 is never drawn. With equal weights, or none, it draws just what `Rows` does.

    Parameters
    ----------
    size, replace
        As for `Rows`. Without replacement, that many rows must have a weight above 0.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        count, weights = self._count(data.n_rows), data.weights
        if weights is None or (weights == weights[0]).all():
            return self._pick(stream, data.n_rows, count)
        weights = weights / weights.max()  # so that their sum is finite
        if self.replace:
            return _draw_by_weight(stream, weights, count)

        rows = np.flatnonzero(weights)
        if len(rows) < count:
            raise ValueError(
                f"only {len(rows)} rows have weight, too few to draw {count} without replacement: "
                "draw fewer, or with replacement"
            )
        # Each row waits an exponential time at the rate of its weight, and the first are drawn.
        above_zero = 1 - stream.at(rows)
        with np.errstate(over="ignore"):
            waits = -x_log_x(above_zero) / above_zero / weights[rows]
        return np.sort(rows[np.argsort(waits, kind="stable")[..., :count]])


class WeightedBootstrap(_Sample):
    """The bootstrap of the named methods under uneven weights, which set each row's chance.

    A heavy row would be in every bag, and so never out of bag. Therefore each member first sets a
    random tenth of the rows aside.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        assert data.weights is not None
        weights = data.weights / data.weights.max()  # so that their sum is finite
        offered = np.where(stream.uniform(size=data.n_rows) < _SET_ASIDE, 0.0, weights)
        return _draw_by_weight(
            stream, offered if offered.any() else weights, self._count(data.n_rows)
        )


@dataclass(frozen=True)
class ThinByWeight:
    """Lets weights set the chances where the sample cannot: in whole groups, or in pasting.

    A row below the mean weight stays with the chance of its weight over the mean. Any other counts
    that many times.
    """

    source: ClassVar[str] = "thinning"

    def draw(self, stream: Stream, data: Data) -> Draws:
        assert data.weights is not None
        weights = data.weights / data.weights.max()
        relative = weights / (sum_in_order(weights) / np.count_nonzero(weights))
        stays = stream.uniform(size=data.n_rows) < relative
        return Draws(weights=np.maximum(relative, 1.0) * stays)


def _draw_by_weight(stream: Stream, weights: Array, count: int) -> Array:
    totals = np.cumsum(weights)  # adds in order, so that machines agree
    points = np.sort(stream.uniform(0, totals[-1], count))
    return np.searchsorted(totals, points, side="right")


@dataclass(frozen=True)
class Columns(_Sample):
    """A sample of the columns, for a random subspace.

    Parameters
    ----------
    size
        A count, or a fraction of the columns.
    replace
        Whether a column can be drawn more than once.
    """

    size: int | float = 0.5
    replace: bool = False

    source: ClassVar[str] = "columns"

    def draw(self, stream: Stream, data: Data) -> Array:
        return self._pick(stream, data.n_features, self._count(data.n_features))


@dataclass(frozen=True)
class AllColumnsBut:
    """Hides one column from every member, while the others keep their numbers and names."""

    column: int

    source: ClassVar[str] = "columns"

    def draw(self, stream: Stream, data: Data) -> Array:
        members = stream.at(0).shape  # a stream may draw for many
        return np.tile(np.delete(np.arange(data.n_features), self.column), (*members, 1))


class StratifiedRows(_Sample):
    """A sample of the rows in which each class keeps its share, and has one row at least.

    Parameters
    ----------
    size, replace
        As for `Rows`. The size is that of all classes together.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        data.classes_for("a stratified sample")
        total, sizes = self._count(data.n_rows), np.bincount(data.y)
        counts, remainders = np.divmod(sizes.astype(np.int64) * total, data.n_rows)
        counts[np.argsort(-remainders, kind="stable")[: total - counts.sum()]] += 1
        return self._pick_by_class(stream, data, np.maximum(counts, 1).tolist())


class BalancedRows(_Sample):
    """A sample with as many rows from every class.

    Parameters
    ----------
    size
        The count for each class, or a fraction of the rarest class.
    replace
        Whether a row can be drawn more than once.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        n_classes = len(data.classes_for("a balanced sample"))
        count = self._count(min(map(len, data.rows_by_class)))
        return self._pick_by_class(stream, data, [count] * n_classes)


class GroupRows(_Sample):
    """A sample of whole groups, from `fit(X, y, groups=...)`.

    All of a patient's rows are in or out of the bag together, so out-of-bag error is honest.

    Parameters
    ----------
    size
        A count of groups, or a fraction of them.
    replace
        Whether a group can be drawn more than once.
    """

    def draw(self, stream: Stream, data: Data) -> Array:
        if data.groups is None:
            raise ValueError("sampling by group needs groups: call fit(X, y, groups=...)")
        n_groups = int(data.groups.max()) + 1
        picks = self._pick(stream, n_groups, self._count(n_groups))
        counts = np.bincount(picks, minlength=n_groups)[data.groups]
        return np.repeat(np.arange(data.n_rows), counts)


@dataclass(frozen=True)
class KeyedRows:
    """A bootstrap in which a row's count depends only on the member's θ and the row's id.

    Ids come from `fit(X, y, ids=...)`, and are by default the rows' positions. Adding or removing a
    row then changes only the members that hold it.

    Parameters
    ----------
    size
        The mean of a row's count, a float up to 100. The counts are Poisson, so bags differ in size
        and may be empty.
    """

    size: float = 1.0

    source: ClassVar[str] = "rows"

    def __post_init__(self) -> None:
        if not (checks.is_fraction(self.size) and 0 < self.size <= _LARGEST_MEAN):
            raise ValueError(
                "the size of KeyedRows is a fraction of the rows, above 0 and at most "
                f"{_LARGEST_MEAN}, such as 1.0; not {self.size!r}. Its bags have no fixed count"
            )

    def counts(self, stream: Stream, data: Data) -> Array:
        """Draw how often each row is in the bag."""
        steps = _poisson_steps(float(self.size))
        return np.searchsorted(steps, stream.at(data.ids), side="right").astype(np.uint32)

    def draw(self, stream: Stream, data: Data) -> Array:
        return np.repeat(np.arange(data.n_rows), self.counts(stream, data).astype(np.intp))


@lru_cache(maxsize=16)
def _poisson_steps(mean: float) -> Array:
    """Give the distribution function at 0, 1, 2 and on, rounded up to the grid of uniform numbers.

    It is computed in decimal, since the last bit of `math.exp` varies by machine.
    """
    import decimal  # slow to import, and a loaded model seldom draws

    with decimal.localcontext(decimal.Context(prec=60, rounding=decimal.ROUND_HALF_EVEN)):
        rate = decimal.Decimal(mean)
        chance = total = (-rate).exp()
        steps: list[int] = []
        while (step := math.ceil(total * 2**53)) < 2**53:
            steps.append(step)
            chance = chance * rate / len(steps)
            total += chance
    return read_only(np.array(steps, float) * 2.0**-53)
