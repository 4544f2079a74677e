"""Tables in which each row belongs to a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..encoding import Column
from ..files.frames import Source
from ..files.ids import merge_spellings, positions_in, read_ids, warn_of_damage
from ..files.keyed import default_id_column, keyed_by
from ..files.numbers import looks_numeric
from ..files.rows import TEXT
from ..files.table import Table, read_table, simplified
from .node_table import Choice, columns_of, find_column, is_name


@dataclass
class Sheet:
    """A table, the positions of the columns that have a role, and the graph of each row."""

    table: Table
    roles: dict[str, int]
    graph_ids: pa.Array
    owners: np.ndarray  # Filled in once all graph ids are known.

    @classmethod
    def of(cls, table: Table, graph_column: int) -> "Sheet":
        return cls(table, {"graph_id": graph_column}, read_ids(table, graph_column), np.empty(0, np.int64))

    def without_roles(self) -> tuple[Table, list[int]]:
        """The other columns, and their positions."""
        table = self.table
        kept = [at for at in range(len(table.columns)) if at not in self.roles.values()]
        names = table.names and [table.names[at] for at in kept]
        return replace(table, names=names, columns=[table.columns[at] for at in kept]), kept

    def assign(self, role: str, position: int) -> None:
        for other, taken in self.roles.items():
            if taken == position:
                name = self.table.name(position)
                raise ValueError(f"{self.table.path}: column {name} cannot be both {other}= and {role}=.")
        self.roles[role] = position


def read_sheet(source: Source, kind: str, edges: Sheet, key: Choice, choices: Sequence[Choice | None]) -> Sheet:
    """The table of "nodes" or of "graphs". The second may also have its ids under `id`, or first."""
    names = {simplified(str(choice)) for choice in (key, "id", *choices) if choice is not None and is_name(choice)}

    def has_names(table: Table) -> bool:
        first = pa.array(table.row(0), TEXT)
        if names.intersection(map(simplified, table.row(0))):
            return True
        if looks_numeric(first).any() or (positions_in(first, edges.graph_ids) >= 0).any():
            return False
        if edges.table.names:
            return True
        raise table.error(0, None, "this may be data or the columns' names. Give all the files a header.")

    table = read_table(source, has_names, may_be_one_column=kind == "graphs", sheet=kind)
    if not len(table):
        raise ValueError(f"{table.path}: there is a header, but no {kind} below it.")
    if kind == "nodes" or (is_name(key) and simplified(str(key)) in map(simplified, table.names or [])):
        position = find_column(table, key, "graph_id")
    else:
        position = default_id_column(table, edges.graph_ids)
    if kind == "graphs":
        keyed_by(table, position)
    return Sheet.of(table, position)


def number_graphs(sheets: list[Sheet]) -> pa.Array:
    """The distinct graph ids. Each sheet learns its rows' places among them."""
    given = pa.concat_arrays([sheet.graph_ids for sheet in sheets]).dictionary_encode()
    if not len(given):
        raise ValueError(f"{sheets[-1].table.path}: there is a header, but no edge below it.")
    ids, places = merge_spellings(given.dictionary)
    warn_of_damage(sheets[-1].table.path, ids, "graph")
    stops = np.cumsum([len(sheet.table) for sheet in sheets])
    for sheet, owners in zip(sheets, np.split(places[given.indices.to_numpy()], stops[:-1]), strict=True):
        sheet.owners = owners.astype(np.int64)
    return ids


def column_of_graphs(sheets: list[Sheet], choice: Choice, role: str, ids: pa.Array) -> Column:
    """One cell for each graph, from the first sheet that has the column. Its filled cells must agree."""
    name = simplified(str(choice))
    having = [sheet for sheet in sheets if is_name(choice) and name in map(simplified, sheet.table.names or [])]
    sheet, *others = having or sheets[:1]
    sheet.assign(role, find_column(sheet.table, choice, role))
    column = columns_of(sheet.table)[sheet.roles[role]]
    if sheets[-1] is not sheet and any(other is sheets[-1] for other in others):  # A copy must not become weights.
        sheets[-1].assign(role, find_column(sheets[-1].table, choice, role))
    filled = np.flatnonzero(np.array(pc.not_equal(column.cells, "")))
    owners, firsts = np.unique(sheet.owners[filled], return_index=True)
    rows = np.full(len(ids), -1)
    rows[owners] = filled[firsts]
    expected = rows[sheet.owners[filled]]
    if (row := pc.index(pc.equal(column.cells.take(filled), column.cells.take(expected)), False).as_py()) >= 0:
        here, there, table = filled[row], expected[row], column.table
        raise table.error(
            here,
            0,
            f"graph {ids[sheet.owners[here]].as_py()!r} has the {role} {column.cells[here].as_py()!r}, but on "
            f"{table.unit} {table.lines[there]} it has {column.cells[there].as_py()!r}. Give each graph one.",
        )
    return column.take(rows)
