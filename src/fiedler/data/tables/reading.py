"""The one way in for tables, whatever their format."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ...graph.frames import Frame
from ...kernels.blocks import disk_folder
from .frames import frame_table, parquet_blocks, parquet_parts
from .layout import Dialect, Expected
from .limits import check_items
from .opening import MATRIX_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, check_is_read, suffix_of
from .spilling import join_on_disk
from .table import Table
from .text import text_blocks
from .workbooks import read_sheet

Source: TypeAlias = Path | Frame
# A path, or a DataFrame of pandas, polars or Arrow, none of which need be installed.
GivenSource: TypeAlias = Any


def as_source(given: GivenSource) -> Source:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    if (frame := given if isinstance(given, Frame) else Frame.of(given)) is None:
        kind = f"{type(given).__module__.partition('.')[0]}'s {type(given).__name__}"
        raise TypeError(f"Expected a path, or a DataFrame of pandas, polars or Arrow, not {kind}.")
    return frame


def name_of(source: Source) -> Path:
    """What a message calls it."""
    return source if isinstance(source, Path) else Path("the DataFrame")


def read_table(source: Source, dialect: Dialect, expected: Expected) -> Table:
    return whole(table_blocks(source, dialect, expected))


def table_blocks(source: Source, dialect: Dialect, expected: Expected) -> Iterator[Table]:
    """Consecutive rows, so that a table of any length can be worked through. There is at least one block."""
    path = name_of(source)
    suffix = PARQUET_SUFFIXES[0] if path.is_dir() and parquet_parts(path) else suffix_of(path)
    check_is_read(path)
    if suffix in (*MATRIX_SUFFIXES, ".graphml", ".gexf", ".gml", ".json"):
        raise ValueError(f"{path}: a {suffix} file cannot be read as a table. Save it as CSV.")
    if dialect.separator is not None and (source is not path or suffix in PARQUET_SUFFIXES + WORKBOOK_SUFFIXES):
        raise ValueError(f"{path} has columns of its own, and separator is for text files.")
    if isinstance(source, Frame):
        return iter([frame_table(path, source, dialect)])
    if suffix in WORKBOOK_SUFFIXES:
        return iter([read_sheet(path, dialect, expected)])
    return parquet_blocks(path, dialect) if suffix in PARQUET_SUFFIXES else text_blocks(path, dialect, expected)


def whole(blocks: Iterable[Table]) -> Table:
    """The blocks as one table. Inside `on_disk`, a long one has its columns as text in mapped files."""
    rest = iter(blocks)
    head, second = next(rest), next(rest, None)
    if second is None:
        return head
    lines, marked, indices, n_cells = [], list[int](), list[pa.Array](), 0

    def noted() -> Iterator[Table]:
        nonlocal n_cells
        for block in chain([head, second], rest):
            lines.append(block.origin.take(np.arange(len(block))).lines)
            marked.extend(block.marked[:1])
            indices.extend([] if block.index is None else [block.index])
            check_items(head.path, n_cells := n_cells + len(block) * block.width * (disk_folder() is None), "cells")
            yield block

    if disk_folder() is None:
        arrays = list(map(_joined, zip(*(block.arrays for block in noted()), strict=True)))
    else:
        arrays = join_on_disk([block[at].cells for at in range(block.width)] for block in noted())
    origin, index = replace(head.origin, lines=np.concatenate(lines)), pa.concat_arrays(indices) if indices else None
    return replace(head, arrays=arrays, origin=origin, marked=marked, index=index)


def _joined(parts: tuple[pa.Array, ...]) -> pa.Array:
    """The parts of a Parquet folder may differ in type, as when one has only gaps."""
    tables = [pa.table([part], names=[""]) for part in parts]
    return pa.concat_tables(tables, promote_options="permissive").column(0).combine_chunks()
