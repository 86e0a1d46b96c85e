"""Features of how the level and the spread drift: linearity, KPSS, Hurst and ARCH."""

import numpy as np

from climatorch.features.kats.numerics import (
    ROUNDING_VARIANCE,
    Array,
    Features,
    is_flat,
    mean,
    remove_line,
    variance,
)

MAX_HURST_LAG = 29
MAX_ARCH_LAG = 10
POINTS_PER_ARCH_LAG = 5


def stationarity_features(series: Array, centred: Array) -> Features:
    residuals = remove_line(centred)
    features = {
        "linearity": variance(centred - residuals) / variance(centred),
        "heterogeneity": _arch_statistic(series),
    }
    if not is_flat(residuals):
        features |= {"unitroot_kpss": _kpss_statistic(residuals), "hurst": _hurst(residuals)}
    return features


def _kpss_statistic(residuals: Array) -> float:
    partial_sums = residuals.cumsum()
    # With one lag, Bartlett's weight of a half cancels the factor of two.
    long_run_squares = residuals @ residuals + residuals[1:] @ residuals[:-1]
    return float(partial_sums @ partial_sums / (residuals.size * long_run_squares))


def _hurst(residuals: Array) -> float:
    """A line does not change the spread of differences, and without it their mean is small."""
    lags = np.arange(2, min(MAX_HURST_LAG, residuals.size - 2) + 1)
    differences = (residuals[lag:] - residuals[:-lag] for lag in lags.tolist())
    squares = np.array([values.dot(values) for values in differences])
    # The differences at a lag telescope to the last values less the first ones.
    totals = (residuals[: -lags[-1] - 1 : -1] - residuals[: lags[-1]]).cumsum()[1:]
    counts = residuals.size - lags
    variances = (squares - totals**2 / counts) / counts
    if np.any(variances <= ROUNDING_VARIANCE + 1e-12 * squares / counts):
        return np.nan
    log_lags = np.log(lags) - mean(np.log(lags))
    return log_lags @ np.log(variances) / (2 * log_lags @ log_lags)


def _arch_statistic(series: Array) -> float:
    """The number of rows times the R-squared of the squares regressed on their own past."""
    lags = min(MAX_ARCH_LAG, series.size // POINTS_PER_ARCH_LAG)
    squares = series**2
    rows = series.size - lags
    if is_flat(squares[lags:]):
        return np.nan
    lagged = np.array([squares[start : start + rows] for start in range(lags + 1)])
    lagged -= lagged.mean(axis=1, keepdims=True)
    products = lagged @ lagged.T
    # Periodic series make the lags collinear, which lstsq tolerates.
    slopes = np.linalg.lstsq(products[:-1, :-1], products[-1, :-1], rcond=None)[0]
    return rows * (slopes @ products[-1, :-1]) / products[-1, -1]
