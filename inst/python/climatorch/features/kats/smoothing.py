"""The fitted rates of Holt's and Holt-Winters' exponential smoothing."""

import numpy as np

from climatorch.features.kats.numerics import Array, Features, is_flat, mean, remove_line, variance
from climatorch.features.kats.smoothing_search import best_rates

# The initial state costs the cube of the period.
MAX_PERIOD = 1000
# The fit spends one point on each phase, on the slope and on each of three rates.
POINTS_BEYOND_PERIOD = 5
# Keeps the squares of the transformed values finite.
MAX_LOG_MAGNITUDE = 300.0


def holt_features(centred: Array) -> Features:
    return _named_rates(("holt_alpha", "holt_beta"), centred, 1)


def holt_winters_features(series: Array, period: int) -> Features:
    min_length = period + max(period, POINTS_BEYOND_PERIOD)
    if not 1 < period <= MAX_PERIOD or series.size < min_length or series.min() <= 0:
        return {}
    return _named_rates(("hw_alpha", "hw_beta", "hw_gamma"), box_cox(series), period)


def _named_rates(names: tuple[str, ...], series: Array, period: int) -> Features:
    # The initial state absorbs a line and a fixed season; without them less is lost to rounding.
    residuals = remove_line(series, period)
    if is_flat(residuals):
        return {}
    return dict(zip(names, best_rates(residuals, period), strict=False))


def box_cox(series: Array) -> Array:
    """The maximum-likelihood Box-Cox transform, scaled to a largest magnitude of 1."""
    # Slow to import, and z-scored series never come here.
    from scipy.optimize import minimize_scalar

    # At a geometric mean of 1, the likeliest power is the one that gives the least variance.
    logs = np.log(series)
    logs -= mean(logs)
    logs /= np.abs(logs).max()
    search = minimize_scalar(
        lambda power: np.log(variance(_power_transform(logs, power))),
        bounds=(-MAX_LOG_MAGNITUDE, MAX_LOG_MAGNITUDE),
        method="bounded",
    )
    transformed = _power_transform(logs, search.x)
    return transformed / np.abs(transformed).max()


def _power_transform(logs: Array, power: float) -> Array:
    return np.expm1(power * logs) / power if power else logs
