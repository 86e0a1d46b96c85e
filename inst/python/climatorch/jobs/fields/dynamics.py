"""A linear inverse model with seasons and memory: one step is learned, and then repeated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.jobs.fields.lags import STRETCH_STARTS, History, stretches
from climatorch.linear.ridge import Moments, Ridge
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import harmonics
from climatorch.time.splits import blocked_folds

# The penalty weighs as much as this many steps in which everything only fades.
PRIOR_STEPS = 15


@storable("linear_inverse_model")
@dataclass(frozen=True)
class Dynamics:
    """In each step the variables shrink by `fading`, and `change` is added.

    The variables are the target's state and `n_patterns` scores. The past of the state and of
    `n_remembered` scores stands in for what the field does not show, such as the heat stored below
    a sea surface. The past of more would only add noise. So that nothing runs away, each variable
    stays within `limits`, or within `reach` times its start.
    """

    change: Any = None
    limits: Any = None
    n_patterns: int = 25
    n_remembered: int = 3
    stretch_starts: tuple[int, ...] = STRETCH_STARTS
    memory_weight: float = 0.5
    fading: float = 0.9
    reach: float = 2.0

    def fitted(
        self,
        history: History,
        following: np.ndarray,
        weights: np.ndarray,
        axis: TimeAxis,
        leads: tuple[int, ...],
    ) -> tuple["Dynamics", np.ndarray]:
        """The model, and each origin's forecast from a model that did not see its block of time.

        `following` has the position of the map after each origin, or -1.
        """
        variables, (now, memory) = self._variables(history), self._start(history)
        inputs = self._inputs(now, memory, history.steps, axis)
        changes = variables[following] - self.fading * now
        limits = self.reach * np.abs(variables).max(axis=0)

        def fit(rows: np.ndarray) -> Dynamics:
            rows = rows & (following >= 0)
            change = Ridge(Moments.of(inputs[rows], changes[rows], weights[rows])).fit(PRIOR_STEPS)
            return replace(self, change=change, limits=limits)

        held_out = np.empty((len(now), len(leads), history.state.shape[1]))
        for held, skipped in blocked_folds(history.steps, max(leads) + history.length):
            held_out[held] = fit(~skipped).forecast(history.take(held), axis, leads)
        return fit(np.ones(len(now), dtype=bool)), held_out

    def forecast(self, history: History, axis: TimeAxis, leads: tuple[int, ...]) -> np.ndarray:
        """(origins, leads, states): the target's state at each lead."""
        now, memory = self._start(history)
        n_states, states = history.state.shape[1], {}
        limits = np.maximum(self.limits, self.reach * np.abs(now))
        for lead in range(max(leads) + 1):
            states[lead] = now[:, :n_states]
            change = self.change(self._inputs(now, memory, history.steps + lead, axis))
            now = np.clip(self.fading * now + change, -limits, limits)
            memory = np.concatenate([now[:, None, : memory.shape[2]], memory[:, :-1]], axis=1)
        return np.stack([states[lead] for lead in leads], axis=1)

    def _variables(self, history: History) -> np.ndarray:
        return np.hstack([history.state, history.scores[:, : self.n_patterns]])

    def _start(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        variables, width = self._variables(history), history.state.shape[1] + self.n_remembered
        return variables[history.positions[:, 0]], variables[:, :width][history.positions]

    def _inputs(
        self, now: np.ndarray, memory: np.ndarray, steps: np.ndarray, axis: TimeAxis
    ) -> np.ndarray:
        waves = harmonics(axis.step_parts(steps), 1)
        past = [self.memory_weight * one for one in stretches(memory, self.stretch_starts)[1:]]
        return np.hstack([now, now * waves[:, :1], now * waves[:, 1:], *past])
