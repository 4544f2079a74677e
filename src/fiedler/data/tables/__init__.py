"""Tables of any format, as columns that remember where they came from. `columns` decides what each one is."""

from .layout import Dialect, Expected
from .reading import GivenSource, Source, as_source, name_of, read_table, table_blocks, whole
from .table import Column, Table

__all__ = [
    "Column",
    "Dialect",
    "Expected",
    "GivenSource",
    "Source",
    "Table",
    "as_source",
    "name_of",
    "read_table",
    "table_blocks",
    "whole",
]
