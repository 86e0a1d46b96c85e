"""Features of the amplitude spectrum, from two Fourier transforms where TSFEL takes 27.

The fallback values for an empty spectrum are TSFEL's.
"""

import numpy as np
import tsfel
from scipy.signal import find_peaks

from climatorch.features.tsfel.settings import SAMPLING_HZ, Floats

_HUMAN_RANGE_HZ = (0.6, 2.5)
_LOWEST_RELATIVE_PEAK = 0.3


def features(series: Floats) -> dict[str, float]:
    """Describe the spectrum of the series as it is, mean included."""
    hertz, amplitude = tsfel.calc_fft(series, SAMPLING_HZ)
    return {
        **_moments(hertz, amplitude),
        **_cumulative_features(hertz, amplitude),
        "Human range energy": _human_range_energy(hertz, amplitude),
        "Spectral decrease": _decrease(amplitude),
        "Spectral positive turning points": tsfel.positive_turning(amplitude),
        "Spectral slope": _slope(hertz, amplitude),
        "Spectral variation": _variation(amplitude),
    }


def centred_features(series: Floats) -> dict[str, float]:
    """Describe the spectrum of the series minus its mean."""
    hertz, amplitude = tsfel.calc_fft(series - series.mean(), SAMPLING_HZ)
    peaks, _ = find_peaks(amplitude, height=amplitude.max() * _LOWEST_RELATIVE_PEAK)
    return {
        "Fundamental frequency": hertz[peaks[0]] if peaks.size else 0.0,
        "Spectral entropy": _entropy(amplitude**2),
    }


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0


def _moments(hertz: Floats, amplitude: Floats) -> dict[str, float]:
    weights = amplitude / (amplitude.sum() or 1.0)
    centroid = np.dot(hertz, weights)
    offset = hertz - centroid
    spread = np.dot(offset**2, weights) ** 0.5
    return {
        "Spectral centroid": centroid,
        "Spectral spread": spread,
        "Spectral skewness": _ratio(np.sum(offset**3 * weights), spread**3),
        "Spectral kurtosis": _ratio(np.sum(offset**4 * weights), spread**4),
    }


def _cumulative_features(hertz: Floats, amplitude: Floats) -> dict[str, float]:
    running = amplitude.cumsum()
    # The two totals differ by rounding, which decides ties, so each is used where TSFEL uses it.
    last, total = running[-1], amplitude.sum()
    return {
        "Maximum frequency": hertz[np.argmax(running > 0.95 * last)],
        "Median frequency": hertz[np.argmax(running > 0.5 * last)],
        "Spectral roll-off": hertz[np.argmax(running >= 0.95 * total)],
        "Spectral roll-on": hertz[np.argmax(running >= 0.05 * total)],
        "Spectral distance": np.sum(np.linspace(0, last, len(running)) - running),
    }


def _human_range_energy(hertz: Floats, amplitude: Floats) -> float:
    start, stop = (np.abs(hertz - edge).argmin() for edge in _HUMAN_RANGE_HZ)
    power = amplitude**2
    return _ratio(power[start:stop].sum(), power.sum())


def _decrease(amplitude: Floats) -> float:
    gradients = (amplitude[1:] - amplitude[0]) / np.arange(1, len(amplitude))
    return _ratio(gradients.sum(), amplitude[1:].sum())


def _slope(hertz: Floats, amplitude: Floats) -> float:
    n_bins, hertz_sum, total = len(hertz), hertz.sum(), amplitude.sum()
    covariation = n_bins * np.sum(hertz * amplitude) - hertz_sum * total
    return _ratio(_ratio(covariation, total), n_bins * np.sum(hertz**2) - hertz_sum**2)


def _variation(amplitude: Floats) -> float:
    lower, upper = amplitude[:-1], amplitude[1:]
    return 1 - _ratio(np.sum(lower * upper), np.sum(lower**2) ** 0.5 * np.sum(upper**2) ** 0.5)


def _entropy(power: Floats) -> float:
    shares = power / (power.sum() or 1.0)
    shares = shares[shares != 0]
    return -np.sum(shares * np.log2(shares)) / np.log2(shares.size) if shares.size > 1 else 0.0
