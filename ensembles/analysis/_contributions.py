"""Why this prediction: each feature's share of its distance from the average one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks, html
from ..base.arrays import Array, read_only
from ..data.schema import Schema
from ..data.training import Task
from ..forest.forest import Forest
from ..forest.inspection import NodeArrays
from ..model.contributions import expected_values, mean_contributions, one_output
from ..model.holder import (
    SUPERVISED,
    refuse_rotations,
    threads_of,
    trees_of,
    votes_hard,
)
from ..model.model import Model

_MOST_CELLS = 2**29  # 4 GiB
_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Contributions:
    """The result of `contributions`. `base + values.sum(axis=1)` is `prediction`, up to rounding.

    Attributes
    ----------
    values : shape (rows, features), or for a classifier (rows, features, classes).
    base : the prediction when no feature is known; for a classifier, one for each class.
    prediction : what `predict` gives; for a classifier `predict_proba`, and for an isolation forest
        the mean path length.
    X : the rows as the trees saw them, with categories as codes.
    feature_names : the names of its columns.
    categories : for each column that has categories, by its number, those that the codes stand for.
    classes : the labels of the last axis; None for a regressor.
    """

    values: Array
    base: Any
    prediction: Array
    X: Array
    feature_names: tuple[str, ...]
    categories: dict[int, tuple[Any, ...]]
    classes: Array | None

    def largest(self, row: int, n: int = 3, label: Any = None) -> list[tuple[str, float]]:
        """One row's `n` largest contributions by size, as (feature, contribution).

        For a classifier they are to the class `label`, by default the one that is predicted.
        """
        values = self.values.T[self.class_index(row, label)][:, row]
        top = np.argsort(-np.abs(values), kind="stable")[: checks.integer("n", n, 1)]
        return [(self.feature_names[j], float(values[j])) for j in top]

    def class_index(self, row: int, label: Any = None) -> tuple[int, ...]:
        """The place of `label`, or of the row's predicted class; empty for a regressor."""
        checks.integer("row", row, -len(self.values), len(self.values) - 1)
        if self.classes is None:
            if label is not None:
                raise ValueError("a regressor has no classes: leave out label")
            return ()
        if label is None:
            return (int(self.prediction[row].argmax()),)
        labels = self.classes.tolist()
        if label not in labels:
            raise ValueError(f"label must be one of the classes, {labels[:20]}; not {label!r}")
        return (labels.index(label),)

    def _rows(self, n_rows: int) -> list[list[str]]:
        rows = []
        for row in range(min(n_rows, len(self.values))):
            at = self.class_index(row)
            answer = f"{self.prediction[row, *at]:.4g}"
            if self.classes is not None:
                answer = f"{self.classes[at]} {answer}"
            reasons = ", ".join(f"{name} {value:+.3g}" for name, value in self.largest(row))
            rows.append([str(row), answer, f"{np.asarray(self.base)[at]:.4g}", reasons])
        return rows

    def _notes(self) -> list[str]:
        n_more = len(self.values) - _ROWS_SHOWN
        return [f"and {n_more} more"] if n_more > 0 else []

    def __repr__(self) -> str:
        rows = [_HEADER, *self._rows(_ROWS_SHOWN)]
        widths = [max(len(row[k]) for row in rows) for k in range(3)]
        lines = ["  ".join([*map(str.rjust, row, widths), row[3]]) for row in rows]
        return "\n  ".join(["Contributions", *lines, *self._notes()])

    def _repr_html_(self) -> str:
        return html.table("Contributions", _HEADER, self._rows(_ROWS_SHOWN), self._notes())


_HEADER = ["row", "prediction", "base", "largest contributions"]


