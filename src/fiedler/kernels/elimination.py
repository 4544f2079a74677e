"""Approximate Gaussian elimination of a Laplacian (Kyng and Sachdeva, 2016).

Eliminating a node joins all its neighbours to one another. Here that clique is replaced by a random tree
with the same expected weights, so the graph never gains an edge and the factor stays near its size. Pivots
are sums of weights, with no subtraction, so the weakest edge keeps its full relative accuracy.
"""

import numpy as np

from .pattern import Pattern
from .runtime import compiled

# Up to this many neighbours, comparing all pairs costs less than the allocations of a sort.
SHORT_LIST = 32


def eliminate(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, n_nodes: int, keep_last: bool
) -> tuple[Pattern, np.ndarray, np.ndarray, np.ndarray]:
    """The pattern and values of F, pivots p and an order, with L about (I + F)' diag(p) (I + F), for `triangular`.

    Each edge is given once. A pivot is zero exactly where L loses rank. With
    `keep_last`, the last node stays last.
    """
    # Edge e has the halves 2 e and 2 e + 1. Each is listed at one end, and names the other.
    ends = np.stack([target, source], axis=1).ravel()
    if len(weights) != len(source) or (source == target).any():
        raise ValueError("Each edge needs one weight and two different ends.")
    listed, halves = Pattern.from_entries(np.stack([source, target], axis=1).ravel(), ends, (n_nodes, n_nodes))
    candidates = np.random.default_rng(0).permutation(n_nodes - keep_last)
    indptr, indices, values, pivots, order = compiled(_eliminate)(
        listed.indptr, halves, ends.astype(np.int32), weights.astype(np.float64), candidates
    )
    return Pattern(indptr, indices, listed.shape), values, pivots, order


def _eliminate(
    starts: np.ndarray, halves: np.ndarray, ends: np.ndarray, weights: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, ...]:
    n_nodes, n_free, state = len(starts) - 1, len(candidates), np.uint64(1)
    # Each node has a linked list of halves. A removed edge has weight zero, and a new one reuses its halves.
    degrees, first, following = np.diff(starts), np.full(n_nodes, -1), np.full(len(ends), -1)
    for node in range(n_nodes):
        for half in halves[starts[node] : starts[node + 1]]:
            following[half], first[node] = first[node], half

    indptr, pivots, order = np.zeros(n_nodes + 1, np.int64), np.zeros(n_nodes), np.arange(n_nodes)
    indices, values = np.empty(len(ends), np.int32), np.empty(len(ends))
    place, slots, by_weight = np.full(n_nodes, -1), np.empty(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    merged, tails = np.empty(n_nodes), np.empty(n_nodes + 1)
    taken, waiting = np.arange(n_nodes) >= n_free, [0][:0]
    cursor, limit = len(candidates), 0

    for step in range(n_free):
        # Low degrees go first, in sweeps over the lowest quarter. A node left with two edges or fewer goes at
        # once, since that is exact: so trees and paths are factorised exactly.
        while not waiting:
            if cursor == len(candidates):
                candidates, cursor = candidates[~taken[candidates]], 0
                limit = np.sort(degrees[candidates])[len(candidates) // 4]
            if not taken[candidates[cursor]] and degrees[candidates[cursor]] <= limit:
                taken[candidates[cursor]] = True
                waiting.append(candidates[cursor])
            cursor += 1
        order[step] = waiting.pop()

        count, half = 0, first[order[step]]
        while half >= 0:
            if weights[half // 2] > 0:
                if place[ends[half]] < 0:
                    place[ends[half]], slots[count], merged[count] = count, half, 0.0
                    count += 1
                merged[place[ends[half]]] += weights[half // 2]
                weights[half // 2] = 0
                degrees[ends[half]] -= 1
            half = following[half]
        offset = indptr[step]
        indptr[step + 1 : step + 3] = offset + count
        if offset + count > len(indices):
            indices, values = np.concatenate((indices, indices)), np.concatenate((values, values))

        if count > SHORT_LIST:
            by_weight[:count] = np.argsort(merged[:count], kind="mergesort")
        else:
            for k in range(count):
                rank = 0
                for j in range(count):
                    rank += (merged[j] < merged[k]) | ((merged[j] == merged[k]) & (j < k))
                by_weight[rank] = k
        tails[count] = 0.0
        for k in range(count - 1, -1, -1):
            tails[k] = tails[k + 1] + merged[by_weight[k]]
        pivots[step] = tails[0]
        for k in range(count):
            neighbor = ends[slots[by_weight[k]]]
            indices[offset + k], values[offset + k], place[neighbor] = neighbor, -merged[by_weight[k]] / tails[0], -1

        # Lightest first, each neighbour is joined to a heavier one, drawn in proportion to its weight.
        # Three neighbours get their whole triangle, which is exact and still adds no edge.
        for k in range(3 if count == 3 else count - 1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's generator
            draw = (state >> np.uint64(11)) * 2.0**-53 * tails[k + 1]
            low, high = k + 1, count - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if tails[middle] > draw else (low, middle - 1)
            partner = (k + 1) % 3 if count == 3 else low
            share = merged[by_weight[partner]] if count == 3 else tails[k + 1]
            half, other = slots[by_weight[k]], indices[offset + partner]
            ends[half ^ 1], following[half], first[other] = other, first[other], half
            weights[half // 2] = max(merged[by_weight[k]] * (share / tails[0]), 1e-300)
            degrees[ends[half]] += 1
            degrees[other] += 1
        for neighbor in indices[offset : offset + count]:
            if degrees[neighbor] <= 2 and not taken[neighbor]:
                taken[neighbor] = True
                waiting.append(neighbor)
    return indptr, indices[: indptr[-1]], values[: indptr[-1]].copy(), pivots, order
