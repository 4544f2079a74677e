"""A rank's rows of the Laplacians, in the form that filters ask a graph for."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ...graph import Graph, Operator
from ...graph.graph import Laplacian, check_laplacian
from ...nn.edges import Entries
from ...nn.normalization import Symmetric

if TYPE_CHECKING:
    from .share import Share


class OwnRows(Graph):
    """Signals have a row for each of the rank's nodes. What bounds the spectrum is the whole graph's."""

    def __init__(self, share: "Share") -> None:
        self._share, self._derived = share, {}

    @property
    def n_nodes(self) -> int:
        return len(self._share.rows)

    @property
    def n_edges(self) -> int:
        return self._share.n_edges

    @property
    def degrees(self) -> np.ndarray:
        return self._share.gather(self._share.degrees[: self.n_nodes])

    def _neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return self._share.gather(self._share.edges @ values[self._share.columns])

    def _laplacian_operator(self, kind: Laplacian, dtype: np.dtype) -> Operator:
        check_laplacian(kind)
        return self._share.operator(partial(_laplacian, kind), 0.0, dtype)


def _laplacian(kind: Laplacian, entries: Entries) -> Tensor:
    assert entries.degrees is not None
    own = entries.degrees.index_select(0, entries.target)
    weight = Symmetric(None)(entries) if kind == "normalized" else entries.weight
    weight = weight / own if kind == "random-walk" else weight
    return torch.where(entries.source == entries.target, own if kind == "combinatorial" else own.sign(), -weight)
