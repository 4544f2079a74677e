"""Layers on a device give the outputs and gradients of the CPU's kernels."""

import copy

import numpy as np
import pytest
import torch

import fiedler as fd
from tests.support import awkward_graphs, messy_edges

GRAPH = awkward_graphs()["weighted"]
N = GRAPH.n_nodes
LAYERS = {
    "gcn": lambda: fd.nn.GCNConv(5, 3),
    "gcn, widening": lambda: fd.nn.GCNConv(5, 8),
    "cheb": lambda: fd.nn.ChebConv(5, 3, K=4),
    "cheb, widening": lambda: fd.nn.ChebConv(5, 8, K=3, normalization=None),
    "first order": lambda: fd.nn.FirstOrderConv(5, 3),
    "gat": lambda: fd.nn.GATConv(5, 3, heads=2, dropout=0.3, value_dropout=0.3, residual=True, score_bias=True),
    "gat, averaged": lambda: fd.nn.GATConv(5, 3, heads=2, concat=False),
    "polynomial": lambda: fd.nn.PolynomialFilter(3),
    "polynomial by channel": lambda: fd.nn.PolynomialFilter(3, "jacobi", channels=5),
}
WHOLE_GRAPH_LAYERS = {
    "heat": lambda: fd.nn.HeatConv(5, 3),
    "heat, polynomial": lambda: fd.nn.HeatConv(5, 3, threshold=0),
    "wavelet": lambda: fd.nn.WaveletConv(5, 3, N),
    "spectral": lambda: fd.nn.SpectralConv(5, 3, 6),
    "spectral, free": lambda: fd.nn.SpectralConv(5, 3, 6, "free"),
    "spectral, spline": lambda: fd.nn.SpectralConv(5, 3, 6, "spline"),
    "filter": lambda: fd.nn.FilterLayer(fd.filters.Heat(0.3)),
    "filter, random walk": lambda: fd.nn.FilterLayer(fd.filters.Heat(1), laplacian="random-walk"),
    "filter, exact": lambda: fd.nn.FilterLayer(fd.filters.Heat(1), exact=True),
}
EVERY_LAYER = LAYERS | WHOLE_GRAPH_LAYERS
pytestmark = pytest.mark.usefixtures("rng")


def check(device, layer, call, *inputs):
    """`call(layer, *inputs)` on both. Each floating-point input gets a gradient."""

    def results(place):
        own = copy.deepcopy(layer).to(place)
        moved = [one.to(place, copy=True).requires_grad_(one.is_floating_point()) for one in inputs]
        torch.manual_seed(1)
        out = call(own, *moved)
        assert out.device == torch.device(place)
        (out * torch.linspace(-1, 2, out.numel()).view(out.shape).to(place)).sum().backward()
        return [
            one if one is None else one.cpu() for one in (out.detach(), *(x.grad for x in (*moved, *own.parameters())))
        ]

    torch.testing.assert_close(results(device), results("cpu"), rtol=2e-4, atol=2e-4)


def sparse(x):
    """Every second value, with the gradient to x."""
    mask = torch.arange(x.numel()).view(x.shape) % 2 == 0
    values = x.flatten()[::2].contiguous()
    return fd.nn.SparseMatrix(fd.nn.SparseMatrix.from_tensor(mask.float().to_sparse_csr()).pattern, values)


@pytest.mark.parametrize("shape", [(N, 5), (2, N, 5)])
@pytest.mark.parametrize("name", EVERY_LAYER)
def test_with_a_graph(device, name, shape):
    check(device, EVERY_LAYER[name](), lambda layer, x: layer(x, GRAPH).relu_(), torch.randn(shape))


@pytest.mark.parametrize("name", [name for name in EVERY_LAYER if not name.startswith(("poly", "filter"))])
def test_with_sparse_features_and_dropout(device, name):
    def call(layer, x):
        return layer(fd.nn.dropout(sparse(x), 0.4, activation="elu", defer=True), GRAPH)

    check(device, EVERY_LAYER[name](), call, torch.randn(N, 5))


@pytest.mark.parametrize("name", EVERY_LAYER)
def test_with_an_edge_index_in_float64(device, name):
    check(
        device, EVERY_LAYER[name]().double(), torch.nn.Module.__call__, torch.randn(N, 5).double(), messy_edges(N, 90)
    )


@pytest.mark.parametrize("name", LAYERS)
def test_with_learned_edge_weights(device, name):
    edges = messy_edges()
    check(device, LAYERS[name](), torch.nn.Module.__call__, torch.randn(12, 5), edges, torch.rand(edges.shape[1]) + 0.1)


@pytest.mark.parametrize("name", LAYERS)
def test_with_a_batch_and_a_readout(device, name):
    batch = fd.nn.GraphBatch(awkward_graphs().values()).take([5, 2, 0, 1])

    def call(layer, x):
        return fd.nn.pool(layer(x, batch), batch, ["mean", "max", "sum"])

    check(device, LAYERS[name](), call, torch.randn(batch.n_nodes, 5))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_with_sparse_tensors(device, layout):
    layer, x = fd.nn.GCNConv(5, 3), torch.randn(N, 5).relu().to_sparse(layout=layout)
    adjacency = torch.from_numpy(GRAPH.adjacency.toarray()).float().to_sparse(layout=layout)
    with torch.no_grad():
        expected = layer(x, GRAPH)
        torch.testing.assert_close(layer.to(device)(x.to(device), adjacency.to(device)).cpu(), expected)


