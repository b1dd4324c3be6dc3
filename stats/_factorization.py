"""Joint against factorized probabilities for pairs of members: the paper's scatter plots."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import ratio
from ._inputs import NO_VOTE, Bools, Codes, Floats, Ints, VotesLike
from ._records import Record, record

_TILE_CELLS = 2**19
_MAX_CELLS = 2**28  # 2 GiB for each of the two tables


@record
class Factorization(Record):
    """The result of `factorization`.

    Attributes
    ----------
    joint
        Shape (instances, classes, classes); the share of pairs in which the first member votes for
        class a and the second for class b.
    factorized
        The share of first members that vote a, times that of second members that vote b.
    n_pairs
        The pairs that voted on each instance. Where it is 0, both tables are NaN.
    """

    joint: Floats
    factorized: Floats
    n_pairs: Ints


@record
class ErrorFactorization(Record):
    """The result of `error_factorization`.

    Attributes
    ----------
    joint
        For each instance, the share of pairs in which both members err.
    factorized
        The share of first members that err, times that of second members.
    n_pairs
        The pairs that voted on each instance. Where it is 0, the two above are NaN and the instance
        is left out of the averages.
    averaged_joint
        The mean of `joint`.
    averaged_factorized
        The mean error of the first members, times that of the second.
    variance
        An unbiased estimate, from all pairs of members, of the variance of the error probability
        over these instances; multiply by n / (n - 1) for their population. It can be negative. None
        when some votes are missing, since it needs every member's error rate.
    """

    joint: Floats
    factorized: Floats
    n_pairs: Ints
    averaged_joint: float
    averaged_factorized: float
    variance: float | None


def factorization(votes: VotesLike) -> Factorization:
    """Estimate the joint probability of two members' votes, and the product of its margins.

    If members are independent, the two agree on each instance up to sampling noise (the paper's
    Figure 1). Members are paired in order: 0 with 1, 2 with 3, and so on, and an odd last one is
    dropped. A pair counts for an instance only if both of its members voted on it.

    This shows dependence within those pairs only, and attaches no p-value: `independence_test`
    does. Randomness that all members share is invisible to both.

    Parameters
    ----------
    votes
        The votes of two members or more, in the order in which those were built.

    Returns
    -------
    Factorization
        The tables `joint` and `factorized`, each of shape (instances, classes, classes).
    """
    codes, n_classes = check.codes_of(votes, min_members=2), len(check.classes_of(votes))
    shape = (codes.shape[1], n_classes, n_classes)
    if codes.shape[1] * n_classes**2 > _MAX_CELLS:
        raise ValueError(
            f"two tables of shape {shape} would take over 4 GiB; "
            f"pass at most {_MAX_CELLS // n_classes**2} instances at a time"
        )
    joint, factorized, n_pairs = np.empty(shape), np.empty(shape), np.empty(shape[0], np.int64)
    for instances, first, second, both in paired_tiles(codes, n_classes**2):
        width = first.shape[1]
        cells = (np.arange(width) * n_classes + first) * n_classes + second
        table = np.bincount(cells[both], minlength=width * n_classes**2).reshape(width, *shape[1:])
        n_pairs[instances] = table.sum(axis=(1, 2))
        joint[instances] = shares = ratio(table, n_pairs[instances, None, None])
        factorized[instances] = shares.sum(2, keepdims=True) * shares.sum(1, keepdims=True)
    _require_a_pair(n_pairs)
    return Factorization(joint, factorized, n_pairs)


def error_factorization(votes: VotesLike, y: ArrayLike) -> ErrorFactorization:
    """Estimate the probability that two members both err, and the product of their error rates.

    If members are independent, the two agree on each instance (the paper's Figure 2). Averaged over
    instances they do not: the joint error exceeds the product by the variance of the instances'
    error probabilities. That gap shows that some instances are harder than others. It is no sign
    of dependence between members.

    Members are paired as in `factorization`, with the same blind spots.

    Parameters
    ----------
    votes
        The votes of two members or more, in the order in which those were built.
    y
        The true labels.

    Returns
    -------
    ErrorFactorization
        The `joint` and the `factorized` probability for each instance, and both after averaging.
    """
    codes = check.codes_of(votes, min_members=2)
    truth = check.truth_of(votes, y, codes.shape[1])
    n_pairs, first_errs, second_errs, both_err = np.empty((4, len(truth)), np.int64)
    for instances, first, second, both in paired_tiles(codes):
        first_wrong = (first != truth[instances]) & both
        second_wrong = (second != truth[instances]) & both
        n_pairs[instances] = both.sum(axis=0)
        first_errs[instances] = first_wrong.sum(axis=0)
        second_errs[instances] = second_wrong.sum(axis=0)
        both_err[instances] = (first_wrong & second_wrong).sum(axis=0)
    _require_a_pair(n_pairs)
    joint, first_rate, second_rate = ratio(np.stack([both_err, first_errs, second_errs]), n_pairs)
    return ErrorFactorization(
        joint=joint,
        factorized=first_rate * second_rate,
        n_pairs=n_pairs.copy(),
        averaged_joint=float(np.nanmean(joint)),
        averaged_factorized=float(np.nanmean(first_rate) * np.nanmean(second_rate)),
        variance=None if codes.min() == NO_VOTE else _error_variance(codes, truth),
    )


def paired_tiles(codes: Codes, cells_each: int = 1) -> Iterator[tuple[slice, Codes, Codes, Bools]]:
    """Yield a few instances at a time: the votes of each pair's two members, and where both voted.

    `cells_each` is the room that the caller needs for an instance.
    """
    end = len(codes) // 2 * 2
    step = max(_TILE_CELLS // max(end, cells_each), 1)
    for start in range(0, codes.shape[1], step):
        instances = slice(start, start + step)
        first, second = codes[0:end:2, instances], codes[1:end:2, instances]
        yield instances, first, second, (first != NO_VOTE) & (second != NO_VOTE)


def _require_a_pair(n_pairs: Ints) -> None:
    if not n_pairs.any():
        raise ValueError(
            "no instance has votes from both members of a pair; give more members or instances"
        )


def _error_variance(codes: Codes, truth: Ints) -> float:
    """Return the joint error minus the product of error rates, averaged over distinct members."""
    errors, rates = np.zeros(len(truth)), np.empty(len(codes))
    for member, row in enumerate(codes):
        wrong = row != truth
        errors += wrong
        rates[member] = wrong.mean()
    joint, product = np.mean(errors * (errors - 1)), rates.sum() ** 2 - rates @ rates
    return float((joint - product) / (len(codes) * (len(codes) - 1)))
