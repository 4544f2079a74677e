"""A Numba type for a stretch of one row that stays in vector registers.

LLVM's auto-vectoriser leaves a row's running sum in memory. A tile makes the registers explicit: it is a
fixed number of generic LLVM vectors, which LLVM lowers to whatever the processor has. Kernels add and
multiply tiles like numbers. Nothing here checks bounds; the launchers do that.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INT32, INT64 = ir.IntType(32), ir.IntType(64)
CACHE_LINE_BYTES = 64


class Tile(types.Type):
    """`lanes` numbers of one dtype, as `count` vectors of `width` lanes, split evenly among `heads`."""

    def __init__(self, dtype: Any, lanes: int, heads: int = 1) -> None:
        self.dtype, self.lanes, self.heads = dtype, lanes, heads
        self.width = vector_width(lanes, dtype.bitwidth // 8)
        self.count = -(-lanes // self.width)
        self.scalar = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.vector = ir.VectorType(self.scalar, self.width)
        super().__init__(name=f"{dtype}x{lanes}h{heads}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Tile, (self.dtype, self.lanes, self.heads)


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(tile.vector, tile.count))


@functools.cache
def register_bytes() -> int:
    """The size of a vector register on the processor that Numba compiles for."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    present = features.split(",")
    return 64 if "+avx512f" in present else 32 if "+avx" in present else 16


