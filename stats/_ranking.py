"""How many members it takes until another seed would put the same features at the top."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs as check
from ._inputs import Floats, Ints
from ._records import ColumnRecord, record

_DRAWS = 400  # pairs of simulated ensembles
_CONTENDERS = 2000
_BANDS = (15, 50, 150, 500)  # where the features are divided, from the noisiest on
_ATOMS = 600  # values that a true importance may have
_LEAST_SIGNAL = 0.02
_STEPS = 2  # of EM; more would leave a few spikes, in which features would tie


@record
class RankingStability(ColumnRecord):
    """The result of `ranking_stability`.

    Attributes
    ----------
    sizes
        Numbers of members.
    overlap
        At each size, the expected share of the top features that two seeds have in common.
    """

    sizes: Ints
    overlap: Floats


def ranking_stability(
    importances: ArrayLike, top: int = 10, sizes: ArrayLike | None = None
) -> RankingStability:
    """Foretell from one fit how far two seeds would agree on the most important features.

    The members' importances are independent draws, so a mean over any number of them is an endless
    ensemble's importance plus noise of known size. Those true importances lie closer together than
    the observed means. They are drawn from their posterior, under a prior that is learned from the
    features. Beyond the fitted size it is too hopeful where no feature stands out of the noise.
    It is about seeds, and not about new data.

    Parameters
    ----------
    importances
        (features, members), such as the `importances` of `ensembles.oob_permutation_importance`.
    top
        How many of the first features are compared. With no more features, the overlap is 1.
    sizes
        The numbers of members; by default the fitted one, and 2, 5, 10 and 20 times as many.

    Returns
    -------
    RankingStability
        The `overlap` at each of the `sizes`.
    """
    table = check.numbers(importances, "importances").astype(float)
    if table.ndim != 2 or not len(table) or table.shape[1] < 2 or not np.isfinite(table).all():
        raise ValueError(
            "importances must be finite, as (features, members) with 2 members or more"
        )
    top, n_members = min(check.integer(top, "top"), len(table)), table.shape[1]
    if sizes is None:
        sizes = n_members * np.array([1, 2, 5, 10, 20])
    counts = check.whole_numbers(np.ravel(sizes), "sizes", 1)

    table /= np.abs(table).max() or 1.0  # so that no square overflows
    table = table[_contenders(table, max(_CONTENDERS, 10 * top))]
    random, means = check.generator(0), table.mean(axis=1)
    deviations = (table - means[:, None]) / np.sqrt(n_members - 1)
    truths = _true_means(means, np.linalg.norm(deviations, axis=1) / np.sqrt(n_members), random)
    # Random sums of the members keep the correlation of features that stand in for each other.
    noise = random.standard_normal((2, _DRAWS, n_members)) @ deviations.T
    overlap = []
    for size in counts.tolist():
        firsts = np.argsort(-(truths + noise / np.sqrt(size)), kind="stable")[..., :top]
        both = np.sort(np.hstack([*firsts]))
        overlap.append((both[:, 1:] == both[:, :-1]).sum(axis=1).mean() / top)
    return RankingStability(counts.copy(), np.array(overlap))


def _contenders(table: Floats, n: int) -> Ints:
    """Find the features that could lead: the n with the highest means, or the widest spreads."""
    return np.union1d(np.argsort(-table.mean(axis=1))[:n], np.argsort(-table.std(axis=1))[:n])


def _true_means(means: Floats, errors: Floats, random: np.random.Generator) -> Floats:
    """Draw (draws, features) by empirical Bayes, from means with these standard errors.

    A feature that matters more also varies more, so features with like errors share a prior.
    """
    truths, noisy = np.tile(means, (_DRAWS, 1)), np.flatnonzero(errors > 1e-12)
    order = noisy[np.argsort(-errors[noisy], kind="stable")]
    for alike in np.split(order, [end for end in _BANDS if 2 * end <= len(order)]):
        if len(alike):
            truths[:, alike] = errors[alike] * _denoised(means[alike] / errors[alike], random)
    return truths


def _denoised(scores: Floats, random: np.random.Generator) -> Floats:
    """Draw what these would be without their standard normal noise."""
    # The prior's atoms lie around the scores. The largest ones get more atoms, and lighter ones.
    edges = np.linspace(0, 1, _ATOMS + 1) ** 2
    atoms = np.sort(scores)[::-1][(edges[:-1] * len(scores)).astype(int)]
    signal = max(_LEAST_SIGNAL, 1 - 1 / max(scores.var(), 1))  # its share of their variance
    atoms = scores.mean() + signal * (atoms - scores.mean())
    atoms += np.sqrt(signal) * random.standard_normal(_ATOMS)
    squares = (scores[:, None] - atoms) ** 2
    likelihoods = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
    prior = np.diff(edges)
    for _ in range(_STEPS):
        prior *= (1 / (likelihoods @ prior)) @ likelihoods / len(scores)
    return np.transpose([random.choice(atoms, _DRAWS, p=p / p.sum()) for p in likelihoods * prior])
