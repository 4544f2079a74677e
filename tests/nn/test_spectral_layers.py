"""SpectralConv, WaveletConv and HeatConv against their dense formulas."""

import numpy as np
import pytest
import scipy.linalg
import torch
from scipy.interpolate import BSpline
from torch.autograd import gradcheck

import fiedler as fd
from fiedler.spectral import kernel
from tests.support import awkward_graphs, path

pytestmark = pytest.mark.usefixtures("rng")
GRAPHS = awkward_graphs()
LAYERS = {
    "shared": lambda n: fd.nn.SpectralConv(3, 2, n - 1),
    "free": lambda n: fd.nn.SpectralConv(3, 2, n - 1, "free"),
    "spline": lambda n: fd.nn.SpectralConv(3, 2, n, "spline", n_knots=5),
    "wavelet": lambda n: fd.nn.WaveletConv(3, 2, n),
    "heat": lambda n: fd.nn.HeatConv(3, 2),
}


def randomized(layer):
    for parameter in layer.double().parameters():
        torch.nn.init.normal_(parameter)
    return layer


def numbers(layer):
    return {name: tensor.numpy() for name, tensor in layer.state_dict().items()}


def thresholded(matrix, threshold):
    return np.where(abs(matrix) >= threshold, matrix, 0)


@pytest.mark.parametrize("form", ["shared", "free", "spline"])
@pytest.mark.parametrize(("n_in", "n_out", "k"), [(12, 2, 9), (2, 3, 5)])
def test_spectral_conv(rng, form, n_in, n_out, k):
    layer, x = randomized(fd.nn.SpectralConv(n_in, n_out, k, form, n_knots=5)), rng.random((9, n_in))
    weights, (values, vectors) = numbers(layer), np.linalg.eigh(path(9).laplacian("normalized").toarray())
    values, vectors = values[:k].clip(0), vectors[:, :k]
    if form == "spline":
        knots = np.array([0, 0, 0, 0, 0.5, 1, 1, 1, 1]) * values[-1]
        theta = BSpline(knots, weights["lin.weight"].reshape(5, n_out, n_in), 3)(values).transpose(0, 2, 1)
    else:
        theta = weights["filter"] if form == "free" else weights["filter"][:, :, None] * weights["lin.weight"].T
    expected = np.einsum("nk,kio,mk,mi->no", vectors, theta, vectors, x) + weights["bias"]
    np.testing.assert_allclose(layer(torch.tensor(x), path(9)).detach(), expected, atol=1e-10)


@pytest.fixture(params=["matrix", "polynomial"])
def threshold(request, monkeypatch):
    """Large enough to matter in a matrix, or small enough not to in a polynomial."""
    if request.param == "matrix":
        return 0.02
    monkeypatch.setattr(kernel, "is_sparse", lambda *_: False)
    return 1e-11


@pytest.mark.parametrize("form", ["code", "paper"])
@pytest.mark.parametrize("name", GRAPHS)
def test_wavelet_conv(rng, name, form, threshold):
    graph = GRAPHS[name]
    layer, x = randomized(fd.nn.WaveletConv(3, 2, graph.n_nodes, 0.7, threshold, form)), rng.random((graph.n_nodes, 3))
    weights, laplacian = numbers(layer), graph.laplacian("normalized").toarray()
    inner = scipy.linalg.expm(-0.7 * laplacian)
    outer = scipy.linalg.expm(0.7 * (laplacian if form == "paper" else inner))
    expected = thresholded(outer, threshold) @ (weights["filter"] * thresholded(inner, threshold)) @ x
    expected = expected @ weights["lin.weight"].T + weights["bias"]
    np.testing.assert_allclose(layer(torch.tensor(x), graph).detach(), expected, atol=1e-8)


