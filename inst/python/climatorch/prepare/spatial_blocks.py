"""Blocks of the Earth's surface, for holding neighbours out together."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import number
from climatorch.core.errors import InputError

KM_PER_DEGREE = 111.2


def spatial_blocks(lon: Any, lat: Any, size_km: float = 200) -> np.ndarray:
    """Name the block of the Earth's surface that each place lies in, to hold neighbours out.

    Parameters
    ----------
    lon, lat : array-like of shape (n_places,)
        Degrees east (-180 to 180, or 0 to 360) and north.
    size_km : float
        The side of a block. Blocks keep about this size at every latitude.

    Returns
    -------
    ndarray of shape (n_places,)
        Block names, for `groups`. A place has the same block in any data set.
    """
    size = number(size_km, "size_km", low=0.001) / KM_PER_DEGREE
    lon, lat = _degrees(lon, "lon", -180, 360), _degrees(lat, "lat", -90, 90)
    if len(lon) != len(lat):
        raise InputError(f"`lon` has {len(lon)} values, but `lat` has {len(lat)}.")
    row = np.floor((lat + 90) / size).astype(np.int64)
    around = np.maximum(1, np.rint(360 * np.cos(np.radians((row + 0.5) * size - 90)) / size))
    place = np.floor(lon % 360 / 360 * around).astype(np.int64)
    codes, blocks = pd.factorize(row << 32 | place)
    return np.array([f"block_{block >> 32}_{block & 0xFFFFFFFF}" for block in blocks])[codes]


def _degrees(values: Any, name: str, low: int, high: int) -> np.ndarray:
    degrees = np.atleast_1d(values)
    if degrees.dtype.kind not in "iuf":
        raise InputError(f"`{name}` must be numeric degrees, not '{degrees[0]}'.")
    if (wrong := ~((degrees >= low) & (degrees <= high))).any():
        raise InputError(f"`{name}` must lie from {low} to {high}, but holds {degrees[wrong][0]}.")
    return degrees.astype(float)
