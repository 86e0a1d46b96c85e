"""Following the errors that are known at each origin, as adaptive conformal methods do."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal

from climatorch.core.parts import storable
from climatorch.samples.windows.timeline import Timeline

# Room for the steps of one series in a key that joins series and step.
SERIES_STRIDE = 2**40


@storable("error_tracker")
@dataclass(frozen=True)
class Tracker:
    """A fading mean of the last standardised errors' `sizes`, against their `usual` mean.

    It looks back over `memory` forecasts, made every `stride` steps. The usual mean counts as much
    as `prior` of the newest. A `power` above one follows the tails, on which coverage depends. A
    fall or a rise, as a logarithm, is believed by half where it equals its `chance`.
    """

    stride: int
    usual: float = 1.0
    memory: int = 160
    half_life: float = 40.0
    prior: float = 3.0
    power: float = 1.5
    largest: float = 20.0
    chance: tuple[float, float] = (0.2, 0.04)

    @classmethod
    def for_horizon(cls, horizon: int) -> "Tracker":
        """Forecasts that overlap repeat each other. The stride avoids the periods of calendars."""
        return cls(max(n for n in range(1, 2 + horizon // 5) if math.gcd(n, 2 * 3 * 7) == 1))

    def sizes(self, errors: np.ndarray) -> np.ndarray:
        return np.abs(errors).clip(max=self.largest) ** self.power

    def factors(
        self,
        timeline: Timeline,
        origins: np.ndarray,
        leads: np.ndarray,
        errors_at: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """(origins, leads, targets): how much wider than usual to be."""
        panel, series = timeline.panel, timeline.panel.series_of(origins)
        steps = timeline.ticks_at(origins) // panel.step
        # The newest forecast whose error at each lead is known, on a grid that all data shares.
        newest = (steps[:, None] - leads) // self.stride + series[:, None] * SERIES_STRIDE
        ends = np.unique(newest)
        counts = np.minimum(np.diff(ends, prepend=ends[0] - self.memory), self.memory)
        keys = np.repeat(ends - np.cumsum(counts) + 1, counts) + np.arange(counts.sum())
        owners = (keys + SERIES_STRIDE // 2) // SERIES_STRIDE
        places = (keys - owners * SERIES_STRIDE) * self.stride - panel.starts[owners] // panel.step
        sizes = np.full((len(keys), len(leads), timeline.n_targets), np.nan, np.float32)
        if (exists := places >= timeline.layout.window - 1).any():
            sizes[exists] = self.sizes(errors_at((panel.offsets[owners] + places)[exists]))
        kernel, at = 0.5 ** (np.arange(self.memory) / self.half_life), np.searchsorted(keys, newest)
        sums, weights = (
            signal.oaconvolve(one, kernel[:, None, None], axes=0)[at, np.arange(len(leads))]
            for one in (np.nan_to_num(sizes) / self.usual, np.isfinite(sizes) * 1.0)
        )
        own = (sums + self.prior) / (weights + self.prior)
        pooled = (sums.mean(axis=1, keepdims=True) + self.prior) / (
            weights.mean(axis=1, keepdims=True) + self.prior
        )
        change = np.log((own + pooled) / 2) / self.power
        chance = np.where(change < 0, *self.chance)
        return np.exp(change**3 / (change**2 + chance**2))
