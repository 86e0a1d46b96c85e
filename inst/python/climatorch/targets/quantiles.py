"""From point forecasts to distributions, calibrated on the errors of validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from climatorch.core.storage import storable

LEVELS = np.concatenate([[0.001, 0.005, 0.01], np.arange(1, 40) / 40, [0.99, 0.995, 0.999]])
# Rain is classed by its forecast, in bins of about this many validation rows.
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


@storable
@dataclass(frozen=True)
class ErrorSpread:
    """Quantiles of the errors, in units of each forecast's own spread, (leads, levels)."""

    table: np.ndarray

    @classmethod
    def fit(cls, forecast: PointForecast, actual: np.ndarray, n_steps: int) -> "ErrorSpread":
        errors = actual - forecast.value
        errors = errors / np.where(errors < 0, forecast.below, forecast.above)
        # The errors of lead h overlap, so `n_steps` of validation hold n_steps / h separate ones.
        independent = np.maximum(3, n_steps / np.arange(1, errors.shape[1] + 1))[:, None]
        symmetric = np.sign(LEVELS - 0.5) * _by_lead(np.abs(errors), np.abs(2 * LEVELS - 1))
        trust = independent / (independent + ERRORS_TO_TRUST_SHAPE)
        table = trust * _by_lead(errors, LEVELS) + (1 - trust) * symmetric
        # As in a Student prediction interval, few errors mean a wider one.
        widening = special.stdtrit(independent, 0.95) / special.ndtri(0.95)
        return cls((table * widening).astype(np.float32))

    def quantiles(self, forecast: PointForecast, levels: Sequence[float]) -> np.ndarray:
        errors = _at_levels(self.table, levels)
        spread = np.where(errors < 0, forecast.below[..., None], forecast.above[..., None])
        return np.maximum(forecast.value[..., None] + spread * errors, forecast.floor[..., None])


@storable
@dataclass(frozen=True)
class AmountSpread:
    """For a target that is often zero: quantiles of what followed forecasts of about each size.

    `sizes` is (bins, leads) and `table` is (bins, leads, levels), both in the series' units.
    """

    sizes: np.ndarray
    table: np.ndarray

    @classmethod
    def fit(cls, forecast: PointForecast, actual: np.ndarray, n_steps: int) -> "AmountSpread":
        sizes, amounts = forecast.value / forecast.unit, actual / forecast.unit
        order = np.argsort(sizes, axis=0, kind="stable")
        bins = np.array_split(order, int(np.clip(len(order) // ROWS_PER_BIN, 1, MAX_BINS)))
        table = np.array([_by_lead(np.take_along_axis(amounts, rows, 0), LEVELS) for rows in bins])
        # Each bin is a small sample: its neighbours steady it.
        padded = np.concatenate([table[:1], table, table[-1:]])
        steadied = np.median([padded[:-2], table, padded[2:]], axis=0)
        return cls(
            np.array([np.take_along_axis(sizes, rows, 0).mean(axis=0) for rows in bins]), steadied
        )

    def quantiles(self, forecast: PointForecast, levels: Sequence[float]) -> np.ndarray:
        sizes, table = forecast.value / forecast.unit, _at_levels(self.table, levels)
        bins, leads = np.arange(len(table)), np.arange(sizes.shape[1])
        place = np.column_stack([np.interp(sizes[:, h], self.sizes[:, h], bins) for h in leads])
        lower, share = place.astype(int), (place % 1)[..., None]
        upper = np.minimum(lower + 1, bins[-1])
        amounts = (1 - share) * table[lower, leads] + share * table[upper, leads]
        # Past the largest bin, the amounts grow with the forecast.
        beyond = np.maximum(sizes - self.sizes[-1], 0)[..., None] * (amounts > 0)
        return np.maximum((amounts + beyond) * forecast.unit[..., None], 0)


def _by_lead(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Conformal quantiles, (leads, levels). A lead without values takes those of all leads."""
    known = (lead[~np.isnan(lead)] for lead in values.T)
    samples = (lead if len(lead) else np.append(values[~np.isnan(values)], 0) for lead in known)
    return np.array([np.quantile(sample, levels, method="weibull") for sample in samples])


def _at_levels(table: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    weights = np.array([np.interp(levels, LEVELS, row) for row in np.eye(len(LEVELS))])
    return table @ weights


def chance_above(quantiles: np.ndarray, threshold: float) -> np.ndarray:
    """The probability of a value above `threshold`, from quantiles at all `LEVELS`."""
    n_within = (quantiles <= threshold).sum(axis=-1)
    after = np.clip(n_within, 1, len(LEVELS) - 1)
    low, high = (
        np.take_along_axis(quantiles, i[..., None], -1)[..., 0] for i in (after - 1, after)
    )
    share = np.clip((threshold - low) / np.where(high > low, high - low, 1), 0, 1)
    below = LEVELS[after - 1] + share * (LEVELS[after] - LEVELS[after - 1])
    return 1 - np.where(n_within == len(LEVELS), LEVELS[-1], below)
