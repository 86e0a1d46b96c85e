"""The distribution of an amount that is often zero, such as a day's rain: a meta-Gaussian model.

The normal scores of a prediction and of the amount are taken to be jointly normal, and the amount
is zero below some score. So samples have the place's own share of wet days and its own amounts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from climatorch.core.parts import storable
from climatorch.targets.places.climate import SeasonalClimate
from climatorch.targets.places.columns import (
    ByPlace,
    column_means,
    column_quantiles,
    rows_at,
    rows_of,
)
from climatorch.targets.places.spread import HeldErrors

N_AMOUNTS = 40
N_POINTS = 25
MOST_CORRELATION = 0.98


@dataclass(frozen=True)
class WetOrDry:
    """The amount's normal score has the mean `centre` and the deviation `spread`."""

    point: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    amounts: "WetAmounts"

    def at(self, scores: np.ndarray) -> np.ndarray:
        return self.amounts.at(self.centre + self.spread * scores)

    def score_of(self, values: np.ndarray) -> np.ndarray:
        return (self.amounts.score_of(values) - self.centre) / self.spread

    def expected_score(self, values: np.ndarray) -> np.ndarray:
        return _below_if_dry(self.score_of(values), values).clip(-4, 4)

    def up_to_edges(self, season: SeasonalClimate) -> np.ndarray:
        return special.ndtr(self.score_of(season.edges))


@storable("wet_amounts")
@dataclass(frozen=True)
class WetAmounts(ByPlace):
    """Row k of `table` is passed by the share exp(-(k x `step`)^2) of a place's wet steps."""

    wet_shares: np.ndarray
    table: np.ndarray
    step: float = 0.075

    @classmethod
    def of(cls, values: np.ndarray) -> "WetAmounts":
        wet = np.where(values > 0, values, np.nan)
        n_wet, rarity = (values > 0).sum(axis=0), np.square(np.arange(N_AMOUNTS) * cls.step)
        table = column_quantiles(wet, 1 - np.exp(-rarity))
        # Beyond the record, the tail is exponential.
        table += np.maximum(rarity[:, None] - np.log(n_wet + 1) - 0.5, 0) * column_means(wet)
        shares = (n_wet + 0.01) / ((~np.isnan(values)).sum(axis=0) + 0.5)
        return cls(shares, np.nan_to_num(table).astype(np.float32))

    def at(self, scores: np.ndarray) -> np.ndarray:
        rarity, last = np.log(self.wet_shares) - special.log_ndtr(-scores), len(self.table) - 1
        rows = (np.sqrt(rarity.clip(0)) / self.step).clip(max=last)
        return rows_at(self.table, rows, last) * (rarity > 0)

    def score_of(self, values: np.ndarray) -> np.ndarray:
        """The highest score that gives no more than each value."""
        rarity = np.square(rows_of(self.table, values) * self.step, dtype=float)
        return -special.ndtri(self.wet_shares * np.exp(-rarity))


@storable("wetness")
@dataclass(frozen=True)
class Wetness(ByPlace):
    """`points` (leads, rows, places) holds the predictions at normal scores within `reach`."""

    wet_shares: np.ndarray
    amounts: np.ndarray
    points: np.ndarray
    correlations: np.ndarray
    step: float = WetAmounts.step
    reach: float = 3.0

    @classmethod
    def fitted(cls, held: Sequence[HeldErrors], record: np.ndarray) -> "Wetness":
        amounts, points, correlations = WetAmounts.of(record), [], []
        for one in held:
            levels = special.ndtr(np.linspace(-cls.reach, cls.reach, N_POINTS))
            points.append(column_quantiles(one.point, levels))
            actual = _below_if_dry(amounts.score_of(one.truth), one.truth)
            actual -= column_means(actual)
            # Regressing the prediction on the amount is not biased by the dry steps' censoring.
            products = column_means(actual * _scores(points[-1], one.point, cls.reach))
            correlations.append(products / np.maximum(column_means(actual**2), 1e-9))
        found = np.nan_to_num(correlations).clip(0, MOST_CORRELATION)
        return cls(amounts.wet_shares, amounts.table, np.nan_to_num(points), found)

    def around(self, lead: int, point: np.ndarray, season: SeasonalClimate) -> WetOrDry:
        correlation = self.correlations[lead]
        return WetOrDry(
            np.maximum(point, 0),
            correlation * _scores(self.points[lead], point, self.reach),
            np.sqrt(1 - correlation**2),
            WetAmounts(self.wet_shares, self.amounts, self.step),
        )


def _scores(table: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    return reach * (2 * rows_of(table, points) / (len(table) - 1) - 1)


def _below_if_dry(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A dry step gets the mean of the normal scores below its own."""
    below = -np.exp(-np.square(scores) / 2 - special.log_ndtr(scores)) / np.sqrt(2 * np.pi)
    return np.where(values > 0, scores, below)
