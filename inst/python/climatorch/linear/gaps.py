"""Regressions of many columns on one design, where each column has gaps of its own."""

from collections.abc import Callable

import numpy as np

ROUNDS = 6


def fit_through_gaps(
    solve: Callable[[np.ndarray], np.ndarray], design: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The weights for `design`. `solve` gives them for columns that have no gaps.

    Steepest descent on the known rows, with `solve` as preconditioner, spares a solution of its
    own for each column. Stopping early holds back the columns that have few values.
    """
    known = ~np.isnan(values)
    weights = solve(np.where(known, values, 0))
    if (partial := ~known.all(axis=0)).any():
        known, own = known[:, partial], np.zeros_like(weights[:, partial])
        errors = np.where(known, values[:, partial], 0)
        for _ in range(ROUNDS):
            step = solve(errors)
            change = known * (design @ step)
            sizes = (change * errors).sum(axis=0) / np.maximum((change**2).sum(axis=0), 1e-30)
            sizes = np.minimum(sizes, len(known) / known.sum(axis=0).clip(1))
            own, errors = own + sizes * step, errors - sizes * change
        weights[:, partial] = own
    return weights


def least_squares_through_gaps(design: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from columns of values to their weights for `design`."""
    inverse = np.linalg.pinv(design.astype(float), 1e-5).astype(np.float32)
    single = design.astype(np.float32)
    return lambda values: fit_through_gaps(inverse.__matmul__, single, values.astype(np.float32))
