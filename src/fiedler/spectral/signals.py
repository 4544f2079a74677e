"""The one way in for signals and for numeric arguments."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph.matrices import float_type

BlockMap = Callable[[np.ndarray], np.ndarray]


def as_signals(x: ArrayLike, n_rows: int, rows: str = "node", allow_nan: bool = False) -> np.ndarray:
    """`(n_rows, ...)` finite floats. float32 stays float32, and other types become float64."""
    signals = np.asarray(x)
    signals = signals.astype(float_type(signals.dtype, "signal"), copy=False)
    if isinstance(x, np.ma.MaskedArray):
        signals = np.where(x.mask, np.nan, signals)
    if signals.ndim == 0 or len(signals) != n_rows:
        raise ValueError(f"Expected a row for each {rows}, {n_rows:,} in all, but the shape is {signals.shape}.")
    if not np.isfinite([signals.min(initial=0), signals.max(initial=0)]).all():
        bad = np.argwhere(np.isinf(signals) if allow_nan else ~np.isfinite(signals))
        if len(bad):
            cure = "" if allow_nan else " fd.interpolate fills in missing values."
            raise ValueError(f"The signal has {signals[tuple(bad[0])]} at position {bad[0].tolist()}.{cure}")
    return signals


def as_block(signals: np.ndarray) -> np.ndarray:
    """`(n_rows, width)`, with a column for each signal."""
    return signals.reshape(len(signals), math.prod(signals.shape[1:]))


def by_row(factors: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Each row of the signals times its factor, in the signals' dtype."""
    return (signals.T * factors.astype(signals.dtype, copy=False)).T


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and value == 0):
        raise ValueError(f"{name} must be a finite number {'above 0' if positive else 'from 0 up'}, not {value!r}.")
    return float(value)
