"""Components, interpolation and smoothness."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse.csgraph import connected_components

import fiedler as fd
from fiedler.spectral.factorization import Factorization
from tests.support import awkward_graphs, path

GRAPHS = awkward_graphs()
NAN = np.nan


def spectral_components(graph, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(fd.Graph, "_component_groups")
        return fd.components(graph, "spectral")


def test_null_space_components_match_scipy_on_random_graphs(rng, monkeypatch):
    for n_nodes in [0, 1, 2, *rng.integers(3, 400, 40), 30_000]:
        n_edges = int(n_nodes * rng.uniform(0, 2))
        ends, weights = rng.integers(max(n_nodes, 1), size=(2, n_edges)), 10 ** rng.uniform(-300, 10, n_edges)
        graph = fd.Graph.from_edges(*ends, weights, nodes=np.arange(n_nodes))
        labels, (count, expected) = spectral_components(graph, monkeypatch), connected_components(graph.adjacency)
        assert len(set(zip(labels, expected, strict=True))) == count == len(set(labels))
        assert (np.diff(np.bincount(labels)) <= 0).all()
        np.testing.assert_array_equal(labels, fd.components(graph))


def test_null_space_components_of_a_very_long_broken_path(monkeypatch):
    kept = np.delete(np.arange(999_999), 599_999)
    assert np.bincount(spectral_components(fd.Graph.from_edges(kept, kept + 1), monkeypatch)).tolist() == [
        600_000,
        400_000,
    ]


def test_an_unresolved_null_space_raises(monkeypatch):
    monkeypatch.setattr(Factorization, "solve", lambda self, b: np.zeros_like(b))
    with pytest.raises(fd.ConvergenceError, match="could not be resolved"):
        fd.components(path(5), "spectral")


@pytest.mark.parametrize(
    ("name", "count", "largest", "splits"),
    [
        ("cora", 78, 2485, [122, 459, 915]),
        ("citeseer", 438, 2120, [80, 328, 663]),
        ("pubmed", 1, 19717, [60, 500, 1000]),
    ],
)
def test_citation_graphs(data_folder, name, count, largest, splits):
    data = fd.datasets.load(name)
    labels, part = fd.components(data.graph, "spectral"), fd.largest_component(data, "spectral")
    np.testing.assert_array_equal(labels, fd.components(data.graph))
    assert (labels.max() + 1, part.graph.n_nodes) == (count, largest)
    assert [len(rows) for rows in part.splits.values()] == splits


def test_the_largest_component_of_data_keeps_everything_by_id():
    graph = fd.Graph.from_edges(["a", "b", "d"], ["c", "d", "e"], [1, 2, 3])
    part = fd.largest_component(fd.NodeData(graph, np.arange(5)[:, None], [0, 1, 0, 2, 3], [0, 4], [2], [3]))
    assert (part.graph.nodes.tolist(), part.graph.edges[2].tolist()) == (["b", "d", "e"], [2, 3])
    assert (part.features.ravel().tolist(), part.labels.tolist()) == ([1, 3, 4], [1, 2, 3])
    assert [rows.tolist() for rows in part.splits.values()] == [[2], [], [1]]


def test_interpolation_matches_a_dense_solve(rng):
    for _ in range(10):
        graph = fd.largest_component(
            fd.Graph.from_edges(*rng.integers(150, size=(2, 500)), 10 ** rng.uniform(-3, 3, 500))
        )
        matrix, x = graph.laplacian().toarray(), 280 + rng.standard_normal((graph.n_nodes, 5))
        x[rng.random((graph.n_nodes, 3))[:, [0, 0, 1, 2, 0]] < 0.8] = NAN
        for before, after in zip(x.T, fd.interpolate(graph, x).T, strict=True):
            free = np.isnan(before)
            expected = scipy.linalg.solve(matrix[free][:, free], -matrix[free][:, ~free] @ before[~free])
            np.testing.assert_allclose(after[free], expected, rtol=0, atol=1e-7)
            np.testing.assert_array_equal(after[~free], before[~free])


def test_elimination_is_exact_while_nodes_have_three_neighbours(rng):
    graph = fd.Graph(np.triu(rng.random((4, 4))))
    x = rng.random((4, 3))
    solved = Factorization.approximate(graph.adjacency).solve(graph.laplacian() @ x)
    np.testing.assert_allclose(solved - solved[0], x - x[0], atol=1e-12)


@pytest.mark.parametrize("width", [1, 3, 7, 70])
def test_interpolation_along_a_path_is_linear(rng, width):
    x = np.full((50, width), NAN)
    x[[0, -1]] = rng.random((2, width))
    np.testing.assert_allclose(fd.interpolate(path(50), x), np.linspace(x[0], x[-1], 50), atol=1e-9)


def test_interpolation_leaves_only_components_without_values():
    graph = fd.Graph.from_edges([0, 1, 3], [1, 2, 4])
    filled = fd.interpolate(graph, np.array([[0, NAN, 2, NAN, NAN], [NAN] * 5, [7, NAN, NAN, NAN, 7]], np.float32).T)
    np.testing.assert_array_equal(filled.T, [[0, 1, 2, NAN, NAN], [NAN] * 5, [7] * 5])
    assert filled.dtype == np.float32


@pytest.mark.parametrize("weak", [1e-8, 1e-15, 1e-30])
def test_a_cluster_on_very_weak_links_takes_their_weighted_mean(rng, weak):
    matrix = np.zeros((42, 42))
    matrix[2:, 2:] = rng.random((40, 40))
    matrix[0, 5], matrix[1, 9] = weak, 3 * weak
    fill = partial(fd.interpolate, fd.Graph(matrix), [0, 4] + [NAN] * 40)
    if weak > 1e-20:
        np.testing.assert_allclose(fill()[2:], 3, rtol=1e-6)
    else:  # Beyond float64, it must say so.
        with pytest.raises(fd.ConvergenceError):
            fill()


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("name", GRAPHS)
def test_smoothness_is_the_quadratic_form(rng, name, laplacian):
    graph = GRAPHS[name]
    x = rng.standard_normal((graph.n_nodes, 2, 20))
    expected = np.einsum("iab,ij,jab->ab", x, graph.laplacian(laplacian).toarray(), x)
    np.testing.assert_allclose(fd.smoothness(graph, x, laplacian), expected)
    np.testing.assert_allclose(fd.smoothness(graph, x, laplacian, per_node=True).sum(axis=0), expected)
    np.testing.assert_allclose((fd.gradient(graph, x, laplacian) ** 2).sum(axis=0), expected)


def test_an_offset_costs_smoothness_no_digits():
    result = fd.smoothness(path(3), np.array([1, 2, 4], np.float32) + 1e6)
    assert (result, result.dtype) == (5, np.float32)
