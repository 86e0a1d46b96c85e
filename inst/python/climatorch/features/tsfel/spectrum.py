"""Features of the amplitude spectrum. The fallback values for an empty spectrum are TSFEL's."""

import numpy as np
from scipy import signal, special

from climatorch.features.tsfel.settings import SAMPLING_HZ, Features, Floats, ratio
from climatorch.features.tsfel.temporal import n_peaks

_HUMAN_RANGE_HZ = (0.6, 2.5)
_LOWEST_RELATIVE_PEAK = 0.3


def features(block: Floats) -> Features:
    hertz, centred = (
        np.fft.rfftfreq(block.shape[1], 1 / SAMPLING_HZ),
        block - block.mean(axis=1, keepdims=True),
    )
    amplitude, without_mean = (np.abs(np.fft.rfft(one)) for one in (block, centred))
    return {
        **_moments(hertz, amplitude),
        **_cumulative_features(hertz, amplitude),
        "Human range energy": _human_range_energy(hertz, amplitude**2),
        "Spectral decrease": _decrease(amplitude),
        "Spectral positive turning points": n_peaks(amplitude),
        "Spectral slope": _slope(hertz, amplitude),
        "Spectral variation": _variation(amplitude),
        "Fundamental frequency": [_first_peak(hertz, one) for one in without_mean],
        "Spectral entropy": _entropy(without_mean**2),
    }


def _first_peak(hertz: Floats, amplitude: Floats) -> float:
    peaks, _ = signal.find_peaks(amplitude, height=amplitude.max() * _LOWEST_RELATIVE_PEAK)
    return hertz[peaks[0]] if peaks.size else 0.0


def _moments(hertz: Floats, amplitude: Floats) -> Features:
    weights = ratio(amplitude, amplitude.sum(axis=1, keepdims=True))
    centroid = (hertz * weights).sum(axis=1)
    offset = hertz - centroid[:, None]
    squares = offset**2 * weights
    spread = np.sqrt(squares.sum(axis=1))
    return {
        "Spectral centroid": centroid,
        "Spectral spread": spread,
        "Spectral skewness": ratio((offset * squares).sum(axis=1), spread**3),
        "Spectral kurtosis": ratio((offset**2 * squares).sum(axis=1), spread**4),
    }


def _cumulative_features(hertz: Floats, amplitude: Floats) -> Features:
    running = amplitude.cumsum(axis=1)
    # The two totals differ by rounding, which decides ties, so each is used where TSFEL uses it.
    last, total = running[:, -1:], amplitude.sum(axis=1, keepdims=True)
    line = np.arange(len(hertz)) * (last / max(1, len(hertz) - 1))
    return {
        "Maximum frequency": hertz[(running > 0.95 * last).argmax(axis=1)],
        "Median frequency": hertz[(running > 0.5 * last).argmax(axis=1)],
        "Spectral roll-off": hertz[(running >= 0.95 * total).argmax(axis=1)],
        "Spectral roll-on": hertz[(running >= 0.05 * total).argmax(axis=1)],
        "Spectral distance": (line - running).sum(axis=1),
    }


def _human_range_energy(hertz: Floats, power: Floats) -> Floats:
    start, stop = (np.abs(hertz - edge).argmin() for edge in _HUMAN_RANGE_HZ)
    return ratio(power[:, start:stop].sum(axis=1), power.sum(axis=1))


def _decrease(amplitude: Floats) -> Floats:
    gradients = (amplitude[:, 1:] - amplitude[:, :1]) / np.arange(1, amplitude.shape[1])
    return ratio(gradients.sum(axis=1), amplitude[:, 1:].sum(axis=1))


def _slope(hertz: Floats, amplitude: Floats) -> Floats:
    n_bins, hertz_sum, total = len(hertz), hertz.sum(), amplitude.sum(axis=1)
    covariation = n_bins * (hertz * amplitude).sum(axis=1) - hertz_sum * total
    return ratio(ratio(covariation, total), n_bins * np.sum(hertz**2) - hertz_sum**2)


def _variation(amplitude: Floats) -> Floats:
    lower, upper = amplitude[:, :-1], amplitude[:, 1:]
    sizes = np.sqrt((lower**2).sum(axis=1)) * np.sqrt((upper**2).sum(axis=1))
    return 1 - ratio((lower * upper).sum(axis=1), sizes)


def _entropy(power: Floats) -> Floats:
    shares = ratio(power, power.sum(axis=1, keepdims=True))
    counts = np.count_nonzero(shares, axis=1)
    return np.where(counts > 1, special.entr(shares).sum(axis=1) / np.log(counts), 0.0)
