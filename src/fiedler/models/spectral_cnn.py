"""Spectral CNN: Bruna et al. (2014), as Xu et al. (2019) ran it on citation graphs."""

from dataclasses import dataclass

from torch import nn

from ..nn import SpectralConv
from ..nn.spectral_conv import Form
from ..spectral import components
from .network import Network
from .recipe import Recipe

# By default a graph of up to this size gets every eigenvector, and a larger one this many beyond its null space.
FULL_BASIS_NODES, TRUNCATED_MODES = 5000, 100


@dataclass(frozen=True, kw_only=True)
class SpectralRecipe(Recipe):
    """`form` and `n_knots` are those of `SpectralConv`. `k` counts the eigenvectors."""

    form: Form = "shared"
    n_knots: int = 8
    k: int | None = None


class SpectralCNN(Network):
    """Layers that filter in the graph's Fourier basis, with ReLU between them."""

    published = SpectralRecipe(max_epochs=1000, stopping="window-best", patience=100)
    reach, tied_to = None, "edges"

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        graph, k = self.own_graph(), self.recipe.k
        n_components = int(components(graph).max()) + 1
        if k is None:
            k = graph.n_nodes
            k = k if k <= FULL_BASIS_NODES else min(k, n_components + TRUNCATED_MODES)
        if k > graph.n_nodes:
            raise ValueError(f"k is {k:,}, but a graph of {graph.n_nodes:,} nodes has only that many eigenvectors.")
        if k <= n_components < graph.n_nodes:
            raise ValueError(f"The first {n_components:,} eigenvectors only mark the components, so k must be larger.")
        return SpectralConv(n_in, n_out, k, self.recipe.form, self.recipe.n_knots, self.recipe.bias)
