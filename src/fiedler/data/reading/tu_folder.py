"""The graphs, features and labels of a TU data set, whose files must agree line by line."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph.ids import matches
from ..encoding import FeatureEncoder, RawFeatures
from ..encoding.encoder import Part
from ..encoding.numeric import Numbers
from ..encoding.terms import Categories
from ..files import read_graph, tu
from ..tables import Column, Table
from .choices import Chosen
from .graph_tables import Members
from .targets import Targets

_CURE = "Get both files again."
# Saved encoders know the columns by these names and a number.
_COLUMN_NAMES = {tu.NODE_ATTRIBUTES: "node attribute", tu.NODE_LABELS: "node label"}


def read_tu(edges: Path, indicator: Path, chosen: Chosen, notes: list[str], **options: Any) -> Members:
    """Members are in the order of their numbers, and the nodes of each in the order of their lines."""
    label_file, encoder = tu.beside(edges, tu.GRAPH_LABELS), chosen.encoder
    label_table = None if label_file is None else _one_column(label_file)
    owners = _read_owners(_one_column(indicator), label_table)
    graph = read_graph(edges, **options)
    ends = np.array(graph.edges[:2])
    if (crossing := np.flatnonzero(owners[ends[0]] != owners[ends[1]])).size:
        pair = ends[:, crossing[0]]
        raise ValueError(
            f"{edges}: an edge joins the nodes {pair[0] + 1} and {pair[1] + 1}, but {indicator.name} puts them in "
            f"the graphs {owners[pair[0]]} and {owners[pair[1]]}. {_CURE}"
        )
    columns = {ending: _node_columns(edges, ending, indicator, len(owners), encoder) for ending in _COLUMN_NAMES}
    raw = RawFeatures(len(owners), [column for part in columns.values() for column in part], reading={"options": {}})
    if encoder is None:
        encoder = _fit_encoder(columns[tu.NODE_ATTRIBUTES], columns[tu.NODE_LABELS], notes)
    if (np.diff(owners) < 0).any():
        order, changes = np.argsort(owners, kind="stable"), graph.changes
        graph, raw = graph.subgraph(order), raw.take(order)
        graph._changes = changes
    sizes = np.bincount(owners)[1:]
    ids, remarks = np.arange(1, len(sizes) + 1), list[str]()
    targets = Targets.read(
        None if label_table is None else label_table[0], chosen.task or "classification", remarks, "graph"
    )
    targets.split(None, chosen.draw, ids, remarks, "graph")
    notes += [remark for remark in remarks if "'-1'" not in remark]  # In this format -1 is always a class.
    return Members(graph, graph.nodes, raw, encoder, sizes, ids, replace(targets, column=None))


def _one_column(path: Path) -> Table:
    table = tu.read_lines(path)
    if table.width > 1:
        raise table.origin.error(0, f"there are {table.width} values, but this file needs one on each line.")
    return table


def _read_owners(indicator: Table, labels: Table | None) -> np.ndarray:
    """The number of each node's graph, from 1."""
    cells = indicator[0].cells
    if (bad := np.flatnonzero(~matches(cells, r"^0*[1-9]\d{0,17}$"))).size:
        raise indicator.origin.error(bad[0], f"{cells[bad[0]].as_py()!r} is not a graph's number. Count them from 1.")
    owners = cells.cast(pa.int64()).to_numpy()
    numbers = np.unique(owners)
    if labels is not None and len(labels) != numbers[-1]:
        raise ValueError(
            f"{labels.path} has {len(labels):,} labels, but {indicator.path.name} has the graphs up to "
            f"{numbers[-1]:,}. {_CURE}"
        )
    if (gaps := np.flatnonzero(numbers != np.arange(1, len(numbers) + 1))).size:
        labelled = "" if labels is None else f", though {labels.path.name} has a label for it"
        raise ValueError(
            f"{indicator.path} gives graph {gaps[0] + 1} no nodes{labelled}. Number the graphs from 1, without gaps."
        )
    return owners


def _node_columns(
    edges: Path, ending: str, indicator: Path, n_nodes: int, encoder: FeatureEncoder | None
) -> list[Column]:
    path, stem = tu.beside(edges, ending), _COLUMN_NAMES[ending]
    n_wanted = 0 if encoder is None else sum(name.startswith(stem) for name in encoder.columns)
    if path is None:
        if n_wanted:
            raise ValueError(f"The model was trained on {stem}s, but there is no NAME{ending} beside {edges}.")
        return []
    try:
        table = tu.read_lines(path)
    except ValueError as error:
        raise ValueError(f"{error} It needs a line for each of the {n_nodes:,} nodes of {indicator.name}.") from None
    if len(table) != n_nodes:
        raise ValueError(f"{path} has {len(table):,} lines, but {indicator.name} lists {n_nodes:,} nodes. {_CURE}")
    if n_wanted not in (0, table.width):
        raise ValueError(f"{path} has {table.width} values on a line, but the model was trained on {n_wanted}.")
    return [replace(table[at], name=f"{stem} {at + 1}") for at in range(table.width)]


def _fit_encoder(attributes: list[Column], node_labels: list[Column], notes: list[str]) -> FeatureEncoder:
    """The format says which numbers are categories, so nothing is guessed."""
    parts: list[Part] = [Numbers.fit(attributes)] if attributes else []
    categories = [part for part in map(Categories.fit, node_labels) if part.terms]
    if attributes:
        notes.append(f"Node attributes used as numbers: {len(attributes):,}.")
    if categories:
        notes.append(f"Node labels used as categories: {sum(part.n_features for part in categories):,}.")
    return FeatureEncoder((*parts, *categories))
