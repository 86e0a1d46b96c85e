"""Finding the cases that are copies of each other, up to rounding."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SKETCH_WIDTH = 8
# Distances, as shares of the usual one between cases: that of float32, and that of few decimals.
EXACT, ROUNDED = 1e-5, 0.01
# Short cases lie that close by chance. So do many in a crowd, while copies are few.
FEWEST_VALUES, MOST_COPIES = 16, 8
NEIGHBOURS = 4


def sketches(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Random projections of each case's rows of `values`, which keep distances between cases."""
    lengths = np.diff(offsets)
    steps = np.arange(len(values)) - np.repeat(offsets[:-1], lengths)
    rng, found = np.random.default_rng(0), np.zeros((len(lengths), SKETCH_WIDTH))
    for column in values.T:
        # Unlike a mean, these do not depend on the order of the rows.
        least, low, middle, high, most = np.quantile(
            column[~np.isnan(column)], (0, 0.1, 0.5, 0.9, 1)
        )
        column = np.nan_to_num((column - middle) / (high - low or most - least or 1))
        cases = sparse.csr_array((column, steps, offsets), (len(lengths), lengths.max()))
        found += cases @ rng.standard_normal((lengths.max(), SKETCH_WIDTH))
    return found


def twin_sets(sketches: np.ndarray, n_values: float) -> np.ndarray:
    """A code for each case, shared by its copies."""
    distinct, codes = np.unique(sketches, axis=0, return_inverse=True)
    if len(distinct) < 3:
        return codes.ravel()
    usual = np.median(np.linalg.norm(distinct - np.median(distinct, axis=0), axis=1))
    distances, nearest = KDTree(distinct).query(
        distinct, NEIGHBOURS, distance_upper_bound=ROUNDED * usual
    )

    def joined(is_near: np.ndarray) -> np.ndarray:
        links = (np.ones(is_near.sum()), (np.nonzero(is_near)[0], nearest[is_near]))
        return connected_components(sparse.coo_array(links, shape=(len(distinct),) * 2), False)[1]

    exact, rounded = joined(distances <= EXACT * usual), joined(np.isfinite(distances))
    is_copy = (np.bincount(rounded)[rounded] <= MOST_COPIES) & (n_values >= FEWEST_VALUES)
    return np.where(is_copy, rounded, -1 - exact)[codes.ravel()]
