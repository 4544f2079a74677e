"""Many graphs in one edge list, with a node table and a table of graphs, joined by a column of graph ids."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ...graph.cleaning import Combine
from ..encoding import Column, FeatureEncoder, RawFeatures
from ..files.edge_header import Columns, choose_columns, has_header
from ..files.edges import EdgeList, check_columns, read_edges
from ..files.frames import Source
from ..files.ids import as_nodes, merge_spellings, read_ids, warn_of_damage
from ..files.keyed import default_id_column
from ..files.numbers import looks_numeric
from ..files.rows import TEXT
from ..files.table import read_table, simplified
from ..labels import Task
from .members import Members
from .node_table import Choice, columns_of, find_column, is_name, remembered_widths
from .safe_columns import fit_encoder
from .sheets import Sheet, column_of_graphs, number_graphs, read_sheet
from .targets import read_labels

# With fewer graphs, a category may differ in all of them by chance.
MIN_NAMED_GRAPHS = 10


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
    edge_sheet = Sheet.of(table, find_column(table, graph_id, "graph_id"))
    key = (table.names and table.names[edge_sheet.roles["graph_id"]]) or graph_id
    node_sheet = None if nodes is None else read_sheet(nodes, "nodes", edge_sheet, key, [id, label, split])
    graph_sheet = None if graphs is None else read_sheet(graphs, "graphs", edge_sheet, key, [label, split])
    sheets = [sheet for sheet in (graph_sheet, node_sheet, edge_sheet) if sheet is not None]
    ids = number_graphs(sheets)
    label_column, split_column = (
        None if choice is None else column_of_graphs(sheets, choice, role, ids)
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
        if node_sheet.roles.keys() & {"label", "split"}:  # Later, either could be taken for the ids.
            reading["options"]["id"] = every[node_sheet.roles["id"]].name
        reading |= remembered_widths(node_sheet.table, node_sheet.roles.get("label"))
        left_out = _ruled_out(raw, owners, len(ids), {"the label": label_column, "the split": split_column})
        left_out |= {every[find_column(node_sheet.table, choice, "ignore")].name: "as asked" for choice in ignore}
    labels, class_names = (None, None) if label_column is None else read_labels(label_column, task, notes, "graph")
    if encoder is None:
        label_of_nodes, node_labels = (
            label_column and label_column.take(owners),
            None if labels is None else labels[owners],
        )
        encoder = fit_encoder(raw, [names, ids.take(owners)], label_of_nodes, node_labels, left_out, notes)
    label_name = label_column.name if label_column else None
    return Members(
        graph, as_nodes(names), raw, encoder, sizes, as_nodes(ids), labels, class_names, label_name, split_column
    )


def _read_edges(sheet: Sheet, columns: Columns | None, header: bool | None) -> tuple[EdgeList, Columns | None]:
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


def _read_node_ids(sheet: Sheet, id: Choice | None, known: pa.Array) -> pa.Array:
    rest, kept = sheet.without_roles()
    if not kept:
        raise ValueError(f"{sheet.table.path}: there is no column of node ids. Add one called 'id'.")
    sheet.assign("id", kept[default_id_column(rest, known)] if id is None else find_column(sheet.table, id, "id"))
    return read_ids(sheet.table, sheet.roles["id"])


def _number_nodes(
    edges: Sheet, listed: EdgeList, nodes: Sheet | None, node_ids: pa.Array
) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's own id and graph, then the nodes at the edges' ends, (2, n), and those of the node table's rows."""
    names, places = merge_spellings(pa.concat_arrays([listed.ids, node_ids]))
    warn_of_damage(edges.table.path, names)
    local = np.concatenate([places[listed.source], places[listed.target], places[len(listed.ids) :]])
    owners = np.concatenate([edges.owners, edges.owners, *([nodes.owners] if nodes else [])])
    keys, rows = np.unique(owners * len(names) + local, return_inverse=True)
    ends, rest = np.split(rows, [2 * len(edges.table)])
    return names.take(keys % len(names)), keys // len(names), ends.reshape(2, -1), rest


def _check_graph_table(sheet: Sheet, others: list[Sheet], sizes: np.ndarray, notes: list[str]) -> None:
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
    sheet: Sheet, edges: Sheet, places: np.ndarray, ends: np.ndarray, n_nodes: int, notes: list[str]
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
