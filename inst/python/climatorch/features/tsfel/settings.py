"""The values of TSFEL's default configuration that the columns depend on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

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
