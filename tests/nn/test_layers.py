"""Closed forms, gradients, batches, reuse of preparation, and bad input."""

import copy
import gc
import weakref

import pytest
import torch
from torch.autograd import gradcheck

import fiedler as fd
from fiedler.kernels.pattern import Pattern
from tests.support import messy_edges, path

pytestmark = pytest.mark.usefixtures("rng")
EDGES = messy_edges()
E0 = torch.tensor([[1.0], [0.0], [0.0]])
LAYERS = {
    "gcn": lambda: fd.nn.GCNConv(3, 2),
    "widening gcn": lambda: fd.nn.GCNConv(3, 4),
    "cheb": lambda: fd.nn.ChebConv(3, 2, K=4),
    "widening cheb": lambda: fd.nn.ChebConv(3, 4, K=4),
    "first order": lambda: fd.nn.FirstOrderConv(3, 2),
    "single parameter": lambda: fd.nn.FirstOrderConv(3, 4, shared=True),
    "gat": lambda: fd.nn.GATConv(3, 2, heads=2),
    "averaging gat": lambda: fd.nn.GATConv(3, 2, heads=2, concat=False, edge_dim=1, score_bias=True),
}


@pytest.fixture(params=LAYERS)
def layer(request):
    layer = LAYERS[request.param]().double()
    torch.nn.init.normal_(layer.bias)
    return layer


def random(*shape):
    return (torch.rand(*shape, dtype=torch.float64) + 0.1).requires_grad_()


def unit(layer):
    """Weight 1 on the last term, and everything else zero."""
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    torch.nn.init.ones_([module for module in layer.modules() if isinstance(module, fd.nn.Linear)][-1].weight)
    return lambda *arguments, **keywords: layer(*arguments, **keywords).ravel().tolist()


def near(*values):
    return pytest.approx(values, abs=1e-4)


def test_closed_forms():
    triangle, gcn = fd.Graph(torch.ones(3, 3)), unit(fd.nn.GCNConv(1, 1, cached=True))
    assert gcn(E0, path(3)) == near(0.5, 0.4082, 0)
    assert gcn(E0, triangle) == near(1 / 3, 1 / 3, 1 / 3)
    assert gcn(torch.tensor([[1.0], [0], [5]]), fd.Graph.from_edges([0], [1], nodes=[0, 1, 2])) == near(0.5, 0.5, 5)
    assert gcn(E0, torch.tensor([[0, 1], [1, 2]])) == near(1, 0.7071, 0)
    assert unit(fd.nn.GCNConv(1, 1, improved=True))(E0, path(3)) == near(0.6667, 0.2887, 0)
    assert unit(fd.nn.ChebConv(1, 1, 2))(E0, triangle) == near(0, -0.5, -0.5)
    assert unit(fd.nn.ChebConv(1, 1, 2))(E0, triangle, lambda_max=1.5) == near(1 / 3, -2 / 3, -2 / 3)
    assert unit(fd.nn.ChebConv(1, 1, 2, None))(E0, fd.Graph(torch.zeros(3, 3))) == near(-1, 0, 0)
    assert unit(fd.nn.FirstOrderConv(1, 1))(E0, path(3)) == near(0, 0.7071, 0)
    assert unit(fd.nn.GATConv(1, 1))(E0, path(3)) == near(1 / 2, 1 / 3, 0)


def test_unnormalised_cheb_ignores_the_rest_of_its_batch():
    both = fd.Graph.from_edges([0, 1, 3, 3, 3, 3, 3], [1, 2, 4, 5, 6, 7, 8])
    out = unit(fd.nn.ChebConv(1, 1, 2, None))(torch.eye(9, 1), both, batch=(torch.arange(9) > 2).long())
    assert out[:3] == near(-0.5, -0.5, 0)


def test_leading_axes_match_a_loop(layer):
    x, weight = random(2, 3, 12, 3), random(EDGES.shape[1])
    for edge_weight in (weight, weight.detach()):
        together = layer(x, EDGES, edge_weight)
        looped = torch.stack([layer(sample, EDGES, edge_weight) for sample in x.flatten(0, 1)]).view_as(together)
        inputs = [x, weight, *layer.parameters()]
        results = [
            [out, *torch.autograd.grad(out.sin().sum(), inputs, materialize_grads=True)] for out in (together, looped)
        ]
        assert together.is_contiguous()
        torch.testing.assert_close(*results)


def test_gradients_with_deferred_dropout_and_isolated_nodes(layer):
    def run(x, weight):
        torch.manual_seed(0)
        return layer(fd.nn.dropout(x - 0.6, 0.4, activation="elu", defer=True), EDGES, weight)

    assert gradcheck(run, (random(12, 3), random(EDGES.shape[1])))


