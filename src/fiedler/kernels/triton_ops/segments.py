"""Sharing out rows of any length evenly.

Each row is cut into segments of at most `MAX_LENGTH` entries. A row's only segment writes its result. The
segments of a longer row write partial results, which are that row's entries at the next level, and so on.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from ..pattern import Pattern
from ..torch_ops.blocks import once_per_device, upload

MAX_LENGTH = 64
# Entries taken in one turn of a loop, so that their loads are in flight together.
UNROLL = tl.constexpr(4)
# A thread makes one load for each entry, of up to this many values. More would cost registers.
VECTOR = 4
MAX_WARPS = 16


class Level(NamedTuple):
    # (segments, 4), longest first: the first entry, the length, the row, and the partial result's slot or -1.
    table: Tensor
    n_partials: int

    def new_partials(self, width: int) -> Tensor | None:
        return self.table.new_empty((self.n_partials, width), dtype=torch.float32) if self.n_partials else None

    def launch(self, kernel: Any, parts: int, columns: int, *arguments: Any, warps: int = 4) -> None:
        launch(kernel, len(self.table), parts, columns, self.table, *arguments, warps=warps)


@once_per_device
def levels(pattern: Pattern, device: torch.device) -> list[Level]:
    return [Level(upload(table, device), n_partials) for table, n_partials in _cut(np.diff(pattern.indptr))]


def _cut(lengths: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    rows = np.arange(len(lengths))
    while True:
        counts = np.maximum(1, -(-lengths // MAX_LENGTH))
        owners = np.repeat(np.arange(len(rows)), counts)
        offsets = MAX_LENGTH * (np.arange(len(owners)) - (counts.cumsum() - counts)[owners])
        starts, sizes = (
            (lengths.cumsum() - lengths)[owners] + offsets,
            np.minimum(lengths[owners] - offsets, MAX_LENGTH),
        )
        partial = counts[owners] > 1
        table = np.stack([starts, sizes, rows[owners], np.where(partial, partial.cumsum() - 1, -1)], axis=1)
        # The segments of one program then take equally many turns, and rows that were near each other stay so.
        order = np.argsort((-sizes // UNROLL.value).astype(np.int16), kind="stable")
        yield table[order], int(partial.sum())
        if not partial.any():
            return
        rows, lengths = rows[counts > 1], counts[counts > 1]


def launch(kernel: Any, count: int, parts: int, columns: int, *arguments: Any, warps: int = 4) -> None:
    """Run on `count` rows or segments of `parts` parts (heads or panels) each, and `columns` columns in a part.

    A program works on a tile of LANES by COLUMNS, in which each lane is one part of one row.
    """
    if not count * parts:
        return
    padded = triton.next_power_of_2(columns)
    threads_in_lane = padded // math.gcd(columns, VECTOR)
    warps = min(MAX_WARPS, max(warps, threads_in_lane // 128))
    lanes = max(1, 32 * warps // threads_in_lane)
    shape = {"PARTS": parts, "LANES": lanes, "COLUMNS": padded}
    kernel[(triton.cdiv(count * parts, lanes),)](count, *arguments, **shape, num_warps=warps, enable_fp_fusion=True)


@triton.jit
def own_lanes(count, PARTS: tl.constexpr, LANES: tl.constexpr):
    """For each lane, as `(LANES, 1)`: its row or segment, its part, and whether it exists."""
    lane = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)[:, None]
    return lane // PARTS, lane % PARTS, lane // PARTS < count


@triton.jit
def own_segments(count, table, PARTS: tl.constexpr, LANES: tl.constexpr):
    """For each lane its segment's four numbers, its part and whether it exists. Last, how far to loop."""
    segment, part, exists = own_lanes(count, PARTS, LANES)
    start = tl.load(table + 4 * segment, exists, 0)
    length = tl.load(table + 4 * segment + 1, exists, 0).to(tl.int32)
    row, slot = tl.load(table + 4 * segment + 2, exists, 0), tl.load(table + 4 * segment + 3, exists, 0)
    longest = tl.load(table + 4 * (tl.program_id(0).to(tl.int64) * LANES // PARTS) + 1).to(tl.int32)
    return start, length, row, slot, part, exists, longest


@triton.jit
def read(pointers, mask):
    return tl.load(pointers, mask, 0.0).to(tl.float32)


@triton.jit
def write(total, out, partials, row, slot, column, mask, WIDTH: tl.constexpr):
    """Store each segment's total in the row of `out` or of `partials` that is its own."""
    tl.store(out + row * WIDTH + column, total, mask & (slot < 0))
    if partials is not None:
        tl.store(partials + slot * WIDTH + column, total, mask & (slot >= 0))
