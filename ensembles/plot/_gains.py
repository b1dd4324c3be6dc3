"""How one node chose its split."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from ..estimators.single_trees import Tree
from ..explain.growth import gains_at
from ..explain.records import Candidate
from ..explain.tree_text import feature_name
from ..model.draws import known_training
from ..model.holder import model_of
from . import style
from ._trees import require_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 12
_MOST_TICKS = 8


def split_gains(
    member: Tree,
    X: Any,
    y: Any,
    path: str = "",
    *,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Any = None,
) -> list[Axes]:
    """Draw the gain at every threshold of each candidate of the node at `path`, such as "LR".

    Pass what `fit` had. Each candidate has a panel, in the order drawn; of over 12, the best 12.
    A dot marks the threshold that it offered, which in extra trees is random, and a star the
    winner. A set of categories has no threshold, so its gain is a level line. `ax` is a list of as
    many axes as panels.
    """
    require_tree(member)
    model = model_of(member)
    node, curves = gains_at(model, known_training(model, X, y, sample_weight, groups), path)
    offered = np.nan_to_num([candidate.gain for candidate in node.candidates], nan=-1.0)
    offered[[candidate is node.winner for candidate in node.candidates]] = np.inf
    shown = np.sort(np.argsort(-offered, kind="stable")[:_MOST_PANELS])
    gains = [node.candidates[k].gain for k in shown]
    top = np.nanmax(np.concatenate([[0.0], gains, *(curves[k][1] for k in shown)])) or 1.0

    panels = style.panels(ax, len(shown), (3.7, 3.1), columns=2 if len(shown) == 4 else 3)
    for k, panel in zip(shown, panels, strict=True):
        candidate = node.candidates[k]
        values, curve = curves[k]
        _draw(panel, candidate, values, curve, is_winner=candidate is node.winner)
        name = style.literal(feature_name(model, candidate.feature))
        panel.set(xlabel=f"threshold on {name}", ylabel="gain", ylim=(0, 1.12 * top))
        style.few_ticks(panel.xaxis, panel.yaxis)
        categories = model.schema.categories.get(candidate.feature)
        if categories and not model.members.axes.any_rotated:
            every = -(-len(categories) // _MOST_TICKS)
            names = list(map(style.literal, categories[::every]))
            panel.set_xticks(range(0, len(categories), every), names, rotation=45, ha="right")
            panel.set_xlabel(name)
    return panels


def _draw(ax: Axes, candidate: Candidate, values: Array, gains: Array, is_winner: bool) -> None:
    if np.isnan(candidate.gain):
        verdict = "cannot split"
    else:
        verdict = f"gain {candidate.gain:.3g}" + (", the winner" if is_winner else "")
    test = textwrap.fill(candidate.test.replace(" <= ", " ≤ "), 34, max_lines=3)
    ax.set_title(f"{style.literal(test)}\n{verdict}", size=11, weight="bold" if is_winner else None)

    if np.isnan(candidate.threshold) and not np.isnan(candidate.gain):
        ax.axhline(candidate.gain, color=style.BLUE, lw=2.5 if is_winner else 1.2)
        return
    if len(gains):
        # The gain is the same for all thresholds between two neighbouring values.
        ax.stairs(gains, values, baseline=None, color=style.BLUE, lw=1.2)
    if np.isfinite(candidate.threshold):
        ax.vlines(candidate.threshold, 0, candidate.gain, color=style.GREY, lw=0.8, ls=":")
        mark, size, fill = ("*", 16, style.VERMILION) if is_winner else ("o", 6, "white")
        ax.plot(candidate.threshold, candidate.gain, mark, ms=size, mfc=fill, mec=style.BLACK)
    elif candidate.threshold == -np.inf:  # it sets the missing values apart
        ax.axhline(candidate.gain, color=style.GREY, ls="--")
