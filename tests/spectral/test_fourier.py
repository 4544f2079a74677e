import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import fiedler as fd
from fiedler.spectral.eigen import by_component, iteration
from tests.support import awkward_graphs, path

GRAPHS = awkward_graphs()
LAPLACIANS = ["combinatorial", "normalized", "random-walk"]
edges = fd.Graph.from_edges


def union(*graphs):
    return fd.Graph(scipy.sparse.block_diag([graph.adjacency for graph in graphs]))


def cube(dimensions):
    nodes = np.arange(2**dimensions)
    return edges(np.repeat(nodes, dimensions), (nodes[:, None] ^ (1 << np.arange(dimensions))).ravel())


def hard_graphs():
    """Each is large enough for the iteration, and small enough to check by LAPACK."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(900, size=(2, 4000))
    expander, popular = edges(source, target), (rng.random((2, 4000)) ** 4 * 1500).astype(int)
    return {
        "grid": fd.generators.grid(30, 30),
        "ring": fd.generators.ring(900),
        "cube": cube(10),
        "star": edges(np.zeros(900, int), np.arange(1, 901)),
        "tree": edges(np.arange(1, 1400), np.arange(1399) // 2),
        "hubs": edges(*popular),
        "lollipop": edges(np.r_[source, 899:1299], np.r_[target, 900:1300]),
        "wild weights": edges(source, target, 10 ** rng.uniform(-5, 5, 4000)),
        "weak bridge": edges(np.r_[source, source + 900, 0], np.r_[target, target + 900, 900], [1] * 8000 + [1e-13]),
        "twins": union(expander, path(3), expander, path(1), path(3)),
    }


HARD = hard_graphs()


def check(graph, k, laplacian):
    basis, matrix = fd.fourier_basis(graph, k, laplacian), graph.laplacian(laplacian)
    symmetric = graph.laplacian("normalized" if laplacian == "random-walk" else laplacian)
    expected, vectors = scipy.linalg.eigvalsh(symmetric.toarray()), basis.eigenvectors
    np.testing.assert_allclose(basis.eigenvalues, expected[:k], rtol=1e-7, atol=1e-13 * expected[-1])
    assert abs(matrix @ vectors - vectors * basis.eigenvalues).max() <= 1e-7 * expected[-1] * abs(vectors).max()
    np.testing.assert_allclose(basis.transform(vectors), np.eye(vectors.shape[1]), atol=1e-10)
    assert expected[-1] <= fd.eigenvalue_bound(graph, laplacian) + 1e-13


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", GRAPHS)
def test_small_graphs_for_every_k(name, laplacian):
    for k in [None, *range(1, GRAPHS[name].n_nodes + 1)]:
        check(GRAPHS[name], k, laplacian)


@pytest.mark.parametrize("laplacian", LAPLACIANS[:2])
@pytest.mark.parametrize("name", HARD)
def test_the_iteration_matches_lapack(name, laplacian, monkeypatch):
    monkeypatch.setattr(by_component, "RESCUE_NODES", 0)
    for k in (2, 17):
        check(HARD[name], k, laplacian)


def spider(legs, length, spread):
    """Legs that differ by `spread`, so their eigenvalues come in clusters of one fewer than there are legs."""
    nodes = np.arange(legs * length)
    return edges(np.where(nodes % length, nodes, 0), nodes + 1, 1 + spread * (nodes // length))


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-6, 1e-4])
@pytest.mark.parametrize("legs", [3, 5, 6, 19])
def test_lanczos_alone_finds_every_copy(legs, spread, monkeypatch):
    monkeypatch.delattr(iteration, "_iterate")
    for k in (2, 8, 22):
        check(spider(legs, 600 // legs, spread), k, "combinatorial")


@pytest.mark.parametrize("graph", [cube(6), fd.Graph(np.ones((600, 600))), union(*[fd.generators.ring(50)] * 2)])
def test_a_few_pairs_of_a_small_or_dense_graph(graph):
    check(graph, 7, "combinatorial")


def test_closed_forms():
    np.testing.assert_allclose(fd.fourier_basis(cube(7), 8).eigenvalues, [0] + [2] * 7, atol=1e-12)
    np.testing.assert_allclose(fd.fourier_basis(cube(13), 16).eigenvalues, [0] + [2] * 13 + [4] * 2, atol=1e-12)
    assert fd.fourier_basis(union(path(30), *[path(1)] * 3), 4).eigenvalues.tolist() == [0] * 4
    for n in (30, 2000, 100_000):
        expected = 4 * np.sin(np.arange(3) * np.pi / (2 * n)) ** 2
        np.testing.assert_allclose(fd.fourier_basis(path(n), 3).eigenvalues, expected, rtol=1e-6)
    heavy = fd.fourier_basis(fd.Graph(np.full((20, 20), 1000, np.float32)))
    assert heavy.eigenvalues.tolist() == [0] + [20_000] * 19
    assert heavy.eigenvalues.dtype == heavy.eigenvectors.dtype == np.float32


@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_the_scale_of_the_weights_does_not_matter(scale):
    for graph in (HARD["lollipop"], HARD["grid"]):
        scaled = fd.fourier_basis(fd.Graph(graph.adjacency * scale), 6)
        np.testing.assert_allclose(scaled.eigenvalues / scale, fd.fourier_basis(graph, 6).eigenvalues, rtol=1e-8)


def test_vectors_repeat_and_their_signs_do_not_depend_on_the_method():
    assert np.array_equal(*(fd.fourier_basis(HARD["cube"], 5).eigenvectors for _ in range(2)))
    few, every = fd.fourier_basis(path(700), 6), fd.fourier_basis(path(700))
    np.testing.assert_allclose(few.eigenvectors, every.eigenvectors[:, :6], atol=1e-6)


@pytest.mark.parametrize("laplacian", LAPLACIANS[:2])
def test_cora_has_78_zeros(data_folder, laplacian):
    cora = fd.datasets.load("cora").graph
    assert np.count_nonzero(fd.fourier_basis(cora, 100, laplacian).eigenvalues < 1e-10) == 78
    check(cora, 100, laplacian)


def test_eigenvalues_near_the_rounding_floor_converge():
    graph = fd.nearest_neighbor_graph(np.random.default_rng(0).lognormal(size=(9000, 4)), 8)
    basis = fd.fourier_basis(graph, 6)
    assert abs(graph.laplacian() @ basis.eigenvectors - basis.eigenvectors * basis.eigenvalues).max() < 1e-10


def test_failure_to_converge_raises(monkeypatch):
    monkeypatch.setattr(iteration, "MAX_ROUNDS", 3)
    monkeypatch.setattr(iteration, "LANCZOS_BLOCKS", 1)
    check(HARD["hubs"], 8, "combinatorial")  # Small enough for LAPACK to take over.
    with pytest.raises(fd.ConvergenceError, match="did not converge"):
        fd.fourier_basis(fd.generators.grid(100, 100), 8)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_transform_inverse_and_convolution(rng, laplacian):
    graph = GRAPHS["weighted"]
    basis, (x, y) = fd.fourier_basis(graph, laplacian=laplacian), rng.random((2, graph.n_nodes, 3, 2))
    np.testing.assert_allclose(basis.inverse(basis.transform(x)), x)
    inverse = np.linalg.inv(basis.eigenvectors)
    convolution = basis.eigenvectors @ np.diag(inverse @ y[:, 0, 0]) @ inverse
    np.testing.assert_allclose(basis.convolve(x, y[:, 0, 0]), np.tensordot(convolution, x, 1), atol=1e-10)
    assert basis.convolve(x.astype(np.float32), y.astype(np.float32)).dtype == np.float32


def test_bad_requests():
    for k, message in ((4, "only that many"), (0, "from 1 up"), (1.5, "whole number")):
        with pytest.raises(ValueError, match=message):
            fd.fourier_basis(path(3), k)
    with pytest.raises(MemoryError, match="Ask for fewer with k"):
        fd.fourier_basis(path(1_000_000))
    with pytest.raises(ValueError, match="nan at position"):
        fd.fourier_basis(path(3)).transform([1, np.nan, 2])


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_histograms_follow_the_exact_ones(rng, laplacian):
    graph = fd.generators.sensor(600, random_state=0)[0]
    x = rng.standard_normal((600, 2))
    (energy, bands), exact = (fd.energy_spectrum(graph, x, 8, laplacian, exact=exact) for exact in (False, True))
    basis = fd.fourier_basis(graph, laplacian=laplacian)
    np.testing.assert_allclose(
        exact.values[:, 0], np.histogram(basis.eigenvalues, bands, weights=basis.energy(x)[:, 0])[0]
    )
    np.testing.assert_allclose(energy.sum(axis=0), exact.values.sum(axis=0))
    assert abs(energy - exact.values).max() < 0.02 * exact.values.sum(axis=0).min()
    counts = fd.eigenvalue_density(graph, 8, laplacian).values
    assert counts.sum() == pytest.approx(600)
    assert abs(counts - np.histogram(basis.eigenvalues, bands)[0]).max() < 12


def test_embeddings_skip_every_null_vector_and_pad():
    graph = union(path(3), path(5), path(1))
    embedding, matrix = fd.spectral_embedding(graph, 8), graph.laplacian("normalized").toarray()
    np.testing.assert_allclose(np.diag(embedding.T @ matrix @ embedding), [*np.linalg.eigvalsh(matrix)[3:], 0, 0])
    together, alone = fd.positional_encoding(graph, 4), fd.positional_encoding(path(3), 4)
    for joint, own in zip(together, alone, strict=True):
        np.testing.assert_allclose(joint[:3], own, atol=1e-12)
    assert together.mask.sum(axis=1).tolist() == [2] * 3 + [4] * 5 + [0]
    with pytest.raises(ValueError, match="3 components"):
        fd.fiedler_vector(graph)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_clustering(laplacian):
    clique = fd.Graph(np.ones((10, 10)))
    assert fd.spectral_clustering(union(clique, clique), 2, laplacian).tolist() == [0] * 10 + [1] * 10
    assert fd.spectral_clustering(GRAPHS["edgeless"], 2, laplacian).tolist() == [1, 0, 0, 0]
    blocks = union(fd.generators.block_model([300, 200, 100], 0.2, 0.005, random_state=0), clique)
    assert fd.spectral_clustering(blocks, 4, laplacian).tolist() == [0] * 300 + [1] * 200 + [2] * 100 + [3] * 10
