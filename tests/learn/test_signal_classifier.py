import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.sparse
import torch
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fiedler as fd

GRID = fd.generators.grid(5, 6)
SMALL = {"hidden": 8, "dense": 32, "random_state": 0}
FORMS = [("chebnet", {"K": 4}), ("spectral-cnn", {"n_knots": 5}), ("spectral-cnn", {"form": "free"})]


@pytest.fixture
def samples(rng):
    """Smooth and rough signals with the same mean and energy, far from zero as temperatures in kelvin are."""
    noise, y = rng.normal(size=(30, 120)), np.arange(120) % 2
    signals = np.where(y, fd.filters.Heat(1.0).apply(GRID, noise), noise)
    return 280 + (signals / signals.std(axis=0)).T, y


@pytest.mark.parametrize(("name", "settings"), FORMS)
def test_cross_validation_works_and_it_learns(samples, name, settings):
    model = fd.SignalClassifier(name, GRID, max_epochs=25, lr=0.005, **SMALL, **settings)
    assert is_classifier(model)
    assert cross_val_score(model, *samples, cv=2, scoring="roc_auc", error_score="raise").mean() > 0.9


def test_it_works_in_a_pipeline_and_a_search(samples):
    pipeline = make_pipeline(StandardScaler(), fd.SignalClassifier(graph=GRID, max_epochs=25, lr=0.005, **SMALL))
    search = GridSearchCV(pipeline, {"signalclassifier__K": [1, 3]}, cv=2, error_score="raise").fit(*samples)
    assert search.best_params_ == {"signalclassifier__K": 3}
    assert not hasattr(clone(search.best_estimator_[-1]), "classes_")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(samples[0]), search.predict(samples[0]))


@pytest.mark.parametrize("names", [(-1, 1), ("well", "ill"), (False, True), (0.0, 2.0)])
def test_labels_come_back_as_they_were_given(samples, tmp_path, names):
    X, y = samples[0], np.array(names)[samples[1]]
    fd.SignalClassifier(graph=GRID, K=3, max_epochs=25, lr=0.005, **SMALL).fit(X, y).save(tmp_path / "model")
    model = fd.load_model(tmp_path / "model")
    assert model.classes_.tolist() == sorted(names)
    assert model.score(X, y) == np.mean(model.predict(X) == y) > 0.9


@pytest.mark.parametrize(("name", "settings"), [*FORMS, ("mlp", {})])
def test_a_loaded_model_needs_neither_matching_nor_eigenvectors(samples, tmp_path, monkeypatch, name, settings):
    X = np.stack([samples[0], 1000 * samples[0][::-1]], axis=2)
    model = fd.SignalClassifier(name, GRID, max_epochs=1, dense=32, random_state=0, **settings).fit(X, samples[1])
    model.save(tmp_path / "model")
    monkeypatch.delattr("fiedler.nn.spectral_conv.fourier_basis")
    monkeypatch.delattr("fiedler.models.signal_cnn.graclus")
    loaded = fd.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(loaded.predict_proba(X[7:8]), model.predict_proba(X)[7:8], atol=1e-6)


def test_the_network_equals_the_dense_formula(rng):
    recipe = fd.models.recipe_for("chebnet", None, {"K": 3, "hidden": 2, "dense": 5}, "sample")
    network, x = fd.models.SIGNAL_NETWORKS["chebnet"](GRID, 1, 3, recipe).eval(), torch.randn(4, 30, 1)
    hidden = x
    for layer, graph, clusters in zip(network.layers, network.graphs, network.clusters, strict=True):
        scaled = torch.tensor(graph.laplacian("normalized").toarray()).float() - torch.eye(graph.n_nodes)
        terms = [hidden, scaled @ hidden, 2 * scaled @ scaled @ hidden - hidden]
        out = (sum(term @ lin.weight.T for term, lin in zip(terms, layer.lins, strict=True)) + layer.bias).relu()
        hidden = torch.stack([out[:, clusters == cluster].amax(1) for cluster in range(clusters.max() + 1)], 1)
    hidden = (hidden.flatten(1) @ network.dense.weight.T + network.dense.bias).relu()
    torch.testing.assert_close(network(x), hidden @ network.last.weight.T + network.last.bias)


def test_a_frame_is_read_by_the_names_of_its_columns(samples):
    graph = fd.Graph(GRID.adjacency, [f"region {number}" for number in range(30)])
    frame = pd.DataFrame(samples[0], columns=graph.nodes)
    model = fd.SignalClassifier(graph=graph, K=2, max_epochs=1, **SMALL).fit(frame, samples[1])
    np.testing.assert_array_equal(model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(samples[0]))


