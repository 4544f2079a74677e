"""Text as dates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.ids import TEXT, matches
from .numbers import MISSING, Fault

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|(\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d\d|\d{{4}})"
)
DATE = rf"(?i)^({_DAY})([ T,]+\d\d?:\d\d.*)?$"
_PARTS = (
    r"^(?P<a>\w+)\W+(?P<b>\w+)\W+(?P<c>\d+)(?:[ t,]+(?P<hour>\d+):(?P<minute>\d+)(?::(?P<second>\d+\.?\d*))?)?"
    r"\s*(?P<half>am|pm)?"
)


def looks_like_dates(cells: pa.Array) -> np.ndarray:
    return matches(cells, DATE)


def read_dates(cells: pa.Array, day_first: bool | None, fault: Fault) -> tuple[np.ndarray, bool | None]:
    """Days since 1970 by the local clock, with NaN for a blank, and whether 01/02 was the first of February.

    `day_first` is used where the column itself does not tell.
    """
    given = np.flatnonzero(~matches(cells, MISSING))
    text = pc.utf8_lower(cells.take(given))
    _check(looks_like_dates(text), cells, given, fault)
    parts = pc.extract_regex(text, _PARTS)
    a, b, c, hour, minute, second = (_number(parts.field(at)) for at in range(6))
    year_first, month_named = matches(text, r"^\d{4}"), matches(text, "^[a-z]")
    either = matches(text, r"^\d\d?[-/]\d\d?[-/]") & (a != b)
    if (either & ((a > 12) | (b > 12))).any():
        day_first = bool((either & (a > 12)).any())
    elif either.any() and day_first is None:
        row = given[either.argmax()]
        raise fault(row, f"{cells[row].as_py()!r} may have the day or the month first. Write dates like 2024-01-31.")
    month_first = month_named | (either & (not day_first))
    year = np.where(year_first, a, np.where(c < 100, c + np.where(c < 69, 2000, 1900), c))
    month, day = np.where(month_first, a, b), np.where(year_first, c, np.where(month_first, b, a))
    months = (12 * (year - 1970) + month - 1).astype(int).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1).astype(int)
    _check((month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months) & (hour <= 24), cells, given, fault)
    hour = np.where(matches(parts.field("half"), "m"), hour % 12 + 12 * matches(parts.field("half"), "p"), hour)
    days = np.full(len(cells), np.nan)
    days[given] = dates.astype(float) + (hour + minute / 60 + second / 3600) / 24
    return days, day_first


def _number(parts: pa.Array) -> np.ndarray:
    """A month's name is its number, and a part that is not there is 0."""
    named = pc.add(pc.index_in(pc.utf8_slice_codeunits(parts, 0, 3), pa.array(_MONTHS, TEXT)), 1).fill_null(0)
    return pc.if_else(matches(parts, r"^\d"), parts, named.cast(TEXT)).cast(pa.float64()).to_numpy()


def _check(is_date: np.ndarray, cells: pa.Array, rows: np.ndarray, fault: Fault) -> None:
    if not is_date.all():
        row = rows[is_date.argmin()]
        raise fault(row, f"{cells[row].as_py()!r} is not a date. Write it like 2024-01-31.")
