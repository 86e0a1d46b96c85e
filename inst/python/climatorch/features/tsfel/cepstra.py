"""Cepstral coefficients: on the mel scale, and of a linear prediction."""

import numpy as np
from scipy.fft import dct

from climatorch.features.tsfel.settings import (
    CEPSTRAL_COEFFICIENTS,
    SAMPLING_HZ,
    Features,
    Floats,
    numbered,
)

_FFT_POINTS = 512
_FILTERS = 40
_PRE_EMPHASIS = 0.97
_LIFTER_LENGTH = 22
_MEL_BREAK_HZ = 700
_CENTRING_OFFSET = 1e-8


def _filter_bank() -> Floats:
    """Triangles of equal area, evenly spaced on the mel scale; shape (filters, bins)."""
    growth = np.geomspace(1, 1 + SAMPLING_HZ / 2 / _MEL_BREAK_HZ, _FILTERS + 2)
    corner_hertz = _MEL_BREAK_HZ * (growth - 1)
    corner_bins = np.floor(corner_hertz * (_FFT_POINTS + 1) / SAMPLING_HZ)
    heights = 2 / (corner_hertz[2:] - corner_hertz[:-2])
    bins = np.arange(_FFT_POINTS // 2 + 1)
    return np.array(
        [
            np.interp(bins, corner_bins[first : first + 3], [0, height, 0])
            for first, height in enumerate(heights)
        ]
    )


_FILTER_BANK = _filter_bank()
_LAGS = np.abs(np.subtract.outer(*[np.arange(CEPSTRAL_COEFFICIENTS - 1)] * 2))
_LIFTER = 1 + _LIFTER_LENGTH / 2 * np.sin(np.pi * np.arange(CEPSTRAL_COEFFICIENTS) / _LIFTER_LENGTH)


def features(block: Floats) -> Features:
    """TSFEL's mel coefficients are of the first 512 points alone."""
    cepstrum = dct(_band_decibels(block[:, :_FFT_POINTS]), norm="ortho")
    kept = cepstrum[:, 1 : CEPSTRAL_COEFFICIENTS + 1]
    found = numbered(
        "MFCC", (kept - (kept.mean(axis=1, keepdims=True) + _CENTRING_OFFSET)) * _LIFTER
    )
    if block.shape[1] < CEPSTRAL_COEFFICIENTS:
        return found
    predictors = np.array([_predictor(one) for one in block])
    cepstrum = np.abs(np.fft.ifft(np.log(np.abs(np.fft.fft(predictors)) ** 2)))
    return found | numbered("LPCC", np.where(predictors.sum(axis=1, keepdims=True), cepstrum, 0))


def _band_decibels(frames: Floats) -> Floats:
    emphasised = frames.copy()
    emphasised[:, 1:] -= _PRE_EMPHASIS * frames[:, :-1]
    power = np.abs(np.fft.rfft(emphasised, _FFT_POINTS)) ** 2 / _FFT_POINTS
    # One product for each series, so that its rounding does not depend on the others.
    band_power = (_FILTER_BANK @ power[..., None])[..., 0]
    band_power[band_power == 0] = np.finfo(float).eps
    return 20 * np.log10(band_power)


def _predictor(series: Floats) -> Floats:
    """From the Yule-Walker equations, whose sums TSFEL rounds to single precision."""
    padded = np.append(series, np.zeros(CEPSTRAL_COEFFICIENTS - 1))
    sums = np.correlate(padded, series).astype(np.float32).astype(float)
    if not (matrix := sums[_LAGS]).sum():
        return np.zeros(CEPSTRAL_COEFFICIENTS)
    try:
        return np.append(1.0, np.linalg.inv(matrix) @ -sums[1:])
    except np.linalg.LinAlgError:
        return np.full(CEPSTRAL_COEFFICIENTS, np.nan)
