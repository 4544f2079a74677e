"""The rules that turn a graph's weights into an operator. Each scales rows and columns by functions of the degrees.

They are written in the arithmetic that NumPy and PyTorch share, so a layer can also differentiate through them.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, get_args

from ..kernels.devices import Block

Laplacian = Literal["combinatorial", "normalized", "random-walk"]


def check_laplacian(kind: str) -> None:
    if kind not in get_args(Laplacian):
        raise ValueError(f"Unknown Laplacian {kind!r}. Choose from {', '.join(get_args(Laplacian))}.")


class Scales(NamedTuple):
    """The matrix diag(diagonal) + factor diag(left) A diag(right). It is symmetric if `left is right`."""

    left: Block
    right: Block
    factor: float = 1.0
    diagonal: Block | None = None


class Rule(Hashable, Protocol):
    """Equal rules give equal matrices."""

    @property
    def loops(self) -> float | None:
        """The weight of a loop that each node gets. With 0 the diagonal is the rule's own, and with None empty."""

    def __call__(self, degrees: Block) -> Scales:
        """The degrees include those loops."""


@dataclass(frozen=True)
class Propagation:
    """The rule D^-left (A + loops I) D^-right, where D has the degrees of A + loops I.

    The defaults give D^-1/2 A D^-1/2, and `loops=1` gives GCN's matrix. `left=1, right=0` averages over neighbours.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> mean = fd.generators.path(3).operator(fd.Propagation(left=1, right=0))
    >>> mean.step(np.array([[2.0], [0.0], [6.0]])).ravel()
    array([0., 4., 0.])
    """

    left: float = 0.5
    right: float = 0.5
    loops: float | None = None

    def __call__(self, degrees: Block) -> Scales:
        left = inverse_power(degrees, self.left)
        return Scales(left, left if self.right == self.left else inverse_power(degrees, self.right))


@dataclass(frozen=True)
class LaplacianRule:
    """An isolated node has a zero row."""

    kind: Laplacian
    loops = 0.0

    def __call__(self, degrees: Block) -> Scales:
        check_laplacian(self.kind)
        powers = {"combinatorial": (0, 0), "normalized": (0.5, 0.5), "random-walk": (1, 0)}[self.kind]
        diagonal = degrees if self.kind == "combinatorial" else 1.0 * (degrees != 0)
        return Propagation(*powers)(degrees)._replace(factor=-1.0, diagonal=diagonal)


def inverse_power(values: Block, exponent: float) -> Block:
    """values^-exponent. It is zero at zero, with a finite gradient there, unless the exponent is zero too."""
    return (values + (values == 0)) ** -exponent * (values != 0) if exponent else 0 * values + 1
