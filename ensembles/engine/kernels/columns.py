"""Passes over the training table: its digest, its ranks, and its rotation."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array
from .compiling import Int, U, entry
from .grow.records import MAX_BUCKET, Ranked
from .random import GOLDEN, mix

INFINITY = U(0x7FF0000000000000)
NO_SIGN = U(0x7FFFFFFFFFFFFFFF)


@entry
def digest_table(bits: Array) -> tuple[np.uint64, bool, bool]:
    """Return (digest, any missing, any infinite) of float64 values, given as their bits."""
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
def digest_zeros(n_cells: int) -> np.uint64:
    digest, counter = U(0), U(0)
    for _ in range(n_cells):
        counter += GOLDEN
        digest += mix(counter)
    return digest


@entry
def rank_columns(columns: Array, orders: Array, out: Ranked) -> None:
    """Number each sorted column's distinct values from 1; -inf (missing) is 0.

    `orders` has their rows, and `out` is for just these features. `columns` is overwritten.
    """
    for feature in range(len(columns)):
        column, order = columns[feature], orders[feature]
        rank, previous, run, longest, commonest = 0, -np.inf, 0, 0, 0
        for i in range(len(column)):
            is_new = column[i] > previous
            rank, run = rank + is_new, 1 if is_new else run + 1
            previous, column[i] = column[i], rank
            if run > longest:
                longest, commonest = run, rank
        out.n_ranks[feature] = rank
        if rank <= MAX_BUCKET:
            for i in range(len(column)):
                out.buckets[feature, U(order[i])] = Int(column[i])
            continue
        # Gaps give the commonest value a bucket of its own, even where eight buckets are merged.
        squeeze = (MAX_BUCKET - 16) / rank
        out.lone_bucket[feature] = Int(commonest * squeeze) + 8
        for i in range(len(column)):
            out.ranks[feature, U(order[i])] = Int(column[i])
        for row in range(len(column)):
            rank = Int(out.ranks[feature, row])
            gaps = Int(rank >= commonest) + Int(rank > commonest)
            out.buckets[feature, row] = Int(rank * squeeze) + 8 * gaps


@entry
def rank_bytes(X: Array, by_value: Array, ranks: Array, n_ranks: Array, is_ranked: Array) -> None:
    """Rank the columns of small whole numbers without sorting, and unset `is_ranked` for the rest.

    `by_value` is (features, 256) of zeros, and `ranks` is by row.
    """
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            value = X[row, feature]
            byte = ranks[row, feature] = np.uint8(value if 0.0 <= value <= MAX_BUCKET else 0.0)
            is_ranked[feature] &= byte == value
        for feature in range(X.shape[1]):
            by_value[feature, ranks[row, feature]] = 1
    for feature in range(X.shape[1]):
        rank = 0
        for number in range(by_value.shape[1]):
            rank += Int(by_value[feature, number])
            by_value[feature, number] = min(rank, MAX_BUCKET)
        n_ranks[feature] = rank
        is_ranked[feature] &= rank <= MAX_BUCKET
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            ranks[row, feature] = by_value[feature, ranks[row, feature]]


@entry
def rank_entries(by_value: Array, features: Array, values: Array, room: tuple, out: tuple) -> None:
    """Number each feature's distinct values from 1, and list the entries by feature and value.

    `by_value` has them in ascending order, the missing ones last. Any beyond the length of that
    list are only ranked. `room` has each feature's next place in the list, and its last value.
    """
    (places, last), (ranks, n_ranks, by_column) = room, out
    for i in range(len(by_value)):
        at = U(by_value[i])
        feature, value = features[at], values[at]
        n_ranks[feature] += value > last[feature]
        ranks[at], last[feature] = n_ranks[feature] * (value == value), value
        if at < len(by_column):
            by_column[places[feature]] = at
            places[feature] += 1


@entry
def rotate(Z: Array, sources: Array, targets: Array, values: Array, out: Array) -> None:
    """Add `Z @ R` to `out`, for R's nonzero entries. BLAS would round by the size of the batch."""
    for row in range(len(Z)):
        for k in range(len(values)):
            out[row, targets[k]] += Z[row, sources[k]] * values[k]
