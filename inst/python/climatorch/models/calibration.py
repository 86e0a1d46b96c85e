"""Probabilities that mean what they say, fitted on rows that the network did not train on."""

import numpy as np
from scipy import optimize, special

LOG_TEMPERATURE_RANGE = (-6.0, 4.0)


def doubt(n_cases: int) -> float:
    """The chance of error that remains after `n_cases` without one, as in Platt's scaling."""
    return 1 / (n_cases + 2)


def fit_temperature(logits: np.ndarray, codes: np.ndarray) -> float:
    """The divisor of the logits that gives the least log loss."""
    n_classes, wrong = logits.shape[1], doubt(len(logits))
    targets = np.where(codes[:, None] == np.arange(n_classes), 1 - wrong, wrong / (n_classes - 1))

    def loss(log_temperature: float) -> float:
        return -(targets * special.log_softmax(logits / np.exp(log_temperature), axis=1)).sum()

    found = optimize.minimize_scalar(loss, bounds=LOG_TEMPERATURE_RANGE, method="bounded")
    return float(np.exp(found.x))


def probabilities(logits: np.ndarray, temperature: float) -> np.ndarray:
    return special.softmax(logits.astype(float) / temperature, axis=1)
