"""Mel cepstral coefficients, with the filter bank that TSFEL rebuilds for each call built once."""

import numpy as np
from scipy.fft import dct

from climatorch.features.tsfel.settings import CEPSTRAL_COEFFICIENTS, SAMPLING_HZ, Floats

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
_LIFTER = 1 + _LIFTER_LENGTH / 2 * np.sin(np.pi * np.arange(CEPSTRAL_COEFFICIENTS) / _LIFTER_LENGTH)


def coefficients(series: Floats) -> tuple[float, ...]:
    """Return the coefficients of the first 512 points, which are all that TSFEL looks at."""
    cepstrum = dct(_band_decibels(series[:_FFT_POINTS]), norm="ortho")
    kept = cepstrum[1 : CEPSTRAL_COEFFICIENTS + 1]
    return tuple((kept - (kept.mean() + _CENTRING_OFFSET)) * _LIFTER)


def _band_decibels(frame: Floats) -> Floats:
    emphasised = frame.copy()
    emphasised[1:] -= _PRE_EMPHASIS * frame[:-1]
    power = np.abs(np.fft.rfft(emphasised, _FFT_POINTS)) ** 2 / _FFT_POINTS
    band_power = _FILTER_BANK @ power
    band_power[band_power == 0] = np.finfo(float).eps
    return 20 * np.log10(band_power)
