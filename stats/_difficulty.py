"""Which predictions could flip if the ensemble were built again? Tests on each instance."""

from __future__ import annotations

import warnings
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import at_least, distinct_pairs, top_two
from ._inputs import Bools, FewVotesWarning, Floats, Ints, VotesLike
from ._records import Record, record


@record
class BinomialTest(Record):
    """The result of `binomial_test`, with one entry an instance.

    Attributes
    ----------
    difficult
        Whether the votes fail to show that the leader beats the runner-up.
    pvalue
        The two-sided p-value. It underflows to 0 from about 1075 unanimous votes.
    log_pvalue
        Its natural logarithm, which stays finite.
    adjusted_pvalue
        What was compared with `alpha`; `pvalue` unless `false_discovery` was given.
    alpha
        The level of the test.
    """

    difficult: Bools
    pvalue: Floats
    log_pvalue: Floats
    adjusted_pvalue: Floats
    alpha: float


@record
class MarginTest(Record):
    """The result of `margin_test`. For each instance exactly one of the three verdicts holds.

    Attributes
    ----------
    clear
        The leader's probability against the runner-up is shown to exceed 1/2 + `delta`.
    close
        It is shown to be below that.
    undecided
        Neither is shown; more members are needed.
    clear_pvalue, close_pvalue
        The p-values behind the verdicts.
    delta, alpha
        As given.
    """

    clear: Bools
    close: Bools
    undecided: Bools
    clear_pvalue: Floats
    close_pvalue: Floats
    delta: float
    alpha: float


@record
class VoteInterval(Record):
    """The result of `vote_interval`.

    Attributes
    ----------
    low, high
        The ends of the intervals, shape (instances, classes).
    confidence
        As given.
    """

    low: Floats
    high: Floats
    confidence: float


def binomial_test(
    votes: VotesLike | None = None,
    alpha: float = 0.05,
    *,
    counts: ArrayLike | None = None,
    false_discovery: Literal["by", "bh"] | None = None,
) -> BinomialTest:
    """Find the difficult instances: those whose vote cannot be told from tosses of a fair coin.

    This is the exact two-sided test of the two most voted classes against each other (equation 6
    of the paper). An instance is difficult when p > `alpha`, as is one without any vote.

    The test measures how stable a vote is. It cannot see whether the vote is right, nor whether
    the instance is an outlier. "Difficult" is a failure to reject, so fewer instances are difficult
    as members are added; the question of `margin_test` does not depend on their number.

    Parameters
    ----------
    votes, counts
        The votes, or by keyword their counts (instances, classes). Totals may differ by instance.
    alpha : float
        The level. A `FewVotesWarning` says when even a unanimous vote could not reach it.
    false_discovery : {None, "by", "bh"}
        Hold to `alpha` the expected share of true ties among the instances declared not difficult.
        This flags more instances, and makes each verdict depend on the whole batch. Instances share
        their members, so "by" (Benjamini–Yekutieli) is valid and "bh" (Benjamini–Hochberg) is not
        guaranteed.

    Returns
    -------
    BinomialTest
        For each instance, whether it is `difficult`, and its `pvalue`.

    Examples
    --------
    >>> import stats
    >>> stats.binomial_test(counts=[[55, 45], [80, 20]]).difficult.tolist()
    [True, False]
    """
    counts, alpha = check.counts_from(votes, counts), check.level(alpha, "alpha")
    check.choice(false_discovery, "false_discovery", (None, "by", "bh"))
    first, second, index = distinct_pairs(*top_two(counts))
    distinct = tie_pvalue(first, second)
    pvalue = adjusted = distinct[index]
    if false_discovery and len(pvalue):
        from scipy.stats import false_discovery_control  # slow to import, and seldom needed

        adjusted = false_discovery_control(pvalue, method=false_discovery).reshape(pvalue.shape)
    difficult = adjusted > alpha
    warn_if_powerless(counts, difficult, alpha)
    log_pvalue = _log_pvalue(first, second, distinct)[index]
    return BinomialTest(difficult, pvalue, log_pvalue, adjusted, alpha)


