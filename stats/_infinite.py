"""How near an ensemble is to the infinite one, and how many members bring it near enough."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import at_least, distinct_pairs, top_two
from ._inputs import FewVotesWarning, Floats, Ints, VotesLike
from ._records import Record, record

_TILE_CELLS = 2**20
_MAX_EXACT_MEMBERS = 10**7 + 1
_UNANIMOUS_BY_CHANCE = 5  # so many tosses of a fair coin all agree more than 5% of the time


@record
class InfiniteAgreement(Record):
    """The result of `infinite_agreement`, with one entry an instance.

    Attributes
    ----------
    probability
        The posterior probability that the infinite ensemble picks the present leader.
    lower_bound
        The product of the leader's posteriors against each rival alone. With two classes it equals
        `probability`.
    """

    probability: Floats
    lower_bound: Floats


@record
class EnsembleSize(Record):
    """The result of `ensemble_size`.

    Attributes
    ----------
    n_members
        The odd number of members needed, or None if `max_members` are not enough.
    agreement
        The expected agreement with the infinite ensemble at that size, or at `max_members`.
    confidence
        The agreement that was asked for.
    n_votes
        The median number of votes an instance that the estimate rests on.
    extrapolated
        Whether the answer exceeds `n_votes`. If so, grow the ensemble and ask again.
    """

    n_members: int | None
    agreement: float
    confidence: float
    n_votes: int
    extrapolated: bool


def infinite_agreement(
    votes: VotesLike | None = None, *, counts: ArrayLike | None = None
) -> InfiniteAgreement:
    """Return how likely it is that infinitely many members would choose the present leader.

    This is a posterior under a uniform prior on each instance's class probabilities, so classes
    without votes matter, and an instance without votes gets 1 / classes. It says how settled a vote
    is. The infinite ensemble can itself be wrong, and can be sure about an outlier.

    Parameters
    ----------
    votes, counts
        The votes, or by keyword their counts (instances, classes). Totals may differ by instance.

    Returns
    -------
    InfiniteAgreement
        Each instance's `probability`, and a `lower_bound` on it, which with two classes is the
        same.
    """
    ranked = np.sort(check.counts_from(votes, counts), axis=1)
    leader, rivals = ranked[:, -1:], ranked[:, :-1]
    first, rival, index = distinct_pairs(leader, rivals)
    lower_bound = scipy.special.betainc(rival + 1, first + 1, 0.5)[index].prod(axis=1)
    probability = lower_bound.copy()
    if rivals.shape[1] > 1:
        unsure = lower_bound < 1 - 1e-14
        integral = _leads_all_rivals(leader[unsure], rivals[unsure])
        probability[unsure] = np.clip(integral, lower_bound[unsure], 1)
    return InfiniteAgreement(probability, lower_bound)


def ensemble_size(
    votes: VotesLike | None = None,
    confidence: float = 0.99,
    *,
    counts: ArrayLike | None = None,
    max_members: int = 1_000_001,
) -> EnsembleSize:
    """Estimate how many members it takes to agree with the infinite ensemble on most instances.

    Each instance's vote shares stand in for its class probabilities, so no labels are needed. The
    answer is rough: the few instances nearest a tie decide it, and it can be several times too
    large. A few votes overstate the margins and give too small a size, so a `FewVotesWarning` says
    when the answer exceeds the votes that it rests on, or rests on five or fewer.
    With over two classes the agreement is a lower bound, which errs toward more members.

    This is the size at which predictions settle. It says nothing of how accurate they are.

    Parameters
    ----------
    votes, counts
        Votes on unseen or out-of-bag instances, or by keyword their counts (instances, classes).
        Votes on a member's own training rows give far too small a size. Instances without votes
        are left out.
    confidence : float
        The expected share of instances on which the two ensembles are to agree.
    max_members : int
        Where to give up. With over two classes, a search that passes about 10**7 is refused.

    Returns
    -------
    EnsembleSize
        The least odd size that is enough, or None if `max_members` are not, and the agreement
        there.
    """
    counts, confidence = check.counts_from(votes, counts), check.level(confidence, "confidence")
    largest = (check.integer(max_members, "max_members") - 1) // 2 * 2 + 1
    counts = counts[check.voted_on(counts)]
    n_votes = int(np.median(counts.sum(axis=1)))
    allowed = 1 - confidence
    disagreement = _disagreement(counts, negligible=allowed * 1e-7)

    # The exact sums are slow for many classes, so they only correct an approximate answer.
    size = _least_odd(lambda size: disagreement(size, False) <= allowed, 1, largest)
    if size > _MAX_EXACT_MEMBERS and np.count_nonzero(counts, axis=1).max() > 2:
        raise ValueError(
            f"these votes need about {size} members or more, and with over two classes the exact "
            f"sums would take too long: max_members must be at most {_MAX_EXACT_MEMBERS}"
        )
    size = _least_odd(lambda size: disagreement(size, True) <= allowed, size, largest)
    reached = disagreement(size, True) <= allowed
    extrapolated = size > n_votes or (not reached and size == n_votes)
    if extrapolated or n_votes <= _UNANIMOUS_BY_CHANCE:
        warnings.warn(
            f"the estimate of {'' if reached else 'over '}{size} members rests on only "
            f"{n_votes} {'votes' if n_votes > 1 else 'vote'} an instance; "
            "grow the ensemble and estimate again",
            FewVotesWarning,
            stacklevel=2,
        )
    agreement = 1 - disagreement(size, True)
    return EnsembleSize(size if reached else None, agreement, confidence, n_votes, extrapolated)


def _least_odd(enough: Callable[[int], bool], guess: int, largest: int) -> int:
    """Return the least odd size that is enough, or `largest`, searching outward from `guess`."""
    too_few, size, step = guess - 2, guess, 2
    while size < largest and not enough(size):
        too_few, size, step = size, min(size + step, largest), 2 * step
    while too_few > 0 and enough(too_few):
        too_few, size, step = max(too_few - step, -1), too_few, 2 * step
    while size - too_few > 2:
        middle = too_few + (size - too_few) // 4 * 2
        too_few, size = (too_few, middle) if enough(middle) else (middle, size)
    return size


def _leads_all_rivals(leader: Ints, rivals: Ints) -> Floats:
    """Return the probability that the leader has the largest share of a Dirichlet(counts + 1).

    The shares are independent gamma variables up to a common scale. The integral runs over the
    leader's quantile u, which keeps it smooth for any counts. It uses the tanh-sinh rule, whose
    nodes crowd toward the ends, where the integrand is steep.
    """
    first, rival, index = distinct_pairs(leader, rivals)
    firsts, which_first = np.unique(first, return_inverse=True)
    steps = np.linspace(-3.1, 3.1, 63)
    nodes = scipy.special.expit(np.pi * np.sinh(steps))
    weights = np.cosh(steps) * nodes * nodes[::-1]
    total = np.zeros(len(leader))
    for u, weight in zip(nodes, weights / weights.sum(), strict=True):
        below = scipy.special.gammainc(
            rival + 1, scipy.special.gammaincinv(firsts + 1, u)[which_first]
        )
        total += weight * below[index].prod(axis=1)
    return total


def _disagreement(counts: Ints, negligible: float) -> Callable[[int, bool], float]:
    """Return the expected disagreement with the infinite ensemble, as a function of an odd size."""
    first, _ = top_two(counts)
    rivals = counts.copy()
    rivals[np.arange(len(counts)), counts.argmax(axis=1)] = 0
    # An exact tie would stay a coin toss at every size, although true probabilities hardly ever
    # tie. So a rival that ties with the leader gives up one vote, unless that is its only one,
    # which would turn a tie into unanimity: then the leader gains one.
    first += (first == 1) & rivals.any(axis=1)
    rivals -= rivals == first[:, None]
    total = first + rivals.sum(axis=1)

    # A duel is the leader of an instance against one rival that has votes.
    instance, column = np.nonzero(rivals)
    lead, trail, pair = distinct_pairs(first[instance], rivals[instance, column])
    pair, size, duel = distinct_pairs(pair, total[instance])
    p_leader, p_rival = lead[pair] / size, trail[pair] / size
    alone = lead[pair] + trail[pair] == size
    chernoff = 1 - (np.sqrt(p_leader) - np.sqrt(p_rival)) ** 2

    @cache
    def at(n_members: int, exact: bool) -> float:
        loses = _loses_duel if exact else _roughly_loses_duel
        lost = chernoff**n_members  # an upper bound, kept where it is too small to matter
        crowded = ~alone & (lost > negligible)
        lost[crowded] = loses(p_leader[crowded], p_rival[crowded], n_members)
        lost[alone] = at_least(n_members // 2 + 1, n_members, p_rival[alone])
        return float(np.minimum(np.bincount(instance, lost[duel], len(counts)), 1).mean())

    return at


def _roughly_loses_duel(p_leader: Floats, p_rival: Floats, n_members: int) -> Floats:
    """Return the normal approximation to `_loses_duel`."""
    gap = p_leader - p_rival
    return scipy.special.ndtr(
        (0.5 - n_members * gap) / np.sqrt(n_members * (p_leader + p_rival - gap**2))
    )


def _loses_duel(p_leader: Floats, p_rival: Floats, n_members: int) -> Floats:
    """Return the probability that the rival gets at least as many votes as the leader.

    The sum runs over the number of votes that go to either of them, where it has any weight.
    """
    p_either = (p_leader + p_rival)[:, None]
    reach = int(4 * np.sqrt(n_members)) + 1  # by Hoeffding's bound, under 3e-14 lies beyond
    width = min(2 * reach + 2, n_members + 1)
    start = np.clip((n_members * p_either).astype(np.int64) - reach, 0, n_members + 1 - width)
    lost = np.empty(len(p_leader))
    step = max(_TILE_CELLS // width, 1)
    for begin in range(0, len(lost), step):
        rows = slice(begin, begin + step)
        cast, p = start[rows] + np.arange(width), p_either[rows]
        ways = (
            scipy.special.gammaln(n_members + 1)
            - scipy.special.gammaln(cast + 1)
            - scipy.special.gammaln(n_members - cast + 1)
        )
        chance = np.exp(
            ways + scipy.special.xlogy(cast, p) + scipy.special.xlog1py(n_members - cast, -p)
        )
        lost[rows] = (chance * at_least((cast + 1) // 2, cast, p_rival[rows, None] / p)).sum(axis=1)
    return lost
