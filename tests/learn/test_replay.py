"""An epoch that is replayed from a tape has the results of the plain one, to the last bit."""

import numpy as np
import pytest
import scipy.sparse
import torch

import fiedler as fd
from fiedler.kernels import blocks
from fiedler.learn.training import replay

CASES = {
    "gcn": ("gcn", {"lr_decay": 0.9}),
    "chebnet": ("chebnet", {"optimizer": "rmsprop"}),
    "gat": ("gat", {"heads": 20, "output_heads": 2}),
    "residual": ("gcn", {"residual": True, "propagation": "first-order", "hidden": 32}),
    "consistency": ("polynomial", {"variant": "grand", "confidence": 0.4}),
    "learned filter": ("polynomial", {}),
    "weighted": ("gcn", {"class_weight": "balanced", "hidden": 64}),
    "gmnn": ("gmnn", {"step_epochs": 20}),
}


@pytest.fixture(scope="module", params=["sparse", "dense"])
def data(request):
    rng, n_nodes = np.random.default_rng(0), 1500
    graph = fd.Graph.from_edges(*rng.integers(n_nodes, size=(2, 4000)), nodes=np.arange(n_nodes))
    words = scipy.sparse.random_array((n_nodes, 200), density=0.04, format="csr", dtype=np.float32, rng=rng)
    features = words if request.param == "sparse" else rng.standard_normal((n_nodes, 20))
    return fd.NodeData(graph, features, rng.integers(3, size=n_nodes), np.arange(200), np.arange(200, 500))


@pytest.fixture
def replays(monkeypatch):
    """Grows with each replay, of which one is the trial."""
    seen, original = [], replay.ReplayedEpoch._replay
    monkeypatch.setattr(replay.ReplayedEpoch, "_replay", lambda *arguments: seen.append(original(*arguments)))
    return seen


def fit(data, model="gcn", on_epoch=None, **settings):
    fitted = fd.NodeClassifier(model, random_state=0, max_epochs=20, early_stopping=False, **settings)
    return fitted.fit(data, on_epoch).history_, fitted.predict_proba(data).tolist()


def plainly(monkeypatch, *arguments, **settings):
    monkeypatch.setattr(replay, "MIN_EPOCHS", 10**6)
    return fit(*arguments, **settings)


@pytest.mark.parametrize("name", CASES)
def test_it_equals_the_plain_epoch(data, replays, monkeypatch, name):
    model, settings = CASES[name]
    replayed = fit(data, model, **settings)
    assert len(replays) >= 19
    assert replayed == plainly(monkeypatch, data, model, **settings)


def test_work_that_the_tape_misses_is_noticed(data, replays, monkeypatch):
    monkeypatch.setattr(blocks, "recorded", lambda function, *arguments: function(*arguments))
    replayed = fit(data)
    assert len(replays) == 1
    assert replayed == plainly(monkeypatch, data)


def test_a_replay_leaves_alone_what_a_callback_has_made(data):
    layer, kept = fd.nn.GCNConv(16, 16), []

    def on_epoch(_):
        out = layer(torch.ones(data.graph.n_nodes, 16), data.graph).detach()
        kept.append((out, out.clone()))

    fit(data, on_epoch=on_epoch)
    assert all(torch.equal(*pair) for pair in kept)


def test_a_module_of_the_users_runs_in_every_epoch(data, replays):
    class Own(fd.models.GCN):
        accepts_sparse = True

    fit(data, Own)
    assert not replays


@pytest.mark.parametrize("context", [lambda: torch.autocast("cpu"), lambda: torch.autograd.set_detect_anomaly(True)])
def test_it_stands_aside_for_pytorchs_own_modes(data, replays, context):
    with context():
        fit(data, "polynomial", consistency=1.0)
    assert not replays
