"""The features of the values, whatever their order."""

import numpy as np
from scipy import stats

from climatorch.features.tsfel.settings import (
    ECDF_POINTS,
    ECDF_SHARES,
    SAMPLING_HZ,
    Features,
    Floats,
    numbered,
)


def features(block: Floats) -> Features:
    ordered, length = np.sort(block), block.shape[1]
    mean, median, energy = block.mean(axis=1), np.median(ordered, axis=1), (block**2).sum(axis=1)
    lower, upper = np.percentile(ordered, [25, 75], axis=1)
    return _percentiles(block, ordered) | {
        "Absolute energy": energy,
        "Average power": energy / ((length - 1) / SAMPLING_HZ),
        "Entropy": [_entropy(one) for one in ordered],
        "Histogram mode": [_histogram_mode(one) for one in ordered],
        "Interquartile range": upper - lower,
        "Kurtosis": stats.kurtosis(block, axis=1),
        "Max": ordered[:, -1],
        "Mean": mean,
        "Mean absolute deviation": np.abs(block - mean[:, None]).mean(axis=1),
        "Median": median,
        "Median absolute deviation": np.median(np.abs(block - median[:, None]), axis=1),
        "Min": ordered[:, 0],
        "Peak to peak distance": ordered[:, -1] - ordered[:, 0],
        "Root mean square": np.sqrt(energy / length),
        "Skewness": stats.skew(block, axis=1),
        "Standard deviation": block.std(axis=1),
        "Variance": block.var(axis=1),
    }


def _percentiles(block: Floats, ordered: Floats) -> Features:
    shares = np.arange(1, block.shape[1] + 1) / block.shape[1]
    found = numbered("ECDF", np.tile(shares[:ECDF_POINTS], (len(block), 1)))
    # TSFEL takes any series whose changes cancel for a constant, and gives its first value.
    is_level = np.diff(block).sum(axis=1) == 0
    for at, share in enumerate(ECDF_SHARES):
        count = np.count_nonzero(shares <= share)
        value = ordered[:, count - 1] if count else np.nan
        found[f"ECDF Percentile_{at}"] = np.where(is_level, block[:, 0], value)
        found[f"ECDF Percentile Count_{at}"] = np.where(is_level, block[:, 0], count)
    return found


def _entropy(ordered: Floats) -> float:
    """Of the distinct values. TSFEL gives 0 for two points."""
    ends = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    shares = np.diff(np.concatenate([[0], ends, [len(ordered)]])) / len(ordered)
    return 0.0 if len(ordered) == 2 else -(shares * np.log2(shares)).sum() / np.log2(len(ordered))


def _histogram_mode(ordered: Floats) -> float:
    low, high = ordered[0], ordered[-1]
    edges = np.linspace(*((low - 0.5, high + 0.5) if low == high else (low, high)), 11)
    if not (edges[1:] > edges[:-1]).all():
        return np.nan
    before = np.append(ordered.searchsorted(edges[:-1]), len(ordered))
    fullest = (before[1:] - before[:-1]).argmax()
    return (edges[fullest] + edges[fullest + 1]) / 2
