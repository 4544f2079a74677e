"""Several labels, quantities, rare classes and weights, for each kind of model and example."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn import metrics as reference

import fiedler as fd
from fiedler.learn.tasks import Classes, Multilabel, Numbers

SPLITS = np.split(np.arange(900), [500, 700])
MODELS = {"gcn": {}, "trees": {}, "label-propagation": {}, "auto": {"max_epochs": 40}}


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_metrics_of_classes_match_scikit_learn(rng, n_classes):
    true, chances = rng.integers(min(n_classes, 3), size=40), rng.dirichlet(np.ones(n_classes), 40).round(1)
    expected = {
        "accuracy": reference.accuracy_score(true, chances.argmax(1)),
        "macro_f1": reference.f1_score(true, chances.argmax(1), average="macro"),
    }
    if n_classes == 2:
        expected["roc_auc"] = reference.roc_auc_score(true, chances[:, 1])
        expected["average_precision"] = reference.average_precision_score(true, chances[:, 1])
    assert Classes(np.arange(n_classes)).metrics(true, chances) == pytest.approx(expected)


def test_the_other_metrics_match_too(rng):
    pair = rng.random((2, 40, 1)).round(1)
    functions = reference.r2_score, reference.root_mean_squared_error, reference.mean_absolute_error
    expected = [*(function(*pair) for function in functions), spearmanr(*pair)[0]]
    assert list(Numbers(0, 1).metrics(*pair).values()) == pytest.approx(expected)
    true, chances = 1.0 * (rng.random((40, 3)) < 0.3), rng.random((40, 3))
    expected = [reference.f1_score(true, chances >= 0.5, average=way) for way in ("micro", "macro")]
    expected.append(reference.average_precision_score(true, chances, average="micro"))
    assert list(Multilabel(list("abc"), [0.3] * 3).metrics(true, chances).values()) == pytest.approx(expected)


def test_a_cell_a_list_and_columns_give_the_same_labels():
    edges = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
    table = pd.DataFrame({"id": range(4), "text": ["b; a", "b", None, "a"], "lists": [["a", "b"], ["b"], None, ["a"]]})
    table = table.assign(a=["yes", "no", None, "YES"], b=[1, 1, None, 0])
    for label in ("text", "lists", ["a", "b"]):
        data = fd.read_dataset(edges, table[["id", *np.atleast_1d(label)]], label=label)
        assert (data.task, data.class_names) == ("multilabel", ("a", "b"))
        np.testing.assert_array_equal(data.labels, [[1, 1], [0, 1], [np.nan] * 2, [1, 0]])
    assert fd.read_dataset(edges, table[["id", "text"]], label="text", task="classification").n_classes == 3


@pytest.mark.parametrize("name", MODELS)
def test_several_labels_are_learned_and_stored(planted, tmp_path, name):
    labels = np.column_stack([planted.labels != 0, planted.labels != 1])
    data = fd.NodeData(planted.graph, planted.features, labels, *SPLITS, class_names=["a", "b"])
    fd.NodeClassifier(name, random_state=0, **MODELS[name]).fit(data).save(tmp_path / "model")
    model = fd.load_model(tmp_path / "model")
    predicted = model.predict(data)[data.test]
    assert model.score(data) == pytest.approx(reference.f1_score(labels[data.test], predicted, average="micro"))
    assert model.score(data) > 0.88
    assert "a;b" in fd.prediction_table(model, data)["prediction"]
    if name == "trees":
        np.testing.assert_allclose(model.outputs(fd.convert(data, tmp_path / "store")), model.outputs(data), atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_a_skewed_target_is_ranked_well_and_kept_in_range(planted, rng, name):
    views = np.exp(2.0 * planted.labels + rng.normal(size=900)).round()
    data = fd.NodeData(planted.graph, planted.features, views, *SPLITS, task="regression")
    model = fd.NodeRegressor(name, random_state=0, **MODELS[name]).fit(data)
    assert views.min() <= model.predict(data).min() <= model.predict(data).max() <= views.max()
    assert spearmanr(model.predict(data)[data.test], views[data.test])[0] > 0.6


@pytest.mark.parametrize("name", MODELS)
def test_weights_decide_where_labels_disagree(name):
    """Every node looks alike, so the prediction is the weighted share of the labels."""
    graph, labels = fd.Graph(np.ones((120, 120))), np.where(np.arange(120) < 100, np.arange(120) % 4 == 0, -1)
    data = fd.NodeData(graph, np.ones((120, 1)), labels, np.arange(60), np.arange(60, 100))

    def share(sample_weight=None, **options):
        model = fd.NodeClassifier(name, random_state=0, **MODELS[name], **options)
        return model.fit(data, sample_weight=sample_weight).predict_proba(data)[100:, 1].mean()

    assert share() < 0.35 < share(class_weight="balanced") < 0.65 < share(class_weight={1: 12})
    assert share(pd.Series(1 + 11 * (labels[:100] == 1))[::-1]) == pytest.approx(share(class_weight={1: 12}))


def test_a_rare_class_gets_its_own_headline_and_threshold(rng):
    labels = rng.random(3000) < 0.04
    graph = fd.Graph.from_edges(*rng.integers(3000, size=(2, 6000)), nodes=np.arange(3000))
    data = fd.NodeData(graph, rng.normal(1.5 * labels)[:, None], labels, *np.split(np.arange(3000), [1000, 2000]))
    model = fd.NodeClassifier("mlp", random_state=0).fit(data)
    results, chances = fd.assess(model, data), model.predict_proba(data)[data.test, 1]
    assert (results.headline, results.rare_class, results.threshold < 0.5) == ("average_precision", "True", True)
    np.testing.assert_array_equal(model.predict(data)[data.test], chances >= results.threshold)
    assert results.top[0]["precision"] == labels[data.test][np.argsort(-chances)[:10]].mean()
