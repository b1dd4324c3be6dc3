"""What a block of trees is grown from, by either engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data.categories import with_dropped
from ..data.columns import column_number
from ..data.schema import Schema
from ..data.targets import Targets
from ..theta.members import MemberThetas
from ..theta.streams import position_of
from .criteria import ABSOLUTE_ERROR, CRITERIA
from .parameters import Settings, TreeSpec
from .plain import PlainGrower


class Features(NamedTuple):
    """Each array has an entry for every column of X, and is None if it would say nothing."""

    categorical: Array | None = None  # whether its categories are split as sets
    monotonic_cst: Array | None = None  # -1, 0 or 1
    keys: Array | None = None  # its position in a node's streams, from its name
    names: tuple[str, ...] | None = None
    level_keys: list[Array] | None = None  # the same for each of its categories, for random sets
    most_levels: int = 0  # of any categorical column
    other_codes: tuple[int, ...] = ()  # what a dropped category becomes

    @classmethod
    def of(cls, spec: TreeSpec, schema: Schema, targets: Targets) -> Features:
        columns = range(schema.n_features)
        directions = _directions(spec.monotonic_cst, schema, targets)
        # A constrained column has two categories at most, which a threshold divides as well.
        sets = {
            j: schema.levels(j)
            for j in schema.set_columns
            if schema.categories[j] and (directions is None or not directions[j])
        }
        categorical = np.isin(columns, list(sets)) if sets else None
        keys = level_keys = None
        if checks.choice("candidates", spec.candidates, ("shuffled", "keyed")) == "keyed":
            keys = np.array([position_of(schema.name(j)) for j in columns], np.int64)
        if sets and spec.splitter == "random":
            level_keys = [np.fromiter(map(_key_of, sets.get(j, ())), np.int64) for j in columns]
        most_levels = max(map(len, sets.values()), default=0)
        others = tuple(len(schema.categories.get(j, ())) for j in columns) if sets else ()
        return cls(categorical, directions, keys, schema.names, level_keys, most_levels, others)

    @property
    def are_plain(self) -> bool:
        return self.categorical is None and self.monotonic_cst is None and self.keys is None


def _key_of(category: Any) -> int:
    """A category's position in a stream follows from its name, whatever other ones there are."""
    is_whole = isinstance(category, int | float) and 0 <= category < 2**62 and category % 1 == 0
    return int(category) if is_whole else position_of(str(category))


def _directions(given: Any, schema: Schema, targets: Targets) -> Array | None:
    if given is None:
        return None
    if targets.n_outputs > 1:
        raise ValueError(
            "Monotonicity constraints are not supported with multiple outputs: leave out "
            "monotonic_cst, or fit a model for each output"
        )
    if targets.class_counts[0] > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification: leave out "
            "monotonic_cst, or fit each class against the rest"
        )
    if isinstance(given, Mapping):
        by_column, given = given, [0] * schema.n_features
        for column, direction in by_column.items():
            given[column_number("monotonic_cst", column, schema.names, schema.n_features)] = (
                direction
            )
    values = np.asarray(given, object)
    if values.ndim == 1 and len(values) != schema.n_features:
        raise ValueError(
            f"monotonic_cst has shape {len(values)} but the input data X has {schema.n_features} "
            "features: give a direction for each"
        )
    if values.ndim != 1 or not all(np.ndim(one) == 0 and one in (-1, 0, 1) for one in values):
        raise ValueError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1, or a dict of those by "
            f"column; but got {given!r:.200}"
        )
    directions = values.astype(np.int64)
    for column in schema.set_columns:
        if directions[column] and (schema.n_levels(column) > 2 or column in schema.with_other):
            raise ValueError(
                f"the categories of {schema.name(column)!r} have no order, so it cannot be in "
                "monotonic_cst: make it an ordered category, or set categorical_features=None to "
                "take the alphabet's order"
            )
    return directions if directions.any() and targets.class_counts[0] != 1 else None


class Plan(NamedTuple):
    """Each array has a row for each member of the list of θ, or one row for all."""

    thetas: MemberThetas
    settings: Settings
    class_counts: tuple[int, ...]  # for each output; 0 for regression
    y: Array  # (members, outputs, rows): uint32 output columns of classes, or float64 targets
    counts: Array  # uint32 (members, rows): how often each row was drawn
    weights: Array  # float64 (members, rows); (1, 0) if all are 1
    columns: Array  # (members, columns): the features that it may use
    weight_unit: float  # what a weight of 1 stands for
    target_unit: float  # and a target of 1
    features: Features = Features()
    grower: type[PlainGrower] | None = None  # the user's own
    dropped: Sequence[Array] | None = None  # for each member, the cells in which it sees "other"
    filling: tuple[Array, Array] | None = None  # `counts` and `weights` for honest trees' leaves

    def in_leaves(self) -> tuple[Array, Array]:
        """Give how often each row is in a leaf, and its whole weight there: (members, rows)."""
        counts, weights = self.filling or (self.counts, self.weights)
        return counts, counts * (weights if weights.size else 1.0)

    def as_seen(self, X: Array, t: int) -> Array:
        """Return the training table as member t sees it."""
        if self.dropped is None:
            return X
        return with_dropped(X, self.dropped[t], self.features.other_codes)

    @property
    def has_classes(self) -> bool:
        return any(self.class_counts)

    @property
    def has_medians(self) -> bool:
        return CRITERIA[self.settings.criterion].code == ABSOLUTE_ERROR

    @property
    def needs_extras(self) -> bool:
        """Whether it takes the larger of the two kernels that grow."""
        return self.has_medians or not self.features.are_plain
