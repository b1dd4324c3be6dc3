"""How alike two rows are, by the leaves that they share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.parallel import slices
from ..model.draws import known_data
from ..model.holder import threads_of, trees_of
from .leaves import by_row, joined, leaves_of, left_out, products, query_blocks

_BYTES_A_BLOCK = 2**22


def proximities(
    forest: Any,
    X: Any,
    X_other: Any = None,
    *,
    oob: bool = False,
    y: Any = None,
    groups: Any = None,
) -> Any:
    """The share of members in which two rows end in one leaf, as a sparse CSR matrix.

    It has a row for each of `X`, and a column for each of `X_other`, by default X again. Trees keep
    their own training rows of different classes apart. `oob=True` avoids that: X is then the
    training data, and a pair is judged only by the members that left out both, about one in 7.4
    with a bootstrap. A pair that has none gets 0, and the matrix need not be positive semidefinite.
    Pass `y` and `groups` if the bags depend on them. At most 2**27 pairs may share a leaf.
    """
    model, owner = trees_of(forest, "proximities"), type(forest).__name__
    table, n_threads = model.schema.read(X, owner), threads_of(forest)
    if checks.flag("oob", oob) and X_other is not None:
        raise ValueError("oob=True relates the training rows to each other: leave out X_other")
    counted = left_out(model, known_data(model, X, y, groups)) if oob else None
    table = model.schema.as_new_rows(table) if oob else table
    others = table if X_other is None else model.schema.read(X_other, owner)
    leaves = leaves_of(model, others, n_threads)
    by_leaf = by_row(model, leaves, np.ones_like(leaves) if counted is None else counted).T.tocsr()

    def blocks() -> Iterator[Any]:
        for some in query_blocks(model, len(table)):
            own = leaves[:, some] if X_other is None else leaves_of(model, table[some], n_threads)
            asked = np.ones_like(own) if counted is None else counted[:, some]
            yield from products(by_row(model, own, asked), by_leaf)

    shared = joined(blocks(), len(table))
    if counted is None:
        shared.data /= model.size
    else:
        _divide_by_judges(shared, counted)
    return shared


def _divide_by_judges(shared: Any, is_out: Array) -> None:
    """Divide each stored pair by the number of members that left out both of its rows."""
    bits = np.packbits(is_out, axis=0).T.copy()
    for some in slices(shared.nnz, max(1, _BYTES_A_BLOCK // bits.shape[1])):
        rows = np.searchsorted(shared.indptr, np.arange(some.start, some.stop), "right") - 1
        shared.data[some] /= np.bitwise_count(bits[rows] & bits[shared.indices[some]]).sum(axis=1)
