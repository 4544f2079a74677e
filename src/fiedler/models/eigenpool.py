"""EigenPooling: Ma, Wang, Aggarwal and Tang, "Graph Convolutional Networks with EigenPooling" (2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..nn import EigenPool, GCNConv, GraphBatch
from ..nn.features import Features
from .flat import Block, GraphNetwork, GraphRecipe


@dataclass(frozen=True, kw_only=True)
class EigenRecipe(GraphRecipe):
    """Each of `levels` poolings merges about `pool_size` nodes, and keeps `n_vectors` of their Fourier coefficients."""

    levels: int = 1
    pool_size: int = 10
    n_vectors: int = 1


class EigenGCN(GraphNetwork):
    """Blocks of graph convolutions with EigenPooling between them. The classifier sees a readout of each block."""

    published = EigenRecipe()

    def layer(self, n_in: int, n_out: int) -> nn.Module:
        return GCNConv(n_in, n_out)

    def build_blocks(self, n_features: int) -> list[Block]:
        self.pool = EigenPool(self.recipe.n_vectors, self.recipe.pool_size)
        (first,) = super().build_blocks(n_features)
        pooled_width = self.recipe.n_vectors * first.width
        return [first, *(Block(pooled_width, self.recipe, self.layer) for _ in range(self.recipe.levels))]

    def summaries(self, x: Features, batch: GraphBatch) -> list[Tensor]:
        first, *later = self.blocks
        outputs, summaries = first(x, batch)
        for block in later:
            x, batch = self.pool(torch.cat(outputs, 1), batch)
            outputs, more = block(x, batch)
            summaries += more
        return summaries
