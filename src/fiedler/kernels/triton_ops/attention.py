"""Graph attention. The forward pass stores nothing for each entry, and the backward pass one number a head.

Each lane is one head of one segment. A first pass over the scores finds each row's softmax, so that the
partial results of every other pass are plain sums.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from .. import attention
from ..attention import Inputs, Outputs
from ..dropout import Mask
from ..pattern import Pattern
from ..torch_ops.attention import checked_inputs
from ..torch_ops.blocks import checked, count_channels, writable
from ..torch_ops.pattern import entry_columns, transposed_places
from .dropout import drop, mask_arguments
from .segments import UNROLL, launch, levels, own_lanes, own_segments, read, write
from .sparse import sum_rows

RECORD, TARGET_SCORE = tl.constexpr(attention.RECORD), tl.constexpr(attention.TARGET_SCORE)
TOP_SCORE, INVERSE_SUM = tl.constexpr(attention.TOP_SCORE), tl.constexpr(attention.INVERSE_SUM)
MEAN_GRADIENT = tl.constexpr(attention.MEAN_GRADIENT)
# Finite, because the difference of two infinite maxima would be NaN.
LOWEST = tl.constexpr(-3.4e38)


def _contiguous(*blocks: Tensor | None) -> list[Any]:
    return [None if block is None else block.contiguous() for block in blocks]


def attend(pattern: Pattern, inputs: Inputs, slope: float, mask: Mask, with_weights: bool) -> Outputs:
    values, sources, targets, edges = _contiguous(*checked_inputs(pattern, inputs))
    (n_targets, heads), width = targets.shape, values.shape[1]
    channels, plan = count_channels(width, heads), levels(pattern, values.device)
    out, records = writable(None, (n_targets, width), values), writable(None, (RECORD.value * n_targets, heads), values)
    weights = writable(None, (pattern.n_entries, heads), values) if with_weights else None
    scores, earlier = (entry_columns(pattern, values.device), sources, edges, float(slope)), None
    for level in plan:
        partials = level.new_partials(2 * heads)
        level.launch(_normalize, heads, 1, *scores, targets, earlier, records, partials)
        earlier = partials
    partials = plan[0].new_partials(width)
    blocks = records, values, out, partials, weights
    plan[0].launch(_attend, heads, channels, *scores, *mask_arguments(mask, values), *blocks, channels)
    return Outputs(sum_rows(plan[1:], partials, out), weights, records)


def attend_backward(
    pattern: Pattern,
    inputs: Inputs,
    slope: float,
    mask: Mask,
    outputs: Outputs,
    to_out: Tensor,
    to_weights: Tensor | None,
) -> Inputs:
    values, sources, targets, edges = _contiguous(*checked_inputs(pattern, inputs))
    (n_targets, heads), width, device = targets.shape, values.shape[1], values.device
    channels, by_entry = count_channels(width, heads), (pattern.n_entries, heads)
    out, to_out = _contiguous(*(checked(block, (n_targets, width), values) for block in (outputs.out, to_out)))
    records = writable(outputs.records, (RECORD.value * n_targets, heads), values).contiguous()
    to_values, to_sources, to_targets = (writable(None, block.shape, values) for block in (values, sources, targets))
    direct, by_target = None, levels(pattern, device)
    if to_weights is not None:
        to_weights = checked(to_weights, by_entry, values).contiguous()
        direct = sum_rows(by_target, checked(outputs.weights, by_entry, values).contiguous() * to_weights, to_targets)
    launch(_mean_gradient, n_targets, heads, channels, out, to_out, direct, records, channels)

    transpose, to_scores = pattern.transposed[0], writable(None, by_entry, values)
    first, *later = levels(transpose, device)
    partials = first.new_partials(width), first.new_partials(heads)
    entries = entry_columns(transpose, device), transposed_places(pattern, device)
    given = sources, edges, float(slope), *mask_arguments(mask, values), records, values, to_out, to_weights
    results = to_values, to_sources, *partials, to_scores
    # Threads exchange values for every entry. Within one warp that needs no barrier.
    first.launch(_attend_backward, heads, channels, *entries, *given, *results, channels, warps=1)
    sum_rows(later, partials[0], to_values)
    sum_rows(later, partials[1], to_sources)
    return Inputs(
        to_values, to_sources, sum_rows(by_target, to_scores, to_targets), None if edges is None else to_scores
    )


@triton.jit
def _score(ends, edges, position, live, slope):
    """An entry's score from the sum of its ends' scores, and the slope of the leaky ReLU there."""
    if edges is not None:
        ends += read(edges + position, live)
    gradient = tl.where(ends > 0.0, 1.0, slope)
    return tl.where(live, ends * gradient, -float("inf")), gradient


@triton.jit
def _recalled(record, live, HEADS: tl.constexpr):
    """A target's own score, its top score and the inverse of its sum."""
    target = read(record + TARGET_SCORE * HEADS, live)
    return target, read(record + TOP_SCORE * HEADS, live), read(record + INVERSE_SUM * HEADS, live)


