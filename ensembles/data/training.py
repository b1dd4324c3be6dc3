"""A checked training set, the view that randomizers get of it, and the digests that identify it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Opaque, read_only
from ..base.checks import LARGEST, infinite_value_error
from ..base.parallel import slices
from ..base.sparse import MAX_DENSE_CELLS, SparseTable
from ..forest.rotations import Scaling
from ..theta import MemberTheta, Stream
from ..theta.streams import GOLDEN, mix
from ..theta.theta import hand_draws
from .given import GivenTable
from .schema import Schema
from .targets import Targets, check_weights, group_codes, id_positions

Digesting = Callable[[Array], tuple[int, bool, bool]]
_AT_ONCE = 2**18  # numbers, which bounds the scratch space


class NeedsData(ValueError):
    """A draw depends on training data that is not at hand."""


class Data:
    """The training data, read-only, as a randomizer sees it: `X`, `y`, `groups` and their sizes.

    For a classifier `y` holds positions in `classes`, and so must the labels that are drawn. A draw
    that reads only `n_rows`, `n_features` and `classes` shows in `member.draws`; any other is
    recomputed by `member.draws_on(X, y)`.

    Attributes
    ----------
    n_rows, n_features
        The shape of `X`.
    classes
        The sorted labels, or None if there are none.
    many_levels
        The names, by position, of the columns in which a category can be dropped.
    """

    def __init__(
        self,
        n_rows: int,
        n_features: int,
        classes: Array | None,
        class_counts: tuple[int, ...],
        many_levels: dict[int, str] | None = None,
        **given: Any,
    ) -> None:
        self.n_rows, self.n_features = n_rows, n_features
        self.classes = None if classes is None else read_only(classes)
        self.class_counts = class_counts  # for each output; 0 for regression
        self.many_levels = many_levels or {}
        self._given = given

    def _get(self, name: str) -> Any:
        if name not in self._given:
            raise NeedsData(name)
        return None if self._given[name] is None else read_only(self._given[name])

    @property
    def X(self) -> Array:
        """The features, as float64, with categories coded. A sparse table is made dense."""
        return self._coded if isinstance(self._given.get("X"), Opaque) else self._get("X")

    @cached_property
    def _coded(self) -> Array:
        table = self._given["X"]
        coded = Schema.learn(table.X)[1] if isinstance(table, GivenTable) else table
        return read_only(np.asarray(coded))

    @property
    def y(self) -> Array:
        """Class codes or targets: a vector, or a column for each of several outputs."""
        return self._get("y")

    @property
    def groups(self) -> Array | None:
        """A code from 0 up for each row's group, if `fit` was given `groups`."""
        return self._get("groups")

    @cached_property
    def _positions(self) -> Array:
        return np.arange(self.n_rows, dtype=np.uint64)

    @property
    def ids(self) -> Array:
        """Each row's position for `stream.at`: from `fit(..., ids=)`, or else its number."""
        return read_only(self._given.get("ids", self._positions))

    @property
    def weights(self) -> Array | None:
        """Where weights set the chance of being drawn, each row's; None for equal chances."""
        return self._get("weights") if "weights" in self._given else None

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.X)

    @cached_property
    def standardized(self) -> Array:
        return self.scaling.apply(self.X)

    @cached_property
    def rows_by_class(self) -> list[Array]:
        return np.split(np.argsort(self.y, kind="stable"), np.cumsum(np.bincount(self.y))[:-1])

    def classes_for(self, purpose: str) -> Array:
        if self.classes is None:
            raise ValueError(
                f"{purpose} needs a classifier with one output: y must be one column of classes"
            )
        return self.classes


def table_of(data: Data) -> Any:
    """Return X as the members take it."""
    table = data._given.get("X")
    return table if isinstance(table, Opaque) else data.X


