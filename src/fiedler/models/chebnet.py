"""ChebNet: Defferrard, Bresson and Vandergheynst (2016), as Kipf and Welling ran it on citation graphs."""

from dataclasses import dataclass

from torch import nn

from ..nn import ChebConv
from .network import Network
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class ChebNetRecipe(Recipe):
    """`K` counts the terms in each layer, so the default is a polynomial of degree 2."""

    K: int = 3


class ChebNet(Network):
    """Layers of sum over k < K of T_k(L - I) X W_k, with ReLU between them."""

    published = ChebNetRecipe()

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        return ChebConv(n_in, n_out, self.recipe.K, bias=self.recipe.bias)

    @property
    def receptive_field(self) -> int:  # type: ignore[override]
        return self.recipe.layers * (self.recipe.K - 1)