def test_gradients_to_sparse_features(layer):
    indices = (torch.rand(12, 3) < 0.5).nonzero().T

    def run(values):
        torch.manual_seed(0)
        return layer(fd.nn.dropout(torch.sparse_coo_tensor(indices, values, (12, 3)), 0.3, defer=True), EDGES)

    assert gradcheck(run, random(indices.shape[1]))


@pytest.mark.parametrize("activation", [None, "relu", "elu"])
def test_deferred_dropout_equals_dropout_over_several_pieces(activation):
    linear, x = fd.nn.Linear(130, 2).double(), (random(9000, 130) - 0.6)
    results = []
    for defer in (False, True):
        torch.manual_seed(0)
        out = linear(fd.nn.dropout(x, 0.3, activation=activation, defer=defer))
        results.append([out, *torch.autograd.grad(out.sin().sum(), [x, linear.weight])])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("heads", [1, 2, 19])
def test_gat_gradients_under_all_three_dropouts(heads, sparse):
    layer = fd.nn.GATConv(3, 2, heads, dropout=0.3, input_dropout=0.3, value_dropout=0.3).double()

    def run(x, weight):
        torch.manual_seed(0)
        arguments = x.to_sparse() if sparse else x, EDGES, None, None, True
        out, (_, alpha) = torch.func.functional_call(layer, {"lin.weight": weight}, arguments)
        return out.sum(1), alpha.sum(1)

    assert gradcheck(run, (random(12, 3), random(2 * heads, 3)))


def test_each_head_has_its_own_unbiased_masks():
    no_edges = torch.empty(2, 0, dtype=torch.long)
    for option in ("dropout", "input_dropout", "value_dropout"):
        layer = fd.nn.GATConv(1, 1, heads=2, **{option: 0.6})
        torch.nn.init.ones_(layer.lin.weight)
        out = layer(torch.ones(20_000, 1), no_edges)
        assert out.unique().tolist() == near(0, 2.5)
        assert out.mean(0).tolist() == pytest.approx([1, 1], abs=0.04)
        assert abs(torch.corrcoef(out.T)[0, 1]) < 0.04
        assert layer.eval()(torch.ones(3, 1), no_edges).unique().tolist() == [1]


def test_outputs_can_be_changed_in_place(layer):
    x = random(12, 3)
    gradients = [torch.autograd.grad(relu(layer(x, EDGES)).sum(), x) for relu in (torch.relu, torch.relu_)]
    torch.testing.assert_close(*gradients)


def test_preparation_is_reused_for_the_same_edges_and_freed_with_them(layer, monkeypatch):
    x, edges, weight = random(12, 3), EDGES.clone(), random(EDGES.shape[1]).detach()
    layer(x, edges, weight).sum().backward()
    with monkeypatch.context() as patch:
        patch.delattr(Pattern, "from_entries")
        patch.delattr(fd.nn.edges.Edges, "_build")
        copy.deepcopy(layer)(x, edges, weight.clone()).sum().backward()
    prepared = weakref.ref(fd.nn.graph_input.resolve(edges, None, (12, 12))[0])
    del edges
    gc.collect()
    assert prepared() is None


def test_changed_edges_are_never_mistaken_for_the_old(layer):
    x, edges, weight = random(12, 3), EDGES.clone(), random(EDGES.shape[1]).detach()
    for change in (
        lambda: edges[0, :5].fill_(11),
        lambda: edges.numpy()[1, :5].fill(7),
        lambda: edges.data[1, 5:9].fill_(11),
        lambda: weight.numpy()[:9].fill(3),
    ):
        layer(x, edges, weight)
        change()
        assert torch.equal(layer(x, edges, weight), layer(x, edges.clone(), weight.clone()))
    assert layer(random(13, 3), edges, weight).shape[0] == 13


def test_a_changed_lambda_max_is_seen():
    layer, bound, graph = unit(fd.nn.ChebConv(1, 1, 2)), torch.tensor(2.0, dtype=torch.float64), path(3)
    assert layer(E0, graph, lambda_max=bound)[0] == 0
    assert layer(E0, graph, lambda_max=bound.fill_(1))[0] == 1


def test_inference_mode_then_training(layer):
    x, graph = random(5, 3), path(5)
    with torch.inference_mode():
        expected = layer(x, graph)
    out = layer(x, graph)
    out.sum().backward()
    assert torch.equal(out, expected)


def test_weights_of_any_dtype_give_the_layers_dtype():
    for dtype in (torch.float64, torch.int64):
        assert fd.nn.GCNConv(3, 2)(torch.ones(12, 3), EDGES.int(), torch.ones(46, dtype=dtype)).dtype == torch.float32


