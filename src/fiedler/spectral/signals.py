"""The one way in for signals and for numeric arguments."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.matrices import float_type
from ..kernels.devices import Block, beside, check_device, to_host
from ..kernels.placement import as_type, device_of, dtype_of, moved

BlockMap = Callable[[Block], Block]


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


def placed_signals(x: Any, graph: Graph, device: Any) -> Block:
    """`as_signals` for a graph, as a block on the device. With None that is where x is."""
    device = device_of(x) if device is None else check_device(device)
    graph.check_device(device)
    if device_of(x) == "cpu":
        return moved(as_signals(x, graph.n_rows), device)
    if x.requires_grad:
        raise ValueError("Filters pass on no gradient. Detach the signals, or use fd.nn.FilterLayer.")
    signals = as_type(x, float_type(dtype_of(x), "signal"))
    if signals.shape[:1] != (graph.n_rows,) or not signals.isfinite().all():
        as_signals(to_host(signals), graph.n_rows)  # It words the error.
    return moved(signals, device)


def as_block(signals: Block) -> Block:
    """`(n_rows, width)`, with a column for each signal."""
    return signals.reshape(len(signals), math.prod(signals.shape[1:]))


def by_row(factors: np.ndarray, signals: Block) -> Block:
    """Each row of the signals times its factor, in the signals' dtype."""
    column = factors.astype(dtype_of(signals), copy=False).reshape(-1, *[1] * (signals.ndim - 1))
    return signals * beside(column, signals)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and value == 0):
        raise ValueError(f"{name} must be a finite number {'above 0' if positive else 'from 0 up'}, not {value!r}.")
    return float(value)
