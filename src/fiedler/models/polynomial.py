"""An MLP and one polynomial filter. SGC, APPNP, GPR-GNN, BernNet, ChebNetII, JacobiConv and GRAND are its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from ..nn import Linear, PolynomialFilter, dropout
from ..nn.features import Features, realize
from ..nn.graph_input import GraphInput
from ..nn.polynomial_filter import Start
from ..spectral.bases import BasisName
from .mlp import NodeWise
from .network import Network
from .recipe import Recipe, Signed

_FROM_ONES = {"start": "identity", "add_self_loops": False}
# How each paper differs from GPR-GNN, on Cora.
VARIANTS: dict[str, dict[str, Any]] = {
    "gpr-gnn": {},
    "appnp": {"learn": False, "filter_dropout": 0.0, "bias": False, "weight_decay": 5e-3, "decay_on": "first"},
    "sgc": {"learn": False, "start": "power", "degree": 2, "layers": 1, "dropout": 0.0, "filter_dropout": 0.0}
    | {"lr": 0.2, "weight_decay": 1.3e-5, "max_epochs": 100, "early_stopping": False},
    "bernnet": _FROM_ONES | {"basis": "bernstein", "non_negative": True},
    "chebnet-ii": _FROM_ONES
    | {"basis": "chebyshev", "non_negative": True, "filter_lr": 0.001, "filter_decay": 0.05, "filter_dropout": 0.8},
    "jacobi-conv": {"basis": "jacobi", "add_self_loops": False, "layers": 1, "per_channel": True, "filter_lr": 0.001}
    | {"lr": 0.05},
    "grand": {"learn": False, "start": "mean", "degree": 8, "filter_at": "first", "hidden": 32, "filter_dropout": 0.0}
    | {"node_dropout": 0.5, "views": 4, "consistency": 1.0, "stopping": "patience", "patience": 200},
}


@dataclass(frozen=True, kw_only=True)
class PolynomialRecipe(Recipe):
    """`variant` is a paper's settings, which any others that are given then change.

    Attributes
    ----------
    degree, basis, start, alpha, learn, add_self_loops, non_negative, jacobi_a, jacobi_b : as for `PolynomialFilter`
    per_channel : give each channel its own response
    filter_at : the layer whose output is filtered. "first" is the same as filtering the features.
    filter_dropout, node_dropout : the rates at which values, and whole nodes, are dropped from the filter's input
    filter_lr, filter_decay : the learning rate and the weight decay of the filter's coefficients
    """

    variant: Literal["gpr-gnn", "appnp", "sgc", "bernnet", "chebnet-ii", "jacobi-conv", "grand"] = "gpr-gnn"
    degree: int = 10
    basis: BasisName = "monomial"
    start: Start = "pagerank"
    alpha: float = 0.1
    learn: bool = True
    add_self_loops: bool = True
    non_negative: bool = False
    jacobi_a: Signed = 1.0
    jacobi_b: Signed = 1.0
    per_channel: bool = False
    filter_at: Literal["first", "last"] = "last"
    filter_dropout: float = 0.5
    node_dropout: float = 0.0
    filter_lr: float = 0.01
    filter_decay: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_below_one("filter_dropout", "node_dropout")

    def override(self, settings: Mapping[str, Any]) -> Self:
        variant = settings.get("variant", self.variant)
        return super().override({**(VARIANTS.get(variant, {}) if variant != self.variant else {}), **settings})


class Filtered(nn.Module):
    """g(L) X W' + b."""

    def __init__(self, n_in: int, n_out: int, recipe: PolynomialRecipe) -> None:
        super().__init__()
        self.recipe, self.lin = recipe, Linear(n_in, n_out, bias=False)
        self.bias = nn.Parameter(torch.zeros(n_out)) if recipe.bias else None
        options = {name: getattr(recipe, name) for name in ("learn", "add_self_loops", "non_negative", "alpha")}
        options |= {"channels": n_out if recipe.per_channel else 1, "jacobi": (recipe.jacobi_a, recipe.jacobi_b)}
        self.filter = PolynomialFilter(recipe.degree, recipe.basis, recipe.start, **options)

    def forward(self, x: Features, graph: GraphInput | None) -> Tensor:
        """Without a graph, x is already filtered, or is `(n_nodes, terms, n_in)` with the filter's Chebyshev terms."""
        if graph is None and len(x.shape) > 2 and not self.recipe.per_channel:
            x = self.filter.chebyshev_coefficients()[:, 0] @ realize(x)
        out = dropout(self.lin(x), self.recipe.filter_dropout, self.training)
        if self.training and self.recipe.node_dropout:
            out = out * dropout(out.new_ones(*out.shape[:-1], 1), self.recipe.node_dropout)
        if graph is not None:
            out = self.filter(out, graph)
        elif out.dim() > 2:
            out = (out * self.filter.chebyshev_coefficients()).sum(1)
        if self.bias is None:
            return out
        return out + self.bias if torch.is_grad_enabled() else out.add_(self.bias)  # A store's block stays on disk.


class Polynomial(Network):
    """Node-wise layers with ReLU between them, one of which is followed by g(L)."""

    published = PolynomialRecipe(
        hidden=64, bias=True, decay_on="all", max_epochs=1000, stopping="loss-patience", patience=100
    )

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        if len(self.layers) == (0 if self.recipe.filter_at == "first" else self.recipe.layers - 1):
            return Filtered(n_in, n_out, self.recipe)
        return NodeWise(n_in, n_out, self.recipe.bias)

    @property
    def filter(self) -> PolynomialFilter:
        """Its `response` is what was learned."""
        return next(layer.filter for layer in self.layers if isinstance(layer, Filtered))

    @property
    def receptive_field(self) -> int:  # type: ignore[override]
        return self.recipe.degree

    def decay_and_rate(self, parameter: str) -> tuple[float, float]:
        if parameter.endswith("coefficients"):
            return self.recipe.filter_decay, self.recipe.filter_lr
        return super().decay_and_rate(parameter)
