"""Weights for averaging models, and temperatures that calibrate them, from their outputs on validation examples."""

import numpy as np

from ..tasks import Task

MIN_WEIGHT, N_DRAWS = 0.1, 40


def fit_temperature(task: Task, targets: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The temperature with the least loss (Guo et al., 2017), by narrowing a grid.

    A prior holds it near 1 when the examples are few. Otherwise a handful that are all right would give certainty.
    """
    if task.tempered(outputs, 2.0) is outputs:
        return 1.0

    def loss(log_temperature: float) -> float:
        errors = task.errors(targets, task.tempered(outputs, np.exp(log_temperature)))
        return len(errors) * np.average(errors, weights=weights) + 2 * log_temperature**2

    best, least = 0.0, loss(0.0)
    for step in 1.5 / 2 ** np.arange(8):
        least, best = min((least, best), *((loss(other), other) for other in (best - step, best + step)))
    return float(np.exp(best))


def member_weights(
    task: Task, targets: np.ndarray, outputs: list[np.ndarray], most: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Models are drawn one at a time, each to lower the loss of the average most (Caruana et al., 2004).

    At most `most` are kept, and none with too little weight to pay for it.
    """
    counts, total = np.zeros(len(outputs)), np.zeros_like(outputs[0])
    for draw in range(1, N_DRAWS + 1 if len(outputs) > 1 else 2):
        best = np.argmin([np.average(task.errors(targets, (total + one) / draw), weights=weights) for one in outputs])
        counts[best], total = counts[best] + 1, total + outputs[best]
    shares = counts / counts.sum()
    kept = (np.argsort(-shares, kind="stable").argsort() < most) & (shares >= min(MIN_WEIGHT, shares.max()))
    return shares * kept / shares[kept].sum()
