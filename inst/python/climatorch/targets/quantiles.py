"""The calibration of numbers: conformal quantiles, from predictions for held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from climatorch.core.checks import number
from climatorch.core.parts import storable

LEVELS = np.concatenate([[0.001, 0.005, 0.01], np.arange(1, 40) / 40, [0.99, 0.995, 0.999]])
# Rain is classed by its forecast, in bins of about this many held-out rows.
ROWS_PER_BIN = 500
MAX_BINS = 12
# With this many independent errors, their own asymmetry is believed as much as symmetry.
ERRORS_TO_TRUST_SHAPE = 20


@dataclass(frozen=True)
class PointForecast:
    """One target's forecasts, (origins, leads). The rest broadcast against `value`.

    `unit` is the series' scale, `below` and `above` say how wide this forecast's errors should be
    on each side, and `floor` is 0 or minus infinity.
    """

    value: np.ndarray
    unit: np.ndarray
    below: np.ndarray
    above: np.ndarray
    floor: np.ndarray


@storable("quantile_table")
@dataclass(frozen=True)
class QuantileTable:
    """`table` is (bins, leads, levels), for forecasts of about the `sizes` (bins, leads).

    It holds errors, in units of each forecast's own spread. For a target that is often zero it
    holds the amounts themselves, in the series' units, so that a dry day keeps its exact zero.
    """

    levels: np.ndarray
    sizes: np.ndarray
    table: np.ndarray
    holds_amounts: bool

    @classmethod
    def fit(
        cls, forecast: PointForecast, actual: np.ndarray, n_independent: Any, often_zero: bool
    ) -> "QuantileTable":
        """`n_independent` counts the errors that are independent: for all leads, or for each."""
        if often_zero:
            sizes, table = _amounts(forecast.value / forecast.unit, actual / forecast.unit)
            return cls(LEVELS, sizes, table, True)
        errors = actual - forecast.value
        errors = errors / np.where(errors < 0, forecast.below, forecast.above)
        table = _errors(errors, np.maximum(3, np.reshape(n_independent, (-1, 1))))
        return cls(LEVELS, np.zeros((1, len(table))), table[None], False)

    def quantiles(self, forecast: PointForecast, levels: Sequence[float]) -> np.ndarray:
        """(origins, leads, levels)"""
        sizes = forecast.value / forecast.unit
        found = self._at(sizes, levels)
        if self.holds_amounts:
            # Past the largest bin, the amounts grow with the forecast.
            beyond = np.maximum(sizes - self.sizes[-1], 0)[..., None] * (found > 0)
            return np.maximum((found + beyond) * forecast.unit[..., None], 0)
        spread = np.where(found < 0, forecast.below[..., None], forecast.above[..., None])
        return np.maximum(forecast.value[..., None] + spread * found, forecast.floor[..., None])

    def _at(self, sizes: np.ndarray, levels: Sequence[float]) -> np.ndarray:
        """The table, interpolated between its levels and between its bins."""
        weights = [np.interp(levels, self.levels, row) for row in np.eye(len(self.levels))]
        table = self.table @ np.array(weights)
        if len(table) == 1:
            return table
        bins, leads = np.arange(len(table)), np.arange(sizes.shape[1])
        place = np.column_stack([np.interp(sizes[:, h], self.sizes[:, h], bins) for h in leads])
        lower, share = np.nan_to_num(place).astype(int), (place % 1)[..., None]
        upper = np.minimum(lower + 1, bins[-1])
        return (1 - share) * table[lower, leads] + share * table[upper, leads]


def _errors(errors: np.ndarray, n_independent: np.ndarray) -> np.ndarray:
    symmetric = np.sign(LEVELS - 0.5) * _by_lead(np.abs(errors), np.abs(2 * LEVELS - 1))
    trust = n_independent / (n_independent + ERRORS_TO_TRUST_SHAPE)
    table = trust * _by_lead(errors, LEVELS) + (1 - trust) * symmetric
    # As in a Student prediction interval, few errors mean a wider one.
    widening = special.stdtrit(n_independent, 0.95) / special.ndtri(0.95)
    return (table * widening).astype(np.float32)


def _amounts(sizes: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(sizes, axis=0, kind="stable")
    bins = np.array_split(order, int(np.clip(len(order) // ROWS_PER_BIN, 1, MAX_BINS)))
    table = np.array([_by_lead(np.take_along_axis(amounts, rows, 0), LEVELS) for rows in bins])
    # Each bin is a small sample, so it takes the median of itself and its two neighbours.
    padded = np.concatenate([table[:1], table, table[-1:]])
    steadied = np.median([padded[:-2], table, padded[2:]], axis=0)
    return np.array([np.take_along_axis(sizes, rows, 0).mean(axis=0) for rows in bins]), steadied


def _by_lead(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Conformal quantiles, (leads, levels). A lead without values takes those of all leads."""
    known = (lead[~np.isnan(lead)] for lead in values.T)
    samples = (lead if len(lead) else np.append(values[~np.isnan(values)], 0) for lead in known)
    return np.array([np.quantile(sample, levels, method="weibull") for sample in samples])


def interval_levels(level: Any) -> tuple[float, float]:
    """The levels of the two bounds of a central interval."""
    level = number(level, "level", low=0.01, below=0.9981)
    return (1 - level) / 2, (1 + level) / 2


def chance_above(quantiles: np.ndarray, levels: np.ndarray, threshold: float) -> np.ndarray:
    """The probability of a value above `threshold`, from quantiles at many `levels`."""
    n_within = (quantiles <= threshold).sum(axis=-1)
    after = np.clip(n_within, 1, len(levels) - 1)
    low, high = (
        np.take_along_axis(quantiles, i[..., None], -1)[..., 0] for i in (after - 1, after)
    )
    share = np.clip((threshold - low) / np.where(high > low, high - low, 1), 0, 1)
    below = levels[after - 1] + share * (levels[after] - levels[after - 1])
    return 1 - np.where(n_within == len(levels), levels[-1], below)
