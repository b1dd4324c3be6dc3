"""Eight floats side by side: the processor's vector registers, as a numba type.

Read `Lanes` as a NumPy array of eight float64, which it is when the JIT is off. Compiled, it is
an LLVM vector, lowered to whatever the processor has. Each operation is exact IEEE arithmetic,
so every machine gets the same bits. A function's body is its meaning; the `emit` beside it says
the same in LLVM's terms, and can be skipped by a reader of the grower.

`Singles` are eight float32, which take half the room and are exact for counts below 2²⁴. `Bits` are
eight words of uint64: a set of 512 rows, or eight whole numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ...base import arithmetic
from ...base.arrays import Array
from .compiling import inner
from .vectors import (
    BITS,
    FLOATS,
    INDEX,
    LANES,
    LAYOUTS,
    SCALARS,
    SINGLES,
    WIDTH,
    WORDS,
    Call,
    compile_as,
    copies,
    on_arrays,
    operand,
    shuffle,
)

Lanes = Any
Singles = Any
Mask = Any
Bits = Any


@compile_as(LANES, lambda builder, value: value)
def full(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float64)


@compile_as(SINGLES, lambda builder, value: value)
def singles(value: float) -> Singles:
    return np.full(WIDTH, value, np.float32)


@compile_as(LANES, lambda builder, lanes: builder.fpext(lanes, FLOATS))
def widened(lanes: Singles) -> Lanes:
    return lanes.astype(np.float64)


@compile_as(SINGLES, lambda builder, lanes: builder.fptrunc(lanes, LAYOUTS[SINGLES]))
def narrowed(lanes: Lanes) -> Singles:
    return lanes.astype(np.float32)


@compile_as(WORDS, lambda builder, value: value)
def words(value: np.uint64) -> Bits:
    return np.full(WIDTH, value, np.uint64)


@compile_as(LANES, lambda builder, bits: builder.bitcast(bits, FLOATS))
def as_floats(bits: Bits) -> Lanes:
    return bits.view(np.float64)


@compile_as(WORDS, lambda builder, lanes: builder.bitcast(lanes, BITS))
def as_bits(lanes: Lanes) -> Bits:
    return lanes.view(np.uint64)


where = compile_as(None, ir.IRBuilder.select)(arithmetic.where)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@compile_as(types.boolean, _emit_any)
def any_of(mask: Mask) -> bool:
    return bool(mask.any())


def emit_word(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@compile_as(types.uint64, emit_word)
def word_of(mask: Mask) -> np.uint64:
    """Return a word with a bit for each lane."""
    return np.uint64(mask @ 2 ** np.arange(len(mask)))


@compile_as(types.uint64, lambda builder, mask: builder.ctpop(emit_word(builder, mask)))
def count_of(mask: Mask) -> np.uint64:
    return np.uint64(mask.sum())


@inner
def words_in_use(rows: Bits) -> np.uint64:
    """Return a bit for each of the set's words that has any row."""
    return word_of(rows != np.uint64(0))


def _emit_fold(combine: Callable[..., Any], builder: Any, lanes: Any) -> Any:
    for distance in 4, 2, 1:
        other = shuffle(builder, lanes, lanes, [i ^ distance for i in range(WIDTH)])
        lanes = combine(builder, other, lanes)
    first = builder.extract_element(lanes, INDEX(0))
    return first if lanes.type == FLOATS else builder.fpext(first, ir.DoubleType())


def _emit_choice(sign: str, builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(sign, first, second), first, second)


@compile_as(types.float64, partial(_emit_fold, partial(_emit_choice, ">")))
def largest(lanes: Lanes) -> float:
    """Return the largest lane. None may be NaN."""
    return float(lanes.max())


@compile_as(types.float64, partial(_emit_fold, partial(_emit_choice, "<")))
def smallest(lanes: Lanes) -> float:
    return float(lanes.min())


@compile_as(types.float64, partial(_emit_fold, ir.IRBuilder.fadd))
def total_of(lanes: Lanes) -> float:
    """Add up the lanes. The order of additions is open, so the sums must be exact."""
    return float(lanes.sum())


def _emit_marked(builder: Any, marks: Any, word: Any, mark: Any) -> Any:
    word, mark = (builder.extract_element(number, INDEX(0)) for number in (word, mark))
    is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    new = copies(builder, builder.trunc(mark, ir.IntType(8)), 64)
    return builder.bitcast(builder.select(is_set, new, builder.bitcast(marks, new.type)), BITS)


