"""Eight floats side by side: the processor's vector registers, as a numba type.

Read `Lanes` as a NumPy array of eight float64, which it is when the JIT is off. Compiled, it is
an LLVM vector, lowered to whatever the processor has. Each operation is exact IEEE arithmetic,
so every machine gets the same bits. A function's body is its meaning; the `emit` beside it says
the same in LLVM's terms, and can be skipped by a reader of the grower.

`Singles` are eight float32, which take half the room and are exact for counts below 2²⁴. `Bits` are
eight words of uint64: a set of 512 rows, or eight whole numbers.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ...base import arithmetic
from ...base.arrays import Array
from .compiling import Function, inner

WIDTH = 8
Lanes = Any
Singles = Any
Mask = Any
Bits = Any

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)


class _Vector(types.Type):
    pass


_LANES, _MASK, _WORDS = _Vector("Lanes"), _Vector("Mask"), _Vector("Bits")
_SINGLES = _Vector("Singles")
_LAYOUTS = {_LANES: _FLOATS, _WORDS: _BITS, _MASK: ir.VectorType(ir.IntType(1), WIDTH)}
_LAYOUTS[_SINGLES] = ir.VectorType(ir.FloatType(), WIDTH)
_SCALARS = {_LANES: types.float64, _SINGLES: types.float32, _WORDS: types.uint64}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _LAYOUTS[kind])


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(picks))(picks))


def copies(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector that has the value in each place."""
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, count)(None))


def _operand(context: Any, builder: Any, value: Any, kind: Any, beside: Any) -> Any:
    """Let a number stand for eight copies of itself, in the type of the vectors `beside` it."""
    if isinstance(kind, _Vector):
        return value
    vector = next((own for own in (_SINGLES, _WORDS) if own in beside), _LANES)
    return copies(builder, context.cast(builder, value, kind, _SCALARS[vector]), WIDTH)


