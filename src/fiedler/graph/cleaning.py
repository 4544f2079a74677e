"""From edges as listed to a symmetric adjacency matrix, with a record of what had to change."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse

Combine = Literal["max", "min", "mean", "sum"]
_REDUCERS: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum, "mean": np.add, "sum": np.add}


@dataclass(frozen=True)
class Changes:
    """How a graph differs from the edges that it was given.

    >>> import fiedler as fd
    >>> fd.Graph.from_edges([0, 1, 0, 1], [1, 0, 1, 2]).changes.describe()
    ['merged 2 listings of an edge that was already listed']
    """

    self_loops: int = 0
    zero_weights: int = 0
    merged: int = 0
    conflicts: int = 0
    combine: Combine = "max"
    one_way: int = 0

    def describe(self) -> list[str]:
        """One phrase for each kind of change that was made."""
        phrases = [
            (self.self_loops, "dropped {:,} self-loop listing{}"),
            (self.zero_weights, "dropped {:,} listing{} with zero weight"),
            (self.merged, "merged {:,} listing{} of an edge that was already listed"),
            (self.one_way, "made {:,} one-way edge{} undirected"),
            (self.conflicts, f"took the {self.combine} for {{:,}} edge{{}} with weights that disagree"),
        ]
        return [phrase.format(count, "s" * (count > 1)) for count, phrase in phrases if count]


def check_weights(source: np.ndarray, target: np.ndarray, weight: np.ndarray, nodes: Any = None) -> None:
    """Raise, naming the edge, unless every weight is finite and not negative."""
    if len(weight) == 0 or 0 <= weight.min() <= weight.max() < np.inf:
        return
    bad = np.flatnonzero(~((weight >= 0) & np.isfinite(weight)))
    ends = np.array([source[bad[0]], target[bad[0]]])
    first, second = (ends if nodes is None else nodes[ends]).tolist()
    raise ValueError(
        f"The edge from {first!r} to {second!r} has the weight {weight[bad[0]]:g}. "
        f"Weights must be finite and not negative; {len(bad):,} of {len(weight):,} are not."
    )


def is_clean(matrix: scipy.sparse.csr_array, combine: Combine) -> bool:
    """Whether cleaning would leave a canonical matrix as it is. Telling takes a fraction of the time."""
    check_combine(combine)
    if combine == "sum" or (matrix.nnz and not 0 < matrix.data.min() <= matrix.data.max() < np.inf):
        return False
    mirror = matrix.tocsc()
    same = (np.array_equal(getattr(matrix, part), getattr(mirror, part)) for part in ("indptr", "indices", "data"))
    return all(same) and not matrix.diagonal().any()


def clean_edges(
    source: np.ndarray, target: np.ndarray, weight: np.ndarray, nodes: np.ndarray, combine: Combine
) -> tuple[scipy.sparse.csr_array, Changes]:
    """The adjacency matrix of edges whose ends are given as rows of `nodes`."""
    check_combine(combine)
    check_weights(source, target, weight, nodes)
    n_nodes = len(nodes)
    real, n_loops, n_zeros = real_edges(source, target, weight)
    pairs = np.minimum(source, target).astype(np.int64, copy=False) << 32 | np.maximum(source, target)
    pairs, weight = (pairs[real], weight[real]) if n_loops or n_zeros else (pairs, weight)
    distinct, combined, n_conflicts = merge_repeats(pairs, weight, combine)
    index_type = scipy.sparse.get_index_dtype(maxval=max(n_nodes, 2 * len(distinct)))
    low, high = (distinct >> 32).astype(index_type), (distinct & 0xFFFFFFFF).astype(index_type)
    check_weights(low, high, combined, nodes)

    starts = np.append(0, np.bincount(low, minlength=n_nodes).cumsum()).astype(index_type)
    upper = scipy.sparse.csr_array((combined, high, starts), shape=(n_nodes, n_nodes))
    return upper + upper.T, Changes(n_loops, n_zeros, len(pairs) - len(distinct), n_conflicts, combine)


def check_combine(combine: str) -> None:
    if combine not in _REDUCERS:
        raise ValueError(f"Unknown combine={combine!r}. Choose from {', '.join(_REDUCERS)}.")


def real_edges(source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, int, int]:
    """A mask of the listings to keep, and the numbers of self-loops and of zero weights."""
    zeros = weight == 0
    loops = (source == target) & ~zeros
    return ~(zeros | loops), int(loops.sum()), int(zeros.sum())


def merge_repeats(pairs: np.ndarray, weight: np.ndarray, combine: Combine) -> tuple[np.ndarray, np.ndarray, int]:
    """The distinct pairs in order, their weights, and how many had weights that disagree. It may sort `pairs`."""
    if (weight == weight[:1]).all():  # Nothing to carry along, and a plain sort is several times faster.
        pairs.sort()
        if combine in ("max", "min"):
            distinct = pairs[np.diff(pairs, prepend=-1) > 0]
            return distinct, weight[: len(distinct)], 0
    else:
        order = np.argsort(pairs, kind="stable" if combine in ("sum", "mean") else None)
        pairs, weight = pairs[order], weight[order]

    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    if len(starts) == len(pairs):
        return pairs, weight, 0
    conflicts = np.maximum.reduceat(weight, starts) != np.minimum.reduceat(weight, starts)
    with np.errstate(over="ignore"):
        combined = _REDUCERS[combine].reduceat(weight, starts)
    if combine == "mean":
        combined /= np.diff(starts, append=len(pairs))
    return pairs[starts], combined, int(conflicts.sum())
