"""Exact tests that the members of an ensemble are independent."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from math import factorial

import numpy as np
import scipy
from numpy.typing import NDArray

from . import _inputs as check
from ._counts import distinct_pairs
from ._factorization import paired_tiles
from ._inputs import NO_VOTE, Codes, Floats, Ints, VotesLike
from ._records import Record, record

_MAX_PERMUTATIONS = 10**6
_MAX_MEMBERS = 2**14  # their table of agreements takes 2 GiB
_TILE_WORDS = 2**15
_ORDERS_AT_ONCE = 256


@record
class IndependenceTest(Record):
    """The result of `independence_test`.

    Attributes
    ----------
    pvalue
        `neighbour_pvalue`, or with `drift=True` twice the smaller of the two global p-values.
    statistic
        How often a member agrees with the next one, summed over members and instances.
    expected
        The mean of `statistic` over all orders. Neighbours that share randomness push `statistic`
        above it; boosting pushes it below.
    neighbour_pvalue
        The two-sided p-value of `statistic`.
    drift_statistic
        The agreements within each half of the ensemble, less those between halves.
    drift_pvalue
        Its p-value, upper tail only.
    instance_pvalue
        For each instance, an exact p-value for how often paired members disagree. It is weak and
        conservative: use it to locate a problem. Instances share their members, so never pool these
        as if they were independent.
    n_permutations
        How many orders the real one was compared with.
    """

    pvalue: float
    statistic: int
    expected: float
    neighbour_pvalue: float
    drift_statistic: int
    drift_pvalue: float
    instance_pvalue: Floats
    n_permutations: int


def independence_test(
    votes: VotesLike, seed: int = 0, *, n_permutations: int = 999, drift: bool = False
) -> IndependenceTest:
    """Test whether members are independent, by comparing their order with shuffled orders.

    Independent members built in the same way could have come in any order. A small p-value says
    that neighbours agree more, or less, than other members do. Whole members are shuffled, so the
    test is exact however the instances are correlated, and also for out-of-bag votes.

    What it cannot see:

    - Randomness that all members share, such as one common bootstrap sample. No test on a single
      ensemble's votes can; compare ensembles built from different seeds.
    - Any dependence at all, once the members have been shuffled.
    - Most repeats far apart, such as a list of members given twice. Check that seeds are distinct.

    So a large p-value is no proof of independence, and it says nothing about accuracy. Under 5
    members, or with identical ones, the test cannot reject at 0.05.

    Parameters
    ----------
    votes
        The votes, with the members in the order in which they were built. Time grows with
        members² × instances, and memory with members².
    seed : int
        Seeds the shuffles.
    n_permutations : int
        The number of shuffles; `neighbour_pvalue` cannot fall below 2 / (`n_permutations` + 1). If
        the members have no more orders than that, each is taken once. At most 10**6.
    drift : bool
        Let `pvalue` also answer for a difference between the first and second half of the members.

    Returns
    -------
    IndependenceTest
        The `pvalue` for the whole ensemble, and those of its parts and of single instances.
    """
    codes, n_classes = check.codes_of(votes, min_members=2), len(check.classes_of(votes))
    n_permutations = check.integer(n_permutations, "n_permutations", highest=_MAX_PERMUTATIONS)
    rng = check.generator(seed)
    n_members = len(codes)
    if n_members > _MAX_MEMBERS:
        raise ValueError(
            f"comparing all pairs of {n_members} members would take over 2 GiB; "
            f"test at most {_MAX_MEMBERS} at a time, such as votes[:{_MAX_MEMBERS}]"
        )
    if codes.max(initial=NO_VOTE) == NO_VOTE:
        raise ValueError("no instance has a vote; give votes from more members or instances")

    agreements = _agreements(codes, n_classes)
    neighbours, halves = np.hstack(
        [_statistics(agreements, orders) for orders in _orders(n_members, n_permutations, rng)]
    )
    # The real order comes first and counts as one of the orders, which makes the test exact.
    smaller_tail = min(np.mean(neighbours >= neighbours[0]), np.mean(neighbours <= neighbours[0]))
    neighbour_pvalue = min(1.0, 2 * float(smaller_tail))
    drift_pvalue = float(np.mean(halves >= halves[0]))
    return IndependenceTest(
        pvalue=min(1.0, 2 * neighbour_pvalue, 2 * drift_pvalue) if drift else neighbour_pvalue,
        statistic=int(neighbours[0]),
        expected=float(agreements.sum() - agreements.trace()) / n_members,
        neighbour_pvalue=neighbour_pvalue,
        drift_statistic=int(halves[0]),
        drift_pvalue=drift_pvalue,
        instance_pvalue=_instance_pvalues(codes, n_classes),
        n_permutations=len(neighbours) - 1,
    )


def _agreements(codes: Codes, n_classes: int) -> Floats:
    """Return `((codes[:, None] == codes) & (codes >= 0)).sum(axis=2)`, 64 instances to a word.

    Two members agree where both voted and no bit of their codes differs. The counts are returned as
    floats, which hold them exactly and multiply fast.
    """
    n_members = len(codes)
    agreements = np.zeros((n_members, n_members))
    step = 64 * max(_TILE_WORDS // n_members, 16)
    for start in range(0, codes.shape[1], step):
        tile = codes[:, start : start + step]
        voted = _packed(tile != NO_VOTE)
        n_bits = min((n_classes - 1).bit_length(), 8 * codes.itemsize - 1)
        planes = [_packed(tile & (1 << bit) != 0) for bit in range(n_bits)]
        for member in range(n_members):
            same = voted[member:] & voted[member]
            for plane in planes:
                same &= plane[member:] ^ ~plane[member]
            agreements[member, member:] += np.bitwise_count(same).sum(axis=1, dtype=np.uint32)
    for member in range(n_members):
        agreements[member:, member] = agreements[member, member:]
    return agreements


def _packed(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    octets = np.packbits(flags, axis=1)
    padded = np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)])
    return np.ascontiguousarray(padded).view(np.uint64)


def _orders(n_members: int, n_permutations: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield batches of orders of the members, starting with the real one."""
    if n_members <= 9 and factorial(n_members) <= n_permutations + 1:
        yield np.array(list(permutations(range(n_members))))
        return
    real = np.arange(n_members)[None]
    yield real
    for done in range(0, n_permutations, _ORDERS_AT_ONCE):
        batch = min(_ORDERS_AT_ONCE, n_permutations - done)
        yield rng.permuted(np.repeat(real, batch, axis=0), axis=1)


