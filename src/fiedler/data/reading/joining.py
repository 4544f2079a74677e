"""Matching the rows of a file to the nodes of a graph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse

from ...graph import Graph
from ..files.ids import as_nodes, as_text, merge_spellings, positions_in, warn_of_damage


def row_numbers(ids: pa.Array, n_rows: int) -> pa.Array | None:
    """The rows' numbers as text, if the ids are among them when counted from 0 or from 1, but not both."""
    counts = [as_text(np.arange(first, first + n_rows)) for first in (0, 1)]
    fitting = [numbers for numbers in counts if (positions_in(ids, numbers) >= 0).all()]
    return fitting[0] if len(fitting) == 1 else None


@dataclass(frozen=True)
class Nodes:
    """A graph's ids as text, while files add to them."""

    ids: pa.Array
    are_numbers: bool = False  # The rows of a matrix, which a file may name.
    moves: np.ndarray | None = None  # Where each of the graph's own nodes now is, if the ids have changed.

    @classmethod
    def of(cls, graph: Graph) -> "Nodes":
        return cls(as_text(graph.nodes), graph.nodes.dtype.kind in "iu")

    def with_listed(self, ids: pa.Array, path: Path, notes: list[str]) -> "Nodes":
        """With every node that the file lists, by the rules of `read_graph`'s `nodes`."""
        known, n_nodes = self.ids, len(self.ids)
        extra = ids.filter(positions_in(ids, known) < 0)
        if not len(extra):
            return self
        if self.are_numbers:
            if len(ids) != n_nodes:
                raise ValueError(
                    f"{path} lists {len(ids):,} nodes, but the matrix has {n_nodes:,} rows. List one for each."
                )
            numbers = row_numbers(ids, n_nodes)
            return Nodes(ids if numbers is None else numbers, moves=np.arange(n_nodes))
        _check_overlap(len(extra) < len(ids), path, known)
        merged, rows = merge_spellings(pa.concat_arrays([known, extra]))
        warn_of_damage(path, merged)
        example = extra[0].as_py()
        notes.append(f"Nodes of {path.name} without edges: {len(extra):,}, such as {example!r}. They are kept.")
        return Nodes(merged, moves=rows[:n_nodes] if self.moves is None else rows[self.moves])

    def applied_to(self, graph: Graph) -> Graph:
        """The graph that they came from, with these nodes."""
        return graph if self.moves is None else _renumbered(graph, self.moves, self.ids)


def rows_of_nodes(nodes: pa.Array, ids: pa.Array, path: Path, notes: list[str]) -> np.ndarray:
    """The file's row for each node, or -1."""
    rows = positions_in(nodes, ids)
    absent = np.flatnonzero(rows < 0)
    _check_overlap(len(absent) < len(rows), path, nodes)
    if len(absent):
        example = nodes[absent[0]].as_py()
        notes.append(f"Nodes missing from {path.name}: {len(absent):,}, such as {example!r}. They are kept, as blanks.")
    if n_unused := len(ids) - (len(rows) - len(absent)):
        notes.append(f"Ids in {path.name} that are not nodes: {n_unused:,}. They are left out.")
    return rows


def _check_overlap(overlaps: bool, path: Path, nodes: pa.Array) -> None:
    if not overlaps:
        raise ValueError(
            f"{path} has none of the graph's ids, such as {nodes[0].as_py()!r}. Call the column that holds them "
            "'id', or choose the node table's with id= (--id), and spell them alike in both files."
        )


def _renumbered(graph: Graph, rows: np.ndarray, ids: pa.Array) -> Graph:
    old = graph.adjacency_view.tocoo()
    adjacency = scipy.sparse.csr_array((old.data, (rows[old.row], rows[old.col])), (len(ids), len(ids)))
    result = Graph(adjacency, as_nodes(ids))
    result._changes = graph.changes
    return result
