"""The tables as an ONNX model, in float64.

A runtime may add up the trees of a `TreeEnsemble` in any order. That does no harm to counts. For
shares and numbers the operator only finds each tree's answer, and a `Scan` adds those in order.

ONNX Runtime takes that operator's unlike splits on sets of categories for equal, and merges them.
So trees with sets use the older `TreeEnsembleRegressor`, as `onnx_sets.py` lays them out.
"""

from __future__ import annotations

import itertools
import json
from typing import Any

import numpy as np

from .. import __version__
from ..base.arrays import Array, unit_of
from ..base.checks import LIMIT
from ..base.parallel import slices
from ..data.schema import Schema
from ..forest.forest import owners
from ..model.calibration import STEPS
from .inputs import TIME_UNITS, passed_numbers, plain_label
from .onnx_sets import Chains, n_tests_of_sets
from .source import Exported
from .tables import FlatForest, Outliers

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 21, _ML: 5}, 10  # the first with a TreeEnsemble that gives doubles
_OPSETS_WITH_SETS = _OPSETS | {_ML: 4}  # the last with a TreeEnsembleRegressor
_MOST_IN_FLOAT32 = 2**24  # whole numbers, which is all that that operator is asked for
_SPLITS_A_GROUP, _MOST_GROUPS = 2**13, 32
_AT_MOST = 0  # its mode of comparing
_MOST_BYTES = 2**31 - 1  # of a protocol buffer
_SPLIT_BYTES = 60  # at most, with the leaf that each split adds
_CHAIN_BYTES = 50  # at most, for each test and leaf of trees with sets


