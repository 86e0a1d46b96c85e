"""The features of the series' course in time."""

import numpy as np
from scipy import fft, ndimage

from climatorch.features.tsfel.settings import SAMPLING_HZ, Features, Floats, ratio

_NEIGHBOURS = 10


def features(block: Floats) -> Features:
    changes, times = np.diff(block), np.arange(block.shape[1]) / SAMPLING_HZ
    sizes, energy = np.abs(changes), block**2
    steps = np.arange(block.shape[1]) - (block.shape[1] - 1) / 2
    centred = block - block.mean(axis=1, keepdims=True)
    return {
        "Area under the curve": (np.diff(times) / 2 * np.abs(block[:, 1:] + block[:, :-1])).sum(1),
        "Autocorrelation": np.where(sizes.any(axis=1), _decorrelation_lag(centred), 1),
        "Centroid": ratio((times * energy).sum(axis=1), energy.sum(axis=1)),
        "Mean absolute diff": sizes.mean(axis=1),
        "Mean diff": changes.mean(axis=1),
        "Median absolute diff": np.median(sizes, axis=1),
        "Median diff": np.median(changes, axis=1),
        "Negative turning points": n_peaks(-block),
        "Neighbourhood peaks": _n_wide_peaks(block),
        "Positive turning points": n_peaks(block),
        "Signal distance": np.sqrt(1 + changes**2).sum(axis=1),
        "Slope": (centred * steps).sum(axis=1) / (steps**2).sum(),
        "Sum absolute diff": sizes.sum(axis=1),
        "Zero crossing rate": np.count_nonzero(np.diff(np.sign(block)), axis=1),
    }


def n_peaks(block: Floats) -> np.ndarray:
    inner = block[:, 1:-1]
    return ((inner > block[:, :-2]) & (inner > block[:, 2:])).sum(axis=1)


def _n_wide_peaks(block: Floats) -> np.ndarray:
    others = np.arange(2 * _NEIGHBOURS + 1) != _NEIGHBOURS
    is_peak = block > ndimage.maximum_filter(block, footprint=others[None])
    return is_peak[:, _NEIGHBOURS:-_NEIGHBOURS].sum(axis=1)


def _decorrelation_lag(centred: Floats) -> np.ndarray:
    """The first at which the adjusted autocorrelation is under 1/e, up to a third of the length."""
    length, size = centred.shape[1], fft.next_fast_len(2 * centred.shape[1], real=True)
    products = fft.irfft(np.abs(fft.rfft(centred, size)) ** 2, size)[:, : length // 3 + 1]
    covariances = products / (length - np.arange(products.shape[1]))
    is_low = covariances / covariances[:, :1] < np.exp(-1)
    return np.where(is_low.any(axis=1), is_low.argmax(axis=1), np.nan)
