"""Any source of point forecasts as a distribution.

Errors are divided by their expected spread, and by how large the recent ones were. The quantiles
of what is left give every interval.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.io.panel import offsets_of
from climatorch.jobs.forecast.intervals.outputs import Forecasts
from climatorch.jobs.forecast.intervals.staleness import Staleness
from climatorch.jobs.forecast.intervals.tracking import Tracker
from climatorch.samples.windows.fitting import QUARTER_TURN
from climatorch.samples.windows.layout import TargetTraits
from climatorch.samples.windows.origins import chunks
from climatorch.samples.windows.timeline import Timeline
from climatorch.targets.numbers import NumberKind
from climatorch.targets.quantiles import QuantileTable, interpolation

# Maps origins to scaled forecasts, (origins, leads, targets, 1), or (..., 3) with a low and a high.
Points = Callable[[np.ndarray], np.ndarray]
# Maps origins and levels to forecasts (origins, leads, targets) and their quantiles, in own units.
Forecast = Callable[[np.ndarray, Sequence[float]], tuple[np.ndarray, np.ndarray]]

# A mean is taken over the quantiles at these levels, each weighing as its stretch of probability.
MEAN_LEVELS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)


@storable("forecast_calibration")
@dataclass(frozen=True)
class ForecastCalibration:
    """Each list has an item for each target. A target that is often zero has no spread.

    Errors up to the tick `seen_until` were trained on, so they are first raised by `optimism`
    (leads, targets). Where `mean_factors` is not NaN, the forecast moves that share of the way to
    the distribution's mean. `dependence` holds the factors of a Gaussian copula of the leads and
    targets.
    """

    kinds: list[NumberKind]
    errors: list[QuantileTable]
    spreads: list[Any]
    leads: Any = None
    tracker: Tracker | None = None
    staleness: Staleness | None = None
    optimism: Any = None
    seen_until: int = 0
    mean_factors: Any = None
    mean_levels: tuple[float, ...] = MEAN_LEVELS
    dependence: np.ndarray | None = None

    def applied(self, timeline: Timeline, points: Points) -> Forecast:
        def forecast(origins: np.ndarray, levels: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
            every, outputs = np.arange(1, timeline.layout.horizon + 1), points(origins)
            factors = np.ones((len(origins), 1, timeline.n_targets))
            if self.tracker is not None:
                past_errors = partial(self._standard_errors, timeline, points)
                factors = self.tracker.factors(timeline, origins, self.leads, past_errors)
                factors = interpolation(every, self.leads) @ factors
            found = [
                self.distribution(at, factors[..., at.target], levels)
                for at in by_target(timeline, origins, every, outputs)
            ]
            point, quantiles = (np.stack(one, axis=2) for one in zip(*found, strict=True))
            return point, quantiles

        return forecast

    def sides(self, at: Forecasts) -> tuple[np.ndarray, np.ndarray]:
        """The spread below and above each forecast."""
        extra = 0 if self.staleness is None else self.staleness.variances(at, self.leads)
        below, above = (np.sqrt(side**2 + extra) for side in self.spreads[at.target](at))
        return below, above

    def standardised(self, at: Forecasts, errors: np.ndarray) -> np.ndarray:
        if self.spreads[at.target] is None:
            return np.full(errors.shape, np.nan)
        return errors / np.where(errors < 0, *self.sides(at))

    def _standard_errors(
        self, timeline: Timeline, points: Points, origins: np.ndarray
    ) -> np.ndarray:
        seen_until = timeline.layout.axis.tick_on(timeline.axis, self.seen_until)
        pieces = []
        for chunk in chunks(timeline, origins):
            found = by_target(timeline, chunk, self.leads, points(chunk)[:, self.leads - 1])
            errors = np.dstack([self.standardised(at, at.errors()) for at in found])
            ticks = timeline.ticks_at(chunk)[:, None] + self.leads * timeline.panel.step
            pieces.append(errors * np.where(ticks[..., None] <= seen_until, self.optimism, 1))
        return np.concatenate(pieces)

    def distribution(
        self, at: Forecasts, factors: Any, levels: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The point forecasts and their quantiles. A direction's may lie beyond 0 to 360."""
        table, (low, high) = self.errors[at.target], limits_of(at, self.kinds[at.target])
        point = at.values.clip(low, high)
        if table.holds_amounts:
            amounts = table.amounts_at(point / at.units, levels) * at.units[..., None]
            return point, amounts.clip(np.maximum(low, 0)[..., None], high[..., None])
        factor = np.nan if self.mean_factors is None else self.mean_factors[at.target]
        errors = table.errors_at([*levels, *([] if np.isnan(factor) else self.mean_levels)])
        errors = errors[at.leads - 1]
        below, above = ((side * factors)[..., None] for side in self.sides(at))
        errors = np.where(errors < 0, below, above) * errors
        if at.target in at.timeline.layout.directions:
            errors = errors.clip(-179.5 / QUARTER_TURN, 179.5 / QUARTER_TURN)
        middle = at.timeline.from_own_units(point[..., None], at.origins, at.target, at.leads)
        quantiles = at.in_own_units(middle + errors).clip(low[..., None], high[..., None])
        if not np.isnan(factor):
            edges = np.convolve(self.mean_levels, [0.5, 0.5], "valid")
            mean = quantiles[..., len(levels) :] @ np.diff([0, *edges, 1])
            point = (point + factor * (mean - point)).clip(low, high)
        return point, quantiles[..., : len(levels)]


