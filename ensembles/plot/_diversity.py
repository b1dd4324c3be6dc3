"""Why a vote beats its members: how they differ, and by what margin the true class wins."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.our_stats import stats
from . import style
from ._plane import class_codes
from ._voting import as_votes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", ":", "-.")


def kappa_error(
    votes: stats.VotesLike,
    y: Any,
    *,
    label: str = "pairs of members",
    max_members: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw each pair of the first `max_members`: their Cohen's kappa, and their mean error.

    This is Margineantu and Dietterich's diagram. Kappa is 1 for equal votes and 0 for agreement by
    chance, so a good ensemble lies low and to the left. The large mark is the mean of the pairs.
    Use held-out or out-of-bag votes; a pair is judged where both voted. To compare ensembles, call
    it again with the same `ax` and another `label`.
    """
    votes = as_votes(votes)[: checks.integer("max_members", max_members, 2, 1000)]
    truth = class_codes(y, votes.codes.shape[1], votes.classes)
    kappa, error = _pairs(votes.codes, truth)
    if not len(kappa):
        raise ValueError("a diagram of pairs needs two members that voted on the same instance")

    ax = style.axes(ax)
    series = sum(line.get_gid() == "mean pair" for line in ax.lines)
    look: dict[str, Any] = {"color": style.colour(series), "marker": style.marker(series)}
    ax.scatter(kappa, error, 9, alpha=0.35, linewidths=0, **look)
    look |= {"ls": "", "ms": 11, "mec": style.BLACK, "mew": 1.5, "gid": "mean pair"}
    ax.plot(kappa.mean(), error.mean(), label=style.literal(label), **look)
    ax.set(xlabel="agreement of the pair (kappa)", ylabel="mean error of the pair")
    style.few_ticks(ax.xaxis, ax.yaxis)
    style.percent(ax.yaxis)
    style.legend_below(ax, ax.get_legend_handles_labels()[0])
    return ax


def _pairs(codes: Array, truth: Array) -> tuple[Array, Array]:
    """Kappa and mean error of each pair of members that have an instance in common."""
    voted = (codes >= 0).astype(float)
    first, second = np.nonzero(np.triu(voted @ voted.T, 1))
    shared = (voted @ voted.T)[first, second]

    def shares(flags: Array) -> tuple[Array, Array]:
        """How often a flag holds for each of the two, where the other voted."""
        counts = flags @ voted.T
        return counts[first, second] / shared, counts[second, first] / shared

    agreement, chance = np.zeros(len(shared)), np.zeros(len(shared))
    for k in np.unique(codes[codes >= 0]):
        chose = (codes == k).astype(float)
        agreement += (chose @ chose.T)[first, second] / shared
        chance += np.multiply(*shares(chose))
    # Two members that always name one and the same class agree fully.
    kappa = np.divide(agreement - chance, 1 - chance, np.ones(len(shared)), where=chance < 1)
    return kappa, np.mean(shares(voted * (codes != truth)), axis=0)


def margins(
    votes: stats.VotesLike, y: Any, *, label: str = "margins", ax: Axes | None = None
) -> Axes:
    """Draw the share of instances whose margin is at most each value from -1 to 1.

    A margin is the true class's share of the votes, less that of the best other class. Below 0 the
    vote is wrong, so the curve crosses 0 at the error. Use held-out or out-of-bag votes; instances
    without any are left out. To compare ensembles, call it again with the same `ax` and another
    `label`.
    """
    votes = as_votes(votes)
    truth = class_codes(y, votes.codes.shape[1], votes.classes)
    counts, truth = votes.counts[votes.counts.any(axis=1)], truth[votes.counts.any(axis=1)]
    if not len(counts):
        raise ValueError("no member voted on any instance, so there are no margins")
    is_true = np.arange(counts.shape[1]) == truth[:, None]
    lead = counts[is_true] - np.where(is_true, 0, counts).max(axis=1)
    values, times = np.unique(lead / counts.sum(axis=1), return_counts=True)

    ax = style.axes(ax)
    series = sum(line.get_gid() == "margins" for line in ax.lines)
    look: dict[str, Any] = {"color": style.colour(series), "ls": _DASHES[series % len(_DASHES)]}
    shares = np.r_[0, times.cumsum() / len(counts), 1]
    name = style.literal(label)
    ax.step(np.r_[-1, values, 1], shares, where="post", label=name, gid="margins", **look)
    if not series:
        ax.axvline(0, color=style.GREY, lw=0.8)
    ax.set(xlabel="margin of the true class", ylabel="instances with at most that margin")
    style.few_ticks(ax.xaxis)
    style.percent(ax.yaxis)
    style.legend_below(ax, ax.get_legend_handles_labels()[0])
    return ax
