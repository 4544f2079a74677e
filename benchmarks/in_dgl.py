"""GCN and GAT layers on DGL's kernels. They call the operations that its own layers do, and also take sparse features.

DGL is optional: `pip install --no-deps dgl==1.1.3`. Later versions do not import beside PyTorch 2.13.
"""

import os

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F

from . import by_hand

os.environ.setdefault("DGLBACKEND", "pytorch")
import dgl


def graph_of(adjacency):
    """With loops, in every format that the kernels need, and with GCN's scaling."""
    looped = adjacency + scipy.sparse.eye_array(adjacency.shape[0])
    graph = dgl.graph(tuple(torch.from_numpy(np.array(looped.tocoo().coords[::-1], np.int32))))
    graph.create_formats_()
    return graph, graph.in_degrees().float().rsqrt()[:, None]


class GCNConv(by_hand.GCNConv):
    def forward(self, x, edges):
        graph, roots = edges
        out = roots * dgl.ops.copy_u_sum(graph, roots * by_hand.product(x, self.lin.weight.T))
        return out if self.bias is None else out + self.bias


class GATConv(torch.nn.Module):
    def __init__(self, n_in, n_out, heads, concat, dropout):
        super().__init__()
        self.lin, self.concat, self.rate = torch.nn.Linear(n_in, heads * n_out, bias=False), concat, dropout
        self.att_src, self.att_dst = (torch.nn.Parameter(0.3 * torch.randn(1, heads, n_out)) for _ in range(2))
        self.bias = torch.nn.Parameter(torch.zeros(n_out * (heads if concat else 1)))

    def forward(self, x, edges):
        graph, z = edges[0], by_hand.product(x, self.lin.weight.T).unflatten(1, self.att_src.shape[1:])
        ends = ((z * vector).sum(-1, keepdim=True) for vector in (self.att_src, self.att_dst))
        weights = dgl.ops.edge_softmax(graph, F.leaky_relu(dgl.ops.u_add_v(graph, *ends), 0.2))
        out = dgl.ops.u_mul_e_sum(graph, z, F.dropout(weights, self.rate, self.training))
        return (out.flatten(1) if self.concat else out.mean(1)) + self.bias
