"""How good the members are alone, and how much they differ."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._inputs import NO_VOTE, Bools, Ints, VotesLike
from ._records import Record, record


@record
class Strength(Record):
    """The result of `strength`.

    Attributes
    ----------
    strength
        The mean margin, which is the true class's share less that of its nearest rival.
    variance
        Of the infinite ensemble's margin over the instances. The estimate can be negative.
    correlation
        The mean correlation of two members' margins over the instances.
    bound
        Breiman's bound on the infinite ensemble's error; NaN unless `strength` is positive.
    """

    strength: float
    variance: float
    correlation: float
    bound: float


@record
class Diversity(Record):
    """The result of `diversity`. Each is about two different members, and NaN if it is 0 / 0.

    Attributes
    ----------
    disagreement
        How often they vote differently.
    double_fault
        How often both err.
    q
        Yule's Q of their errors, from -1 to 1; 1 if one errs only where the other does.
    kappa
        Their agreement beyond what the overall shares of the classes give by chance.
    """

    disagreement: float
    double_fault: float
    q: float
    kappa: float


def strength(votes: VotesLike, y: ArrayLike) -> Strength:
    """Estimate Breiman's (2001) strength and correlation, and the bound on the error from them.

    With two classes the strength is unbiased, and so is the variance if no vote is missing. With
    more, picking the rival from the same votes makes the strength too small. The bound is loose,
    and often above 1.

    The correlation is over instances: it shows that members find the same ones hard, and is no
    sign of dependence between them.

    Parameters
    ----------
    votes
        Held-out or out-of-bag votes. Instances with fewer than two are left out.
    y
        The true labels.

    Returns
    -------
    Strength
        The mean and the variance of the margin, the correlation, and the bound. The bound is NaN
        unless the strength is above 0.
    """
    codes, counts = check.codes_of(votes, min_members=2), check.counts_of(votes)
    truth, kept = check.truth_of(votes, y, len(counts)), _has_a_pair(counts)
    codes, counts, truth = codes[:, kept], counts[kept], truth[kept]
    is_true = np.arange(counts.shape[1]) == truth[:, None]
    rival = np.where(is_true, -1, counts).argmax(axis=1)
    # A member's margin is 1 for the true class, -1 for the rival, and 0 for any other.
    right = codes == truth
    wrong = (codes == rival) & ~right
    n_votes, n_right, n_wrong = counts.sum(axis=1), right.sum(axis=0), wrong.sum(axis=0)
    margin = float(np.mean((n_right - n_wrong) / n_votes))
    products = ((n_right - n_wrong) ** 2.0 - (n_right + n_wrong)) / (n_votes * (n_votes - 1))

    n_seen = np.count_nonzero(codes != NO_VOTE, axis=1)
    share_right, share_wrong = (
        flags.sum(axis=1)[n_seen > 0] / n_seen[n_seen > 0] for flags in (right, wrong)
    )
    own = share_right - share_wrong
    deviation = float(np.sqrt(np.maximum(share_right + share_wrong - own**2, 0.0)).mean())
    squared = margin**2
    if n_seen.min() == len(truth):  # then the square has an unbiased estimate too
        squared = (own.sum() ** 2 - own @ own) / (len(own) * (len(own) - 1))
    variance = float(products.mean() - squared)
    correlation = _quotient(variance, deviation**2)
    bound = correlation * (1 - margin**2) / margin**2 if margin > 0 else math.nan
    return Strength(margin, variance, correlation, bound)


def diversity(votes: VotesLike, y: ArrayLike) -> Diversity:
    """Estimate the usual measures of how two members differ, over all pairs at once.

    `disagreement` and `double_fault` are unbiased. `q` and `kappa` are ratios of pooled counts,
    since a single pair can give 0 / 0. None of them measures dependence between members:
    `independence_test` does.

    Parameters
    ----------
    votes
        Held-out or out-of-bag votes. Instances with fewer than two are left out.
    y
        The true labels.

    Returns
    -------
    Diversity
        The four measures, each for a typical pair of members.
    """
    counts = check.counts_of(votes)
    truth, kept = check.truth_of(votes, y, len(counts)), _has_a_pair(counts)
    counts, truth = counts[kept], truth[kept]
    n_votes = counts.sum(axis=1)
    n_right = np.sum(counts, axis=1, where=np.arange(counts.shape[1]) == truth[:, None])
    n_wrong = n_votes - n_right

    def share_of_pairs(n_pairs: Ints) -> float:
        return float(np.mean(n_pairs / (n_votes * (n_votes - 1))))

    disagreement = share_of_pairs(np.sum(counts * (n_votes[:, None] - counts), axis=1))
    both_wrong = share_of_pairs(n_wrong * (n_wrong - 1))
    alike = both_wrong * share_of_pairs(n_right * (n_right - 1))
    unlike = share_of_pairs(n_wrong * n_right) ** 2
    shares = np.mean(counts / n_votes[:, None], axis=0)
    kappa = 1 - _quotient(disagreement, float(1 - shares @ shares))
    return Diversity(disagreement, both_wrong, _quotient(alike - unlike, alike + unlike), kappa)


def _has_a_pair(counts: Ints) -> Bools:
    kept = counts.sum(axis=1) > 1
    if not kept.any():
        raise ValueError("no instance has two votes; give votes from more members or instances")
    return kept


def _quotient(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else math.nan
