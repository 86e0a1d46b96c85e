"""The features of the Welch periodogram, and of the spectrogram."""

import numpy as np
from scipy import signal

from climatorch.features.tsfel.settings import (
    SAMPLING_HZ,
    SPECTROGRAM_BINS,
    Features,
    Floats,
    frequency_label,
    numbered,
)

_POWER_SHARE = 0.95


def features(block: Floats) -> Features:
    spread, length = block.std(axis=1, keepdims=True), block.shape[1]
    hertz, power = signal.welch(block / np.where(spread, spread, 1), SAMPLING_HZ, nperseg=length)
    found = {"Max power spectrum": power.max(axis=1), "Power bandwidth": _bandwidth(hertz, power)}
    if length > 1:
        segment = 2 * min(SPECTROGRAM_BINS - 1, length // 2)
        hertz, _, powers = signal.spectrogram(block, SAMPLING_HZ, nperseg=segment)
        means = np.ascontiguousarray(powers).mean(axis=2)
        found |= numbered("Spectrogram mean coefficient", means, map(frequency_label, hertz))
    return found


def _bandwidth(hertz: Floats, power: Floats) -> Floats:
    from_below, from_above = power.cumsum(axis=1), power[:, ::-1].cumsum(axis=1)
    enough = _POWER_SHARE * from_below[:, -1:]
    upper = hertz[(from_below >= enough).argmax(axis=1)]
    lower = hertz[::-1][(from_above >= enough).argmax(axis=1)]
    return np.where(from_below[:, -1], np.abs(upper - lower), 0.0)
