import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from fiedler.kernels import blocks
from fiedler.learn.sources import stored as hops
from tests.cli.conftest import fiedler  # noqa: F401

EXACT = {"dropout": 0, "max_epochs": 12, "early_stopping": False, "random_state": 0}


@pytest.fixture
def store(planted, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MIN_DISK_BYTES", 1)
    monkeypatch.setattr(blocks, "STRETCH_BYTES", 100_000)
    return fd.convert(planted, tmp_path / "store")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variant": "sgc"},
        {"variant": "jacobi-conv", "degree": 3},
        {"variant": "bernnet", "layers": 3, "feature_scaling": "rows"},
        {"learn": False, "per_channel": True},
    ],
)
def test_training_from_hops_equals_training_in_memory(planted, store, settings):
    stored = fd.NodeClassifier("polynomial", **EXACT, **settings).fit(store)
    whole = fd.NodeClassifier("polynomial", **EXACT, **settings, filter_at="first", filter_dropout=0).fit(planted)
    assert stored.history_[-1] == pytest.approx(whole.history_[-1], rel=1e-3)
    np.testing.assert_allclose(stored.predict_proba(store), whole.predict_proba(planted), atol=2e-3)
    np.testing.assert_allclose(stored.predict_proba(store), stored.predict_proba(planted), atol=1e-5)


@pytest.mark.parametrize(("name", "settings"), [("polynomial", {}), ("polynomial", {"layers": 3}), ("mlp", {})])
def test_a_model_from_memory_predicts_the_same_on_a_store(planted, store, name, settings):
    model = fd.NodeClassifier(name, max_epochs=10, **settings).fit(planted)
    np.testing.assert_allclose(model.predict_proba(store), model.predict_proba(planted), atol=1e-5)


def test_mini_batches_learn_classes_and_numbers(planted, tmp_path, monkeypatch):
    monkeypatch.setattr(hops, "BATCH_SIZE", 64)
    splits = np.split(np.arange(900), [500, 700])
    for task, kind, least in (("classification", fd.NodeClassifier, 0.9), ("regression", fd.NodeRegressor, 0.6)):
        store = fd.convert(
            fd.NodeData(planted.graph, planted.features, planted.labels, *splits, task=task), tmp_path / task
        )
        assert kind("polynomial", random_state=0, max_epochs=15).fit(store).score(store) > least


@pytest.mark.parametrize(("name", "settings"), [("gcn", {"residual": True}), ("gat", {}), ("trees", {})])
def test_other_models_train_as_in_memory(planted, store, name, settings):
    models = [fd.NodeClassifier(name, random_state=0, max_epochs=5, **settings) for _ in range(2)]
    if name != "trees":  # In memory only the nodes near a label are computed, and so get other masks.
        models = [model.set_params(dropout=0) for model in models]
    stored, whole = (model.fit(data).predict_proba(data) for model, data in zip(models, (store, planted), strict=True))
    np.testing.assert_allclose(stored, whole, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "settings"), [("gwnn", {}), ("polynomial", {"variant": "grand"}), ("gcn", {"label_input": 0.5})]
)
def test_what_cannot_run_says_so(store, name, settings):
    with pytest.raises(ValueError, match="cannot run on a store"):
        fd.NodeClassifier(name, **settings).fit(store)


def test_the_commands_and_a_second_store_with_other_columns(fiedler, planted, rng):  # noqa: F811
    source, target, _ = planted.graph.edges
    pd.DataFrame({"source": source, "target": target}).to_csv("edges.csv", index=False)
    nodes = pd.DataFrame({"id": np.arange(900), "size": rng.normal(planted.labels, 0.7), "kind": planted.labels})
    nodes.to_csv("nodes.csv", index=False)
    nodes.assign(size=nodes["size"] + 1).drop(columns="kind").to_csv("later.csv", index=False)

    def run(line, status=0):
        result = fiedler(*line.split())
        assert result[0] == status, result[2]
        return result

    run("convert edges.csv --nodes nodes.csv --label kind --out store")
    facts = json.loads(run("train store --model polynomial --max-epochs 60 --no-refit --out run --json")[1])
    assert facts["metrics"]["polynomial"]["accuracy"] > facts["metrics"]["features only"]["accuracy"] + 0.05
    assert "polynomial has accuracy" in Path("run/report.html").read_text("utf-8")
    run("predict run/model.fiedler store --out again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("run/predictions.csv"))

    run("convert edges.csv --nodes later.csv --out later")
    assert "--model MODEL" in run("predict run/model.fiedler later --out stored.csv", 1)[2]
    assert "Convert it again" in run("train later", 1)[2]
    run("convert edges.csv --nodes later.csv --out later --model run/model.fiedler")
    run("predict run/model.fiedler later --out stored.csv")
    run("predict run/model.fiedler edges.csv --nodes later.csv --out read.csv")
    pd.testing.assert_frame_equal(pd.read_csv("stored.csv"), pd.read_csv("read.csv"), atol=1e-5)
    assert "cannot run on a store" in run("train store --model gwnn --out other", 1)[2]
    assert "It is for auto" in run("train store --model mlp --time-budget 5", 2)[2]
    assert not Path("other").exists()


def test_auto_is_the_default_on_a_store_too(store):
    model = fd.NodeClassifier(max_epochs=40, random_state=0).fit(store)
    assert (model.model_, model.score(store) > 0.7) == ("auto", True)
