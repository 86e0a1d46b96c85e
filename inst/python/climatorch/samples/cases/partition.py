"""Dealing cases into parts, with each class in proportion and each cluster on one side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components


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
    for cluster in rng.permutation(len(counts)):
        fullness = ((held + counts[cluster] / 2) / wanted) @ counts[cluster]
        # The last term breaks ties between equal shares in favour of the emptier part.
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
