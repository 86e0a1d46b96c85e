"""Filling the gaps of many series in one pass, as a cloudy scene needs."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def fill_in_place(
    values: np.ndarray, offsets: np.ndarray, times: np.ndarray, most_missing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Interpolate linearly, in `times` if the series share any, and else in steps.

    Returns each series' first step with a value, its length up to the last, and the values filled.
    The length is 0 where more than the share `most_missing` of a variable is missing.
    """
    first, lengths, filled = np.zeros((3, len(offsets) - 1), np.int64)
    for case in range(len(first)):
        series = values[offsets[case] : offsets[case + 1]]
        start, stop = 0, len(series)
        while start < stop and _is_empty(series, start):
            start += 1
        while start < stop and _is_empty(series, stop - 1):
            stop -= 1
        first[case], lengths[case] = start, stop - start
        for variable in range(series.shape[1]):
            n_filled = _fill(series, variable, start, stop, times)
            filled[case] += n_filled
            if n_filled > most_missing * (stop - start) or n_filled == stop - start:
                first[case] = lengths[case] = filled[case] = 0
                break
    return first, lengths, filled


@numba.njit(cache=True, nogil=True, inline="always")
def _is_empty(series: np.ndarray, step: int) -> bool:
    n_known = 0
    for variable in range(series.shape[1]):
        n_known += not np.isnan(series[step, variable])
    return n_known == 0


@numba.njit(cache=True, nogil=True, inline="always")
def _fill(series: np.ndarray, variable: int, start: int, stop: int, times: np.ndarray) -> int:
    """Beyond a variable's own first and last value, those are held."""
    before, n_filled = -1, 0
    for after in range(start, stop + 1):
        if after < stop and np.isnan(series[after, variable]):
            continue
        for step in range(max(before + 1, start), after):
            n_filled += 1
            if before < 0 or after == stop:
                series[step, variable] = series[
                    min(after, stop - 1) if before < 0 else before, variable
                ]
                continue
            low, high = series[before, variable], series[after, variable]
            if len(times):
                share = (times[step] - times[before]) / (times[after] - times[before])
            else:
                share = (step - before) / (after - before)
            series[step, variable] = low + share * (high - low)
        before = after
    return n_filled
