"""Which character separates a table's cells."""

import csv
import re
from collections import Counter

WHITESPACE = " "
# In order of preference: a comma is the likeliest to be part of a value.
EXPLICIT = ("\t", ";", ",", "|")
_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE}
_SPACED_WITH_DECIMAL_COMMA = re.compile(r"\s*([^\s,]+ +){2,}\d+(,\d+)?\s*")


def named_separator(name: str) -> str:
    separator = _NAMES.get(name.lower(), name)
    if separator not in (*EXPLICIT, WHITESPACE):
        raise ValueError(f"Unknown separator {name!r}. Choose from ',', ';', '|', 'tab' and 'space'.")
    return separator


def find_separator(lines: list[str], may_be_one_column: bool) -> str:
    """The separator that gives the most of these lines one number of cells."""
    if all(map(_SPACED_WITH_DECIMAL_COMMA.fullmatch, lines)) and not may_be_one_column:
        return WHITESPACE
    agreements = {separator: _agreement(lines, separator) for separator in EXPLICIT}
    best = max(EXPLICIT, key=agreements.__getitem__)
    if 2 * agreements[best] >= len(lines):
        return best
    spaced = _agreement([line.replace("\t", " ").strip() for line in lines], WHITESPACE)
    # A lone column of names may well have spaces in some of them.
    if may_be_one_column and spaced < len(lines):
        return best if _agreement(lines[:1], best) else "\t"
    return WHITESPACE if spaced > agreements[best] else best


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines have the commonest number of cells, of those that have several."""
    limit = csv.field_size_limit()
    rows = (
        csv.reader([line[:limit]], delimiter=separator, skipinitialspace=True) for line in lines if separator in line
    )
    widths = (len(next(row)) for row in rows)
    return max(Counter(width for width in widths if width > 1).values(), default=0)
