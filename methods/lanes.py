"""A run of consecutive float32, uint16 or int32 values that a kernel holds in vector registers.

numba leaves loops with `max` scalar, keeps a running sum of rows in memory, and has no vector
exponential. These operations compile for any processor that LLVM knows. No bounds are checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from methods.arrays import Floats

WIDTH = 64  # enough independent sums to keep the processor busy
NARROW = 8  # for work that needs many values at once, which have to fit the registers
LINE = 32  # so many values of any of the types fill whole cache lines


class Lanes(Protocol):
    """The right operand may be a number, which stands for each lane."""

    def __add__(self, other: Any) -> Lanes: ...

    def __sub__(self, other: Any) -> Lanes: ...

    def __mul__(self, other: Any) -> Lanes: ...


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that start on a cache line: a vector across two lines takes twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + LINE, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(shape)


def rounded_up[Count: (int, NDArray[np.int64])](count: Count, multiple: int) -> Count:
    return -(-count // multiple) * multiple


_ELEMENTS = {
    numba.float32: ir.FloatType(),
    numba.uint16: ir.IntType(16),
    numba.int32: ir.IntType(32),
}


class _LanesType(numba.types.Type):
    def __init__(self, width: int, element: Any = numba.float32) -> None:
        self.element, self.vector = element, ir.VectorType(_ELEMENTS[element], width)
        super().__init__(f"Lanes{width}_{element}")


_wide, _narrow = _LanesType(WIDTH), _LanesType(NARROW)
_shorts, _sums = _LanesType(WIDTH, numba.uint16), _LanesType(WIDTH, numba.int32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Return a pointer into a contiguous array of any shape, which counts as flat."""
    if kind.dtype != lanes.element or kind.layout != "C":
        raise TypeError(f"{lanes} cannot lie in {kind}")
    data = cgutils.create_struct_proxy(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), lanes.vector.as_pointer())


def _is_greater(builder: Any, lanes: Any, left: Any, right: Any) -> Any:
    compare = builder.fcmp_ordered if lanes.element == numba.float32 else builder.icmp_unsigned
    return compare(">", left, right)


def _shuffled(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any, lanes: Any) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.element)
    first = builder.insert_element(lanes.vector(None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, first, [0] * lanes.vector.count)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(signature.args, values, strict=True)
    return [_as_lanes(context, builder, *pair, signature.return_type) for pair in pairs]


def _loading(width: int) -> Callable[[NDArray[Any], Any], Lanes]:
    def typed(_: Any, array: Any, position: Any) -> Any:
        lanes = _LanesType(width, array.dtype)

        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(
                _address(context, builder, array, values[0], values[1], lanes), align=2
            )

        return lanes(array, numba.intp), build

    return cast(Callable[[NDArray[Any], Any], Lanes], intrinsic(typed))


def _repeating(lanes: _LanesType) -> Callable[[Any], Lanes]:
    def typed(_: Any, value: Any) -> Any:
        return lanes(value), lambda *arguments: _operands(*arguments)[0]

    return cast(Callable[[Any], Lanes], intrinsic(typed))


def _store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], lanes), align=2
        )

    return numba.void(array, numba.intp, lanes), build


def _if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        return builder.select(_is_greater(builder, left, *operands[:2]), *operands[2:])

    return left(left, right, then, otherwise), build


def _extreme(largest: bool) -> Callable[[Lanes, Any], Lanes]:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pair = _operands(context, builder, signature, values)
            return builder.select(_is_greater(builder, left, *pair), *pair[:: 1 if largest else -1])

        return left(left, right), build

    return cast(Callable[[Lanes, Any], Lanes], intrinsic(typed))


