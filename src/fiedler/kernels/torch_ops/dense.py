"""Dense products, by cuBLAS on CUDA."""

import torch
from torch import Tensor

from .blocks import readable, writable


def product(x: Tensor, weight: Tensor, addend: Tensor | None = None, out: Tensor | None = None) -> Tensor:
    (n_rows, inner), width = x.shape, weight.shape[-1]
    x, weight = readable(x, x.shape, x), readable(weight, (inner, width), x)
    out = writable(out, (n_rows, width), x)
    if addend is None:
        return torch.mm(x, weight, out=out)
    addend = readable(addend, (1 if len(addend) == 1 else n_rows, width), x)
    return torch.addmm(addend, x, weight, out=out)


def transposed_product(x: Tensor, y: Tensor) -> Tensor:
    return product(x.T, y)


def side_by_side(first: Tensor, *others: Tensor) -> Tensor:
    return torch.cat([first, *others], 1)
