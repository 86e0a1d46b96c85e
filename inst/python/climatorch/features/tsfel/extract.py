"""Run every feature on series of one length, and put the results in the fixed columns."""

import warnings
from collections.abc import Sequence

import numpy as np

from climatorch.features.tsfel import (
    cepstra,
    periodogram,
    spectrum,
    statistical,
    temporal,
    wavelets,
)
from climatorch.features.tsfel.meanings import MEANINGS
from climatorch.features.tsfel.settings import Floats

_GROUPS = (statistical, temporal, spectrum, periodogram, cepstra, wavelets)


def compute(series: Floats, period: int) -> Floats:
    """The features of one finite series in the order of `MEANINGS`, with NaN where undefined."""
    return compute_many([series], period)[0]


def compute_many(series: Sequence[Floats], period: int) -> Floats:
    """A row for each series. `period` is unused: no TSFEL feature is seasonal."""
    lengths, values = np.array([len(one) for one in series]), np.empty((len(series), len(MEANINGS)))
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        block = np.array([series[row] for row in rows.tolist()], np.float64)
        undefined = np.full(len(rows), np.nan)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            found = {name: one for group in _GROUPS for name, one in group.features(block).items()}
        values[rows] = np.array([found.get(name, undefined) for name in MEANINGS]).T
    return np.where(np.isfinite(values), values, np.nan)
