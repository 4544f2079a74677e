"""Time the classifiers of signals and of whole graphs beside PyG and `torch.sparse`, and write docs/performance.md.

With any option it runs a part, and leaves the docs alone.
"""

import argparse
import copy
import warnings
from functools import cache, partial

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, to_torch_csr_tensor

import fiedler as fd
from fiedler.models.flat import SUM_SCALE

from . import by_hand
from .report import figure, machine, publish, race, use_default_blas

HEADER = ["Work", "fiedler, s", "Fastest peer, s", "Which", "Ratio"]
SIGNAL_MODES = BATCH_AXIS, BLOCK_DIAGONAL, BY_HAND = "PyG, batch axis", "PyG, block-diagonal batch", "torch.sparse"
GRAPH_MODES = PER_BATCH, PREPARED, PREPARED_CSR = "PyG", "PyG, pre-normalised", "PyG, pre-normalised, CSR"

warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")


class Peer(torch.nn.Module):
    """Convolutions and a classifier, which start from the weights of our trained `network`."""

    def __init__(self, mode, network, layers, our_layers):
        super().__init__()
        self.mode, self.recipe, self.layers = mode, network.recipe, torch.nn.ModuleList(layers)
        self.dense, self.last = (
            torch.nn.Linear(own.in_channels, own.out_channels) for own in (network.dense, network.last)
        )
        for module, own in (self.layers, our_layers), (self.dense, network.dense), (self.last, network.last):
            module.load_state_dict(own.state_dict())

    def classify(self, x):
        return self.last(F.dropout(self.dense(x).relu(), self.recipe.dropout, self.training))

    def fit(self, epochs, training, validation=()):
        """`training` and `validation` give pairs of inputs and labels."""
        groups = [
            {"params": self.layers.parameters(), "weight_decay": 0.0},
            {"params": [*self.dense.parameters(), *self.last.parameters()]},
        ]
        optimizer = torch.optim.Adam(groups, self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)
        for _ in range(epochs):
            self.train()
            for inputs, labels in training:
                optimizer.zero_grad()
                F.cross_entropy(self(inputs), labels).backward()
                optimizer.step()
            self.eval()
            with torch.no_grad():
                for inputs, labels in validation:
                    scores = self(inputs)
                    F.cross_entropy(scores, labels).item(), int((scores.argmax(1) == labels).sum())

    @torch.no_grad()
    def check_agreement(self, batches, probabilities):
        scores = torch.cat([self.eval()(inputs) for inputs, _ in batches])
        np.testing.assert_allclose(probabilities, scores.softmax(1), rtol=1e-3, atol=1e-6)


class SignalPeer(Peer):
    """The ChebNet, on the graphs and clusters of ours."""

    def __init__(self, mode, network):
        layers = [pyg.ChebConv(own.lins[0].in_channels, own.out_channels, len(own.lins)) for own in network.layers]
        super().__init__(mode, network, layers, network.layers)
        self.graphs, self.clusters = network.graphs, [torch.tensor(clusters) for clusters in network.clusters]
        self.edges = cache(lambda level, copies: edges_of(self.graphs[level], copies))
        self.matrices = [by_hand.propagation("chebnet", graph.adjacency, "cpu") for graph in self.graphs]

    def forward(self, x):
        for level, (layer, clusters) in enumerate(zip(self.layers, self.clusters, strict=True)):
            if self.mode == BATCH_AXIS:
                x = layer(x, *self.edges(level, 1))
            elif self.mode == BY_HAND:
                x = chebyshev_by_hand(layer, x.transpose(0, 1), self.matrices[level]).transpose(0, 1)
            else:
                x = layer(x.flatten(0, 1), *self.edges(level, len(x))).unflatten(0, x.shape[:2])
            x = scatter(x, clusters, dim=1, reduce="max").relu()
        return self.classify(x.flatten(1))


def chebyshev_by_hand(layer, x, matrix):
    """For x with its nodes first, so that a batch is one wide block."""
    terms = [x.flatten(1), by_hand.product(matrix, x.flatten(1))]
    while len(terms) < len(layer.lins):
        terms.append(2 * by_hand.product(matrix, terms[-1]) - terms[-2])
    weight = torch.cat([lin.weight for lin in layer.lins], 1)
    return F.linear(torch.cat([term.view(x.shape) for term in terms], 2), weight, layer.bias)


class GraphPeer(Peer):
    """The flat GCN."""

    def __init__(self, mode, network):
        ours = network.blocks[0].layers
        layers = [pyg.GCNConv(own.lin.in_channels, own.out_channels, normalize=mode == PER_BATCH) for own in ours]
        super().__init__(mode, network, layers, ours)

    def forward(self, batch):
        edges, outputs = (batch.edge_index, batch.edge_weight), [batch.x]
        if self.mode == PREPARED_CSR:
            edges = (to_torch_csr_tensor(*edges, size=batch.num_nodes, is_coalesced=True),)
        for layer in self.layers:
            outputs.append(layer(outputs[-1], *edges).relu())
        nodes = torch.cat(outputs[1:], 1), batch.batch, batch.num_graphs
        sums = pyg.global_add_pool(*nodes)
        means = sums / batch.ptr.diff()[:, None]
        readouts = means, pyg.global_max_pool(*nodes), SUM_SCALE * sums
        return self.classify(torch.stack([one.unflatten(1, (len(self.layers), -1)) for one in readouts], 2).flatten(1))


