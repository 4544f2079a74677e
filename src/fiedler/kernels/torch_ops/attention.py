"""Graph attention as a sparse product for each head. The largest temporaries are `(entries, heads)`."""

from typing import Any

import torch
from torch import Tensor

from ..attention import INVERSE_SUM, RECORD, TARGET_SCORE, TOP_SCORE, Inputs, Outputs
from ..dropout import Mask
from ..pattern import Pattern
from . import sparse
from .blocks import checked, head_columns, readable, working_dtype
from .dropout import drop_
from .pattern import entry_columns, entry_rows, reduce_rows, transposed


def checked_inputs(pattern: Pattern, inputs: Any) -> list[Any]:
    (n_targets, n_sources), heads = pattern.shape, inputs.source_scores.shape[-1]
    shapes = (n_sources, inputs.values.shape[-1]), (n_sources, heads), (n_targets, heads), (pattern.n_entries, heads)
    return [checked(block, shape, inputs.values) for block, shape in zip(inputs, shapes, strict=True)]


def _widened_inputs(pattern: Pattern, inputs: Inputs) -> list[Any]:
    return [None if block is None else block.to(working_dtype(block)) for block in checked_inputs(pattern, inputs)]


def _for_entries(pattern: Pattern, by_target: Tensor) -> Tensor:
    return by_target.index_select(0, entry_rows(pattern, by_target.device))


def _raw_scores(pattern: Pattern, sources: Tensor, targets: Tensor, edges: Tensor | None) -> Tensor:
    raw = sources.index_select(0, entry_columns(pattern, sources.device)).add_(_for_entries(pattern, targets))
    return raw if edges is None else raw.add_(edges)


def attend(pattern: Pattern, inputs: Inputs, slope: float, mask: Mask, with_weights: bool) -> Outputs:
    values, sources, targets, edges = _widened_inputs(pattern, inputs)
    columns = head_columns(values.shape[1], sources.shape[1])
    scores = torch.nn.functional.leaky_relu_(_raw_scores(pattern, sources, targets, edges), slope)
    records = values.new_zeros((len(targets), RECORD, len(columns)))
    records[:, TARGET_SCORE], records[:, TOP_SCORE] = targets, reduce_rows(pattern, scores, "max")
    weights = scores.sub_(_for_entries(pattern, records[:, TOP_SCORE])).exp_()
    records[:, INVERSE_SUM] = reduce_rows(pattern, weights).reciprocal_()
    kept: Any = drop_(weights.mul_(_for_entries(pattern, records[:, INVERSE_SUM])), mask)
    out = values.new_empty((len(targets), values.shape[1]))
    for head, own in enumerate(columns):
        sparse.step(pattern, kept[:, head], values[:, own], out=out[:, own])
    return Outputs(out, kept if with_weights else None, records.flatten(0, 1))


def attend_backward(
    pattern: Pattern,
    inputs: Inputs,
    slope: float,
    mask: Mask,
    outputs: Outputs,
    to_out: Tensor,
    to_weights: Tensor | None,
) -> Inputs:
    values, sources, targets, edges = _widened_inputs(pattern, inputs)
    n_targets, heads = targets.shape
    to_out = readable(to_out, (n_targets, values.shape[1]), values)
    records = readable(outputs.records, (RECORD * n_targets, heads), values).view(n_targets, RECORD, heads)
    raw = _raw_scores(pattern, sources, targets, edges)
    rising = raw > 0
    weights = torch.nn.functional.leaky_relu_(raw, slope).sub_(_for_entries(pattern, records[:, TOP_SCORE])).exp_()
    weights.mul_(_for_entries(pattern, records[:, INVERSE_SUM]))
    kept = drop_(weights.clone(), mask) if mask.scale != 1 else weights

    to_values, to_scores = values.new_empty(values.shape), values.new_empty(weights.shape)
    for head, own in enumerate(head_columns(values.shape[1], heads)):
        gradient = to_out[:, own].contiguous()
        to_values[:, own] = sparse.transposed_product(pattern, kept[:, head], gradient)
        to_scores[:, head] = sparse.sampled_product(pattern, gradient, values[:, own])
    if to_weights is not None:
        to_scores += checked(to_weights, weights.shape, values)
    to_scores *= kept
    to_scores -= weights.mul_(_for_entries(pattern, reduce_rows(pattern, to_scores)))
    del raw, weights, kept
    to_scores = torch.where(rising, to_scores, slope * to_scores)
    sums: Any = reduce_rows(*transposed(pattern, to_scores)), reduce_rows(pattern, to_scores)
    return Inputs(to_values, sums[0], sums[1], None if edges is None else to_scores)
