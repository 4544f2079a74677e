"""A product for each head, whose mask is drawn as x is read. Entry k of x has the position `k * heads + head`."""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..dropout import Mask
from ..pattern import Pattern
from ..torch_ops import head_dropout as unfused
from ..torch_ops.blocks import checked, count_channels, writable
from ..torch_ops.pattern import entry_columns, transposed_places
from .dropout import drop, mask_arguments
from .segments import UNROLL, levels, own_segments, read, write
from .sparse import sum_rows

# A dense tile has ROWS rows of x, INNER of its columns, and up to MAX_COLUMNS of a head's channels.
ROWS, INNER, MAX_COLUMNS = 64, 32, 64
# The rows are split into about this many stretches for the weight's gradient, to fill the card.
STRETCHES = 128
# Three products on the tensor cores, which together are as accurate as one in float32.
PRECISION = tl.constexpr("tf32x3")


def product(pattern: Pattern | None, x: Tensor, weight: Tensor, heads: int, mask: Mask) -> Tensor:
    if pattern is not None:
        return _sparse_product(pattern, None, x, weight, heads, mask)
    (n_rows, inner), width = x.shape, weight.shape[-1]
    out, weight = writable(None, (n_rows, width), x), checked(weight, (inner, width), x)
    n_panels, shape = _panels(x, width, heads)
    if n_rows:
        blocks = x.contiguous(), weight.contiguous(), out
        _product[(n_panels * triton.cdiv(n_rows, ROWS),)](n_rows, *blocks, *mask_arguments(mask, x), *shape)
    return out


def weight_gradient(pattern: Pattern | None, x: Tensor, gradient: Tensor, heads: int, mask: Mask) -> Tensor:
    if pattern is not None:
        return _sparse_product(pattern.transposed[0], transposed_places(pattern, x.device), x, gradient, heads, mask)
    (n_rows, inner), width = x.shape, gradient.shape[-1]
    height = ROWS * triton.cdiv(max(n_rows, 1), ROWS * STRETCHES)
    partials = writable(None, (triton.cdiv(max(n_rows, 1), height), inner, width), x)
    n_panels, shape = _panels(x, width, heads)
    blocks = x.contiguous(), checked(gradient, (n_rows, width), x).contiguous(), partials
    grid = n_panels * triton.cdiv(inner, INNER), len(partials)
    _weight_gradient[grid](n_rows, height, *blocks, *mask_arguments(mask, x), *shape)
    return partials.sum(0)


def input_gradient(
    pattern: Pattern | None, x: Tensor, weight: Tensor, gradient: Tensor, heads: int, mask: Mask
) -> Tensor:
    if pattern is not None or not len(x):
        return unfused.input_gradient(pattern, x, weight, gradient, heads, mask)
    (n_rows, inner), width, out = x.shape, weight.shape[-1], writable(None, x.shape, x)
    blocks = checked(weight, (inner, width), x).contiguous(), checked(gradient, (n_rows, width), x).contiguous(), out
    grid = (triton.cdiv(n_rows, ROWS) * triton.cdiv(inner, INNER),)
    _input_gradient[grid](n_rows, *blocks, *mask_arguments(mask, x), *_panels(x, width, heads)[1])
    return out


def _panels(x: Tensor, width: int, heads: int) -> tuple[int, tuple[int, ...]]:
    """How many stretches of channels there are in all heads, and the sizes that the dense kernels are compiled for."""
    channels = count_channels(width, heads)
    columns = min(max(triton.next_power_of_2(channels), 16), MAX_COLUMNS)  # A tensor core takes at least 16.
    return heads * triton.cdiv(channels, columns), (x.shape[1], heads, channels, ROWS, INNER, columns)


def _sparse_product(pattern: Pattern, places: Any, values: Tensor, x: Tensor, heads: int, mask: Mask) -> Tensor:
    """`places` has the position in `values` of each entry, if the pattern is their transpose."""
    width = x.shape[-1]
    values, x = checked(values, (pattern.n_entries,), x), checked(x, (pattern.shape[1], width), x)
    first, *later = levels(pattern, x.device)
    out, partials = writable(None, (pattern.shape[0], width), x), first.new_partials(width)
    channels, entries = count_channels(width, heads), (entry_columns(pattern, x.device), places, values.contiguous())
    first.launch(_sparse, heads, channels, *entries, *mask_arguments(mask, x), x.contiguous(), out, partials, channels)
    return sum_rows(later, partials, out)


