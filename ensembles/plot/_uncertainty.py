"""How sure, and why: intervals and probabilities against the truth, and partial dependence."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import TableLike
from ..base.our_stats import stats
from ..estimators.tasks import Predictor
from ..inspection import dependence
from . import style
from .style import Axes


def intervals(
    result: stats.Intervals, y: ArrayLike, *, x: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's interval, and mark whether it holds the true `y`.

    Misses that gather in one place show where the coverage, which is only an average, fails.

    Parameters
    ----------
    result
        From `predict_interval`, or from `IntervalRule.apply`.
    y
        The true targets of the same rows.
    x
        Where to place each row, such as one feature. By default they are in the order of their
        predictions.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the intervals.
    """
    if not all(hasattr(result, name) for name in ("low", "prediction", "high")):
        raise TypeError(
            f"result must come from stats.interval_rule(...).apply, not be {type(result).__name__}"
        )
    low, prediction, high = result.low, result.prediction, result.high
    if not len(low) or not np.isfinite([low, high]).all():
        raise ValueError("there are no finite intervals to draw: lower the confidence, or add rows")
    y = _one_for_each("y", y, len(low))
    place = np.argsort(np.argsort(prediction, kind="stable")) + 1
    place = place if x is None else _one_for_each("x", x, len(low))
    is_held = (low <= y) & (y <= high)

    ax, size = style.axes(ax), float(np.clip(3000 / len(y), 3, 20))
    handles = [
        ax.vlines(place, low, high, color=style.SKY, alpha=0.6, lw=size**0.5 / 3, label="interval"),
        ax.scatter(place, prediction, size, style.BLUE, marker="_", label="prediction"),
    ]
    for rows, colour, marker, name in [
        (is_held, style.BLACK, ".", "y inside"),
        (~is_held, style.VERMILION, "x", "y outside"),
    ]:
        handles.append(ax.scatter(place[rows], y[rows], size, colour, marker=marker, label=name))
    ax.set_title(f"{is_held.sum():,} of {len(y):,} intervals hold y ({is_held.mean():.0%})")
    along = "rows, in the order of their predictions" if x is None else _name(x, "x")
    ax.set(xlabel=along, ylabel="y")
    style.legend_below(ax, handles)
    return ax


def reliability(
    result: stats.Reliability | ArrayLike,
    y: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class came true against its predicted probability, with intervals.

    Points on the diagonal can be taken at their word.

    Parameters
    ----------
    result
        From `stats.reliability`; or the probabilities, with `y`.
    y
        The true labels, if `result` is the probabilities.
    label
        The model's name in the legend.
    ax
        Where to draw. To compare models, draw each on the same one with its `label`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a point for each bin.
    """
    result = result if y is None else stats.reliability(cast(ArrayLike, result), y)
    result = style.require(result, stats.Reliability, "stats.reliability")
    ax = style.axes(ax, (4.8, 4.8))
    number, shown = len(ax.containers), np.r_[result.low, result.high, result.predicted]
    room = 0.03 * np.ptp(
        shown
    )  # the axes span only what is shown, which for a rare class is little
    limits = shown.min() - room, shown.max() + room
    if number:
        limits = min(limits[0], ax.get_xlim()[0]), max(limits[1], ax.get_xlim()[1])
    else:
        ax.axline((0, 0), slope=1, color=style.GREY, lw=1, ls="--")
    reach = result.observed - result.low, result.high - result.observed
    look: Any = {
        "color": style.colour(number),
        "marker": style.marker(number),
        "ms": 5,
        "capsize": 2,
    }
    ax.errorbar(
        result.predicted,
        result.observed,
        reach,
        lw=1,
        label=style.literal(label or "the model"),
        **look,
    )
    ax.set(xlim=limits, ylim=limits, xlabel="predicted probability", ylabel="share that came true")
    ax.set_title("Can the probabilities be trusted?")
    if label is not None:
        ax.legend(loc="upper left", frameon=False)
    return ax


def partial_dependence(
    result: dependence.PartialDependence | Predictor,
    X: TableLike | None = None,
    feature: int | str | None = None,
    *,
    of_class: object = None,
    n_curves: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean prediction against one feature, over the own curves of `n_curves` rows.

    Curves that are not parallel show that the feature acts together with others.

    Parameters
    ----------
    result
        From `ensembles.partial_dependence`; or the model, with `X` and `feature`.
    X, feature
        As for that function, if `result` is a model.
    of_class
        For a classifier, the class whose probability is shown; by default the last.
    n_curves
        How many rows' own curves to show.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the curves.
    """
    if X is not None:  # that function refuses what is no model, or no feature
        result = dependence.partial_dependence(result, X, feature)  # type: ignore[arg-type]
    result = style.require(result, dependence.PartialDependence, "ensembles.partial_dependence")
    curves, said = result.individual, "prediction"
    if result.classes is not None:
        classes = result.classes.tolist()
        of_class = classes[-1] if of_class is None else of_class
        if of_class not in classes:
            raise ValueError(f"of_class must be one of {classes[:20]}, not {of_class!r}")
        curves, said = curves[..., classes.index(of_class)], f"probability of {of_class}"
    n_curves = min(checks.integer("n_curves", n_curves, 0), len(curves))
    some = curves[np.linspace(0, len(curves) - 1, n_curves).astype(int)]

    ax, x, marker = style.axes(ax), result.grid, ""
    if result.kind == "category":
        x, marker = np.arange(len(x)), "o"
        ax.set_xticks(x, map(style.literal, result.labels), rotation=90 * (len(x) > 6))
    elif result.kind == "date":
        x = x.astype("datetime64[s]")
        ax.tick_params("x", labelrotation=30)
    own = (
        ax.plot(x, some.T, color=style.SKY, lw=0.6, alpha=0.5, label="one row") if n_curves else []
    )
    mean = ax.plot(x, curves.mean(axis=0), color=style.BLUE, lw=2.5, marker=marker, label="mean")
    unit = " (seconds)" if result.kind in ("time", "duration") else ""
    ax.set(xlabel=style.literal(result.feature) + unit, ylabel=style.literal(said))
    ax.legend(
        handles=[*mean, *own[:1]], loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False
    )
    return ax


def _name(column: Any, default: str) -> str:
    return style.literal(getattr(column, "name", None) or default)


def _one_for_each(name: str, values: Any, n_rows: int) -> Any:
    array = np.asarray(values)
    if array.shape != (n_rows,) or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError(f"{name} must have one finite number for each of the {n_rows} intervals")
    return array
