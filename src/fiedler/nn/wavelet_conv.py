"""The layer of the graph wavelet neural network (Xu, Shen, Cao, Qiu and Cheng, 2019)."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..spectral.filters import Filter, Heat
from ..spectral.signals import check_number
from .bridge import opaque_to_compiler
from .convolution import linear
from .features import Features
from .fixed_map import apply_kernel
from .graph_input import GraphInput, undirected
from .layer import Layer
from .linear import Linear

Form = Literal["code", "paper"]


class _Wavelets(Filter):
    def __init__(self, scale: float, form: Form) -> None:
        self.scale, self.form = scale, form

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.exp(self.scale * (eigenvalues if self.form == "paper" else np.exp(-self.scale * eigenvalues)))


class WaveletConv(Layer):
    """Y = Psi diag(f) exp(-s L) X W' + b, for the normalised Laplacian L, with a learned f for each node.

    Maps `(..., n_nodes, in_channels)` to `(..., n_nodes, out_channels)`. f ties it to one set of nodes.

    Parameters
    ----------
    in_channels, out_channels, n_nodes : int
    scale : float
        The s above.
    threshold : float
        Entries of either matrix below this in magnitude are dropped, unless that would leave it nearly dense
        or the graph has over about 25,000 nodes: it is then applied as a polynomial with this tolerance.
    form : "code" or "paper"
        The paper's Psi is exp(s L), so the layer starts as X W'. The authors' code has exp(s exp(-s L)), so it
        starts as a low-pass filter.
    bias : bool

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> layer, x = fd.nn.WaveletConv(3, 2, n_nodes=4, form="paper"), torch.rand(4, 3)
    >>> torch.allclose(layer(x, fd.generators.path(4)), layer.lin(x), atol=1e-5)
    True
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        n_nodes: int,
        scale: float = 1.0,
        threshold: float = 1e-4,
        form: Form = "code",
        bias: bool = True,
    ) -> None:
        super().__init__(in_channels, out_channels, bias)
        if form not in ("code", "paper"):
            raise ValueError(f"Unknown form {form!r}. Choose from code, paper.")
        self.scale, self.threshold, self.form = check_number("scale", scale), check_number("threshold", threshold), form
        self.lin = Linear(in_channels, out_channels, bias=False)
        self.filter = nn.Parameter(torch.ones(n_nodes, 1))

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.ones_(self.filter)

    @opaque_to_compiler
    def forward(self, x: Features, edge_index: GraphInput, edge_weight: Tensor | None = None) -> Tensor:
        x = self.lin.accept(x)
        graph = undirected(x, edge_index, edge_weight)
        if graph.n_nodes != len(self.filter):
            raise ValueError(f"This layer has a weight for each of {len(self.filter):,} nodes, not {graph.n_nodes:,}.")
        coefficients = apply_kernel(linear(x, self.lin.weight), graph, Heat(self.scale), self.threshold)
        out = apply_kernel(self.filter * coefficients, graph, _Wavelets(self.scale, self.form), self.threshold)
        return out if self.bias is None else out + self.bias

    def extra_repr(self) -> str:
        return f"n_nodes={len(self.filter)}, scale={self.scale}, threshold={self.threshold}, form={self.form}"
