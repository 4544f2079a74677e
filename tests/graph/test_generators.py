import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fiedler as fd


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("path", [1], nx.path_graph(1)),
        ("path", [7], nx.path_graph(7)),
        ("ring", [3], nx.cycle_graph(3)),
        ("ring", [8], nx.cycle_graph(8)),
        ("grid", [3, 5], nx.grid_2d_graph(3, 5)),
        ("grid", [1, 4], nx.path_graph(4)),
        ("block_model", [[3, 1, 4], 0, 1], nx.complete_multipartite_graph(3, 1, 4)),
        ("block_model", [[3, 1, 4], 1, 1], nx.complete_graph(8)),
        ("block_model", [[3, 2], 0, 0], nx.empty_graph(5)),
    ],
)
def test_generators_equal_networkx(name, arguments, expected):
    graph = getattr(fd.generators, name)(*arguments)
    np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(expected, sorted(expected)))
    assert graph.changes.describe() == []


def test_each_pair_of_a_block_model_has_its_probability():
    blocks, draws = np.repeat([0, 1, 2], [3, 1, 4]), 400
    shares = sum(fd.generators.block_model([3, 1, 4], 0.7, 0.2, seed).adjacency for seed in range(draws)) / draws
    expected = np.where(blocks[:, None] == blocks, 0.7, 0.2) * (1 - np.eye(8))
    np.testing.assert_allclose(shares.toarray(), expected, atol=0.09)


def test_a_block_model_visits_neither_all_pairs_of_nodes_nor_of_blocks():
    graph = fd.generators.block_model([10] * 50_000, 0.1, 1e-6)
    assert graph.n_edges == pytest.approx(50_000 * 45 * 0.1 + 500_000**2 / 2 * 1e-6, rel=0.01)


def test_a_seed_fixes_the_graph():
    for make in (lambda seed: fd.generators.sensor(40, seed)[0], lambda s: fd.generators.block_model([40], 0.2, 0, s)):
        assert (make(1).adjacency != make(1).adjacency).nnz == 0
        assert (make(1).adjacency != make(2).adjacency).nnz > 0


@pytest.mark.parametrize(("n_dimensions", "offset"), [(2, 0), (40, 0), (40, 1e7)])
def test_neighbors_equal_a_search_of_all_pairs(rng, n_dimensions, offset):
    points = rng.random((60, n_dimensions)) + offset
    distances = cdist(points, points) + np.diag(np.full(60, np.inf))
    near = distances <= np.sort(distances)[:, [3]]
    expected = (near | near.T) * np.exp(-((distances / distances[near].mean()) ** 2))
    np.testing.assert_allclose(fd.nearest_neighbor_graph(points, 4).adjacency.toarray(), expected, rtol=1e-9)
    np.testing.assert_array_equal(fd.nearest_neighbor_graph(points, 4, "binary").adjacency.toarray(), near | near.T)


@pytest.mark.parametrize("points", [np.zeros((9, 2)), np.repeat(np.eye(20), 3, axis=0), np.c_[[*range(200), 1e9]]])
def test_equal_points_and_outliers_keep_their_neighbors(points):
    graph = fd.nearest_neighbor_graph(points.astype(np.float32), 3)
    assert np.diff(graph.adjacency.indptr).min() >= 3
    assert (graph.adjacency.dtype, graph.changes.describe()) == (np.float32, [])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fd.generators.path(2.5), "whole number"),
        (lambda: fd.generators.ring(2), "from 3"),
        (lambda: fd.generators.grid(-2, -2), "rows"),
        (lambda: fd.generators.block_model([4], 1.5, 0), "p_in"),
        (lambda: fd.nearest_neighbor_graph(np.eye(3), 3), "below the 3 points"),
        (lambda: fd.nearest_neighbor_graph([1, 2, 3], 1), "shape"),
        (lambda: fd.nearest_neighbor_graph([[0], [np.nan]], 1), "row 1"),
        (lambda: fd.nearest_neighbor_graph(np.eye(3), 1, "cosine"), "Unknown weights"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
