"""A node table whose columns the user picks by name or by number."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from ..encoding.raw import Column, listed
from ..files.frames import Source
from ..files.ids import positions_in, unescape_formulas
from ..files.keyed import FIRST_COLUMN_NAMES, KeyedTable, default_id_column, keyed_by, read_keyed_table
from ..files.numbers import is_numeric, looks_numeric
from ..files.rows import TEXT
from ..files.table import Table, read_table, simplified

Choice = str | int


def read_node_table(path: Source, known: pa.Array, id: Choice | None, choices: Sequence[Choice]) -> KeyedTable:
    """Any name among the `choices` shows that there is a header. Otherwise the `known` ids tell."""
    is_named = any(is_name(choice) for choice in [*choices, id] if choice is not None)
    if id is None and not is_named:
        return read_keyed_table(path, known)

    def has_header(table: Table) -> bool:
        if id is None or is_named:
            return True
        position = find_column(table, id, "id")
        first = table.columns[position][:1]
        if positions_in(unescape_formulas(first), known)[0] >= 0 or looks_numeric(first)[0]:
            return False
        if simplified(first[0].as_py()) in {"id", *FIRST_COLUMN_NAMES}:
            return True
        if starts := [looks_numeric(column[:1])[0] for column in table.columns if is_numeric(column[1:])]:
            return not all(starts)
        raise table.error(0, position, "this may be a node or a column's name. Add a header, and give id= its name.")

    table = read_table(path, has_header, may_be_one_column=True, sheet="nodes")
    return keyed_by(table, default_id_column(table, known) if id is None else find_column(table, id, "id"))


def find_column(table: Table, choice: Choice, option: str) -> int:
    """The position of a column given by its name, in any letter case, or by its number from 1 or from the end."""
    names, width = _names(table), len(table.columns)
    if isinstance(choice, str):
        for spelling in (str, str.casefold, simplified) if _number(choice) is None else (str,):
            found = [position for position, name in enumerate(names) if spelling(name) == spelling(choice)]
            if len(found) > 1:
                raise ValueError(f"{table.path}: {len(found)} columns are called {choice!r}. Rename all but one.")
            if found:
                return found[0]
    if (number := _number(choice)) is not None and 1 <= abs(number) <= width:
        return number - 1 if number > 0 else width + number
    raise ValueError(
        f"{table.path}: there is no column {choice!r} for {option}= (--{option.replace('_', '-')}). "
        + (f"The first row has {listed(names, 20)}. " if names else "")
        + f"Give a name from the header, or a number from 1 to {width}, or -1 for the last."
    )


def columns_of(table: Table, prefix: str = "") -> list[Column]:
    """Every column. One without a name is called by its number."""
    names = _names(table) or [""] * len(table.columns)
    columns: dict[str, Column] = {}
    for position, name in enumerate(names):
        number = f"{prefix}{position + 1}"
        # pandas saves its row index under a blank name, and calls it this when it reads the file back.
        name = name or (f"Unnamed: {position}" if table.names and (position == 0 or number in names) else number)
        if name in columns:
            raise ValueError(f"{table.path}: two columns are called {name!r}. Rename or remove column {position + 1}.")
        columns[name] = Column.of(table, position, name)
    return list(columns.values())


def as_choices(given: Choice | Iterable[Choice]) -> list[Choice]:
    return [given] if isinstance(given, str | int) else list(given)


def is_name(choice: Choice) -> bool:
    return _number(choice) is None


def remembered_widths(table: Table, label_at: int | None) -> dict[str, int | list[int]]:
    """For a table without a header, the entries of `RawFeatures.reading` that keep its columns from shifting."""
    width = len(table.columns)
    return {} if table.names else {"width": width, "widths": [width, width - (label_at == width - 1)]}


def _names(table: Table) -> list[str]:
    return unescape_formulas(pa.array(table.names or [], TEXT)).to_pylist()


def _number(choice: Choice) -> int | None:
    return int(choice) if re.fullmatch(r"-?\d+", str(choice)) else None
