"""Seeded splits of the labelled examples."""

import secrets
from typing import Any, NamedTuple

import numpy as np

from ..graph.ids import hashes, mixed
from .labels import is_known

SPLITS = ("train", "val", "test")
# Quantities are stratified by up to this many quantiles, each large enough for the shares to round well.
MAX_QUANTILES, MIN_QUANTILE_SIZE = 10, 20


class Draw(NamedTuple):
    """How a split is drawn. What is left of the two shares is for testing."""

    train_share: float
    val_share: float
    random_state: int | None = 0

    def splits(self, unit: str, labels: np.ndarray, ids: Any) -> dict[str, np.ndarray]:
        """Nodes go by their ids. Graphs and samples are few, and split afresh in each run, so they are stratified."""
        return splits_by_id(labels, ids, *self) if unit == "node" else stratified_splits(labels, *self)

    def describe(self, unit: str) -> str:
        return f"{'the ids, with' if unit == 'node' else 'a stratified draw with'} seed {self.random_state}"


def check_shares(train_share: float, val_share: float) -> None:
    if not (train_share > 0 and val_share >= 0 and train_share + val_share <= 1 + 1e-9):
        raise ValueError(
            f"train_share={train_share} and val_share={val_share} must be fractions that add up to at most 1, "
            "the first above 0. The rest is the test split."
        )


def splits_by_id(
    labels: np.ndarray, ids: Any, train_share: float = 0.6, val_share: float = 0.2, random_state: int | None = 0
) -> dict[str, np.ndarray]:
    """The rows of each split that has any. An example's side follows from its id and the seed, so it stays when others
    are added or labelled. Only where a class would miss a split does one member move there, training coming first.

    Examples
    --------
    >>> few, more = (splits_by_id(np.arange(n) % 2, np.arange(n))["test"] for n in (100, 200))
    >>> few.tolist() == more[more < 100].tolist()
    True
    """
    check_shares(train_share, val_share)
    seed = secrets.randbits(63) if random_state is None else random_state
    rows, borders = np.flatnonzero(is_known(labels)), np.array([0, train_share, train_share + val_share, 1])
    places = mixed(hashes(ids)[rows] ^ mixed(seed)) / 2.0**64
    wanted = np.flatnonzero(np.diff(borders) > 1e-9)
    parts = wanted[np.searchsorted(borders[wanted[1:]], places, "right")]
    classes = np.zeros(len(rows), int) if labels.dtype.kind == "f" else np.unique(labels[rows], return_inverse=True)[1]
    counts = np.bincount(3 * classes + parts, minlength=3 * classes.max(initial=-1) + 3).reshape(-1, 3)
    order, ends = np.argsort(classes, kind="stable"), counts.sum(axis=1).cumsum()
    for rare in np.flatnonzero((counts[:, wanted] == 0).any(axis=1)):
        members = order[ends[rare] - counts[rare].sum() : ends[rare]]
        for part in wanted[: len(members)]:
            sizes = np.bincount(own := parts[members], minlength=3)
            if not sizes[part]:  # The nearest of those whose own split can spare them, or comes later.
                spare = members[sizes[own] > 1] if sizes.max() > 1 else members[own > part]
                parts[spare[abs(places[spare] - borders[part : part + 2].mean()).argmin()]] = part
    return {name: rows[parts == part] for part, name in enumerate(SPLITS) if (parts == part).any()}


def stratified_splits(
    labels: np.ndarray, train_share: float = 0.6, val_share: float = 0.2, random_state: int | None = 0
) -> dict[str, np.ndarray]:
    """The rows of each split that has any, for `NodeData.with_splits`. Every class gets a training node first.

    `labels` are those of a `NodeData`: whole numbers for classes, floating point for quantities.

    Examples
    --------
    >>> labels = np.array([0] * 10 + [1, -1])
    >>> {name: labels[rows].tolist() for name, rows in stratified_splits(labels).items()}
    {'train': [0, 0, 0, 0, 0, 0, 1], 'val': [0, 0], 'test': [0, 0]}
    """
    check_shares(train_share, val_share)
    rows = np.random.default_rng(random_state).permutation(np.flatnonzero(is_known(labels)))
    strata = labels[rows] if labels.ndim == 1 else np.zeros(len(rows))
    if labels.dtype.kind == "f":
        ranks = np.argsort(np.argsort(strata, kind="stable"))
        strata = ranks * np.clip(len(rows) // MIN_QUANTILE_SIZE, 1, MAX_QUANTILES) // max(len(rows), 1)
    rows = rows[np.argsort(strata, kind="stable")]
    sizes = np.unique(strata, return_counts=True)[1]
    size = np.repeat(sizes, sizes)
    place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    train_end = np.maximum(1, np.round(train_share * size))
    val_end = np.maximum(train_end, np.round((train_share + val_share) * size))
    parts = (place >= train_end).astype(int) + (place >= val_end)
    return {name: np.sort(rows[parts == part]) for part, name in enumerate(SPLITS) if (parts == part).any()}
