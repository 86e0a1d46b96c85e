"""Run the feature groups on one series and put their values in order."""

import numpy as np

from climatorch.features.kats.autocorrelation import autocorrelation_features
from climatorch.features.kats.distribution import distribution_features
from climatorch.features.kats.meanings import MEANINGS
from climatorch.features.kats.numerics import Array, Features, is_flat, mean, variance
from climatorch.features.kats.smoothing import holt_features, holt_winters_features
from climatorch.features.kats.stationarity import stationarity_features
from climatorch.features.kats.stl import stl_features
from climatorch.features.kats.windows import window_features

MIN_LENGTH = 5

# The power of the series' unit that a feature carries. The others have no unit.
_UNIT_POWERS = {
    "mean": 1,
    "var": 2,
    "lumpiness": 4,
    "stability": 2,
    "std1st_der": 1,
    "histogram_mode": 1,
    "spikiness": 4,
    "level_shift_size": 1,
}
_ORDERED_UNIT_POWERS = np.array([_UNIT_POWERS.get(name, 0) for name in MEANINGS], dtype=np.intc)


def compute(series: Array, period: int) -> Array:
    """The features of one finite series in the order of `MEANINGS`, with NaN where undefined."""
    with np.errstate(all="ignore"):
        # Scaling by a power of two is exact, and keeps fourth powers from overflowing.
        _, exponent = np.frexp(np.abs(series).max())
        features = _defined_features(np.ldexp(series, -exponent), int(period))
        values = np.array([features.get(name, np.nan) for name in MEANINGS])
        values = np.ldexp(values, exponent * _ORDERED_UNIT_POWERS)
    values[np.isinf(values)] = np.nan
    return values


def _defined_features(series: Array, period: int) -> Features:
    # Rounding can put the mean of a constant series beside its value.
    centre = min(max(mean(series), series.min()), series.max())
    centred = series - centre
    features = {"length": float(series.size), "mean": centre}
    if series.size > 1:
        features["var"] = variance(centred)
    if series.size < MIN_LENGTH:
        return features
    features |= distribution_features(series, centre) | window_features(series, centred)
    if is_flat(centred):
        return features
    return (
        features
        | stationarity_features(series, centred)
        | autocorrelation_features(centred, period)
        | stl_features(centred, period)
        | holt_features(centred)
        | holt_winters_features(series, period)
    )
