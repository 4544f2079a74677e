"""The user's node ids, and the rows that they stand for."""

import numpy as np
from numpy.typing import ArrayLike


def as_ids(values: ArrayLike, what: str) -> np.ndarray:
    """A vector of numbers, or of text."""
    ids = np.asarray(values)
    if ids.dtype.kind == "U" and not isinstance(values, np.ndarray):  # A NaN among text would become "nan".
        ids = np.asarray(values, object)
    if ids.ndim != 1:
        raise ValueError(f"{what} must be a flat sequence of ids, but its shape is {ids.shape}.")
    if ids.dtype.kind in "fO" and (missing := np.flatnonzero((ids != ids) | np.equal(ids, None))).size:  # type: ignore[call-overload]
        raise ValueError(f"{what} has a missing id at position {missing[0]}.")
    if ids.dtype.kind == "O":  # As pandas holds text.
        ids = np.array(ids.tolist())
    # NumPy would round a mixture of signed and unsigned 64-bit integers to floats.
    return ids.astype(np.int64) if ids.dtype == np.uint64 and ids.max(initial=0) < 2**63 else ids


def distinct_ids(nodes: ArrayLike, unit: str = "node") -> np.ndarray:
    """A copy of the ids of all nodes, none of which may repeat."""
    ids = as_ids(nodes, f"{unit}s").copy()
    ordered = np.sort(ids)
    if (repeats := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"The {unit} id {repeats[:1].tolist()[0]!r} occurs more than once.")
    return ids


def rows_of(
    source: np.ndarray, target: np.ndarray, nodes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The node ids in row order, and the rows of the two ends of each edge."""
    given = [ids for ids in (nodes, source, target) if ids is not None and len(ids)]
    if len({ids.dtype.kind in "UST" for ids in given}) > 1:
        raise TypeError("Some ids are text and others are numbers. Convert them all to one or the other.")
    ids, rows = _unique(np.concatenate(given) if given else np.empty(0, np.int64))
    if nodes is not None:
        listed = np.full(len(ids), -1)
        listed[rows[: len(nodes)]] = np.arange(len(nodes))
        if (unknown := ids[listed < 0]).size:
            raise ValueError(
                f"An edge ends at {unknown[:1].tolist()[0]!r}, which is not among the nodes "
                f"({len(unknown):,} such ids in all)."
            )
        ids, rows = nodes, listed[rows[len(nodes) :]]
    return ids, rows[: len(source)], rows[len(source) :]


def _unique(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct ids, and where each given one is among them."""
    if ids.dtype.kind == "i" and len(ids) and 0 <= ids.min() <= ids.max() < 4 * len(ids):
        present = np.bincount(ids) > 0  # Small integers need no sort.
        return np.flatnonzero(present), (np.cumsum(present) - 1)[ids]
    return np.unique(ids, return_inverse=True)
