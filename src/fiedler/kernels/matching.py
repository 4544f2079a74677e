"""Greedy matching of a graph's nodes."""

import numpy as np

from .runtime import compiled


def match(indptr: np.ndarray, indices: np.ndarray, scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Visit the nodes in order, and pair each free one with its free neighbour of the highest score.

    Returns the earlier node of each node's pair, or the node itself if it stays alone.
    """
    return compiled(_match)(indptr.astype(np.int64), indices.astype(np.int32), scores, order)


def _match(indptr: np.ndarray, indices: np.ndarray, scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    leaders = np.full(len(order), -1)
    for node in order:
        if leaders[node] >= 0:
            continue
        partner, best = node, -1.0
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if other != node and leaders[other] < 0 and scores[entry] > best:
                partner, best = other, scores[entry]
        leaders[node] = leaders[partner] = min(node, partner)
    return leaders
