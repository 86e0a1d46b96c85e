"""Features of the autocorrelations, the partial autocorrelations and the spectrum."""

import numpy as np

from climatorch.features.kats.numerics import Array, Features, compiled, is_flat, mean

SUMMED_LAGS = 5
MIN_LENGTH = 10
# A Yule-Walker system that leaves less of the variance unexplained is singular.
SINGULAR_VARIANCE = 1e-12


def autocorrelation_features(centred: Array, period: int) -> Features:
    correlations = _all_autocorrelations(centred)
    features = {"entropy": _spectral_entropy(centred)} | _turning_lags(correlations)
    if centred.size < MIN_LENGTH:
        return features
    # Kats stops at the period, so a period of 2 to 4 shortens its sums of five.
    lags = period if 1 < period < SUMMED_LAGS else SUMMED_LAGS
    features |= _summaries("y", correlations[: lags + 1], centred.size)
    return features | _seasonal_lag(correlations, period) | _difference_summaries(centred)


def _spectral_entropy(centred: Array) -> float:
    power = np.abs(np.fft.rfft(centred)) ** 2
    # Each frequency between zero and Nyquist also stands for its negative twin.
    power[1 : (centred.size + 1) // 2] *= 2
    shares = power[power > 0] / power.sum()
    return -(shares @ np.log(shares)) / np.log(power.size)


def _all_autocorrelations(centred: Array) -> Array:
    padded_size = 1 << (2 * centred.size - 1).bit_length()
    spectrum = np.fft.rfft(centred, padded_size)
    products = np.fft.irfft(spectrum * spectrum.conj())[: centred.size]
    return products / products[0]


def _turning_lags(correlations: Array) -> Features:
    """Where no turn comes, the search ends at the last lag, as in Kats."""
    current, following = correlations[1:-1], correlations[2:]
    stops_falling = np.append(current <= following, True)
    turns_negative = np.append((current > 0) & (following < 0), True)
    return {
        "firstmin_ac": float(stops_falling.argmax() + 1),
        "firstzero_ac": float(turns_negative.argmax() + 2),
    }


def _seasonal_lag(correlations: Array, period: int) -> Features:
    if not 1 < period < correlations.size:
        return {}
    partials = _partial_autocorrelations(correlations[: period + 1], correlations.size)
    return {"seas_acf1": correlations[period], "seas_pacf1": partials[-1]}


def _difference_summaries(series: Array) -> Features:
    features: Features = {}
    for prefix in ("diff1y", "diff2y"):
        series = series[1:] - series[:-1]
        if is_flat(series):
            break
        centred = series - mean(series)
        products = np.correlate(np.concatenate((centred, np.zeros(SUMMED_LAGS))), centred)
        features |= _summaries(prefix, products / products[0], series.size)
    return features


def _summaries(prefix: str, correlations: Array, length: int) -> Features:
    partials = _partial_autocorrelations(correlations, length)
    return {
        f"{prefix}_acf1": correlations[1],
        f"{prefix}_acf5": correlations[1:] @ correlations[1:],
        f"{prefix}_pacf5": partials @ partials,
    }


@compiled
def _partial_autocorrelations(correlations: Array, length: int) -> Array:
    """Durbin-Levinson from lag 1, on correlations adjusted for their number of pairs.

    NaN beyond half the length, and from the first singular order on.
    """
    lags = correlations.size - 1
    partials = np.empty(lags)
    adjusted, weights, previous = np.empty(lags), np.empty(lags), np.empty(lags)
    unexplained = 1.0
    for order in range(lags):
        adjusted[order] = correlations[order + 1] * length / (length - order - 1)
        is_defined = order < length // 2 and abs(unexplained) > SINGULAR_VARIANCE
        surprise = adjusted[order]
        for lag in range(order):
            surprise -= previous[lag] * adjusted[order - 1 - lag]
        partial = surprise / unexplained if is_defined else np.nan
        for lag in range(order):
            weights[lag] = previous[lag] - partial * previous[order - 1 - lag]
        weights[order] = partials[order] = partial
        unexplained *= 1 - partial * partial
        weights, previous = previous, weights
    return partials
