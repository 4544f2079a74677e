"""Constant linear maps on the node axis, under autograd."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Graph
from ..kernels.devices import contiguous
from ..kernels.placement import dtype_of
from ..spectral.filters import Filter
from ..spectral.kernel import kernel_map
from ..spectral.signals import BlockMap
from .bridge import array, refuse_second_derivatives, run, tensor_of, widened


def apply_map(x: Tensor, forward: BlockMap, adjoint: BlockMap) -> Tensor:
    """Apply a map to the rows of x, which is `(..., rows, channels)`."""
    x = widened(x)
    if x.dim() == 2:
        return run(_Map, x, forward, adjoint)
    by_row = x.movedim(-2, 0)
    out = run(_Map, by_row.flatten(1), forward, adjoint)
    return laid_out_like(x, out.unflatten(1, by_row.shape[1:]).movedim(0, -2))


def laid_out_like(x: Tensor, out: Tensor) -> Tensor:
    """`out` with its nodes first in memory if the batch x came so, which spares the kernels a copy. Else contiguous."""
    if x.dim() > 2 and not x.is_contiguous() and x.movedim(-2, 0).is_contiguous():
        return out.movedim(-2, 0).contiguous().movedim(0, -2)
    return out.contiguous()


def apply_kernel(x: Tensor, graph: Graph, one: Filter, threshold: float, zero_diagonal: bool = False) -> Tensor:
    """Apply `kernel_map`, which is made once for each graph. The filter's repr must identify it."""
    dtype = dtype_of(array(x))
    key = "kernel", repr(one), threshold, dtype, zero_diagonal
    symmetric = graph.derived(key, lambda: kernel_map(graph, one, threshold, dtype, zero_diagonal))
    return apply_map(x, symmetric, symmetric)


class _Map(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, forward: BlockMap, adjoint: BlockMap) -> Tensor:
        ctx.adjoint = adjoint
        return tensor_of(forward(array(x)))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        refuse_second_derivatives()
        return tensor_of(ctx.adjoint(contiguous(array(gradient)))), None, None
