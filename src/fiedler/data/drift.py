"""Noticing that a column no longer means what it did in training."""

import warnings
from collections.abc import Sequence

import numpy as np

MIN_ROWS = 20
# In training, the scaled values had a spread of 1 about 0. Those of a heavy tail are logarithms, and move less.
FAR, FAR_IN_TAIL, FLAT = 5.0, 2.0, 0.03


def warn_of_drift(names: Sequence[str], scaled: np.ndarray, had_blanks: bool, is_tailed: np.ndarray) -> None:
    """`scaled` has NaN for a blank."""
    for name, column, has_tail in zip(names, scaled[:: len(scaled) // 10_000 + 1].T, is_tailed, strict=True):
        given = column[~np.isnan(column)]
        values = given[given != 0]  # Sparse columns keep their zeros.
        if len(given) <= (0 if had_blanks or len(column) < MIN_ROWS else len(column) // 2):
            warn(name, "has gone blank" if len(given) == 0 else "has gone mostly blank")
        elif len(values) >= MIN_ROWS and abs(np.median(values)) + np.median(abs(values - np.median(values))) > (
            FAR_IN_TAIL + 1 if has_tail else FAR
        ):
            warn(name, "has changed its scale: its values are far from those in training")
        elif len(values) >= MIN_ROWS and 0 < given.std() < FLAT:
            warn(name, "has changed its scale: its values vary far less than in training")


def warn(name: str, change: str) -> None:
    warnings.warn(
        f"The column {name!r} {change}, so the predictions may be wrong. Check its unit and its source.", stacklevel=2
    )
