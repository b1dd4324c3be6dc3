"""Why this prediction: each feature's share of its distance from the average one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import engine
from ..base import checks
from ..base.aliases import TableLike
from ..base.arrays import Array, as_floats, read_only
from ..base.checks import infinite_value_error
from ..base.parallel import run_all, slices
from ..base.printing import Printout, Result
from ..data.schema import Schema
from ..data.training import Task
from ..forest import shapley
from ..forest.forest import Forest
from ..model.holder import SUPERVISED, ModelHolder, refuse_rotations, threads_of, trees_of
from ..model.model import Model
from .nodes import NodeArrays

_MOST_CELLS = 2**29  # 4 GiB
_ROWS_SHOWN = 10

_A_CELL = 4e-8  # seconds in NumPy, for one node, row, point and output column
_ROWS_A_TASK = 256


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(Result):
    """The result of `contributions`. `base + values.sum(axis=1)` is `prediction`, up to rounding.

    Attributes
    ----------
    values : shape (rows, features), or for a classifier (rows, features, classes).
    base : the prediction when no feature is known; for a classifier, one for each class.
    prediction : what `predict` gives; for a classifier `predict_proba` before any calibration,
        and for an isolation forest the mean path length. A compressed classifier has scores
        here, which rank its classes but do not sum to 1.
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
        """Return one row's `n` largest contributions by size, as (feature, contribution).

        For a classifier they are to the class `label`, by default the one that is predicted.
        """
        values = self.values.T[self.class_index(row, label)][:, row]
        top = np.argsort(-np.abs(values), kind="stable")[: checks.integer("n", n, 1)]
        return [(self.feature_names[j], float(values[j])) for j in top]

    def class_index(self, row: int, label: Any = None) -> tuple[int, ...]:
        """Return the place of `label`, or of the row's predicted class; empty for a regressor."""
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

    def _printout(self) -> Printout:
        rows = []
        for row in range(min(_ROWS_SHOWN, len(self.values))):
            at = self.class_index(row)
            answer = f"{self.prediction[row, *at]:.4g}"
            if self.classes is not None:
                answer = f"{self.classes[at]} {answer}"
            reasons = ", ".join(f"{name} {value:+.3g}" for name, value in self.largest(row))
            rows.append([str(row), answer, f"{np.asarray(self.base)[at]:.4g}", reasons])
        header = ["row", "prediction", "base", "largest contributions"]
        n_more = len(self.X) - len(rows)
        notes = [f"and {n_more} more"] if n_more else []
        return Printout("Contributions", header, rows, notes, alignments=">>><")


def contributions(model: ModelHolder, X: TableLike, *, output: int | None = None) -> Contributions:
    """Share out each prediction among the features: exact path-dependent TreeSHAP.

    These are the Shapley values (Lundberg et al. 2020) of the game in which a row obeys the splits
    on known features, and at any other goes both ways, as the training rows did. They add up to the
    prediction, or to a classifier's uncalibrated shares. They describe the model, not causes in the
    world, and features that carry the same information share the credit. In an isolation
    forest they add up to the path length, so the most negative one is why a row is an outlier.

    The time grows with rows x nodes x depth, and the model's `n_jobs` is used.

    Parameters
    ----------
    model
        A fitted tree or ensemble of our trees, without rotations.
    X
        The rows whose predictions are to be explained.
    output
        The number of one output, if the model has several.

    Returns
    -------
    Contributions
        Its `values` are (rows, features), with a last axis for a classifier's classes. A row's
        values and the `base` add up to its `prediction`.

    Examples
    --------
    >>> from ensembles import RandomForestRegressor, contributions, datasets
    >>> X, y = datasets.make_friedman()
    >>> forest = RandomForestRegressor(5).fit(X, y)
    >>> found = contributions(forest, X[:1])
    >>> bool(abs(found.base + found.values.sum() - forest.predict(X[:1])[0]) < 1e-9)
    True
    """
    fitted, output = _explained(model, output, "contributions")
    forest, schema = one_output(fitted, output, fitted.decision.shares_are_hard), fitted.schema
    table = schema.read(X, type(model).__name__)
    if len(table) * schema.n_features * forest.n_out_columns > _MOST_CELLS:
        most = _MOST_CELLS // (schema.n_features * forest.n_out_columns)
        raise ValueError(f"the contributions would take over 4 GiB: pass {most} rows at a time")
    table = np.array(table, float, order="C")  # a copy, which the result keeps
    values, base = mean_contributions(forest, table, threads_of(model)), expected_values(forest)
    means = fitted.by_rows(
        lambda block: fitted.means(block, fitted.decision.shares_are_hard), table, None
    )
    prediction = means[:, fitted.targets.out_columns[output]]
    columns = (read_only(table), schema.all_names, {j: schema.levels(j) for j in schema.categories})
    if not forest.has_classes:
        values, prediction = read_only(values[..., 0]), read_only(prediction[:, 0])
        return Contributions(values, float(base[0]), prediction, *columns, None)
    values, base, prediction, classes = map(
        read_only, (values, base, prediction, fitted.targets.classes[output])
    )
    return Contributions(values, base, prediction, *columns, classes)


