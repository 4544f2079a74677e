"""Text as numbers, with either decimal mark."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.ids import NUMBER, matches, text_buffers

MISSING = r"(?i)^(|na|n/a|#n/a|<na>|nan|null|none|\\N)$"
_SPACES = r"[ \x{a0}\x{202f}'\x{2019}]"
ANY_NUMBER = rf"{NUMBER}|^[-+\x{{2212}}]?(\d+|[1-9]\d{{0,2}}(([.,]|{_SPACES})\d{{3}})+)([.,]\d+)?([eE][+-]?\d+)?$"
# The square of a larger number would overflow, and after scaling it would leave nothing of the other values.
MAX_MAGNITUDE = 1e100
# From the row of a cell and what is wrong with it, to an error that names its place.
Fault = Callable[[int, str], ValueError]


def looks_numeric(cells: pa.Array) -> np.ndarray:
    return matches(cells, ANY_NUMBER)


def shown_mark(cells: pa.Array) -> str | None:
    """The decimal mark, if some number can be read in only one way, as 0.5 and 1,234,567 can and 1,234 cannot."""
    for mark, group in (".", ","), (",", "."):
        fraction = rf"\d*[{mark}](\d\d?|\d{{4,}})|(0?|\d{{4,}}|\d+({_SPACES}\d{{3}})+)[{mark}]\d+"
        if matches(cells, rf"^[+-]?({fraction}|\d{{1,3}}[{group}]\d{{3}}([{group}]\d{{3}})*[.,]\d+)$").any():
            # 1,234,567 ends in a group, and 1,234.5 in a fraction. Either way the first mark groups.
            return mark
    return None


def read_numbers(cells: pa.Array, given: str | None, hint: str | None, fault: Fault) -> np.ndarray:
    """float64, with NaN for a blank or a word such as NA.

    `given` is the user's decimal mark. The `hint` is the one that the table shows, or else its separator.
    """
    if (given or hint) == "." or not (text_buffers(cells)[1] == ord(".")).any():
        try:
            return np.array(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    plain = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    mark = given or shown_mark(plain) or _likely_mark(plain, hint, fault)
    group = "," if mark == "." else r"\."
    is_grouped = matches(plain, rf"^[+-]?[1-9]\d{{0,2}}(({group}|{_SPACES})\d{{3}})+([{mark}]\d*)?$")
    if is_grouped.any():
        plain = pc.if_else(is_grouped, pc.replace_substring_regex(plain, f"{group}|{_SPACES}", ""), plain)
    if mark == ",":
        plain = pc.replace_substring(pc.replace_substring(plain, ".", "?"), ",", ".")
    missing = matches(plain, MISSING)
    if (bad := np.flatnonzero(~(missing | matches(plain, NUMBER)))).size:
        raise fault(bad[0], f"{cells[bad[0]].as_py()!r} is not a plain number. Write it like 1234{mark}5.")
    return np.array(pc.if_else(missing, "nan", plain).cast(pa.float64()))


def _likely_mark(cells: pa.Array, hint: str | None, fault: Fault) -> str:
    """Here every mark has three digits after it."""
    if hint == ",":
        return hint
    doubtful = matches(cells, r"^[+-]?\d{1,3},\d{3}$")
    # A semicolon goes with a decimal comma. And a program that writes 950 would not write 1.2 as 1.200.
    if hint == ";" or (hint != "." and matches(cells, r"\.\d\d0$").any() and matches(cells, r"^\d+$").any()):
        doubtful |= matches(cells, r"^[+-]?\d{1,3}\.\d{3}$")
    if doubtful.any():
        cell = cells[row := int(doubtful.argmax())].as_py()
        readings = f"{float(cell.replace(',', '.')):g} or {cell.replace(',', '').replace('.', '')}"
        raise fault(row, f"{cell!r} may be {readings}. Name the decimal mark: --decimal . or --decimal , (decimal=).")
    return "."
