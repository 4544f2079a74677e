"""What holds for every estimator: scikit-learn's conventions, folds, threads and the unit of the weights."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted

import fiedler as fd

KINDS = (
    fd.NodeClassifier,
    fd.GraphClassifier,
    fd.SignalClassifier,
    fd.NodeRegressor,
    fd.GraphRegressor,
    fd.SignalRegressor,
)


@pytest.mark.parametrize("kind", KINDS)
def test_the_constructor_only_stores(kind):
    model = kind(hidden=8, class_weight={"a": 2})
    assert clone(model).get_params() == model.get_params()
    assert (model.get_params()["model"], model.set_params(hidden=-1).get_params()["hidden"]) == (None, -1)
    assert (is_classifier(model), is_regressor(model)) == ("Classifier" in kind.__name__, "Regressor" in kind.__name__)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


def test_a_fit_changes_no_argument_and_can_be_pickled(planted):
    model = fd.NodeClassifier(K=2, model="chebnet", max_epochs=2)
    before = model.get_params()
    check_is_fitted(model.fit(planted))
    assert model.get_params() == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(planted), model.predict(planted))


def test_weights_are_routed_through_a_search(rng):
    X, y = rng.normal(size=(60, 6)), np.arange(60) % 2
    model = fd.SignalClassifier("mlp", fd.generators.ring(6), max_epochs=30, dense=None, lr=0.1, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model.set_fit_request(sample_weight=True), {"dropout": [0.0]}, cv=2)
        assert search.fit(X, y, sample_weight=1 + 99 * y).predict(X).mean() > 0.9


def test_folds_keep_groups_apart_and_never_see_the_test_labels(planted, monkeypatch):
    seen, fit = [], fd.Estimator.fit
    monkeypatch.setattr(fd.Estimator, "fit", lambda self, fold, **_: seen.append(fold.data.splits) or fit(self, fold))
    groups = np.arange(900) // 6
    scores = fd.cross_validate(fd.NodeClassifier("label-propagation"), planted, 3, groups=groups)
    assert len(scores["test_accuracy"]) == 3
    assert sorted(np.concatenate([splits["test"] for splits in seen])) == list(range(90))
    for splits in seen:
        assert sum(len(set(groups[rows])) for rows in splits.values()) == 15


def test_fits_in_threads_equal_fits_alone(planted):
    def fit(seed):
        model = fd.NodeClassifier("gcn", random_state=seed, max_epochs=30)
        return model.fit(planted, on_epoch=lambda _: None).predict_proba(planted)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(4))), list(map(fit, range(4))))


@pytest.mark.parametrize("name", [name for name in fd.models.NAMES if name != "auto"])
def test_the_unit_of_the_weights_changes_nothing(planted, rng, name):
    source, target, _ = planted.graph.edges
    weights, outputs = rng.uniform(1, 3, len(source)), []
    settings = {"max_epochs": 10} if name in fd.models.NETWORKS else {}
    for unit in (1, 2**-20):
        graph = fd.Graph.from_edges(source, target, unit * weights, nodes=np.arange(900))
        data = fd.NodeData(graph, planted.features, planted.labels, **planted.splits)
        outputs.append(fd.NodeClassifier(name, random_state=0, **settings).fit(data).predict_proba(data))
    np.testing.assert_allclose(*outputs, atol=1e-5)


def test_a_changed_weight_is_noticed_by_the_checksum(planted, tmp_path):
    fd.NodeClassifier("gcn", max_epochs=1).fit(planted).save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    with pytest.raises(ValueError, match="checksum"):
        fd.load_model(path)
