"""Splits that keep each class in proportion and each cluster of cases on one side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from climatorch.core.checks import number
from climatorch.core.errors import InputError

KM_PER_DEGREE = 111.2


def clusters_of(*groupings: Any) -> np.ndarray:
    """Join the cases that share a value in any of the groupings. None is skipped."""
    codes = [pd.factorize(np.asarray(values))[0] for values in groupings if values is not None]
    cases = np.arange(len(codes[0]))
    firsts = np.concatenate([np.unique(code, return_index=True)[1][code] for code in codes])
    links = (np.ones(len(firsts)), (np.tile(cases, len(codes)), firsts))
    return connected_components(sparse.coo_array(links, shape=(len(cases),) * 2), False)[1]


def assign_parts(
    labels: np.ndarray, clusters: np.ndarray, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Deal whole clusters, in random order, to the part that most lacks their classes.

    Returns each case's part. The first member of each class goes to the largest part, so with a
    training share above a half, every class is trained on.
    """
    clusters, labels = pd.factorize(clusters)[0], np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((clusters.max() + 1, labels.max() + 1))
    np.add.at(counts, (clusters, labels), 1)
    wanted = np.outer(shares, counts.sum(axis=0))
    held, parts = np.zeros_like(wanted), np.empty(len(counts), dtype=int)
    # The last term breaks ties between equal shares in favour of the emptier part.
    for cluster in rng.permutation(len(counts)):
        fullness = ((held + counts[cluster] / 2) / wanted) @ counts[cluster]
        parts[cluster] = np.argmin(fullness + 1e-9 * held.sum(axis=1))
        held[parts[cluster]] += counts[cluster]
    return parts[clusters]


def hold_out(
    labels: np.ndarray, clusters: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark about `share` of the cases, leaving every class some to train on. May mark none."""
    held = assign_parts(labels, clusters, [1 - share, share], rng) == 1
    for label in np.setdiff1d(labels[held], labels[~held]):
        held[clusters == clusters[labels == label][0]] = False
    if held.any():
        return held
    # Too few cases for any class to earn a place: take one cluster that can be spared.
    for cluster in rng.permutation(np.unique(clusters)):
        if np.isin(labels[clusters == cluster], labels[clusters != cluster]).all():
            return clusters == cluster
    return held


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
