"""The parts of an assessment that depend on the task, or on the graph's components."""

from typing import Any

import numpy as np

from ...data import Labelled, NodeData
from ...spectral import components
from ..tasks import Classes, Multilabel, Numbers, Task, metrics

SIZE_GROUPS = {"1": 1, "2 to 9": 2, "10 to 99": 10, "100 or more": 100}
TOP_COUNTS = 10, 25, 50, 100, 250, 1000
MAX_PAIRS = 5000


def about_task(task: Task, data: Labelled, rows: np.ndarray, outputs: np.ndarray) -> dict[str, Any]:
    """Fields of `Results`, from the outputs for these rows."""
    if isinstance(task, Classes):
        return _about_classes(task, task.targets(data, rows), outputs)
    if isinstance(task, Multilabel):
        return _about_labels(task, task.targets(data, rows), outputs)
    if isinstance(task, Numbers):
        some = slice(None, None, -(-len(rows) // MAX_PAIRS))
        return {"true_and_predicted": (data.labels[rows[some]], task.predict(outputs[some]))}
    return {}


def _about_classes(task: Classes, targets: np.ndarray, outputs: np.ndarray) -> dict[str, Any]:
    seen, counts = metrics.confusion(targets, task.decide(outputs))
    facts = {"classes": [str(task.names[one]) if one >= 0 else "(others)" for one in seen], "confusion": counts}
    if task.rare is None or not (is_rare := targets == task.rare).any():
        return facts
    chances, count, n = outputs[:, task.rare], int(is_rare.sum()), len(targets)
    sizes = sorted({count, *(k for k in TOP_COUNTS if k <= min(n, 5 * count))})
    shares = {k: metrics.precision_at(is_rare, chances, k) for k in sizes}
    top = [{"k": k, "precision": p, "recall": p * k / count, "lift": p * n / count} for k, p in shares.items()]
    facts |= {"rare_class": str(task.names[task.rare]), "threshold": task.threshold or 0.5, "top": top}
    return facts | {"precision_recall": metrics.precision_recall(is_rare, chances)[:2]}


def _about_labels(task: Multilabel, targets: np.ndarray, outputs: np.ndarray) -> dict[str, Any]:
    table = []
    for column in np.argsort(-(targets == 1).sum(axis=0), kind="stable"):
        known = ~np.isnan(targets[:, column])
        has, chances = targets[known, column] == 1, outputs[known, column]
        if count := int(has.sum()):
            chosen = has[chances >= task.threshold]
            row = {"label": str(task.labels[column]), "count": count}
            row |= {"average_precision": metrics.average_precision(has, chances)}
            table.append(
                row | {"precision": int(chosen.sum()) / max(len(chosen), 1), "recall": int(chosen.sum()) / count}
            )
    return {"threshold": task.threshold, "by_label": table}


def by_component_size(
    data: Labelled, rows: np.ndarray, fitted: dict[str, tuple[Task, np.ndarray]], metric: str
) -> list[dict[str, Any]]:
    """A score is None where the metric needs a class that the group lacks."""
    if not (isinstance(data, NodeData) and data.graph.in_memory):
        return []
    pieces = components(data.graph)
    groups, table = np.digitize(np.bincount(pieces)[pieces[rows]], list(SIZE_GROUPS.values())) - 1, []
    for group, size in enumerate(SIZE_GROUPS):
        if len(members := np.flatnonzero(groups == group)):
            scores = {
                row: task.metrics(task.targets(data, rows[members]), outputs[members]).get(metric)
                for row, (task, outputs) in fitted.items()
            }
            table.append({"size": size, "n_nodes": len(members), **scores})
    return table
