import math

import numpy as np
import pytest
import scipy.special
import torch
from torch_geometric import nn as pyg

import fiedler as fd
from tests.support import awkward_graphs, messy_edges

BASES = ["monomial", "chebyshev", "bernstein", "jacobi"]


def dense_basis(basis, degree, s):
    """Each paper's own formula, on the dense matrix."""
    eye, power = np.eye(len(s)), np.linalg.matrix_power
    values, vectors = np.linalg.eigh(s)
    if basis == "monomial":
        return [power(s, k) for k in range(degree + 1)]
    if basis == "bernstein":
        return [
            math.comb(degree, k) / 2**degree * power(eye + s, degree - k) @ power(eye - s, k) for k in range(degree + 1)
        ]
    if basis == "jacobi":  # With a >= b the peak is at 1.
        gains = [scipy.special.jacobi(k, 2, -0.25)(values) / scipy.special.binom(k + 2, k) for k in range(degree + 1)]
    else:
        points = np.cos((np.arange(degree + 1) + 0.5) * np.pi / (degree + 1))
        gains = [np.prod([(values - q) / (p - q) for q in points if q != p], axis=0) for p in points]
    return [vectors * gain @ vectors.T for gain in gains]


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("name", awkward_graphs())
@pytest.mark.parametrize("loops", [True, False])
def test_each_basis_equals_its_dense_formula(rng, basis, name, loops):
    graph = awkward_graphs()[name]
    adjacency = graph.adjacency.toarray() + loops * np.eye(graph.n_nodes)
    roots = np.sqrt(np.maximum(adjacency.sum(1), 1e-300))
    layer = fd.nn.PolynomialFilter(5, basis, channels=3, add_self_loops=loops, jacobi=(2, -0.25)).double()
    layer.coefficients.data.normal_()
    x, terms = rng.normal(size=(2, graph.n_nodes, 3)), dense_basis(basis, 5, adjacency / roots / roots[:, None])
    expected = sum(term @ x * gain for term, gain in zip(terms, layer.coefficients.detach().numpy(), strict=True))
    np.testing.assert_allclose(layer(torch.tensor(x), graph).detach(), expected, atol=1e-9)


@pytest.mark.parametrize("basis", BASES)
def test_appnp_and_sgc_match_pyg_in_any_basis(rng, basis):
    edges, x = messy_edges(), torch.randn(12, 4, dtype=torch.float64)
    appnp = fd.nn.PolynomialFilter(6, basis, "pagerank", learn=False, alpha=0.2)
    torch.testing.assert_close(appnp(x, edges), pyg.APPNP(6, 0.2)(x, edges), atol=1e-5, rtol=1e-5)
    theirs, sgc = pyg.SGConv(4, 4, K=2).double(), fd.nn.PolynomialFilter(2, basis, "power", learn=False)
    torch.testing.assert_close(theirs.lin(sgc(x, edges)), theirs(x, edges), atol=1e-5, rtol=1e-5)
    assert not list(appnp.parameters())


@pytest.mark.parametrize(("shape", "channels", "degree"), [((12, 2), 1, 4), ((2, 12, 2), 2, 3), ((12, 2), 2, 0)])
def test_gradients_reach_the_input_the_coefficients_and_the_edges(rng, shape, channels, degree):
    layer, edges = fd.nn.PolynomialFilter(degree, "jacobi", channels=channels).double(), messy_edges()
    inputs = torch.randn(shape), torch.randn(degree + 1, channels), torch.rand(edges.shape[1]) + 0.5

    def function(x, coefficients, weight):
        return torch.func.functional_call(layer, {"coefficients": coefficients}, (x, edges, weight))

    assert torch.autograd.gradcheck(function, [one.double().requires_grad_() for one in inputs])


@pytest.mark.parametrize("basis", BASES)
def test_a_filter_can_be_the_start(rng, basis):
    graph, heat, x = fd.generators.grid(4, 5), fd.filters.Heat(1.5), torch.randn(20, 2)
    layer = fd.nn.PolynomialFilter(10, basis, heat, add_self_loops=False)
    np.testing.assert_allclose(layer(x, graph).detach(), heat.apply(graph, x, laplacian="normalized"), atol=1e-4)
    np.testing.assert_allclose(layer.response([0, 1, 2])[:, 0], np.exp([0, -1.5, -3]), atol=1e-4)


def test_it_learns_a_band_pass(rng):
    graph, x = fd.generators.ring(60), torch.randn(60, 8)
    band = fd.filters.Filter(lambda value: np.exp(-4 * (value - 1) ** 2))
    goal = torch.from_numpy(band.apply(graph, x, laplacian="normalized"))
    layer = fd.nn.PolynomialFilter(10, "chebyshev", "identity", add_self_loops=False)
    optimizer = torch.optim.SGD(layer.parameters(), 2.0)
    for _ in range(60):
        optimizer.zero_grad()
        (layer(x, graph) - goal).square().mean().backward()
        optimizer.step()
    np.testing.assert_allclose(layer.response([0, 0.5, 1, 2])[:, 0], band([0, 0.5, 1, 2]), atol=0.01)


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized", "random-walk"])
@pytest.mark.parametrize("exact", [False, True])
def test_any_filter_is_a_layer(rng, laplacian, exact):
    graph = fd.Graph.from_edges([0, 1, 1, 3], [1, 2, 3, 4], [1, 2, 0.5, 3], nodes=np.arange(6))
    layer = fd.nn.FilterLayer(fd.filters.Tikhonov(0.7), laplacian=laplacian, exact=exact)
    x = torch.randn(2, 6, 2, dtype=torch.float64, requires_grad=True)
    expected = np.linalg.solve(np.eye(6) + 0.7 * graph.laplacian(laplacian).toarray(), x.detach().numpy())
    np.testing.assert_allclose(layer(x, graph).detach(), expected, atol=1e-7)
    assert torch.autograd.gradcheck(lambda x: layer(x, graph), x, fast_mode=True)
    assert layer(x.float(), graph).dtype == torch.float32


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"basis": "fourier"}, "Unknown basis"), ({"start": "x"}, "Unknown start"), ({"degree": 10**6}, "at most")],
)
def test_mistakes(settings, message):
    with pytest.raises(ValueError, match=message):
        fd.nn.PolynomialFilter(**settings)
