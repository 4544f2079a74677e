import pickle

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import laplacian

import fiedler as fd
from tests.support import awkward_graphs, path

GRAPHS = awkward_graphs()


@pytest.mark.parametrize("name", GRAPHS)
def test_laplacians_match_scipy(name):
    graph = GRAPHS[name]
    dense = graph.adjacency.toarray()
    degrees = dense.sum(axis=1, keepdims=True)
    assert isinstance(graph.laplacian(), scipy.sparse.csr_array)
    np.testing.assert_allclose(graph.laplacian().toarray(), laplacian(dense), atol=1e-13)
    np.testing.assert_allclose(graph.laplacian("normalized").toarray(), laplacian(dense, normed=True), atol=1e-15)
    walk = laplacian(dense) / np.where(degrees > 0, degrees, 1)
    np.testing.assert_allclose(graph.laplacian("random-walk").toarray(), walk, atol=1e-15)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.float32, np.float64])
def test_every_matrix_format_gives_the_same_graph(form, dtype):
    star = np.zeros((201, 201), dtype)
    star[0, 1:] = 1
    graph = fd.Graph(scipy.sparse.csr_matrix(star).asformat(form))
    assert (graph.n_edges, graph.laplacian()[0, 0]) == (200, 200)
    assert graph.laplacian().dtype == (np.float32 if dtype == np.float32 else np.float64)


def test_changes_are_recorded():
    graph = fd.Graph.from_edges([0, 1, 0, 1, 2, 0], [1, 0, 1, 2, 2, 2], [1, 1, 1, 1, 1, 0])
    assert (graph.adjacency != path(3).adjacency).nnz == 0
    assert (graph.changes.merged, graph.changes.self_loops, graph.changes.zero_weights) == (2, 1, 1)
    assert fd.Graph(graph.adjacency).changes.describe() == []
    assert fd.Graph([[0, 1, 1], [1, 0, 0], [0, 0, 0]]).changes.one_way == 1
    assert fd.Graph.from_edges([0, 0, 0], [0, 0, 1]).changes.describe() == ["dropped 2 self-loop listings"]


@pytest.mark.parametrize(("combine", "weight"), [("max", 6), ("min", 1), ("mean", 3), ("sum", 9)])
def test_weights_that_disagree(combine, weight):
    graph = fd.Graph.from_edges([0, 1, 0], [1, 0, 1], [1, 2, 6], combine=combine)
    assert graph.adjacency.toarray().tolist() == [[0, weight], [weight, 0]]
    assert graph.changes.conflicts == 1


def test_random_listings_match_a_dictionary(rng):
    for _ in range(30):
        names = rng.permutation(["007", "7", "NA", "é", "x y", "7.0"])
        source, target = rng.choice(names, (2, 12))
        weight, expected = rng.integers(1, 4, 12), np.zeros((6, 6))
        for s, t, w in zip(source, target, weight, strict=True):
            i, j = names.tolist().index(s), names.tolist().index(t)
            expected[i, j] = expected[j, i] = max(expected[i, j], w) * (i != j)
        graph = fd.Graph.from_edges(source.astype(object), target, weight, nodes=names)
        np.testing.assert_array_equal(graph.adjacency.toarray(), expected)
        np.testing.assert_array_equal(graph.nodes, names)


def test_ids():
    assert fd.Graph.from_edges([1, 1], [2, 0]).degrees.tolist() == [1, 2, 1]
    huge = np.array([2**62 + 1, 2**62 + 2])
    assert fd.Graph.from_edges(huge[:1].astype(np.uint64), huge[1:]).nodes.tolist() == huge.tolist()
    assert fd.Graph.from_edges([], []).n_nodes == 0
    assert fd.Graph.from_edges([], [], nodes=["a", "b"]).laplacian("normalized").nnz == 0


def test_a_graph_cannot_change():
    matrix = scipy.sparse.csr_array(np.array([[0.0, 1], [1, 0]]))
    graph = pickle.loads(pickle.dumps(fd.Graph(matrix)))
    matrix.data[:] = 5
    graph.laplacian().data[:] = 5
    graph.adjacency.data[:] = 5
    graph.adjacency_view.data = np.zeros(2)
    for array in (graph.adjacency_view.data, graph.nodes, graph.degrees):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 3
    assert graph.laplacian().toarray().tolist() == [[1, -1], [-1, 1]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.Graph(np.ones((2, 3))), "must be square"),
        (lambda: fd.Graph(np.ones(3)), "two axes"),
        (lambda: fd.Graph([[0, 1j], [1j, 0]]), "real numbers"),
        (lambda: fd.Graph([[0, np.nan], [1, 0]]), "from 0 to 1 has the weight nan"),
        (lambda: fd.Graph([[0, 1], [np.inf, 0]]), "from 1 to 0 has the weight inf"),
        (lambda: fd.Graph(np.eye(2), nodes=["a"]), "1 node ids"),
        (lambda: fd.Graph(np.eye(2), nodes=["a", "a"]), "'a' occurs more than once"),
        (lambda: fd.Graph(np.eye(2), combine="first"), "Choose from"),
        (lambda: fd.Graph.from_edges(["a"], ["b"], [-2]), "from 'a' to 'b' has the weight -2"),
        (lambda: fd.Graph.from_edges([0, 1], [1]), "one entry for each edge"),
        (lambda: fd.Graph.from_edges([0], [5], nodes=[0, 1]), "ends at 5"),
        (lambda: fd.Graph.from_edges(["0"], ["1"], nodes=[0, 1]), "text and others are numbers"),
        (lambda: fd.Graph.from_edges(["a", None], ["b", "c"]), "missing id at position 1"),
        (lambda: fd.Graph.from_edges(["a", np.nan], ["b", "c"]), "missing id at position 1"),
        (lambda: path(2).laplacian("sym"), "Choose from"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize("build", [fd.Graph, fd.Operator.from_matrix])
@pytest.mark.parametrize(
    ("form", "array"),
    [("csr", "indices"), ("csr", "indptr"), ("csc", "indices"), ("bsr", "indices"), ("coo", "row")],
)
@pytest.mark.parametrize("value", [-1, 10**8])
def test_malformed_matrices_are_refused(build, form, array, value):
    matrix = path(5).adjacency.copy().asformat(form)
    getattr(matrix, array)[1] = value
    with pytest.raises(ValueError, match=r"Malformed|index"):
        build(matrix)