def contributions(model: Any, X: Any, *, output: int | None = None) -> Contributions:
    """Share out each prediction among the features: exact path-dependent TreeSHAP.

    These are the Shapley values (Lundberg et al. 2020) of the game in which a row obeys the splits
    on known features, and at any other goes both ways, as the training rows did. They add up to the
    prediction, or for a classifier to `predict_proba`. They describe the model, not causes in the
    world, and features that carry the same information share the credit. In an isolation
    forest they add up to the path length, so the most negative one is why a row is an outlier.

    `model` is a fitted tree or ensemble of our trees, without rotations. With several outputs, name
    one by its number. The time grows with rows x nodes x depth, and the model's `n_jobs` is used.
    """
    fitted, output = _explained(model, output, "contributions")
    forest, schema = one_output(fitted, output, votes_hard(model)), fitted.schema
    table = schema.read(X, type(model).__name__)
    if table.size * forest.n_slots > _MOST_CELLS:
        most = _MOST_CELLS // (schema.n_features * forest.n_slots)
        raise ValueError(f"the contributions would take over 4 GiB: pass {most} rows at a time")
    table = np.array(table, float, order="C")  # a copy, which the result keeps
    values, base = mean_contributions(forest, table, threads_of(model)), expected_values(forest)
    means = fitted.by_rows(lambda block: fitted.means(block, votes_hard(model)), table, None)
    prediction = means[:, fitted.targets.slots[output]]
    columns = (
        read_only(table),
        tuple(map(schema.name, range(schema.n_features))),
        {**schema.categories},
    )
    if not forest.has_classes:
        values, prediction = read_only(values[..., 0]), read_only(prediction[:, 0])
        return Contributions(values, float(base[0]), prediction, *columns, None)
    values, base, prediction, classes = map(
        read_only, (values, base, prediction, fitted.targets.classes[output])
    )
    return Contributions(values, base, prediction, *columns, classes)


def to_shap(model: Any, *, output: int | None = None) -> dict[str, Any]:
    """The trees in the form that `shap.TreeExplainer` takes, for its plots and its other games.

    It explains `predict`, or a classifier's `predict_proba`. Give the explainer numbers:
    `model.encode(X)`, if X has text or categories. That form has only thresholds, so a model is
    refused whose sets of categories no threshold gives, or whose categories are numbers.
    """
    fitted, output = _explained(model, output, "to_shap")
    forest = one_output(fitted, output, votes_hard(model))
    _refuse_coded_numbers(fitted.schema)
    return {
        "trees": [_shap_tree(tree, len(forest), fitted.schema) for tree in forest],
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
        "tree_output": "probability" if forest.has_classes else "raw_value",
    }


def _no_shap_form_error(cause: str, step: str) -> ValueError:
    return ValueError(
        f"{cause}: {step}. Or, for shap's plots, take c = ensembles.contributions(model, X) and "
        "shap.Explanation(c.values, c.base, c.X, feature_names=c.feature_names)"
    )


def _refuse_coded_numbers(schema: Schema) -> None:
    if (j := schema.column_of_coded_numbers()) is not None:
        raise _no_shap_form_error(
            f"the categories of {schema.name(j)!r} are numbers, which shap would take for codes",
            "fit on that column as plain numbers",
        )


def _shap_tree(tree: Forest, n_trees: int, schema: Schema) -> dict[str, Array]:
    """All arrays are new, since shap writes to them."""
    nodes = NodeArrays(tree)
    left, right = nodes.children_left.copy(), nodes.children_right.copy()
    default, thresholds = np.where(nodes.missing_go_to_left, left, right), nodes.threshold.copy()
    for node in np.flatnonzero(tree.is_set).tolist():
        levels, n_levels = tree.levels(node), len(schema.categories[int(tree.feature[node])])
        if levels[-1] == len(levels) - 1:  # the first few categories
            thresholds[node] = len(levels) - 0.5
        elif levels[0] == n_levels - len(levels):  # the last few
            thresholds[node], left[node], right[node] = levels[0] - 0.5, right[node], left[node]
        else:
            raise _no_shap_form_error(
                "shap's form for trees has no splits on sets of categories",
                "fit with categorical_features=None",
            )
    return {
        "children_left": left,
        "children_right": right,
        "children_default": default,
        "features": nodes.feature.copy(),
        "thresholds": thresholds,
        "values": tree.node_values() / n_trees,
        "node_sample_weight": tree.weight.copy(),
    }


def _explained(estimator: Any, output: int | None, function: str) -> tuple[Model, int]:
    model = trees_of(estimator, function, [*SUPERVISED, Task.OUTLIERS])
    refuse_rotations(model, function)
    return model, model.targets.chosen_output(output)
