"""Serial passes over an adjacency matrix's compressed rows, in memory or mapped. `weights` is None if all are 1."""

import numpy as np


def add_diagonal(indptr: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
    """Each row's own column goes before the first one that is larger."""
    for row in range(len(indptr) - 1):
        own = indptr[row]
        while own < indptr[row + 1] and indices[own] < row:
            own += 1
        for entry in range(indptr[row], indptr[row + 1]):
            out[entry + row + (entry >= own)] = indices[entry]
        out[own + row] = row


def scale(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    left: np.ndarray,
    right: np.ndarray,
    factor: float,
    diagonal: np.ndarray | None,
    out: np.ndarray,
) -> None:
    """The values of diag(diagonal) + factor diag(left) A diag(right), in the places that `add_diagonal` gives."""
    for row in range(len(indptr) - 1):
        own, shift = indptr[row + 1], 0
        if diagonal is not None:
            own, shift = indptr[row], row
            while own < indptr[row + 1] and indices[own] < row:
                own += 1
            out[own + row] = diagonal[row]
        for entry in range(indptr[row], indptr[row + 1]):
            weight = factor if weights is None else factor * weights[entry]
            out[entry + shift + (entry >= own)] = weight * (left[row] * right[indices[entry]])


def neighbor_sums(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, x: np.ndarray) -> np.ndarray:
    sums = np.empty(len(indptr) - 1)
    for row in range(len(sums)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += x[indices[entry]] * (1.0 if weights is None else weights[entry])
        sums[row] = total
    return sums


def component_roots(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The first node of each node's component, by union-find with path halving. No parent is after its child."""
    parents = np.arange(len(indptr) - 1, dtype=np.int32)
    for row in range(len(parents)):
        own = row
        for other in indices[indptr[row] : indptr[row + 1]]:
            if other < row:
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                parents[max(own, other)] = own = min(own, other)
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]
    return parents


def triangles(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """How many each node is in. Of an edge's two ends, only the one with fewer neighbours has them scanned."""
    counts, marks = np.zeros(len(indptr) - 1), np.full(len(indptr) - 1, -1, np.int32)
    for row in range(len(counts)):
        own = indices[indptr[row] : indptr[row + 1]]
        for other in own:
            marks[other] = row
        for other in own:
            theirs = indices[indptr[other] : indptr[other + 1]]
            if len(theirs) < len(own) or (len(theirs) == len(own) and other < row):
                shared = 0
                for place in range(len(theirs)):
                    shared += marks[np.uint32(theirs[place])] == row
                counts[row] += shared / 2
                counts[other] += shared / 2
    return counts
