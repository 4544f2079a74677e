"""Many graphs in one edge list, with a node table and a table of graphs, joined by a column of graph ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph import Graph
from ...graph.cleaning import Cleaner, Combine
from ...graph.frames import simplified
from ...graph.ids import TEXT, as_typed, distinct_in_order, positions_in
from ..encoding import FeatureEncoder, RawFeatures
from ..files.edge_list import EdgeList, warn_of_damage
from ..files.edges import read_edge_table
from ..files.graphs import check_columns
from ..tables import Column, Dialect, Expected, Source, Table, read_table
from ..tables.columns import (
    Choice,
    distinct_cells,
    edge_roles,
    edges_have_header,
    find_column,
    id_column,
    look_up,
    names_among,
)
from ..tables.numbers import looks_numeric
from .choices import Chosen, remembered
from .joining import KINDS, columns_of, remembered_widths
from .leaks import fit_encoder
from .targets import Targets, find_split

# With fewer graphs, a category may differ in all of them by chance.
MIN_NAMED_GRAPHS = 10


@dataclass(frozen=True)
class Members:
    """`nodes` and `raw` have a row for each node of the joined graph, and the rest have one for each member."""

    graph: Graph
    nodes: np.ndarray
    raw: RawFeatures
    encoder: FeatureEncoder
    sizes: np.ndarray
    ids: np.ndarray
    targets: Targets


@dataclass
class _Sheet:
    """A table, the positions of the columns that have a role, and the graph of each row."""

    table: Table
    roles: dict[str, int]
    owners: np.ndarray = field(init=False)

    @property
    def key(self) -> Column:
        return self.table[self.roles["graph_id"]]

    @property
    def others(self) -> list[int]:
        return [at for at in range(self.table.width) if at not in self.roles.values()]

    def assign(self, role: str, position: int) -> None:
        for other in [other for other, taken in self.roles.items() if taken == position]:
            raise ValueError(
                f"{self.table.path}: column {self.table[position].label} cannot be both {other}= and {role}=."
            )
        self.roles[role] = position


def read_graph_tables(
    sources: Sequence[Source | None],
    graph_id: Choice,
    chosen: Chosen,
    notes: list[str],
    columns: Sequence[Choice] | None = None,
    combine: Combine = "max",
    bipartite: bool | None = None,
    **dialect: Any,
) -> Members:
    """`sources` are the edges, the nodes and the graphs. Members, and the nodes of each, are in natural order."""
    check_columns(columns)
    expected = Expected(lambda top: edges_have_header(top, columns), names_among([graph_id]), sheet="edges")
    table = read_table(sources[0], Dialect(**dialect), expected)  # type: ignore[arg-type]
    edges = _Sheet(table, {"graph_id": find_column(table, graph_id, "graph_id")})
    key = (table.names and table.names[edges.roles["graph_id"]]) or graph_id
    nodes, graphs = (
        None if one is None else _read_sheet(one, kind, edges, key, chosen)
        for one, kind in zip(sources[1:], ("nodes", "graphs"), strict=True)
    )
    sheets = [sheet for sheet in (graphs, nodes, edges) if sheet]
    ids = _number_graphs(sheets)
    label, split = (
        None if one is None else _column_of_graphs(sheets, one, role, ids)
        for role, one in (("label", chosen.label), ("split", chosen.split))
    )
    if label and not split and graphs and (found := find_split(map(graphs.table.__getitem__, graphs.others))):
        split = _column_of_graphs(sheets, found.name, "split", ids)
    targets = Targets.read(label, chosen.task, notes, "graph")
    targets.split(split, chosen.draw, ids, notes, "graph")

    listed, kept_columns = _read_edges(edges, columns, dialect.get("header"), bipartite)
    options = {"columns": kept_columns, "combine": None if combine == "max" else combine, "bipartite": bipartite}
    reading: dict[str, Any] = {"options": remembered(options, graph_id=key, id=chosen.id)}
    if not nodes and (chosen.id is not None or chosen.of_features):
        raise ValueError("id and the features are columns of a node table. Give its path with nodes= (--nodes).")
    names, owners, ends, places = _number_nodes(edges, listed, nodes, chosen.id)
    sizes = np.bincount(owners, minlength=len(ids))
    if graphs:
        _check_graph_table(graphs, sheets[1:], sizes, notes)
    if listed.refusal:
        raise listed.refusal
    raw, given = RawFeatures(len(owners), reading=reading), {}
    if nodes:
        rows, every = _rows_of_nodes(nodes, edges, places, ends, len(owners), notes), columns_of(nodes.table)
        raw = replace(raw, columns=[every[at].take(rows) for at in nodes.others])
        if nodes.roles.keys() & {"label", "split"}:  # Later, either could be taken for the ids.
            reading["options"]["id"] = every[nodes.roles["id"]].name
        reading |= remembered_widths(nodes.table, nodes.roles.get("label"))
        given = _ruled_out(raw, owners, len(ids), {"the label": label, "the split": split})
        given |= {
            every[find_column(nodes.table, one, option)].name: KINDS[option]
            for option, choices in chosen.kinds.items()
            for one in choices
        }
    train = np.flatnonzero(np.isin(owners, targets.splits.get("train", [])))
    known = raw.take(train), train if targets.labels is None else targets.labels[owners[train]], targets.class_names
    encoder = chosen.encoder or fit_encoder(raw, [names, ids.take(owners)], *known, given, notes)
    cleaner = Cleaner([(ends[0], ends[1], listed.listed()[2])], np.arange(len(owners)), combine)
    graph, graph_ids = Graph._cleaned(cleaner, listed.reading), as_typed(ids, sheets[0].key.type)
    return Members(graph, as_typed(names, listed.id_type), raw, encoder, sizes, graph_ids, targets)


def _read_sheet(source: Source, kind: str, edges: _Sheet, key: Choice, chosen: Chosen) -> _Sheet:
    """The table of "nodes" or of "graphs". The second may also have its ids under `id`, or first."""
    names, known = (
        set(map(simplified, names_among([key, "id", chosen.id, chosen.label, chosen.split]))),
        pc.unique(edges.key.cells),
    )

    def has_header(top: Table) -> bool:
        first = pa.array(top.row(0), TEXT)
        if names.intersection(map(simplified, top.row(0))):
            return True
        if looks_numeric(first).any() or (positions_in(first, known) >= 0).any():
            return False
        if edges.table.names:
            return True
        raise top.origin.error(0, "this may be data or the columns' names. Give all the files a header.")

    table = read_table(source, Dialect(decimal=chosen.decimal), Expected(has_header, (), kind == "graphs", kind))
    if not len(table):
        raise ValueError(f"{table.path}: there is a header, but no {kind} below it.")
    is_named = kind == "nodes" or (names_among([key]) and look_up(table, key) is not None)
    position = find_column(table, key, "graph_id") if is_named else id_column(replace(table, index=None), known) or 0
    if kind == "graphs":
        distinct_cells(table[position])
    return _Sheet(table, {"graph_id": position})


def _number_graphs(sheets: list[_Sheet]) -> pa.Array:
    """The distinct graph ids. Each sheet learns its rows' places among them."""
    ids, places = distinct_in_order(pa.concat_arrays([sheet.key.ids() for sheet in sheets]))
    if not len(ids):
        raise ValueError(f"{sheets[-1].table.path}: there is a header, but no edge below it.")
    warn_of_damage(sheets[-1].table.path, ids, "graph")
    for sheet, owners in zip(sheets, np.split(places, np.cumsum([len(one.table) for one in sheets])), strict=False):
        sheet.owners = owners.astype(np.int64)
    return ids


