"""What is usual at each place and season: its mean, trend, spread and terciles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.targets.places.columns import ByPlace, column_means, column_quantiles
from climatorch.time.axis import TimeAxis
from climatorch.time.climatology import Climatology

# With fewer years than this, a mean for each month would be mostly noise.
YEARS_FOR_SEASONS = 2.8
# The variance of the months on either side weighs as much as this many values of a month's own.
NEIGHBOURS_WEIGHT = 8
# By chance, the log of a variance of n values varies by 2 / n. Weather's tails and runs add to it.
CHANCE_VARIATION = 3.0
# A season that was always dry still gets this share of the place's usual spread.
LEAST_SCALE = 0.02
THIRDS = np.array([1 / 3, 2 / 3])
# A tercile that holds this much more than a third does so because values tie, as dry days do.
TIED_EXCESS = 0.05


@dataclass(frozen=True)
class SeasonalClimate:
    """A `PlaceClimate` at some steps. Arrays end in (steps, places), and `months` count from 0."""

    months: np.ndarray
    usual: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    edges: np.ndarray
    shares: np.ndarray

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.usual) / np.where(self.scales == 0, np.inf, self.scales)


@storable("place_climate")
@dataclass(frozen=True)
class PlaceClimate(ByPlace):
    """The usual value is `cycle`, with these `coefficients`, plus `slopes` x (step - `centre`).

    The other arrays have a row for each month, which is NaN where training lacked it. A model
    learns departures in units of `scales`. `means` and `deviations` are of the values themselves.
    `shares` of the training values were at or below the two `edges` of the terciles.
    """

    cycle: Climatology
    coefficients: np.ndarray
    slopes: np.ndarray
    centre: float
    scales: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    edges: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        steps: np.ndarray,
        axis: TimeAxis,
        explain: Callable[[np.ndarray], tuple[np.ndarray, Any]] | None = None,
    ) -> "PlaceClimate":
        """`explain` gives the trend of anomalies, and the weather in them that the field shows.

        A short record's mean is mostly its weather. Without that, it is nearer the climate.
        """
        parts, n_years = axis.step_parts(steps), np.ptp(steps) * axis.step_in_days() / 365

        def cycle_of(values: np.ndarray) -> Climatology:
            if n_years < YEARS_FOR_SEASONS:
                return Climatology.fit(values, parts, ())
            return Climatology.of_field(values, parts, axis)

        cycle, slopes = cycle_of(values), np.zeros(values.shape[1])
        departures = anomalies = cycle.subtract(values, parts)
        if explain is not None:
            slopes, weather = explain(anomalies)
            level = values - np.outer(steps - steps.mean(), slopes)
            cycle = cycle_of(level - weather)
            departures = cycle.subtract(level, parts)
        months = [parts[:, 1] == month for month in range(1, 13)]
        is_seen = np.array([~np.isnan(values[rows]).all(axis=0) for rows in months]) | (n_years < 1)
        months = months if n_years >= YEARS_FOR_SEASONS else [np.ones(len(steps), bool)] * 12
        terciles = np.stack([_terciles(values[rows]) for rows in months], axis=2)
        return cls(
            replace(cycle, coefficients=np.empty((0, 0))),
            cycle.coefficients.astype(float),
            slopes,
            float(steps.mean()),
            np.where(is_seen, _deviations(departures, months), np.nan),
            np.array([column_means(values[rows]) for rows in months]),
            _deviations(anomalies, months),
            *terciles,
        )

    def with_one_scale(self) -> "PlaceClimate":
        """The same in every season."""
        return replace(self, scales=np.sqrt(column_means(self.scales**2)) + 0 * self.scales)

    def without_trend(self) -> "PlaceClimate":
        return replace(self, slopes=np.zeros_like(self.slopes))

    def changed(self, factors: Any, shifts: Any) -> "PlaceClimate":
        """Under which each place's predictions are multiplied, then shifted."""
        is_level = np.arange(len(self.coefficients))[:, None] < len(self.cycle.slots)
        coefficients = self.coefficients * factors + is_level * shifts
        return replace(self, coefficients=coefficients, scales=self.scales * factors)

    def at(self, steps: np.ndarray, parts: np.ndarray) -> SeasonalClimate:
        cycle, months = replace(self.cycle, coefficients=self.coefficients), parts[:, 1] - 1
        usual, is_known = np.outer(steps - self.centre, self.slopes), cycle.rows_at(parts) >= 0
        usual[is_known] -= cycle.subtract(np.zeros((is_known.sum(), 1)), parts[is_known])
        usual[~is_known] = np.nan
        monthly = (self.scales, self.means, self.deviations, self.edges, self.shares)
        return SeasonalClimate(months, usual, *(one[..., months, :] for one in monthly))


def _deviations(anomalies: np.ndarray, months: list[np.ndarray]) -> np.ndarray:
    """Each month's, drawn towards its neighbours', and to the year's unless they clearly differ."""
    squares = np.square(anomalies, dtype=float)
    own, overall = np.array([column_means(squares[rows]) for rows in months]), column_means(squares)
    around = column_means(np.stack([np.roll(own, shift, axis=0) for shift in (-1, 0, 1)]))
    # Beside a monsoon, a dry month's neighbours say little of it.
    around = np.minimum(around, 3 * own + 0.05 * around)
    steadied = [
        column_means(squares[rows], NEIGHBOURS_WEIGHT, prior)
        for rows, prior in zip(months, around, strict=True)
    ]
    relative = np.log((own / overall.clip(1e-300)).clip(LEAST_SCALE**2))
    n_each = (~np.isnan(squares)).sum(axis=0) / (~np.isnan(own)).sum(axis=0).clip(1)
    trust = 1 - CHANCE_VARIATION / (n_each * column_means(relative**2)).clip(CHANCE_VARIATION)
    ratios = (np.array(steadied) / overall.clip(1e-300)).clip(LEAST_SCALE**2)
    return np.sqrt(overall * ratios**trust)


def _terciles(values: np.ndarray) -> np.ndarray:
    """(edges and shares, 2, places)"""
    edges, counts = column_quantiles(values, THIRDS), (~np.isnan(values)).sum(axis=0).clip(1)
    shares = (values[:, None] <= edges).sum(axis=0) / counts
    is_tied = shares > THIRDS[:, None] + TIED_EXCESS + 1 / counts
    return np.stack([edges, np.where(is_tied, shares * counts / (counts + 1), THIRDS[:, None])])