def by_target(
    timeline: Timeline, origins: np.ndarray, leads: np.ndarray, outputs: np.ndarray
) -> list[Forecasts]:
    outputs = np.sort(outputs, axis=-1)
    return [
        Forecasts(timeline, at, origins, leads, outputs[:, :, at])
        for at in range(timeline.n_targets)
    ]


def limits_of(at: Forecasts, kind: NumberKind) -> tuple[np.ndarray, np.ndarray]:
    """(origins, 1). A value in the window lifts a limit that was only found in the data."""
    timeline, layout = at.timeline, at.timeline.layout
    traits = layout.traits[at.target] if layout.traits else TargetTraits()
    low, high = (np.full((len(at.origins), 1), limit, float) for limit in traits.limits)
    if traits.is_direction:
        return low, high
    first, values = at.origins.min() - layout.window + 1, timeline.actual[:, at.target]
    values = values[first : at.origins.max() + 1]

    def has_none(is_beyond: np.ndarray) -> np.ndarray:
        running, ends = (
            offsets_of(is_beyond & layout.target_history),
            at.origins[:, None] + 1 - first,
        )
        return running[ends] == running[ends - layout.window]

    is_floored = has_none(values < 0) if kind.non_negative is None else kind.non_negative
    is_floored = is_floored & (kind.non_negative is not None or np.isinf(traits.limits[0]))
    is_capped = has_none(values > traits.ceiling) if np.isfinite(traits.ceiling) else False
    return np.where(is_floored, np.maximum(low, 0), low), np.where(is_capped, traits.ceiling, high)


@storable("window_liveliness")
@dataclass(frozen=True)
class Liveliness:
    """The spread of format 1: a network's own, or one that grows with its window's deviation."""

    usual: float
    weight: float
    least: float

    def __call__(self, at: Forecasts) -> tuple[np.ndarray, np.ndarray]:
        if at.outputs.shape[-1] > 1:
            below, above = at.middle - at.outputs[..., 0], at.outputs[..., -1] - at.middle
        elif at.timeline.layout.target_history:
            activity = at.timeline.target_windows(at.origins)[:, at.target].std(
                axis=-1, dtype=float
            )
            relative = (activity[:, None] + self.least) / (self.usual + self.least)
            below = above = 1 + self.weight * (relative - 1)
        else:
            below = above = np.ones((1, 1))
        return np.maximum(below, self.least), np.maximum(above, self.least)
