"""Synthetic votes, and exact arithmetic to check the statistics against."""

from fractions import Fraction
from math import comb, factorial, prod

import numpy as np
import pytest

from ensembles.votes import Votes


def exactly(value):
    """Equal up to the rounding of special functions, however small the value."""
    return pytest.approx(np.array(value, dtype=float), rel=1e-11, abs=0)


def printed(value):
    """Equal to a figure that is given to 12 decimals."""
    return pytest.approx(np.array(value), abs=1e-12, rel=0)


def iid_votes(pi, n_members, seed=0):
    """Independent members, for class probabilities `pi` of shape (instances, classes)."""
    pi = np.asarray(pi, float)
    draws = np.random.default_rng(seed).random((n_members, len(pi), 1))
    return Votes((draws > pi.cumsum(axis=1)[:, :-1]).sum(axis=2), range(pi.shape[1]))


def random_pi(n_instances, n_classes, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(n_classes), n_instances)


def out_of_bag(votes, seed=0):
    """Keep each vote with the probability that a bootstrap sample misses a row."""
    kept = np.random.default_rng([seed, 1]).random(votes.codes.shape) < np.exp(-1)
    return Votes(np.where(kept, votes.codes, -1), votes.classes)


def votes_with(counts, classes=None):
    """Votes that have these counts, padded with missing votes where the totals differ."""
    counts = np.asarray(counts)
    codes = np.full((counts.sum(axis=1).max(), len(counts)), -1)
    for instance, row in enumerate(counts):
        codes[: row.sum(), instance] = np.repeat(np.arange(len(row)), row)
    return Votes(codes, range(counts.shape[1]) if classes is None else classes)


def outcomes(total, n_classes):
    """Every way to split `total` votes among the classes."""
    if n_classes == 1:
        return [(total,)]
    return [(k, *rest) for k in range(total + 1) for rest in outcomes(total - k, n_classes - 1)]


def multinomial(counts, pi):
    ways = factorial(sum(counts)) // prod(map(factorial, counts))
    return ways * prod(p**count for p, count in zip(pi, counts, strict=True))


def fair_tail(k, n):
    """P(Binomial(n, 1/2) <= k)."""
    return Fraction(sum(comb(n, j) for j in range(k + 1)), 2**n)
