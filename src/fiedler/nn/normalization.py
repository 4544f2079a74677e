"""The rules that turn edge weights into a layer's matrix. They are differentiable, and follow PyG."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from .edges import Entries

Normalization = Literal["sym", "rw"] | None


@dataclass(frozen=True)
class Unnormalized:
    """A, as given."""

    loop_weight = None
    allows_negative = True

    def __call__(self, entries: Entries) -> Tensor:
        return entries.weight


@dataclass(frozen=True)
class Symmetric:
    """D^-1/2 A D^-1/2, where D sums the weights into each node, any added loops included."""

    loop_weight: float | None
    allows_negative = False

    def __call__(self, entries: Entries) -> Tensor:
        source, target, weight, n_nodes, given = entries
        degrees = _sum_by(target, weight, n_nodes) if given is None else given + (self.loop_weight or 0)
        return _both_sides(degrees, source, target, weight)


@dataclass(frozen=True, eq=False)
class ScaledLaplacian:
    """2 L / lambda_max - I, where L ignores loops and D sums the weights out of each node.

    `lambda_max` has one value, or one for each graph of `batch`. By default it is a bound: 2 for a
    normalised Laplacian, and otherwise twice the largest degree in the node's own graph.
    """

    normalization: Normalization
    lambda_max: Tensor | None
    batch: Tensor | None
    loop_weight = 0.0
    allows_negative = False

    def __call__(self, entries: Entries) -> Tensor:
        source, target, weight, n_nodes, given = entries
        is_loop = source == target
        weight = weight.masked_fill(is_loop, 0)
        degrees = _sum_by(source, weight, n_nodes) if given is None else given
        if self.normalization == "sym":
            weight = _both_sides(degrees, source, target, weight)
        elif self.normalization == "rw":
            weight = weight * _power(degrees, -1).index_select(0, source)
        diagonal = torch.ones_like(degrees) if self.normalization else degrees
        factors = (2 * _power(self._bounds(diagonal), -1)).index_select(0, source)
        return torch.where(is_loop, diagonal.index_select(0, source) * factors - 1, -weight * factors)

    def _bounds(self, diagonal: Tensor) -> Tensor:
        """lambda_max at each node."""
        batch = torch.zeros(len(diagonal), dtype=torch.long) if self.batch is None else self.batch
        if self.lambda_max is None:
            n_graphs = int(batch.max()) + 1 if len(batch) else 0
            return 2 * diagonal.new_zeros(n_graphs).scatter_reduce(0, batch, diagonal, "amax")[batch]
        return self.lambda_max.expand(len(batch)) if len(self.lambda_max) == 1 else self.lambda_max[batch]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ScaledLaplacian) or self.normalization != other.normalization:
            return False
        return _same_constant(self.lambda_max, other.lambda_max) and _same_constant(self.batch, other.batch)

    def __hash__(self) -> int:
        return hash(self.normalization)


def _same_constant(first: Tensor | None, second: Tensor | None) -> bool:
    if first is None or second is None:
        return first is second
    return not (first.requires_grad or second.requires_grad) and torch.equal(first, second)


def _sum_by(nodes: Tensor, weight: Tensor, n_nodes: int) -> Tensor:
    return weight.new_zeros(n_nodes).index_add(0, nodes, weight)


def _both_sides(degrees: Tensor, source: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    factors = _power(degrees, -0.5)
    return factors.index_select(0, source).mul_(weight).mul_(factors.index_select(0, target))


def _power(values: Tensor, exponent: float) -> Tensor:
    """A negative power that is zero at zero, with a finite gradient there."""
    is_zero = values == 0
    return values.masked_fill(is_zero, 1).pow(exponent).masked_fill(is_zero, 0)