def _column_of_graphs(sheets: list[_Sheet], choice: Choice, role: str, ids: pa.Array) -> Column:
    """One cell for each graph, from the first sheet that has the column. Its filled cells must agree."""
    having = [sheet for sheet in sheets if names_among([choice]) and look_up(sheet.table, choice) is not None]
    sheet, *others = having or sheets[:1]
    for one in [sheet, *(other for other in others if other is sheets[-1])]:  # A copy must not become weights.
        one.assign(role, find_column(one.table, choice, role))
    column = sheet.table[sheet.roles[role]]
    filled = np.flatnonzero(pc.not_equal(column.cells, ""))
    owners, firsts = np.unique(sheet.owners[filled], return_index=True)
    rows = np.full(len(ids), -1)
    rows[owners] = filled[firsts]
    expected = rows[sheet.owners[filled]]
    if (row := pc.index(pc.equal(column.cells.take(filled), column.cells.take(expected)), False).as_py()) >= 0:
        here, there, origin = filled[row], expected[row], column.origin
        raise column.error(
            here,
            f"graph {ids[sheet.owners[here]].as_py()!r} has the {role} {column.cells[here].as_py()!r}, but on "
            f"{origin.unit} {origin.lines[there]} it has {column.cells[there].as_py()!r}. Give each graph one.",
        )
    return column.take(rows)


