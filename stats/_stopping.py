"""Rules that stop asking members once the winner of the vote is settled."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from . import _inputs as check
from ._counts import top_two
from ._inputs import NO_VOTE, Bools, Floats, Ints, VotesLike
from ._records import Record, record

_MAX_MEMBERS = 10**7
_MAX_POLYA_MEMBERS = 30_000  # its time grows with the square of the members
_MAX_TABLE_MEMBERS = 4095  # their table of risks takes 64 MiB
# A risk that equals the allowance exactly, such as 1/20 at 95%, must pass despite rounding.
_ROUNDING = 1 + 1e-12


@record
class StoppingRule(Record):
    """A table that says when a vote may stop. Make one with `stopping_rule`.

    Let n1 and n2 be the two largest counts after t of the T members. The vote stops when t = T,
    or n1 - n2 > T - t, or n1 >= `needed[n2]`. Where `risk` is not empty, the last case also needs
    the sum of `risk[n1, c]` over the rivals' counts c, in class order, to be at most
    1 - `confidence`.

    Attributes
    ----------
    n_members, n_classes, confidence, method
        As given.
    needed
        Shape (T + 1,); the least n1 at which the rule can fire for each n2, or T + 1 if never.
    risk
        Shape (T + 1, T // 2 + 1) for the method "bound" with over two classes, and otherwise (0,
        0); a bound on the probability that a rival with c votes catches a leader with n1.
    """

    n_members: int
    n_classes: int
    confidence: float
    method: str
    needed: Ints
    risk: Floats

    def apply(self, votes: VotesLike) -> tuple[NDArray[Any], Ints]:
        """Replay the rule on votes already cast, and return `(labels, members_asked)`.

        This shows what the rule would save, and which answers it would change, for any ensemble.
        A member without a vote counts as asked; the method "polya" refuses such votes.
        """
        codes, classes = check.codes_of(votes), check.classes_of(votes)
        if (len(codes), len(classes)) != (self.n_members, self.n_classes):
            raise ValueError(
                f"this rule is for {self.n_members} members and {self.n_classes} classes; for "
                f"these votes make one with stopping_rule({len(codes)}, {len(classes)})"
            )
        if self.method == "polya" and codes.min(initial=0) == NO_VOTE:
            raise ValueError(
                'the method "polya" needs a vote from every member on every instance; '
                'where votes are missing, as out of bag, use "anytime" or "bound"'
            )
        winner, asked = np.zeros((2, codes.shape[1]), np.int64)
        waiting = np.arange(codes.shape[1])
        counts = np.zeros((len(waiting), self.n_classes), np.int64)
        for t, member in enumerate(codes, start=1):
            vote = member[waiting]
            counts[np.arange(len(waiting)), vote] += vote != NO_VOTE
            stops = self._stops(counts, remaining=self.n_members - t)
            if stops.any():
                winner[waiting[stops]], asked[waiting[stops]] = counts[stops].argmax(axis=1), t
                waiting, counts = waiting[~stops], counts[~stops]
            if not len(waiting):
                break
        return classes[winner], asked

    def _stops(self, counts: Ints, remaining: int) -> Bools:
        first, second = top_two(counts)
        fires = first >= self.needed[second]
        if self.risk.size:
            rivals = counts[fires]
            is_leader = np.arange(self.n_classes) == rivals.argmax(axis=1, keepdims=True)
            risks = self.risk[first[fires, None], rivals * ~is_leader] * ~is_leader
            # Unlike sum, cumsum adds from left to right, as compiled code does.
            fires[fires] = risks.cumsum(axis=1)[:, -1] <= 1 - self.confidence
        return fires | (first - second > remaining) | (remaining == 0)


def stopping_rule(
    n_members: int,
    n_classes: int,
    confidence: float = 0.99,
    method: Literal["anytime", "bound", "polya", "certain"] = "anytime",
) -> StoppingRule:
    """Make a rule for ending a vote early, for `predict_early` or `StoppingRule.apply`.

    Every rule stops once the remaining members cannot change the winner. The guarantees concern
    agreement with a larger vote, not with the true label, and they need independent members in an
    order that does not depend on their performance: they do not hold for boosting.

    Parameters
    ----------
    n_members, n_classes : int
        The size of the ensemble, and its number of classes.
    confidence : float
        One minus the risk of a different answer, in the sense that `method` gives it.
    method : {"anytime", "bound", "polya", "certain"}
        - "anytime": on every instance, the chance that the rule fires for another class than that
          of the infinite ensemble is at most 1 - `confidence`. A vote that ends because the rest
          cannot change it gives the full vote's winner, which that bound does not cover.
        - "polya" (two classes): stops when the leader wins the full vote with that posterior
          probability. It asks the fewest members, but its guarantee holds only on average over
          instances whose class probabilities are uniformly distributed. On close calls it
          disagrees with the full vote several times as often. It takes at most 30,000 members.
        - "bound": a cautious bound on that posterior for any number of classes, with the same kind
          of guarantee. With over two classes it takes at most 4095 members.
        - "certain": never differs from the full vote, and asks more than half of the members.

    Returns
    -------
    StoppingRule
        The lead that ends a vote, after each number of votes.

    Examples
    --------
    >>> import stats
    >>> from ensembles import RandomForestClassifier, datasets
    >>> X, y = datasets.make_moons()
    >>> forest = RandomForestClassifier(101, random_state=0).fit(X, y)
    >>> labels, asked = forest.predict_early(X, stats.stopping_rule(101, 2))
    >>> bool(asked.mean() < 25)
    True
    """
    n_members = check.integer(n_members, "n_members", highest=_MAX_MEMBERS)
    n_classes = check.integer(n_classes, "n_classes")
    confidence = check.level(confidence, "confidence")
    check.choice(method, "method", ("anytime", "bound", "polya", "certain"))
    if method == "polya" and n_classes > 2:
        raise ValueError(
            f'the method "polya" is for two classes, not {n_classes}; use "anytime" or "bound"'
        )
    if method == "polya" and n_classes == 2 and n_members > _MAX_POLYA_MEMBERS:
        raise ValueError(
            f'the method "polya" takes too long beyond {_MAX_POLYA_MEMBERS} members; '
            f'for {n_members} use "anytime" or "bound"'
        )

    risk = np.empty((0, 0))
    if method == "bound" and n_classes > 2:
        if n_members > _MAX_TABLE_MEMBERS:
            raise ValueError(
                f'with over two classes, the table of the method "bound" is too large beyond '
                f'{_MAX_TABLE_MEMBERS} members; for {n_members} use "anytime"'
            )
        risk = _catch_up_bound(np.arange(n_members + 1)[:, None], np.arange(n_members // 2 + 1))

    needed = np.full(n_members + 1, n_members + 1, np.int64)
    if n_classes == 1:
        needed[0] = 1  # no rival, so the first vote settles it
    elif method != "certain":
        risk_of = {
            "anytime": partial(_anytime_risk, n_classes),
            "bound": partial(_least_bound_risk, n_classes),
            "polya": partial(_polya_risk, n_members),
        }[method]
        least = _least_leads(risk_of, (1 - confidence) * _ROUNDING, n_members)
        needed[: len(least)] = least
    return StoppingRule(n_members, n_classes, confidence, method, needed, risk)


def _least_leads(risk_of: Callable[[Ints, Ints], Floats], allowed: float, n_members: int) -> Ints:
    """Bisect, for each count that a runner-up can have, for the least count of a safe leader."""
    second = np.arange((n_members + 1) // 2)
    unsafe, safe = second.copy(), n_members - second + 1  # a tie; one vote more than there is
    while (todo := np.flatnonzero(safe - unsafe > 1)).size:
        middle = (unsafe[todo] + safe[todo]) // 2
        passes = risk_of(middle, second[todo]) <= allowed
        safe[todo[passes]], unsafe[todo[~passes]] = middle[passes], middle[~passes]
    return np.where(safe + second > n_members, n_members + 1, safe)


def _anytime_risk(n_classes: int, first: Ints, second: Ints) -> Floats:
    """Return the number of rivals over a mixture likelihood ratio against a fair coin.

    By Ville's inequality the ratio ever reaches r, in favour of a worse class, with a probability
    of at most 1 / r.
    """
    return (n_classes - 1) * np.exp(
        -(first + second) * np.log(2) - scipy.special.betaln(first + 1, second + 1)
    )


def _catch_up_bound(first: Ints, rival: Ints | int) -> Floats:
    """Return twice the posterior probability that the rival is the likelier class.

    A rival that catches up has a posterior of at least 1/2 by then, and a posterior is a
    martingale, so this bounds the probability that it ever does.
    """
    return 2 * scipy.special.betainc(first + 1, rival + 1, 0.5)


def _least_bound_risk(n_classes: int, first: Ints, second: Ints) -> Floats:
    """Return the summed bound at its smallest, when only the runner-up has any rival votes."""
    return _catch_up_bound(first, second) + (n_classes - 2) * _catch_up_bound(first, 0)


def _polya_risk(n_members: int, first: Ints, second: Ints) -> Floats:
    """Return the posterior probability that the leader does not end strictly ahead.

    The remaining votes are beta-binomial. With whole parameters that tail equals a hypergeometric
    one, which SciPy evaluates much faster.
    """
    from scipy.stats import hypergeom  # slow to import, and seldom needed

    return hypergeom.sf(first, n_members + 1, first + second + 1, n_members // 2 + 1)
