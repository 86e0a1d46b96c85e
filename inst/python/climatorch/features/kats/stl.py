"""Seasonal-trend decomposition by loess (STL), with statsmodels' defaults, and its features.

Without robustness weights, loess is one fixed filter away from the ends of the series.
statsmodels refits it at every point, and is slow to import.
"""

import math

import numpy as np

from climatorch.features.kats.numerics import Array, Features, compiled, is_flat, mean, variance

SEASONAL_WINDOW = 7
PASSES = 5


def stl_features(centred: Array, period: int) -> Features:
    if period < 2 or centred.size < 2 * period:
        return {}
    trend, season = decompose(centred, period)
    remainder = centred - trend - season
    features = {"spikiness": _spikiness(remainder)}
    for name, component in (("trend_strength", trend), ("seasonality_strength", season)):
        if not is_flat(component + remainder):
            features[name] = 1 - variance(remainder) / variance(component + remainder)
    cycle = season[:period]
    if not is_flat(cycle):
        features |= {"peak": float(cycle.argmax()), "trough": float(cycle.argmin())}
    return features


def _spikiness(remainder: Array) -> float:
    # Leaving a point out lowers the variance in proportion to its squared deviation.
    factor = remainder.size / (remainder.size - 1) ** 2
    return variance(factor * (remainder - mean(remainder)) ** 2)


def decompose(series: Array, period: int) -> tuple[Array, Array]:
    """The trend and the season of a series of at least two periods."""
    trend_window = _next_odd(math.ceil(1.5 * period / (1 - 1.5 / SEASONAL_WINDOW)))
    low_pass_window = _next_odd(period + 1)
    cycle_mean = np.full(period, 1 / period)
    low_pass = np.convolve(np.convolve(cycle_mean, cycle_mean), np.full(3, 1 / 3))
    trend = np.zeros(series.size)
    for _ in range(PASSES):
        cycles = _loess(series - trend, SEASONAL_WINDOW, period, 1)
        drift = _loess(np.correlate(cycles, low_pass), low_pass_window, 1, 0)
        season = cycles[period:-period] - drift
        trend = _loess(series - season, trend_window, 1, 0)
    return trend, season


def _next_odd(number: int) -> int:
    return number | 1


@compiled
def _loess(values: Array, window: int, stride: int, overhang: int) -> Array:
    """Smooth each of `stride` interleaved subseries, and extend both its ends by `overhang`."""
    smooth = np.zeros(values.size + 2 * overhang * stride)
    weights = np.empty(window)
    half = window // 2
    _fill_weights(weights, window, half, values.size)
    inner = smooth[(half + overhang) * stride :]
    for tap in range(window):
        weight, shifted = weights[tap], values[tap * stride :]
        for index in range(values.size - 2 * half * stride):
            inner[index] += weight * shifted[index]
    for phase in range(stride):
        _smooth_ends(values[phase::stride], weights, overhang, smooth[phase::stride])
    return smooth


@compiled
def _smooth_ends(values: Array, weights: Array, overhang: int, smooth: Array) -> None:
    """Fit the points whose window cannot be centred. The two ends mirror each other."""
    half = weights.size // 2
    span = min(weights.size, values.size)
    for position in range(-overhang, min(half, span)):
        _fill_weights(weights, span, position, values.size)
        head = tail = 0.0
        for index in range(span):
            head += weights[index] * values[index]
            tail += weights[index] * values[values.size - 1 - index]
        smooth[overhang + position] = head
        smooth[smooth.size - 1 - overhang - position] = tail


@compiled
def _fill_weights(weights: Array, span: int, position: int, length: int) -> None:
    """Weights on the first `span` points that give the tricube-weighted line at `position`."""
    radius = max(position, span - 1 - position) + (weights.size - span) // 2
    total = first_moment = second_moment = 0.0
    for index in range(span):
        offset = index - position
        distance = abs(offset) / radius
        weights[index] = (1 - distance**3) ** 3
        total += weights[index]
        first_moment += weights[index] * offset
        second_moment += weights[index] * offset * offset
    centre = first_moment / total
    spread = second_moment / total - centre * centre
    # STL fits no slope in a window that is narrow beside the whole series.
    tilt = centre / spread if spread > (0.001 * (length - 1)) ** 2 else 0.0
    for index in range(span):
        weights[index] *= (1 - tilt * (index - position - centre)) / total
