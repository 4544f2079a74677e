"""Places for the nodes of connected graphs, as complex numbers. Weights are ignored."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

STRESS_STEPS = 80
N_PIVOTS = 24
FORCE_STEPS = 500
REPELLERS = 4
# Each step pulls along at most this many edges, so a dense graph costs no more than a sparse one.
EDGES_PER_STEP = 100_000


def by_stress(linked: np.ndarray) -> np.ndarray:
    """`(n_graphs, n)` places whose distances follow the hops, for a stack of small masks `(n_graphs, n, n)`."""
    n = linked.shape[1]
    apart = ~np.eye(n, dtype=bool)
    hops = np.where(linked, 1.0, n) * apart
    for k in range(n):
        np.minimum(hops, hops[:, :, k, None] + hops[:, None, k], out=hops)
    vectors = np.linalg.eigh(_centered(hops**2))
    z = (vectors.eigenvectors[..., :2] * np.sqrt(abs(vectors.eigenvalues[:, None, :2]))) @ [1, 1j]
    # Twins would otherwise start, and stay, on one spot.
    z += np.random.default_rng(0).normal(0, 0.03, (n, 2)) @ [1, 1j]
    weights = apart / np.maximum(hops, 1) ** 2
    inverse = np.linalg.inv(np.eye(n) * weights.sum(axis=2, keepdims=True) - weights + 1 / n)
    for _ in range(STRESS_STEPS):
        gaps = z[:, :, None] - z[:, None]
        z = np.einsum("gij,gj->gi", inverse, (weights * hops / (abs(gaps) + 1e-12) * gaps).sum(axis=2))
    return z


def by_forces(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """`(n,)` places for a large graph: neighbours attract, and random pairs repel at short range."""
    n, generator = adjacency.shape[0], np.random.default_rng(0)
    upper = scipy.sparse.triu(adjacency, format="coo")
    n_parts = -(-upper.nnz // EDGES_PER_STEP)
    parts = [
        (upper.row[part].astype(np.intp), upper.col[part].astype(np.intp))
        for part in map(np.sort, np.array_split(generator.permutation(upper.nnz), n_parts))
    ]
    mass = np.maximum(np.diff(adjacency.indptr) / n_parts, 1)
    z = _by_pivots(adjacency)
    z = (4 * z / z.std() + generator.normal(0, 0.02, (n, 2)) @ [1, 1j]).astype(np.complex64)
    order = generator.permutation(n)
    for step in range(FORCE_STEPS):
        source, target = parts[step % n_parts]
        gaps = z[target] - z[source]
        pull = gaps / (1 + abs(gaps) ** 2) ** 0.5
        move = (_sum_at(source, pull, n) - _sum_at(target, pull, n)) / mass
        # Shifts of a shuffled copy give random pairs without a gather for each.
        shuffled, push = z[order], np.zeros_like(z)
        for shift in generator.integers(1, n, REPELLERS):
            gaps = shuffled - np.roll(shuffled, shift)
            squares = gaps.real**2 + gaps.imag**2
            push += gaps * (1 / ((squares + 0.05) * (1 + squares)))
        move[order] += push
        z += (1 - step / FORCE_STEPS) * move
    return z.astype(complex)


def _by_pivots(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """Classical scaling from the hops to a few far-flung nodes (Brandes and Pich, 2006)."""
    rows, nearest = [], np.full(adjacency.shape[0], np.inf)
    for _ in range(N_PIVOTS):
        rows.append(dijkstra(adjacency, indices=nearest.argmax(), unweighted=True))
        nearest = np.minimum(nearest, rows[-1])
    _, scales, axes = np.linalg.svd(_centered(np.array(rows) ** 2), full_matrices=False)
    return (axes[:2].T * np.sqrt(scales[:2])) @ [1, 1j]


def _centered(squares: np.ndarray) -> np.ndarray:
    squares = squares - squares.mean(axis=-1, keepdims=True)
    return (squares - squares.mean(axis=-2, keepdims=True)) / 2


def _sum_at(rows: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    return np.bincount(rows, values.real, n) + 1j * np.bincount(rows, values.imag, n)
