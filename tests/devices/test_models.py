"""Training on a device follows the CPU, epoch by epoch, and a captured epoch follows the plain one."""

import json
from collections import Counter
from unittest import mock

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import fiedler as fd
from fiedler.cli import app, main
from fiedler.learn.training import capture

# The heads' masks are drawn in another order on a device, so gat is compared with the CPU without dropout.
NODE_MODELS = {
    "gcn": ("gcn", {"lr_decay": 0.8}),
    "residual": ("gcn", {"residual": True, "consistency": 1.0}),
    "chebnet": ("chebnet", {}),
    "gat": ("gat", {"heads": 2}),
    "spectral-cnn": ("spectral-cnn", {"k": 8, "form": "free"}),
    "gwnn": ("gwnn", {}),
    "graphheat": ("graphheat", {}),
    "gmnn": ("gmnn", {"rounds": 1}),
    "polynomial": ("polynomial", {"degree": 3}),
    "grand": ("polynomial", {"variant": "grand", "degree": 2, "views": 2}),
    "mlp": ("mlp", {}),
}


@pytest.fixture
def data(planted):
    """Three rings, on which the validation nodes reach only a part of the graph."""
    rows = np.arange(240)
    graph = fd.Graph.from_edges(rows, (rows + 3) % 240, 1 + rows % 7)
    return fd.NodeData(graph, planted.features[rows], rows % 3, rows[:30], rows[30:90], rows[90:])


@pytest.fixture
def capturing(monkeypatch):
    return lambda on: monkeypatch.setattr(capture, "is_wanted", lambda device: on)


def classifier(name, device, **more):
    model, settings = NODE_MODELS[name]
    return fd.NodeClassifier(model, random_state=0, device=device, **{"max_epochs": 5} | settings | more)


def assert_alike(first, second, data, tolerance=2e-3):
    assert len(first.history_) == len(second.history_)
    for ours, theirs in zip(first.history_, second.history_, strict=True):
        assert list(ours) == list(theirs)
        for name, value in ours.items():  # A near tie may fall either way.
            assert value == pytest.approx(theirs[name], abs=tolerance * (50 if "accuracy" in name else 1))
    outputs = [getattr(one, "predict_proba", one.predict)(data) for one in (first, second)]
    np.testing.assert_allclose(*outputs, atol=tolerance)


def check_against_cpu(make, device, data, folder):
    there, here = make(device).fit(data), make("cpu").fit(data)
    assert there.network_.device == torch.device(device)
    assert_alike(there, here, data)
    for model, other in ((there, "cpu"), (here, device)):
        model.save(folder / "model.fiedler")
        loaded = fd.load_model(folder / "model.fiedler", device=other)
        assert loaded.network_.device == torch.device(other)
        assert_alike(loaded, model, data, 1e-4)
        np.testing.assert_allclose(loaded.embed(data), model.embed(data), atol=1e-4)
    return there


@pytest.mark.parametrize("name", NODE_MODELS)
def test_node_models(device, data, tmp_path, name):
    more = {"dropout": 0.0} if name == "gat" else {}
    model = check_against_cpu(lambda place: classifier(name, place, **more), device, data, tmp_path)
    if name == "gat":
        assert model.attention(data)["layer1_head1"].sum() == pytest.approx(240, 1e-4)


@pytest.mark.parametrize("name", ["gcn", "gmnn"])
def test_the_default_device_changes_nothing(device, data, tmp_path, name):
    expected = classifier(name, "cpu").fit(data)
    for place in "cpu", device:
        with torch.device(device):
            classifier(name, place).fit(data).save(tmp_path / "model")
            assert_alike(fd.load_model(tmp_path / "model", place), expected, data)


def test_regression_on_dense_features(device, data, tmp_path, rng):
    x = rng.normal(size=(240, 4))
    data = fd.NodeData(data.graph, x, x.sum(1), data.train, data.val, task="regression")
    check_against_cpu(
        lambda on: fd.NodeRegressor("gcn", random_state=0, device=on, max_epochs=5), device, data, tmp_path
    )


def test_auto(device, data, tmp_path):
    model = fd.NodeClassifier(random_state=0, device=device, max_epochs=1, max_models=2, hidden=4).fit(data)
    model.save(tmp_path / "auto.fiedler")
    for place in ("cpu", device):
        loaded = fd.load_model(tmp_path / "auto.fiedler", place)
        assert (model.network_.device, loaded.network_.device) == (torch.device(device), torch.device(place))
        assert_alike(loaded, model, data, 1e-3)


@pytest.mark.parametrize("model", ["eigenpool", "chebnet"])
def test_graph_models(device, tmp_path, rng, model):
    graphs = [shape(size) for size in range(5, 15) for shape in (fd.generators.path, fd.generators.ring)]
    data = fd.GraphData(graphs, [rng.normal(size=(one.n_nodes, 3)) for one in graphs], ["path", "ring"] * 10)
    settings = {"random_state": 0, "max_epochs": 2, "layers": 2, "hidden": 8, "batch_size": 8}
    check_against_cpu(lambda place: fd.GraphClassifier(model, device=place, **settings), device, data, tmp_path)


