"""The TU format of Morris et al.: NAME_A.txt lists edges, and NAME_graph_indicator.txt has a line for each node."""

from pathlib import Path

import numpy as np

from ...graph.ids import as_text
from ..tables import Dialect, Expected, Table, read_table
from ..tables.frames import parquet_parts
from ..tables.opening import decode
from .edge_list import EdgeList
from .edges import read_edge_table

EDGES, INDICATOR = "_A.txt", "_graph_indicator.txt"
GRAPH_LABELS, NODE_LABELS, NODE_ATTRIBUTES = "_graph_labels.txt", "_node_labels.txt", "_node_attributes.txt"


def edge_files(folder: Path) -> list[Path]:
    """PyG keeps the files one level down, in `raw`."""
    patterns = [f"{start}*{EDGES}{end}" for start in ("", "raw/") for end in ("", ".gz")]
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def edge_file(folder: Path) -> Path:
    if len(files := edge_files(folder)) != 1:
        raise ValueError(
            f"{folder} is a directory with {len(files)} files named like NAME{EDGES}, and a TU data set has one. "
            "Give the path of the graph's file, or a folder of .parquet parts."
        )
    return files[0]


def beside(path: Path, ending: str) -> Path | None:
    """The data set's file with this ending, if there is one and `path` has the edges of a TU data set."""
    name = path.name.removesuffix(".gz")
    files = [path.with_name(name.removesuffix(EDGES) + ending + end) for end in ("", ".gz") if name.endswith(EDGES)]
    return next((file for file in files if file.is_file()), None)


def is_data_set(source: Path) -> bool:
    """Whether this is a TU folder, or its file of edges."""
    return any(beside(file, INDICATOR) for file in (edge_files(source) if source.is_dir() else [source]))


def files_of(source: Path) -> list[Path]:
    """Every file that reading this path may open."""
    files = edge_files(source) + parquet_parts(source) if source.is_dir() else [source]
    endings = (INDICATOR, GRAPH_LABELS, NODE_LABELS, NODE_ATTRIBUTES)
    return files + [other for file in files for ending in endings if (other := beside(file, ending))]


def read_lines(path: Path) -> Table:
    """A file with a line for each node or graph."""
    return read_table(path, Dialect(header=False, decimal="."), Expected(bool, may_be_one_column=True))


def read_edges(path: Path, indicator: Path) -> EdgeList:
    """The edges among the nodes 1, 2, ..., n, including those without any."""
    ids = as_text(np.arange(1, len(read_lines(indicator)) + 1))
    table = read_lines(path) if decode(path).strip() else Table.of(path, {"1": ids[:0], "2": ids[:0]}, "line")
    edges = read_edge_table(table, columns=[1, 2], header=False, nodes=ids)
    if len(edges.ids) > len(ids):
        unknown = min(set(edges.ids.to_pylist()) - set(ids.to_pylist()))
        raise ValueError(
            f"{path}: an edge ends at {unknown!r}, but {indicator.name} lists the nodes 1 to {len(ids):,}. "
            "Get both files again."
        )
    return edges
