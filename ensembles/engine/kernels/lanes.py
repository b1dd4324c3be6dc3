"""Eight floats side by side: the processor's vector registers, as a numba type.

Read `Lanes` as a NumPy array of eight float64, which it is when the JIT is off. Compiled, it is
an LLVM vector, lowered to whatever the processor has. Each operation is exact IEEE arithmetic,
so every machine gets the same bits. A function's body is its meaning; the `emit` beside it says
the same in LLVM's terms, and can be skipped by a reader of the grower.

`Singles` are eight float32, which take half the room and are exact for counts below 2²⁴. `Bits` are
eight words of uint64: a set of 512 rows.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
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


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _LAYOUTS[kind])


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, WIDTH), picks))


def _operand(context: Any, builder: Any, value: Any, kind: Any, beside: Any) -> Any:
    """Let a number stand for eight copies of itself, in the type of the vectors `beside` it."""
    if isinstance(kind, _Vector):
        return value
    vector, scalar = (_SINGLES, types.float32) if _SINGLES in beside else (_LANES, types.float64)
    number = context.cast(builder, value, kind, scalar)
    first = builder.insert_element(_LAYOUTS[vector](ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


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


for _name, _method in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _compile_as(None, getattr(ir.IRBuilder, _method))(getattr(operator, _name))
for _name in "and_", "or_", "xor":
    _compile_as(None, getattr(ir.IRBuilder, _name))(getattr(operator, _name))
for _name, _sign in ("lt", "<"), ("le", "<="), ("eq", "=="), ("ge", ">="), ("gt", ">"):
    _compile_as(_MASK, lambda b, x, y, sign=_sign: b.fcmp_ordered(sign, x, y))(
        getattr(operator, _name)
    )


@_compile_as(_LANES, lambda builder, value: value)
def full(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float64)


@_compile_as(_SINGLES, lambda builder, value: value)
def singles(value: float) -> Singles:
    return np.full(WIDTH, value, np.float32)


@_compile_as(_LANES, lambda builder, lanes: builder.fpext(lanes, _FLOATS))
def widened(lanes: Singles) -> Lanes:
    return lanes.astype(np.float64)


where = _compile_as(None, ir.IRBuilder.select)(arithmetic.where)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_compile_as(types.boolean, _emit_any)
def any_of(mask: Mask) -> bool:
    return bool(mask.any())


def _emit_word(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@_compile_as(types.uint64, _emit_word)
def word_of(mask: Mask) -> np.uint64:
    """Return a word with a bit for each lane."""
    return np.uint64(mask @ 2 ** np.arange(len(mask)))


@_compile_as(types.uint64, lambda builder, mask: builder.ctpop(_emit_word(builder, mask)))
def count_of(mask: Mask) -> np.uint64:
    return np.uint64(mask.sum())


def _emit_in_use(builder: Any, words: Any) -> Any:
    return _emit_word(builder, builder.icmp_unsigned("!=", words, _BITS(None)))


@_compile_as(types.uint64, _emit_in_use)
def words_in_use(rows: Bits) -> np.uint64:
    """Return a bit for each of the set's words that has any row."""
    return word_of(rows != 0)


def _emit_largest(builder: Any, lanes: Any) -> Any:
    for distance in 4, 2, 1:
        other = _shuffle(builder, lanes, lanes, [i ^ distance for i in range(WIDTH)])
        lanes = builder.select(builder.fcmp_ordered(">", other, lanes), other, lanes)
    first = builder.extract_element(lanes, _INDEX(0))
    return first if lanes.type == _FLOATS else builder.fpext(first, ir.DoubleType())


@_compile_as(types.float64, _emit_largest)
def largest(lanes: Lanes) -> float:
    """Return the largest lane. None may be NaN."""
    return float(lanes.max())


@_compile_as(_LANES, lambda builder, lanes: _shuffle(builder, lanes, lanes, [WIDTH - 1] * WIDTH))
def repeat_last(lanes: Lanes) -> Lanes:
    return np.full(WIDTH, lanes[-1])


def _emit_running_sum(builder: Any, lanes: Any) -> Any:
    for distance in 1, 2, 4:
        picks = [WIDTH + i - distance for i in range(WIDTH)]
        lanes = builder.fadd(lanes, _shuffle(builder, _FLOATS(None), lanes, picks))
    return lanes


@_compile_as(_LANES, _emit_running_sum)
def running_sum(lanes: Lanes) -> Lanes:
    """Sum the lanes cumulatively. The order of additions is open, so the sums must be exact."""
    return np.cumsum(lanes)


def _emit_exponent(builder: Any, lanes: Any) -> Any:
    field = builder.lshr(builder.bitcast(lanes, _BITS), _BITS([52] * WIDTH))
    return builder.sitofp(builder.sub(field, _BITS([1023] * WIDTH)), _FLOATS)


def _emit_mantissa(builder: Any, lanes: Any) -> Any:
    fraction = builder.and_(builder.bitcast(lanes, _BITS), _BITS([2**52 - 1] * WIDTH))
    return builder.bitcast(builder.or_(fraction, _BITS([1023 << 52] * WIDTH)), _FLOATS)


exponent = _compile_as(_LANES, _emit_exponent)(arithmetic.exponent)
mantissa = _compile_as(_LANES, _emit_mantissa)(arithmetic.mantissa)


