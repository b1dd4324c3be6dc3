"""What happens to a vote as members are added, and why it beats its members."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.arrays import Array
from ..base.our_stats import stats
from ..votes import Votes
from . import style
from ._plane import class_codes
from .style import Axes

_DASHES = ("-", "--", ":", "-.")


def as_votes(votes: Any) -> Votes:
    if not all(hasattr(votes, name) for name in ("codes", "classes")):
        raise TypeError(f"votes must be Votes, such as forest.votes(X); not {type(votes).__name__}")
    return Votes(votes.codes, votes.classes)


def vote_convergence(
    votes: stats.VotesLike, instance: int = 0, *, confidence: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw the shares of one instance's two leading classes as its votes come in.

    Each share lies inside its `stats.vote_interval`. That holds at `confidence` for any one size,
    not for all sizes at once: to stop a vote, use `stats.stopping_rule`.

    Parameters
    ----------
    votes
        They are counted in the order of the members.
    instance
        Its position among those that were voted on.
    confidence
        That of the band around each share.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the shares and their bands.
    """
    votes = as_votes(votes)
    codes = votes.codes[:, checks.integer("instance", instance, 0, votes.codes.shape[1] - 1)]
    codes = codes[codes >= 0]
    if not len(codes):
        raise ValueError(f"no member voted on instance {instance}: choose another")
    sizes = np.arange(1, len(codes) + 1)
    totals = np.bincount(codes, minlength=len(votes.classes))
    leaders = np.sort(np.argsort(-totals, kind="stable")[:2])
    if len(votes.classes) > 2:  # of several classes without a vote, none is the runner-up
        leaders = leaders[totals[leaders] > 0]
    counts = np.cumsum(codes[:, None] == leaders, axis=0)
    rest = sizes - counts.sum(axis=1)
    bounds = stats.vote_interval(counts=np.column_stack([counts, rest]), confidence=confidence)

    ax = style.axes(ax)
    from matplotlib.patches import Patch

    handles: list[Any] = []
    for rank, k in enumerate(leaders):
        colour, label = style.colour(k), style.class_name(votes.classes[k])
        ax.fill_between(
            sizes, bounds.low[:, rank], bounds.high[:, rank], color=colour, alpha=0.2, lw=0
        )
        handles += ax.plot(
            sizes, counts[:, rank] / sizes, ("-", "--")[rank], color=colour, label=label
        )
    handles.append(
        Patch(color=style.GREY, alpha=0.3, lw=0, label=f"{100 * confidence:g}% interval")
    )
    if len(votes.classes) == 2:
        ax.axhline(0.5, color=style.BLACK, lw=0.8, ls=":")
    ax.set(xlabel="members asked", ylabel="share of the votes", ylim=(-0.02, 1.02))
    ax.margins(x=0)
    style.counts_on_log_axis(ax)
    style.percent(ax.yaxis)
    style.legend_below(ax, handles)
    return ax


def error_curve(
    votes: stats.VotesLike,
    y: ArrayLike,
    n_members: ArrayLike | None = None,
    *,
    label: str = "majority vote",
    ax: Axes | None = None,
) -> Axes:
    """Draw the expected error against the size of the ensemble, from `stats.error_curve`.

    Parameters
    ----------
    votes, y
        Held-out or out-of-bag votes, and the true labels.
    n_members
        The sizes to show. The line is dotted where they ask for more members than voted.
    label
        The line's name in the legend.
    ax
        Where to draw. To compare ensembles, pass the same one again with another `label`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with the sizes on a logarithmic scale.
    """
    curve = stats.error_curve(votes, y, n_members)
    order = np.argsort(curve.n_members)
    sizes, errors, measured = curve.n_members[order], curve.error[order], ~curve.extrapolated[order]
    ax = style.axes(ax)
    series = sum(line.get_gid() == "error" for line in ax.lines)
    look: dict[str, Any] = {"color": style.colour(series), "marker": style.marker(series), "ms": 4}
    ax.plot(sizes[measured], errors[measured], label=style.literal(label), gid="error", **look)
    if not measured.all():
        beyond, name = slice(max(measured.sum() - 1, 0), None), f"{label}, extrapolated"
        look |= {"mfc": "white", "markevery": ~measured[beyond]}
        ax.plot(sizes[beyond], errors[beyond], ":", label=style.literal(name), **look)
    ax.set(xlabel="members", ylabel="expected error")
    style.counts_on_log_axis(ax)
    style.percent(ax.yaxis)
    ax.legend(frameon=False)
    return ax


def kappa_error(
    votes: stats.VotesLike,
    y: ArrayLike,
    *,
    label: str = "pairs of members",
    max_members: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw each pair of the first `max_members`: their Cohen's kappa, and their mean error.

    This is Margineantu and Dietterich's diagram. Kappa is 1 for equal votes and 0 for agreement by
    chance, so a good ensemble lies low and to the left. The large mark is the mean of the pairs.

    Parameters
    ----------
    votes, y
        Held-out or out-of-bag votes, and the true labels. A pair is judged where both voted.
    label
        The cloud's name in the legend.
    max_members
        How many members to pair, from 2 to 1000.
    ax
        Where to draw. To compare ensembles, pass the same one again with another `label`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a point for each pair.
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
    """Compute kappa and the mean error of each pair of members that share an instance."""
    voted = (codes >= 0).astype(float)
    first, second = np.nonzero(np.triu(voted @ voted.T, 1))
    shared = (voted @ voted.T)[first, second]

    def shares(flags: Array) -> tuple[Array, Array]:
        """Return how often a flag holds for each of the two, where the other voted."""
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
    votes: stats.VotesLike, y: ArrayLike, *, label: str = "margins", ax: Axes | None = None
) -> Axes:
    """Draw the share of instances whose margin is at most each value from -1 to 1.

    A margin is the true class's share of the votes, less that of the best other class. Below 0 the
    vote is wrong, so the curve crosses 0 at the error.

    Parameters
    ----------
    votes, y
        Held-out or out-of-bag votes, and the true labels. Instances without a vote are left out.
    label
        The curve's name in the legend.
    ax
        Where to draw. To compare ensembles, pass the same one again with another `label`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the curve.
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
