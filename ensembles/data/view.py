"""As much of a training set as is at hand, in the form in which randomizers see it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, read_only
from ..forest.axes import Scaling
from .given import GivenTable
from .schema import Schema


class NeedsData(ValueError):
    """A draw depends on training data that is not at hand."""


class Data:
    """The training data, read-only, as a randomizer sees it: `X`, `y`, `groups` and their sizes.

    For a classifier `y` holds positions in `classes`, and so must the labels that are drawn.
    A draw that reads only `n_rows`, `n_features` and `classes` shows in `member.draws`; any
    other is recomputed by `member.draws_on(X, y)`.
    """

    def __init__(
        self,
        n_rows: int,
        n_features: int,
        classes: Array | None,
        class_counts: tuple[int, ...],
        **given: Any,
    ) -> None:
        self.n_rows, self.n_features = n_rows, n_features
        self.classes = None if classes is None else read_only(classes)
        self.class_counts = class_counts  # for each output; 0 for regression
        self._given = given

    def _get(self, name: str) -> Any:
        if name not in self._given:
            raise NeedsData(name)
        return None if self._given[name] is None else read_only(self._given[name])

    @property
    def X(self) -> Array:
        """The features, as float64, with categories coded."""
        return self._coded if isinstance(self._given.get("X"), GivenTable) else self._get("X")

    @cached_property
    def _coded(self) -> Array:
        return read_only(Schema.learn(self._given["X"].X)[1])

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
    """X as the members take it."""
    table = data._given.get("X")
    return table if isinstance(table, GivenTable) else data.X
