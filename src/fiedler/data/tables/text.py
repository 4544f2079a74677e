"""Delimited text, a block at a time. Arrow splits a block in which each line is one whole row, and `csv` any other."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...graph.ids import TEXT, matches, text_buffers
from ...kernels.blocks import disk_folder
from ...kernels.runtime import in_threads
from ...spectral.memory import USE_A_STORE
from .layout import MARKED, SEPARATORS, SPACE, Dialect, Expected, Row, first_block, rectangle
from .limits import check_expansion
from .opening import as_text_file, encoded, is_packed, streaming
from .table import SAMPLE, Table

HEAD_CHARACTERS, BLOCK_CHARACTERS = 2**13, 2**22
MAX_LINE = 2**26
_SPACES = " \t\v\f\x1c\x1d\x1e\x1f"
# Ids with spaces between them, before a weight that has a decimal comma, or before a tab.
_SPACED = re.compile(r"\s*([^\s,]+ +){2,}\d+(,\d+)?\s*|\s*\d+ +\d+[ \d.]*\t[\s\d.eE+-]*")


def text_blocks(path: Path, dialect: Dialect, expected: Expected) -> Iterator[Table]:
    """The first block is short, and settles the separator, the header and the width."""
    with streaming(path) as content:
        reader = _Reader(path, as_text_file(content), dialect)
        for _ in range(expected.skipped_lines):
            reader.read(0)
        reader.line += expected.skipped_lines
        text, sample = reader.head()
        separator = dialect.separator or find_separator(sample, expected.may_be_one_column)
        reader.dialect = dialect = replace(dialect, separator=separator)
        rows = _with_corner(reader.rows(chain([text], iter(partial(reader.read, 0), ""))), sample)
        yield (head := first_block(path, rows, reader.comment, dialect, expected))

        texts = iter(partial(reader.read, BLOCK_CHARACTERS * max(1, head.width >> 10)), "")
        n_cells, is_aligned = len(rows[-1].cells), any("  " in line or line.strip(" ") != line for line in sample)
        parsed = in_threads(lambda text: (text, _tidy_columns(text, dialect, n_cells, is_aligned)), texts)
        for text, arrays in parsed:
            if arrays and not any(pc.max(pc.binary_length(array)).as_py() for array in arrays[head.width :]):
                lines: Any = range(reader.line, reader.line + len(arrays[0]))
                arrays = arrays[: head.width]
                reader.line += len(lines)
                if _has_blank(arrays[0]):
                    filled = np.any([pc.binary_length(array).to_numpy() > 0 for array in arrays], axis=0)
                    arrays, lines = [array.filter(filled) for array in arrays], lines.start + np.flatnonzero(filled)
                yield Table(head.names, arrays, replace(head.origin, lines=lines))
            else:
                rows = reader.rows(chain([text], (text for text, _ in parsed)))
                yield replace(rectangle(rows, head.origin, dialect, head.width), names=head.names)


def find_separator(lines: list[str], may_be_one_column: bool) -> str:
    """The separator that gives the most of these lines one number of cells."""
    if all(map(_SPACED.fullmatch, lines)) and not may_be_one_column:
        return SPACE
    agreements = {separator: _agreement(lines, separator) for separator in SEPARATORS}
    best = max(SEPARATORS, key=agreements.__getitem__)
    if 2 * agreements[best] >= len(lines):
        return best
    spaced = _agreement([line.replace("\t", SPACE).strip() for line in lines], SPACE)
    # A lone column of names may well have spaces in some of them.
    if may_be_one_column and spaced < len(lines):
        return best if _agreement(lines[:1], best) else "\t"
    return SPACE if spaced > agreements[best] else best


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines have the commonest number of cells, of those that have several."""
    starts = (line[: csv.field_size_limit()] for line in lines if separator in line)
    widths = (len(next(csv.reader([start], delimiter=separator, skipinitialspace=True))) for start in starts)
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _with_corner(rows: list[Row], sample: list[str]) -> list[Row]:
    """R's `write.table` quotes its header, and has no cell in it above the names of the rows."""
    if len(rows) < 2 or any(len(row.cells) != len(rows[0].cells) + 1 for row in rows[1:]):
        return rows
    names = [row.cells[0] for row in rows[1:]]
    is_quoted = all(line.startswith('"') for line in sample[:2]) and len(set(names)) == len(names)
    if is_quoted or (len(names) > 1 and names == rows[0].cells[: len(names)]):
        return [rows[0]._replace(cells=["", *rows[0].cells]), *rows[1:]]
    return rows


