import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import fiedler as fd

RELEASED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", fd.models.NAMES)
def test_a_loaded_model_is_the_same(planted, tmp_path, name, monkeypatch):
    model = fd.NodeClassifier(name, random_state=3, **({} if name == "label-propagation" else {"max_epochs": 5}))
    model.fit(planted).save(tmp_path / "model")
    monkeypatch.delattr("fiedler.nn.spectral_conv.fourier_basis")  # The stored basis must serve.
    loaded, fresh = fd.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(planted))
    np.testing.assert_array_equal(loaded.predict_proba(fresh), model.predict_proba(planted))
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)


def test_a_regressor_keeps_its_scales(planted, rng, tmp_path):
    features = rng.normal(planted.labels[:, None] * [100, 1], [30, 1]) + 500
    data = fd.NodeData(planted.graph, features, 1e4 + 7.5 * planted.labels, **planted.splits, task="regression")
    model = fd.NodeRegressor("chebnet", random_state=0).fit(data)
    model.save(tmp_path / "model")
    assert model.score(data) > 0.7
    np.testing.assert_array_equal(fd.load_model(tmp_path / "model").predict(data), model.predict(data))


def test_format_1_still_opens_and_predicts_the_same():
    """The folder holds a model that the first release trained on the tables beside it. Never make it again."""
    model, data = (
        fd.load_model(RELEASED / "model.fiedler"),
        fd.read_dataset(RELEASED / "edges.csv", RELEASED / "nodes.csv"),
    )
    assert model.classes_.tolist() == ["art", "sport"]
    np.testing.assert_allclose(model.predict_proba(data), np.loadtxt(RELEASED / "probabilities.txt"), atol=1e-5)


def test_truncated_foreign_and_newer_files_are_refused(tmp_path):
    content, path = (RELEASED / "model.fiedler").read_bytes(), tmp_path / "model"
    others = [b"", pickle.dumps({}), safetensors.numpy.save({"w": np.ones(2)})]
    for wrong in [*others, *(content[:length] for length in (4, 100, len(content) - 1))]:
        path.write_bytes(wrong)
        with pytest.raises(ValueError, match="not a fiedler model"):
            fd.load_model(path)
    path.write_bytes(safetensors.numpy.save({}, {"fiedler": json.dumps({"format": 99})}))
    with pytest.raises(ValueError, match="Upgrade"):
        fd.load_model(path)


def test_damaged_files_are_refused_or_still_predict(rng, tmp_path):
    content, path, refused = (RELEASED / "model.fiedler").read_bytes(), tmp_path / "model", 0
    data = fd.read_dataset(RELEASED / "edges.csv", RELEASED / "nodes.csv")
    for _ in range(300):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] = rng.choice(list(b'0129e-"{[,'))
        path.write_bytes(damaged)
        try:
            assert len(fd.load_model(path).predict(data)) == data.graph.n_nodes
        except ValueError:
            refused += 1
    assert refused > 50


def format_2_inputs():
    rings = [fd.generators.ring(size) for size in range(4, 10)] + [fd.generators.path(size) for size in range(4, 10)]
    return {
        "auto": fd.read_dataset(RELEASED / "edges.csv", RELEASED / "nodes.csv"),
        "eigenpool": fd.GraphData(rings),
        "spectral-cnn": np.sin(np.arange(12 * 8)).reshape(12, 8),
    }


@pytest.mark.parametrize("name", ["auto", "eigenpool", "spectral-cnn"])
def test_format_2_still_opens_and_predicts_the_same(name):
    """The folder holds models that the second release saved, and what they predicted. Never make it again."""
    folder = RELEASED.with_name("format_2")
    chances = fd.load_model(folder / f"{name}.fiedler").predict_proba(format_2_inputs()[name])
    # This auto is label propagation, saved with a tolerance of 1e-4.
    np.testing.assert_allclose(chances, np.loadtxt(folder / f"{name}.txt"), atol=1e-4 if name == "auto" else 1e-5)
