import itertools

import numpy as np
import pytest
import torch
from scipy.special import softmax

import fiedler as fd
from fiedler.learn.auto import race
from fiedler.learn.models import blending
from fiedler.learn.tasks import Classes, Numbers
from fiedler.learn.training.consistency import disagreement
from fiedler.models.polynomial import VARIANTS

QUICK = {"random_state": 0, "max_epochs": 30, "hidden": 16, "max_models": 3}


@pytest.fixture
def rough(rng):
    """Every edge joins the two classes, and the features alone say little."""
    labels, source = np.arange(400) % 2, rng.integers(400, size=1600)
    graph = fd.Graph.from_edges(source, (source + 2 * rng.integers(200, size=1600) + 1) % 400, nodes=np.arange(400))
    features = rng.normal(labels[:, None] * 0.4, 1, (400, 4))
    return fd.NodeData(graph, features, labels, np.arange(200), np.arange(200, 300), np.arange(300, 400))


def test_it_is_the_default_unless_a_setting_asks_for_a_network(planted):
    assert fd.NodeClassifier().check(planted) == fd.NodeClassifier(hidden=8).check(planted) == "auto"
    assert fd.NodeClassifier().set_params(hidden=8).set_params(layers=3).check(planted) == "gcn"
    with pytest.raises(ValueError, match="no setting 'layers'"):
        fd.NodeClassifier("auto", layers=3).fit(planted)


def test_it_sees_neither_test_labels_nor_the_name(planted, rng):
    labels = planted.labels.copy()
    labels[planted.test] = rng.integers(5, size=len(planted.test))
    scrambled = fd.NodeData(planted.graph, planted.features, labels, **planted.splits, name="pubmed")
    first, second = (fd.NodeClassifier(**QUICK).fit(data) for data in (planted, scrambled))
    assert (first.explanation_, first.trials_) == (second.explanation_, second.trials_)
    np.testing.assert_array_equal(first.predict_proba(planted), second.predict_proba(scrambled))
    assert first.score(planted) > 0.75


def test_where_neighbours_differ_it_says_so_and_beats_the_features(rough):
    model = fd.NodeClassifier(**QUICK | {"max_epochs": 70}).fit(rough)
    assert "neighbours often differ" in model.explanation_
    assert model.score(rough) > fd.NodeClassifier("mlp", random_state=0).fit(rough).score(rough) + 0.15
    assert sum(trial["weight"] for trial in model.trials_) == pytest.approx(1)
    assert sum(trial["seeds"] for trial in model.trials_ if trial["weight"]) <= 3


def test_it_keeps_to_a_time_budget(planted, monkeypatch):
    clock = itertools.count()  # A second passes whenever it looks.
    monkeypatch.setattr(race.time, "monotonic", lambda: next(clock))
    model = fd.NodeClassifier(random_state=0, time_budget=100).fit(planted)
    monkeypatch.undo()
    assert 80 < next(clock) < 105
    assert "time budget" in model.explanation_
    assert len(model.trials_) > 1
    assert fd.NodeClassifier(random_state=0, time_budget=0).fit(planted).predict(planted).shape == (900,)


def test_a_loaded_model_is_the_same(planted, tmp_path):
    model = fd.NodeClassifier(**QUICK).fit(planted)
    model.save(tmp_path / "model")
    loaded = fd.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(planted), model.predict_proba(planted))
    np.testing.assert_array_equal(loaded.embed(planted), model.embed(planted))
    assert (loaded.explanation_, loaded.get_params()) == (model.explanation_, model.get_params() | {"model": "auto"})


def test_stored_labels_reach_their_own_graph_and_no_other(rng):
    labels, features = np.arange(300) // 100, rng.normal(size=(300, 3))
    graph = fd.Graph((rng.random((300, 300)) < 0.05) & (labels[:, None] == labels))
    data = fd.NodeData(graph, features, labels, np.arange(0, 300, 10), np.arange(1, 300, 5))
    model = fd.NodeClassifier(**QUICK).fit(data)
    assert "label propagation" in model.explanation_.partition("also tried")[0]
    np.testing.assert_array_equal(model.predict(fd.NodeData(graph, features)), labels)
    order = rng.permutation(300)  # The same numbers now stand for other nodes.
    unrelated = fd.NodeData(fd.Graph(graph.adjacency[order][:, order]), features[order])
    with pytest.warns(UserWarning, match="only its other models"):
        assert np.mean(model.predict(unrelated) == labels) < 0.5


def test_without_validation_nodes_it_holds_some_out_and_then_learns_from_all(planted):
    model = fd.NodeClassifier(**QUICK).fit(planted.with_splits(np.arange(90), None, planted.test))
    assert "was then trained on them all" in model.explanation_
    assert "val_loss" not in model.history_[0]
    assert model.score(planted) > 0.75


def test_two_labels_and_no_features():
    data = fd.NodeData(fd.generators.path(4), None, ["A", "", "", "B"], train=[0, 3])
    model = fd.NodeClassifier(random_state=0).fit(data)
    assert model.predict(data).tolist() == ["A", "A", "B", "B"]
    assert "too few labels" in model.explanation_
    assert "began with" not in model.explanation_


def test_out_of_time_it_trains_no_network_and_claims_no_retraining(planted):
    model = fd.NodeClassifier(random_state=0, time_budget=0).fit(planted.with_splits(np.arange(90)))
    assert "val_loss" in model.history_[0]
    assert {trial["model"] for trial in model.trials_} <= {"label-propagation", "trees"}
    assert "no time to train" in model.explanation_


