"""The inputs of the benchmarks."""

import functools
import os
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

import fiedler as fd

CITATION = ("cora", "citeseer", "pubmed")


def load(name):
    return large() if name == "large" else fd.datasets.load(name)


def heavy_tailed(n_nodes, n_edges):
    generator = np.random.default_rng(1)
    popularity = generator.permutation((np.arange(n_nodes) + 10.0) ** -0.7)
    source, target = generator.choice(n_nodes, (2, n_edges), p=popularity / popularity.sum())
    return fd.Graph.from_edges(source, target, nodes=np.arange(n_nodes))


def large(n_nodes=170_000, n_edges=1_200_000, n_features=128, n_classes=40):
    """The sizes and split of ogbn-arxiv, with heavy-tailed degrees and ids in no useful order."""
    generator = np.random.default_rng(0)
    graph = heavy_tailed(n_nodes, n_edges)
    features = generator.standard_normal((n_nodes, n_features), dtype=np.float32)
    labels = features[:, :n_classes].argmax(axis=1)
    splits = np.split(generator.permutation(n_nodes), [int(0.54 * n_nodes), int(0.72 * n_nodes)])
    return fd.NodeData(graph, features, labels, *splits)


def mesh(n_nodes):
    """A triangulation of random points in the plane, in no useful order."""
    corners = Delaunay(np.random.default_rng(0).random((n_nodes, 2))).simplices
    return fd.Graph.from_edges(corners.ravel(), np.roll(corners, 1, axis=1).ravel())


def neighbors(n_nodes, n_dimensions):
    return fd.nearest_neighbor_graph(np.random.default_rng(0).random((n_nodes, n_dimensions)), 10)


def published(*path):
    return fd.read_graph(Path(os.environ["FIEDLER_DATA"], *path))


FOR_ANALYSIS = {
    "facebook": lambda: published("musae_facebook", "facebook_edges.csv"),
    "slashdot": lambda: published("snap", "soc-Slashdot0902.txt.gz"),
    "social-1M": lambda: heavy_tailed(10**6, 5 * 10**6),
    "communities-60k": lambda: fd.generators.block_model([2000] * 30, 6e-3, 4e-5, random_state=0),
    "grid-10k": lambda: fd.generators.grid(100, 100),
    "mesh-500k": lambda: mesh(500_000),
    "2d-100k": lambda: neighbors(100_000, 2),
    "3d-100k": lambda: neighbors(100_000, 3),
    "10d-30k": lambda: neighbors(30_000, 10),
}


@functools.cache
def for_analysis(name):
    return fd.largest_component(FOR_ANALYSIS[name]())
