"""Measures that several tasks share. scikit-learn has them too, but takes a second to import."""

import numpy as np

from ...data.scaling import ranks

# No probability is taken for less, so that one confident mistake cannot decide everything.
FLOOR = 1e-6


def confusion(true: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes that occur, and counts with a row for each true class and a column for each predicted one."""
    names, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    pairs = codes[: len(true)] * len(names) + codes[len(true) :]
    return names, np.bincount(pairs, minlength=len(names) ** 2).reshape(len(names), len(names))


def roc_auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    others, own = np.sort(scores[~is_positive]), scores[is_positive]
    return float((others.searchsorted(own, "left") + others.searchsorted(own, "right")).mean() / (2 * len(others)))


def precision_recall(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The precision and the recall of taking each distinct score and all above it, and those scores, falling."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(is_positive[order])[ends]
    return hits / (ends + 1), hits / max(hits[-1], 1), scores[order[ends]]


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, _ = precision_recall(is_positive, scores)
    return float(precision @ np.diff(recall, prepend=0))


def precision_at(is_positive: np.ndarray, scores: np.ndarray, k: int) -> float:
    """The share of positives among the k highest scores. Those that tie at the border count in proportion."""
    border = np.partition(scores, -k)[-k]
    above, tied = scores > border, scores == border
    return float((is_positive[above].sum() + (k - above.sum()) * is_positive[tied].mean()) / k)


def best_threshold(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """The one with the highest F1, halfway to the next lower score. Without a positive, one half."""
    precision, recall, values = precision_recall(is_positive, scores)
    best = np.argmax(precision * recall / np.maximum(precision + recall, FLOOR))
    return float(values[best : best + 2].mean()) if is_positive.any() and len(values) > 1 else 0.5


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of the ranks, or 0 if either is constant."""
    is_constant = min(np.ptp(first), np.ptp(second)) == 0
    return 0.0 if is_constant else float(np.corrcoef(ranks(first), ranks(second))[0, 1])