def test_a_time_budget_cannot_be_resumed(planted, tmp_path):
    with pytest.raises(ValueError, match="cannot be resumed"):
        fd.NodeClassifier(random_state=0, time_budget=1).fit(planted, checkpoint=tmp_path)


def test_regression(planted, rng):
    data = fd.NodeData(planted.graph, planted.features, 50.0 + 3 * planted.labels, **planted.splits, task="regression")
    model = fd.NodeRegressor(**QUICK).fit(data)
    assert model.score(data) > 0.4
    assert model.score(data, "val") >= max(trial["score"] for trial in model.trials_) - 0.05


def test_the_temperature_undoes_overconfidence_but_not_on_a_few_examples(rng):
    scores = rng.normal(size=(5000, 4))
    true = (scores + rng.gumbel(size=scores.shape)).argmax(1)
    assert blending.fit_temperature(Classes(np.arange(4)), true, softmax(2.5 * scores, axis=1)) == pytest.approx(
        2.5, rel=0.06
    )
    assert blending.fit_temperature(Classes(np.arange(2)), np.zeros(3, int), np.array([[0.8, 0.2]] * 3)) > 0.7


def test_weights_recover_a_known_mixture(rng):
    first, second, useless = (softmax(3 * rng.normal(size=(4000, 5)), axis=1) for _ in range(3))
    true = (np.log(0.7 * first + 0.3 * second) + rng.gumbel(size=first.shape)).argmax(1)
    np.testing.assert_allclose(
        blending.member_weights(Classes(np.arange(5)), true, [first, second, useless], 3), [0.7, 0.3, 0], atol=0.03
    )
    numbers = [rng.normal(size=(4000, 1)) * spread for spread in (1, 2)]
    np.testing.assert_allclose(
        blending.member_weights(Numbers(0, 1), np.zeros((4000, 1)), numbers, 2), [0.8, 0.2], atol=0.03
    )


def test_the_consistency_loss_is_that_of_grand(rng):
    views = [torch.randn(9, 3, requires_grad=True) for _ in range(3)]
    chances = [view.softmax(1) for view in views]
    sharp = (sum(chances) / 3).detach() ** 2
    expected = sum((one - sharp / sharp.sum(1, keepdim=True)).square().sum(1).mean() for one in chances) / 3
    loss = disagreement(views, 0.5, 0.0)
    torch.testing.assert_close(
        (loss, *torch.autograd.grad(loss, views)), (expected, *torch.autograd.grad(expected, views))
    )
    assert disagreement(views, 0.5, 0.9999) == 0


def test_consistency_training_makes_views_agree(planted):
    def spread(consistency):
        settings = {"consistency": consistency, "sharpening": 1, "max_epochs": 60, "early_stopping": False}
        model = fd.NodeClassifier("gcn", random_state=0, **settings).fit(planted)
        network, x = model.network_.train(), torch.tensor(model.scaler_.transform(planted.features))
        return disagreement([network(x, planted.graph) for _ in range(8)], 1, 0)

    assert spread(20) < spread(0) / 2


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_learns_and_reloads(planted, tmp_path, variant):
    model = fd.NodeClassifier("polynomial", variant=variant, max_epochs=60, degree=4, random_state=0).fit(planted)
    assert model.score(planted) > 0.6
    model.save(tmp_path / "model")
    assert fd.load_model(tmp_path / "model").recipe_ == model.recipe_
    np.testing.assert_array_equal(
        fd.load_model(tmp_path / "model").predict_proba(planted), model.predict_proba(planted)
    )


@pytest.mark.parametrize("name", ["gcn", "chebnet", "gat", "polynomial"])
def test_a_deep_residual_network_trains(planted, name):
    model = fd.NodeClassifier(name, layers=12, residual=True, max_epochs=40, dropout=0.2, random_state=0).fit(planted)
    assert model.score(planted, "train") > 0.9
    assert model.score(planted, "val") in [pytest.approx(record["val_accuracy"]) for record in model.history_]


def test_the_filter_has_its_own_rate_and_decay(planted):
    def learned(**settings):
        model = fd.NodeClassifier("polynomial", max_epochs=1, early_stopping=False, random_state=0, **settings)
        return model.fit(planted).network_.filter.coefficients.detach()

    start = learned(filter_lr=0)
    torch.testing.assert_close(start, fd.nn.PolynomialFilter().coefficients.detach())
    torch.testing.assert_close(
        learned(filter_lr=0.02, filter_decay=1e6), start - 0.02
    )  # Adam's first step is its rate.


def test_another_model_scores_a_component_without_labels(rng):
    labels, features = np.arange(303) // 100 % 3, rng.normal(size=(303, 3))
    joined = (rng.random((303, 303)) < 0.05) & (labels[:, None] == labels)
    joined[300:] = joined[:, 300:] = False
    features[:, 0] += 1.0 * labels
    features[300:] = [[-9, 0, 0], [0, 0, 0], [9, 0, 0]]
    data = fd.NodeData(fd.Graph(joined), features, labels, np.arange(0, 300, 3), np.arange(1, 300, 3))
    model = fd.NodeClassifier(**QUICK | {"max_models": 1}).fit(data)
    assert "It chose label propagation" in model.explanation_
    chances = model.predict_proba(data)
    assert abs(chances[300] - chances[302]).max() > 0.1  # The classes' shares would be the same for both.


def test_evaluate_takes_a_time_budget_to_mean_auto(rough):
    assert fd.evaluate(rough, runs=1, max_epochs=2).model == "gcn"
    assert fd.evaluate(rough, runs=1, max_epochs=2, time_budget=0.01).model == "auto"
