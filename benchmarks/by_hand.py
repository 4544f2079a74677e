"""GCN and ChebNet layers as a careful user writes them in `torch.sparse`: CSR, with each transpose made once."""

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F


class Csr:
    """A constant pattern with its transpose, and values that dropout may replace."""

    def __init__(self, matrix, device):
        matrix = scipy.sparse.csr_array(matrix, dtype=np.float32).sorted_indices()
        places = scipy.sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
        indices = matrix.indptr, matrix.indices, places.indptr, places.indices, places.data
        self.indices = [torch.from_numpy(part.astype(np.int32)).to(device) for part in indices]
        self.shape, self.values = matrix.shape, torch.from_numpy(matrix.data).to(device)
        self.plain = self._pair(self.values)

    def _pair(self, values):
        starts, columns, transposed_starts, rows, places = self.indices
        matrix = torch.sparse_csr_tensor(starts, columns, values, self.shape)
        return matrix, torch.sparse_csr_tensor(
            transposed_starts, rows, values.index_select(0, places), self.shape[::-1]
        )

    def dropout(self, rate, training):
        return self._pair(F.dropout(self.values, rate)) if training else self.plain


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, pair, x):
        matrix, ctx.transposed = pair
        return matrix @ x.contiguous()

    @staticmethod
    def backward(ctx, gradient):
        return None, ctx.transposed @ gradient.contiguous()


def product(left, right):
    return _Product.apply(left, right) if isinstance(left, tuple) else left @ right


def propagation(model, adjacency, device):
    """GCN's renormalised matrix, or ChebNet's L - I."""
    if model == "gcn":
        adjacency = adjacency + scipy.sparse.eye_array(adjacency.shape[0])
    roots = scipy.sparse.diags_array(np.maximum(adjacency.sum(1), 1e-30) ** -0.5)
    return Csr((1 if model == "gcn" else -1) * roots @ adjacency @ roots, device).plain


class GCNConv(torch.nn.Module):
    def __init__(self, n_in, n_out, bias):
        super().__init__()
        self.lin = torch.nn.Linear(n_in, n_out, bias=False)
        self.bias = torch.nn.Parameter(torch.zeros(n_out)) if bias else None

    def forward(self, x, matrix):
        out = product(matrix, product(x, self.lin.weight.T))
        return out if self.bias is None else out + self.bias


class ChebConv(torch.nn.Module):
    """Three terms, with the weights applied first: Z0 + S Z1 + (2 S S - I) Z2."""

    def __init__(self, n_in, n_out, bias):
        super().__init__()
        self.lins = torch.nn.ModuleList(torch.nn.Linear(n_in, n_out, bias=False) for _ in range(3))
        self.bias = torch.nn.Parameter(torch.zeros(n_out)) if bias else None

    def forward(self, x, matrix):
        w0, w1, w2 = (lin.weight for lin in self.lins)
        z0, z1, z2 = product(x, torch.cat([w0 - w2, w1, 2 * w2]).T).chunk(3, 1)
        out = z0 + product(matrix, z1 + product(matrix, z2))
        return out if self.bias is None else out + self.bias
