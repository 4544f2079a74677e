"""Any filter of the analysis side, as a layer."""

from torch import Tensor, nn

from ..graph.rules import Laplacian
from ..kernels.devices import Block
from ..kernels.placement import as_type, dtype_of
from ..spectral.filters import Filter
from ..spectral.filters.plan import plan
from ..spectral.laplacians import root_degrees
from ..spectral.signals import by_row
from .bridge import array, opaque_to_compiler, widened
from .fixed_map import apply_map
from .graph_input import GraphInput, undirected


class FilterLayer(nn.Module):
    """Y = g(L) X for a filter from `fd.filters`, with a gradient to X. It has no weights.

    Maps `(..., n_nodes, channels)` to the same shape. The keywords and the result are those of `Filter.apply`. To learn
    a response that starts as the filter, use `PolynomialFilter(start=filter)`.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> fd.nn.FilterLayer(fd.filters.Heat(1.0))(torch.tensor([[1.0], [0.0]]), fd.generators.path(2)).ravel()
    tensor([0.5677, 0.4323])
    """

    def __init__(
        self,
        filter: Filter,
        *,
        laplacian: Laplacian | None = None,
        tol: float | None = None,
        degree: int | None = None,
        exact: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(filter, Filter):
            raise TypeError(f"Expected one filter from fd.filters, not {type(filter).__name__}.")
        self.filter, self.laplacian, self.accuracy = filter, laplacian or filter.default_laplacian, (tol, degree, exact)

    @opaque_to_compiler
    def forward(self, x: Tensor, edge_index: GraphInput, edge_weight: Tensor | None = None) -> Tensor:
        if not x.is_floating_point():
            raise TypeError(f"A filter needs floating-point numbers, not {x.dtype}.")
        x = widened(x)
        graph, dtype = undirected(x, edge_index, edge_weight), dtype_of(array(x))
        ready = plan(graph, self.filter.column, dtype, self.laplacian, *self.accuracy, device=x.device.type)

        def apply(block: Block) -> Block:
            return as_type(ready.analyze(block)[:, :, 0], dtype)

        if self.laplacian != "random-walk":
            return apply_map(x, apply, apply)
        degrees = root_degrees(graph) ** 2  # That Laplacian's transpose is D L D^-1.
        return apply_map(x, apply, lambda block: by_row(degrees, apply(by_row(1 / degrees, block))))

    def extra_repr(self) -> str:
        return f"{self.filter!r}, laplacian={self.laplacian}"