@compile_as(WORDS, _emit_marked)
def marked(marks: Bits, word: np.uint64, mark: int) -> Bits:
    """Take eight words as 64 bytes, and put the mark in each whose bit is set in the word."""
    is_set = word >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    return np.where(is_set, np.uint8(mark), marks.view(np.uint8)).view(np.uint64)


def _rearranging(picks: list[int]) -> Callable[[Lanes], Lanes]:
    """Make the function whose result has these lanes of its argument."""
    emit = compile_as(LANES, lambda builder, lanes: shuffle(builder, lanes, lanes, picks))
    return emit(lambda lanes: lanes[picks])


repeat_last = _rearranging([7, 7, 7, 7, 7, 7, 7, 7])
halves_swapped = _rearranging([4, 5, 6, 7, 0, 1, 2, 3])
lower_half_twice = _rearranging([0, 1, 2, 3, 0, 1, 2, 3])


def _emit_in_order(builder: Any, start: Any, lanes: Any) -> Any:
    total = builder.extract_element(start, INDEX(0))
    for lane in range(WIDTH):
        total = builder.fadd(total, builder.extract_element(lanes, INDEX(lane)))
    return total


@compile_as(types.float64, _emit_in_order)
def added_to(start: float, lanes: Lanes) -> float:
    """Add the lanes to a number, one after another."""
    return float(np.cumsum([start, *lanes])[-1])


def _emit_running_sum(builder: Any, lanes: Any) -> Any:
    for distance in 1, 2, 4:
        picks = [WIDTH + i - distance for i in range(WIDTH)]
        lanes = builder.fadd(lanes, shuffle(builder, FLOATS(None), lanes, picks))
    return lanes


@compile_as(LANES, _emit_running_sum)
def running_sum(lanes: Lanes) -> Lanes:
    """Sum the lanes cumulatively. The order of additions is open, so the sums must be exact."""
    return np.cumsum(lanes)


@inner
def higher(first: Lanes, second: Lanes) -> Lanes:
    return where(first > second, first, second)


@inner
def lower(first: Lanes, second: Lanes) -> Lanes:
    return where(first < second, first, second)


@inner
def n_vectors(n_items: int) -> int:
    return (n_items + WIDTH - 1) >> 3


def _emit_exponent(builder: Any, lanes: Any) -> Any:
    field = builder.lshr(builder.bitcast(lanes, BITS), BITS([52] * WIDTH))
    return builder.sitofp(builder.sub(field, BITS([1023] * WIDTH)), FLOATS)


def _emit_mantissa(builder: Any, lanes: Any) -> Any:
    fraction = builder.and_(builder.bitcast(lanes, BITS), BITS([2**52 - 1] * WIDTH))
    return builder.bitcast(builder.or_(fraction, BITS([1023 << 52] * WIDTH)), FLOATS)


exponent = compile_as(LANES, _emit_exponent)(arithmetic.exponent)
mantissa = compile_as(LANES, _emit_mantissa)(arithmetic.mantissa)


def _vector_of(table: Any) -> Any:
    """Give what is loaded from an array of this type; None if it is no table of floats or words."""
    is_table = isinstance(table, types.Array) and (table.ndim, table.layout) == (2, "C")
    kinds = {scalar: vector for vector, scalar in SCALARS.items()} | {types.int32: SINGLES}
    return kinds.get(table.dtype) if is_table else None


def _emit_load(call: Call) -> Any:
    cells = call.builder.load(call.cells(WIDTH, 0, call.number(1), call.number(2)), align=4)
    is_whole = call.kinds[0].dtype == types.int32
    return call.builder.sitofp(cells, LAYOUTS[SINGLES]) if is_whole else cells


@on_arrays(_vector_of, _emit_load)
def load(table: Array, row: int, column: int) -> Lanes:
    """Read eight cells. Those of a table of int32 become `Singles`."""
    cells = table[row, column : column + WIDTH]
    return cells.astype(np.float32 if table.dtype == np.int32 else table.dtype)


def _emit_store(call: Call) -> None:
    builder, table = call.builder, call.kinds[0]
    lanes = operand(call.context, builder, call.values[3], call.kinds[3], [_vector_of(table)])
    if table.dtype == types.int32:
        lanes = builder.fptosi(lanes, ir.VectorType(INDEX, WIDTH))
    builder.store(lanes, call.cells(WIDTH, 0, call.number(1), call.number(2)), align=4)


