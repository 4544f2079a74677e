"""Vectors that give each node the number of its group."""

import numpy as np
from numpy.typing import ArrayLike


def whole_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """A checked int64 copy of a vector of numbers from 0."""
    numbers = np.asarray(values)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a vector of integers, not {numbers.dtype} of shape {numbers.shape}.")
    numbers = numbers.astype(np.int64)
    if numbers.min(initial=0) < 0:
        raise ValueError(f"{name} may not be negative, but entry {numbers.argmin():,} is {numbers.min()}.")
    return numbers


def check_clusters(clusters: ArrayLike, n_nodes: int) -> np.ndarray:
    labels = whole_numbers(clusters, "clusters")
    if len(labels) != n_nodes:
        raise ValueError(f"clusters must have a number for each of the {n_nodes:,} nodes, but has {len(labels):,}.")
    return labels


def count_groups(labels: np.ndarray) -> int:
    return int(labels.max(initial=-1)) + 1


def by_first_member(labels: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, in the order in which they first occur."""
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[labels]


def ranks_within(labels: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Each member's place in its own group: by the keys, the last one first, and then by position."""
    order, sizes, ranks = np.lexsort((*keys, labels)), np.bincount(labels), np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks
