"""The same networks in PyTorch Geometric, in each of the modes that a user might run them in."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg
from torch_geometric.utils import to_torch_csr_tensor


@dataclass(frozen=True)
class Mode:
    """`tuned` turns on caching and fused Adam, which never cost anything."""

    tuned: bool = False
    csr_adjacency: bool = False
    sparse_features: bool = False

    def __str__(self):
        parts = [
            "CSR" if self.csr_adjacency else "edge_index",
            "sparse x" if self.sparse_features else "dense x",
        ]
        return ", ".join(parts) if self.tuned else "as documented"


def tuned_modes(model, features):
    """Every combination that the layer accepts. ChebConv takes neither a sparse matrix nor sparse features."""
    adjacencies = [False] if model == "chebnet" else [False, True]
    layouts = [False, True] if model != "chebnet" and scipy.sparse.issparse(features) else [False]
    return [Mode(True, *choice) for choice in product(adjacencies, layouts)]


def features_for(mode, features, device="cpu"):
    if not scipy.sparse.issparse(features):
        return torch.from_numpy(features).to(device)
    if not mode.sparse_features:
        return torch.from_numpy(features.toarray()).to(device)
    return torch.sparse_csr_tensor(features.indptr, features.indices, features.data, features.shape).to(device)


def edges_for(mode, adjacency, device="cpu"):
    edge_index = torch.from_numpy(np.array(adjacency.tocoo().coords, np.int64)).to(device)
    return to_torch_csr_tensor(edge_index, size=adjacency.shape) if mode.csr_adjacency else edge_index


def layer_for(mode, model, recipe, n_in, n_out, is_last=False):
    if model == "gcn":
        return pyg.GCNConv(n_in, n_out, cached=mode.tuned, bias=recipe.bias)
    if model == "chebnet":
        return pyg.ChebConv(n_in, n_out, recipe.K, bias=recipe.bias)
    heads = recipe.output_heads if is_last else recipe.heads
    return pyg.GATConv(n_in, n_out, heads, concat=not is_last, dropout=recipe.dropout)


class Network(torch.nn.Module):
    """Two layers, with parameters named as ours are."""

    def __init__(self, mode, model, recipe, n_features, n_classes):
        super().__init__()
        first = layer_for(mode, model, recipe, n_features, recipe.hidden)
        last = layer_for(mode, model, recipe, recipe.hidden * getattr(recipe, "heads", 1), n_classes, True)
        self.layers = torch.nn.ModuleList([first, last])
        self.rate, self.activation = recipe.dropout, F.elu if model == "gat" else F.relu

    def forward(self, x, edges):
        if x.layout == torch.strided:
            x = F.dropout(x, self.rate, self.training)
        elif self.training:
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), F.dropout(x.values(), self.rate), x.shape)
        x = self.activation(self.layers[0](x, edges))
        return self.layers[1](F.dropout(x, self.rate, self.training), edges)


def fit(mode, model, recipe, data, x, edges, on_epoch=None):
    """A training step and a validation pass for each epoch of the recipe."""
    network = Network(mode, model, recipe, data.n_features, data.n_classes).to(x.device)
    first, last = (layer.parameters() for layer in network.layers)
    groups = [
        {"params": first},
        {"params": last, "weight_decay": recipe.weight_decay * (recipe.decay_on == "all")},
    ]
    optimizer = torch.optim.Adam(groups, recipe.lr, weight_decay=recipe.weight_decay, fused=mode.tuned)
    labels, train, val = (torch.from_numpy(values).to(x.device) for values in (data.labels, data.train, data.val))
    history = []
    for _ in range(recipe.max_epochs):
        optimizer.zero_grad()
        F.cross_entropy(network.train()(x, edges)[train], labels[train]).backward()
        optimizer.step()
        with torch.no_grad():
            scores = network.eval()(x, edges)[val]
            history.append((F.cross_entropy(scores, labels[val]).item(), int((scores.argmax(1) == labels[val]).sum())))
        if on_epoch:
            on_epoch(history[-1])
    return history
