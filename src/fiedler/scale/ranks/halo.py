"""The halo is the nodes of other ranks that neighbour this rank's. Only their rows ever cross the network."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...graph import Operator
from ...kernels.blocks import allocate
from ...nn.bridge import array, refuse_second_derivatives
from . import group


class Halo:
    """Who sends which rows to whom. `bytes_sent` counts what has left this rank.

    `wanted` lists the halo's nodes by their owner, `counts` has how many each rank owns, and `places` turns this
    rank's nodes into its rows.
    """

    def __init__(self, wanted: np.ndarray, counts: list[int], places: np.ndarray) -> None:
        rank, _ = group.place()
        self.size, self.bytes_sent = len(wanted), 0
        self._received, self._sent = counts, [theirs[rank] for theirs in group.from_each(counts)]
        asked = np.empty(sum(self._sent), wanted.dtype)
        with group.swapping(wanted, self._received, asked, self._sent):
            pass
        self._rows = places[asked].astype(np.intp)

    def filling(self, halo: np.ndarray, x: np.ndarray) -> AbstractContextManager[None]:
        """Fetch the halo's rows of x, while the block runs."""
        outgoing = allocate(len(self._rows), x.shape[1], x.dtype)
        x.take(self._rows, 0, outgoing, mode="clip")  # The default mode would buffer the output.
        self.bytes_sent += outgoing.nbytes
        return group.swapping(outgoing, self._sent, halo, self._received)

    def returned(self, gradient: np.ndarray) -> np.ndarray:
        """The adjoint of appending the halo: each of its rows is added to its owner's."""
        n_own = len(gradient) - self.size
        incoming = allocate(len(self._rows), gradient.shape[1], gradient.dtype)
        own = allocate(n_own, gradient.shape[1], gradient.dtype)
        self.bytes_sent += gradient[n_own:].nbytes
        with group.swapping(gradient[n_own:], self._received, incoming, self._sent):
            own[:] = gradient[:n_own]
        torch.from_numpy(own).index_add_(0, torch.from_numpy(self._rows), torch.from_numpy(incoming))
        return own


class AppendHalo(torch.autograd.Function):
    """A block `(n_own, width)`, followed by the halo's rows."""

    @staticmethod
    def forward(ctx: Any, halo: Halo, x: Tensor) -> Tensor:
        ctx.halo, own = halo, array(x)
        out = allocate(len(own) + halo.size, own.shape[1], own.dtype)
        with halo.filling(out[len(own) :], own):
            out[: len(own)] = own
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        refuse_second_derivatives()
        return None, torch.from_numpy(ctx.halo.returned(array(gradient.contiguous())))


class HaloOperator(Operator):
    """A rank's rows of a matrix. The edges within the rank are applied while the halo's rows are on their way.

    `cut` has a column for each node of the halo, and a row for each of the last nodes, which are those with such
    an edge. The matrix is symmetric unless a `transpose` is given.
    """

    def __init__(self, inner: Operator, cut: Operator, halo: Halo, transpose: "HaloOperator | None" = None) -> None:
        super().__init__(inner.pattern, inner.values)
        self.cut, self.halo, self.T = cut, halo, transpose or self
        self.T.T = self

    def astype(self, dtype: np.dtype) -> Operator:
        if dtype != self.dtype:
            raise TypeError(f"This rank's operator is for {self.dtype}, not {dtype}.")
        return self

    def step(self, x: np.ndarray, a: float = 1.0, *terms: Any, **options: Any) -> np.ndarray:
        halo = allocate(self.halo.size, x.shape[1], x.dtype)
        with self.halo.filling(halo, x):
            out = super().step(x, a, *terms, **options)
        boundary = out[len(out) - self.cut.shape[0] :]
        self.cut.step(halo, a, addend=boundary, out=boundary)
        return out
