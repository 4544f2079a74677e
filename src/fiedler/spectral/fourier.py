"""The graph Fourier transform."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.frames import Values, by_id, same_signals
from ..graph.graph import check_graph
from ..graph.rules import Laplacian
from ..kernels.devices import check_device
from .eigen import Spectrum
from .laplacians import root_degrees
from .signals import as_block, as_signals, by_row, check_count, check_number


@dataclass(frozen=True, eq=False)
class FourierBasis:
    """`eigenvalues` `(k,)` in rising order, and `eigenvectors` U `(n_nodes, k)`, one in each column.

    U is orthonormal. For the random-walk Laplacian that holds in the inner product x' D y, which the
    transform and the energies then use. A Series or a DataFrame is matched to `nodes` by id, and gives one of its kind.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> basis, x = fd.fourier_basis(fd.generators.path(3)), [1.0, 2.0, 4.0]
    >>> basis.inverse(basis.transform(x)), basis.energy(x).round(2)
    (array([1., 2., 4.]), array([16.33,  4.5 ,  0.17]))
    """

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray = field(repr=False)
    laplacian: Laplacian
    node_weights: np.ndarray | None = field(default=None, repr=False)
    nodes: np.ndarray | None = field(default=None, repr=False)

    def transform(self, x: ArrayLike) -> Any:
        """U' x, from `(n_nodes, ...)` to `(k, ...)`."""
        given = by_id(x, self._ids)
        return given.along(self._transform(given), mode=np.arange(len(self.eigenvalues)))

    def inverse(self, coefficients: ArrayLike) -> Any:
        """U c, from `(k, ...)` to `(n_nodes, ...)`. With k below `n_nodes`, a round trip keeps the smooth part."""
        given = by_id(coefficients, np.arange(len(self.eigenvalues)), "mode")
        signals = _times(self.eigenvectors, as_signals(given.values, len(self.eigenvalues), "eigenvector"))
        return given.along(signals, id=self._ids)

    def convolve(self, x: ArrayLike, y: ArrayLike) -> Any:
        """U (U'x * U'y), for signals of one shape, or where either is a single signal.

        Like any such product it depends on the signs of U, and on its choice within a repeated eigenvalue.
        """
        given = by_id(x, self._ids)
        other = same_signals(given, by_id(y, self._ids))
        first, second = self._transform(given), self._transform(other)
        if first.shape != second.shape and first.ndim > 1 and second.ndim > 1:
            raise ValueError(f"Cannot convolve signals of the shapes {np.shape(x)} and {np.shape(y)}.")
        model = other if second.ndim > first.ndim or given.match is None else given
        return model.like(_times(self.eigenvectors, (first.T * second.T).T))

    def energy(self, x: ArrayLike) -> Any:
        """(U' x)^2, the energy in each mode, `(k, ...)`. Over a full basis it sums to that of x."""
        given = by_id(x, self._ids)
        return given.along(self._transform(given) ** 2, mode=np.arange(len(self.eigenvalues)))

    @property
    def _ids(self) -> np.ndarray:
        return np.arange(len(self.eigenvectors)) if self.nodes is None else self.nodes

    def _transform(self, given: Values) -> np.ndarray:
        signals = as_signals(given.values, len(self.eigenvectors))
        return _times(self.eigenvectors.T, signals if self.node_weights is None else by_row(self.node_weights, signals))


def fourier_basis(
    graph: Graph,
    k: int | None = None,
    laplacian: Laplacian = "combinatorial",
    *,
    tol: float = 1e-8,
    device: Any = "cpu",
) -> FourierBasis:
    """All eigenpairs L u = lambda u, or the k lowest, with every copy of a repeated eigenvalue.

    Each eigenvector lives on one component, and the first are the components' null vectors, largest
    component first. The same graph gives the same vectors, signs included.

    Each residual |L u - lambda u| is below `tol` (times the median weight, for the combinatorial Laplacian)
    and below lambda / 100,000, as far as float64 allows. Otherwise it raises `ConvergenceError`. A basis that
    would not fit in memory raises `MemoryError` before any work.

    With `device="cuda"`, the iteration for a few eigenpairs of a large component runs there. The results are arrays.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.fourier_basis(fd.generators.ring(4), k=3).eigenvalues.round(6)
    array([0., 2., 2.])
    """
    check_graph(graph)
    device = check_device(device)
    k = graph.n_nodes if k is None else check_count("k", k)
    if k > graph.n_nodes:
        raise ValueError(f"k is {k:,}, but a graph of {graph.n_nodes:,} nodes has only that many eigenpairs.")
    spectrum = Spectrum(graph, laplacian, check_number("tol", tol, positive=True), device)
    n_null = min(k, len(spectrum.sizes))
    values, vectors = spectrum.lowest(n_null, k - n_null)
    weights = root_degrees(graph) ** 2 if laplacian == "random-walk" else None
    vectors = eigenvectors_for(graph, laplacian, vectors)
    return FourierBasis(values.astype(graph.dtype), vectors, laplacian, weights, graph.nodes)


def full_basis(graph: Graph, laplacian: Laplacian) -> FourierBasis:
    """The whole basis in float64, kept with the graph."""
    return graph.derived(
        ("basis", laplacian), lambda: fourier_basis(Graph(graph.adjacency_view.astype(float)), None, laplacian)
    )


def eigenvectors_for(graph: Graph, laplacian: Laplacian, vectors: np.ndarray) -> np.ndarray:
    """From the eigenvectors of the symmetric problem, which it overwrites, to those of this Laplacian."""
    if laplacian == "random-walk":
        vectors /= root_degrees(graph)[:, None]
    return vectors.astype(graph.dtype, copy=False)


def _times(matrix: np.ndarray, signals: np.ndarray) -> np.ndarray:
    return (matrix @ as_block(signals)).reshape(len(matrix), *signals.shape[1:]).astype(signals.dtype, copy=False)
