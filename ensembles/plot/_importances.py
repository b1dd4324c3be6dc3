"""How much each feature matters, and how far members differ on that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..estimators.estimator import Estimator
from ..estimators.importances import Importances
from ..model.holder import model_of
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def importances(
    source: Any,
    *,
    feature_names: Sequence[str] | None = None,
    top: int | None = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `top` features by importance: a bar for the mean, a line for the spread.

    `source` is a fitted model, for `feature_importances_` and its spread over the members, or the
    result of `permutation_importance` or `oob_permutation_importance`, whose trials are shuffles
    or members. The line covers the middle half of them; it is no confidence interval.
    """
    if isinstance(source, Estimator):
        model, unit, quantity = model_of(source), "members", "share of the fall in impurity"
        names = [model.schema.name(j) for j in range(source.n_features_in_)]
        values = model.members.importances(len(names))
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
    names = names if feature_names is None else style.names(feature_names, len(names))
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
