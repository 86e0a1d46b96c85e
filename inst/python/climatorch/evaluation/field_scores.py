"""Scores of field forecasts: by lead, by start month, and over all leads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.scores import score as metrics
from climatorch.scores.score import Score


def correlation(truth: np.ndarray, outputs: np.ndarray) -> Score:
    x, y = outputs[:, 0] - outputs[:, 0].mean(), truth - truth.mean()
    # Centring a constant forecast can leave rounding error, which must not correlate.
    x = x * (np.ptp(outputs) > 0)

    def from_sums(sums: np.ndarray) -> np.ndarray:
        n, sx, sy, sxx, syy, sxy = np.moveaxis(sums, -1, 0)
        return (n * sxy - sx * sy) / np.sqrt((n * sxx - sx**2) * (n * syy - sy**2))

    return Score(np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y]), from_sums, (-1, 1))


def rmse(truth: np.ndarray, outputs: np.ndarray) -> Score:
    squared = metrics.mean_of((outputs[:, 0] - truth) ** 2)
    return Score(squared.terms, lambda sums: np.sqrt(squared.from_sums(sums)))


Metrics = dict[str, Callable[[np.ndarray, np.ndarray], Score]]
CLASS_METRICS: Metrics = {"accuracy": metrics.accuracy, "brier_score": metrics.brier_score}
VALUE_METRICS: Metrics = {"correlation": correlation, "rmse": rmse}


@dataclass(frozen=True)
class Scored:
    """One row for each origin and lead. `outputs` has, by model, (rows, levels) or (rows, 1)."""

    truth: np.ndarray
    outputs: dict[str, np.ndarray]
    origins: np.ndarray
    leads: np.ndarray
    months: np.ndarray
    blocks: np.ndarray
    metrics: Metrics

    @property
    def headline(self) -> str:
        return next(iter(self.metrics))

    def score(self, model: str, metric: str, rows: Any) -> Score:
        return self.metrics[metric](self.truth[rows], self.outputs[model][rows])

    def by_lead(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": model, "metric": metric, "lead": lead}
            | self.score(model, metric, rows).with_interval(self.blocks[rows])
            for model in self.outputs
            for metric in self.metrics
            for lead, rows in _groups(self.leads)
        )

    def gains(self) -> pd.DataFrame:
        """The model's score less each baseline's, with a paired interval."""
        return pd.DataFrame(
            {"baseline": name, "metric": metric, "lead": lead} | self._gain(name, metric, rows)
            for name in list(self.outputs)[1:]
            for metric in self.metrics
            for lead, rows in _groups(self.leads)
        )

    def _gain(self, baseline: str, metric: str, rows: Any) -> dict[str, float]:
        own, rival = (self.score(name, metric, rows) for name in ("model", baseline))
        return own.against(rival).with_interval(self.blocks[rows])

    def by_month(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": model, "metric": self.headline, "lead": lead, "month": month, "n": rows.sum()}
            | {"estimate": self.score(model, self.headline, rows).estimate()}
            for model in self.outputs
            for lead, at_lead in _groups(self.leads)
            for month, in_month in _groups(self.months)
            if (rows := at_lead & in_month).any()
        )

    def summary(self) -> dict[str, float]:
        """Scores over all leads. The baseline is the better of the two."""
        first, second, rows = *self.metrics, slice(None)
        own = self.score("model", first, rows).with_interval(self.blocks)
        rivals = pd.Series(
            {n: self.score(n, first, rows).estimate() for n in list(self.outputs)[1:]}
        )
        best = rivals.fillna(-np.inf).idxmax()
        gain = self._gain(best, first, rows)
        return {
            **_with_bounds(first, own),
            f"baseline_{first}": rivals[best],
            **{f"{name}_{first}": value for name, value in rivals.items()},
            **_with_bounds("gain", gain),
            second: self.score("model", second, rows).estimate(),
        }


def _with_bounds(name: str, interval: dict[str, float]) -> dict[str, float]:
    return {
        name: interval["estimate"],
        f"{name}_low": interval["low"],
        f"{name}_high": interval["high"],
    }


def _groups(values: np.ndarray) -> list[tuple[int, np.ndarray]]:
    return [(int(value), values == value) for value in np.unique(values)]
