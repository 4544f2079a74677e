"""A task from outside the package, with public names only."""

from dataclasses import dataclass

import numpy as np
import pytest

import fiedler as fd


@dataclass(frozen=True)
class Counts(fd.Task):
    """Poisson regression."""

    name = "counts"
    usual: float

    @classmethod
    def fit(cls, data):
        return cls(float(data.labels[data.train].mean()))

    def losses(self, scores, targets):
        return (self.finish(scores) - targets * scores)[:, 0]

    def finish(self, scores):
        return self.usual * scores.exp()

    def curvature(self, scores):
        return self.finish(scores)

    def errors(self, targets, outputs):
        return (outputs - targets * np.log(outputs + 1e-9))[:, 0]


@pytest.mark.parametrize("name", ["gcn", "trees", "label-propagation", "auto"])
def test_it_fits_saves_loads_and_predicts_with_any_model(planted, rng, tmp_path, name):
    rates = np.array([1.0, 4, 12])[planted.labels]
    splits = np.split(np.arange(900), [500, 700])
    data = fd.NodeData(planted.graph, planted.features, rng.poisson(rates), *splits, task="regression")
    model = fd.Estimator(name, task=Counts, random_state=0, **{"max_epochs": 60} if name == "auto" else {}).fit(data)
    model.save(tmp_path / "model")
    predicted = fd.load_model(tmp_path / "model").predict(data)
    np.testing.assert_array_equal(predicted, model.predict(data))
    assert predicted.min() >= 0
    assert np.corrcoef(predicted[data.test], rates[data.test])[0, 1] > 0.6
    assert fd.prediction_table(model, data)["prediction"].shape == (900,)


def test_it_works_for_graphs_too(rng):
    sizes = rng.integers(2, 30, 60)
    data = fd.GraphData([fd.generators.path(size) for size in sizes], None, sizes, task="regression")
    model = fd.Estimator("gcn", task=Counts, random_state=0, max_epochs=80).fit(data)
    assert np.corrcoef(model.predict(data), sizes)[0, 1] > 0.9
    assert fd.assess(model, data).metrics["gcn"]["score"] == model.score(data)
