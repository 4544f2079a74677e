"""A filter whose frequency response is a polynomial, learned or fixed."""

from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..graph import Operator, Propagation
from ..kernels.devices import Block, allocate_like
from ..kernels.placement import Constant, column_dots, dot
from ..kernels.tape import recorded
from ..spectral.bases import BasisName, check_basis, fit_response, to_chebyshev
from ..spectral.filters import Filter
from ..spectral.recurrence import Basis, chebyshev_basis, combine, expand, series
from ..spectral.signals import check_count
from .bridge import (
    array,
    check_together,
    opaque_to_compiler,
    placed,
    refuse_second_derivatives,
    run,
    tensor_of,
    tensors,
    widened,
)
from .convolution import edge_gradient
from .features import Features, as_features, realize
from .fixed_map import laid_out_like
from .graph_input import GraphInput, matrix_for

Start = Literal["identity", "pagerank", "mean", "power"]
MAX_DEGREE = 256


class PolynomialFilter(nn.Module):
    """Y = g(L) X, where g = sum over k <= degree of c_k B_k, and L = I - D^-1/2 A D^-1/2.

    Maps `(..., n_nodes, channels)` to the same shape, and is called like `GCNConv`. Its only weights are the c_k.

    Parameters
    ----------
    degree : int
    basis : "monomial" (powers of I - L, as in GPR-GNN), "chebyshev" (c_k is g at the k-th Chebyshev point, as in
        ChebNetII), "bernstein" (BernNet) or "jacobi" (JacobiConv, with the parameters `jacobi=(a, b)`)
    start : the first response, in any basis
        With S = I - L: "identity" is I, "pagerank" is `degree` steps of Z <- (1 - alpha) S Z + alpha X (APPNP),
        "mean" averages S^0 to S^degree (GRAND), and "power" is S^degree (SGC). A filter from `fd.filters` is
        interpolated.
    learn : bool
        With False the response stays as it starts.
    channels : int
        Above 1, each channel has its own response.
    add_self_loops : bool
        Use A + I for A, as `GCNConv` does.
    non_negative : bool
        Clip the c_k at zero. In the Bernstein basis that keeps g from being negative.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> layer = fd.nn.PolynomialFilter(2, "bernstein", start="power", add_self_loops=False)
    >>> layer(torch.tensor([[1.0], [0.0], [0.0]]), fd.generators.path(3)).detach().ravel().round(decimals=4).abs()
    tensor([0.5000, 0.0000, 0.5000])
    >>> layer.response([0, 0.5, 2]).ravel().round(4)
    array([1.  , 0.25, 1.  ])
    """

    def __init__(
        self,
        degree: int = 10,
        basis: BasisName = "monomial",
        start: Start | Filter = "pagerank",
        *,
        learn: bool = True,
        channels: int = 1,
        add_self_loops: bool = True,
        non_negative: bool = False,
        alpha: float = 0.1,
        jacobi: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        super().__init__()
        check_basis(basis)
        if check_count("degree", degree, least=0) > MAX_DEGREE:
            raise ValueError(f"degree may be at most {MAX_DEGREE}, not {degree:,}. See FilterLayer for fixed filters.")
        if not 0 <= alpha <= 1 or not min(jacobi) > -1:
            raise ValueError(f"alpha must be from 0 to 1, and both of jacobi above -1, unlike {alpha} and {jacobi}.")
        self.degree, self.basis, self.add_self_loops, self.non_negative = degree, basis, add_self_loops, non_negative
        self._conversion = Constant(to_chebyshev(basis, degree, jacobi))
        self._start = _starting_coefficients(start, alpha, basis, self._conversion.array)
        coefficients = torch.empty(degree + 1, check_count("channels", channels))
        self.coefficients: Tensor
        if learn:
            self.coefficients = nn.Parameter(coefficients)
        else:
            self.register_buffer("coefficients", coefficients)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.coefficients.copy_(torch.tensor(self._start)[:, None])

    @property
    def rule(self) -> Propagation:
        """That of S = I - L."""
        return Propagation(loops=1.0 if self.add_self_loops else None)

    def chebyshev_coefficients(self) -> Tensor:
        """`(degree + 1, channels)`: g as a sum of T_k(I - L)."""
        own = self.coefficients.relu() if self.non_negative else self.coefficients
        return (placed(self._conversion, own) @ own.double()).to(own.dtype)

    def response(self, eigenvalues: ArrayLike) -> np.ndarray:
        """g at these eigenvalues of L, with a last axis for the channels."""
        coefficients = self.chebyshev_coefficients().double().numpy(force=True)
        return np.polynomial.chebyshev.chebvander(1 - np.asarray(eigenvalues, float), self.degree) @ coefficients

    @opaque_to_compiler
    def forward(self, x: Features, edge_index: GraphInput, edge_weight: Tensor | None = None) -> Tensor:
        x = realize(as_features(x))
        if not isinstance(x, Tensor) or not x.is_floating_point():
            raise TypeError("A filter needs a dense tensor of floating-point numbers. Put a Linear layer before it.")
        check_together(x.device, self.coefficients)
        x = widened(x)
        matrix = matrix_for(x, edge_index, edge_weight, self.rule)
        gains = self.chebyshev_coefficients().to(x.dtype)
        if gains.shape[1] not in (1, x.shape[-1]):
            raise ValueError(f"This layer takes {gains.shape[1]} channels, but x has shape {tuple(x.shape)}.")
        if x.dim() == 2:
            return run(_Series, matrix.operator, x, gains, matrix.values)
        by_node = x.movedim(-2, 0)
        gains = gains.repeat(1, x.shape[:-2].numel()) if gains.shape[1] > 1 else gains
        out = run(_Series, matrix.operator, by_node.flatten(1), gains, matrix.values)
        return laid_out_like(x, out.view(by_node.shape).movedim(0, -2))

    def extra_repr(self) -> str:
        return f"degree={self.degree}, basis={self.basis}"


def _starting_coefficients(start: Start | Filter, alpha: float, basis: BasisName, conversion: np.ndarray) -> np.ndarray:
    if isinstance(start, Filter):
        return fit_response(start, conversion)
    degree, k = len(conversion) - 1, np.arange(len(conversion))
    powers = {
        "identity": 1.0 * (k == 0),
        "pagerank": (1 - alpha) ** k * np.where(k < degree, alpha, 1),
        "mean": np.full(degree + 1, 1 / (degree + 1)),
        "power": 1.0 * (k == degree),
    }
    if start not in powers:
        raise ValueError(f"Unknown start {start!r}. Choose from {', '.join(powers)}, or give a filter.")
    if basis == "monomial":
        return powers[start]
    return fit_response(
        lambda eigenvalues: np.polynomial.polynomial.polyval(1 - eigenvalues, powers[start]), conversion
    )


class _Series(torch.autograd.Function):
    """The sum of `gains[k] * T_k(S) x`. No term is kept: the backward pass makes them from the gradient."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, x: Tensor, gains: Tensor, edge_values: Tensor | None) -> Tensor:
        ctx.operator = operator
        ctx.save_for_backward(x, gains)
        return tensor_of(series(operator, _steps(gains), array(gains), array(x.contiguous())))

    @staticmethod
    def backward(ctx: Any, to_out: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        operator, (_, wants_x, wants_gains, wants_edges) = ctx.operator, ctx.needs_input_grad
        (x, gains), gradient = map(array, ctx.saved_tensors), array(to_out.contiguous())
        steps, to_gains, to_edges = _steps(gains), None, None
        to_x = series(operator.T, steps, gains, gradient) if wants_x else None
        if wants_gains:
            to_gains = allocate_like(gains, *gains.shape)
            for k, term in enumerate(expand(operator.T, steps, gradient)):
                recorded(_write_dots, term, x, to_gains[k])
        if wants_edges:
            *partial_sums, _ = combine(operator, steps, (x * gain for gain in reversed(list(gains))))
            to_edges = edge_gradient(operator, steps, expand(operator.T, steps, gradient), partial_sums)
        return None, *tensors(to_x, to_gains, to_edges)


def _write_dots(left: Block, right: Block, out: Block) -> None:
    out[:] = column_dots(left, right) if len(out) > 1 else dot(left, right)


def _steps(gains: Block) -> Basis:
    return chebyshev_basis(len(gains) - 1)
