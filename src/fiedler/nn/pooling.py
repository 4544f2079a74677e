"""Sums, means and maxima over groups of nodes: pooling by cluster, and the readout of whole graphs."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..graph.groups import count_groups, whole_numbers
from ..kernels import reductions
from ..kernels.devices import Block, concatenate
from ..kernels.pattern import Pattern
from ..kernels.placement import Constant
from .batch import GraphBatch
from .bridge import array, on_host, opaque_to_compiler, refuse_second_derivatives, run, tensor_of, tensors, widened
from .features import Features, as_features, realize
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
        self.labels = whole_numbers(on_host(labels), "The group numbers")
        self.labels.flags.writeable = False
        needed = count_groups(self.labels)
        if n_groups is not None and n_groups < needed:
            raise ValueError(f"n_groups is {n_groups:,}, but a node is in group {needed - 1:,}.")
        self.n_nodes, self.n_groups = len(self.labels), needed if n_groups is None else n_groups
        self.sizes = np.bincount(self.labels, minlength=self.n_groups)
        self._divisors = Constant(np.maximum(self.sizes, 1)[:, None].astype(np.float32))
        members = np.argsort(self.labels, kind="stable")
        self.pattern = Pattern(np.append(0, self.sizes.cumsum()), members, (self.n_groups, self.n_nodes))

    def scaled(self, sums: Block, kind: Reduce) -> Block:
        """Sums as they are, or as means."""
        return sums / self._divisors.beside(sums) if kind == "mean" else sums


@opaque_to_compiler
def pool(x: Features, groups: GraphBatch | Groups | ArrayLike, reduce: Reduce | Sequence[Reduce] = "mean") -> Tensor:
    """The "sum", "mean" or "max" over each group, from `(..., n_nodes, channels)` to `(..., n_groups, channels)`.

    The groups are the graphs of a `GraphBatch`, or come from a vector of group numbers, which `Groups` prepares
    for repeated use. An empty group gives zeros. Nodes that tie for a maximum share its gradient equally.
    With a list of reductions, their results go side by side on the last axis.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> fd.nn.pool(torch.tensor([[-1.0], [-3.0], [5.0]]), [0, 0, 1], "max").ravel()
    tensor([-1.,  5.])
    """
    kinds = (reduce,) if isinstance(reduce, str) else tuple(reduce)
    if not kinds or len(set(kinds) & set(get_args(Reduce))) < len(kinds):
        raise ValueError(f"Unknown reduce={reduce!r}. Choose from {', '.join(get_args(Reduce))}, or list several.")
    prepared = _prepared(groups)
    return on_node_block(
        x, prepared.n_nodes, lambda block: run(_Reduce, block, prepared, kinds, x.shape[-1]), len(kinds)
    )


def on_node_block(x: Features, n_nodes: int, function: Callable[[Tensor], Tensor], widening: int = 1) -> Tensor:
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
    return out.view(len(out), *by_node.shape[1:-1], widening * x.shape[-1]).movedim(0, -2)


def _prepared(groups: GraphBatch | Groups | ArrayLike) -> Groups:
    if isinstance(groups, GraphBatch):
        return groups.derived(Groups, lambda: Groups(groups.labels, groups.n_graphs))
    return groups if isinstance(groups, Groups) else Groups(groups)


class _Reduce(torch.autograd.Function):
    """All the reductions from one pass over x. A row of the result has them side by side within each sample."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, groups: Groups, kinds: Sequence[Reduce], channels: int) -> Tensor:
        sums, maxima = reductions.reduce(groups.pattern, array(x), set(kinds) != {"max"}, "max" in kinds)
        parts = [maxima if kind == "max" else groups.scaled(sums, kind) for kind in kinds]
        ctx.settings = groups, kinds, (groups.n_groups, x.shape[1] // max(channels, 1), channels)
        if len(parts) > 1:
            stacked = concatenate([part.reshape(ctx.settings[2]) for part in parts], axis=2)
            parts = [stacked.reshape(groups.n_groups, len(kinds) * x.shape[1])]
        out = tensor_of(parts[0])
        ctx.save_for_backward(
            *((None, None) if maxima is None else (x, out if len(kinds) == 1 else tensors(maxima)[0]))
        )
        return out

    @staticmethod
    def backward(ctx: Any, to_out: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        groups, kinds, (n_groups, n_samples, channels) = ctx.settings
        by_kind, to_sums, to_maxima = array(to_out).reshape(n_groups, n_samples, len(kinds), channels), None, None
        for place, kind in enumerate(kinds):
            part = by_kind[:, :, place].reshape(n_groups, n_samples * channels)
            if kind == "max":
                to_maxima = part
            else:
                to_sums = groups.scaled(part, kind) + (0 if to_sums is None else to_sums)
        x, maxima = map(array, ctx.saved_tensors)
        to_x = reductions.reduce_backward(groups.pattern, x, maxima, to_sums, to_maxima)
        return tensor_of(to_x), None, None, None
