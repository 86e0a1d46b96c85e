"""The default classifier of raw series: ridge heads on fixed views, mixed on out-of-fold scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.progress import progress_bar
from climatorch.core.storage import storable
from climatorch.features.kernels import Kernels
from climatorch.features.profiles import Profile
from climatorch.jobs.base import SEED_LIMIT
from climatorch.jobs.cases.nets import ClassTask
from climatorch.jobs.series.ridge_heads import Member, chunk_rows, fit_exactly, fit_in_chunks
from climatorch.jobs.series.views import FeatureView, SeriesView
from climatorch.models import calibration
from climatorch.nets.mixture import Mixture
from climatorch.samples.cases.cases import Cases
from climatorch.samples.cases.partition import hold_out
from climatorch.training.batches import ArrayBatches
from climatorch.training.trained import TrainedNet

MAX_CASES_TO_FIT_EXACTLY = 2500
KERNEL_GROUPS = 96
# A fit in chunks costs the square of its features.
KERNEL_GROUPS_IN_CHUNKS = 32
HELD_SHARE = 0.2
MAX_HELD_CASES = 5000
# How firmly the members' weights keep to their priors: the more cases, the less it counts.
PRIOR_STRENGTH = 0.4
# Whether distances are squared, and how fast likeness falls over the mean distance.
Likeness = tuple[bool, float] | None


def _designs(task: ClassTask, cases: Cases) -> Iterator[tuple[Any, Likeness, float]]:
    """Each member's encoder, likeness and prior weight."""
    panel = cases.series
    assert panel is not None
    n_groups = KERNEL_GROUPS if len(cases) <= MAX_CASES_TO_FIT_EXACTLY else KERNEL_GROUPS_IN_CHUNKS
    for differenced in (False, True):
        for smooth in (False, True):
            kernels = Kernels.fit(panel, n_groups, differenced, smooth, task.rng)
            yield kernels, None, 0.4 if differenced or smooth else 0.6
    yield Profile.fit(panel, "quantiles"), (False, 0.2), 0.5
    yield Profile.fit(panel, "shape"), (True, 1.5), 0.2
    yield Profile.fit(panel, "shape"), None, 0.1
    yield Profile.fit(panel, "spectrum"), (True, 0.5), 0.1
    if cases.features is not None:
        yield None, (False, 0.5), 0.5


@storable
@dataclass(frozen=True)
class SeriesEnsemble:
    """`features` is None unless the user asked for feature sets or functions."""

    view: SeriesView
    features: FeatureView | None
    members: list[Member]
    nets: list[TrainedNet]

    @classmethod
    def fit(cls, task: ClassTask, z_score: bool) -> "SeriesEnsemble":
        given = task.labelled.cases
        features = None if given.features is None else FeatureView.fit(given, task.notes)
        bare = cls(SeriesView.fit(given, z_score), features, [], [])
        cases, codes, clusters = bare._prepared(given), task.codes, _usable_clusters(task)
        targets = torch.eye(len(task.classes.seen), dtype=torch.float64)[codes]
        if len(cases) <= MAX_CASES_TO_FIT_EXACTLY:
            fit_member, held = partial(fit_exactly, clusters=clusters), np.ones(len(cases), bool)
        else:
            held = _held_cases(codes, clusters, task.rng)
            fit_member = partial(fit_in_chunks, held=held)
        encoders, likenesses, prior = zip(*_designs(task, cases), strict=True)
        fits = []
        with progress_bar(len(prior), "Training", "members") as bar:
            for design in zip(encoders, likenesses, strict=True):
                fits.append(fit_member(*design, cases, targets - targets.mean()))
                bar.update()
        members, scores = zip(*fits, strict=True)
        mixture = _fit_mixture(task, Mixture(prior), torch.stack(scores, -1).numpy(), codes[held])
        return replace(bare, members=list(members), nets=[mixture])

    def probabilities(self, cases: Cases, device: torch.device) -> np.ndarray:
        scores = [
            torch.stack([member.scores(chunk) for member in self.members], dim=-1)
            for rows in chunk_rows(np.arange(len(cases)))
            for chunk in [self._prepared(cases.take(rows))]
        ]
        logits = self.nets[0].outputs(ArrayBatches(torch.cat(scores).numpy(), None, device), device)
        return calibration.probabilities(logits, 1)

    def review(self, cases: Cases, notes: Notes) -> None:
        for view in (self.view, self.features):
            if view is not None:
                view.review(cases, notes)

    def _prepared(self, cases: Cases) -> Cases:
        features = self.features and pd.DataFrame(self.features.matrix(cases))
        return Cases(cases.ids, self.view.scaled(cases), features)


def _usable_clusters(task: ClassTask) -> np.ndarray:
    """A cluster that holds all of a class cannot be left out whole, so its cases go one by one."""
    codes, clusters = task.codes, task.labelled.clusters
    n_clusters = pd.Series(clusters).groupby(codes).transform("nunique").to_numpy()
    twins = pd.factorize(task.labelled.fingerprints)[0]
    is_needed = np.isin(clusters, clusters[n_clusters == 1])
    return pd.factorize(np.where(is_needed, -1 - twins, clusters))[0]


def _held_cases(codes: np.ndarray, clusters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    share = min(HELD_SHARE, MAX_HELD_CASES / len(codes))
    held = hold_out(codes, clusters, share, rng)
    if not held.any():
        raise InputError("The series are nearly all identical, so none can be held out.")
    return held


def _fit_mixture(
    task: ClassTask, net: Mixture, scores: np.ndarray, codes: np.ndarray
) -> TrainedNet:
    n_cases, n_classes = scores.shape[:2]
    options = task.options.completed(
        optimizer="adam",
        learn_rate=0.15,
        schedule="cosine",
        epochs=60,
        batch_size=n_cases,
        penalty=PRIOR_STRENGTH / n_cases,
    )
    loss = task.loss(smoothing=calibration.doubt(n_cases) * n_classes / (n_classes - 1))
    data, seed = ArrayBatches(scores, codes, task.device), int(task.rng.integers(SEED_LIMIT))
    return TrainedNet.fit(net, n_classes, data, None, loss, options, seed)
