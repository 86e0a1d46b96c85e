"""Empirical orthogonal functions (EOFs): the leading patterns of a set of maps."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from climatorch.linear.affine import Affine

MAX_MAPS = 5000
TINY = 1e-12


def leading_eofs(rows: np.ndarray, cell_weights: np.ndarray, count: int) -> Affine:
    """The map from (maps, cells) to scores, of which the first has a variance of one."""
    sample = rows[:: -(-len(rows) // MAX_MAPS)]
    centre, count = sample.mean(axis=0), min(count, *sample.shape)
    weighted = (sample - centre) * cell_weights
    _, sizes, directions = randomized_svd(weighted, count, n_iter=4, random_state=0)
    # Scores keep their own variances, so that one penalty shrinks the faint patterns most.
    weights = (directions * cell_weights).T * np.float32(np.sqrt(len(sample)) / max(sizes[0], TINY))
    return Affine(weights, -centre @ weights)
