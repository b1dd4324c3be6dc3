"""θ's generator once more, for kernels. `ensembles.theta` defines it; tests hold the two equal."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array
from .compiling import Int, U, entry, inner

GOLDEN = U(0x9E3779B97F4A7C15)
FIRST_MIXER, SECOND_MIXER = U(0xBF58476D1CE4E5B9), U(0x94D049BB133111EB)


@inner
def mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> U(30))) * FIRST_MIXER
    z = (z ^ (z >> U(27))) * SECOND_MIXER
    return z ^ (z >> U(31))


@inner
def bits_at(key: np.uint64, position: int) -> np.uint64:
    return mix(key + U(position + 1) * GOLDEN)


@inner
def uniform_at(key: np.uint64, position: int) -> float:
    """Return `Stream(key).uniform(size=position + 1)[position]`."""
    return Int(bits_at(key, position) >> U(11)) * 2.0**-53


@entry
def count_bootstraps(keys: Array, size: int, counts: Array) -> None:
    """Add to `counts[member, row]` how often `Stream(key).integers(n, size=size)` has the row."""
    for member in range(len(keys)):
        key = keys[member]
        for i in range(size):
            counts[member, U(Int(uniform_at(key, i) * counts.shape[1]))] += 1


@entry
def mark_below(key: np.uint64, of_rows: Array, of_columns: Array, share: float, out: Array) -> None:
    for column in range(len(of_columns)):
        for row in range(len(of_rows)):
            out[row, column] = uniform_at(key, Int(of_rows[row] + of_columns[column])) < share


@inner
def keep_least(key: np.uint64, n_rows: int, bound: np.uint64, heap: Array) -> None:
    """Fill a heap, largest first, with the least of the rows' bits. Spare places keep `bound`."""
    size = len(heap) - 1
    for i in range(size):
        heap[i] = bound
    heap[size] = 0
    for row in range(n_rows):
        bits, at = bits_at(key, row), 0
        if bits < heap[0]:  # it takes the place of the largest so far, and sinks
            while 2 * at + 1 < size:
                child = 2 * at + 1
                child += heap[child + 1] > heap[child]
                if heap[child] <= bits:
                    break
                heap[at], at = heap[child], child
            heap[at] = bits


@entry
def count_subsamples(keys: Array, heap: Array, counts: Array) -> None:
    """Mark in `counts[member]` the `len(heap) - 1` rows whose bits in the stream are least."""
    n_rows = counts.shape[1]
    # Mostly enough rows lie below this bound, and then no other enters the heap.
    likely = ~U(0) // U(n_rows) * U(min(n_rows, len(heap) + len(heap) // 4))
    for member in range(len(keys)):
        key = keys[member]
        for bound in likely, ~U(0):
            keep_least(key, n_rows, bound, heap)
            if heap[0] < bound:
                break
        largest = heap[0]
        for row in range(n_rows):
            counts[member, row] = bits_at(key, row) <= largest
