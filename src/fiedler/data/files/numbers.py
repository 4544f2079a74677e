"""Columns of text as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .rows import SAMPLE, matches
from .table import Table

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none)$"
_DECIMAL_COMMA = r"^[+-]?\d+,\d+([eE][+-]?\d+)?$"
NUMBER_IN_ANY_STYLE = f"{NUMBER}|{_DECIMAL_COMMA}"
_MAY_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def looks_numeric(cells: pa.Array) -> np.ndarray:
    return matches(cells, NUMBER_IN_ANY_STYLE)


def is_numeric(cells: pa.Array) -> bool:
    """Whether a column starts with numbers and nothing else."""
    return len(cells) > 0 and bool(looks_numeric(cells[:SAMPLE]).all())


def read_numbers(table: Table, column: int) -> np.ndarray:
    """A column as float64, with NaN for a blank or a word such as NA."""
    cells = table.columns[column]
    try:
        values = np.array(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        values = _read_untidy_numbers(table, column)
    if (infinite := np.isinf(values)).any():
        row = int(infinite.argmax())
        raise table.error(row, column, f"{cells[row].as_py()!r} is not finite. Replace it with a number.")
    return values


def _read_untidy_numbers(table: Table, column: int) -> np.ndarray:
    cells = pc.replace_substring(table.columns[column], "\N{MINUS SIGN}", "-")
    # 1,234 is read as a fraction only where another cell shows that the comma cannot mark thousands.
    if (matches(cells, _DECIMAL_COMMA) & ~matches(cells, _MAY_BE_THOUSANDS)).any() and not matches(cells, r"\.").any():
        cells = pc.replace_substring(cells, ",", ".")
    missing = matches(cells, MISSING)
    if (bad := ~(missing | matches(cells, NUMBER))).any():
        row = int(bad.argmax())
        cell = table.columns[column][row].as_py()
        raise table.error(row, column, f"{cell!r} is not a plain number. Write it like 1234.5, or remove the row.")
    return np.array(pc.if_else(missing, "nan", cells).cast(pa.float64()))
