"""The calibration of numbers: conformal quantiles, from predictions for held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from climatorch.core.checks import as_list, number
from climatorch.core.parts import storable

LEVELS = np.concatenate([[0.001, 0.005, 0.01], np.arange(1, 40) / 40, [0.99, 0.995, 0.999]])
# Rain is classed by its forecast, in bins of about this many rows. The top one is halved again and
# again, down to the second number, as the largest forecasts differ most.
ROWS_PER_BIN = 500
FEWEST_IN_BIN = 60
MAX_BINS = 12
# With this many independent errors, their own asymmetry is believed as much as symmetry.
ERRORS_TO_TRUST_SHAPE = 20
# The same for one lead's own errors, against those of all leads.
ERRORS_TO_TRUST_LEAD = 200
# Few errors say nothing of their tails, which then follow Student's t of this many degrees.
TAIL_DEGREES = 8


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
    # Whether amounts beyond the largest bin grow in proportion to the forecast, or by its excess.
    is_proportional: bool = False

    @classmethod
    def of_errors(cls, errors: np.ndarray, n_independent: Any) -> "QuantileTable":
        """Of (rows, leads). `n_independent` counts the independent ones."""
        table = _errors(errors, np.maximum(3, np.reshape(n_independent, (-1, 1))))
        return cls(LEVELS, np.zeros((1, len(table))), table[None], False)

    @classmethod
    def of_pooled_errors(cls, errors: np.ndarray, n_independent: np.ndarray) -> "QuantileTable":
        """For errors of like size at every lead. A lead's own shape counts if it has many."""
        n_pooled = max(3, n_independent.max())
        pooled = _errors(errors.reshape(-1, 1), np.array([[n_pooled]]))
        student = special.stdtrit(min(n_pooled, TAIL_DEGREES), LEVELS)
        student *= np.ptp(pooled[0, np.isin(LEVELS, (0.1, 0.9))]) / np.ptp(
            student[np.isin(LEVELS, (0.1, 0.9))]
        )
        n_beyond = n_pooled * np.minimum(LEVELS, 1 - LEVELS)
        pooled = np.sort(student + (pooled - student) * n_beyond / (n_beyond + 2))
        trust = (n_independent / (n_independent + ERRORS_TO_TRUST_LEAD))[:, None]
        table = trust * _by_lead(errors, LEVELS) + (1 - trust) * pooled
        return cls(LEVELS, np.zeros((1, len(table))), table[None].astype(np.float32), False)

    @classmethod
    def of_amounts(cls, sizes: np.ndarray, amounts: np.ndarray) -> "QuantileTable":
        """From forecasts and what followed them, (rows, leads), in units of their series' scale."""
        return cls(LEVELS, *_amounts(sizes, amounts), True, True)

    def with_leads(self, weights: np.ndarray) -> "QuantileTable":
        """`weights` (new leads, own leads) interpolates."""
        return replace(
            self, sizes=self.sizes @ weights.T, table=(weights @ self.table).astype("f4")
        )

    def errors_at(self, levels: Sequence[float]) -> np.ndarray:
        """(leads, levels)"""
        return self._by_level(levels)[0]

    def amounts_at(self, sizes: np.ndarray, levels: Sequence[float]) -> np.ndarray:
        """(origins, leads, levels), interpolated between the bins."""
        table, top = self._by_level(levels), self.sizes[-1]
        bins, leads = np.arange(len(table)), np.arange(sizes.shape[1])
        place = np.column_stack([np.interp(sizes[:, h], self.sizes[:, h], bins) for h in leads])
        lower, share = np.nan_to_num(place).astype(int), (place % 1)[..., None]
        found = (1 - share) * table[lower, leads] + share * table[
            np.minimum(lower + 1, bins[-1]), leads
        ]
        if self.is_proportional:
            return found * np.maximum(sizes / np.maximum(top, 1e-3), 1)[..., None]
        return found + np.maximum(sizes - top, 0)[..., None] * (found > 0)

    def _by_level(self, levels: Sequence[float]) -> np.ndarray:
        return self.table @ interpolation(levels, self.levels).T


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
    while len(bins[-1]) >= 2 * FEWEST_IN_BIN:
        bins[-1:] = np.array_split(bins[-1], 2)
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


def interpolation(wanted: Any, known: Any) -> np.ndarray:
    """The (wanted, known) matrix of linear interpolation."""
    return np.column_stack([np.interp(wanted, known, row) for row in np.eye(len(known))])


def read_thresholds(threshold: Any) -> list[float]:
    return [number(value, "threshold", low=-np.inf) for value in as_list(threshold)]
