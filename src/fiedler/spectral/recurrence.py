"""The three-term recurrence behind every polynomial of an operator S.

A basis is a sequence of steps (a, b, c):

    P_0 = I,    P_(k+1) = (a_k S + b_k I) P_k + c_k P_(k-1)

`expand` applies every P_k to one block, and `combine` sums P_k of a different block for each k. Each is
the other's adjoint, so either one's backward pass is the other on the transposed operator.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..graph import Operator

Basis = Sequence[tuple[float, float, float]]


def chebyshev_basis(degree: int) -> Basis:
    """T_0 to T_degree, where T_1 = S and T_(k+1) = 2 S T_k - T_(k-1)."""
    return tuple((2.0, 0.0, -1.0) if k else (1.0, 0.0, 0.0) for k in range(degree))


def expand(operator: Operator, basis: Basis, x: np.ndarray) -> Iterator[np.ndarray]:
    """Yield P_0 x, P_1 x, and so on."""
    previous = None
    yield x
    for a, b, c in basis:
        previous, x = x, operator.step(x, a, b, c, previous)
        yield x


def combine(
    operator: Operator,
    basis: Basis,
    terms: Sequence[np.ndarray | None],
    bias: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Yield Clenshaw's partial sums, from the highest degree down. The last is `bias + sum of P_k terms[k]`.

    The terms are overwritten. Any but the highest may be None, for zeros. The degree is at least one.
    """
    total, previous, c = terms[len(basis)], None, 0.0
    if total is None:
        raise ValueError("The term of the highest degree must be given.")
    yield total
    for k in reversed(range(len(basis))):
        (a, b, next_c), addend = basis[k], terms[k]
        last_bias = None if k else bias
        previous, total = (
            total,
            operator.step(total, a, b, c, previous, addend=addend, bias=last_bias, out=addend),
        )
        c = next_c
        yield total