class Task(Enum):
    """What is to be learnt, by the name of an estimator that learns it."""

    CLASSES = "classifier"
    NUMBERS = "regressor"
    NONE = "embedding"
    OUTLIERS = "outlier_detector"

    @property
    def has_target(self) -> bool:
        return self in (Task.CLASSES, Task.NUMBERS)


@dataclass(frozen=True, eq=False)
class Training:
    schema: Schema
    targets: Targets
    X: Array  # or a `SparseTable`; or a `GivenTable`, if the schema has a `form`
    y: Array  # (rows, outputs)
    weights: Array | None
    groups: Array | None
    has_missing: bool
    digests: dict[str, str]  # of X, y, sample_weight and groups
    by_row: dict[str, Array]  # any `ids` and `weights` that draws depend on; a model keeps them

    @classmethod
    def of(
        cls,
        task: Task,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        ids: Any = None,
        categorical_features: Any = None,
        form: str | None = None,
        allow_infinite: bool = False,
        digest_numbers: Digesting | None = None,
        with_other: bool = True,
    ) -> Training:
        """Check the arguments of `fit`. With a `form`, which is that of X, X is kept as given.

        `digest_numbers` may be a quicker twin of `digest_table`.
        """
        if form:
            schema, X = Schema.as_given(X, form)
        else:
            schema, X = Schema.learn(X, categorical_features, with_other and task.has_target)
        if len(X) >= LARGEST:
            raise ValueError(f"X has {len(X)} rows, and the limit is {LARGEST - 1}: use a sample")
        y = y if task.has_target else embedding_target(len(X))
        digest, has_missing = table_digest(X, digest_numbers or digest_table, allow_infinite)
        targets, y = Targets.learn(y, len(X), task is Task.CLASSES)
        weights, groups = check_weights(sample_weight, len(X)), group_codes(groups, len(X))
        others = {"y": y, "sample_weight": weights, "groups": groups}
        digests = {"X": digest} | {name: digest_of(values) for name, values in others.items()}
        by_row = {} if ids is None else {"ids": id_positions(ids, len(X))}
        return cls(schema, targets, X, y, weights, groups, has_missing, digests, by_row)

    def drawn_by(self, weights: Array | None) -> Training:
        """Return a copy with weights that set each row's chance of being drawn."""
        return self if weights is None else replace(self, by_row=self.by_row | {"weights": weights})

    def without(self, rows: Array) -> tuple[Training, Array]:
        """Return the other rows as a training set, and these as its model would read them."""
        rest = np.delete(np.arange(len(self.X)), rows)
        X, left_out, schema, has_missing = self.X[rest], self.X[rows], self.schema, self.has_missing
        for j in {*schema.set_columns, *schema.pooled}:
            codes, counts = np.unique(X[:, j], return_counts=True)
            known = codes[counts > (j in schema.pooled)]
            for table in X, left_out:
                is_new = ~(np.isin(table[:, j], known) | np.isnan(table[:, j]))
                table[is_new, j] = schema.code_of_new(j)
            has_missing = has_missing or bool(np.isnan(X[:, j]).any())
        # A rare class may be gone.
        targets, y = Targets.learn(
            self.targets.decode(self.y[rest]), len(rest), self.targets.has_classes
        )
        weights = None if self.weights is None else check_weights(self.weights[rest], len(rest))
        groups = None if self.groups is None else group_codes(self.groups[rest], len(rest))
        by_row = {"ids": self.by_row["ids"][rest]} if "ids" in self.by_row else {}
        others = Training(schema, targets, X, y, weights, groups, has_missing, self.digests, by_row)
        return others, left_out

    @property
    def learning_weights(self) -> Array | None:
        """What members learn with. Weights that set the chances do not count a second time."""
        if "weights" not in self.by_row or self.weights is None:
            return self.weights
        is_struck_out = (self.weights == 0) & (self.by_row["weights"] > 0)
        return 1.0 - is_struck_out if is_struck_out.any() else None

    @cached_property
    def data(self) -> Data:
        given = {"X": self.X, "y": self.y, "groups": self.groups} | self.by_row
        return data_for(self.schema, self.targets, len(self.X), **given)


