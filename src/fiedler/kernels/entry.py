"""Calling a kernel through a plain function pointer.

Numba's parallel loops compile several times more slowly than serial code. So every kernel is compiled once,
serially, and one parallel loop, itself compiled once, runs any of them through such a pointer.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .tiles import INT64, Tile

# void entry(packed arguments, start, stop)
_ENTRY = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT64, INT64])
PACKED_BYTES = 4096


def packer(body: Any, tile: Tile) -> Any:
    """`pack(arguments, address)`, which returns the address of an entry to `body` for this tile.

    It writes the arguments to `PACKED_BYTES` at `address` or, given 0, to its caller's stack, and returns that
    address too. They refer to the arrays' memory, so the caller must keep the arrays alive.
    """

    @intrinsic
    def pack(typing: Any, arguments: Any, address: Any) -> Any:
        parameters = (tile, types.int64, types.int64, *arguments)
        body.compile(parameters)
        compiled = body.overloads[parameters]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            packed_type = values[0].type.as_pointer()
            assert context.get_abi_sizeof(values[0].type) <= PACKED_BYTES
            entry = ir.Function(builder.module, _ENTRY, builder.module.get_unique_name("entry"))
            entry.linkage = "internal"
            entry.attributes.add("noinline")
            inside, (packed, start, stop) = ir.IRBuilder(entry.append_basic_block()), entry.args
            unpacked = cgutils.unpack_tuple(inside, inside.load(inside.bitcast(packed, packed_type)), len(arguments))
            zero = ir.Constant(context.get_value_type(tile), None)
            context.add_linking_libs([compiled.library])
            context.call_internal_no_propagate(
                inside, compiled.fndesc, compiled.signature, [zero, start, stop, *unpacked]
            )
            inside.ret_void()

            stack = builder.ptrtoint(cgutils.alloca_once(builder, values[0].type), INT64)
            place = builder.select(cgutils.is_null(builder, values[1]), stack, values[1])
            builder.store(values[0], builder.inttoptr(place, packed_type))
            return cgutils.pack_array(builder, [builder.ptrtoint(entry, INT64), place])

        return types.UniTuple(types.int64, 2)(arguments, types.int64), emit

    return pack


@intrinsic
def call(typing: Any, entry: Any, packed: Any, start: Any, stop: Any) -> Any:
    """Run an entry on its packed arguments, for the rows from `start` to `stop`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function = builder.inttoptr(values[0], _ENTRY.as_pointer())
        builder.call(function, [builder.inttoptr(values[1], cgutils.voidptr_t), *values[2:]])

    return types.void(*[types.int64] * 4), emit
