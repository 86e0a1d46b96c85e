"""The values of TSFEL's default configuration that the columns depend on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# A value for each series, by the feature's name.
Features = dict[str, Any]

# TSFEL and theft assume this rate, whatever the series' true time step.
SAMPLING_HZ = 100
ECDF_POINTS = 10
ECDF_SHARES = (0.2, 0.8)
CEPSTRAL_COEFFICIENTS = 12
SPECTROGRAM_BINS = 32
WAVELET_WIDTHS = range(1, 10)


def frequency_label(hertz: float) -> str:
    """Spell a frequency as it appears in TSFEL's column names."""
    return f"{np.round(hertz, 2)}Hz"


SPECTROGRAM_LABELS = [
    frequency_label(hertz) for hertz in np.linspace(0, SAMPLING_HZ / 2, SPECTROGRAM_BINS)
]
# The Mexican hat of width 1 is centred on a quarter of a cycle for each step.
WAVELET_LABELS = [frequency_label(SAMPLING_HZ / 4 / width) for width in WAVELET_WIDTHS]


def numbered(name: str, values: Any, labels: Any = None) -> Features:
    """A feature for each column of `values`."""
    labels = range(values.shape[1]) if labels is None else labels
    return {f"{name}_{label}": column for label, column in zip(labels, values.T, strict=True)}


def ratio(numerator: Any, denominator: Any) -> Any:
    """TSFEL gives 0 where there is nothing to divide by."""
    return np.where(denominator != 0, numerator / denominator, 0.0)
