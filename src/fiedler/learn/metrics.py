"""Scores of predictions."""

import numpy as np

from ..data.labels import class_keys
from ..graph.ids import as_strings


def headline(task: str, true: np.ndarray, predicted: np.ndarray) -> float:
    """The accuracy, or R squared. If the true values are all equal, that is 1 less the mean squared error."""
    mean_error = float(errors(task, true, predicted).mean())
    return 1 - mean_error / (float(true.var()) or 1.0) if task == "regression" else 1 - mean_error


def errors(task: str, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each node, the squared error, or 1 for a wrong class. A class is the same as a number or as text."""
    if task == "regression":
        return (true - predicted) ** 2
    return (_keys(true) != _keys(predicted)).astype(np.float64)


def for_numbers(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {
        "rmse": float(np.sqrt(errors("regression", true, predicted).mean())),
        "mae": float(abs(true - predicted).mean()),
        "r2": headline("regression", true, predicted),
    }


def for_classes(true: np.ndarray, classes: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Macro-F1 is over the classes that are true or predicted somewhere. ROC-AUC needs both of two classes."""
    predicted = classes[probabilities.argmax(1)]
    _, counts = confusion(true, predicted)
    f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
    scores = {"accuracy": headline("classification", true, predicted), "macro_f1": float(f1.mean())}
    if len(classes) == 2 and set(_keys(true)) == set(_keys(classes)):
        is_second = _keys(true) == _keys(classes)[1]
        others, seconds = np.sort(probabilities[~is_second, 1]), probabilities[is_second, 1]
        beaten = (others.searchsorted(seconds, "left") + others.searchsorted(seconds, "right")) / 2
        scores["roc_auc"] = float(beaten.mean() / len(others))
    return scores


def confusion(true: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes that occur, and counts with a row for each true class and a column for each predicted one."""
    both = [true, predicted] if true.dtype.kind == predicted.dtype.kind else [_keys(true), _keys(predicted)]
    names, codes = np.unique(np.concatenate(both), return_inverse=True)
    pairs = codes[: len(true)] * len(names) + codes[len(true) :]
    return names, np.bincount(pairs, minlength=len(names) ** 2).reshape(len(names), len(names))


def _keys(classes: np.ndarray) -> np.ndarray:
    return as_strings(class_keys(classes))
