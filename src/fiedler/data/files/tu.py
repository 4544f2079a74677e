"""The TU format of Morris et al.: NAME_A.txt lists edges, and NAME_graph_indicator.txt has a line for each node."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .edges import EdgeList
from .ids import as_text, positions_in
from .table import read_table

EDGES, INDICATOR = "_A.txt", "_graph_indicator.txt"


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


def indicator_of(path: Path) -> Path | None:
    """The file that lists the nodes, if `path` has the edges of a TU data set."""
    name = path.name.removesuffix(".gz")
    beside = [path.with_name(name.removesuffix(EDGES) + INDICATOR + end) for end in ("", ".gz")]
    return next((file for file in beside if name.endswith(EDGES) and file.is_file()), None)


def files_of(source: Path) -> list[Path]:
    """Every file that reading this path opens."""
    files = edge_files(source) if source.is_dir() else [source]
    return files + [indicator for indicator in map(indicator_of, files) if indicator]


def with_all_nodes(path: Path, edges: EdgeList, indicator: Path) -> EdgeList:
    """The same edges among the nodes 1, 2, ..., n, including those without any."""
    n_nodes = len(read_table(indicator, lambda _: False, may_be_one_column=True))
    ids = as_text(np.arange(1, n_nodes + 1))
    rows = positions_in(edges.ids, ids)
    if (unknown := rows < 0).any():
        raise ValueError(
            f"{path}: an edge ends at {edges.ids[int(unknown.argmax())].as_py()!r}, but {indicator.name} lists the "
            f"nodes 1 to {n_nodes:,}. Get both files again."
        )
    return replace(edges, ids=ids, source=rows[edges.source], target=rows[edges.target])