def _compile_as(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code run `emit(builder, *vectors)` in place of the decorated function.

    The `result` is None if it has the type of the operands.
    """

    def result_of(*kinds: Any) -> Any:
        if result is None and set(kinds) == {_MASK}:
            return _MASK
        return result or next((kind for kind in (_SINGLES, _WORDS) if kind in kinds), _LANES)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        beside = *signature.args, signature.return_type
        return emit(builder, *(_operand(context, builder, *pair, beside) for pair in pairs))

    def register(function: Function) -> Function:
        if inspect.isfunction(function):
            type_callable(function)(lambda _: lambda a, b=None, c=None: result_of(a, b, c))
            lower_builtin(function, types.VarArg(types.Any))(lower)
        else:  # an operator, which keeps its meaning for everything but vectors
            type_callable(function)(
                lambda _: lambda a, b: result_of(a, b) if {a, b} & set(_LAYOUTS) else None
            )
            for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
                lower_builtin(function, *pair)(lower)
        return function

    return register


def _emit_arithmetic(name: str, builder: Any, first: Any, second: Any) -> Any:
    return getattr(builder, name if first.type == _BITS else f"f{name}")(first, second)


def _emit_comparison(sign: str, builder: Any, first: Any, second: Any) -> Any:
    if first.type == _BITS:
        return builder.icmp_unsigned(sign, first, second)
    return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, first, second)


for _name in "add", "sub", "mul":
    _compile_as(None, partial(_emit_arithmetic, _name))(getattr(operator, _name))
for _name, _method in ("truediv", "fdiv"), ("rshift", "lshr"), ("lshift", "shl"):
    _compile_as(None, getattr(ir.IRBuilder, _method))(getattr(operator, _name))
for _name in "and_", "or_", "xor":
    _compile_as(None, getattr(ir.IRBuilder, _name))(getattr(operator, _name))
_SIGNS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
for _name, _sign in _SIGNS.items():
    _compile_as(_MASK, partial(_emit_comparison, _sign))(getattr(operator, _name))


@_compile_as(_LANES, lambda builder, value: value)
def full(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float64)


@_compile_as(_SINGLES, lambda builder, value: value)
def singles(value: float) -> Singles:
    return np.full(WIDTH, value, np.float32)


@_compile_as(_LANES, lambda builder, lanes: builder.fpext(lanes, _FLOATS))
def widened(lanes: Singles) -> Lanes:
    return lanes.astype(np.float64)


@_compile_as(_SINGLES, lambda builder, lanes: builder.fptrunc(lanes, _LAYOUTS[_SINGLES]))
def narrowed(lanes: Lanes) -> Singles:
    return lanes.astype(np.float32)


@_compile_as(_WORDS, lambda builder, value: value)
def words(value: np.uint64) -> Bits:
    return np.full(WIDTH, value, np.uint64)


@_compile_as(_LANES, lambda builder, bits: builder.bitcast(bits, _FLOATS))
def as_floats(bits: Bits) -> Lanes:
    return bits.view(np.float64)


@_compile_as(_WORDS, lambda builder, lanes: builder.bitcast(lanes, _BITS))
def as_bits(lanes: Lanes) -> Bits:
    return lanes.view(np.uint64)


where = _compile_as(None, ir.IRBuilder.select)(arithmetic.where)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_compile_as(types.boolean, _emit_any)
def any_of(mask: Mask) -> bool:
    return bool(mask.any())


def emit_word(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@_compile_as(types.uint64, emit_word)
def word_of(mask: Mask) -> np.uint64:
    """Return a word with a bit for each lane."""
    return np.uint64(mask @ 2 ** np.arange(len(mask)))


@_compile_as(types.uint64, lambda builder, mask: builder.ctpop(emit_word(builder, mask)))
def count_of(mask: Mask) -> np.uint64:
    return np.uint64(mask.sum())


def _emit_in_use(builder: Any, words: Any) -> Any:
    return emit_word(builder, builder.icmp_unsigned("!=", words, _BITS(None)))


@_compile_as(types.uint64, _emit_in_use)
def words_in_use(rows: Bits) -> np.uint64:
    """Return a bit for each of the set's words that has any row."""
    return word_of(rows != 0)


def _emit_fold(combine: Callable[..., Any], builder: Any, lanes: Any) -> Any:
    for distance in 4, 2, 1:
        other = _shuffle(builder, lanes, lanes, [i ^ distance for i in range(WIDTH)])
        lanes = combine(builder, other, lanes)
    first = builder.extract_element(lanes, _INDEX(0))
    return first if lanes.type == _FLOATS else builder.fpext(first, ir.DoubleType())


def _emit_choice(sign: str, builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(sign, first, second), first, second)


@_compile_as(types.float64, partial(_emit_fold, partial(_emit_choice, ">")))
def largest(lanes: Lanes) -> float:
    """Return the largest lane. None may be NaN."""
    return float(lanes.max())


@_compile_as(types.float64, partial(_emit_fold, partial(_emit_choice, "<")))
def smallest(lanes: Lanes) -> float:
    return float(lanes.min())


@_compile_as(types.float64, partial(_emit_fold, ir.IRBuilder.fadd))
def total_of(lanes: Lanes) -> float:
    """Add up the lanes. The order of additions is open, so the sums must be exact."""
    return float(lanes.sum())


def _emit_marked(builder: Any, marks: Any, word: Any, mark: Any) -> Any:
    word, mark = (builder.extract_element(number, _INDEX(0)) for number in (word, mark))
    is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    new = copies(builder, builder.trunc(mark, ir.IntType(8)), 64)
    return builder.bitcast(builder.select(is_set, new, builder.bitcast(marks, new.type)), _BITS)


@_compile_as(_WORDS, _emit_marked)
def marked(marks: Bits, word: np.uint64, mark: int) -> Bits:
    """Take eight words as 64 bytes, and put the mark in each whose bit is set in the word."""
    is_set = word >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    return np.where(is_set, np.uint8(mark), marks.view(np.uint8)).view(np.uint64)


def _rearranging(picks: list[int]) -> Callable[[Lanes], Lanes]:
    """Make the function whose result has these lanes of its argument."""
    emit = _compile_as(_LANES, lambda builder, lanes: _shuffle(builder, lanes, lanes, picks))
    return emit(lambda lanes: lanes[picks])


repeat_last = _rearranging([7, 7, 7, 7, 7, 7, 7, 7])
halves_swapped = _rearranging([4, 5, 6, 7, 0, 1, 2, 3])
lower_half_twice = _rearranging([0, 1, 2, 3, 0, 1, 2, 3])


def _emit_in_order(builder: Any, start: Any, lanes: Any) -> Any:
    total = builder.extract_element(start, _INDEX(0))
    for lane in range(WIDTH):
        total = builder.fadd(total, builder.extract_element(lanes, _INDEX(lane)))
    return total


@_compile_as(types.float64, _emit_in_order)
def added_to(start: float, lanes: Lanes) -> float:
    """Add the lanes to a number, one after another."""
    return float(np.cumsum([start, *lanes])[-1])


def _emit_running_sum(builder: Any, lanes: Any) -> Any:
    for distance in 1, 2, 4:
        picks = [WIDTH + i - distance for i in range(WIDTH)]
        lanes = builder.fadd(lanes, _shuffle(builder, _FLOATS(None), lanes, picks))
    return lanes


@_compile_as(_LANES, _emit_running_sum)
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
    field = builder.lshr(builder.bitcast(lanes, _BITS), _BITS([52] * WIDTH))
    return builder.sitofp(builder.sub(field, _BITS([1023] * WIDTH)), _FLOATS)


def _emit_mantissa(builder: Any, lanes: Any) -> Any:
    fraction = builder.and_(builder.bitcast(lanes, _BITS), _BITS([2**52 - 1] * WIDTH))
    return builder.bitcast(builder.or_(fraction, _BITS([1023 << 52] * WIDTH)), _FLOATS)


exponent = _compile_as(_LANES, _emit_exponent)(arithmetic.exponent)
mantissa = _compile_as(_LANES, _emit_mantissa)(arithmetic.mantissa)


class Call:
    """What the `emit` of a function on arrays is given: its arguments, and their cells."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def number(self, argument: int, kind: Any = types.intp) -> Any:
        return self.context.cast(self.builder, self.values[argument], self.kinds[argument], kind)

    def cell(self, argument: int, *indices: Any) -> Any:
        """Give the address of a cell of an array."""
        context, builder, kind = self.context, self.builder, self.kinds[argument]
        array = context.make_array(kind)(context, builder, self.values[argument])
        is_checked = context.enable_boundscheck
        return cgutils.get_item_pointer(context, builder, kind, array, indices, False, is_checked)

    def cells(self, count: int, argument: int, *indices: Any) -> Any:
        """Give the address of so many neighbouring cells, as one vector."""
        *row, column = indices
        self.cell(argument, *row, self.builder.add(column, column.type(count - 1)))  # is checked
        first = self.cell(argument, *indices)
        cell_type = self.context.get_data_type(self.kinds[argument].dtype)
        return self.builder.bitcast(first, ir.VectorType(cell_type, count).as_pointer())


def on_arrays(result_of: Callable[..., Any], emit: Callable[[Call], Any]) -> Any:
    """Have compiled code run `emit` in place of a function. `result_of` gets its first type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(Call(context, builder, signature, values))
        return context.get_dummy_value() if signature.return_type == types.none else result

    def register(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a, b=None, c=None, d=None: result_of(a))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _vector_of(table: Any) -> Any:
    """Give what is loaded from an array of this type; None if it is no table of floats or words."""
    is_table = isinstance(table, types.Array) and (table.ndim, table.layout) == (2, "C")
    kinds = {scalar: vector for vector, scalar in _SCALARS.items()} | {types.int32: _SINGLES}
    return kinds.get(table.dtype) if is_table else None


def _emit_load(call: Call) -> Any:
    cells = call.builder.load(call.cells(WIDTH, 0, call.number(1), call.number(2)), align=4)
    is_whole = call.kinds[0].dtype == types.int32
    return call.builder.sitofp(cells, _LAYOUTS[_SINGLES]) if is_whole else cells


@on_arrays(_vector_of, _emit_load)
def load(table: Array, row: int, column: int) -> Lanes:
    """Read eight cells. Those of a table of int32 become `Singles`."""
    cells = table[row, column : column + WIDTH]
    return cells.astype(np.float32 if table.dtype == np.int32 else table.dtype)


def _emit_store(call: Call) -> None:
    builder, table = call.builder, call.kinds[0]
    lanes = _operand(call.context, builder, call.values[3], call.kinds[3], [_vector_of(table)])
    if table.dtype == types.int32:
        lanes = builder.fptosi(lanes, ir.VectorType(_INDEX, WIDTH))
    builder.store(lanes, call.cells(WIDTH, 0, call.number(1), call.number(2)), align=4)


@on_arrays(lambda table: _vector_of(table) and types.none, _emit_store)
def store(table: Array, row: int, column: int, lanes: Lanes) -> None:
    table[row, column : column + WIDTH] = lanes


def _in_lanes(builder: Any, values: list[Any]) -> Any:
    lanes = ir.VectorType(values[0].type, len(values))(None)
    for lane, value in enumerate(values):
        lanes = builder.insert_element(lanes, value, _INDEX(lane))
    return lanes


def _emit_pick(call: Call) -> Any:
    builder, row = call.builder, call.number(1)
    columns = [builder.extract_element(call.values[2], _INDEX(lane)) for lane in range(WIDTH)]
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
    return lanes if lanes.type == _FLOATS else builder.uitofp(lanes, _FLOATS)


@on_arrays(lambda _: _LANES, _emit_of_rows)
def of_rows(column: Array, rows: Array, first: int) -> Lanes:
    """Read `column[rows[first:first + 8]]`. Beyond the end of `rows`, the last one is repeated."""
    return column[rows.take(range(first, first + WIDTH), mode="clip")].astype(float)


def _listed_cells(call: Call) -> list[Any]:
    """Address eight cells one by one, which is quicker than the processor's own gathering."""
    builder, row, first = call.builder, call.number(2), call.number(3)
    places = (call.cell(1, row, builder.add(first, first.type(lane))) for lane in range(WIDTH))
    low_halves = (builder.trunc(builder.load(place), _INDEX) for place in places)
    return [call.cell(0, builder.zext(half, first.type)) for half in low_halves]


def _emit_listed(call: Call) -> Any:
    lanes = _in_lanes(call.builder, [call.builder.load(cell) for cell in _listed_cells(call)])
    return lanes if lanes.type in (_FLOATS, _BITS) else call.builder.zext(lanes, _BITS)


@on_arrays(lambda cells: _LANES if cells.dtype == types.float64 else _WORDS, _emit_listed)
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
        return _shuffle(builder, low, high, list(range(2 * low.type.count)))

    pairs = [builder.load(builder.bitcast(cell, pair), align=8) for cell in _listed_cells(call)]
    even, odd = joined(pairs[::2]), joined(pairs[1::2])
    picks = [lane % 2 * WIDTH + lane // 2 * 2 for lane in range(WIDTH)]
    halves = [_shuffle(builder, even, odd, [at + half for at in picks]) for half in range(2)]
    return call.context.make_tuple(builder, call.result, halves)


@on_arrays(lambda _: types.UniTuple(_WORDS, 2), _emit_listed_pairs)
def listed_pairs(records: Array, lists: Array, row: int, first: int) -> tuple[Bits, Bits]:
    """Do the same for records of two words. Return their first words, and their second."""
    found = records[lists[row, first : first + WIDTH].astype(np.uint32)].view(np.uint64)
    return found[::2].copy(), found[1::2].copy()
