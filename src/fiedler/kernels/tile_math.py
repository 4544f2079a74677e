"""Functions of tiles beyond arithmetic: selection, the exponential, random masks and sums by head."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .tiles import INT32, INT64, Tile, broadcast, call_llvm, constant, lane_numbers, vectors_of

# ln 2 in two parts. The first has few bits, so that its multiples are exact.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469058e-4


@intrinsic
def if_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, and `otherwise` in the rest, which include NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        groups = zip(*(vectors_of(builder, tile) for tile in arguments), strict=True)
        chosen = [builder.select(builder.fcmp_ordered(">", a, b), c, d) for a, b, c, d in groups]
        return cgutils.pack_array(builder, chosen)

    return left(left, left, left, left), emit


@intrinsic
def sqrt(typing: Any, tile: Any) -> Any:
    """The square root of each lane."""
    name = f"llvm.sqrt.v{tile.width}f{tile.dtype.bitwidth}"

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        roots = [call_llvm(builder, name, tile.vector, x) for x in vectors_of(builder, arguments[0])]
        return cgutils.pack_array(builder, roots)

    return tile(tile), emit


@intrinsic
def exp_negative(typing: Any, tile: Any) -> Any:
    """e^x for x <= 0, to rounding error. Results too small to be normal numbers become zero.

    LLVM's own exponential calls the C library once for each lane. This takes x = n ln 2 + r, sums the
    Taylor series of e^r, and writes n into the exponent bits.
    """
    mantissa_bits, exponent_bias, degree = (23, 127, 7) if tile.dtype.bitwidth == 32 else (52, 1023, 13)
    integers = ir.VectorType(ir.IntType(tile.dtype.bitwidth), tile.width)

    def number(value: float) -> Any:
        return constant(tile.vector, value)

    def exponential(builder: Any, x: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        # Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
        rounder = number(1.5 * 2.0**mantissa_bits + exponent_bias)
        shifted = multiply_add(x, number(1 / math.log(2)), rounder)
        n = builder.fsub(shifted, rounder)
        r = multiply_add(n, number(-LN2_LOW), multiply_add(n, number(-LN2_HIGH), x))
        series = number(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = multiply_add(series, r, number(1 / math.factorial(power)))
        two_to_n = builder.shl(builder.bitcast(shifted, integers), constant(integers, mantissa_bits))
        result = builder.fmul(series, builder.bitcast(two_to_n, tile.vector))
        underflows = builder.fcmp_ordered("<", x, number((2 - exponent_bias) * math.log(2)))
        return builder.select(underflows, number(0.0), result)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [exponential(builder, x) for x in vectors_of(builder, arguments[0])])

    return tile(tile), emit


@intrinsic
def drop(typing: Any, tile: Any, seed: Any, position: Any, threshold: Any) -> Any:
    """Zero each lane with probability `threshold / 2**32`.

    Lane k's fate is a hash of `seed + position + k`. So the backward pass needs no stored mask, and
    the result does not depend on how threads share the work.
    """
    words = ir.VectorType(INT32, tile.width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, seed, position, threshold = arguments

        def low_word(value: Any) -> Any:
            return broadcast(builder, builder.trunc(value, INT32), tile.width)

        counter = builder.add(seed, position)
        first, key = low_word(counter), low_word(builder.lshr(counter, INT64(32)))
        kept = []
        for k, vector in enumerate(vectors_of(builder, values)):
            bits = builder.add(first, lane_numbers(range(k * tile.width, (k + 1) * tile.width)))
            # The shifts and multipliers of MurmurHash3's finaliser, with the key mixed in after each round.
            for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
                bits = builder.xor(bits, builder.lshr(bits, constant(words, shift)))
                bits = builder.xor(builder.mul(bits, constant(words, multiplier)), key)
            survives = builder.icmp_unsigned(">=", bits, low_word(threshold))
            kept.append(builder.select(survives, vector, constant(tile.vector, 0.0)))
        return cgutils.pack_array(builder, kept)

    return tile(tile, types.int64, types.int64, types.int64), emit


@intrinsic
def spread(typing: Any, like: Any, by_head: Any) -> Any:
    """Repeat each head's value over that head's lanes."""
    channels = like.lanes // like.heads

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (values,) = vectors_of(builder, arguments[1])
        heads = [min(lane // channels, like.heads - 1) for lane in range(like.count * like.width)]
        parts = [lane_numbers(heads[k : k + like.width]) for k in range(0, len(heads), like.width)]
        return cgutils.pack_array(builder, [builder.shuffle_vector(values, values, part) for part in parts])

    return like(like, by_head), emit


@intrinsic
def head_sums(typing: Any, tile: Any) -> Any:
    """The sum of each head's lanes, as a tile with one lane for each head."""
    return _sums(tile, tile.heads)


@intrinsic
def lane_sum(typing: Any, tile: Any) -> Any:
    """The sum of all lanes, as a tile with one lane."""
    return _sums(tile, 1)


def _sums(tile: Tile, heads: int) -> tuple[Any, Any]:
    by_head = Tile(tile.dtype, heads)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pick(first: Any, second: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(first, second, lane_numbers(lanes))

        vectors, channels = vectors_of(builder, arguments[0]), tile.lanes // heads
        if channels % tile.width == 0:  # Heads are whole vectors, which add up without shuffling.
            each, channels = channels // tile.width, tile.width
            for k in range(tile.count):
                if k % each:
                    vectors[k - k % each] = builder.fadd(vectors[k - k % each], vectors[k])
            vectors = vectors[::each]
        while len(vectors) > 1:
            vectors += vectors[-1:] * (len(vectors) % 2)
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [pick(a, b, range(2 * a.type.count)) for a, b in pairs]
        # Pad each head with zeros to a power of two, then add neighbouring lanes until one is left.
        row, padded = vectors[0], 1 << (channels - 1).bit_length()
        places = [
            head * channels + channel if head < heads and channel < channels else row.type.count
            for head in range(by_head.width)
            for channel in range(padded)
        ]
        row = pick(row, constant(row.type, 0.0), places)
        while row.type.count > by_head.width:
            even, odd = (pick(row, row, range(parity, row.type.count, 2)) for parity in (0, 1))
            row = builder.fadd(even, odd)
        return cgutils.pack_array(builder, [row])

    return by_head(tile), emit
