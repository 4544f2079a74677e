"""The library on three ranks and on one, against one process. Run as a script, this file is one of the ranks."""

import os
import subprocess
import sys
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch
import torch.distributed as dist

import fiedler as fd
from fiedler.learn import StopTraining
from fiedler.nn.features import realize
from fiedler.scale.ranks.adjacency import Adjacency
from fiedler.scale.ranks.partition import NODE_WORK, partition

STEADY = {"dropout": 0.0, "max_epochs": 4, "early_stopping": False, "random_state": 0}
MODELS = [
    ("gcn", {}),
    ("gcn", {"propagation": "single-parameter", "residual": True}),
    ("chebnet", {}),
    ("polynomial", {"filter_dropout": 0.0, "degree": 3}),
    ("gat", {"heads": 2, "output_heads": 2}),
]


class Plain(torch.nn.Module):
    def __init__(self, n_features, n_outputs, dropout=0.5):
        super().__init__()
        self.first = torch.nn.Sequential(torch.nn.Linear(n_features, 8), torch.nn.Dropout(dropout))
        self.last = fd.nn.GCNConv(8, n_outputs)

    def forward(self, x, graph):
        return self.last(self.first(x), graph)


def communities(n_nodes, n_groups, n_edges, between):
    generator = np.random.default_rng(0)
    groups = generator.integers(n_groups, size=n_nodes)
    source, target = generator.integers(n_nodes - 1, size=(2, n_edges * n_groups))  # The last node is isolated.
    kept = (groups[source] == groups[target]) | (generator.random(len(source)) < between)
    weights = generator.uniform(0.5, 2, kept.sum())
    return fd.Graph.from_edges(source[kept], target[kept], weights, nodes=np.arange(n_nodes)), groups


def labelled(graph, groups, features="dense", task="classification"):
    generator, rows = np.random.default_rng(1), np.arange(graph.n_nodes)
    dense = np.column_stack([generator.normal(50, 9, (len(rows), 3)) + groups[:, None], np.full(len(rows), 0.1)])
    words = scipy.sparse.random_array((len(rows), 120), density=0.05, rng=generator)
    x = {"dense": dense, "words": words, "signed": words - 2 * (words > 0.9), "none": None}[features]
    labels = {"regression": groups + dense[:, 0], "multilabel": groups[:, None] > [0, 1]}.get(task, groups)
    return fd.NodeData(graph, x, labels, rows[0::3], rows[1::3], rows[2::3], task=task)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def check_gradients(graph, share):
    torch.manual_seed(0)
    x, direction = torch.randn(graph.n_nodes, 4), torch.randn(graph.n_nodes, 3)
    networks = [fd.models.NETWORKS[name](4, 3, fd.models.recipe_for(name, None, changes)) for name, changes in MODELS]
    # The first has a matrix that is not symmetric, and the second one that depends on the largest degree.
    for module in [fd.nn.ChebConv(4, 3, 3, "rw"), fd.nn.ChebConv(4, 3, 3, None), *networks]:
        results = []
        for part, rows in (graph, np.arange(graph.n_nodes)), (share, share.rows):
            own = x[rows].requires_grad_()
            module.eval().zero_grad()
            out = module(own, part)
            (out * direction[rows]).sum().backward()
            blocks = [out.detach().numpy(), own.grad.numpy()]
            if part is share:
                fd.ranks.sum_gradients(module)
                blocks = [share.gather(block) for block in blocks]
            results.append(blocks + [parameter.grad.numpy() / graph.n_nodes for parameter in module.parameters()])
        for expected, actual in zip(*results, strict=True):
            close(actual, expected)


def check_filters(graph, share):
    x = np.random.default_rng(0).normal(size=(graph.n_nodes, 2))
    for laplacian, options in product(("combinatorial", "normalized", "random-walk"), ({}, {"degree": 3})):
        actual = share.filter(fd.filters.Heat(0.7), x[share.rows], laplacian=laplacian, **options)
        expected = fd.filters.Heat(0.7).apply(graph, x, laplacian=laplacian, **options)
        np.testing.assert_allclose(share.gather(actual), expected, atol=1e-10)
    ranks = fd.filters.PageRank().apply
    np.testing.assert_allclose(share.gather(ranks(share, x[share.rows])), ranks(graph, x), atol=1e-8)
    with pytest.raises(ValueError, match="eigenbasis"):
        share.filter(fd.filters.Heat(0.7), x[share.rows], exact=True)


def check_traffic(graph, share):
    outside = np.setdiff1d(graph.adjacency[share.rows].indices, share.rows)
    before = share.halo.bytes_sent
    fd.nn.GCNConv(5, 2)(torch.ones(len(share.rows), 5), share)
    counts = torch.tensor([share.halo.bytes_sent - before, len(outside) * 2 * 4])
    dist.all_reduce(counts)
    assert counts[0] == counts[1]


def check_training(data, method, models, folder):
    shared = fd.ranks.SharedNodes(data, method)
    estimator = fd.NodeRegressor if data.task == "regression" else fd.NodeClassifier
    for name, changes in models:
        alone, together = (estimator(name, **STEADY, **changes).fit(one) for one in (data, shared))
        for ours, theirs in zip(together.history_, alone.history_, strict=True):
            assert ours == pytest.approx(theirs, rel=3e-4, abs=1e-5)  # Adam magnifies rounding in a tiny gradient.
        outputs = "predict" if data.task == "regression" else "predict_proba"
        together.save(path := folder / f"{dist.get_rank()}.fiedler")
        close(getattr(together, outputs)(shared), getattr(fd.load_model(path), outputs)(data))
        close(getattr(alone, outputs)(shared), getattr(alone, outputs)(data))


