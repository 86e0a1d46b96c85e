"""The default model of series: ridge heads on fixed views, stacked on their held-out scores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from climatorch.core.parts import storable
from climatorch.core.progress import progress_bar
from climatorch.features.convolution import LANES
from climatorch.io.tables import blocks
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.views import FeatureView, SeriesView
from climatorch.linear.feature_maps import FeatureMap
from climatorch.linear.heads import HeadRows, RidgeHead, chunk_rows
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target
from climatorch.training.trained import TrainedNet

POINTS_PER_TASK = 40_000
FEWEST_POINTS = 2000


@dataclass(frozen=True)
class Design:
    """A member to fit. Without an `encoder` of series, it sees the cases' own features."""

    encoder: Any
    kernel: FeatureMap = None
    prior: float = 1.0


@storable("ensemble_member")
@dataclass(frozen=True)
class Member:
    encoder: Any
    head: RidgeHead


@storable("stack")
@dataclass(frozen=True)
class Stack:
    """A weight for each member and a bias for each output. `nets` hold format 1's history.

    With a `usual_disagreement`, each output is followed by its relative spread, of which the share
    `disagreement_weight` grows as the members disagree. They do on unfamiliar cases.
    """

    weights: np.ndarray
    bias: np.ndarray
    nets: list[TrainedNet]
    usual_disagreement: float | None = None
    disagreement_weight: float = 0.35

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """From (cases, outputs, members)."""
        outputs = scores @ self.weights + self.bias
        if self.usual_disagreement is None:
            return outputs
        relative = self.disagreement(scores) / self.usual_disagreement
        return np.dstack([outputs, 1 + self.disagreement_weight * (relative - 1)])

    def disagreement(self, scores: np.ndarray) -> np.ndarray:
        """The members' weighted deviation from their sum. It is never quite zero."""
        shares = self.weights / max(self.weights.sum(), 1e-12)
        return np.sqrt(np.square(scores - (scores @ self.weights)[..., None]) @ shares + 1e-12)


# From the task, held-out (2, cases, outputs, members) scores, their rows and the members' priors,
# to the stack and its own outputs for those rows.
FitStack = Callable[[CaseTask, np.ndarray, HeadRows, np.ndarray], tuple[Stack, np.ndarray]]


@storable("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """It has a view of the `series`, of their `features`, or of both."""

    series: SeriesView | None
    features: FeatureView | None
    members: list[Member]
    stack: Any = None

    @classmethod
    def fit(
        cls,
        task: CaseTask,
        z_score: bool,
        designs: Callable[[CaseTask, Cases], Iterable[Design]],
        penalties: np.ndarray,
        fit_stack: FitStack,
    ) -> tuple["Ensemble", Target]:
        given = task.labelled.cases
        series = None if given.series is None else SeriesView.fit(given, z_score)
        features = None if given.features is None else FeatureView.fit(given, task.notes)
        bare = cls(series, features, [])
        cases, rows = bare._prepared(given), task.head_rows(penalties)
        members, scores, chosen = [], [], list(designs(task, cases))
        with progress_bar(len(chosen), "Training", "members") as bar:
            for design in chosen:
                encode = partial(_encoded, design.encoder, cases)
                head, held_scores = RidgeHead.fit(encode, design.kernel, rows, task.rng)
                members.append(Member(design.encoder, head))
                scores.append(held_scores)
                bar.update()
        priors = np.array([design.prior for design in chosen])
        stack, outputs = fit_stack(task, np.stack(scores, -1), rows, priors / priors.sum())
        return replace(bare, members=members, stack=stack), task.calibrated(rows.held, outputs)

    @property
    def nets(self) -> list[TrainedNet]:
        return self.stack.nets

    @property
    def views(self) -> list[Any]:
        return [view for view in (self.series, self.features) if view is not None]

    @property
    def n_weights(self) -> int:
        return len(self.members) + sum(one.head.affine.weights.size for one in self.members)

    def outputs(self, cases: Cases, device: torch.device) -> np.ndarray:
        return self.scaled_outputs(self._prepared(cases))

    def scaled_outputs(self, prepared: Cases) -> np.ndarray:
        scores = [
            np.stack([one.head(_encoded(one.encoder, prepared, rows)) for one in self.members], -1)
            for rows in chunk_rows(np.arange(len(prepared)))
        ]
        return self.stack(np.concatenate(scores))

    def _prepared(self, cases: Cases) -> Cases:
        return Cases(
            cases.ids,
            None if self.series is None else self.series.scaled(cases),
            None if self.features is None else pd.DataFrame(self.features.matrix(cases)),
        )


def _encoded(encoder: Any, cases: Cases, rows: np.ndarray) -> np.ndarray:
    """Threads take small tasks, which let Ctrl-C through."""
    if encoder is None or (series := cases.series) is None:
        return np.array(cases.take(rows).features, dtype=np.float32, order="C")
    n_threads, n_points = torch.get_num_threads(), int(series.lengths[rows].sum())
    n_tasks = max(min(n_threads, n_points // FEWEST_POINTS), n_points // POINTS_PER_TASK, 1)
    size = LANES * -(-len(rows) // (LANES * n_tasks))
    if size >= len(rows):
        return encoder(series.take(rows))
    with ThreadPoolExecutor(n_threads) as threads:
        tasks = (series.take(rows[block]) for block in blocks(len(rows), size))
        return np.vstack(list(threads.map(encoder, tasks)))
