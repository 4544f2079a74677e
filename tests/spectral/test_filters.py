import math

import numpy as np
import pygsp
import pytest
import scipy.linalg
import scipy.sparse

import fiedler as fd
from fiedler.spectral.filters import chebyshev
from tests.support import awkward_graphs, path

GRAPHS = awkward_graphs()
LAPLACIANS = ["combinatorial", "normalized", "random-walk"]
filters = fd.filters


@pytest.mark.parametrize("accuracy", [{}, {"exact": True}])
@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", GRAPHS)
def test_filters_match_matrix_functions(rng, name, laplacian, accuracy):
    graph = GRAPHS[name]
    matrix, x = graph.laplacian(laplacian).toarray(), rng.standard_normal((graph.n_nodes, 2, 3))
    for one, expected in (
        (filters.Heat(2.0), scipy.linalg.expm(-2 * matrix)),
        (filters.Tikhonov(3.0), np.linalg.inv(np.eye(graph.n_nodes) + 3 * matrix)),
        (filters.Filter(lambda value: math.cos(value)), scipy.linalg.cosm(matrix)),
        (filters.Filter(lambda value: 1), np.eye(graph.n_nodes)),
    ):
        actual = one.apply(graph, x, laplacian=laplacian, **accuracy)
        np.testing.assert_allclose(actual, np.tensordot(expected, x, 1), atol=1e-8)


@pytest.mark.parametrize(
    ("dtype", "tol"), [(np.float64, 1e-3), (np.float64, 1e-11), (np.float32, 1e-3), (np.float32, 1e-6)]
)
@pytest.mark.parametrize(
    "one",
    [filters.Heat(30), filters.Tikhonov(5), filters.LowPass(2), filters.HighPass(9), filters.BandPass(4, 12)],
    ids=repr,
)
def test_the_tolerance_is_met_for_every_eigenvector(one, dtype, tol):
    graph = GRAPHS["weighted"]
    values, vectors = np.linalg.eigh(graph.laplacian().toarray())
    out = one.apply(graph, vectors.astype(dtype), tol=tol)
    assert out.dtype == dtype
    assert np.linalg.norm(out - vectors * one(values), axis=0).max() <= tol


def test_a_very_long_diffusion_is_the_mean_not_zero():
    np.testing.assert_allclose(filters.Heat(1e5).apply(path(4), [4, 0, 0, 0], tol=1e-6), 1, atol=1e-5)


def test_a_fixed_degree_matches_pygsp(rng):
    graph = GRAPHS["weighted"]
    theirs, x = pygsp.graphs.Graph(scipy.sparse.csr_matrix(graph.adjacency)), rng.random((graph.n_nodes, 4))
    theirs.compute_fourier_basis()
    expected = pygsp.filters.Heat(theirs, 5).filter(x, order=30)
    np.testing.assert_allclose(filters.Heat(5 / theirs.lmax).apply(graph, x, degree=30), expected, atol=1e-10)
    assert np.count_nonzero(filters.Heat(1).apply(path(9), np.eye(9)[0], degree=3)) == 4


def test_coefficients_are_in_numpys_convention():
    coefficients = chebyshev.to_degree(lambda values: np.c_[np.ones_like(values), values], 2.0, 3)
    np.testing.assert_allclose(coefficients.T, [[1, 0, 0, 0], [1, 1, 0, 0]], atol=1e-15)


def test_pagerank_matches_networkx():
    import networkx

    graph = GRAPHS["weighted"]
    expected = networkx.pagerank(networkx.Graph(graph.adjacency), 0.8, {3: 1}, max_iter=1000, tol=1e-14)
    expected = [expected[node] for node in range(graph.n_nodes)]
    np.testing.assert_allclose(filters.PageRank(0.2).apply(graph, np.eye(graph.n_nodes)[3]), expected, atol=1e-9)
    np.testing.assert_allclose(filters.PageRank(0.2).matrix(graph, 1e-12).toarray()[:, 3], expected, atol=1e-9)


def test_a_sharp_edge_is_exact_or_refused(rng):
    graph, x = path(9), rng.random(9)
    values, vectors = np.linalg.eigh(graph.laplacian().toarray())
    low = vectors[:, values < 1.001]  # One eigenvalue is exactly 1.
    np.testing.assert_allclose(filters.LowPass(1, width=0).apply(graph, x, exact=True), low @ low.T @ x)
    for sharp in (filters.LowPass(1, width=0), filters.Filter(lambda value: 1 if value < 1 else 0)):
        with pytest.raises(fd.ConvergenceError, match="exact=True"):
            sharp.apply(graph, x)
    np.testing.assert_allclose(filters.LowPass(1, 0.1)([0.9, 1, 1.1]), [1, 0.5, 0], atol=1e-9)


