"""The simple forecasts that a network has to beat."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch

from climatorch.jobs.forecast.calibration import Calibration, Points
from climatorch.jobs.forecast.nets import ForecastTask
from climatorch.jobs.forecast.window_regression import WindowRegression
from climatorch.samples.windows.timeline import Timeline
from climatorch.training.windows import WindowSource

# Maps origins and levels to forecasts (origins, leads, targets) and their quantiles.
Forecast = Callable[[np.ndarray, Sequence[float]], tuple[np.ndarray, np.ndarray]]

MIN_VALUES_IN_CELL = 5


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
        name: _calibrated(
            Calibration.fit(timeline, task.validation, source, task.kinds), timeline, source
        )
        for name, source in points.items()
    }
    return calibrated | {"climatology": Climatology(timeline, until, levels)}


def _calibrated(calibration: Calibration, timeline: Timeline, points: Points) -> Forecast:
    return lambda origins, levels: calibration.forecast(timeline, origins, points, levels)


def _repeat_season(timeline: Timeline, season: int, origins: np.ndarray) -> np.ndarray:
    rows = origins[:, None] - (-np.arange(1, timeline.layout.horizon + 1)) % season
    first = timeline.panel.offsets[timeline.panel.series_of(origins), None]
    rows = np.where(rows < first, origins[:, None], rows)
    return timeline.panel.values[rows, : timeline.n_targets, None].astype(float)


class Climatology:
    """Each series' past values in the same month and, for sub-daily data, the same hour.

    Where a cell is too small, the hour alone is used, then the series, then all series.
    """

    def __init__(self, timeline: Timeline, until: int, levels: Sequence[float]) -> None:
        self.timeline, ticks = timeline, timeline.panel.ticks()
        rows = np.flatnonzero(ticks < until)
        cells, actual = self._cells(rows), timeline.actual()[rows]
        self.tables = [[_summarise(values, cell, levels) for cell in cells] for values in actual.T]

    def _cells(self, rows: np.ndarray) -> list[np.ndarray]:
        axis, series = self.timeline.axis, self.timeline.panel.series_of(rows)
        if not axis.has_dates:
            return [series, 0 * series]
        codes, ticks = pd.factorize(self.timeline.ticks_at(rows))
        stamps = axis.stamps(ticks)
        by_hour = series * 24 + (stamps.hour.to_numpy() * (axis.step_in_days() < 1))[codes]
        return [by_hour * 13 + stamps.month.to_numpy()[codes], by_hour, series, 0 * series]

    def __call__(
        self, origins: np.ndarray, levels: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, places = np.unique(self.timeline.lead_rows(origins), return_inverse=True)
        cells = self._cells(rows)
        found = np.full((len(rows), len(self.tables), 1 + len(levels)), np.nan)
        for target, tables in zip(found.transpose(1, 0, 2), self.tables, strict=True):
            for cell, table in zip(cells, tables, strict=True):
                open_rows = np.isnan(target[:, 0])
                target[open_rows] = table.reindex(cell[open_rows])
        found = found[places.reshape(len(origins), -1)]
        return found[..., 0], found[..., 1:]


def _summarise(values: np.ndarray, cells: np.ndarray, levels: Sequence[float]) -> pd.DataFrame:
    """The mean, then the quantiles, of each cell with enough values."""
    grouped, distinct = pd.Series(values).groupby(cells), np.unique(levels)
    table = pd.concat([grouped.mean(), grouped.quantile(distinct).unstack()[list(levels)]], axis=1)
    counts = grouped.count()
    return table[counts >= min(MIN_VALUES_IN_CELL, counts.max())]
