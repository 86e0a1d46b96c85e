"""The two features of the Welch periodogram, which TSFEL estimates once for each."""

import numpy as np
from scipy.signal import welch

from climatorch.features.tsfel.settings import SAMPLING_HZ, Floats

_POWER_SHARE = 0.95


def features(series: Floats) -> dict[str, float]:
    """Describe the periodogram of the series scaled to unit variance."""
    hertz, power = welch(series / (series.std() or 1.0), SAMPLING_HZ, nperseg=len(series))
    return {"Max power spectrum": power.max(), "Power bandwidth": _bandwidth(hertz, power)}


def _bandwidth(hertz: Floats, power: Floats) -> float:
    from_below, from_above = power.cumsum(), power[::-1].cumsum()
    if not from_below[-1]:
        return 0.0
    enough = _POWER_SHARE * from_below[-1]
    upper = hertz[np.argmax(from_below >= enough)]
    lower = hertz[::-1][np.argmax(from_above >= enough)]
    return abs(upper - lower)
