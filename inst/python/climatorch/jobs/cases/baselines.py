"""The simple classifiers that a network has to beat."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression


def majority_probabilities(codes: np.ndarray, n_test: int) -> np.ndarray:
    return np.tile(np.bincount(codes) / len(codes), (n_test, 1))


def logistic_probabilities(train: np.ndarray, codes: np.ndarray, test: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        # The last digits of a baseline are not worth a warning.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LogisticRegression(max_iter=300).fit(train, codes).predict_proba(test).astype(float)
