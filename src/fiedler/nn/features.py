"""The forms that a layer's input may take: dense, sparse, or dense with dropout still to apply."""

from typing import Any

import torch
from torch import Tensor

from .dropout import Deferred
from .projection import Projection
from .sparse_matrix import SparseMatrix

Features = Tensor | SparseMatrix | Deferred
_AS_IT_IS = Projection()


def as_features(x: object) -> Features:
    """A sparse tensor converted, and any other of the forms as it is."""
    if isinstance(x, Tensor):
        return x if x.layout == torch.strided else SparseMatrix.from_tensor(x)
    if isinstance(x, Deferred | SparseMatrix):
        return x
    raise TypeError(f"Features must be a tensor or a SparseMatrix, not {type(x).__name__}.")


def unpack(x: Features) -> tuple[Projection, Tensor]:
    """How to read the input, and the tensor of values that autograd must see."""
    if isinstance(x, Deferred):
        return Projection(None, x.activation, x.mask), x.values
    return (Projection(x.pattern), x.values) if isinstance(x, SparseMatrix) else (_AS_IT_IS, x)


def realize(x: Features) -> Any:
    """The tensor or sparse matrix, with any deferred dropout applied."""
    return x.realize() if isinstance(x, Deferred) else x