def embedding_target(n_rows: int) -> Array:
    """Make fixed noise, so that no node is pure and best-first growth cannot learn the order."""
    return Stream(0).uniform(size=n_rows)


def data_for(schema: Schema, targets: Targets, n_rows: int, **given: Any) -> Data:
    """Return what randomizers see, of as much of the training set as is `given`."""
    if "y" in given and targets.n_outputs == 1:
        given["y"] = given["y"][:, 0]
    many_levels = {j: schema.name(j) for j in schema.with_other if schema.categories[j]}
    classes, class_counts = targets.single_classes, targets.class_counts
    return Data(n_rows, schema.n_features, classes, class_counts, many_levels, **given)


def coded_hand_draws(theta: MemberTheta, targets: Targets, n_rows: int) -> dict[str, Array]:
    """Return a member's draws given by hand, with its labels as codes."""
    draws = hand_draws(theta)
    if "labels" in draws:
        name = f"the list of labels of member {theta.index}"
        labels = targets.encode(draws["labels"], n_rows, name)
        if targets.classes and (labels < 0).any():
            raise ValueError(f"{name} has a label that is not in y: use only the classes of y")
        draws["labels"] = labels[:, 0] if targets.n_outputs == 1 else labels
    return draws


def table_digest(
    X: Array | GivenTable, digest_numbers: Digesting, allow_infinite: bool = False
) -> tuple[str, bool]:
    """Digest any table, and tell whether a number in it is missing."""
    if isinstance(X, GivenTable):
        return X.digest(), False
    digest, any_missing, any_infinite = digest_numbers(X)
    if any_infinite and not allow_infinite:
        raise infinite_value_error()
    return f"{digest:016x}", any_missing


def digest_of(values: Array | None) -> str:
    if values is None:
        return ""
    digest = hashlib.sha256()
    for some in slices(len(values), _AT_ONCE):
        digest.update((values[some] + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def digest_table(X: Array) -> tuple[int, bool, bool]:
    """Return (digest, any missing, any infinite). All NaNs are one value, as are both zeros."""
    if isinstance(X, SparseTable):
        return digest_sparse(X, digest_zeros)
    return digest_part(X, 0) % 2**64, bool(np.isnan(X).any()), bool(np.isinf(X).any())


def digest_part(X: Array, first_row: int) -> int:
    """Digest some rows of a table. The whole's digest is the sum of its parts', modulo 2**64."""
    cells, first, digest = X.reshape(-1), first_row * X.shape[1], 0
    for some in slices(len(cells), _AT_ONCE):
        digest += _digest_cells(cells[some], np.arange(first + some.start, first + some.stop))
    return digest


def digest_zeros(n_cells: int) -> int:
    """Digest a table of zeros."""
    blocks = (np.arange(some.start, some.stop) for some in slices(n_cells, _AT_ONCE))
    return sum(_digest_cells(np.zeros(1), places) for places in blocks) % 2**64


def digest_sparse(X: SparseTable, of_zeros: Callable[[int], int]) -> tuple[int, bool, bool]:
    """Give what `digest_table` would for the dense table, if that is one that we would make.

    In a larger table the zeros take no part, since they would take longer than the fit.
    """
    n_cells, places = len(X) * X.shape[1], X.cell_numbers()
    digest = of_zeros(n_cells) if n_cells <= MAX_DENSE_CELLS else n_cells
    digest += _digest_cells(X.values, places) - _digest_cells(np.zeros(1), places)
    return digest % 2**64, bool(np.isnan(X.values).any()), bool(np.isinf(X.values).any())


@np.errstate(invalid="ignore")  # a signalling NaN
def _digest_cells(values: Array, places: Array) -> int:
    bits = (values + 0.0).view(np.uint64)
    bits[np.isnan(values)] = 2**63 - 1
    return int(mix(bits + (places + 1).astype(np.uint64) * np.uint64(GOLDEN)).sum())
