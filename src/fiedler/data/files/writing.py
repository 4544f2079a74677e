"""Tables out, as CSV that is safe in a spreadsheet and reads back as it was."""

import gzip
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...graph import Graph
from ...graph.ids import NUMBER, TEXT, as_text, matches
from ..atomic import check_writable, replacing
from ..tables import opening
from ..tables.table import FORMULA
from .tu import files_of

NamedColumns = Sequence[tuple[str, np.ndarray]]
TableOrBlocks = NamedColumns | Iterator[NamedColumns]
_NEEDS_QUOTES = r'[",;|\t\r\n]|^[#%]'
_NOT_TEXT = {*opening.MATRIX_SUFFIXES, *opening.NETWORK_SUFFIXES, *opening.UNREAD_FORMATS, ".zip", ".bz2", ".xz"}
_NOT_TEXT |= {*opening.PARQUET_SUFFIXES, *opening.WORKBOOK_SUFFIXES}


def check_output(path: Path, inputs: Iterable[Path] = (), may_be_array: bool = False) -> None:
    """Raise unless a table can go there without replacing an input. Call it before long work."""
    if _suffix(path) in _NOT_TEXT and not (may_be_array and path.suffix == ".npy"):
        raise ValueError(f"{path}: the output is a text table. End its name in .csv, .tsv or .csv.gz.")
    check_writable(path)
    if path.exists() and any(file.exists() and path.samefile(file) for source in inputs for file in files_of(source)):
        raise ValueError(f"{path} is an input, and would be overwritten. Give the output another name.")


def write_table(path: Path, columns: TableOrBlocks, inputs: Iterable[Path] = ()) -> None:
    """Write `(n_rows,)` columns as CSV, or TSV if the name says so. The file appears whole or not at all.

    NaN is blank. Text that a spreadsheet would run gets an apostrophe, which the readers here take off again.
    An iterator gives the table in blocks of rows.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "table.csv"
    >>> write_table(path, [("id", np.array(["007", "=A1"])), ("x", np.array([0.5, np.nan]))])
    >>> path.read_text().split()
    ['id,x', '007,0.5', "'=A1,"]
    """
    check_output(path, inputs)
    with replacing(path) as draft, (gzip.open if path.suffix.lower() == ".gz" else open)(draft, "wb") as file:
        _write(file, columns, "\t" if _suffix(path) == ".tsv" else ",")


def print_table(columns: TableOrBlocks) -> None:
    """Write the same CSV to standard output."""
    sys.stdout.flush()
    _write(sys.stdout.buffer, columns, ",")


def edge_columns(graph: Graph) -> NamedColumns:
    """An edge list that reads back as this graph. A node without edges is listed with itself, at weight 0."""
    source, target, weight = graph.edges
    alone = np.flatnonzero(graph.degrees == 0)
    return [
        ("source", graph.nodes[np.concatenate([source, alone])]),
        ("target", graph.nodes[np.concatenate([target, alone])]),
        ("weight", np.concatenate([weight, np.zeros(len(alone))])),
    ]


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would run. A signed number is harmless."""
    if pc.all(pc.ascii_is_alnum(cells)).as_py():
        return cells
    escaped = pc.replace_substring_regex(cells, f"^({FORMULA})", r"'\1")
    return pc.if_else(matches(cells, NUMBER), cells, escaped)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _write(file: IO[bytes] | gzip.GzipFile, table: TableOrBlocks, separator: str) -> None:
    blocks = table if isinstance(table, Iterator) else [table]
    for number, columns in enumerate(blocks):
        _write_block(file, columns, separator, number == 0)


def _write_block(file: IO[bytes] | gzip.GzipFile, columns: NamedColumns, separator: str, is_first: bool) -> None:
    names = escape_formulas(pa.array([name for name, _ in columns], TEXT))
    arrays = [
        escape_formulas(as_text(values)) if values.dtype.kind in "UO" else pa.array(values, from_pandas=True)
        for _, values in columns
    ]
    # Arrow's "needed" quotes all text, so it is asked for only where some cell does need it.
    header, body = (
        "needed" if any(matches(cells, _NEEDS_QUOTES).any() for cells in part if cells.type == TEXT) else "none"
        for part in ([names], arrays)
    )
    options = pyarrow.csv.WriteOptions(
        include_header=is_first, delimiter=separator, quoting_style=body, quoting_header=header
    )
    pyarrow.csv.write_csv(pa.table(arrays, names=names.to_pylist()), file, options)
