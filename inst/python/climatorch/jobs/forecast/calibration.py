"""Any source of point forecasts, with how lively each window is, as a distribution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from climatorch.core.parts import storable
from climatorch.samples.windows.timeline import Timeline, chunks
from climatorch.targets.numbers import NumberKind
from climatorch.targets.quantiles import PointForecast, QuantileTable

# Maps origins to scaled forecasts, (origins, leads, targets, 1), or (..., 3) with a low and a high.
Points = Callable[[np.ndarray], np.ndarray]
# Maps origins and levels to forecasts (origins, leads, targets) and their quantiles, in own units.
Forecast = Callable[[np.ndarray, Sequence[float]], tuple[np.ndarray, np.ndarray]]


@storable("forecast_calibration")
@dataclass(frozen=True)
class ForecastCalibration:
    """`usual_activity` is each target's mean standard deviation within a validation window.

    Errors are larger after a lively window, though only the share `activity_weight` of their
    spread grows with it. No scaled spread is below `smallest_spread`.
    """

    kinds: list[NumberKind]
    usual_activity: np.ndarray
    errors: list[QuantileTable]
    activity_weight: float = 0.5
    smallest_spread: float = 0.01

    @classmethod
    def fit(
        cls, timeline: Timeline, origins: np.ndarray, points: Points, kinds: list[NumberKind]
    ) -> "ForecastCalibration":
        activity, _ = _window_facts(timeline, origins)
        bare = cls(kinds, activity.mean(axis=0), [])
        forecasts = bare.point_forecasts(timeline, origins, points(origins))
        actual, horizon = timeline.actual_after(origins), timeline.layout.horizon
        # The errors of lead h overlap, so n steps of validation hold n / h independent ones.
        n_steps = np.ptp(timeline.ticks_at(origins)) // timeline.panel.step + horizon
        n_independent = n_steps / np.arange(1, horizon + 1)
        errors = [
            QuantileTable.fit(forecast, actual[..., i], n_independent, kind.often_zero)
            for i, (kind, forecast) in enumerate(zip(kinds, forecasts, strict=True))
        ]
        return replace(bare, errors=errors)

    def point_forecasts(
        self, timeline: Timeline, origins: np.ndarray, scaled: np.ndarray
    ) -> list[PointForecast]:
        activity, lowest = _window_facts(timeline, origins)
        unit, least = timeline.target_scales(origins)[1], self.smallest_spread
        scaled = np.sort(scaled, axis=-1)
        middle = scaled[..., scaled.shape[-1] // 2]
        if scaled.shape[-1] > 1:
            below, above = middle - scaled[..., 0], scaled[..., -1] - middle
        else:
            liveliness = (activity + least) / (self.usual_activity + least)
            below = above = 1 + self.activity_weight * (liveliness[:, None] - 1)
        below, above = (np.maximum(side, least) * unit for side in (below, above))
        # A negative value in the window lifts a floor that was only guessed from the data.
        seen_negative = timeline.in_own_units(lowest[:, None], origins) < -1e-5 * unit
        forecasts = []
        for i, (kind, value) in enumerate(
            zip(self.kinds, timeline.in_own_units(middle, origins).transpose(2, 0, 1), strict=True)
        ):
            is_free = seen_negative[..., i] if kind.non_negative is None else not kind.non_negative
            floor = np.where(is_free, -np.inf, np.zeros((len(origins), 1)))
            forecasts.append(
                PointForecast(
                    np.maximum(value, floor), unit[..., i], below[..., i], above[..., i], floor
                )
            )
        return forecasts

    def applied(self, timeline: Timeline, points: Points) -> Forecast:
        def forecast(origins: np.ndarray, levels: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
            found = self.point_forecasts(timeline, origins, points(origins))
            quantiles = [e.quantiles(f, levels) for e, f in zip(self.errors, found, strict=True)]
            return np.stack([one.value for one in found], axis=2), np.stack(quantiles, axis=2)

        return forecast


def _window_facts(timeline: Timeline, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window's standard deviation and lowest value, scaled, (origins, targets)."""
    if not timeline.layout.target_history:
        return np.ones((len(origins), timeline.n_targets)), np.full(
            (len(origins), timeline.n_targets), np.inf
        )
    facts = [
        (windows.std(axis=-1, dtype=float), windows.min(axis=-1))
        for windows in map(timeline.target_windows, chunks(timeline, origins))
    ]
    activity, lowest = map(np.concatenate, zip(*facts, strict=True))
    return activity, lowest
