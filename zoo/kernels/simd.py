"""Short float32 vectors for Numba, which leaves loops of so few steps unvectorised.

LLVM keeps them in the processor's own registers. They have `+ - * /`. The shorter of two operands,
or a number, is stretched by repeating each of its entries. Nothing checks an index.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_FUSABLE = ("contract",)
_READ_INTO_L2 = 0, 2, 1  # Read, moderate locality, data.


def compiled(function: Callable[..., None], variant: str = "") -> Callable[..., None]:
    """Compile on first use, and keep the result on disk.

    Each variant has a cache file to itself. In a shared one, two processes could mix them up.
    """
    function.__qualname__ = function.__name__ + variant
    kernel: Any = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # There is no folder that may be written to.
        kernel.enable_caching()
    return cast(Callable[..., None], kernel)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes, self.llvm = lanes, ir.VectorType(_FLOAT, lanes)
        super().__init__(f"float32x{lanes}")


@register_model(_Vector)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _operation(typing: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typing)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _stretched(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if not isinstance(kind, _Vector):
        number = context.cast(builder, value, kind, types.float32)
        value = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INDEX(0))
    return _pick(builder, value, [lane * value.type.count // lanes for lane in range(lanes)])


def _elementwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typing(_: Any, left: Any, right: Any) -> Any:
        result = _Vector(max(getattr(each, "lanes", 1) for each in (left, right)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = zip(values, signature.args, strict=True)
            return emit(
                builder, *(_stretched(context, builder, *each, result.lanes) for each in operands)
            )

        return result(left, right), generate

    return _operation(typing)


def _define(symbol: Any, instruction: str) -> None:
    apply = _elementwise(lambda builder, *both: getattr(builder, instruction)(*both, "", _FUSABLE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: apply(left, right)
        return None

    overload(symbol)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

maximum = _elementwise(lambda build, a, b: build.select(build.fcmp_ordered(">", a, b), a, b))
"""The larger of two operands, in each lane."""
minimum = _elementwise(lambda build, a, b: build.select(build.fcmp_ordered("<", a, b), a, b))
"""The smaller of two operands, in each lane."""
greater = _elementwise(lambda build, a, b: build.uitofp(build.fcmp_ordered(">", a, b), a.type))
"""1 where the first operand is the larger, and 0 elsewhere."""


def _address(context: Any, builder: Any, kind: Any, values: Any, vector: Any) -> Any:
    array, number, *_ = values
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.llvm.as_pointer()), [number])


@_operation
def zeros(_: Any, lanes: Any) -> Any:
    """A vector of zeros. Here and below, `lanes` is a constant power of 2."""
    result = _Vector(lanes.literal_value)
    return result(lanes), lambda *_: result.llvm(None)


@_operation
def load(_: Any, array: Any, number: Any, lanes: Any) -> Any:
    """`array.reshape(-1, lanes)[number]`, of a C-ordered float32 array."""
    result = _Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, result), align=4)

    return result(array, types.intp, lanes), generate


@_operation
def store(_: Any, array: Any, number: Any, vector: Any) -> Any:
    """Put a vector where `load` finds it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values, vector), align=4)

    return types.void(array, types.intp, vector), generate


@_operation
def prefetch(_: Any, array: Any, number: Any, lanes: Any) -> Any:
    """Ask for the memory that `load` would read, without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, _Vector(lanes.literal_value))
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(_INDEX, _READ_INTO_L2)]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind), arguments)

    return types.void(array, types.intp, lanes), generate


@_operation
def load_column(_: Any, array: Any, column: Any, lanes: Any) -> Any:
    """`array[:lanes, column]` of a C-ordered matrix of signed integers."""
    result = _Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        matrix, place = context.make_array(array)(context, builder, values[0]), values[1]
        vector = ir.VectorType(context.get_value_type(array.dtype), result.lanes)(None)
        for lane in range(result.lanes):
            entry = builder.load(builder.gep(matrix.data, [place]))
            vector = builder.insert_element(vector, entry, _INDEX(lane))
            place = builder.add(place, builder.extract_value(matrix.shape, 1))
        return builder.sitofp(vector, result.llvm)

    return result(array, types.intp, lanes), generate


@_operation
def fold(_: Any, vector: Any, lanes: Any) -> Any:
    """`vector.reshape(lanes, -1).sum(1)`."""
    result = _Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums = values[0]
        while (count := sums.type.count) > result.lanes:
            sums = builder.fadd(*(_pick(builder, sums, range(odd, count, 2)) for odd in (0, 1)))
        return sums

    return result(vector, lanes), generate
