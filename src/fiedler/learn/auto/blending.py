"""Weights for averaging models, and temperatures that calibrate them, from their outputs on validation examples."""

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import softmax

# No probability is taken for less, so that one confident mistake cannot decide everything.
FLOOR = 1e-6
MIN_WEIGHT = 0.1
EM_STEPS = 100


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """p^(1 / temperature), with rows that sum to 1 again. The most probable class stays the same."""
    return softmax(np.log(np.maximum(probabilities, FLOOR)) / temperature, axis=1)


def fit_temperature(probabilities: np.ndarray, true: np.ndarray) -> float:
    """The temperature with the least log-loss (Guo et al., 2017).

    A prior holds it near 1 when the examples are few. Otherwise a handful that are all right would give certainty.
    """

    def loss(log_temperature: float) -> float:
        chances = tempered(probabilities, np.exp(log_temperature))[np.arange(len(true)), true]
        return -np.log(np.maximum(chances, FLOOR)).sum() + 2 * log_temperature**2

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded", options={"xatol": 1e-3}).x))


def class_weights(outputs: list[np.ndarray], true: np.ndarray) -> np.ndarray:
    """The mixture of these probabilities that makes the true classes likeliest, by expectation-maximisation."""
    chances = np.stack([output[np.arange(len(true)), true] for output in outputs], axis=1) + FLOOR
    weights = np.full(len(outputs), 1 / len(outputs))
    for _ in range(EM_STEPS):
        weights = weights * (chances / (chances @ weights)[:, None]).mean(axis=0)
    return weights


def number_weights(outputs: list[np.ndarray], true: np.ndarray) -> np.ndarray:
    """The weights, summing to 1, with the least squared error."""
    errors = np.hstack(outputs) - true[:, None]
    errors /= np.linalg.norm(errors, axis=0).min() or 1.0
    # Fitting the sum to 1 with any penalty gives the constrained solution, up to its scale.
    weights, _ = nnls(np.vstack([errors, np.ones(len(outputs))]), np.append(np.zeros(len(true)), 1))
    return weights / weights.sum()


def pruned(weights: np.ndarray, most: int) -> np.ndarray:
    """Only the `most` largest weights, and none too small to pay for its model."""
    kept = (np.argsort(-weights, kind="stable").argsort() < most) & (weights >= min(MIN_WEIGHT, weights.max()))
    return weights * kept / weights[kept].sum()
