"""The simple forecasts that a network has to beat."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch

from climatorch.jobs.forecast.calibration import Forecast, ForecastCalibration, Points
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.jobs.forecast.window_regression import WindowRegression
from climatorch.samples.windows.timeline import Timeline
from climatorch.time.calendars import parts_of
from climatorch.time.climatology import ClimateForecast
from climatorch.training.windows import WindowSource

MIN_VALUES_IN_SLOT = 5


def season_length(timeline: Timeline, training_steps: int) -> int:
    """A day for sub-daily data; else a year where training covers two, or a week of days."""
    days = timeline.axis.step_in_days()
    cycles = (1,) if days < 1 else (365.2425, 7)
    lengths = [round(cycle / days) for cycle in cycles if cycle / days >= 1.9]
    return next((length for length in lengths if 2 * length <= training_steps), 1)


def fit_baselines(
    task: ForecastTask, until: int, season: int, levels: Sequence[float]
) -> dict[str, Forecast]:
    """Intervals are calibrated as the model's are, except the climatology's, which are its own."""
    timeline = task.source.timeline
    points: dict[str, Points] = {
        "last value": partial(_repeat_season, timeline, 1),
        "seasonal naive": partial(_repeat_season, timeline, season),
        "linear regression": WindowRegression(WindowSource(timeline, torch.device("cpu")), task),
    }
    calibrated = {
        name: ForecastCalibration.fit(timeline, task.validation, source, task.kinds).applied(
            timeline, source
        )
        for name, source in points.items()
    }
    return calibrated | {"climatology": _climatology(timeline, until, levels)}


def _repeat_season(timeline: Timeline, season: int, origins: np.ndarray) -> np.ndarray:
    rows = origins[:, None] - (-np.arange(1, timeline.layout.horizon + 1)) % season
    first = timeline.panel.offsets[timeline.panel.series_of(origins), None]
    rows = np.where(rows < first, origins[:, None], rows)
    return timeline.panel.values[rows, : timeline.n_targets, None].astype(float)


def _climatology(timeline: Timeline, until: int, levels: Sequence[float]) -> Forecast:
    """Each series' past values in the same month and, for sub-daily data, the same hour."""
    axis = timeline.axis

    def dated(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, ticks = pd.factorize(timeline.ticks_at(rows))
        parts = parts_of(axis.stamps(ticks)) if axis.has_dates else np.zeros((len(ticks), 4))
        return parts.astype(np.int32)[codes], timeline.panel.series_of(rows)

    past = np.flatnonzero(timeline.panel.ticks() < until)
    (parts, series), values = dated(past), timeline.actual()[past]
    by = ("series", *["hour"] * (axis.step_in_days() < 1), *["month"] * axis.has_dates)
    usual = ClimateForecast(
        values, parts, by, series=series, levels=levels, fewest=MIN_VALUES_IN_SLOT
    )

    def forecast(origins: np.ndarray, levels: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        rows, places = np.unique(timeline.lead_rows(origins), return_inverse=True)
        found = usual(*dated(rows))[places.reshape(len(origins), -1)]
        return found[..., 0], found[..., 1:]

    return forecast
