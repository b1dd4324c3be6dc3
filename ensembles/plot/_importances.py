"""How much each feature matters: over all rows, and in one prediction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import checks
from ..estimators.estimator import Estimator
from ..inspection.contributions import Contributions
from ..inspection.importances import Importances, impurity_importances
from ..inspection.tree_text import checked_names
from ..model.holder import model_of
from . import style
from .style import Axes

_LONGEST_NAME = 20


def importances(
    source: Estimator | Importances,
    *,
    feature_names: Sequence[str] | None = None,
    top: int | None = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `top` features by importance: a bar for the mean, a line for the spread.

    The line covers the middle half of the members or trials. It is no confidence interval.

    Parameters
    ----------
    source
        A fitted model, for `feature_importances_` and its spread over the members. Or the result of
        `permutation_importance` or `oob_permutation_importance`, whose trials are shuffles or
        members.
    feature_names
        Names to show in place of the model's own.
    top
        How many features to show, or None for all.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the bars.
    """
    if isinstance(source, Estimator):
        model, unit, quantity = model_of(source), "members", "share of the fall in impurity"
        names = list(model.schema.all_names)
        values = impurity_importances(model)
        # As in feature_importances_, a member without a split has no say.
        values = values[values.any(axis=1)].T if values.any() else values.T
    elif isinstance(source, Importances):
        values, names = source.importances, list(source.feature_names)
        unit, quantity = "trials", "loss when the feature is shuffled"
    else:
        raise TypeError(
            "source must be one of our fitted models or a result of permutation_importance, "
            f"not {type(source).__name__}"
        )
    names = checked_names("feature_names", feature_names, len(names)) or names
    means = values.mean(axis=1)
    shown = np.argsort(-means, kind="stable")[
        : None if top is None else checks.integer("top", top, 1)
    ]

    ax, rows = style.axes(ax, (6.4, 1.6 + 0.28 * len(shown))), np.arange(len(shown))
    handles: list[Any] = [ax.barh(rows, means[shown], color=style.SKY, label="mean")]
    if values.shape[1] > 1:
        low, high = np.quantile(values[shown], [0.25, 0.75], axis=1)
        spread = f"middle half of {values.shape[1]} {unit}"
        handles.append(ax.hlines(rows, low, high, color=style.BLACK, label=spread))
    ax.axvline(0, color=style.GREY, lw=0.8)
    ax.set_yticks(rows, [style.literal(names[j]) for j in shown])
    which = "feature" if len(shown) == len(names) else f"top {len(shown)} of {len(names)} features"
    ax.set(xlabel=quantity, ylabel=which, ylim=(len(shown) - 0.4, -0.6))
    style.few_ticks(ax.xaxis)
    style.legend_below(ax, handles)
    return ax


def contributions(
    result: Contributions,
    row: int = 0,
    *,
    label: object = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the way from the base to one row's prediction, a bar for each of the `top` features.

    Parameters
    ----------
    result
        From `ensembles.contributions`.
    row
        The row's position among those that were explained.
    label
        For a classifier, the class to show; by default the predicted one.
    top
        How many features get a bar of their own. The others share a last one.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the bars.
    """
    style.require(result, Contributions, "ensembles.contributions")
    at = result.class_index(row, label)
    values, base = result.values.T[at][:, row], float(np.asarray(result.base)[at])
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = np.split(order, [checks.integer("top", top, 1)])
    names, steps = [_feature_text(result, row, j) for j in shown], values[shown].tolist()
    if len(rest):
        names.append(f"{len(rest)} other feature{'s' * (len(rest) > 1)}")
        steps.append(values[rest].sum())

    ax, rows = style.axes(ax, (6.4, 1.8 + 0.3 * len(steps))), np.arange(len(steps))
    starts, prediction = base + np.cumsum([0, *steps[:-1]]), result.prediction[row, *at]
    colours = [style.ORANGE if step > 0 else style.SKY for step in steps]
    bars = ax.barh(rows, steps, left=starts, color=colours, height=0.7)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize=9, bbox=backing)
    handles = [
        ax.axvline(base, color=style.GREY, ls=":", label=f"base {base:.4g}"),
        ax.axvline(prediction, color=style.BLACK, lw=1, label=f"prediction {prediction:.4g}"),
    ]
    ax.use_sticky_edges = False
    ax.margins(x=0.25)
    ax.set_yticks(rows, [style.literal(name) for name in names])
    quantity = "prediction"
    if result.classes is not None:
        quantity = f"probability of {style.class_name(result.classes.tolist()[at[0]])}"
    ax.set(xlabel=quantity, ylabel=f"features of row {row}", ylim=(len(steps) - 0.4, -0.6))
    style.few_ticks(ax.xaxis)
    style.legend_below(ax, handles)
    return ax


def _feature_text(result: Contributions, row: int, feature: int) -> str:
    name, value = result.feature_names[feature], result.X[row, feature]
    if np.isnan(value):
        return f"{_short(name)} is missing"
    if feature in result.categories:
        return f"{_short(name)} = {_short(result.categories[feature][int(value)])}"
    return f"{_short(name)} = {value:.6g}"


def _short(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."
