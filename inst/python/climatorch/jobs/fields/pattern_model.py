"""The automatic field model: a blend of linear forecasts from the field's leading patterns.

A century of months holds few independent events, too few for a network to beat this.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.jobs.fields.dynamics import Dynamics
from climatorch.jobs.fields.heads import fit_head
from climatorch.jobs.fields.lags import History, PatternLags
from climatorch.jobs.fields.patterns import Patterns
from climatorch.jobs.fields.task import MIN_ORIGINS, FieldTask
from climatorch.linear.affine import Affine
from climatorch.samples.maps.maps import Maps
from climatorch.targets.base import Target
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import blocked_folds

WINDOWS = (1, 6, 24)


@storable("pattern_window")
@dataclass(frozen=True)
class WindowModel:
    """Forecasts from `length` steps in a row, with a head for each lead."""

    length: int
    dynamics: Dynamics
    heads: list[Affine]


@storable("pattern_model")
@dataclass(frozen=True)
class PatternModel:
    """Each forecast comes from the longest window whose maps are all there."""

    patterns: Patterns
    by_window: list[WindowModel]
    leads: tuple[int, ...]
    lags: PatternLags
    nets: ClassVar[list[Any]] = []

    @classmethod
    def fit(cls, task: FieldTask, window: int | None) -> tuple["PatternModel", Target]:
        shortest, *longer = WINDOWS if window is None else (window,)
        task.origins(shortest)
        unused = sorted(set(task.options.given()) - {"class_weights", "device"})
        reason = 'unused, as "auto" is solved exactly'
        task.notes.add(len(unused), "training option", reason, unused)
        # A longer window is learned only if at least half of the origins have it.
        enough = np.maximum(MIN_ORIGINS, (~np.isnan(task.ahead)).sum(axis=0) / 2)
        longer = [length for length in longer if (task.usable(length).sum(axis=0) >= enough).all()]
        longer = [length for length in longer if _leaves_training(task, length)]
        if not _leaves_training(task, shortest):
            raise InputError(
                f"A lead of {max(task.leads)} from a window of {shortest} needs a gap of "
                f"{max(task.leads) + shortest} steps around each fold, which leaves too few of the "
                f"{len(task.ahead):,} maps to learn from. Give a longer record, or shorter leads "
                "or window."
            )
        patterns = Patterns.fit(task)
        projected, lags = patterns.project(task.maps), PatternLags()
        models = [_fit_window(task, projected, lags, length) for length in (shortest, *longer)]
        return cls(patterns, models, task.leads, lags), task.target

    @property
    def windows(self) -> tuple[int, ...]:
        return tuple(model.length for model in self.by_window)

    @property
    def n_weights(self) -> int:
        maps = [a for m in self.by_window for a in (m.dynamics.change, *m.heads)]
        return sum(affine.weights.size for affine in maps)

    def outputs(
        self, maps: Maps, origins: np.ndarray, axis: TimeAxis, device: torch.device
    ) -> np.ndarray:
        projected = self.patterns.project(maps)
        outputs = np.empty((len(origins), len(self.leads), len(self.by_window[0].heads[0].bias)))
        for model in self.by_window:
            history = History(*projected, maps.histories(model.length), maps.steps).take(origins)
            if not (whole := (history.positions >= 0).all(axis=1)).any():
                break
            history = history.take(whole)
            inputs = self.lags(history, axis)
            evolved = model.dynamics.forecast(history, axis, self.leads)
            for at, head in enumerate(model.heads):
                outputs[whole, at] = head(np.hstack([inputs, evolved[:, at]]))
        return outputs


def _fit_window(
    task: FieldTask, projected: tuple[np.ndarray, np.ndarray], lags: PatternLags, length: int
) -> WindowModel:
    positions, steps = task.maps.histories(length), task.maps.steps
    origins = np.flatnonzero((positions >= 0).all(axis=1))
    history = History(*projected, positions, steps).take(origins)
    # The start of the record counts half as much as its end: climate and instruments drift.
    weights = 0.5 ** ((steps.max() - history.steps) / np.ptp(steps))
    following = task.maps.shifted(np.array([1]))[origins, 0]
    dynamics, evolved = Dynamics().fitted(
        history, following, weights / weights.mean(), task.axis, task.leads
    )
    inputs = lags(history, task.axis)
    heads = [
        fit_head(task, at, history.take(known), inputs[known], evolved[known, at], weights[known])
        for at, known in enumerate(~np.isnan(task.ahead[origins]).T)
    ]
    return WindowModel(length, dynamics, heads)


def _leaves_training(task: FieldTask, window: int) -> bool:
    """Whether most folds still have origins beyond their gap. The rest count as having no skill."""
    steps = task.maps.steps[task.usable(window)[:, -1]]
    folds = blocked_folds(steps, max(task.leads) + window)
    return bool(np.median([np.count_nonzero(~skipped) for _, skipped in folds]) >= MIN_ORIGINS / 2)
