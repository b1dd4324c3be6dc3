"""How the errors of a majority vote relate to its margin, on instances with known labels."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import distinct_pairs, ratio, top_two
from ._difficulty import tie_pvalue, warn_if_powerless
from ._inputs import Bools, Floats, Ints, VotesLike
from ._records import ColumnRecord, Record, record

_ALPHAS = (1e-100, 1e-30, 1e-10, 1e-5, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


@record
class DifficultyReport(Record):
    """The result of `difficulty_report`. Shares and errors are fractions, not percentages.

    Attributes
    ----------
    share_difficult
        The share of difficult instances.
    error_difficult
        The error on them; NaN when there is none.
    error_rest
        The error on the others; NaN when all are difficult.
    error_total
        The error on both together.
    n_instances, n_difficult
        How many instances were scored, and how many of them are difficult.
    n_without_votes
        How many were left out because no member voted on them.
    """

    share_difficult: float
    error_difficult: float
    error_rest: float
    error_total: float
    n_instances: int
    n_difficult: int
    n_without_votes: int


@record
class ErrorByMargin(ColumnRecord):
    """The result of `error_by_margin`, with one entry a bin.

    Attributes
    ----------
    low, high
        The bin's range of minority shares. Only the last bin includes its upper end.
    minority_share
        The middle of that range.
    error
        The error of the majority vote in the bin; NaN when it is empty.
    n_instances, n_errors
        The counts behind `error`, which can be added up over data sets.
    """

    low: Floats
    high: Floats
    minority_share: Floats
    error: Floats
    n_instances: Ints
    n_errors: Ints


@record
class CoverageCurve(ColumnRecord):
    """The result of `coverage_curve`, with one entry a level.

    Attributes
    ----------
    alpha
        The level of the binomial test.
    coverage
        The share of instances that are answered, being not difficult at that level.
    error
        The error on the answered instances; NaN when there is none.
    n_answered
        Their number.
    """

    alpha: Floats
    coverage: Floats
    error: Floats
    n_answered: Ints


def difficulty_report(votes: VotesLike, y: ArrayLike, alpha: float = 0.05) -> DifficultyReport:
    """Split the error of the majority vote between the difficult instances and the rest.

    This is a row of the paper's table. "Difficult" is the verdict of `binomial_test` at level
    `alpha`: the vote is unstable. The rest are stable, which does not make them right.

    Instances without votes are left out, and a tie goes to the first class.

    Parameters
    ----------
    votes
        Held-out or out-of-bag votes, since members remember their own training rows.
    y
        The true labels.
    alpha
        The level of the test. A lower one calls more instances difficult.

    Returns
    -------
    DifficultyReport
        The share of difficult instances, and the error on those, on the rest and on all.
    """
    counts, alpha = check.counts_of(votes), check.level(alpha, "alpha")
    first, second, wrong = _outcomes(counts, check.truth_of(votes, y, len(counts)))
    difficult = _pvalues(first, second) > alpha
    warn_if_powerless(counts, difficult, alpha)
    return DifficultyReport(
        share_difficult=_share(difficult),
        error_difficult=_share(wrong[difficult]),
        error_rest=_share(wrong[~difficult]),
        error_total=_share(wrong),
        n_instances=len(wrong),
        n_difficult=int(difficult.sum()),
        n_without_votes=len(counts) - len(wrong),
    )


def error_by_margin(votes: VotesLike, y: ArrayLike, bins: int = 10) -> ErrorByMargin:
    """Tabulate the error of the majority vote against the minority's share of the votes.

    This is the paper's Figure 3. The minority's share is the runner-up's part of the votes for the
    two leading classes, from 0 (unanimous) to 1/2 (a tie), cut into `bins` equal ranges.

    Instances without votes are left out, and a tie goes to the first class.

    Parameters
    ----------
    votes, y
        Held-out or out-of-bag votes, and the true labels.
    bins
        The number of ranges.

    Returns
    -------
    ErrorByMargin
        For each range its ends, its number of instances, and their error.
    """
    counts, bins = check.counts_of(votes), check.integer(bins, "bins", highest=10**6)
    first, second, wrong = _outcomes(counts, check.truth_of(votes, y, len(counts)))
    # In integers, so that rounding cannot move a share that lies on an edge.
    bin_of = np.minimum(2 * bins * second // (first + second), bins - 1)
    n_instances = np.bincount(bin_of, minlength=bins)
    n_errors = np.bincount(bin_of[wrong], minlength=bins)
    low, high, middle = ((np.arange(bins) + shift) / (2 * bins) for shift in (0, 1, 0.5))
    return ErrorByMargin(low, high, middle, ratio(n_errors, n_instances), n_instances, n_errors)


def coverage_curve(
    votes: VotesLike, y: ArrayLike, alphas: ArrayLike | None = None
) -> CoverageCurve:
    """Show what abstaining on difficult instances buys: coverage against error, as alpha varies.

    Abstaining removes only unstable votes. It cannot remove the errors on which members agree, and
    it does not detect outliers. Instances without votes are left out.

    Parameters
    ----------
    votes
        Held-out or out-of-bag votes. A p-value depends on the number of votes, and bagging has only
        about 37% of its members out of bag. So at the same alpha the whole ensemble answers more
        instances than its out-of-bag votes do; compare the two by coverage.
    y
        The true labels.
    alphas : list of floats, optional
        Levels of `binomial_test`, above 0 and at most 1; at 1 every instance is answered. By
        default, eleven levels from 1e-100 to 1.

    Returns
    -------
    CoverageCurve
        At each level, the share of the instances that are answered, and the error among those.
    """
    counts = check.counts_of(votes)
    levels = check.numbers(_ALPHAS if alphas is None else alphas, "alphas").astype(np.float64)
    if levels.ndim != 1 or not np.all((levels > 0) & (levels <= 1)):
        raise ValueError("alphas must be a list of levels above 0 and at most 1")
    first, second, wrong = _outcomes(counts, check.truth_of(votes, y, len(counts)))
    pvalue = _pvalues(first, second)
    n_answered = np.searchsorted(np.sort(pvalue), levels, side="right")
    n_errors = np.searchsorted(np.sort(pvalue[wrong]), levels, side="right")
    return CoverageCurve(levels, n_answered / len(wrong), ratio(n_errors, n_answered), n_answered)


def _outcomes(counts: Ints, truth: Ints) -> tuple[Ints, Ints, Bools]:
    """Return the two largest counts and whether the majority errs, for instances with votes."""
    voted = check.voted_on(counts)
    first, second = top_two(counts)
    return first[voted], second[voted], (counts.argmax(axis=1) != truth)[voted]


def _pvalues(first: Ints, second: Ints) -> Floats:
    first, second, index = distinct_pairs(first, second)
    return tie_pvalue(first, second)[index]


def _share(flags: Bools) -> float:
    return float(ratio(int(flags.sum()), len(flags)))
