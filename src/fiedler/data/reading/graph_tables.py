"""Many graphs in one edge list, with a node table and a table of graphs, joined by a column of graph ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph import Graph
from ...graph.cleaning import Combine
from ..encoding import Column, FeatureEncoder, RawFeatures
from ..files.edge_header import Columns, choose_columns, has_header
from ..files.edges import EdgeList, check_columns, read_edges
from ..files.frames import Source
from ..files.ids import as_nodes, merge_spellings, positions_in, read_ids, warn_of_damage
from ..files.keyed import default_id_column, keyed_by
from ..files.numbers import looks_numeric
from ..files.rows import TEXT
from ..files.table import Table, read_table, simplified
from ..labels import Task
from .members import Members
from .node_table import Choice, columns_of, find_column, is_name, remembered_widths
from .safe_columns import fit_encoder
from .targets import read_labels

# With fewer graphs, a category may differ in all of them by chance.
MIN_NAMED_GRAPHS = 10


@dataclass
class _Sheet:
    """A table, the positions of the columns that have a role, and the graph of each row."""

    table: Table
    roles: dict[str, int]
    graph_ids: pa.Array
    owners: np.ndarray  # Filled in once all graph ids are known.

    @classmethod
    def of(cls, table: Table, graph_column: int) -> "_Sheet":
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


def read_graph_tables(
    edges: Source,
    nodes: Source | None,
    graphs: Source | None,
    graph_id: Choice,
    id: Choice | None,
    label: Choice | None,
    split: Choice | None,
    ignore: list[Choice],
    task: Task | None,
    encoder: FeatureEncoder | None,
    notes: list[str],
    *,
    columns: Columns | None = None,
    header: bool | None = None,
    combine: Combine = "max",
    **text_options: Any,
) -> Members:
    """Members are in the natural order of their ids, and so are the nodes of each."""
    check_columns(columns)
    table = read_table(
        edges, lambda top: is_name(graph_id) or has_header(top, columns), header=header, sheet="edges", **text_options
    )
    edge_sheet = _Sheet.of(table, find_column(table, graph_id, "graph_id"))
    key = (table.names and table.names[edge_sheet.roles["graph_id"]]) or graph_id
    node_sheet = None if nodes is None else _read_sheet(nodes, "nodes", edge_sheet, key, [id, label, split])
    graph_sheet = None if graphs is None else _read_sheet(graphs, "graphs", edge_sheet, key, [label, split])
    sheets = [sheet for sheet in (graph_sheet, node_sheet, edge_sheet) if sheet is not None]
    ids = _number_graphs(sheets)
    label_column, split_column = (
        None if choice is None else _column_of_graphs(sheets, choice, role, ids)
        for role, choice in (("label", label), ("split", split))
    )

    listed, chosen = _read_edges(edge_sheet, columns, header)
    options = {"graph_id": key, "id": id, "columns": chosen, "combine": None if combine == "max" else combine}
    reading: dict[str, Any] = {"options": {name: value for name, value in options.items() if value is not None}}
    if node_sheet is None and (id is not None or ignore):
        raise ValueError("id and ignore are columns of a node table. Give its path with nodes= (--nodes).")
    node_ids = pa.array([], TEXT) if node_sheet is None else _read_node_ids(node_sheet, id, listed.ids)
    names, owners, ends, places = _number_nodes(edge_sheet, listed, node_sheet, node_ids)
    sizes = np.bincount(owners, minlength=len(ids))
    if graph_sheet is not None:
        _check_graph_table(graph_sheet, sheets[1:], sizes, notes)
    graph = Graph._from_rows(ends[0], ends[1], listed.weight, np.arange(len(owners)), combine)

    raw, left_out = RawFeatures(len(owners), reading=reading), {}
    if node_sheet is not None:
        rows = _rows_of_nodes(node_sheet, edge_sheet, places, ends, len(owners), notes)
        every = columns_of(node_sheet.table)
        raw = replace(raw, columns=[every[at].take(rows) for at in node_sheet.without_roles()[1]])
        reading |= remembered_widths(node_sheet.table, node_sheet.roles.get("label"))
        left_out = _ruled_out(raw, owners, len(ids), {"the label": label_column, "the split": split_column})
        left_out |= {every[find_column(node_sheet.table, choice, "ignore")].name: "as asked" for choice in ignore}
    labels, class_names = (None, None) if label_column is None else read_labels(label_column, task, notes, "graph")
    if encoder is None:
        targets = (
            (None, None) if label_column is None or labels is None else (label_column.take(owners), labels[owners])
        )
        encoder = fit_encoder(raw, [names, ids.take(owners)], *targets, left_out, notes)
    label_name = label_column.name if label_column else None
    return Members(
        graph, as_nodes(names), raw, encoder, sizes, as_nodes(ids), labels, class_names, label_name, split_column
    )


def _read_sheet(source: Source, kind: str, edges: _Sheet, key: Choice, choices: Sequence[Choice | None]) -> _Sheet:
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
    if kind == "nodes" or (is_name(key) and simplified(str(key)) in map(simplified, table.names or [])):
        position = find_column(table, key, "graph_id")
    else:
        position = default_id_column(table, edges.graph_ids)
    if kind == "graphs":
        keyed_by(table, position)
    return _Sheet.of(table, position)


def _number_graphs(sheets: list[_Sheet]) -> pa.Array:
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


def _column_of_graphs(sheets: list[_Sheet], choice: Choice, role: str, ids: pa.Array) -> Column:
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


def _read_edges(sheet: _Sheet, columns: Columns | None, header: bool | None) -> tuple[EdgeList, Columns | None]:
    """Also the `columns` that a model must remember, lest a label that it is not told of be read as an edge's."""
    table, (rest, kept) = sheet.table, sheet.without_roles()
    if len(kept) < 2:
        raise ValueError(f"{table.path}: an edge needs a source and a target, beside the column of graph ids.")
    chosen = [kept[at] for at in choose_columns(rest, None)] if columns is None else choose_columns(table, columns)
    if columns is None and len(sheet.roles) > 1:
        columns = [(table.names and table.names[at]) or at + 1 for at in chosen]
    for position in chosen:
        replace(sheet, roles=dict(sheet.roles)).assign("columns", position)
    return read_edges(table, [at + 1 for at in chosen], header), columns and list(columns)


