"""Scaling, imputation and range checks, all fitted on training rows only."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import ClimatorchWarning, InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable

SCALINGS = ("standard", "minmax")
ROWS_FOR_RANGE_CHECK = 10_000
SPANS_FROM_TRAINING_RANGE = 2
# A column that varies by less than this share of its size holds only rounding error.
ROUNDING = 1e-13
# One wild feature of a new series must not outvote all the others.
MAX_DEVIATIONS = 8
OFTEN_ZERO = 0.2


@storable("scaler")
@dataclass(frozen=True)
class Scaler:
    """Centres and scales each variable, to no more than `limit` either way.

    `low` and `high` are its training range, if kept. An infinite scale silences a variable.
    """

    centre: np.ndarray
    scale: np.ndarray
    low: Any = None
    high: Any = None
    limit: float | None = None

    @classmethod
    def fit(cls, columns: Any, method: str = "standard") -> "Scaler":
        """Fit on an iterable of columns, each with at least one value that is not NaN."""
        summaries = [_summarise(column[~np.isnan(column)]) for column in columns]
        mean, deviation, low, high = np.array(summaries, dtype=float).reshape(-1, 4).T
        centre, scale = (mean, deviation) if method == "standard" else (low, high - low)
        return cls(centre, np.where(high > low, scale, 1), low, high)

    @classmethod
    def of_matrix(cls, values: np.ndarray, rounding: float) -> "Scaler":
        """For thousands of float32 columns without gaps. One that barely varies is silenced."""
        centre = values.mean(axis=0, dtype=float).astype(np.float32)
        centred = values - centre
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
        return cls(centre, np.where(spread > rounding, spread, np.inf), limit=MAX_DEVIATIONS)

    def transform(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.centre
        scaled /= self.scale
        return scaled if self.limit is None else scaled.clip(-self.limit, self.limit, out=scaled)

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.scale + self.centre

    def far_outside(self, typical: np.ndarray) -> np.ndarray:
        """Mark the variables whose typical new value suggests other units."""
        span = np.where(self.high > self.low, self.high - self.low, np.inf)
        margin = SPANS_FROM_TRAINING_RANGE * span
        return (typical < self.low - margin) | (typical > self.high + margin)

    def warn_if_far_outside(self, typical: np.ndarray, names: Sequence[Any]) -> None:
        if len(outside := np.flatnonzero(self.far_outside(typical)).tolist()):
            first = outside[0]
            warnings.warn(
                f"New values of {quoted([names[i] for i in outside])} lie far outside the training "
                f"range: '{names[first]}' is typically {typical[first]:.4g}, but ran from "
                f"{self.low[first]:.4g} to {self.high[first]:.4g}. Check the units.",
                ClimatorchWarning,
                stacklevel=2,
            )


def _summarise(values: np.ndarray) -> tuple[float, ...]:
    return values.mean(dtype=float), values.std(dtype=float), values.min(), values.max()


def medians(columns: Any) -> np.ndarray:
    """The median of each column's values that are not NaN, or NaN where it has none."""
    present = (column[~np.isnan(column)] for column in columns)
    return np.array([np.median(values) if len(values) else np.nan for values in present])


def typical_values(rows: np.ndarray) -> np.ndarray:
    """Medians of a sample of (rows, columns). Its odd step is unlikely to follow a calendar."""
    return medians(rows[:: len(rows) // ROWS_FOR_RANGE_CHECK | 1].T)


@storable("feature_scaler")
@dataclass(frozen=True)
class FeatureScaler:
    """Keeps the informative columns of a feature table, imputes medians, and standardises."""

    columns: list[Any]
    medians: np.ndarray
    scaler: Scaler

    @classmethod
    def fit(cls, table: pd.DataFrame, notes: Notes) -> "FeatureScaler":
        table = table[sorted(table.columns, key=str)]
        sparse = table.isna().mean() > 0.5
        constant = ~sparse & (table.max() - table.min() <= ROUNDING * table.abs().max())
        for dropped, why in ((sparse, "mostly missing"), (constant, "constant")):
            reason = f"dropped for being {why} in the training rows"
            notes.add(dropped.sum(), "feature", reason, table.columns[dropped])
        kept = table.loc[:, ~(sparse | constant)]
        if kept.empty:
            raise InputError(
                "No feature is left: each is constant or mostly missing in the training rows."
            )
        columns = kept.to_numpy(float).T
        return cls(
            list(kept.columns), medians(columns), replace(Scaler.fit(columns), limit=MAX_DEVIATIONS)
        )

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        values = table[self.columns].to_numpy(float)
        scaled = self.scaler.transform(np.where(np.isnan(values), self.medians, values))
        return scaled.astype(np.float32, order="C")

    def note_imputed(self, table: pd.DataFrame, notes: Notes) -> None:
        gaps = table[self.columns].isna().sum()
        reason = "replaced by the training median"
        notes.add(gaps.sum(), "missing feature value", reason, gaps.index[gaps > 0])

    def warn_if_far_outside(self, table: pd.DataFrame) -> None:
        typical = medians(table[self.columns].to_numpy(float).T)
        # An odd series has a few extreme features; other units move many.
        if self.scaler.far_outside(typical).mean() >= 0.05:
            self.scaler.warn_if_far_outside(typical, self.columns)


def is_often_zero(values: np.ndarray) -> bool:
    """Whether the values are amounts such as rain."""
    known = values[~np.isnan(values)]
    return bool(known.min() >= 0 and np.mean(known == 0) >= OFTEN_ZERO)
