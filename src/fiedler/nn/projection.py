"""The products of a layer's input with its weights, forward and backward, outside autograd."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..kernels import dense, sparse
from ..kernels.devices import Block, allocate_like
from ..kernels.dropout import IDENTITY, Mask, activate, activate_backward
from ..kernels.pattern import Pattern
from ..kernels.placement import is_row_major, piece_size
from ..kernels.tape import recorded

Blocks = Sequence[Block]  # A block for each term, or None where a term is left out.
MAX_JOINED_COLUMNS = 64


class Projection(NamedTuple):
    """How to read an input x: as the values of a sparse `pattern`, or dense, after an activation and dropout.

    A dense input is never activated whole. That saves a block of memory and a pass over it.
    """

    pattern: Pattern | None = None
    activation: int = IDENTITY
    mask: Mask = Mask()

    def forward(self, x: Block, weights: Blocks, bias: Block | None = None) -> list[Block]:
        """`x @ weight + bias` for each weight of shape `(in, out)`. A bias goes with one weight only."""
        if self.pattern is not None:
            return _in_one_pass(partial(sparse.step, self.pattern, x, bias=bias), weights)
        outs = [None if w is None else allocate_like(x, len(x), w.shape[1]) for w in weights]
        used = [(w, out) for w, out in zip(weights, outs, strict=True) if out is not None]
        for rows, mask in self._pieces(x):
            piece = self._activated(x[rows], mask)
            for weight, out in used:
                dense.product(piece, weight, bias, out[rows])
        return outs

    def backward(
        self, x: Block, weights: Blocks, gradients: Blocks, wants_x: bool, wants_weights: Sequence[bool]
    ) -> tuple[Block | None, list[Block]]:
        """The gradients to x and to each weight, from those to the products."""
        used = [(g, w) for g, w in zip(gradients, weights, strict=True) if w is not None and wants_x]
        wanted = [g if wants else None for g, wants in zip(gradients, wants_weights, strict=True)]
        if self.pattern is not None:
            to_values = sum(sparse.sampled_product(self.pattern, *pair) for pair in used) if used else None
            return to_values, _in_one_pass(partial(sparse.transposed_product, self.pattern, x), wanted)

        to_x = allocate_like(x, *x.shape) if used else None
        totals: list[Block] = [None] * len(weights)
        for rows, mask in self._pieces(x):
            piece = self._activated(x[rows], mask)
            for k, gradient in enumerate(wanted):
                if gradient is not None:
                    part = _to_weight(piece, gradient[rows], weights[k])
                    if rows.start:
                        recorded(operator.iadd, part, totals[k])
                    totals[k] = part
            if to_x is not None:
                to_piece = to_x[rows]
                for k, (gradient, weight) in enumerate(used):
                    dense.product(gradient[rows], weight.T, to_piece if k else None, to_piece)
                if self._changes_input:
                    activate_backward(to_piece, piece, self.activation, mask, to_piece)
        return to_x, totals

    @property
    def _changes_input(self) -> bool:
        return self.activation != IDENTITY or self.mask.scale != 1

    def _activated(self, x: Block, mask: Mask) -> Block:
        return activate(x, self.activation, mask) if self._changes_input else x

    def _pieces(self, x: Block) -> Iterator[tuple[slice, Mask]]:
        """Rows, and the mask as it applies from there on. Wide inputs still get enough rows to share out."""
        step = max(piece_size(x) // x.shape[1], 4096)
        for first in range(0, max(len(x), 1), step):
            yield slice(first, first + step), self.mask.skip(first * x.shape[1])


def _in_one_pass(product: Callable[[Block], Block], blocks: Blocks) -> list[Block]:
    """A sparse matrix's product with each block. Side by side, three narrow ones take half the time."""
    given = [block for block in blocks if block is not None]
    if len(given) < 2 or len(given) * given[0].shape[1] > MAX_JOINED_COLUMNS:
        return [None if block is None else product(block) for block in blocks]
    joined, width = product(dense.side_by_side(given[0], *given[1:])), given[0].shape[1]
    parts = (joined[:, k * width : (k + 1) * width] for k in range(len(given)))
    return [None if block is None else next(parts) for block in blocks]


def _to_weight(x: Block, gradient: Block, weight: Block) -> Block:
    """`x.T @ gradient`. One that is larger than x is made in the weight's own layout, which spares autograd a copy."""
    if len(x) < weight.shape[1] and not is_row_major(weight):
        return dense.transposed_product(gradient, x).T
    return dense.transposed_product(x, gradient)
