"""What a column holds. The order of its rows plays no part."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.ids import matches
from ..tables import Column
from ..tables.dates import looks_like_dates
from ..tables.numbers import MISSING
from .terms import FEW_CATEGORIES, UNSPACED

Kind = Literal["numbers", "categories", "free text", "dates", "blank", "constant", "identifiers"]

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^unnamed: \d+$)|[a-z](Id|ID)$")
# Numbers as people dress them: with a currency, a percent sign, brackets or marks between thousands.
_DRESSED_NUMBER = r"^[-+\x{2212}('\p{Sc}\s]*[.,]?\d[\d.,'\x{2019}\pZ]*([eE][-+]?\d+)?[-%)\p{Sc}\pZ]*$"
# So many whole numbers are not consecutive by chance, and so many more not all different within twice their count.
MIN_CONSECUTIVE, MIN_CROWDED = 10, 50
# Up to this many values that each recur, as in 1, 2, 3+, are levels even if most are numbers.
MAX_LEVELS, MIN_REPEATS = 12, 5


def kind_of(column: Column, n_rows: int) -> Kind:
    """The column may be a sample of `n_rows`. Raises if it is mostly numbers, but has a cell that is not one."""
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
    if column.type is not None and pa.types.is_dictionary(column.type):
        return "categories"
    if _ID_NAME.search(column.name):
        return "identifiers" if is_distinct else "categories"
    if counts[looks_like_dates(values)].sum() > n_filled / 2:
        return "dates"
    if counts[matches(values, _DRESSED_NUMBER)].sum() > n_filled / 2:
        return _kind_of_numbers(column, values, n_filled, n_rows, is_distinct)
    if matches(values, rf"[\s;|,]|{UNSPACED}").mean() > 1 / 3:
        return "categories" if len(values) <= min(FEW_CATEGORIES, n_filled / 2) else "free text"
    return "identifiers" if is_distinct else "categories"


def _kind_of_numbers(column: Column, values: pa.Array, n_filled: int, n_rows: int, is_distinct: bool) -> Kind:
    if matches(values, r"^\d+$").all():
        if matches(values, r"^0\d").any():  # Codes, such as postal ones.
            return "identifiers" if is_distinct else "categories"
        # Row numbers give away the order of a file that was sorted by label.
        span, size = np.ptp(values.cast(pa.float64()).to_numpy()) + 1, n_filled * n_rows / len(column)
        is_serial = (n_filled >= MIN_CONSECUTIVE and span <= size) or (n_filled >= MIN_CROWDED and span < 2 * size)
        if (is_serial and len(values) == n_filled) or (is_distinct and matches(values, r"^\d{12}").mean() > 0.5):
            return "identifiers"
    try:
        column.numbers()
    except ValueError as error:
        if len(values) <= min(MAX_LEVELS, n_filled / MIN_REPEATS) and "--decimal" not in str(error):
            return "categories"
        raise ValueError(
            f"{error} A blank is fine. Or give the column to ignore= or categorical= (--ignore, --categorical)."
        ) from None
    return "numbers"
