"""The one way in for delimited tables: columns of text that remember where they came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from .rows import SAMPLE, Rows, read_rows
from .separators import WHITESPACE


@dataclass(frozen=True)
class Table:
    """Columns of trimmed text, in which a blank is "". `names` is None without a header."""

    path: Path
    names: list[str] | None
    columns: list[pa.Array]
    lines: np.ndarray
    marked: np.ndarray  # Rows that start with # or %, and so may have been meant as comments.

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        return [column[row].as_py() for column in self.columns]

    def name(self, column: int) -> str:
        """How a message calls a column."""
        return repr(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def error(self, row: int, column: int | None, message: str) -> ValueError:
        """An error that names the file, the line and the column."""
        place = f"line {self.lines[row]}" + ("" if column is None else f", column {self.name(column)}")
        return ValueError(f"{self.path}, {place}: {message}")


def simplified(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_table(
    path: Path,
    has_header: Callable[[Table], bool],
    *,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    may_be_one_column: bool = False,
) -> Table:
    """Read a table. `has_header` is shown it without names, and says whether its first row holds them.

    Only the caller can tell, since it knows what the cells mean. Titles are skipped only above a header:
    without one they may be broken rows of data. `header` settles it for the very first row instead.
    """
    rows = read_rows(path, separator, comments, may_be_one_column)
    top = _count_titles(rows) if header is None else 0
    table = _rectangle(path, rows, top)
    if has_header(table) if header is None else header:
        columns = [column[1:] for column in table.columns]
        return replace(table, names=table.row(0), columns=columns, lines=table.lines[1:], marked=table.marked[1:])
    return _rectangle(path, rows, 0) if top else table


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


def _rectangle(path: Path, rows: Rows, top: int) -> Table:
    """The rows from `top` on, which must all have as many cells, apart from blanks at the end."""
    lengths, extents, lines = rows.lengths[top:], rows.extents[top:], rows.lines[top:]
    width = extents[lengths == lengths[0]].max()
    if (ragged := (lengths < width) | (extents > width)).any():
        row = int(ragged.argmax())
        separator = {WHITESPACE: "spaces", "\t": "tabs"}.get(rows.separator, repr(rows.separator))
        raise ValueError(
            f"{path}, line {lines[row]}: found {lengths[row]} cell{'s' * int(lengths[row] > 1)} separated by "
            f"{separator}, but line {lines[0]} has {width}. Give every row the same cells, put quotes around "
            "a cell that contains the separator, and start any note with '# '. For an edge list, "
            "separator= (--separator) sets another separator."
        )
    columns = [rows.cells.take(rows.starts[top:] + column) for column in range(width)]
    return Table(path, None, columns, lines, rows.marked[top:])
