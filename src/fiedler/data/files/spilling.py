"""Columns of text that are too long for memory."""

import tempfile
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...kernels.blocks import disk_folder, scratch
from .rows import TEXT

Part = tuple[list[pa.Array], np.ndarray, np.ndarray]


def text_buffers(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, counted from 0 and followed by the end, and the UTF-8 bytes."""
    _, offsets, content = cells.buffers()
    starts = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    return starts - starts[0], np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]]


def from_buffers(starts: np.ndarray, content: np.ndarray) -> pa.Array:
    """The other way, without a copy."""
    return pa.Array.from_buffers(TEXT, len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(content)])


def join_on_disk(parts: Iterable[Part]) -> Part:
    """Join the columns, line numbers and marks of consecutive blocks. All columns share two mapped files."""
    lines, marked, sizes = [], [], []
    with tempfile.TemporaryFile(dir=disk_folder()) as spill:
        for columns, block_lines, block_marked in parts:
            lines.append(block_lines)
            marked.append(block_marked)
            sizes.append([pc.sum(pc.binary_length(column), min_count=0).as_py() for column in columns])
            for column in columns:
                spill.writelines(buffer.data for buffer in text_buffers(column))
        n_rows, totals = sum(map(len, lines)), np.sum(sizes, axis=0)
        starts = scratch(len(totals) * (n_rows + 1), np.int64).reshape(len(totals), -1)
        content = scratch(int(totals.sum()), np.uint8)
        ends, row = np.cumsum(totals) - totals, 0
        spill.seek(0)
        for height, block_sizes in zip(map(len, lines), sizes, strict=True):
            for column, size in enumerate(block_sizes):
                offsets = np.frombuffer(spill.read(8 * (height + 1)), np.int64)
                starts[column, row : row + height + 1] = offsets + ends[column]
                spill.readinto(content[ends[column] : ends[column] + size].data)
            ends, row = ends + block_sizes, row + height
    return [from_buffers(offsets, content) for offsets in starts], np.concatenate(lines), np.concatenate(marked)
