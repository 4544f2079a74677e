"""Graphs of awkward shapes."""

import functools

import numpy as np
import scipy.spatial

import fiedler as fd
from fiedler.data import stratified_splits


def roads(n_nodes):
    """A planar mesh with about three roads at each junction, weighted by their shortness, with ids in no order."""
    rng = np.random.default_rng(0)
    points = rng.random((n_nodes, 2))
    corners = scipy.spatial.Delaunay(points).simplices
    source, target = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    lengths = np.linalg.norm(points[source] - points[target], axis=1) * np.sqrt(n_nodes)
    kept = (source < target) & (rng.random(len(source)) < 0.6) & (lengths < 4)
    whole = fd.Graph.from_edges(source[kept], target[kept], 1 / (1 + lengths[kept]))
    return fd.Graph(fd.largest_component(whole).adjacency)


def pieces(count):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 12, count)
    starts = np.repeat(sizes.cumsum() - sizes, sizes)
    nodes = np.arange(len(starts))
    earlier = starts + (rng.random((2, len(nodes))) * (nodes - starts)).astype(int)
    return fd.Graph.from_edges(np.tile(nodes, 2), earlier.ravel(), nodes=nodes)


MEDIUM, LARGE = "roads, 5k", "roads, 50k"
GRAPHS = {
    "roads, 100": lambda: roads(100),
    MEDIUM: lambda: roads(5_000),
    LARGE: lambda: roads(50_000),
    "star, 10k": lambda: fd.Graph.from_edges(np.zeros(9_999, int), np.arange(1, 10_000)),
    "dense, 700": lambda: fd.Graph(np.triu(np.random.default_rng(0).random((700, 700)) < 0.5)),
    "3k pieces": lambda: pieces(3_000),
}


@functools.cache
def load(name):
    return GRAPHS[name]()


def signals(graph, width=7, dtype=np.float64):
    return np.random.default_rng(0).standard_normal((graph.n_nodes, width)).astype(dtype)


def labelled(graph):
    """32 features, and 4 classes that depend on a node's own features and its neighbours'."""
    x = signals(graph, 32, np.float32)
    labels = (x[:, :4] + graph.adjacency @ x[:, :4] / np.maximum(graph.degrees, 1)[:, None]).argmax(1)
    return fd.NodeData(graph, x, labels, **stratified_splits(labels))
