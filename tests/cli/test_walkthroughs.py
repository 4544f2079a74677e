"""Four kinds of work from start to end, with nothing but what the manual describes."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.linalg
import torch
from sklearn.model_selection import StratifiedKFold

import fiedler as fd


def test_an_analyst_goes_from_two_tables_to_next_months_nodes(fiedler, rng):
    ids = np.array(["007", "NA", *(f"u{number}" for number in range(298))])
    topics = np.repeat(["art", "sport"], 150).astype(object)
    edges = fd.to_pandas(fd.Graph(fd.generators.block_model([150, 150], 0.06, 0.002).adjacency, ids))[
        ["source", "target"]
    ]
    edges = pd.concat([edges, edges[:1], pd.DataFrame({"source": ["007", "007"], "target": ["007", "stray"]})])
    known = np.where(np.arange(300) % 10 == 0, topics, "")
    known[[5, 155]] = "rare"
    ages = np.where(rng.random(300) < 0.1, np.nan, rng.integers(20, 60, 300))
    nodes = pd.DataFrame({"id": ids, "age": ages, "city": rng.choice(["Oslo", "Rome"], 300), "topic": known})
    nodes.loc[300] = ["alone", 30, "Oslo", ""]

    def run(*arguments):
        edges.sample(frac=1, random_state=rng).to_csv("edges.csv", index=False)
        nodes.sample(frac=1, random_state=rng).to_csv("nodes.csv", index=False)
        status, output, errors = fiedler(*arguments, "edges.csv", "--nodes", "nodes.csv", "--json")
        assert status == 0, errors
        return json.loads(output)

    def table(name):
        return pd.read_csv(name, dtype={"id": str}, keep_default_na=False, index_col="id")

    summary = run("inspect", "--label", "topic")
    assert (summary["n_nodes"], summary["n_components"], summary["n_isolated"]) == (302, 2, 1)
    assert (summary["class_sizes"], summary["n_components_without_label"]) == ({"art": 15, "rare": 2, "sport": 15}, 1)

    result = run("train", "--label", "topic", "--model", "gcn", "--runs", 2, "--out", "run")
    first = table("run/predictions.csv")
    assert set(first.index) == {*ids, "stray", "alone"}
    assert {"p_art", "p_rare", "p_sport", "label_given"} <= set(first)
    assert sorted(first["split"][first["label"] == "rare"]) == ["train", "val"]
    assert first.index[first["no_label_in_component"]].tolist() == ["alone"]
    assert len(result["metrics"]) == 4

    run("predict", "run/model.fiedler", "--out", "shuffled.csv")
    unlabelled = first["label"] == ""
    np.testing.assert_allclose(table("shuffled.csv")["p_art"][unlabelled], first["p_art"][unlabelled], atol=1e-5)
    nodes.loc[301] = ["newcomer", 41, "Paris", ""]
    edges = pd.concat([edges, pd.DataFrame({"source": ["newcomer"], "target": ["NA"]})])
    run("predict", "run/model.fiedler", "--out", "next.csv")
    assert table("next.csv")["prediction"]["newcomer"] in ("art", "rare", "sport")


def test_a_neuroscientist_splits_activity_into_bands_and_classifies_subjects(rng, tmp_path):
    names = [f"region{number}" for number in range(24)]
    measured = np.corrcoef(rng.normal(size=(24, 30)) + rng.normal(size=30) / 2) + rng.normal(0, 1e-3, (24, 24))
    with pytest.raises(ValueError, match=r"region\d+.*region\d+"):
        fd.Graph(measured, names)
    pd.DataFrame(measured.clip(0), names, names).to_csv(tmp_path / "connectome.csv")
    scipy.io.savemat(tmp_path / "connectome.mat", {"sc": measured.clip(0)})
    graph = fd.read_graph(tmp_path / "connectome.csv", combine="mean")
    expected = (measured.clip(0) + measured.clip(0).T) / 2 * (1 - np.eye(24))
    assert graph.nodes.tolist() == names
    for one in graph, fd.read_graph(tmp_path / "connectome.mat", combine="mean"):
        np.testing.assert_allclose(one.adjacency.toarray(), expected, atol=1e-3)

    x, basis = rng.normal(size=(24, 50, 3)), fd.fourier_basis(graph, laplacian="normalized")
    coefficients, energy = basis.transform(x), basis.energy(x).sum(axis=(1, 2))
    assert energy.sum() == pytest.approx((x**2).sum())
    last_low = np.searchsorted(energy.cumsum(), energy.sum() / 2)
    cutoff = basis.eigenvalues[last_low : last_low + 2].mean()
    low, high = (
        band(cutoff, width=0).apply(graph, x, laplacian="normalized", exact=True)
        for band in (fd.filters.LowPass, fd.filters.HighPass)
    )
    np.testing.assert_allclose(low + high, x, atol=1e-10)
    assert (low**2).sum() == pytest.approx(energy[: last_low + 1].sum())
    assert fd.smoothness(graph, x).shape == (50, 3)
    assert fd.smoothness(fd.generators.path(3), [1, 2, 4]) == pytest.approx(5)
    bank = fd.filters.MexicanHat(4)
    np.testing.assert_allclose(bank.reconstruct(graph, bank.analyze(graph, x)), x, atol=1e-6)
    surrogate = basis.inverse(coefficients * rng.choice([-1, 1], (24, 1, 1)))
    np.testing.assert_allclose(basis.energy(surrogate), basis.energy(x), atol=1e-10)

    diagnosis = np.array(["control", "patient"] * 12)
    subjects = [fd.generators.block_model([12, 12], 0.8, 0.05 + 0.5 * (seed % 2), seed) for seed in range(24)]
    train, test = next(StratifiedKFold(3).split(subjects, diagnosis))
    data = fd.GraphData(subjects, None, diagnosis, train=train, test=test)
    assert fd.GraphClassifier("gcn", random_state=0, max_epochs=40).fit(data).score(data) >= 7 / 8


def test_a_traffic_researcher_fills_gaps_and_trains_on_windows(rng, tmp_path):
    sensors = ["s3", "s1", "s4", "s2", "s0"]
    distances = torch.tensor([1.0, 2.0, 1.0, 3.0])
    weights = torch.exp(-((distances / 2) ** 2))
    graph = fd.Graph.from_edges(sensors[:-1], sensors[1:], weights.numpy(), nodes=sensors)
    assert graph.nodes.tolist() == sensors

    readings = rng.normal(size=(5, 20, 2))
    readings[1, 3] = np.nan
    filled = fd.interpolate(graph, readings)
    np.testing.assert_allclose(filled[1, 3], np.average(readings[[0, 2], 3], axis=0, weights=weights[:2]), rtol=1e-5)
    windows = torch.tensor(filled).transpose(0, 1).unfold(0, 4, 5).movedim(-1, 1)  # Batch, time, nodes, features.
    assert windows.shape == (4, 4, 5, 2)

    roads = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 4]])
    learned = weights.clone().requires_grad_()
    nn = fd.nn
    for layer, edges in [
        (nn.GCNConv(2, 3), (roads, learned)),
        (nn.GATConv(2, 3, edge_dim=1), (roads, learned)),
        (nn.ChebConv(2, 3, K=3), (graph,)),
        (nn.FirstOrderConv(2, 3), (graph,)),
        (nn.SpectralConv(2, 3, 4), (graph,)),
        (nn.WaveletConv(2, 3, 5), (graph,)),
        (nn.HeatConv(2, 3), (graph,)),
        (nn.PolynomialFilter(3), (graph,)),
    ]:
        together = layer.double()(windows, *edges)
        looped = torch.stack([layer(frame, *edges) for frame in windows.flatten(0, 1)]).view_as(together)
        inputs = [*layer.parameters(), *edges[1:]]
        gradients = [torch.autograd.grad(out.sin().sum(), inputs) for out in (together, looped)]
        torch.testing.assert_close((together, gradients[0]), (looped, gradients[1]))
        assert gradients[0][-1].any()
        torch.save(layer.float(), tmp_path / "layer.pt")
        loaded = torch.load(tmp_path / "layer.pt", weights_only=False)
        torch.testing.assert_close(loaded(windows.float(), *edges), together.float(), atol=1e-4, rtol=1e-4)

    # One step of the forward random walk, and of the backward one, on the directed roads.
    walk = nn.GCNConv(1, 1, normalize=False, bias=False)
    walk.load_state_dict({"lin.weight": torch.ones(1, 1)})
    speeds, truth = torch.tensor([[9.0], [12.0], [5.0], [27.0], [1.0]]), torch.tensor([10, np.nan, 30])
    assert walk(speeds, roads).ravel().tolist() == [0, 9, 12, 5, 27]
    predicted = walk(speeds, roads.flip(0)).ravel()[:3]
    assert (predicted - truth)[~truth.isnan()].abs().mean().item() == 2.5


def test_a_researcher_compares_models_and_tries_a_new_filter(rng):
    graph, labels = fd.generators.block_model([20, 20], 0.3, 0.02), np.repeat([0, 1], 20)
    features, rows = rng.normal(size=(40, 4)) + labels[:, None], rng.permutation(40)
    data = fd.NodeData(graph, features, labels, rows[:16], rows[16:24], rows[24:])
    for name in fd.models.NETWORKS:
        result = fd.evaluate(data, name, runs=2, max_epochs=30)
        assert result.test_accuracy["mean"] > 0.6, name
        stored = json.loads(json.dumps(result.to_dict()))
        again = fd.NodeClassifier(stored["model"], random_state=result.best.random_state, **stored["recipe"]).fit(data)
        np.testing.assert_array_equal(again.predict_proba(data), result.best.predict_proba(data), err_msg=name)

    wave, x = fd.filters.Filter(np.cos), torch.tensor(features)
    dense = scipy.linalg.cosm(graph.laplacian("normalized").toarray()) @ features
    trainable = fd.nn.PolynomialFilter(12, "chebyshev", start=wave, add_self_loops=False).double()
    for out in (
        wave.apply(graph, features, laplacian="normalized", exact=True),
        wave.apply(graph, features, laplacian="normalized", tol=1e-8),
        fd.nn.FilterLayer(wave, laplacian="normalized")(x, graph),
        trainable(x, graph).detach(),
    ):
        np.testing.assert_allclose(out, dense, atol=1e-5)
    assert torch.autograd.gradcheck(lambda x: trainable(x, graph), x[:, :1].requires_grad_())
    relabelled = fd.Graph(graph.adjacency[rows][:, rows])
    torch.testing.assert_close(trainable(x[rows], relabelled), trainable(x, graph)[rows])
    assert fd.positional_encoding(fd.Graph.from_edges([0], [1], nodes=[0, 1, 2]), 2).mask.sum(1).tolist() == [1, 1, 0]
    eigenvalues, drawn = fd.plot.responses(trainable).axes[0].lines[0].get_data()
    np.testing.assert_allclose(drawn, np.cos(eigenvalues), atol=1e-5)
