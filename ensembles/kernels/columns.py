"""Passes over the training table: its digest, its ranks, and its rotation."""

from __future__ import annotations

import numpy as np

from .compiling import Array, Int, U, entry
from .random import GOLDEN, mix
from .records import MAX_BUCKET

INFINITY = U(0x7FF0000000000000)
NO_SIGN = U(0x7FFFFFFFFFFFFFFF)


@entry
def survey(bits: Array) -> tuple[np.uint64, bool, bool]:
    """(digest, any missing, any infinite) of float64 values, given as their bits."""
    digest, counter, any_missing, any_infinite = U(0), U(0), False, False
    for i in range(len(bits)):
        size = bits[i] & NO_SIGN
        any_missing |= size > INFINITY
        any_infinite |= size == INFINITY
        # All NaNs are one value, and so are both zeros.
        value = NO_SIGN if size > INFINITY else bits[i] if size else size
        counter += GOLDEN
        digest += mix(value + counter)
    return digest, any_missing, any_infinite


@entry
def rank_columns(
    columns: Array, orders: Array, ranks: Array, buckets: Array, n_ranks: Array
) -> None:
    """Number each column's distinct values from 1, given its `argsort`; -inf (missing) is 0.

    `buckets` gets the ranks squeezed into a byte. If they fit as they are, the column gets no
    `ranks`. `columns` is overwritten.
    """
    for j in range(len(columns)):
        column, rank, previous = columns[j], 0, -np.inf
        for i in range(len(column)):
            row = U(orders[j, i])
            rank += column[row] > previous
            previous, column[row] = column[row], rank
        n_ranks[j], squeeze = rank, min(1.0, MAX_BUCKET / max(rank, 1))
        for row in range(len(column)):
            buckets[j, row] = Int(column[row] * squeeze)
            if rank > MAX_BUCKET:
                ranks[j, row] = Int(column[row])


@entry
def rotate(Z: Array, sources: Array, targets: Array, values: Array, out: Array) -> None:
    """Add `Z @ R` to `out`, for R's nonzero entries. BLAS would round by the size of the batch."""
    for row in range(len(Z)):
        for k in range(len(values)):
            out[row, targets[k]] += Z[row, sources[k]] * values[k]
