"""A word of 64 bits as a set of 64 neighbouring cells. As in `lanes.py`, a body is the meaning."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ...base.arrays import Array
from .compiling import inner
from .lanes import emit_word
from .vectors import Call, copies, on_arrays


def _word_of(flags: Array) -> np.uint64:
    return np.packbits(flags, bitorder="little").view("<u8")[0]


@on_arrays(
    lambda word: types.int64 if word == types.uint64 else None,
    lambda call: call.builder.ctpop(call.values[0]),
)
def count_ones(word: np.uint64) -> int:
    """Return how many bits are set: one instruction when compiled."""
    return int(word).bit_count()


@inner
def lowest_bit(word: np.uint64) -> int:
    """Return the place of the lowest bit that is set."""
    return count_ones(~word & (word - np.uint64(1)))


def _emit_between(call: Call) -> Any:
    builder = call.builder
    cells = builder.load(call.cells(64, 0, call.number(1)), align=1)
    low, high = (copies(builder, call.number(end, types.uint8), 64) for end in (2, 3))
    # Lower bytes wrap around.
    is_inside = builder.icmp_unsigned("<=", builder.sub(cells, low), builder.sub(high, low))
    return emit_word(builder, is_inside)


@on_arrays(lambda _: types.uint64, _emit_between)
def between(cells: Array, first: int, low: int, high: int) -> np.uint64:
    """Return a bit for each of 64 bytes from `first` on, set if it lies from `low` to `high`."""
    some = cells[first : first + 64]
    return _word_of((some >= low) & (some <= high))


def _emit_extremes(call: Call) -> Any:
    builder, byte = call.builder, ir.IntType(8)
    cells = builder.load(call.cells(64, 0, call.number(1)), align=1)
    kind, ends = ir.FunctionType(byte, [cells.type]), []
    for name in "umin", "umax":
        reduce = builder.module.declare_intrinsic(f"llvm.vector.reduce.{name}.v64i8", (), kind)
        ends.append(builder.zext(builder.call(reduce, [cells]), ir.IntType(64)))
    return call.context.make_tuple(builder, call.result, ends)


@on_arrays(lambda _: types.UniTuple(types.int64, 2), _emit_extremes)
def extremes(cells: Array, first: int) -> tuple[int, int]:
    """Return the least and the greatest of 64 bytes."""
    return int(cells[first : first + 64].min()), int(cells[first : first + 64].max())


def _emit_rescale(call: Call) -> None:
    builder, address = call.builder, call.cells(64, 0, call.number(1))
    origin, shift = (copies(builder, call.number(i, types.uint8), 64) for i in (2, 3))
    cells = builder.sub(builder.load(address, align=1), origin)
    builder.store(builder.lshr(cells, shift), address, align=1)


@on_arrays(lambda _: types.none, _emit_rescale)
def rescale(cells: Array, first: int, origin: int, shift: int) -> None:
    """Count 64 bytes from the origin, and halve them `shift` times."""
    cells[first : first + 64] = cells[first : first + 64] - np.uint8(origin) >> np.uint8(shift)


def _emit_above(call: Call) -> Any:
    builder = call.builder
    values = builder.load(call.cells(64, 0, call.number(1)), align=8)
    threshold = copies(builder, call.number(2, types.float64), 64)
    return emit_word(builder, builder.fcmp_ordered(">", values, threshold))


@on_arrays(lambda _: types.uint64, _emit_above)
def above(values: Array, first: int, threshold: float) -> np.uint64:
    """Return a bit for each of 64 floats from `first` on, set if it exceeds the threshold."""
    return _word_of(values[first : first + 64] > threshold)


def _emit_flip(call: Call) -> None:
    builder, address = call.builder, call.cells(64, 0, call.number(1))
    patterns = copies(builder, call.number(3, types.uint16), 64)
    is_set = builder.bitcast(call.values[2], ir.VectorType(ir.IntType(1), 64))
    flips = builder.and_(builder.sext(is_set, patterns.type), patterns)
    builder.store(builder.xor(builder.load(address, align=2), flips), address, align=2)


@on_arrays(lambda _: types.none, _emit_flip)
def flip_where(codes: Array, first: int, word: np.uint64, pattern: np.uint16) -> None:
    """Flip the pattern's bits in each of 64 codes of uint16 whose bit is set in the word."""
    is_set = word >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    codes[first : first + 64] ^= is_set.astype(np.uint16) * pattern
