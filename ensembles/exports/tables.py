"""One output of a model as the flat tables that every target is written from.

Splits are numbered from 0, each before its children, and the *answers* that leaves give follow
them. All pure leaves of a class share one answer, so a fully grown forest needs no table of leaves.

There is one kind of split: a value above the threshold goes right. What else a tree can ask is a
derived feature, numbered after the plain ones. First come the *axes* of rotations. Then come the
*sets* of categories, whose value is 0 for a code in the set and 1 for any other.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.our_stats import stats
from ..estimators.isolation import IsolationForest
from ..estimators.saving import class_name
from ..estimators.single_trees import Tree
from ..estimators.tasks import Predictor
from ..forest.forest import Forest, offsets
from ..model.decision import Decision
from ..model.holder import model_of
from ..model.members import TreeMembers
from ..model.model import Model
from ..trees.isolation import anomaly_scores, typical_length
from .inputs import rounded_thresholds
from .intervals import Width

OF_AXES = ("centre", "spread", "axis_start", "term_feature", "term_weight")
OF_SETS = ("set_feature", "set_start", "set_code")


class Outliers(NamedTuple):
    typical_length: float  # the mean path length whose score is one half
    normal_length: float  # the least that is not an outlier's

    @classmethod
    def of(cls, model: Model) -> Outliers:
        typical = typical_length(model.forest)
        if typical == 0:
            raise ValueError("trees on one row tell no outliers: fit with a larger max_samples")

        def is_normal(bits: int) -> bool:
            length = np.array([bits], np.int64).view(np.float64)
            return bool(-anomaly_scores(length, typical)[0] >= model.decision.offset)

        # Positive doubles are in the order of their bits. `bisect` cannot count so far everywhere.
        low, high = 0, int(np.float64(np.inf).view(np.int64))
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if is_normal(middle) else (middle + 1, high)
        return cls(typical, float(np.int64(low).view(np.float64)))


@dataclass(frozen=True, eq=False)
class FlatForest:
    method: str  # the name of the estimator's class
    model: Model
    classes: Array | None
    outliers: Outliers | None
    alpha: float
    input: np.dtype  # the type of the values in a row
    missing: bool  # whether a row may lack a value
    arrays: dict[str, Array]  # float64, or the narrowest integers
    votes: FlatForest | None = None  # of a lone tree: the same without shares, which is smaller
    confidence: float | None = None  # of a regressor's intervals, if those are asked for
    widths: tuple[Width, ...] = ()

    @classmethod
    def of(
        cls,
        estimator: Any,
        output: int | None,
        alpha: float,
        input: np.dtype,
        missing: bool,
        only_votes: bool = False,
    ) -> FlatForest:
        members, model = _checked_members(estimator), model_of(estimator)
        n_outputs, forest = model.targets.n_outputs, members.forest
        if output is None and n_outputs > 1:
            raise ValueError(
                f"the model has {n_outputs} outputs: export each to its own file, with output="
            )
        output = 0 if output is None else checks.integer("output", output, 0, n_outputs - 1)
        if not 0 < (alpha := checks.number("alpha", alpha, 0, 1)) < 1:
            raise ValueError(f"alpha must be above 0 and below 1, not {alpha}")

        leaves = np.flatnonzero(forest.is_leaf)
        classes = model.targets.classes[output] if model.targets.classes else None
        if classes is None:
            distinct, answers = np.unique(forest.answers(leaves, output), return_inverse=True)
            arrays = {"answer_value": distinct}
        else:
            if model.provenance.are_independent or forest.one_class_a_leaf:
                hard = model.decision.shares_are_hard or only_votes
                answers, arrays = _class_answers(forest, leaves, output, hard)
            else:
                answers, arrays = _weighted_answers(forest)
            if model.provenance.are_independent:
                arrays["least_clear"] = _least_clear(len(forest), alpha)
            arrays |= _decision_arrays(model.decision)

        thresholds = rounded_thresholds(model, input)
        splits, links = _linked_splits(forest, thresholds, answers, missing)
        features, axes = _features_and_axes(members, splits, model.schema.n_features)
        arrays = {"feature": features, **links, **arrays, **axes}
        if forest.has_sets:
            first_set = model.schema.n_features + _n_pieces(axes, "axis_start")
            is_set = forest.is_set[splits]
            numbers, sets = _sets(forest, splits[is_set])
            features[is_set] = first_set + numbers
            arrays |= sets
        narrow = {name: narrowed(array) for name, array in arrays.items()}
        outliers = Outliers.of(model) if isinstance(estimator, IsolationForest) else None
        tables = cls(class_name(estimator), model, classes, outliers, alpha, input, missing, narrow)
        is_lone = model.size == 1 and "least_clear" in arrays and model.decision.takes_leader
        if is_lone and not (tables.only_counts or tables.n_sets or tables.n_axes):
            return replace(tables, votes=cls.of(estimator, output, alpha, input, missing, True))
        return tables

    @property
    def tasks(self) -> list[str]:
        """What the export offers, by the names of its templates."""
        if self.classes is not None:
            return ["classifier", *(["votes"] if "least_clear" in self.arrays else [])]
        if self.outliers is not None:
            return ["regressor", "outliers"]
        return ["regressor", "interval"] if self.widths else ["regressor"]

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers that stood for a missing value at the fit, and that a row can hold."""
        numbers = self.model.schema.missing_numbers if self.missing else ()
        if self.input.kind == "f":
            return [number for number in numbers if abs(number) <= float(np.finfo(self.input).max)]
        limits = np.iinfo(self.input)
        return [
            number for number in numbers if number % 1 == 0 and limits.min <= number <= limits.max
        ]

    def all_arrays(self) -> dict[str, Array]:
        """Give the arrays, with empty ones for the parts that this model lacks."""
        optional = (*OF_AXES, *OF_SETS, "calibration", "cost")
        return dict.fromkeys(optional, np.empty(0, np.uint8)) | self.arrays

    @property
    def n_splits(self) -> int:
        return len(self.arrays["feature"])

    @property
    def n_axes(self) -> int:
        return _n_pieces(self.arrays, "axis_start")

    @property
    def n_sets(self) -> int:
        return _n_pieces(self.arrays, "set_start")

    @property
    def first_set(self) -> int:
        """The number that set 0 has as a feature."""
        return self.model.schema.n_features + self.n_axes

    @property
    def n_answers(self) -> int:
        return len(self.arrays["answer_value" if self.classes is None else "answer_vote"])

    @property
    def only_counts(self) -> bool:
        """Whether every answer is one class for certain, so that counting votes is all it takes."""
        if self.classes is None or self.n_answers != len(self.classes):
            return False
        return bool((self.arrays["share"] == 1).all())

    @property
    def winner(self) -> str:
        """What the predicted class has most of: "votes", "shares" or "stakes"."""
        if not self.model.decision.takes_leader:
            return "stakes"
        return "votes" if self.model.decision.hard or self.only_counts else "shares"

    @property
    def has_weights(self) -> bool:
        """Whether each answer is one class with a weight, as a compressed classifier's are."""
        return self.classes is not None and not self.model.provenance.are_independent


