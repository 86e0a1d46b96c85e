"""Scoring a forecaster and its baselines on the same held-out windows."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.jobs.forecast.baselines import Forecast, fit_baselines, season_length
from climatorch.jobs.forecast.calibration import chunks
from climatorch.jobs.forecast.forecaster import Forecaster
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import ALWAYS, Timeline
from climatorch.samples.windows.view import forecast_view
from climatorch.scores import numbers as scoring
from climatorch.time.splits import time_blocks

MAX_SCORED_VALUES = 20_000_000
MAX_KEPT_PREDICTIONS = 500_000
# Forecasts whose leads overlap share their errors, so a block spans several horizons.
HORIZONS_PER_BLOCK = 3
MIN_BLOCK_STEPS = 10
FEW_BLOCKS = 5
# Is shown the scorer, a model's name, some origins and their error terms.
Observer = Callable[["ForecastScorer", str, np.ndarray, np.ndarray], None]


def origin_blocks(steps: np.ndarray, horizon: int) -> np.ndarray:
    """A short test gets shorter blocks, down to one horizon, so that it has an interval at all."""
    wanted = max(MIN_BLOCK_STEPS, HORIZONS_PER_BLOCK * horizon)
    return time_blocks(steps, min(wanted, max(horizon, (np.ptp(steps) + 1) // FEW_BLOCKS)))


class ForecastScorer:
    def __init__(
        self,
        model: Forecaster,
        table: LongTable,
        starts: list[int],
        last: int,
        notes: Notes,
        observe: Observer | None,
    ) -> None:
        self.table, self.starts, self.last = table, starts, last
        self.notes, self.observe = notes, observe
        self.horizon, self.targets = model.layout_.horizon, model.layout_.roles.targets
        self.step = max(table.placement(model.index).axis.step, 1)
        self.levels = [*model.bounds(None), *scoring.PINBALL_LEVELS]
        n_origins = max(1, (last - starts[0]) // self.step + 2 - self.horizon)
        self.blocks = origin_blocks(np.arange(n_origins), self.horizon)
        n_values = n_origins * len(table.ids) * self.horizon * len(self.targets)
        self.share_scored = min(1, MAX_SCORED_VALUES / n_values)
        self.share_kept = min(1, MAX_KEPT_PREDICTIONS / n_values)
        sizes = (self.blocks[-1] + 1, len(table.ids), len(starts), self.horizon, len(self.targets))
        self.sums: dict[str, scoring.ErrorSums] = defaultdict(lambda: scoring.ErrorSums(*sizes))
        self.predictions: list[pd.DataFrame] = []
        self.n_windows = 0
        self.rng = np.random.default_rng(0)

    def use(self, model: Forecaster, start: int) -> None:
        """Fit the baselines on the rows before `start`, split as the model splits them."""
        self.model, self.timeline = model, Timeline(self.table, model.layout_, self.notes)
        timeline, points = self.timeline, model.points(self.timeline)
        task = model.task_before(timeline, start, self.rng, Notes())
        season = season_length(timeline, (start - int(timeline.panel.starts.min())) // self.step)
        self.forecasts: dict[str, Forecast] = {
            "model": lambda origins, levels: model.calibration_.forecast(
                timeline, origins, points, levels
            ),
            **fit_baselines(task, start, season, self.levels),
        }
        self.actual = timeline.actual()
        self.naive_errors = _seasonal_naive_errors(timeline, self.actual, start, season)

    def score_fold(self, fold: int) -> None:
        timeline, following = self.timeline, [*self.starts[1:], ALWAYS]
        until = min(following[fold] + (self.horizon - 1) * self.step, self.last + 1)
        origins = timeline.origins(self.starts[fold], until, 1, self.notes, "test")
        timeline.require_windows(
            origins, f"in the test part from {timeline.axis.show(self.starts[fold])}"
        )
        kept, origins = self._latest(origins), self._sample(origins)
        self.n_windows += len(origins)
        for chunk in chunks(timeline, origins):
            self._score(chunk, fold)
        point, bounds = self.forecasts["model"](kept, self.levels[:2])
        values = {"prediction": point, "lower": bounds[..., 0], "upper": bounds[..., 1]}
        table = forecast_table(
            timeline, kept, values | {"actual": self.actual[timeline.lead_rows(kept)]}
        )
        self.predictions.append(table if len(self.starts) == 1 else table.assign(fold=fold + 1))

    def _sample(self, origins: np.ndarray) -> np.ndarray:
        size = max(1, round(self.share_scored * len(origins)))
        self.notes.add(
            len(origins) - size, "test window", f"passed over, for a random {size:,} of all"
        )
        return np.sort(self.rng.choice(origins, size, replace=False))

    def _latest(self, origins: np.ndarray) -> np.ndarray:
        """The predictions travel with the fit, so their table is bounded. A hindcast gives all."""
        ticks = self.timeline.ticks_at(origins)
        kept = origins[ticks >= np.quantile(ticks, 1 - self.share_kept, method="lower")]
        self.notes.add(
            len(origins) - len(kept), "early test window", "left out of the predictions' table"
        )
        return kept

    def _score(self, origins: np.ndarray, fold: int) -> None:
        timeline = self.timeline
        series, actual = timeline.panel.series_of(origins), self.actual[timeline.lead_rows(origins)]
        blocks = self.blocks_of(origins)
        for name, forecast in self.forecasts.items():
            terms = scoring.error_terms(
                actual,
                *forecast(origins, self.levels),
                self._centre,
                self.naive_errors[series, None],
            )
            self.sums[name].add(terms, blocks, series, fold)
            if self.observe:
                self.observe(self, name, origins, terms)

    def blocks_of(self, origins: np.ndarray) -> np.ndarray:
        return self.blocks[(self.timeline.ticks_at(origins) - self.starts[0]) // self.step + 1]

    @cached_property
    def _centre(self) -> np.ndarray:
        """Any fixed value near the targets keeps their sums of squares accurate."""
        return np.array(
            [scale.pooled.centre[0] for scale in self.model.layout_.scales[: len(self.targets)]]
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        scores = pd.DataFrame(
            {"variable": target, "model": name, "metric": metric}
            | scoring.with_interval(sums.score(metric, i))
            for i, target in enumerate(self.targets)
            for name, sums in self.sums.items()
            for metric in self._metrics()
        )
        every_series = self.timeline.panel.key_columns(np.arange(len(self.table.ids)))
        starts = self.timeline.axis.stamps(np.array(self.starts))
        folds = pd.DataFrame({"fold": np.arange(len(starts)) + 1, "start": starts})
        return {
            "summary": pd.DataFrame(self._headline(i, scores) for i in range(len(self.targets))),
            "scores": scores,
            "by_lead": self._by_lead(),
            "by_series": self._table("by_series", every_series),
            "by_fold": self._table("by_fold", folds),
            "predictions": (predictions := pd.concat(self.predictions, ignore_index=True)),
            "recent_forecasts": forecast_view(predictions),
        }

    def _metrics(self) -> list[str]:
        """The one that the model's loss aims at comes first."""
        first = "rmse" if self.model.predictor_.loss in ("mse", "rmse") else "mae"
        return list(dict.fromkeys([first, *scoring.METRICS]))

    def _table(self, part: str, labels: pd.DataFrame) -> pd.DataFrame:
        return scoring.metric_table(
            {n: getattr(s, part) for n, s in self.sums.items()}, labels, self.targets
        )

    def _by_lead(self) -> pd.DataFrame:
        sums = {name: sums.by_lead.sum(axis=0) for name, sums in self.sums.items()}
        table = scoring.metric_table(
            sums, pd.DataFrame({"lead": np.arange(self.horizon) + 1}), self.targets
        )
        own, metric = table[table.model == "model"], self._metrics()[0]
        intervals = pd.DataFrame(
            [
                scoring.with_interval(
                    self.sums["model"].score(metric, self.targets.index(target), [lead - 1])
                )
                for target, lead in zip(own.variable, own.lead, strict=True)
            ],
            index=own.index,
        )
        return table.join(intervals[["low", "high"]].add_prefix(f"{metric}_"))

    def _headline(self, target: int, scores: pd.DataFrame) -> dict[str, Any]:
        scores = scores[scores.variable == self.targets[target]]
        own, metric = scores[scores.model == "model"].set_index("metric"), self._metrics()[0]
        rivals = scores[(scores.model != "model") & (scores.metric == metric)]
        best = rivals.sort_values("estimate").iloc[0]
        skill = scoring.skill(
            *(self.sums[name].score(metric, target) for name in ("model", best.model))
        )
        return {
            "variable": self.targets[target],
            **own.estimate[list(scoring.METRICS)],
            f"{metric}_low": own.low[metric],
            f"{metric}_high": own.high[metric],
            "baseline": best.model,
            f"baseline_{metric}": best.estimate,
            "skill": skill["estimate"],
            "skill_low": skill["low"],
            "skill_high": skill["high"],
            "n_test": self.n_windows,
            **self.model.describe(),
        }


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
