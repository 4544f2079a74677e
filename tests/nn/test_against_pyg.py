"""The same state and input give PyG's outputs and gradients."""

import pytest
import torch
from torch_geometric import nn as pyg

import fiedler as fd
from tests.support import awkward_graphs, messy_edges

pytestmark = pytest.mark.usefixtures("rng")
EDGES = messy_edges()
GRAPHS = awkward_graphs()
LAYERS = {"GCNConv": {}, "ChebConv": {"K": 3}, "GATConv": {"heads": 2}}


def pair(name, *arguments, dtype=torch.float64, **options):
    theirs = getattr(pyg, name)(*arguments, **options).to(dtype)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours = getattr(fd.nn, name)(*arguments, **options).to(dtype)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def assert_same(ours, theirs, call, *inputs, call_theirs=None):
    results = []
    for layer, run in ((ours, call), (theirs, call_theirs or call)):
        out = run(layer)
        wanted = [*inputs, *(parameter for _, parameter in sorted(layer.named_parameters()))]
        results.append([out, *torch.autograd.grad(out.sin().sum(), wanted, materialize_grads=True)])
    tolerance = 1e-9 if out.dtype == torch.float64 else 2e-3
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


def random(*shape, dtype=torch.float64):
    return (torch.rand(*shape, dtype=dtype) + 0.1).requires_grad_()


@pytest.mark.parametrize("widths", [(3, 7), (7, 3)])
@pytest.mark.parametrize("weights", ["none", "constant", "learned"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GCNConv", {}),
        ("GCNConv", {"add_self_loops": False, "bias": False}),
        ("GCNConv", {"normalize": False}),
        ("ChebConv", {"K": 1}),
        ("ChebConv", {"K": 2}),
        ("ChebConv", {"K": 5}),
        ("ChebConv", {"K": 3, "normalization": "rw"}),
        ("ChebConv", {"K": 3, "normalization": None}),
    ],
)
def test_convolutions_match(name, options, weights, widths):
    # Every node gets an edge in and out, because PyG's gradient to weights is NaN at a degree of zero. It
    # also sends a gradient to a repeated loop whose weight it ignores.
    edges = torch.cat([EDGES.unique(dim=1), torch.arange(12).repeat(2, 1).add(torch.tensor([[0], [1]])) % 12], 1)
    edges = edges if weights == "learned" else EDGES
    x, weight = random(12, widths[0]), None if weights == "none" else random(edges.shape[1])
    inputs = [x, weight] if weights == "learned" else [x]
    weight = weight.detach() if weights == "constant" else weight
    assert_same(*pair(name, *widths, **options), lambda layer: layer(x, edges, weight), *inputs)


def test_improved_matches():
    x, weight = random(12, 3), random(EDGES.shape[1]).detach()
    assert_same(*pair("GCNConv", 3, 3, improved=True), lambda layer: layer(x, EDGES, weight), x)


def test_lambda_max_for_each_graph_matches():
    edges, batch = torch.cat([EDGES, EDGES + 12], 1), torch.arange(24) // 12
    x, bounds = random(24, 3), random(2)
    assert_same(*pair("ChebConv", 3, 3, 3), lambda layer: layer(x, edges, None, batch, bounds), x, bounds)


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        pytest.param(7, {}, id="one head"),
        pytest.param(8, {"heads": 8}, id="paper"),
        pytest.param(5, {"heads": 3, "negative_slope": 0.05}, id="odd"),
        pytest.param(3, {"heads": 19, "concat": False}, id="many heads"),
        pytest.param(1, {"heads": 2, "add_self_loops": False, "bias": False}, id="no loops"),
        pytest.param(144, {"heads": 2, "residual": True}, id="wide"),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_gat_matches(channels, options, dtype):
    x = random(12, 4, dtype=dtype)
    assert_same(*pair("GATConv", 4, channels, dtype=dtype, **options), lambda layer: layer(x, EDGES), x)


@pytest.mark.parametrize("fill_value", ["mean", "add", "max", "min", "mul", 0.5])
def test_gat_edge_features_match(fill_value):
    x, features = random(12, 4), random(EDGES.shape[1], 3)
    layers = pair("GATConv", 4, 2, heads=2, edge_dim=3, fill_value=fill_value)
    assert_same(*layers, lambda layer: layer(x, EDGES, features), x, features)


def test_gat_attention_weights_match_and_have_gradients():
    x, layers = random(12, 4), pair("GATConv", 4, 2, heads=2)
    assert torch.equal(*(layer(x, EDGES, return_attention_weights=True)[1][0] for layer in layers))
    assert_same(*layers, lambda layer: layer(x, EDGES, return_attention_weights=True)[1][1], x)


def test_bipartite_gat_matches():
    sources, targets, layers = (
        random(12, 4),
        random(15, 3),
        pair("GATConv", (4, 3), 2, heads=2, residual=True),
    )
    assert_same(*layers, lambda layer: layer((sources, targets), EDGES), sources, targets)
    assert_same(*layers, lambda layer: layer((sources, None), EDGES, size=(12, 15)), sources)


def test_gat_with_huge_scores_matches():
    x = 1e4 * random(12, 4)
    torch.testing.assert_close(*(layer(x, EDGES) for layer in pair("GATConv", 4, 2, heads=2)))


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("graph", GRAPHS)
def test_a_graph_is_its_edges_in_both_directions(name, graph):
    graph = GRAPHS[graph]
    entries, x = graph.adjacency.tocoo(), random(graph.n_nodes, 3)
    edges, weight = (
        torch.stack([torch.tensor(end) for end in entries.coords]).long(),
        torch.tensor(entries.data),
    )
    layers = pair(name, 3, 2, **LAYERS[name])
    assert_same(*layers, lambda layer: layer(x, graph), x, call_theirs=lambda layer: layer(x, edges, weight))


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_sparse_features_and_adjacency_match_dense(name, layout):
    x, edges = (random(12, 6) * (torch.rand(12, 6) < 0.4)).detach(), EDGES.unique(dim=1)
    weight = random(edges.shape[1]).detach()
    matrix = torch.sparse_coo_tensor(edges.flip(0), weight, (12, 12)).to_dense().to_sparse(layout=layout)
    assert_same(
        *pair(name, 6, 2, **LAYERS[name]),
        lambda layer: layer(x.to_sparse(layout=layout), matrix),
        call_theirs=lambda layer: layer(x, edges, weight),
    )


@pytest.mark.parametrize("name", LAYERS)
def test_large_inputs_match_on_several_threads(name):
    edges = (torch.rand(2, 60_000) ** 3 * 9000).long()
    x = random(9000, 130)
    assert_same(*pair(name, 130, 2, **LAYERS[name]), lambda layer: layer(x, edges), x)


@pytest.mark.parametrize("name", LAYERS)
def test_a_lazy_layer_takes_its_size_from_a_state(name):
    _, theirs = pair(name, 3, 2, **LAYERS[name])
    ours, x = getattr(fd.nn, name)(-1, 2, **LAYERS[name]).double(), random(12, 3)
    ours.load_state_dict(theirs.state_dict())
    assert_same(ours, theirs, lambda layer: layer(x, EDGES), x)
