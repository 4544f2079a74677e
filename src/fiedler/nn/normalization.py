"""ChebNet's rule for a graph's operator. It follows PyG."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from ..graph.rules import Scales, inverse_power
from ..kernels.devices import Block

Normalization = Literal["sym", "rw"] | None


@dataclass(frozen=True, eq=False)
class ScaledLaplacian:
    """2 L / lambda_max - I, where L ignores loops.

    `lambda_max` has one value, or one for each graph of `batch`. By default it is a bound: 2 for a
    normalised Laplacian, and otherwise twice the largest degree in the node's own graph.
    """

    normalization: Normalization
    lambda_max: Tensor | None
    batch: Tensor | None
    loops = 0.0

    def __call__(self, degrees: Block) -> Scales:
        # PyG divides by the degree of an edge's source, which is its column.
        left = inverse_power(degrees, 0.5 if self.normalization == "sym" else 0)
        right = inverse_power(degrees, 1) if self.normalization == "rw" else left
        diagonal = 0 * degrees + 1 if self.normalization else degrees
        if self.normalization and self.lambda_max is None:
            return Scales(left, right, -1.0, diagonal - 1)
        bounds = self._bounds(torch.as_tensor(diagonal, device="cpu"))
        factors = 2 * inverse_power(bounds if isinstance(degrees, Tensor) else bounds.numpy(), 1)
        return Scales(left, right * factors, -1.0, diagonal * factors - 1)

    @property
    def requires_grad(self) -> bool:
        return self.lambda_max is not None and self.lambda_max.requires_grad

    def _bounds(self, diagonal: Tensor) -> Tensor:
        """lambda_max at each node."""
        batch = diagonal.new_zeros(len(diagonal), dtype=torch.long) if self.batch is None else self.batch
        if self.lambda_max is None:
            n_graphs = int(batch.max()) + 1 if len(batch) else 0
            return 2 * diagonal.new_zeros(n_graphs).scatter_reduce(0, batch, diagonal, "amax")[batch]
        bounds = self.lambda_max if torch.is_grad_enabled() else self.lambda_max.detach()
        return bounds.expand(len(batch)) if len(bounds) == 1 else bounds[batch]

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
