"""One layer, forward and backward in a user's own loop, given an `edge_index`, beside the fastest peer."""

import math
import timeit
from functools import partial

import numpy as np
import torch

import fiedler as fd

from . import epochs, graphs, peer
from .report import race, seconds

HEADER = ["Graph", "Input", "Layer", *epochs.HEADER[2:]]
OURS = {
    "gcn": lambda n_in, n_out: fd.nn.GCNConv(n_in, n_out),
    "chebnet": lambda n_in, n_out: fd.nn.ChebConv(n_in, n_out, K=3),
    "gat": lambda n_in, n_out: fd.nn.GATConv(n_in, n_out, heads=8),
}


def rows(name, models):
    """A first layer on the graph's features, and a hidden layer whose input needs a gradient too."""
    data = graphs.load(name)
    hidden = np.random.default_rng(0).standard_normal((data.graph.n_nodes, 64), dtype=np.float32)
    for model in models:
        first_width = 8 if model == "gat" else 128 if name == "large" else 16
        yield [name, "features", *_compare(model, data.graph, data.features, first_width, False)]
        yield [name, "hidden", *_compare(model, data.graph, hidden, 8 if model == "gat" else 64, True)]


def _compare(model, graph, features, n_out, wants_input):
    recipe = fd.models.recipe_for(model, settings={"dropout": 0.0, "bias": True})
    ours = OURS[model](features.shape[1], n_out)
    upstream = torch.randn(graph.n_nodes, len(ours.bias))

    def both_ways(layer, x, edges):
        out = layer(x, edges)
        inputs = [parameter for _, parameter in sorted(layer.named_parameters())] + [x] * wants_input
        return out, *torch.autograd.grad(out, inputs, upstream)

    def contender(layer, mode, edges_as=model):
        x = peer.features_for(mode, features)
        x = x.requires_grad_(wants_input) if torch.is_tensor(x) else x.plain
        x = fd.nn.SparseMatrix.from_tensor(x) if layer is ours and x.layout != torch.strided else x
        return partial(both_ways, layer, x, peer.edges_for(mode, edges_as, graph.adjacency))

    contenders = {None: contender(ours, peer.Mode(sparse_features=True), "gcn")}
    expected = contenders[None]()
    for mode in peer.modes(model, features):
        layer = peer.layer_for(mode, model, recipe, features.shape[1], n_out)
        layer.load_state_dict(ours.state_dict())
        contenders[mode] = contender(layer, mode)
        for mine, theirs in zip(expected, contenders[mode](), strict=True):
            assert (mine - theirs).norm() <= 2e-3 * theirs.norm(), f"{model} differs from {mode}"
    # Each turn is a loop of about 50 ms, because a user's loop does not share the cache with a rival.
    repeats = {mode: math.ceil(0.05 / seconds(work)) for mode, work in contenders.items()}
    loops = {mode: partial(timeit.timeit, work, number=repeats[mode]) for mode, work in contenders.items()}
    times = {mode: total / repeats[mode] for mode, total in race(loops, rounds=9, budget=0.5).items()}
    return [f"{type(ours).__name__}, {features.shape[1]} to {len(ours.bias)}", *epochs.comparison(times)]
