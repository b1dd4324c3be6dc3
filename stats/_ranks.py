"""Compare several methods over several tables by their ranks (Demšar 2006)."""

from __future__ import annotations

import itertools
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._conformal import FewRowsWarning
from ._inputs import Bools, Floats, Ints
from ._records import Record, record

_ROUNDING = 1e-10  # errors that differ by less than this share of their size are equal
_MOST_EXACT_GAPS = 500  # the work of Wilcoxon's exact test grows as the cube of their number
_MOST_EXACT_STEPS = 2 * 10**6  # of Friedman's


@record
class RankTest(Record):
    """The result of `rank_test`.

    Attributes
    ----------
    mean_ranks
        Of each method, where 1 is the least error and ties share their ranks.
    statistic
        Friedman's, corrected for ties.
    f_statistic
        Iman and Davenport's form of it, from the tables on which not all methods tie.
    pvalue
        Of the test that all methods are alike.
    is_exact
        Whether that counts all orders of each table's ranks. Where they are too many, as with six
        methods, it comes from `f_statistic`.
    pairwise_pvalues
        (methods, methods): Wilcoxon's signed-rank test, adjusted by Holm's rule. It leaves out the
        tables on which the two tie, and is exact for up to 500 others.
    differs
        (methods, methods): whether both that and `pvalue` are at most `alpha`.
    alpha
        The level of those tests.
    n_tables, n_tables_needed
        How many there are, and the fewest on which any pair could differ.
    """

    mean_ranks: Floats
    statistic: float
    f_statistic: float
    pvalue: float
    pairwise_pvalues: Floats
    differs: Bools
    alpha: float
    n_tables: int
    n_tables_needed: int
    is_exact: bool = False


def rank_test(errors: ArrayLike, alpha: float = 0.05, relative: bool = False) -> RankTest:
    """Test which methods differ, from their errors on several tables.

    The tables must be independent of each other, so splits of one table are not tables. With too
    few to show any difference, a `FewRowsWarning` says how many it takes.

    Parameters
    ----------
    errors : array of shape (tables, methods)
        Lower is better, and errors that differ only by rounding tie.
    alpha
        The level at which two methods are said to differ.
    relative
        Wilcoxon's test compares the gaps of one table with those of another. Where each table has a
        unit of its own, as in regression, pass True: a gap is then a share of the larger of its two
        errors.

    Returns
    -------
    RankTest
        The `mean_ranks`, Friedman's `pvalue` for any difference at all, and which pair `differs`.
    """
    given, alpha = check.numbers(errors, "errors"), check.level(alpha, "alpha")
    table = given.astype(float)
    if table.ndim != 2 or len(table) < 1 or table.shape[1] < 2 or not np.isfinite(table).all():
        raise ValueError(
            "errors must be finite numbers: a row for each table, and two methods or more"
        )
    n, k = table.shape
    rounding = 0.0
    if given.dtype.kind == "f":
        rounding = max(_ROUNDING, float(np.finfo(given.dtype).eps))
    ranks = np.array([_doubled_ranks(row, rounding * np.abs(row)) for row in table])
    statistic, f_statistic, pvalue, is_exact = _friedman(ranks)

    pairs = np.array(list(itertools.combinations(range(k), 2)))
    raw = np.array([_wilcoxon(table[:, a], table[:, b], rounding, relative) for a, b in pairs])
    order, pairwise = np.argsort(raw), np.ones((k, k))
    adjusted = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    pairwise[*pairs[order].T] = pairwise[*pairs[order].T[::-1]] = adjusted
    needed = math.ceil(1 + math.log2(len(pairs) / alpha))
    if n < needed:
        message = f"{n} tables cannot show that any two of {k} methods differ"
        message += f": that takes {needed} tables or more"
        warnings.warn(message, FewRowsWarning, stacklevel=2)
    differs = (pairwise <= alpha) & (pvalue <= alpha) & (n >= needed)
    mean_ranks = ranks.mean(axis=0) / 2
    return RankTest(
        mean_ranks, statistic, f_statistic, pvalue, pairwise, differs, alpha, n, needed, is_exact
    )


