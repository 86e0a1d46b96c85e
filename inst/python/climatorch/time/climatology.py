"""What is usual at each time of the year and of the day: for anomalies, and as a baseline."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import harmonics

# Three harmonics follow a monsoon's sharp onset. A mean for each of 365 days would be mostly noise.
HARMONICS = 3
YEARS_OF_A_SEASON = 3
CELLS_PER_BLOCK = 4096


@storable("climatology")
@dataclass(frozen=True)
class Climatology:
    """The mean of each cell in each slot. `by` names what slots tell apart: series, month or hour.

    `coefficients` has a row for each slot, then for each wave of a smooth annual cycle.
    `quantiles`, where there are any, is (slots, cells, levels).
    """

    by: tuple[str, ...]
    slots: np.ndarray
    n_harmonics: int
    coefficients: np.ndarray
    quantiles: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        parts: np.ndarray,
        by: tuple[str, ...],
        series: Any = 0,
        levels: Sequence[float] = (),
        fewest: int = 1,
    ) -> "Climatology":
        """`values` is (steps, cells). A slot with less than the `fewest` values gets NaN."""
        grouped = pd.DataFrame(values, copy=False).groupby(_slots(parts, by, series))
        means, counts = grouped.mean(), grouped.count().to_numpy()
        scarce = counts < np.minimum(fewest, counts.max(axis=0))
        quantiles = None
        if len(levels):
            distinct, places = np.unique(levels, return_inverse=True)
            table = grouped.quantile(distinct).to_numpy().reshape(len(means), len(distinct), -1)
            quantiles = np.where(scarce[..., None], np.nan, table[:, places].swapaxes(1, 2))
        return cls(by, means.index.to_numpy(), 0, np.where(scarce, np.nan, means), quantiles)

    @classmethod
    def of_field(cls, values: np.ndarray, parts: np.ndarray, axis: TimeAxis) -> "Climatology":
        """By month or, for finer steps, by hour plus a smooth annual cycle.

        Part of the year, such as winters, has a cycle only if it recurs, and a simpler one.
        """
        by, n_months = (
            ("month",) if axis.unit == "month" else ("hour",),
            len(np.unique(parts[:, 1])),
        )
        recurs = n_months > 2 and np.ptp(parts[:, 0]) >= YEARS_OF_A_SEASON
        if axis.unit == "month" or (n_months < 12 and not recurs):
            return cls.fit(values, parts, by)
        slots, count = np.unique(own := _slots(parts, by)), max(1, HARMONICS * n_months // 12)
        design = np.hstack([own[:, None] == slots, harmonics(parts, count)])
        return cls(by, slots, count, regress_cells(design, values))

    def rows_at(self, parts: np.ndarray, series: Any = 0) -> np.ndarray:
        """Each date's slot, or -1 for one that was never seen."""
        return pd.Index(self.slots).get_indexer(_slots(parts, self.by, series))

    def subtract(self, values: np.ndarray, parts: np.ndarray) -> np.ndarray:
        if (unseen := (rows := self.rows_at(parts)) < 0).any():
            names = [
                calendar.month_name[slot] if "month" in self.by else f"{slot}:00"
                for slot in np.unique(_slots(parts[unseen], self.by))
            ]
            raise InputError(f"The base period has no {quoted(names)}, so no anomaly is defined.")
        anomalies = values - self.coefficients[rows]
        if self.n_harmonics:
            waves = harmonics(parts, self.n_harmonics).astype(np.float32)
            anomalies -= waves @ self.coefficients[len(self.slots) :]
        return anomalies


def _slots(parts: np.ndarray, by: tuple[str, ...], series: Any = 0) -> np.ndarray:
    slots = np.zeros(len(parts), np.int64) + (series if "series" in by else 0)
    slots = slots * 13 + parts[:, 1] if "month" in by else slots
    return slots * 24 + parts[:, 3] // 3600 if "hour" in by else slots


class ClimateForecast:
    """Climatology as a baseline. Where a slot has too few values, ever coarser ones stand in."""

    def __init__(
        self, values: np.ndarray, parts: np.ndarray, by: tuple[str, ...], **options: Any
    ) -> None:
        """The last of `by` is the first to be given up. `options` are `Climatology.fit`'s."""
        coarser = (by[:length] for length in range(len(by), -1, -1))
        self.climatologies = [Climatology.fit(values, parts, one, **options) for one in coarser]

    def __call__(self, parts: np.ndarray, series: Any = 0) -> np.ndarray:
        """(dates, cells, 1 + levels): the mean, then the quantiles."""
        found: Any = np.nan
        for one in self.climatologies:
            table, rows = one.coefficients[..., None], one.rows_at(parts, series)
            table = table if one.quantiles is None else np.dstack([table, one.quantiles])
            found = np.where(np.isnan(found) & (rows >= 0)[:, None, None], table[rows], found)
        return found


def regress_cells(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares for each column of `values`, on the rows that it has. NaN without any."""
    coefficients = np.full((design.shape[1], values.shape[1]), np.nan, dtype=np.float32)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    inverse = np.linalg.pinv(design)
    for start in range(0, values.shape[1], CELLS_PER_BLOCK):
        block, found = (
            table[:, start : start + CELLS_PER_BLOCK] for table in (values, coefficients)
        )
        known = ~np.isnan(block)
        found[:] = inverse @ block
        if (partial := known.any(axis=0) & ~known.all(axis=0)).any():
            grams = (known[:, partial].T @ products).reshape(-1, *[design.shape[1]] * 2)
            sums = np.nan_to_num(block[:, partial]).T @ design
            solved = (np.linalg.pinv(grams, hermitian=True) @ sums[..., None])[..., 0]
            found[:, partial] = np.where(np.einsum("cii->ci", grams) > 0, solved, np.nan).T
    return coefficients


def seasonal_slope(values: np.ndarray, steps: np.ndarray, axis: TimeAxis) -> np.ndarray:
    """Each column's change in a step, fitted together with its seasons."""
    parts = axis.step_parts(steps)
    line, anomalies = (
        Climatology.of_field(one, parts, axis).subtract(one, parts)
        for one in ((steps - steps.min())[:, None].astype(float), values)
    )
    return np.nan_to_num(regress_cells(line, anomalies)[0])
