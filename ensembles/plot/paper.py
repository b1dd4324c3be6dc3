"""The paper's three figures, from the results of `stats`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..base.our_stats import stats
from . import style
from .style import Axes

__all__ = ["error_by_margin", "error_factorization", "factorization"]

_JOINT, _FACTORIZED = "Joint probability", "Product of the two members' probabilities"


def factorization(
    result: stats.Factorization,
    classes: Iterable[object] | None = None,
    *,
    ax: Iterable[Axes] | None = None,
) -> list[Axes]:
    """Figure 1: the joint probability of two members' votes against the product of its margins.

    A point is an instance, and independent members put it on the diagonal. The three panels are the
    label pairs (1, 1), (1, 2) and (2, 2); of more than two classes, the two most voted are shown.

    Parameters
    ----------
    result
        From `stats.factorization`.
    classes
        The names of the labels, such as `votes.classes`.
    ax
        Three axes to draw on; by default those of a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        The three panels.
    """
    style.require(result, stats.Factorization, "stats.factorization")
    n_classes = result.joint.shape[1]
    names = [f"class {k + 1}" for k in range(n_classes)] if classes is None else list(classes)
    if n_classes < 2:
        raise ValueError("result has one class, and the figure needs two: give votes on more")
    if len(names) != n_classes:
        raise ValueError(f"classes must name the {n_classes} classes, but has {len(names)} names")
    shares = np.nansum(result.joint, axis=(0, 2))
    a, b = np.sort(np.argsort(-shares, kind="stable")[:2])

    panels = style.panels(ax, 3)
    for panel, (first, second) in zip(panels, [(a, a), (a, b), (b, b)], strict=True):
        points = result.factorized[:, first, second], result.joint[:, first, second]
        _against_diagonal(panel, *points, style.BLUE)
        one, other = _short(names[first]), _short(names[second])
        panel.set_title(f"Both vote {one}" if first == second else f"One {one}, the next {other}")
    return panels


def error_factorization(
    results: stats.ErrorFactorization | Sequence[stats.ErrorFactorization],
    *,
    ax: Iterable[Axes] | None = None,
) -> list[Axes]:
    """Figure 2: the probability that two members both err against the product of their errors.

    On the left, a point is an instance of the first split, and lies on the diagonal. On the right,
    a point is a split's average over its instances, and lies above it, because some instances are
    harder than others.

    Parameters
    ----------
    results
        One result of `stats.error_factorization`, or one for each split of the data.
    ax
        Two axes to draw on; by default those of a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        The left panel and the right.
    """
    splits = list(results) if isinstance(results, Sequence) else [results]
    if not splits:
        raise ValueError("results is empty: give a stats.error_factorization for each split")
    for result in splits:
        style.require(result, stats.ErrorFactorization, "stats.error_factorization")

    each, averaged = style.panels(ax, 2, (4.6, 4.4))
    _against_diagonal(each, splits[0].factorized, splits[0].joint, style.BLUE)
    each.set_title("Both err: a point for each instance")
    means = np.array([(split.averaged_factorized, split.averaged_joint) for split in splits])
    _against_diagonal(averaged, means[:, 0], means[:, 1], style.VERMILION)
    averaged.set_title("Averaged over instances: a point for each split")
    reason = "The gap is the variance\nof the instances' error\nprobabilities."
    averaged.text(0.97, 0.16, reason, ha="right", color=style.GREY, transform=averaged.transAxes)
    return [each, averaged]


def error_by_margin(
    results: stats.ErrorByMargin | Mapping[str, stats.ErrorByMargin], *, ax: Axes | None = None
) -> Axes:
    """Figure 3: the error of the majority vote against the minority's share of the votes.

    As the vote nears a tie, the error nears that of a coin toss. Empty bins are skipped.

    Parameters
    ----------
    results
        One result of `stats.error_by_margin`, or several by name, each of which gets a curve.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the curves.
    """
    named = dict(results) if isinstance(results, Mapping) else {"": results}
    if not named:
        raise ValueError("results is empty: give a stats.error_by_margin for each data set")
    for result in named.values():
        style.require(result, stats.ErrorByMargin, "stats.error_by_margin")

    ax = style.axes(ax)
    highest = 50.0
    for index, (name, result) in enumerate(named.items()):
        filled = result.n_instances > 0
        share, error = 100 * result.minority_share[filled], 100 * result.error[filled]
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.marker(index)}
        ax.plot(share, error, label=_short(name), linewidth=2, clip_on=False, **look)
        highest = error.max(initial=highest)
    ax.axhline(50, color=style.GREY, linestyle="--", linewidth=1, zorder=1)
    ax.annotate("coin toss", (1, 50), (0, -4), "data", "offset points", va="top", color=style.GREY)
    ax.set(xlim=(0, 50), ylim=(0, min(100, 1.1 * highest)))
    ax.set(xlabel="Minority's share of the votes (%)", ylabel="Error of the majority (%)")
    if isinstance(results, Mapping):
        ax.legend(loc="lower right", frameon=False)
    return ax


def _short(name: Any) -> str:
    text = " ".join(str(name).split())
    return style.literal(text if len(text) <= 24 else text[:23] + "…")


def _against_diagonal(ax: Axes, factorized: Any, joint: Any, colour: str) -> None:
    top = float(np.nanmax([factorized, joint])) or 1.0
    limits = -0.04 * top, 1.06 * top
    ax.plot(limits, limits, "--", color=style.GREY, linewidth=1, label="joint = product", zorder=1)
    ax.scatter(factorized, joint, s=22, color=colour, alpha=0.55, linewidths=0, zorder=2)
    ax.set(xlim=limits, ylim=limits, aspect="equal", xlabel=_FACTORIZED, ylabel=_JOINT)
    style.few_ticks(ax.xaxis, ax.yaxis)
    ax.legend(loc="lower right", frameon=False)
