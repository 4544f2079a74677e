"""Tables of signals, joined to a graph by id. A table may have a row for each node, or a column for each."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph import Graph
from ...graph.frames import ID_NAMES, are_across, fit_of, simplified
from ...graph.graph import check_graph
from ...graph.ids import TEXT, Ids, as_strings, as_text, matches, positions_in
from ...kernels.blocks import allocate, scratch, stretches
from ..tables import Column, Dialect, Expected, GivenSource, Table, as_source, read_table
from ..tables.columns import TIME_NAMES, keyed_table_has_header
from ..tables.dates import looks_like_dates
from ..tables.numbers import MISSING, looks_numeric
from .arrays import read_feature_matrix
from .edge_list import KeyedTable, row_numbers
from .writing import NamedColumns

_FILL_IN = "Fill in the gaps first, for example with `fiedler interpolate`."


@dataclass(frozen=True)
class SignalTable:
    """Signals in the graph's row order, and what it takes to write others like them.

    If the file has a row for each time, `times` are its columns that are not nodes, and `names` label its rows.
    """

    values: np.ndarray  # (n_nodes, n_signals)
    names: list[str]
    id_name: str
    ids: np.ndarray | Ids
    file_order: np.ndarray  # The graph's rows as the file lists them, and then those that it lacks.
    times: NamedColumns | None = None

    def with_values(self, values: np.ndarray) -> NamedColumns:
        """The file's table with other values, `(n_nodes, n_signals)`, for `write_table`."""
        return self._rows(values, self.file_order)

    def blocks_with_values(self, values: np.ndarray) -> Iterator[NamedColumns]:
        """The same, a block of rows at a time."""
        parts = stretches(len(values), values[0].nbytes + 64) if self.times is None else [slice(None)]
        return (self._rows(values, self.file_order[part]) for part in parts)

    def _rows(self, values: np.ndarray, rows: np.ndarray) -> NamedColumns:
        if self.times is not None:
            return [*self.times, *zip(map(str, self.ids[rows].tolist()), values[rows], strict=True)]
        return [(self.id_name, self.ids[rows]), *zip(self.names, values[rows].T, strict=True)]


def read_signals(
    path: GivenSource, graph: Graph, *, allow_missing: bool = True, decimal: str | None = None
) -> SignalTable:
    """Read a table of signals that has a row for each node, or a row for each time and a column for each node.

    The ids are in the column named `id`, or else in the first, or else in the header. Blanks, and nodes that are
    not there, are NaN, or an error unless `allow_missing`. A column of words is left out, with a warning.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "signals.csv"
    >>> _ = path.write_text("id,height\\n2,1.5\\n0,4\\n1,\\n")
    >>> read_signals(path, fd.generators.path(3)).values.ravel()
    array([4. , nan, 1.5])
    """
    check_graph(graph)
    ids, source = graph.ids if hasattr(graph, "ids") else graph.nodes, as_source(path)  # A store keeps them packed.
    known = as_text(ids)
    if isinstance(source, Path) and source.suffix.lower() == ".npy":
        return _read_array(source, ids, known, allow_missing)

    def has_header(top: Table) -> bool:
        is_across = _share_across(top.row(0), known) and not fit_of(top[0].cells[1:], known)
        return bool(is_across) or keyed_table_has_header(top, known, all_known=True)

    table = read_table(source, Dialect(decimal=decimal), Expected(has_header, sheet="signals"))
    if not len(table):
        raise ValueError(f"{table.path}: there are no values. Give each node a row with its id and then numbers.")
    names = table.names or (list(map(str, range(table.width))) if table.types else table.row(0))
    cure = "Call the first column 'id' if its cells are the nodes, and otherwise 'time'."
    row_fit = 0 if simplified(names[0]) in TIME_NAMES else fit_of(table[0].cells, known)
    if (share := _share_across(names, known)) and are_across(row_fit, share, f"In {table.path}: {cure}"):
        has_names = table.names or table.types
        columns, rows, details = _read_across(table if has_names else table.below_header(), names, known)
    else:
        columns, rows, details = _read_down(table, known)
    values, is_absent = allocate(graph.n_nodes, len(details["names"]), np.dtype(np.float64)), np.ones(len(known), bool)
    # Each column is written in one stretch, which matters on disk.
    by_column = values if "times" in details else scratch(values.size, np.float64).reshape(len(columns), -1)
    is_absent[rows] = False
    for place, column in enumerate(columns):
        numbers = column.numbers()
        by_column[rows[place] if by_column is values else (place, rows)] = numbers
        if not allow_missing and not is_absent.any() and np.isnan(numbers).any():
            raise column.error(int(np.isnan(numbers).argmax()), f"the value is missing. {_FILL_IN}")
    for part in stretches(len(values), values[0].nbytes) if by_column is not values else ():
        values[part] = by_column[:, part].T
    values[absent := np.flatnonzero(is_absent)] = np.nan
    if len(absent) and not allow_missing:
        lack = f"no {'column' if 'times' in details else 'row'} for {len(absent):,} of the nodes"
        raise ValueError(f"{table.path}: {lack}, such as {known[absent[0]].as_py()!r}. {_FILL_IN}")
    return SignalTable(values, ids=ids, file_order=np.concatenate([rows, absent]), **details)


