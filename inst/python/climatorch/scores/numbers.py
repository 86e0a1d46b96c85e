"""Scores of predicted numbers."""

from typing import Any

import numpy as np

from climatorch.scores.score import Metric, ratio, share

PINBALL_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
# CRPS is twice the pinball loss, integrated over all levels. These are within 1% of that.
SCORED_LEVELS = tuple((np.arange(1, 20) / 20).tolist())
N, ABSOLUTE, SQUARED, TRUTH, TRUTH_SQUARED, ANOMALY, ANOMALY_SQUARED, POINT, POINT_SQUARED = range(
    9
)
COVERED, WIDTH, PINBALL, CRPS, N_SCALED, SCALED = range(9, 15)
# Relative to a sum of squares, what rounding leaves of the variance of a constant.
ROUNDING = 1e-13


def number_terms(
    actual: np.ndarray,
    point: np.ndarray,
    quantiles: np.ndarray | None = None,
    centre: Any = 0.0,
    naive_error: np.ndarray | None = None,
    usual: Any = None,
) -> np.ndarray:
    """The terms along a new last axis, zero where the truth is missing.

    `quantiles` has the interval's bounds, then those of `SCORED_LEVELS`. Any fixed `centre` near
    the values keeps long sums of squares accurate. MASE divides by `naive_error`. The
    correlation is of the departures from what is `usual`.
    """
    usual = centre if usual is None else usual
    error, truth, anomaly, forecast = (
        np.abs(actual - point),
        actual - centre,
        actual - usual,
        point - usual,
    )
    terms = [1, error, error**2, truth, truth**2, anomaly, anomaly**2, forecast, forecast**2]
    if quantiles is not None:
        lower, upper = quantiles[..., 0], quantiles[..., 1]
        misses = actual[..., None] - quantiles[..., 2:]
        levels = np.array(SCORED_LEVELS)
        weights = np.column_stack(
            [np.isin(levels, PINBALL_LEVELS) / len(PINBALL_LEVELS), np.full(19, 2 / 20)]
        )
        losses = misses @ (levels[:, None] * weights) - np.minimum(misses, 0) @ weights
        covered = (lower <= actual) & (actual <= upper)
        terms += [covered, upper - lower, losses[..., 0], losses[..., 1]]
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
    """A forecast that never departs from the usual has none."""
    products = (sums[..., ANOMALY_SQUARED] + sums[..., POINT_SQUARED] - sums[..., SQUARED]) / 2
    covariation = products - sums[..., ANOMALY] * sums[..., POINT] / sums[..., N]
    truth, forecast = _variation(sums, ANOMALY), _variation(sums, POINT)
    return np.where(forecast > 1e-10 * truth, covariation / np.sqrt(truth * forecast), 0 * truth)


def _r_squared(sums: np.ndarray) -> np.ndarray:
    return 1 - sums[..., SQUARED] / _variation(sums, TRUTH)


NUMBER_METRICS = {
    "mae": Metric(ratio(ABSOLUTE)),
    "rmse": Metric(lambda sums: np.sqrt(sums[..., SQUARED] / sums[..., N])),
    "r2": Metric(_r_squared, (-np.inf, 1), higher_is_better=True),
    "correlation": Metric(_correlation, (-1, 1), higher_is_better=True),
    "coverage": Metric(ratio(COVERED), (0, 1), share(COVERED)),
    "width": Metric(ratio(WIDTH)),
    "pinball": Metric(ratio(PINBALL)),
    "crps": Metric(ratio(CRPS)),
    "mase": Metric(ratio(SCALED, N_SCALED)),
}
