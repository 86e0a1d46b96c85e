"""Run every feature on one series and put the results in the fixed columns."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from climatorch.features.tsfel import direct, mel, periodogram, spectrum, wavelets
from climatorch.features.tsfel.meanings import MEANINGS
from climatorch.features.tsfel.settings import Floats

_SINGLE_FEATURES = {**direct.FEATURES, "MFCC": mel.coefficients}
_FEATURE_GROUPS = (
    spectrum.features,
    spectrum.centred_features,
    periodogram.features,
    wavelets.features,
)


def compute(series: Floats, period: int) -> Floats:
    """Compute TSFEL's default features of one finite series.

    Parameters
    ----------
    series : ndarray of shape (n_timepoints,)
    period : int
        Unused: no TSFEL feature is seasonal.

    Returns
    -------
    ndarray of shape (n_features,)
        In the order of `MEANINGS`, with NaN for what the series does not define.
    """
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        found = dict(column for result in _results(series) for column in _columns(*result))
    values = np.array([found.get(name) for name in MEANINGS], dtype=np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def _results(series: Floats) -> Iterator[tuple[str, Any]]:
    for name, feature in _SINGLE_FEATURES.items():
        # How TSFEL turns down a series that is too short, or whose equations are singular.
        with suppress(ValueError, IndexError):
            yield name, feature(series)
    for group in _FEATURE_GROUPS:
        yield from group(series).items()


def _columns(name: str, result: Any) -> list[tuple[str, float | None]]:
    if isinstance(result, tuple):
        result = dict(enumerate(result))
    if isinstance(result, dict):
        return [(f"{name}_{suffix}", value) for suffix, value in result.items()]
    return [(name, result)]
