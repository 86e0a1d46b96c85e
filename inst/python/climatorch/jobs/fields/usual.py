"""What a field model's target usually is at each time of the year, from its training years."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.parts import storable
from climatorch.samples.maps.labels import DatedLabels
from climatorch.time.axis import TimeAxis
from climatorch.time.climatology import Climatology, seasonal_slope

# With fewer years than this, a mean for each month would be mostly noise.
YEARS_FOR_MONTHS = 3


@storable("usual_target")
@dataclass(frozen=True)
class Usual:
    """A number is learned as its departure from `cycle` plus `slope` x step.

    `months` are those that training had labels for. It is empty if it spanned under a year.
    """

    months: tuple[int, ...] = ()
    cycle: Climatology | None = None
    slope: float = 0.0

    @classmethod
    def fit(cls, labels: DatedLabels, first: int, axis: TimeAxis, has_trend: bool) -> "Usual":
        """From the targets of the origins from the step `first` on.

        With `has_trend` the field was detrended, so the target may have been too.
        """
        targets = [table[table.step >= first + lead] for lead, table in labels.by_lead.items()]
        record = pd.concat(targets).drop_duplicates(["member", "step"])
        steps, values = record.step.to_numpy(), record[["value"]].to_numpy(float)
        parts, n_years = axis.step_parts(steps), np.ptp(steps) * axis.step_in_days() / 365
        months = tuple(np.unique(parts[:, 1]).tolist()) if n_years > 1 else ()
        if labels.levels is not None or n_years < YEARS_FOR_MONTHS - 0.2:
            return cls(months)
        slope = seasonal_slope(values, steps, axis).item() if has_trend else 0.0
        return cls(
            months, Climatology.of_field(values - slope * steps[:, None], parts, axis), slope
        )

    def is_seen(self, steps: np.ndarray, axis: TimeAxis) -> np.ndarray:
        return np.isin(axis.step_parts(steps)[:, 1], self.months or range(1, 13))

    def at(self, steps: np.ndarray, axis: TimeAxis) -> Any:
        if self.cycle is None:
            return np.zeros(steps.shape)
        parts, found = axis.step_parts(steps.ravel()), np.zeros(steps.size)
        known = self.cycle.rows_at(parts) >= 0
        found[known] = -self.cycle.subtract(np.zeros((known.sum(), 1)), parts[known])[:, 0]
        return found.reshape(steps.shape) + self.slope * steps
