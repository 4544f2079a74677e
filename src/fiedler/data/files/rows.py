"""From text to rows of cells, each with its line number.

Arrow's own CSV reader is not used here: it wants rows of one length, splits on one character only, and takes an
unclosed quote to the end of the file without a word.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .limits import check_items
from .separators import WHITESPACE, find_separator, named_separator
from .text import read_text

SAMPLE = 200
BATCH = 500  # Few enough lists at a time that they do not set off the garbage collector.
TEXT = pa.large_string()
MARKED = r"^\s*[#%]"
# A mark that touches a word may begin an id, such as a hashtag.
PLAIN_COMMENT = r"^\s*[#%]([#% ]|$)"


class NoRows(ValueError):
    """A text has only blanks and comments."""


class OpenQuote(ValueError):
    """A text ends inside a quoted cell."""


@dataclass(frozen=True)
class Rows:
    """The rows that are neither blank nor comments. Row i is `cells[starts[i] : starts[i] + lengths[i]]`."""

    cells: pa.Array
    starts: np.ndarray
    lengths: np.ndarray
    extents: np.ndarray  # The lengths without any blank cells at the end.
    lines: np.ndarray
    marked: np.ndarray  # Whether the line starts with an unquoted # or %.
    separator: str

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.extents[row]).to_pylist()


def read_rows(path: Path, separator: str | None, comments: bool | None, may_be_one_column: bool) -> Rows:
    """Split a file into trimmed cells."""
    return split_rows(path, read_text(path), separator, comments, may_be_one_column)


def split_rows(
    path: Path,
    text: str,
    separator: str | None,
    comments: bool | None,
    may_be_one_column: bool = False,
    first_line: int = 1,
    width: int | None = None,
) -> Rows:
    """The same for a part of a file. Below the first part, the table's `width` is known."""
    has_quotes, has_marks = '"' in text, comments is not False and ("#" in text or "%" in text)
    n_lines = text.count("\n")
    check_items(path, n_lines, "lines")
    lines = pc.split_pattern(pa.array([text], TEXT), "\n").flatten()
    del text
    marked, ignored = find_comments(lines, comments if has_marks else False)
    ignored |= _is_blank(pc.ascii_trim_whitespace(lines))
    if ignored.all():
        raise NoRows(f"{path}: the file is empty, or has only comments.")

    plain = ~(ignored | marked)
    sample = lines.take(np.flatnonzero(plain if plain.any() else ~ignored)[:SAMPLE]).to_pylist()
    separator = named_separator(separator) if separator else find_separator(sample, may_be_one_column)
    if separator == WHITESPACE:
        lines = pc.ascii_trim_whitespace(lines)
    if lines.nbytes > 2**28:  # Counting takes time, and less text than this is no danger.
        check_items(path, 2 * n_lines + pc.sum(pc.count_substring(lines, separator)).as_py(), "lines and cells")
    quoted = np.array(pc.match_substring(lines, '"')) & ~ignored if has_quotes else np.zeros(0, bool)
    if quoted.any() and not _quotes_are_idle(lines.filter(quoted), separator):
        records, positions = _split_quoted(path, lines, ignored, separator, first_line)
    else:
        lines, positions = lines.filter(~ignored), np.flatnonzero(~ignored)
        lines = pc.replace_substring(lines, '"', "") if quoted.any() else lines
        records = pc.ascii_split_whitespace(lines) if separator == WHITESPACE else pc.split_pattern(lines, separator)
    del lines
    cells, offsets = pc.utf8_trim_whitespace(records.flatten()), records.offsets.to_numpy()
    del records
    return gather_rows(path, cells, offsets, positions + first_line, marked[positions], separator, width)


def find_comments(lines: pa.Array, comments: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the lines that start with # or %, and of those among them that are surely comments."""
    marked = np.zeros(len(lines), bool) if comments is False else matches(lines, MARKED)
    ignored = marked.copy()
    if comments is None:
        ignored[marked] = matches(lines.filter(marked), PLAIN_COMMENT)
    return marked, ignored


def gather_rows(
    path: Path,
    cells: pa.Array,
    offsets: np.ndarray,
    lines: np.ndarray,
    marked: np.ndarray,
    separator: str,
    width: int | None = None,
) -> Rows:
    """The rows that start at these offsets, without the blank ones and the comments that do not fit."""
    starts, lengths = offsets[:-1], np.diff(offsets)
    extents, blank = lengths, _is_blank(cells)
    if blank.any():
        last_filled = np.maximum.reduceat(np.where(blank, -1, np.arange(len(cells))), starts)
        extents = np.maximum(last_filled + 1 - starts, 0)
    misfits = _misfit_comments(marked, extents) if width is None else marked & (extents == 1) & (width > 1)
    kept = (extents > 0) & ~misfits
    if not kept.any():
        raise NoRows(f"{path}: every cell is empty.")
    return Rows(cells, starts[kept], lengths[kept], extents[kept], lines[kept], marked[kept], separator)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """A mask of the cells in which the regular expression is found."""
    return np.array(pc.match_substring_regex(cells, pattern))


def _is_blank(cells: pa.Array) -> np.ndarray:
    return pc.binary_length(cells).to_numpy() == 0


def _misfit_comments(marked: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Marked rows that cannot be part of the table: above it and of another width, or one cell in a wide table."""
    if marked.all() or not marked.any():
        return np.zeros_like(marked)
    width = extents[~marked][:SAMPLE].max()
    above = np.logical_and.accumulate(marked)
    return (above & (extents != width)) | (marked & (extents == 1) & (width > 1))


def _quotes_are_idle(lines: pa.Array, separator: str) -> bool:
    """Whether all quotes only wrap whole cells that would read the same without them, as R and Arrow write them."""
    if separator == WHITESPACE:
        return False
    mark = rf"\x{{{ord(separator):x}}}"
    cell = f'("[^"{mark}]*"|[^"{mark}]*)'
    return bool(matches(lines, f"^{cell}({mark}{cell})*$").all())


def _split_quoted(
    path: Path, lines: pa.Array, ignored: np.ndarray, separator: str, first_line: int
) -> tuple[pa.Array, np.ndarray]:
    """Records that may span lines, and the position of the first line of each."""
    positions: list[int] = []
    between_records = True

    def feed() -> Iterator[str]:
        nonlocal between_records
        for start in range(0, len(lines), BATCH):
            batch = zip(lines.slice(start, BATCH).to_pylist(), ignored[start : start + BATCH].tolist(), strict=True)
            for position, (line, is_ignored) in enumerate(batch, start):
                if between_records:
                    if is_ignored:
                        continue
                    positions.append(position)
                    between_records = False
                yield (line.replace("\t", " ") if separator == WHITESPACE else line) + "\n"

    def records() -> Iterator[list[str]]:
        nonlocal between_records
        for record in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
            between_records = True
            yield record

    try:
        stream = records()
        batches = [pa.array(batch, pa.list_(TEXT)) for batch in iter(lambda: list(islice(stream, BATCH)), [])]
    except csv.Error as error:
        kind = OpenQuote if "end of data" in str(error) else ValueError
        raise kind(
            f"{path}, line {positions[-1] + first_line}: a quoted cell does not end properly ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None
    return pa.concat_arrays(batches), np.array(positions)