def _doubled_ranks(values: Floats, slack: Floats) -> Ints:
    """Give twice each value's rank, which is whole. Values within their `slack` share a rank."""
    order = np.argsort(values)
    values, slack = values[order], slack[order]
    is_new = np.r_[True, values[1:] - slack[1:] > values[:-1] + slack[:-1]]
    firsts = np.flatnonzero(is_new)
    lengths = np.diff(firsts, append=len(values))
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.repeat(2 * firsts + lengths + 1, lengths)
    return ranks


def _friedman(doubled: Ints) -> tuple[float, float, float, bool]:
    """Give Friedman's statistic, its F form, the p-value, and whether that is exact."""
    from scipy.special import fdtrc

    doubled = doubled[np.ptp(doubled, axis=1) > 0]  # a table on which all tie is no evidence
    ranks, (n, k) = doubled / 2, doubled.shape
    between = float(n * ((ranks.mean(axis=0) - (k + 1) / 2) ** 2).sum()) if n else 0.0
    if not between:
        return 0.0, 0.0, 1.0, True
    within = float(((ranks - ranks.mean(axis=0)) ** 2).sum())
    statistic = n * (k - 1) * between / (between + within)
    if not within:  # all tables agree
        ties = np.unique(ranks[0], return_counts=True)[1].tolist()
        n_orders = math.factorial(k) // math.prod(map(math.factorial, ties))
        return statistic, math.inf, 1 / n_orders ** (n - 1), True
    f_statistic = (n - 1) * between / within
    if (exact := _exact_friedman(doubled)) is not None:
        return statistic, f_statistic, exact, True
    return statistic, f_statistic, float(fdtrc(k - 1, (k - 1) * (n - 1), f_statistic)), False


def _exact_friedman(ranks: Ints) -> float | None:
    """Give the chance of rank sums as uneven as these, were each table's ranks dealt at random.

    It follows the chance of each set of sums from table to table. None if that is too much work.
    """
    n, k = ranks.shape
    base = 2 * k * n + 1  # over any sum, so that a set of sums is the digits of one number
    if base**k >= 2**63 or math.factorial(k) > _MOST_EXACT_STEPS / 100:
        return None
    sums, n_steps = np.zeros((1, k), np.int64), 0
    chances: Any = np.ones(1)
    for row in sorted(np.sort(ranks).tolist()):  # the tables' order must not decide the work
        orders = np.array(sorted(set(itertools.permutations(row))))
        n_steps += len(sums) * len(orders)
        if n_steps > _MOST_EXACT_STEPS:
            return None
        # Which method has which sum does not matter to the statistic.
        reached = np.sort((sums[:, None] + orders).reshape(-1, k))
        keys = reached @ base ** np.arange(k, dtype=np.int64)
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        sums, chances = reached[firsts], np.bincount(which, chances.repeat(len(orders)))
        chances /= len(orders)
    is_as_uneven = (sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return min(1.0, float(chances[is_as_uneven].sum()))


def _wilcoxon(first: Floats, second: Floats, rounding: float, relative: bool) -> float:
    """Give the chance of signed ranks as one-sided as those of the gaps, were each sign a coin."""
    gaps, sizes = first / 2 - second / 2, np.maximum(np.abs(first), np.abs(second))
    differ = np.abs(gaps) > rounding * sizes
    if not differ.any():
        return 1.0
    gaps, sizes = gaps[differ], sizes[differ]
    if relative:
        gaps, sizes = gaps / sizes, np.ones(len(gaps))
    ranks = _doubled_ranks(np.abs(gaps), rounding * sizes)
    ranks //= np.gcd.reduce(ranks)
    smaller = int(min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum()))
    if len(ranks) > _MOST_EXACT_GAPS:
        shortfall = ranks.sum() / 2 - (smaller + 0.5)
        return min(1.0, math.erfc(shortfall / math.sqrt((ranks.astype(float) ** 2).sum() / 2)))
    chances = np.zeros(smaller + 1)  # of each sum of the positive ranks so far
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))
