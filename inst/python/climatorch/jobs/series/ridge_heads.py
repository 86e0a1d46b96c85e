"""One member of the default series classifier: a fixed view of the cases, and a ridge head."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor

from climatorch.core.storage import storable
from climatorch.models import ridge_heads
from climatorch.samples.cases.cases import Cases
from climatorch.samples.scaling import MAX_DEVIATIONS

CASES_PER_CHUNK = 2000
POINTS_PER_TASK = 20_000
MAX_LANDMARKS = 1000
SMALLEST_SPREAD = 1e-5


def encode(encoder: Callable[[Any], np.ndarray] | None, cases: Cases) -> Tensor:
    """Without an encoder, the cases' own features. Small tasks let Ctrl-C through."""
    if encoder is None or cases.series is None:
        return torch.from_numpy(np.array(cases.features, dtype=np.float32, order="C"))
    panel = cases.series
    n_tasks = min(len(panel), 1 + len(panel.values) // POINTS_PER_TASK)
    tasks = [panel.take(rows) for rows in np.array_split(np.arange(len(panel)), n_tasks)]
    threads = joblib.Parallel(min(n_tasks, torch.get_num_threads()), require="sharedmem")
    return torch.from_numpy(np.vstack(threads(joblib.delayed(encoder)(task) for task in tasks)))


@storable
@dataclass(frozen=True)
class Similarity:
    """Likeness to each landmark: exp(-rate * distance), by absolute or by squared differences."""

    is_squared: bool
    rate: float
    landmarks: np.ndarray

    def distances(self, features: Tensor) -> Tensor:
        landmarks = torch.tensor(self.landmarks)
        if self.is_squared:
            return torch.cdist(features.double(), landmarks.double()).square().float()
        return torch.cdist(features, landmarks, p=1)

    def __call__(self, features: Tensor) -> Tensor:
        return (-self.rate * self.distances(features)).exp()


@storable
@dataclass(frozen=True)
class Member:
    """`weights` has a row for each input of the head, and a last one for the intercept."""

    encoder: Any
    centre: np.ndarray
    scale: np.ndarray
    similarity: Similarity | None
    weights: np.ndarray

    def standardised(self, encoded: Tensor) -> Tensor:
        scaled = (encoded - torch.tensor(self.centre)).mul_(torch.tensor(self.scale))
        return scaled.clamp_(-MAX_DEVIATIONS, MAX_DEVIATIONS).div_(len(self.scale) ** 0.5)

    def inputs(self, cases: Cases) -> Tensor:
        features = self.standardised(encode(self.encoder, cases))
        return _with_intercept(self.similarity(features) if self.similarity else features)

    def scores(self, cases: Cases) -> Tensor:
        return self.inputs(cases).double() @ torch.tensor(self.weights).double()


def chunk_rows(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // CASES_PER_CHUNK))


def _with_intercept(features: Tensor) -> Tensor:
    return torch.nn.functional.pad(features, (0, 1), value=1)


def _unweighted(
    encoder: Any, likeness: tuple[bool, float] | None, sample: Cases, n_landmarks: int
) -> tuple[Member, Tensor]:
    """Fit the scaling and the landmarks on `sample`, and return what the head sees of it."""
    encoded = encode(encoder, sample)
    centre, spread = encoded.mean(0), encoded.std(0)
    scale = (1 / spread).where(spread > SMALLEST_SPREAD, 0)
    member = Member(encoder, centre.numpy(), scale.numpy(), None, np.empty(0))
    features = member.standardised(encoded)
    if likeness is None:
        return member, features
    similarity = Similarity(*likeness, features[:n_landmarks].numpy().copy())
    distances = similarity.distances(features)
    rate = similarity.rate / max(float(distances.mean()), SMALLEST_SPREAD)
    return replace(member, similarity=replace(similarity, rate=rate)), (-rate * distances).exp()


def fit_exactly(
    encoder: Any, likeness: Any, cases: Cases, targets: Tensor, clusters: np.ndarray
) -> tuple[Member, Tensor]:
    """Return the member, and every case's scores with its cluster left out."""
    member, inputs = _unweighted(encoder, likeness, cases, len(cases))
    gram = inputs if likeness else inputs @ inputs.T
    coefficients, scores = ridge_heads.leave_clusters_out(gram + 1, targets, clusters)
    slopes = coefficients if likeness else inputs.T.double() @ coefficients
    weights = torch.cat([slopes, coefficients.sum(0, keepdim=True)])
    return replace(member, weights=weights.float().numpy()), scores


def fit_in_chunks(
    encoder: Any, likeness: Any, cases: Cases, targets: Tensor, held: np.ndarray
) -> tuple[Member, Tensor]:
    """Return the member, and the scores of the `held` cases from a fit on the others."""
    chunks = chunk_rows(np.flatnonzero(~held))
    member, _ = _unweighted(encoder, likeness, cases.take(chunks[0]), MAX_LANDMARKS)
    held_inputs = [member.inputs(cases.take(rows)) for rows in chunk_rows(np.flatnonzero(held))]
    weights, scores = ridge_heads.hold_some_out(
        ((member.inputs(cases.take(rows)), targets[rows]) for rows in chunks),
        torch.cat(held_inputs),
        targets[held],
    )
    return replace(member, weights=weights.float().numpy()), scores