def check_chance(data, folder):
    """With dropout and each rank's own seed, the ranks still agree. So does a job that is resumed."""
    shared, rank = fd.ranks.SharedNodes(data), dist.get_rank()

    def stop(record):
        if record["epoch"] == 3 and rank == dist.get_world_size() - 1:
            raise StopTraining

    def crash(record):
        if record["epoch"] == 4:
            raise InterruptedError

    torch.manual_seed(rank)
    model = fd.NodeClassifier("gat").fit(shared, stop)
    states = [None] * dist.get_world_size()
    dist.all_gather_object(states, (model.history_, [one.tolist() for one in model.network_.parameters()]))
    assert len(model.history_) == 3
    assert states.count(states[0]) == len(states)

    model, saving = fd.NodeClassifier("gcn", random_state=1, max_epochs=8), {"checkpoint": folder / f"of-{rank}"}
    expected = model.fit(shared).predict_proba(shared)
    with pytest.raises(InterruptedError):
        model.fit(shared, crash, checkpoint_every=0, **saving)
    assert saving["checkpoint"].exists() == (rank == 0)
    np.testing.assert_array_equal(model.fit(shared, **saving).predict_proba(shared), expected)
    for name, changes in (
        ("gmnn", {}),
        ("auto", {}),
        ("polynomial", {"variant": "grand"}),
        ("gcn", {"label_input": 0.5}),
    ):
        with pytest.raises(ValueError, match="cannot run across ranks"):
            fd.NodeClassifier(name, **changes).fit(shared)


def check_masks():
    """Ranks with the same share, which one mask would give the same dropout."""
    size = dist.get_world_size()
    rows, seen = np.arange(20 * size), []
    data = fd.NodeData(fd.Graph.from_edges([], [], nodes=rows), np.ones((len(rows), 40)), rows % 2, rows)

    def record(module, inputs):
        if isinstance(module, fd.nn.GCNConv):
            seen.append(realize(inputs[0]).tolist())

    with torch.nn.modules.module.register_module_forward_pre_hook(record):
        model = fd.NodeClassifier("gcn", random_state=0, max_epochs=1, feature_scaling="none")
        model.fit(fd.ranks.SharedNodes(data, rows // 20))
    dist.all_gather_object(masks := [None] * size, str(seen[0]))
    assert len(set(masks)) == size


def check_all(size, folder):
    (graph, groups), (apart, _) = communities(60, 4, 150, 0.1), communities(60, 4, 150, 0.0)
    scattered, tiny = np.arange(60) % size, fd.generators.path(3)
    for whole, method in (graph, "metis"), (graph, scattered), (apart, groups % size), (tiny, "auto"):
        share = fd.ranks.Share(whole, method)
        assert whole is not apart or share.halo.size == share.n_cut == 0
        for check in check_gradients, check_filters, check_traffic:
            check(whole, share)
    # Of three ranks, one then has all the training nodes.
    check_training(labelled(graph, groups), scattered, MODELS, folder)
    check_training(labelled(tiny, np.array([0, 1, 0])), "auto", MODELS[::4], folder)
    for task in "regression", "multilabel":
        check_training(labelled(graph, groups, task=task), scattered, MODELS[:1], folder)
    fd.models.register("plain", Plain)
    check_training(labelled(graph, groups), scattered, [(Plain, {"class_weight": "balanced"})], folder)
    for features in "words", "signed", "none":
        check_training(labelled(graph, groups, features), "streaming", MODELS[:1], folder)
    check_chance(labelled(graph, groups), folder)
    check_masks()
    if size > 1:
        with pytest.raises(ValueError, match="Ranks 0 and 1 differ in their graph"):
            fd.ranks.Share(apart if dist.get_rank() else graph)


def test_three_ranks_and_one_equal_one_process(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
    ranks = [subprocess.Popen([sys.executable, __file__, str(rank), tmp_path], env=environment) for rank in range(3)]
    try:
        assert [rank.wait(900) for rank in ranks] == [0] * 3
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize(("method", "n_parts"), [*product(["metis", "streaming"], [2, 4])])
def test_partitions_are_even_and_find_communities(method, n_parts):
    graph, groups = communities(4000, 8, 40_000, 0.01)
    owners, (source, target, _) = partition(Adjacency(graph), n_parts, method), graph.edges
    work = np.bincount(owners, np.diff(graph.adjacency.indptr) + NODE_WORK)
    assert work.max() < 1.05 * work.sum() / n_parts
    planted, random = (groups[source] != groups[target]).mean(), 1 - 1 / n_parts
    assert (owners[source] != owners[target]).mean() < (2 * planted if method == "metis" else random / 2)


def test_metis_gives_way_to_streaming_under_a_memory_limit(monkeypatch):
    adjacency = Adjacency(communities(400, 4, 2000, 0.1)[0])
    by_metis, streamed = (partition(adjacency, 4, method).tolist() for method in ("metis", "streaming"))
    assert partition(adjacency, 4).tolist() == by_metis != streamed
    monkeypatch.setattr("fiedler.spectral.memory.process_limits", lambda: [2**20])
    assert partition(adjacency, 4).tolist() == streamed


def test_a_share_needs_a_job():
    with pytest.raises(ValueError, match="torchrun"):
        fd.ranks.Share(fd.generators.path(3))


if __name__ == "__main__":
    own, place = int(sys.argv[1]), Path(sys.argv[2])
    for n_ranks in (3,) if own else (3, 1):
        meeting = (place / f"meeting-{n_ranks}").as_uri()
        dist.init_process_group("gloo", meeting, timedelta(seconds=600), n_ranks, own)
        (place / str(n_ranks)).mkdir(exist_ok=True)
        check_all(n_ranks, place / str(n_ranks))
        dist.barrier()
        dist.destroy_process_group()
