"""The five wavelet features, from one transform where TSFEL takes five."""

from functools import cache
from typing import Any

import numpy as np
import pywt
import tsfel

from climatorch.features.tsfel.settings import SAMPLING_HZ, WAVELET_LABELS, WAVELET_WIDTHS, Floats


class _SampledOnceWavelet(pywt.ContinuousWavelet):
    """Keeps its curve: sampling it anew is half the cost of transforming a short series."""

    @cache  # noqa: B019 (the one instance lives as long as the module)
    def wavefun(self, *args: Any, **kwargs: Any) -> Any:
        return super().wavefun(*args, **kwargs)


_MEXICAN_HAT = _SampledOnceWavelet("mexh")


def features(series: Floats) -> dict[str, float | dict[str, float]]:
    """Summarise the Mexican hat transform at each width."""
    transform, _ = tsfel.continuous_wavelet_transform(
        series, SAMPLING_HZ, _MEXICAN_HAT, np.array(WAVELET_WIDTHS)
    )
    variance = transform.var(axis=1)
    return {
        "Wavelet absolute mean": _by_frequency(np.abs(transform.mean(axis=1))),
        "Wavelet energy": _by_frequency(np.sqrt(np.mean(transform**2, axis=1))),
        "Wavelet standard deviation": _by_frequency(np.sqrt(variance)),
        "Wavelet variance": _by_frequency(variance),
        # TSFEL gives 0 for any series that sums to exactly 0, as a z-scored one may.
        "Wavelet entropy": _entropy(transform) if series.sum() else 0.0,
    }


def _by_frequency(values: Floats) -> dict[str, float]:
    return dict(zip(WAVELET_LABELS, values, strict=True))


def _entropy(transform: Floats) -> float:
    magnitude = np.abs(transform).sum(axis=1)
    shares = magnitude / magnitude.sum()
    return -np.sum(shares * np.log(shares))
