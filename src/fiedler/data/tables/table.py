"""A table and its columns. Each knows its file and lines, so that any error can name the place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.frames import is_number
from ...graph.ids import NUMBER, TEXT, as_text, matches, text_buffers
from .numbers import read_numbers

# The rows that are enough to tell what a column holds.
SAMPLE = 200
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = r"'*[=+\-@\t\r]"


@dataclass(frozen=True)
class Origin:
    """Where rows came from. `lines` count in `unit`s from 1. `decimal` and `hint` are as for `read_numbers`."""

    path: Path
    lines: np.ndarray | range
    unit: str = "line"
    decimal: str | None = None
    hint: str | None = "."

    def take(self, rows: np.ndarray | slice) -> Self:
        if isinstance(rows, slice):
            return replace(self, lines=self.lines[rows])
        return replace(self, lines=self.lines.start + rows if isinstance(self.lines, range) else self.lines[rows])

    def error(self, row: int, message: str, column: str = "") -> ValueError:
        return ValueError(f"{self.path}, {self.unit} {self.lines[row]}{', column ' * bool(column)}{column}: {message}")


@dataclass(frozen=True)
class Column:
    """`values` are trimmed text, or have the `type` that their source gave them. `label` is what messages call it."""

    name: str
    values: pa.Array
    origin: Origin
    type: pa.DataType | None = None
    label: str = ""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def cells(self) -> pa.Array:
        """The values as text, with "" for a gap."""
        return self.values if self.type is None else as_text(self.values)

    def sample(self) -> pa.Array:
        return self.take(slice(SAMPLE)).cells

    def take(self, rows: np.ndarray | slice) -> Self:
        """Row -1 is a gap."""
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(pa.array(rows, mask=rows < 0))
        return replace(self, values=values if self.type else values.fill_null(""), origin=self.origin.take(rows))

    def error(self, row: int, message: str) -> ValueError:
        return self.origin.error(row, message, self.label or repr(self.name))

    def numbers(self) -> np.ndarray:
        """Finite float64, with NaN for a gap."""
        if is_number(self.values.type):
            values = np.array(self.values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        else:
            values = read_numbers(self.cells, self.origin.decimal, self.origin.hint, self.error)
        if (infinite := np.isinf(values)).any():
            raise self.error(row := int(infinite.argmax()), f"{self.cells[row].as_py()!r} is not finite. Replace it.")
        return values

    def ids(self) -> pa.Array:
        """The cells as ids, none of them blank."""
        starts, content = text_buffers(cells := self.cells)
        if (blank := starts[1:] == starts[:-1]).any():
            raise self.error(int(blank.argmax()), "the id is blank. Fill it in, or start a note's line with '# '.")
        if content.min(initial=255) > ord("'"):
            return cells
        # Two stray quotes would swallow the rows between them, and NumPy drops a last NUL, which would merge two ids.
        if content.min() <= ord("\n") and (broken := matches(cells, r"\n|\x00")).any():
            raise self.error(int(broken.argmax()), "the id runs over several lines. Remove the break or stray quote.")
        return unescape_formulas(cells)


@dataclass(frozen=True)
class Table:
    """`names` is None without a header. `types` are those of a source that has any, where `index` is pandas' own.

    `marked` has the lines that start with # or %, and so may have been meant as comments.
    """

    names: list[str] | None
    arrays: list[pa.Array]
    origin: Origin
    types: list[pa.DataType | None] | None = None
    index: pa.Array | None = None
    marked: Sequence[int] = ()

    @classmethod
    def of(cls, path: Path, columns: dict[str, pa.Array], unit: str) -> Self:
        """From the columns of a format that is not a table. Their text is read as a file's would be."""
        lines = 1 + np.arange(len(next(iter(columns.values()))))
        return cls(list(columns), list(map(as_text, columns.values())), Origin(path, lines, unit))

    def __len__(self) -> int:
        return len(self.origin.lines)

    @property
    def path(self) -> Path:
        return self.origin.path

    @property
    def width(self) -> int:
        return len(self.arrays)

    def __getitem__(self, position: int) -> Column:
        """One without a name is called by its number, or as pandas calls the index that it saved."""
        given, number = self.names[position] if self.names else "", str(position + 1)
        name = given or (f"Unnamed: {position}" if self.names and (not position or number in self.names) else number)
        kind = self.types[position] if self.types else None
        return Column(name, self.arrays[position], self.origin, kind, repr(given) if given else number)

    def row(self, row: int) -> list[str]:
        return [self[at].take(slice(row, row + 1)).cells[0].as_py() for at in range(self.width)]

    def part(self, first: int, size: int) -> Self:
        rows = slice(first, first + size)
        return replace(self, arrays=[array[rows] for array in self.arrays], origin=self.origin.take(rows), index=None)

    def select(self, positions: list[int]) -> Self:
        names = None if self.names is None else [self.names[at] for at in positions]
        types = None if self.types is None else [self.types[at] for at in positions]
        return replace(self, names=names, arrays=[self.arrays[at] for at in positions], types=types)

    def below_header(self) -> Self:
        """The table with its first row as the names."""
        first, *others = unescape_formulas(pa.array(self.row(0), TEXT)).to_pylist()
        is_marked = int(self.origin.lines[0] in self.marked[:1])
        names = [first.lstrip("#% ") if is_marked else first, *others]
        return replace(self.part(1, len(self)), names=names, marked=self.marked[is_marked:])


def unescape_formulas(cells: pa.Array) -> pa.Array:
    """Take off the apostrophe that `write_table` puts before a formula."""
    escaped = np.array(pc.starts_with(cells, "'"))
    if not escaped.any():
        return cells
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(escaped & matches(rest, f"^{FORMULA}") & ~matches(rest, NUMBER), rest, cells)
