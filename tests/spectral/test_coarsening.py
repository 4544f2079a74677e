import numpy as np
import pytest
import scipy.sparse

import fiedler as fd
from tests.support import awkward_graphs, path


def joined(graphs):
    return fd.Graph(scipy.sparse.block_diag([graph.adjacency for graph in graphs]))


def assert_partition(graph, clusters):
    """Every number is used, in order of first node, and no cluster spans components."""
    numbers, first = np.unique(clusters, return_index=True)
    assert clusters.shape == (graph.n_nodes,)
    assert numbers.tolist() == list(range(len(numbers)))
    assert (np.diff(first) > 0).all()
    assert (fd.components(graph)[first][clusters] == fd.components(graph)).all()


def dense_graclus(adjacency, levels, seed):
    clusters = np.arange(len(adjacency))
    for level in range(levels):
        degrees, pairs = adjacency.sum(1), np.full(len(adjacency), -1)
        for i in np.argsort(degrees if level else np.random.default_rng(seed).random(len(degrees))):
            if pairs[i] < 0:
                free = [j for j in np.flatnonzero(adjacency[i]) if j != i and pairs[j] < 0]
                j = max(free, key=lambda j: adjacency[i, j] * (1 / degrees[i] + 1 / degrees[j]), default=i)
                pairs[[i, j]] = min(i, j)
        pairs = np.unique(pairs, return_inverse=True)[1]
        omega = np.eye(pairs.max() + 1)[pairs]
        adjacency, clusters = omega.T @ adjacency @ omega, pairs[clusters]
    return clusters


@pytest.mark.parametrize("seed", range(5))
def test_graclus_and_coarsen_follow_their_dense_definitions(seed):
    rng = np.random.default_rng(seed)
    adjacency = np.triu(rng.random((50, 50)) * (rng.random((50, 50)) < 0.1) + path(50).adjacency * rng.random(50), 1)
    graph, adjacency = fd.Graph(adjacency), adjacency + adjacency.T
    clusters = fd.graclus(graph, 3, seed)
    assert clusters.tolist() == dense_graclus(adjacency, 3, seed).tolist()
    omega = np.eye(clusters.max() + 1)[clusters]
    expected = omega.T @ adjacency @ omega
    np.testing.assert_allclose(fd.coarsen(graph, clusters).adjacency.toarray(), expected - np.diag(expected.diagonal()))


def test_graclus_keeps_components_apart():
    graph = joined([path(3), path(2), fd.Graph([[0]])])
    for seed in range(50):
        assert fd.graclus(graph, 3, seed).tolist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    "cluster", [lambda g: fd.graclus(g, 2), *(lambda g, p=p: fd.spectral_coarsening(g, p) for p in (1, 3, 10))]
)
def test_clusters_are_the_same_alone_and_joined(cluster):
    graphs = [*awkward_graphs().values(), fd.generators.ring(60)] * 2
    whole = joined(graphs)
    together = cluster(whole)
    assert_partition(whole, together)
    for graph, part in zip(graphs, np.split(together, np.cumsum([g.n_nodes for g in graphs])), strict=False):
        assert (part - part[0]).tolist() == cluster(graph).tolist()


@pytest.mark.parametrize("n_cliques", [6, 250])
def test_spectral_coarsening_finds_a_ring_of_cliques(n_cliques, rng):
    adjacency = (
        scipy.sparse.block_diag([np.ones((10, 10))] * n_cliques) + 0.1 * fd.generators.ring(10 * n_cliques).adjacency
    )
    order = rng.permutation(10 * n_cliques)
    clusters = fd.spectral_coarsening(fd.Graph(adjacency).subgraph(order))
    assert len(set(zip(clusters, order // 10, strict=True))) == n_cliques == clusters.max() + 1


@pytest.mark.parametrize("pool_size", [7, 900, 5000])
def test_every_component_gets_its_share_of_clusters(pool_size, rng):
    star = fd.Graph.from_edges(np.zeros(1100, int), np.arange(1, 1101))
    graph = joined([path(13), star, fd.Graph.from_edges(*rng.integers(2000, size=(2, 2500)))])
    clusters, labels = fd.spectral_coarsening(graph, pool_size), fd.components(graph)
    assert_partition(graph, clusters)
    counts = np.bincount(labels[np.unique(clusters, return_index=True)[1]])
    assert counts.tolist() == np.maximum(1, np.bincount(labels) // pool_size).tolist()
    assert (clusters[13:1114] - clusters[13]).tolist() == fd.spectral_coarsening(star, pool_size).tolist()


@pytest.mark.parametrize(
    ("clusters", "message"), [([0, 1], "each of the 3 nodes"), ([0, -1, 1], "entry 1 is -1"), ([0.0, 1, 1], "integers")]
)
def test_bad_clusters_are_named(clusters, message):
    with pytest.raises(ValueError, match=message):
        fd.coarsen(path(3), clusters)
