"""What happens to a vote as members are added."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.our_stats import stats
from ..votes import Votes
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    y: Any,
    n_members: Any = None,
    *,
    label: str = "majority vote",
    ax: Axes | None = None,
) -> Axes:
    """Draw the expected error against the size of the ensemble, from `stats.error_curve`.

    Use held-out or out-of-bag votes. The line is dotted where `n_members` asks for more members
    than voted. To compare ensembles, call it again with the same `ax` and another `label`.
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
