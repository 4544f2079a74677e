"""Cross-validation."""

import time
from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from ...data import Labelled
from ...graph.frames import column_by_id
from ...graph.ids import as_text
from ...spectral.signals import check_count
from ..estimator import Data, Estimator
from ..sources import source_of

# One part in this many of a fold's training examples is for stopping and choosing.
VALIDATION_PARTS = 5


def cross_validate(
    model: Estimator,
    data: Data,
    folds: int = 5,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
) -> dict[str, np.ndarray]:
    """Fit a copy of the estimator without each fold of the labelled examples, and score it on that fold.

    The data's own test examples are left out, so that choosing settings by this never sees their labels. To use every
    label, give `data.with_splits()`. Folds have the classes in equal shares. With `groups`, a value for each example or
    a Series by id, no group is ever on two sides.

    As in scikit-learn, the result has an array of `fit_time`, of `test_score`, and of `test_NAME` for each metric.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> scores = {K: fd.cross_validate(fd.NodeClassifier("chebnet", K=K, random_state=0), data, 3) for K in (1, 2)}
    >>> max(scores, key=lambda K: scores[K]["test_score"].mean())
    2
    """
    source, results = source_of(data), defaultdict(list)
    labelled = source.data
    rows = np.setdiff1d(np.flatnonzero(labelled.known), labelled.test)
    codes = None
    if groups is not None:
        names = as_text(column_by_id(groups, labelled.ids, "groups", labelled.unit, complete=False))
        if len(names) != labelled.n_examples or "" in names.take(rows).unique().to_pylist():
            raise ValueError(f"groups needs a value for each {labelled.unit}, and no blank for one with a label.")
        codes = names.dictionary_encode().indices.to_numpy()
    for rest, test in _parts(labelled, rows, codes, check_count("folds", folds, least=2), random_state):
        can_hold_out = len(rest if codes is None else np.unique(codes[rest])) >= VALIDATION_PARTS
        train, val = _parts(labelled, rest, codes, VALIDATION_PARTS, random_state)[0] if can_hold_out else (rest, None)
        fold, started = source.with_data(labelled.with_splits(train, val, test)), time.perf_counter()
        fitted = type(model)(**model.get_params()).fit(fold, sample_weight=sample_weight)
        results["fit_time"].append(time.perf_counter() - started)
        metrics = fitted.task_.metrics(fitted.task_.targets(labelled, test), fitted.outputs(fold)[test])
        for name, value in {"score": next(iter(metrics.values())), **metrics}.items():
            results[f"test_{name}"].append(value)
    return {name: np.array(values) for name, values in results.items() if len(values) == folds}


def _parts(
    data: Labelled, rows: np.ndarray, groups: np.ndarray | None, count: int, seed: int | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold  # Slow to import.

    labels = data.labels[rows] if data.task == "classification" else np.zeros(len(rows), int)
    labels = np.where(np.bincount(labels)[labels] < count, np.bincount(labels).argmax(), labels)  # Too few to share.
    if len(rows if groups is None else np.unique(groups[rows])) < count:
        raise ValueError(f"{count} folds need at least that many labelled {data.unit}s, or groups of them.")
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    return [(rows[a], rows[b]) for a, b in splitter.split(rows, labels, None if groups is None else groups[rows])]
