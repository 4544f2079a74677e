"""Heavy tails and sentinels, which would otherwise leave nothing of a column's usual values once it is scaled."""

import numpy as np

# A tail is heavy if the outer twentieth has this share of the squares about the median. That of a normal
# distribution has 0.28, of an exponential one 0.63, and of a standard lognormal one 0.83.
HEAVY_TAIL = 0.72
# Or if the standard deviation is this many times the usual distance from the median.
WIDE_SPREAD = 8
MIN_VALUES, MIN_LEVELS = 20, 8
# A wider matrix is an embedding or a vocabulary, and not a table of measurements.
MAX_COLUMNS = 256
# What people write for "unknown". It counts as such if it lies this many times the others' range beyond them.
SENTINELS, SENTINEL_GAP = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 10)], 2


def tail_of(values: np.ndarray) -> list[float] | None:
    """For a heavy tail, the centre and the width with which asinh((x - centre) / width) evens it out.

    A quantity that rises from a floor, such as a count, then becomes about its logarithm.
    """
    if len(values) < MIN_VALUES or len(np.unique(values)) < MIN_LEVELS:
        return None
    values = values.astype(np.float64)
    distances = np.sort(abs(values - (median := np.median(values))))
    squares, usual = np.square(distances / distances[-1]), np.median(distances[distances > 0]) / distances[-1]
    is_wide = squares.mean() > (WIDE_SPREAD * usual) ** 2
    if squares[-(len(values) // 20) :].sum() < HEAVY_TAIL * squares.sum() and not is_wide:
        return None
    # Most values near a floor, and not a bell with a few strays above it.
    low, high = np.quantile(values, [0.1, 0.9])
    has_floor = median - values.min() < (values.max() - median) / 10 and high - median > 1.5 * (median - low)
    distances = abs(values - (centre := values.min() if has_floor else median))
    return [float(centre), float(np.quantile(distances[distances > 0], 0.1 if has_floor else 0.75))]


def _sentinel_of(values: np.ndarray) -> float:
    for end in (values.min(initial=0), values.max(initial=0)):
        if end in SENTINELS and len(np.unique(rest := values[values != end])) > 2:
            gap = abs(rest - end).min()
            if gap > SENTINEL_GAP * np.ptp(rest) or (end < 0 <= rest.min() and len(rest) >= MIN_VALUES):
                return float(end)
    return 0.0


def fit_tails(values: np.ndarray) -> np.ndarray:
    """`(3, n_columns)`: each column's sentinel, centre and width. A sentinel or a width of 0 stands for none."""
    tails = np.zeros((3, values.shape[1]))
    for column, own in zip(values.T if values.shape[1] <= MAX_COLUMNS else (), tails.T, strict=False):
        column = column[~np.isnan(column)]
        own[0] = _sentinel_of(column)
        own[1:] = tail_of(column[column != own[0]] if own[0] else column) or 0
    return tails


def tamed(values: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """With NaN for the sentinels, and the tails evened out."""
    if not (changed := np.flatnonzero(tails.any(axis=0))).size:
        return values
    values, (sentinels, centres, widths) = values.astype(np.float64), tails[:, changed]
    own = np.where((values[:, changed] == sentinels) & (sentinels != 0), np.nan, values[:, changed])
    values[:, changed] = np.where(widths > 0, np.arcsinh((own - centres) / np.where(widths > 0, widths, 1)), own)
    return values
