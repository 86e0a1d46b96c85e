"""Features of short stretches of the series: blocks, runs, slopes and moving means."""

import numpy as np

from climatorch.features.kats.numerics import ROUNDING_VARIANCE, Array, Features, variance

WINDOW = 20
RUN_BLOCKS = 10


def window_features(series: Array, centred: Array) -> Features:
    features = {"std1st_der": np.sqrt(variance(np.gradient(series)))}
    if series.size > RUN_BLOCKS:
        features["flat_spots"] = _longest_run(series)
    if series.size >= WINDOW:
        features |= _block_features(centred)
    if series.size >= WINDOW + 2:
        features |= _level_shift(series)
    return features


def _longest_run(series: Array) -> float:
    is_boundary = np.ones(series.size + 1, dtype=bool)
    is_boundary[1:-1] = series[1:] != series[:-1]
    is_boundary[:: series.size // RUN_BLOCKS] = True
    return float(np.diff(np.flatnonzero(is_boundary)).max())


def _block_features(centred: Array) -> Features:
    count = centred.size // WINDOW + 1
    sizes = np.full(count, centred.size // count)
    sizes[: centred.size % count] += 1
    starts = sizes.cumsum() - sizes
    means = np.add.reduceat(centred, starts) / sizes
    variances = np.add.reduceat((centred - means.repeat(sizes)) ** 2, starts) / sizes
    return {"lumpiness": variance(variances), "stability": variance(means)}


def _level_shift(series: Array) -> Features:
    # Rounded readings often tie for the largest shift. Summing each window from left to
    # right breaks the tie as Kats does.
    totals = np.zeros(series.size - WINDOW + 1)
    for offset in range(WINDOW):
        totals += series[offset : offset + totals.size]
    shifts = np.abs(np.diff(totals / WINDOW))
    position = shifts.argmax()
    features = {"level_shift_size": shifts[position]}
    if shifts[position] ** 2 > ROUNDING_VARIANCE:
        features["level_shift_idx"] = float(position)
    return features
