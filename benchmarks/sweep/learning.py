"""Cases for layers, forward and backward on a graph that they have seen before, and for ten epochs of each model."""

from copy import copy
from functools import partial

import numpy as np
import torch
from torch_geometric import nn as pyg

import fiedler as fd

from .. import peer
from .inputs import labelled, signals

EPOCHS = 10


def both_ways(layer, x, *edges):
    out = layer(x, *edges)
    out = out[0] if isinstance(out, tuple) else out
    torch.autograd.grad(out, [x, *getattr(layer, "parameters", list)()], out.detach())


def layer_case(ours, theirs=None, width=7, dtype=np.float32, takes_csr=True):
    def case(graph):
        x = torch.from_numpy(signals(graph, width, dtype)).requires_grad_()
        peers = {}
        for csr in [False, True][: (theirs is not None) * (1 + takes_csr)]:
            edges = peer.edges_for(peer.Mode(csr_adjacency=csr), None, graph.adjacency)
            edges = edges.to(x.dtype) if csr else edges
            peers["PyG, CSR" if csr else "PyG"] = partial(both_ways, theirs(width, width).to(x.dtype), x, edges)
        return partial(both_ways, ours(width, width, graph).to(x.dtype), x, graph), peers

    return case


def pooling(graph):
    x, labels = torch.from_numpy(signals(graph, 64, np.float32)).requires_grad_(), torch.arange(graph.n_nodes) // 30
    ours = partial(both_ways, partial(fd.nn.pool, reduce="max"), x, fd.nn.Groups(labels))
    return ours, {"PyG": partial(both_ways, pyg.global_max_pool, x, labels)}


def model_case(model):
    def case(graph):
        data, settings = labelled(graph), {"max_epochs": EPOCHS, "early_stopping": False}

        def fit():
            own = copy(data)
            own.graph = copy(graph)
            return fd.NodeClassifier(model, random_state=0, **settings if model != "label-propagation" else {}).fit(own)

        if model not in ("gcn", "chebnet", "gat"):
            return fit, {}
        recipe, x = fit().recipe_, torch.from_numpy(data.features)
        return fit, {
            f"PyG{', CSR' * mode.csr_adjacency}": partial(
                peer.fit, mode, model, recipe, data, x, peer.edges_for(mode, model, graph.adjacency)
            )
            for mode in peer.tuned_modes(model, data.features)
        }

    return case


def signal_classifier(graph):
    model = fd.SignalClassifier("chebnet", graph, K=5, hidden=8, dense=None, max_epochs=1, batch_size=16)
    return partial(model.fit, signals(graph, 32, np.float32).T, np.arange(32) % 2), {}


def graph_classifier(graph):
    data = fd.GraphData([graph] * 4, None, [0, 1] * 2, train=np.arange(4))
    return partial(fd.GraphClassifier("eigenpool", hidden=16, max_epochs=2).fit, data), {}


CONVOLUTIONS = {
    "GCNConv": (lambda a, b, _: fd.nn.GCNConv(a, b), partial(pyg.GCNConv, cached=True)),
    "ChebConv": (lambda a, b, _: fd.nn.ChebConv(a, b, 3), partial(pyg.ChebConv, K=3)),
    "GATConv": (lambda a, b, _: fd.nn.GATConv(a, b), pyg.GATConv),
}
SHAPES = {"1": (1, np.float32), "7, float64": (7, np.float64), "300": (300, np.float32)}
CASES = {
    **{
        f"nn.{name}, {label}": layer_case(*pair, *shape, takes_csr=name != "ChebConv")
        for name, pair in CONVOLUTIONS.items()
        for label, shape in SHAPES.items()
    },
    "nn.PolynomialFilter": layer_case(
        lambda *_: fd.nn.PolynomialFilter(learn=False), lambda *_: pyg.APPNP(10, 0.1, cached=True)
    ),
    "nn.FirstOrderConv": layer_case(lambda a, b, _: fd.nn.FirstOrderConv(a, b), pyg.SAGEConv),
    "nn.FilterLayer": layer_case(lambda *_: fd.nn.FilterLayer(fd.filters.Heat(), laplacian="normalized")),
    "nn.HeatConv": layer_case(lambda a, b, _: fd.nn.HeatConv(a, b)),
    "nn.WaveletConv": layer_case(lambda a, b, graph: fd.nn.WaveletConv(a, b, graph.n_nodes)),
    "nn.SpectralConv": layer_case(lambda a, b, _: fd.nn.SpectralConv(a, b, 32)),
    "nn.EigenPool": layer_case(lambda *_: fd.nn.EigenPool(2)),
    "nn.pool": pooling,
    **{model: model_case(model) for model in fd.models.NAMES},
    "SignalClassifier": signal_classifier,
    "GraphClassifier": graph_classifier,
}