@triton.jit(do_not_specialize=["count"])
def _normalize(
    count,
    table,
    indices,
    sources,
    edges,
    slope,
    targets,
    earlier,
    records,
    partials,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """Each row's top score and sum of exponentials, from its scores or from `earlier` pairs of the two."""
    start, length, row, slot, head, exists, longest = own_segments(count, table, PARTS, LANES)
    target = read(targets + row * PARTS + head, exists)
    top, total = tl.full((LANES, 1), LOWEST, tl.float32), tl.zeros((LANES, 1), tl.float32)
    for turn in range(0, longest, UNROLL):
        for k in tl.static_range(UNROLL):
            entry, live = start + (turn + k), turn + k < length
            if earlier is None:
                source = tl.load(indices + entry, live, 0).to(tl.int64)
                ends = read(sources + source * PARTS + head, live) + target
                score, _ = _score(ends, edges, entry * PARTS + head, live, slope)
                amount = 1.0
            else:
                pair = earlier + 2 * (entry * PARTS + head)
                score, amount = tl.load(pair, live, LOWEST), read(pair + 1, live)
            higher = tl.maximum(top, score)
            total = total * tl.exp(top - higher) + amount * tl.exp(score - higher)
            top = higher
    if partials is not None:
        tl.store(partials + 2 * (slot * PARTS + head), top, exists & (slot >= 0))
        tl.store(partials + 2 * (slot * PARTS + head) + 1, total, exists & (slot >= 0))
    record, whole = records + row * RECORD * PARTS + head, exists & (slot < 0)
    tl.store(record + TARGET_SCORE * PARTS, target, whole)
    tl.store(record + TOP_SCORE * PARTS, top, whole)
    tl.store(record + INVERSE_SUM * PARTS, 1.0 / tl.where(length > 0, total, 1.0), whole)


@triton.jit(do_not_specialize=["count", "threshold"])
def _attend(
    count,
    table,
    indices,
    sources,
    edges,
    slope,
    seed,
    threshold,
    scale,
    records,
    values,
    out,
    partials,
    weights,
    CHANNELS: tl.constexpr,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    start, length, row, slot, head, exists, longest = own_segments(count, table, PARTS, LANES)
    channel = tl.arange(0, COLUMNS)[None, :]
    column, inside = head * CHANNELS + channel, exists & (channel < CHANNELS)
    target, top, inverse = _recalled(records + row * RECORD * PARTS + head, exists, PARTS)
    total = tl.zeros((LANES, COLUMNS), tl.float32)
    for turn in range(0, longest, UNROLL):
        for k in tl.static_range(UNROLL):
            entry, live = start + (turn + k), turn + k < length
            source, position = tl.load(indices + entry, live, 0).to(tl.int64), entry * PARTS + head
            score, _ = _score(read(sources + source * PARTS + head, live) + target, edges, position, live, slope)
            weight = drop(tl.exp(score - top) * (inverse * scale), position, seed, threshold)
            if weights is not None:
                tl.store(weights + position, weight, live)
            total += weight * read(values + source * (PARTS * CHANNELS) + column, live & inside)
    write(total, out, partials, row, slot, column, inside, PARTS * CHANNELS)


@triton.jit(do_not_specialize=["count"])
def _mean_gradient(
    count,
    out,
    to_out,
    direct,
    records,
    CHANNELS: tl.constexpr,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    row, head, exists = own_lanes(count, PARTS, LANES)
    channel = tl.arange(0, COLUMNS)[None, :]
    place, inside = (row * PARTS + head) * CHANNELS + channel, exists & (channel < CHANNELS)
    mean = tl.sum(read(out + place, inside) * read(to_out + place, inside), 1, keep_dims=True)
    if direct is not None:
        mean += read(direct + row * PARTS + head, exists)
    tl.store(records + (row * RECORD + MEAN_GRADIENT) * PARTS + head, mean, exists)


@triton.jit(do_not_specialize=["count", "threshold"])
def _attend_backward(
    count,
    table,
    indices,
    places,
    sources,
    edges,
    slope,
    seed,
    threshold,
    scale,
    records,
    values,
    to_out,
    to_weights,
    to_values,
    to_sources,
    value_partials,
    source_partials,
    to_scores,
    CHANNELS: tl.constexpr,
    PARTS: tl.constexpr,
    LANES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """Rows are sources here: the segments and indices are those of the transpose."""
    start, length, row, slot, head, exists, longest = own_segments(count, table, PARTS, LANES)
    channel = tl.arange(0, COLUMNS)[None, :]
    column, inside = head * CHANNELS + channel, exists & (channel < CHANNELS)
    value, source = read(values + row * (PARTS * CHANNELS) + column, inside), read(sources + row * PARTS + head, exists)
    to_value, to_source = tl.zeros((LANES, COLUMNS), tl.float32), tl.zeros((LANES, 1), tl.float32)
    for turn in range(0, longest, UNROLL):
        for k in tl.static_range(UNROLL):
            entry, live = start + (turn + k), turn + k < length
            target = tl.load(indices + entry, live, 0).to(tl.int64)
            position = tl.load(places + entry, live, 0).to(tl.int64) * PARTS + head
            record = records + target * RECORD * PARTS + head
            target_score, top, inverse = _recalled(record, live, PARTS)
            score, score_slope = _score(source + target_score, edges, position, live, slope)
            weight = tl.exp(score - top) * inverse
            kept = drop(weight * scale, position, seed, threshold)

            gradient = read(to_out + target * (PARTS * CHANNELS) + column, live & inside)
            to_value += kept * gradient
            to_weight = tl.sum(gradient * value, 1, keep_dims=True)
            if to_weights is not None:
                to_weight += read(to_weights + position, live)
            to_score = score_slope * (kept * to_weight - weight * read(record + MEAN_GRADIENT * PARTS, live))
            tl.store(to_scores + position, to_score, live)
            to_source += to_score
    write(to_value, to_values, value_partials, row, slot, column, inside, PARTS * CHANNELS)
    write(to_source, to_sources, source_partials, row, slot, head, exists, PARTS)
