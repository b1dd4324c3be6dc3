"""The expected error of a majority vote as a function of the number of members."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._counts import at_least, distinct_pairs
from ._inputs import UNKNOWN_LABEL, Bools, Floats, Ints, VotesLike
from ._records import ColumnRecord, record

_SIMULATED_AT_ONCE = 2**17
_MAX_DRAWS = 10**7


@record
class ErrorCurve(ColumnRecord):
    """The result of `error_curve` or `squared_error_curve`, with one entry a size.

    Attributes
    ----------
    n_members
        The size of the ensemble.
    error
        The expected error of its majority vote, or squared error of its mean, on these rows.
    extrapolated
        Whether some instance has fewer votes than that size.
    """

    n_members: Ints
    error: Floats
    extrapolated: Bools


def error_curve(
    votes: VotesLike,
    y: ArrayLike,
    n_members: ArrayLike | None = None,
    *,
    seed: int = 0,
    n_draws: int = 100_000,
) -> ErrorCurve:
    """Estimate the error of the majority vote for other ensemble sizes, without refitting.

    Up to the number of votes that an instance has, its error is averaged over subsets of them. That
    is unbiased, and smoother than the error of the first members. Beyond that number, votes are
    drawn from the observed shares. This counts their noise twice, so an extrapolated error
    resembles that of a smaller ensemble and is usually too high.

    The curve need not fall, and it covers only the members' randomness, not that of the training or
    test set. Instances without votes are left out, and a tie goes to the first class.

    Parameters
    ----------
    votes
        Held-out or out-of-bag votes of independent members.
    y
        The true labels.
    n_members : list of ints, optional
        The sizes. By default, up to 20 odd sizes from 1 to the fewest votes that an instance has.
    seed, n_draws : int
        With two classes the averages are exact. With more, at least `n_draws` votes are simulated
        for each size, which leaves a standard error of at most 0.5 / sqrt(`n_draws`).
        `n_draws` is at most 10**7.

    Returns
    -------
    ErrorCurve
        The `error` at each size, and whether it is `extrapolated`.
    """
    counts = check.counts_of(votes)
    truth = check.truth_of(votes, y, len(counts))
    rng, n_draws = check.generator(seed), check.integer(n_draws, "n_draws", highest=_MAX_DRAWS)
    voted = check.voted_on(counts)
    counts, truth = counts[voted], truth[voted]
    fewest = int(counts.sum(axis=1).min())
    sizes = sizes_to_try(n_members, fewest)

    # An instance whose true class got all of the votes, or none, has the same fate at every size.
    right = np.where(truth == UNKNOWN_LABEL, 0, counts[np.arange(len(truth)), truth.clip(0)])
    contested = (right > 0) & (right < counts.sum(axis=1))
    errors = np.full(len(sizes), float(np.sum(right == 0)))
    counts, truth = counts[contested], truth[contested]
    for position, size in enumerate(sizes.tolist() if contested.any() else []):
        if counts.shape[1] == 2:
            errors[position] += _exact_errors(counts, truth, size)
        else:
            errors[position] += _simulated_errors(counts, truth, size, n_draws, rng)
    return ErrorCurve(sizes, errors / len(right), sizes > fewest)


def sizes_to_try(n_members: ArrayLike | None, fewest: int) -> Ints:
    """Return the checked sizes, or by default up to 20 odd ones from 1 to `fewest`."""
    if n_members is None:
        n_members = np.unique((np.geomspace(1, fewest, 20).astype(np.int64) - 1) // 2 * 2 + 1)
    sizes = np.array(check.whole_numbers(n_members, "n_members", lowest=1), ndmin=1)
    if sizes.ndim != 1:
        raise ValueError(f"n_members must be a list of sizes, not an array of shape {sizes.shape}")
    return sizes


def _exact_errors(counts: Ints, truth: Ints, size: int) -> float:
    """Return the expected number of errors of `size` members, for two classes."""
    from scipy.stats import hypergeom  # slow to import, and seldom needed

    errors = 0.0
    # The second class needs a strict majority; the first also wins a tie.
    for label, fatal in enumerate([size // 2 + 1, (size + 1) // 2]):
        rows = counts[truth == label]
        wrong, total, index = distinct_pairs(rows[:, 1 - label], rows.sum(axis=1))
        chance = at_least(fatal, size, wrong / total)
        enough = total >= size
        chance[enough] = hypergeom.sf(fatal - 1, total[enough], wrong[enough], size)
        errors += chance[index].sum()
    return errors


def _simulated_errors(
    counts: Ints, truth: Ints, size: int, n_draws: int, rng: np.random.Generator
) -> float:
    """Return the mean number of errors of `size` members, over equally many draws an instance."""
    repeats = -(-n_draws // len(counts))
    errors, end = 0, repeats * len(counts)
    for start in range(0, end, _SIMULATED_AT_ONCE):
        rows = np.arange(start, min(start + _SIMULATED_AT_ONCE, end)) // repeats
        errors += int(np.sum(_simulated_winners(counts, rows, size, rng) != truth[rows]))
    return errors / repeats


def _simulated_winners(counts: Ints, rows: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Draw `size` votes for each of `rows`, a class at a time, and return the winning classes."""
    others = counts.sum(axis=1)[rows]
    subset = others >= size  # the other rows are drawn with replacement
    to_draw = np.full(len(rows), size)
    winner, best = np.zeros((2, len(rows)), np.int64)
    for label, column in enumerate(counts.T):
        own = column[rows]
        others -= own
        drawn = np.zeros(len(rows), np.int64)
        these = np.flatnonzero(subset & (own > 0))
        drawn[these] = rng.hypergeometric(own[these], others[these], to_draw[these])
        these = np.flatnonzero(~subset & (own > 0))
        drawn[these] = rng.binomial(to_draw[these], own[these] / (own[these] + others[these]))
        to_draw -= drawn
        winner[drawn > best] = label
        best = np.maximum(best, drawn)
    return winner