def load(table: Array, row: int, column: int) -> Lanes:
    """Read eight cells. Those of a table of int32 become `Singles`."""
    cells = table[row, column : column + WIDTH]
    return cells.astype(np.float32 if table.dtype == np.int32 else table.dtype)


def store(table: Array, row: int, column: int, lanes: Lanes) -> None:
    table[row, column : column + WIDTH] = lanes


def pick(table: Array, row: int, columns: Lanes) -> Lanes:
    return table[row, columns.astype(np.intp)]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    if context.enable_boundscheck:
        for index in column, builder.add(column, column.type(WIDTH - 1)):
            cgutils.get_item_pointer(context, builder, kind, table, [row, index], boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, table, [row, column])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), WIDTH).as_pointer()
    )


def _vector_of(table: Any) -> Any:
    """Give what is loaded from an array of this type; None if it is no table of floats or words."""
    is_table = isinstance(table, types.Array) and (table.ndim, table.layout) == (2, "C")
    kinds = {
        types.float64: _LANES,
        types.uint64: _WORDS,
        types.float32: _SINGLES,
        types.int32: _SINGLES,
    }
    return kinds.get(table.dtype) if is_table else None


for _reader in load, pick:
    type_callable(_reader)(lambda _: lambda table, row, at: _vector_of(table))
type_callable(store)(lambda _: lambda table, row, at, lanes: _vector_of(table) and types.none)


@lower_builtin(load, types.Array, types.Integer, types.Integer)
def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cells = builder.load(_address(context, builder, signature, values), align=4)
    is_whole = signature.args[0].dtype == types.int32
    return builder.sitofp(cells, _LAYOUTS[_SINGLES]) if is_whole else cells


@lower_builtin(store, types.Array, types.Integer, types.Integer, types.Any)
def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    lanes = _operand(
        context, builder, values[3], signature.args[3], [_vector_of(signature.args[0])]
    )
    if signature.args[0].dtype == types.int32:
        lanes = builder.fptosi(lanes, ir.VectorType(_INDEX, WIDTH))
    builder.store(lanes, _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@lower_builtin(pick, types.Array, types.Integer, _Vector)
def _emit_pick(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, checked = signature.args[0], context.enable_boundscheck
    table = context.make_array(kind)(context, builder, values[0])
    row, lanes = context.cast(builder, values[1], signature.args[1], types.intp), _FLOATS(None)
    for lane in map(_INDEX, range(WIDTH)):
        at = [row, builder.fptosi(builder.extract_element(values[2], lane), row.type)]
        cell = cgutils.get_item_pointer(context, builder, kind, table, at, boundscheck=checked)
        lanes = builder.insert_element(lanes, builder.load(cell), lane)
    return lanes


def count_ones(word: np.uint64) -> int:
    """Return how many bits are set: one instruction when compiled."""
    return int(word).bit_count()


type_callable(count_ones)(lambda _: lambda word: types.int64 if word == types.uint64 else None)
lower_builtin(count_ones, types.uint64)(lambda _, builder, __, values: builder.ctpop(values[0]))


@inner
def lowest_bit(word: np.uint64) -> int:
    """Return the place of the lowest bit that is set."""
    return count_ones(~word & (word - np.uint64(1)))


def between(cells: Array, first: int, low: int, high: int) -> np.uint64:
    """Return a bit for each of 64 bytes from `first` on, set if it lies from `low` to `high`."""
    some = cells[first : first + 64]
    return np.packbits((some >= low) & (some <= high), bitorder="little").view("<u8")[0]


type_callable(between)(lambda _: lambda cells, first, low, high: types.uint64)


def _sixty_four(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    """Give the address of 64 cells of an array, as one vector."""
    cells, checked = context.make_array(kind)(context, builder, array), context.enable_boundscheck
    for at in builder.add(first, first.type(63)), first:
        cell = cgutils.get_item_pointer(context, builder, kind, cells, [at], boundscheck=checked)
    return builder.bitcast(cell, ir.VectorType(context.get_data_type(kind.dtype), 64).as_pointer())


def _copies(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, 64)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, 64)(None))


@lower_builtin(between, types.Array, types.int64, types.int64, types.int64)
def _emit_between(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cells = builder.load(_sixty_four(context, builder, signature.args[0], *values[:2]), align=1)
    low, high = (_copies(builder, builder.trunc(end, ir.IntType(8))) for end in values[2:])
    # Lower bytes wrap around.
    return _emit_word(
        builder, builder.icmp_unsigned("<=", builder.sub(cells, low), builder.sub(high, low))
    )


def flip_where(codes: Array, first: int, word: np.uint64, pattern: np.uint16) -> None:
    """Flip the pattern's bits in each of 64 codes of uint16 whose bit is set in the word."""
    is_set = word >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    codes[first : first + 64] ^= is_set.astype(np.uint16) * pattern


type_callable(flip_where)(lambda _: lambda codes, first, word, pattern: types.none)


@lower_builtin(flip_where, types.Array, types.int64, types.uint64, types.uint16)
def _emit_flip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _sixty_four(context, builder, signature.args[0], *values[:2])
    patterns = _copies(builder, values[3])
    is_set = builder.sext(
        builder.bitcast(values[2], ir.VectorType(ir.IntType(1), 64)), patterns.type
    )
    flipped = builder.xor(builder.load(address, align=2), builder.and_(is_set, patterns))
    builder.store(flipped, address, align=2)
    return context.get_dummy_value()