def edges_of(graph, copies=1):
    """PyG's `edge_index` and `edge_weight`, for some copies of a graph side by side."""
    entries = graph.adjacency.tocoo()
    index, weights = torch.from_numpy(np.array(entries.coords, np.int64)), torch.from_numpy(entries.data).float()
    return torch.cat([index + graph.n_nodes * place for place in range(copies)], 1), weights.repeat(copies)


def as_pyg(mode, graph, features, label):
    """One graph for the loader. This is not timed."""
    data = Data(torch.tensor(features), edges_of(graph)[0], y=torch.tensor([label]))
    if mode != PER_BATCH:
        data.edge_index, data.edge_weight = gcn_norm(data.edge_index, num_nodes=graph.n_nodes)
        data = data.sort()
    return data


class Labelled(DataLoader):
    """Gives each batch with its labels."""

    def __iter__(self):
        return ((batch, batch.y) for batch in super().__iter__())


def row(work, times, epochs=1):
    """`times` has the seconds in each peer's mode, and ours under None."""
    best = min(filter(None, times), key=times.get)
    each = [figure(times[mode] / epochs) for mode in (None, best)]
    return [work, *each, best, f"**{figure(times[best] / times[None])}x**"]


def signal_row(options):
    data = fd.datasets.load("mnist")
    X, y = data.signals[: options.images], data.labels[: options.images]

    def fit():
        """On a copy of the graph, so that the time includes coarsening it."""
        settings = {"max_epochs": 1, "early_stopping": False, "batch_size": 100, "random_state": 0}
        return fd.SignalClassifier("chebnet", graph=copy.copy(data.graph), **settings).fit(X, y)

    ours, contenders = fit(), {None: fit}
    size, scaled = ours.recipe_.batch_size, ours.scaler_.transform(X.reshape(len(X), -1)).reshape(X.shape)
    batches = list(zip(torch.tensor(scaled).split(size), torch.tensor(y).split(size), strict=True))
    for mode in SIGNAL_MODES:
        peer = SignalPeer(mode, ours.network_)
        peer.check_agreement(batches[:1], ours.predict_proba(X[:size]))
        contenders[mode] = partial(peer.fit, 1, batches)
    return row(f"An epoch of the two-layer ChebNet on {len(X):,} MNIST images", race(contenders, options.rounds, 60))


def graph_row(options):
    data = fd.datasets.load("proteins")

    def fit():
        return fd.GraphClassifier("gcn", early_stopping=False, max_epochs=options.epochs, random_state=0).fit(data)

    ours, contenders = fit(), {None: fit}
    size, features = ours.recipe_.batch_size, np.split(ours.scaler_.transform(data.features), data.starts[1:-1])
    for mode in GRAPH_MODES:
        graphs = [as_pyg(mode, data[at][0], features[at], data.labels[at]) for at in range(data.n_graphs)]
        peer = GraphPeer(mode, ours.network_)
        peer.check_agreement(Labelled(graphs, size), ours.predict_proba(data))
        training = Labelled([graphs[at] for at in data.train], size, shuffle=True)
        validation = Labelled([graphs[at] for at in data.val], 4 * size)
        contenders[mode] = partial(peer.fit, options.epochs, training, validation)
    return row("An epoch of flat GCN on PROTEINS", race(contenders, options.rounds, 30), options.epochs)


def preparation_row(options):
    data = fd.datasets.load("proteins")

    def prepare():
        """Clusters, their eigenvectors and the coarse graphs, on a copy of the graph that has prepared nothing."""
        batch = fd.nn.GraphBatch.from_joined(copy.copy(data.graph), data.sizes)
        fd.nn.EigenPool()(torch.ones(batch.n_nodes, 1), batch)

    (time,) = race({None: prepare}, options.rounds, 20).values()
    return [f"EigenPooling's preparation of all {data.n_graphs:,} PROTEINS graphs", figure(time), "", "", ""]


ROWS = {"signals": signal_row, "graphs": graph_row, "preparation": preparation_row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    parser.add_argument("--images", type=int, default=2000, help="how many MNIST images make an epoch")
    parser.add_argument("--epochs", type=int, default=20, help="the epochs of each fit on PROTEINS")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows, note = (ROWS[name](options) for name in options.rows), machine("torch", "torch_geometric", "numba")
    publish("performance.md", "pooling", HEADER, rows, note, write=options == parser.parse_args([]))


if __name__ == "__main__":
    use_default_blas()
    main()
