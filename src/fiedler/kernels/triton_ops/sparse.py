"""The fused step, which also sums the partial results of long rows for every other kernel."""

import functools
from collections.abc import Sequence
from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..pattern import Pattern
from ..torch_ops import sparse as unfused
from ..torch_ops.blocks import checked, has_contiguous_rows
from ..torch_ops.pattern import entry_columns, transposed
from .segments import UNROLL, Level, levels, own_segments, read

MAX_PANEL = 128


def _add_terms(
    pattern: Pattern, a: float, b: float, c: float, out: Tensor, values: Tensor, x: Tensor, *terms: Any
) -> None:
    x, *rest = (block if block is None or has_contiguous_rows(block) else block.contiguous() for block in (x, *terms))
    entries = entry_columns(pattern, x.device), values.contiguous()
    sum_rows(levels(pattern, x.device), x, out, entries, (a, b, c), (x if b else None, *rest))


step = functools.partial(unfused.step, add_terms=_add_terms)


def transposed_product(pattern: Pattern, values: Tensor, y: Tensor) -> Tensor:
    return step(*transposed(pattern, checked(values, (pattern.n_entries,), y)), y)


def sum_rows(
    plan: Sequence[Level],
    x: Any,
    out: Tensor,
    entries: tuple[Any, Any] = (None, None),
    factors: tuple[float, float, float] = (1.0, 0.0, 0.0),
    terms: tuple[Any, ...] = (None,) * 5,
) -> Tensor:
    """Run these levels of the step. Without `entries` (indices and values), x has a row for each entry."""
    width = out.shape[1]
    for level in plan:
        partials = level.new_partials(width)
        strides = [0 if block is None else block.stride(0) for block in (x, *terms[:3], out)]
        arguments = *entries, x, *factors, *terms, out, partials, *strides, width
        level.launch(_step, triton.cdiv(width, MAX_PANEL), min(width, MAX_PANEL), *arguments)
        x, entries = partials, (None, None)
    return out


@triton.jit(do_not_specialize=["count"])
def _step(
    count,
    table,
    indices,
    values,
    x,
    a,
    b,
    c,
    current,
    previous,
    addend,
    gain,
    bias,
    out,
    partials,
    X_STRIDE: tl.constexpr,
    CURRENT_STRIDE: tl.constexpr,
    PREVIOUS_STRIDE: tl.constexpr,
    ADDEND_STRIDE: tl.constexpr,
    OUT_STRIDE: tl.constexpr,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    start, length, row, slot, panel, exists, longest = own_segments(count, table, PARTS, LANES)
    column = panel * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = exists & (column < WIDTH)
    total = tl.zeros((LANES, COLUMNS), tl.float32)
    for turn in range(0, longest, UNROLL):
        for k in tl.static_range(UNROLL):
            entry, live = start + (turn + k), turn + k < length
            if indices is None:
                total += read(x + entry * X_STRIDE + column, live & inside)
            else:
                source = tl.load(indices + entry, live, 0).to(tl.int64)
                total += read(values + entry, live) * read(x + source * X_STRIDE + column, live & inside)
    if partials is not None:
        tl.store(partials + slot * WIDTH + column, total, inside & (slot >= 0))
    whole = inside & (slot < 0)
    total *= a
    if current is not None:
        total += b * read(current + row * CURRENT_STRIDE + column, whole)
    if previous is not None:
        total += c * read(previous + row * PREVIOUS_STRIDE + column, whole)
    if addend is not None:
        term = read(addend + row * ADDEND_STRIDE + column, whole)
        if gain is not None:
            term *= read(gain + column, whole)
        total += term
    if bias is not None:
        total += read(bias + column, whole)
    tl.store(out + row * OUT_STRIDE + column, total, whole)
