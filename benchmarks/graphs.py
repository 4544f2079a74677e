"""The inputs of the benchmarks."""

import numpy as np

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
