"""The array type, small functions on arrays, and a list that cannot be changed."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Opaque:
    """A table that only members read, in the form in which the user gave it."""


def read_only(array: Array) -> Array:
    """A view that cannot be written. Users' arrays come either way, and each way would compile."""
    view = array.view()
    view.setflags(write=False)
    return view


def as_floats(table: Array) -> Array:
    """Return the one layout that the kernels are compiled for."""
    if isinstance(table, Opaque):
        return table
    table = np.ascontiguousarray(table, np.float64)
    return table if table.flags.aligned else table.copy()


def unit_of(values: Array, axis: int | None = None) -> Any:
    """A power of two near the largest size. Divided by it, values can be squared and summed."""
    return np.ldexp(1.0, np.frexp(np.abs(values).max(axis=axis))[1] - 1)


def aligned_zeros(height: int, width: int, dtype: Any = np.float64) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(height * width + 64, dtype)
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + height * width].reshape(height, width)


def sort_with_places(columns: Array) -> tuple[Array, Array]:
    """Sort each `columns[j]` of floats in place, and also give its values' rows. None may be NaN.

    Sorting is much quicker than `argsort`, so each value takes its row along in its last bits.
    """
    bits, row_bits = columns.view(np.int64), 2 ** columns.shape[1].bit_length() - 1
    keys = bits ^ (bits >> 63 & 2**63 - 1)  # integers in the order of the floats
    keys &= ~row_bits
    keys |= np.arange(columns.shape[1])
    keys.sort()
    keys &= row_bits
    for column, rows in zip(columns, keys, strict=True):
        column[:] = column[rows]
    for j in np.flatnonzero((columns[:, 1:] < columns[:, :-1]).any(axis=1)):
        order = np.argsort(columns[j], kind="stable")  # some values differ in those bits alone
        columns[j], keys[j] = columns[j, order], keys[j, order]
    return columns, keys


def array_of(values: Any) -> Array:
    """Make an array without turning whatever stands beside text into text."""
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        mixed, kind = np.array(values, object), str if array.dtype.kind == "U" else bytes
        return array if all(isinstance(cell, kind) for cell in mixed.flat) else mixed
    return array


class FixedList(list[Any]):
    """Refuses every change. Its slices, sums and copies are plain lists."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "a fitted model cannot be changed through this list: copy it with list(...), or choose "
            "members with forest[[0, 5]] and join them with ensembles.concatenate"
        )

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
