"""Scores of predicted numbers."""

from typing import Any

import numpy as np

from climatorch.scores.score import Metric, ratio

PINBALL_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
N, ABSOLUTE, SQUARED, TRUTH, TRUTH_SQUARED, POINT, POINT_SQUARED = range(7)
COVERED, WIDTH, PINBALL, N_SCALED, SCALED = range(7, 12)
# Relative to a sum of squares, what rounding leaves of the variance of a constant.
ROUNDING = 1e-13


def number_terms(
    actual: np.ndarray,
    point: np.ndarray,
    quantiles: np.ndarray | None = None,
    centre: Any = 0.0,
    naive_error: np.ndarray | None = None,
) -> np.ndarray:
    """The terms along a new last axis, zero where the truth is missing.

    `quantiles` has the interval's bounds, then those of `PINBALL_LEVELS`. Any fixed `centre` near
    the values keeps long sums of squares accurate. MASE divides by `naive_error`.
    """
    error, truth, centred = np.abs(actual - point), actual - centre, point - centre
    terms = [1, error, error**2, truth, truth**2, centred, centred**2]
    if quantiles is not None:
        lower, upper = quantiles[..., 0], quantiles[..., 1]
        misses = actual[..., None] - quantiles[..., 2:]
        pinball = misses @ np.array(PINBALL_LEVELS) - np.minimum(misses, 0).sum(axis=-1)
        covered = (lower <= actual) & (actual <= upper)
        terms += [covered, upper - lower, pinball / len(PINBALL_LEVELS)]
    if naive_error is not None:
        terms += [naive_error > 0, error / np.where(naive_error > 0, naive_error, np.inf)]
    stacked = np.stack(np.broadcast_arrays(*terms), axis=-1)
    stacked[np.isnan(actual)] = 0
    return stacked


def _variation(sums: np.ndarray, term: int) -> np.ndarray:
    """The sum of squares about the mean, or NaN for a constant. `term` precedes its square."""
    variation = sums[..., term + 1] - sums[..., term] ** 2 / sums[..., N]
    return np.where(variation > ROUNDING * sums[..., term + 1], variation, np.nan)


def _correlation(sums: np.ndarray) -> np.ndarray:
    products = (sums[..., TRUTH_SQUARED] + sums[..., POINT_SQUARED] - sums[..., SQUARED]) / 2
    covariation = products - sums[..., TRUTH] * sums[..., POINT] / sums[..., N]
    return covariation / np.sqrt(_variation(sums, TRUTH) * _variation(sums, POINT))


def _r_squared(sums: np.ndarray) -> np.ndarray:
    return 1 - sums[..., SQUARED] / _variation(sums, TRUTH)


NUMBER_METRICS = {
    "mae": Metric(ratio(ABSOLUTE)),
    "rmse": Metric(lambda sums: np.sqrt(sums[..., SQUARED] / sums[..., N])),
    "r2": Metric(_r_squared, (-np.inf, 1), higher_is_better=True),
    "correlation": Metric(_correlation, (-1, 1), higher_is_better=True),
    "coverage": Metric(ratio(COVERED), (0, 1)),
    "width": Metric(ratio(WIDTH)),
    "pinball": Metric(ratio(PINBALL)),
    "mase": Metric(ratio(SCALED, N_SCALED)),
}