def to_shap(model: ModelHolder, *, output: int | None = None) -> dict[str, Any]:
    """The trees in the form that `shap.TreeExplainer` takes, for its plots and its other games.

    It explains `predict`, or a classifier's uncalibrated shares. Give the explainer numbers:
    `model.encode(X)`, if X has text or categories. That form has only thresholds, so a model is
    refused whose sets of categories no threshold gives, or whose categories are numbers.

    Parameters
    ----------
    model
        A fitted tree or ensemble of our trees, without rotations.
    output
        The number of one output, if the model has several.

    Returns
    -------
    dict
        What to pass to `shap.TreeExplainer` in place of a model.
    """
    fitted, output = _explained(model, output, "to_shap")
    forest = one_output(fitted, output, fitted.decision.shares_are_hard)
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
    """Put one tree in shap's form. All arrays are new, since shap writes to them."""
    nodes = NodeArrays(tree)
    left, right = nodes.children_left.copy(), nodes.children_right.copy()
    default, thresholds = np.where(nodes.missing_go_to_left, left, right), nodes.threshold.copy()
    for node in np.flatnonzero(tree.is_set).tolist():
        levels, n_levels = tree.levels(node), schema.n_levels(int(tree.feature[node]))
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


def one_output(model: Model, output: int, hard: bool) -> Forest:
    """Give the trees with only this output in their leaves; if `hard`, with a 1 for their vote."""
    forest, own = replace(model.forest, inner_values=np.empty(0)), model.targets.out_columns[output]
    if hard:
        votes = forest.votes(output)[forest.is_leaf]
        forest = forest.with_entries(1, votes, np.ones(len(votes)))
    elif model.targets.n_outputs > 1:
        kept = (forest.out_columns >= own.start) & (forest.out_columns < own.stop)
        sizes = np.bincount(forest.entry_nodes()[kept], minlength=forest.n_nodes)[forest.is_leaf]
        forest = forest.with_entries(
            sizes, forest.out_columns[kept] - own.start, forest.values[kept]
        )
    return replace(forest, class_counts=(forest.class_counts[output],))


def mean_contributions(forest: Forest, X: Array, n_threads: int) -> Array:
    """Average over the trees, to (rows, features, output columns). Threads share the rows."""
    if np.isinf(X).any():
        raise infinite_value_error()
    quadrature = shapley.Quadrature.of(forest)
    n_cells = forest.n_nodes * len(X) * len(quadrature.points) * forest.n_out_columns
    if not engine.sum_contributions.uses_kernels(n_cells * _A_CELL):
        n_threads = 1
    means = np.empty((*X.shape, forest.n_out_columns))

    def fill(rows: slice) -> None:
        means[rows] = engine.sum_contributions(forest, as_floats(X[rows]), quadrature) / len(forest)

    run_all(fill, slices(len(X), min(_ROWS_A_TASK, -(-len(X) // n_threads))), n_threads)
    return means


def expected_values(forest: Forest) -> Array:
    """Find the trees' mean answer in each output column when no feature is known."""
    reach = np.ones(forest.n_nodes)
    for splits in forest.splits_by_level():
        left, right = forest.left(splits), forest.right(splits)
        for child in left, right:
            share = forest.weight[child] / (forest.weight[left] + forest.weight[right])
            reach[child] = reach[splits] * share
    weighted = reach[forest.entry_nodes()] * forest.values
    return np.bincount(forest.out_columns, weighted, forest.n_out_columns) / len(forest)
