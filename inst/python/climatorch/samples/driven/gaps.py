"""Filling gaps in drivers from the other drivers, the calendar and the past."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from climatorch.core.parts import storable

MAX_ROWS = 50_000
# Keeps drivers that copy each other from making the covariance singular.
LEAST_EIGENVALUE = 1e-3


@storable("gap_filler")
@dataclass(frozen=True)
class GapFiller:
    """A Gaussian model of standardised columns at one step, by the inverse of its covariance.

    A gap gets its conditional mean, plus the column's last departure from that mean, which fades
    by its `memory` at each step.
    """

    precision: np.ndarray
    memory: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray, rows: np.ndarray) -> "GapFiller":
        """On some `rows` of (steps, columns)."""
        picks = 1 + np.random.default_rng(0).permutation(len(rows) - 1)[:MAX_ROWS]
        now, before = columns[rows[picks]], columns[rows[picks - 1]]
        sizes, axes = np.linalg.eigh(pd.DataFrame(now).cov().fillna(0).to_numpy())
        precision = (axes / sizes.clip(min=LEAST_EIGENVALUE)) @ axes.T
        now, before = (np.nan_to_num(part) @ precision for part in (now, before))
        memory = (now * before).sum(axis=0) / np.maximum(np.square(before).sum(axis=0), 1e-12)
        return cls(precision, memory.clip(0, 0.999))

    def fill(self, columns: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
        """Fill in place. Returns the variance that each step's filled values leave, summed."""
        is_gap, gap_variance = np.isnan(columns), np.zeros(len(columns), np.float32)
        if not len(gap_rows := np.flatnonzero(is_gap.any(axis=1))):
            return gap_variance
        patterns = pd.DataFrame(np.packbits(is_gap[gap_rows], axis=1))
        for own in patterns.groupby(list(patterns)).indices.values():
            gaps = is_gap[(rows := gap_rows[own])[0]]
            covariance = np.linalg.inv(self.precision[np.ix_(gaps, gaps)])
            slopes = -self.precision[np.ix_(~gaps, gaps)] @ covariance
            columns[np.ix_(rows, gaps)] = columns[np.ix_(rows, ~gaps)] @ slopes
            gap_variance[rows] = covariance.trace()
        steps, faded = np.arange(len(columns)), {}
        for at in np.flatnonzero(is_gap.any(axis=0)):
            rows = np.flatnonzero(is_gap[:, at])
            last = np.maximum.accumulate(np.where(is_gap[:, at], -1, steps))[rows]
            departures = columns[last] @ self.precision[at] / self.precision[at, at]
            faded[at] = (
                rows,
                departures * self.memory[at] ** (rows - last) * (last >= first_rows[rows]),
            )
        for at, (rows, departures) in faded.items():
            columns[rows, at] += departures
        return gap_variance
