"""What the page says about a model's results."""

from typing import Any

import numpy as np

from ...learn import Results
from ...learn.evaluation.wording import figure, spelled
from ..learning import precision_recall, predicted_against_true, row_shares, training
from .images import embedded

MAX_TABLE_CLASSES, N_MISTAKES = 16, 10


def scores(results: Results) -> dict[str, Any]:
    facts: dict[str, Any] = {"figure": figure, "spelled": spelled}
    facts |= {"split": "validation" if results.split == "val" else results.split}
    if results.history:
        # A task without a score of its own records the loss again, negated.
        history = [{key: value for key, value in one.items() if not key.endswith("_score")} for one in results.history]
        curves = training(history)
        facts |= {"training": embedded(curves), "n_panels": len(curves.axes)}
    if results.precision_recall:
        own = results.metrics[results.model]
        chosen = (own["precision"], own["recall"]) if "recall" in own else None
        facts["curve"] = embedded(precision_recall(*results.precision_recall, chosen=chosen))
    if results.true_and_predicted:
        facts["scatter"] = embedded(predicted_against_true(*results.true_and_predicted))
    if results.confusion is not None:
        facts |= _confusion(results.confusion, results.classes)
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
