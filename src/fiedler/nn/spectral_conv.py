"""The layer of the spectral CNN (Bruna, Zaremba, Szlam and LeCun, 2014)."""

import math
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import Graph
from ..kernels import dense
from ..kernels.devices import Block
from ..kernels.placement import Constant
from ..spectral import components, fourier_basis
from ..spectral.memory import check_memory
from ..spectral.signals import check_count
from .batch import GraphBatch, split
from .bridge import opaque_to_compiler, placed
from .convolution import linear
from .features import Features, realize, unpack
from .fixed_map import apply_map, laid_out_like
from .graph_input import GraphInput, undirected
from .layer import Layer
from .linear import Linear, accept
from .sparse_matrix import SparseMatrix

Form = Literal["shared", "free", "spline"]

# Training holds a weight, its gradient, two moments, a checkpoint and a temporary, in float32.
TRAINING_BYTES_PER_WEIGHT = 24


class SpectralConv(Layer):
    """y_j = sum over i of U diag(theta_ij) U' x_i + b_j, on the k lowest eigenvectors U of the normalised Laplacian.

    Maps `(..., n_nodes, in_channels)` to `(..., n_nodes, out_channels)`. Each theta_ij starts constant, so with
    k = n_nodes the layer starts as a linear one. The basis is computed once for each graph. With PyG's `batch`, or a
    `GraphBatch`, each member has its own basis, and one of fewer than k nodes uses all that it has.

    Parameters
    ----------
    in_channels, out_channels, k : int
    form : "shared", "free" or "spline"
        "free" learns all k values of every theta_ij. "shared" has theta_ij = f W_ji, with one f for the layer.
        Both are tied to one graph's eigenvectors. "spline" makes each theta_ij a cubic spline in the eigenvalue.
    n_knots : int
        The spline's control points, on even knots from 0 to the k-th eigenvalue.
    bias : bool

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> fd.nn.SpectralConv(3, 2, k=5, form="spline")(torch.rand(7, 9, 3), fd.generators.ring(9)).shape
    torch.Size([7, 9, 2])
    """

    def __init__(
        self, in_channels: int, out_channels: int, k: int, form: Form = "shared", n_knots: int = 8, bias: bool = True
    ) -> None:
        super().__init__(in_channels, out_channels, bias)
        self.k, self.form, self.n_knots = check_count("k", k), form, check_count("n_knots", n_knots, least=4)
        check_count("in_channels", in_channels)
        if form == "shared":
            self.lin, self.filter = Linear(in_channels, out_channels, bias=False), nn.Parameter(torch.empty(k, 1))
        elif form == "spline":
            self.lin = Linear(in_channels, n_knots * out_channels, bias=False)
        elif form == "free":
            n_weights = k * in_channels * out_channels
            advice = "Use fewer eigenvectors (k), or the form 'shared' or 'spline'."
            check_memory(TRAINING_BYTES_PER_WEIGHT * n_weights, f"Training {n_weights:,} free weights", advice)
            self.filter = nn.Parameter(torch.empty(k, in_channels, out_channels))
        else:
            raise ValueError(f"Unknown form {form!r}. Choose from shared, free, spline.")
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.form == "shared":
            self.filter.fill_(1)
        elif self.form == "free":
            self.filter.copy_(nn.init.xavier_uniform_(torch.empty_like(self.filter[0])))
        else:
            start = nn.init.xavier_uniform_(torch.empty(self.out_channels, self.lin.in_channels))
            self.lin.weight.copy_(start.repeat(self.n_knots, 1))

    @opaque_to_compiler
    def forward(
        self, x: Features, edge_index: GraphInput, edge_weight: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        x = accept(x, self.filter.transpose(1, 2)) if self.form == "free" else self.lin.accept(x)
        if isinstance(edge_index, GraphBatch):
            batch, edge_index = edge_index.labels, edge_index.graph
        graph = undirected(x, edge_index, edge_weight)
        if batch is None:
            return self._filtered(x, modes_of(graph, self.k, x.dtype))
        members, values = split(graph, batch), realize(x).to_dense()
        parts = [self._filtered(values[..., rows, :], _padded_modes(own, self.k, x.dtype)) for rows, own in members]
        return torch.cat(parts, -2)[..., np.argsort(np.concatenate([rows for rows, _ in members])), :]

    def _filtered(self, x: Features, modes: "Modes") -> Tensor:
        values, n_signals = unpack(x)[1], math.prod(x.shape[:-2])
        if self.form == "free":
            spectrum = _mix(modes.transform(x), self.filter)
        elif self.form == "spline" and n_signals > 1 and n_signals * self.n_knots >= self.lin.in_channels:
            # A matrix for each frequency is then smaller than the batch projected to every knot.
            by_knot = self.lin.weight.view(self.n_knots, self.out_channels, -1).permute(2, 1, 0).flatten(0, 1)
            matrices = linear(modes.splines(self.n_knots, values), by_knot).unflatten(1, (-1, self.out_channels))
            spectrum = _mix(modes.transform(x), matrices)
        else:
            x = modes.transform(x) if self.lin.in_channels < self.lin.out_channels else x
            spectrum = linear(x, self.lin.weight)
            spectrum = spectrum if self.lin.in_channels < self.lin.out_channels else modes.transform(spectrum)
            gains = self.filter if self.form == "shared" else modes.splines(self.n_knots, values)
            spectrum = (spectrum.unflatten(-1, (-1, self.out_channels)) * gains[..., None]).sum(-2)
        out = laid_out_like(values, modes.inverse(spectrum))
        return out if self.bias is None else out + self.bias

    def extra_repr(self) -> str:
        return f"k={self.k}, form={self.form}"


def _mix(spectrum: Tensor, matrices: Tensor) -> Tensor:
    """Each frequency's channels times that frequency's own matrix."""
    return torch.einsum("...ki,kio->...ko", spectrum, matrices)


def modes_of(graph: Graph, k: int, dtype: torch.dtype, stored: "Modes | None" = None) -> "Modes":
    """A graph's k lowest eigenpairs, kept with it. A saved model supplies those that it was trained on."""

    def build() -> Modes:
        if k < (n_components := int(components(graph).max(initial=-1)) + 1):
            raise ValueError(
                f"The graph has {n_components:,} components, so with k={k} eigenvectors some would get only zeros. "
                "Raise k, or give each graph of a batch its own basis with batch=."
            )
        basis = fourier_basis(graph, k, "normalized")
        vectors = basis.eigenvectors.astype(np.float32 if dtype == torch.float32 else np.float64)
        return Modes(basis.eigenvalues.astype(np.float64), vectors)

    return graph.derived((Modes, k, dtype), lambda: stored or build())


def _padded_modes(graph: Graph, k: int, dtype: torch.dtype) -> "Modes":
    own, missing = modes_of(graph, min(k, graph.n_nodes), dtype), (0, max(k - graph.n_nodes, 0))
    return Modes(np.pad(own.values, missing, "edge"), np.pad(own.vectors, [(0, 0), missing])) if missing[1] else own


class Modes:
    """Eigenpairs, and the transform of tensors by them."""

    def __init__(self, values: np.ndarray, vectors: np.ndarray) -> None:
        self.values, self.vectors = values, vectors
        self._vectors, self._splines = Constant(vectors), dict[int, Constant]()

    def _times(self, block: Block) -> Block:
        return dense.product(self._vectors.beside(block), block)

    def _transposed_times(self, block: Block) -> Block:
        return dense.transposed_product(self._vectors.beside(block), block)

    def transform(self, x: Features) -> Tensor:
        x = realize(x)
        if isinstance(x, SparseMatrix):  # U' X is the transpose of a sparse product.
            return linear(x.transposed(), placed(self._vectors, x.values).T).T
        return apply_map(x, self._transposed_times, self._times)

    def inverse(self, spectrum: Tensor) -> Tensor:
        return apply_map(spectrum, self._times, self._transposed_times)

    def splines(self, n_knots: int, like: Tensor) -> Tensor:
        """`(k, n_knots)` clamped cubic B-splines at the eigenvalues. Each row sums to 1, the last included."""
        if n_knots not in self._splines:
            from scipy.interpolate import BSpline  # Slow to import, and needed only here.

            knots = np.pad(np.linspace(0, self.values[-1] or 1.0, n_knots - 2), 3, mode="edge")
            design = BSpline.design_matrix(self.values, knots, 3).toarray()
            self._splines[n_knots] = Constant(design.astype(self.vectors.dtype))
        return placed(self._splines[n_knots], like)
