"""A ridge head on many features, linear or through a fixed map, with its held-out scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.linear.affine import Affine
from climatorch.linear.feature_maps import FeatureMap
from climatorch.linear.ridge import Moments, Ridge, RidgePath, ridge_by_clusters
from climatorch.samples.scaling import Scaler

CASES_PER_CHUNK = 2000
# Features of scaled series that vary less than this hold rounding error.
SMALLEST_SPREAD = 1e-5


@dataclass(frozen=True)
class HeadRows:
    """Where all rows are `held`, each cluster is left out in turn. Otherwise one part is.

    Choices are made with only a case's `twins` left out: a few large groups are too noisy a guide,
    and would cost accuracy. So held scores come in two: for choosing, and for calibrating.
    `penalties` are for the sum over rows of about unit length.
    """

    targets: np.ndarray
    twins: np.ndarray
    clusters: np.ndarray
    held: np.ndarray
    penalties: np.ndarray


@storable("ridge_head")
@dataclass(frozen=True)
class RidgeHead:
    scaler: Scaler
    kernel: FeatureMap
    affine: Any = None

    @classmethod
    def fit(
        cls,
        features: Callable[[np.ndarray], np.ndarray],
        kernel: FeatureMap,
        rows: HeadRows,
        rng: np.random.Generator,
    ) -> tuple["RidgeHead", np.ndarray]:
        """Return the head, and the held rows' scores. `features` maps positions to float32 rows."""
        is_exact = rows.held.all()
        first, *others = (
            [np.flatnonzero(rows.held)] if is_exact else chunk_rows(np.flatnonzero(~rows.held))
        )
        sample = features(first)
        head, whitening = cls(Scaler.of_matrix(sample, SMALLEST_SPREAD), None), None
        if kernel is not None:
            kernel, whitening = kernel.fitted(head.inputs(sample), rng)
            head = replace(head, kernel=kernel)

        def inputs(values: np.ndarray) -> np.ndarray:
            return head.inputs(values) if whitening is None else head.inputs(values) @ whitening

        if is_exact:
            affine, scores = _exact_fit(inputs(sample), rows)
        else:
            moments = Moments.of(inputs(sample), rows.targets[first])
            for chunk in others:
                moments += Moments.of(inputs(features(chunk)), rows.targets[chunk])
            held = np.vstack(
                [inputs(features(one)) for one in chunk_rows(np.flatnonzero(rows.held))]
            )
            affine, scores = _validated_fit(moments, held, rows)
        affine = affine if whitening is None else Affine(whitening @ affine.weights, affine.bias)
        return replace(head, affine=affine.astype(np.float32)), scores

    def inputs(self, features: np.ndarray) -> np.ndarray:
        scaled = self.scaler.transform(features)
        scaled /= math.sqrt(scaled.shape[1])
        return scaled if self.kernel is None else self.kernel(scaled)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        # In single precision, a number's last digits would depend on the rest of its batch.
        inputs, is_number = self.inputs(features), self.affine.weights.shape[1] == 1
        return self.affine(inputs.astype(float) if is_number else inputs)


def _exact_fit(inputs: np.ndarray, rows: HeadRows) -> tuple[Affine, np.ndarray]:
    path = RidgePath.between_rows(inputs)
    coefficients, scores = ridge_by_clusters(
        path, rows.targets, (rows.twins, rows.clusters), rows.penalties
    )
    return Affine(inputs.T @ coefficients, coefficients.sum(axis=0)), scores


def _validated_fit(moments: Moments, held: np.ndarray, rows: HeadRows) -> tuple[Affine, np.ndarray]:
    targets = rows.targets[rows.held]
    partial_fit, penalty = Ridge(moments).validated(held, targets, rows.penalties)
    return Ridge(moments + Moments.of(held, targets)).fit(penalty), np.stack(
        [partial_fit(held)] * 2
    )


def chunk_rows(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // CASES_PER_CHUNK))
