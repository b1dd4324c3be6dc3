"""How sure, and why: intervals against the truth, and one row's contributions."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import style
from .style import Axes


def intervals(result: Any, y: Any, *, x: Any = None, ax: Axes | None = None) -> Axes:
    """Draw each row's interval, and mark whether it holds the true `y`.

    `result` comes from `IntervalRule.apply`. The rows are in the order of their predictions, or
    placed at `x`, such as one feature. Misses that gather in one place show where the coverage,
    which is only an average, fails.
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


def _name(column: Any, default: str) -> str:
    return style.literal(getattr(column, "name", None) or default)


def _one_for_each(name: str, values: Any, n_rows: int) -> Any:
    array = np.asarray(values)
    if array.shape != (n_rows,) or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError(f"{name} must have one finite number for each of the {n_rows} intervals")
    return array
