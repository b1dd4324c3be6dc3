"""The distribution of the votes on one instance, when its class probabilities are known."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import at_least
from ._inputs import Floats

_MOST_WORK = 10**11  # multiplications for one instance
_WORK_A_CALL = 10**4  # as many take as long as one call into NumPy


def vote_probability(counts: ArrayLike, pi: ArrayLike, *, log: bool = False) -> Floats | float:
    """Return the probability that independent members cast exactly these counts of votes.

    This is the multinomial distribution, equation 4 of the paper.

    Parameters
    ----------
    counts : array of shape (..., classes)
        The votes for each class.
    pi : float, or array of shape (..., classes)
        The probability that a member votes for each class. A single number is that of the first
        of two classes. Leading axes broadcast against those of `counts`.
    log : bool
        Return the natural logarithm, which does not underflow.

    Returns
    -------
    float or array
        One probability for each set of counts, or its logarithm.
    """
    counts, pi = check.whole_numbers(counts, "counts"), _class_probabilities(pi)
    axes = zip(counts.shape[::-1], pi.shape[::-1], strict=False)
    if counts.shape[-1:] != pi.shape[-1:] or any(a != b and 1 not in (a, b) for a, b in axes):
        raise ValueError(
            f"counts and pi must have the same classes along their last axis, and broadcast "
            f"along the others; their shapes are {counts.shape} and {pi.shape}"
        )
    terms = scipy.special.xlogy(counts, pi) - scipy.special.gammaln(counts + 1)
    logarithm = np.minimum(scipy.special.gammaln(counts.sum(axis=-1) + 1) + terms.sum(axis=-1), 0.0)
    return logarithm if log else np.exp(logarithm)


def majority_probability(
    pi: ArrayLike, n_members: int, ties: Literal["random", "strict"] = "random"
) -> Floats | float:
    """Return the probability that a class wins the vote of `n_members` independent members.

    For two classes this is equation 5 of the paper. With more, a class wins when it has the most
    votes; the sum is exact, and its cost grows with the cube of `n_members`. So a close vote is
    refused beyond about 5,000 members for three classes, and 2,000 for ten; the error says where.

    Parameters
    ----------
    pi : float, or array of shape (..., classes)
        The probability that a member votes for each class; the result has the same shape. A single
        number is that of one of two classes. For many of those, pass `np.stack([p, 1 - p], -1)`.
    n_members : int
        The size of the ensemble.
    ties : {"random", "strict"}
        Whether tied leaders share the win equally, or none of them wins.

    Returns
    -------
    float or array
        Each class's chance to win, in the shape of `pi`.

    Examples
    --------
    >>> import stats
    >>> round(stats.majority_probability(0.6, 3), 3)  # 0.6³ + 3 × 0.6² × 0.4
    0.648
    """
    n_members = check.integer(n_members, "n_members")
    check.choice(ties, "ties", ("random", "strict"))
    probabilities = _class_probabilities(pi)
    n_classes = probabilities.shape[-1]
    if n_classes <= 2 and ties == "random" and n_members % 2 == 0:
        n_members -= 1  # the last member makes as many ties as it breaks
    wins = at_least(n_members // 2 + 1, n_members, probabilities)
    if n_classes > 2 and n_members > 1:
        for row in np.ndindex(probabilities.shape[:-1]):
            if _work(n_members, n_classes, ties == "random") <= _MOST_WORK:
                wins[row] += _wins_without_majority(probabilities[row], n_members, ties == "random")
            elif _is_foregone(probabilities[row], n_members):
                wins[row] = probabilities[row] == probabilities[row].max()
            else:
                raise _too_many_members(n_members, n_classes, ties == "random")
    return float(wins[0]) if np.ndim(pi) == 0 else np.minimum(wins, 1.0)


def _class_probabilities(pi: ArrayLike) -> Floats:
    array = check.numbers(pi, "pi").astype(np.float64)
    if not np.all((array >= 0) & (array <= 1)):
        raise ValueError("pi must hold probabilities between 0 and 1")
    if array.ndim == 0:
        return np.array([array, 1 - array])
    total = array.sum(axis=-1, keepdims=True)
    if np.any(np.abs(total - 1) > 1e-6):  # loose enough for float32
        raise ValueError(
            "pi must sum to 1 over the classes, its last axis; for many two-class "
            "probabilities p, pass np.stack([p, 1 - p], axis=-1)"
        )
    return array / total


def _work(n_members: int, n_classes: int, share_ties: bool) -> int:
    """Return about how many multiplications `_wins_without_majority` takes."""
    n_leads = n_members / 2 - n_members / n_classes
    n_nodes = (n_classes + 1) // 2 if share_ties else 1
    return int(n_leads * n_nodes * 2 * n_classes * (n_members**2 / 4 + _WORK_A_CALL))


def _is_foregone(pi: Floats, n_members: int) -> bool:
    """Return whether Chernoff's bound on the runner-up's chance is too small for a float."""
    second, first = np.sqrt(np.sort(pi)[-2:]).tolist()
    return bool((1 - (first - second) ** 2) ** n_members == 0)


def _too_many_members(n_members: int, n_classes: int, share_ties: bool) -> ValueError:
    sizes = range(2, n_members)
    most = 1 + bisect_right(sizes, _MOST_WORK, key=lambda n: _work(n, n_classes, share_ties))
    return ValueError(
        f"n_members must be at most {most} for a close vote among {n_classes} classes, not "
        f"{n_members}: the exact sum would take too long. Estimate it from draws of "
        f"numpy.random.Generator.multinomial"
    )


def _wins_without_majority(pi: Floats, n_members: int, share_ties: bool) -> Floats:
    """Return each class's chance of leading with at most half of the votes.

    Multinomial counts are independent Poisson counts, given their sum. So the chance that the
    rivals of a leader with c votes stay at or below c is one coefficient in the product of their
    Poisson polynomials, cut off at degree c. Weighing each top coefficient by z gives an outcome
    with j tied rivals the weight z**j: z = 0 drops the ties, and the integral over z from 0 to 1
    gives them 1 / (j + 1).
    """
    n_classes, votes, mean = len(pi), np.arange(n_members + 1), n_members * pi[:, None]
    poisson = np.exp(scipy.special.xlogy(votes, mean) - mean - scipy.special.gammaln(votes + 1))
    nodes, weights = (
        scipy.special.roots_sh_legendre((n_classes + 1) // 2) if share_ties else ([0.0], [1.0])
    )
    wins = np.zeros(n_classes)
    for lead in range(-(-n_members // n_classes), n_members // 2 + 1):
        rest = n_members - lead
        for z, weight in zip(nodes, weights, strict=True):
            cut = poisson[:, : lead + 1].copy()
            cut[:, lead] *= z
            before = _running_products(cut[:-1], rest)
            after = _running_products(cut[:0:-1], rest)[::-1]
            wins += weight * poisson[:, lead] * (before * after[:, ::-1]).sum(axis=1)
    return wins / np.exp(
        scipy.special.xlogy(n_members, n_members) - n_members - scipy.special.gammaln(n_members + 1)
    )


def _running_products(polynomials: Floats, degree: int) -> Floats:
    """Return the products of the first 0, 1, 2, ... polynomials, up to `degree`."""
    one = np.eye(1, degree + 1)[0]
    products = accumulate(polynomials, lambda a, b: np.convolve(a, b)[: degree + 1], initial=one)
    return np.array(list(products))
