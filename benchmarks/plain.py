"""Spectral CNN, GWNN, GraphHeat and GMNN from graph to accuracy, beside versions in `torch.sparse`."""

import copy
import warnings
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

import fiedler as fd
from fiedler.models.registry import find

from .by_hand import Csr, product
from .report import figure, publish, race, use_default_blas

EPOCHS = 200


def compressed(matrix):
    return Csr(matrix.numpy(), "cpu").plain


def propagation(model, recipe, graph):
    """A function of a layer's input and weights, on matrices made as the papers' code makes them."""
    if model == "gmnn":
        adjacency = torch.tensor(graph.adjacency.toarray(), dtype=torch.float32) + torch.eye(graph.n_nodes)
        roots = adjacency.sum(1).rsqrt()
        matrix = compressed(roots[:, None] * adjacency * roots)
        return lambda x, weight: product(matrix, product(x, weight.T))
    values, vectors = torch.linalg.eigh(torch.tensor(graph.laplacian("normalized").toarray(), dtype=torch.float32))
    if model == "spectral-cnn":
        return lambda x, gains, weight: vectors @ (gains * (vectors.T @ product(x, weight.T)))

    def thresholded(response):
        return F.threshold((vectors * response) @ vectors.T, recipe.threshold, 0)

    decay = torch.exp(-recipe.scale * values)
    if model == "graphheat":
        heat = compressed(thresholded(decay).fill_diagonal_(0))
        return lambda x, own, spread: product(x, own.T) + product(heat, product(x, spread.T))
    inner, outer = compressed(thresholded(decay)), compressed(thresholded(torch.exp(recipe.scale * decay)))
    return lambda x, gains, weight: product(outer, gains * product(inner, product(x, weight.T)))


class Plain:
    """Two layers, with the weights of one of our networks."""

    def __init__(self, network, layer):
        self.layer, self.network, recipe = layer, network, network.recipe
        self.weights = [[p.detach().clone().requires_grad_() for p in one.parameters()] for one in network.layers]
        last = {"params": self.weights[1], "weight_decay": recipe.weight_decay * (recipe.decay_on == "all")}
        kind = torch.optim.RMSprop if recipe.optimizer == "rmsprop" else partial(torch.optim.Adam, fused=True)
        self.optimizer = kind([{"params": self.weights[0]}, last], recipe.lr, weight_decay=recipe.weight_decay)

    def __call__(self, x, training=False):
        with torch.set_grad_enabled(training):
            drop = x.dropout if isinstance(x, Csr) else partial(F.dropout, x)
            hidden = self.layer(drop(self.network.dropout_rate(0), training), *self.weights[0]).relu()
            return self.layer(F.dropout(hidden, self.network.dropout_rate(1), training), *self.weights[1])

    def train(self, x, rows, targets, epochs, validate=None):
        for _ in range(epochs):
            self.optimizer.zero_grad()
            F.cross_entropy(self(x, True)[rows], targets[rows]).backward()
            self.optimizer.step()
            if validate:
                validate(self(x))


def features_of(data):
    return Csr(data.features / data.features.sum(axis=1)[:, None], "cpu")


def plain_accuracy(model, recipe, data):
    build = partial(find(model, "node"), n_classes=data.n_classes, recipe=recipe, graph=data.graph)
    x, labels, layer = features_of(data), torch.tensor(data.labels), propagation(model, recipe, data.graph)
    q = Plain(build(data.n_features), layer)

    def validate(scores):
        return F.cross_entropy(scores[data.val], labels[data.val]).item(), (scores.argmax(1) == labels)[data.val].sum()

    q.train(x, data.train, labels, EPOCHS, validate)
    if model == "gmnn":
        p, drawn = Plain(build(data.n_classes), layer), (q(x) / recipe.temperature).softmax(1).multinomial(1)[:, 0]
        drawn[data.train] = labels[data.train]
        given = F.one_hot(drawn, data.n_classes).float()
        p.train(given, slice(None), given, recipe.step_epochs)
        beliefs = p(given).softmax(1)
        beliefs[data.train] = given[data.train]
        q.train(x, slice(None), beliefs, recipe.step_epochs, validate)
    return (q(x).argmax(1) == labels)[data.test].float().mean()


def our_accuracy(classifier, data):
    data = copy.copy(data)
    data.graph = copy.copy(data.graph)
    return classifier.fit(data).score(data)


def check_agreement(model, classifier, data):
    """Trained weights must give the same probabilities in both versions."""
    network = classifier.fit(data).network_
    if model == "spectral-cnn":  # Two solvers agree on eigenvalues, but not on vectors within a repeated one.
        values = torch.tensor(fd.fourier_basis(data.graph, laplacian="normalized").eigenvalues)
        for layer in network.layers:
            layer.filter.data = torch.exp(-values).float()[:, None]
    theirs = Plain(network, propagation(model, classifier.recipe_, data.graph))(features_of(data)).softmax(1)
    np.testing.assert_allclose(classifier.predict_proba(data), theirs, atol=2e-3)


def rows():
    data = fd.datasets.load("cora")
    for model in ("spectral-cnn", "gwnn", "graphheat", "gmnn"):
        classifier = fd.NodeClassifier(model, random_state=0, max_epochs=EPOCHS, early_stopping=False)
        check_agreement(model, classifier, data)
        contenders = partial(our_accuracy, classifier, data), partial(plain_accuracy, model, classifier.recipe_, data)
        ours, theirs = race(dict(enumerate(contenders)), rounds=3).values()
        yield [f"`{model}`", figure(ours), figure(theirs), f"**{figure(theirs / ours)}x**"]


if __name__ == "__main__":
    use_default_blas()
    warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")
    publish("performance.md", "plain", ["Model", "fiedler, s", "torch.sparse, s", "Ratio"], rows())
