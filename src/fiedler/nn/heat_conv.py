"""The layer of GraphHeat (Xu, Shen, Cao, Cen and Cheng, 2019)."""

from torch import Tensor, nn

from ..spectral.filters import Heat
from ..spectral.signals import check_number
from .bridge import opaque_to_compiler
from .convolution import linear
from .features import Features
from .fixed_map import apply_kernel
from .graph_input import GraphInput, undirected
from .layer import Layer
from .linear import Linear, accept_all


class HeatConv(Layer):
    """Y = X W0' + K X W1' + b, where K is exp(-scale L) without its diagonal, for the normalised Laplacian L.

    Maps `(..., n_nodes, in_channels)` to `(..., n_nodes, out_channels)`. Entries of K below `threshold` are
    dropped, unless that would leave it nearly dense or the graph has over about 25,000 nodes: it is then applied as
    a polynomial with that tolerance. Above that size the diagonal to remove is an estimate, typically within 0.01.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> layer = fd.nn.HeatConv(1, 1, scale=1.0, bias=False)
    >>> _ = layer.load_state_dict({"lins.0.weight": torch.zeros(1, 1), "lins.1.weight": torch.ones(1, 1)})
    >>> layer(torch.tensor([[1.0], [0.0]]), fd.generators.path(2)).detach().ravel()
    tensor([0.0000, 0.4323])
    """

    def __init__(
        self, in_channels: int, out_channels: int, scale: float = 3.5, threshold: float = 1e-4, bias: bool = True
    ) -> None:
        super().__init__(in_channels, out_channels, bias)
        self.scale, self.threshold = check_number("scale", scale), check_number("threshold", threshold)
        self.lins = nn.ModuleList(Linear(in_channels, out_channels, bias=False) for _ in range(2))

    @opaque_to_compiler
    def forward(self, x: Features, edge_index: GraphInput, edge_weight: Tensor | None = None) -> Tensor:
        x, (own, spread) = accept_all(self.lins, x)
        graph = undirected(x, edge_index, edge_weight)
        diffused = apply_kernel(linear(x, spread), graph, Heat(self.scale), self.threshold, zero_diagonal=True)
        return linear(x, own, self.bias) + diffused

    def extra_repr(self) -> str:
        return f"scale={self.scale}, threshold={self.threshold}"
