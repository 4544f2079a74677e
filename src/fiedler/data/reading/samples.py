"""`read_samples`: a table with a row for each sample and a column for each node."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ...graph.frames import simplified
from ...graph.ids import TEXT, as_text, as_typed, natural_order, positions_in
from ..files import read_graph
from ..labels import Task
from ..signal_data import SignalData, check_node_columns
from ..tables import Column, Dialect, Expected, GivenSource, as_source, read_table
from ..tables.columns import Choice, distinct_cells, find_column, names_among
from .choices import Choices, Chosen, remembered
from .joining import columns_of
from .targets import Targets, find_split

_CURE = (
    "Name a column after each node. Name others with label=, id=, split= or ignore= (--label, --id, --split, "
    "--ignore), and list nodes that have no edges with nodes= (--nodes)."
)


def read_samples(
    edges: "GivenSource | Graph",
    signals: GivenSource,
    *,
    label: Choice | None = None,
    id: Choice | None = None,
    split: Choice | None = None,
    ignore: Choices = (),
    spare: Iterable[str] = (),
    task: Task | None = None,
    train_share: float = 0.8,
    val_share: float = 0.1,
    random_state: int | None = 0,
    **read_graph_options: Any,
) -> SignalData:
    """Read labelled samples of a signal on one graph.

    Parameters
    ----------
    edges : a Graph, or anything that `read_graph` reads, which also takes any further keywords
    signals : a table with a row for each sample, and a column named after each node, in any order
    id : the column of sample ids, by which the samples are sorted
        By default one that is called `id`, or a first one without a name. With neither, rows count from 1.
    ignore : columns that are not nodes
    spare : the names of more such columns, which need not be there
    label, split, task, train_share, val_share, random_state : as for `read_dataset`

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "scans.csv"
    >>> _ = path.write_text("id,right,left,state\\nann,2,1,rest\\nbob,4,3,task\\n")
    >>> data = fd.read_samples(fd.Graph.from_edges(["left"], ["right"]), path, label="state")
    >>> data.ids.tolist(), data.signals[:, :, 0].tolist()
    (['ann', 'bob'], [[1.0, 2.0], [3.0, 4.0]])
    """
    chosen = Chosen.of(locals())
    if isinstance(edges, Graph) and read_graph_options.keys() - {"decimal"}:
        raise ValueError(f"{next(iter(read_graph_options))} is for reading a graph's file, but a Graph was given.")
    graph = edges if isinstance(edges, Graph) else read_graph(edges, **read_graph_options)
    expected = Expected(lambda _: True, names_among([label]), sheet="signals")
    table = read_table(as_source(signals), Dialect(decimal=chosen.decimal), expected)
    table = replace(table, names=table.names or list(map(str, range(table.width))))
    if not len(table):
        raise ValueError(f"{table.path}: there is a header, but no sample below it.")
    columns, nodes = columns_of(table), as_text(graph.nodes)
    node_of = positions_in(pa.array([column.name for column in columns], TEXT), nodes)
    others = {at: simplified(column.name) for at, column in enumerate(columns) if node_of[at] < 0}

    given = {"label": label, "split": split, "id": id}
    roles = {role: find_column(table, choice, role) for role, choice in given.items() if choice is not None}
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"{table.path}: label, split and id must be different columns.")
    unused = {find_column(table, choice, "ignore") for choice in chosen.kinds["ignore"]} | {*roles.values()}
    # A first column without a name is the row index that pandas and R write.
    automatic = [at for name in ("id", "unnamed0") for at in others if others[at] == name and at not in unused]
    if automatic:
        roles.setdefault("id", automatic[0])
    if split is None and (found := find_split(columns[at] for at in others if at not in unused)):
        unused.add(roles.setdefault("split", find_column(table, found.name, "split")))
    spare_names = set(map(simplified, spare))
    unused |= {*automatic, *(at for at, name in others.items() if name in spare_names)}
    used = [at for at in range(len(columns)) if at not in unused]
    is_transposed = any((positions_in(nodes, column.cells) >= 0).all() for column in columns[:2])
    cure = "It looks transposed: give it a row for each sample, and a column for each node." if is_transposed else _CURE
    check_node_columns([columns[at].name for at in used], node_of[used], nodes, f"{table.path}: ", cure)

    values = np.empty((graph.n_nodes, len(table)), np.float32)
    for at in used:
        values[node_of[at]] = _read_values(columns[at])
    ids, order = np.arange(1, len(table) + 1), np.arange(len(table))
    if "id" in roles:
        names = distinct_cells(table[roles["id"]])
        order = natural_order(names)
        ids = as_typed(names.take(order), table[roles["id"]].type)
    label_column, split_column = (
        columns[roles[role]].take(order) if role in roles else None for role in ("label", "split")
    )
    notes: list[str] = []
    targets = Targets.read(label_column, task, notes, "sample")
    targets.split(split_column, chosen.draw, ids, notes, "sample")
    data = SignalData(graph, values.T[order], ids=ids, notes=notes, **targets.keywords(task))
    kept = {
        "id": None if id is None else columns[roles["id"]].name,
        "spare": [columns[at].name for at in sorted(unused)],
    }
    data.reading = {"options": remembered(read_graph_options, **kept)}
    return data


def _read_values(column: Column) -> np.ndarray:
    values = column.numbers()
    if (bad := np.flatnonzero(~(abs(values) <= np.finfo(np.float32).max))).size:
        problem = "missing. Fill it in, or remove the sample" if np.isnan(values[bad[0]]) else "too large. Rescale it"
        raise column.error(bad[0], f"the value is {problem}.")
    return values