@pytest.mark.parametrize("name", GRAPHS)
def test_heat_conv(rng, name, threshold):
    graph = GRAPHS[name]
    layer, x = randomized(fd.nn.HeatConv(3, 2, 2.0, threshold)), rng.random((graph.n_nodes, 3))
    weights, heat = (
        numbers(layer),
        thresholded(scipy.linalg.expm(-2 * graph.laplacian("normalized").toarray()), threshold),
    )
    np.fill_diagonal(heat, 0)
    expected = x @ weights["lins.0.weight"].T + heat @ x @ weights["lins.1.weight"].T + weights["bias"]
    np.testing.assert_allclose(layer(torch.tensor(x), graph).detach(), expected, atol=1e-8)


def test_shared_probes_estimate_the_diagonal(rng, monkeypatch):
    monkeypatch.setattr(kernel, "MAX_WORK", 1)
    graph = fd.Graph.from_edges(*rng.integers(1000, size=(2, 4000)))
    without = kernel.kernel_map(graph, fd.filters.Heat(3), 1e-6, np.dtype(float), zero_diagonal=True)
    assert 0 < np.diag(without(np.eye(graph.n_nodes))).std() < 0.01


def test_a_nearly_dense_kernel_is_not_stored():
    star = fd.Graph.from_edges(np.zeros(3000, int), np.arange(1, 3001))
    assert not kernel.is_sparse(star, fd.filters.Heat(1), 1e-5)
    assert kernel.is_sparse(path(3000), fd.filters.Heat(1), 1e-5)


@pytest.mark.parametrize("name", LAYERS)
def test_gradients_batches_sparse_features_and_edge_lists(name):
    graph, layer = GRAPHS["pieces"], randomized(LAYERS[name](8))
    x = torch.rand(2, 8, 3, dtype=torch.float64, requires_grad=True)
    names, weights = zip(*layer.named_parameters(), strict=True)

    def run(x, *weights):
        return torch.func.functional_call(layer, dict(zip(names, weights, strict=True)), (x, graph))

    assert gradcheck(run, (x, *weights))
    edge_index = torch.tensor(np.array(graph.edges[:2]))
    torch.testing.assert_close(layer(x, graph), torch.stack([layer(one.to_sparse(), edge_index) for one in x]))
    assert layer.float()(x.float(), graph).dtype == torch.float32


def test_a_spline_does_not_depend_on_the_basis_within_a_repeated_eigenvalue(rng):
    star, order = GRAPHS["star"], rng.permutation(41)
    layer, x = randomized(fd.nn.SpectralConv(3, 2, 41, "spline")), torch.rand(41, 3, dtype=torch.float64)
    torch.testing.assert_close(layer(x, star)[order], layer(x[order], star.subgraph(order)))


def test_bad_use():
    with pytest.raises(MemoryError, match="'shared' or 'spline'"):
        fd.nn.SpectralConv(5000, 512, 200_000, "free")
    with pytest.raises(ValueError, match="each of 4 nodes"):
        fd.nn.WaveletConv(1, 1, 4)(torch.ones(3, 1), path(3))
    with pytest.raises(ValueError, match="cannot get a gradient"):
        fd.nn.HeatConv(1, 1)(torch.ones(2, 1), torch.tensor([[0], [1]]), torch.ones(1, requires_grad=True))


@pytest.mark.parametrize("form", ["shared", "free", "spline"])
@pytest.mark.parametrize(("n_in", "n_out"), [(1, 4), (3, 2), (25, 2)])
def test_spectral_conv_on_a_batch_matches_a_loop_in_either_layout(form, n_in, n_out):
    graph, layer = path(9), randomized(fd.nn.SpectralConv(n_in, n_out, 7, form, n_knots=5))
    by_node = torch.rand(9, 4, n_in, dtype=torch.float64, requires_grad=True).movedim(0, 1)
    for x in (by_node, by_node.contiguous()):
        outs = layer(x, graph), torch.stack([layer(sample, graph) for sample in x])
        results = [[out, *torch.autograd.grad(out.sin().sum(), [x, *layer.parameters()])] for out in outs]
        torch.testing.assert_close(*results)
        assert (outs[0] if x.is_contiguous() else outs[0].movedim(1, 0)).is_contiguous()