def _statistics(agreements: Floats, orders: Ints) -> Floats:
    """Return the neighbour and drift statistics of each order."""
    neighbours = agreements[orders[:, :-1], orders[:, 1:]].sum(axis=1)
    # +1 in the first half, -1 in the second, and 0 for a middle member.
    side = np.sign((orders.shape[1] - 1) / 2 - np.argsort(orders, axis=1))
    return np.stack([neighbours, (side @ agreements * side).sum(axis=1)])


def _instance_pvalues(codes: Codes, n_classes: int) -> Floats:
    """Test each instance's number of split pairs, with votes recoded as for the leader or not."""
    n_pairs, n_leading, n_split = np.empty((3, codes.shape[1]), np.int64)
    for instances, first, second, both in paired_tiles(codes, n_classes):
        offsets = np.arange(first.shape[1]) * n_classes
        counts = sum(
            np.bincount((offsets + side)[both], minlength=len(offsets) * n_classes)
            for side in (first, second)
        )
        counts = np.reshape(counts, (-1, n_classes))
        leader = counts.argmax(axis=1)
        n_pairs[instances], n_leading[instances] = both.sum(axis=0), counts.max(axis=1)
        n_split[instances] = (((first == leader) != (second == leader)) & both).sum(axis=0)

    pairs, leading, index = distinct_pairs(n_pairs, n_leading)
    groups = np.split(np.argsort(index), np.cumsum(np.bincount(index))[:-1])
    pvalue = np.empty(len(index))
    for m, k, group in zip(pairs.tolist(), leading.tolist(), groups, strict=True):
        pvalue[group] = _split_pvalues(m, k)[n_split[group] // 2]
    return pvalue


def _split_pvalues(n_pairs: int, n_leading: int) -> Floats:
    """Return the p-value of each possible number of split pairs, which goes up in steps of 2."""
    split = np.arange(n_leading % 2, min(n_leading, 2 * n_pairs - n_leading) + 1, 2)
    both = (n_leading - split) // 2
    neither = n_pairs - split - both
    chance = scipy.special.softmax(
        split * np.log(2) - scipy.special.gammaln(np.array([split, both, neither]) + 1).sum(axis=0)
    )
    smaller_tail = np.minimum(np.cumsum(chance), np.cumsum(chance[::-1])[::-1])
    return np.minimum(2 * smaller_tail, 1.0)
