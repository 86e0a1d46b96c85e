"""The five wavelet features, from one transform where TSFEL takes five."""

from functools import cache
from typing import Any

import numpy as np
import pywt

from climatorch.features.tsfel.settings import (
    WAVELET_LABELS,
    WAVELET_WIDTHS,
    Features,
    Floats,
    numbered,
)


class _SampledOnceWavelet(pywt.ContinuousWavelet):
    """Keeps its curve: sampling it anew is half the cost of transforming a short series."""

    @cache  # noqa: B019 (the one instance lives as long as the module)
    def wavefun(self, *args: Any, **kwargs: Any) -> Any:
        return super().wavefun(*args, **kwargs)


_MEXICAN_HAT = _SampledOnceWavelet("mexh")


def features(block: Floats) -> Features:
    """Summarise the Mexican hat transform at each width."""
    transform = pywt.cwt(block, np.array(WAVELET_WIDTHS), _MEXICAN_HAT)[0].swapaxes(0, 1)
    variance, magnitude = transform.var(axis=2), np.ascontiguousarray(np.abs(transform).sum(axis=2))
    shares = magnitude / magnitude.sum(axis=1, keepdims=True)
    by_width = {
        "Wavelet absolute mean": np.abs(transform.mean(axis=2)),
        "Wavelet energy": np.sqrt((transform**2).mean(axis=2)),
        "Wavelet standard deviation": np.sqrt(variance),
        "Wavelet variance": variance,
    }
    # TSFEL gives 0 for any series that sums to exactly 0, as a z-scored one may.
    found = {"Wavelet entropy": np.where(block.sum(axis=1), -(shares * np.log(shares)).sum(1), 0)}
    for name, values in by_width.items():
        found |= numbered(name, values, WAVELET_LABELS)
    return found
