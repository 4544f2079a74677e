"""A filter: any function of the eigenvalue."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ...graph import Graph
from ...graph.graph import check_graph, on_nodes
from ...graph.matrices import float_type
from ...graph.rules import Laplacian
from ...kernels.placement import converted, device_of, dtype_of, moved
from ..memory import check_memory
from ..signals import as_block, check_number, placed_signals
from .plan import plan

# Columns of a kernel matrix that are computed at a time.
BLOCK_COLUMNS = 64


class Filter:
    """y = g(L) x = U g(Lambda) U' x, for a function g of the eigenvalue. It belongs to no one graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.Filter(lambda eigenvalue: 1 / (1 + eigenvalue)).apply(fd.generators.path(2), [3, 0]).round(6)
    array([2., 1.])
    """

    default_laplacian: ClassVar[Laplacian] = "combinatorial"

    def __init__(self, response: Callable[[Any], Any]) -> None:
        if not callable(response):
            raise TypeError(f"A filter needs a function of the eigenvalue, not {response!r}.")
        self.response = response

    def __call__(self, eigenvalues: ArrayLike) -> np.ndarray:
        """g at these eigenvalues."""
        points = np.asarray(eigenvalues, np.float64)
        with np.errstate(all="ignore"):
            try:
                values = np.asarray(self.response(points.copy()))
            except (TypeError, ValueError):  # Written for one number, with `math` or an `if`.
                values = np.array([self.response(point) for point in points.ravel()]).reshape(points.shape)
        values = np.broadcast_to(values.astype(float_type(values.dtype, "response")), points.shape)
        if (bad := ~np.isfinite(values)).any():
            raise ValueError(f"The response is {values[bad][0]} at the eigenvalue {points[bad][0]:.6g}.")
        return values.astype(np.float64)

    def apply(
        self,
        graph: Graph,
        x: ArrayLike,
        *,
        laplacian: Laplacian | None = None,
        tol: float | None = None,
        degree: int | None = None,
        exact: bool = False,
        device: Any = None,
    ) -> Any:
        """Filter signals `(n_nodes, ...)`. The result has their shape and dtype.

        A Series or a DataFrame is matched by id, and gives one of its kind. A tensor on a GPU gives a tensor there, and
        anything else a NumPy array.

        Parameters
        ----------
        laplacian : "combinatorial" by default, "normalized" or "random-walk"
        tol : float
            The error in each signal is at most `tol * max|g| * |x|`, or it raises `ConvergenceError`. The
            default is 1e-9, or 1e-5 for float32.
        degree : int
            Use a Chebyshev polynomial of this degree, whatever its error.
        exact : bool
            Use the full eigenbasis, which is then kept with the graph. That runs on the CPU.
        device : "cpu", "cuda" or "cuda:N"
            Where to do the work. By default where x is.
        """
        given = on_nodes(graph, x)
        signals = placed_signals(given.values, graph, device)
        dtype = dtype_of(signals)
        laplacian = laplacian or self.default_laplacian
        ready = plan(graph, self.column, dtype, laplacian, tol, degree, exact, device_of(signals))
        with graph.workspace():
            filtered = converted(as_block(ready.analyze(as_block(signals))), dtype)
        return given.like(moved(filtered.reshape(signals.shape), device_of(given.values)))

    def matrix(
        self,
        graph: Graph,
        threshold: float,
        *,
        laplacian: Laplacian | None = None,
        tol: float = 1e-11,
        dtype: DTypeLike | None = None,
    ) -> scipy.sparse.csr_array:
        """g(L) without the entries whose magnitude is below `threshold`, `(n_nodes, n_nodes)`.

        It is built a block of columns at a time, so memory follows the result, but time is that of filtering
        `n_nodes` signals. It raises `MemoryError` as soon as the result is on course not to fit.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.filters.Heat(1.0).matrix(fd.generators.path(100), threshold=0.1).nnz
        302
        """
        check_graph(graph)
        threshold, n_nodes = check_number("threshold", threshold, positive=True), graph.n_nodes
        ready = plan(graph, self.column, np.dtype(np.float64), laplacian or self.default_laplacian, tol, device="cpu")
        # Columns go in a random order, so that the first blocks predict the size of the whole.
        order, blocks, n_entries = np.random.default_rng(0).permutation(n_nodes), [], 0
        for first in range(0, n_nodes, BLOCK_COLUMNS):
            nodes = order[first : first + BLOCK_COLUMNS]
            impulses = np.zeros((n_nodes, len(nodes)))
            impulses[nodes, np.arange(len(nodes))] = 1
            values = ready.analyze(impulses).ravel()
            kept = np.flatnonzero(abs(values) >= threshold)
            rows, columns = np.divmod(kept, len(nodes))
            blocks.append((values[kept], rows.astype(np.int32), nodes[columns].astype(np.int32)))
            n_entries += len(kept)
            expected = n_entries * n_nodes // (first + len(nodes))
            # Three copies exist while it is assembled.
            check_memory(48 * expected, f"A matrix of some {expected:,} entries", "Raise the threshold, or use apply.")
        if not blocks:
            return scipy.sparse.csr_array((0, 0))
        values, rows, columns = map(np.concatenate, zip(*blocks, strict=True))
        return scipy.sparse.csr_array((values, (rows, columns)), (n_nodes, n_nodes), dtype or graph.dtype)

    def column(self, eigenvalues: np.ndarray) -> np.ndarray:
        """g as the one column of a bank's responses."""
        return self(eigenvalues)[:, None]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
