"""What one fit of a field model works from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.errors import InputError
from climatorch.jobs.base import FitContext
from climatorch.samples.maps.maps import Maps
from climatorch.targets.base import Loss
from climatorch.targets.classes import Classes
from climatorch.time.axis import TimeAxis

MIN_ORIGINS = 10


@dataclass(frozen=True)
class FieldTask(FitContext):
    """`ahead` (maps, leads) and `now` (maps,) hold the encoded labels."""

    maps: Maps
    axis: TimeAxis
    cell_weights: np.ndarray
    leads: tuple[int, ...]
    ahead: np.ndarray
    now: np.ndarray
    target: Any

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return self.target.width if isinstance(self.target, Classes) else 0

    def loss(self) -> Loss:
        return self.target.loss(self.ahead, self.options.class_weights, self.device, 0.0)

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