def vector_width(lanes: int, itemsize: int) -> int:
    """Lanes in each vector. A power of two, because LLVM splits other sizes into scalars."""
    return min(register_bytes() // itemsize, 1 << (lanes - 1).bit_length())


@functools.cache
def tile_for(dtype: np.dtype, columns: int, heads: int = 1) -> Tile:
    """The tile that covers `columns`, rounded up to whole vectors so that few variants get compiled."""
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"Kernels work on float32 or float64, not {dtype}.")
    if heads == 1:
        width = vector_width(columns, dtype.itemsize)
        columns = -(-columns // width) * width
    return Tile(numba.from_dtype(dtype), columns, heads)


def one_vector(dtype: np.dtype) -> Tile:
    """The tile that fills one register."""
    return tile_for(dtype, register_bytes() // dtype.itemsize)


def head_panels(block: np.ndarray, heads: int) -> Iterator[tuple[Tile, slice, slice]]:
    """Split a block's columns into panels of whole heads: each one's tile, its columns and its heads."""
    channels, per_vector = block.shape[1] // heads, register_bytes() // block.itemsize
    if channels < 1 or channels * heads != block.shape[1]:
        raise ValueError(f"{block.shape[1]} columns do not divide among {heads} heads.")
    most = max(1, min(per_vector, 8 * per_vector // channels))
    for first in range(0, heads, most):
        last = min(first + most, heads)
        tile = tile_for(block.dtype, (last - first) * channels, last - first)
        yield tile, slice(first * channels, last * channels), slice(first, last)


# Helpers that emit LLVM code.


def vectors_of(builder: Any, tile: Any) -> list[Any]:
    return [builder.extract_value(tile, k) for k in range(tile.type.count)]


def constant(vector_type: Any, value: float) -> Any:
    return ir.Constant(vector_type, [value] * vector_type.count)


def lane_numbers(numbers: Any) -> Any:
    numbers = list(numbers)
    return ir.Constant(ir.VectorType(INT32, len(numbers)), numbers)


def broadcast(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, INT32(0))
    return builder.shuffle_vector(single, single, lane_numbers([0] * width))


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _row_address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> tuple[Any, Any]:
    """A byte pointer to one row of an array, and the array's fields."""
    fields = context.make_array(array_type)(context, builder, array)
    offset = builder.mul(row, builder.extract_value(fields.strides, 0))
    return builder.gep(builder.bitcast(fields.data, cgutils.voidptr_t), [offset]), fields


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[list[Any], Any]:
    """Pointers to a tile's vectors at (array, row, column), and which lanes of the last lie in the row."""
    tile, array_type = signature.args[:2]
    array, row, column = arguments[1:]
    start, fields = _row_address(context, builder, array_type, array, row)
    first = builder.gep(builder.bitcast(start, tile.scalar.as_pointer()), [column])
    pointers = [
        builder.bitcast(builder.gep(first, [INT64(k * tile.width)]), tile.vector.as_pointer())
        for k in range(tile.count)
    ]
    left = builder.sub(builder.extract_value(fields.shape, 1), column)
    left = builder.sub(left, INT64((tile.count - 1) * tile.width))
    left = builder.select(builder.icmp_signed("<", left, INT64(tile.width)), left, INT64(tile.width))
    limit = broadcast(builder, builder.trunc(left, INT32), tile.width)
    return pointers, builder.icmp_signed("<", lane_numbers(range(tile.width)), limit)


def _masked(operation: str, tile: Tile) -> str:
    return f"llvm.masked.{operation}.v{tile.width}f{tile.dtype.bitwidth}.p0"


# Operations for use inside kernels.


@intrinsic
def lanes(typing: Any, like: Any) -> Any:
    """The number of lanes in a tile."""
    return types.int64(like), lambda *_: INT64(like.lanes)


@intrinsic
def fill(typing: Any, like: Any, value: Any) -> Any:
    """A tile with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [broadcast(builder, arguments[1], like.width)] * like.count)

    return like(like, like.dtype), emit


@intrinsic
def load(typing: Any, like: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column:]` as a tile. The row may end inside the last vector; the rest reads as zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (*whole, last), mask = _addresses(context, builder, signature, arguments)
        vectors = [builder.load(pointer, align=1) for pointer in whole]
        if like.width == 1:
            vectors.append(builder.load(last, align=1))
        else:
            zero = constant(like.vector, 0.0)
            vectors.append(call_llvm(builder, _masked("load", like), like.vector, last, INT32(1), mask, zero))
        return cgutils.pack_array(builder, vectors)

    if array.dtype != like.dtype:
        return None
    return like(like, array, types.int64, types.int64), emit


@intrinsic
def store(typing: Any, tile: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column:] = tile`, as far as the row goes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers, mask = _addresses(context, builder, signature, arguments)
        *whole, last = zip(vectors_of(builder, arguments[0]), pointers, strict=True)
        for vector, pointer in whole:
            builder.store(vector, pointer, align=1)
        if tile.width == 1:
            builder.store(*last, align=1)
        else:
            call_llvm(builder, _masked("store", tile), ir.VoidType(), *last, INT32(1), mask)

    if array.dtype != tile.dtype:
        return None
    return types.void(tile, array, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, like: Any, array: Any, row: Any) -> Any:
    """Start to fetch a tile's worth of `array[row]` into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, _ = _row_address(context, builder, array, *arguments[1:])
        read, keep_close, data = INT32(0), INT32(3), INT32(1)
        for offset in range(0, like.lanes * like.dtype.bitwidth // 8, CACHE_LINE_BYTES):
            line = builder.gep(start, [INT64(offset)])
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, read, keep_close, data)

    return types.void(like, array, types.int64), emit


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` without Numba's test for a negative index, which costs as much as the arithmetic."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = context.make_array(array)(context, builder, arguments[0])
        indices = cgutils.unpack_tuple(builder, arguments[1]) if array.ndim > 1 else [arguments[1]]
        return builder.load(cgutils.get_item_pointer(context, builder, array, fields, indices))

    return array.dtype(array, types.UniTuple(types.int64, array.ndim) if array.ndim > 1 else types.int64), emit


def _define_arithmetic(functions: list[Callable[..., Any]], instruction: str) -> None:
    def result_type(left, right):  # type: ignore[no-untyped-def]  # Numba rejects annotations here
        return left if isinstance(left, Tile) and left == right else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(*(vectors_of(builder, tile) for tile in arguments), strict=True)
        # "contract" allows fused multiply-add and nothing else: NaN and infinity keep their meaning.
        return cgutils.pack_array(builder, [getattr(builder, instruction)(*pair, flags=["contract"]) for pair in pairs])

    for function in functions:
        type_callable(function)(lambda context: result_type)
        lower_builtin(function, Tile, Tile)(emit)


_define_arithmetic([operator.add, operator.iadd], "fadd")
_define_arithmetic([operator.sub, operator.isub], "fsub")
_define_arithmetic([operator.mul, operator.imul], "fmul")
_define_arithmetic([operator.truediv], "fdiv")
