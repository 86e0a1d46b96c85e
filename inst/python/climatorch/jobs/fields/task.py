"""What one fit of a field model works from."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.jobs.cases.nets import ClassTask
from climatorch.samples.maps.maps import Maps
from climatorch.time.calendars import Clock
from climatorch.training.options import TrainOptions

MIN_ORIGINS = 10


class FieldPredictor(Protocol):
    @property
    def windows(self) -> tuple[int, ...]:
        """The lengths of history that it can forecast from, shortest first."""

    def outputs(
        self, maps: Maps, origins: np.ndarray, clock: Clock, device: torch.device
    ) -> np.ndarray:
        """(origins, leads, classes) probabilities, or (origins, leads, 1) standardised values."""


@dataclass(frozen=True)
class FieldTask:
    """`ahead` (maps, leads) and `now` (maps,) hold class codes or standardised values, or NaN."""

    maps: Maps
    clock: Clock
    cell_weights: np.ndarray
    leads: tuple[int, ...]
    ahead: np.ndarray
    now: np.ndarray
    class_task: ClassTask | None
    options: TrainOptions
    rng: np.random.Generator
    device: torch.device
    notes: Notes

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return 0 if self.class_task is None else len(self.class_task.classes.seen)

    def usable(self, window: int) -> Any:
        """(maps, leads): which origins have `window` maps in a row, and a label."""
        return (self.maps.histories(window) >= 0).all(axis=1)[:, None] & ~np.isnan(self.ahead)

    def origins(self, window: int) -> np.ndarray:
        """The positions of the maps to train on, of which each lead must have enough."""
        too_long = window > len(self.ahead)
        counts = np.zeros(len(self.leads), int) if too_long else self.usable(window).sum(axis=0)
        if counts.min() < MIN_ORIGINS:
            raise InputError(
                f"Lead {self.leads[counts.argmin()]} has {counts.min()} training origins with a "
                f"label and a `window` of {window} in a row, among {len(self.ahead):,} maps, but "
                f"needs {MIN_ORIGINS}. Give a longer record, or shorter leads or window."
            )
        labelled, kept = ~np.isnan(self.ahead).all(axis=1), self.usable(window).any(axis=1)
        reason = f"left out of training for lacking {window} steps in a row"
        self.notes.add((labelled & ~kept).sum(), "origin", reason)
        return np.flatnonzero(kept)
