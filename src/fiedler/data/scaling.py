"""Putting features on the scale that the recipes assume, in a way that suits what they are."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
import scipy.sparse

from .tails import fit_tails, tamed

Features: TypeAlias = np.ndarray | scipy.sparse.csr_array
Scaling = Literal["auto", "rows", "unit", "columns", "none"]

# Below this share of non-zero values, sparse products beat dense ones once dropout is counted.
MAX_SPARSE_DENSITY = 0.2
# Columns whose typical sizes are within this factor of one another count as having one unit.
COMPARABLE = 20.0
# Fewer columns than this are a table of measurements, not words, and a row's total is part of its meaning.
MIN_VOCABULARY = 100
# Rows that are enough to tell what kind of features these are.
SAMPLE_ROWS = 2000
# No scaled value is further out than this.
LIMIT = 20.0


@dataclass(frozen=True)
class FeatureScaler:
    """A fitted scaling.

    "rows" divides each row by the sum of its magnitudes, as the papers do with word counts, and "unit" by its
    length. "columns" standardises each column; sparse ones are divided by their largest magnitude instead, to
    stay sparse. "auto" takes "rows" for many sparse, non-negative columns of one unit, "none" for columns that are
    already about standard, and "columns" for the rest. Dense columns first lose their heavy `tails` and sentinels.
    """

    method: Scaling
    offset: np.ndarray | None = None
    factor: np.ndarray | None = None
    tails: np.ndarray | None = None

    @classmethod
    def fit(cls, features: Features, method: Scaling) -> Self:
        """`features` must come from `compact`."""
        tails = fit_tails(features) if isinstance(features, np.ndarray) and method in ("auto", "columns") else None
        if method == "auto":
            method = "columns" if tails is not None and tails.any() else _suitable_method(features)
        if method in ("rows", "unit", "none"):
            return cls(method)
        if method != "columns":
            raise ValueError(f"Unknown feature_scaling={method!r}. Choose from auto, rows, unit, columns, none.")
        if tails is not None:
            known = np.ma.masked_invalid(tamed(features, tails)) if tails.any() else features
            spread = known.std(axis=0, dtype=np.float64) * (known.max(axis=0) > known.min(axis=0))
            return cls(method, np.array(known.mean(axis=0, dtype=np.float64)), _inverse(np.array(spread)), tails)
        return cls(method, None, _inverse(abs(features).max(axis=0).toarray().ravel()))

    def transform(self, features: Features) -> Features:
        """Scaled float32 features. The input is left as it was."""
        if self.offset is not None:
            dense = features if isinstance(features, np.ndarray) else features.toarray()
            features = ((dense if self.tails is None else tamed(dense, self.tails)) - self.offset) * self.factor
            features = features if self.tails is None else np.nan_to_num(features, copy=False).clip(-LIMIT, LIMIT)
        elif self.factor is not None:
            features = features @ scipy.sparse.diags_array(self.factor)
        elif self.method == "rows":
            features = _rows_divided_by(abs(features).sum(axis=1), features)
        elif self.method == "unit":
            features = _rows_divided_by(np.sqrt((features * features).sum(axis=1)), features)
        return features.astype(np.float32, copy=False)


def compact(features: Features, like: Features | None = None) -> Features:
    """The same features, sparse or dense by their content, or by that of `like`, and not by how they came."""
    sample = sampled_rows(features if like is None else like)
    non_zeros = np.count_nonzero(sample if isinstance(sample, np.ndarray) else sample.data)
    if non_zeros <= MAX_SPARSE_DENSITY * sample.shape[0] * sample.shape[1]:
        return scipy.sparse.csr_array(features)
    return np.ascontiguousarray(features) if isinstance(features, np.ndarray) else features.toarray()


def are_word_counts(features: Features) -> bool:
    """Whether these are many columns of one unit, mostly zero and never negative."""
    sample = scipy.sparse.csr_array(sampled_rows(features))
    return sample.nnz <= sample.shape[0] * sample.shape[1] / 2 and _suitable_method(sample) == "rows"


def sampled_rows(features: Features, n_values: int = 1) -> Features:
    """Evenly spaced rows: enough to tell their kind, and to hold about this many values."""
    stride = min(features.shape[0] // SAMPLE_ROWS, features.size // n_values if n_values > 1 else features.shape[0])
    return features[::stride] if stride > 1 else features


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0, with ties sharing their mean."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts + 1) / 2)[places]


def _suitable_method(features: Features) -> Scaling:
    if isinstance(features, np.ndarray):
        sample = sampled_rows(features)
        spread = sample.std(axis=0, dtype=np.float64)
        is_standard = (spread > 0.25) & (spread < 4) & (abs(sample.mean(axis=0, dtype=np.float64)) < 2 * spread)
        return "none" if is_standard.all() else "columns"
    if features.shape[1] < MIN_VOCABULARY or features.data.min(initial=0) < 0:
        return "columns"
    counts = np.bincount(features.indices, features.data != 0)
    typical = np.bincount(features.indices, features.data)[counts > 0] / counts[counts > 0]
    return "rows" if len(typical) == 0 or typical.max() <= COMPARABLE * np.median(typical) else "columns"


def _rows_divided_by(sizes: np.ndarray, features: Features) -> Features:
    factors = _inverse(sizes)
    if isinstance(features, np.ndarray):
        return features * factors[:, None]
    values = features.data * np.repeat(factors, np.diff(features.indptr))
    return scipy.sparse.csr_array((values, features.indices, features.indptr), features.shape)


def _inverse(values: np.ndarray) -> np.ndarray:
    return 1 / np.where(values > 0, values, 1)


def dense(features: Features) -> np.ndarray:
    return features if isinstance(features, np.ndarray) else features.toarray()
