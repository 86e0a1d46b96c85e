"""Any source of point forecasts, with the calibration that makes it a distribution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from climatorch.core.storage import storable
from climatorch.samples.windows.timeline import Timeline
from climatorch.targets.quantiles import AmountSpread, ErrorSpread, PointForecast

# Maps origins to scaled forecasts, (origins, leads, targets, 1), or (..., 3) with a low and a high.
Points = Callable[[np.ndarray], np.ndarray]

VALUES_PER_CHUNK = 400_000
OFTEN_ZERO = 0.2
SKEWED = 3.0
SMALLEST_SPREAD = 0.01


def chunks(timeline: Timeline, origins: np.ndarray) -> Iterator[np.ndarray]:
    """Pieces of `origins` whose windows and forecasts are small."""
    size = (timeline.layout.horizon + timeline.layout.window // 8) * timeline.n_targets
    return iter(
        np.array_split(origins, min(len(origins), 1 + len(origins) * size // VALUES_PER_CHUNK))
    )


@storable
@dataclass(frozen=True)
class TargetKind:
    """`non_negative` is None where the data suggests it, and true or false where the user said."""

    non_negative: bool | None
    often_zero: bool
    is_skewed: bool

    @classmethod
    def of(cls, values: np.ndarray, non_negative: bool | None) -> "TargetKind":
        values = values[~np.isnan(values)]
        if non_negative is None and values.min() < 0:
            non_negative = False
        often_zero = bool(non_negative is not False and (values == 0).mean() >= OFTEN_ZERO)
        centred = values - values.mean()
        is_skewed = abs((centred**3).mean()) > SKEWED * centred.std() ** 3
        return cls(non_negative, often_zero, bool(often_zero or is_skewed))


@storable
@dataclass(frozen=True)
class Calibration:
    """`usual_activity` is each target's mean standard deviation within a validation window."""

    kinds: list[TargetKind]
    usual_activity: np.ndarray
    spreads: list[ErrorSpread | AmountSpread]

    @classmethod
    def fit(
        cls, timeline: Timeline, origins: np.ndarray, points: Points, kinds: list[TargetKind]
    ) -> "Calibration":
        activity, _ = _window_facts(timeline, origins)
        bare = cls(kinds, activity.mean(axis=0), [])
        forecasts = bare.point_forecasts(timeline, origins, points(origins))
        actual, n_steps = timeline.actual_after(origins), _steps_covered(timeline, origins)
        spreads = [
            (AmountSpread if kind.often_zero else ErrorSpread).fit(
                forecast, actual[..., i], n_steps
            )
            for i, (kind, forecast) in enumerate(zip(kinds, forecasts, strict=True))
        ]
        return cls(kinds, bare.usual_activity, spreads)

    def point_forecasts(
        self, timeline: Timeline, origins: np.ndarray, scaled: np.ndarray
    ) -> list[PointForecast]:
        activity, lowest = _window_facts(timeline, origins)
        unit = timeline.target_scales(origins)[1]
        scaled = np.sort(scaled, axis=-1)
        middle = scaled[..., scaled.shape[-1] // 2]
        if scaled.shape[-1] > 1:
            below, above = middle - scaled[..., 0], scaled[..., -1] - middle
        else:
            # Errors are larger after a lively window, though less than in proportion.
            below = above = (
                1 + (activity + SMALLEST_SPREAD) / (self.usual_activity + SMALLEST_SPREAD)
            )[:, None] / 2
        below, above = (np.maximum(side, SMALLEST_SPREAD) * unit for side in (below, above))
        # A target that was only never negative so far, such as summer temperature, may yet be.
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

    def forecast(
        self, timeline: Timeline, origins: np.ndarray, points: Points, levels: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (origins, leads, targets), and quantiles with one more axis, in own units."""
        forecasts = self.point_forecasts(timeline, origins, points(origins))
        quantiles = [s.quantiles(f, levels) for s, f in zip(self.spreads, forecasts, strict=True)]
        return np.stack([f.value for f in forecasts], axis=2), np.stack(quantiles, axis=2)


def _window_facts(timeline: Timeline, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window's standard deviation and lowest value, scaled, (origins, targets)."""
    if not timeline.layout.target_history:
        return np.ones((len(origins), timeline.n_targets)), np.full(
            (len(origins), timeline.n_targets), np.inf
        )
    facts = [
        (
            windows.std(axis=-1, dtype=float),
            windows.min(axis=-1),
        )
        for windows in map(timeline.target_windows, chunks(timeline, origins))
    ]
    activity, lowest = map(np.concatenate, zip(*facts, strict=True))
    return activity, lowest


def _steps_covered(timeline: Timeline, origins: np.ndarray) -> int:
    return int(np.ptp(timeline.ticks_at(origins))) // timeline.panel.step + timeline.layout.horizon
