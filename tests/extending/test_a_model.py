"""A model from outside the package, with public names only."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import fiedler as fd


class Plain(nn.Module):
    """It has ordinary layers, running statistics, a frozen weight, and a filter that sees ten hops."""

    def __init__(self, n_features, n_outputs, width=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(n_features, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2))
        self.last, self.filter = nn.Linear(width, n_outputs), fd.nn.PolynomialFilter(10)
        self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)

    def forward(self, x, graph):
        assert (type(x), x.layout, len(x)) == (torch.Tensor, torch.strided, graph.n_nodes)
        assert isinstance(graph, fd.Graph)
        return self.frozen * self.filter(self.last(self.layers(x)), graph)


def test_a_plain_module_fits_saves_loads_and_predicts(planted, tmp_path):
    model = fd.NodeClassifier(Plain, width=24, max_epochs=60, random_state=0).fit(planted)
    assert model.score(planted) > 0.75
    assert model.score(planted, "val") == pytest.approx(max(record["val_accuracy"] for record in model.history_))
    assert (model.network_.last.in_features, model.network_.frozen.item()) == (24, 1)
    model.save(path := tmp_path / "model.fiedler")
    with pytest.raises(ValueError, match=r"'Plain'.*fd\.models\.register"):
        fd.load_model(path)
    fd.convert(planted, tmp_path / "store")
    arguments = ["predict", path, tmp_path / "store", "--model", "test_a_model:Plain", "--out", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-m", "fiedler", *arguments], cwd=Path(__file__).parent, check=True)
    chances = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, usecols=[-3, -2, -1])
    np.testing.assert_allclose(chances, model.predict_proba(planted), atol=1e-5)


class Pooled(nn.Module):
    recipe = fd.models.Optimization(lr=0.05, max_epochs=40, batch_size=8, stopping="best")

    def __init__(self, n_features, n_outputs):
        super().__init__()
        self.layer = fd.nn.GCNConv(-1, n_outputs)

    def forward(self, x, graph):
        y = self.layer(x, graph)
        return fd.nn.pool(y, graph) if y.dim() == 2 else y.mean(1)


def test_the_other_estimators_take_one_too(rng, tmp_path):
    fd.models.register("pooled", Pooled)
    shapes = [shape(size) for size in range(3, 33) for shape in (fd.generators.path, fd.generators.ring)]
    signals = rng.normal(size=(60, 9)) + 3 * (np.arange(60) % 2)[:, None]
    for estimator, data in (
        (fd.GraphClassifier, fd.GraphData(shapes, None, [0, 1] * 30)),
        (fd.SignalClassifier, fd.SignalData(fd.generators.ring(9), signals, [0, 1] * 30)),
    ):
        model = estimator("pooled", random_state=0).fit(data)
        assert (model.recipe_.lr, model.score(data, "val") > 0.8) == (0.05, True)
        model.save(tmp_path / "model")
        np.testing.assert_array_equal(fd.load_model(tmp_path / "model").predict_proba(data), model.predict_proba(data))


def test_a_subclass_of_a_network_inherits_no_shortcut(planted):
    class Far(fd.models.GCN):
        def layer(self, n_in, n_out, is_last):
            return Plain(n_in, n_out)

    assert fd.NodeClassifier(Far, max_epochs=40, random_state=0).fit(planted).score(planted) > 0.5


@dataclass(kw_only=True)
class Centroids(fd.Model):
    centres: np.ndarray

    @classmethod
    def train(cls, job):
        rows, targets, _ = job.labelled(job.data.train)
        shares = job.task.ideal_outputs(targets)
        return cls.of(job, centres=(shares / shares.sum(0)).T @ cls.smoothed(job.data)[rows])

    @staticmethod
    def smoothed(data):
        return fd.filters.Heat(3).apply(data.graph, data.features)

    def outputs(self, source):
        distances = np.square(self.smoothed(source.data)[:, None] - self.centres).sum(2)
        return np.eye(len(self.centres))[distances.argmin(1)]


def test_a_model_that_is_no_network(planted, tmp_path):
    fd.models.register("centroids", Centroids)
    fd.NodeClassifier(Centroids).fit(planted).save(tmp_path / "model")
    assert fd.load_model(tmp_path / "model").score(planted) > 0.75


def test_mistakes_are_named(planted):
    with pytest.raises(TypeError, match="the class itself"):
        fd.NodeClassifier(Plain(60, 3)).fit(planted)
    with pytest.raises(ValueError, match="no setting 'hidden'"):
        fd.NodeClassifier(Plain, hidden=8).fit(planted)

    class Narrow(Plain):
        def forward(self, x, graph):
            return super().forward(x, graph)[:, :2]

    with pytest.raises(ValueError, match=r"shape \(900, 3\)"):
        fd.NodeClassifier(Narrow).fit(planted)
