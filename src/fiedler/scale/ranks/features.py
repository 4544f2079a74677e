"""A rank's rows of the features, under the scaling that one process would fit to all of them."""

from typing import Any

import numpy as np
import scipy.sparse

from ...data.scaling import Features, FeatureScaler, Scaling, compact, sampled_rows
from . import group


class FeatureShare:
    """Some rows of a matrix, which may be a map of a file, and the sample of it that tells what kind it is."""

    def __init__(self, features: Any, rows: np.ndarray) -> None:
        self.n_nodes, self.own, self.sample = features.shape[0], features[rows], sampled_rows(features).copy()
        if isinstance(self.own, np.ndarray):
            self.own, self.sample = np.asarray(self.own), np.asarray(self.sample)

    def compacted(self, binarize: bool) -> tuple[Features, Features]:
        """The rows and the sample. All ranks must take the same form, since it decides which blocks are exchanged."""
        own, sample = ((part != 0).astype(np.float32) if binarize else part for part in (self.own, self.sample))
        if scipy.sparse.issparse(sample := compact(sample)):
            return scipy.sparse.csr_array(own), sample
        return own if isinstance(own, np.ndarray) else own.toarray(), sample

    def scaler(self, method: Scaling, binarize: bool) -> FeatureScaler:
        """The scaler is fitted on a row or two with the same statistics as the whole."""
        own, sample = self.compacted(binarize)
        is_dense = isinstance(own, np.ndarray)
        if method == "auto":
            method = FeatureScaler.fit(sample if is_dense else _typical_values(own), method).method
        if method != "columns":
            return FeatureScaler.fit(sample, method)
        return FeatureScaler.fit(_around_mean(own, self.n_nodes) if is_dense else _largest_values(own), method)


def _typical_values(own: Any) -> Features:
    """Each column's mean where it is not zero, or -1 if it has a negative value."""
    tallies = [np.bincount(own.indices, values, own.shape[1]) for values in (own.data, own.data != 0, own.data < 0)]
    sums, counts, negatives = group.total(np.array(tallies, np.float64))
    return scipy.sparse.csr_array(np.where(negatives > 0, -1, sums / np.maximum(counts, 1))[None])


def _largest_values(own: Any) -> Features:
    largest = np.zeros(own.shape[1], own.dtype)
    np.maximum.at(largest, own.indices, abs(own.data))
    return scipy.sparse.csr_array(group.total(largest, largest=True)[None])


def _around_mean(own: np.ndarray, n_nodes: int) -> np.ndarray:
    """Each column's mean, less and plus its standard deviation."""
    mean = group.total(own.sum(0, dtype=np.float64)) / n_nodes
    squares = sum(np.square(block - mean).sum(0) for block in np.array_split(own, 1 + own.size // 2**20))
    high, low = group.total(np.array([own.max(0, initial=-np.inf), -own.min(0, initial=np.inf)]), largest=True)
    spread = np.sqrt(group.total(np.asarray(squares)) / n_nodes) * (high > -low)
    return np.array([mean - spread, mean + spread])