class _Graph:
    """Each operator is added as it is called for, and returns the name of its result."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError as error:
            raise ImportError(
                "an export to .onnx needs the package onnx: pip install onnx"
            ) from error
        self.helper, self.tensor = onnx.helper, onnx.numpy_helper.from_array
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = itertools.count()

    def apply(self, operator: str, *inputs: Any, result: str = "", **attributes: Any) -> str:
        """An input is the name of a result, or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = result or f"{operator}_{next(self._names)}"
        self.nodes.append(self.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self.constants)}"
        kind = {"f": np.float64, "b": np.bool_}.get(array.dtype.kind, np.int64)
        self.constants.append(self.tensor(array.astype(kind), name))
        return name

    def declare(self, name: str, kind: type, shape: list[Any]) -> Any:
        return self.helper.make_tensor_value_info(name, self.type_code(kind), shape)

    def type_code(self, kind: type) -> int:
        return self.helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def onnx_file(tables: FlatForest) -> Exported:
    graph, schema = _Graph(), tables.model.schema
    n_features, width = schema.n_features, 1 if tables.classes is None else len(tables.classes)
    _check_size(tables, width)

    coded = features = _with_codes(graph, schema, _without_missing_numbers(graph, schema))
    if tables.n_axes:
        features = _with_axes(graph, tables, coded)
    answers = sums = (_trees_with_sets if tables.n_sets else _trees)(graph, tables, features)
    if not tables.only_counts:
        sums = _add_in_order(graph, answers, _answer_rows(tables, width))
    means = graph.apply("Div", sums, float(tables.model.size))
    if tables.classes is not None:
        outputs = _classes(graph, tables, answers, means)
    else:
        name = "prediction" if tables.outliers is None else "path_length"
        graph.apply("Squeeze", means, [1], result=name)
        outputs = [graph.declare(name, np.float64, ["rows"])]
        if tables.outliers is not None:
            outputs = _outliers(graph, tables.outliers) + outputs
        if tables.widths:
            outputs += _interval(graph, tables, coded, answers, means)

    helper, inputs = graph.helper, [graph.declare("X", np.float64, ["rows", n_features])]
    opsets = _OPSETS_WITH_SETS if tables.n_sets else _OPSETS
    model = helper.make_model(
        helper.make_graph(graph.nodes, tables.method, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=_IR_VERSION,
        producer_name="theta-ensembles",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(tables))
    content = model.SerializeToString()
    return Exported(tables, content, len(content))


def _check_size(tables: FlatForest, width: int) -> None:
    n_bytes = 0 if tables.only_counts else 8 * tables.n_answers * width
    if tables.n_sets:
        n_bytes += _CHAIN_BYTES * (2 * tables.n_splits + n_tests_of_sets(tables))
    else:
        n_bytes += _SPLIT_BYTES * tables.n_splits
    is_countable = not tables.n_sets or max(tables.n_answers, tables.model.size) <= _MOST_IN_FLOAT32
    if n_bytes > _MOST_BYTES or not is_countable:
        raise ValueError("this model could exceed the 2 GB of an ONNX file: export fewer trees")


def _classes(graph: _Graph, tables: FlatForest, answers: str, shares: str) -> list[Any]:
    """Return the outputs of a classifier, as its `Decision` makes them."""
    apply, arrays, width = graph.apply, tables.arrays, len(np.asarray(tables.classes))
    weights = probabilities = shares
    if "calibration" in arrays:
        weights = _weights(graph, arrays["calibration"], shares, width)
        total = apply("Gather", apply("CumSum", weights, 1), [-1], axis=1)
        probabilities = apply("Div", weights, total)
    apply("Identity", probabilities, result="probabilities")
    most = shares
    if tables.winner == "stakes":
        most = apply("Mul", weights, arrays["cost"]) if "cost" in arrays else weights
    elif tables.winner == "votes" and not tables.only_counts:
        most = _add_in_order(graph, answers, np.eye(width)[arrays["answer_vote"]])
    apply("ArgMax", most, result="prediction", axis=1, keepdims=0)
    return [
        graph.declare("prediction", np.int64, ["rows"]),
        graph.declare("probabilities", np.float64, ["rows", width]),
    ]


def _interval(graph: _Graph, tables: FlatForest, X: str, answers: str, means: str) -> list[Any]:
    """Return the outputs `low` and `high`."""
    apply, values = graph.apply, tables.arrays["answer_value"]
    unit, reach = float(unit_of(np.ptp(values))), ""  # in this unit no square overflows
    each = apply("Gather", values, apply("Cast", answers, to=graph.type_code(np.int64)))
    distances = apply("Div", apply("Sub", each, means), unit)
    variance = apply("ReduceMean", apply("Mul", distances, distances), [1], keepdims=0)
    deviation = apply("Mul", apply("Sqrt", variance), unit)
    for column, last, slope, constant, _ in reversed(tables.widths):
        own = apply("Add", apply("Mul", deviation, slope), constant)
        if column is not None:
            own = apply(
                "Where", apply("Greater", apply("Gather", X, column, axis=1), last), own, reach
            )
        reach = own
    least = -np.inf if tables.widths[-1].least is None else tables.widths[-1].least
    for name, operator in ("low", "Sub"), ("high", "Add"):
        apply("Max", apply(operator, "prediction", reach), least, result=name)
    return [graph.declare(name, np.float64, ["rows"]) for name in ("low", "high")]


def _weights(graph: _Graph, table: Array, shares: str, n_classes: int) -> str:
    """Do what `Calibration.weigh` does."""
    apply, whole = graph.apply, graph.type_code(np.int64)
    x = apply("Mul", shares, float(STEPS**2))
    passed = apply("GreaterOrEqual", apply("Unsqueeze", x, [2]), np.arange(1.0, STEPS) ** 2)
    step = apply("ReduceSum", apply("Cast", passed, to=whole), [2], keepdims=0)
    first = apply("Add", step, (STEPS + 1) * np.arange(n_classes))
    low = apply("Gather", table.astype(float), first)
    rise = apply("Gather", np.diff(table.astype(float)), first)
    steps = np.arange(float(STEPS))
    along = apply("Sub", x, apply("Gather", steps**2, step))
    along = apply("Div", along, apply("Gather", 2 * steps + 1, step))
    return apply("Add", low, apply("Mul", rise, along))


def _outliers(graph: _Graph, outliers: Outliers) -> list[Any]:
    """Return the outputs that follow from the path length."""
    apply = graph.apply
    apply("Where", apply("Less", "path_length", outliers.normal_length), -1, 1, result="prediction")
    exponent = apply("Div", "path_length", -outliers.typical_length)
    apply("Neg", apply("Pow", 2.0, exponent), result="score_samples")
    return [
        graph.declare("prediction", np.int64, ["rows"]),
        graph.declare("score_samples", np.float64, ["rows"]),
    ]


def _metadata(tables: FlatForest) -> dict[str, str]:
    schema = tables.model.schema
    columns = range(schema.n_features)
    facts: dict[str, Any] = {
        "feature_names": [schema.name(j) for j in columns],
        "categories": {
            schema.name(j): list(map(plain_label, known)) for j, known in schema.categories.items()
        },
        "other": {schema.name(j): len(schema.categories[j]) for j in schema.with_other},
        "times": {schema.name(j): TIME_UNITS[kind] for j, kind in schema.times.items()},
    }
    if tables.confidence is not None:
        facts["confidence"] = tables.confidence
    if tables.classes is not None:
        facts["classes"] = list(map(plain_label, tables.classes))
    return {key: json.dumps(value) for key, value in facts.items()}


def _without_missing_numbers(graph: _Graph, schema: Schema) -> str:
    """Put NaN in X for each number that stands for a missing value."""
    X, holds_numbers = "X", np.isin(range(schema.n_features), schema.number_columns)
    for number in schema.missing_numbers:
        is_missing = graph.apply("Equal", X, np.where(holds_numbers, number, np.nan))
        X = graph.apply("Where", is_missing, np.nan, X)
    return X


def _with_codes(graph: _Graph, schema: Schema, X: str) -> str:
    """Put in X the code of each category that is a number, and that of a new one for others."""
    for j, numbers in passed_numbers(schema, np.dtype(float)).items():
        column = graph.apply("Gather", X, [j], axis=1)
        codes = graph.apply(
            "LabelEncoder",
            column,
            domain=_ML,
            keys_tensor=graph.tensor(numbers),
            values_tensor=graph.tensor(np.arange(len(numbers), dtype=float)),
            default_tensor=graph.tensor(np.array([schema.code_of_new(j)])),
        )
        if j in schema.with_other:
            codes = graph.apply("Where", graph.apply("IsNaN", column), np.nan, codes)
        X = graph.apply("Where", np.arange(schema.n_features) == j, codes, X)
    return X


def _with_axes(graph: _Graph, tables: FlatForest, X: str) -> str:
    """Append the rotated axes to X. All axes add their k-th term together."""
    arrays, apply = tables.arrays, graph.apply
    z = apply("Div", apply("Sub", apply("Div", X, 2.0), arrays["centre"]), arrays["spread"])
    z = apply("Where", apply("IsNaN", X), 0.0, apply("Clip", z, -LIMIT, LIMIT))
    starts = arrays["axis_start"].astype(np.int64)
    sizes, axes = np.diff(starts), ""
    # An axis that has run out of terms adds the last one here, which is 0.
    features, weights = np.append(arrays["term_feature"], 0), np.append(arrays["term_weight"], 0.0)
    for k in range(max(sizes.max(), 1)):
        terms = np.where(k < sizes, starts[:-1] + k, -1)
        term = apply("Mul", apply("Gather", z, features[terms], axis=1), weights[terms])
        axes = apply("Add", axes, term) if axes else term
    return apply("Concat", X, axes, axis=1)


def _trees(graph: _Graph, tables: FlatForest, features: str) -> str:
    """Give (rows, classes) of counts if those suffice, or else (rows, trees) of answers."""
    if tables.only_counts:
        return _some_trees(graph, tables, features, slice(None))
    # The runtime sends all rows down one operator's trees before the next's, so that a group of
    # large trees stays in the processor's cache.
    n_groups = min(tables.n_splits // _SPLITS_A_GROUP + 1, _MOST_GROUPS)
    groups = slices(tables.model.size, -(-tables.model.size // n_groups))
    answers = [_some_trees(graph, tables, features, trees) for trees in groups]
    return graph.apply("Concat", *answers, axis=1)


def _some_trees(graph: _Graph, tables: FlatForest, features: str, trees: slice) -> str:
    """Do so by one operator, for these trees. Their splits are neighbours, and are renumbered."""
    roots = tables.arrays["root"].astype(np.int64)
    start, stop, _ = trees.indices(len(roots))
    first, end = (int(roots[tree:].min(initial=tables.n_splits)) for tree in (start, stop))
    n_splits = end - first

    def renumbered(links: Array) -> Array:
        links = links.astype(np.int64)
        return np.where(links < tables.n_splits, links - first, links - tables.n_splits + n_splits)

    by_split = "feature", "threshold", "missing_right", "left", "right"
    arrays = {name: tables.arrays[name][first:end] for name in by_split}
    arrays |= {side: renumbered(arrays[side]) for side in ("left", "right")}
    roots, feature = renumbered(roots[trees]), arrays["feature"].astype(np.int64)
    split_roots = np.flatnonzero(roots < n_splits)
    tree = split_roots[np.searchsorted(roots[split_roots], np.arange(n_splits), "right") - 1]

    # A tree that is one leaf must be written as a split with that leaf on both sides.
    bare = np.flatnonzero(roots >= n_splits)
    children = np.stack([np.append(arrays[side], roots[bare]) for side in ("left", "right")])
    tree, feature = np.append(tree, bare), np.pad(feature, (0, len(bare)))
    roots[bare] = n_splits + np.arange(len(bare))

    # A leaf of the operator is an answer, with its tree if that is its target.
    is_leaf = children >= n_splits
    leaf_tree = 0 if tables.only_counts else np.broadcast_to(tree, children.shape)[is_leaf]
    keys = leaf_tree * tables.n_answers + (children[is_leaf] - n_splits)
    leaves, children[is_leaf] = np.unique(keys, return_inverse=True)
    if tables.only_counts:
        n_targets, targets, weights = tables.n_answers, leaves, np.ones(len(leaves))
    else:
        n_targets, (targets, weights) = len(roots), np.divmod(leaves, tables.n_answers)

    # ONNX Runtime 1.23 takes a split for a leaf if its children have one number. Copy such a leaf.
    node = np.flatnonzero(children[0] == children[1])
    side = is_leaf[1, node].astype(np.intp)
    copied, children[side, node] = children[side, node], len(targets) + np.arange(len(node))
    targets, weights = np.append(targets, targets[copied]), np.append(weights, weights[copied])
    return graph.apply(
        "TreeEnsemble",
        features,
        domain=_ML,
        n_targets=n_targets,
        tree_roots=roots.tolist(),
        nodes_featureids=feature.tolist(),
        nodes_modes=graph.tensor(np.full(len(feature), _AT_MOST, np.uint8)),
        nodes_splits=graph.tensor(np.pad(arrays["threshold"], (0, len(bare)))),
        nodes_missing_value_tracks_true=np.pad(
            1 - arrays["missing_right"], (0, len(bare))
        ).tolist(),
        nodes_truenodeids=children[0].tolist(),
        nodes_trueleafs=is_leaf[0].astype(int).tolist(),
        nodes_falsenodeids=children[1].tolist(),
        nodes_falseleafs=is_leaf[1].astype(int).tolist(),
        leaf_targetids=targets.tolist(),
        leaf_weights=graph.tensor(weights.astype(np.float64)),
    )


def _trees_with_sets(graph: _Graph, tables: FlatForest, features: str) -> str:
    """Give what `_trees` gives, for trees with sets."""
    apply, chains = graph.apply, Chains.of(tables)
    codes = apply("Gather", features, chains.sources, axis=1)
    # A fraction is in no set, and must not be rounded into one by the shift.
    codes = apply("Where", apply("Less", apply("Floor", codes), codes), -1.0, codes)
    is_leaf = chains.answer >= 0
    trees, answers = chains.tree[is_leaf], chains.answer[is_leaf]
    if tables.only_counts:
        n_targets, targets, weights = tables.n_answers, answers, np.ones(len(answers))
    else:
        n_targets, targets, weights = tables.model.size, trees, answers
    found = apply(
        "TreeEnsembleRegressor",
        apply("Concat", features, apply("Add", codes, chains.shifts), axis=1),
        domain=_ML,
        n_targets=n_targets,
        nodes_treeids=chains.tree.tolist(),
        nodes_nodeids=chains.place.tolist(),
        nodes_modes=chains.mode.tolist(),
        nodes_featureids=chains.feature.tolist(),
        nodes_values_as_tensor=graph.tensor(chains.value),
        nodes_missing_value_tracks_true=chains.missing_is_true.tolist(),
        nodes_truenodeids=chains.if_true.tolist(),
        nodes_falsenodeids=chains.if_false.tolist(),
        target_treeids=trees.tolist(),
        target_nodeids=chains.place[is_leaf].tolist(),
        target_ids=targets.tolist(),
        target_weights_as_tensor=graph.tensor(weights.astype(np.float64)),
    )
    return apply("Cast", found, to=graph.type_code(np.float64))


def _answer_rows(tables: FlatForest, width: int) -> Array:
    """Return each answer's shares, or its number: (answers, width)."""
    arrays = tables.arrays
    if tables.classes is None:
        return arrays["answer_value"][:, None]
    rows = np.zeros((tables.n_answers, width))
    answer = owners(np.diff(arrays["answer_start"]))
    rows[answer, arrays["share_class"]] = arrays["share"]
    return rows


def _add_in_order(graph: _Graph, answers: str, rows: Array) -> str:
    """Return the sums of `rows[answers]`, tree after tree: (rows, width)."""
    helper, apply, width = graph.helper, graph.apply, rows.shape[1]
    own = f"_{len(graph.constants)}"  # no name may come twice in a file
    table, answer, term, total, next_total = (
        name + own for name in ("answer_rows", "answer", "term", "sum", "next_sum")
    )
    graph.constants.append(graph.tensor(rows, table))
    step = helper.make_graph(
        [
            helper.make_node("Gather", [table, answer], [term]),
            helper.make_node("Add", [total, term], [next_total]),
        ],
        "one_tree",
        [
            graph.declare(total, np.float64, ["rows", width]),
            graph.declare(answer, np.int64, ["rows"]),
        ],
        [graph.declare(next_total, np.float64, ["rows", width])],
    )
    by_tree = apply("Transpose", apply("Cast", answers, to=graph.type_code(np.int64)))
    zeros = apply("Expand", 0.0, apply("Concat", apply("Shape", "X", end=1), [width], axis=0))
    return apply("Scan", zeros, by_tree, body=step, num_scan_inputs=1)
