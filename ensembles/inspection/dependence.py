"""Partial dependence: what a model predicts when one feature is set to each value in turn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks
from ..base.aliases import ColumnLike, TableLike
from ..base.arrays import Array, as_floats
from ..base.printing import Printout, Result
from ..data import times
from ..data.cells import is_missing
from ..data.columns import column_number, columns_of
from ..data.given import GivenTable, shuffled
from ..model.holder import SUPERVISED, ModelHolder, has_task, model_of, threads_of

_MOST_CELLS = 2**28  # 2 GiB


@dataclass(frozen=True, eq=False, repr=False)
class PartialDependence(Result):
    """The result of `partial_dependence`.

    Attributes
    ----------
    feature, kind : its name, and "number", "category", "date", "time" or "duration".
    grid : the values that it was set to. Dates and times are in seconds, as `encode` gives them.
    individual : each row's own curve: (rows, grid), or for a classifier (rows, grid, classes).
    average : their mean over the rows.
    classes : the labels of the last axis; None for a regressor.
    """

    feature: str
    kind: str
    grid: Array
    individual: Array
    average: Array
    classes: Array | None

    @property
    def labels(self) -> list[Any]:
        """The grid as people read it."""
        values = self.grid.tolist()
        return [times.text_of(v, self.kind) for v in values] if self.kind in times.KINDS else values

    def _printout(self) -> Printout:
        names = ["prediction"] if self.classes is None else list(map(str, self.classes))
        means = self.average.reshape(len(self.grid), -1)
        labels = self.labels
        if self.kind not in times.KINDS and all(isinstance(label, float) for label in labels):
            labels = _told_apart(labels, np.diff(np.unique(labels)).min(initial=np.inf))
        columns = [_told_apart(own.tolist(), np.ptp(own) / 10) for own in means.T]
        rows = zip(labels, *columns, strict=True)
        title = f"Partial dependence, over {len(self.individual):,} rows"
        return Printout(title, [self.feature, *names], rows, most_rows=20)


def _told_apart(values: list[float], gap: float) -> list[Any]:
    """Write numbers with the digits that show this gap, if the usual three would not."""
    largest = max(map(abs, values))
    if not 1e-13 * largest < gap < np.inf:
        return values
    digits = int(np.floor(np.log10(largest)) - np.floor(np.log10(gap))) + 1
    usual = 3 if largest < 100 else 6
    return values if digits <= usual else [f"{value:.{digits}g}" for value in values]


def partial_dependence(
    model: ModelHolder,
    X: TableLike,
    feature: int | str,
    *,
    grid: int | ColumnLike = 100,
    output: int | None = None,
) -> PartialDependence:
    """Set one feature of all rows of `X` to each value of a grid, and record the predictions.

    A classifier's are its `predict_proba`.

    It describes the model, and not what a change would cause. Where features go together, many of
    these rows are unlike any real one.

    Parameters
    ----------
    model
        One of our classifiers or regressors, fitted.
    X
        The rows to average over. A few hundred typical ones will do.
    feature
        The column's name or index.
    grid
        A list of values, or their number: then they run evenly from the 5th to the 95th percentile,
        or are all the feature's values if it has fewer. For categories they are the commonest.
    output
        The number of one output, if the model has several.

    Returns
    -------
    PartialDependence
        The `grid`, each row's `individual` curve along it, and their `average`.
    """
    if not has_task(model, *SUPERVISED):
        raise TypeError(
            f"partial_dependence needs a classifier or regressor of ours, not {model!r:.80}"
        )
    fitted = model_of(model)
    schema, chosen = fitted.schema, fitted.targets.chosen_output(output)
    j = column_number("feature", feature, schema.names, schema.n_features)
    table = schema.read(X, type(model).__name__)
    if isinstance(table, GivenTable):
        kind, shown, settings = _rows_to_copy(table, j, grid)
    else:
        table = np.array(as_floats(table))
        kind = "category" if j in schema.categories else schema.times.get(j, "number")
        other = schema.code_of_new(j)  # it has no value to show
        if checks.is_integer(grid):
            settings = _grid(
                table[table[:, j] != other, j], checks.integer("grid", grid, 2), kind == "category"
            )
        else:
            settings = schema.select([j]).read(
                {schema.name(j) if schema.names else 0: grid}, "grid"
            )[:, 0]
        if not len(settings) or np.isnan(settings).any() or other in settings:
            raise ValueError(
                f"{schema.name(j)!r} has no values to try, or some that the model lacks"
            )
        shown = (
            np.array(schema.categories[j], object)[settings.astype(int)]
            if kind == "category"
            else settings
        )
    columns = fitted.targets.out_columns[chosen]
    shape = len(table), len(settings), columns.stop - columns.start
    if np.prod(shape, dtype=float) > _MOST_CELLS:
        raise ValueError(f"the curves would have the shape {shape}: pass a sample of the rows")

    curves = np.empty(shape)
    for k, setting in enumerate(settings):
        if isinstance(table, GivenTable):
            rows: Any = GivenTable(shuffled(table.X, j, np.full(len(table), setting)), table.form)
        else:
            rows, table[:, j] = table, setting
        answers = fitted.by_rows(fitted.probabilities, rows, threads_of(model))
        curves[:, k] = answers[:, columns]
    classes = fitted.targets.classes[chosen] if fitted.targets.has_classes else None
    curves = curves[..., 0] if classes is None else curves
    return PartialDependence(schema.name(j), kind, shown, curves, curves.mean(axis=0), classes)


def _grid(values: Array, size: int, are_codes: bool) -> Array:
    values = np.sort(values[np.isfinite(values)])
    distinct, counts = np.unique(values, return_counts=True)
    if are_codes or len(distinct) < size:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:size]])
    # Cunnane's percentiles, as in scikit-learn before 1.10.
    places = (len(values) + 0.2) * np.array([0.05, 0.95]) - 0.6
    low, high = np.interp(places, np.arange(len(values)), values)
    return np.linspace(low, high, size) if low < high else np.linspace(values[0], values[-1], size)


def _rows_to_copy(table: GivenTable, j: int, grid: Any) -> tuple[str, Array, Array]:
    """Members that read X themselves get values that it holds. Give those, and a row with each."""
    if not checks.is_integer(grid) or table.form == "sparse":
        raise ValueError("these members read X themselves: pass a dense X, and a number as grid")
    named = columns_of(table.X)
    values = table.X[:, j] if named is None else named[j].values
    known = np.flatnonzero([not is_missing(cell) for cell in values])
    distinct, first = np.unique(values[known], return_index=True)
    some = np.unique(
        np.linspace(0, len(distinct) - 1, checks.integer("grid", grid, 2)).round().astype(int)
    )
    return (
        "number" if values.dtype.kind in "iuf" else "category",
        distinct[some],
        known[first[some]],
    )
