"""The automatic field model: a blend of linear forecasts from the field's leading patterns.

A century of months holds few independent events, too few for a network to beat this.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import special

from climatorch.core.storage import storable
from climatorch.jobs.fields.dynamics import Dynamics, fit_dynamics
from climatorch.jobs.fields.heads import fit_head
from climatorch.jobs.fields.patterns import History, Patterns, lagged_inputs
from climatorch.jobs.fields.task import MIN_ORIGINS, FieldTask
from climatorch.linear.ridge import Affine
from climatorch.samples.maps.maps import Maps
from climatorch.time.calendars import Clock

WINDOWS = (1, 6, 24)


@storable
@dataclass(frozen=True)
class WindowModel:
    """Forecasts from `length` steps in a row, with a head for each lead."""

    length: int
    dynamics: Dynamics
    heads: list[Affine]


@storable
@dataclass(frozen=True)
class PatternModel:
    """Each forecast comes from the longest window whose maps are all there."""

    patterns: Patterns
    by_window: list[WindowModel]
    leads: tuple[int, ...]
    gives_classes: bool

    @classmethod
    def fit(cls, task: FieldTask, window: int | None) -> "PatternModel":
        shortest, *longer = WINDOWS if window is None else (window,)
        task.origins(shortest)
        unused = sorted(set(task.options.given()) - {"class_weights", "device"})
        reason = 'unused, as "auto" is solved exactly'
        task.notes.add(len(unused), "training option", reason, unused)
        # A longer history must be usual in the record.
        enough = np.maximum(MIN_ORIGINS, (~np.isnan(task.ahead)).sum(axis=0) / 2)
        longer = [length for length in longer if (task.usable(length).sum(axis=0) >= enough).all()]
        patterns = Patterns.fit(task)
        projected = patterns.project(task.maps)
        models = [_fit_window(task, projected, length) for length in (shortest, *longer)]
        return cls(patterns, models, task.leads, bool(task.n_classes))

    @property
    def windows(self) -> tuple[int, ...]:
        return tuple(model.length for model in self.by_window)

    @property
    def n_weights(self) -> int:
        maps = [a for m in self.by_window for a in (m.dynamics.step, *m.heads)]
        return sum(affine.weights.size for affine in maps)

    def outputs(
        self, maps: Maps, origins: np.ndarray, clock: Clock, device: torch.device
    ) -> np.ndarray:
        projected = self.patterns.project(maps)
        outputs = np.empty((len(origins), len(self.leads), len(self.by_window[0].heads[0].bias)))
        for model in self.by_window:
            history = History(*projected, maps.histories(model.length), maps.ticks).take(origins)
            if not (whole := (history.positions >= 0).all(axis=1)).any():
                break
            history = history.take(whole)
            inputs = lagged_inputs(history, clock)
            evolved = model.dynamics.forecast(history, clock, self.leads)
            for at, head in enumerate(model.heads):
                outputs[whole, at] = head(np.hstack([inputs, evolved[:, at]]))
        return special.softmax(outputs, axis=2) if self.gives_classes else outputs


def _fit_window(
    task: FieldTask, projected: tuple[np.ndarray, np.ndarray], length: int
) -> WindowModel:
    positions, ticks = task.maps.histories(length), task.maps.ticks
    origins = np.flatnonzero((positions >= 0).all(axis=1))
    history = History(*projected, positions, ticks).take(origins)
    # The start of the record counts half as much as its end: climate and instruments drift.
    weights = 0.5 ** ((ticks.max() - history.ticks) / np.ptp(ticks))
    following = task.maps.shifted(np.array([1]))[origins, 0]
    dynamics, evolved = fit_dynamics(
        history, following, weights / weights.mean(), task.clock, task.leads
    )
    inputs = lagged_inputs(history, task.clock)
    heads = [
        fit_head(task, at, history.take(known), inputs[known], evolved[known, at], weights[known])
        for at, known in enumerate(~np.isnan(task.ahead[origins]).T)
    ]
    return WindowModel(length, dynamics, heads)
