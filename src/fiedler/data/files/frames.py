"""Tables whose columns have names and types, from Parquet or pandas, as columns of text."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .limits import check_expansion, check_items, explaining, open_bytes
from .rows import TEXT

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = Union[Path, "pandas.DataFrame"]
GivenSource: TypeAlias = Union[str, os.PathLike[str], "pandas.DataFrame"]
Named: TypeAlias = list[tuple[str, pa.Array]]
_CURE = "If it is sound, save it as CSV."


def as_source(given: GivenSource) -> Source:
    """A DataFrame as it is, and anything else as a path."""
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    # Whoever has a DataFrame has imported pandas, which is not needed otherwise.
    if "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame):
        return given
    raise TypeError(f"Expected a path or a pandas DataFrame, not {type(given).__name__}.")


def name_of(source: Source) -> Path:
    """What a message calls it."""
    return source if isinstance(source, Path) else Path("the DataFrame")


def read_frame(frame: "pandas.DataFrame") -> Named:
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [(level.name, _from_pandas(level)) for level in levels]
    return _as_named(index, [(str(name), _from_pandas(values)) for name, values in frame.items()])


def read_parquet(path: Path) -> Named:
    import pyarrow.parquet

    with open_bytes(path) as file, explaining(path, "Save it again as Parquet, or as CSV."):
        metadata = pyarrow.parquet.read_metadata(file)
        check_items(path, metadata.num_rows * metadata.num_columns, "cells")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_expansion(path, sum(group.total_byte_size for group in groups), _CURE)
        # One long text that fills a column is stored once, so it is measured before it is repeated.
        table = pyarrow.parquet.ParquetFile(file, read_dictionary=range(metadata.num_columns)).read()
        check_items(path, sum(_text_size(chunk) for column in table.columns for chunk in column.chunks), "bytes", 2)
        return _from_arrow(table, 0)


def parquet_blocks(path: Path, n_cells: int) -> Iterator[Named]:
    """The same columns, about `n_cells` cells at a time."""
    import pyarrow.parquet

    with open_bytes(path) as file, explaining(path, "Save it again as Parquet, or as CSV."):
        reader, first = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16), 0
        for batch in reader.iter_batches(max(1, n_cells // reader.metadata.num_columns), use_threads=False):
            yield _from_arrow(batch.replace_schema_metadata(reader.schema_arrow.metadata), first)
            first += len(batch)
        if not first:
            yield _from_arrow(reader.read(), 0)


def _from_arrow(table: pa.Table | pa.RecordBatch, first_row: int) -> Named:
    columns, index = dict(zip(table.column_names, table.columns, strict=True)), []
    for level in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, dict):  # A range, of which only the description is saved.
            numbers = first_row + np.arange(len(table))
            index.append((level["name"], pa.array(level["start"] + level["step"] * numbers)))
        elif level in columns:
            index.append((None if level.startswith("__index_level_") else level, columns.pop(level)))
    return _as_named(index, list(columns.items()))


def _as_named(index: list[tuple[Any, pa.Array]], columns: Named) -> Named:
    """A pandas index comes first, unless it only numbers the rows."""
    names = [name for name, _ in columns]

    def holds_ids(name: Any, values: pa.Array) -> bool:
        if name is not None or not pa.types.is_integer(values.type):
            return True
        if len(values) != len(names):
            return False
        ids, numbers = _as_cells(values).to_pylist(), list(map(str, range(len(names))))
        # A matrix has its ids on both sides. But so has a short, shuffled edge list without names.
        return set(ids) == set(names) and not (names == numbers and (ids == numbers or len(ids) <= 4))

    kept = [("" if name is None else str(name), values) for name, values in index if holds_ids(name, values)]
    return [(name.strip(), _as_cells(values)) for name, values in kept + columns]


def _text_size(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return chunk.nbytes
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()


def _from_pandas(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # A mixture of types, or integers past 64 bits.
        return pa.array([str(value) for value in values], TEXT, mask=np.asarray(values.isna()))


def _as_cells(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        return pa.concat_arrays([pa.array([], TEXT), *map(_as_cells, values.chunks)])
    if pa.types.is_dictionary(values.type):
        return _as_cells(values.dictionary).take(values.indices).fill_null("")
    try:
        cells = values.cast(TEXT)
    except pa.ArrowException:  # Lists, records and raw bytes.
        cells = pa.array([None if value is None else str(value) for value in values.to_pylist()], TEXT)
    if pa.types.is_floating(values.type):
        # One blank makes pandas hold whole numbers as floats, which must still match the same ids elsewhere.
        numbers = values.to_numpy(zero_copy_only=False).astype(np.float64)
        whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**53)
        cells = pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(TEXT), cells)
        cells = pc.if_else(np.isnan(numbers), "", cells)
    return pc.utf8_trim_whitespace(cells.fill_null(""))
