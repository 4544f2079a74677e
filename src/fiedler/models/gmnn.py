"""GMNN: Qu, Bengio and Tang, "Graph Markov Neural Networks" (2019). `learn/training/gmnn.py` has its training."""

from dataclasses import dataclass
from types import MappingProxyType

from torch import nn

from ..nn import GCNConv
from .network import Network
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class GMNNRecipe(Recipe):
    """Pre-training takes `max_epochs`. Each of the `rounds` M- and E-steps takes `step_epochs`, or `max_epochs` if
    that is less. Labels are drawn at this `temperature`, and p sees the features too if `features_in_p`."""

    rounds: int = 1
    step_epochs: int = 100
    temperature: float = 0.1
    features_in_p: bool = False


class GMNN(Network):
    """The network of q, from features to labels, and of p, from the neighbours' labels to a node's own: a GCN."""

    published = GMNNRecipe(optimizer="rmsprop", lr=0.05, decay_on="all", max_epochs=100, stopping="best")
    published_for = MappingProxyType(
        {
            "citeseer": {"max_epochs": 200},
            "pubmed": {"max_epochs": 200, "optimizer": "adam", "lr": 0.01, "binarize": True},
        }
    )

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        layer = GCNConv(n_in, n_out, bias=self.recipe.bias)
        nn.init.uniform_(layer.lin.weight, -(n_out**-0.5), n_out**-0.5)
        return layer

    def dropout_rate(self, layer: int) -> float:
        return 0.0 if layer else self.recipe.dropout

    @property
    def receptive_field(self) -> int:  # type: ignore[override]
        return self.recipe.layers
