"""Features of where the values lie: against the mean, the median and a histogram."""

import numpy as np

from climatorch.features.kats.numerics import Array, Features

HISTOGRAM_BINS = 10


def distribution_features(series: Array, centre: float) -> Features:
    ordered = np.sort(series)
    median = (ordered[(series.size - 1) // 2] + ordered[series.size // 2]) / 2
    return {
        "crossing_points": _crossings(series, median),
        "binarize_mean": float(np.count_nonzero(series > centre) / series.size),
        "histogram_mode": _histogram_mode(ordered),
    }


def _crossings(series: Array, level: float) -> float:
    sides = np.sign(series - level)
    return float(np.count_nonzero((sides[1:] != sides[:-1]) & (sides[1:] != 0)))


def _histogram_mode(ordered: Array) -> float:
    # np.histogram raises an error when the range is only a few rounding steps wide.
    width = (ordered[-1] - ordered[0]) / HISTOGRAM_BINS
    lower_edges = np.arange(HISTOGRAM_BINS) * width + ordered[0]
    counts = np.diff(ordered.searchsorted(lower_edges), append=ordered.size)
    return lower_edges[counts.argmax()]
