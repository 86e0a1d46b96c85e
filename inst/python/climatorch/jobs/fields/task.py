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
from climatorch.time.splits import blocked_folds

MIN_ORIGINS = 10


@dataclass(frozen=True)
class FieldTask(FitContext):
    """`ahead` (maps, leads x columns) and `now` (maps,) hold the encoded labels.

    Classes and a lone series have one column. `span` is the number of steps in a label.
    """

    maps: Maps
    axis: TimeAxis
    cell_weights: np.ndarray
    leads: tuple[int, ...]
    ahead: np.ndarray
    now: np.ndarray
    target: Any
    span: int = 1

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return self.target.width if isinstance(self.target, Classes) else 0

    def loss(self) -> Loss:
        return self.target.loss(self.ahead, self.options.class_weights, self.device, 0.0)

    def note_unused_options(self) -> None:
        unused = sorted(set(self.options.given()) - {"class_weights", "device"})
        self.notes.add(
            len(unused), "training option", 'unused, as "auto" is solved exactly', unused
        )

    def folds(self, origins: np.ndarray, lead: int, window: int) -> list[tuple[Any, Any]]:
        """Blocks of the origins, each within a gap that keeps its maps and labels unseen."""
        return blocked_folds(self.maps.steps[origins], lead + window + self.span - 1)

    def leaves_training(self, window: int) -> bool:
        """Whether most folds have origins beyond their gap. The rest count as without skill."""
        folds = self.folds(self.usable(window)[:, -1], max(self.leads), window)
        return bool(
            np.median([np.count_nonzero(~skipped) for _, skipped in folds]) >= MIN_ORIGINS / 2
        )

    def require_folds(self, window: int) -> None:
        if not self.leaves_training(window):
            raise InputError(
                f"A lead of {max(self.leads)} from a window of {window} needs a gap of "
                f"{max(self.leads) + window + self.span - 1} steps around each fold, which "
                f"leaves too few of the {len(self.ahead):,} maps to learn from. Give a longer "
                "record, or shorter leads or window."
            )

    def usable(self, window: int) -> Any:
        """(maps, leads): which origins have `window` maps in a row, and a label."""
        return (self.maps.histories(window) >= 0).all(axis=1)[:, None] & ~np.isnan(self.ahead)

    def origins(self, window: int) -> np.ndarray:
        """The positions of the maps to train on, of which each lead must have enough."""
        too_long = window > len(self.ahead)
        counts = np.zeros(len(self.leads), int) if too_long else self.usable(window).sum(axis=0)
        if counts.min() < MIN_ORIGINS:
            raise InputError(
                f"Lead {self.leads[counts.argmin() * len(self.leads) // len(counts)]} "
                f"has {counts.min()} training origins with a "
                f"label and a `window` of {window} in a row, among {len(self.ahead):,} maps, but "
                f"needs {MIN_ORIGINS}. Give a longer record, or shorter leads or window."
            )
        labelled, kept = ~np.isnan(self.ahead).all(axis=1), self.usable(window).any(axis=1)
        reason = f"left out of training for lacking {window} steps in a row"
        self.notes.add((labelled & ~kept).sum(), "origin", reason)
        return np.flatnonzero(kept)
