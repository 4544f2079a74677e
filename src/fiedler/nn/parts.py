"""Some nodes of a graph, with the normalisation of the whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..graph import Graph, Operator
from ..graph.rules import Rule
from ..kernels.pattern import Pattern

Derived = TypeVar("Derived")


class Part(ABC):
    """Layers take it in the place of a graph. Its operators are sliced from those of the whole, each once."""

    def __init__(self, whole: Graph, n_nodes: int) -> None:
        self._whole_graph, self.n_nodes, self.n_rows = whole, n_nodes, n_nodes
        self._derived: dict[Hashable, Any] = {}

    @abstractmethod
    def _slice(self, pattern: Pattern) -> tuple[Pattern, np.ndarray]:
        """The part of one of the whole graph's patterns, and the place there of each of its entries."""

    def pattern(self, with_loops: bool) -> Pattern:
        return self._sliced(self._whole_graph.pattern(with_loops))[0]

    def operator(self, rule: Rule, dtype: DTypeLike) -> Operator:
        def build() -> Operator:
            whole = self._whole_graph.operator(rule, dtype)
            pattern, places = self._sliced(whole.pattern)
            return Operator(pattern, whole.values.take(places), whole.is_symmetric)

        return self.derived((rule, np.dtype(dtype)), build)

    def derived(self, key: Hashable, build: Callable[[], Derived]) -> Derived:
        """As `Graph.derived`."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def _sliced(self, pattern: Pattern) -> tuple[Pattern, np.ndarray]:
        return self.derived(pattern, lambda: self._slice(pattern))


class Neighborhood(Part):
    """The part of a graph around some nodes. A network that looks no further computes the same outputs at those."""

    def __init__(self, whole: Graph, nodes: np.ndarray) -> None:
        super().__init__(whole, len(nodes))
        self.nodes = nodes

    def _slice(self, pattern: Pattern) -> tuple[Pattern, np.ndarray]:
        return pattern.submatrix(self.nodes)
