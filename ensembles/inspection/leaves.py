"""Which rows end in the same leaves: proximities, and the sparse tables behind them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parallel import slices
from ..data.targets import Targets
from ..data.training import Data
from ..model.draws import as_held_out, known_data
from ..model.holder import ModelHolder, threads_of, trees_of
from ..model.model import Model
from ..model.out_of_bag import out_of_bag_trials

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MOST_PAIRS = 2**27  # 1.5 GiB, and twice that while the blocks are joined
_PAIRS_A_BLOCK = 2**21
_WALKS_A_BLOCK = 2**19

_BYTES_A_BLOCK = 2**22


def proximities(
    forest: ModelHolder,
    X: TableLike,
    X_other: TableLike | None = None,
    *,
    oob: bool = False,
    y: TargetLike | None = None,
    groups: ColumnLike | None = None,
) -> csr_matrix:
    """Find the share of members in which two rows end in one leaf.

    Trees keep their own training rows of different classes apart, which `oob=True` avoids. At most
    2**27 pairs may share a leaf.

    Parameters
    ----------
    forest
        A fitted ensemble of our trees.
    X, X_other
        Each row of the first is compared with each of the second, which by default is `X` again.
    oob
        Whether a pair is judged only by the members that left out both, about one in 7.4 with a
        bootstrap. `X` is then the training data. A pair that has no such member gets 0, and the
        matrix need not be positive semidefinite.
    y, groups
        Those of the fit, for `oob=True` if the bags depend on them.

    Returns
    -------
    sparse CSR matrix
        Shares from 0 to 1, with a row for each of `X` and a column for each of `X_other`.
    """
    model, owner = trees_of(forest, "proximities"), type(forest).__name__
    table, n_threads = model.schema.read(X, owner), threads_of(forest)
    if checks.flag("oob", oob) and X_other is not None:
        raise ValueError("oob=True relates the training rows to each other: leave out X_other")
    counted = left_out(model, known_data(model, X, y, groups)) if oob else None
    table = as_held_out(model, table) if oob else table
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


def leaves_of(model: Model, X: Array, n_threads: int) -> Array:
    """Return the nodes at which the rows end: (members, rows)."""
    return model.by_rows(model.trees.leaves, X, n_threads, axis=1)


def leaf_sums(
    targets: Targets, n_nodes: int, leaves: Array, y: Array, weights: Array
) -> tuple[Array, Array]:
    """Add up, by node, the weights of rows that end in these leaves, and weight x target."""
    sums = np.zeros((n_nodes, targets.n_out_columns))
    for output, column in zip(targets.out_columns, y.T, strict=True):
        if targets.has_classes:
            np.add.at(sums, (leaves, output.start + column), weights)
        else:
            sums[:, output.start] = np.bincount(leaves, weights * column, n_nodes)
    return np.bincount(leaves, weights, n_nodes), sums


def left_out(model: Model, data: Data) -> Array:
    """Tell whether the member did not draw the row: (members, training rows)."""
    return ~np.concatenate([trial.in_bag for trial in out_of_bag_trials(model, data)])


def by_row(model: Model, leaves: Array, values: Array) -> Any:
    """Make a sparse (rows, nodes) with `values` at `leaves`, which are (members, rows)."""
    from scipy.sparse import csr_matrix

    starts = np.arange(0, leaves.size + 1, len(leaves))
    cells = values.T.astype(float, "C").ravel(), leaves.T.ravel(), starts
    table = csr_matrix(cells, (leaves.shape[1], model.forest.n_nodes))
    table.eliminate_zeros()
    return table


def query_blocks(model: Model, n_queries: int) -> list[slice]:
    return slices(n_queries, max(1, _WALKS_A_BLOCK // model.size))


def products(queries: Any, by_leaf: Any) -> Iterator[Any]:
    """Compute `queries @ by_leaf` in parts, so that large leaves cannot fill the memory."""
    sizes = by_leaf.indptr[queries.indices + 1] - by_leaf.indptr[queries.indices]
    met = np.diff(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])[queries.indptr])
    block = np.cumsum(np.minimum(met, by_leaf.shape[1])) // _PAIRS_A_BLOCK
    start = 0
    for stop in [*(np.flatnonzero(np.diff(block)) + 1), len(block)]:
        product = queries[start:stop] @ by_leaf
        product.sort_indices()
        yield product
        start = stop


def joined(blocks: Iterable[Any], n_queries: int) -> Any:
    """The blocks one above the other. It is refused once they show that it will be too large."""
    from scipy.sparse import vstack

    kept, n_pairs, n_done = [], 0, 0
    for block in blocks:
        n_pairs, n_done = n_pairs + block.nnz, n_done + block.shape[0]
        expected = n_pairs * n_queries // n_done
        if n_pairs > _PAIRS_A_BLOCK and expected > MOST_PAIRS:
            raise ValueError(
                f"about {expected:,} pairs of rows share a leaf, and the limit is {MOST_PAIRS:,}: "
                "ask about fewer rows at a time, or grow trees with smaller leaves"
            )
        kept.append(block)
    return vstack(kept, "csr")
