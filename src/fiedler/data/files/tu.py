"""The TU format of Morris et al.: NAME_A.txt lists edges, and NAME_graph_indicator.txt has a line for each node."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .edges import EdgeList
from .ids import as_text, positions_in
from .table import Table, read_table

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
            "Give the path of the graph's file."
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
    files = edge_files(source) if source.is_dir() else [source]
    endings = (INDICATOR, GRAPH_LABELS, NODE_LABELS, NODE_ATTRIBUTES)
    return files + [other for file in files for ending in endings if (other := beside(file, ending))]


def read_lines(path: Path) -> Table:
    """A file with a line for each node or graph."""
    return read_table(path, lambda _: False, header=False, may_be_one_column=True)


def no_edges() -> EdgeList:
    return EdgeList(as_text(np.arange(0)), np.arange(0), np.arange(0), np.ones(0))


def with_all_nodes(path: Path, edges: EdgeList, indicator: Path) -> EdgeList:
    """The same edges among the nodes 1, 2, ..., n, including those without any."""
    n_nodes = len(read_lines(indicator))
    ids = as_text(np.arange(1, n_nodes + 1))
    rows = positions_in(edges.ids, ids)
    if (unknown := rows < 0).any():
        raise ValueError(
            f"{path}: an edge ends at {edges.ids[int(unknown.argmax())].as_py()!r}, but {indicator.name} lists the "
            f"nodes 1 to {n_nodes:,}. Get both files again."
        )
    return replace(edges, ids=ids, source=rows[edges.source], target=rows[edges.target])
