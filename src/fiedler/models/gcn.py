"""GCN: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks" (2017)."""

from dataclasses import dataclass
from typing import Literal

from torch import nn

from ..nn import FirstOrderConv, GCNConv
from .network import Network
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class GCNRecipe(Recipe):
    """`propagation` is a row of the paper's comparison, with S = D^-1/2 A D^-1/2:

    renormalized        the same normalisation of A + I, times X W
    first-order         X W0 + S X W1
    single-parameter    (I + S) X W
    neighbors-only      S X W
    """

    propagation: Literal["renormalized", "first-order", "single-parameter", "neighbors-only"] = "renormalized"


class GCN(Network):
    """Z = P ReLU(P X W0) W1, where P is the recipe's propagation."""

    published = GCNRecipe()

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        rule, bias = self.recipe.propagation, self.recipe.bias
        if rule in ("first-order", "single-parameter"):
            return FirstOrderConv(n_in, n_out, shared=rule == "single-parameter", bias=bias)
        return GCNConv(n_in, n_out, add_self_loops=rule == "renormalized", bias=bias)

    @property
    def receptive_field(self) -> int:  # type: ignore[override]
        return self.recipe.layers