def _share_across(names: list[str], known: pa.Array) -> float:
    """The share of the nodes that a header names, or 0 unless that is what most of it does."""
    rows = _nodes_named(names, known)
    count = len(np.unique(rows[rows >= 0]))
    is_across = count > max(1, len(names) / 2) and not {*map(simplified, names)} & {*ID_NAMES}
    return count / len(known) if is_across else 0.0


def _nodes_named(names: list[str], known: pa.Array) -> np.ndarray:
    """The node that heads each column, or -1. As for any header, letter case counts only where it has to."""
    rows, lower = positions_in(cells := pa.array(names, TEXT), known), pc.utf8_lower(known)
    if (rows < 0).sum() > 1 and len(pc.unique(lower)) == len(known):
        return positions_in(pc.utf8_lower(cells), lower)
    return rows


def _read_across(table: Table, names: list[str], known: pa.Array) -> tuple[list[Column], np.ndarray, dict]:
    rows = _nodes_named(names, known)
    nodes, others = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0).tolist()
    if (twice := np.flatnonzero(np.bincount(rows[nodes]) > 1)).size:
        raise ValueError(f"{table.path}: the column {known[twice[0]].as_py()!r} is there twice.")
    are_times = {at: simplified(names[at]) in TIME_NAMES or looks_like_dates(table[at].sample()).any() for at in others}
    for at in others:
        if at > nodes[0] and not are_times[at] and looks_numeric(table[at].sample()).any():
            raise ValueError(
                f"{table.path}: the column {names[at]!r} is not a node of the graph. Correct or remove it."
            )
        if (is_date := looks_like_dates(table[at].cells)).mean() > 0.5 and not is_date.all():
            raise table[at].error(int(is_date.argmin()), "this is not a date, unlike the others. Remove the row.")
    times = [(names[at], as_strings(table[at].cells)) for at in sorted(others, key=lambda at: not are_times[at])]
    labels = times[0][1].tolist() if times else list(map(str, range(1, len(table) + 1)))
    return [table[int(at)] for at in nodes], rows[nodes], {"names": labels, "id_name": "id", "times": times}


def _read_down(table: Table, known: pa.Array) -> tuple[list[Column], np.ndarray, dict]:
    keyed = KeyedTable.of(table, known)
    rows, columns, names = positions_in(keyed.ids, known), [], []
    if (unknown := np.flatnonzero(rows < 0)).size:
        cure = "Correct or remove the row. If it is a node without edges, list it with nodes= (--nodes)."
        cure = cure if len(unknown) < len(rows) else "Call the column of ids 'id', and spell them as the graph does."
        raise table[keyed.key or 0].error(
            unknown[0],
            f"{keyed.ids[unknown[0]].as_py()!r} is not a node of the graph ({len(unknown):,} of {len(rows):,} ids are "
            f"not). {cure}",
        )
    for at, column in enumerate(map(table.__getitem__, range(table.width))):
        # Unnamed and before the ids, it is the row numbers that pandas and R write.
        if at == keyed.key or (at < (keyed.key or 0) and table.names and not table.names[at]):
            continue
        has_numbers = matches(column.sample(), r"^\PL*\pN").any() or matches(column.cells, r"^\PL*\pN").any()
        if (has_numbers and not looks_like_dates(column.sample()).any()) or matches(column.cells, MISSING).all():
            columns.append(column)
            names.append(table.names[at] if table.names else f"signal_{at}")
        else:
            warnings.warn(f"{table.path}: column {column.label} has no numbers, and is left out.", stacklevel=3)
    if not columns:
        raise ValueError(f"{table.path}: there are no values. Give each node a row with its id and then numbers.")
    id_name = table.names[keyed.key] if table.names and keyed.key is not None else ""
    return columns, rows, {"names": names, "id_name": id_name or "id"}


def _read_array(path: Path, ids: np.ndarray | Ids, known: pa.Array, allow_missing: bool) -> SignalTable:
    """The graph's ids must be the row numbers, from 0 or from 1, since nothing else says which row is whose."""
    values = np.asarray(read_feature_matrix(path))
    if len(values) != len(known) or not values.size:
        raise ValueError(f"{path}: its shape is {values.shape}, but it needs a row for each of {len(known):,} nodes.")
    if (numbers := row_numbers(known, len(values))) is None or not numbers.equals(known):
        raise ValueError(
            f"{path}: the graph's ids are not the row numbers, from 0 or from 1. Give a table with an id column."
        )
    for part in () if allow_missing else stretches(len(values), values[0].nbytes):
        if (gaps := np.isnan(values[part])).any():
            raise ValueError(f"{path}: row {part.start + gaps.any(axis=1).argmax()} has NaN. Fill in the gaps first.")
    names = [f"signal_{column + 1}" for column in range(values.shape[1])]
    return SignalTable(values, names, "id", ids, np.arange(len(values)))