@on_arrays(lambda table: _vector_of(table) and types.none, _emit_store)
def store(table: Array, row: int, column: int, lanes: Lanes) -> None:
    table[row, column : column + WIDTH] = lanes


def _in_lanes(builder: Any, values: list[Any]) -> Any:
    lanes = ir.VectorType(values[0].type, len(values))(None)
    for lane, value in enumerate(values):
        lanes = builder.insert_element(lanes, value, INDEX(lane))
    return lanes


def _emit_pick(call: Call) -> Any:
    builder, row = call.builder, call.number(1)
    columns = [builder.extract_element(call.values[2], INDEX(lane)) for lane in range(WIDTH)]
    cells = [call.cell(0, row, builder.fptosi(column, row.type)) for column in columns]
    return _in_lanes(builder, [builder.load(cell) for cell in cells])


@on_arrays(_vector_of, _emit_pick)
def pick(table: Array, row: int, columns: Lanes) -> Lanes:
    return table[row, columns.astype(np.intp)]


def _emit_of_rows(call: Call) -> Any:
    context, builder, first = call.context, call.builder, call.number(2)
    size = context.make_array(call.kinds[1])(context, builder, call.values[1]).nitems
    last, found = builder.sub(size, size.type(1)), []
    for lane in range(WIDTH):
        at = builder.add(first, first.type(lane))
        at = builder.select(builder.icmp_signed("<", at, last), at, last)
        row = context.cast(builder, builder.load(call.cell(1, at)), call.kinds[1].dtype, types.intp)
        found.append(builder.load(call.cell(0, row)))
    lanes = _in_lanes(builder, found)
    return lanes if lanes.type == FLOATS else builder.uitofp(lanes, FLOATS)


@on_arrays(lambda _: LANES, _emit_of_rows)
def of_rows(column: Array, rows: Array, first: int) -> Lanes:
    """Read `column[rows[first:first + 8]]`. Beyond the end of `rows`, the last one is repeated."""
    return column[rows.take(range(first, first + WIDTH), mode="clip")].astype(float)


def _listed_cells(call: Call) -> list[Any]:
    """Address eight cells one by one, which is quicker than the processor's own gathering."""
    builder, row, first = call.builder, call.number(2), call.number(3)
    places = (call.cell(1, row, builder.add(first, first.type(lane))) for lane in range(WIDTH))
    low_halves = (builder.trunc(builder.load(place), INDEX) for place in places)
    return [call.cell(0, builder.zext(half, first.type)) for half in low_halves]


def _emit_listed(call: Call) -> Any:
    lanes = _in_lanes(call.builder, [call.builder.load(cell) for cell in _listed_cells(call)])
    return lanes if lanes.type in (FLOATS, BITS) else call.builder.zext(lanes, BITS)


@on_arrays(lambda cells: LANES if cells.dtype == types.float64 else WORDS, _emit_listed)
def listed(cells: Array, lists: Array, row: int, first: int) -> Any:
    """Read the cells that the low halves of eight words name. All but floats become `Bits`."""
    found = cells[lists[row, first : first + WIDTH].astype(np.uint32)]
    return found if cells.dtype == float else found.astype(np.uint64)


def _emit_listed_pairs(call: Call) -> Any:
    builder, pair = call.builder, ir.VectorType(ir.IntType(64), 2).as_pointer()

    def joined(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        low, high = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
        return shuffle(builder, low, high, list(range(2 * low.type.count)))

    pairs = [builder.load(builder.bitcast(cell, pair), align=8) for cell in _listed_cells(call)]
    even, odd = joined(pairs[::2]), joined(pairs[1::2])
    picks = [lane % 2 * WIDTH + lane // 2 * 2 for lane in range(WIDTH)]
    halves = [shuffle(builder, even, odd, [at + half for at in picks]) for half in range(2)]
    return call.context.make_tuple(builder, call.result, halves)


@on_arrays(lambda _: types.UniTuple(WORDS, 2), _emit_listed_pairs)
def listed_pairs(records: Array, lists: Array, row: int, first: int) -> tuple[Bits, Bits]:
    """Do the same for records of two words. Return their first words, and their second."""
    found = records[lists[row, first : first + WIDTH].astype(np.uint32)].view(np.uint64)
    return found[::2].copy(), found[1::2].copy()
