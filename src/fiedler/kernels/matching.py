"""Greedy ways to group a graph's nodes: in pairs, and around centres."""

import numpy as np

from .runtime import compiled

# An edge is strong if it has more than this share of the weight of its node's strongest.
STRONG = 0.4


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


def aggregate(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each node's group: a node and its strong neighbours, if all are free (Vanek et al., 1996).

    A node that is left joins its strongest neighbour that has a group. Loops are ignored.
    """
    groups, count = np.full(len(indptr) - 1, -1, np.int32), 0
    for node in range(len(groups)):
        if groups[node] < 0:
            strongest, taken = 0.0, 0.0
            for entry in range(indptr[node], indptr[node + 1]):
                strongest = max(strongest, weights[entry] * (indices[entry] != node))
                taken = max(taken, weights[entry] * (groups[indices[entry]] >= 0))
            if taken <= STRONG * strongest:
                for entry in range(indptr[node], indptr[node + 1]):
                    if weights[entry] > STRONG * strongest:
                        groups[indices[entry]] = count
                groups[node], count = count, count + 1
    joined = groups.copy()
    for node in range(len(groups)):
        if groups[node] < 0:
            strongest = 0.0
            for entry in range(indptr[node], indptr[node + 1]):
                if groups[indices[entry]] >= 0 and weights[entry] > strongest:
                    joined[node], strongest = groups[indices[entry]], weights[entry]
    return joined
