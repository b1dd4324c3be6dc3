"""The results of experiments: where error and variance come from, and the arms of a sweep."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.arrays import Array
from ..data.cells import dense, numbers
from ..experiments import BiasVariance, Study, StudySummary, Sweep, VarianceSources
from . import style
from .style import Axes

_PARTS = {
    "noise": ("noise", "#DDDDDD"),
    "bias2": ("bias²", style.ORANGE),
    "data_variance": ("variance from the data", style.BLUE),
    "theta_variance": ("variance from θ", style.YELLOW),
}


_MOST_LINES = 24
_MOST_TICKS = 10


def bias_variance(
    result: BiasVariance, x: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the parts of the squared error that `experiments.bias_variance` found.

    An estimate can fall below 0.

    Parameters
    ----------
    result
        What that experiment returned.
    x
        A number for each test point. With it, the parts are stacked along `x`, up to the error, and
        the legend has their averages. Without it, each part's average is a bar with its 95%
        interval.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the bars or the stack.
    """
    style.require(result, BiasVariance, "experiments.bias_variance")
    parts = {part: look for part, look in _PARTS.items() if part in result.average}
    if result.noise is None:
        parts["bias2"] = "bias² + noise", style.ORANGE
    if x is None:
        return _average_parts(result, parts | {"error": ("error, their sum", style.SKY)}, ax)
    x, order = _positions(x, len(result.error))
    ax = style.axes(ax)
    layers = [getattr(result, part)[order] for part in parts]
    decimals = 2 - math.floor(math.log10(result.average["error"] or 1))
    average = {
        part: f"{round(mean, decimals) + 0:.{max(decimals, 0)}f}"
        for part, mean in result.average.items()
    }
    labels = [f"{name}: {average[part]}" for part, (name, _) in parts.items()]
    handles: list[Any] = ax.stackplot(
        x, layers, labels=labels, colors=[c for _, c in parts.values()], lw=0
    )
    if "noise" in parts:
        handles[0].set(hatch="..", edgecolor=style.GREY)  # in grey it is as pale as the yellow
    label = f"error: {average['error']}"
    handles += ax.plot(x, result.error[order], color=style.BLACK, lw=0.8, label=label)
    ax.set(xlabel="x", ylabel="expected squared error")
    ax.margins(x=0)
    style.legend_below(ax, handles)
    return ax


def _average_parts(
    result: BiasVariance, parts: dict[str, tuple[str, str]], ax: Axes | None
) -> Axes:
    ax, rows = style.axes(ax, (6.4, 3.4)), np.arange(len(parts))
    names, colours = zip(*parts.values(), strict=True)
    ax.barh(rows, [result.average[part] for part in parts], color=colours)
    spread = _intervals(ax, rows, [result.interval[part] for part in parts])
    ax.set_yticks(rows, names)
    ax.set(xlabel="average squared error", ylabel="part", ylim=(len(parts) - 0.4, -0.6))
    style.few_ticks(ax.xaxis)
    style.legend_below(ax, [spread])
    return ax


