"""Numbers on one scale, from a table's columns or from a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse

from ...graph.ids import TEXT, positions_in
from ..drift import warn, warn_of_drift
from ..scaling import Features
from ..tables import Column
from ..tables.dates import read_dates
from ..tables.numbers import MAX_MAGNITUDE
from ..tails import MAX_COLUMNS, fit_tails, tamed
from .raw import RawFeatures

# With this share of zeros, zero means "none", and centring would only make the column dense.
MIN_ZEROS = 0.5


@dataclass(frozen=True)
class Scaled:
    """(x - offset) / scale with 0 for a blank, and then a flag for the blanks of each `flagged` column.

    `tails` are those of `fit_tails`, row after row, or none.
    """

    offset: list[float]
    scale: list[float]
    flagged: list[int]
    tails: list[float]

    def __post_init__(self) -> None:
        if not 0 < len(self.offset) == len(self.scale) or not np.isfinite([self.offset, self.scale]).all():
            raise ValueError("it needs a finite offset and scale for each number")
        if len(self.tails) not in (0, 3 * len(self.scale)):
            raise ValueError("it needs a tail for each number, or none")
        if min(self.scale) <= 0 or not all(0 <= column < len(self.scale) for column in self.flagged):
            raise ValueError("a scale or a flagged column is out of range")

    @property
    def n_features(self) -> int:
        return len(self.scale) + len(self.flagged)

    def _scaled(self, values: Features, names: Sequence[str] = ()) -> Features:
        """The columns that have names are checked for drift."""
        scale, tails = np.array(self.scale), np.reshape(self.tails or np.zeros(3 * len(self.scale)), (3, -1))
        if not isinstance(values, np.ndarray):
            if not (self.flagged or any(self.offset) or self.tails):
                parts = (values.data / scale[values.indices], values.indices.copy(), values.indptr.copy())
                return scipy.sparse.csr_array(parts, values.shape)
            values = values.toarray()
        scaled = (tamed(values, tails) - np.array(self.offset)) / scale
        if names:
            warn_of_drift(names, scaled, bool(self.flagged), tails[2] > 0)
        blank = np.isnan(scaled)
        return np.hstack([np.where(blank, 0, scaled), blank[:, self.flagged]])


def _statistics(values: Features) -> tuple[list[float], list[float], list[int], list[float]]:
    """Sparse and binary columns are divided by the root mean square of their non-zeros, and the rest standardised."""
    if not isinstance(values, np.ndarray):
        width = values.shape[1]
        squares = np.bincount(values.indices, np.square(values.data, dtype=np.float64), width)
        scale = np.sqrt(squares / np.maximum(np.bincount(values.indices, values.data != 0, width), 1))
        return [0.0] * width, np.where(scale > 0, scale, 1.0).tolist(), [], []
    values = tamed(values, tails := fit_tails(values))
    blank = np.isnan(values)
    filled = np.where(blank, 0, values).astype(np.float64, copy=False)
    n_filled, n_non_zero = np.maximum((~blank).sum(axis=0), 1), np.count_nonzero(filled, axis=0)
    stays_sparse = (n_non_zero <= (1 - MIN_ZEROS) * n_filled) | ((filled == 0) | (filled == 1)).all(axis=0)
    offset = np.where(stays_sparse, 0, filled.sum(axis=0) / n_filled)
    squares = np.where(blank, 0, (filled - offset) ** 2).sum(axis=0)
    scale = np.sqrt(squares / np.where(stays_sparse, np.maximum(n_non_zero, 1), n_filled))
    # One flag serves all columns with the same blanks, or a node without a row would be nothing but flags.
    flagged = {blank[:, column].tobytes(): int(column) for column in np.flatnonzero(blank.any(axis=0))[::-1]}
    is_constant = scale <= 1e-12 * abs(offset)
    scale = np.where(is_constant, 1.0, scale)
    return offset.tolist(), scale.tolist(), sorted(flagged.values()), tails.ravel().tolist() if tails.any() else []


@dataclass(frozen=True)
class Numbers(Scaled):
    """A table's columns of numbers."""

    columns: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.columns) != len(self.scale):
            raise ValueError("it needs a name for each column of numbers")

    @property
    def feature_names(self) -> list[str]:
        return [*self.columns, *(f"{self.columns[at]} is blank" for at in self.flagged)]

    @classmethod
    def fit(cls, columns: list[Column]) -> Self:
        return cls(*_statistics(_numbers_of(columns)), [column.name for column in columns])

    def transform(self, columns: Mapping[str, Column]) -> Features:
        chosen = [columns[name] for name in self.columns]
        scaled = self._scaled(_numbers_of(chosen), self.columns if len(chosen) <= MAX_COLUMNS else ())
        if (large := np.argwhere(abs(scaled) > np.finfo(np.float32).max)).size:
            raise chosen[large[0, 1]].error(large[0, 0], "this is too large beside the values in training. Correct it.")
        return scaled