@pytest.mark.parametrize("graph", [fd.Graph([[0]]), fd.Graph(np.zeros((3, 3)))])
@pytest.mark.parametrize(("name", "settings"), FORMS)
def test_graphs_without_edges(rng, graph, name, settings):
    X = rng.normal(size=(40, graph.n_nodes))
    model = fd.SignalClassifier(name, graph, max_epochs=20, lr=0.01, **SMALL, **settings).fit(X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) > 0.8


def test_only_early_stopping_holds_samples_out(samples):
    plain, stopping = (
        fd.SignalClassifier("mlp", GRID, max_epochs=1, **more).fit(*samples) for more in ({}, {"early_stopping": True})
    )
    assert "val_loss" not in plain.history_[0]
    assert "val_loss" in stopping.history_[0]


def test_mistakes_are_named(samples):
    X, y = samples
    with pytest.raises(ValueError, match="graph=graph"):
        fd.SignalClassifier().fit(X, y)
    with pytest.raises(ValueError, match="transposed"):
        fd.SignalClassifier(graph=GRID).fit(X.T, y)
    with pytest.raises(ValueError, match="continuous"):
        fd.SignalClassifier(graph=GRID).fit(X, X[:, 0])
    with pytest.raises(ValueError, match="power of two"):
        fd.SignalClassifier(graph=GRID, pool_size=3).fit(X, y)
    model = fd.SignalClassifier("mlp", GRID, max_epochs=1).fit(X, y)
    with pytest.raises(ValueError, match="another graph"):
        model.predict(fd.SignalData(fd.generators.ring(30), X))


@pytest.fixture
def named(rng):
    """A quick model, and a frame whose columns are its nodes."""
    graph, frame = (
        fd.Graph.from_edges(list("abc"), list("bcd")),
        pd.DataFrame(rng.normal(size=(20, 4)), columns=[*"abcd"]),
    )
    return fd.SignalClassifier("mlp", graph, max_epochs=1, dense=8, random_state=0), frame, np.arange(20) % 2


def test_partly_misnamed_columns_are_not_taken_by_position(named):
    model, frame, y = named
    for bad, message in [
        (frame.rename(columns={"a": "A"}).iloc[:, ::-1], "nodes 'a'.*columns 'A'"),
        (frame[[*"abcda"]], "two columns for 'a'"),
        (frame.assign(age=1), "columns 'age'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(bad, y)
    np.testing.assert_allclose(fd.SignalData(model.graph, frame.iloc[:, ::-1]).signals[..., 0], frame, rtol=1e-6)
    from_one = fd.SignalData(fd.Graph.from_edges([1, 2, 3], [2, 3, 4]), pd.DataFrame(frame.to_numpy()))
    np.testing.assert_allclose(from_one.signals[..., 0], frame, rtol=1e-6)


def test_other_names_must_keep_their_order_even_after_saving(named, tmp_path):
    model, frame, y = named
    other = frame.set_axis([*"wxyz"], axis=1)
    model.fit(other, y).save(tmp_path / "model.fiedler")
    loaded = fd.load_model(tmp_path / "model.fiedler")
    np.testing.assert_array_equal(clone(loaded).fit(other, y).predict_proba(other), model.predict_proba(frame))
    with pytest.raises(ValueError, match="order of fit"):
        loaded.predict(other.iloc[:, ::-1])


def test_nullable_and_sparse_signals_are_numbers(named):
    model, frame, y = named
    expected = model.fit(frame, y).predict_proba(frame)
    for X in (frame.convert_dtypes(), scipy.sparse.csr_array(frame.to_numpy())):
        np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_bad_labels_and_idle_settings_are_refused(named):
    model, frame, y = named
    with pytest.raises(NotFittedError):
        model.predict(frame)
    for blank in (None, np.nan, ""):
        with pytest.raises(ValueError, match="no label at row 1"):
            model.fit(frame, pd.Series(["a", blank, "b", "a"] * 5))
    with pytest.raises(ValueError, match="-1 means unknown"):
        model.fit(fd.SignalData(model.graph, frame, 2 * y - 1))
    with pytest.raises(ValueError, match="width is dense"):
        fd.SignalClassifier("mlp", model.graph, hidden=3).fit(frame, y)


def test_a_model_file_without_its_offsets_is_damaged(named, tmp_path):
    model, frame, y = named
    model.fit(frame, y).save(path := tmp_path / "model.fiedler")
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    arrays = safetensors.numpy.load(path.read_bytes())
    del arrays["scaler.offset"]
    safetensors.numpy.save_file(arrays, path, metadata)
    with pytest.raises(ValueError, match="damaged"):
        fd.load_model(path)
