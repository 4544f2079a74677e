"""Seeded, stratified splits of the labelled nodes."""

import numpy as np

from .labels import is_known

SPLITS = ("train", "val", "test")
# Quantities are stratified by up to this many quantiles, each large enough for the shares to round well.
MAX_QUANTILES, MIN_QUANTILE_SIZE = 10, 20


def check_shares(train_share: float, val_share: float) -> None:
    if not (train_share > 0 and val_share >= 0 and train_share + val_share <= 1 + 1e-9):
        raise ValueError(
            f"train_share={train_share} and val_share={val_share} must be fractions that add up to at most 1, "
            "the first above 0. The rest is the test split."
        )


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
    strata = labels[rows]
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
