"""GraphHeat: Xu, Shen, Cao, Cen and Cheng, "Graph Convolutional Networks using Heat Kernel" (2019)."""

from dataclasses import dataclass
from types import MappingProxyType

from torch import nn

from ..nn import HeatConv
from .network import Network
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class GraphHeatRecipe(Recipe):
    """`scale` and `threshold` are those of `HeatConv`."""

    scale: float = 3.5
    threshold: float = 1e-4


class GraphHeat(Network):
    """Layers that add a node's own features to those diffused from the others, with ReLU between them."""

    published = GraphHeatRecipe(max_epochs=1000, stopping="window-best", patience=200)
    published_for = MappingProxyType({"pubmed": {"scale": 3.0, "threshold": 1e-5}})

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        return HeatConv(n_in, n_out, self.recipe.scale, self.recipe.threshold, self.recipe.bias)
