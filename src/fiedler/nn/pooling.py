"""Sums, means and maxima over groups of nodes: pooling by cluster, and the readout of whole graphs."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..graph.groups import count_groups, whole_numbers
from ..kernels import sparse
from ..kernels.blocks import allocate
from ..kernels.maxima import maxima, maxima_backward
from ..kernels.pattern import Pattern
from .batch import GraphBatch
from .bridge import array, opaque_to_compiler, refuse_second_derivatives, run, widened
from .features import Features, as_features, realize
from .fixed_map import apply_map
from .graph_input import count_nodes

Reduce = Literal["sum", "mean", "max"]


class Groups:
    """Each node's group, checked and sorted once for `pool`. `n_groups` is by default one more than the largest.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.nn.Groups([2, 0, 2]).sizes
    array([1, 0, 2])
    """

    def __init__(self, labels: ArrayLike, n_groups: int | None = None) -> None:
        self.labels = whole_numbers(labels, "The group numbers")
        self.labels.flags.writeable = False
        needed = count_groups(self.labels)
        if n_groups is not None and n_groups < needed:
            raise ValueError(f"n_groups is {n_groups:,}, but a node is in group {needed - 1:,}.")
        self.n_nodes, self.n_groups = len(self.labels), needed if n_groups is None else n_groups
        self.sizes = np.bincount(self.labels, minlength=self.n_groups)
        members = np.argsort(self.labels, kind="stable")
        self.pattern = Pattern(np.append(0, self.sizes.cumsum()), members, (self.n_groups, self.n_nodes))


@opaque_to_compiler
def pool(x: Features, groups: GraphBatch | Groups | ArrayLike, reduce: Reduce = "mean") -> Tensor:
    """The "sum", "mean" or "max" over each group, from `(..., n_nodes, channels)` to `(..., n_groups, channels)`.

    The groups are the graphs of a `GraphBatch`, or come from a vector of group numbers, which `Groups` prepares
    for repeated use. An empty group gives zeros. Nodes that tie for a maximum share its gradient equally.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> fd.nn.pool(torch.tensor([[-1.0], [-3.0], [5.0]]), [0, 0, 1], "max").ravel()
    tensor([-1.,  5.])
    """
    if reduce not in get_args(Reduce):
        raise ValueError(f"Unknown reduce={reduce!r}. Choose from {', '.join(get_args(Reduce))}.")
    prepared = _prepared(groups)
    if reduce == "max":
        return on_node_block(x, prepared.n_nodes, lambda block: run(_Maxima, block, prepared.pattern))
    return on_node_block(x, prepared.n_nodes, lambda block: _add_up(block, prepared, reduce == "mean"))


def on_node_block(x: Features, n_nodes: int, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function of a block with a row for each node, which holds all its samples.

    An x that already lies node-first in memory is not copied, and the result lies that way too.
    """
    x = realize(as_features(x))
    if not isinstance(x, Tensor) or not x.is_floating_point():
        raise ValueError("Pooling needs a dense tensor of floating-point numbers.")
    if count_nodes(x) != n_nodes:
        raise ValueError(f"There are {n_nodes:,} nodes to pool, but x has {count_nodes(x):,} rows on axis -2.")
    if x.dim() == 2:
        return function(widened(x))
    by_node = widened(x).movedim(-2, 0)
    out = function(by_node.flatten(1))
    return out.view(len(out), *by_node.shape[1:]).movedim(0, -2)


def _prepared(groups: GraphBatch | Groups | ArrayLike) -> Groups:
    if isinstance(groups, GraphBatch):
        return groups.derived(Groups, lambda: Groups(groups.labels, groups.n_graphs))
    return groups if isinstance(groups, Groups) else Groups(groups)


def _add_up(block: Tensor, groups: Groups, mean: bool) -> Tensor:
    dtype = array(block).dtype
    factors = (1 / np.maximum(groups.sizes, 1) if mean else np.ones(groups.n_groups)).astype(dtype)

    def forward(x: np.ndarray) -> np.ndarray:
        return sparse.step(groups.pattern, factors.repeat(groups.sizes), x)

    def spread(gradient: np.ndarray) -> np.ndarray:
        out = allocate(groups.n_nodes, gradient.shape[1], dtype)
        return (gradient * factors[:, None]).take(groups.labels, axis=0, out=out, mode="clip")  # "raise" buffers.

    return apply_map(block, forward, spread)


class _Maxima(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, groups: Pattern) -> Tensor:
        out = torch.from_numpy(maxima(groups, array(x)))
        ctx.groups = groups
        ctx.save_for_backward(x, out)
        return out

    @staticmethod
    def backward(ctx: Any, to_out: Tensor) -> tuple[Tensor, None]:
        refuse_second_derivatives()
        x, out = map(array, ctx.saved_tensors)
        return torch.from_numpy(maxima_backward(ctx.groups, x, out, array(to_out))), None
