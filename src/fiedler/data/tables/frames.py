"""Tables whose columns have names and types: DataFrames, and Parquet."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.frames import Frame
from ...graph.ids import TEXT, as_arrow, as_text
from ...kernels.blocks import disk_folder
from .layout import Dialect
from .limits import check_expansion, check_items, explaining
from .opening import PARQUET_SUFFIXES, open_bytes
from .table import Origin, Table

BLOCK_CELLS = 2**20
Named = list[tuple[Any, pa.Array]]


def frame_table(path: Path, frame: Frame, dialect: Dialect) -> Table:
    levels = [] if frame.index is None else map(frame.index.get_level_values, range(frame.index.nlevels))
    columns = [(name, frame.column(at)) for at, name in enumerate(frame.names)]
    return _table(path, [(level.name, as_arrow(level)) for level in levels], columns, dialect, 0)


def parquet_parts(folder: Path) -> list[Path]:
    """As Spark, Dask and Arrow write them, perhaps in folders such as `year=2024`."""
    files = (file for depth in range(4) for file in folder.glob("*=*/" * depth + "[!._]*"))
    return sorted(file for file in files if file.suffix.lower() in PARQUET_SUFFIXES and file.is_file())


def parquet_blocks(path: Path, dialect: Dialect) -> Iterator[Table]:
    first, names = 0, None
    for part in parquet_parts(path) if path.is_dir() else [path]:
        keys = [folder.partition("=")[::2] for folder in part.relative_to(path).parts[:-1]]
        for index, columns in _batches(part):
            columns += [(name, pa.repeat(pa.scalar(value, TEXT), len(columns[0][1]))) for name, value in keys]
            if [name for name, _ in columns] != (names := names or [name for name, _ in columns]):
                raise ValueError(f"{part}: its columns are not {names}, as in the parts before it. Move it away.")
            yield _table(path, index, columns, dialect, first)
            first += len(columns[0][1])


def _batches(path: Path) -> Iterator[tuple[Named, Named]]:
    """The pandas index and the columns. Text is read as a dictionary, so that it is measured before it is repeated."""
    import pyarrow.parquet

    with ExitStack() as stack:
        file = stack.enter_context(open_bytes(path))
        stack.enter_context(explaining(path, "Save it again as Parquet, or as CSV."))
        metadata = pyarrow.parquet.read_metadata(file)
        schema, first, n_bytes = metadata.schema.to_arrow_schema(), 0, 0
        if disk_folder() is None:
            check_items(path, metadata.num_rows * metadata.num_columns, "cells")
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            check_expansion(path, sum(group.total_byte_size for group in groups), "If it is sound, save it as CSV.")
        flat = [field.name for field in schema if not field.type.num_fields]
        reader = pyarrow.parquet.ParquetFile(file, read_dictionary=flat, pre_buffer=False, buffer_size=2**16)
        height = max(BLOCK_CELLS // metadata.num_columns, 1024)
        for batch in reader.iter_batches(height, use_threads=False) if metadata.num_rows else [reader.read()]:
            batch.validate(full=True)
            arrays = list(map(as_arrow, batch.columns))
            n_bytes = sum(map(_text_size, arrays)) + n_bytes * (disk_folder() is None)
            check_items(path, n_bytes, "bytes", 2)
            for at, field in enumerate(schema):
                if pa.types.is_dictionary(arrays[at].type) and not pa.types.is_dictionary(field.type):
                    arrays[at] = arrays[at].dictionary_decode()
            yield _split_index(dict(zip(schema.names, arrays, strict=True)), schema.pandas_metadata or {}, first)
            first += len(batch)


def _text_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and array.type.value_type in (TEXT, pa.binary()):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    return array.nbytes


def _split_index(columns: dict[str, pa.Array], pandas: dict[str, Any], first: int) -> tuple[Named, Named]:
    """Parquet itself keeps categories only if they are text, but pandas notes them all."""
    for column in pandas.get("columns", []):
        if column["pandas_type"] == "categorical" and (name := column["field_name"]) in columns:
            columns[name] = columns[name].dictionary_encode()
    index, numbers = [], first + np.arange(len(next(iter(columns.values()))))
    for level in pandas.get("index_columns", []):
        if isinstance(level, dict):  # A range, of which only the description is saved.
            index.append((level["name"], pa.array(level["start"] + level["step"] * numbers)))
        elif level in columns and len(columns) > 1:
            index.append((None if level.startswith("__index_level_") else level, columns.pop(level)))
    return index, list(columns.items())


def _table(path: Path, index: Named, columns: Named, dialect: Dialect, first: int) -> Table:
    """An index comes first, unless it is of unnamed integers, which may only number the rows."""
    plain = [values for name, values in index if name is None and pa.types.is_integer(values.type)]
    named = [(name, values) for name, values in index if not any(values is one for one in plain)] + columns
    if not named:
        raise ValueError(f"{path}: there are no columns.")
    names, arrays = ["" if name is None else str(name).strip() for name, _ in named], [values for _, values in named]
    lines, types = first + 1 + np.arange(len(arrays[0])), [array.type for array in arrays]
    is_numbered = names == list(map(str, range(len(names))))  # As pandas calls columns that have no names.
    if dialect.header is False and not is_numbered:  # A first row that was taken for names before it came here.
        arrays = [
            pa.concat_arrays([pa.array([name] * (not first), TEXT), as_text(values)])
            for name, values in zip(names, arrays, strict=True)
        ]
        return Table(None, arrays, Origin(path, np.r_[[0] * (not first), lines].astype(int), "row", dialect.decimal))
    has_names = (not is_numbered or not len(lines)) if dialect.header is None else dialect.header
    origin = Origin(path, lines, "row", dialect.decimal)
    return Table(names if has_names else None, arrays, origin, types, plain[0] if plain else None)
