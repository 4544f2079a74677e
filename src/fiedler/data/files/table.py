"""The one way in for tables of any format: columns of text that remember where they came from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...kernels.blocks import disk_folder
from .frames import Named, Source, name_of, parquet_blocks, read_frame, read_parquet
from .rows import SAMPLE, TEXT, NoRows, OpenQuote, Rows, read_rows, split_rows
from .separators import WHITESPACE
from .spilling import join_on_disk
from .text import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, suffix_of, text_blocks
from .workbooks import read_sheet

BLOCK_CHARACTERS = 2**23


@dataclass(frozen=True)
class Table:
    """Columns of trimmed text, in which a blank is "". `names` is None without a header."""

    path: Path
    names: list[str] | None
    columns: list[pa.Array]
    lines: np.ndarray
    marked: np.ndarray  # Rows that start with # or %, and so may have been meant as comments.
    unit: str = "line"  # What `lines` counts, from 1.

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        return [column[row].as_py() for column in self.columns]

    def below_header(self) -> "Table":
        """The table with its first row as the names."""
        columns = [column[1:] for column in self.columns]
        return replace(self, names=self.row(0), columns=columns, lines=self.lines[1:], marked=self.marked[1:])

    def name(self, column: int) -> str:
        """How a message calls a column."""
        return repr(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def error(self, row: int, column: int | None, message: str) -> ValueError:
        """An error that names the file, the line and the column."""
        place = f"{self.unit} {self.lines[row]}" + ("" if column is None else f", column {self.name(column)}")
        return ValueError(f"{self.path}, {place}: {message}")


def simplified(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_table(
    path: Source,
    has_header: Callable[[Table], bool],
    *,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    may_be_one_column: bool = False,
    sheet: str | None = None,
) -> Table:
    """Read a table. `has_header` is shown it without names, and says whether its first row holds them.

    Only the caller can tell, since it knows what the cells mean. Titles are skipped only above a header:
    without one they may be broken rows of data. `header` settles it for the very first row instead.
    Parquet and DataFrames have names of their own. `sheet` is the one to prefer in a workbook, in lower case.
    Inside `on_disk`, a long table is read in blocks and its columns are mapped files.
    """
    in_blocks = disk_folder() is not None
    blocks = table_blocks(path, has_header, header, separator, comments, may_be_one_column, sheet, in_blocks)
    head = next(blocks)
    if (second := next(blocks, None)) is None:
        return head
    parts = ((block.columns, block.lines, block.marked) for block in chain([head, second], blocks))
    columns, lines, marked = join_on_disk(parts)
    return replace(head, columns=columns, lines=lines, marked=marked)


def table_blocks(
    path: Source,
    has_header: Callable[[Table], bool],
    header: bool | None,
    separator: str | None,
    comments: bool | None,
    may_be_one_column: bool,
    sheet: str | None,
    in_blocks: bool,
) -> Iterator[Table]:
    """A table as one block, or for text and Parquet `in_blocks`. The first settles the separator and the header."""
    suffix = suffix_of(name_of(path))
    if separator is not None and (not isinstance(path, Path) or suffix in PARQUET_SUFFIXES + WORKBOOK_SUFFIXES):
        raise ValueError(f"{name_of(path)} has columns of its own, and separator is for text files.")
    if not isinstance(path, Path):
        yield _from_named(name_of(path), read_frame(path), header)
    elif suffix in PARQUET_SUFFIXES:
        parts = parquet_blocks(path, BLOCK_CHARACTERS // 8) if in_blocks else iter([read_parquet(path)])
        yield (block := _from_named(path, next(parts), header))
        for named in parts:
            yield (block := replace(_from_named(path, named, True, block.lines[-1] + 1), names=block.names))
    elif suffix in WORKBOOK_SUFFIXES:
        yield _from_rows(path, read_sheet(path, sheet, comments), has_header, header, "row")
    elif in_blocks:
        yield from _text_blocks(path, has_header, header, separator, comments, may_be_one_column)
    else:
        rows = _with_corner(read_rows(path, separator, comments, may_be_one_column))
        yield _from_rows(path, rows, has_header, header, "line")


def _text_blocks(
    path: Path,
    has_header: Callable[[Table], bool],
    header: bool | None,
    separator: str | None,
    comments: bool | None,
    may_be_one_column: bool,
) -> Iterator[Table]:
    head, width, line, text = None, None, 1, ""
    blocks = text_blocks(path, BLOCK_CHARACTERS)
    for block, following in pairwise(chain([next(blocks, "")], blocks, [None])):
        text += block or ""
        try:
            rows = split_rows(path, text, separator, comments, may_be_one_column, line, width)
        except OpenQuote:
            if following is None:
                raise
            continue
        except NoRows:
            if following is None and head is None:
                raise
        else:
            if head is None:
                yield (head := _from_rows(path, _with_corner(rows), has_header, header, "line"))
                separator, width = rows.separator, len(head.columns)
            else:
                yield replace(_rectangle(path, rows, 0, "line", head), names=head.names)
        line, text = line + text.count("\n"), ""


def _from_rows(path: Path, rows: Rows, has_header: Callable[[Table], bool], header: bool | None, unit: str) -> Table:
    top = _count_titles(rows) if header is None else 0
    table = _rectangle(path, rows, top, unit)
    if has_header(table) if header is None else header:
        return table.below_header()
    return _rectangle(path, rows, 0, unit) if top else table


def _from_named(path: Path, named: Named, header: bool | None, first_row: int = 1) -> Table:
    if not named:
        raise ValueError(f"{path}: there are no columns.")
    names, columns = [name for name, _ in named], [column for _, column in named]
    lines = first_row + np.arange(len(columns[0]))
    is_numbered = names == list(map(str, range(len(names))))  # As pandas calls columns that have no names.
    if header is False and not is_numbered:  # A first row that was taken for names before it came here.
        columns = [pa.concat_arrays([pa.array([name], TEXT), column]) for name, column in named]
        lines = np.arange(len(lines) + 1)
    has_names = (not is_numbered or not len(lines)) if header is None else header
    table = Table(path, names if has_names else None, columns, lines, np.zeros(len(lines), bool), "row")
    for column, cells in enumerate(columns):
        # NumPy drops a NUL from the end of a string, which would merge two ids.
        if (row := pc.index(pc.ends_with(cells, "\0"), True).as_py()) >= 0:
            raise table.error(row, column, "there is a NUL character. Remove it.")
    return table


def _with_corner(rows: Rows) -> Rows:
    """R writes a matrix without a cell above the names of the rows."""
    size = len(rows) - 1
    if size < 2 or rows.lengths[0] != size or (rows.lengths[1:] != size + 1).any():
        return rows
    if rows[0] != rows.cells.take(rows.starts[1:]).to_pylist():
        return rows
    cells = pa.concat_arrays([pa.array([""], TEXT), rows.cells[int(rows.starts[0]) :]])
    is_first = np.arange(len(rows)) == 0
    starts = rows.starts - rows.starts[0] + ~is_first
    return replace(rows, cells=cells, starts=starts, lengths=rows.lengths + is_first, extents=rows.extents + is_first)


def _count_titles(rows: Rows) -> int:
    """The leading rows that do not have the shape of those below."""
    extents = np.sort(rows.extents[:SAMPLE])
    usual = extents[len(extents) // 2]
    for row in range(len(extents)):
        cells = rows[row]
        is_lone_cell = usual > 2 and sum(map(bool, cells)) == 1
        if len(cells) == usual if rows.separator == WHITESPACE else len(cells) >= usual and not is_lone_cell:
            return row
    return 0


def _rectangle(path: Path, rows: Rows, top: int, unit: str, head: Table | None = None) -> Table:
    """The rows from `top` on, which must all have as many cells, apart from blanks at the end."""
    lengths, extents, lines = rows.lengths[top:], rows.extents[top:], rows.lines[top:]
    width = extents[lengths == lengths[0]].max() if head is None else len(head.columns)
    model = head.lines[0] if head else lines[0]
    if (ragged := (lengths < width) | (extents > width)).any():
        row = int(ragged.argmax())
        separator = {WHITESPACE: "spaces", "\t": "tabs"}.get(rows.separator, repr(rows.separator))
        raise ValueError(
            f"{path}, line {lines[row]}: found {lengths[row]} cell{'s' * int(lengths[row] > 1)} separated by "
            f"{separator}, but line {model} has {width}. Give every row the same cells, put quotes around "
            "a cell that contains the separator, and start any note with '# '. For an edge list, "
            "separator= (--separator) sets another separator."
        )
    columns = [rows.cells.take(rows.starts[top:] + column) for column in range(width)]
    return Table(path, None, columns, lines, rows.marked[top:], unit)
