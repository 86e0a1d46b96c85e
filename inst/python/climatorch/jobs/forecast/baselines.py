"""The simple forecasts that a model has to beat. They do not depend on which model it is."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.jobs.forecast.fitting import Fitter
from climatorch.jobs.forecast.intervals.calibrating import fit_calibration
from climatorch.jobs.forecast.intervals.calibration import Forecast, Points
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.jobs.forecast.window_regression import WindowRegression
from climatorch.samples.windows.fitting import fit_layout
from climatorch.samples.windows.layout import ForecastLayout
from climatorch.samples.windows.timeline import Timeline
from climatorch.time.calendars import parts_of
from climatorch.time.climatology import ClimateForecast
from climatorch.time.cycles import resolve_cycles
from climatorch.time.seasons import CycleFit, Seasons, waves_for
from climatorch.time.splits import Period

MIN_VALUES_IN_SLOT = 5
ORIGINS_CALIBRATED = 3000


class Baselines:
    """Fitted on what precedes a period, and on only the inputs that the model's layout allows.

    `usual` is each target's seasonal cycle at every row, from which anomalies are taken.
    """

    def __init__(self, fitter: Fitter, layout: ForecastLayout, period: Period) -> None:
        self.until, table = period.start, fitter.samples.table
        start = fitter.validation_start(period, fitter.estimator.validation)
        request = replace(
            fitter.request(None, self.until),
            roles=layout.roles,
            window=layout.window,
            padding=layout.padding,
            anomalies=False,
            unasked=[],
            circular={
                name: at in layout.directions for at, name in enumerate(layout.roles.targets)
            },
        )
        self.timeline = Timeline(
            table, fit_layout(table, request, self.until, Notes()), Notes(), self.until
        )
        trusted = self.timeline.trusted.copy()
        task = ForecastTask.of(self.timeline, start, self.until, fitter.estimator, fitter.context)
        self.season = self._season_length()
        self.usual, self._trend = self._cycles()
        points: dict[str, Points] = {}
        if layout.target_history:
            points["last value"] = partial(self._repeat_season, 1)
            points["seasonal naive"] = partial(self._repeat_season, self.season)
            points["damped persistence"] = partial(self._persist, self._damping(task.origins))
        points["climatology with trend"] = partial(self._persist, 0)
        points["linear regression"] = WindowRegression(task)
        self._calibrated = {
            name: fit_calibration(task, one, None, task.last_tick, ORIGINS_CALIBRATED).applied(
                self.timeline, one
            )
            for name, one in points.items()
        }
        # Like the model's, their intervals follow the errors that are known at each origin.
        self.timeline.trusted[:] = trusted

    def forecasts(self, levels: Sequence[float]) -> dict[str, Forecast]:
        """For just these `levels`. The climatology's quantiles are those of its own values."""
        return self._calibrated | {"climatology": self._climatology(levels)}

    def _season_length(self) -> int:
        """A day for sub-daily data; else a year where training covers two, or a week of days."""
        timeline, days = self.timeline, self.timeline.axis.step_in_days()
        n_steps = (
            self.until - timeline.panel.starts.min()
        ) // timeline.panel.step - timeline.layout.padding
        cycles = (1,) if days < 1 else (365.2425, 7)
        lengths = [round(cycle / days) for cycle in cycles if cycle / days >= 1.9]
        return next((length for length in lengths if 2 * length <= n_steps), 1)

    def _cycles(self) -> tuple[np.ndarray, np.ndarray]:
        """Each series' harmonics about its mean, and about its least-squares line."""
        timeline = self.timeline
        cycles = [one for one in resolve_cycles("auto", timeline.axis) if one != "week"]
        seasons = Seasons(waves_for(cycles, timeline.axis), timeline.axis, timeline.panel.ticks())
        usual, trend = np.empty((2, *timeline.actual.shape))
        for series, (start, stop) in enumerate(itertools.pairwise(timeline.panel.offsets)):
            rows, steps = slice(start, stop), np.arange(stop - start)
            for at in range(timeline.n_targets):
                known = timeline.trusted[rows, at]
                fit = CycleFit.of(
                    np.where(known, timeline.actual[rows, at], np.nan), seasons, start, False
                )
                level = fit.level if known.any() else timeline.scales[at].centre[series]
                cycle = level + seasons.cycle(rows, fit.coefficients)
                usual[rows, at] = cycle + fit.slope * (steps[known].mean() if known.any() else 0)
                # Within a year or two, a slope is only part of the seasons.
                is_brief = known.sum() * timeline.axis.step_in_days() < 2 * 365
                trend[rows, at] = usual[rows, at] if is_brief else cycle + fit.slope * steps
        return usual, trend

    def _scaled_trend(self, origins: np.ndarray) -> np.ndarray:
        """(origins, the origin and its leads, targets). A direction stays as it is."""
        timeline, leads = self.timeline, np.arange(self.timeline.layout.horizon + 1)
        values = self._trend[timeline.lead_rows(origins, leads)]
        scaled = [
            timeline.from_own_units(values[..., [at]], origins, at, leads)
            for at in range(timeline.n_targets)
        ]
        return np.dstack(scaled) * ~np.isin(range(timeline.n_targets), timeline.layout.directions)

    def _latest_anomaly(self, origins: np.ndarray, trend: np.ndarray) -> np.ndarray:
        return self.timeline.target_windows(origins, 1).swapaxes(1, 2) - trend[:, :1]

    def _damping(self, origins: np.ndarray) -> np.ndarray:
        """The regression of each lead's anomaly on the origin's."""
        trend = self._scaled_trend(origins := origins[:: 1 + len(origins) // ORIGINS_CALIBRATED])
        now, later = (
            self._latest_anomaly(origins, trend),
            self.timeline.truth(origins) - trend[:, 1:],
        )
        squares = (now**2 * np.isfinite(later)).sum(axis=0)
        return (np.nansum(now * later, axis=0) / (squares + 1e-9)).clip(-1, 1)

    def _persist(self, damping: Any, origins: np.ndarray) -> np.ndarray:
        trend = self._scaled_trend(origins)
        return (trend[:, 1:] + damping * self._latest_anomaly(origins, trend))[..., None]

    def _repeat_season(self, season: int, origins: np.ndarray) -> np.ndarray:
        timeline = self.timeline
        rows = origins[:, None] - (-np.arange(1, timeline.layout.horizon + 1)) % season
        first = (
            timeline.panel.offsets[timeline.panel.series_of(origins), None]
            + timeline.layout.padding
        )
        values = timeline.panel.values[
            np.where(rows < first, origins[:, None], rows), : timeline.n_targets
        ]
        return timeline.as_turns(values, origins)[..., None].astype(float)

    def _climatology(self, levels: Sequence[float]) -> Forecast:
        """Each series' past values in the same month and, for sub-daily data, the same hour."""
        timeline, axis = self.timeline, self.timeline.axis

        def dated(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            codes, ticks = pd.factorize(timeline.ticks_at(rows))
            parts = parts_of(axis.stamps(ticks)) if axis.has_dates else np.zeros((len(ticks), 4))
            return parts.astype(np.int32)[codes], timeline.panel.series_of(rows)

        past = np.flatnonzero((timeline.panel.ticks() < self.until) & timeline.trusted.any(axis=1))
        (parts, series), values = dated(past), timeline.actual[past]
        by = ("series", *["hour"] * (axis.step_in_days() < 1), *["month"] * axis.has_dates)
        usual = ClimateForecast(
            values, parts, by, series=series, levels=levels, fewest=MIN_VALUES_IN_SLOT
        )

        def forecast(origins: np.ndarray, levels: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
            rows, places = np.unique(timeline.lead_rows(origins), return_inverse=True)
            found = usual(*dated(rows))[places.reshape(len(origins), -1)]
            return found[..., 0], found[..., 1:]

        return forecast