def _decision_arrays(decision: Decision) -> dict[str, Array]:
    """Give the calibration, and the costs unless the leaves have them already."""
    arrays = {}
    if decision.calibration is not None:
        arrays["calibration"] = decision.calibration.weights.ravel()
    if decision.costs is not None and not decision.takes_leader:
        arrays["cost"] = decision.costs
    return arrays


def narrowed(array: Array) -> Array:
    """Return integers in the narrowest type that holds them, unsigned if they can be."""
    if array.dtype.kind == "f":
        return array
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    return array.astype(np.min_scalar_type(min(low, -high - 1) if low < 0 else high))


def _n_pieces(arrays: dict[str, Array], starts: str) -> int:
    return len(arrays[starts]) - 1 if starts in arrays else 0


def _linked_splits(
    forest: Forest, thresholds: Array, answers: Array, missing: bool
) -> tuple[Array, dict[str, Array]]:
    """Return the nodes that can change an answer, and the tables that lead through them."""
    splits, n_nodes = forest.splits, forest.n_nodes
    left, right = np.zeros((2, n_nodes), np.int64)
    left[splits], right[splits] = forest.left(splits), forest.right(splits)

    # No type has a value below all its values. So such a split is mirrored: all values go left.
    mirrored = thresholds == -np.inf
    left, right = np.where(mirrored, right, left), np.where(mirrored, left, right)
    thresholds = np.where(mirrored, np.inf, thresholds)
    missing_right = (forest.missing_right != mirrored) & missing
    never_right = (thresholds == np.inf) & ~missing_right

    # From the leaves up, a split that decides nothing gives way to its left child.
    stand_in, levels = np.arange(n_nodes), forest.splits_by_level()
    stand_in[forest.is_leaf] = n_nodes + answers
    for nodes in reversed(levels):
        left[nodes], right[nodes] = stand_in[left[nodes]], stand_in[right[nodes]]
        idle = nodes[never_right[nodes] | (left[nodes] == right[nodes])]
        stand_in[idle] = left[idle]

    roots = stand_in[forest.roots]
    is_reached = np.zeros(n_nodes + answers.max() + 1, bool)
    is_reached[roots] = True
    for nodes in levels:
        reached = nodes[is_reached[nodes]]
        is_reached[left[reached]] = is_reached[right[reached]] = True

    kept = np.flatnonzero(is_reached[:n_nodes])
    number = np.arange(len(is_reached)) - n_nodes + len(kept)
    number[kept] = np.arange(len(kept))
    return kept, {
        "root": number[roots],
        "threshold": thresholds[kept],
        "missing_right": missing_right[kept],
        "left": number[left[kept]],
        "right": number[right[kept]],
    }


