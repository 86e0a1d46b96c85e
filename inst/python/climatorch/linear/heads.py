"""A ridge head on many features, linear or through a kernel, with its held-out scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import Moments, Ridge, RidgePath, ridge_by_clusters
from climatorch.samples.scaling import Scaler

CASES_PER_CHUNK = 2000
MAX_LANDMARKS = 1000
# Features of scaled series that vary less than this hold rounding error.
SMALLEST_SPREAD = 1e-5


@storable("kernel")
@dataclass(frozen=True)
class Kernel:
    """Likeness to each landmark: exp(-rate * distance). Gaussian if `is_squared`, else Laplacian.

    Until it has landmarks, `rate` counts in units of the mean distance between cases.
    """

    is_squared: bool
    rate: float
    landmarks: Any = None

    def distances(self, features: np.ndarray) -> np.ndarray:
        rows, landmarks = torch.from_numpy(features), torch.tensor(self.landmarks)
        if self.is_squared:
            return torch.cdist(rows.double(), landmarks.double()).square().float().numpy()
        # In pieces, because Ctrl-C waits for each call.
        return torch.cat([torch.cdist(part, landmarks, p=1) for part in rows.split(128)]).numpy()


@dataclass(frozen=True)
class HeadRows:
    """Where all rows are `held`, each cluster is left out in turn. Otherwise one part is.

    `penalties` are for the sum over rows of about unit length.
    """

    targets: np.ndarray
    clusters: np.ndarray
    held: np.ndarray
    penalties: np.ndarray


@storable("ridge_head")
@dataclass(frozen=True)
class RidgeHead:
    scaler: Scaler
    kernel: Kernel | None
    affine: Any = None

    @classmethod
    def fit(
        cls, features: Callable[[np.ndarray], np.ndarray], kernel: Kernel | None, rows: HeadRows
    ) -> tuple["RidgeHead", np.ndarray]:
        """Return the head, and the held rows' scores. `features` maps positions to float32 rows."""
        if not rows.held.all():
            return cls._fit_in_chunks(features, kernel, rows)
        head, inputs = cls._scaled_on(features(np.arange(len(rows.held))), kernel, len(rows.held))
        # Adding one to the kernel adds an intercept.
        path = RidgePath.of(1 + inputs) if kernel else RidgePath.between_rows(inputs)
        coefficients, scores = ridge_by_clusters(path, rows.targets, rows.clusters, rows.penalties)
        slopes = coefficients if kernel else inputs.T @ coefficients
        return replace(head, affine=Affine(slopes, coefficients.sum(0)).astype(np.float32)), scores

    @classmethod
    def _fit_in_chunks(
        cls, features: Callable[[np.ndarray], np.ndarray], kernel: Kernel | None, rows: HeadRows
    ) -> tuple["RidgeHead", np.ndarray]:
        """A kernel's landmarks are then a sample of the cases, as in the Nystroem method."""
        first, *others = chunk_rows(np.flatnonzero(~rows.held))
        head, inputs = cls._scaled_on(features(first), kernel, MAX_LANDMARKS)
        moments = Moments.of(inputs, rows.targets[first])
        for chunk in others:
            moments += Moments.of(head.inputs(features(chunk)), rows.targets[chunk])
        chunks, targets = chunk_rows(np.flatnonzero(rows.held)), rows.targets[rows.held]
        inputs = np.vstack([head.inputs(features(chunk)) for chunk in chunks])
        partial_fit, penalty = Ridge(moments).validated(inputs, targets, rows.penalties)
        whole_fit = Ridge(moments + Moments.of(inputs, targets)).fit(penalty)
        return replace(head, affine=whole_fit.astype(np.float32)), partial_fit(inputs)

    @classmethod
    def _scaled_on(
        cls, sample: np.ndarray, kernel: Kernel | None, n_landmarks: int
    ) -> tuple["RidgeHead", np.ndarray]:
        """A head that still lacks its weights, and what it sees of `sample`."""
        head = cls(Scaler.of_matrix(sample, SMALLEST_SPREAD), None)
        inputs = head.inputs(sample)
        if kernel is None:
            return head, inputs
        kernel = replace(kernel, landmarks=inputs[:n_landmarks].copy())
        distances = kernel.distances(inputs)
        rate = kernel.rate / max(float(distances.mean()), SMALLEST_SPREAD)
        return replace(head, kernel=replace(kernel, rate=rate)), np.exp(-rate * distances)

    def inputs(self, features: np.ndarray) -> np.ndarray:
        scaled = self.scaler.transform(features)
        scaled /= math.sqrt(scaled.shape[1])
        if self.kernel is None:
            return scaled
        return np.exp(-self.kernel.rate * self.kernel.distances(scaled))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.affine(self.inputs(features).astype(float))


def chunk_rows(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // CASES_PER_CHUNK))