def margin_test(
    votes: VotesLike | None = None,
    delta: float = 0.1,
    alpha: float = 0.05,
    *,
    counts: ArrayLike | None = None,
) -> MarginTest:
    """Sort instances into clear wins, close calls, and those that need more members.

    Let ρ be the probability that a member votes for the likeliest class, given that it votes for
    one of the two likeliest. An instance is clear when the votes show ρ > 1/2 + `delta`, and close
    when they show ρ < 1/2 + `delta`. The others are undecided, as are those without votes. With
    the defaults, nothing can be close under 76 votes.

    The question is the same at every size, but each verdict is a test at one size: near the margin,
    more members can take it back. In the long run only ρ = 1/2 + `delta` is left undecided.

    The verdicts are about the stability of a vote. They cannot tell whether it is right, nor
    whether the instance is an outlier.

    Parameters
    ----------
    votes, counts
        The votes, or by keyword their counts (instances, classes). Totals may differ by instance.
        Include classes without votes: the test for "close" allows for the number of rivals.
    delta : float
        The margin, at least 0 and below 1/2. With 0, "clear" is `binomial_test`'s "not difficult".
    alpha : float
        The level of each of the two tests.

    Returns
    -------
    MarginTest
        The masks `clear`, `close` and `undecided`. Each instance is in exactly one.
    """
    counts, alpha = check.counts_from(votes, counts), check.level(alpha, "alpha")
    delta = check.real(delta, "delta")
    if not 0 <= delta < 0.5:
        raise ValueError(f"delta must be at least 0 and below 0.5, not {delta}")
    first, second, index = distinct_pairs(*top_two(counts))
    rivals = max(counts.shape[1] - 1, 1)
    close_pvalue = np.minimum(rivals * at_least(second, first + second, 0.5 - delta), 1)[index]
    clear_pvalue = np.minimum(2 * at_least(first, first + second, 0.5 + delta), 1)[index]
    clear = clear_pvalue <= alpha
    close = (close_pvalue <= alpha) & ~clear  # both can reject only when alpha exceeds 2/3
    return MarginTest(clear, close, ~(clear | close), clear_pvalue, close_pvalue, delta, alpha)


def vote_interval(
    votes: VotesLike | None = None,
    confidence: float = 0.95,
    *,
    counts: ArrayLike | None = None,
    simultaneous: bool = False,
) -> VoteInterval:
    """Bound the share of the votes that each class would get from infinitely many members.

    These are exact (Clopper–Pearson) intervals for the probability that a member votes for a class.
    That is not the probability that the class is right, and a narrow interval does not mean that
    the instance resembles the training data. An instance without votes gets [0, 1].

    Parameters
    ----------
    votes, counts
        The votes, or by keyword their counts (instances, classes). Totals may differ by instance.
    confidence : float
        The least probability with which an interval holds the true share.
    simultaneous : bool
        Widen the intervals so that those of one instance hold for all classes at once.

    Returns
    -------
    VoteInterval
        The two ends of an interval for each instance and class.
    """
    counts, confidence = check.counts_from(votes, counts), check.level(confidence, "confidence")
    tail = (1 - confidence) / 2 / (counts.shape[1] if simultaneous else 1)
    won, lost, index = distinct_pairs(counts, counts.sum(axis=1, keepdims=True) - counts)

    def lower_end(won: Ints, lost: Ints) -> Floats:
        return np.where(won == 0, 0.0, scipy.special.betaincinv(np.maximum(won, 1), lost + 1, tail))

    return VoteInterval(lower_end(won, lost)[index], (1 - lower_end(lost, won))[index], confidence)


def tie_pvalue(first: Ints, second: Ints) -> Floats:
    """Return the two-sided p-value of the two largest counts under equal probabilities."""
    # Counts within one of each other are the likeliest outcome. The doubled tail is then 1 or more,
    # but may round to just below.
    return np.where(first - second <= 1, 1.0, 2 * at_least(first, first + second, 0.5))


def warn_if_powerless(counts: Ints, difficult: Bools, alpha: float) -> None:
    if len(counts) and difficult.all():
        most, needed = counts.sum(axis=1).max(), int(np.ceil(1 - np.log2(alpha)))
        if most < needed:
            warnings.warn(
                f"with at most {most} votes on an instance, every instance is difficult at "
                f"alpha={alpha:g}: even a unanimous vote needs {needed}. Use more members",
                FewVotesWarning,
                stacklevel=3,
            )


def _log_pvalue(first: Ints, second: Ints, pvalue: Floats) -> Floats:
    """Return log(pvalue), summing the binomial tail afresh where `pvalue` nears underflow."""
    tiny = pvalue < 1e-200
    logarithm = np.log(np.where(tiny, 1.0, pvalue))
    first, second = first[tiny], second[tiny]
    # The tail as a multiple of its largest term. This far out the terms fall geometrically.
    term, total, step = np.ones(len(first)), np.ones(len(first)), 0
    while term.max(initial=0) > 1e-18:
        term *= (second - step) / (first + step + 1)
        total += term
        step += 1
    ways = (
        scipy.special.gammaln(first + second + 1)
        - scipy.special.gammaln(first + 1)
        - scipy.special.gammaln(second + 1)
    )
    logarithm[tiny] = ways + (1 - first - second) * np.log(2) + np.log(total)
    return logarithm
