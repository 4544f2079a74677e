"""The cells of an Excel workbook, as text. Formulas give their saved values, and macros are never run."""

import datetime
import io
import warnings
import zipfile
from pathlib import Path
from typing import IO, Any

from .layout import MARKED, Dialect, Expected, Row, first_block
from .limits import LimitError, check_items, check_zip, explaining
from .opening import open_bytes
from .table import Table

MAX_ROWS = 2**20  # Excel's own limit.
# Strict Open XML is the usual kind under other names, which openpyxl does not know.
_STRICT_NAMES = {
    b"purl.oclc.org/ooxml/spreadsheetml/": b"schemas.openxmlformats.org/spreadsheetml/2006/",
    b"purl.oclc.org/ooxml/officeDocument/": b"schemas.openxmlformats.org/officeDocument/2006/",
    b' conformance="strict"': b"",
}


def read_sheet(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """The expected sheet, or else the first visible one that has a table."""
    import openpyxl

    with (
        open_bytes(path) as file,
        explaining(path, "Save it again as .xlsx without a password, or as CSV."),
        warnings.catch_warnings(action="ignore"),  # Of styles and extensions that would be lost on saving.
    ):
        workbook = openpyxl.load_workbook(_usual_kind(path, file), read_only=True, data_only=True, keep_links=False)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        named = [sheet for sheet in visible if sheet.title.strip().casefold() == expected.sheet]
        starts = {sheet: start for sheet in named or visible if (start := _read_cells(path, sheet, 20))}
        # A cover sheet has only lone cells.
        sheets = sorted(starts, key=lambda sheet: all(sum(map(bool, row)) < 2 for row in starts[sheet].values()))
        records = _read_cells(path, sheets[0], MAX_ROWS) if sheets else {}
    if len(sheets) > 1:
        message = f"only the sheet {sheets[0].title!r} is read. To read another, call it {expected.sheet!r}."
        warnings.warn(f"{path}: {message}", stacklevel=2)
    firsts = {line: next(filter(None, cells)) for line, cells in records.items()}
    kept = {line: cells for line, cells in records.items() if not dialect.is_comment(firsts[line])}
    width = max(map(len, kept.values()), default=0)
    check_items(path, len(kept) * width, "cells")
    margin = min((cells.index(firsts[line]) for line, cells in kept.items()), default=0)
    marked = {line for line in kept if dialect.comments is not False and MARKED.match(firsts[line])}
    rows = [Row(line, cells[margin:] + [""] * (width - len(cells)), line in marked) for line, cells in kept.items()]
    return first_block(path, rows, "", dialect, expected, "row")


def _usual_kind(path: Path, file: IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(file) as archive:
        check_zip(path, archive, "If it is sound, save the sheet as CSV.")
        if b"purl.oclc.org" not in archive.read("_rels/.rels"):
            return file
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as renamed:
            for name in archive.namelist():
                content = archive.read(name)
                for strict, usual in _STRICT_NAMES.items():
                    content = content.replace(strict, usual)
                renamed.writestr(name, content)
    return copy


def _read_cells(path: Path, sheet: Any, most: int) -> dict[int, list[str]]:
    """Up to `most` rows that are not blank, by their number."""
    sheet.reset_dimensions()  # Many programs record the wrong ones.
    records, n_cells, next_check = {}, 0, MAX_ROWS
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > MAX_ROWS:
            raise LimitError(f"{path}: the sheet has more rows than the limit, {MAX_ROWS:,}. Save it as CSV.")
        if (n_cells := n_cells + len(row)) > next_check:
            check_items(path, n_cells, "cells")
            next_check *= 2
        cells = ["" if cell.value is None else _as_shown(cell) for cell in row]
        if any(cells):
            records[number] = cells
            if len(records) == most:
                break
    return records


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:  # Excel keeps fifteen digits.
        value = int(value)
    if type(value) is int and set(cell.number_format) == {"0"}:  # How a sheet shows 7 as 007.
        return f"{value:0{len(cell.number_format)}}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()