@triton.jit(do_not_specialize=["count", "threshold"])
def _sparse(
    count,
    table,
    indices,
    places,
    values,
    seed,
    threshold,
    scale,
    x,
    out,
    partials,
    CHANNELS: tl.constexpr,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    start, length, row, slot, head, exists, longest = own_segments(count, table, PARTS, LANES)
    channel = tl.arange(0, COLUMNS)[None, :]
    column, inside = head * CHANNELS + channel, exists & (channel < CHANNELS)
    total = tl.zeros((LANES, COLUMNS), tl.float32)
    for turn in range(0, longest, UNROLL):
        for k in tl.static_range(UNROLL):
            entry, live = start + (turn + k), turn + k < length
            source = tl.load(indices + entry, live, 0).to(tl.int64)
            if places is not None:
                entry = tl.load(places + entry, live, 0).to(tl.int64)
            value = drop(read(values + entry, live), entry * PARTS + head, seed, threshold)
            total += value * read(x + source * (PARTS * CHANNELS) + column, live & inside)
    write(total * scale, out, partials, row, slot, column, inside, PARTS * CHANNELS)


@triton.jit
def _own_panel(panel, CHANNELS: tl.constexpr, COLUMNS: tl.constexpr):
    """A panel's head, its columns among those of all heads as `(1, COLUMNS)`, and which of them exist."""
    per_head: tl.constexpr = (CHANNELS + COLUMNS - 1) // COLUMNS
    head, channel = panel // per_head, panel % per_head * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return head, head * CHANNELS + channel, channel < CHANNELS


@triton.jit(do_not_specialize=["n_rows", "threshold"])
def _product(
    n_rows,
    x,
    weight,
    out,
    seed,
    threshold,
    scale,
    INPUTS: tl.constexpr,
    HEADS: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    INNER: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """Neighbouring programs take the same rows, which so stay in the cache."""
    n_panels: tl.constexpr = HEADS * ((CHANNELS + COLUMNS - 1) // COLUMNS)
    head, column, inside = _own_panel(tl.program_id(0) % n_panels, CHANNELS, COLUMNS)
    row = (tl.program_id(0) // n_panels).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, INPUTS, INNER):
        inner = first + tl.arange(0, INNER)
        entry = row * INPUTS + inner[None, :]
        seen = drop(read(x + entry, (row < n_rows) & (inner[None, :] < INPUTS)), entry * HEADS + head, seed, threshold)
        factors = read(weight + inner[:, None] * (HEADS * CHANNELS) + column, (inner[:, None] < INPUTS) & inside)
        total = tl.dot(seen, factors, total, input_precision=PRECISION)
    tl.store(out + row * (HEADS * CHANNELS) + column, total * scale, (row < n_rows) & inside)


@triton.jit(do_not_specialize=["n_rows", "height", "threshold"])
def _weight_gradient(
    n_rows,
    height,
    x,
    gradient,
    partials,
    seed,
    threshold,
    scale,
    INPUTS: tl.constexpr,
    HEADS: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    INNER: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    n_panels: tl.constexpr = HEADS * ((CHANNELS + COLUMNS - 1) // COLUMNS)
    head, column, inside = _own_panel(tl.program_id(0) % n_panels, CHANNELS, COLUMNS)
    inner, stretch = tl.program_id(0) // n_panels * INNER + tl.arange(0, INNER)[:, None], tl.program_id(1).to(tl.int64)
    total = tl.zeros((INNER, COLUMNS), tl.float32)
    for first in range(0, height, ROWS):
        row = stretch * height + first + tl.arange(0, ROWS)
        entry = row[None, :] * INPUTS + inner
        seen = drop(read(x + entry, (row[None, :] < n_rows) & (inner < INPUTS)), entry * HEADS + head, seed, threshold)
        slopes = read(gradient + row[:, None] * (HEADS * CHANNELS) + column, (row[:, None] < n_rows) & inside)
        total = tl.dot(seen, slopes, total, input_precision=PRECISION)
    place = partials + (stretch * INPUTS + inner) * (HEADS * CHANNELS) + column
    tl.store(place, total * scale, (inner < INPUTS) & inside)


@triton.jit(do_not_specialize=["n_rows", "threshold"])
def _input_gradient(
    n_rows,
    weight,
    gradient,
    out,
    seed,
    threshold,
    scale,
    INPUTS: tl.constexpr,
    HEADS: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    INNER: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    n_tiles: tl.constexpr = (INPUTS + INNER - 1) // INNER
    row = (tl.program_id(0) // n_tiles).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    inner = tl.program_id(0) % n_tiles * INNER + tl.arange(0, INNER)
    entry, total = row * INPUTS + inner[None, :], tl.zeros((ROWS, INNER), tl.float32)
    for panel in range(HEADS * ((CHANNELS + COLUMNS - 1) // COLUMNS)):
        head, column, inside = _own_panel(panel, CHANNELS, COLUMNS)
        slopes = read(gradient + row * (HEADS * CHANNELS) + column, (row < n_rows) & inside)
        factors = read(weight + inner[:, None] * (HEADS * CHANNELS) + column, (inner[:, None] < INPUTS) & inside)
        part = tl.dot(slopes, tl.trans(factors), input_precision=PRECISION)
        total += drop(part, entry * HEADS + head, seed, threshold)
    tl.store(out + entry, total * scale, (row < n_rows) & (inner[None, :] < INPUTS))
