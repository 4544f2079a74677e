"""Which rank owns each node: even shares of the work, and few edges between them."""

from importlib.util import find_spec
from typing import Literal, get_args

import numpy as np

from ...kernels.runtime import compiled
from ...spectral.memory import memory
from .adjacency import Adjacency

Method = Literal["auto", "metis", "streaming"]

# METIS keeps 64-bit copies of the graph at every level of coarsening.
METIS_BYTES_PER_ENTRY = 160
# A node's dense products cost about as much as this many of its edges.
NODE_WORK = 20
SLACK, MAX_PASSES = 1.03, 30
# Streaming ends with the pass that moves fewer than this share of the nodes.
SETTLED = 0.002


def partition(adjacency: Adjacency, n_parts: int, method: Method = "auto") -> np.ndarray:
    """Each node's part. "auto" takes METIS if that is installed, and fits in half of this process's memory.

    Examples
    --------
    >>> import fiedler as fd
    >>> owners = partition(Adjacency(fd.generators.path(40)), 2)
    >>> int((owners[1:] != owners[:-1]).sum())
    1
    """
    if method not in get_args(Method):
        raise ValueError(f"Unknown partition {method!r}. Choose from {', '.join(get_args(Method))}.")
    if n_parts == 1 or adjacency.n_entries == 0 or adjacency.n_nodes < 2 * n_parts:  # METIS prints complaints.
        return (np.arange(adjacency.n_nodes) * n_parts // max(adjacency.n_nodes, 1)).astype(np.int16)
    needed = METIS_BYTES_PER_ENTRY * (adjacency.n_entries + adjacency.n_nodes)
    if method == "metis" or (method == "auto" and needed < memory() / 2 and find_spec("pymetis")):
        return _metis(adjacency, n_parts)
    return _streaming(adjacency, n_parts)


def _metis(adjacency: Adjacency, n_parts: int) -> np.ndarray:
    if not find_spec("pymetis"):
        raise ValueError("METIS is not installed. Run pip install 'fiedler[metis]', or choose the partition streaming.")
    import pymetis

    index = pymetis.zero_copy_dtype()
    columns = np.concatenate([columns for _, _, columns in adjacency.blocks()], dtype=index)
    starts = np.array(adjacency.indptr, index)
    work = np.diff(starts) + NODE_WORK
    parts = pymetis.part_graph(n_parts, pymetis.CSRAdjacency(starts, columns), vweights=work, recursive=False)
    return np.asarray(parts.vertex_part).astype(np.int16)


def _streaming(adjacency: Adjacency, n_parts: int) -> np.ndarray:
    """Linear deterministic greedy (Stanton and Kliot, 2012), in several passes (Nishimura and Ugander, 2013)."""
    owners = np.full(adjacency.n_nodes, -1, np.int16)
    capacity = SLACK * (adjacency.n_entries + NODE_WORK * adjacency.n_nodes) / n_parts
    for _ in range(MAX_PASSES):
        loads = np.zeros(n_parts)
        moved = sum(compiled(_assign)(*block, owners, loads, capacity) for block in adjacency.blocks())
        if moved < SETTLED * adjacency.n_nodes:
            break
    return owners


def _assign(
    first: int, pointers: np.ndarray, columns: np.ndarray, owners: np.ndarray, loads: np.ndarray, capacity: float
) -> int:
    """Give each node to the part with most of its neighbours, weighted by the room left. Counts the moves."""
    neighbors, moved = np.zeros(len(loads) + 1), 0  # The last is for nodes without a part.
    for row in range(len(pointers) - 1):
        neighbors[:] = 1e-6
        for entry in range(pointers[row], pointers[row + 1]):
            neighbors[owners[columns[entry]]] += 1
        best, top = 0, -np.inf
        for part in range(len(loads)):
            score = neighbors[part] * (capacity - loads[part])
            if score > top:
                best, top = part, score
        moved += owners[first + row] != best
        owners[first + row] = best
        loads[best] += pointers[row + 1] - pointers[row] + NODE_WORK
    return moved
