"""A forecaster and its baselines on the same held-out windows, summed as they are made."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.jobs.forecast.baselines import Baselines
from climatorch.jobs.forecast.intervals.calibration import Forecast
from climatorch.jobs.forecast.intervals.tracking import SERIES_STRIDE
from climatorch.jobs.forecast.task import target_kinds
from climatorch.samples.scaling import Scaler
from climatorch.samples.windows.origins import chunks, origins_in, require_windows, sample_origins
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import Timeline, nearest_turn
from climatorch.scores.numbers import (
    ABSOLUTE,
    NUMBER_METRICS,
    SCORED_LEVELS,
    SQUARED,
    N,
    number_terms,
)
from climatorch.scores.score import Metric, summed_by
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet
from climatorch.scores.thresholds import THRESHOLD_METRICS, threshold_terms
from climatorch.targets.quantiles import LEVELS, chance_above, interval_levels
from climatorch.time.splits import Period

MAX_SCORED_VALUES = 10_000_000
MAX_KEPT_PREDICTIONS = 500_000
METRICS = ("mae", "rmse", "coverage", "width", "r2", "mase", "pinball", "crps", "correlation")


class ForecastScorer:
    """`predictor` is what `model` forecasts with. The baselines were fitted before `first`."""

    def __init__(
        self,
        timeline: Timeline,
        model: Forecast,
        predictor: Any,
        level: float,
        baselines: Baselines,
        thresholds: list[float],
        first: Period,
        notes: Notes,
    ) -> None:
        self.timeline, self.tested, self.notes = timeline, first.tested, notes
        self.rng, self.most_windows = np.random.default_rng(0), predictor.most_windows
        n_origins = max(1, len(self.tested.ticks) + 1 - timeline.layout.horizon)
        self.first_leads = replace(self.tested, ticks=self.tested.ticks[:n_origins])
        self.thresholds, self.usual, self.actual = thresholds, baselines.usual, timeline.actual
        self.levels = [*interval_levels(level), *SCORED_LEVELS, *(LEVELS if thresholds else [])]
        self.forecasts = {MODEL: model} | baselines.forecasts(self.levels)
        self.naive_errors = _seasonal_naive_errors(
            timeline, self.actual, first.start, baselines.season
        )
        # The score that the loss aims at comes first.
        headline = "rmse" if predictor.loss in ("mse", "rmse") else "mae"
        self.metrics = {name: NUMBER_METRICS[name] for name in (headline, *METRICS)}
        # These come from before all the folds, so that every fold and model has the same.
        is_earlier = timeline.panel.ticks() < self.tested.ticks[0]
        self.scaler = Scaler.fit(self.actual[is_earlier].T)
        self.is_skewed = any(
            kind.is_skewed for kind in target_kinds(timeline, is_earlier[:, None], None)
        )

    def held_out(self, period: Period) -> HeldOut:
        timeline, horizon = self.timeline, self.timeline.layout.horizon
        until = min(period.stop + (horizon - 1) * timeline.panel.step, self.tested.end)
        origins = origins_in(timeline, period.start, until, self.notes, "test")
        if not len(origins):
            # A part shorter than the horizon still has the first leads.
            origins = origins_in(timeline, period.start, period.stop, self.notes, "test", n_leads=1)
        require_windows(
            timeline, origins, f"in the test part from {timeline.axis.show(period.start)}"
        )
        sample = self._sample(origins)
        predictions = self._predictions(
            origins if self.most_windows > MAX_KEPT_PREDICTIONS else sample
        )
        origins = sample
        blocks = self.first_leads.blocks(timeline.ticks_at(origins + 1), horizon)
        (block_codes, block_names), n_series = pd.factorize(blocks), len(timeline.panel)
        by_lead, by_series, by_origin, passing = {}, {}, {}, {}
        for name, forecast in self.forecasts.items():
            by_lead[name], by_series[name], by_origin[name], passing[name] = self._sums(
                forecast, origins, block_codes
            )
        variables, leads = np.arange(timeline.n_targets), np.arange(1, horizon + 1)
        sheets = {
            "by_lead": self._sheet(by_lead, block=block_names, lead=leads, variable=variables),
            "by_series": self._sheet(
                by_series, start=[period.start], series=range(n_series), variable=variables
            ),
        }
        if self.thresholds:
            sheet = self._sheet(
                passing, variable=variables, threshold=self.thresholds, block=block_names
            )
            sheets["thresholds"] = replace(sheet, metrics=THRESHOLD_METRICS)
        # Models pad their series differently, so rows would not name the same origins.
        steps = timeline.ticks_at(origins) // timeline.panel.step
        samples = timeline.panel.series_of(origins) * SERIES_STRIDE + steps
        keys = pd.DataFrame({"sample": samples, "block": blocks})
        return HeldOut(ScoreSheet(keys, by_origin, self._ranking_metrics()), sheets, predictions)

    def _sums(
        self, forecast: Forecast, origins: np.ndarray, blocks: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The terms by block and lead, by series, by origin (to rank models), and by threshold."""
        timeline, by_origin = self.timeline, []
        by_lead: Any = 0
        by_series: Any = 0
        passing: Any = 0
        # Several targets have no unit in common but their own spreads.
        units = self.scaler.scale if timeline.n_targets > 1 else np.ones(1)
        for rows in chunks(timeline, np.arange(len(origins))):
            series = timeline.panel.series_of(chunk := origins[rows])
            (point, quantiles), leads = forecast(chunk, self.levels), timeline.lead_rows(chunk)
            actual, naive = (
                nearest_turn(timeline, self._actual(chunk), point),
                self.naive_errors[series, None],
            )
            scored, grid = np.split(quantiles, [2 + len(SCORED_LEVELS)], axis=-1)
            terms = number_terms(
                actual, point, scored, self.scaler.centre, naive, self.usual[leads]
            )
            passing += self._passing(grid, actual, blocks[rows], blocks.max() + 1)
            by_lead += summed_by(blocks[rows], terms, blocks.max() + 1)
            by_series += summed_by(series, over_leads := terms.sum(axis=1), len(timeline.panel))
            scaled = over_leads[..., [N, ABSOLUTE, SQUARED]] / units[:, None] ** np.arange(3)
            by_origin.append(scaled.sum(axis=1, dtype=np.float32))
        return by_lead, by_series, np.concatenate(by_origin), passing

    def _actual(self, origins: np.ndarray) -> np.ndarray:
        """A fold that chooses among models may not read the test part."""
        rows = self.timeline.lead_rows(origins)
        is_open = self.timeline.ticks_at(rows) < self.tested.end
        return np.where(is_open[..., None], self.actual[rows], np.nan)

    def _passing(
        self, grid: np.ndarray, actual: np.ndarray, blocks: np.ndarray, n_blocks: int
    ) -> np.ndarray:
        """(targets, thresholds, blocks, terms)"""
        return np.array(
            [
                [
                    threshold_terms(
                        chance_above(grid[:, :, at], LEVELS, value),
                        actual[..., at],
                        value,
                        blocks[:, None],
                        n_blocks,
                    )
                    for value in self.thresholds
                ]
                for at in range(self.timeline.n_targets)
            ]
        )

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
        share = self._share_within(MAX_SCORED_VALUES, self.most_windows)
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
        values = _without_noise(prediction=point, lower=bounds[..., 0], upper=bounds[..., 1])
        actual = self._actual(kept)
        return forecast_table(self.timeline, kept, values | {"actual": actual})


def _without_noise(**values: np.ndarray) -> dict[str, np.ndarray]:
    """Rounded to float32's precision in the interval, so that a saved table packs to half."""
    width = values["upper"] - values["lower"]
    unit = np.ldexp(1.0, np.frexp(width)[1] - np.finfo(np.float32).nmant)
    return {n: np.where(width > 0, np.rint(one / unit) * unit, one) for n, one in values.items()}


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
