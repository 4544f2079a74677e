"""Products with a sparse matrix, by cuSPARSE on CUDA, whose last bits may differ from run to run."""

from typing import Any

import torch
from torch import Tensor

from ..pattern import Pattern
from ..sparse import check_step
from .blocks import checked, overlap, readable, working_dtype, writable
from .pattern import canonical, transposed


def step(
    pattern: Pattern,
    values: Tensor,
    x: Tensor,
    a: float = 1.0,
    b: float = 0.0,
    c: float = 0.0,
    previous: Tensor | None = None,
    addend: Tensor | None = None,
    gain: Tensor | None = None,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    add_terms: Any = None,
) -> Tensor:
    """`add_terms` lets a fused kernel stand behind the same checks."""
    check_step(pattern, x, b, c, previous, overlap(out, x))
    shape, row = (pattern.shape[0], x.shape[1]), (1, x.shape[1])
    out = writable(out, shape, x)
    blocks: list[Any] = [values, x, previous if c else None, addend, gain, bias]
    shapes = (pattern.n_entries,), (pattern.shape[1], x.shape[1]), shape, shape, row, row
    blocks = [checked(block, expected, x) for block, expected in zip(blocks, shapes, strict=True)]
    (add_terms or _add_terms)(pattern, float(a), float(b), float(c), out, *blocks)
    return out


def _add_terms(
    pattern: Pattern,
    a: float,
    b: float,
    c: float,
    out: Tensor,
    values: Tensor,
    x: Tensor,
    previous: Tensor | None,
    addend: Tensor | None,
    gain: Tensor | None,
    bias: Tensor | None,
) -> None:
    in_place = out.is_contiguous() and not overlap(out, addend)
    total, x = out if in_place else out.new_empty(out.shape), x.to(out.dtype)
    if previous is None:
        total.zero_()
    else:
        torch.mul(previous.to(out.dtype), c, out=total)
    if pattern.n_entries and out.numel():
        matrix = canonical(pattern, x.device).matrix(values.to(out.dtype))
        torch.addmm(total, matrix, _packed(x), alpha=a, out=_packed(total))
    if b:
        total.add_(x, alpha=b)
    if addend is not None:
        total.add_(addend) if gain is None else total.addcmul_(addend, gain)
    if bias is not None:
        total.add_(bias)
    if not in_place:
        out.copy_(total)


def _packed(block: Tensor) -> Tensor:
    """Contiguous, with the usual strides even on an axis of length one, from which libraries read the layout."""
    return block.contiguous().view(-1).view(block.shape)


def transposed_product(pattern: Pattern, values: Tensor, y: Tensor) -> Tensor:
    return step(*transposed(pattern, checked(values, (pattern.n_entries,), y)), y)


def sampled_product(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    width, dtype = left.shape[-1], working_dtype(left)
    left, right = readable(left, (pattern.shape[0], width), left), readable(right, (pattern.shape[1], width), left)
    if not pattern.n_entries or not width:
        return left.new_zeros(pattern.n_entries, dtype=dtype)
    form = canonical(pattern, left.device)
    zeros = form.with_merged(left.new_zeros(len(form.indices)))
    products = torch.sparse.sampled_addmm(zeros, _packed(left), _packed(right).T, beta=0).values()
    return products if form.slots is None else products.index_select(0, form.slots)
