"""The default model of series: ridge heads on fixed views, stacked on their held-out scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
import torch

from climatorch.core.parts import storable
from climatorch.core.progress import progress_bar
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.views import FeatureView, SeriesView
from climatorch.linear.heads import Kernel, RidgeHead, chunk_rows
from climatorch.nets.mixture import Mixture
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target
from climatorch.training.batches import ArrayBatches
from climatorch.training.trained import TrainedNet

POINTS_PER_TASK = 20_000
# How firmly the members' weights keep to their priors: the more cases, the less it counts.
PRIOR_STRENGTH = 0.4


@dataclass(frozen=True)
class Design:
    """A member to fit. Without an `encoder` of series, it sees the cases' own features."""

    encoder: Any
    kernel: Kernel | None
    prior: float


@storable("ensemble_member")
@dataclass(frozen=True)
class Member:
    encoder: Any
    head: RidgeHead


@storable("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """It has a view of the `series`, of their `features`, or of both. Its one net is the stack."""

    series: SeriesView | None
    features: FeatureView | None
    members: list[Member]
    nets: list[TrainedNet]

    @classmethod
    def fit(
        cls,
        task: CaseTask,
        z_score: bool,
        designs: Callable[[CaseTask, Cases], Iterable[Design]],
        total_weight: float,
    ) -> tuple["Ensemble", Target]:
        """The priors are scaled to sum to `total_weight`."""
        given = task.labelled.cases
        series = None if given.series is None else SeriesView.fit(given, z_score)
        features = None if given.features is None else FeatureView.fit(given, task.notes)
        bare = cls(series, features, [], [])
        cases, rows = bare._prepared(given), task.head_rows()
        members, scores, chosen = [], [], list(designs(task, cases))
        with progress_bar(len(chosen), "Training", "members") as bar:
            for design in chosen:
                encode = partial(_encoded, design.encoder, cases)
                head, held_scores = RidgeHead.fit(encode, design.kernel, rows)
                members.append(Member(design.encoder, head))
                scores.append(held_scores)
                bar.update()
        priors = np.array([design.prior for design in chosen])
        net = Mixture(tuple((priors * total_weight / priors.sum()).tolist()))
        data = ArrayBatches(np.stack(scores, -1), task.encoded[rows.held], task.device)
        stack = _fit_stack(task, net, data)
        target = task.calibrated(rows.held, stack.outputs(data, task.device))
        return replace(bare, members=members, nets=[stack]), target

    @property
    def views(self) -> list[Any]:
        return [view for view in (self.series, self.features) if view is not None]

    @property
    def n_weights(self) -> int:
        return self.nets[0].n_weights + sum(one.head.affine.weights.size for one in self.members)

    def outputs(self, cases: Cases, device: torch.device) -> np.ndarray:
        prepared = self._prepared(cases)
        scores = [
            np.stack([one.head(_encoded(one.encoder, prepared, rows)) for one in self.members], -1)
            for rows in chunk_rows(np.arange(len(cases)))
        ]
        return self.nets[0].outputs(ArrayBatches(np.concatenate(scores), None, device), device)

    def _prepared(self, cases: Cases) -> Cases:
        return Cases(
            cases.ids,
            None if self.series is None else self.series.scaled(cases),
            None if self.features is None else pd.DataFrame(self.features.matrix(cases)),
        )


def _encoded(encoder: Any, cases: Cases, rows: np.ndarray) -> np.ndarray:
    """Threads take small tasks, which let Ctrl-C through."""
    if encoder is None or cases.series is None:
        return np.array(cases.take(rows).features, dtype=np.float32, order="C")
    n_tasks = min(len(rows), 1 + int(cases.series.lengths[rows].sum()) // POINTS_PER_TASK)
    tasks = [cases.series.take(part) for part in np.array_split(rows, n_tasks)]
    threads = joblib.Parallel(min(n_tasks, torch.get_num_threads()), require="sharedmem")
    return np.vstack(threads(joblib.delayed(encoder)(task) for task in tasks))


def _fit_stack(task: CaseTask, net: Mixture, data: ArrayBatches) -> TrainedNet:
    options = task.options.completed(
        optimizer="adam",
        learn_rate=0.15,
        schedule="cosine",
        epochs=60,
        batch_size=len(data),
        penalty=PRIOR_STRENGTH / len(data),
    )
    return TrainedNet.fit(net, task.target.width, data, None, task.loss(None), options, task.rng)
