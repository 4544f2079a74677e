"""What a column of text holds."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..files.numbers import MISSING
from ..files.rows import matches
from .raw import Column
from .terms import FEW_CATEGORIES, UNSPACED

Kind = Literal["numbers", "categories", "free text", "blank", "constant", "identifiers", "dates"]

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^unnamed: \d+$)|[a-z](Id|ID)$")
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4}))([ T]\d.*)?$"
# Numbers as people dress them: with a currency, a percent sign, brackets or marks between thousands.
_DRESSED_NUMBER = r"^[-+\x{2212}('\p{Sc}\s]*[.,]?\d[\d.,'\x{2019}\pZ]*([eE][-+]?\d+)?[-%)\p{Sc}\pZ]*$"
# Fewer distinct or consecutive values than this may be so by chance.
MIN_SERIAL = 10
# Up to this many values that each recur, as in 1, 2, 3+, are levels even if most are numbers.
MAX_LEVELS, MIN_REPEATS = 12, 5


def kind_of(column: Column) -> Kind:
    """Raises if the column is mostly numbers, but has a cell that is not one."""
    counted = pc.value_counts(column.cells)
    values, counts = counted.field("values"), counted.field("counts").to_numpy()
    given = ~matches(values, MISSING)
    if not given.any():
        return "blank"
    if len(values) == 1:
        return "constant"
    values, counts = values.filter(given), counts[given]
    n_filled = counts.sum()
    is_distinct = len(values) > 0.9 * n_filled and len(values) > 1
    if _ID_NAME.search(column.name):
        return "identifiers" if is_distinct else "categories"
    if counts[matches(values, _DATE)].sum() > n_filled / 2:
        return "dates"
    if counts[matches(values, _DRESSED_NUMBER)].sum() > n_filled / 2:
        return _kind_of_numbers(column, values, n_filled, is_distinct)
    if matches(values, rf"[\s;|,]|{UNSPACED}").mean() > 1 / 3:
        return "categories" if len(values) <= min(FEW_CATEGORIES, n_filled / 2) else "free text"
    return "identifiers" if is_distinct else "categories"


def _kind_of_numbers(column: Column, values: pa.Array, n_filled: int, is_distinct: bool) -> Kind:
    if matches(values, r"^\d+$").all():
        if is_distinct and (matches(values, r"^\d{12}").mean() > 0.5 or _is_serial(column, len(values))):
            return "identifiers"
        if matches(values, r"^0\d").any():  # Codes, such as postal ones.
            return "identifiers" if is_distinct else "categories"
    try:
        column.numbers()
    except ValueError as error:
        if len(values) <= min(MAX_LEVELS, n_filled / MIN_REPEATS):
            return "categories"
        raise ValueError(f"{error} A blank is fine, and ignore= (--ignore) leaves the column out.") from None
    return "numbers"


def _is_serial(column: Column, n_values: int) -> bool:
    """Whether whole numbers count the rows, which gives away the order of a file that is sorted by label."""
    numbers = column.numbers()
    first, last = np.nanmin(numbers), np.nanmax(numbers)
    in_file_order = numbers[np.argsort(column.table.lines, kind="stable")]
    rises = bool((np.diff(in_file_order[~np.isnan(in_file_order)]) > 0).all()) and last - first < 2 * n_values
    return n_values >= MIN_SERIAL and (rises or (first <= 1 and last - first + 1 == n_values))
