"""The handwritten digits that scikit-learn ships (Alpaydin and Kaynak, 1998), on a neighbour graph."""

import numpy as np

from ...graph import Graph
from ..node_data import NodeData

NEIGHBORS, TRAIN_PER_CLASS, VAL_PER_CLASS = 10, 3, 10


def load() -> NodeData:
    """Each image is joined to its nearest neighbours. The split is drawn once, with a fixed seed."""
    # scikit-learn takes half a second to import, which the other data sets need not pay.
    from sklearn.datasets import load_digits
    from sklearn.neighbors import kneighbors_graph

    pixels, labels = load_digits(return_X_y=True)
    generator = np.random.default_rng(0)
    rank = np.empty(len(labels), int)
    for digit in range(10):
        rank[labels == digit] = generator.permutation(np.count_nonzero(labels == digit))
    train, test = rank < TRAIN_PER_CLASS, rank >= TRAIN_PER_CLASS + VAL_PER_CLASS
    nearest = kneighbors_graph(pixels, NEIGHBORS)
    return NodeData(Graph(nearest.maximum(nearest.T)), pixels, labels, train, ~(train | test), test)