class _Reader:
    """`line` is the number of the next line to be split, and `comment` the last one above the first row."""

    def __init__(self, path: Path, file: IO[str], dialect: Dialect) -> None:
        self.path, self.file, self.dialect = path, file, dialect
        self.line, self.comment, self._size = 1, "", 0

    def read(self, size: int) -> str:
        """Whole lines, of about this many characters."""
        text = self.file.read(size) + (rest := self.file.readline(MAX_LINE))
        if len(rest) == MAX_LINE:
            raise ValueError(f"{self.path}: a line has over {MAX_LINE:,} characters. Put each row on a line.")
        self._size += len(text)
        if is_packed(self.path) and disk_folder() is None:
            check_expansion(self.path, self._size, f"If it is sound, unpack it first. {USE_A_STORE}")
        return text

    def head(self) -> tuple[str, list[str]]:
        """Enough text to tell the layout by, and its first lines that are not blank or marked."""
        text, size, kept = "", HEAD_CHARACTERS, list[str]()
        while (len(kept) < 20 or (len(kept) < SAMPLE and len(text) < 2**20)) and (more := self.read(size)):
            encoded(self.path, more, self.line + text.count("\n"))
            text, size = text + more, 2 * size
            kept += [line for line in more.split("\n") if line.strip() and not self.dialect.is_comment(line)]
        return text, ([line for line in kept if not MARKED.match(line)] or kept)[:SAMPLE]

    def rows(self, texts: Iterator[str]) -> list[Row]:
        """The rows of the first text that are not blank. While a quoted cell is still open, it reads on."""
        rows: list[Row] = []
        start, is_spaced = None, self.dialect.separator == SPACE

        def feed() -> Iterator[str]:
            nonlocal start
            for text in texts:
                encoded(self.path, text, self.line)
                for line in text.removesuffix("\n").split("\n"):
                    self.line += 1
                    if start is None:
                        is_marked = self.dialect.comments is not False and line.lstrip().startswith(("#", "%"))
                        if is_marked and self.dialect.is_comment(line):
                            self.comment = self.comment if rows else line
                            continue
                        start = self.line - 1, is_marked
                    yield (line.replace("\t", SPACE).strip() if is_spaced else line) + "\n"
                if start is None:
                    return

        try:
            for cells in csv.reader(feed(), delimiter=str(self.dialect.separator), skipinitialspace=True, strict=True):
                if start and any(cells := [cell.strip() for cell in cells]):
                    rows.append(Row(start[0], cells, start[1]))
                start = None
        except csv.Error as error:
            raise ValueError(
                f"{self.path}, line {start and start[0]}: a quoted cell does not end properly, or a cell is too long "
                f'({error}). Put quotes around the whole cell, and write a quote inside it as "".'
            ) from None
        return rows


def _tidy_columns(text: str, dialect: Dialect, n_cells: int, is_aligned: bool) -> list[pa.Array]:
    """A row for each line, if each is blank or has `n_cells` cells with quotes only around whole ones. Else none."""
    separator, content = str(dialect.separator), text.encode(errors="replace")
    if b"\0" in content or (not text.isascii() and content.count(b"?") != text.count("?")):
        return []
    if dialect.comments is not False and (b"#" in content or b"%" in content) and _has(content, r"(?m)^[\s\pZ]*[#%]"):
        return []
    if has_quotes := b'"' in content:
        mark = rf"\x{{{ord(separator):x}}}"
        cell = rf'("([^"\n\t]|"")*"|[^"\n\t{mark}]*)'
        if not _has(content, rf"^({cell}({mark}{cell})*(\n|$))*$"):
            return []
    elif separator == SPACE and (is_aligned or b"\t" in content):
        content = content.replace(b"\t", b" ")
        while b"  " in content:
            content = content.replace(b"  ", b" ")
        content = content.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    arrays = _split(content, separator, n_cells)
    if has_quotes or not text.isascii() or any(space in text for space in _SPACES if space != separator):
        arrays = list(map(pc.utf8_trim_whitespace, arrays))
    if separator == SPACE and any(map(_has_blank, arrays)):  # Fine only in a line that is wholly blank.
        are_blank = np.array([pc.binary_length(array).to_numpy() == 0 for array in arrays])
        return arrays if (are_blank == are_blank[0]).all() else []
    return arrays


def _has(content: bytes, pattern: str) -> bool:
    return bool(matches(pa.array([content], TEXT), pattern)[0])


def _has_blank(cells: pa.Array) -> bool:
    starts = text_buffers(cells)[0]
    return bool((starts[1:] == starts[:-1]).any())


def _split(content: bytes, separator: str, n_cells: int) -> list[pa.Array]:
    """The columns, or none if a line has another number of cells."""
    names = list(map(str, range(n_cells)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return []
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
