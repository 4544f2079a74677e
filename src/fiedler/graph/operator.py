"""A sparse matrix reduced to the one operation that filters and layers need."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from ..kernels import sparse
from ..kernels.devices import Block
from ..kernels.pattern import Pattern
from ..kernels.placement import Constant
from .matrices import to_csr


class Stepping(Protocol):
    """All that a recurrence needs of an `Operator`."""

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def step(self) -> Callable[..., Block]: ...


class Operator:
    """A matrix S that acts on blocks of signals through one fused step.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> path = fd.Graph.from_edges([0, 1], [1, 2])
    >>> laplacian = path.operator("combinatorial")      # or fd.Operator.from_matrix(any_matrix)
    >>> laplacian.step(np.array([[1.0], [0.0], [0.0]]), a=-0.25, b=1.0).ravel()
    array([0.75, 0.25, 0.  ])
    """

    def __init__(self, pattern: Pattern, values: np.ndarray, is_symmetric: bool = False) -> None:
        self.pattern, self.values, self.is_symmetric = pattern, pattern.check(values), is_symmetric
        self._values = Constant(self.values)
        self._converted: dict[np.dtype, Operator] = {}

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """The operator of any SciPy sparse or dense matrix, which is checked and copied."""
        matrix = to_csr(matrix, "matrix")
        return cls(Pattern(matrix.indptr, matrix.indices, matrix.shape), matrix.data)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def T(self) -> "Operator":
        """The transpose, made once."""
        return self if self.is_symmetric else self._transpose

    @cached_property
    def _transpose(self) -> "Operator":
        pattern, places = self.pattern.transposed
        return Operator(pattern, self.values[places])

    def astype(self, dtype: np.dtype) -> "Operator":
        """The same matrix in this dtype, made once."""
        if dtype != self.dtype and dtype not in self._converted:
            self._converted[dtype] = Operator(self.pattern, self.values.astype(dtype), self.is_symmetric)
        return self._converted.get(dtype, self)

    def step(
        self,
        x: Block,
        a: float = 1.0,
        b: float = 0.0,
        c: float = 0.0,
        previous: Block | None = None,
        *,
        addend: Block | None = None,
        gain: Block | None = None,
        bias: Block | None = None,
        out: Block | None = None,
    ) -> Block:
        """`a * (S @ x) + b * x + c * previous + gain * addend + bias`, in one pass over memory.

        Blocks are `(n_nodes, width)` in the operator's dtype, and `gain` and `bias` are `(1, width)`.
        `out` may be `previous` or `addend`, but not `x`. With tensors it runs on their device, to which the matrix
        is copied once.
        """
        return sparse.step(self.pattern, self._values.beside(x), x, a, b, c, previous, addend, gain, bias, out)
