"""Training one network, or a cross-validated ensemble of them, to classify."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.storage import storable
from climatorch.jobs.base import SEED_LIMIT
from climatorch.models import calibration
from climatorch.nets.base import Net
from climatorch.samples.cases.cases import LabelledCases
from climatorch.samples.cases.partition import assign_parts, hold_out
from climatorch.targets.classes import Classes
from climatorch.training.batches import Batches
from climatorch.training.loop import Loss
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet

# Fewer held-out cases than this say too little about confidence.
MIN_CASES_TO_CALIBRATE = 20


class View(Protocol):
    """The fitted step from cases to a network's inputs."""

    def batches(self, cases: Any, codes: np.ndarray | None, device: torch.device) -> Batches: ...
    def matrix(self, cases: Any) -> np.ndarray: ...
    def review(self, cases: Any, notes: Notes) -> None: ...


@dataclass(frozen=True)
class ClassTask:
    """Everything that one fit works from."""

    labelled: LabelledCases
    classes: Classes
    options: TrainOptions
    rng: np.random.Generator
    device: torch.device
    notes: Notes

    @property
    def codes(self) -> np.ndarray:
        return self.classes.codes(self.labelled.labels)

    def validation_rows(self, share: float) -> np.ndarray:
        if not share:
            return np.zeros(len(self.labelled), dtype=bool)
        held = hold_out(self.codes, self.labelled.clusters, share, self.rng)
        reason = "trained on without validation, as no group could be spared"
        self.notes.add(len(held) * (not held.any()), "case", reason)
        return held

    def folds(self, n_folds: int) -> list[np.ndarray]:
        """Mark each fold's held-out rows. A class in only one fold stays in training."""
        codes, clusters = self.codes, self.labelled.clusters
        parts = assign_parts(codes, clusters, [1 / n_folds] * n_folds, self.rng)
        folds = [parts == part for part in range(n_folds)]
        return [
            held & ~np.isin(clusters, clusters[~np.isin(codes, codes[~held])]) for held in folds
        ]

    def class_weights(self) -> np.ndarray | None:
        wanted, seen = self.options.class_weights, self.classes.seen
        if not isinstance(wanted, Mapping):
            return None if wanted is None else len(self.codes) / len(seen) / np.bincount(self.codes)
        # R can name classes only as text, and writes True as TRUE.
        by_text = {_as_text(label): weight for label, weight in wanted.items()}
        if unknown := set(by_text) - set(map(_as_text, self.classes.levels)):
            raise InputError(
                f"`class_weights` names {quoted(sorted(unknown))}, but the classes are "
                f"{quoted(self.classes.levels)}."
            )
        return np.array([by_text.get(_as_text(label), 1.0) for label in seen])

    def loss(self, smoothing: float, reduction: str = "mean") -> Loss:
        entropy = partial(nn.functional.cross_entropy, label_smoothing=smoothing)
        if (weights := self.class_weights()) is None:
            return partial(entropy, reduction=reduction)
        # torch divides by each batch's own total weight, which under-weights rare classes.
        scaled = torch.tensor(weights / weights[self.codes].mean()).float().to(self.device)

        def weighted(logits: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
            each = entropy(logits, codes, reduction="none") * scaled[codes]
            return each.mean() if reduction == "mean" else each

        return weighted


def _as_text(label: Any) -> str:
    return str(label).upper() if isinstance(label, bool | np.bool_) else str(label)


@storable
@dataclass(frozen=True)
class ClassNets:
    """Networks whose logits are averaged, then divided by a temperature."""

    view: View
    nets: list[TrainedNet]
    temperature: float

    @classmethod
    def fit(
        cls,
        task: ClassTask,
        view: View,
        net: Net,
        options: TrainOptions,
        held_out: list[np.ndarray],
        smoothing: float = 0.0,
        bfloat16: bool = False,
    ) -> "ClassNets":
        """Train one network for each mask of validation rows."""

        def batches(rows: np.ndarray) -> Batches:
            cases = task.labelled.cases
            cases = cases if rows.all() else cases.take(np.flatnonzero(rows))
            return view.batches(cases, task.codes[rows], task.device)

        nets, logits, codes = [], [], []
        for held in held_out:
            validation = batches(held) if held.any() else None
            seed, loss = int(task.rng.integers(SEED_LIMIT)), task.loss(smoothing)
            n_classes = len(task.classes.seen)
            nets.append(
                TrainedNet.fit(
                    net,
                    n_classes,
                    batches(~held),
                    validation,
                    loss,
                    options,
                    seed,
                    bfloat16=bfloat16,
                )
            )
            if validation is not None:
                logits.append(nets[-1].outputs(validation, task.device))
                codes.append(task.codes[held])
        if sum(map(len, codes)) < MIN_CASES_TO_CALIBRATE:
            return cls(view, nets, 1.0)
        return cls(
            view, nets, calibration.fit_temperature(np.vstack(logits), np.concatenate(codes))
        )

    def review(self, cases: Any, notes: Notes) -> None:
        self.view.review(cases, notes)

    def probabilities(self, cases: Any, device: torch.device) -> np.ndarray:
        return self.batch_probabilities(self.view.batches(cases, None, device), device)

    def batch_probabilities(self, data: Batches, device: torch.device) -> np.ndarray:
        logits = np.mean([net.outputs(data, device) for net in self.nets], axis=0)
        return calibration.probabilities(logits, self.temperature)
