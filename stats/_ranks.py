"""Compare several methods over several tables by their ranks (Demšar 2006)."""

from __future__ import annotations

import itertools
import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._conformal import FewRowsWarning
from ._inputs import Bools, Floats
from ._records import Record, record


@record
class RankTest(Record):
    """The result of `rank_test`.

    Attributes
    ----------
    mean_ranks : of each method, where 1 is the least error and ties share their ranks.
    statistic : Friedman's, corrected for ties.
    f_statistic, pvalue : Iman and Davenport's form of it, and the test that all methods are alike.
    pairwise_pvalues : (methods, methods): Wilcoxon's signed-rank test, adjusted by Holm's rule.
    differs : (methods, methods): whether both that and `pvalue` are at most `alpha`.
    n_tables, n_tables_needed : how many there are, and the fewest on which any pair could differ.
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


def rank_test(errors: ArrayLike, alpha: float = 0.05) -> RankTest:
    """Test which methods differ, from their `errors`, which are (tables, methods).

    Lower is better. The tables must be independent of each other, so splits of one table are not
    tables. With too few to show any difference, a `FewRowsWarning` says how many it takes.
    """
    from scipy import stats  # slow to import, and needed only here

    table, alpha = check.numbers(errors, "errors").astype(float), check.level(alpha, "alpha")
    if table.ndim != 2 or len(table) < 1 or table.shape[1] < 2 or not np.isfinite(table).all():
        raise ValueError(
            "errors must be finite numbers: a row for each table, and two methods or more"
        )
    n, k = table.shape
    ranks = stats.rankdata(table, axis=1)
    between = n * ((ranks.mean(axis=0) - (k + 1) / 2) ** 2).sum()
    within = ((ranks - ranks.mean(axis=0)) ** 2).sum()
    statistic = n * (k - 1) * between / (between + within) if between else 0.0
    f_statistic, pvalue = 0.0, 1.0
    if between and within:
        f_statistic = (n - 1) * between / within
        pvalue = stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1))
    elif between:  # all tables agree, and the chance of that is known exactly
        ties = np.unique(ranks[0], return_counts=True)[1].tolist()
        n_orders = math.factorial(k) // math.prod(map(math.factorial, ties))
        f_statistic, pvalue = math.inf, 1 / n_orders ** (n - 1)

    pairs = np.array(list(itertools.combinations(range(k), 2)))
    with warnings.catch_warnings(action="ignore"):  # of few tables, which is said below
        gaps = (table[:, a] - table[:, b] for a, b in pairs)
        raw = np.array([stats.wilcoxon(gap).pvalue if gap.any() else 1.0 for gap in gaps])
    order, pairwise = np.argsort(raw), np.ones((k, k))
    adjusted = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    pairwise[*pairs[order].T] = pairwise[*pairs[order].T[::-1]] = adjusted
    needed = math.ceil(1 + math.log2(len(pairs) / alpha))
    if n < needed:
        message = f"{n} tables cannot show that any two of {k} methods differ: that takes {needed}"
        warnings.warn(message, FewRowsWarning, stacklevel=2)
    differs = (pairwise <= alpha) & (pvalue <= alpha) & (n >= needed)
    tests = float(statistic), float(f_statistic), float(pvalue)
    return RankTest(ranks.mean(axis=0), *tests, pairwise, differs, alpha, n, needed)
