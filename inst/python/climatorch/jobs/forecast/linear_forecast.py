"""A forecast that is linear in its window."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.linear.affine import Affine


@storable("linear_forecast")
@dataclass(frozen=True)
class LinearForecast:
    """For each target, a map from its last `n_lags` steps and then `extras` to its leads.

    `guidance` (future covariates, targets) is each target's regression on the covariates of the
    same step. The maps then forecast what that leaves. `others` pools the first `n_series`
    channels over the window, and is None for maps without extras. `calendar` is where its waves lie
    among the other channels.
    """

    maps: list[Affine]
    n_lags: int
    n_series: int = 0
    others: np.ndarray | None = None
    guidance: np.ndarray | None = None
    calendar: tuple[int, int] = (0, 0)
    most_ahead: int = 400

    @property
    def n_weights(self) -> int:
        return sum(one.weights.size for one in self.maps)

    def __call__(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        """From (cases, channels, window) to (cases, leads, targets)."""
        extras = self.extras(windows, ahead)
        found = [
            one(np.hstack([self.lags(windows, at), extras])) for at, one in enumerate(self.maps)
        ]
        return np.stack(found, axis=-1) + self.guided(ahead)

    def guided(self, ahead: np.ndarray | None) -> Any:
        return 0 if self.guidance is None or ahead is None else ahead @ self.guidance

    def lags(self, windows: np.ndarray, target: int) -> np.ndarray:
        recent = windows[..., windows.shape[2] - self.n_lags :]
        if self.guidance is None or not self.n_lags:
            return recent[:, min(target, recent.shape[1] - 1)]
        future = recent[:, self.n_series - len(self.guidance) : self.n_series]
        return recent[:, target] - self.guidance[:, target] @ future

    def extras(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        """The other series' departures and levels, the origin's context, and what lies ahead."""
        if self.others is None:
            return windows[:, 0, :0]
        series = windows[:, int(len(self.maps) == 1 and self.n_lags > 0) : self.n_series]
        pooled = (series.reshape(-1, series.shape[2]) @ self.others).reshape(len(windows), -1)
        context = windows[:, self.n_series :, -1]
        # How long an anomaly lasts depends on the season and on the hour.
        latest = windows[:, : len(self.maps) * (self.n_lags > 0), -1:]
        seasonal = latest * context[:, None, slice(*self.calendar)]
        parts = [pooled, context, seasonal.reshape(len(windows), -1)]
        if ahead is not None and ahead[0].size <= self.most_ahead:
            parts.append(ahead.reshape(len(ahead), -1))
        return np.hstack(parts)
