"""A run of consecutive float32 values that a kernel holds in vector registers.

numba leaves loops with `max` scalar, and keeps a running sum of rows in memory. Written with these
five operations, the shifted sums are over twice as fast, on any processor that LLVM knows.
No bounds are checked.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from methods.arrays import Floats

WIDTH = 64

Lanes = NewType("Lanes", object)

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(numba.types.Type):
    pass


_lanes = _LanesType("Lanes")
_row = numba.types.Array(numba.float32, 1, "C")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, array: Any, position: Any) -> Any:
    data = cgutils.create_struct_proxy(_row)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4)

    return _lanes(_row, numba.intp), build


def _store(_: Any, array: Any, position: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=4)

    return numba.void(_row, numba.intp, _lanes), build


def _repeat(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _lanes(numba.float32), build


def _add(_: Any, left: Any, right: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, _, pair: builder.fadd(*pair)


def _maximum(_: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, pair: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *pair), *pair)

    return _lanes(_lanes, _lanes), build


load = cast(Callable[[Floats, int], Lanes], intrinsic(_load))
store = cast(Callable[[Floats, int, Lanes], None], intrinsic(_store))
repeat = cast(Callable[[Any], Lanes], intrinsic(_repeat))
add = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_add))
maximum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_maximum))