def _numbers_of(columns: list[Column]) -> np.ndarray:
    values = np.array([column.numbers() for column in columns]).T
    if (large := np.argwhere(abs(values) > MAX_MAGNITUDE)).size:
        row, place = large[0]
        raise columns[place].error(row, f"{values[row, place]:g} is too large for a feature. Correct or blank it.")
    return values


@dataclass(frozen=True)
class Dates(Scaled):
    """A date's position in time, and as a sine and a cosine its place in the year, the week and perhaps the day.

    `day_first` has how 01/02 was read, if that came up.
    """

    column: str
    periods: list[float]
    day_first: list[bool]

    @property
    def n_features(self) -> int:
        return super().n_features + 2 * len(self.periods)

    @property
    def feature_names(self) -> list[str]:
        waves = [f"{wave} of {period:.0f} days" for wave in ("sine", "cosine") for period in self.periods]
        return [self.column, *(f"{self.column} {part}" for part in ["is blank"] * len(self.flagged) + waves)]

    @classmethod
    def fit(cls, column: Column) -> Self:
        days, day_first = read_dates(column.cells, None, column.error)
        periods = [365.2425, 7.0] + [1.0] * bool(np.nanmax(days % 1))
        return cls(*_statistics(days[:, None]), column.name, periods, [] if day_first is None else [day_first])

    def transform(self, columns: Mapping[str, Column]) -> np.ndarray:
        column = columns[self.column]
        days = read_dates(column.cells, next(iter(self.day_first), None), column.error)[0][:, None]
        if np.isnan(days).all():
            warn(self.column, "has gone blank")
        angles = 2 * np.pi * days / np.array(self.periods)
        return np.hstack([self._scaled(days), np.nan_to_num(np.sin(angles)), np.nan_to_num(np.cos(angles))])


@dataclass(frozen=True)
class Matrix(Scaled):
    """The matrix of a feature file. Its columns are matched by `names`, or by position if there are none.

    The columns that are `left_out` become zeros.
    """

    names: list[str]
    left_out: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.names and len(self.names) != len(self.scale):
            raise ValueError("it needs a name for each column of the matrix")

    @property
    def feature_names(self) -> list[str]:
        names = self.names or [f"x{number}" for number in range(1, len(self.scale) + 1)]
        return [*names, *(f"{names[at]} is blank" for at in self.flagged)]

    @classmethod
    def fit(cls, raw: RawFeatures, left_out: list[int]) -> Self:
        return cls(*_statistics(raw.matrix), raw.matrix_names or [], left_out)

    def transform(self, raw: RawFeatures) -> Features:
        matrix, width = raw.matrix, len(self.scale)
        if matrix is None or bool(self.names) != (raw.matrix_names is not None):
            kind = "JSON lists or long triples" if self.names else "an .npy or .npz matrix"
            raise ValueError(f"The model was trained on {width:,} features from {kind}. Give features= (--features).")
        if self.names:
            places = positions_in(pa.array(raw.matrix_names, TEXT), pa.array(self.names, TEXT))
            seen = np.flatnonzero(places >= 0)
            if len(places) and not len(seen):
                raise ValueError(f"The feature file has none of the model's features, such as {self.names[0]!r}.")
            matrix = matrix @ scipy.sparse.csr_array((np.ones(len(seen)), (seen, places[seen])), (len(places), width))
        elif matrix.shape[1] != width:
            raise ValueError(
                f"The feature matrix has {matrix.shape[1]:,} columns, but the model was trained on {width:,}. "
                "Give it the same columns, in the same order."
            )
        scaled = self._scaled(matrix)
        return scaled * ~np.isin(np.arange(scaled.shape[1]), self.left_out) if self.left_out else scaled
