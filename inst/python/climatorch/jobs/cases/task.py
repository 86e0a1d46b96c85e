"""What one fit on cases works from, and what it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.jobs.base import FitContext
from climatorch.linear.heads import HeadRows
from climatorch.samples.cases.labelled import LabelledCases
from climatorch.samples.cases.partition import assign_parts, hold_out
from climatorch.targets.base import Loss, Target
from climatorch.training.batches import Batches

# Leaving each cluster out exactly costs the cube of the number of cases.
MAX_CASES_TO_FIT_EXACTLY = 3300
HELD_SHARE = 0.2
MAX_HELD_CASES = 5000


@dataclass(frozen=True)
class CaseTask(FitContext):
    labelled: LabelledCases
    target: Target

    @cached_property
    def encoded(self) -> np.ndarray:
        return self.target.encode(self.labelled.labels)

    def loss(self, smoothing: float | None) -> Loss:
        return self.target.loss(self.encoded, self.options.class_weights, self.device, smoothing)

    def validation_rows(self, share: float) -> np.ndarray:
        if not share:
            return np.zeros(len(self.labelled), dtype=bool)
        held = hold_out(self.labelled.strata, self.labelled.clusters, share, self.rng)
        reason = "trained on without validation, as no group could be spared"
        self.notes.add(len(held) * (not held.any()), "case", reason)
        return held

    def folds(self, n_folds: int) -> list[np.ndarray]:
        """Mark each fold's held-out rows. A class in only one fold stays in training."""
        strata, clusters = self.labelled.strata, self.labelled.clusters
        parts = assign_parts(strata, clusters, [1 / n_folds] * n_folds, self.rng)
        folds = [parts == part for part in range(n_folds)]
        return [
            held & ~np.isin(clusters, clusters[~np.isin(strata, strata[~held])]) for held in folds
        ]

    def separable_clusters(self) -> np.ndarray:
        """A cluster that holds all of a class cannot be left out, so its cases go one by one."""
        strata, clusters = self.labelled.strata, self.labelled.clusters
        n_clusters = pd.Series(clusters).groupby(strata).transform("nunique").to_numpy()
        twins = pd.factorize(self.labelled.fingerprints)[0]
        is_needed = np.isin(clusters, clusters[n_clusters == 1])
        return pd.factorize(np.where(is_needed, -1 - twins, clusters))[0]

    def head_rows(self, penalties: np.ndarray) -> HeadRows:
        """What the ridge heads of this fit learn from, and how they are validated."""
        clusters, held = self.separable_clusters(), np.ones(len(self.labelled), dtype=bool)
        if len(held) > MAX_CASES_TO_FIT_EXACTLY:
            share = min(HELD_SHARE, MAX_HELD_CASES / len(held))
            if not (held := hold_out(self.labelled.strata, clusters, share, self.rng)).any():
                raise InputError("The cases are nearly all identical, so none can be held out.")
        twins = pd.factorize(self.labelled.cases.twins())[0]
        targets = self.target.least_squares(self.encoded)
        return HeadRows(targets - targets.mean(), twins, clusters, held, penalties)

    def calibrated(self, rows: np.ndarray, outputs: np.ndarray) -> Target:
        """The target, calibrated on the `outputs` that `rows` got while they were held out."""
        return self.target.calibrated(outputs, self.encoded[rows], self.labelled.clusters[rows])


class View(Protocol):
    """The fitted step from cases to a network's inputs."""

    def batches(self, cases: Any, targets: np.ndarray | None, device: torch.device) -> Batches: ...
    def matrix(self, cases: Any) -> np.ndarray: ...
    def review(self, cases: Any, notes: Notes) -> None: ...
