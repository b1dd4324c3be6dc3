"""What a model is: its method, its size, its target and the columns that it expects."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.printing import as_json
from ..base.sparse import missing_by_column
from ..base.wording import counted, listed, quoted
from ..data.cells import is_missing
from ..data.columns import columns_of, without_index
from ..data.schema import Schema
from ..data.spelling import SpelledColumns
from ..data.text import MANY_LEVELS
from ..data.training import Task, Training
from ..estimators.estimator import Estimator
from ..io.tables.task import CLASSIFICATION, REGRESSION
from ..model.holder import has_task, model_of, trees_of
from ..randomizers import BalancedRows
from .layout import Appendix, Report
from .scoring import Line

_TASKS = {
    Task.CLASSES: CLASSIFICATION,
    Task.NUMBERS: REGRESSION,
    Task.OUTLIERS: "outlier detection",
    Task.NONE: "embedding",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Description(Report):
    """The result of `describe`. It prints as the report of `ensembles info`.

    Attributes
    ----------
    estimator, parameters, call : the class's name, its parameters, and the two as code.
    task, target, classes, rows : what it learned, and from how many rows.
    trees, nodes, depth : its size.
    features : for each column that it expects, its `name`, its `kind` and any `categories`.
    provenance : "grown", "imported", "joined", or for a compressed model "refitted".
    fit : the `notes` that it was saved with, or None.
    intervals : whether it has `predict_interval` or `predict_sets`.
    """

    estimator: str
    task: str
    trees: int
    nodes: int
    depth: int
    rows: int
    target: str | None
    classes: list[Any] | None
    features: list[dict[str, Any]]
    parameters: dict[str, Any]
    provenance: str
    fit: dict[str, Any] | None
    intervals: bool
    call: str

    def to_dict(self) -> dict[str, Any]:
        """Give the report as the JSON values that `ensembles info --json` prints."""
        return as_json(
            {one.name: getattr(self, one.name) for one in fields(self) if one.name != "call"}
        )

    def _lines(self) -> list[Line]:
        task = self.task if self.target is None else f"{self.task} of {quoted(self.target)}"
        size = f"{counted(self.trees, 'tree')}, {counted(self.nodes, 'node')}"
        lines = [
            ("Model", self.call),
            ("Size", f"{size}, depth {self.depth}"),
            ("Task", f"{task}, with classes {listed(self.classes, 8)}" if self.classes else task),
            ("Fitted on", counted(self.rows, "row")),
        ]
        if self.fit:
            said = [
                f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
                for key, value in self.fit.items()
                if value is not None
            ]
            lines.append(("Fit", ", ".join(said)))
        return [*lines, ("Intervals", "ready" if self.intervals else "none")]

    def _appendix(self) -> Appendix:
        rows = [
            ("", feature["name"], feature["kind"], listed(feature.get("categories", ())))
            for feature in self.features
        ]
        return Appendix("Columns that it expects", rows, "<<<<")


def describe(model: Estimator) -> Description:
    """Tell what a fitted tree or forest holds, as `ensembles info` does.

    Parameters
    ----------
    model
        A fitted tree, or an ensemble of our trees.

    Returns
    -------
    Description
        Its size, columns, classes and parameters, and where it came from. It prints as a report.
    """
    fitted = trees_of(model, "describe")
    classes, spelling = fitted.class_names, fitted.schema.spelling
    return Description(
        estimator=type(model).__name__,
        task=task_of(model),
        trees=len(fitted.forest),
        nodes=fitted.forest.n_nodes,
        depth=int(fitted.forest.depths().max()),
        rows=fitted.n_rows,
        target=None if spelling is None else spelling.target,
        classes=classes[0] if len(classes) == 1 else classes or None,
        features=_features(fitted.schema),
        parameters={name: _plain(one) for name, one in model.get_params(deep=False).items()},
        provenance=fitted.provenance.name,
        fit=as_json(fitted.notes),
        intervals=fitted.decision.coverage is not None,
        call=" ".join(repr(model).split()),
    )


def task_of(estimator: Estimator) -> str:
    return next(name for task, name in _TASKS.items() if has_task(estimator, task))


def target_name(X: Any, y: Any) -> str | None:
    """Find the target's name, in the file that X was read from or on y itself."""
    spelling = X.spelling if isinstance(X, SpelledColumns) else None
    return _name_of(y) or (spelling.target if spelling else None)


def _name_of(column: Any) -> str | None:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else repr(value)


def _features(schema: Schema) -> list[dict[str, Any]]:
    features: list[dict[str, Any]] = []
    for j, name in enumerate(schema.names_in_a_file):
        features.append({"name": name, "kind": schema.kind(j)})
        if j in schema.categories:
            features[j]["categories"] = list(map(_plain, schema.categories[j]))
    return features


def _missing_cells(schema: Schema, coded: Array, X: Any) -> int:
    """Count the cells without a value. A rare category has no code, but it is no empty cell."""
    if schema.form is not None:
        return 0
    counts = missing_by_column(coded)
    if schema.pooled and (columns := columns_of(without_index(X, schema.names))) is not None:
        places = schema.places(X, [column.name for column in columns], "the model")
        for j in schema.pooled:
            counts[j] = sum(map(is_missing, columns[places[j]].values.tolist()))
    return int(counts.sum())


def about_the_fit(
    estimator: Estimator, training: Training, X: Any, y: Any, groups: Any
) -> dict[str, Any]:
    """Collect the fields of an `Assessment` that say what was fitted, and on what."""
    model, schema = model_of(estimator), training.schema
    texts = [j for j in schema.categories if schema.kind(j) == "text"]
    many = [j for j in texts if j in schema.pooled or len(schema.categories[j]) >= MANY_LEVELS]
    class_counts = costs = None
    if model.targets.has_classes:
        labels = model.class_names[0]
        counts = np.bincount(training.y[:, 0], minlength=len(labels))
        class_counts = dict(zip(labels, counts.tolist(), strict=True))
        if model.decision.costs is not None:
            pairs = zip(labels, model.decision.costs.tolist(), strict=True)
            costs = {label: cost for label, cost in pairs if cost != 1}
    thetas = model.provenance.known_thetas
    seed: Any = estimator.random_state
    as_sets = getattr(model.recipe.learner, "categorical_features", None) is not None
    family = re.sub("Classifier$|Regressor$", "", type(estimator).__name__)
    return {
        "rows": len(training.y),
        "features": schema.n_features,
        "missing_cells": _missing_cells(schema, training.X, X),
        "target": _name_of(y) or (schema.spelling and schema.spelling.target),
        "task": task_of(estimator),
        "class_counts": class_counts,
        "feature_names": list(schema.all_names),
        "text_features": list(map(schema.name, texts)),
        "method": re.sub("(?<=.)([A-Z])", r"-\1", family).lower(),
        "trees": model.size,
        "seed": thetas[0].whole.seed if thetas else int(seed) if checks.is_integer(seed) else None,
        "balance": any(isinstance(one, BalancedRows) for one in model.recipe.randomizers),
        "costs": costs,
        "groups": _name_of(groups),
        "n_groups": None if training.groups is None else int(training.groups.max()) + 1,
        "categories": "sets" if as_sets else "order",
        "many_levels": list(map(schema.name, many)),
    }
