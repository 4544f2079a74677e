"""The same networks in PyTorch Geometric, DGL and plain `torch.sparse`, in each mode that a user might run them in."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import product

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg
from torch_geometric.utils import to_torch_csr_tensor

from . import by_hand

HAS_DGL = find_spec("dgl") is not None
if HAS_DGL:
    from . import in_dgl


@dataclass(frozen=True)
class Mode:
    """Every mode has caching and fused Adam, and adds attention's loops once. `captured` replays a CUDA graph."""

    csr_adjacency: bool = False
    sparse_features: bool = False
    library: str = "PyG"
    captured: bool = False

    def __str__(self):
        parts = [self.library, "CSR" * (self.csr_adjacency and self.library == "PyG")]
        parts += ["sparse x" * self.sparse_features, "CUDA graph" * self.captured]
        return ", ".join(filter(None, parts))


def modes(model, features, device="cpu"):
    """Every combination that a layer accepts. PyG's ChebConv takes neither a sparse matrix nor sparse features."""
    layouts = [False, True] if scipy.sparse.issparse(features) else [False]
    choices = [(False, False)] if model == "chebnet" else product([False, True], layouts)
    in_pyg = [Mode(*choice) for choice in choices]
    written = [] if model == "gat" else [Mode(True, layout, "torch.sparse") for layout in layouts]
    if HAS_DGL and device == "cpu" and model != "chebnet":
        return in_pyg + written + [Mode(True, layouts[-1], "DGL")]
    # PyG's other modes read from the card in every call, which a CUDA graph cannot record.
    recordable = written or in_pyg[:1]
    return in_pyg + written + [replace(mode, captured=True) for mode in recordable if device != "cpu"]


def features_for(mode, features, device="cpu"):
    if not scipy.sparse.issparse(features):
        return torch.from_numpy(features).to(device)
    if not mode.sparse_features:
        return torch.from_numpy(features.toarray()).to(device)
    if mode.library != "PyG":
        return by_hand.Csr(features, device)
    return torch.sparse_csr_tensor(features.indptr, features.indices, features.data, features.shape).to(device)


def edges_for(mode, model, adjacency, device="cpu"):
    if mode.library == "torch.sparse":
        return by_hand.propagation(model, adjacency, device)
    if mode.library == "DGL":
        return in_dgl.graph_of(adjacency)
    if model == "gat":
        adjacency = adjacency + scipy.sparse.eye_array(adjacency.shape[0])
    edge_index = torch.from_numpy(np.array(adjacency.tocoo().coords, np.int64)).to(device)
    return to_torch_csr_tensor(edge_index, size=adjacency.shape) if mode.csr_adjacency else edge_index


def layer_for(mode, model, recipe, n_in, n_out, is_last=False):
    if mode.library == "torch.sparse":
        return {"gcn": by_hand.GCNConv, "chebnet": by_hand.ChebConv}[model](n_in, n_out, recipe.bias)
    if model == "gcn" and mode.library == "DGL":
        return in_dgl.GCNConv(n_in, n_out, recipe.bias)
    if model == "gcn":
        return pyg.GCNConv(n_in, n_out, cached=True, bias=recipe.bias)
    if model == "chebnet":
        return pyg.ChebConv(n_in, n_out, recipe.K, bias=recipe.bias)
    heads = recipe.output_heads if is_last else recipe.heads
    if mode.library == "DGL":
        return in_dgl.GATConv(n_in, n_out, heads, not is_last, recipe.dropout)
    return pyg.GATConv(n_in, n_out, heads, concat=not is_last, dropout=recipe.dropout, add_self_loops=False)


class Network(torch.nn.Module):
    """Two layers, with parameters named as ours are."""

    def __init__(self, mode, model, recipe, n_features, n_classes):
        super().__init__()
        first = layer_for(mode, model, recipe, n_features, recipe.hidden)
        last = layer_for(mode, model, recipe, recipe.hidden * getattr(recipe, "heads", 1), n_classes, True)
        self.layers = torch.nn.ModuleList([first, last])
        self.rate, self.activation = recipe.dropout, F.elu if model == "gat" else F.relu

    def forward(self, x, edges):
        if isinstance(x, by_hand.Csr):
            x = x.dropout(self.rate, self.training)
        elif x.layout == torch.strided:
            x = F.dropout(x, self.rate, self.training)
        elif self.training:
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), F.dropout(x.values(), self.rate), x.shape)
        x = self.activation(self.layers[0](x, edges))
        return self.layers[1](F.dropout(x, self.rate, self.training), edges)


def captured(work):
    """`work` as a CUDA graph, after the three plain calls on a side stream that PyTorch's manual asks for."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        result = work()
    return lambda: (graph.replay(), result)[1]


def fit(mode, model, recipe, data, x, edges, device="cpu", on_epoch=None):
    """A training step and a validation pass for each epoch of the recipe."""
    network = Network(mode, model, recipe, data.n_features, data.n_classes).to(device)
    first, last = (layer.parameters() for layer in network.layers)
    groups = [
        {"params": first},
        {"params": last, "weight_decay": recipe.weight_decay * (recipe.decay_on == "all")},
    ]
    optimizer = torch.optim.Adam(
        groups, recipe.lr, weight_decay=recipe.weight_decay, fused=True, capturable=mode.captured
    )
    labels, train, val = (torch.from_numpy(values).to(device) for values in (data.labels, data.train, data.val))
    train_labels, val_labels = labels[train], labels[val]

    def epoch():
        optimizer.zero_grad()
        F.cross_entropy(network.train()(x, edges).index_select(0, train), train_labels).backward()
        optimizer.step()
        with torch.no_grad():
            scores = network.eval()(x, edges).index_select(0, val)
            return torch.stack([F.cross_entropy(scores, val_labels), (scores.argmax(1) == val_labels).float().mean()])

    run, history = captured(epoch) if mode.captured else epoch, []
    for _ in range(recipe.max_epochs):
        history.append(run().tolist())
        if on_epoch:
            on_epoch(history[-1])
    return history
