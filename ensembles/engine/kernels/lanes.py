"""Eight floats side by side: the processor's vector registers, as a numba type.

Read `Lanes` as a NumPy array of eight float64, which it is when the JIT is off. Compiled, it is
an LLVM vector, lowered to whatever the processor has. Each operation is exact IEEE arithmetic,
so every machine gets the same bits. A function's body is its meaning; the `emit` beside it says
the same in LLVM's terms, and can be skipped by a reader of the grower.

`Bits` are eight words of uint64 in the same way: a set of 512 rows.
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
from .compiling import Function

WIDTH = 8
Lanes = Any
Mask = Any
Bits = Any

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)


class _Vector(types.Type):
    pass


_LANES, _MASK, _WORDS = _Vector("Lanes"), _Vector("Mask"), _Vector("Bits")
_LAYOUTS = {_LANES: _FLOATS, _WORDS: _BITS, _MASK: ir.VectorType(ir.IntType(1), WIDTH)}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _LAYOUTS[kind])


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, WIDTH), picks))


def _operand(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Return a number stands for eight copies of itself, as in NumPy."""
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    single = builder.insert_element(_FLOATS(ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, single, single, [0] * WIDTH)


def _compile_as(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code run `emit(builder, *vectors)` in place of the decorated function.

    An operator's `result` is None if it has the type of its operands.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_operand(context, builder, *pair) for pair in pairs))

    def register(function: Function) -> Function:
        if inspect.isfunction(function):
            type_callable(function)(lambda _: lambda a, b=None, c=None: result)
            lower_builtin(function, types.VarArg(types.Any))(lower)
        else:  # an operator, which keeps its meaning for everything but vectors
            type_callable(function)(
                lambda _: lambda a, b: (result or a) if {a, b} & set(_LAYOUTS) else None
            )
            for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
                lower_builtin(function, *pair)(lower)
        return function

    return register


for _name, _method in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _compile_as(_LANES, getattr(ir.IRBuilder, _method))(getattr(operator, _name))
for _name in "and_", "or_", "xor":
    _compile_as(None, getattr(ir.IRBuilder, _name))(getattr(operator, _name))
for _name, _sign in ("lt", "<"), ("le", "<="), ("eq", "=="), ("ge", ">="), ("gt", ">"):
    _compile_as(_MASK, lambda b, x, y, sign=_sign: b.fcmp_ordered(sign, x, y))(
        getattr(operator, _name)
    )


@_compile_as(_LANES, lambda builder, value: value)
def full(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float64)


where = _compile_as(_LANES, ir.IRBuilder.select)(arithmetic.where)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_compile_as(types.boolean, _emit_any)
def any_of(mask: Mask) -> bool:
    return bool(mask.any())


def _emit_count(builder: Any, mask: Any) -> Any:
    return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64)))


@_compile_as(types.uint64, _emit_count)
def count_of(mask: Mask) -> np.uint64:
    return np.uint64(mask.sum())


def _emit_largest(builder: Any, lanes: Any) -> Any:
    for distance in 4, 2, 1:
        other = _shuffle(builder, lanes, lanes, [i ^ distance for i in range(WIDTH)])
        lanes = builder.select(builder.fcmp_ordered(">", other, lanes), other, lanes)
    return builder.extract_element(lanes, _INDEX(0))


@_compile_as(types.float64, _emit_largest)
def largest(lanes: Lanes) -> float:
    """Return the largest lane. None may be NaN."""
    return lanes.max()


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
    return table[row, column : column + WIDTH].copy()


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
    return builder.bitcast(first, _LAYOUTS[_vector_of(kind)].as_pointer())


def _vector_of(table: Any) -> Any:
    """Give what is loaded from an array of this type; None if it is no table of floats or words."""
    is_table = isinstance(table, types.Array) and (table.ndim, table.layout) == (2, "C")
    return {types.float64: _LANES, types.uint64: _WORDS}.get(table.dtype) if is_table else None


for _reader in load, pick:
    type_callable(_reader)(lambda _: lambda table, row, at: _vector_of(table))
type_callable(store)(lambda _: lambda table, row, at, lanes: _vector_of(table) and types.none)


@lower_builtin(load, types.Array, types.Integer, types.Integer)
def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=8)


@lower_builtin(store, types.Array, types.Integer, types.Integer, types.Any)
def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    lanes = _operand(context, builder, values[3], signature.args[3])
    builder.store(lanes, _address(context, builder, signature, values), align=8)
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


def flip_where(codes: Array, first: int, word: np.uint64, pattern: np.uint16) -> None:
    """Flip the pattern's bits in each of 64 codes of uint16 whose bit is set in the word."""
    is_set = word >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    codes[first : first + 64] ^= is_set.astype(np.uint16) * pattern


type_callable(flip_where)(lambda _: lambda codes, first, word, pattern: types.none)


@lower_builtin(flip_where, types.Array, types.int64, types.uint64, types.uint16)
def _emit_flip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, (_, first, word, pattern) = signature.args[0], values
    codes, vector = (
        context.make_array(kind)(context, builder, values[0]),
        ir.VectorType(pattern.type, 64),
    )
    for at in builder.add(first, first.type(63)), first:
        checked = context.enable_boundscheck
        cell = cgutils.get_item_pointer(context, builder, kind, codes, [at], boundscheck=checked)
    single = builder.insert_element(vector(ir.Undefined), pattern, _INDEX(0))
    patterns = builder.shuffle_vector(single, single, ir.VectorType(_INDEX, 64)(None))
    is_set = builder.sext(builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), vector)
    address = builder.bitcast(cell, vector.as_pointer())
    flipped = builder.xor(builder.load(address, align=2), builder.and_(is_set, patterns))
    builder.store(flipped, address, align=2)
    return context.get_dummy_value()
