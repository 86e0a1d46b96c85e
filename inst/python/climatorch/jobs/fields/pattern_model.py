"""The automatic model of classes, or of an index that the field shows: a blend of linear forecasts.

A century of months holds few independent events, too few for a network to beat this.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.fields.dynamics import Dynamics
from climatorch.jobs.fields.heads import fit_head
from climatorch.jobs.fields.lags import History, PatternLags
from climatorch.jobs.fields.patterns import Patterns
from climatorch.jobs.fields.task import MIN_ORIGINS, FieldTask
from climatorch.linear.affine import Affine
from climatorch.samples.maps.maps import Maps
from climatorch.time.axis import TimeAxis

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
    def fit(cls, task: FieldTask, window: int | None) -> tuple["PatternModel", np.ndarray]:
        """Also the outputs for each map while it was held out, or NaN."""
        shortest, *longer = WINDOWS if window is None else (window,)
        task.origins(shortest)
        task.note_unused_options()
        # A longer window is learned only if at least half of the origins have it.
        enough = np.maximum(MIN_ORIGINS, (~np.isnan(task.ahead)).sum(axis=0) / 2)
        longer = [length for length in longer if (task.usable(length).sum(axis=0) >= enough).all()]
        longer = [length for length in longer if task.leaves_training(length)]
        task.require_folds(shortest)
        patterns = Patterns.fit(task)
        projected, lags = patterns.project(task.maps), PatternLags()
        held_out = np.full((*task.ahead.shape, task.target.width), np.nan)
        models = [_fit_window(task, projected, lags, one, held_out) for one in (shortest, *longer)]
        return cls(patterns, models, task.leads, lags), held_out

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
    task: FieldTask,
    projected: tuple[np.ndarray, np.ndarray],
    lags: PatternLags,
    length: int,
    held_out: np.ndarray,
) -> WindowModel:
    """Its outputs for held-out maps overwrite those of shorter windows in `held_out`."""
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
    heads = []
    for at, known in enumerate(~np.isnan(task.ahead[origins]).T):
        head = fit_head(
            task, at, history.take(known), inputs[known], evolved[known, at], weights[known]
        )
        heads.append(head.affine)
        held_out[origins[known], at] = head.held_out
    return WindowModel(length, dynamics, heads)
