"""Whether a field's slow drift is a signal for the target, or only goes along with it.

Two things that both drift correlate, whatever they are. So the drift counts only where the field
also explains the target's departures from its trend, as a reanalysis does local weather.
"""

from dataclasses import dataclass

import numpy as np

from climatorch.linear.gaps import least_squares_through_gaps
from climatorch.linear.ridge import ridge_by_folds
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import blocked_folds
from climatorch.time.trends import FEWEST_YEARS, believed_slopes, year_numbers

N_EOFS = 30
ROWS_PER_EOF = 8
# Shares of the target's variance: for the drift to count, and for a map to show the target itself.
EXPLAINED = 0.2
SHOWN = 0.5


@dataclass(frozen=True)
class Link:
    """The `share` of the target's variance that the maps of `lag` steps earlier explain."""

    share: float
    lag: int

    @classmethod
    def of(cls, scores: np.ndarray, targets: np.ndarray, steps: np.ndarray, lag: int) -> "Link":
        """`targets` has a row for each map, with NaN for gaps."""
        rows = ~np.isnan(targets).all(axis=1)
        if len(np.unique(steps := steps[rows])) < 2 * ROWS_PER_EOF:
            return cls(0.0, lag)
        line = np.column_stack([np.ones(len(steps)), (steps - steps.mean()) / np.ptp(steps)])
        weights_of = least_squares_through_gaps(line)
        inputs, wanted = (one[rows] - line @ weights_of(one[rows]) for one in (scores, targets))
        inputs = inputs / max(inputs.std(axis=0).max(), 1e-12)
        ((_, held),) = ridge_by_folds(inputs, [np.nan_to_num(wanted)], blocked_folds(steps, lag))
        return cls(1 - np.nansum((wanted - held) ** 2) / max(np.nansum(wanted**2), 1e-12), lag)

    @property
    def carries_drift(self) -> bool:
        return self.share >= EXPLAINED

    @property
    def shows_target(self) -> bool:
        return self.lag == 0 and self.share >= SHOWN


def has_room_for_trend(steps: np.ndarray, axis: TimeAxis) -> bool:
    return len(np.unique(year_numbers(steps, axis))) >= FEWEST_YEARS


class TrendAndWeather:
    """Of anomalies: the weather that the field's `scores` account for, and the trend beyond it."""

    def __init__(self, scores: np.ndarray, steps: np.ndarray, axis: TimeAxis) -> None:
        self.rows, self.axis = ~np.isnan(scores).any(axis=1), axis
        self.steps = steps[self.rows]
        self.scores = scores[self.rows, : self.rows.sum() // ROWS_PER_EOF]
        elapsed = (self.steps - self.steps.mean()) / max(1, np.ptp(self.steps))
        self.weights_of = least_squares_through_gaps(
            np.column_stack([np.ones(len(elapsed)), elapsed, self.scores])
        )

    def __call__(self, anomalies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weather = np.zeros_like(anomalies)
        if self.scores.size:
            weather[self.rows] = self.scores @ self.weights_of(anomalies[self.rows])[2:]
        return believed_slopes((anomalies - weather)[self.rows], self.steps, self.axis), weather
