"""A pattern's indices on a device, and reductions over its rows."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from ..pattern import Pattern
from .blocks import once_per_device, upload


def _narrow(indices: np.ndarray, pattern: Pattern, device: torch.device) -> Tensor:
    """cuSPARSE wants pointers and indices of one type, and reads 32 bits faster."""
    dtype = scipy.sparse.get_index_dtype(maxval=max(pattern.n_entries, *pattern.shape))
    return upload(indices.astype(dtype, copy=False), device)


@once_per_device
def pointers(pattern: Pattern, device: torch.device) -> Tensor:
    return _narrow(pattern.indptr, pattern, device)


@once_per_device
def entry_columns(pattern: Pattern, device: torch.device) -> Tensor:
    return _narrow(pattern.indices, pattern, device)


@once_per_device
def entry_rows(pattern: Pattern, device: torch.device) -> Tensor:
    return _narrow(pattern.rows(), pattern, device)


@once_per_device
def transposed_places(pattern: Pattern, device: torch.device) -> Tensor:
    """The place in this pattern of each entry of its transpose."""
    return _narrow(pattern.transposed[1], pattern, device)


def transposed(pattern: Pattern, by_entry: Tensor) -> tuple[Pattern, Tensor]:
    """The transpose, and these values in the order of its entries."""
    return pattern.transposed[0], by_entry.index_select(0, transposed_places(pattern, by_entry.device))


def reduce_rows(pattern: Pattern, by_entry: Tensor, kind: str = "sum") -> Tensor:
    """The "sum" or "max" of `(entries, width)` over each row. Unlike a scatter, it adds in a fixed order."""
    return torch.segment_reduce(by_entry, kind, offsets=pointers(pattern, by_entry.device), unsafe=True)


class Canonical(NamedTuple):
    """A pattern as `torch.sparse` requires it: each row sorted, and repeated entries merged."""

    indptr: Tensor
    indices: Tensor
    shape: tuple[int, int]
    order: Tensor | None = None  # The pattern's entries, sorted. None if they were canonical.
    slots: Tensor | None = None  # The place here of each of the pattern's entries.
    runs: Tensor | None = None  # Where each run of repeats starts in `order`. None if there are no repeats.

    def matrix(self, values: Tensor) -> Tensor:
        """The CSR tensor with these values, one for each of the pattern's entries."""
        if self.order is not None:
            values = values.index_select(0, self.order)
        if self.runs is not None:
            values = torch.segment_reduce(values[:, None], "sum", offsets=self.runs, unsafe=True)[:, 0]
        return self.with_merged(values.contiguous())

    def with_merged(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(
            self.indptr, self.indices, values, self.shape, device=values.device, check_invariants=False
        )


@once_per_device
def canonical(pattern: Pattern, device: torch.device) -> Canonical:
    with warnings.catch_warnings():  # PyTorch says once in each process that CSR tensors are in beta.
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        torch.sparse_csr_tensor([0], [], [], (0, 0), check_invariants=False)
    places = scipy.sparse.csr_array((np.arange(pattern.n_entries), pattern.indices, pattern.indptr), pattern.shape)
    if places.has_canonical_format:
        return Canonical(pointers(pattern, device), entry_columns(pattern, device), pattern.shape)
    places = places.sorted_indices()
    is_new = np.ones(pattern.n_entries + 1, bool)
    is_new[1:-1] = places.indices[1:] != places.indices[:-1]
    is_new[pattern.indptr] = True
    numbers, slots = np.cumsum(is_new) - 1, np.empty(pattern.n_entries, np.int64)
    slots[places.data] = numbers[:-1]
    parts = numbers[pattern.indptr], places.indices[is_new[:-1]], places.data, slots
    indptr, indices, order, on_device = (_narrow(part, pattern, device) for part in parts)
    runs = None if is_new.all() else _narrow(np.flatnonzero(is_new), pattern, device)
    return Canonical(indptr, indices, pattern.shape, order, on_device, runs)
