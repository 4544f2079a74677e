"""An epoch of PyG's examples gcn.py and gat.py on Cora: as written, with our layers, and with our dropout too."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg

import fiedler as fd

from .report import figure, publish, race, use_default_blas

EPOCHS = 10
HEADER = ["Script", "PyG, ms", "Only the import changed", "With layers that cost nothing", "One more line changed"]


class Free(torch.nn.Module):
    """A layer with the right weights and output, and no work. It leaves the time of the rest of the script."""

    def __init__(self, n_nodes, n_in, n_out, heads=1, **_):
        super().__init__()
        self.weight, self.out = torch.nn.Parameter(torch.ones(n_in, heads * n_out)), torch.randn(n_nodes, heads * n_out)

    def forward(self, x, edge_index):
        return self.out + self.weight[0] + (x[0, 0] if x.requires_grad else 0)


def script(name, layer, first_dropout, data):
    """The example's network and optimiser, and its loop of `train()` and `test()`."""
    x, y = F.normalize(torch.tensor(data.features.toarray()), p=1), torch.tensor(data.labels)
    edge_index = torch.tensor(np.array(data.graph.adjacency.tocoo().coords, np.int64))
    masks = [torch.zeros(len(y), dtype=torch.bool).index_fill(0, torch.tensor(r), True) for r in data.splits.values()]
    if name == "gcn":
        first, last, rate, activation = layer(data.n_features, 16), layer(16, data.n_classes), 0.5, F.relu
        groups = [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": last.parameters()}]
        optimizer = torch.optim.Adam(groups, lr=0.01)
    else:
        first, rate, activation = layer(data.n_features, 8, 8, dropout=0.6), 0.6, F.elu
        last = layer(64, data.n_classes, heads=1, concat=False, dropout=0.6)
        optimizer = torch.optim.Adam([*first.parameters(), *last.parameters()], lr=0.005, weight_decay=5e-4)

    def model(training):
        hidden = activation(first.train(training)(first_dropout(x, p=rate, training=training), edge_index))
        return last.train(training)(F.dropout(hidden, p=rate, training=training), edge_index)

    def epochs():
        for _ in range(EPOCHS):
            optimizer.zero_grad()
            F.cross_entropy(model(True)[masks[0]], y[masks[0]]).backward()
            optimizer.step()
            with torch.no_grad():
                predicted = model(False).argmax(dim=-1)
                accuracies = [int((predicted[mask] == y[mask]).sum()) / int(mask.sum()) for mask in masks]
        return accuracies

    epochs()
    return epochs


def rows():
    data = fd.datasets.load("cora")
    for name, kind in ("gcn", "GCNConv"), ("gat", "GATConv"):
        ours = getattr(fd.nn, kind)
        forms = [(getattr(pyg, kind), F.dropout), (ours, F.dropout), (partial(Free, data.n_examples), F.dropout)]
        times = race({k: script(name, *form, data) for k, form in enumerate([*forms, (ours, fd.nn.dropout)])})
        cells = [f"{figure(1e3 * time / EPOCHS)} (**{figure(times[0] / time)}x**)" for time in times.values()]
        yield [f"`{name}.py`", figure(1e3 * times[0] / EPOCHS), *cells[1:]]


if __name__ == "__main__":
    use_default_blas()
    publish("performance.md", "scripts", HEADER, rows())