def test_compile_and_autocast():
    layer, x = fd.nn.GCNConv(3, 2), torch.ones(12, 3)
    compiled = torch.compile(lambda x: layer(x + 1, EDGES).relu(), backend="eager")
    assert torch.equal(compiled(x), layer(x + 1, EDGES).relu())
    with torch.autocast("cpu"):
        assert torch.equal(layer(x.bfloat16(), EDGES), layer(x, EDGES))


def test_weights_as_a_column_or_in_half_precision():
    layer, x = fd.nn.GCNConv(3, 2), torch.ones(12, 3)
    weight = torch.ones(46, 1, dtype=torch.bfloat16, requires_grad=True)
    assert torch.equal(layer(x, EDGES, weight), layer(x, EDGES))
    assert fd.nn.dropout(x.bfloat16()).dtype == torch.float32


def test_an_empty_batch(layer):
    assert layer(random(0, 12, 3), EDGES).shape == (0, 12, len(layer.bias))


def test_hooks_on_a_weight_run():
    layer = fd.nn.GCNConv(3, 2)
    torch.nn.utils.spectral_norm(layer.lin)
    layer(torch.rand(12, 3), EDGES).sum().backward()
    assert layer.lin.weight_orig.grad.any()


def test_a_lazy_layer_can_be_saved_and_first_used_for_inference():
    layer, x = fd.nn.GCNConv(-1, 2), torch.rand(12, 3)
    layer.load_state_dict(layer.state_dict())
    with torch.inference_mode():
        layer(x, EDGES)
    layer(x, EDGES).sum().backward()
    assert layer.lin.weight.grad.shape == (2, 3)


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_tracing_is_refused(layer):
    with torch.no_grad(), pytest.raises(RuntimeError, match="cannot be traced"):
        torch.jit.trace(layer, (random(12, 3), EDGES))


def test_second_derivatives_are_refused(layer):
    x = random(12, 3)
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(layer(x, EDGES).sum(), x, create_graph=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((random(12, 4), EDGES), "takes 3 channels"),
        ((random(3), EDGES), "n_nodes, channels"),
        ((random(12, 3).float(), EDGES), "Convert one"),
        ((random(5, 3), EDGES), "names the node 10"),
        ((random(12, 3), -EDGES), "names the node -10"),
        ((random(12, 3), EDGES + 2**32), "names the node"),
        ((random(12, 3), EDGES.T), "shape"),
        ((random(12, 3), EDGES.float()), "integers"),
        ((random(12, 3), EDGES.tolist()), "Expected a Graph"),
        ((random(12, 3), path(5)), "graph has 5 nodes"),
        ((random(12, 3).to("meta"), EDGES), "weights are on cpu"),
        (
            (torch.sparse_csr_tensor([0] + [1] * 12, [99], [1.0], (12, 3), dtype=torch.float64), EDGES),
            "Malformed",
        ),
    ],
)
def test_bad_input(layer, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        layer(*arguments)


@pytest.mark.parametrize("name", ["gcn", "cheb"])
@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ([1, -2], "from 1 to 0 has the weight -2"),
        ([torch.nan, 1], "from 0 to 1 has the weight nan"),
        ([1], "2 edges"),
    ],
)
def test_bad_weights(name, weight, message):
    with pytest.raises(ValueError, match=message):
        LAYERS[name]()(torch.ones(2, 3), torch.tensor([[0, 1], [1, 0]]), torch.tensor(weight))


@pytest.mark.parametrize("n_in", [1, 3])
def test_widening_cheb_matches_the_dense_formula_in_either_layout(n_in):
    graph, layer = path(9), fd.nn.ChebConv(n_in, 5, K=6).double()
    layer.lins[2].requires_grad_(False)
    scaled = torch.tensor(graph.laplacian("normalized").toarray()) - torch.eye(9)
    values, vectors = torch.linalg.eigh(scaled.double())
    polynomials = [vectors * torch.special.chebyshev_polynomial_t(values, k) @ vectors.T for k in range(6)]
    for x in (random(4, 9, n_in), random(9, 4, n_in).movedim(0, 1)):
        out = layer(x, graph)
        expected = sum(p @ x @ lin.weight.T for p, lin in zip(polynomials, layer.lins, strict=True)) + layer.bias
        inputs = [x, *(parameter for parameter in layer.parameters() if parameter.requires_grad)]
        results = [[y, *torch.autograd.grad(y.sin().sum(), inputs)] for y in (out, expected)]
        torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)
        assert (out if x.is_contiguous() else out.movedim(1, 0)).is_contiguous()


def test_gradients_of_a_linear_layer_with_fewer_rows_than_outputs():
    linear, x = fd.nn.Linear(70, 20).double(), random(6, 70)
    outs = linear(x), x @ linear.weight.T + linear.bias
    torch.testing.assert_close(*(torch.autograd.grad(out.sin().sum(), [x, *linear.parameters()]) for out in outs))
