"""Columns that are too long for memory."""

import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from ...graph.ids import from_buffers, text_buffers
from ...kernels.blocks import disk_folder, scratch


def join_on_disk(blocks: Iterable[list[pa.Array]]) -> list[pa.Array]:
    """Join the columns of consecutive blocks. All columns share two mapped files."""
    heights, sizes = [], []
    with tempfile.TemporaryFile(dir=disk_folder()) as spill:
        for columns in blocks:
            buffers = list(map(text_buffers, columns))
            heights.append(len(columns[0]))
            sizes.append([len(content) for _, content in buffers])
            spill.writelines(buffer.data for pair in buffers for buffer in pair)
        totals = np.sum(sizes, axis=0)
        starts = scratch(len(totals) * (sum(heights) + 1), np.int64).reshape(len(totals), -1)
        content = scratch(int(totals.sum()), np.uint8)
        ends, row = np.cumsum(totals) - totals, 0
        spill.seek(0)
        for height, block_sizes in zip(heights, sizes, strict=True):
            for column, size in enumerate(block_sizes):
                offsets = np.frombuffer(spill.read(8 * (height + 1)), np.int64)
                starts[column, row : row + height + 1] = offsets + ends[column]
                spill.readinto(content[ends[column] : ends[column] + size].data)
            ends, row = ends + block_sizes, row + height
    return [from_buffers(offsets, content) for offsets in starts]


class SpilledBlocks:
    """A list of tuples of vectors or None, kept in a temporary file. It can only grow, and be read from the start."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=disk_folder())  # noqa: SIM115
        self._layouts: list[list[tuple[int, np.dtype] | None]] = []

    def append(self, vectors: tuple[np.ndarray | None, ...]) -> None:
        self._layouts.append([None if vector is None else (len(vector), vector.dtype) for vector in vectors])
        self._file.writelines(vector.data for vector in vectors if vector is not None)

    def __iter__(self) -> Iterator[tuple[np.ndarray | None, ...]]:
        self._file.seek(0)
        for layout in self._layouts:
            yield tuple(None if one is None else np.fromfile(self._file, one[1], one[0]) for one in layout)
