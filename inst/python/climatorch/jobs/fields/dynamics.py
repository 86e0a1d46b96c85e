"""A linear inverse model with seasons and memory: one step is learned, and then repeated."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.storage import storable
from climatorch.jobs.fields.patterns import History, season, stretches
from climatorch.linear.ridge import Affine, ridge, time_folds
from climatorch.time.calendars import Clock

N_EVOLVED_PATTERNS = 25
# The past of a few leading patterns stands in for what the field does not show, such as the heat
# stored below a sea surface. The past of more only adds noise.
N_REMEMBERED_PATTERNS = 3
MEMORY_WEIGHT = 0.5
# The penalty weighs as much as this many steps in which everything only fades.
PRIOR_STEPS = 15
FADING = 0.9
REACH = 2


@storable
@dataclass(frozen=True)
class Dynamics:
    """`limits` keeps each variable near its training range, or its start: nothing runs away."""

    step: Affine
    limits: np.ndarray

    def forecast(self, history: History, clock: Clock, leads: tuple[int, ...]) -> np.ndarray:
        """(origins, leads, states): the target's state at each lead."""
        now, memory = _start(history)
        n_states, states = history.state.shape[1], {}
        limits = np.maximum(self.limits, REACH * np.abs(now))
        for lead in range(max(leads) + 1):
            states[lead] = now[:, :n_states]
            change = self.step(_inputs(now, memory, history.ticks + lead, clock))
            now = np.clip(FADING * now + change, -limits, limits)
            memory = np.concatenate([now[:, None, : memory.shape[2]], memory[:, :-1]], axis=1)
        return np.stack([states[lead] for lead in leads], axis=1)


def fit_dynamics(
    history: History,
    following: np.ndarray,
    weights: np.ndarray,
    clock: Clock,
    leads: tuple[int, ...],
) -> tuple[Dynamics, np.ndarray]:
    """The model, and each origin's forecast from a model that did not see its block of time.

    `following` has the position of the map after each origin, or -1.
    """
    variables, (now, memory) = _variables(history), _start(history)
    inputs, changes = (
        _inputs(now, memory, history.ticks, clock),
        variables[following] - FADING * now,
    )
    limits = REACH * np.abs(variables).max(axis=0)

    def fit(rows: np.ndarray) -> Dynamics:
        rows = rows & (following >= 0)
        return Dynamics(ridge(inputs[rows], changes[rows], weights[rows], PRIOR_STEPS), limits)

    held_out = np.empty((len(now), len(leads), history.state.shape[1]))
    for block, skipped in time_folds(history.ticks, max(leads) + history.length):
        held_out[block] = fit(~skipped).forecast(history.take(block), clock, leads)
    return fit(np.ones(len(now), dtype=bool)), held_out


def _variables(history: History) -> np.ndarray:
    return np.hstack([history.state, history.scores[:, :N_EVOLVED_PATTERNS]])


def _start(history: History) -> tuple[np.ndarray, np.ndarray]:
    variables, n_remembered = _variables(history), history.state.shape[1] + N_REMEMBERED_PATTERNS
    return variables[history.positions[:, 0]], variables[:, :n_remembered][history.positions]


def _inputs(now: np.ndarray, memory: np.ndarray, ticks: np.ndarray, clock: Clock) -> np.ndarray:
    waves = season(ticks, clock)
    past = [MEMORY_WEIGHT * stretch for stretch in stretches(memory)[1:]]
    return np.hstack([now, now * waves[:, :1], now * waves[:, 1:2], *past])