def fits(result: BiasVariance, x: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the beam of fits that `experiments.bias_variance` found for a regressor of one output.

    The beam's width is the variance, and the gap between its mean and the truth is the bias.

    Parameters
    ----------
    result
        What that experiment returned.
    x
        A number for each test point, such as its one feature.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the beam, its mean and the targets.
    """
    style.require(result, BiasVariance, "experiments.bias_variance")
    if result.predictions.ndim != 2:
        raise ValueError("a beam of fits needs the result for a regressor with one output")
    x, order = _positions(x, len(result.error))
    beam, target, ax = result.predictions[:, order], result.target[order], style.axes(ax)
    ax.plot(x, beam[1:].T, color=style.SKY, lw=0.6, alpha=0.3)
    handles = ax.plot([], [], color=style.SKY, label=f"fits to {len(beam)} training sets")
    handles += ax.plot(x, beam[0], color=style.BLUE, lw=1, label="one of them")
    handles += ax.plot(x, beam.mean(axis=0), color=style.VERMILION, lw=2, label="their mean")
    if result.noise is None:
        handles += ax.plot(x, target, ".", color=style.BLACK, ms=3, label="observed")
    else:
        handles += ax.plot(x, target, "--", color=style.BLACK, lw=1.2, label="true function")
    ax.set(xlabel="x", ylabel="y")
    ax.margins(x=0)
    style.legend_below(ax, handles)
    return ax


def variance_sources(result: VarianceSources, *, ax: Axes | None = None) -> Axes:
    """Draw each source's share of the members' variance, from `experiments.variance_sources`.

    The first-order share is what a source causes alone; the total adds what it causes together
    with others. Sources that the method does not use are left out.

    Parameters
    ----------
    result
        What that experiment returned. Its members must have differed.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with two bars for each source.
    """
    style.require(result, VarianceSources, "experiments.variance_sources")
    if not result.variance > 0:
        raise ValueError("the members never differed, so there is no variance to draw")
    names = list(result.used)
    ax, rows = style.axes(ax, (6.4, 1.8 + 0.6 * len(names))), np.arange(len(names))
    handles: list[Any] = []
    for shift, shares, intervals, colour, label in (
        (-0.2, result.first_order, result.first_order_interval, style.ORANGE, "alone"),
        (0.2, result.total, result.total_interval, style.SKY, "with interactions"),
    ):
        widths = [shares[name] for name in names]
        handles.append(ax.barh(rows + shift, widths, 0.4, color=colour, label=label))
        spread = _intervals(ax, rows + shift, [intervals[name] for name in names])
    ax.set_yticks(rows, [style.literal(name) for name in names])
    ax.set(xlabel="share of a member's variance", ylabel="source of θ")
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.percent(ax.xaxis)
    style.legend_below(ax, [*handles, spread])
    return ax


def _intervals(ax: Axes, rows: Array, intervals: list[Any]) -> Any:
    low, high = np.where(np.isfinite(intervals), intervals, np.nan).T
    ax.axvline(0, color=style.GREY, lw=0.8)
    return ax.hlines(rows, low, high, color=style.BLACK, label="95% interval")


def _positions(x: Any, n_points: int) -> tuple[Array, Array]:
    """Sort `x`, and give the order that sorts it."""
    values = numbers(dense(x, "x"), "x").astype(float)
    if values.shape not in ((n_points,), (n_points, 1)) or not np.isfinite(values).all():
        raise ValueError(f"x must have one finite number for each of the {n_points} test points")
    order = np.argsort(values.ravel(), kind="stable")
    return values.ravel()[order], order


def sweep(
    result: Sweep,
    x: str | None = None,
    *,
    metric: str | None = None,
    baseline: dict[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric of a sweep against one key of its grid.

    Each combination of the other keys is a line, with the 95% interval of each mean. Those may
    overlap though the arms differ.

    Parameters
    ----------
    result
        From `experiments.sweep`.
    x
        The key to draw along; by default the first.
    metric
        The name of one of its metrics; by default the first.
    baseline
        An arm to compare with. Each arm's paired difference is then drawn, as
        `result.summary(baseline)` gives it, and an interval clear of 0 is a difference.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the lines.
    """
    style.require(result, Sweep, "experiments.sweep")
    grid, summary = result.grid, result.summary(baseline, metric)
    if not grid:
        raise ValueError("the sweep has an empty grid, so there is nothing to draw along")
    x = next(iter(grid)) if x is None else checks.choice("x", x, grid)
    others = [key for key in grid if key != x and len(grid[key]) > 1]
    lines = list(itertools.product(*(result.labels[key] for key in others)))
    if len(lines) > _MOST_LINES:
        raise ValueError(
            f"the other keys make {len(lines)} lines, and {_MOST_LINES} is the limit: choose "
            "another x, or draw a part of result.to_dict()"
        )
    arms = np.arange(len(summary.mean)).reshape([len(values) for values in grid.values()])
    arms = np.moveaxis(arms, list(grid).index(x), -1).reshape(len(lines), -1)
    heights, intervals = summary.mean, summary.mean_interval
    if baseline is not None:
        heights, intervals = summary.difference, summary.interval
    intervals = np.where(np.isfinite(intervals), intervals, np.nan)

    ax, handles = style.axes(ax), []
    is_ordered = _are_quantities(grid[x])
    places = _lay_out(ax, grid[x], result.labels[x], is_ordered)
    order = np.argsort(places)
    for k, (own, labels) in enumerate(zip(arms[:, order], lines, strict=True)):
        look: dict[str, Any] = {"color": style.colour(k)}
        at = _dodged(places[order], (k + 0.5) / len(lines) - 0.5, ax.get_xscale() == "log")
        ax.vlines(at, *intervals[own].T, lw=1.2, alpha=0.5, **look)
        look |= {"marker": style.marker(k), "ms": 5, "ls": "-" if is_ordered else ""}
        name = ", ".join(f"{key}={label}" for key, label in zip(others, labels, strict=True))
        handles += ax.plot(at, heights[own], label=style.literal(name), **look)

    name = style.literal(summary.metric)
    if baseline is not None:
        ax.axhline(0, color=style.GREY, lw=0.8, zorder=0)
        name += " minus baseline"
    name += " (out of bag)" if result.out_of_bag else " (95% interval)"
    ax.set(xlabel=style.literal(x), ylabel=name)
    style.few_ticks(ax.yaxis)
    if others:
        style.legend_below(ax, handles)
    return ax


def _are_quantities(values: tuple[Any, ...]) -> bool:
    """Tell whether the values lie on one scale, as a count beside a fraction does not."""
    if all(map(checks.is_integer, values)):
        return True
    return all(checks.is_fraction(v) or (checks.is_integer(v) and v == 0) for v in values)


def _lay_out(ax: Axes, values: tuple[Any, ...], labels: list[str], is_ordered: bool) -> Array:
    """Set the scale and the ticks of the x axis, and give each value's place on it."""
    if not is_ordered:
        places = np.arange(len(values), dtype=float)
        texts = [style.literal(label) for label in labels]
        slanted: dict[str, Any] = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(places, texts, **(slanted if len(texts) * max(map(len, texts)) > 55 else {}))
        ax.set_xlim(-0.5, len(values) - 0.5)
        return places
    places = np.array(values, float)
    scaled = np.sort(places)
    if len(places) > 2 and scaled[0] > 0 and _least_gap(np.log(scaled)) > _least_gap(scaled):
        style.counts_on_log_axis(ax)
        scaled = np.log(scaled)
    if len(places) == 1 or _least_gap(scaled) >= 1 / (_MOST_TICKS + 2):
        ax.set_xticks(places, [f"{place:g}" for place in places])
        ax.set_xticks([], minor=True)
    return places


def _least_gap(ascending: Array) -> float:
    """Find the least gap, as a share of the whole range."""
    return float(np.diff(ascending).min() / (np.ptp(ascending) or 1))


def _dodged(ascending: Array, shift: float, is_log: bool) -> Array:
    """Set lines a little apart, so that their intervals do not hide each other."""
    scaled = np.log(ascending) if is_log else ascending
    step = shift * 0.25 * (np.diff(scaled).min() if len(scaled) > 1 else 1)
    return ascending * np.exp(step) if is_log else ascending + step


def critical_difference(result: Study | StudySummary, *, ax: Axes | None = None) -> Axes:
    """Draw the methods' mean ranks, with a bar over each run of methods that cannot be told apart.

    The bars follow the pairwise tests of `stats.rank_test`, so there is no one critical distance.

    Parameters
    ----------
    result
        From `experiments.study` with two methods or more, or from its `summary`.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the diagram.
    """
    summary = result.summary() if isinstance(result, Study) else result
    style.require(summary, StudySummary, "experiments.study")
    if summary.ranks is None:
        raise ValueError("one method has no rank: the study needs two or more")
    order = np.argsort(summary.ranks.mean_ranks, kind="stable")
    ranks, differs = summary.ranks.mean_ranks[order], summary.ranks.differs[np.ix_(order, order)]
    n, runs = len(order), [(0, 0)]
    for first in range(n):
        last = max(k for k in range(first, n) if not differs[first : k + 1, first : k + 1].any())
        if last > max(first, runs[-1][1]):
            runs.append((first, last))

    ax, top = style.axes(ax, (7, 1.5 + 0.16 * (n + len(runs)))), 0.5 * len(runs) + 0.3
    for level, (first, last) in enumerate(runs[1:], 1):
        ax.plot([ranks[first] - 0.04, ranks[last] + 0.04], [level / 2] * 2, color=style.BLUE, lw=4)
    for place, (method, rank) in enumerate(zip(order, ranks, strict=True)):
        is_left = place < n / 2
        depth, edge = top + min(place, n - 1 - place), 0.8 if is_left else n + 0.2
        ax.plot([rank, rank, edge], [0, depth, depth], color=style.BLACK, lw=0.8)
        name = f" {style.literal(summary.methods[method])} ({rank:.2f}) "
        ax.text(edge, depth, name, ha="right" if is_left else "left", va="center")
    ax.set(
        xlim=(0.8, n + 0.2), ylim=(top + (n - 1) // 2 + 0.6, 0), yticks=[], xticks=range(1, n + 1)
    )
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.set_title(f"Mean rank in {style.literal(summary.metric)} on {len(summary.tables)} tables")
    ax.set_xlabel(summary.verdict, color=style.GREY, fontsize="small")
    return ax