def test_arguments_that_describe_the_graph_may_be_on_the_device(device):
    edges, x, groups = messy_edges(), torch.randn(12, 5), torch.arange(12) // 4
    features = torch.randn(edges.shape[1], 2)

    def attention(layer, *inputs):
        out, (listed, alpha) = layer(*inputs, return_attention_weights=True)
        return torch.cat([out.flatten(), alpha.flatten() * listed[0].repeat_interleave(2)])

    def eigen_pool(layer, x, clusters):
        return layer.inverse(layer(x, fd.generators.ring(12), clusters)[0], fd.generators.ring(12), clusters)

    check(device, fd.nn.GATConv(5, 3, heads=2, edge_dim=2), attention, x, edges, features)
    check(
        device,
        fd.nn.ChebConv(5, 3, 3),
        lambda f, x, e, *more: f(x, e, None, *more),
        x,
        edges,
        groups,
        torch.rand(3) + 2,
    )
    check(device, fd.nn.Linear(5, 2), lambda layer, x, groups: fd.nn.pool(layer(x), groups), x, groups)
    check(device, fd.nn.EigenPool(2), eigen_pool, x, groups)
    check(device, fd.nn.ChebConv(1, 4, 3), lambda layer, x: layer(x, GRAPH), torch.randn(3, N, 1))


@pytest.mark.parametrize("name", EVERY_LAYER)
def test_under_autocast(device, name):
    layer, x = EVERY_LAYER[name]().eval(), torch.randn(2, N, 5).bfloat16()
    expected = layer(x.float(), GRAPH).detach()
    for place in ("cpu", device):
        given = x.to(place, copy=True).requires_grad_()
        with torch.autocast("cuda" if place.startswith("cuda") else "cpu", torch.bfloat16):
            out = layer.to(place)(given, GRAPH)
        out.sum().backward()
        torch.testing.assert_close(out.detach().cpu(), expected, rtol=0.03, atol=0.03)
        assert given.grad.isfinite().all()


def test_edges_that_change_in_place_are_prepared_again(device):
    layer, x, edges = fd.nn.GCNConv(5, 3), torch.randn(12, 5), messy_edges()
    weights = torch.ones(edges.shape[1])
    moved_layer, *moved = (copy.deepcopy(one).to(device) for one in (layer, x, edges, weights))
    for changed in (1, 2, 2):
        torch.testing.assert_close(moved_layer(*moved).cpu(), layer(x, edges, weights))
        for tensor in ((x, edges, weights)[changed], moved[changed]):
            tensor.data[..., :9] += 1 if changed == 2 else -tensor[..., :9]


@pytest.mark.parametrize("edges", ["graph", "edge_index"])
@pytest.mark.parametrize("name", EVERY_LAYER)
def test_as_the_default_device(device, name, edges):
    def call(layer, x, edge_index):
        with torch.device(x.device):
            return layer(x, copy.copy(GRAPH) if edges == "graph" else edge_index)

    check(device, EVERY_LAYER[name](), call, torch.randn(N, 5), messy_edges(N, 90))


@pytest.mark.parametrize("name", EVERY_LAYER)
def test_a_layer_is_built_and_trained_on_the_default_device(device, name):
    with torch.device(device):
        layer, x = EVERY_LAYER[name](), torch.ones(N, 5, requires_grad=True)
        layer(x, copy.copy(GRAPH)).sum().backward()
    assert {one.grad.device for one in (x, *layer.parameters())} == {torch.device(device)}


def test_batches_and_pooling_on_the_default_device(device):
    def call(layer, x):
        with torch.device(x.device):
            batch = fd.nn.GraphBatch([fd.generators.ring(7), fd.generators.path(5)]).take([1, 0])
            return fd.nn.pool(*fd.nn.EigenPool(2, 3)(layer(x, batch), batch), ["mean", "max"])

    for layer in fd.nn.ChebConv(5, 3, 3, None), fd.nn.SpectralConv(5, 3, 4):
        check(device, layer, call, torch.randn(12, 5))


@pytest.mark.parametrize("fill_is_there", [False, True])
def test_a_tensor_as_the_fill_value(device, fill_is_there):
    def call(layer, x, *edges):
        layer.fill_value = layer.fill_value.to(x.device if fill_is_there else "cpu")
        return layer(x, *edges)

    edges, layer = messy_edges(), fd.nn.GATConv(5, 3, edge_dim=2, fill_value=torch.tensor([1.0, -2.0]))
    check(device, layer, call, torch.randn(12, 5), edges, torch.randn(edges.shape[1], 2))


def test_weights_and_input_must_be_together(device):
    with pytest.raises(ValueError, match="weights are on cpu, but x is on"):
        fd.nn.GCNConv(5, 3)(torch.ones(N, 5).to(device), GRAPH)


@pytest.mark.parametrize("name", [name for name in EVERY_LAYER if not name.startswith("filter")])
def test_a_graph_is_copied_once_and_nothing_waits(simulator, name):
    layer, x, graph = EVERY_LAYER[name]().to("meta"), torch.randn(N, 5).to("meta").requires_grad_(), copy.copy(GRAPH)
    with torch.inference_mode():
        layer(x, graph)
    layer(x, graph).sum().backward()
    simulator.counts.clear()
    layer(x, graph).sum().backward()
    assert not simulator.counts
    assert np.isfinite(x.grad.cpu().numpy()).all()
