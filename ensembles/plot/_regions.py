"""What a classifier of two features predicts all over the plane, and where its vote is open."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.our_stats import stats
from ..data.targets import codes_in
from ..estimators.tasks import Classifier
from ..model.holder import model_of
from ..model.model import Model
from . import _plane, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HATCH: dict[str, Any] = {"hatch": "////", "facecolor": "none", "edgecolor": _plane.INK}


def regions(
    model: Classifier,
    X: Any,
    y: Any = None,
    *,
    alpha: float | None = 0.05,
    resolution: int = 300,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the decision regions of a classifier of two numeric features, around the points `X`.

    A region has the colour of what `predict` says. The hatched band holds the difficult points,
    whose hard votes `stats.binomial_test` cannot tell from coin flips at level `alpha`. A lone tree
    has no band, nor has `alpha=None`. With `y` the points show their classes. The plane is sampled
    on a grid of `resolution` by `resolution` cells.
    """
    fitted = _planar(model)
    checks.integer("resolution", resolution, 2, 2000)
    points = np.array(fitted.schema.read(X, type(model).__name__), float)
    classes = fitted.targets.classes[0]
    truth = None if y is None else _plane.class_codes(y, len(points), classes)

    xs, ys = (np.linspace(*_plane.limits(column), resolution + 1) for column in points.T)
    across, up = np.meshgrid((xs[:-1] + xs[1:]) / 2, (ys[:-1] + ys[1:]) / 2)
    grid = np.column_stack([across.ravel(), up.ravel()])
    cells = codes_in(model.predict(grid), classes, "the prediction").reshape(across.shape)
    difficult = None
    if alpha is not None and fitted.size > 1 and len(classes) > 1:
        difficult = stats.binomial_test(counts=model.vote_counts(grid), alpha=alpha).difficult

    ax = style.axes(ax, (5.6, 4.6))
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Patch, PathPatch

    picture: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "origin": "lower"}
    extent = xs[0], xs[-1], ys[0], ys[-1]
    ax.imshow(_plane.region_tint(cells), extent=extent, **picture)
    handles = _plane.draw_points(ax, points, truth, classes)
    ax.add_collection(LineCollection(_borders(cells, xs, ys), colors=_plane.INK, linewidths=0.9))
    if difficult is not None:
        band = _outline(difficult.reshape(cells.shape), xs, ys)
        ax.add_artist(PathPatch(band, linewidth=0, **_HATCH))
        handles.append(Patch(label=f"difficult (p > {alpha:g})", **_HATCH))
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _plane.label_axes(ax, fitted.schema)
    if legend:
        style.legend_below(ax, handles)
    return ax


def _planar(model: Any) -> Model:
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be one of our classifiers, not {model!r}")
    fitted = model_of(model)
    if fitted.schema.n_features != 2 or fitted.schema.categories or fitted.targets.n_outputs != 1:
        raise ValueError(
            "regions need a model of two numeric features and one output: fit one on two columns, "
            "such as X[:, :2]"
        )
    return fitted


def _borders(cells: Array, xs: Array, ys: Array) -> list[Any]:
    """Lines between cells of different classes, whose tints may be alike in grey print."""
    upright = np.argwhere(cells[:, 1:] != cells[:, :-1])
    level = np.argwhere(cells[1:] != cells[:-1])
    lines = [[(xs[j + 1], ys[i]), (xs[j + 1], ys[i + 1])] for i, j in upright]
    return lines + [[(xs[j], ys[i + 1]), (xs[j + 1], ys[i + 1])] for i, j in level]


def _outline(chosen: Array, xs: Array, ys: Array) -> Any:
    """The chosen cells as one path, with a rectangle for each run of them."""
    from matplotlib.path import Path

    rows, changes = np.nonzero(np.diff(chosen, axis=1, prepend=False, append=False))
    left, right, low, high = xs[changes[::2]], xs[changes[1::2]], ys[rows[::2]], ys[rows[::2] + 1]
    corners = np.array([[left, low], [right, low], [right, high], [left, high]])
    return Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))
