"""GWNN: Xu, Shen, Cao, Qiu and Cheng, "Graph Wavelet Neural Network" (2019)."""

from dataclasses import dataclass
from types import MappingProxyType

from torch import nn

from ..nn import WaveletConv
from ..nn.wavelet_conv import Form
from .network import Network
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class GWNNRecipe(Recipe):
    """`scale`, `threshold` and `form` are those of `WaveletConv`."""

    scale: float = 1.0
    threshold: float = 1e-4
    form: Form = "code"


class GWNN(Network):
    """Layers that weigh each node's heat wavelet, with ReLU between them."""

    published = GWNNRecipe(max_epochs=1000, stopping="window-best", patience=100)
    published_for = MappingProxyType(
        {"citeseer": {"scale": 0.7, "threshold": 1e-5}, "pubmed": {"scale": 0.5, "threshold": 1e-7}}
    )
    tied_to = "nodes"

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        recipe = self.recipe
        return WaveletConv(
            n_in, n_out, self.own_graph().n_nodes, recipe.scale, recipe.threshold, recipe.form, recipe.bias
        )