@pytest.mark.parametrize(("model", "size"), [("chebnet", {"K": 3}), ("spectral-cnn", {"n_knots": 4})])
def test_signal_models(device, tmp_path, rng, model, size):
    data = fd.SignalData(fd.generators.ring(32), rng.normal(size=(24, 32)), np.arange(24) % 2)
    settings = {"random_state": 0, "max_epochs": 2, "hidden": 4, "dense": 8, **size}
    check_against_cpu(lambda place: fd.SignalClassifier(model, device=place, **settings), device, data, tmp_path)


@pytest.mark.parametrize("name", NODE_MODELS)
def test_a_captured_epoch_follows_the_plain_one(device, data, capturing, name):
    models = []
    for on in (False, True):
        capturing(on)
        models.append(classifier(name, device, max_epochs=6).fit(data))
    assert_alike(*models, data, 1e-5)


@pytest.mark.parametrize("captured", [False, True])
@pytest.mark.parametrize("name", ["gcn", "gat", "polynomial"])
def test_an_epoch_waits_once(simulator, data, capturing, name, captured):
    capturing(captured)
    seen = []
    classifier(name, "meta").fit(data, lambda _: seen.append(simulator.counts.copy()))
    assert seen[-1] - seen[-2] == Counter(downloads=1, waits=1, uploads=captured, replays=captured)


def test_a_captured_job_resumes_on_the_cpu(device, data, capturing, tmp_path):
    def interrupt(record):
        if record["epoch"] == 6:
            raise InterruptedError

    capturing(True)
    with pytest.raises(InterruptedError):
        classifier("gcn", device, max_epochs=9).fit(data, interrupt, checkpoint=tmp_path, checkpoint_every=0)
    capturing(False)
    resumed = classifier("gcn", "cpu", max_epochs=9).fit(data, checkpoint=tmp_path)
    assert_alike(resumed, classifier("gcn", "cpu", max_epochs=9).fit(data), data, 1e-4)


def test_only_triton_turns_capture_on(monkeypatch):
    for choice, wanted in (("", False), ("torch", False), ("triton", True)):
        monkeypatch.setenv("FIEDLER_CUDA", choice)
        assert [capture.is_wanted(torch.device(name)) for name in ("cpu", "cuda")] == [False, wanted]


def test_commands(device, tmp_path, rng):
    edges, nodes = tmp_path / "edges.csv", tmp_path / "nodes.csv"
    edges.write_text("source,target\n" + "".join(f"{node},{(node + 2) % 60}\n" for node in range(60)))
    nodes.write_text("id,x,kind\n" + "".join(f"{node},{node % 2 + rng.random()},{node % 2}\n" for node in range(60)))

    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--device", device, "--json"], catch_exceptions=False)
        return json.loads(result.stdout)

    run(
        "train",
        edges,
        "--nodes",
        nodes,
        "--label",
        "kind",
        "--model",
        "gcn",
        "--max-epochs",
        2,
        "--out",
        tmp_path / "m",
    )
    assert (
        run("predict", tmp_path / "m/model.fiedler", edges, "--nodes", nodes, "--out", tmp_path / "p.csv")["n_nodes"]
        == 60
    )
    assert run("spectrum", edges, "-k", 2)["eigenvalues"] == [0, 0]
    assert run("filter", edges, "--signals", nodes, "--filter", "heat:1", "--out", tmp_path / "f.csv")["n_signals"] == 2


def test_a_store_refuses_the_device(device, request):
    store = fd.open_store(request.config.rootpath / "tests/scale/store_format_1")
    with pytest.raises(ValueError, match="A store is worked on by the CPU"):
        fd.NodeClassifier("mlp", device=device).fit(store)
    with pytest.raises(ValueError, match="A store is worked on by the CPU"):
        fd.filters.Heat(1).apply(store.graph, np.ones(store.graph.n_nodes), device=device)


def test_a_missing_gpu_is_reported_before_any_work(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    path = fd.generators.path(3)
    for call in (
        lambda: fd.NodeClassifier(device="cuda").fit(fd.NodeData(path, None, [0, 1, 0], [0, 1])),
        lambda: fd.load_model("missing.fiedler", device=torch.device("cuda")),
        lambda: fd.fourier_basis(path, 2, device="cuda"),
        lambda: fd.filters.Heat(1).apply(path, [1, 2, 3], device="cuda"),
        lambda: fd.filters.MexicanHat().analyze(path, [1, 2, 3], device="cuda"),
    ):
        with pytest.raises(ValueError, match="The device cuda was asked for"):
            call()
    monkeypatch.setattr("sys.argv", ["fiedler", "train", "missing.csv", "--device", "cuda"])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert capsys.readouterr().err.startswith("Error: The device cuda was asked for")


def test_a_full_gpu_gets_a_short_message(monkeypatch):
    monkeypatch.setattr("typer.Typer.__call__", mock.Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(SystemExit, match="The GPU is out of memory"):
        main()
