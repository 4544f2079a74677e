import numpy as np
import pytest
import torch
from torch.testing import assert_close

import fiedler as fd
from fiedler.nn import EigenPool, GraphBatch, Groups, pool
from tests.support import awkward_graphs, path

GRAPHS = [*awkward_graphs().values(), fd.generators.ring(40), fd.generators.ring(40)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(30, 1), (30, 37), (2, 3, 30, 5), (0, 30, 2)])
@pytest.mark.parametrize(("reduce", "reference"), [("sum", torch.sum), ("mean", torch.mean), ("max", torch.amax)])
def test_pool_matches_a_loop_over_groups(reduce, reference, shape, dtype, rng):
    labels = torch.from_numpy(rng.permutation(np.repeat([0, 1, 3, 4], [1, 4, 20, 5])))
    x = torch.randint(-4, 0, shape).to(dtype).requires_grad_()  # Negative, and full of ties.
    out = pool(x, labels, reduce)
    parts = [reference(x[..., labels == group, :], -2) if group != 2 else 0 * x[..., 0, :] for group in range(5)]
    expected, gradient = torch.stack(parts, -2), torch.randn_like(out)
    assert_close(out, expected)
    assert_close(*(torch.autograd.grad(y, x, gradient) for y in (out, expected)))


def test_a_maximum_keeps_nan_and_infinity():
    x = torch.tensor([[torch.nan, 1, -torch.inf], [1, torch.nan, -torch.inf], [2, 2, -torch.inf]])
    assert_close(pool(x, [0, 0, 0], "max"), x.amax(0, keepdim=True), equal_nan=True)


def test_pooling_keeps_the_nodes_first_in_memory():
    x = torch.randn(8, 5, 3).movedim(0, -2).requires_grad_()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        out = pool(x, Groups(np.arange(8) // 4), "max")
    assert out.movedim(-2, 0).is_contiguous()
    assert saved[0].data_ptr() == x.data_ptr()


def test_eigenpool_of_a_path():
    x = torch.tensor([[1.0], [3.0], [5.0], [7.0]])
    out, coarse = EigenPool(3)(x, path(4), [0, 0, 1, 1])
    assert_close(out.abs(), torch.tensor([[4.0, 2, 0], [12, 2, 0]]) / 2**0.5)
    assert float(out.square().sum()) == pytest.approx(84)
    assert coarse.adjacency.toarray().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("n_clusters", [1, 4])
@pytest.mark.parametrize("graph", GRAPHS[:-1])
def test_rows_are_the_lowest_eigenvectors_of_any_clusters(graph, n_clusters, rng):
    clusters, identity = rng.integers(n_clusters, size=graph.n_nodes), torch.eye(graph.n_nodes, dtype=torch.float64)
    full, _ = EigenPool(None)(identity, graph, clusters)
    assert_close(EigenPool(None).inverse(full, graph, clusters), identity)
    for n_vectors, out in ((np.bincount(clusters).max(), full), (3, EigenPool(3)(identity, graph, clusters)[0])):
        for cluster in np.unique(clusters):
            rows, laplacian = out[cluster].view(n_vectors, -1).numpy(), graph.subgraph(clusters == cluster).laplacian()
            count = min(n_vectors, laplacian.shape[0])
            vectors, values = rows[:count, clusters == cluster].T, np.linalg.eigvalsh(laplacian.toarray())[:count]
            np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-9)
            np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-9)
            np.testing.assert_allclose(vectors[:, 0], len(vectors) ** -0.5)
            assert np.square(rows).sum() == pytest.approx(count)


@pytest.mark.parametrize("pool_size", [4, 40])
def test_two_levels_on_a_mini_batch_match_each_graph_alone(pool_size):
    batch, layer = GraphBatch(GRAPHS).take([8, 0, 6, 1, 5, 3]), EigenPool(3, pool_size)
    x = torch.randn(2, batch.n_nodes, 2, requires_grad=True)
    out, coarse = layer(*layer(x, batch))
    parts = zip(x.split(batch.sizes.tolist(), -2), batch.members, strict=True)
    outs, graphs = zip(*(layer(*layer(part, GRAPHS[member])) for part, member in parts), strict=True)
    assert_close(out, torch.cat(outs, -2))
    assert coarse.sizes.tolist() == [graph.n_nodes for graph in graphs]
    assert (coarse.graph.adjacency != GraphBatch(graphs).graph.adjacency).nnz == 0


def test_eigenpool_has_exact_gradients_and_follows_changed_clusters():
    batch, layer = GraphBatch([path(3), path(4)]).take([1, 0]), EigenPool(2)
    x, clusters = torch.randn(2, 7, 2, dtype=torch.float64, requires_grad=True), np.array([0, 0, 0, 1, 2, 2, 2])
    assert torch.autograd.gradcheck(lambda x: layer.inverse(layer(x, batch, clusters)[0].sin(), batch, clusters), x)
    clusters[-1] = 3
    assert layer(x, batch, clusters)[1].sizes.tolist() == [2, 2]


def test_signs_do_not_depend_on_the_order_of_nodes(rng):
    # The two-node cluster needs more than its own subgraph to tell its ends apart.
    graph = fd.Graph.from_edges(range(11), range(1, 12), rng.uniform(1, 2, 11))
    clusters, x = np.repeat([0, 1, 2], [4, 2, 6]), torch.randn(12, 2)
    for order in (rng.permutation(12) for _ in range(10)):
        assert_close(
            EigenPool(4)(x[order], graph.subgraph(order), clusters[order])[0], EigenPool(4)(x, graph, clusters)[0]
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pool(torch.ones(3, 1), [0, 0]), "2 nodes to pool"),
        (lambda: pool(torch.ones(2, 1), [0, 0], "min"), "Choose from"),
        (lambda: pool(torch.eye(2).to_sparse(), [0, 0]), "dense"),
        (lambda: Groups([0, 2], n_groups=2), "group 2"),
        (lambda: EigenPool()(torch.ones(4, 1), GraphBatch([path(2)] * 2), [0, 1, 1, 2]), "Node 2 is in cluster 1"),
        (lambda: EigenPool(2).inverse(torch.ones(1, 3), path(2)), r"2 \* channels"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_basis_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="fewer vectors"):
        EigenPool(None)(torch.ones(10**6, 1), fd.generators.path(10**6), np.zeros(10**6, int))


@pytest.mark.parametrize("shape", [(7, 3), (2, 7, 19)])
def test_several_reductions_at_once_equal_each_alone(shape):
    x, groups = torch.randn(shape, dtype=torch.float64, requires_grad=True), [0, 3, 0, 1, 1, 3, 0]
    kinds = ["mean", "max", "sum"]
    separate = torch.cat([fd.nn.pool(x, groups, kind) for kind in kinds], -1)
    torch.testing.assert_close(fd.nn.pool(x, groups, kinds), separate)
    assert torch.autograd.gradcheck(lambda x: fd.nn.pool(x, groups, kinds), x)
