"""The halo is the nodes of other ranks that neighbour this rank's. Only their rows ever cross the network."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...graph import Operator
from ...kernels.devices import Block, allocate_like
from ...kernels.placement import Constant, take_rows
from ...nn.bridge import array, refuse_second_derivatives, tensor_of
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
        self._rows = Constant(places[asked].astype(np.intp))

    def filling(self, halo: Block, x: Block) -> AbstractContextManager[None]:
        """Fetch the halo's rows of x, while the block runs."""
        outgoing = take_rows(x, self._rows)
        self.bytes_sent += outgoing.nbytes
        return group.swapping(outgoing, self._sent, halo, self._received)

    def returned(self, gradient: Block) -> Block:
        """The adjoint of appending the halo: each of its rows is added to its owner's."""
        n_own = len(gradient) - self.size
        incoming = allocate_like(gradient, len(self._rows.array), gradient.shape[1])
        own = allocate_like(gradient, n_own, gradient.shape[1])
        self.bytes_sent += gradient[n_own:].nbytes
        with group.swapping(gradient[n_own:], self._received, incoming, self._sent):
            own[:] = gradient[:n_own]
        tensor_of(own).index_add_(0, tensor_of(self._rows.beside(own)), tensor_of(incoming))
        return own


class AppendHalo(torch.autograd.Function):
    """A block `(n_own, width)`, followed by the halo's rows."""

    @staticmethod
    def forward(ctx: Any, halo: Halo, x: Tensor) -> Tensor:
        ctx.halo, own = halo, array(x)
        out = allocate_like(own, len(own) + halo.size, own.shape[1])
        with halo.filling(out[len(own) :], own):
            out[: len(own)] = own
        return tensor_of(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        refuse_second_derivatives()
        return None, tensor_of(ctx.halo.returned(array(gradient.contiguous())))


class HaloOperator(Operator):
    """A rank's rows of a matrix. The edges within the rank are applied while the halo's rows are on their way.

    `cut` has a column for each node of the halo, and a row for each of the last nodes, which are those with such
    an edge. The matrix is symmetric unless a `transpose` is given.
    """

    def __init__(self, inner: Operator, cut: Operator, halo: Halo, transpose: "HaloOperator | None" = None) -> None:
        super().__init__(inner.pattern, inner.values, is_symmetric=transpose is None)
        self.cut, self.halo = cut, halo
        if transpose is not None:
            self._transpose, transpose._transpose, transpose.is_symmetric = transpose, self, False

    def astype(self, dtype: np.dtype) -> Operator:
        if dtype != self.dtype:
            raise TypeError(f"This rank's operator is for {self.dtype}, not {dtype}.")
        return self

    def step(self, x: Block, a: float = 1.0, *terms: Block, **options: Block) -> Block:
        halo = allocate_like(x, self.halo.size, x.shape[1])
        with self.halo.filling(halo, x):
            out = super().step(x, a, *terms, **options)
        boundary = out[len(out) - self.cut.shape[0] :]
        self.cut.step(halo, a, addend=boundary, out=boundary)
        return out
