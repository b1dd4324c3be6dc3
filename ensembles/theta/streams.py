"""Streams of random numbers: SplitMix64, read at a counter.

The generator is our own, because NumPy does not promise its streams across versions.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.arithmetic import x_log_x
from ..base.arrays import Array
from ..base.parallel import check_stop, slices

GOLDEN = 0x9E3779B97F4A7C15
MIXERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_LN_TWO = 0.6931471805599453
_MASK = 2**64 - 1

_AT_ONCE = 2**18  # numbers, which bounds the scratch space


def mix(z: Any) -> Any:
    """Scramble 64 bits one to one. Takes an int, or an array of uint64, which it overwrites."""
    for shift, multiplier in zip((30, 27), MIXERS, strict=True):
        z ^= z >> shift
        z *= multiplier
        z &= _MASK
    z ^= z >> 31
    return z


def _integer(value: Any, name: str, limit: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 <= int(value) <= limit:
        bounds = "0 or more" if limit == math.inf else f"between 0 and {limit}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return int(value)


class Stream:
    """The random numbers of one source for one member, from `theta[t].stream(source)`.

    Each call goes on where the last one stopped; a new stream starts over.
    """

    def __init__(self, key: int | NDArray[np.uint64]) -> None:
        # An array of keys draws for many members at once, along a leading axis.
        self._key = np.asarray(key, np.uint64)
        self._position = 0

    def _bits(self, size: int | Sequence[int] | None) -> NDArray[np.uint64]:
        shape = () if size is None else tuple(_integer(n, "size") for n in np.atleast_1d(size))
        first = self._position
        self._position += math.prod(shape)
        return self._bits_at(np.arange(first, self._position, dtype=np.uint64).reshape(shape))

    def _bits_at(self, positions: NDArray[np.uint64]) -> NDArray[np.uint64]:
        counters = (positions.ravel() + np.uint64(1)) * np.uint64(GOLDEN)
        return mix(self._key[..., None] + counters).reshape(self._key.shape + positions.shape)

    def at(self, positions: ArrayLike) -> Any:
        """Give the numbers that a new stream's `uniform` gives at these positions, counted from 0.

        The stream does not move.
        """
        places = np.asarray(positions)
        if places.size and places.dtype.kind not in "iu":
            raise TypeError(f"positions must be whole numbers of 64 bits, not {places.dtype}")
        if (places < 0).any():
            raise ValueError(f"positions must be 0 or more, not {places.min()}")
        return (self._bits_at(places.astype(np.uint64)) >> np.uint64(11)) * 2.0**-53

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: int | Sequence[int] | None = None
    ) -> Any:
        """Draw floats from `low` up to `high`: one, or an array like `size` and the bounds."""
        if np.ndim(low) or np.ndim(high):  # or else all the cells would share one number
            size = np.broadcast_shapes(np.shape(low), np.shape(high), () if size is None else size)
            low, high = np.asarray(low), np.asarray(high)
        return low + (high - low) * ((self._bits(size) >> np.uint64(11)) * 2.0**-53)

    def integers(
        self, low: int, high: int | None = None, size: int | Sequence[int] | None = None
    ) -> Any:
        """Draw whole numbers from `low` to `high - 1`, or from 0 to `low - 1` without `high`."""
        low, high = (0, low) if high is None else (low, high)
        if not isinstance(low, Integral) or not isinstance(high, Integral):
            raise TypeError(f"integers needs whole bounds, not {low!r} and {high!r}")
        low, high = int(low), int(high)  # NumPy's small integers would overflow
        if not 0 < high - low <= 2**53:
            raise ValueError(f"integers needs 0 < high - low <= 2**53, not {low} and {high}")
        return low + self.uniform(0, high - low, size).astype(np.int64)

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: int | Sequence[int] | None = None
    ) -> Any:
        """Draw from a normal distribution, by Box and Muller's method. Each takes two numbers."""
        if (np.asarray(scale) < 0).any():
            raise ValueError(f"scale must be 0 or more, not {scale}")
        shape = np.broadcast_shapes(np.shape(loc), np.shape(scale), () if size is None else size)
        pairs = self.uniform(size=(*shape, 2))
        radius, angle = np.sqrt(2 * _exponential(pairs[..., 0])), math.pi * (pairs[..., 1] - 0.5)
        series = 1.0  # of the sine, since libraries' last bits vary by machine
        for k in range(22, 0, -2):
            series = 1.0 - series * (angle * angle) / (k * (k + 1))
        return loc + np.asarray(scale) * (radius * angle * series)

    def choice(
        self,
        a: Any,
        size: int | Sequence[int] | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
    ) -> Any:
        """Draw from the items of `a`, or from 0 to `a - 1`. `p` has their chances, in any unit."""
        if np.ndim(a):
            return np.asarray(a)[self.choice(len(a), size, replace, p)]
        n = _integer(a, "the number of items")
        if p is None and replace:
            return self.integers(n, size=size)
        chances = np.ones(n) if p is None else np.asarray(p, float)
        if chances.shape != (n,) or not (0 < chances.sum() < np.inf and chances.min() >= 0):
            raise ValueError(f"p must have {n} finite chances, none negative and not all 0")
        possible = np.flatnonzero(chances)
        if replace:
            ends = np.cumsum(chances[possible])
            return possible[np.searchsorted(ends[:-1], self.uniform(0, ends[-1], size), "right")]
        shape = np.broadcast_shapes(() if size is None else size)
        if math.prod(shape) > len(possible):
            raise ValueError(f"only {len(possible)} items can be drawn without replacement")
        # A race, in which an item's speed is its chance.
        arrivals = _exponential(self.uniform(size=n))[possible] / chances[possible]
        return possible[np.argsort(arrivals, kind="stable")[: math.prod(shape)]].reshape(shape)[()]

    def permutation(self, n: int) -> NDArray[np.intp]:
        """Return the numbers 0 to `n - 1` in random order."""
        # No two positions give the same bits, so every sorting algorithm agrees.
        return np.argsort(self._bits(_integer(n, "n")))


