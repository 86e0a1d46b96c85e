"""Types and small calculations that the feature groups share."""

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# A group leaves out the features that are undefined for its series.
Features = dict[str, float]

# Series are scaled to a largest magnitude near 1, so rounding noise has a fixed size.
ROUNDING_VARIANCE = 1e-28

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


def mean(values: Array) -> float:
    """Equal to `np.mean`, whose overhead dominates on short series."""
    return values.sum() / values.size


def variance(values: Array) -> float:
    deviations = values - mean(values)
    return float(deviations @ deviations) / values.size


def is_flat(values: Array) -> bool:
    return variance(values) <= ROUNDING_VARIANCE


def remove_line(values: Array, period: int = 1) -> Array:
    """Residuals of the regression on time and on one intercept for each phase of the period."""
    time = _remove_phase_means(np.arange(values.size, dtype=np.float64), period)
    deviations = _remove_phase_means(values, period)
    return deviations - time * (time @ deviations / (time @ time))


def _remove_phase_means(values: Array, period: int) -> Array:
    if period == 1:
        return values - mean(values)
    phases = np.arange(values.size) % period
    return values - (np.bincount(phases, values) / np.bincount(phases))[phases]


@compiled
def eliminate(matrix: Array) -> bool:
    """Cholesky-factorise the lower triangle in place, except for the last pivot.

    With normal equations in the leading block and their right side in the last row, the
    corner ends up less the explained sum of squares. False if that block is not positive definite.
    """
    size = len(matrix)
    for column in range(size):
        for row in range(column, size):
            explained = 0.0
            for earlier in range(column):
                explained += matrix[row, earlier] * matrix[column, earlier]
            rest = matrix[row, column] - explained
            if row > column:
                rest /= matrix[column, column]
            elif row < size - 1:
                if not rest > 0:
                    return False
                rest = np.sqrt(rest)
            matrix[row, column] = rest
    return True
