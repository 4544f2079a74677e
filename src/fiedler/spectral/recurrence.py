"""The three-term recurrence behind every polynomial of an operator S.

A basis is a sequence of steps (a, b, c):

    P_0 = I,    P_(k+1) = (a_k S + b_k I) P_k + c_k P_(k-1)

`expand` applies every P_k to one block, and `combine` sums P_k of a different block for each k. Each is the other's
adjoint, so either one's backward pass is the other on the transposed operator.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from ..graph.operator import Stepping
from ..kernels.devices import Block, allocate_like, assign
from ..kernels.placement import is_row_major, multiply

Basis = Sequence[tuple[float, float, float]]


def chebyshev_basis(degree: int, interval: tuple[float, float] = (-1.0, 1.0)) -> Basis:
    """T_0 to T_degree, where T_1 = S and T_(k+1) = 2 S T_k - T_(k-1), after `interval` is mapped to [-1, 1]."""
    low, high = interval
    a, b = 2 / (high - low), (low + high) / (low - high)
    return [(2 * a, 2 * b, -1.0) if k else (a, b, 0.0) for k in range(degree)]


def expand(operator: Stepping, basis: Basis, x: Block) -> Iterator[Block]:
    """Yield P_0 x, P_1 x, and so on."""
    previous = None
    yield x
    for a, b, c in basis:
        previous, x = x, operator.step(x, a, b, c, previous)
        yield x


def combine(
    operator: Stepping,
    basis: Basis,
    terms: Iterable[Block | None],
    bias: Block | None = None,
    gains: Block | None = None,
) -> Iterator[Block]:
    """Yield Clenshaw's partial sums. The last is `bias + sum of P_k (term k)`.

    The terms come from the highest degree down, and are overwritten. Any but the highest may be None, for
    zeros. With `gains`, term k is multiplied by the row `gains[k]`, and the earlier sums are overwritten in
    place of the terms. A bias needs a degree of at least one.
    """
    remaining = iter(terms)
    total, previous, c = next(remaining), None, 0.0
    if total is None:
        raise ValueError("The term of the highest degree must be given.")
    if gains is not None:
        total = multiply(total, gains[-1])
    yield total
    for k, addend in zip(reversed(range(len(basis))), remaining, strict=False):
        a, b, next_c = basis[k]
        gain, out = (None, addend) if gains is None else (gains[k : k + 1], previous)
        if not k and out is not None and not is_row_major(out):  # The result is never some columns of a wider block.
            out = None
        following = operator.step(total, a, b, c, previous, addend=addend, gain=gain, bias=None if k else bias, out=out)
        previous, total, c = total, following, next_c
        yield total


def series(operator: Stepping, basis: Basis, coefficients: Block, x: Block) -> Block:
    """The sum of `coefficients[k] * P_k x`. They lie where x does, with one column or one for each signal."""
    gains = assign(allocate_like(x, len(basis) + 1, x.shape[1]), coefficients)
    return last(combine(operator, basis, repeat(x), gains=gains))


def last(blocks: Iterable[Block]) -> Block:
    return deque(blocks, maxlen=1)[0]