@pytest.mark.parametrize("bank", [filters.MexicanHat(4), filters.MexicanHat(), filters.TightFrame()])
@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", GRAPHS)
def test_banks_match_the_exact_form_and_reconstruct(rng, bank, laplacian, name):
    graph = GRAPHS[name]
    x = rng.standard_normal((graph.n_nodes, bank.n_filters))  # As many signals as filters: nothing is guessed.
    coefficients = bank.analyze(graph, x, laplacian=laplacian)
    np.testing.assert_allclose(coefficients, bank.analyze(graph, x, laplacian=laplacian, exact=True), atol=1e-7)
    for accuracy in ({}, {"exact": True}):
        np.testing.assert_allclose(bank.reconstruct(graph, coefficients, laplacian=laplacian, **accuracy), x, atol=1e-6)
    single = bank.reconstruct(graph, bank.analyze(graph, x.astype(np.float32)))
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, x, atol=1e-6)


def test_synthesis_is_the_adjoint_and_inverts_a_tight_frame(rng):
    graph, x, c = path(20), rng.random(20), rng.random((20, 6))
    hat, tight = filters.MexicanHat(), filters.TightFrame()
    assert np.vdot(hat.analyze(graph, x), c) == pytest.approx(np.vdot(x, hat.synthesize(graph, c)))
    np.testing.assert_allclose(tight.synthesize(graph, tight.analyze(graph, x)), x, atol=1e-7)
    with pytest.raises(ValueError, match="cannot be reconstructed"):
        filters.FilterBank([filters.HighPass(1)]).reconstruct(graph, c[:, :1])


def test_kernel_matrices_are_thresholded_by_magnitude():
    graph = fd.generators.grid(9, 11)
    expected = scipy.linalg.expm(graph.laplacian("normalized").toarray())
    actual = filters.Filter(np.exp).matrix(graph, 1e-3, laplacian="normalized")
    np.testing.assert_allclose(actual.toarray(), np.where(abs(expected) >= 1e-3, expected, 0), atol=1e-9)
    assert actual.min() < 0


def test_coras_heat_kernel_has_the_published_entries(data_folder):
    assert filters.Heat(1).matrix(fd.datasets.load("cora").graph, 1e-4, laplacian="normalized").nnz == 205_774


def test_pass_filters_at_the_extremes():
    for beyond in (filters.HighPass(5), filters.BandPass(5, 7)):
        np.testing.assert_allclose(beyond.apply(path(50), np.eye(50)[0]), 0, atol=1e-8)
    for narrow in (filters.BandPass(1, 1 + 1e-5), filters.BandPass(1.1, 1.1 + 1e-5, width=0)):
        with pytest.raises(fd.ConvergenceError):
            narrow.apply(path(50), np.eye(50)[0])
    points, parts = (
        np.linspace(0, 4, 99),
        (filters.LowPass(1, 0.3), filters.BandPass(1, 2, 0.3), filters.HighPass(2, 0.3)),
    )
    np.testing.assert_allclose(sum(part(points) for part in parts), 1)


def test_empty_inputs():
    assert filters.Heat().apply(path(3), np.ones((3, 0))).shape == (3, 0)
    assert filters.Heat().apply(fd.Graph(np.ones((0, 0))), []).shape == (0,)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: filters.Heat().apply(path(3), [1, np.nan, 2]), r"nan at position \[1\]"),
        (lambda: filters.Heat().apply(path(3), np.ones((2, 3))), "a row for each node"),
        (lambda: filters.Heat().apply(path(2), [1, 2], tol=1e-3, degree=3), "at most one"),
        (lambda: filters.Heat().apply(path(2), [1, 2], tol=1e-18), "Loosen it"),
        (lambda: filters.Heat().apply(path(2), [1, 2], degree=-1), "degree"),
        (lambda: filters.Heat().apply(path(2), [1, 2], laplacian="sym"), "Unknown Laplacian"),
        (lambda: filters.Filter(lambda value: 1 / value).apply(path(2), [1, 2]), "inf at the eigenvalue 0"),
        (lambda: filters.Heat(-1), "from 0 up"),
        (lambda: filters.BandPass(2, 1), "above low"),
        (lambda: filters.MexicanHat().reconstruct(path(6), np.ones(6)), "n_nodes, ..., 6"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises((ValueError, fd.ConvergenceError), match=message):
        action()
