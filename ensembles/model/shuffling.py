"""Held-out tables with one feature shuffled, as `permutation_importance` scores them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..data.columns import named_series, without_index
from ..data.given import shuffled
from ..data.schema import Schema
from ..theta import Theta


def _orders(theta: Theta, feature: int, n_rows: int, n_repeats: int) -> Iterator[Array]:
    stream = theta[feature].stream("shuffles")
    return (stream.permutation(n_rows) for _ in range(n_repeats))


def shuffled_in_place(table: Array, theta: Theta, n_repeats: int) -> Iterator[Array]:
    """The table itself, once for each feature and repeat. It is left as it was."""
    for feature, column in enumerate(table.T):
        original = column.copy()
        for order in _orders(theta, feature, len(table), n_repeats):
            column[:] = original[order]
            yield table
        column[:] = original


def shuffled_as_given(
    X: Any, schema: Schema, n_rows: int, theta: Theta, n_repeats: int
) -> Iterator[Any]:
    """The same shuffles, of tables of the kind of X."""
    if type(X) is np.ndarray and X.ndim == 2:
        yield from shuffled_in_place(X.copy(), theta, n_repeats)
        return
    X = without_index(X, schema.names)
    named, places = named_series(X), list(range(schema.n_features))
    if named is not None:
        places = schema.places(X, [name for name, _ in named], "the model")
    for feature, place in enumerate(places):
        for order in _orders(theta, feature, n_rows, n_repeats):
            yield shuffled(X, place, order)
