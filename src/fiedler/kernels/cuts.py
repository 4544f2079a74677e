"""Lowering a cut by moving single nodes."""

import numpy as np


def refine(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, masses: np.ndarray, labels: np.ndarray, sweeps: int
) -> float:
    """Move each node to a neighbour's cluster, if that lowers the sum of the clusters' leaving weight over their mass.

    It changes the labels in place, and returns that sum. No cluster is emptied.
    """
    n_clusters, is_due = labels.max() + 1, np.zeros(len(labels), np.bool_)
    leaving, totals, counts = np.zeros(n_clusters), np.zeros(n_clusters), np.zeros(n_clusters, np.int64)
    for node in range(len(labels)):
        own, outward = labels[node], 0.0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            outward += weights[entry] * (labels[np.uint32(indices[entry])] != own)
        leaving[own], totals[own], counts[own] = leaving[own] + outward, totals[own] + masses[node], counts[own] + 1
        is_due[node] = outward > 0
    ties = np.zeros(n_clusters)
    for step in range(sweeps * len(labels)):
        node = step % len(labels)
        own, mass, first, last = labels[node], masses[node], indptr[node], indptr[node + 1]
        if not is_due[node] or counts[own] == 1 or totals[own] <= mass:
            continue
        degree, is_due[node] = 0.0, False
        for entry in range(first, last):
            ties[labels[np.uint32(indices[entry])]] += weights[entry]
            degree += weights[entry]
        best, best_leaving, own_leaving = own, 0.0, leaving[own] - degree + 2 * ties[own]
        least = leaving[own] / totals[own] * (1 - 1e-9) - own_leaving / (totals[own] - mass)
        for entry in range(first, last):
            other = labels[np.uint32(indices[entry])]
            if other != own and ties[other]:
                after = leaving[other] + degree - 2 * ties[other]
                change = after / (totals[other] + mass) - leaving[other] / totals[other]
                if change < least:
                    best, best_leaving, least = other, after, change
            ties[other] = 0
        if best != own:
            labels[node], leaving[own], leaving[best] = best, own_leaving, best_leaving
            totals[own], totals[best] = totals[own] - mass, totals[best] + mass
            counts[own], counts[best] = counts[own] - 1, counts[best] + 1
            for entry in range(first, last):
                is_due[indices[entry]] = True
    return (leaving / totals).sum()