def _widened(_: Any, shorts: Any) -> Any:
    """Convert uint16 to int32, with the even lanes before the odd ones, which needs no shuffle."""
    pairs = ir.VectorType(ir.IntType(32), WIDTH // 2)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        both = builder.bitcast(values[0], pairs)
        even, odd = builder.and_(both, pairs(0xFFFF)), builder.lshr(both, pairs(16))
        return _shuffled(builder, even, odd, [*range(WIDTH)])

    return _sums(_shorts), build


def _as_floats(_: Any, sums: Any) -> Any:
    """Convert widened lanes, and put them back in order."""
    order = [lane // 2 + lane % 2 * WIDTH // 2 for lane in range(WIDTH)]

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sitofp(_shuffled(builder, values[0], values[0], order), _wide.vector)

    return _wide(_sums), build


def _as_shorts(_: Any, floats: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.trunc(builder.fptosi(values[0], _sums.vector), _shorts.vector)

    return _shorts(_wide), build


def _power_of_two(_: Any, lanes: Any) -> Any:
    """For exponents from -125 to 0. The whole part becomes a float's exponent bits."""
    floats, integers = lanes.vector, ir.VectorType(ir.IntType(32), lanes.vector.count)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole = builder.fptosi(builder.fsub(values[0], floats(0.5)), integers)
        rest, series = builder.fsub(values[0], builder.sitofp(whole, floats)), floats(0.0)
        for power in reversed(range(7)):
            term = floats(math.log(2) ** power / math.factorial(power))
            series = builder.fadd(builder.fmul(series, rest), term)
        bits = builder.shl(builder.add(whole, integers(127)), integers(23))
        return builder.fmul(series, builder.bitcast(bits, floats))

    return lanes(lanes), build


def _total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, half = values[0], lanes.vector.count
        while half := half // 2:
            parts = ([*range(start, start + half)] for start in (0, half))
            sums = builder.fadd(*(_shuffled(builder, sums, sums, part) for part in parts))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return numba.float32(lanes), build


def _transpose(_: Any, source: Any, start: Any, target: Any, to: Any, step: Any) -> Any:
    """Copy a square of NARROW rows, which are `step` apart on both sides, and turn it."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        def address(kind: Any, array: Any, first: Any, row: int) -> Any:
            position = builder.add(first, builder.mul(values[4], values[4].type(row)))
            return _address(context, builder, kind, array, position, _narrow)

        each = range(NARROW)
        rows = [builder.load(address(source, values[0], values[1], row), align=4) for row in each]
        for bit in (1, 2, 4):
            upper = [NARROW + (lane ^ bit) if lane & bit else lane for lane in each]
            lower = [NARROW + lane if lane & bit else lane | bit for lane in each]
            rows = [
                _shuffled(builder, rows[row & ~bit], rows[row | bit], lower if row & bit else upper)
                for row in each
            ]
        for row in each:
            builder.store(rows[row], address(target, values[2], values[3], row), align=4)

    return numba.void(source, numba.intp, target, numba.intp, numba.intp), build


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        prefix = "f" * (signature.return_type.element == numba.float32)
        return getattr(builder, prefix + instruction)(
            *_operands(context, builder, signature, values)
        )

    typer: Any = type_callable(symbol)
    typer(lambda _: lambda left, right: left if isinstance(left, _LanesType) else None)
    for right in (_LanesType, numba.types.Number):
        lower_builtin(symbol, _LanesType, right)(build)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), _name)
    _define(getattr(operator, f"i{_name}"), _name)

load, load_narrow = _loading(WIDTH), _loading(NARROW)
repeat, repeat_narrow = _repeating(_wide), _repeating(_narrow)
store = cast(Callable[[NDArray[Any], Any, Lanes], None], intrinsic(_store))
maximum, minimum = _extreme(largest=True), _extreme(largest=False)
widened = cast(Callable[[Lanes], Lanes], intrinsic(_widened))
as_floats = cast(Callable[[Lanes], Lanes], intrinsic(_as_floats))
as_shorts = cast(Callable[[Lanes], Lanes], intrinsic(_as_shorts))
repeat_sum = _repeating(_sums)
if_greater = cast(Callable[[Lanes, Any, Any, Any], Lanes], intrinsic(_if_greater))
power_of_two = cast(Callable[[Lanes], Lanes], intrinsic(_power_of_two))
total_of = cast(Callable[[Lanes], np.float32], intrinsic(_total))
transpose = cast(Callable[[Floats, Any, Floats, Any, int], None], intrinsic(_transpose))
