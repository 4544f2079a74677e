"""Tables of signals, joined to a graph by id."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ...kernels.blocks import allocate, scratch, stretches
from .frames import GivenSource, as_source
from .ids import Ids, as_text, positions_in, unescape_formulas
from .keyed import read_keyed_table
from .numbers import MISSING, read_numbers
from .rows import TEXT, matches
from .table import Table
from .writing import NamedColumns


@dataclass(frozen=True)
class SignalTable:
    """Signals in the graph's row order, and what it takes to write others like them."""

    values: np.ndarray  # (n_nodes, n_signals)
    names: list[str]
    id_name: str
    ids: np.ndarray | Ids
    file_order: np.ndarray  # The graph's rows as the file lists them, and then those that it lacks.

    def with_values(self, values: np.ndarray) -> NamedColumns:
        """The file's table with other values, `(n_nodes, n_signals)`, for `write_table`."""
        return self._rows(values, self.file_order)

    def blocks_with_values(self, values: np.ndarray) -> Iterator[NamedColumns]:
        """The same, a block of rows at a time."""
        return (self._rows(values, self.file_order[part]) for part in stretches(len(values), values[0].nbytes + 64))

    def _rows(self, values: np.ndarray, rows: np.ndarray) -> NamedColumns:
        return [(self.id_name, self.ids[rows]), *zip(self.names, values[rows].T, strict=True)]


def read_signals(path: GivenSource, graph: Graph, *, allow_missing: bool = True) -> SignalTable:
    """Read a table with a row for each node and a column for each signal.

    The ids are in the column named `id`, or else in the first. Blanks, and nodes without a row, are NaN, or
    an error unless `allow_missing`. A column of words is left out, with a warning.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "signals.csv"
    >>> _ = path.write_text("id,height\\n2,1.5\\n0,4\\n1,\\n")
    >>> read_signals(path, fd.generators.path(3)).values.ravel()
    array([4. , nan, 1.5])
    """
    ids = getattr(graph, "ids", graph.nodes)  # A stored graph keeps them packed.
    known = as_text(ids)
    keyed = read_keyed_table(as_source(path), known, all_known=True)
    table, rows = keyed.table, positions_in(keyed.ids, known)
    if (unknown := rows < 0).any():
        row = int(unknown.argmax())
        raise table.error(
            row,
            keyed.id_column,
            f"{keyed.ids[row].as_py()!r} is not a node of the graph ({unknown.sum():,} of {len(rows):,} ids are not). "
            + (
                "Call the column of ids 'id', and spell them as the graph does."
                if unknown.all()
                else "Correct or remove the row. If it is a node without edges, list it with nodes= (--nodes)."
            ),
        )
    columns = _signal_columns(table, keyed.id_column)
    values, is_absent = allocate(graph.n_nodes, len(columns), np.dtype(np.float64)), np.ones(graph.n_nodes, bool)
    by_column = scratch(values.size, np.float64).reshape(len(columns), -1)
    gaps, is_absent[rows] = [], False
    for column, signal in zip(columns, by_column, strict=True):
        signal[is_absent] = np.nan
        signal[rows] = numbers = read_numbers(table, column)
        gaps += [(int(row), column) for row in np.flatnonzero(np.isnan(numbers))[:1]]
    for part in stretches(len(values), values[0].nbytes):
        values[part] = by_column[:, part].T
    absent = np.flatnonzero(is_absent)
    if not allow_missing:
        cure = "Fill in the gaps first, for example with `fiedler interpolate`."
        if len(absent):
            example = known[absent[0]].as_py()
            raise ValueError(f"{table.path}: no row for {len(absent):,} of the nodes, such as {example!r}. {cure}")
        if gaps:
            raise table.error(*min(gaps), f"the value is missing. {cure}")
    names = table.names or ["id", *(f"signal_{column}" for column in columns)]
    names = unescape_formulas(pa.array(names, TEXT)).to_pylist()
    id_name, order = names[keyed.id_column] or "id", np.concatenate([rows, absent])
    return SignalTable(values, [names[column] for column in columns], id_name, ids, order)


def _signal_columns(table: Table, id_column: int) -> list[int]:
    columns = []
    for column, cells in enumerate(table.columns):
        # Unnamed and before the ids, it is the row numbers that pandas and R write.
        if column == id_column or (column < id_column and table.names and not table.names[column]):
            continue
        if matches(cells, r"^\PL*\pN").any() or matches(cells, MISSING).all():
            columns.append(column)
        else:
            warnings.warn(f"{table.path}: column {table.name(column)} has no numbers, and is left out.", stacklevel=3)
    if not columns or not len(table):
        raise ValueError(f"{table.path}: there are no values. Give each node a row with its id and then numbers.")
    return columns
