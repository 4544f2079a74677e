import numpy as np
import pytest
import torch
from torch.testing import assert_close

import fiedler as fd
from fiedler.nn import GraphBatch
from tests.support import awkward_graphs, path

GRAPHS = [*awkward_graphs().values(), path(3), fd.Graph(np.ones((3, 3)))]
LAYERS = {
    "gcn": lambda: fd.nn.GCNConv(3, 4),
    "first order": lambda: fd.nn.FirstOrderConv(3, 2),
    "gat": lambda: fd.nn.GATConv(3, 2, heads=2),
    **{f"cheb {kind}": lambda kind=kind: fd.nn.ChebConv(3, 2, 3, kind) for kind in ("sym", "rw", None)},
}


@pytest.mark.parametrize("leading", [(), (2, 4)])
@pytest.mark.parametrize("name", LAYERS)
def test_a_batch_gives_each_graph_its_own_output_and_gradient(name, leading):
    whole, layer, chosen = GraphBatch(GRAPHS), LAYERS[name]().double(), [7, 8, 0, 6, 3, 1, 6, 5]
    for batch, members in ((whole, range(9)), (whole.take(chosen[::-1]).take(range(7, -1, -1)), chosen)):
        x = torch.randn(*leading, batch.n_nodes, 3, dtype=torch.float64, requires_grad=True)
        out = layer(x, batch)
        parts = zip(x.split(batch.sizes.tolist(), -2), members, strict=True)
        expected = torch.cat([layer(part, GRAPHS[member]) for part, member in parts], -2)
        assert_close(out, expected)
        assert_close(*(torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]) for y in (out, expected)))
        assert fd.nn.pool(out, batch).shape[-2] == len(members)


@pytest.mark.parametrize("form", ["shared", "free", "spline"])
def test_each_graph_has_its_own_fourier_basis(rng, form):
    graphs = [fd.generators.path(size) for size in (5, 2, 7)]  # One has fewer nodes than k.
    layer, xs = fd.nn.SpectralConv(3, 2, 3, form), [torch.randn(graph.n_nodes, 3) for graph in graphs]
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    batch, x = GraphBatch(graphs), torch.cat(xs)
    together = layer(x, batch)
    for member in 0, 2:
        assert_close(together[batch.labels == member], layer(xs[member], graphs[member]))
    assert together[batch.labels == 1].std(0).min() > 0
    edge_index = torch.tensor(np.array(batch.graph.edges[:2]))
    assert_close(layer(x, edge_index, batch=batch.labels), together)


def test_a_basis_that_would_leave_a_component_out_is_refused():
    with pytest.raises(ValueError, match=r"2 components.*batch="):
        fd.nn.SpectralConv(1, 1, k=1)(torch.ones(4, 1), torch.tensor([[0, 2], [1, 3]]))


def test_unnormalised_chebyshev_ignores_a_star_in_the_batch():
    layer, batch = (
        fd.nn.ChebConv(1, 1, 2, None, bias=False),
        GraphBatch([path(3), fd.Graph.from_edges([0] * 5, range(1, 6))]),
    )
    layer.load_state_dict({"lins.0.weight": torch.zeros(1, 1), "lins.1.weight": torch.ones(1, 1)})
    assert layer(torch.eye(9, 1), batch)[:3, 0].tolist() == [-0.5, -0.5, 0]
    out = layer(torch.eye(9)[:, 6:7], batch.take([1, 0]), lambda_max=torch.tensor([9.0, 2.0]))
    assert out[6:, 0].tolist() == [0, -1, 0]


def test_a_take_knows_its_rows_edges_and_attention():
    whole = GraphBatch(GRAPHS)
    batch = GraphBatch.from_joined(whole.graph, whole.sizes).take([6, 2])
    assert (batch.graph.adjacency != GraphBatch([GRAPHS[6], GRAPHS[2]]).graph.adjacency).nnz == 0
    assert (batch.graph.adjacency != whole.graph.subgraph(batch.nodes).adjacency).nnz == 0
    layer, x = fd.nn.GATConv(3, 2), torch.randn(batch.n_nodes, 3)
    results = (layer(x, graph, return_attention_weights=True)[1] for graph in (batch, batch.graph))
    assert_close(*(torch.sparse_coo_tensor(*result, check_invariants=True).to_dense() for result in results))


def test_a_batch_first_used_for_inference_can_train():
    batch, layer = GraphBatch(GRAPHS).take([2, 3]), fd.nn.ChebConv(3, 2, 2, None)
    x = torch.randn(batch.n_nodes, 3, requires_grad=True)
    with torch.inference_mode():
        fd.nn.pool(layer(x, batch), batch)
    fd.nn.pool(layer(x, batch), batch).sum().backward()
    assert x.grad.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GraphBatch([]), "one or more"),
        (lambda: GraphBatch.from_joined(path(4), [2, 1]), "add up to 3"),
        (lambda: GraphBatch.from_joined(path(4), [2, 2]), "from 1 to 2 joins the graphs 0 and 1"),
        (lambda: GraphBatch([path(2)]).take([1]), "no graph 1"),
        (lambda: GraphBatch([path(2)]).take([True]), "integers"),
        (lambda: fd.nn.GCNConv(1, 1)(torch.ones(3, 1), GraphBatch([path(2)])), "has 2 nodes"),
        (lambda: fd.nn.HeatConv(1, 1)(torch.ones(2, 1), GraphBatch([path(2)])), "depend on the others"),
        (lambda: fd.nn.WaveletConv(1, 1, 2)(torch.ones(2, 1), GraphBatch([path(2)])), "depend on the others"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
