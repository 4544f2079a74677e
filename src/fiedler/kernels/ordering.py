"""Serial passes that put some of a graph's nodes in a new order."""

import numpy as np


def row_lengths(indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    lengths = np.zeros(len(is_kept), np.int64)
    for node in nodes:
        count = 0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            count += is_kept[np.uint32(indices[entry])]
        lengths[node] = count
    return lengths


def breadth_first(indptr: np.ndarray, indices: np.ndarray, is_kept: np.ndarray, widest: int) -> np.ndarray:
    """The kept nodes, or none as soon as more than `widest` are waiting."""
    is_new, queue, head, tail = is_kept.copy(), np.empty(len(is_kept) + 1, np.int32), 0, 0
    for first in range(len(is_kept)):
        queue[tail] = first
        tail, is_new[first] = tail + is_new[first], False
        while head < tail:
            if tail - head > widest:
                return queue[:0]
            for entry in range(np.uint64(indptr[queue[head]]), np.uint64(indptr[queue[head] + 1])):
                other = np.uint32(indices[entry])
                queue[np.uint32(tail)] = other
                tail, is_new[other] = tail + is_new[other], False
            head += 1
    return queue[:tail]


def longest_first(nodes: np.ndarray, lengths: np.ndarray, window: int) -> np.ndarray:
    """A stable counting sort within each window. Rows of 255 entries or more count as equal."""
    order, starts = np.empty(len(nodes), np.int32), np.empty(257, np.int64)
    for first in range(0, len(nodes), window):
        starts[:] = 0
        for node in nodes[first : first + window]:
            starts[256 - min(lengths[node], 255)] += 1
        for key in range(256):
            starts[key + 1] += starts[key]
        for node in nodes[first : first + window]:
            key = 255 - min(lengths[node], 255)
            order[first + starts[key]] = node
            starts[key] += 1
    return order


def renumber(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    new_indices: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    """Write the rows of `order`, without the columns whose place is negative. `new_weights` may be empty."""
    place = 0
    for node in order:
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            column = places[np.uint32(indices[entry])]
            if column >= 0:
                new_indices[np.uint64(place)] = column
                if len(new_weights):
                    new_weights[np.uint64(place)] = weights[entry]
                place += 1
