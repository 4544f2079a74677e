"""Two ways from eigenvectors to clusters. scikit-learn's take longer to import than most graphs take to cluster."""

import numpy as np

from ..kernels import dense
from ..kernels.runtime import compiled

# The centres are sought in a sample with this many points for each, from several starts.
SAMPLE, N_STARTS, MAX_STEPS, LAST_STEPS = 200, 6, 25, 3


def by_pivots(points: np.ndarray) -> np.ndarray:
    """A cluster for each column, around the points that a pivoted QR picks (Damle, Minden and Ying, 2019)."""
    points = (points / abs(points).max()).astype(np.float32)
    lengths, rows = np.einsum("ij,ij->i", points, points), []
    for _ in range(points.shape[1]):
        rows.append(int(lengths.argmax()))
        direction = np.linalg.qr(points[rows].T)[0][:, -1]
        lengths -= np.einsum("ij,j->i", points, direction) ** 2
    left, _, right = np.linalg.svd(points[rows].T)
    return abs(dense.product(points, left @ right)).argmax(axis=1)


def k_means(points: np.ndarray, k: int, random_state: int | None) -> np.ndarray:
    """Each point's cluster. Every cluster has a point, if there are k different ones."""
    generator, points = np.random.default_rng(random_state), (points / abs(points).max()).astype(np.float32)
    sample, weights = points, np.ones(len(points))
    if len(points) > SAMPLE * k:
        # Far points are drawn more often and count for less, so that no small cluster is missed (Bachem et al., 2018).
        gaps = _gaps(points, points.mean(axis=0))
        chances = (gaps / gaps.sum() + 1 / len(points)).cumsum()
        rows = np.searchsorted(chances, np.linspace(0, chances[-1], SAMPLE * k, endpoint=False))
        sample, weights = points[rows], 1 / (gaps[rows] / gaps.sum() + 1 / len(points))
    runs = [_lloyd(sample, weights, _start(sample, weights, k, generator), MAX_STEPS) for _ in range(N_STARTS)]
    return _lloyd(points, np.ones(len(points)), min(runs, key=lambda run: run[0])[1], LAST_STEPS)[2]


def _gaps(points: np.ndarray, center: np.ndarray) -> np.ndarray:
    offsets = points - center
    return np.einsum("ij,ij->i", offsets, offsets).astype(np.float64)


def _start(points: np.ndarray, weights: np.ndarray, k: int, generator: np.random.Generator) -> np.ndarray:
    """k-means++: each centre is the best of three that are drawn by their squared distance from the others."""
    centers, gaps = [], np.full(len(points), 4.0 * points.shape[1])
    for _ in range(k):
        chances = (gaps * weights).cumsum()
        rows = np.searchsorted(chances, generator.random(3) * chances[-1])
        options = [(np.minimum(gaps, _gaps(points, points[row])), row) for row in rows]
        gaps, row = min(options, key=lambda option: (option[0] * weights).sum())
        centers.append(points[row])
    return np.array(centers)


def _lloyd(
    points: np.ndarray, weights: np.ndarray, centers: np.ndarray, most: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """The cost, less a constant, with the centres and each point's cluster."""
    labels, cost = np.empty(len(points), np.intp), np.inf
    for _ in range(most):
        scores = dense.product(points, np.ascontiguousarray(-2 * centers.T), np.square(centers).sum(axis=1)[None])
        before, cost = cost, compiled(_move_centers)(points, weights, scores, centers, labels)
        if before - cost <= 1e-4 * abs(cost):
            break
    return cost, centers, labels


def _move_centers(
    points: np.ndarray, weights: np.ndarray, scores: np.ndarray, centers: np.ndarray, labels: np.ndarray
) -> float:
    sums, totals, cost = np.zeros(centers.shape), np.zeros(len(centers)), 0.0
    for row in range(len(points)):
        label, least = 0, scores[row, 0]
        for other in range(1, len(centers)):
            label, least = other if scores[row, other] < least else label, min(least, scores[row, other])
        labels[row], cost = label, cost + weights[row] * least
        totals[label] += weights[row]
        for column in range(points.shape[1]):
            sums[label, column] += weights[row] * points[row, column]
    for label in range(len(centers)):
        for column in range(points.shape[1] if totals[label] else 0):
            centers[label, column] = sums[label, column] / totals[label]
    return cost
