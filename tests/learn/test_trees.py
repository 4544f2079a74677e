import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import fiedler as fd
from fiedler.learn.models.forest import Forest, Table
from fiedler.learn.tasks import Classes
from fiedler.models.trees import TreeSettings


def communities(rng, n=600):
    labels = np.arange(n) % 3
    source = rng.integers(n, size=4 * n)
    return source, (source + 3 * rng.integers(n // 3, size=4 * n)) % n, labels


def table(rng, n=600):
    """The label follows `income` alone."""
    frame = pd.DataFrame({"income": rng.normal(50, 10, n), "age": rng.normal(40, 5, n)})
    graph = fd.Graph.from_edges(*rng.integers(n, size=(2, 2 * n)), nodes=np.arange(n))
    return graph, frame, (frame.income > 50).to_numpy(int)


def split(graph, features, labels):
    return fd.NodeData(graph, features, labels, np.arange(300), np.arange(300, 450), np.arange(450, 600))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_an_averaged_forest_gives_what_scikit_learn_does(rng, monkeypatch, n_classes):
    x, targets, grown = rng.normal(size=(300, 6)).astype(np.float32), rng.integers(n_classes, size=300), []
    fit = ExtraTreesRegressor.fit
    monkeypatch.setattr(ExtraTreesRegressor, "fit", lambda self, *data: grown.append(self) or fit(self, *data))
    task = Classes(np.arange(n_classes))
    forest = Forest.averaged(task, TreeSettings(), Table(x[:200], targets[:200]))
    expected = (128 * grown[0].predict(x) + np.bincount(targets[:200]) / 200) / 129
    np.testing.assert_allclose(forest.outputs(task, x), expected, atol=1e-6)


@pytest.mark.parametrize("averaged", [False, True])
def test_a_loaded_model_is_the_same_without_lightgbm(planted, tmp_path, monkeypatch, averaged):
    model = fd.NodeClassifier("trees", random_state=0, averaged=averaged).fit(planted)
    model.save(tmp_path / "model")
    monkeypatch.delattr(lightgbm, "Booster")
    loaded = fd.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(planted), model.predict_proba(planted))


def test_new_nodes_are_scored_without_features(rng):
    source, target, labels = communities(rng, 690)
    is_old = (source < 600) & (target < 600)
    old = fd.Graph.from_edges(source[is_old], target[is_old], nodes=np.arange(600))
    model = fd.NodeClassifier("trees", random_state=0).fit(split(old, None, labels[:600]))
    grown = fd.NodeData(fd.Graph.from_edges(source, target, nodes=np.arange(690)), None)
    assert np.mean(model.predict(grown)[600:] == labels[600:]) > 0.9


@pytest.mark.parametrize("name", ["trees", "mlp"])
def test_one_sentinel_costs_nothing(rng, name):
    graph, frame, labels = table(rng)
    frame.loc[7] = -9999
    data = split(graph, frame, labels)
    assert fd.NodeClassifier(name, random_state=0).fit(data).score(data) > 0.9


@pytest.mark.parametrize("change", [lambda values: 1000 * values, lambda values: values / 1000])
def test_a_column_in_another_unit_is_named(rng, change):
    graph, frame, labels = table(rng)
    model = fd.NodeClassifier("trees", random_state=0).fit(split(graph, frame, labels))
    with pytest.warns(UserWarning, match="'age' has changed its scale"):
        model.predict(fd.NodeData(graph, frame.assign(age=change(frame.age))))


@pytest.mark.parametrize("name", ["trees", "auto"])
def test_refit_learns_a_class_that_only_the_test_nodes_have_enough_of(rng, name):
    graph, frame, labels = table(rng)
    frame.loc[450:, "age"] += 100
    labels = np.where((np.arange(600) >= 450) | (np.arange(600) == 0), 2, labels)
    data = split(graph, frame, labels)
    model = fd.NodeClassifier(name, random_state=0, max_epochs=40).fit(data)
    assert np.mean(model.predict(data)[450:] == 2) < 0.2
    assert np.mean(model.refit(data).predict(data)[450:] == 2) > 0.8