def _exponential(uniforms: Array) -> Array:
    """Compute -ln(1 - u), with the same bits on every machine."""
    rest = np.atleast_1d(1.0 - uniforms)
    return np.abs(x_log_x(rest) / rest * _LN_TWO).reshape(np.shape(uniforms))


def first_of_permutation(stream: Stream, n: int, count: int) -> NDArray[np.intp]:
    """The first `count` of `stream.permutation(n)`, in any order, which spares most sorting."""
    step = max(_AT_ONCE, 4 * count)  # so memory follows the sample, and not the table
    bits = stream._bits(min(n, step))
    first = places = np.argpartition(bits, count - 1)[..., :count]
    for some in slices(n, step, step):
        least = np.take_along_axis(bits, places, -1)
        bits = np.concatenate([least, stream._bits(some.stop - some.start)], -1)
        places = np.argpartition(bits, count - 1)[..., :count]
        earlier = np.take_along_axis(first, np.minimum(places, count - 1), -1)
        first = np.where(places < count, earlier, some.start + places - count)
    return first


def nth_permutations(stream: Stream, n: int, calls: NDArray[np.intp]) -> NDArray[np.intp]:
    """(calls, n): what a new stream's `permutation(n)` gives at these calls, counted from 0."""
    positions = calls.astype(np.uint64)[:, None] * np.uint64(n) + np.arange(n, dtype=np.uint64)
    return np.argsort(stream._bits_at(positions))


def position_of(name: str) -> int:
    """Return where a named column or row has its numbers in a stream."""
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:8], "little") >> 1


def count_bootstraps(keys: Array, size: int, n_rows: int) -> Array:
    """Return how often `Stream(key).integers(n_rows, size=size)` has each row: (members, rows)."""
    counts = np.zeros((len(keys), n_rows), np.uint32)
    for key, own in zip(keys, counts, strict=True):
        stream = Stream(key)
        for some in slices(size, max(_AT_ONCE, n_rows)):
            check_stop()
            drawn = stream.integers(n_rows, size=some.stop - some.start)
            own += np.bincount(drawn, minlength=n_rows).astype(np.uint32)
    return counts


def count_subsamples(keys: Array, size: int, n_rows: int) -> Array:
    """Mark the rows of `first_of_permutation(Stream(key), n_rows, size)`: (members, rows)."""
    counts = np.zeros((len(keys), n_rows), np.uint32)
    for key, own in zip(keys, counts, strict=True):
        own[first_of_permutation(Stream(key), n_rows, size)] = 1
    return counts


def key_of(stream: Stream) -> np.uint64:
    return np.uint64(stream._key)


def mark_below(key: np.uint64, of_rows: Array, of_columns: Array, share: float) -> Array:
    """Tell for each cell whether its number is below `share`. A position is the sum of the two."""
    return Stream(int(key)).at(of_rows[:, None] + of_columns) < share


def shuffled(uniforms: Array) -> Iterator[int]:
    """Yield 0, 1, 2, ... shuffled by Fisher and Yates's method, only as far as they are read."""
    order = list(range(len(uniforms)))
    for i, uniform in enumerate(uniforms):
        j = i + int(uniform * (len(order) - i))
        order[i], order[j] = order[j], order[i]
        yield order[i]
