"""The recent past of the patterns, as the inputs of a regression."""

from dataclasses import dataclass, replace

import numpy as np

from climatorch.core.parts import storable
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import harmonics

# The ages at which a new stretch of the past begins.
STRETCH_STARTS = (1, 3, 6, 12, 24, 48)


@dataclass(frozen=True)
class History:
    """`positions` (origins, steps back) picks from `scores` and `state`, a row for each map."""

    scores: np.ndarray
    state: np.ndarray
    positions: np.ndarray
    steps: np.ndarray

    @property
    def length(self) -> int:
        return self.positions.shape[1]

    def take(self, origins: np.ndarray) -> "History":
        return replace(self, positions=self.positions[origins], steps=self.steps[origins])


@storable("pattern_lags")
@dataclass(frozen=True)
class PatternLags:
    """The inputs of a regression straight to one lead.

    Under a ridge penalty, an input's weight here says how readily it is believed: older stretches
    and seasonal interactions less, the target's own state and the season itself more.
    """

    n_lagged: int = 60
    n_seasonal: int = 15
    stretch_starts: tuple[int, ...] = STRETCH_STARTS
    lag_decay: float = 0.9
    state_weight: float = 1.5
    seasonal_weight: float = 0.5
    wave_weight: float = 2.0
    n_harmonics: int = 2

    def __call__(self, history: History, axis: TimeAxis) -> np.ndarray:
        scores, state, positions = history.scores, history.state, history.positions
        past = stretches(
            scores[:, : self.n_lagged].astype(np.float32)[positions], self.stretch_starts
        )
        past = [stretch * self.lag_decay**age for age, stretch in enumerate(past)]
        # The state's size lets warm and cold events evolve differently.
        own = [*stretches(state[positions], self.stretch_starts), np.abs(state[positions[:, 0]])]
        states = self.state_weight * np.hstack(own)
        columns = [*past, scores[positions[:, 0], self.n_lagged :], states]
        leading = self.seasonal_weight * np.hstack([one[:, : self.n_seasonal] for one in past])
        waves = harmonics(axis.step_parts(history.steps), self.n_harmonics)
        seasonal = [np.hstack([leading, states]) * waves[:, [at]] for at in (0, 1)]
        return np.hstack([*columns, *seasonal, self.wave_weight * waves])


def stretches(past: np.ndarray, starts: tuple[int, ...]) -> list[np.ndarray]:
    """Means over stretches of (origins, steps back, variables). Older steps are pooled more."""
    parts = np.split(past, [lag for lag in starts if lag < past.shape[1]], axis=1)
    return [part.mean(axis=1) for part in parts]
