"""From rows of cells, as a person laid them out, to a table: titles, comments, the header and the width."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...graph.frames import simplified
from ...graph.ids import TEXT
from .columns import has_known_names, names_the_ends
from .numbers import shown_mark
from .table import SAMPLE, Origin, Table

SPACE = " "
# In order of preference: a comma is the likeliest to be part of a value.
SEPARATORS = ("\t", ";", ",", "|")
# A mark that touches a word may begin an id, such as a hashtag.
MARKED, PLAIN_COMMENT = re.compile(r"\s*[#%]"), re.compile(r"\s*[#%]([#% ]|\s*$)")


@dataclass(frozen=True)
class Dialect:
    """What the user says of a file's form. Each is found from the file if it is None."""

    header: bool | None = None
    separator: str | None = None
    comments: bool | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if (name := self.separator) is not None:
            object.__setattr__(self, "separator", {"tab": "\t", "\\t": "\t", "space": SPACE}.get(name.lower(), name))
        if self.separator not in (*SEPARATORS, SPACE, None):
            raise ValueError(f"Unknown separator {name!r}. Choose from ',', ';', '|', 'tab' and 'space'.")
        if self.decimal not in (".", ",", None):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")

    def is_comment(self, line: str) -> bool:
        return self.comments is not False and bool((MARKED if self.comments else PLAIN_COMMENT).match(line))


class Expected(NamedTuple):
    """What a reader knows of its table. `has_header` is asked only if no other sign of one is found."""

    has_header: Callable[[Table], bool]
    names: Sequence[str] = ()  # Columns that the user has named.
    may_be_one_column: bool = False
    sheet: str | None = None
    skipped_lines: int = 0


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_marked: bool = False

    @property
    def extent(self) -> int:
        """The length without any blank cells at the end."""
        size = len(self.cells)
        while size and not self.cells[size - 1]:
            size -= 1
        return size


def first_block(
    path: Path, rows: list[Row], comment: str, dialect: Dialect, expected: Expected, unit: str = "line"
) -> Table:
    """The table that starts with these rows, none of them blank. `comment` is the last one above them."""
    if plain := [row.extent for row in rows[:SAMPLE] if not row.is_marked]:
        width = max(plain)
        while rows[0].is_marked and rows[0].extent != width:
            comment, rows = " ".join(rows[0].cells), rows[1:]
    if not rows:
        raise ValueError(f"{path}: it is empty, or has only comments.")
    numbers = pa.array([cell for row in rows[:SAMPLE] for cell in row.cells[:20]], TEXT)
    hint = shown_mark(numbers) or ("." if dialect.separator in (",", None) else dialect.separator)
    origin = Origin(path, np.empty(0), unit, dialect.decimal, hint)
    if dialect.header is not None:
        table = rectangle(rows, origin, dialect)
        return table.below_header() if dialect.header else table

    wanted = set(map(simplified, expected.names))
    named = [at for at, row in enumerate(rows[:20]) if wanted and wanted <= set(map(simplified, row.cells))]
    top = named[0] if named else _count_titles(rows, dialect)
    table = rectangle(rows[top:], origin, dialect)
    noted = comment.strip().lstrip("#%").strip()
    for cells in (noted.split(dialect.separator), re.split(r"[\s,;]+", noted)) if noted else ():
        is_header = has_known_names(cells) or (wanted and wanted <= set(map(simplified, cells)))
        if is_header and len(cells) == table.width and not (top or named or names_the_ends(table.row(0))):
            return replace(table, names=[cell.strip() for cell in cells])
    if wanted or expected.has_header(table):
        return table.below_header()
    # Without a header, what looked like a title may be a broken row of data.
    return rectangle(rows, origin, dialect) if top else table


def _count_titles(rows: list[Row], dialect: Dialect) -> int:
    """The leading rows that do not have the shape of those below."""
    usual = median_high(row.extent for row in rows[:SAMPLE])
    for top, row in enumerate(rows[:SAMPLE]):
        is_lone_cell = usual > 2 and sum(map(bool, row.cells)) == 1
        if row.extent == usual if dialect.separator == SPACE else row.extent >= usual and not is_lone_cell:
            return top
    return 0


def rectangle(rows: list[Row], origin: Origin, dialect: Dialect, width: int | None = None) -> Table:
    """Rows that must all have as many cells, apart from blanks at the end."""
    if width is None:
        width = max(row.extent for row in rows if len(row.cells) == len(rows[0].cells))
    if width > 1:
        rows = [row for row in rows if not (row.is_marked and row.extent == 1)]
    for line, cells, _ in rows:
        if len(cells) != width and (len(cells) < width or any(cells[width:])):
            separator = {SPACE: "spaces", "\t": "tabs"}.get(str(dialect.separator), repr(dialect.separator))
            raise ValueError(
                f"{origin.path}, line {line}: found {len(cells)} cell{'s' * (len(cells) > 1)} separated by "
                f"{separator}, but the rows above have {width}. Give every row the same cells, put quotes around a "
                "cell that holds the separator, and start any note with '# '. For an edge list, --separator "
                "(separator=) sets another."
            )
    cells = pa.array([cell for row in rows for cell in row.cells[:width]], TEXT)
    arrays = [cells.take(np.arange(at, len(cells), width)) for at in range(width)]
    lines = np.array([row.line for row in rows], np.int64)
    return Table(None, arrays, replace(origin, lines=lines), marked=[row.line for row in rows if row.is_marked])