def _read_node_ids(sheet: _Sheet, id: Choice | None, known: pa.Array) -> pa.Array:
    rest, kept = sheet.without_roles()
    if not kept:
        raise ValueError(f"{sheet.table.path}: there is no column of node ids. Add one called 'id'.")
    sheet.assign("id", kept[default_id_column(rest, known)] if id is None else find_column(sheet.table, id, "id"))
    return read_ids(sheet.table, sheet.roles["id"])


def _number_nodes(
    edges: _Sheet, listed: EdgeList, nodes: _Sheet | None, node_ids: pa.Array
) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's own id and graph, then the nodes at the edges' ends, (2, n), and those of the node table's rows."""
    names, places = merge_spellings(pa.concat_arrays([listed.ids, node_ids]))
    warn_of_damage(edges.table.path, names)
    local = np.concatenate([places[listed.source], places[listed.target], places[len(listed.ids) :]])
    owners = np.concatenate([edges.owners, edges.owners, *([nodes.owners] if nodes else [])])
    keys, rows = np.unique(owners * len(names) + local, return_inverse=True)
    ends, rest = np.split(rows, [2 * len(edges.table)])
    return names.take(keys % len(names)), keys // len(names), ends.reshape(2, -1), rest


def _check_graph_table(sheet: _Sheet, others: list[_Sheet], sizes: np.ndarray, notes: list[str]) -> None:
    if (empty := np.flatnonzero(sizes[sheet.owners] == 0)).size:
        raise sheet.table.error(
            empty[0],
            sheet.roles["graph_id"],
            f"graph {sheet.graph_ids[empty[0]].as_py()!r} has no nodes in "
            f"{' or '.join(other.table.path.name for other in others)}. Spell its id alike in all files, list its "
            "nodes in a node table, or remove this row.",
        )
    if n_absent := len(sizes) - len(sheet.table):
        notes.append(f"Graphs missing from {sheet.table.path.name}: {n_absent:,}. They are kept.")


def _rows_of_nodes(
    sheet: _Sheet, edges: _Sheet, places: np.ndarray, ends: np.ndarray, n_nodes: int, notes: list[str]
) -> np.ndarray:
    """The node table's row for each node, or -1."""
    table, rows = sheet.table, np.full(n_nodes, -1)
    nodes, firsts = np.unique(places, return_index=True)
    rows[nodes] = firsts
    if (repeats := np.flatnonzero(rows[places] != np.arange(len(places)))).size:
        raise table.error(
            repeats[0],
            sheet.roles["id"],
            f"this node of graph {sheet.graph_ids[repeats[0]].as_py()!r} is also on {table.unit} "
            f"{table.lines[rows[places[repeats[0]]]]}. Keep one row for it, or choose the ids with id= (--id).",
        )
    if ends.size and (rows[ends] < 0).all():
        raise ValueError(
            f"{table.path} has none of the nodes of {edges.table.path.name}. Spell the ids of graphs and of nodes "
            "alike in both files, or choose the column of node ids with id= (--id)."
        )
    if n_absent := int((rows < 0).sum()):
        notes.append(f"Nodes missing from {table.path.name}: {n_absent:,}. They are kept, as blanks.")
    if n_isolated := int((np.bincount(ends.ravel(), minlength=n_nodes) == 0).sum()):
        notes.append(f"Nodes of {table.path.name} without edges: {n_isolated:,}. They are kept.")
    return rows


def _ruled_out(
    raw: RawFeatures, owners: np.ndarray, n_graphs: int, targets: dict[str, Column | None]
) -> dict[str, str]:
    """The reason for each column that has the name of the label or the split, or is another name for the graph."""
    reserved = {simplified(column.name): why for why, column in targets.items() if column and column.table.names}
    reasons = {}
    for column in raw.columns:
        if is_name(column.name) and simplified(column.name) in reserved:
            reasons[column.name] = reserved[simplified(column.name)]
        elif n_graphs >= MIN_NAMED_GRAPHS:
            values = column.cells.dictionary_encode()
            if len(values.dictionary) == n_graphs and not looks_numeric(values.dictionary).any():
                changes = np.diff(values.indices.to_numpy()) != 0
                reasons |= {column.name: "it names the graph"} if (changes == (np.diff(owners) > 0)).all() else {}
    return reasons
