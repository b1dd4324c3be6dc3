"""The named arrays of a state, and the checks with which they and its numbers are read."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.checks import LARGEST


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def count(value: Any, what: str, least: int = 1, most: int = LARGEST) -> int:
    require(type(value) is int and least <= value <= most, f"{what} is not from {least} to {most}")
    return value


def listed(value: Any, what: str) -> list[Any]:
    require(type(value) is list, f"{what} is not a list")
    return value


def is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def is_plain(array: Array) -> bool:
    """Tell whether its bytes hold all of it, and it has no more rows than they can account for."""
    has_bytes = array.itemsize > 0 and (array.size > 0 or array.ndim == 1)
    return array.dtype.kind in "biufSUmM" and has_bytes


class ArrayStore:
    """Arrays by name. Each is taken once, so that a small state cannot stand for a huge one."""

    def __init__(self, arrays: dict[str, Array] | None = None) -> None:
        self.arrays = dict(arrays or {})
        self._uses: dict[str, int] = {}

    def put(self, name: str, array: Array) -> str:
        """Keep an array as it is, and return the name by which to refer to it."""
        self._uses[name] = uses = self._uses.get(name, 0) + 1
        name = name if uses == 1 else f"{name}_{uses}"
        self.arrays[name] = array
        return name

    def put_numbers(self, **arrays: Array) -> dict[str, str]:
        """Keep arrays of numbers, each in the narrowest type that loses no bit."""
        return {name: self.put(name, _narrowed(array)) for name, array in arrays.items()}

    def take(self, name: Any) -> Array:
        """Return a private, writable copy."""
        return self._pop(name).copy()

    def integers(self, name: Any, size: int | None, most: int, least: int = 0) -> Array:
        """Return a vector of `size` whole numbers within the bounds, as int64."""
        array = self._numbers(name, size, "iu")
        is_within = array.size == 0 or least <= int(array.min()) <= int(array.max()) <= most
        require(is_within, f"the array {name} has a value that is not from {least} to {most}")
        return array.astype(np.int64)

    def floats(self, name: Any, size: int) -> Array:
        """Return a vector of `size` numbers, as a new array of float64."""
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return self._numbers(name, size, "iuf").astype(np.float64)

    def within(self, name: Any, size: int, least: float, most: float) -> Array:
        """Take `floats` that lie within the bounds, and so are not NaN."""
        array = self.floats(name, size)
        is_within = ((array >= least) & (array <= most)).all()
        require(is_within, f"the array {name} has a value that is not from {least:g} to {most:g}")
        return array

    def _numbers(self, name: Any, size: int | None, kinds: str) -> Array:
        array = self._pop(name)
        has_type = array.dtype.kind in kinds and array.itemsize <= 8
        require(has_type, f"the array {name} has the wrong type, {array.dtype}")
        has_size = array.ndim == 1 and size in (None, len(array))
        require(has_size, f"the array {name} has the wrong shape, {array.shape}")
        return array

    def _pop(self, name: Any) -> Array:
        require(name in self.arrays, f"the array {name!r:.40} is absent, or is used twice")
        array = self.arrays.pop(name)
        if isinstance(array, np.memmap):  # joblib maps arrays to files
            array = np.array(array)
        require(type(array) is np.ndarray and is_plain(array), f"{name} is no plain array")
        if array.dtype.kind == "U":
            letters = array.ravel().view(array.dtype.byteorder + "u4")
            require(letters.max(initial=0) <= 0x10FFFF, f"the array {name} is not text")
        return array


@np.errstate(invalid="ignore", over="ignore", under="ignore")
def _narrowed(array: Array) -> Array:
    if array.dtype.kind != "f":
        return array.astype(np.min_scalar_type(int(array.max(initial=0))))

    def survives(values: Array, kind: str) -> bool:
        bits = values.astype(kind).astype(np.float64).view(np.uint64)
        return np.array_equal(bits, values.view(np.uint64))

    kinds = ("u1", "u2", "f4")  # the first values spare most arrays the trial in full
    exact = (kind for kind in kinds if survives(array[:64], kind) and survives(array, kind))
    return array.astype(next(exact, "f8"))