def _read_edges(
    sheet: _Sheet, columns: Sequence[Choice] | None, header: bool | None, bipartite: bool | None
) -> tuple[EdgeList, list[Choice] | None]:
    """Also the `columns` that a model must remember, lest a label that it is not told of be read as an edge's."""
    table, others = sheet.table, sheet.others
    if len(others) < 2:
        raise ValueError(f"{table.path}: an edge needs a source and a target, beside the column of graph ids.")
    roles = edge_roles(table, columns) if columns else edge_roles(table.select(others), None)
    positions = [at if columns else others[at] for at in roles[:3] if at is not None]
    if columns is None and len(sheet.roles) > 1:
        columns = [(table.names and table.names[at]) or at + 1 for at in positions]
    for position in positions:
        _Sheet(table, dict(sheet.roles)).assign("columns", position)
    options: dict[str, Any] = {"header": bool(header), "bipartite": bool(bipartite), "keeps_columns": False}
    return read_edge_table(table, columns=[at + 1 for at in positions], **options), list(columns) if columns else None


def _number_nodes(
    edges: _Sheet, listed: EdgeList, nodes: _Sheet | None, id: Choice | None
) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's own id and graph, then the nodes at the edges' ends, (2, n), and those of the node table's rows."""
    own = listed.ids[:0]
    if nodes:
        if not (others := nodes.others):
            raise ValueError(f"{nodes.table.path}: there is no column of node ids. Add one called 'id'.")
        rest = replace(nodes.table.select(others), index=None)
        nodes.assign(
            "id", others[id_column(rest, listed.ids[:0]) or 0] if id is None else find_column(nodes.table, id, "id")
        )
        own = nodes.table[nodes.roles["id"]].ids()
    names, places = distinct_in_order(pa.concat_arrays([listed.ids, own]))
    local = np.concatenate([*(places[end] for end in listed.listed()[:2]), places[len(listed.ids) :]])
    owners = np.concatenate([edges.owners, edges.owners, *([nodes.owners] if nodes else [])])
    keys, rows = np.unique(owners * len(names) + local, return_inverse=True)
    ends, in_table = np.split(rows, [2 * len(edges.table)])
    return names.take(keys % len(names)), keys // len(names), ends.reshape(2, -1), in_table


def _check_graph_table(sheet: _Sheet, others: list[_Sheet], sizes: np.ndarray, notes: list[str]) -> None:
    if (empty := np.flatnonzero(sizes[sheet.owners] == 0)).size:
        raise sheet.key.error(
            empty[0],
            f"graph {sheet.key.cells[empty[0]].as_py()!r} has no nodes in "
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
        raise table[sheet.roles["id"]].error(
            repeats[0],
            f"this node of graph {sheet.key.cells[repeats[0]].as_py()!r} is also on {table.origin.unit} "
            f"{table.origin.lines[rows[places[repeats[0]]]]}. Keep one row for it, or choose the ids with id= (--id).",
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
    reserved, reasons = {simplified(column.name): why for why, column in targets.items() if column}, {}
    for column in raw.columns:
        if names_among([column.name]) and simplified(column.name) in reserved:
            reasons[column.name] = reserved[simplified(column.name)]
        elif n_graphs >= MIN_NAMED_GRAPHS:
            values = column.cells.dictionary_encode()
            if len(values.dictionary) == n_graphs and not looks_numeric(values.dictionary).any():
                changes = np.diff(values.indices.to_numpy()) != 0
                reasons |= {column.name: "it names the graph"} if (changes == (np.diff(owners) > 0)).all() else {}
    return reasons
