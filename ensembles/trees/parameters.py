"""What kind of tree to grow. Each parameter is declared here, and checked here."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

from ..base import checks
from ..base.aliases import ColumnLike
from ..base.checks import LARGEST
from .criteria import CRITERIA

ClassWeight: TypeAlias = str | Mapping[Any, float] | Sequence[Mapping[Any, float]] | None


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class GrowthParameters:
    """What every tree and forest takes. The estimators inherit these fields."""

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class SplitParameters:
    """What trees take whose splits are on the columns of X, and serve a target."""

    categorical_features: str | ColumnLike | None = "from_dtype"
    min_samples_level: int = 5
    monotonic_cst: ColumnLike | Mapping[Any, int] | None = None
    ccp_alpha: float = 0.0
    candidates: str = "shuffled"
    grower: type | None = None


class Settings(NamedTuple):
    """The parameters for one member: checked, with fractions resolved, for either grower."""

    criterion: str
    splitter: str
    max_features: int
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    min_samples_level: int


@dataclass(eq=False, kw_only=True)
class TreeSpec(GrowthParameters, SplitParameters):
    """All of a tree's parameters, as users give them. A method sets the defaults of these."""

    criterion: str
    splitter: str = "best"
    max_features: int | float | str | None = None
    class_weight: Any = None  # "balanced" counts the training set, "balanced_subsample" the bag

    @classmethod
    def of(cls, estimator: Any, **fixed: Any) -> TreeSpec:
        """Take whichever of these parameters the estimator has."""
        names = [field.name for field in fields(cls) if hasattr(estimator, field.name)]
        own = {name: getattr(estimator, name) for name in names}
        own.setdefault("categorical_features", None)  # a method without it cuts codes in order
        return cls(**copy.deepcopy(own) | fixed)  # their owner may edit them later

    def check(self, has_classes: bool, n_features: int) -> None:
        self.settings(has_classes, 1, n_features)
        checks.number("ccp_alpha", self.ccp_alpha, 0)
        if checks.is_integer(self.max_features):
            checks.sample_size("max_features", self.max_features, n_features)

    def settings(self, has_classes: bool, n_rows: int, n_columns: int) -> Settings:
        """Resolve the parameters for a member that drew this many rows and columns."""
        criteria = [name for name, kind in CRITERIA.items() if kind.for_classes == has_classes]
        min_leaf = _rows("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        min_split = _rows("min_samples_split", self.min_samples_split, 2, n_rows)
        return Settings(
            criterion=checks.choice("criterion", self.criterion, criteria),
            splitter=checks.choice("splitter", self.splitter, ("best", "random")),
            max_features=self.n_candidates(n_columns),
            max_depth=_limit("max_depth", self.max_depth, 1),
            min_samples_split=max(min_split, 2 * min_leaf),
            min_samples_leaf=min_leaf,
            min_weight_fraction_leaf=checks.number(
                "min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5
            ),
            max_leaf_nodes=_limit("max_leaf_nodes", self.max_leaf_nodes, 2),
            min_impurity_decrease=checks.number(
                "min_impurity_decrease", self.min_impurity_decrease, 0
            ),
            min_samples_level=checks.integer(
                "min_samples_level", self.min_samples_level, 0, LARGEST
            ),
        )

    @property
    def depends_on_bag_size(self) -> bool:
        return any(map(checks.is_fraction, (self.min_samples_leaf, self.min_samples_split)))

    @property
    def grows_fully(self) -> bool:
        """Whether only pure nodes are leaves, as far as the features allow."""
        unlimited = vars(TreeSpec(criterion=self.criterion))
        return not self.ccp_alpha and all(
            vars(self)[limit.name] == unlimited[limit.name] for limit in fields(GrowthParameters)
        )

    def n_candidates(self, n_columns: int) -> int:
        wanted = self.max_features
        if wanted is None:
            return n_columns
        if isinstance(wanted, str):
            root = checks.choice("max_features", wanted, ("sqrt", "log2")) == "sqrt"
            return max(1, math.isqrt(n_columns) if root else n_columns.bit_length() - 1)
        if checks.is_integer(wanted) and wanted > n_columns:  # a member with few columns
            return n_columns
        return checks.sample_size("max_features", wanted, n_columns)


class IsolationSpec(TreeSpec):
    """A tree whose leaves answer their path length, and not the mean of a target."""


def _limit(name: str, value: Any, least: int) -> int | None:
    return None if value is None else min(checks.integer(name, value, least), LARGEST)


def _rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if checks.is_fraction(value) and 0 < value <= 1:
        return max(least, math.ceil(value * n_rows))
    if checks.is_integer(value) and value >= least:
        return min(int(value), LARGEST)
    raise ValueError(
        f"{name} must be a count from {least} up or a fraction in (0, 1], not {value!r}"
    )
