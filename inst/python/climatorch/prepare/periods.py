"""The cycles in a series, from its spectrum."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from climatorch.core.checks import whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.io.long_table import LongTable

MIN_STEPS = 12
MIN_CYCLES = 2
# Padding locates a peak between the plain Fourier frequencies.
PADDING = 8
MAX_PADDED_STEPS = 2**22
PLOTTED_POINTS = 1500
FALSE_ALARM_RATE = 0.01
BACKGROUND_WIDTH = 31


@dataclass(frozen=True, repr=False)
class Periods:
    """`periods` holds the cycles, strongest first, and `spectrum` the curve that `plot` draws.

    Both have `period` (in steps), `days` (where the index has dates) and `amplitude`.
    """

    periods: pd.DataFrame
    spectrum: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"periods": self.periods, "spectrum": self.spectrum}

    def __repr__(self) -> str:
        return repr(self.periods)


def find_periods(
    data: Any,
    value: Hashable,
    index: Hashable,
    key: Any = None,
    n: int = 5,
    missing_codes: Any = None,
) -> Periods:
    """Find the strongest cycles that stand clear of the background noise.

    Each series is detrended, gaps add nothing, and the spectra of several series are averaged.

    Parameters
    ----------
    data : data frame
    value, index, key : column names
    n : int
        The most cycles to return.
    missing_codes : as in `Forecaster`
    """
    table = LongTable(data, key, missing_codes)
    with reported_notes() as notes:
        panel = table.panel([value], index, notes)
        usable = np.array([np.isfinite(one).sum() >= MIN_STEPS for one in panel])
        if not usable.any():
            raise InputError(f"Finding periods needs at least {MIN_STEPS} values of '{value}'.")
        notes.add((~usable).sum(), "series", "left out for being too short", panel.ids[~usable])
    length = int(panel.lengths.max())
    size = scipy.fft.next_fast_len(max(length, min(PADDING * length, MAX_PADDED_STEPS)))
    power = sum(_power(one[:, 0], size) for one, kept in zip(panel, usable, strict=True) if kept)
    first = int(np.ceil(MIN_CYCLES * size / length))
    amplitude = np.sqrt(np.asarray(power) / usable.sum())
    peaks = _clear_peaks(amplitude, size / length)
    peaks = peaks[peaks >= first][: whole_number(n, "n")]
    edges = np.unique(np.geomspace(first, len(amplitude), PLOTTED_POINTS).astype(int))
    drawn = [a + amplitude[a:b].argmax() for a, b in itertools.pairwise(edges)]
    days = table.placement(index).axis.step_in_days()

    def described(bins: np.ndarray) -> pd.DataFrame:
        steps = size / bins
        return pd.DataFrame({"period": steps, "days": steps * days, "amplitude": amplitude[bins]})

    spectrum = np.union1d(drawn, peaks)
    return Periods(described(peaks), described(spectrum).assign(is_peak=np.isin(spectrum, peaks)))


def _power(values: np.ndarray, size: int) -> np.ndarray:
    """Squared amplitude, tapered so that a strong cycle grows no false neighbours."""
    steps = np.flatnonzero(~np.isnan(values))
    trend = np.polynomial.Polynomial.fit(steps, values[steps], 1)
    taper = scipy.signal.get_window("blackmanharris", len(values))[steps]
    tapered = np.zeros(len(values))
    tapered[steps] = (values[steps] - trend(steps)) * taper
    return np.abs(2 * scipy.fft.rfft(tapered, size) / taper.sum()) ** 2


def _clear_peaks(amplitude: np.ndarray, bins_per_frequency: float) -> np.ndarray:
    """Peaks, strongest first, that noise at the local level would reach once in 100 spectra."""
    stride = max(1, round(bins_per_frequency))
    coarse = scipy.ndimage.median_filter(
        amplitude[::stride], BACKGROUND_WIDTH * 2 + 1, mode="mirror"
    )
    background = np.repeat(np.maximum(coarse, amplitude.max() * 1e-3), stride)[: len(amplitude)]
    # Noise power is exponential; the margin covers the error of its estimated median.
    factor = 1.3 * np.sqrt(np.log(len(coarse) / FALSE_ALARM_RATE) / np.log(2))
    peaks = scipy.signal.find_peaks(np.append(amplitude, 0), distance=4 * stride)[0]
    peaks = peaks[amplitude[peaks] > factor * background[peaks]]
    return peaks[np.argsort(-amplitude[peaks])]
