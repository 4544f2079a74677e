import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
import torch
from sklearn.base import clone

import fiedler as fd
from fiedler.learn.training.stopping import RULES, Progress

MODELS = list(fd.models.NETWORKS)


def changed(data, **changes):
    parts = {"graph": data.graph, "features": data.features, "labels": data.labels, **data.splits}
    return fd.NodeData(**{**parts, **changes})


def fit(model, data, random_state=0, max_epochs=30, **settings):
    return fd.NodeClassifier(model, random_state=random_state, max_epochs=max_epochs, **settings).fit(data)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("model", [model for model in MODELS if model not in ("gmnn", "polynomial")])
def test_training_equals_a_plain_loop_over_the_whole_graph(planted, rng, model, dense):
    """This checks the neighbourhoods, the loss, the optimiser and the penalty together."""
    data = changed(planted, features=planted.features + rng.random((900, 60))) if dense else planted
    ours = fit(model, data, max_epochs=8, dropout=0, early_stopping=False, feature_scaling="none")
    recipe, x, labels = ours.recipe_, torch.tensor(data.features).float(), torch.tensor(data.labels)
    torch.manual_seed(0)
    network = fd.models.NETWORKS[model](60, 3, recipe, data.graph)
    first, last = (list(layer.parameters()) for layer in network.layers)
    groups = [{"params": first}, {"params": last, "weight_decay": recipe.weight_decay * (model == "gat")}]
    optimizer = torch.optim.Adam(groups, recipe.lr, weight_decay=recipe.weight_decay)

    def loss(rows):
        return torch.nn.functional.cross_entropy(network(x, data.graph)[rows], labels[rows])

    for record in ours.history_:
        optimizer.zero_grad()
        (before := loss(data.train)).backward()
        optimizer.step()
        expected = before.item(), loss(data.val).item()
        assert (record["train_loss"], record["val_loss"]) == pytest.approx(expected, rel=1e-3)
    assert len(ours.history_) == 8


