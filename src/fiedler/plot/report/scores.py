"""What the page says about a model's results."""

from typing import Any

import numpy as np

from ..learning import row_shares, training
from .images import embedded

METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "roc_auc": "ROC-AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
ERRORS = ("rmse", "mae")
SPLITS = {"val": "validation", "train": "training"}
MAX_TABLE_CLASSES, N_MISTAKES = 16, 10

# A value as text, and whether it is the best of those that it is compared with.
Cell = tuple[str, bool]


def scores(results: Any) -> dict[str, Any]:
    regression, rows = results.task == "regression", list(results.metrics)
    metrics = list(dict.fromkeys(metric for row in results.metrics.values() for metric in row))
    columns = [_cells(metric, [results.metrics[row].get(metric) for row in rows]) for metric in metrics]
    main = "rmse" if regression else "accuracy"
    facts = {
        "split": SPLITS.get(results.split, results.split),
        "unit": results.unit,
        "metrics": [METRICS.get(metric, metric) for metric in metrics],
        "rows": [(row, [column[index] for column in columns]) for index, row in enumerate(rows)],
        "main": METRICS[main],
        "by_size": [
            (group["size"], group["n_nodes"], _cells(main, [group.get(row) for row in rows]))
            for group in results.by_component_size
        ],
    }
    if len(results.history):
        facts["training"] = embedded(training(results.history, score="R²" if regression else "accuracy"))
    if results.confusion is not None:
        facts |= _confusion(np.asarray(results.confusion), results.classes)
    return facts


def _confusion(counts: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """The whole matrix if it fits on the page, and otherwise its commonest mistakes."""
    if len(counts) <= MAX_TABLE_CLASSES:
        rows = zip(classes, counts, row_shares(counts), strict=True)
        return {"confusion": [(name, list(zip(*cells, strict=True))) for name, *cells in rows]}
    true, predicted = np.nonzero(counts)
    wrong = np.flatnonzero(true != predicted)
    worst = wrong[np.argsort(-counts[true[wrong], predicted[wrong]].astype(int), kind="stable")[:N_MISTAKES]]
    return {"mistakes": [(classes[true[i]], classes[predicted[i]], counts[true[i], predicted[i]]) for i in worst]}


def _cells(metric: str, given: list[float | None]) -> list[Cell]:
    values = np.array(given, float)
    known = values[np.isfinite(values)]
    best = known.min(initial=np.inf) if metric in ERRORS else known.max(initial=-np.inf)
    return [(_text(metric, value), value == best) if np.isfinite(value) else ("n/a", False) for value in values]


def _text(metric: str, value: float) -> str:
    if metric in ERRORS:
        return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
    return f"{value:.1%}" if metric == "accuracy" else f"{value:.3f}"
