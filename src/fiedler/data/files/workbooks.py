"""The cells of an Excel workbook, as text. Formulas give their saved values, and macros are never run."""

import datetime
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .limits import LimitError, check_items, check_zip, explaining, open_bytes
from .rows import TEXT, Rows, find_comments, gather_rows

MAX_ROWS = 2**20  # Excel's own limit.


def read_sheet(path: Path, name: str | None, comments: bool | None) -> Rows:
    """The rows of the sheet of this name, or else of the first visible one that has a table."""
    import openpyxl

    with open_bytes(path) as file, explaining(path, "Save it again as .xlsx without a password, or as CSV."):
        with zipfile.ZipFile(file) as archive:
            check_zip(path, archive, "If it is sound, save the sheet as CSV.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of styles and extensions that would be lost on saving.
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            named = [sheet for sheet in visible if sheet.title.strip().casefold() == name]
            starts = {sheet: start for sheet in named or visible if (start := _read_cells(path, sheet, 20))}
            # A cover sheet has only lone cells.
            sheets = sorted(starts, key=lambda sheet: all(sum(map(bool, row)) < 2 for row in starts[sheet].values()))
            records = _read_cells(path, sheets[0], MAX_ROWS) if sheets else {}
    if len(sheets) > 1:
        cure = f"To read another, call it {name!r}." if name else "To read another, move it to the front."
        warnings.warn(f"{path}: only the sheet {sheets[0].title!r} is read. {cure}", stacklevel=2)
    firsts = pa.array([next(filter(None, cells)) for cells in records.values()], TEXT)
    marked, ignored = find_comments(firsts, comments)
    kept = [cells for cells, is_comment in zip(records.values(), ignored, strict=True) if not is_comment]
    if not kept:
        raise ValueError(f"{path}: the sheet is empty, or has only comments.")
    width = max(map(len, kept))
    check_items(path, len(kept) * width, "cells")
    margin = min(cells.index(next(filter(None, cells))) for cells in kept)
    padded = pa.array([cells[margin:] + [""] * (width - len(cells)) for cells in kept], pa.large_list(TEXT))
    numbers = np.array(list(records))[~ignored]
    return gather_rows(path, padded.flatten(), padded.offsets.to_numpy(), numbers, marked[~ignored], "\t")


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