def _sets(forest: Forest, splits: Array) -> tuple[Array, dict[str, Array]]:
    """Return the number of each split's set. Splits that ask the same question share one."""
    known: dict[tuple[int, ...], int] = {}
    questions = ((int(forest.feature[node]), *forest.levels(node).tolist()) for node in splits)
    numbers = np.array([known.setdefault(question, len(known)) for question in questions], np.int64)
    if not known:
        return numbers, {}
    return numbers, {
        "set_feature": np.array([question[0] for question in known]),
        "set_start": offsets(np.array([len(question) - 1 for question in known])),
        "set_code": np.array([code for question in known for code in question[1:]], np.int64),
    }


def _checked_members(estimator: Any) -> TreeMembers:
    name = type(estimator).__name__
    if not isinstance(estimator, Predictor | IsolationForest):
        raise TypeError(
            "export needs a classifier or a regressor of ensembles, or its IsolationForest, "
            f"not a {name}"
        )
    if type(estimator).predict not in (Predictor.predict, Tree.predict, IsolationForest.predict):
        raise TypeError(f"{name} has a predict of its own, which an export could not follow")
    members = model_of(estimator).members
    if not isinstance(members, TreeMembers):
        raise TypeError("export needs members that are our trees: fit with estimator=None")
    return members


def _class_answers(
    forest: Forest, leaves: Array, output: int, hard: bool
) -> tuple[Array, dict[str, Array]]:
    """Number the leaves' answers. Answer k is class k for certain, and mixed leaves follow."""
    n_classes, first_column = forest.class_counts[output], sum(forest.class_counts[:output])
    classes, votes = forest.out_columns.astype(np.int64) - first_column, forest.votes(output)
    node, is_mine = forest.entry_nodes(), (classes >= 0) & (classes < n_classes)
    sizes = np.bincount(node[is_mine], minlength=forest.n_nodes)
    answers, pure = votes.astype(np.int64), np.arange(n_classes)
    is_mixed = (sizes > 1) & (not hard)
    mixed, kept = np.flatnonzero(is_mixed), is_mine & is_mixed[node]
    answers[mixed] = n_classes + np.arange(len(mixed))
    return answers[leaves], {
        "answer_vote": np.concatenate([pure, votes[mixed]]),
        "answer_start": np.cumsum([0, *[1] * n_classes, *sizes[mixed].tolist()]),
        "share_class": np.concatenate([pure, classes[kept]]),
        "share": np.concatenate([np.ones(n_classes), forest.values[kept]]),
    }


def _weighted_answers(forest: Forest) -> tuple[Array, dict[str, Array]]:
    """Number the answers of a compressed model, each of which is one class with a weight."""
    pairs = np.column_stack([forest.out_columns, forest.values])
    distinct, answers = np.unique(pairs, axis=0, return_inverse=True)
    classes = distinct[:, 0].astype(np.int64)
    arrays = {"answer_vote": classes, "answer_start": np.arange(len(classes) + 1)}
    return answers.ravel(), arrays | {"share_class": classes, "share": distinct[:, 1]}


def _features_and_axes(
    members: TreeMembers, splits: Array, n_features: int
) -> tuple[Array, dict[str, Array]]:
    """What each split reads. An axis is a sum of terms, in the order in which the library adds."""
    features = members.forest.feature[splits].astype(np.int64)
    bounds = np.searchsorted(splits, members.forest.starts)
    sizes, sources, weights = [0], [], []
    for t, rotation in enumerate(members.rotations.by_member):
        if rotation is not None:
            own = features[bounds[t] : bounds[t + 1]]
            used, axis = np.unique(own, return_inverse=True)
            own[:] = n_features + len(sizes) - 1 + axis
            terms = np.argsort(rotation.targets, kind="stable")
            terms = terms[np.isin(rotation.targets[terms], used)]
            sizes += np.bincount(rotation.targets, minlength=rotation.width or n_features)[
                used
            ].tolist()
            sources.append(rotation.sources[terms])
            weights.append(rotation.values[terms])
    if members.rotations.scaling is None or len(sizes) == 1:
        return features, {}
    return features, {
        "centre": members.rotations.scaling.centre,
        "spread": members.rotations.scaling.spread,
        "axis_start": np.cumsum(sizes),
        "term_feature": np.concatenate(sources),
        "term_weight": np.concatenate(weights),
    }


def _least_clear(n_members: int, alpha: float) -> Array:
    """Find, by the runner-up's votes, the fewest with which the leader's win is clear."""
    second = np.arange(n_members // 2 + 1)
    difficult, clear = second.copy(), n_members - second + 1  # a tie; more votes than there are
    while (todo := np.flatnonzero(clear - difficult > 1)).size:
        middle = (difficult[todo] + clear[todo]) // 2
        with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
            test = stats.binomial_test(counts=np.stack([middle, second[todo]], 1), alpha=alpha)
        difficult[todo[test.difficult]] = middle[test.difficult]
        clear[todo[~test.difficult]] = middle[~test.difficult]
    return clear
