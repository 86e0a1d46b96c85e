"""Logistic regression, as an affine map to logits."""

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from climatorch.linear.affine import Affine

# The inverse of the penalty, as scikit-learn counts it.
STRENGTHS = (0.03, 0.3, 3.0, 30.0, 300.0)


def fit_logistic(
    inputs: np.ndarray, codes: np.ndarray, strength: float, weights: np.ndarray | None = None
) -> tuple[Affine, np.ndarray]:
    """The logits of the classes present, and those classes."""
    fitted = LogisticRegression(C=strength, max_iter=1000).fit(inputs, codes, weights)
    signs = np.array([[-0.5], [0.5]]) if len(fitted.classes_) == 2 else np.ones((1, 1))
    return Affine((signs * fitted.coef_).T, signs[:, 0] * fitted.intercept_), fitted.classes_


def logistic_by_folds(
    inputs: np.ndarray, codes: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
) -> Affine:
    """With the penalty that has the least held-out log loss. `folds` are as for a ridge."""

    def held_out_loss(strength: float) -> float:
        total = 0.0
        for held, skipped in folds:
            if len(np.unique(codes[~skipped])) > 1:
                logits, classes = fit_logistic(inputs[~skipped], codes[~skipped], strength)
                chances = special.log_softmax(logits(inputs[held]), axis=1)
                total -= chances[codes[held][:, None] == classes].sum()
        return total

    return fit_logistic(inputs, codes, min(STRENGTHS, key=held_out_loss))[0]
