"""Tiny inputs on which other graph libraries have gone wrong, each with the answer worked out by hand."""

import tracemalloc

import numpy as np
import pytest
import torch

import fiedler as fd
from tests.nn.test_layers import E0, near, unit
from tests.support import path, run_code


def complete(n_nodes):
    return fd.Graph(np.ones((n_nodes, n_nodes)))


def test_a_repeated_eigenvalue_has_the_right_eigenspace():
    vectors = fd.fourier_basis(fd.generators.ring(4)).eigenvectors[:, 1:3]
    np.testing.assert_allclose(vectors @ vectors.T, (np.eye(4) - np.roll(np.eye(4), 2, axis=0)) / 2, atol=1e-12)


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized", "random-walk"])
def test_two_cliques_are_two_clusters(laplacian):
    graph = fd.Graph(np.kron(np.eye(2), np.ones((10, 10))))
    assert fd.fourier_basis(graph, 2, laplacian).eigenvalues.tolist() == [0, 0]
    assert fd.spectral_clustering(graph, 2, laplacian).tolist() == [0] * 10 + [1] * 10


def test_encodings_of_a_complete_graph_are_orthonormal():
    vectors = fd.positional_encoding(complete(6), 4).vectors
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-12)


def test_lone_nodes_and_loops():
    lone, looped = fd.Graph.from_edges([0], [1], nodes=[0, 1, 2]), fd.Graph([[1, 1], [1, 0]])
    assert lone.laplacian("normalized").diagonal().tolist() == near(1, 1, 0)
    assert looped.laplacian("normalized").toarray().ravel().tolist() == near(1, -1, -1, 1)
    for edges in looped, torch.tensor([[0, 0, 1], [0, 1, 0]]):
        assert unit(fd.nn.GCNConv(1, 1))(E0[:2], edges) == near(0.5, 0.5)


def test_repeated_rows_and_ids_in_any_order():
    graph = fd.Graph.from_edges([0, 1, 0, 1], [1, 0, 1, 2])
    assert graph.n_edges == 2
    assert "merged 2" in graph.changes.describe()[0]
    assert unit(fd.nn.GCNConv(1, 1))(E0, graph) == near(0.5, 0.4082, 0)
    assert fd.Graph.from_edges([19, 31], [31, 6]).nodes.tolist() == [6, 19, 31]
    assert fd.Graph.from_edges([1, 1], [2, 0]).degrees.tolist() == [1, 2, 1]


def test_components_keep_their_ids_and_ignore_direction():
    graph = fd.Graph.from_edges([*"axy"], [*"byz"])
    assert np.bincount(fd.components(graph)).tolist() == [3, 2]
    assert fd.largest_component(graph).nodes.tolist() == [*"xyz"]
    assert fd.components(fd.Graph([[0, 1], [0, 0]])).tolist() == [0, 0]


def test_the_top_eigenvalue_follows_the_weights():
    heavy = fd.Graph(path(3).adjacency * 10)
    assert 30 <= fd.eigenvalue_bound(heavy) <= 40
    assert fd.eigenvalue_bound(path(2)) == pytest.approx(2)
    assert unit(fd.nn.ChebConv(1, 1, 6, None))(E0, heavy, lambda_max=30.0)[0] == pytest.approx(-0.6626, abs=1e-3)
    assert max(map(abs, unit(fd.nn.ChebConv(1, 1, 6, None))(E0, heavy))) <= 1


@pytest.mark.parametrize("n_signals", [3, 4, 5])
def test_a_bank_guesses_nothing_from_shapes(n_signals):
    bank, x = fd.filters.MexicanHat(4), np.eye(10, n_signals)
    coefficients = bank.analyze(path(10), x)
    assert coefficients.shape == (10, n_signals, 4)
    np.testing.assert_allclose(bank.reconstruct(path(10), coefficients), x, atol=1e-7)


