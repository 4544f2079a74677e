"""`read_samples`: a table with a row for each sample and a column for each node."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ..encoding.raw import Column, listed
from ..files import read_graph
from ..files.frames import GivenSource, as_source
from ..files.graphs import GRAPH_OPTIONS
from ..files.ids import as_nodes, as_text, natural_order, positions_in
from ..files.keyed import keyed_by
from ..files.rows import TEXT
from ..files.table import Table, read_table, simplified
from ..labels import Task, check_task
from ..signal_data import SignalData
from .node_table import Choice, as_choices, columns_of, find_column
from .splitting import Splitter
from .targets import read_labels


def read_samples(
    edges: "GivenSource | Graph",
    signals: GivenSource,
    *,
    label: Choice | None = None,
    id: Choice | None = None,
    split: Choice | None = None,
    ignore: Choice | Iterable[Choice] = (),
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
    check_task(task or "classification")
    splitter = Splitter(train_share, val_share, random_state)
    if isinstance(edges, Graph) and read_graph_options:
        raise ValueError(f"{next(iter(read_graph_options))} is for reading a graph's file, but a Graph was given.")
    graph = edges if isinstance(edges, Graph) else read_graph(edges, **read_graph_options)
    table = read_table(as_source(signals), lambda _: True, sheet="signals")
    table = replace(table, names=table.names or list(map(str, range(len(table.columns)))))
    if not len(table):
        raise ValueError(f"{table.path}: there is a header, but no sample below it.")
    columns, nodes = columns_of(table), as_text(graph.nodes)
    node_of = positions_in(pa.array([column.name for column in columns], TEXT), nodes).copy()
    others = {at: simplified(column.name) for at, column in enumerate(columns) if node_of[at] < 0}

    given = {"label": label, "split": split, "id": id}
    roles = {role: find_column(table, choice, role) for role, choice in given.items() if choice is not None}
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"{table.path}: label, split and id must be different columns.")
    unused = {find_column(table, choice, "ignore") for choice in as_choices(ignore)} | {*roles.values()}
    # A first column without a name is the row index that pandas and R write.
    automatic = [at for name in ("id", "unnamed0") for at in others if others[at] == name and at not in unused]
    if automatic:
        roles.setdefault("id", automatic[0])
    spare_names = set(map(simplified, spare))
    unused |= {*automatic, *(at for at, name in others.items() if name in spare_names)}
    used = [at for at in range(len(columns)) if at not in unused]
    _check_columns(table, [columns[at].name for at in used], node_of[used], nodes)

    values = np.empty((graph.n_nodes, len(table)), np.float32)
    for at in used:
        values[node_of[at]] = _read_values(columns[at])
    ids, order = np.arange(1, len(table) + 1), np.arange(len(table))
    if "id" in roles:
        names = keyed_by(table, roles["id"]).ids
        order = natural_order(names)
        ids = as_nodes(names.take(order))
    label_column, split_column = (
        columns[roles[role]].take(order) if role in roles else None for role in ("label", "split")
    )
    notes: list[str] = []
    labels, classes = (None, None) if label_column is None else read_labels(label_column, task, notes, "sample")
    data = SignalData(
        graph,
        values.T[order],
        labels,
        ids=ids,
        task=task or "classification",
        class_names=classes,
        label_name=label_column.name if label_column else None,
        notes=notes,
    )
    options = {name: read_graph_options.get(name) for name in GRAPH_OPTIONS}
    options |= {"id": None if id is None else columns[roles["id"]].name}
    options |= {"spare": [columns[at].name for at in sorted(unused)]}
    data.reading = {"options": {name: value for name, value in options.items() if value is not None}}
    splitter.split(data, split_column)
    return data


def _check_columns(table: Table, names: list[str], node_of: np.ndarray, nodes: pa.Array) -> None:
    unknown = [name for name, node in zip(names, node_of, strict=True) if node < 0]
    counts = np.bincount(node_of[node_of >= 0], minlength=len(nodes))
    missing, problems = nodes.filter(counts == 0).to_pylist(), []
    if missing and any((positions_in(nodes, column) >= 0).all() for column in table.columns[:2]):
        problems.append("It looks transposed: give it a row for each sample, and a column for each node.")
    if missing:
        problems.append(f"There is no column for the nodes {listed(missing)}. Name a column after each node.")
    if unknown:
        problems.append(
            f"The columns {listed(unknown)} are not nodes of the graph. Name them with label=, id=, split= or "
            "ignore= (--label, --id, --split, --ignore), or list nodes that have no edges with nodes= (--nodes)."
        )
    if (counts > 1).any():
        problems.append(f"There are two columns for {listed(nodes.filter(counts > 1).to_pylist())}. Keep one.")
    if problems:
        raise ValueError(f"{table.path}: {' '.join(problems)}")


def _read_values(column: Column) -> np.ndarray:
    values = column.numbers()
    if (bad := np.flatnonzero(~(abs(values) <= np.finfo(np.float32).max))).size:
        problem = "missing. Fill it in, or remove the sample" if np.isnan(values[bad[0]]) else "too large. Rescale it"
        raise column.table.error(bad[0], 0, f"the value is {problem}.")
    return values
