"""Teach numba the vectors of `lanes.py`: their types, operators and functions."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiling import Function

WIDTH = 8
FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
BITS = ir.VectorType(ir.IntType(64), WIDTH)
INDEX = ir.IntType(32)


class _Vector(types.Type):
    pass


LANES, MASK, WORDS = _Vector("Lanes"), _Vector("Mask"), _Vector("Bits")
SINGLES = _Vector("Singles")
LAYOUTS = {LANES: FLOATS, WORDS: BITS, MASK: ir.VectorType(ir.IntType(1), WIDTH)}
LAYOUTS[SINGLES] = ir.VectorType(ir.FloatType(), WIDTH)
SCALARS = {LANES: types.float64, SINGLES: types.float32, WORDS: types.uint64}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, LAYOUTS[kind])


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(picks))(picks))


def copies(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector that has the value in each place."""
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, count)(None))


def operand(context: Any, builder: Any, value: Any, kind: Any, beside: Any) -> Any:
    """Let a number stand for eight copies of itself, in the type of the vectors `beside` it."""
    if isinstance(kind, _Vector):
        return value
    vector = next((own for own in (SINGLES, WORDS) if own in beside), LANES)
    return copies(builder, context.cast(builder, value, kind, SCALARS[vector]), WIDTH)


def compile_as(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code run `emit(builder, *vectors)` in place of the decorated function.

    The `result` is None if it has the type of the operands.
    """

    def result_of(*kinds: Any) -> Any:
        if result is None and set(kinds) == {MASK}:
            return MASK
        return result or next((kind for kind in (SINGLES, WORDS) if kind in kinds), LANES)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        beside = *signature.args, signature.return_type
        return emit(builder, *(operand(context, builder, *pair, beside) for pair in pairs))

    def register(function: Function) -> Function:
        if inspect.isfunction(function):
            type_callable(function)(lambda _: lambda a, b=None, c=None: result_of(a, b, c))
            lower_builtin(function, types.VarArg(types.Any))(lower)
        else:  # an operator, which keeps its meaning for everything but vectors
            type_callable(function)(
                lambda _: lambda a, b: result_of(a, b) if {a, b} & set(LAYOUTS) else None
            )
            for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
                lower_builtin(function, *pair)(lower)
        return function

    return register


def _emit_arithmetic(name: str, builder: Any, first: Any, second: Any) -> Any:
    return getattr(builder, name if first.type == BITS else f"f{name}")(first, second)


def _emit_comparison(sign: str, builder: Any, first: Any, second: Any) -> Any:
    if first.type == BITS:
        return builder.icmp_unsigned(sign, first, second)
    return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, first, second)


for _name in "add", "sub", "mul":
    compile_as(None, partial(_emit_arithmetic, _name))(getattr(operator, _name))
for _name, _method in ("truediv", "fdiv"), ("rshift", "lshr"), ("lshift", "shl"):
    compile_as(None, getattr(ir.IRBuilder, _method))(getattr(operator, _name))
for _name in "and_", "or_", "xor":
    compile_as(None, getattr(ir.IRBuilder, _name))(getattr(operator, _name))
_SIGNS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
for _name, _sign in _SIGNS.items():
    compile_as(MASK, partial(_emit_comparison, _sign))(getattr(operator, _name))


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