def test_heat_and_its_inverse():
    heat = fd.filters.Heat(1.0).matrix(path(2), 1e-6).toarray()
    inverse = fd.filters.Filter(np.exp).matrix(path(2), 1e-6).toarray()
    assert heat[0].tolist() == near(0.5677, 0.4323)
    assert inverse[0].tolist() == near(4.1945, -3.1945)
    np.testing.assert_allclose(heat @ inverse, np.eye(2), atol=1e-5)
    assert fd.filters.Heat(1.0).apply(fd.Graph(np.zeros((3, 3))), [1, 2, 3]).tolist() == near(1, 2, 3)
    with pytest.raises(ValueError, match=r"(?i)nan"):
        fd.filters.Heat(1.0).apply(path(5), [0, np.nan, 0, 0, 0])


def test_a_saved_layer_scores_a_new_node():
    trained, loaded = fd.nn.GCNConv(1, 1), fd.nn.GCNConv(1, 1)
    unit(trained)(E0, path(3))
    loaded.load_state_dict(trained.state_dict())
    assert loaded(torch.eye(4)[:, 2:3], path(4))[3].tolist() == near(0.4082)


def test_a_blank_is_never_a_class():
    data = fd.NodeData(path(4), None, ["A", "", "", "B"], train=[0, 3])
    probabilities = fd.NodeClassifier("label-propagation").fit(data).predict_proba(data)
    assert probabilities.T.tolist() == [near(1, 2 / 3, 1 / 3, 0), near(0, 1 / 3, 2 / 3, 1)]


def test_attention_has_a_row_for_each_edge_and_loop():
    data = fd.NodeData(path(3), np.eye(3), [0, 1, 0], train=[0, 1])
    table = fd.NodeClassifier("gat", random_state=0, max_epochs=2).fit(data).attention(data)
    assert np.bincount(table["target"]).tolist() == [2, 3, 2]
    assert np.bincount(table["target"], table["layer1_head8"]).tolist() == near(1, 1, 1)


def test_a_high_degree_on_a_star_never_squares_the_matrix():
    def work(n_leaves):
        star = fd.Graph.from_edges(np.zeros(n_leaves, int), np.arange(1, n_leaves + 1))
        fd.filters.Heat(1.0).apply(star, np.ones(n_leaves + 1), laplacian="normalized", degree=20)
        fd.nn.ChebConv(1, 1, K=20)(torch.ones(n_leaves + 1, 1), star).sum().backward()

    work(10_000)  # Compiling takes memory too.
    tracemalloc.start()
    work(10_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def test_the_hash_seed_changes_neither_classes_nor_predictions():
    code = """
import fiedler as fd
data = fd.NodeData(fd.generators.path(6), None, [*"bacbac"], train=[0, 1, 2])
model = fd.NodeClassifier("gcn", random_state=0, max_epochs=3).fit(data)
print(*model.classes_, model.predict_proba(data).tobytes().hex())
"""
    first, second = (run_code(code, PYTHONHASHSEED=seed) for seed in "12")
    assert first == second
    assert first.startswith("a b c ")


@pytest.mark.parametrize("name", ["gcn", "gmnn"])
def test_binarising_is_one_setting_for_every_model(name):
    def probabilities(row, **settings):
        features = np.array([row, [0, 1, 0], [1, 1, 0]])
        data = fd.NodeData(path(3), features, [0, 1, 1], train=[0, 1])
        model = fd.NodeClassifier(name, random_state=0, max_epochs=3, feature_scaling="rows", **settings)
        return model.fit(data).predict_proba(data)

    plain, binary = probabilities([0.2, 0, 0.6]), probabilities([0.2, 0, 0.6], binarize=True)
    np.testing.assert_allclose(plain, probabilities([0.25, 0, 0.75]), atol=1e-5)
    np.testing.assert_allclose(binary, probabilities([0.5, 0, 0.5]), atol=1e-5)
    assert abs(plain - binary).max() > 1e-3