@pytest.mark.parametrize("model", ["gcn", "chebnet", "gat", "gwnn", "graphheat", "gmnn"])
def test_the_graph_helps(planted, model):
    ours = fit(model, planted, max_epochs=200)
    assert ours.score(planted) > fit("mlp", planted, max_epochs=200).score(planted) + 0.05
    assert ours.embed(planted).shape == (900, 64 if model == "gat" else 16)
    np.testing.assert_allclose(ours.predict_proba(planted).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_the_seed_alone_fixes_the_result(planted, rng, model):
    scrambled = planted.labels.copy()
    scrambled[planted.test] = rng.integers(7, size=len(planted.test))
    other = changed(planted, labels=scrambled, features=scipy.sparse.coo_array(planted.features))
    state = torch.get_rng_state()
    first, again, second = fit(model, planted), fit(model, other), fit(model, planted, random_state=1)
    np.testing.assert_array_equal(first.predict_proba(planted), again.predict_proba(other))
    assert first.history_ == again.history_ != second.history_
    assert torch.equal(state, torch.get_rng_state())


def test_labels_keep_their_numbers_and_models_score_other_graphs(planted):
    data = changed(planted, labels=np.array([5, 70, 9])[planted.labels])
    model = pickle.loads(pickle.dumps(fit("gcn", data)))
    assert model.classes_.tolist() == [5, 9, 70]
    assert model.score(data) > 0.6
    assert model.predict(fd.NodeData(fd.Graph(np.ones((4, 4))), data.features[:4])).shape == (4,)


def test_no_features_and_no_validation(planted):
    data = changed(planted, features=None, val=None)
    model = fit("gcn", data, max_epochs=100)
    assert model.score(data, "train") > 0.9
    assert len(model.history_) == 100
    backwards = fd.NodeData(data.graph.subgraph(np.arange(900)[::-1]), None)
    np.testing.assert_array_equal(model.predict_proba(backwards), model.predict_proba(data)[::-1])
    with pytest.raises(ValueError, match="only its own nodes"):
        model.predict(fd.NodeData(data.graph.subgraph(np.arange(899)), None))


def test_label_propagation_is_harmonic_and_falls_back_on_the_class_shares():
    graph = fd.Graph.from_edges([0, 1, 2, 4], [1, 2, 3, 5])
    data = fd.NodeData(graph, None, [3, 3, 8, 8, -1, -1], train=[0, 3], test=[1, 2])
    model = fd.NodeClassifier("label-propagation").fit(data)
    np.testing.assert_allclose(model.predict_proba(data)[:, 0], [1, 2 / 3, 1 / 3, 0, 0.5, 0.5])
    assert model.score(data) == 1
    assert model.predict(fd.NodeData(graph.subgraph([3, 2, 1, 0]), None)).tolist() == [8, 8, 3, 3]
    with pytest.raises(ValueError, match="training nodes"):
        model.predict(fd.NodeData(fd.Graph.from_edges(["a"], ["b"]), None))


def test_label_propagation_does_not_collapse_on_very_few_labels(data_folder):
    data = fd.datasets.load("pubmed")
    plain, chosen = (
        fd.NodeClassifier("label-propagation", **settings).fit(data) for settings in ({"balance": False}, {})
    )
    assert plain.score(data, "val") < 0.4 < 0.6 < chosen.score(data, "val")


def test_models_tied_to_a_graph_refuse_another(planted):
    rewired = changed(planted, graph=fd.generators.ring(900))
    smaller = fd.largest_component(planted)
    assert fit("gwnn", planted, max_epochs=1).predict(rewired).shape == (900,)
    with pytest.raises(ValueError, match="particular nodes"):
        fit("gwnn", planted, max_epochs=1).predict(smaller)
    with pytest.raises(ValueError, match="same nodes and edges"):
        fit("spectral-cnn", planted, max_epochs=1, k=200).predict(rewired)


def test_patience_restores_the_best_epoch(planted):
    model = fit("gat", planted, max_epochs=1000, patience=5, lr=0.1, stopping="loss-patience")
    losses = [record["val_loss"] for record in model.history_]
    restored = -np.log(model.predict_proba(planted)[planted.val, planted.labels[planted.val]]).mean()
    assert np.argmin(losses) == len(losses) - 6
    assert restored == pytest.approx(min(losses), rel=1e-4)


def verdicts(rule, *figures):
    return [rule(Progress(loss, accuracy, 0)) for loss, accuracy in figures]


def test_stopping_rules():
    window = verdicts(RULES["window"](2), (4, 0), (2, 0), (3, 0), (2.4, 0), (2.8, 0))
    assert [verdict.stop for verdict in window] == [False, False, False, False, True]
    assert not any(verdict.stop for verdict in verdicts(RULES["window"](2), *[(1 + k / 100, 0) for k in range(9)]))
    patience = verdicts(RULES["patience"](2), (3, 0.5), (4, 0.6), (2, 0.4), (1, 0.6), (5, 0.6), (5, 0.6))
    assert [verdict.checkpoint for verdict in patience] == [True, False, False, True, False, False]
    assert [verdict.stop for verdict in patience] == [False] * 5 + [True]


def test_gat_without_stopping_runs_a_bounded_time_and_takes_numpy_numbers(planted):
    model = fd.NodeClassifier("gat", early_stopping=False, patience=np.int64(2), heads=np.int64(8)).fit(planted)
    assert len(model.history_) == 20


@pytest.mark.parametrize("model", MODELS)
def test_a_loss_that_turns_nan_stops_the_run(planted, model):
    with pytest.raises(FloatingPointError, match=r"epoch \d, because the loss became NaN"):
        fit(model, planted, lr=1e30)


def test_scikit_learn_can_clone_it():
    model = clone(fd.NodeClassifier("chebnet", random_state=3, K=2)).set_params(hidden=4)
    assert copy.copy(model).get_params() == {
        "model": "chebnet",
        "task": None,
        "class_weight": None,
        "random_state": 3,
        "device": "cpu",
        "K": 2,
        "hidden": 4,
    }


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda data: fd.NodeClassifier("gnc").fit(data), "Choose from auto, gcn"),
        (lambda data: fd.NodeClassifier(device="tpu").fit(data), "Unknown device"),
        (lambda data: fd.NodeClassifier(random_state=-1).fit(data), "random_state"),
        (lambda data: fd.NodeClassifier().predict(data), "not fitted"),
        (lambda data: fd.NodeClassifier().fit(data.graph), "Expected NodeData"),
        (lambda data: fd.NodeClassifier().fit(changed(data, train=None)), "no training nodes"),
        (lambda data: fit("gcn", data).score(changed(data, test=None)), "no 'test' nodes"),
        (lambda data: fit("gcn", data).predict(changed(data, features=None)), "fitted on 60 features"),
    ],
)
def test_bad_use(planted, action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action(planted)


@pytest.mark.parametrize(
    ("model", "runs", "least"),
    [
        ("gcn", 10, 0.81),
        ("chebnet", 10, 0.80),
        ("gat", 1, 0.81),
        ("gmnn", 10, 0.826),
        ("graphheat", 1, 0.81),
        ("gwnn", 5, 0.80),
    ],
)
def test_accuracy_on_cora(data_folder, model, runs, least):
    assert fd.evaluate(fd.datasets.load("cora"), model, runs=runs).test_accuracy["mean"] >= least


def test_a_network_with_a_far_filter_sees_the_whole_of_cora(data_folder):
    class Filtered(fd.nn.PolynomialFilter):
        def __init__(self, n_in, n_out):
            super().__init__(10)
            self.linear = fd.nn.Linear(n_in, n_out)

        def forward(self, x, graph):
            return super().forward(self.linear(x), graph)

    class Far(fd.models.Network):
        published, accepts_sparse = fd.models.Recipe(), True

        def layer(self, n_in, n_out, is_last):
            return Filtered(n_in, n_out)

    data = fd.datasets.load("cora")
    model = fd.NodeClassifier(Far, random_state=0).fit(data)
    assert model.score(data, "val") == pytest.approx(model.history_[-1]["val_accuracy"])
    assert model.score(data) > 0.79
