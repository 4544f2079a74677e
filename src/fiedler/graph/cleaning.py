"""From edges as listed to the rows of a symmetric adjacency matrix, with a record of what had to change.

The same code serves a list in memory and one on disk: entries are dealt into buckets of consecutive rows, and each
bucket is sorted and merged while it is in the cache.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse

from ..kernels.blocks import scratch
from ..kernels.runtime import compiled, in_threads

Combine = Literal["max", "min", "mean", "sum"]
# The sources, the targets and the weights of some edges. None stands for weights of 1.
Listings = tuple[np.ndarray, np.ndarray, np.ndarray | None]
_REDUCERS: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum, "mean": np.add, "sum": np.add}
# Shorter lists are sorted whole, which needs no compiled code.
BUCKET_ENTRIES, MAX_UNDEALT = 2**17, 2**21
# A bucket is made of whole groups of rows, of which there are 2 to this power.
MAX_BUCKETS, GROUP_BITS = 512, 12


@dataclass(frozen=True)
class Changes:
    """How a graph differs from the edges that it was given, and in `reading`, what was taken from a file for those.

    >>> import fiedler as fd
    >>> fd.Graph.from_edges([0, 1, 0, 1], [1, 0, 1, 2]).changes.describe()
    ['merged 2 listings of an edge that was already listed', 'dropped the direction of 1 one-way edge']
    """

    self_loops: int = 0
    zero_weights: int = 0
    merged: int = 0
    conflicts: int = 0
    combine: Combine = "max"
    one_way: int = 0
    reading: str = field(default="", compare=False)

    def describe(self) -> list[str]:
        """One phrase for each kind of change that was made."""
        phrases = [
            (self.self_loops, "dropped {:,} self-loop listing{}"),
            (self.zero_weights, "dropped {:,} listing{} with zero weight"),
            (self.merged, "merged {:,} listing{} of an edge that was already listed"),
            (self.one_way, "dropped the direction of {:,} one-way edge{}"),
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
        "Weights must be finite and not negative."
    )


def is_clean(matrix: scipy.sparse.csr_array, combine: Combine) -> bool:
    """Whether cleaning would leave a canonical matrix as it is. Telling takes a fraction of the time."""
    check_combine(combine)
    if combine == "sum" or (matrix.nnz and not 0 < matrix.data.min() <= matrix.data.max() < np.inf):
        return False
    mirror = matrix.tocsc()
    same = (np.array_equal(getattr(matrix, part), getattr(mirror, part)) for part in ("indptr", "indices", "data"))
    return all(same) and not matrix.diagonal().any()


def check_combine(combine: str) -> None:
    if combine not in _REDUCERS:
        raise ValueError(f"Unknown combine={combine!r}. Choose from {', '.join(_REDUCERS)}.")


class _Merged(NamedTuple):
    lengths: np.ndarray
    columns: np.ndarray
    weights: np.ndarray | None
    n_conflicts: int
    n_mutual: int


@dataclass
class Cleaner:
    """Iterating gives the columns and the weights (or None) of consecutive rows, and sets `indptr` and `changes`.

    The ends in `blocks` are rows, or index `rows`. `directed` is what a file declares. A matrix lists each edge twice
    by nature, so that is not reported.
    """

    blocks: Iterable[Listings]
    nodes: Any
    combine: Combine = "max"
    dtype: np.dtype = field(default=np.dtype(np.float64))
    rows: np.ndarray | None = None
    directed: bool | None = None
    is_matrix: bool = False

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        check_combine(self.combine)
        n_listed, n_zeros, is_weighted = self._check()
        deal = self._as_one_bucket if 2 * n_listed <= MAX_UNDEALT else self._in_buckets
        keys, weights, bounds = deal(is_weighted)
        # Fresh memory is slow to touch, so the result may overwrite the buckets that have been merged.
        self._spent = keys.view(self.dtype) if weights is None else weights

        def merge(bucket: tuple[tuple[int, int], tuple[int, int]]) -> _Merged:
            (first_row, first), (end_row, end) = bucket
            return self._merge(keys[first:end], None if weights is None else weights[first:end], first_row, end_row)

        lengths, n_conflicts, n_mutual = [np.zeros(1, np.int64)], 0, 0
        for merged in in_threads(merge, pairwise(bounds)):
            lengths.append(merged.lengths)
            n_conflicts, n_mutual = n_conflicts + merged.n_conflicts, n_mutual + merged.n_mutual
            yield merged.columns, merged.weights
        self.indptr = np.concatenate(lengths).cumsum()
        n_edges, n_kept = int(self.indptr[-1]) // 2, len(keys) // 2
        # A list with each pair once, or a triangle, shows no direction, unless its file declares one.
        one_way = n_edges - n_mutual // 2 if (n_mutual if self.directed is None else self.directed) else 0
        merges = 0 if self.is_matrix else n_kept - n_edges
        self.changes = Changes(n_listed - n_zeros - n_kept, n_zeros, merges, n_conflicts // 2, self.combine, one_way)

    def matrix(self, reading: str = "") -> tuple[scipy.sparse.csr_array, Changes]:
        """The whole, in memory."""
        size, n_nodes, end = 2 * sum(len(block[0]) for block in self.blocks), len(self.nodes), 0
        index_type = scipy.sparse.get_index_dtype(maxval=max(n_nodes, size))
        indices = np.empty(size, index_type)
        for columns, weights in self:
            first, end = end, end + len(columns)
            indices[first:end], self._spent[first:end] = columns, 1 if weights is None else weights
        # SciPy copies the two if much of them is left over.
        matrix = scipy.sparse.csr_array(
            (self._spent[:end], indices[:end], self.indptr.astype(index_type)), (n_nodes,) * 2
        )
        return matrix, replace(self.changes, reading=reading)

    def _check(self) -> tuple[int, int, bool]:
        """The numbers of listings and of zero weights, and whether any weight is not 1."""
        n_listed, n_zeros, is_weighted = 0, 0, False
        for source, target, weight in self.blocks:
            n_listed += len(source)
            if weight is not None and len(weight):
                least, most = weight.min(), weight.max()
                if not 0 < least <= most < np.inf:
                    check_weights(self._rows(source), self._rows(target), weight, self.nodes)
                    n_zeros += int(np.count_nonzero(weight == 0))
                is_weighted |= not least == most == 1
        return n_listed, n_zeros, is_weighted

    def _rows(self, ends: np.ndarray) -> np.ndarray:
        return ends if self.rows is None else self.rows[ends]

    def _as_one_bucket(self, is_weighted: bool) -> tuple[np.ndarray, np.ndarray | None, list[tuple[int, int]]]:
        """Both entries of each listing as `row << 32 | column << 1 | (source > target)`, and their weights.

        Last, the row and the entry at which each bucket starts, and the ends.
        """
        keys, weights = [np.empty(0, np.int64)], [np.empty(0, self.dtype)]
        for *ends, weight in self.blocks:
            source, target = (self._rows(end).astype(np.int64) for end in ends)
            kept = source != target if weight is None else (source != target) & (weight != 0)
            source, target = source[kept], target[kept]
            keys += [
                row << 32 | column << 1 | (source > target) for row, column in ((source, target), (target, source))
            ]
            if is_weighted:
                weights += [np.ones(len(source), self.dtype) if weight is None else weight[kept]] * 2
        joined = np.concatenate(keys)
        bounds = [(0, 0), (len(self.nodes), len(joined))]
        return joined, np.concatenate(weights, dtype=self.dtype) if is_weighted else None, bounds

    def _in_buckets(self, is_weighted: bool) -> tuple[np.ndarray, np.ndarray | None, list[tuple[int, int]]]:
        n_nodes = len(self.nodes)
        is_identity = self.rows is None or np.array_equal(self.rows, np.arange(n_nodes))
        rows = None if is_identity else self.rows
        shift = max(n_nodes.bit_length() - GROUP_BITS, 0)
        counts = np.array(list(in_threads(lambda block: compiled(_count)(*block, rows, shift), self.blocks)))
        starts = np.append(0, counts.sum(axis=0).cumsum())
        size = max(BUCKET_ENTRIES, starts[-1] // MAX_BUCKETS)
        _, firsts, buckets = np.unique(starts[:-1] // size, return_index=True, return_inverse=True)
        bounds = [(min(int(group) << shift, n_nodes), int(starts[group])) for group in (*firsts, len(starts) - 1)]
        counts = np.add.reduceat(counts, firsts, axis=1)
        cursors = starts[firsts] + counts.cumsum(axis=0) - counts  # Each block has its own stretch of each bucket.
        keys = scratch(int(starts[-1]), np.int64)
        weights = scratch(len(keys), self.dtype) if is_weighted else None
        shared = rows, shift, buckets.astype(np.uint16), keys, weights
        pairs = zip(self.blocks, cursors, strict=True)
        list(in_threads(lambda pair: compiled(_deal)(*pair[0], pair[1], *shared), pairs))
        return keys, weights, bounds

    def _merge(self, keys: np.ndarray, weights: np.ndarray | None, first_row: int, end_row: int) -> _Merged:
        if weights is None:
            keys.sort()
        else:
            order = _stable_order(keys, first_row, end_row, len(self.nodes))
            keys, weights = keys[order], weights[order]
        changes, is_new = keys[1:] ^ keys[:-1], np.ones(len(keys), bool)
        np.greater(changes, 1, out=is_new[1:])
        n_conflicts, n_mutual = 0, 0
        if not is_new.all():
            n_mutual, keys = int(np.count_nonzero(changes == 1)), keys[is_new]
            if weights is not None or self.combine == "sum":
                weights, n_conflicts = self._combine(np.ones(len(is_new)) if weights is None else weights, is_new)
                check_weights(keys >> 32, keys.astype(np.uint32) >> 1, weights, self.nodes)
        lengths = np.diff(keys.searchsorted(np.arange(first_row, end_row + 1) << 32))
        return _Merged(lengths, (keys.astype(np.uint32) >> 1).view(np.int32), weights, n_conflicts, n_mutual)

    def _combine(self, weights: np.ndarray, is_new: np.ndarray) -> tuple[np.ndarray, int]:
        """One weight for each run of repeats, and how many runs disagree."""
        repeats = np.flatnonzero(~is_new)
        combined, runs = weights[is_new].astype(self.dtype, copy=False), repeats - np.arange(1, len(repeats) + 1)
        n_conflicts = np.count_nonzero(np.diff(runs[combined[runs] != weights[repeats]], prepend=-1))
        with np.errstate(over="ignore"):
            _REDUCERS[self.combine].at(combined, runs, weights[repeats])
        if self.combine == "mean":
            combined /= 1 + np.bincount(runs, minlength=len(combined))
        return combined, int(n_conflicts)


def _stable_order(keys: np.ndarray, first_row: int, end_row: int, n_nodes: int) -> np.ndarray:
    """Both entries of an edge must add up their listings in one order. Sorting numbers is faster than `argsort`."""
    width, shift = (2 * n_nodes).bit_length(), len(keys).bit_length()
    if (end_row - first_row).bit_length() + width + shift > 63:
        return keys.argsort(kind="stable")
    packed = (((keys >> 32) - first_row) << width | keys & 0xFFFFFFFF) << shift | np.arange(len(keys))
    packed.sort()
    return packed & (1 << shift) - 1


def _count(
    source: np.ndarray, target: np.ndarray, weight: np.ndarray | None, rows: np.ndarray | None, shift: int
) -> np.ndarray:
    counts = np.zeros(2**GROUP_BITS, np.int64)
    for listing in range(len(source)):
        first, second = source[listing], target[listing]
        if rows is not None:
            first, second = rows[first], rows[second]
        is_kept = first != second and (weight is None or weight[listing] != 0)
        counts[first >> shift] += is_kept
        counts[second >> shift] += is_kept
    return counts


def _deal(
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None,
    cursors: np.ndarray,
    rows: np.ndarray | None,
    shift: int,
    buckets: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray | None,
) -> None:
    for listing in range(len(source)):
        first, second = np.int64(source[listing]), np.int64(target[listing])
        if rows is not None:
            first, second = np.int64(rows[first]), np.int64(rows[second])
        value = 1.0 if weight is None else weight[listing]
        if first != second and value != 0:
            for row, column in ((first, second), (second, first)):
                bucket = buckets[np.uint64(row >> shift)]
                place = np.uint64(cursors[bucket])
                cursors[bucket], keys[place] = cursors[bucket] + 1, row << 32 | column << 1 | (first > second)
                if weights is not None:
                    weights[place] = value
