"""Tables with a row for each node, keyed by id."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .frames import Source
from .ids import positions_in, read_ids, unescape_formulas
from .numbers import is_numeric, looks_numeric
from .table import Table, read_table, simplified

FIRST_COLUMN_NAMES = {"", "index", "key", "label", "name", "node", "nodeid", "nodes", "vertex"}
ROW_INDEX_NAMES = {"", "index", "unnamed0"}


@dataclass(frozen=True)
class KeyedTable:
    """A table, the position of its id column, and its distinct ids in the file's order."""

    table: Table
    id_column: int
    ids: pa.Array


def read_keyed_table(path: Source, known: pa.Array, *, all_known: bool = False) -> KeyedTable:
    """The ids are in the column named `id`, or else in the first.

    The `known` ids tell a first row of data from a header. With `all_known` there may be no others, which
    settles every case.
    """

    def has_header(table: Table) -> bool:
        first, names = table.columns[0][:1], [simplified(cell) for cell in table.row(0)]
        if "id" in names[1:] and not any(looks_numeric(column[:1])[0] for column in table.columns[1:]):
            return True
        if positions_in(unescape_formulas(first), known)[0] >= 0:
            return False
        if "id" in names or all_known:
            return True
        if looks_numeric(first)[0]:
            return False
        if names[0] in FIRST_COLUMN_NAMES:
            return True
        if any(looks_numeric(column[:1])[0] for column in table.columns):
            return False
        if any(is_numeric(column[1:]) for column in table.columns) and "" not in names:
            return True
        raise table.error(
            0, 0, f"{first[0].as_py()!r} may be a node or a column's name. Add a header that calls this column 'id'."
        )

    table = read_table(path, has_header, may_be_one_column=not all_known, sheet="signals" if all_known else "nodes")
    return keyed_by(table, default_id_column(table, known))


def default_id_column(table: Table, known: pa.Array) -> int:
    """The column named `id`, or else the first, unless that may be a saved row index beside the real ids."""
    names = [simplified(name) for name in table.names or []]
    if "id" in names:
        return names.index("id")
    if names and names[0] in ROW_INDEX_NAMES and len(known):
        for position, column in enumerate(table.columns[1:], 1):
            if (positions_in(known, column) >= 0).mean() > 0.9 and not column.equals(table.columns[0]):
                raise ValueError(
                    f"{table.path}: the first column may be row numbers, and column {table.name(position)} also holds "
                    "the graph's ids. Call the right one 'id', or for a node table choose it with id= (--id)."
                )
    return 0


def keyed_by(table: Table, id_column: int) -> KeyedTable:
    """Raises if an id repeats."""
    ids = read_ids(table, id_column)
    first_rows = positions_in(ids, ids)
    if (repeated := first_rows != np.arange(len(ids))).any():
        row = int(repeated.argmax())
        raise table.error(
            row,
            id_column,
            f"the id {ids[row].as_py()!r} is also on {table.unit} {table.lines[first_rows[row]]}. "
            "Keep one row for it, or for a node table choose the column of ids with id= (--id).",
        )
    return KeyedTable(table, id_column, ids)
