"""Filters and eigenpairs on a device, against dense formulas."""

import numpy as np
import pytest
import scipy.linalg
import torch

import fiedler as fd
from tests.support import awkward_graphs

GRAPHS = awkward_graphs()


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("accuracy", [{}, {"degree": 40}, {"exact": True}])
def test_a_filter_answers_where_the_signals_are(device, rng, name, accuracy):
    graph, heat = GRAPHS[name], fd.filters.Heat(0.3)
    x = rng.normal(size=(graph.n_nodes, 2, 3))
    expected = np.tensordot(scipy.linalg.expm(-0.3 * graph.laplacian().toarray()), x, 1)
    for given in (x, torch.from_numpy(x)):
        result = heat.apply(graph, given, device=device, **accuracy)
        assert isinstance(result, np.ndarray)
        np.testing.assert_allclose(result, expected, atol=1e-7)
    result = heat.apply(graph, torch.from_numpy(x).float().to(device), **accuracy)
    assert (result.device, result.dtype) == (torch.device(device), torch.float32)
    np.testing.assert_allclose(result.cpu(), expected, atol=1e-4)


def test_pagerank(device, rng):
    graph, x = GRAPHS["weighted"], rng.random(GRAPHS["weighted"].n_nodes)
    expected = 0.2 * np.linalg.solve(np.eye(len(x)) - 0.8 * graph.adjacency.toarray() / graph.degrees, x)
    np.testing.assert_allclose(fd.filters.PageRank(0.2).apply(graph, torch.tensor(x).to(device)).cpu(), expected, 1e-6)
    np.testing.assert_allclose(fd.filters.PageRank(0.2).apply(graph, x, device=device), expected, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bank_gives_the_signals_back(device, rng, dtype):
    graph, bank = GRAPHS["weighted"], fd.filters.TightFrame(4)
    x = rng.normal(size=(graph.n_nodes, 2)).astype(dtype)
    coefficients = bank.analyze(graph, torch.from_numpy(x).to(device))
    np.testing.assert_allclose(coefficients.cpu(), bank.analyze(graph, x, exact=True), atol=1e-5)
    np.testing.assert_allclose(bank.reconstruct(graph, coefficients).cpu(), x, atol=1e-5)
    np.testing.assert_allclose(bank.synthesize(graph, coefficients.cpu(), device=device), x, atol=1e-5)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (torch.ones(8), "a row for each node"),
        (torch.ones(9) / torch.arange(9), r"inf at position \[0\]"),
        (torch.ones(9, requires_grad=True), "FilterLayer"),
    ],
)
def test_bad_signals_are_refused(device, x, message):
    with pytest.raises(ValueError, match=message):
        fd.filters.Heat(1).apply(GRAPHS["path"], x.to(device))


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized"])
@pytest.mark.parametrize("kind", ["expander", "path"])
def test_the_lowest_eigenpairs(device, rng, kind, laplacian):
    graph = fd.generators.path(700) if kind == "path" else fd.Graph.from_edges(*rng.integers(900, size=(2, 9000)))
    basis, matrix = fd.fourier_basis(graph, 6, laplacian, device=device), graph.laplacian(laplacian)
    np.testing.assert_allclose(basis.eigenvalues, np.linalg.eigvalsh(matrix.toarray())[:6], atol=1e-9)
    np.testing.assert_allclose(matrix @ basis.eigenvectors, basis.eigenvectors * basis.eigenvalues, atol=1e-8)


def test_the_work_is_done_on_the_device(simulator, rng):
    graph = fd.Graph.from_edges(*rng.integers(900, size=(2, 9000)))
    fd.fourier_basis(graph, 3, device="meta")
    assert simulator.counts["uploads"]
    for _ in range(2):
        simulator.counts.clear()
        fd.filters.Heat(1).apply(graph, np.ones(900), degree=30, device="meta")
    assert (simulator.counts["uploads"], simulator.counts["downloads"]) == (2, 1)  # Signals and coefficients go up.
