"""A forecaster and its baselines on the same held-out windows, summed as they are made."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.jobs.forecast.baselines import fit_baselines, season_length
from climatorch.jobs.forecast.calibration import Forecast
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.samples.scaling import Scaler
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import Timeline, chunks, sample_origins
from climatorch.scores.numbers import (
    ABSOLUTE,
    NUMBER_METRICS,
    PINBALL_LEVELS,
    SQUARED,
    N,
    number_terms,
)
from climatorch.scores.score import Metric, summed_by
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet
from climatorch.targets.numbers import NumberKind
from climatorch.time.splits import Period

MAX_SCORED_VALUES = 20_000_000
MAX_SCORED_WINDOWS = 2_000_000
MAX_KEPT_PREDICTIONS = 500_000
METRICS = ("mae", "rmse", "coverage", "width", "r2", "mase", "pinball")


class ForecastScorer:
    """`task` has the windows before `first`, on which the baselines are fitted."""

    def __init__(
        self, model: Forecast, loss: str, task: ForecastTask, first: Period, notes: Notes
    ) -> None:
        self.timeline, self.tested, self.notes = task.source.timeline, first.tested, notes
        self.rng, timeline = task.rng, self.timeline
        n_origins = max(1, len(self.tested.ticks) + 1 - timeline.layout.horizon)
        self.first_leads = replace(self.tested, ticks=self.tested.ticks[:n_origins])
        self.levels = [task.levels[0], task.levels[-1], *PINBALL_LEVELS]
        n_before = (first.start - int(timeline.panel.starts.min())) // timeline.panel.step
        season = season_length(timeline, n_before)
        self.forecasts = {MODEL: model} | fit_baselines(task, first.start, season, self.levels)
        self.actual = timeline.actual()
        self.naive_errors = _seasonal_naive_errors(timeline, self.actual, first.start, season)
        # The score that the loss aims at comes first.
        headline = "rmse" if loss in ("mse", "rmse") else "mae"
        self.metrics = {name: NUMBER_METRICS[name] for name in (headline, *METRICS)}
        # These come from before all the folds, so that every fold and model has the same.
        earlier = self.actual[timeline.panel.ticks() < self.tested.ticks[0]].T
        self.scaler = Scaler.fit(earlier)
        self.is_skewed = any(NumberKind.of(values, None).is_skewed for values in earlier)

    def held_out(self, period: Period) -> HeldOut:
        timeline, horizon = self.timeline, self.timeline.layout.horizon
        until = min(period.stop + (horizon - 1) * timeline.panel.step, self.tested.end)
        origins = timeline.origins(period.start, until, 1, self.notes, "test")
        timeline.require_windows(
            origins, f"in the test part from {timeline.axis.show(period.start)}"
        )
        predictions, origins = self._predictions(origins), self._sample(origins)
        blocks = self.first_leads.blocks(timeline.ticks_at(origins + 1), horizon)
        (block_codes, block_names), n_series = pd.factorize(blocks), len(timeline.panel)
        by_lead, by_series, by_origin = {}, {}, {}
        for name, forecast in self.forecasts.items():
            by_lead[name], by_series[name], by_origin[name] = self._sums(
                forecast, origins, block_codes
            )
        variables, leads = np.arange(timeline.n_targets), np.arange(1, horizon + 1)
        sheets = {
            "by_lead": self._sheet(by_lead, block=block_names, lead=leads, variable=variables),
            "by_series": self._sheet(
                by_series, start=[period.start], series=range(n_series), variable=variables
            ),
        }
        keys = pd.DataFrame({"sample": origins, "block": blocks})
        return HeldOut(ScoreSheet(keys, by_origin, self._ranking_metrics()), sheets, predictions)

    def _sums(
        self, forecast: Forecast, origins: np.ndarray, blocks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The terms by block and lead, by series, and (those that rank models) by origin."""
        timeline, by_origin = self.timeline, []
        by_lead: Any = 0
        by_series: Any = 0
        # Several targets have no unit in common but their own spreads.
        units = self.scaler.scale if timeline.n_targets > 1 else np.ones(1)
        for rows in chunks(timeline, np.arange(len(origins))):
            series = timeline.panel.series_of(chunk := origins[rows])
            actual, naive = self.actual[timeline.lead_rows(chunk)], self.naive_errors[series, None]
            terms = number_terms(actual, *forecast(chunk, self.levels), self.scaler.centre, naive)
            by_lead += summed_by(blocks[rows], terms, blocks.max() + 1)
            by_series += summed_by(series, over_leads := terms.sum(axis=1), len(timeline.panel))
            scaled = over_leads[..., [N, ABSOLUTE, SQUARED]] / units[:, None] ** np.arange(3)
            by_origin.append(scaled.sum(axis=1, dtype=np.float32))
        return by_lead, by_series, np.concatenate(by_origin)

    def _sheet(self, sums: dict[str, np.ndarray], **axes: Any) -> ScoreSheet:
        keys = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        terms = {name: values.reshape(len(keys), -1) for name, values in sums.items()}
        return ScoreSheet(keys, terms, self.metrics).take(np.flatnonzero(terms[MODEL][:, N]))

    def _ranking_metrics(self) -> dict[str, Metric]:
        prefix, names = "scaled " * (self.timeline.n_targets > 1), ("mae", "rmse")
        return {prefix + n: NUMBER_METRICS[n] for n in (names[::-1] if self.is_skewed else names)}

    def _share_within(self, n_values: int, n_windows: int) -> float:
        """The share of the windows of all the folds that keeps them within these limits."""
        layout = self.timeline.layout
        n_origins = len(self.first_leads.ticks) * len(self.timeline.panel)
        allowed = min(n_windows, n_values / (layout.horizon * self.timeline.n_targets))
        return min(1, allowed / n_origins)

    def _sample(self, origins: np.ndarray) -> np.ndarray:
        share = self._share_within(MAX_SCORED_VALUES, MAX_SCORED_WINDOWS)
        return sample_origins(
            origins, max(1, round(share * len(origins))), self.rng, self.notes, "test"
        )

    def _predictions(self, origins: np.ndarray) -> pd.DataFrame:
        """They travel with the fit, so only the latest are kept. A hindcast gives all."""
        ticks = self.timeline.ticks_at(origins)
        share = self._share_within(MAX_KEPT_PREDICTIONS, MAX_KEPT_PREDICTIONS)
        kept = origins[ticks >= np.quantile(ticks, 1 - share, method="lower")]
        reason = "left out of the predictions' table"
        self.notes.add(len(origins) - len(kept), "early test window", reason)
        point, bounds = self.forecasts[MODEL](kept, self.levels[:2])
        values = {"prediction": point, "lower": bounds[..., 0], "upper": bounds[..., 1]}
        actual = self.actual[self.timeline.lead_rows(kept)]
        return forecast_table(self.timeline, kept, values | {"actual": actual})


def _seasonal_naive_errors(
    timeline: Timeline, actual: np.ndarray, until: int, season: int
) -> np.ndarray:
    """What MASE divides by, (series, targets): the seasonal naive's mean error before the test."""
    n_before = np.clip(
        -((timeline.panel.starts - until) // timeline.panel.step), 0, timeline.lengths
    )
    errors = np.zeros((len(n_before), timeline.n_targets))
    for error, first, n in zip(errors, timeline.panel.offsets, n_before, strict=False):
        changes = np.abs(actual[first : first + n][season:] - actual[first : first + n][:-season])
        error[:] = np.nansum(changes, axis=0) / np.maximum(1, np.isfinite(changes).sum(axis=0))
    return errors
