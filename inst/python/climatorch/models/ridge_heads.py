"""Linear heads solved exactly, with each training case's score from a fit that never saw it."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

# For rows of about unit length.
PENALTIES = 10.0 ** torch.linspace(-3, 1, 9, dtype=torch.float64)


def leave_clusters_out(
    gram: Tensor, targets: Tensor, clusters: np.ndarray
) -> tuple[Tensor, Tensor]:
    """Return each case's coefficients, and its scores with its whole cluster left out.

    One eigendecomposition serves every penalty and every cluster.
    """
    sizes, axes = torch.linalg.eigh(gram.double())
    inverses = 1 / (sizes.clamp(min=0) + PENALTIES[:, None])
    coefficients = axes @ (inverses[..., None] * (axes.T @ targets))
    errors = coefficients / (inverses @ axes.square().T)[..., None]
    for cluster in np.flatnonzero(np.bincount(clusters) > 1):
        rows = torch.from_numpy(np.flatnonzero(clusters == cluster))
        block = (axes[rows] * inverses[:, None]) @ axes[rows].T
        errors[:, rows] = torch.linalg.solve(block, coefficients[:, rows])
    best = errors.square().sum((1, 2)).argmin()
    return coefficients[best], targets - errors[best]


def hold_some_out(
    chunks: Iterable[tuple[Tensor, Tensor]], held: Tensor, held_targets: Tensor
) -> tuple[Tensor, Tensor]:
    """For more cases than fit in memory: return weights from all, and the held cases' scores."""
    gram = torch.zeros(held.shape[1], held.shape[1], dtype=torch.float64)
    moments = gram.new_zeros(held.shape[1], held_targets.shape[1])
    for features, targets in chunks:
        gram += _cross_products(features)
        moments += features.T @ targets.float()
    sizes, axes = torch.linalg.eigh(gram)
    sizes = sizes.clamp(min=0)
    scores = (held.double() @ axes) @ ((axes.T @ moments) / (sizes + PENALTIES[:, None])[..., None])
    best = (scores - held_targets).square().sum((1, 2)).argmin()
    gram += _cross_products(held)
    gram.diagonal().add_(PENALTIES[best])
    return torch.linalg.solve(gram, moments + held.T @ held_targets.float()), scores[best]


def _cross_products(features: Tensor) -> Tensor:
    """numpy knows that the product is symmetric, and does half the work."""
    values = features.numpy()
    return torch.from_numpy(values.T @ values)
